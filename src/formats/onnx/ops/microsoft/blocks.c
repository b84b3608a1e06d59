/* The operators of com.microsoft whose weights are quantised in blocks. */
#include "ops/catalog/blocks.h"

#include "formats/onnx/ops/operator.h"

enum { LONGEST = 1 << 24 };

static int64_t blocks_across(const tauto_blocks_attrs *a) { return tauto_ceil_div(a->columns, a->block_columns); }

static bool holds_bytes(tauto_onnx_node *node, int input, int64_t count) {
  const tauto_tensor *packed = node->in[input]->constant;
  if (!packed) TAUTO_ONNX_UNSUPPORTED(node, "%s with weights that are computed is not supported", node->proto->op_type);
  if (packed && (packed->dtype != TAUTO_UINT8 || packed->count != count))
    TAUTO_ONNX_INVALID(node, "input %d does not suit N, K, bits and block_size", input);
  return !node->stopped && node->builder->status == TAUTO_OK;
}

/* Gives a byte to each zero point. Those of a row fill whole bytes, and absent ones are the middle level. */
static tauto_value *unpacked_zeros(tauto_onnx_node *node, int input, const tauto_blocks_attrs *a) {
  int64_t across = blocks_across(a), row_bytes = tauto_ceil_div(across * a->bits, 8);
  if (node->in[input] && !holds_bytes(node, input, a->rows * row_bytes)) return NULL;
  const uint8_t *packed = node->in[input] ? node->in[input]->constant->data : NULL;
  tauto_value *zeros = tauto_const_new(node->builder, TAUTO_UINT8, 2, (int64_t[]){a->rows, across});
  for (int64_t row = 0; zeros && row < a->rows; row++)
    for (int64_t i = 0; i < across; i++)
      ((uint8_t *)zeros->constant->data)[row * across + i] =
          (uint8_t)(packed ? tauto_low_bit_field(packed + row * row_bytes, (int)a->bits, false, i)
                           : 1 << (a->bits - 1));
  return zeros;
}

static tauto_value *as_floats(tauto_builder *b, tauto_value *list, int64_t count) {
  return EMIT_RESHAPE(b, tauto_emit_cast(b, list, TAUTO_FLOAT32), count);
}

/* Reads the sizes of a matrix that has a row for each of N results, and says whether the node can be built. */
static bool read_sizes(tauto_onnx_node *node, int64_t bits, tauto_blocks_attrs *a) {
  *a = (tauto_blocks_attrs){.rows = tauto_onnx_int(node, "N", 0), .bits = bits, .block_rows = 1};
  a->columns = tauto_onnx_int(node, "K", 0);
  a->block_columns = tauto_onnx_int(node, "block_size", 0);
  if (tauto_min(tauto_min(a->rows, a->columns), a->block_columns) < 1 ||
      tauto_max(tauto_max(a->rows, a->columns), a->block_columns) > LONGEST)
    TAUTO_ONNX_INVALID(node, "N, K or block_size is out of range");
  return !node->stopped && node->builder->status == TAUTO_OK;
}

static int64_t read_bits(tauto_onnx_node *node) {
  int64_t bits = tauto_onnx_int(node, "bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    TAUTO_ONNX_UNSUPPORTED(node, "%s of other than 2, 4 or 8 bits is not supported", node->proto->op_type);
  return bits;
}

/* The weights are float32 whatever the input's type, as in ONNX Runtime's kernels for the CPU. */
static tauto_value *product(tauto_onnx_node *node, tauto_value *weights, tauto_value *bias) {
  tauto_builder *b = node->builder;
  tauto_value *y = EMIT(b, matmul, tauto_emit_cast(b, node->in[0], TAUTO_FLOAT32), weights);
  y = tauto_emit_add_bias(b, y, bias ? tauto_emit_cast(b, bias, TAUTO_FLOAT32) : NULL);
  return tauto_emit_cast(b, y, node->in[0]->type.dtype);
}

/* ---- MatMulNBits ---- */

enum { WEIGHTS = 1, SCALES, ZEROS, GROUPS, BIAS };

/* Zero points that are floats need not be whole. */
static tauto_value *dequantized_apart(tauto_onnx_node *node, const tauto_blocks_attrs *a) {
  tauto_builder *b = node->builder;
  tauto_blocks_attrs whole = *a;
  whole.block_rows = a->rows;
  whole.block_columns = a->pitch;
  tauto_value *levels =
      EMIT_ATTRS(b, dequantize_blocks, &whole, node->in[WEIGHTS], tauto_const_scalar(b, TAUTO_FLOAT32, 1));
  tauto_value *lists[] = {node->in[ZEROS], node->in[SCALES]};
  for (size_t i = 0; i < TAUTO_COUNT(lists); i++)
    lists[i] =
        tauto_emit_spread_blocks(b, EMIT_RESHAPE(b, lists[i], a->rows, blocks_across(a)), levels, 1, a->block_columns);
  return EMIT_TRANSPOSE(b, EMIT(b, mul, EMIT(b, sub, levels, lists[0]), lists[1]), 1, 0);
}

static tauto_value *read_matmul_nbits(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_onnx_int(node, "accuracy_level", 0); /* It allows a kernel to be less accurate. */
  if (node->in[GROUPS]) TAUTO_ONNX_UNSUPPORTED(node, "MatMulNBits with g_idx is not supported");
  if (tauto_onnx_int(node, "weight_prepacked", 0))
    TAUTO_ONNX_UNSUPPORTED(node, "MatMulNBits with weight_prepacked is not supported");
  tauto_blocks_attrs a;
  if (!read_sizes(node, read_bits(node), &a)) return NULL;
  int64_t row_bytes = tauto_ceil_div(blocks_across(&a) * a.block_columns * a.bits, 8);
  a.pitch = row_bytes * 8 / a.bits;
  if (!holds_bytes(node, WEIGHTS, a.rows * row_bytes)) return NULL;
  if (tauto_is_float(node->in[ZEROS])) return product(node, dequantized_apart(node, &a), node->in[BIAS]);
  a.transposed = true;
  tauto_value *weights =
      EMIT_ATTRS(b, dequantize_blocks, &a, node->in[WEIGHTS],
                 as_floats(b, node->in[SCALES], a.rows * blocks_across(&a)), unpacked_zeros(node, ZEROS, &a));
  return product(node, weights, node->in[BIAS]);
}

/* ---- MatMulBnb4, whose weights are codes for 16 numbers. Each byte has its first code in its high half. ---- */

static tauto_value *read_matmul_of_codes(tauto_onnx_node *node) {
  enum { CODES = 16, KINDS = 2 };
  /* These are the 4-bit floats of bitsandbytes, and its quantiles of the normal distribution. */
  static const double numbers[KINDS][CODES] = {
      {0, 1 / 192.0, 2 / 3.0, 1, 1 / 3.0, 0.5, 1 / 6.0, 0.25, -0.0, -1 / 192.0, -2 / 3.0, -1, -1 / 3.0, -0.5, -1 / 6.0,
       -0.25},
      {-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635, -0.18477343022823334,
       -0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224,
       0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1}};
  tauto_builder *b = node->builder;
  bool kind = tauto_onnx_flag(node, "quant_type");
  if (!tauto_onnx_int(node, "transB", 1)) TAUTO_ONNX_UNSUPPORTED(node, "MatMulBnb4 with transB=0 is not supported");
  tauto_onnx_flag(node, "training_mode"); /* It only turns a cache off. */
  tauto_blocks_attrs a;
  if (!read_sizes(node, 4, &a) || !holds_bytes(node, WEIGHTS, tauto_ceil_div(a.rows * a.columns, 2))) return NULL;
  const tauto_tensor *scales = node->in[SCALES]->constant;
  if (!tauto_is_float(node->in[SCALES]) || !scales ||
      scales->count != tauto_ceil_div(a.rows * a.columns, a.block_columns))
    TAUTO_ONNX_INVALID(node, "absmax is not a constant with one number for each block");
  tauto_value *weights = tauto_const_new(b, TAUTO_FLOAT32, 2, (int64_t[]){a.rows, a.columns});
  for (int64_t i = 0; weights && scales && i < weights->constant->count; i++)
    ((float *)weights->constant->data)[i] =
        (float)numbers[kind][tauto_low_bit_field(node->in[WEIGHTS]->constant->data, 4, false, i ^ 1)] *
        (float)tauto_get_real(scales, i / a.block_columns);
  return product(node, EMIT_TRANSPOSE(b, weights, 1, 0), NULL);
}

/* ---- GatherBlockQuantized ---- */

enum { INDICES = 1 };

/* A table of uint8 may have several levels in each element of its last axis, along which its blocks lie. */
static tauto_value *table_of_bytes(tauto_onnx_node *node, int64_t bits, int64_t axis, int64_t block) {
  tauto_builder *b = node->builder;
  tauto_tensor shape = *node->in[0]->constant;
  int last = shape.rank - 1;
  if (axis != last && axis != -1) TAUTO_ONNX_INVALID(node, "the blocks of uint8 data must lie along its last axis");
  shape.dims[last] *= 8 / bits;
  tauto_blocks_attrs a = {.rows = tauto_product(shape.dims, last),
                          .columns = shape.dims[last],
                          .pitch = shape.dims[last],
                          .bits = bits,
                          .block_rows = 1,
                          .block_columns = tauto_min(block, shape.dims[last])};
  tauto_value *table =
      EMIT_ATTRS(b, dequantize_blocks, &a, node->in[0], as_floats(b, node->in[SCALES], a.rows * blocks_across(&a)),
                 unpacked_zeros(node, ZEROS, &a));
  return shape.rank == 2 ? table : tauto_emit_reshape(b, table, shape.dims, shape.rank);
}

static tauto_value *read_gather(tauto_onnx_node *node) {
  enum { USUAL_BLOCK = 128 };
  tauto_builder *b = node->builder;
  int64_t bits = read_bits(node), block = tauto_onnx_int(node, "block_size", USUAL_BLOCK);
  int64_t gathered = tauto_onnx_int(node, "gather_axis", 0), axis = tauto_onnx_int(node, "quantize_axis", 1);
  const tauto_tensor *data = node->in[0]->constant;
  if (!data) TAUTO_ONNX_UNSUPPORTED(node, "GatherBlockQuantized of data that is computed is not supported");
  if (block < 1 || (data && (data->rank < 1 || !data->count)))
    TAUTO_ONNX_INVALID(node, "the data is empty or a scalar, or block_size is not positive");
  if (!data || node->stopped || b->status != TAUTO_OK) return NULL;
  tauto_value *table = data->dtype == TAUTO_UINT8 ? table_of_bytes(node, bits, axis, block)
                                                  : tauto_onnx_dequantize_blocks(node, node->in[0], node->in[SCALES],
                                                                                 node->in[ZEROS], axis, block);
  return tauto_emit_cast(b, EMIT_AXIS(b, gather, gathered, table, node->in[INDICES]), node->in[SCALES]->type.dtype);
}

const tauto_onnx_operator tauto_onnx_microsoft_block_operators[] = {
    {.name = "com.microsoft.GatherBlockQuantized", .read = read_gather, .inputs = {3, 4}, .unpacks = true},
    {.name = "com.microsoft.MatMulBnb4", .read = read_matmul_of_codes, .inputs = {3, 3}},
    {.name = "com.microsoft.MatMulNBits", .read = read_matmul_nbits, .inputs = {3, 6}},
    {0},
};
