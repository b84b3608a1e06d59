/* Writes the operators that work along axes: reductions, global pools, sorting and running sums. */
#include "passes/lower/decompose/reductions.h"

#include <inttypes.h>
#include <math.h>

#include "formats/keras/write/operators/operator.h"

/* ---- Reductions ---- */

static tauto_value *write_global_pool(const keras_lowering *l) {
  tauto_builder *b = l->b;
  int rank = l->in[0]->type.rank;
  unsigned axes;
  if (rank < 3 || rank > TAUTO_SPATIAL + 2 || !tauto_is_float(l->in[0]) || l->in[0]->from_constants ||
      !tauto_reduced_axes(l->node, &axes) || axes != (1U << (rank - 1)) - 2 ||
      tauto_type_elements(&l->in[0]->type) == 0)
    return NULL;
  const char *settings =
      tauto_keras_text(b, "'data_format': 'channels_last', 'keepdims': %s", keras_flag(l->type->rank == rank));
  return KERAS_LAYER(b, tauto_keras_text(b, "Global%sPooling%dD", l->row->operation, rank - 2), settings, l->type,
                     l->in[0]);
}

static const char *reduction_settings(const keras_lowering *l, unsigned axes) {
  return tauto_keras_text(l->b, "'axis': %s, 'keepdims': %s", tauto_keras_axes(l->b, axes),
                          keras_flag(l->type->rank == l->in[0]->type.rank));
}

static tauto_value *reduce(const keras_lowering *l, const char *operation) {
  tauto_builder *b = l->b;
  unsigned axes;
  if (!tauto_reduced_axes(l->node, &axes)) return TAUTO_CANNOT_LOWER(b, l->node, "over axes that are computed");
  if (!axes) return l->in[0];
  return KERAS_NUMPY(b, operation, reduction_settings(l, axes), l->type, l->in[0]);
}

static tauto_value *write_reduction(const keras_lowering *l) { return reduce(l, l->row->operation); }

/* Keras would give floats. */
static tauto_value *write_mean_of_integers(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *sum = reduce(l, "Sum"), *count = tauto_const_int(b, 1);
  unsigned axes;
  if (!sum || !tauto_reduced_axes(l->node, &axes)) return NULL;
  for (int axis = 0; axis < l->in[0]->type.rank; axis++)
    if (axes >> axis & 1) count = EMIT(b, mul, count, tauto_emit_scalar_size(b, l->in[0], axis));
  return EMIT(b, div, sum, tauto_emit_cast(b, EMIT_SCALAR(b, max, count, 1), l->type->dtype));
}

static bool may_reduce_nothing(const tauto_node *node, unsigned axes) {
  bool may = tauto_type_elements(&node->in[0]->type) == 0;
  for (int axis = 0; axis < node->in[0]->type.rank; axis++)
    may |= axes >> axis & 1 && !tauto_dim_is_positive(node->in[0]->type.dims[axis]);
  return may;
}

/* Without an initial value, Keras refuses the extreme of nothing. That value is the limit of the node's own type,
 * although narrow integers are compared in a wide one. */
static tauto_value *write_extreme_from_limit(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_dtype dtype = l->type->dtype;
  unsigned axes;
  if (dtype == TAUTO_BOOL || dtype == TAUTO_UINT64 || !tauto_reduced_axes(l->node, &axes) || !axes ||
      !may_reduce_nothing(l->node, axes))
    return NULL;
  bool largest = l->node->op == &tauto_op_reduce_max;
  const tauto_value *limit = tauto_const_scalar(b, dtype, largest ? -INFINITY : INFINITY);
  if (!limit) return NULL;
  const char *initial = tauto_is_float(limit) ? tauto_keras_real(b, largest ? -INFINITY : INFINITY)
                                              : tauto_keras_text(b, "%" PRId64, tauto_get_int(limit->constant, 0));
  const char *settings = tauto_keras_text(b, "%s, 'initial': %s", reduction_settings(l, axes), initial);
  tauto_type wide = keras_retyped(*l->type, TAUTO_DTYPE_BIT(dtype) & KERAS_NUMBERS ? dtype : TAUTO_INT64);
  return tauto_emit_cast(
      b, KERAS_NUMPY(b, l->row->operation, settings, &wide, tauto_emit_cast(b, l->in[0], wide.dtype)), dtype);
}

static tauto_value *write_extreme(const keras_lowering *l) {
  if (l->type->dtype != TAUTO_BOOL) return write_reduction(l);
  return reduce(l, l->node->op == &tauto_op_reduce_max ? "Any" : "All");
}

/* ---- Along one axis ---- */

/* Keras puts -0 below 0, where ONNX takes the first of the two. */
static tauto_value *without_negative_zeros(tauto_builder *b, tauto_value *x) {
  const tauto_node *source = x->producer;
  bool unsigned_zeros =
      source && (source->op->numerics & TAUTO_NUMERIC_UNSIGNED_ZERO || source->op->traits & TAUTO_OP_LINEAR);
  if (!tauto_is_float(x) || unsigned_zeros) return x;
  return EMIT(b, where, EMIT_SCALAR(b, equal, x, 0), tauto_const_like(b, x, 0), x);
}

static tauto_value *write_arg_extreme(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *y = tauto_emit_plain_arg_extreme(b, l->node);
  if (y) return y;
  tauto_type type = keras_retyped(*l->type, TAUTO_INT32);
  const char *settings = tauto_keras_text(b, "'axis': %d", keras_axis_of(l->node));
  return tauto_emit_cast(b, KERAS_NUMPY(b, l->row->operation, settings, &type, without_negative_zeros(b, l->in[0])),
                         TAUTO_INT64);
}

/* A stable sort of all elements, of which the first are kept. */
static tauto_value *top_of_sorted(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *opposite = tauto_is_float(x) ? EMIT(b, neg, x) : EMIT(b, bitwise_not, x);
  tauto_type type = keras_retyped(x->type, TAUTO_INT32);
  tauto_value *order = KERAS_NUMPY(b, "Argsort", "\"axis\": -1", &type, opposite);
  if (!tauto_type_same_shape(l->type, &x->type))
    order = tauto_emit_slice_between(b, order, -1, CONST_INTS(b, 0), tauto_emit_int64_vector(b, l->in[1]));
  l->results[1] = tauto_emit_cast(b, order, TAUTO_INT64);
  return KERAS_NUMPY(b, "TakeAlongAxis", "\"axis\": -1", l->type, x, order);
}

static tauto_value *write_top_k(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *y = tauto_emit_plain_top_k(b, l->node, l->results);
  tauto_dim count = l->type->dims[l->type->rank - 1];
  if (y || b->status != TAUTO_OK) return y;
  if (!tauto_dim_is_fixed(count)) return top_of_sorted(l);
  keras_written written = {.class_name = "TopK",
                           .module = "math",
                           .settings = tauto_keras_text(b, "'k': %" PRId64 ", 'sorted': true", count.constant),
                           .types = (tauto_type[]){*l->type, keras_retyped(*l->type, TAUTO_INT32)}};
  const tauto_node *top = tauto_keras_add(b, written, l->in, 1, 2);
  if (top) l->results[1] = tauto_emit_cast(b, top->out[1], TAUTO_INT64);
  return top ? top->out[0] : NULL;
}

/* Leaving an element's own share out is a shift by one. */
static tauto_value *write_accumulation(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_cum_sum_attrs *attrs = l->node->attrs;
  tauto_ints axes;
  if (!tauto_needs_ints(b, l->node, l->in[1], "axes", &axes)) return NULL;
  int axis = tauto_axis_of(axes.at[0], l->type->rank);
  tauto_value *x = attrs->reverse ? tauto_emit_reverse(b, l->in[0], &axes) : l->in[0];
  if (attrs->exclusive) {
    tauto_value *neutral = tauto_const_like(b, x, l->node->op == &tauto_op_cum_prod);
    x = EMIT(b, pad, x, CONST_INTS(b, 1, -1), neutral, CONST_INTS(b, axis));
  }
  x = KERAS_NUMPY(b, l->row->operation, tauto_keras_text(b, "'axis': %d", axis), l->type, x);
  return attrs->reverse ? tauto_emit_reverse(b, x, &axes) : x;
}

enum { ORDERED = KERAS_NUMBERS | TAUTO_DTYPE_BIT(TAUTO_BOOL) };

const keras_op_writer tauto_keras_reduction_writers[] = {
    {.op = &tauto_op_arg_max, .write = write_arg_extreme, .dtypes = KERAS_NUMBERS, .operation = "Argmax"},
    {.op = &tauto_op_arg_min, .write = write_arg_extreme, .dtypes = KERAS_NUMBERS, .operation = "Argmin"},
    {.op = &tauto_op_cum_prod, .write = write_accumulation, .dtypes = KERAS_NUMBERS, .operation = "Cumprod"},
    {.op = &tauto_op_cum_sum, .write = write_accumulation, .dtypes = KERAS_NUMBERS, .operation = "Cumsum"},
    {.op = &tauto_op_reduce_max, .write = write_global_pool, .operation = "Max"},
    {.op = &tauto_op_reduce_max, .write = write_extreme_from_limit, .operation = "Max"},
    {.op = &tauto_op_reduce_max, .write = write_extreme, .dtypes = ORDERED, .operation = "Max"},
    {.op = &tauto_op_reduce_mean, .write = write_global_pool, .operation = "Average"},
    {.op = &tauto_op_reduce_mean, .write = write_reduction, .dtypes = KERAS_FLOATS, .operation = "Mean"},
    {.op = &tauto_op_reduce_mean, .write = write_mean_of_integers, .dtypes = KERAS_NUMBERS},
    {.op = &tauto_op_reduce_min, .write = write_extreme_from_limit, .operation = "Min"},
    {.op = &tauto_op_reduce_min, .write = write_extreme, .dtypes = ORDERED, .operation = "Min"},
    {.op = &tauto_op_reduce_prod, .write = write_reduction, .dtypes = KERAS_NUMBERS, .operation = "Prod"},
    {.op = &tauto_op_reduce_sum, .write = write_reduction, .dtypes = KERAS_NUMBERS, .operation = "Sum"},
    {.op = &tauto_op_top_k, .write = write_top_k, .dtypes = KERAS_NUMBERS},
    {0},
};
