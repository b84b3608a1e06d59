/* The quantised operators of com.microsoft, which ONNX Runtime's quantiser and optimiser write. Most are their float
 * operator between DequantizeLinear and QuantizeLinear. */
#include "formats/onnx/ops/operator.h"
#include "formats/onnx/ops/window.h"

/* ---- QuantizeLinear and DequantizeLinear, which brought 16 and 4 bits before the standard had them ---- */

static tauto_value *in_standard_form(tauto_onnx_node *node, tauto_value *y) {
  node->must_copy = false;
  tauto_onnx_never_copy(node);
  return y;
}

static tauto_value *read_quantize(tauto_onnx_node *node) {
  return in_standard_form(node, tauto_onnx_read_quantize(node));
}

static tauto_value *read_dequantize(tauto_onnx_node *node) {
  return in_standard_form(node, tauto_onnx_read_dequantize(node));
}

/* ---- The QLinear operators. An operand is three inputs: its levels, their scale and their zero point. ---- */

enum { SCALE = 1, ZERO, OPERAND };

static tauto_value *operand(tauto_onnx_node *node, int first) {
  return EMIT(node->builder, dequantize_linear, node->in[first], node->in[first + SCALE], node->in[first + ZERO]);
}

/* The result's scale is the input at that position, and its zero point follows. It has the type of `like`. */
static tauto_value *quantized(tauto_onnx_node *node, tauto_value *y, int scale, const tauto_value *like) {
  tauto_value *zero = node->in[scale + 1] ? node->in[scale + 1] : tauto_const_like(node->builder, like, 0);
  return EMIT(node->builder, quantize_linear, y, node->in[scale], zero);
}

static tauto_value *read_binary(tauto_onnx_node *node) {
  tauto_value *in[] = {operand(node, 0), operand(node, OPERAND)};
  return quantized(node, tauto_emit_list(node->builder, node->op, NULL, in, TAUTO_COUNT(in)), 2 * OPERAND, node->in[0]);
}

static tauto_value *read_activation(tauto_onnx_node *node) {
  tauto_slope_attrs attrs = {0};
  if (node->op == &tauto_op_leaky_relu) attrs.alpha = tauto_onnx_float(node, "alpha", 0.01F);
  tauto_value *x = operand(node, 0);
  return quantized(node, tauto_emit_list(node->builder, node->op, &attrs, &x, 1), OPERAND, node->in[0]);
}

static tauto_value *read_where(tauto_onnx_node *node) {
  tauto_value *y = EMIT(node->builder, where, node->in[0], operand(node, 1), operand(node, 1 + OPERAND));
  return quantized(node, y, 1 + 2 * OPERAND, node->in[1]);
}

static tauto_value *read_concat(tauto_onnx_node *node) {
  enum { FIRST = 2 };
  tauto_builder *b = node->builder;
  tauto_axis_attrs axis = {.axis = tauto_onnx_int(node, "axis", 0)};
  int count = (node->in_count - FIRST) / OPERAND;
  if ((node->in_count - FIRST) % OPERAND) TAUTO_ONNX_INVALID(node, "an operand lacks its scale or its zero point");
  tauto_value **parts =
      tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, (size_t)count, sizeof(tauto_value *)));
  for (int i = 0; parts && i < count; i++) parts[i] = operand(node, FIRST + i * OPERAND);
  return quantized(node, tauto_emit_list(b, &tauto_op_concat, &axis, parts, count), 0, node->in[FIRST]);
}

/* The kernel multiplies by the whole number below the reciprocal of the result's scale. */
static tauto_value *read_softmax(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  int64_t axis = tauto_onnx_int(node, "axis", -1);
  bool flattens = tauto_onnx_int(node, "opset", 0) < TAUTO_OPSET_ONE_AXIS_SOFTMAX;
  tauto_value *x = operand(node, 0);
  tauto_value *y = flattens ? tauto_emit_shaped_like(b, EMIT(b, softmax, EMIT_AXIS(b, flatten, axis, x)), x)
                            : EMIT_AXIS(b, softmax, axis, x);
  tauto_value *scale = EMIT(b, reciprocal, EMIT(b, floor, EMIT(b, reciprocal, node->in[OPERAND])));
  return EMIT(b, quantize_linear, y, scale,
              node->in[OPERAND + 1] ? node->in[OPERAND + 1] : tauto_const_like(b, node->in[0], 0));
}

/* Moves the channels of the first input to the front if the node has them last. It gives the way back. */
static tauto_ints take_channels_first(tauto_onnx_node *node, bool last) {
  if (!last || !tauto_onnx_has_rank(node, 0, 3, TAUTO_SPATIAL + 2)) return (tauto_ints){0};
  int rank = node->in[0]->type.rank;
  tauto_ints forth = tauto_perm_moving(rank, rank - 1, 1);
  tauto_value *moved = tauto_emit_transpose(node->builder, node->in[0], &forth);
  if (moved) node->in[0] = moved;
  return tauto_ints_inverse(&forth);
}

static tauto_value *read_global_average_pool(tauto_onnx_node *node) {
  bool last = tauto_onnx_flag(node, "channels_last");
  if (!tauto_onnx_has_rank(node, 0, 3, TAUTO_MAX_RANK)) return NULL;
  int rank = node->in[0]->type.rank;
  tauto_value *axes = tauto_const_ints(node->builder, tauto_ints_range(rank).at + (last ? 1 : 2), rank - 2);
  return quantized(node, EMIT(node->builder, reduce_mean, operand(node, 0), axes), OPERAND, node->in[0]);
}

static tauto_value *read_average_pool(tauto_onnx_node *node) {
  tauto_ints back = take_channels_first(node, tauto_onnx_flag(node, "channels_last"));
  tauto_window window = tauto_onnx_read_window(node, NULL);
  window.count_padding = tauto_onnx_flag(node, "count_include_pad");
  if (window.count_padding && window.ceil_mode) /* there the kernel counts what hangs over the padding too */
    TAUTO_ONNX_UNSUPPORTED(node, "%s with both ceil_mode and count_include_pad is not supported", node->proto->op_type);
  tauto_value *y =
      quantized(node, EMIT_ATTRS(node->builder, average_pool, &window, operand(node, 0)), OPERAND, node->in[0]);
  return tauto_emit_transpose(node->builder, y, &back);
}

static tauto_value *read_nhwc_max_pool(tauto_onnx_node *node) {
  tauto_ints back = take_channels_first(node, true);
  tauto_window window = tauto_onnx_read_window(node, NULL);
  return tauto_emit_transpose(node->builder, EMIT_ATTRS(node->builder, max_pool, &window, node->in[0]), &back);
}

static tauto_value *read_conv(tauto_onnx_node *node) {
  tauto_ints back = take_channels_first(node, tauto_onnx_flag(node, "channels_last"));
  tauto_window window = tauto_onnx_read_window(node, node->in[TAUTO_QLINEAR_W]);
  return tauto_emit_transpose(
      node->builder, tauto_emit_list(node->builder, &tauto_op_qlinear_conv, &window, node->in, node->in_count), &back);
}

/* ---- Matrix products with exact sums ---- */

static tauto_value *scaled_sums(tauto_builder *b, tauto_value *sums, tauto_value *factor) {
  return EMIT(b, mul, tauto_emit_cast(b, sums, TAUTO_FLOAT32), tauto_emit_cast(b, factor, TAUTO_FLOAT32));
}

static tauto_value *read_gemm(tauto_onnx_node *node) {
  enum { A, B = OPERAND, C = 2 * OPERAND, Y_SCALE };
  tauto_builder *b = node->builder;
  tauto_value *const *in = node->in;
  float alpha = tauto_onnx_float(node, "alpha", 1);
  tauto_value *left = tauto_onnx_flag(node, "transA") ? EMIT_TRANSPOSE(b, in[A], 1, 0) : in[A];
  tauto_value *right = tauto_onnx_flag(node, "transB") ? EMIT_TRANSPOSE(b, in[B], 1, 0) : in[B];
  tauto_value *sums = tauto_emit_add_bias(b, EMIT(b, matmul_integer, left, right, in[A + ZERO], in[B + ZERO]), in[C]);
  tauto_value *factor = EMIT(b, mul, EMIT_SCALAR(b, mul, in[A + SCALE], alpha), in[B + SCALE]);
  if (!in[Y_SCALE]) return scaled_sums(b, sums, factor);
  tauto_value *zero = in[Y_SCALE + 1] ? in[Y_SCALE + 1] : tauto_const_like(b, in[A], 0);
  return EMIT(b, quantize_linear, scaled_sums(b, sums, EMIT(b, div, factor, in[Y_SCALE])),
              tauto_const_scalar(b, TAUTO_FLOAT32, 1), zero);
}

/* The zero points are optional, so the builder checks for most of the inputs after the first. */
const tauto_onnx_operator tauto_onnx_microsoft_quantized_operators[] = {
    {.name = "com.microsoft.DequantizeLinear",
     .read = read_dequantize,
     .inputs = {2, 3},
     .op = &tauto_op_dequantize_linear,
     .unpacks = true},
    {.name = "com.microsoft.NhwcMaxPool", .read = read_nhwc_max_pool, .inputs = {1, 1}},
    {.name = "com.microsoft.QGemm", .read = read_gemm, .inputs = {6, 9}},
    {.name = "com.microsoft.QLinearAdd", .read = read_binary, .inputs = {2, 8}, .op = &tauto_op_add},
    {.name = "com.microsoft.QLinearAveragePool", .read = read_average_pool, .inputs = {2, 5}},
    {.name = "com.microsoft.QLinearConcat", .read = read_concat, .inputs = {5, TAUTO_ONNX_VARIADIC}},
    {.name = "com.microsoft.QLinearConv", .read = read_conv, .inputs = {8, 9}},
    {.name = "com.microsoft.QLinearGlobalAveragePool", .read = read_global_average_pool, .inputs = {5, 5}},
    {.name = "com.microsoft.QLinearLeakyRelu", .read = read_activation, .inputs = {2, 5}, .op = &tauto_op_leaky_relu},
    {.name = "com.microsoft.QLinearMul", .read = read_binary, .inputs = {2, 8}, .op = &tauto_op_mul},
    {.name = "com.microsoft.QLinearSigmoid", .read = read_activation, .inputs = {2, 5}, .op = &tauto_op_sigmoid},
    {.name = "com.microsoft.QLinearSoftmax", .read = read_softmax, .inputs = {2, 5}},
    {.name = "com.microsoft.QLinearWhere", .read = read_where, .inputs = {9, 9}},
    {.name = "com.microsoft.QuantizeLinear", .read = read_quantize, .inputs = {2, 3}},
    {0},
};
