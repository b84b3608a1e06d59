/* Rules for If and Loop. They copy a body's nodes, and the builder captures anew what the copy needs. */
#include "ops/control/flow.h"

#include "ops/control/sequences.h"
#include "ops/core/copy.h"
#include "passes/simplify/simplify.h"

static void *scratch(tauto_builder *b, size_t count, size_t size) {
  return tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, count, size));
}

static tauto_value **value_list(tauto_builder *b, size_t count) { return scratch(b, count, sizeof(tauto_value *)); }

static tauto_value *inline_constant_branch(tauto_rewrite *rewrite, const tauto_node *node) {
  double condition;
  if (!tauto_scalar_of(node->in[0], &condition)) return NULL;
  const tauto_graph *branch = node->bodies[condition == 0];
  tauto_value **copies = value_list(&rewrite->builder, branch->values.count);
  if (!copies) return NULL;
  tauto_copy_body(&rewrite->builder, node, branch, copies);
  for (int i = 0; i < node->out_count; i++)
    rewrite->results[i] = tauto_copy_of(&rewrite->builder, branch->results->in[i], copies);
  return rewrite->results[0];
}

/* A capture that no body reads, or a constant, which a body can use better as its own. */
static bool has_idle_capture(const tauto_node *node) {
  for (int back = 1; back <= node->capture_count; back++) {
    bool read = false;
    for (int i = 0; i < node->body_count; i++)
      read |= node->bodies[i]->inputs.items[node->bodies[i]->inputs.count - (size_t)back]->uses != NULL;
    if (!read || node->in[node->in_count - back]->constant) return true;
  }
  return false;
}

/* Gives each kept output its successor; the others are read by nothing, so any value will do for them. */
static tauto_value *hand_over(tauto_rewrite *rewrite, const tauto_node *old, const tauto_node *new, const bool *kept) {
  for (int i = 0, next = 0; new &&i < old->out_count; i++) {
    if (kept[i]) rewrite->results[i] = new->out[next++];
    if (!kept[i] && !old->out[i]->uses) rewrite->results[i] = old->out[i];
  }
  return new ? rewrite->results[0] : NULL;
}

static tauto_value *trim_if(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder, branches[2];
  int read = 0;
  for (int i = 0; i < node->out_count; i++) read += node->out[i]->uses != NULL;
  if (read == 0 || (read == node->out_count && !has_idle_capture(node))) return NULL;
  bool *kept = scratch(b, (size_t)node->out_count, sizeof *kept);
  for (int side = 0; side < 2; side++) {
    const tauto_graph *old = node->bodies[side];
    tauto_value **copies = value_list(b, old->values.count), **results = value_list(b, (size_t)read);
    if (!kept || !copies || !results) return NULL;
    branches[side] = tauto_body_new(b);
    tauto_copy_body(&branches[side], node, old, copies);
    for (int i = 0, next = 0; i < node->out_count; i++) {
      kept[i] = node->out[i]->uses;
      if (kept[i]) results[next++] = tauto_copy_of(&branches[side], old->results->in[i], copies);
    }
    tauto_body_finish(b, &branches[side], results, read);
  }
  return hand_over(rewrite, node, tauto_emit_if(b, node->in[0], &branches[0], &branches[1]), kept);
}

static bool never_changes(const tauto_node *loop, int output) {
  const tauto_graph *body = loop->bodies[0];
  return output < tauto_loop_carried_count(loop) &&
         body->results->in[1 + output] == body->inputs.items[TAUTO_LOOP_CARRIED + output];
}

/* Each level of bodies that is looked into multiplies the work, so a node below these levels needs all its inputs. */
enum { DEEPEST_LOOK = 3 };

static void mark_needed(tauto_builder *b, const tauto_graph *body, bool *needed, int depth);

/* Marks the inputs of an If or Loop that its needed outputs depend on by way of one body. */
static void mark_through(tauto_builder *b, const tauto_node *node, const tauto_graph *body, bool *needed, int depth) {
  bool loops = node->op == &tauto_op_loop,
       *inner = tauto_builder_need(b, tauto_alloc(body->values.count + 1, sizeof *inner));
  if (!inner) return;
  tauto_value *const *results = body->results->in + loops, *const *inputs = body->inputs.items;
  if (loops) inner[body->results->in[0]->id] = true;
  for (int i = 0; i < node->out_count; i++) inner[results[i]->id] |= needed[node->out[i]->id];
  for (bool grows = true; grows;) {
    mark_needed(b, body, inner, depth + 1);
    grows = false;
    for (int i = 0; loops && i < tauto_loop_carried_count(node); i++) {
      if (!inner[inputs[TAUTO_LOOP_CARRIED + i]->id] || inner[results[i]->id]) continue;
      grows = inner[results[i]->id] = true;
    }
  }
  for (int i = 0, steering = loops ? TAUTO_LOOP_CARRIED : 1; i < node->in_count; i++) {
    bool starts_output =
        loops && i >= steering && i - steering < tauto_loop_carried_count(node) && needed[node->out[i - steering]->id];
    if (node->in[i] && (i < steering || starts_output || inner[inputs[i - !loops]->id])) needed[node->in[i]->id] = true;
  }
  tauto_free(inner);
}

static void mark_needed(tauto_builder *b, const tauto_graph *body, bool *needed, int depth) {
  for (const tauto_node *node = body->results->previous; node; node = node->previous) {
    bool any = false, looks = depth < DEEPEST_LOOK && (node->op == &tauto_op_if || node->op == &tauto_op_loop);
    for (int i = 0; i < node->out_count; i++) any |= needed[node->out[i]->id];
    for (int i = 0; any && looks && i < node->body_count; i++) mark_through(b, node, node->bodies[i], needed, depth);
    for (int i = 0; any && !looks && i < node->in_count; i++)
      if (node->in[i]) needed[node->in[i]->id] = true;
  }
}

/* Keeps the outputs that are read, and the carried values that those or the condition depend on. */
static int choose_kept(tauto_builder *b, const tauto_node *loop, bool *needed, bool *kept) {
  const tauto_graph *body = loop->bodies[0];
  int count = 0, carried = tauto_loop_carried_count(loop);
  needed[body->results->in[0]->id] = true;
  for (int before = -1; before != count;) {
    before = count;
    mark_needed(b, body, needed, 0);
    for (int i = 0; i < loop->out_count; i++) {
      bool wanted = loop->out[i]->uses || (i < carried && needed[body->inputs.items[TAUTO_LOOP_CARRIED + i]->id]);
      if (kept[i] || !wanted || never_changes(loop, i)) continue;
      kept[i] = needed[body->results->in[1 + i]->id] = true;
      count++;
    }
  }
  return count;
}

static tauto_value *trim_loop(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_graph *old = node->bodies[0];
  bool *needed = scratch(b, old->values.count, sizeof *needed),
       *kept = scratch(b, (size_t)node->out_count, sizeof *kept);
  int count = needed && kept ? choose_kept(b, node, needed, kept) : 0, carried = 0;
  if (count == 0 || (count == node->out_count && !has_idle_capture(node))) return NULL;
  tauto_value **copies = value_list(b, old->values.count), **starts = value_list(b, (size_t)count),
              **results = value_list(b, (size_t)count + 1);
  if (!copies || !starts || !results) return NULL;

  tauto_builder body = tauto_body_new(b);
  for (int i = 0; i < TAUTO_LOOP_CARRIED; i++) copies[old->inputs.items[i]->id] = tauto_body_input(&body, NULL);
  for (int i = 0; i < tauto_loop_carried_count(node); i++) {
    const tauto_value *input = old->inputs.items[TAUTO_LOOP_CARRIED + i];
    tauto_value *start = rewrite->results[i] = node->in[TAUTO_LOOP_CARRIED + i];
    copies[input->id] = kept[i] ? tauto_body_input(&body, &input->type) : start;
    if (kept[i]) starts[carried++] = start;
  }
  tauto_copy_body(&body, node, old, copies);
  for (int i = 0, next = 0; i <= node->out_count; i++)
    if (i == 0 || kept[i - 1]) results[next++] = tauto_copy_of(&body, old->results->in[i], copies);
  tauto_body_finish(b, &body, results, count + 1);
  const tauto_node *loop =
      tauto_emit_loop(b, node->in[TAUTO_LOOP_TRIPS], node->in[TAUTO_LOOP_CONDITION], starts, carried, &body);
  return hand_over(rewrite, node, loop, kept);
}

const tauto_rule tauto_flow_rules[] = {
    {.name = "inline-constant-branch", .root = &tauto_op_if, .exact = true, .apply = inline_constant_branch},
    {.name = "trim-if", .root = &tauto_op_if, .exact = true, .apply = trim_if},
    {.name = "trim-loop", .root = &tauto_op_loop, .exact = true, .apply = trim_loop},
    {0}};

/* ---- Sequences that a Loop only appends to ---- */

/* Whether a reader can join the items only if they all have one shape. */
static bool needs_equal_items(const tauto_node *reader, const tauto_type *item) {
  if (reader->op != &tauto_op_concat_from_sequence || item->rank < 0) return false;
  const tauto_concat_from_sequence_attrs *attrs = reader->attrs;
  return attrs->new_axis || tauto_dim_is_fixed(item->dims[tauto_axis_of(attrs->axis, item->rank)]);
}

/* What each iteration appends to a carried sequence that starts empty and is only joined afterwards, or NULL. */
static tauto_value *appended_item(const tauto_node *loop, int output) {
  const tauto_graph *body = loop->bodies[0];
  const tauto_node *insert = tauto_only_reader(body->inputs.items[TAUTO_LOOP_CARRIED + output]);
  if (!tauto_producer_if(loop->in[TAUTO_LOOP_CARRIED + output], &tauto_op_sequence_empty) || !insert ||
      insert != tauto_producer_if(body->results->in[1 + output], &tauto_op_sequence_insert) ||
      tauto_node_input(insert, 2) || insert->out[0]->uses->next || loop->out[output]->type.rank < 0)
    return NULL;
  TAUTO_EACH_USE(use, loop->out[output])
    if (!needs_equal_items(use->node, &loop->out[output]->type)) return NULL;
  return insert->in[1];
}

/* The items become the last scan output. Its rows stand in for the sequence, until join_rows has been through. */
static tauto_value *scan_appended_items(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_graph *old = node->bodies[0];
  int carried = tauto_loop_carried_count(node), count = node->out_count, chosen = 0;
  while (chosen < carried && !appended_item(node, chosen)) chosen++;
  if (chosen == carried) return NULL;
  tauto_value **copies = value_list(b, old->values.count), **starts = value_list(b, (size_t)carried),
              **results = value_list(b, (size_t)count + 1);
  if (!copies || !starts || !results) return NULL;

  tauto_builder body = tauto_body_new(b);
  for (int i = 0; i < TAUTO_LOOP_CARRIED; i++) copies[old->inputs.items[i]->id] = tauto_body_input(&body, NULL);
  for (int i = 0; i < carried; i++) {
    const tauto_value *input = old->inputs.items[TAUTO_LOOP_CARRIED + i];
    tauto_value *start = starts[i - (i > chosen)] = node->in[TAUTO_LOOP_CARRIED + i];
    copies[input->id] = i == chosen ? start : tauto_body_input(&body, &input->type);
  }
  tauto_copy_body(&body, node, old, copies);
  for (int i = 0, next = 0; i <= count; i++)
    if (i != 1 + chosen) results[next++] = tauto_copy_of(&body, old->results->in[i], copies);
  results[count] = tauto_copy_of(&body, appended_item(node, chosen), copies);
  tauto_body_finish(b, &body, results, count + 1);
  const tauto_node *loop =
      tauto_emit_loop(b, node->in[TAUTO_LOOP_TRIPS], node->in[TAUTO_LOOP_CONDITION], starts, carried - 1, &body);
  if (!loop) return NULL;
  for (int i = 0; i < count; i++) rewrite->results[i] = loop->out[i - (i > chosen)];
  rewrite->results[chosen] =
      EMIT_ATTRS(b, split_to_sequence, &(tauto_split_to_sequence_attrs){0}, loop->out[count - 1]);
  return rewrite->results[0];
}

static tauto_value *join_rows(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_concat_from_sequence_attrs *attrs = node->attrs;
  const tauto_node *split = tauto_producer_if(node->in[0], &tauto_op_split_to_sequence);
  const tauto_split_to_sequence_attrs *how = split ? split->attrs : NULL;
  if (!how || how->axis != 0 || how->keepdims || tauto_node_input(split, 1) || split->in[0]->type.rank < 0) return NULL;
  int rank = split->in[0]->type.rank, axis = tauto_axis_of(attrs->axis, attrs->new_axis ? rank : rank - 1);
  tauto_ints perm = tauto_perm_moving(rank, 0, axis);
  tauto_value *stacked = tauto_emit_transpose(&rewrite->builder, split->in[0], &perm);
  return attrs->new_axis ? stacked : tauto_emit_merge(&rewrite->builder, stacked, axis, 2);
}

const tauto_rule tauto_scan_rules[] = {
    {.name = "scan-appended-items", .root = &tauto_op_loop, .exact = true, .apply = scan_appended_items},
    {.name = "join-rows", .root = &tauto_op_concat_from_sequence, .exact = true, .apply = join_rows},
    {0}};
