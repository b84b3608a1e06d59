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

/* These are the inputs of MatMulIntegerToFloat. */
enum { LEFT, RIGHT, LEFT_SCALE, RIGHT_SCALE, LEFT_ZERO, RIGHT_ZERO, BIAS };

static tauto_value *product_in_floats(tauto_builder *b, tauto_value *const *in) {
  tauto_value *sums = EMIT(b, matmul_integer, in[LEFT], in[RIGHT], in[LEFT_ZERO], in[RIGHT_ZERO]);
  tauto_value *y = scaled_sums(b, sums, EMIT(b, mul, in[LEFT_SCALE], in[RIGHT_SCALE]));
  return tauto_emit_add_bias(b, tauto_emit_cast(b, y, in[LEFT_SCALE]->type.dtype), in[BIAS]);
}

static tauto_value *read_matmul_to_float(tauto_onnx_node *node) { return product_in_floats(node->builder, node->in); }

static tauto_value *read_dynamic_matmul(tauto_onnx_node *node) {
  enum { WEIGHTS = 1, OWN_BIAS = WEIGHTS + OPERAND };
  tauto_node *x = tauto_emit_node(node->builder, &tauto_op_dynamic_quantize_linear, NULL, node->in, 1, OPERAND);
  if (!x) return NULL;
  return product_in_floats(node->builder, (tauto_value *[]){[LEFT] = x->out[0],
                                                            [LEFT_SCALE] = x->out[SCALE],
                                                            [LEFT_ZERO] = x->out[ZERO],
                                                            [RIGHT] = node->in[WEIGHTS],
                                                            [RIGHT_SCALE] = node->in[WEIGHTS + SCALE],
                                                            [RIGHT_ZERO] = node->in[WEIGHTS + ZERO],
                                                            [BIAS] = node->in[OWN_BIAS]});
}

/* ---- MatMulNBits ---- */

enum { NBITS_WEIGHTS = 1, NBITS_SCALES, NBITS_ZEROS, NBITS_GROUPS, NBITS_BIAS };

/* Each of the `columns` has `depth` weights, in blocks that each have a scale and a zero point. */
typedef struct {
  int64_t depth, columns, bits, block, blocks;
} block_layout;

/* A row of `length` for each column, from a constant in which each row fills whole bytes. */
static tauto_value *unpacked_rows(tauto_onnx_node *node, int input, const block_layout *l, int64_t length) {
  const tauto_tensor *packed = node->in[input]->constant;
  int64_t bytes = tauto_ceil_div(length * l->bits, 8);
  if (!packed) TAUTO_ONNX_UNSUPPORTED(node, "MatMulNBits with weights that are computed is not supported");
  if (packed && (packed->dtype != TAUTO_UINT8 || packed->count != l->columns * bytes))
    TAUTO_ONNX_INVALID(node, "input %d does not suit N, K, bits and block_size", input);
  tauto_value *rows = tauto_const_new(node->builder, TAUTO_UINT8, 2, (int64_t[]){l->columns, bytes * 8 / l->bits});
  if (rows && packed) tauto_onnx_unpack_bits(packed, (int)l->bits, rows->constant);
  return bytes * 8 == length * l->bits ? rows : tauto_emit_slice(node->builder, rows, 1, 0, length);
}

/* With a row for each block, an ordinary DequantizeLinear does. */
static tauto_value *dequantized_blocks(tauto_onnx_node *node, const block_layout *l) {
  tauto_builder *b = node->builder;
  int64_t count = l->columns * l->blocks;
  tauto_value *levels = EMIT_RESHAPE(b, unpacked_rows(node, NBITS_WEIGHTS, l, l->blocks * l->block), count, l->block);
  tauto_value *scales = EMIT_RESHAPE(b, tauto_emit_cast(b, node->in[NBITS_SCALES], TAUTO_FLOAT32), count);
  tauto_value *zeros = node->in[NBITS_ZEROS];
  if (tauto_is_float(zeros)) {
    tauto_value *y = EMIT(b, dequantize_linear, levels, tauto_const_scalar(b, TAUTO_FLOAT32, 1));
    y = EMIT(b, sub, y, EMIT_RESHAPE(b, tauto_emit_cast(b, zeros, TAUTO_FLOAT32), count, 1));
    return EMIT(b, mul, y, tauto_emit_unsqueeze(b, scales, 1));
  }
  zeros = zeros ? EMIT_RESHAPE(b, unpacked_rows(node, NBITS_ZEROS, l, l->blocks), count)
                : EMIT(b, expand, tauto_const_scalar(b, TAUTO_UINT8, 1 << (l->bits - 1)), CONST_INTS(b, count));
  return EMIT_AXIS(b, dequantize_linear, 0, levels, scales, zeros);
}

static tauto_value *read_matmul_nbits(tauto_onnx_node *node) {
  enum { LONGEST = 1 << 24 };
  tauto_builder *b = node->builder;
  block_layout l = {.depth = tauto_onnx_int(node, "K", 0), .columns = tauto_onnx_int(node, "N", 0)};
  l.bits = tauto_onnx_int(node, "bits", 4);
  l.block = tauto_onnx_int(node, "block_size", 0);
  tauto_onnx_int(node, "accuracy_level", 0); /* It allows a kernel to be less accurate. */
  if (node->in[NBITS_GROUPS]) TAUTO_ONNX_UNSUPPORTED(node, "MatMulNBits with g_idx is not supported");
  if (l.bits != 2 && l.bits != 4 && l.bits != 8)
    TAUTO_ONNX_UNSUPPORTED(node, "MatMulNBits of other than 2, 4 or 8 bits is not supported");
  if (tauto_min(tauto_min(l.depth, l.columns), l.block) < 1 ||
      tauto_max(tauto_max(l.depth, l.columns), l.block) > LONGEST)
    TAUTO_ONNX_INVALID(node, "N, K or block_size is out of range");
  if (node->stopped || b->status != TAUTO_OK) return NULL;
  l.blocks = tauto_ceil_div(l.depth, l.block);
  tauto_value *weights = EMIT_RESHAPE(b, dequantized_blocks(node, &l), l.columns, l.blocks * l.block);
  if (l.depth % l.block) weights = tauto_emit_slice(b, weights, 1, 0, l.depth);
  weights = tauto_emit_cast(b, EMIT_TRANSPOSE(b, weights, 1, 0), node->in[0]->type.dtype);
  return tauto_emit_add_bias(b, EMIT(b, matmul, node->in[0], weights), node->in[NBITS_BIAS]);
}

/* The zero points are optional, so the builder checks for most of the inputs after the first. */
const tauto_onnx_operator tauto_onnx_microsoft_quantized_operators[] = {
    {.name = "com.microsoft.DequantizeLinear",
     .read = read_dequantize,
     .inputs = {2, 3},
     .op = &tauto_op_dequantize_linear},
    {.name = "com.microsoft.DynamicQuantizeMatMul", .read = read_dynamic_matmul, .inputs = {3, 5}},
    {.name = "com.microsoft.MatMulIntegerToFloat", .read = read_matmul_to_float, .inputs = {4, 7}},
    {.name = "com.microsoft.MatMulNBits", .read = read_matmul_nbits, .inputs = {3, 6}},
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
