#include "formats/tflite/read/core/tensors.h"

#include "formats/tf_ops/core/complex.h"
#include "formats/tflite/read/core/sparse.h"
#include "ops/catalog/blocks.h"

/* Tensors can share a buffer, be sparse or be zeroed variables, so a small file can declare any amount. */
static const size_t most_extra_bytes = (size_t)1 << 31;

tauto_dtype tauto_lite_dtype(tauto_flat_table tensor) {
  static const tauto_dtype dtypes[] = {
      [LITE_TYPE_FLOAT32] = TAUTO_FLOAT32,     [LITE_TYPE_FLOAT16] = TAUTO_FLOAT16,
      [LITE_TYPE_INT32] = TAUTO_INT32,         [LITE_TYPE_UINT8] = TAUTO_UINT8,
      [LITE_TYPE_INT64] = TAUTO_INT64,         [LITE_TYPE_STRING] = TAUTO_STRING,
      [LITE_TYPE_BOOL] = TAUTO_BOOL,           [LITE_TYPE_INT16] = TAUTO_INT16,
      [LITE_TYPE_COMPLEX64] = TAUTO_COMPLEX64, [LITE_TYPE_INT8] = TAUTO_INT8,
      [LITE_TYPE_FLOAT64] = TAUTO_FLOAT64,     [LITE_TYPE_COMPLEX128] = TAUTO_COMPLEX128,
      [LITE_TYPE_UINT64] = TAUTO_UINT64,       [LITE_TYPE_UINT32] = TAUTO_UINT32,
      [LITE_TYPE_UINT16] = TAUTO_UINT16,       [LITE_TYPE_INT4] = TAUTO_INT4,
      [LITE_TYPE_BFLOAT16] = TAUTO_BFLOAT16,   [LITE_TYPE_INT2] = TAUTO_INT2,
      [LITE_TYPE_RESOURCE] = TAUTO_INT32};
  size_t code = (size_t)tauto_flat_int(tensor, LITE_TENSOR_TYPE, LITE_BYTE, 0);
  return code < TAUTO_COUNT(dtypes) ? dtypes[code] : TAUTO_UNDEFINED;
}

tauto_dtype tauto_lite_held_dtype(tauto_flat_table tensor) {
  tauto_dtype dtype = tauto_lite_dtype(tensor);
  return dtype == TAUTO_INT4 || dtype == TAUTO_INT2 ? TAUTO_INT8 : dtype;
}

bool tauto_lite_is_list(tauto_flat_table tensor) {
  return tauto_flat_int(tensor, LITE_TENSOR_TYPE, LITE_BYTE, 0) == LITE_TYPE_VARIANT;
}

static tauto_status sized_by(tauto_flat_table tensor, size_t field, tauto_dtype dtype, tauto_type *type) {
  TAUTO_REQUIRE(tauto_dtype_in(dtype, TAUTO_COMPUTABLE), TAUTO_UNSUPPORTED, "tensors of %s are not supported",
                dtype ? tauto_dtype_name(dtype) : "lists and newer types");
  tauto_flat_vector shape = tauto_flat_list(tensor, field, LITE_INT);
  TAUTO_TRY(tauto_rank_check((int64_t)shape.count));
  *type = tauto_type_unsized(dtype, (int)shape.count);
  for (size_t axis = 0; axis < shape.count; axis++)
    if (tauto_flat_int_at(shape, axis) >= 0) type->dims[axis] = tauto_dim_of(tauto_flat_int_at(shape, axis));
  return TAUTO_OK;
}

tauto_status tauto_lite_type(tauto_flat_table tensor, tauto_type *type) {
  bool signed_shape = tauto_flat_list(tensor, LITE_TENSOR_SHAPE_SIGNATURE, LITE_INT).count;
  return sized_by(tensor, signed_shape ? LITE_TENSOR_SHAPE_SIGNATURE : LITE_TENSOR_SHAPE, tauto_lite_dtype(tensor),
                  type);
}

/* ---- Constants ---- */

static tauto_bytes stored_bytes(lite_reader *r, tauto_flat_table tensor) {
  size_t index = (size_t)tauto_flat_int(tensor, LITE_TENSOR_BUFFER, LITE_INT, 0);
  tauto_flat_table buffer = index ? tauto_flat_table_at(r->buffers, index) : (tauto_flat_table){.buffer = &r->file};
  /* Files over 2 GB keep their weights behind the FlatBuffer. */
  uint64_t offset = (uint64_t)tauto_flat_int(buffer, LITE_BUFFER_OFFSET, LITE_LONG, 0);
  return offset > 1
             ? tauto_flat_range(&r->file, offset, (uint64_t)tauto_flat_int(buffer, LITE_BUFFER_SIZE, LITE_LONG, 0))
             : tauto_flat_bytes(buffer, LITE_BUFFER_DATA);
}

/* Complex numbers are loaded as floats, with their two parts along a further axis. */
static tauto_status stored_type(tauto_flat_table table, tauto_type *type) {
  tauto_dtype dtype = tauto_lite_held_dtype(table);
  if (!tauto_tf_is_complex(dtype)) return sized_by(table, LITE_TENSOR_SHAPE, dtype, type);
  TAUTO_TRY(sized_by(table, LITE_TENSOR_SHAPE, tauto_tf_part_type(dtype), type));
  TAUTO_TRY(tauto_rank_check(type->rank + 1));
  type->dims[type->rank++] = tauto_dim_of(2);
  return TAUTO_OK;
}

static tauto_status load(lite_reader *r, tauto_flat_table table, tauto_tensor *tensor) {
  tauto_type type;
  TAUTO_TRY(stored_type(table, &type));
  TAUTO_VALID(tauto_type_is_fixed(&type), "it has a negative size");
  TAUTO_TRY(tauto_type_describe(&type, tensor));
  tauto_bytes bytes = stored_bytes(r, table);
  tauto_flat_table sparsity = tauto_flat_child(table, LITE_TENSOR_SPARSITY);
  size_t needed = tauto_tensor_bytes(tensor);
  int bits = tauto_dtype_bits(tauto_lite_dtype(table));
  size_t stored = bits < 8 ? (size_t)tauto_ceil_div(tensor->count * bits, 8) : needed;
  TAUTO_REQUIRE(bits >= 8 || !sparsity.at, TAUTO_UNSUPPORTED, "sparse weights of %d bits are not supported", bits);
  bool zeroed = tauto_flat_int(table, LITE_TENSOR_IS_VARIABLE, LITE_BYTE, 0);
  TAUTO_VALID(zeroed || sparsity.at || bytes.size || !needed, "it is read before anything computes it");
  TAUTO_VALID(zeroed || sparsity.at || bytes.size >= stored, "it holds %zu bytes, but %s needs %zu", bytes.size,
              tauto_type_show(&type).chars, stored);
  TAUTO_VALID(tauto_add_size(r->stored_bytes, needed, &r->stored_bytes) &&
                  r->stored_bytes <= r->file.bytes.size + most_extra_bytes,
              "the constants are beyond the limit of 2 GiB more than the file's size");
  TAUTO_TRY(tauto_tensor_allocate(tensor));
  if (zeroed || sparsity.at)
    memset(tensor->data, zeroed && type.dtype == TAUTO_INT8 ? (int8_t)tauto_lite_first_scale(table).zero : 0, needed);
  else if (bits < 8)
    tauto_unpack_bits(bytes.data, bits, tensor);
  else
    memcpy(tensor->data, bytes.data, needed);
  TAUTO_VALID(!sparsity.at || !needed || tauto_lite_densify(sparsity, bytes, tensor), "its sparse storage is damaged");
  for (unsigned char *flag = tensor->data; type.dtype == TAUTO_BOOL && needed--; flag++) *flag = *flag != 0;
  return TAUTO_OK;
}

/* Bodies may be built several times, and so get constants of their own that share the first one's memory. */
tauto_value *tauto_lite_constant(lite_reader *r, tauto_builder *b, tauto_flat_table table) {
  const tauto_value *known = tauto_map_get_bytes(&r->constants, &table.at, sizeof table.at);
  if (!known) {
    tauto_builder outermost = {.graph = r->graph};
    tauto_tensor tensor = {0};
    tauto_builder_check(&outermost, load(r, table, &tensor));
    known = tauto_const(&outermost, tensor);
    if (known && !tauto_map_set_bytes(&r->constants, &table.at, sizeof table.at, known))
      outermost.status = tauto_no_memory();
    if (outermost.status == TAUTO_BAD_MODEL)
      tauto_error_prefix("tensor \"%s\"", tauto_lite_text(r, table, LITE_TENSOR_NAME));
    if (!tauto_builder_check(b, outermost.status) || !known) return NULL;
  }
  tauto_value *value = tauto_const(b, tauto_tensor_share(known->constant));
  return tauto_tf_is_complex(tauto_lite_dtype(table)) ? tauto_tf_pair_interleaved(b, value) : value;
}

/* ---- Quantisation ---- */

static tauto_flat_table quantization_of(tauto_flat_table tensor) {
  return tauto_flat_child(tensor, LITE_TENSOR_QUANTIZATION);
}

static tauto_flat_vector scales_of(tauto_flat_table tensor) {
  return tauto_flat_list(quantization_of(tensor), LITE_QUANTIZATION_SCALE, LITE_FLOAT);
}

static tauto_flat_vector zeros_of(tauto_flat_table tensor) {
  return tauto_flat_list(quantization_of(tensor), LITE_QUANTIZATION_ZERO_POINT, LITE_LONG);
}

bool tauto_lite_has_blocks(tauto_flat_table tensor) {
  return tauto_flat_int(quantization_of(tensor), LITE_QUANTIZATION_DETAILS_TYPE, LITE_BYTE, 0);
}

tauto_quantization tauto_lite_first_scale(tauto_flat_table tensor) {
  tauto_flat_vector scales = scales_of(tensor), zeros = zeros_of(tensor);
  return (tauto_quantization){.scale = scales.count ? tauto_flat_float_at(scales, 0) : 0,
                              .zero = zeros.count ? tauto_flat_int_at(zeros, 0) : 0};
}

int64_t tauto_lite_scale_axis(tauto_flat_table tensor) {
  return tauto_flat_int(quantization_of(tensor), LITE_QUANTIZATION_QUANTIZED_DIMENSION, LITE_INT, 0);
}

bool tauto_lite_is_quantized(tauto_flat_table tensor) {
  return (scales_of(tensor).count > 1 || tauto_lite_first_scale(tensor).scale != 0 || tauto_lite_has_blocks(tensor)) &&
         tauto_dtype_in(tauto_lite_held_dtype(tensor), TAUTO_INTEGERS);
}

bool tauto_lite_has_offset(tauto_flat_table tensor) {
  tauto_flat_vector zeros = zeros_of(tensor);
  for (size_t i = 0; i < zeros.count; i++)
    if (tauto_flat_int_at(zeros, i)) return true;
  return false;
}

bool tauto_lite_scales_differ(tauto_flat_table tensor) {
  tauto_flat_vector scales = scales_of(tensor);
  for (size_t i = 1; i < scales.count; i++)
    if (tauto_flat_float_at(scales, i) != tauto_flat_float_at(scales, 0)) return true;
  return false;
}

tauto_value *tauto_lite_scales(tauto_builder *b, tauto_flat_table tensor) {
  tauto_flat_vector scales = scales_of(tensor);
  tauto_value *list = tauto_const_new(b, TAUTO_FLOAT32, scales.count != 1, &(int64_t){(int64_t)scales.count});
  for (size_t i = 0; list && i < scales.count; i++)
    tauto_set_real(list->constant, (int64_t)i, tauto_flat_float_at(scales, i));
  return list;
}

tauto_value *tauto_lite_dequantize(tauto_builder *b, tauto_flat_table tensor, tauto_value *stored) {
  if (!stored) return NULL;
  if (tauto_lite_has_blocks(tensor) || !tauto_holds_levels(stored->type.dtype))
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED,
                              "quantisation in blocks outside FULLY_CONNECTED and EMBEDDING_LOOKUP, or to more than 16 "
                              "bits, is not supported");
  tauto_flat_vector zeros = zeros_of(tensor);
  tauto_value *scale = tauto_lite_scales(b, tensor);
  if (!scale) return NULL;
  tauto_value *zero = tauto_const_new(b, stored->type.dtype, scale->constant->rank, scale->constant->dims);
  for (size_t i = 0; zero && i < (size_t)zero->constant->count; i++)
    tauto_set_int(zero->constant, (int64_t)i, zeros.count ? tauto_flat_int_at(zeros, zeros.count > 1 ? i : 0) : 0);
  return EMIT_AXIS(b, dequantize_linear, tauto_lite_scale_axis(tensor), stored, scale, zero);
}

/* The kernels read no zero points. */
tauto_value *tauto_lite_dequantize_blocks(lite_reader *r, tauto_builder *b, tauto_flat_vector tensors,
                                          tauto_flat_table tensor, tauto_value *stored) {
  tauto_flat_table details = tauto_flat_child(quantization_of(tensor), LITE_QUANTIZATION_DETAILS);
  const tauto_tensor *levels = stored->constant;
  if (tauto_flat_int(quantization_of(tensor), LITE_QUANTIZATION_DETAILS_TYPE, LITE_BYTE, 0) != LITE_DETAILS_BLOCKWISE ||
      tauto_dtype_bits(tauto_lite_dtype(tensor)) >= 8 || levels->rank != 2)
    return tauto_builder_fail(
        b, TAUTO_UNSUPPORTED,
        "a custom quantisation, or blocks of other than a matrix of 2 or 4 bits, is not supported");
  int64_t scales = tauto_flat_int(details, LITE_BLOCKWISE_SCALES, LITE_INT, 0);
  int64_t block = tauto_flat_int(details, LITE_BLOCKWISE_BLOCK_SIZE, LITE_INT, 0);
  if (scales < 0 || (size_t)scales >= tensors.count || block < 1 || levels->dims[1] % block)
    return tauto_builder_fail(b, TAUTO_BAD_MODEL, "the weights' blocks lack their scales, or do not divide a row");
  tauto_blocks_attrs attrs = {.rows = levels->dims[0],
                              .columns = levels->dims[1],
                              .pitch = levels->dims[1],
                              .bits = 8,
                              .is_signed = true,
                              .block_rows = 1,
                              .block_columns = block};
  tauto_value *list =
      tauto_emit_cast(b, tauto_lite_constant(r, b, tauto_flat_table_at(tensors, (size_t)scales)), TAUTO_FLOAT32);
  return EMIT_ATTRS(b, dequantize_blocks, &attrs, stored, EMIT_RESHAPE(b, list, attrs.rows, attrs.columns / block));
}
