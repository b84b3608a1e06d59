/* The layout pass. One sweep rebuilds each node that has its channels in the wrong place between two transposes, and
 * pushes those downstream through whatever allows it, until they cancel or reach an edge of the graph. */
#include "passes/analysis/arrangement.h"
#include "passes/core/observer.h"
#include "passes/core/transposes.h"
#include "passes/layout/layout.h"

enum { LEAST_INPUT_ROOM = 5 };

typedef struct {
  tauto_graph *graph;
  tauto_layout layout;
  bool for_kernels;
  bool *awaited;        /* by the id of an original value: it flows into a node that will be rebuilt or transposed */
  tauto_map transposes; /* the transposes made so far, by operand and permutation */
} layout_pass;

typedef struct {
  const tauto_value *value;
  tauto_ints order;
} transpose_key;

static int channel_axis(const tauto_node *node) {
  return node->op && node->op->channel_axis ? node->op->channel_axis(node) : -1;
}

static int wanted_axis(const layout_pass *p, const tauto_node *node) {
  return tauto_layout_channel_axis(p->layout, node->out[0]->type.rank);
}

static bool has_other_layout(const layout_pass *p, const tauto_node *node) {
  return channel_axis(node) >= 0 && channel_axis(node) != wanted_axis(p, node);
}

static bool must_change(const layout_pass *p, const tauto_node *node) {
  return has_other_layout(p, node) && (!p->for_kernels || node->op->traits & TAUTO_OP_WINDOW);
}

static tauto_ints change_of_layout(const layout_pass *p, const tauto_node *node) {
  return tauto_perm_moving(node->out[0]->type.rank, wanted_axis(p, node), channel_axis(node));
}

static bool takes_any_layout(const layout_pass *p, const tauto_node *node) {
  return node->op && (node->op->traits & TAUTO_OP_ELEMENTWISE || node->op->relabel) &&
         (channel_axis(node) < 0 || (has_other_layout(p, node) && !must_change(p, node)));
}

static bool reshapes_any_layout(const layout_pass *p, const tauto_node *node) {
  return p->for_kernels && node->op && node->op->traits & TAUTO_OP_RESHAPES;
}

/* Whether an input is laid out like the output, as opposed to weights, axes and scalars. */
static bool is_image(const tauto_node *node, int position) {
  const tauto_value *value = node->in[position];
  if (!(node->op->traits & TAUTO_OP_ELEMENTWISE)) return position == 0 || node->op == &tauto_op_concat;
  return value && !(tauto_type_is_fixed(&value->type) && tauto_type_elements(&value->type) == 1);
}

static void mark_awaited(layout_pass *p) {
  for (const tauto_node *node = p->graph->results->previous; node; node = node->previous) {
    bool awaited = must_change(p, node) || node->op == &tauto_op_transpose;
    bool passes = takes_any_layout(p, node) || reshapes_any_layout(p, node);
    for (int i = 0; i < node->out_count && passes; i++) awaited |= p->awaited[node->out[i]->id];
    for (int i = 0; awaited && i < node->in_count; i++)
      if (node->in[i] && is_image(node, i)) p->awaited[node->in[i]->id] = true;
  }
}

static tauto_type with_rank(const tauto_type *type, int rank) {
  tauto_type wider = {.dtype = type->dtype, .rank = rank};
  for (int axis = 0, own = type->rank - rank; axis < rank; axis++, own++)
    wider.dims[axis] = own < 0 ? tauto_dim_of(1) : type->dims[own];
  return wider;
}

static tauto_value *known_transpose(const layout_pass *p, const tauto_value *value, const tauto_ints *order) {
  tauto_value *transposed =
      tauto_map_get_bytes(&p->transposes, &(transpose_key){.value = value, .order = *order}, sizeof(transpose_key));
  return transposed && !transposed->producer->removed ? transposed : NULL;
}

static void name_as_transpose(tauto_builder *b) {
  b->name = tauto_arena_format(&b->graph->arena, "%s/Transpose", b->source);
}

static tauto_value *permuted(layout_pass *p, tauto_builder *builder, tauto_value *value, const tauto_ints *order) {
  tauto_value *transposed = known_transpose(p, value, order), *wide = value;
  if (transposed) return transposed;
  tauto_builder b = *builder;
  name_as_transpose(&b);
  int missing = value->type.rank < 0 ? 0 : (int)order->count - value->type.rank;
  if (missing) wide = EMIT(&b, unsqueeze, value, tauto_const_ints(&b, tauto_ints_range(missing).at, missing));
  transposed = tauto_transposed(&b, wide, *order);
  if (transposed && transposed->producer &&
      !tauto_map_set_bytes(&p->transposes, &(transpose_key){.value = value, .order = *order}, sizeof(transpose_key),
                           transposed))
    tauto_builder_check(&b, tauto_no_memory());
  builder->status = b.status;
  return transposed;
}

static tauto_status rebuild_with(layout_pass *p, tauto_node *node, tauto_relabel *r) {
  tauto_builder *b = r->builder;
  if (node->op->relabel && !node->op->relabel(r)) return b->status;
  tauto_ints order = tauto_ints_inverse(r->moved);
  for (int i = 0; i < node->in_count; i++)
    if (is_image(node, i)) r->in[i] = permuted(p, b, node->in[i], &order);
  tauto_node *moved = tauto_emit_node(b, node->op, r->attrs, r->in, r->in_count, node->out_count);
  name_as_transpose(b);
  for (int i = 0; moved && i < node->out_count; i++) {
    tauto_value *restored = tauto_emit_transpose(b, moved->out[i], &r->out_moved);
    if (restored) tauto_value_replace(node->out[i], restored);
  }
  tauto_graph_prune(p->graph, node);
  return b->status;
}

/* Replaces the node by one that works on operands whose axis i has gone to `moved[i]`, if the operator can. */
static tauto_status rebuild(layout_pass *p, tauto_node *node, const tauto_ints *moved) {
  tauto_arena *arena = &p->graph->arena;
  tauto_builder b = tauto_builder_at(p->graph, node);
  tauto_relabel r = {.builder = &b, .node = node, .moved = moved, .in_count = node->in_count, .out_moved = *moved};
  r.attrs = tauto_arena_copy(arena, node->attrs, 1, node->op->attrs_size);
  r.in = tauto_arena_alloc(arena, (size_t)tauto_max(node->in_count, LEAST_INPUT_ROOM), sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(r.attrs && r.in);
  memcpy(r.in, node->in, (size_t)node->in_count * sizeof(tauto_value *));
  return rebuild_with(p, node, &r);
}

/* Whether an operand can be had in the new order without moving data once more. */
static bool comes_free(const layout_pass *p, const tauto_value *value, const tauto_ints *order) {
  tauto_type type = with_rank(&value->type, (int)order->count);
  return value->constant || known_transpose(p, value, order) || tauto_keeps_element_order(&type, order) ||
         (tauto_producer_if(value, &tauto_op_transpose) && value->type.rank == order->count);
}

static bool needed_as_it_is(const layout_pass *p, const tauto_value *value) {
  TAUTO_EACH_USE(use, value) {
    const tauto_node *reader = use->node;
    if (!takes_any_layout(p, reader) && !must_change(p, reader) && reader->op != &tauto_op_transpose &&
        reader->op != &tauto_op_shape)
      return true;
  }
  return false;
}

/* The Transpose to push through the node: one of full rank, and rather one that really moves data. */
static const tauto_node *leading_transpose(const tauto_node *node) {
  const tauto_node *found = NULL;
  int rank = 0;
  for (int i = 0; i < node->in_count; i++) {
    if (!node->in[i] || !(node->op->traits & TAUTO_OP_ELEMENTWISE || is_image(node, i))) continue;
    if (node->in[i]->type.rank < 0) return NULL;
    rank = (int)tauto_max(rank, node->in[i]->type.rank);
  }
  for (int i = 0; i < node->in_count; i++) {
    const tauto_node *transpose = is_image(node, i) ? tauto_producer_if(node->in[i], &tauto_op_transpose) : NULL;
    if (transpose && node->in[i]->type.rank == rank && (!found || tauto_only_reshapes(found))) found = transpose;
  }
  return found;
}

static bool is_softmax_on_last_axis(const tauto_node *node) {
  int rank = node->in[0]->type.rank;
  return node->op->numerics & TAUTO_NUMERIC_SOFTMAX &&
         tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank) == rank - 1;
}

static bool may_enlarge(const tauto_node *node) {
  return node->op->traits & TAUTO_OP_RESIZES && channel_axis(node) >= 0 &&
         tauto_type_elements(&node->out[0]->type) >= tauto_type_elements(&node->in[0]->type);
}

static tauto_status push_through(layout_pass *p, tauto_node *node) {
  const tauto_node *transpose = leading_transpose(node);
  if (!transpose) return TAUTO_OK;
  tauto_ints moved = tauto_transpose_perm(transpose), order = tauto_ints_inverse(&moved);
  if (channel_axis(node) >= 0) {
    tauto_ints usual = change_of_layout(p, node);
    if (memcmp(moved.at, usual.at, (size_t)moved.count * sizeof *moved.at) != 0) return TAUTO_OK;
  }
  bool awaited = false;
  for (int i = 0; i < node->out_count; i++) awaited |= p->awaited[node->out[i]->id];
  if (awaited) return rebuild(p, node, &moved);

  /* Nothing downstream will cancel it, so it moves on only if that makes no more work. */
  if (node->out_count > 1 || is_softmax_on_last_axis(node) || needed_as_it_is(p, transpose->out[0])) return TAUTO_OK;
  if (p->for_kernels && (may_enlarge(node) || node->op == &tauto_op_dequantize_linear)) return TAUTO_OK;
  for (int i = 0; i < node->in_count; i++)
    if (is_image(node, i) && !comes_free(p, node->in[i], &order)) return TAUTO_OK;
  return rebuild(p, node, &moved);
}

/* A reshape that joins axes which lie apart in memory, as a channel shuffle's does, keeps a Transpose of its own before
 * it. The change of layout still moves on. */
static tauto_status push_through_reshape(layout_pass *p, tauto_node *node) {
  const tauto_node *transpose = tauto_producer_if(node->in[0], &tauto_op_transpose);
  tauto_arrangement arrangement;
  tauto_ints order;
  if (!transpose || !p->awaited[node->out[0]->id] || tauto_only_reshapes(transpose) ||
      !tauto_arrangement_between(transpose->in[0], node->out[0], &arrangement))
    return TAUTO_OK;
  if (!tauto_arrangement_order(&arrangement, &order)) {
    int rank = arrangement.type.rank;
    if (rank < 3 || !tauto_is_innermost(&arrangement, 1)) return TAUTO_OK;
    order = tauto_perm_moving(rank, 1, rank - 1);
  }
  tauto_arrangement_permute(&arrangement, &order);
  tauto_builder b = tauto_builder_at(p->graph, node);
  tauto_value *moved = tauto_emit_arrangement(&b, &arrangement);
  tauto_ints back = tauto_ints_inverse(&order);
  name_as_transpose(&b);
  tauto_value *restored = moved ? tauto_emit_transpose(&b, moved, &back) : NULL;
  if (!restored) return b.status;
  tauto_value_replace(node->out[0], restored);
  tauto_graph_prune(p->graph, node);
  return TAUTO_OK;
}

static tauto_status merge_with_producer(layout_pass *p, tauto_node *node) {
  if (!tauto_producer_if(node->in[0], &tauto_op_transpose) || node->in[0]->type.rank < 1) return TAUTO_OK;
  tauto_builder b = tauto_builder_at(p->graph, node);
  tauto_value *merged = tauto_transposed(&b, node->in[0], tauto_transpose_perm(node));
  TAUTO_TRY(b.status);
  tauto_value_replace(node->out[0], merged);
  tauto_graph_prune(p->graph, node);
  return TAUTO_OK;
}

static tauto_status visit(layout_pass *p, tauto_node *node) {
  TAUTO_TRY(tauto_node_infer(p->graph, node));
  if (node->op == &tauto_op_transpose) return merge_with_producer(p, node);
  if (reshapes_any_layout(p, node)) return push_through_reshape(p, node);
  /* A Transpose that has to come anyway is cheaper before an image grows. */
  bool changes =
      must_change(p, node) || (has_other_layout(p, node) && may_enlarge(node) && p->awaited[node->out[0]->id]);
  if (!changes) return takes_any_layout(p, node) ? push_through(p, node) : TAUTO_OK;
  tauto_ints moved = change_of_layout(p, node);
  return rebuild(p, node, &moved);
}

static tauto_status sweep(layout_pass *p) {
  TAUTO_NEED_MEMORY(p->awaited = tauto_alloc(p->graph->values.count, sizeof *p->awaited));
  mark_awaited(p);
  TAUTO_EACH_NODE(node, p->graph) TAUTO_TRY_IN(visit(p, node), "node \"%s\"", node->source);
  tauto_graph_prune_all(p->graph);
  return TAUTO_OK;
}

static tauto_status change_layout(tauto_graph *graph, tauto_layout layout, bool for_kernels) {
  layout_pass p = {.graph = graph, .layout = layout, .for_kernels = for_kernels};
  int64_t nodes_before = graph->node_total;
  tauto_status status = sweep(&p);
  tauto_free(p.awaited);
  tauto_map_free(&p.transposes);
  TAUTO_TRY(status);
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(change_layout(*body, layout, for_kernels));
  if (graph->node_total != nodes_before) TAUTO_TRY(tauto_count_change(graph, "move-transposes", nodes_before));
  return tauto_pass_finished(graph, "change layout");
}

tauto_status tauto_change_layout(tauto_graph *graph, tauto_layout layout) {
  return change_layout(graph, layout, false);
}

tauto_status tauto_change_layout_for_kernels(tauto_graph *graph) {
  return change_layout(graph, TAUTO_CHANNELS_LAST, true);
}
