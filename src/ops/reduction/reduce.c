/* Reductions: each folds with the element-wise operator of the same meaning. */
#include <math.h>

#include "ops/core/elements.h"
#include "ops/core/ranges.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

static tauto_status resolve(const tauto_node *node, bool *known, unsigned *mask) {
  int rank = node->in[0]->type.rank;
  tauto_ints axes;
  *known = rank >= 0 && tauto_ints_of(tauto_node_input(node, 1), &axes);
  if (!*known) return TAUTO_OK;
  if (axes.count == 0 && !((const tauto_reduce_attrs *)node->attrs)->noop_with_empty_axes)
    axes = tauto_ints_range(rank);
  return tauto_axes_resolve(&axes, rank, mask);
}

bool tauto_reduced_axes(const tauto_node *node, unsigned *mask) {
  bool known;
  return resolve(node, &known, mask) == TAUTO_OK && known;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  tauto_type *y = &node->out[0]->type;
  bool keep = ((const tauto_reduce_attrs *)node->attrs)->keepdims, known;
  unsigned mask = 0;
  TAUTO_TRY(resolve(node, &known, &mask));
  y->rank = known ? 0 : keep ? x->rank : TAUTO_UNKNOWN_RANK;
  for (int axis = 0; known && axis < x->rank; axis++)
    if (keep || !(mask >> axis & 1)) y->dims[y->rank++] = mask >> axis & 1 ? tauto_dim_of(1) : x->dims[axis];
  return TAUTO_OK;
}

typedef struct {
  const tauto_op *combine;
  double start;
  bool mean;
  const tauto_call *call;
  int64_t count, dims[TAUTO_MAX_RANK], kept[TAUTO_MAX_RANK], strides[TAUTO_MAX_RANK];
} fold;

/* Each result is one chain of operations, so several are folded side by side. */
enum { SIDE_BY_SIDE = 32 };

static void reduce_reals(const fold *f, const int64_t *firsts, tauto_line to) {
  const tauto_tensor *x = f->call->in;
  tauto_elements elements = tauto_elements_of(x);
  double totals[2][SIDE_BY_SIDE], next[SIDE_BY_SIDE];
  int64_t index[TAUTO_MAX_RANK] = {0};
  for (int64_t k = 0; k < to.count; k++) totals[0][k] = f->start;
  for (int64_t i = 0; i < f->count; i++, tauto_next_index(index, f->dims, x->rank)) {
    int64_t offset = tauto_offset_of(index, f->strides, x->rank);
    for (int64_t k = 0; k < to.count; k++) next[k] = tauto_real_at(elements, firsts[k] + offset);
    f->combine->real((const double *[]){totals[i % 2], next, next}, to.count, NULL, totals[(i + 1) % 2]);
  }
  double *y = totals[f->count % 2];
  for (int64_t k = 0; k < to.count; k++)
    y[k] = x->dtype == TAUTO_BOOL ? f->start > 0 : f->mean ? y[k] / (double)f->count : y[k];
  tauto_store_reals(f->call->out, to, y);
}

static int64_t reduce_integers(const fold *f, int64_t first) {
  const tauto_tensor *x = f->call->in;
  tauto_wide_int operands[2] = {0};
  int64_t index[TAUTO_MAX_RANK] = {0};
  for (int64_t i = 0; i < f->count; i++, tauto_next_index(index, f->dims, x->rank)) {
    operands[1] = tauto_get_wide(x, first + tauto_offset_of(index, f->strides, x->rank));
    operands[0] = i ? f->combine->integer(operands) : operands[1];
  }
  return (int64_t)(f->mean ? operands[0] / f->count : operands[0]);
}

/* Integers too get the start of a fold that has no elements, saturated to their type. */
static bool reduce_blocks(const void *context, int64_t first, int64_t end, int worker) {
  const fold *f = context;
  const tauto_tensor *x = f->call->in, *y = f->call->out;
  int64_t index[TAUTO_MAX_RANK] = {0}, firsts[SIDE_BY_SIDE];
  tauto_index_of(first * SIDE_BY_SIDE, f->kept, x->rank, index);
  for (int64_t to = first * SIDE_BY_SIDE; first < end; first++, to += SIDE_BY_SIDE) {
    int64_t count = tauto_min(y->count - to, SIDE_BY_SIDE);
    for (int64_t k = 0; k < count; k++, tauto_next_index(index, f->kept, x->rank))
      firsts[k] = tauto_offset_of(index, f->strides, x->rank);
    if (tauto_dtype_in(x->dtype, TAUTO_FLOATS) || f->count == 0)
      reduce_reals(f, firsts, (tauto_line){.first = to, .step = 1, .count = count});
    else
      for (int64_t k = 0; k < count; k++) tauto_set_int(y, to + k, reduce_integers(f, firsts[k]));
  }
  return true;
}

static tauto_status reduce(const tauto_call *call, fold f) {
  const tauto_tensor *x = call->in;
  unsigned mask = 0;
  f.call = call;
  tauto_reduced_axes(call->node, &mask);
  tauto_dense_strides(x->dims, x->rank, f.strides);
  for (int axis = 0; axis < x->rank; axis++) {
    f.dims[axis] = mask >> axis & 1 ? x->dims[axis] : 1;
    f.kept[axis] = mask >> axis & 1 ? 1 : x->dims[axis];
  }
  f.count = tauto_product(f.dims, x->rank);
  tauto_for_ranges(call, tauto_ceil_div(call->out->count, SIDE_BY_SIDE), SIDE_BY_SIDE * f.count, reduce_blocks, &f);
  return TAUTO_OK;
}

/* The reduced axes must keep their order, which is the order of summation. */
static bool relabel(tauto_relabel *r) {
  unsigned mask = 0, moved_mask = 0;
  int rank = (int)r->moved->count;
  if (!tauto_reduced_axes(r->node, &mask) || !mask) return false;
  tauto_ints axes = {0};
  for (int axis = 0; axis < rank; axis++) {
    if (!(mask >> axis & 1)) continue;
    if (axes.count && r->moved->at[axis] < axes.at[axes.count - 1]) return false;
    axes.at[axes.count++] = r->moved->at[axis];
    moved_mask |= 1U << r->moved->at[axis];
  }
  r->in[1] = tauto_const_ints(r->builder, axes.at, (int)axes.count);
  r->in_count = 2;
  if (((const tauto_reduce_attrs *)r->attrs)->keepdims) return true;
  r->out_moved = (tauto_ints){0};
  for (int axis = 0; axis < rank; axis++)
    if (!(mask >> axis & 1))
      r->out_moved.at[r->out_moved.count++] = __builtin_popcount(~moved_mask & ((1U << r->moved->at[axis]) - 1));
  return true;
}

#define REDUCTION(id, op_name, classes, its_numerics, ...)                                                    \
  static tauto_status id(const tauto_call *call) { return reduce(call, (fold){__VA_ARGS__}); }                \
  const tauto_op tauto_op_##id = {.name = (op_name),                                                          \
                                  .least_inputs = 1,                                                          \
                                  .most_inputs = 2,                                                           \
                                  .traits = TAUTO_OP_REDUCES,                                                 \
                                  .numerics = (its_numerics),                                                 \
                                  .dtypes = (classes),                                                        \
                                  .shape_inputs = TAUTO_IN(1),                                                \
                                  TAUTO_ATTRS(tauto_reduce_attrs, TAUTO_INT(tauto_reduce_attrs, keepdims, 1), \
                                              TAUTO_INT(tauto_reduce_attrs, noop_with_empty_axes, 0)),        \
                                  .infer = infer,                                                             \
                                  .reference = (id),                                                          \
                                  .relabel = relabel}

REDUCTION(reduce_sum, "ReduceSum", TAUTO_NUMBERS, TAUTO_NUMERIC_UNSIGNED_ZERO, .combine = &tauto_op_add);
REDUCTION(reduce_mean, "ReduceMean", TAUTO_NUMBERS, TAUTO_NUMERIC_UNSIGNED_ZERO, .combine = &tauto_op_add,
          .mean = true);
REDUCTION(reduce_prod, "ReduceProd", TAUTO_NUMBERS, 0, .combine = &tauto_op_mul, .start = 1);
REDUCTION(reduce_max, "ReduceMax", TAUTO_COMPUTABLE, TAUTO_NUMERIC_EXACT, .combine = &tauto_op_max, .start = -INFINITY);
REDUCTION(reduce_min, "ReduceMin", TAUTO_COMPUTABLE, TAUTO_NUMERIC_EXACT, .combine = &tauto_op_min, .start = INFINITY);
