#include "graph/tensor.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
  const char *name;
  int bits;
  unsigned class;
} dtype_facts;

static const dtype_facts dtypes[] = {
    [TAUTO_FLOAT32] = {.name = "float32", .bits = 32, .class = TAUTO_FLOATS},
    [TAUTO_FLOAT64] = {.name = "float64", .bits = 64, .class = TAUTO_FLOATS},
    [TAUTO_FLOAT16] = {.name = "float16", .bits = 16, .class = TAUTO_FLOATS},
    [TAUTO_BFLOAT16] = {.name = "bfloat16", .bits = 16, .class = TAUTO_FLOATS},
    [TAUTO_INT8] = {.name = "int8", .bits = 8, .class = TAUTO_SIGNED},
    [TAUTO_INT16] = {.name = "int16", .bits = 16, .class = TAUTO_SIGNED},
    [TAUTO_INT32] = {.name = "int32", .bits = 32, .class = TAUTO_SIGNED},
    [TAUTO_INT64] = {.name = "int64", .bits = 64, .class = TAUTO_SIGNED},
    [TAUTO_UINT8] = {.name = "uint8", .bits = 8, .class = TAUTO_UNSIGNED},
    [TAUTO_UINT16] = {.name = "uint16", .bits = 16, .class = TAUTO_UNSIGNED},
    [TAUTO_UINT32] = {.name = "uint32", .bits = 32, .class = TAUTO_UNSIGNED},
    [TAUTO_UINT64] = {.name = "uint64", .bits = 64, .class = TAUTO_UNSIGNED},
    [TAUTO_BOOL] = {.name = "bool", .bits = 8, .class = TAUTO_BOOLEANS},
    [TAUTO_STRING] = {.name = "string", .bits = 0, .class = 0},
    [TAUTO_COMPLEX64] = {.name = "complex64", .bits = 64, .class = 0},
    [TAUTO_COMPLEX128] = {.name = "complex128", .bits = 128, .class = 0},
    [TAUTO_INT4] = {.name = "int4", .bits = 4, .class = 0},
    [TAUTO_UINT4] = {.name = "uint4", .bits = 4, .class = 0},
    [TAUTO_INT2] = {.name = "int2", .bits = 2, .class = 0},
    [TAUTO_UINT2] = {.name = "uint2", .bits = 2, .class = 0},
    [TAUTO_FLOAT8_E4M3FN] = {.name = "float8e4m3fn", .bits = 8, .class = 0},
    [TAUTO_FLOAT8_E4M3FNUZ] = {.name = "float8e4m3fnuz", .bits = 8, .class = 0},
    [TAUTO_FLOAT8_E5M2] = {.name = "float8e5m2", .bits = 8, .class = 0},
    [TAUTO_FLOAT8_E5M2FNUZ] = {.name = "float8e5m2fnuz", .bits = 8, .class = 0},
    [TAUTO_FLOAT8_E8M0] = {.name = "float8e8m0", .bits = 8, .class = 0},
    [TAUTO_FLOAT4_E2M1] = {.name = "float4e2m1", .bits = 4, .class = 0},
};

static dtype_facts facts(tauto_dtype dtype) {
  return (size_t)dtype < TAUTO_COUNT(dtypes) && dtypes[dtype].name
             ? dtypes[dtype]
             : (dtype_facts){.name = "undefined", .bits = 0, .class = 0};
}

const char *tauto_dtype_name(tauto_dtype dtype) { return facts(dtype).name; }
bool tauto_dtype_in(tauto_dtype dtype, unsigned classes) { return facts(dtype).class & classes; }
int tauto_dtype_bits(tauto_dtype dtype) { return facts(dtype).bits; }

tauto_status tauto_tensor_describe(tauto_tensor *tensor, tauto_dtype dtype, int rank, const int64_t *dims) {
  TAUTO_REQUIRE(rank >= 0 && rank <= TAUTO_MAX_RANK, TAUTO_UNSUPPORTED, "a tensor has %d axes, and the limit is %d",
                rank, TAUTO_MAX_RANK);
  tauto_tensor described = {.dtype = dtype, .rank = rank};
  int64_t bound = 1;
  for (int axis = 0; axis < rank; axis++) {
    TAUTO_REQUIRE(dims[axis] >= 0, TAUTO_BAD_MODEL, "a tensor has the negative size %" PRId64, dims[axis]);
    TAUTO_REQUIRE(tauto_mul(bound, tauto_max(dims[axis], 1), &bound) && bound <= TAUTO_MOST_ELEMENTS, TAUTO_BAD_MODEL,
                  "a tensor is too large: it has more than 2^48 elements");
    described.dims[axis] = dims[axis];
  }
  described.count = tauto_product(dims, rank);
  *tensor = described;
  return TAUTO_OK;
}

size_t tauto_tensor_bytes(const tauto_tensor *tensor) {
  return ((size_t)tensor->count * (size_t)tauto_dtype_bits(tensor->dtype) + 7) / 8;
}

tauto_status tauto_tensor_allocate(tauto_tensor *tensor) {
  tensor->blob = tauto_blob_new(tauto_tensor_bytes(tensor));
  TAUTO_REQUIRE(tensor->blob, TAUTO_NO_MEMORY, "out of memory for a tensor of %zu bytes", tauto_tensor_bytes(tensor));
  tensor->data = tauto_blob_data(tensor->blob);
  return TAUTO_OK;
}

tauto_status tauto_tensor_new(tauto_tensor *tensor, tauto_dtype dtype, int rank, const int64_t *dims) {
  TAUTO_TRY(tauto_tensor_describe(tensor, dtype, rank, dims));
  return tauto_tensor_allocate(tensor);
}

tauto_tensor tauto_tensor_share(const tauto_tensor *tensor) {
  tauto_blob_retain(tensor->blob);
  return *tensor;
}

void tauto_tensor_release(tauto_tensor *tensor) {
  tauto_blob_release(tensor->blob);
  tensor->blob = NULL;
  tensor->data = NULL;
}

void tauto_tensor_retire(tauto_tensor *tensor) {
  tauto_file_evict(tensor->blob, tauto_tensor_memory(tensor));
  tauto_tensor_release(tensor);
}

bool tauto_tensor_same_shape(const tauto_tensor *a, const tauto_tensor *b) {
  return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

bool tauto_tensor_equal(const tauto_tensor *a, const tauto_tensor *b) {
  return a->dtype == b->dtype && tauto_tensor_same_shape(a, b) &&
         (a->count == 0 || a->data == b->data || memcmp(a->data, b->data, tauto_tensor_bytes(a)) == 0);
}

void tauto_dims_print(tauto_text *text, const int64_t *dims, int rank) {
  tauto_text_add(text, "[");
  for (int axis = 0; axis < rank; axis++) tauto_text_add(text, "%s%" PRId64, axis ? "," : "", dims[axis]);
  tauto_text_add(text, "]");
}

/* The two 16-bit floats differ only in how many of their bits are fraction. */
static int fraction_bits(tauto_dtype dtype) { return dtype == TAUTO_FLOAT16 ? 10 : 7; }

/* 2^exponent, within the range of normal numbers. */
static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
  double power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

static double widen_half(uint16_t bits, int fraction) {
  int all_ones = 0x7FFF >> fraction, exponent = (bits & 0x7FFF) >> fraction, digits = bits & ((1 << fraction) - 1);
  double magnitude = exponent == all_ones ? (digits ? NAN : INFINITY)
                     : exponent == 0      ? digits * power_of_two(1 - all_ones / 2 - fraction)
                                     : (digits + (1 << fraction)) * power_of_two(exponent - all_ones / 2 - fraction);
  return copysign(magnitude, 0.5 - (bits >> 15));
}

static uint16_t narrow_half(double value, int fraction) {
  int bias = 0x3FFF >> fraction, infinity = 0x7FFF >> fraction << fraction, sign = signbit(value) ? 0x8000 : 0;
  if (isnan(value)) return (uint16_t)(infinity | 1 << (fraction - 1));
  double size = fabs(value);
  uint64_t wide;
  memcpy(&wide, &size, sizeof wide);
  int exponent = (int)tauto_max((int64_t)(wide >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 1), 1 - bias);
  if (exponent > bias) return (uint16_t)(sign | infinity);
  /* Adding 2^52 rounds to a whole number. That includes the leading one, so a carry moves into the exponent by itself.
   */
  int digits = (int)(size * power_of_two(fraction - exponent) + 0x1p52 - 0x1p52);
  return (uint16_t)(sign | (((exponent + bias - 1) << fraction) + digits));
}

double tauto_get_real(const tauto_tensor *tensor, int64_t at) {
  switch (tensor->dtype) {
    case TAUTO_FLOAT32: return ((const float *)tensor->data)[at];
    case TAUTO_FLOAT64: return ((const double *)tensor->data)[at];
    case TAUTO_FLOAT16:
    case TAUTO_BFLOAT16: return widen_half(((const uint16_t *)tensor->data)[at], fraction_bits(tensor->dtype));
    case TAUTO_UINT64: return (double)((const uint64_t *)tensor->data)[at];
    default: return (double)tauto_get_int(tensor, at);
  }
}

static int64_t saturate(double value, tauto_dtype dtype) {
  int digits = (int)tauto_clamp(tauto_dtype_bits(dtype) - tauto_dtype_in(dtype, TAUTO_SIGNED), 1, 64);
  double above = ldexp(1, digits), lowest = tauto_dtype_in(dtype, TAUTO_SIGNED) ? -above : 0;
  if (isnan(value)) return 0;
  if (value >= above) return (int64_t)(UINT64_MAX >> (64 - digits));
  return value > 0 ? (int64_t)(uint64_t)value : (int64_t)fmax(value, lowest);
}

int64_t tauto_get_int(const tauto_tensor *tensor, int64_t at) {
  switch (tensor->dtype) {
    case TAUTO_BOOL: return ((const uint8_t *)tensor->data)[at] != 0;
    case TAUTO_UINT8: return ((const uint8_t *)tensor->data)[at];
    case TAUTO_INT8: return ((const int8_t *)tensor->data)[at];
    case TAUTO_UINT16: return ((const uint16_t *)tensor->data)[at];
    case TAUTO_INT16: return ((const int16_t *)tensor->data)[at];
    case TAUTO_UINT32: return ((const uint32_t *)tensor->data)[at];
    case TAUTO_INT32: return ((const int32_t *)tensor->data)[at];
    case TAUTO_UINT64:
    case TAUTO_INT64: return ((const int64_t *)tensor->data)[at];
    default: return tauto_dtype_in(tensor->dtype, TAUTO_FLOATS) ? saturate(tauto_get_real(tensor, at), TAUTO_INT64) : 0;
  }
}

void tauto_set_real(const tauto_tensor *tensor, int64_t at, double value) {
  switch (tensor->dtype) {
    case TAUTO_FLOAT32: ((float *)tensor->data)[at] = isnan(value) ? NAN : (float)value; break;
    case TAUTO_FLOAT64: ((double *)tensor->data)[at] = isnan(value) ? NAN : value; break;
    case TAUTO_FLOAT16:
    case TAUTO_BFLOAT16: ((uint16_t *)tensor->data)[at] = narrow_half(value, fraction_bits(tensor->dtype)); break;
    case TAUTO_BOOL: ((uint8_t *)tensor->data)[at] = value != 0; break;
    default: tauto_set_int(tensor, at, saturate(value, tensor->dtype));
  }
}

void tauto_set_int(const tauto_tensor *tensor, int64_t at, int64_t value) {
  if (tensor->dtype == TAUTO_FLOAT32) {
    ((float *)tensor->data)[at] = (float)value; /* going through a double would round twice */
  } else if (tauto_dtype_in(tensor->dtype, TAUTO_FLOATS | TAUTO_BOOLEANS)) {
    tauto_set_real(tensor, at, (double)value);
  } else {
    size_t size = tauto_dtype_size(tensor->dtype);
    memcpy((char *)tensor->data + (size_t)at * size, &value, size); /* both architectures are little-endian */
  }
}

tauto_wide_int tauto_get_wide(const tauto_tensor *tensor, int64_t at) {
  int64_t value = tauto_get_int(tensor, at);
  return tensor->dtype == TAUTO_UINT64 ? (tauto_wide_int)(uint64_t)value : value;
}

tauto_status tauto_tensor_unshare(tauto_tensor *tensor) {
  if (tensor->blob && atomic_load(&tensor->blob->references) == 1) return TAUTO_OK;
  tauto_tensor own = *tensor;
  TAUTO_TRY(tauto_tensor_allocate(&own));
  if (own.count) memcpy(own.data, tensor->data, tauto_tensor_bytes(&own));
  tauto_tensor_release(tensor);
  *tensor = own;
  return TAUTO_OK;
}
