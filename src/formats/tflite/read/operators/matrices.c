/* Dense layers and matrix products. */
#include "formats/tflite/read/operators/matrices.h"
#include "formats/tflite/read/operators/tables.h"
#include "formats/tflite/read/quantized/readers.h"
#include "ops/catalog/quantized.h"

/* ONNX Runtime would turn a MatMul of quantised weights into one that rounds its input to 8 bits in its own way. */
static tauto_value *by_rows(tauto_builder *b, tauto_value *x, tauto_value *weights, tauto_value *bias) {
  return tauto_lite_by_rows(b, &tauto_op_gemm, &tauto_gemm_by_rows, x, (tauto_value *[]){weights, bias, NULL});
}

tauto_value *tauto_lite_affine(tauto_builder *b, tauto_value *x, tauto_value *weights, tauto_value *bias) {
  if (x && (x->type.rank == 2 || (x->type.rank > 2 && tauto_producer_if(weights, &tauto_op_dequantize_linear))))
    return by_rows(b, x, weights, bias);
  tauto_value *columns =
      EMIT_ATTRS(b, transpose, (&(tauto_transpose_attrs){.perm = {.count = 2, .at = {1, 0}}}), weights);
  return tauto_emit_add_bias(b, EMIT(b, matmul, x, columns), bias);
}

static tauto_value *fully_connected(lite_call *c) {
  tauto_value *x = tauto_lite_dense_input(c);
  return tauto_lite_activate(
      c, c->hybrid ? tauto_lite_dynamic_dense(c, x, tauto_lite_byte(c, LITE_FULLY_CONNECTED_ASYMMETRIC))
                   : tauto_lite_affine(c->b, x, c->in[1], tauto_lite_input(c, 2)));
}

static tauto_value *batch_matmul(lite_call *c) {
  if (c->in[0]->type.dtype == TAUTO_INT8) return tauto_lite_quantized_matmul(c);
  return c->hybrid ? tauto_lite_dynamic_matmul(c) : tauto_lite_apply_tf_op(c, c->in, c->in_count);
}

const lite_operator tauto_lite_matrices[] = {
    {LITE_BUILTIN(BATCH_MATMUL), .tf_op = "BatchMatMulV2", .read = batch_matmul, .least_inputs = 2,
     LITE_OPTIONS(BATCH_MATMUL),
     .attrs = {LITE_BOOL_ATTR("adj_x", LITE_BATCH_MATMUL_ADJ_X), LITE_BOOL_ATTR("adj_y", LITE_BATCH_MATMUL_ADJ_Y)},
     .scales = LITE_HYBRID, .read_quantized = tauto_lite_quantized_matmul},
    {LITE_BUILTIN(FULLY_CONNECTED), .read = fully_connected, .least_inputs = 2,
     LITE_OPTIONS_WITH_ACTIVATION(FULLY_CONNECTED), .scales = LITE_HYBRID,
     .read_quantized = tauto_lite_quantized_dense},
    {0},
};
