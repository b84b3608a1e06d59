#include "passes/lower/decompose/shapes.h"

#include "ops/ops.h"
#include "passes/lower/signs.h"

tauto_value *tauto_const_shape(tauto_builder *b, const tauto_type *type, int most_open) {
  int64_t sizes[TAUTO_MAX_RANK];
  for (int axis = 0; axis < type->rank; axis++) {
    bool open = !tauto_dim_is_fixed(type->dims[axis]);
    if (open && (most_open-- == 0 || tauto_type_elements(type) == 0)) return NULL;
    sizes[axis] = open ? -1 : type->dims[axis].constant;
  }
  return type->rank < 0 ? NULL : tauto_const_ints(b, sizes, type->rank);
}

/* In ONNX a zero copies the input's size. */
static tauto_value *without_zeros(tauto_builder *b, tauto_value *x, tauto_value *shape) {
  tauto_contents sizes = tauto_contents_of(shape);
  tauto_ints places = tauto_ints_range(sizes.count < 0 ? 0 : sizes.count);
  bool decided = sizes.count >= 0;
  for (int axis = 0; axis < sizes.count; axis++) {
    decided &=
        tauto_dim_is_fixed(sizes.at[axis]) ||
        (x->type.rank >= 0 && (axis >= x->type.rank || tauto_dim_zero_implies(sizes.at[axis], x->type.dims[axis])));
    if (tauto_dim_is(sizes.at[axis], 0)) places.at[axis] += sizes.count;
  }
  if (decided && tauto_perm_is_identity(&places)) return shape;
  if (decided) return tauto_emit_pick(b, EMIT_AXIS(b, concat, 0, shape, EMIT(b, shape, x)), &places);
  tauto_value *old = EMIT_AXIS(b, concat, 0, EMIT(b, shape, x), shape), *front = CONST_INTS(b, 0);
  old = EMIT(b, slice, old, front, EMIT(b, shape, shape));
  return EMIT(b, where, EMIT_SCALAR(b, equal, shape, 0), old, shape);
}

tauto_value *tauto_emit_literal_shape(tauto_builder *b, const tauto_node *node) {
  tauto_value *shape = tauto_const_shape(b, &node->out[0]->type, 1);
  if (shape) return shape;
  if (!(shape = tauto_emit_int64_vector(b, node->in[1]))) return NULL;
  return ((const tauto_reshape_attrs *)node->attrs)->allowzero ? shape : without_zeros(b, node->in[0], shape);
}

static tauto_value *with_ones_before(tauto_builder *b, tauto_value *sizes, int64_t count) {
  return EMIT_AXIS(b, concat, 0, tauto_emit_full(b, sizes, 1, CONST_INTS(b, count)), sizes);
}

/* ONNX also broadcasts the shape to the input. */
tauto_value *tauto_emit_expanded_shape(tauto_builder *b, const tauto_node *node) {
  const tauto_type *y = &node->out[0]->type;
  tauto_value *x = node->in[0], *shape = tauto_const_shape(b, y, 0);
  if (!shape && !(shape = tauto_emit_int64_vector(b, node->in[1]))) return NULL;
  if (x->type.rank == 0) return shape;
  if (!tauto_needs_rank(b, node, node->out[0])) return NULL;
  tauto_contents sizes = tauto_contents_of(shape);
  bool whole = sizes.count == y->rank;
  for (int axis = 0; whole && axis < y->rank; axis++) whole = tauto_dim_equal(sizes.at[axis], y->dims[axis]);
  if (whole) return shape;
  shape = with_ones_before(b, shape, y->rank - sizes.count);
  tauto_value *own = with_ones_before(b, EMIT(b, shape, x), y->rank - x->type.rank);
  return EMIT(b, where, EMIT_SCALAR(b, equal, shape, 1), own, shape);
}

tauto_value *tauto_emit_unsqueeze_in_turn(tauto_builder *b, const tauto_node *node, tauto_ints axes) {
  tauto_value *x = node->in[0];
  int rank = node->out[0]->type.rank;
  unsigned mask;
  if (!tauto_needs_rank(b, node, x) || !tauto_builder_check(b, tauto_axes_resolve(&axes, rank, &mask))) return NULL;
  for (int axis = 0; axis < rank; axis++)
    if (mask >> axis & 1) x = tauto_emit_unsqueeze(b, x, axis);
  return x;
}

tauto_value *tauto_emit_split_sizes(tauto_builder *b, const tauto_node *node) {
  if (tauto_node_input(node, 1)) return node->in[1];
  int64_t axis = ((const tauto_split_attrs *)node->attrs)->axis, count = node->out_count;
  tauto_value *most = EMIT_SCALAR(b, add, tauto_emit_scalar_size(b, node->in[0], axis), (double)count - 1);
  tauto_value *sizes = EMIT(b, expand, EMIT_SCALAR(b, div, most, (double)count), CONST_INTS(b, count - 1));
  return EMIT_AXIS(b, concat, 0, sizes, CONST_INTS(b, -1));
}

tauto_range_ends tauto_emit_range_ends(tauto_builder *b, const tauto_node *node) {
  tauto_value *const *in = node->in;
  tauto_value *start = tauto_emit_scalar(b, in[0]), *limit = tauto_emit_scalar(b, in[1]);
  tauto_value *step = tauto_emit_scalar(b, in[2]);
  double first;
  if (!tauto_never_negative(in[2]))
    limit =
        EMIT(b, where, EMIT(b, equal, EMIT_SCALAR(b, greater, step, 0), EMIT(b, greater, limit, start)), limit, start);
  else if (!tauto_scalar_of(in[0], &first) || first > 0 || !tauto_never_negative(in[1]))
    limit = EMIT(b, max, limit, start);
  return (tauto_range_ends){.start = start, .limit = limit, .step = step};
}

tauto_value *tauto_emit_block_first(tauto_builder *b, tauto_value *x, int64_t area) {
  const tauto_node *conv = tauto_only_reader(x) ? tauto_producer_if(x, &tauto_op_conv) : NULL;
  tauto_value *order = tauto_emit_iota(b, tauto_emit_scalar_size(b, x, 3));
  order = EMIT_RESHAPE(b, order, -1, area);
  order = tauto_emit_int64_vector(b, EMIT_TRANSPOSE(b, order, 1, 0));
  if (!conv || !conv->in[1]->constant || ((const tauto_window *)conv->attrs)->groups > 1 ||
      tauto_window_channel_axis(conv) != 3)
    return EMIT_AXIS(b, gather, 3, x, order);
  tauto_value *bias = conv->in_count > 2 ? EMIT_AXIS(b, gather, 0, conv->in[2], order) : NULL;
  return EMIT_ATTRS(b, conv, conv->attrs, conv->in[0], EMIT_AXIS(b, gather, 0, conv->in[1], order), bias);
}
