#include "engine/core/segments.h"

#include "ops/ops.h"

/* Planning fewer again costs less than a cut does, which no fusion can cross. */
enum { FEWEST_SETTLED_NODES = 16 };

/* Segments and slots count from one here, so that zero means none. */
typedef struct {
  size_t made_in, slot;
  size_t entered;  /* the latest segment that it is an input of */
  size_t decides;  /* the latest segment whose plans are known to depend on its elements */
  bool from_sizes; /* computed from constants and sizes alone */
  bool cut_before; /* of a node's first output: a run of settled nodes begins here, or has just ended */
} value_facts;

static bool is_known_early(const tauto_value *value, const value_facts *all) {
  return !value || value->constant || all[value->id].from_sizes;
}

static bool takes_size_from_data(const tauto_node *node, int position, const value_facts *all) {
  return tauto_mask_has(node->op->shape_inputs, position) && !is_known_early(node->in[position], all);
}

static bool begins_segment(const tauto_node *node, const value_facts *all, size_t segment) {
  for (int i = 0; i < node->in_count; i++)
    if (takes_size_from_data(node, i, all) && all[node->in[i]->id].made_in == segment) return true;
  return false;
}

/* Such as x[i:i + 1] in a loop. The bounds are new each time and the size is not, so the nodes around it keep their
 * plans if it stands alone. Bounds that are the model's own inputs are not worth a cut. */
static bool moves_with_data(const tauto_node *node, const value_facts *all) {
  if (node->op != &tauto_op_slice && node->op != &tauto_op_range) return false;
  for (int i = 0; i < node->in_count; i++)
    if (takes_size_from_data(node, i, all) && (node->in[i]->producer || node->in[i]->graph->outer)) return true;
  return false;
}

static tauto_status give_slot(tauto_segments *s, value_facts *own, const tauto_value *value) {
  if (own->slot) return TAUTO_OK;
  own->slot = ++s->slot_count;
  TAUTO_NEED_MEMORY(
      TAUTO_PUSH(s->list.items[own->made_in - 1].outputs, ((tauto_link){.value = value, .slot = own->slot - 1})));
  return TAUTO_OK;
}

static tauto_status read_value(tauto_segments *s, value_facts *all, const tauto_value *value) {
  size_t current = s->list.count;
  if (!value || value->constant || all[value->id].made_in == current) return TAUTO_OK;
  value_facts *own = &all[value->id];
  tauto_segment *segment = &s->list.items[current - 1];
  TAUTO_TRY(give_slot(s, own, value));
  if (own->entered != current) {
    own->entered = current;
    TAUTO_NEED_MEMORY(TAUTO_PUSH(segment->inputs, ((tauto_link){.value = value, .slot = own->slot - 1})));
  }
  return TAUTO_OK;
}

static tauto_status begin_segment(tauto_segments *s, const tauto_node *first) {
  tauto_segment *last = &s->list.items[s->list.count - 1], next = {.first = first, .end = last->end};
  if (last->first == first) return TAUTO_OK;
  last->end = first;
  TAUTO_NEED_MEMORY(TAUTO_PUSH(s->list, next));
  return TAUTO_OK;
}

static bool is_dynamic(const tauto_node *node, const value_facts *all) {
  return node->op->traits & TAUTO_OP_DYNAMIC || moves_with_data(node, all);
}

static void mark_from_sizes(const tauto_node *node, value_facts *all) {
  bool from_sizes = !node->prepared && !is_dynamic(node, all);
  for (int i = 0; i < node->in_count; i++)
    from_sizes &= node->op->traits & TAUTO_OP_READS_SHAPE || is_known_early(node->in[i], all);
  for (int i = 0; i < node->out_count; i++) all[node->out[i]->id].from_sizes = from_sizes;
}

static tauto_status add_node(tauto_segments *s, value_facts *all, const tauto_node *node) {
  bool dynamic = is_dynamic(node, all);
  if (dynamic || all[node->out[0]->id].cut_before || begins_segment(node, all, s->list.count))
    TAUTO_TRY(begin_segment(s, node));
  s->list.items[s->list.count - 1].dynamic = dynamic;
  for (int i = 0; i < node->in_count; i++) TAUTO_TRY(read_value(s, all, node->in[i]));
  for (int i = 0; i < node->out_count; i++) all[node->out[i]->id].made_in = s->list.count;
  return dynamic ? begin_segment(s, node->next) : TAUTO_OK;
}

static void mark_planned(const tauto_graph *graph, const value_facts *all, bool *planned) {
  for (const tauto_node *node = graph->results->previous; node; node = node->previous) {
    bool reads_shape = node->op->traits & TAUTO_OP_READS_SHAPE, early = reads_shape;
    for (int i = 0; i < node->out_count; i++) early |= planned[node->out[i]->id];
    planned[node->out[0]->id] = early;
    for (int i = 0; i < node->in_count && !reads_shape; i++)
      if (node->in[i] && (early || tauto_mask_has(node->op->shape_inputs, i)))
        planned[node->in[i]->id] |= all[node->in[i]->id].from_sizes;
  }
}

/* Marks the inputs whose elements a segment's plans depend on, and those that no later segment reads. */
static void mark_inputs(tauto_segments *s, value_facts *all, size_t which) {
  tauto_segment *segment = &s->list.items[which];
  for (const tauto_node *node = segment->first; node != segment->end; node = node->next) {
    bool folds = s->planned[node->out[0]->id] && !(node->op->traits & TAUTO_OP_READS_SHAPE);
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i] && (folds || tauto_mask_has(node->op->shape_inputs, i))) all[node->in[i]->id].decides = which + 1;
  }
  for (size_t i = 0; i < segment->inputs.count; i++) {
    tauto_link *link = &segment->inputs.items[i];
    link->decides = all[link->value->id].decides == which + 1;
    link->is_last = all[link->value->id].entered == which + 1 && !link->value->type.containers;
  }
}

/* Says whether a node is the same in every plan. */
static bool is_settled(const tauto_node *node, const value_facts *all) {
  bool settled = !is_dynamic(node, all) && !all[node->out[0]->id].from_sizes;
  for (int i = 0; settled && i < node->in_count; i++) settled = !node->in[i] || tauto_type_is_fixed(&node->in[i]->type);
  for (int i = 0; settled && i < node->out_count; i++) settled = tauto_type_is_fixed(&node->out[i]->type);
  return settled;
}

/* A decoder's cache grows in every call, while most of its nodes stay as they are. A long run of those is a segment of
 * its own, which is planned once. */
static void mark_settled_runs(const tauto_graph *graph, value_facts *all) {
  bool any_size_varies = false;
  for (size_t i = 0; i < graph->inputs.count; i++)
    any_size_varies |= !tauto_type_is_fixed(&graph->inputs.items[i]->type);
  if (!any_size_varies) return;
  const tauto_node *start = graph->first;
  int length = 0;
  for (const tauto_node *node = graph->first; node; node = node->next) {
    if (node->op && is_settled(node, all)) {
      length++;
      continue;
    }
    if (length >= FEWEST_SETTLED_NODES) {
      all[start->out[0]->id].cut_before = true;
      if (node->op) all[node->out[0]->id].cut_before = true;
    }
    start = node->next;
    length = 0;
  }
}

static tauto_status find(const tauto_graph *graph, bool cuts_are_cheap, tauto_segments *s, value_facts *all) {
  TAUTO_EACH_NODE(node, graph) mark_from_sizes(node, all);
  if (cuts_are_cheap) mark_settled_runs(graph, all);
  const tauto_node *results = graph->results;
  for (size_t i = 0; i < graph->inputs.count; i++) all[graph->inputs.items[i]->id].slot = i + 1;
  s->slot_count = graph->inputs.count + (size_t)results->in_count;
  TAUTO_NEED_MEMORY(TAUTO_PUSH(s->list, ((tauto_segment){.first = graph->first, .end = results})));
  TAUTO_EACH_NODE(node, graph) TAUTO_TRY(add_node(s, all, node));
  TAUTO_NEED_MEMORY(s->result_slots = tauto_alloc((size_t)results->in_count, sizeof *s->result_slots));
  for (int i = 0; i < results->in_count; i++) {
    if (results->in[i]->type.containers) {
      TAUTO_TRY(give_slot(s, &all[results->in[i]->id], results->in[i]));
      s->result_slots[i] = all[results->in[i]->id].slot - 1;
      continue;
    }
    TAUTO_TRY(read_value(s, all, results->in[i]));
    tauto_link output = {.value = results->in[i], .slot = s->result_slots[i] = graph->inputs.count + (size_t)i};
    TAUTO_NEED_MEMORY(TAUTO_PUSH(s->list.items[s->list.count - 1].outputs, output));
  }
  mark_planned(graph, all, s->planned);
  for (size_t i = 0; i < s->list.count; i++) mark_inputs(s, all, i);
  return TAUTO_OK;
}

tauto_status tauto_segments_find(const tauto_graph *graph, bool cuts_are_cheap, tauto_segments *segments) {
  value_facts *all = tauto_alloc(graph->values.count, sizeof *all);
  segments->planned = tauto_alloc(graph->values.count, sizeof *segments->planned);
  tauto_status status = all && segments->planned ? find(graph, cuts_are_cheap, segments, all) : tauto_no_memory();
  tauto_free(all);
  return status;
}

void tauto_segments_free(tauto_segments *segments) {
  for (size_t i = 0; i < segments->list.count; i++) {
    tauto_free(segments->list.items[i].inputs.items);
    tauto_free(segments->list.items[i].outputs.items);
  }
  tauto_free(segments->list.items);
  tauto_free(segments->planned);
  tauto_free(segments->result_slots);
}
