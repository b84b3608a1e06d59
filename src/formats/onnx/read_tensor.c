/* Tensors, from each of the forms in which a file can hold them. */
#include <inttypes.h>

#include "formats/onnx/reader.h"

tauto_status tauto_onnx_dtype(int64_t number, tauto_dtype *dtype) {
  static const char *const narrow[] = {"float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",
                                       "int4",         "float4e2m1",     "float8e8m0", "uint2",          "int2"};
  const int64_t first_narrow = TAUTO_BFLOAT16 + 1;
  TAUTO_VALID(number > 0, "an element type is missing");
  TAUTO_REQUIRE(number < first_narrow + (int64_t)TAUTO_COUNT(narrow), TAUTO_UNSUPPORTED,
                "the element type number %" PRId64 " is not known", number);
  TAUTO_REQUIRE(tauto_dtype_in((tauto_dtype)number, TAUTO_COMPUTABLE), TAUTO_UNSUPPORTED,
                "the element type %s is not supported",
                number < first_narrow ? tauto_dtype_name((tauto_dtype)number) : narrow[number - first_narrow]);
  *dtype = (tauto_dtype)number;
  return TAUTO_OK;
}

typedef struct {
  void *data;
  size_t count, item_size;
} field;

static field typed_field(const onnx_tensor *proto, tauto_dtype dtype) {
  switch (dtype) {
    case TAUTO_FLOAT32: return (field){proto->float_data, proto->n_float_data, sizeof(float)};
    case TAUTO_FLOAT64: return (field){proto->double_data, proto->n_double_data, sizeof(double)};
    case TAUTO_INT64: return (field){proto->int64_data, proto->n_int64_data, sizeof(int64_t)};
    case TAUTO_UINT32:
    case TAUTO_UINT64: return (field){proto->uint64_data, proto->n_uint64_data, sizeof(uint64_t)};
    default: return (field){proto->int32_data, proto->n_int32_data, sizeof(int32_t)};
  }
}

static tauto_status share(tauto_tensor *tensor, void *data) {
  TAUTO_NEED_MEMORY(tensor->blob = tauto_protobuf_share(data, tauto_tensor_bytes(tensor)));
  tensor->data = tauto_blob_data(tensor->blob);
  return TAUTO_OK;
}

static tauto_status describe(tauto_tensor *tensor, int64_t data_type, const int64_t *dims, size_t rank) {
  tauto_dtype dtype;
  TAUTO_TRY(tauto_onnx_dtype(data_type, &dtype));
  TAUTO_TRY(tauto_rank_check((int64_t)rank));
  return tauto_tensor_describe(tensor, dtype, (int)rank, dims);
}

tauto_status tauto_onnx_read_tensor(const onnx_tensor *proto, tauto_tensor *tensor) {
  TAUTO_REQUIRE(!proto->data_location, TAUTO_UNSUPPORTED,
                "external data is not supported: save the model with its weights inside");
  TAUTO_REQUIRE(!proto->has_segment, TAUTO_UNSUPPORTED, "a tensor in segments is not supported");
  TAUTO_TRY(describe(tensor, proto->data_type, proto->dims, proto->n_dims));
  field typed = typed_field(proto, tensor->dtype);
  size_t size = tauto_dtype_size(tensor->dtype);
  TAUTO_VALID(!typed.count || !proto->raw_data.len, "holds its elements twice, raw and typed");
  size_t held = typed.count ? typed.count * size : proto->raw_data.len;
  TAUTO_VALID(held == tauto_tensor_bytes(tensor), "holds %zu bytes, but %s needs %zu", held,
              tauto_tensor_show(tensor).chars, tauto_tensor_bytes(tensor));
  if (!typed.count) return share(tensor, proto->raw_data.data);
  if (typed.item_size == size) return share(tensor, typed.data);
  /* A narrow element lies in the low bytes of its item, which come first. */
  TAUTO_TRY(tauto_tensor_allocate(tensor));
  for (size_t i = 0; i < typed.count; i++)
    memcpy((char *)tensor->data + i * size, (const char *)typed.data + i * typed.item_size, size);
  return TAUTO_OK;
}

/* An index is either one number into the flattened tensor, or one for each axis. */
static tauto_status sparse_position(const tauto_tensor *dense, const tauto_tensor *indices, int64_t at,
                                    int64_t *position) {
  bool flat = indices->rank == 1;
  int parts = flat ? 1 : dense->rank;
  *position = 0;
  for (int part = 0; part < parts; part++) {
    int64_t index = tauto_get_int(indices, at * parts + part), size = flat ? dense->count : dense->dims[part];
    TAUTO_VALID(index >= 0 && index < size, "the sparse index %" PRId64 " is out of range", index);
    *position = *position * size + index;
  }
  return TAUTO_OK;
}

static tauto_status scatter(const onnx_sparse_tensor *proto, tauto_tensor *values, tauto_tensor *indices,
                            tauto_tensor *dense) {
  TAUTO_VALID(proto->values && proto->indices, "a sparse tensor lacks its values or indices");
  TAUTO_TRY(tauto_onnx_read_tensor(proto->values, values));
  TAUTO_TRY(tauto_onnx_read_tensor(proto->indices, indices));
  TAUTO_TRY(describe(dense, values->dtype, proto->dims, proto->n_dims));
  TAUTO_VALID(indices->dtype == TAUTO_INT64 && indices->dims[0] == values->count &&
                  (indices->rank == 1 || (indices->rank == 2 && indices->dims[1] == dense->rank)),
              "the sparse indices %s do not suit the values", tauto_tensor_show(indices).chars);
  TAUTO_REQUIRE(tauto_tensor_bytes(dense) <= INT32_MAX, TAUTO_UNSUPPORTED,
                "a sparse tensor that is larger than 2 GB when dense is not supported");
  TAUTO_TRY(tauto_tensor_allocate(dense));
  memset(dense->data, 0, tauto_tensor_bytes(dense));
  int64_t size = (int64_t)tauto_dtype_size(dense->dtype), position;
  for (int64_t i = 0; i < values->count; i++) {
    TAUTO_TRY(sparse_position(dense, indices, i, &position));
    memcpy((char *)dense->data + position * size, (const char *)values->data + i * size, (size_t)size);
  }
  return TAUTO_OK;
}

tauto_status tauto_onnx_read_sparse(const onnx_sparse_tensor *proto, tauto_tensor *tensor) {
  tauto_tensor values = {0}, indices = {0};
  *tensor = (tauto_tensor){0};
  tauto_status status = scatter(proto, &values, &indices, tensor);
  tauto_tensor_release(&values);
  tauto_tensor_release(&indices);
  if (status != TAUTO_OK) tauto_tensor_release(tensor);
  return status;
}
