/* This runs for every new size, which for text or audio means every call. So it copies as little as it can. */
#include "engine/plan/sizing.h"

#include "base/prefetch.h"
#include "ops/ops.h"

typedef struct {
  tauto_builder builder;
  tauto_value **copies;           /* by the id of the original */
  TAUTO_LIST(tauto_value *) list; /* the inputs or results of one node */
} segment_copier;

static tauto_status add_inputs(segment_copier *c, tauto_plan *plan, const tauto_tensor *slots) {
  const tauto_segment *segment = plan->segment;
  tauto_graph *graph = plan->graph;
  TAUTO_NEED_MEMORY(plan->key = tauto_arena_alloc(&graph->arena, segment->inputs.count, sizeof *plan->key));
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const tauto_link *link = &segment->inputs.items[i];
    tauto_tensor *key = &plan->key[i];
    *key = slots[link->slot];
    key->blob = NULL;
    tauto_type type = tauto_type_of(key);
    TAUTO_NEED_MEMORY(c->copies[link->value->id] = tauto_graph_add_input(graph, NULL, &type));
    if (!link->decides) continue;
    TAUTO_NEED_MEMORY(key->data = tauto_arena_copy(&graph->arena, key->data, tauto_tensor_bytes(key), 1));
    TAUTO_NEED_MEMORY(c->copies[link->value->id] = tauto_graph_add_constant(graph, *key));
  }
  return TAUTO_OK;
}

static tauto_status make_room(segment_copier *c, size_t count) {
  TAUTO_NEED_MEMORY(tauto_reserve(&c->list.items, &c->list.room, count, sizeof(tauto_value *)));
  return TAUTO_OK;
}

static tauto_status copy_of(segment_copier *c, const tauto_value *value, tauto_value **copy) {
  if (value && value->constant && !c->copies[value->id])
    TAUTO_NEED_MEMORY(c->copies[value->id] = tauto_graph_borrow_constant(c->builder.graph, value));
  *copy = value ? c->copies[value->id] : NULL;
  return TAUTO_OK;
}

/* Says whether inference would only repeat what it found for the original. The contents of integers may be new. */
static bool keeps_types(const tauto_node *node, const tauto_node *copy) {
  for (int i = 0; i < node->out_count; i++)
    if (!tauto_type_is_fixed(&node->out[i]->type) || !tauto_is_float(node->out[i])) return false;
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i] && !node->in[i]->constant &&
        (tauto_mask_has(node->op->shape_inputs, i) || !tauto_type_same_shape(&node->in[i]->type, &copy->in[i]->type)))
      return false;
  return true;
}

static tauto_status find_types(tauto_graph *graph, const tauto_node *node, tauto_node *copy) {
  if (keeps_types(node, copy)) {
    copy->attrs = node->attrs;
    for (int i = 0; i < node->out_count; i++) copy->out[i]->type = node->out[i]->type;
    return TAUTO_OK;
  }
  TAUTO_NEED_MEMORY(copy->attrs = tauto_arena_copy(&graph->arena, node->attrs, 1, node->op->attrs_size));
  TAUTO_TRY(tauto_node_infer(graph, copy));
  for (int i = 0; i < copy->out_count; i++) TAUTO_TRY(tauto_type_require_fixed(&copy->out[i]->type));
  return TAUTO_OK;
}

/* Most shape arithmetic is known from inference, which follows the contents of small tensors. */
static tauto_status fold(segment_copier *c, const tauto_node *copy) {
  const tauto_value *result = copy->out[0];
  tauto_tensor known = tauto_shape_of(result);
  bool is_known = copy->out_count == 1 && result->contents;
  for (int64_t i = 0; is_known && i < known.count; i++) is_known = tauto_dim_is_fixed(result->contents[i]);
  if (!is_known) {
    tauto_emit_evaluated(&c->builder, copy, c->list.items);
    return c->builder.status;
  }
  TAUTO_NEED_MEMORY(known.data = tauto_arena_alloc(&c->builder.graph->arena, (size_t)known.count, sizeof(int64_t)));
  for (int64_t i = 0; i < known.count; i++) tauto_set_int(&known, i, result->contents[i].constant);
  TAUTO_NEED_MEMORY(c->list.items[0] = tauto_graph_add_constant(c->builder.graph, known));
  return TAUTO_OK;
}

static tauto_status add_node(segment_copier *c, const tauto_node *node, bool planned) {
  tauto_graph *graph = c->builder.graph;
  TAUTO_TRY(make_room(c, (size_t)tauto_max(node->in_count, node->out_count)));
  for (int i = 0; i < node->in_count; i++) TAUTO_TRY(copy_of(c, node->in[i], &c->list.items[i]));
  tauto_node *copy =
      tauto_graph_add_node(graph, graph->results, node->op, c->list.items, node->in_count, node->out_count);
  TAUTO_NEED_MEMORY(copy);
  copy->name = node->name;
  copy->source = node->source;
  copy->prepared = node->prepared;
  TAUTO_TRY(find_types(graph, node, copy));
  if (planned) TAUTO_TRY(fold(c, copy));
  for (int i = 0; i < node->out_count; i++) c->copies[node->out[i]->id] = planned ? c->list.items[i] : copy->out[i];
  return TAUTO_OK;
}

/* Every output gets an Identity. It is free where it can lend its memory to the producer, and a copy otherwise. */
static tauto_status add_outputs(segment_copier *c, const tauto_segment *segment) {
  TAUTO_TRY(make_room(c, segment->outputs.count));
  tauto_value **outputs = c->list.items;
  c->builder.name = "(output)";
  for (size_t i = 0; i < segment->outputs.count; i++) {
    TAUTO_TRY(copy_of(c, segment->outputs.items[i].value, &outputs[i]));
    outputs[i] = EMIT(&c->builder, identity, outputs[i]);
  }
  TAUTO_TRY(c->builder.status);
  return tauto_graph_set_outputs(c->builder.graph, outputs, NULL, (int)segment->outputs.count);
}

/* Brings what is usually read of some values, which may be NULL, into the cache. */
static void prefetch_values(tauto_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (values[i]) tauto_fetch_ahead(values[i], offsetof(tauto_value, type.dims[4]));
}

/* The last run has driven the graph out of the caches, and waiting for it would take most of the time. Each node is
 * fetched in three turns, as each gives the addresses for the next. */
static void prefetch_after(const tauto_node *node) {
  const tauto_node *first = node->next, *second = first->next;
  if (!second || !second->next) return;
  tauto_fetch_ahead(second->next, sizeof *node);
  __builtin_prefetch(second->in);
  __builtin_prefetch(second->out);
  __builtin_prefetch(second->attrs);
  __builtin_prefetch(second->op);
  prefetch_values(first->in, first->in_count);
  prefetch_values(first->out, first->out_count);
}

static tauto_status copy_segment(segment_copier *c, tauto_plan *plan, const bool *planned, const tauto_tensor *slots) {
  TAUTO_TRY(add_inputs(c, plan, slots));
  for (const tauto_node *node = plan->segment->first; node != plan->segment->end; node = node->next) {
    prefetch_after(node);
    TAUTO_TRY_IN(add_node(c, node, planned[node->out[0]->id]), "node \"%s\"", node->source);
  }
  TAUTO_TRY(add_outputs(c, plan->segment));
  tauto_graph_prune_all(plan->graph);
  return TAUTO_OK;
}

tauto_status tauto_plan_fix_sizes(tauto_plan *plan, const tauto_graph *graph, const bool *planned,
                                  const tauto_tensor *slots) {
  TAUTO_NEED_MEMORY(plan->graph = tauto_graph_new(NULL));
  segment_copier c = {.builder.graph = plan->graph, .copies = tauto_alloc(graph->values.count, sizeof(tauto_value *))};
  TAUTO_NEED_MEMORY(c.copies);
  tauto_status status = copy_segment(&c, plan, planned, slots);
  tauto_free(c.copies);
  tauto_free(c.list.items);
  return status;
}
