/* Writes matrix products, and the Fourier transforms whose matrices only a run can make. */
#include <math.h>

#include "formats/tflite/write/operators/levels.h"
#include "formats/tflite/write/operators/tables.h"
#include "ops/emit/fourier.h"
#include "passes/lower/decompose/matrices.h"

static bool are_weights(const tauto_value *matrix) {
  return matrix->type.rank == 2 && (matrix->constant || matrix->from_constants);
}

static tauto_value *dense(const lite_lowering *l, tauto_value *x, tauto_value *rows, tauto_value *bias) {
  return LITE_ADD(l->b, FULLY_CONNECTED, l->type, LITE_WITH([LITE_FULLY_CONNECTED_KEEP_NUM_DIMS] = l->type->rank != 2),
                  x, rows, bias);
}

/* A bias joins the layer later, as that of a MatMul does. */
static tauto_value *write_gemm(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_gemm_attrs *attrs = l->node->attrs;
  tauto_value *x = attrs->transA ? EMIT_TRANSPOSE(b, l->in[0], 1, 0) : l->in[0],
              *addend = attrs->beta != 0 ? tauto_node_input(l->node, 2) : NULL;
  tauto_value *y = attrs->transB && are_weights(l->in[1])
                       ? dense(l, x, l->in[1], NULL)
                       : EMIT(b, matmul, x, attrs->transB ? EMIT_TRANSPOSE(b, l->in[1], 1, 0) : l->in[1]);
  if (attrs->alpha != 1) y = EMIT_SCALAR(b, mul, y, attrs->alpha);
  return tauto_emit_add_bias(b, y, addend && attrs->beta != 1 ? EMIT_SCALAR(b, mul, addend, attrs->beta) : addend);
}

static tauto_value *write_dense(const lite_lowering *l) {
  tauto_value *weights = l->in[1];
  if (!are_weights(weights) || l->in[0]->type.rank < 2 || tauto_type_elements(&weights->type) == 0) return NULL;
  return dense(l, l->in[0], tauto_take_off_swap(&weights) ? weights : EMIT_TRANSPOSE(l->b, weights, 1, 0), NULL);
}

static tauto_value *write_quantized_dense(const lite_lowering *l) {
  tauto_value *bias = tauto_lite_bias_of(l, tauto_emit_size(l->b, l->in[1], 0, 1));
  return tauto_lite_layer_with_levels(l, dense(l, l->in[0], l->in[1], bias), 0, 0);
}

/* Only the right operand is transposed on the way, since XNNPACK can do no more. */
static tauto_value *write_batch_matmul(const lite_lowering *l) {
  tauto_value *left = l->in[0], *right = l->in[1];
  if (left->type.rank == 1 || right->type.rank == 1) return tauto_emit_product_with_vector(l->b, l->node);
  bool swaps = l->profile->runtime != LITE_FOR_GPU && tauto_take_off_swap(&right);
  return tauto_lite_with_levels(l, LITE_WRITE(l, LITE_WITH([LITE_BATCH_MATMUL_ADJ_Y] = swaps), left, right), 0);
}

/* There is no kernel for plain integers. */
static tauto_value *write_sums_of_products(const lite_lowering *l) {
  tauto_builder *b = l->b;
  if (tauto_is_float(l->in[0])) return NULL;
  if (l->in[0]->type.rank == 1 || l->in[1]->type.rank == 1) return tauto_emit_product_with_vector(b, l->node);
  return tauto_emit_sum(b, EMIT(b, mul, tauto_emit_unsqueeze(b, l->in[0], -1), tauto_emit_unsqueeze(b, l->in[1], -3)),
                        -2);
}

/* The decomposition brings a DFT of dynamic length into this form: of a whole last axis, and to a whole spectrum. */
static tauto_value *write_transform(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_dft_attrs *attrs = l->node->attrs;
  tauto_value *x = l->in[0];
  int rank = x->type.rank;
  if (l->node->in_count > 1 || attrs->onesided || rank < 0 || !tauto_dim_is_fixed(x->type.dims[rank - 1])) return NULL;
  tauto_dim known = x->type.dims[rank - 2];
  if (tauto_dim_is_fixed(known))
    return known.constant > TAUTO_LONGEST_FOURIER ? LITE_CANNOT(l, "of more than %d points", TAUTO_LONGEST_FOURIER)
                                                  : NULL;
  tauto_value *length = tauto_emit_scalar_size(b, x, -2), *places = tauto_emit_iota(b, length),
              *real_length = tauto_emit_cast(b, length, TAUTO_FLOAT32);
  tauto_value *turns = EMIT(b, mod, EMIT(b, mul, tauto_emit_trailing_axes(b, places, 1), places), length);
  tauto_value *angles = EMIT_SCALAR(b, mul, EMIT(b, div, tauto_emit_cast(b, turns, TAUTO_FLOAT32), real_length),
                                    attrs->inverse ? 2 * M_PI : -2 * M_PI);
  if (x->type.dims[rank - 1].constant == 1) x = EMIT(b, pad, x, CONST_INTS(b, 0, 1), NULL, CONST_INTS(b, -1));
  /* Swapping the parts, and negating the first, multiplies by i. */
  tauto_value *turned = EMIT(b, mul, EMIT_AXIS(b, gather, -1, x, CONST_INTS(b, 1, 0)),
                             tauto_const_reals(b, TAUTO_FLOAT32, (const double[]){-1, 1}, 2));
  tauto_value *y =
      EMIT(b, add, EMIT(b, matmul, EMIT(b, cos, angles), x), EMIT(b, matmul, EMIT(b, sin, angles), turned));
  return attrs->inverse ? EMIT(b, div, y, real_length) : y;
}

const lite_op_writer tauto_lite_matrix_writers[] = {
    LITE_ROW(dft, COS, write_transform),
    LITE_ROW(gemm, FULLY_CONNECTED, write_gemm),
    LITE_ROW(matmul, FULLY_CONNECTED, write_dense),
    LITE_ROW(matmul, BATCH_MATMUL, write_batch_matmul),
    LITE_REWRITE(matmul, write_sums_of_products),
    LITE_ROW(quantized_gemm, FULLY_CONNECTED, write_quantized_dense),
    LITE_ROW(quantized_matmul, BATCH_MATMUL, write_batch_matmul),
    {0},
};
