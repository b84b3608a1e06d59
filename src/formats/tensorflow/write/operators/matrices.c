/* Writes matrix products and determinants. */
#include "passes/lower/decompose/matrices.h"
#include "formats/tensorflow/write/operators/tables.h"
#include "formats/tf_ops/core/product.h"

/* TensorFlow fuses a bias into a MatMul, and then loses it or aborts if there is nothing to sum. */
static tauto_value *add_matmul(const tf_lowering *l, tauto_value *left, tauto_value *right, bool swap_left,
                               bool swap_right) {
  if (left->type.rank == 2 && right->type.rank == 2 && !tauto_dim_is_positive(left->type.dims[!swap_left]) &&
      !tauto_dim_is_positive(right->type.dims[swap_right])) {
    left = tauto_emit_nonempty(l->b, left, !swap_left);
    right = tauto_emit_nonempty(l->b, right, swap_right);
  }
  return TF_WRITE_AS(l, tauto_tf_writer_in(tauto_tf_matrix_writers, "MatMul"),
                     TAUTO_TF_ATTRS(TF_BOOL_ATTR("transpose_a", swap_left), TF_BOOL_ATTR("transpose_b", swap_right)),
                     left, right);
}

static tauto_value *write_matmul(const tf_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_gemm_attrs *attrs = l->node->attrs;
  tauto_value *addend = attrs->beta != 0 ? tauto_node_input(l->node, 2) : NULL;
  tauto_value *y = add_matmul(l, l->in[0], l->in[1], attrs->transA, attrs->transB);
  if (attrs->alpha != 1) y = EMIT_SCALAR(b, mul, y, attrs->alpha);
  if (!addend || !y) return y;
  bool is_bias = addend->type.rank == 1 && y->type.rank == 2 && tauto_dim_equal(addend->type.dims[0], y->type.dims[1]);
  if (attrs->beta != 1) addend = EMIT_SCALAR(b, mul, addend, attrs->beta);
  return is_bias ? TF_WRITE_AS(l, tauto_tf_writer_in(tauto_tf_network_writers, "BiasAdd"), NULL, y, addend)
                 : EMIT(b, add, y, addend);
}

static tauto_value *write_batch_matmul(const tf_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *left = l->in[0], *right = l->in[1];
  if (left->type.rank == 1 || right->type.rank == 1) return tauto_emit_product_with_vector(b, l->node);
  tauto_value *guarded = tauto_tf_guarded_product(b, left, right);
  if (guarded) return guarded;
  bool swaps[] = {tauto_take_off_swap(&left), tauto_take_off_swap(&right)};
  if (left->type.rank != 2 || right->type.rank != 2)
    return TF_WRITE(l, TAUTO_TF_ATTRS(TF_BOOL_ATTR("adj_x", swaps[0]), TF_BOOL_ATTR("adj_y", swaps[1])), left, right);
  return add_matmul(l, left, right, swaps[0], swaps[1]);
}

const tf_op_writer tauto_tf_matrix_writers[] = {
    {.name = "BatchMatMulV2",
     .computes = &tauto_op_matmul,
     .write = write_batch_matmul,
     .dtypes = TF_REALS | TF_INDICES,
     .input_types = {"T", "T"},
     .outputs = {"output"}},
    {.name = "MatMul",
     .computes = &tauto_op_gemm,
     .write = write_matmul,
     .has_weights = true,
     .input_types = {"T", "T"},
     .outputs = {"product"}},
    {.name = "MatrixDeterminant",
     .computes = &tauto_op_det,
     .write = tauto_tf_write_direct,
     .dtypes = TF_TYPE(FLOAT32) | TF_TYPE(FLOAT64),
     .input_types = {"T"},
     .outputs = {"output"}},
    {0},
};
