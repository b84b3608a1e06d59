/* Writes reductions, and the operators that work along one axis. */
#include "passes/lower/decompose/reductions.h"
#include "formats/tflite/write/operators/tables.h"
#include "ops/control/flow.h"

static tauto_value *write_reduction(const lite_lowering *l) {
  tauto_value *axes = tauto_emit_listed_axes(l->b, l->node);
  if (!axes || l->in[0]->type.rank == 0) return l->in[0];
  return LITE_WRITE(l,
                    LITE_WITH([LITE_REDUCER_KEEP_DIMS] = ((const tauto_reduce_attrs *)l->node->attrs)->keepdims != 0),
                    l->in[0], axes);
}

/* Sums the axis in rows, as near to square as its length allows. Gives NULL if no such rows are long enough to help. */
static tauto_value *reduce_rows(const lite_lowering *l, int axis) {
  enum { SHORTEST_ROW = 4, LONGEST_ROW = 4096 };
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0];
  int64_t length = x->type.dims[axis].constant, row = 1;
  for (int64_t divisor = 2; divisor <= LONGEST_ROW && divisor * divisor <= length; divisor++)
    if (length % divisor == 0) row = divisor;
  if (row < SHORTEST_ROW || x->type.rank == TAUTO_MAX_RANK) return NULL;
  tauto_value *shape = EMIT_AXIS(b, concat, 0, tauto_emit_sizes(b, x, 0, axis), CONST_INTS(b, length / row, row),
                                 tauto_emit_sizes(b, x, axis + 1, x->type.rank));
  return tauto_emit_reduce(b, l->node->op, tauto_emit_reshape_exactly(b, x, shape), CONST_INTS(b, axis + 1), false);
}

/* The kernels keep one running sum in float32, which over a whole image loses the fifth digit. So a long sum or mean is
 * taken in stages. A dynamic size counts as an image's side. */
static tauto_value *reduce_in_stages(const lite_lowering *l) {
  enum { MOST_TERMS = 1 << 14, USUAL_SIDE = 256 };
  const tauto_type *x = &l->in[0]->type;
  unsigned mask;
  if (l->profile->runtime != LITE_FOR_CPU || !tauto_is_float(l->in[0]) || !tauto_reduced_axes(l->node, &mask))
    return NULL;
  tauto_ints long_axes = {0};
  double terms = 1;
  for (int axis = 0; axis < x->rank; axis++) {
    if (!(mask >> axis & 1) || tauto_dim_is(x->dims[axis], 1)) continue;
    long_axes.at[long_axes.count++] = axis;
    terms *= tauto_dim_is_fixed(x->dims[axis]) ? (double)x->dims[axis].constant : USUAL_SIDE;
  }
  if (terms <= MOST_TERMS) return NULL;
  tauto_value *partial = long_axes.count > 1
                             ? tauto_emit_reduce(l->b, l->node->op, l->in[0], CONST_INTS(l->b, long_axes.at[0]), true)
                             : reduce_rows(l, (int)long_axes.at[0]);
  return partial ? tauto_emit_list(l->b, l->node->op, l->node->attrs, VALUE_LIST(partial, tauto_node_input(l->node, 1)))
                 : NULL;
}

static tauto_value *write_arg_extreme(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *plain = tauto_emit_plain_arg_extreme(b, l->node);
  if (plain) return plain;
  tauto_type narrow = tauto_lite_retyped(l->type, TAUTO_INT32);
  tauto_value *axis = tauto_const_int(b, ((const tauto_arg_attrs *)l->node->attrs)->axis);
  return tauto_emit_cast(b,
                         tauto_lite_add(b, l->op->code, &narrow, LITE_WITH([LITE_RESULT_TYPE] = LITE_TYPE_INT32),
                                        VALUE_LIST(l->in[0], axis)),
                         TAUTO_INT64);
}

/* The kernels lack int64, so it looks for the first element that equals the extreme. */
static tauto_value *find_extreme(const lite_lowering *l) {
  tauto_builder *b = l->b;
  if (l->in[0]->type.dtype != TAUTO_INT64 && l->in[0]->type.dtype != TAUTO_UINT32) return NULL;
  const tauto_op *reduction = l->node->op == &tauto_op_arg_max ? &tauto_op_reduce_max : &tauto_op_reduce_min;
  tauto_value *extreme =
      tauto_emit_reduce(b, reduction, l->in[0], CONST_INTS(b, ((const tauto_arg_attrs *)l->node->attrs)->axis), true);
  return EMIT_ATTRS(b, arg_max, l->node->attrs, tauto_emit_cast(b, EMIT(b, equal, l->in[0], extreme), TAUTO_INT32));
}

static tauto_value *write_running_sum(const lite_lowering *l) {
  const tauto_cum_sum_attrs *attrs = l->node->attrs;
  return LITE_WRITE(
      l, LITE_WITH([LITE_CUMSUM_EXCLUSIVE] = attrs->exclusive != 0, [LITE_CUMSUM_REVERSE] = attrs->reverse != 0),
      l->in[0], tauto_emit_scalar(l->b, l->in[1]));
}

/* A Loop takes one element of the axis after another. */
static tauto_value *write_running_product(const lite_lowering *l) {
  const tauto_cum_sum_attrs *attrs = l->node->attrs;
  tauto_builder *b = l->b;
  tauto_ints axis;
  if (!tauto_needs_rank(b, l->node, l->in[0]) || !tauto_needs_ints(b, l->node, l->in[1], "axes", &axis)) return NULL;
  int rank = l->type->rank;
  tauto_ints there = tauto_perm_moving(rank, tauto_axis_of(axis.at[0], rank), 0), back = tauto_ints_inverse(&there),
             reversed = {.count = attrs->reverse != 0};
  tauto_value *x = tauto_emit_reverse(b, tauto_emit_transpose(b, l->in[0], &there), &reversed);
  tauto_value *ones = tauto_emit_full(b, l->in[0], 1, tauto_emit_sizes(b, x, 1, rank));
  if (!ones) return NULL;
  tauto_builder body = tauto_body_new(b);
  tauto_value *at = tauto_body_input(&body, NULL), *going = tauto_body_input(&body, NULL),
              *before = tauto_body_input(&body, &ones->type);
  tauto_value *after = EMIT(&body, mul, before, EMIT_AXIS(&body, gather, 0, x, at));
  tauto_body_finish(b, &body, VALUE_LIST(going, after, attrs->exclusive ? before : after));
  const tauto_node *loop = tauto_emit_loop(b, tauto_emit_scalar_size(b, x, 0), NULL, &ones, 1, &body);
  return loop ? tauto_emit_transpose(b, tauto_emit_reverse(b, loop->out[1], &reversed), &back) : NULL;
}

static tauto_value *write_top_k(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *plain = tauto_emit_plain_top_k(b, l->node, l->results);
  if (plain) return plain;
  const tauto_node *top =
      tauto_lite_add_untyped(b, l->op->code, NULL, VALUE_LIST(l->in[0], tauto_emit_scalar(b, l->in[1])), 2);
  if (!top) return NULL;
  top->out[0]->type = *l->type;
  top->out[1]->type = tauto_lite_retyped(l->type, TAUTO_INT32);
  l->results[1] = tauto_emit_cast(b, top->out[1], TAUTO_INT64);
  return top->out[0];
}

const lite_op_writer tauto_lite_reduction_writers[] = {
    LITE_ROW(arg_max, ARG_MAX, write_arg_extreme),
    LITE_REWRITE(arg_max, find_extreme),
    LITE_ROW(arg_min, ARG_MIN, write_arg_extreme),
    LITE_REWRITE(arg_min, find_extreme),
    LITE_REWRITE(cum_prod, write_running_product),
    LITE_ROW(cum_sum, CUMSUM, write_running_sum),
    LITE_ROW(reduce_max, REDUCE_ANY, write_reduction),
    LITE_ROW(reduce_max, REDUCE_MAX, write_reduction),
    LITE_REWRITE(reduce_mean, reduce_in_stages),
    LITE_ROW(reduce_mean, MEAN, write_reduction),
    LITE_ROW(reduce_min, REDUCE_ALL, write_reduction),
    LITE_ROW(reduce_min, REDUCE_MIN, write_reduction),
    LITE_ROW(reduce_prod, REDUCE_PROD, write_reduction),
    LITE_REWRITE(reduce_sum, reduce_in_stages),
    LITE_ROW(reduce_sum, SUM, write_reduction),
    LITE_ROW(top_k, TOPK_V2, write_top_k),
    {0},
};
