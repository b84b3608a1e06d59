#include "passes/lower/decompose/reductions.h"
#include "ops/ops.h"

tauto_value *tauto_emit_listed_axes(tauto_builder *b, const tauto_node *node) {
  bool none_means_none = ((const tauto_reduce_attrs *)node->attrs)->noop_with_empty_axes;
  tauto_value *axes = tauto_node_input(node, 1);
  if (axes && !tauto_type_is_fixed(&axes->type) && !none_means_none)
    return TAUTO_CANNOT_LOWER(b, node, "over an unknown number of axes");
  if (axes && tauto_type_elements(&axes->type) > 0) return axes;
  return none_means_none ? NULL : tauto_emit_iota(b, tauto_emit_scalar_size(b, EMIT(b, shape, node->in[0]), 0));
}

tauto_value *tauto_emit_softmax_by_sums(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *axes = CONST_INTS(b, ((const tauto_axis_attrs *)node->attrs)->axis);
  tauto_value *lowered = EMIT(b, sub, x, tauto_emit_reduce(b, &tauto_op_reduce_max, x, axes, true));
  tauto_value *powers = EMIT(b, exp, lowered), *sum = tauto_emit_reduce(b, &tauto_op_reduce_sum, powers, axes, true);
  return node->op == &tauto_op_softmax ? EMIT(b, div, powers, sum) : EMIT(b, sub, lowered, EMIT(b, log, sum));
}

tauto_value *tauto_emit_plain_arg_extreme(tauto_builder *b, const tauto_node *node) {
  tauto_arg_attrs attrs = *(const tauto_arg_attrs *)node->attrs, plain = {.axis = attrs.axis};
  tauto_value *x = node->in[0];
  if (!attrs.keepdims && !attrs.select_last_index) return NULL;
  if (attrs.select_last_index) x = tauto_emit_reverse(b, x, &(tauto_ints){.count = 1, .at = {attrs.axis}});
  tauto_value *y = tauto_emit_list(b, node->op, &plain, &x, 1);
  if (attrs.select_last_index)
    y = EMIT(b, sub, EMIT_SCALAR(b, sub, tauto_emit_scalar_size(b, node->in[0], attrs.axis), 1), y);
  return attrs.keepdims ? tauto_emit_unsqueeze(b, y, attrs.axis) : y;
}

/* Negating the lowest integer would overflow. */
static tauto_value *in_opposite_order(tauto_builder *b, tauto_value *x) {
  return x && tauto_dtype_in(x->type.dtype, TAUTO_FLOATS) ? EMIT(b, neg, x) : EMIT(b, bitwise_not, x);
}

tauto_value *tauto_emit_plain_top_k(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  const tauto_top_k_attrs *attrs = node->attrs, plain = {.axis = -1, .largest = true, .sorted = attrs->sorted};
  tauto_value *x = node->in[0];
  tauto_ints there = {0};
  if (attrs->axis != -1 && !tauto_needs_rank(b, node, x)) return NULL;
  int rank = x->type.rank;
  if (rank > 0) there = tauto_perm_moving(rank, tauto_axis_of(attrs->axis, rank), rank - 1);
  if (attrs->largest && tauto_perm_is_identity(&there)) return NULL;
  x = tauto_emit_transpose(b, attrs->largest ? x : in_opposite_order(b, x), &there);
  tauto_node *top = tauto_emit_node(b, node->op, &plain, VALUE_LIST(x, node->in[1]), 2);
  if (!top) return NULL;
  tauto_ints back = tauto_ints_inverse(&there);
  results[1] = tauto_emit_transpose(b, top->out[1], &back);
  return tauto_emit_transpose(b, attrs->largest ? top->out[0] : in_opposite_order(b, top->out[0]), &back);
}
