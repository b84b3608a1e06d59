#include "passes/lower/decompose/indexing.h"

#include "ops/control/flow.h"
#include "ops/ops.h"
#include "passes/lower/signs.h"

tauto_value *tauto_emit_indices_from_front(tauto_builder *b, tauto_value *indices, tauto_value *x, int64_t axis,
                                           int64_t count) {
  if (tauto_never_negative(indices)) return indices->type.dtype == TAUTO_INT32 ? indices : tauto_emit_int64(b, indices);
  tauto_value *sizes = count == 1 ? tauto_emit_scalar_size(b, x, axis) : tauto_emit_sizes(b, x, axis, axis + count);
  indices = tauto_emit_int64(b, indices);
  return EMIT(b, where, EMIT_SCALAR(b, less, indices, 0), EMIT(b, add, indices, sizes), indices);
}

tauto_value *tauto_decompose_scatter_elements(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  const tauto_scatter_elements_attrs *attrs = node->attrs;
  if (!tauto_needs_rank(b, node, node->in[0]) || !tauto_needs_rank(b, node, node->in[1])) return NULL;
  int rank = node->in[0]->type.rank;
  tauto_value *indices = tauto_emit_int64(b, node->in[1]), *shape = EMIT(b, shape, indices),
              *coordinates[TAUTO_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    tauto_value *own =
        axis == tauto_axis_of(attrs->axis, rank)
            ? indices
            : EMIT(b, expand, tauto_emit_iota_along(b, tauto_emit_size(b, indices, axis, 1), axis, rank), shape);
    coordinates[axis] = tauto_emit_trailing_axes(b, own, 1);
  }
  indices = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = rank}, coordinates, rank);
  return EMIT_ATTRS(b, scatter_nd, &(tauto_scatter_attrs){.reduction = attrs->reduction}, node->in[0], indices,
                    node->in[2]);
}

tauto_value *tauto_decompose_scatter_product(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  if (((const tauto_scatter_attrs *)node->attrs)->reduction != TAUTO_SCATTER_MUL ||
      !tauto_needs_rank(b, node, node->in[1]) || !tauto_needs_rank(b, node, node->in[2]))
    return NULL;
  int outer = node->in[1]->type.rank - 1;
  tauto_value *indices = tauto_emit_merge(b, node->in[1], 0, outer),
              *updates = tauto_emit_merge(b, node->in[2], 0, outer);
  tauto_builder body = tauto_body_new(b), *each = &body;
  tauto_value *at = tauto_body_input(each, NULL), *going = tauto_body_input(each, NULL);
  tauto_value *x = tauto_body_input(each, &node->in[0]->type),
              *place = EMIT_AXIS(each, gather, 0, indices, tauto_emit_int64_vector(each, at));
  tauto_value *product = EMIT(each, mul, EMIT(each, gather_nd, x, place), EMIT_AXIS(each, gather, 0, updates, at));
  tauto_body_finish(b, each, VALUE_LIST(going, EMIT(each, scatter_nd, x, place, product)));
  tauto_node *loop = tauto_emit_loop(b, tauto_emit_scalar_size(b, indices, 0), NULL, node->in, 1, each);
  return loop ? loop->out[0] : NULL;
}

tauto_value *tauto_decompose_unique(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  enum { DISTINCT, FIRSTS, INVERSE, COUNTS };
  const tauto_unique_attrs *attrs = node->attrs;
  if (attrs->axis != TAUTO_NO_AXIS && node->in[0]->type.rank != 1)
    return TAUTO_CANNOT_LOWER(b, node, "of whole slices");
  tauto_value *x = EMIT_RESHAPE(b, node->in[0], -1), **out = results;
  tauto_distinct distinct = tauto_emit_distinct(b, x);
  out[DISTINCT] = distinct.values;
  out[INVERSE] = distinct.inverse;
  out[COUNTS] = tauto_emit_bincount(b, distinct.inverse, tauto_emit_scalar_size(b, distinct.values, 0));
  tauto_value *positions = tauto_emit_iota(b, tauto_emit_scalar_size(b, x, 0)), *shape = EMIT(b, shape, out[COUNTS]);
  out[FIRSTS] = EMIT_ATTRS(b, scatter_nd, &(tauto_scatter_attrs){.reduction = TAUTO_SCATTER_MIN},
                           tauto_emit_full(b, positions, INT32_MAX, shape),
                           tauto_emit_trailing_axes(b, out[INVERSE], 1), positions);
  tauto_value *const *sorted = attrs->sorted ? tauto_emit_sort(b, out[DISTINCT]) : NULL;
  if (!sorted) return out[DISTINCT];
  out[FIRSTS] = EMIT_AXIS(b, gather, 0, out[FIRSTS], sorted[1]);
  out[COUNTS] = EMIT_AXIS(b, gather, 0, out[COUNTS], sorted[1]);
  out[INVERSE] = EMIT_AXIS(b, gather, 0, tauto_emit_inverse_permutation(b, sorted[1]), out[INVERSE]);
  return sorted[0];
}
