#include "formats/tf_ops/core/product.h"

#include "ops/ops.h"

static bool may_be_one(tauto_dim size) { return !tauto_dim_differs(size, tauto_dim_of(1)); }

/* With oneDNN, TensorFlow corrupts its memory on [several, 1, rows, columns] times a single matrix. */
static bool may_confuse_strides(const tauto_type *left, const tauto_type *right) {
  if (left->rank != 4 || right->rank > 4 || tauto_dim_is(left->dims[0], 1) || !may_be_one(left->dims[1])) return false;
  for (int axis = 0; axis < right->rank - 2; axis++)
    if (!may_be_one(right->dims[axis])) return false;
  return right->rank != 4 || !tauto_dim_equal(left->dims[0], right->dims[0]);
}

tauto_value *tauto_tf_guarded_product(tauto_builder *b, tauto_value *left, tauto_value *right) {
  if (!may_confuse_strides(&left->type, &right->type)) return NULL;
  return tauto_emit_squeeze(b, EMIT(b, matmul, tauto_emit_unsqueeze(b, left, 0), right), 0);
}
