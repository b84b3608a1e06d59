/* Axes, permutations, broadcasting and indices, for shape rules and references. */
#pragma once

#include "ops/core/op.h"

/* Whether every element is the same number in `dtype`. NaN is not. */
bool tauto_tensor_fits(const tauto_tensor *tensor, tauto_dtype dtype);
/* The list 0, 1, 2... of `count` numbers. */
tauto_ints tauto_ints_range(int count);
/* The permutation that undoes another. */
tauto_ints tauto_ints_inverse(const tauto_ints *permutation);
/* The permutation that takes axis `from` to position `to` and keeps the others in order. */
tauto_ints tauto_perm_moving(int rank, int from, int to);
/* Whether a permutation moves no axis. */
bool tauto_perm_is_identity(const tauto_ints *perm);

/* These count negative axes from the back, and check them. */
tauto_status tauto_axis_resolve(int64_t axis, int rank, int *resolved);
tauto_status tauto_axes_resolve(tauto_ints *axes, int rank, unsigned *mask);
/* The same for an axis that has been checked. */
static inline int tauto_axis_of(int64_t axis, int rank) { return (int)(axis < 0 ? axis + rank : axis); }
/* An axis that may count from the back, brought between 0 and `rank` as the end of a range is. */
int tauto_clamp_axis(int64_t axis, int rank);
/* Refuses more axes than a tensor may have. */
tauto_status tauto_rank_check(int64_t rank);

/* Widens `into` to hold `other` by NumPy's rules. */
tauto_status tauto_broadcast(tauto_symbols *symbols, tauto_type *into, const tauto_type *other);
/* Strides that read a tensor of `dims` as one of the higher `rank`, with zero along broadcast axes. */
void tauto_broadcast_strides(const int64_t *dims, int count, int rank, int64_t *strides);
/* The sizes of a value whose type is fixed. */
static inline tauto_tensor tauto_shape_of(const tauto_value *value) {
  tauto_tensor shape = {.dtype = value->type.dtype, .rank = value->type.rank};
  uint64_t count = 1; /* as in tauto_product */
  for (int axis = 0; axis < shape.rank; axis++) {
    shape.dims[axis] = value->type.dims[axis].constant;
    count *= (uint64_t)value->type.dims[axis].constant;
  }
  shape.count = (int64_t)count;
  return shape;
}

/* Shape rules for a record: the first input's type, and the shape that all inputs broadcast to. */
tauto_status tauto_infer_like_input(tauto_symbols *symbols, tauto_node *node);
tauto_status tauto_infer_broadcast(tauto_symbols *symbols, tauto_node *node);

/* The first axis that a node which reads a shape reports. */
int tauto_shape_start(const tauto_node *node);
/* A size as a bound for tauto_whole_range: NAN unless the axis exists and is fixed. */
double tauto_fixed_size(const tauto_value *value, int64_t axis);

/* Checks that a tensor holds integers. `role` is what the message calls them. */
tauto_status tauto_integers_check(const tauto_type *type, const char *role);
/* One element of `indices`, checked against an axis of `size` and counted from its front. */
tauto_status tauto_index_at(const tauto_tensor *indices, int64_t at, int64_t size, int64_t *index);
/* Whether a node has one output, which is sure to have the shape of its first input. */
bool tauto_keeps_shape(const tauto_node *node);
/* The `indexed_axes` of an operator whose attributes start with the one axis that it indexes. */
tauto_indexed_axes tauto_index_one_axis(const tauto_node *node);
