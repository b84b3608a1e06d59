/* The products of com.microsoft that quantise their input in each run, or take it with a scale that may be computed. */
#include "formats/onnx/ops/operator.h"
#include "passes/lower/decompose/recurrent.h"

tauto_value *tauto_onnx_scaled_product(tauto_builder *b, tauto_onnx_levels left, tauto_onnx_levels right) {
  tauto_value *sums = EMIT(b, matmul_integer, left.levels, right.levels, left.zero, right.zero);
  if (!sums) return NULL;
  tauto_value *factors =
      EMIT(b, mul, tauto_emit_cast(b, left.scale, TAUTO_FLOAT32), tauto_emit_cast(b, right.scale, TAUTO_FLOAT32));
  return tauto_emit_cast(b, EMIT(b, mul, tauto_emit_cast(b, sums, TAUTO_FLOAT32), factors), left.scale->type.dtype);
}

static tauto_value *dynamic_product(tauto_builder *b, tauto_value *x, tauto_onnx_levels weights) {
  enum { SCALE = 1, ZERO, OUTPUTS };
  const tauto_node *node = tauto_emit_node(b, &tauto_op_dynamic_quantize_linear, NULL, &x, 1, OUTPUTS);
  if (!node) return NULL;
  return tauto_onnx_scaled_product(
      b, (tauto_onnx_levels){.levels = node->out[0], .scale = node->out[SCALE], .zero = node->out[ZERO]}, weights);
}

static tauto_value *read_matmul_to_float(tauto_onnx_node *node) {
  enum { LEFT, RIGHT, LEFT_SCALE, RIGHT_SCALE, LEFT_ZERO, RIGHT_ZERO, BIAS };
  tauto_value *const *in = node->in;
  tauto_onnx_levels left = {.levels = in[LEFT], .scale = in[LEFT_SCALE], .zero = in[LEFT_ZERO]};
  tauto_onnx_levels right = {.levels = in[RIGHT], .scale = in[RIGHT_SCALE], .zero = in[RIGHT_ZERO]};
  return tauto_emit_add_bias(node->builder, tauto_onnx_scaled_product(node->builder, left, right), in[BIAS]);
}

static tauto_value *read_dynamic_matmul(tauto_onnx_node *node) {
  enum { WEIGHTS = 1, SCALE, ZERO, BIAS };
  tauto_value *const *in = node->in;
  tauto_onnx_levels weights = {.levels = in[WEIGHTS], .scale = in[SCALE], .zero = in[ZERO]};
  return tauto_emit_add_bias(node->builder, dynamic_product(node->builder, in[0], weights), in[BIAS]);
}

/* ---- DynamicQuantizeLSTM, whose matrices have a column for each result ---- */

enum { W_SCALE = TAUTO_RNN_PEEPHOLES + 1, W_ZERO, R_SCALE, R_ZERO, LSTM_INPUTS };

static tauto_value *multiply_in_cell(const tauto_cell_product *product, const void *context) {
  tauto_value *const *in = context;
  tauto_builder *b = product->around;
  bool of_input = product->weights == TAUTO_RNN_W;
  tauto_value *direction = tauto_const_int(b, product->direction);
  tauto_onnx_levels weights = {.levels = EMIT(b, gather, in[product->weights], direction)};
  weights.scale = EMIT(b, gather, in[of_input ? W_SCALE : R_SCALE], direction);
  weights.zero = EMIT(b, gather, in[of_input ? W_ZERO : R_ZERO], direction);
  return tauto_builder_check(product->b, b->status) ? dynamic_product(product->b, product->x, weights) : NULL;
}

/* The steps beyond the longest sequence do not count in the input's range. */
static tauto_value *within_longest(tauto_builder *b, tauto_value *x, tauto_value *lengths) {
  tauto_value *longest = tauto_emit_reduce(b, &tauto_op_reduce_max, tauto_emit_int64(b, lengths), NULL, false);
  return tauto_emit_where_else(b, EMIT(b, less, tauto_emit_iota_along(b, tauto_emit_size(b, x, 0, 1), 0, 3), longest),
                               x, 0);
}

/* A plain LSTM checks the inputs and says what to build. Nothing reads its results. */
static tauto_value *read_lstm(tauto_onnx_node *node) {
  enum { OUTPUTS = 3 };
  tauto_builder *b = node->builder;
  tauto_value *given[LSTM_INPUTS], *results[OUTPUTS] = {0};
  memcpy(given, node->in, sizeof given);
  if (tauto_onnx_has_inputs(node, TAUTO_IN(W_SCALE) | TAUTO_IN(W_ZERO) | TAUTO_IN(R_SCALE) | TAUTO_IN(R_ZERO)))
    for (int i = TAUTO_RNN_W; i <= TAUTO_RNN_R && tauto_onnx_has_rank(node, i, 3, 3); i++) {
      tauto_value *floats = EMIT_TRANSPOSE(b, tauto_emit_cast(b, given[i], TAUTO_FLOAT32), 0, 2, 1);
      if (floats) node->in[i] = floats;
    }
  tauto_recurrent_attrs attrs = tauto_onnx_recurrent_attrs(node);
  tauto_value *in[W_SCALE];
  memcpy(in, node->in, sizeof in);
  memcpy(node->in, given, sizeof given);
  if (!tauto_onnx_has_rank(node, 0, 3, 3)) return NULL;
  if (in[TAUTO_RNN_LENGTHS]) in[0] = within_longest(b, in[0], in[TAUTO_RNN_LENGTHS]);
  const tauto_node *plain = tauto_emit_node(b, &tauto_op_lstm, &attrs, in, TAUTO_COUNT(in), OUTPUTS);
  if (plain) tauto_decompose_recurrent_by(b, plain, multiply_in_cell, given, results);
  for (int i = 0; i < OUTPUTS; i++) tauto_onnx_set_output(node, i, results[i]);
  return results[0];
}

const tauto_onnx_operator tauto_onnx_microsoft_dynamic_operators[] = {
    {.name = "com.microsoft.DynamicQuantizeLSTM", .read = read_lstm, .inputs = {3, LSTM_INPUTS}, .op = &tauto_op_lstm},
    {.name = "com.microsoft.DynamicQuantizeMatMul", .read = read_dynamic_matmul, .inputs = {3, 5}},
    {.name = "com.microsoft.MatMulIntegerToFloat", .read = read_matmul_to_float, .inputs = {4, 7}},
    {0},
};
