/* Writes the operators that read or change shapes, and those that join, split and repeat tensors. */
#include "passes/lower/decompose/shapes.h"
#include "formats/tflite/write/operators/tables.h"

static tauto_value *write_identity(const lite_lowering *l) { return l->in[0]; }

static tauto_value *write_shape(const lite_lowering *l) {
  const tauto_shape_attrs *part = l->node->attrs;
  int rank = l->in[0]->type.rank;
  if (part->start == 0 && part->end >= (rank < 0 ? TAUTO_MAX_RANK : rank))
    return tauto_emit_cast(l->b, tauto_lite_shape(l->b, l->in[0]), TAUTO_INT64);
  return tauto_emit_slice(l->b, EMIT(l->b, shape, l->in[0]), 0, part->start, part->end);
}

static tauto_value *write_reshape(const lite_lowering *l) {
  return tauto_lite_reshape(l->b, l->type, l->in[0], tauto_emit_literal_shape(l->b, l->node));
}

/* Every delegate takes a RESHAPE to a constant shape. */
static tauto_value *write_constant_reshape(const lite_lowering *l) {
  tauto_value *shape = tauto_const_shape(l->b, l->type, 1);
  return shape ? tauto_lite_reshape(l->b, l->type, l->in[0], shape) : NULL;
}

static tauto_value *write_expand_dims(const lite_lowering *l) {
  tauto_ints axes;
  if (!tauto_needs_ints(l->b, l->node, l->in[1], "axes", &axes)) return NULL;
  return axes.count == 1 ? LITE_WRITE(l, NULL, l->in[0], tauto_const_int(l->b, axes.at[0]))
                         : tauto_emit_unsqueeze_in_turn(l->b, l->node, axes);
}

static tauto_value *write_squeeze(const lite_lowering *l) {
  tauto_ints axes;
  uint64_t mask = 0;
  if (!tauto_needs_ints(l->b, l->node, tauto_node_input(l->node, 1), "axes", &axes)) return NULL;
  for (int i = 0; i < axes.count; i++) {
    if (axes.at[i] < -TAUTO_MAX_RANK || axes.at[i] >= TAUTO_MAX_RANK)
      return LITE_CANNOT(l, "of axis %lld", (long long)axes.at[i]);
    mask |= tauto_lite_axis_bit(axes.at[i]);
  }
  return LITE_WRITE(l, LITE_WITH([LITE_SQUEEZE_DIMS] = (double)mask), l->in[0]);
}

static tauto_value *write_transpose(const lite_lowering *l) {
  tauto_ints perm = tauto_transpose_perm(l->node);
  if (!perm.count) return tauto_needs_rank(l->b, l->node, l->in[0]) ? l->in[0] : NULL;
  return LITE_WRITE(l, NULL, l->in[0], tauto_const_ints(l->b, perm.at, (int)perm.count));
}

static int64_t axis_from_front(const lite_lowering *l) {
  int64_t axis = ((const tauto_axis_attrs *)l->node->attrs)->axis;
  return l->in[0]->type.rank < 0 ? axis : tauto_axis_of(axis, l->in[0]->type.rank);
}

/* XNNPACK fails on a part that is empty from the start. */
static tauto_value *write_concat(const lite_lowering *l) {
  tauto_value **parts = tauto_builder_need(
      l->b, tauto_arena_alloc(&l->b->graph->arena, (size_t)l->node->in_count, sizeof(tauto_value *)));
  int64_t axis = axis_from_front(l);
  int count = 0;
  if (!parts) return NULL;
  for (int i = 0; i < l->node->in_count; i++)
    if (axis < 0 || axis >= l->in[i]->type.rank || !tauto_dim_is(l->in[i]->type.dims[axis], 0))
      parts[count++] = l->in[i];
  if (count < 2) return count ? parts[0] : l->in[0];
  return tauto_lite_add(l->b, l->op->code, l->type, LITE_WITH([LITE_CONCATENATION_AXIS] = (double)axis), parts, count);
}

static tauto_value *write_split(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_node *node = l->node;
  tauto_value *x = l->in[0], *axis = tauto_const_int(b, axis_from_front(l));
  const double *options = LITE_WITH([LITE_SPLIT_NUM_SPLITS] = node->out_count);
  bool equal = true;
  for (int i = 1; i < node->out_count; i++) equal &= tauto_type_same_shape(l->type, &node->out[i]->type);
  const tauto_node *made =
      equal ? tauto_lite_add_untyped(b, LITE_OP_SPLIT, options, VALUE_LIST(axis, x), node->out_count)
            : tauto_lite_add_untyped(b, LITE_OP_SPLIT_V, options, VALUE_LIST(x, tauto_emit_split_sizes(b, node), axis),
                                     node->out_count);
  for (int i = 0; made && i < node->out_count; i++) (l->results[i] = made->out[i])->type = node->out[i]->type;
  return l->results[0];
}

/* The GPU delegate can only tile. */
static tauto_value *expand_by_tile(const lite_lowering *l) {
  if (tauto_lite_offers(l, LITE_OP_BROADCAST_TO) || !tauto_type_is_fixed(l->type) ||
      !tauto_type_is_fixed(&l->in[0]->type))
    return NULL;
  tauto_tensor from = tauto_shape_of(l->in[0]), to = tauto_shape_of(l->node->out[0]);
  int64_t sizes[TAUTO_MAX_RANK];
  for (int axis = 0, own = from.rank - to.rank; axis < to.rank; axis++, own++) {
    sizes[axis] = own < 0 ? 1 : from.dims[own];
    if (sizes[axis] != 1) to.dims[axis] = 1;
  }
  return to.count ? EMIT(l->b, tile, tauto_emit_reshape(l->b, l->in[0], sizes, to.rank),
                         tauto_const_ints(l->b, to.dims, to.rank))
                  : NULL;
}

static tauto_value *write_fill(const lite_lowering *l) {
  return l->in[0]->type.rank == 0 ? LITE_WRITE(l, NULL, tauto_emit_expanded_shape(l->b, l->node), l->in[0]) : NULL;
}

static tauto_value *write_broadcast_to(const lite_lowering *l) {
  return LITE_WRITE(l, NULL, l->in[0], tauto_emit_expanded_shape(l->b, l->node));
}

/* TFLite Micro can only broadcast. */
static tauto_value *write_tile(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0];
  tauto_ints repeats;
  if (tauto_lite_offers(l, LITE_OP_TILE) || !tauto_type_is_fixed(l->type) || tauto_type_elements(l->type) == 0 ||
      !tauto_ints_of(l->in[1], &repeats))
    return tauto_lite_write_direct(l);
  for (int axis = (int)repeats.count - 1; axis >= 0; axis--) {
    if (repeats.at[axis] == 1) continue;
    tauto_value *rows =
        EMIT_RESHAPE_TO(b, x, tauto_emit_size(b, l->in[0], 0, axis), CONST_INTS(b, 1), CONST_INTS(b, -1));
    x = EMIT(b, expand, rows, CONST_INTS(b, 1, repeats.at[axis], 1));
  }
  return EMIT(b, reshape, x, tauto_const_shape(b, l->type, 0));
}

/* The kernel adds up its steps, whose errors would grow in floats. */
static tauto_value *write_range(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_range_ends range = tauto_emit_range_ends(b, l->node);
  if (l->type->dtype != TAUTO_FLOAT32) return LITE_WRITE(l, NULL, range.start, range.limit, range.step);
  tauto_value *count = EMIT(b, ceil, EMIT(b, div, EMIT(b, sub, range.limit, range.start), range.step));
  count = EMIT_SCALAR(b, max, tauto_emit_cast(b, count, TAUTO_INT32), 0);
  tauto_value *steps = tauto_emit_cast(b, tauto_emit_iota(b, tauto_emit_cast(b, count, TAUTO_INT64)), TAUTO_FLOAT32);
  return EMIT(b, add, EMIT(b, mul, steps, range.step), range.start);
}

static tauto_value *write_depth(const lite_lowering *l) {
  const tauto_depth_attrs *attrs = l->node->attrs;
  tauto_value *x = l->in[0];
  if (attrs->blocksize == 1) return x;
  if (attrs->layout != TAUTO_CHANNELS_LAST) return NULL;
  if (attrs->mode == TAUTO_CRD) x = tauto_emit_block_first(l->b, x, attrs->blocksize * attrs->blocksize);
  return LITE_WRITE(l, LITE_WITH([LITE_DEPTH_TO_SPACE_BLOCK_SIZE] = (double)attrs->blocksize), x);
}

const lite_op_writer tauto_lite_shape_writers[] = {
    LITE_ROW(concat, CONCATENATION, write_concat),
    LITE_ROW(depth_to_space, DEPTH_TO_SPACE, write_depth),
    LITE_ROW(expand, TILE, expand_by_tile),
    LITE_ROW(expand, FILL, write_fill),
    LITE_ROW(expand, BROADCAST_TO, write_broadcast_to),
    LITE_ROW(flatten, RESHAPE, write_constant_reshape),
    LITE_REWRITE(identity, write_identity),
    LITE_ROW(range, RANGE, write_range),
    LITE_ROW(reshape, RESHAPE, write_reshape),
    LITE_ROW(shape, SHAPE, write_shape),
    LITE_ROW(space_to_depth, SPACE_TO_DEPTH, write_depth),
    LITE_ROW(split, SPLIT_V, write_split),
    LITE_ROW(squeeze, RESHAPE, write_constant_reshape),
    LITE_ROW(squeeze, SQUEEZE, write_squeeze),
    LITE_ROW(tile, TILE, write_tile),
    LITE_ROW(transpose, TRANSPOSE, write_transpose),
    LITE_ROW(unsqueeze, RESHAPE, write_constant_reshape),
    LITE_ROW(unsqueeze, EXPAND_DIMS, write_expand_dims),
    {0},
};
