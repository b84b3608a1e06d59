/* Quantisation, and the products of quantised tensors. */
#include "formats/onnx/core/tensors.h"
#include "formats/onnx/ops/operator.h"
#include "formats/onnx/ops/window.h"
#include "ops/catalog/blocks.h"

enum { SCALE = 1, ZERO };

/* ---- QuantizeLinear and DequantizeLinear ---- */

/* Returns int8 or uint8 for integers of at most 8 bits, and otherwise TAUTO_UNDEFINED. */
static tauto_dtype byte_type_for(const tauto_value *x) {
  tauto_dtype own = x->type.dtype;
  if (own == TAUTO_INT8 || own == TAUTO_INT4 || own == TAUTO_INT2) return TAUTO_INT8;
  return own == TAUTO_UINT8 || own == TAUTO_UINT4 || own == TAUTO_UINT2 ? TAUTO_UINT8 : TAUTO_UNDEFINED;
}

/* Elements narrower than a byte, each in a byte of its own. */
static tauto_value *unpacked(tauto_onnx_node *node, tauto_value *x) {
  int bits = x ? tauto_dtype_bits(x->type.dtype) : 0;
  if (!x || tauto_dtype_in(x->type.dtype, TAUTO_COMPUTABLE)) return x;
  if (!byte_type_for(x)) TAUTO_ONNX_CHECK(node, tauto_onnx_dtype(x->type.dtype, &(tauto_dtype){0}));
  tauto_value *wide = tauto_const_new(node->builder, byte_type_for(x), x->constant->rank, x->constant->dims);
  if (wide) tauto_unpack_bits(x->constant->data, bits, wide->constant);
  node->must_copy = true;
  return wide;
}

static int64_t block_size(tauto_onnx_node *node) {
  int64_t block = tauto_onnx_int(node, "block_size", 0);
  if (block < 0) TAUTO_ONNX_INVALID(node, "block_size is negative");
  return block;
}

/* The node is copied into the source's opset and later ones. An earlier one gets its decomposition. */
static void copy_from_here(tauto_onnx_node *node) { node->copied_since = node->opset; }

/* Describes a stored matrix that has one scale for each of its blocks. It returns false for any other tensor. */
static bool describe_matrix(const tauto_value *x, const tauto_value *scale, int64_t axis, int64_t block,
                            tauto_blocks_attrs *a) {
  const tauto_tensor *levels = x->constant;
  if (!levels || levels->rank != 2 || !levels->count || !byte_type_for(x) || axis < -2 || axis >= 2) return false;
  int64_t blocks[] = {1, 1};
  blocks[tauto_axis_of(axis, 2)] = tauto_min(block, levels->dims[tauto_axis_of(axis, 2)]);
  *a = (tauto_blocks_attrs){.rows = levels->dims[0],
                            .columns = levels->dims[1],
                            .pitch = levels->dims[1],
                            .bits = tauto_dtype_bits(levels->dtype),
                            .is_signed = byte_type_for(x) == TAUTO_INT8,
                            .block_rows = blocks[0],
                            .block_columns = blocks[1]};
  return scale->type.rank == 2 && tauto_dim_is(scale->type.dims[0], tauto_ceil_div(a->rows, blocks[0])) &&
         tauto_dim_is(scale->type.dims[1], tauto_ceil_div(a->columns, blocks[1]));
}

/* Either way there is a node that keeps the weights from being folded in a file. */
tauto_value *tauto_onnx_dequantize_blocks(tauto_onnx_node *node, tauto_value *x, tauto_value *scale, tauto_value *zero,
                                          int64_t axis, int64_t block) {
  tauto_builder *b = node->builder;
  tauto_blocks_attrs attrs;
  zero = unpacked(node, zero);
  if (describe_matrix(x, scale, axis, block, &attrs) && (!zero || tauto_type_is_fixed(&zero->type))) {
    node->must_copy |= attrs.bits < 8;
    return EMIT_ATTRS(b, dequantize_blocks, &attrs, tauto_const_bytes(b, x->constant),
                      tauto_emit_cast(b, scale, TAUTO_FLOAT32), zero);
  }
  x = unpacked(node, x);
  tauto_value *y = EMIT(b, dequantize_linear, x, tauto_const_scalar(b, TAUTO_FLOAT32, 1));
  if (zero) y = EMIT(b, sub, y, tauto_emit_spread_blocks(b, zero, x, axis, block));
  return EMIT(b, mul, y, tauto_emit_spread_blocks(b, scale, x, axis, block));
}

tauto_value *tauto_onnx_read_dequantize(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_value *scale = node->in[SCALE];
  TAUTO_ONNX_CHECK(node, tauto_onnx_dtype(scale->type.dtype, &(tauto_dtype){0}));
  int64_t axis = tauto_onnx_int(node, "axis", 1), block = block_size(node);
  tauto_dtype dtype = tauto_onnx_dtype_attr(node, "output_dtype", scale->type.dtype);
  tauto_value *y;
  if (block > 0) {
    y = tauto_onnx_dequantize_blocks(node, node->in[0], scale, node->in[ZERO], axis, block);
  } else {
    tauto_value *x = unpacked(node, node->in[0]), *zero = unpacked(node, node->in[ZERO]);
    y = EMIT_AXIS(b, dequantize_linear, axis, x,
                  dtype == scale->type.dtype ? scale : tauto_emit_cast(b, scale, TAUTO_FLOAT32), zero);
  }
  if (block || node->must_copy || dtype != scale->type.dtype) copy_from_here(node);
  return tauto_emit_cast(b, y, dtype);
}

tauto_value *tauto_onnx_read_quantize(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_value *x = node->in[0], *scale = node->in[SCALE], *zero = node->in[ZERO];
  tauto_onnx_flag(node, "saturate"); /* it matters only for 8-bit floats */
  int64_t axis = tauto_onnx_int(node, "axis", 1), block = block_size(node);
  tauto_dtype dtype = tauto_onnx_dtype_attr(node, "output_dtype", zero ? zero->type.dtype : TAUTO_UINT8);
  tauto_dtype precision = tauto_onnx_dtype_attr(node, "precision", scale->type.dtype);
  if (zero && zero->type.dtype != dtype && !node->stopped)
    TAUTO_ONNX_INVALID(node, "output_dtype is not the type of the zero point");
  if (!tauto_dtype_in(precision, TAUTO_FLOATS)) precision = TAUTO_FLOAT64;
  copy_from_here(node);
  if (block) {
    tauto_value *steps = tauto_emit_cast(b, tauto_emit_spread_blocks(b, scale, x, axis, block), precision);
    tauto_value *y =
        tauto_emit_cast(b, EMIT(b, round, EMIT(b, div, tauto_emit_cast(b, x, precision), steps)), TAUTO_FLOAT32);
    if (zero) y = EMIT(b, add, y, tauto_emit_spread_blocks(b, zero, x, axis, block));
    return EMIT(b, quantize_linear, y, tauto_const_scalar(b, TAUTO_FLOAT32, 1), tauto_const_scalar(b, dtype, 0));
  }
  if (!zero && dtype != TAUTO_UINT8) zero = EMIT(b, expand, tauto_const_scalar(b, dtype, 0), EMIT(b, shape, scale));
  if (precision != scale->type.dtype) x = tauto_emit_cast(b, x, precision);
  return EMIT_AXIS(b, quantize_linear, axis, x, tauto_emit_cast(b, scale, precision), zero);
}

static tauto_value *read_dynamic_quantize(tauto_onnx_node *node) {
  return tauto_onnx_set_outputs(
      node, tauto_emit_node(node->builder, &tauto_op_dynamic_quantize_linear, NULL, node->in, 1, ZERO + 1));
}

/* ---- Products ---- */

static tauto_value *emit_product(tauto_onnx_node *node, const tauto_op *op, const tauto_window *window) {
  return tauto_emit_list(node->builder, op, window, node->in, node->in_count);
}

static tauto_value *read_matmul_integer(tauto_onnx_node *node) {
  return emit_product(node, &tauto_op_matmul_integer, NULL);
}

/* ONNX Runtime has no kernel for a signed input with unsigned weights. It makes stored weights unsigned itself when it
 * is told to avoid saturation, so only `optimize` leaves such a node as it is. */
static void check_signs(tauto_onnx_node *node) {
  const tauto_value *weights = node->in[TAUTO_QLINEAR_W];
  bool stays_signed = !weights->constant || node->scope->file->source->options->keep_unknown;
  if (node->in[0]->type.dtype != TAUTO_UINT8 && (weights->type.dtype != TAUTO_INT8 || !stays_signed))
    tauto_onnx_never_copy(node);
}

static tauto_value *read_quantized_matmul(tauto_onnx_node *node) {
  check_signs(node);
  return emit_product(node, &tauto_op_qlinear_matmul, NULL);
}

static tauto_value *read_conv_integer(tauto_onnx_node *node) {
  tauto_window window = tauto_onnx_read_window(node, node->in[TAUTO_INTEGER_W]);
  return emit_product(node, &tauto_op_conv_integer, &window);
}

static tauto_value *read_quantized_conv(tauto_onnx_node *node) {
  check_signs(node);
  tauto_window window = tauto_onnx_read_window(node, node->in[TAUTO_QLINEAR_W]);
  return emit_product(node, &tauto_op_qlinear_conv, &window);
}

const tauto_onnx_operator tauto_onnx_quantization_operators[] = {
    {.name = "ConvInteger", .read = read_conv_integer, .inputs = {2, 4}, .since = 10, .copied_since = 10},
    {.name = "DequantizeLinear",
     .read = tauto_onnx_read_dequantize,
     .inputs = {2, 3},
     .op = &tauto_op_dequantize_linear,
     .unpacks = true},
    {.name = "DynamicQuantizeLinear", .read = read_dynamic_quantize, .inputs = {1, 1}, .since = 11, .copied_since = 11},
    {.name = "MatMulInteger", .read = read_matmul_integer, .inputs = {2, 4}, .since = 10, .copied_since = 10},
    {.name = "QLinearConv", .read = read_quantized_conv, .inputs = {8, 9}, .since = 10, .copied_since = 10},
    {.name = "QLinearMatMul", .read = read_quantized_matmul, .inputs = {8, 8}, .since = 10, .copied_since = 10},
    {.name = "QuantizeLinear", .read = tauto_onnx_read_quantize, .inputs = {2, 3}, .op = &tauto_op_quantize_linear},
    {0},
};
