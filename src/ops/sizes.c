#include "ops/sizes.h"

tauto_value *tauto_emit_size(tauto_builder *b, tauto_value *x, int first, int count) {
  if (!x) return NULL;
  tauto_dim known = tauto_dim_product(b->graph->symbols, x->type.dims + first, count);
  if (tauto_dim_is_fixed(known)) return TAUTO_CONST_INTS(b, known.constant);
  tauto_value *shape = TAUTO_EMIT(b, shape, NULL, x), *product = NULL;
  for (int axis = first; axis < first + count; axis++) {
    tauto_value *size = tauto_emit_pick(b, shape, &(tauto_ints){1, {axis}});
    product = product ? TAUTO_EMIT(b, mul, NULL, product, size) : size;
  }
  return product;
}

tauto_value *tauto_emit_reshape_to(tauto_builder *b, tauto_value *x, tauto_value *const *sizes, int rank) {
  if (b->status != TAUTO_OK || !tauto_builder_check(b, tauto_rank_check(rank))) return NULL;
  int64_t dims[TAUTO_MAX_RANK];
  int open = 0;
  bool empty = false, same = x->type.rank == rank;
  for (int axis = 0; axis < rank; axis++) {
    tauto_dim size = tauto_contents_of(sizes[axis]).at[0];
    bool kept = axis < x->type.rank && tauto_dim_equal(size, x->type.dims[axis]);
    dims[axis] = tauto_dim_is_fixed(size) ? size.constant : kept ? 0 : -1;
    open += dims[axis] < 0;
    empty |= tauto_dim_is(size, 0);
    same &= kept;
  }
  if (same) return x;
  if (open <= 1 && !empty) return tauto_emit_reshape(b, x, dims, rank);
  tauto_value *shape = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, sizes, rank);
  return TAUTO_EMIT(b, reshape, &(tauto_reshape_attrs){.allowzero = empty}, x, shape);
}

tauto_value *tauto_emit_merge(tauto_builder *b, tauto_value *x, int first, int count) {
  if (!x || count == 1) return x;
  tauto_value *sizes[TAUTO_MAX_RANK + 1];
  int rank = x->type.rank - count + 1;
  for (int axis = 0; axis < rank; axis++)
    sizes[axis] = tauto_emit_size(b, x, axis > first ? axis + count - 1 : axis, axis == first ? count : 1);
  return tauto_emit_reshape_to(b, x, sizes, rank);
}

tauto_value *tauto_emit_counter(tauto_builder *b, tauto_value *size, int axis, int rank) {
  tauto_value *zero = tauto_const_like(b, size, 0), *one = tauto_const_like(b, size, 1);
  return tauto_emit_along(b, TAUTO_EMIT(b, range, NULL, zero, tauto_emit_scalar(b, size), one), axis, rank);
}

tauto_value *tauto_emit_scalar(tauto_builder *b, tauto_value *x) {
  return x && x->type.rank == 0 ? x : tauto_emit_reshape(b, x, NULL, 0);
}
