/* The instructions of an expression that convert between types: casts, and quantisation with its inverse. */
#include "kernels/isa/instructions.h"

/* ---- Whole vectors ---- */

typedef uint16_t short_lanes __attribute__((vector_size(2 * TAUTO_LANES), aligned(2), may_alias));

TAUTO_INLINE bool is_signed(tauto_dtype type) { return type == TAUTO_INT8 || type == TAUTO_INT16; }
TAUTO_INLINE int bits_of(tauto_dtype type) { return type == TAUTO_INT8 || type == TAUTO_UINT8 ? 8 : 16; }
TAUTO_INLINE int32_t lowest_level(tauto_dtype type) { return is_signed(type) ? -(1 << (bits_of(type) - 1)) : 0; }

/* These two take integers of 8 or 16 bits. */
TAUTO_INLINE vi load_levels(tauto_dtype type, const void *x, int64_t at) {
  vi bits = bits_of(type) == 8 ? vi_load_bytes((const uint8_t *)x + at)
                               : TAUTO_CONVERT(*(const short_lanes *)((const uint16_t *)x + at), vi);
  return (bits ^ -lowest_level(type)) + lowest_level(type);
}
TAUTO_INLINE void store_levels(tauto_dtype type, void *y, int64_t at, vi levels) {
  if (bits_of(type) == 8)
    vi_store_bytes((uint8_t *)y + at, levels);
  else
    *(short_lanes *)((uint16_t *)y + at) = TAUTO_CONVERT(levels, short_lanes);
}

/* Returns x within the range of such integers less `zero`. NaN gives the level 0. */
TAUTO_INLINE vf saturated(tauto_dtype type, vf x, vf zero) {
  int32_t lowest = lowest_level(type), highest = lowest + (1 << bits_of(type)) - 1;
  if (is_signed(type)) x = vf_if_nan(x, -zero, x);
  return vf_min(vf_max(x, (float)lowest - zero), (float)highest - zero);
}

TAUTO_INLINE void scale_levels(bool quantizes, tauto_dtype narrow, bool has_one_scale, bool has_zero,
                               instruction_arrays v) {
  const float *x = v.a, *scales = v.b;
  vf scale = vf_load(scales);
  vi zero = has_zero ? load_levels(narrow, v.c, 0) : (vi){0};
  for (int64_t at = 0; at < v.count; at += TAUTO_LANES) {
    if (!has_one_scale) scale = vf_load(scales + at);
    if (!has_one_scale && has_zero) zero = load_levels(narrow, v.c, at);
    if (quantizes) /* adding 1.5 * 2^23 rounds a number into the lowest bits */
      store_levels(narrow, v.y, at,
                   (vi)(saturated(narrow, vf_load(x + at) / scale, TAUTO_CONVERT(zero, vf)) + 0x1.8p23F) + zero);
    else
      vf_store((float *)v.y + at, vf_canonical(TAUTO_CONVERT(load_levels(narrow, v.a, at) - zero, vf) * scale));
  }
}

/* `narrow` is the type on one side, and float32 is on the other. */
TAUTO_INLINE void convert_levels(const tauto_instruction *instruction, tauto_dtype narrow, instruction_arrays v) {
  if (instruction->operation == TAUTO_CAST)
    for (int64_t at = 0; at < v.count; at += TAUTO_LANES)
      store_levels(narrow, v.y, at,
                   TAUTO_CONVERT(saturated(narrow, vf_load((const float *)v.a + at), vf_splat(0)), vi));
  else if (instruction->operation == TAUTO_DEQUANTIZE)
    scale_levels(false, narrow, false, instruction->has_zero_point, v);
  else if (instruction->has_one_scale)
    scale_levels(true, narrow, true, instruction->has_zero_point, v);
  else
    scale_levels(true, narrow, false, instruction->has_zero_point, v);
}

static void convert_whole_vectors(const tauto_instruction *instruction, tauto_dtype narrow, instruction_arrays v) {
  switch (narrow) {
    case TAUTO_UINT8: convert_levels(instruction, TAUTO_UINT8, v); break;
    case TAUTO_INT8: convert_levels(instruction, TAUTO_INT8, v); break;
    case TAUTO_UINT16: convert_levels(instruction, TAUTO_UINT16, v); break;
    case TAUTO_INT16: convert_levels(instruction, TAUTO_INT16, v); break;
    default:
      for (int64_t at = 0; instruction->to == TAUTO_FLOAT16 && at < v.count; at += TAUTO_LANES)
        vf_store_halves((uint16_t *)v.y + at, vf_canonical(vf_load((const float *)v.a + at)));
      for (int64_t at = 0; instruction->to != TAUTO_FLOAT16 && at < v.count; at += TAUTO_LANES)
        vf_store((float *)v.y + at, vf_canonical(vf_load_halves((const uint16_t *)v.a + at)));
  }
}

/* Converts between float32 and a narrow integer or float16. What does not fill a vector goes through copies. */
static void convert_narrow(const tauto_instruction *instruction, instruction_arrays v) {
  bool narrows = instruction->from == TAUTO_FLOAT32;
  tauto_dtype narrow = narrows ? instruction->to : instruction->from;
  size_t size = (size_t)bits_of(narrow) / 8, x_size = narrows ? sizeof(float) : size,
         y_size = narrows ? size : sizeof(float);
  size_t rest = (size_t)v.count % TAUTO_LANES, whole = (size_t)v.count - rest;
  v.count = (int64_t)whole;
  if (whole) convert_whole_vectors(instruction, narrow, v);
  if (!rest) return;
  vf x = {0}, scales = vf_splat(1), zeros = {0}, y = {0};
  memcpy(&x, (const char *)v.a + whole * x_size, rest * x_size);
  if (instruction->operation != TAUTO_CAST) memcpy(&scales, (const float *)v.b + whole, rest * sizeof(float));
  if (instruction->has_zero_point) memcpy(&zeros, (const char *)v.c + whole * size, rest * size);
  convert_whole_vectors(instruction, narrow,
                        (instruction_arrays){.a = &x, .b = &scales, .c = &zeros, .y = &y, .count = TAUTO_LANES});
  memcpy((char *)v.y + whole * y_size, &y, rest * y_size);
}

/* ---- Plain loops ---- */

static void dequantize_int32(bool has_zero, instruction_arrays v) {
  const int32_t *x = v.a, *zeros = v.c;
  const float *scales = v.b;
  float *y = v.y;
  _Pragma("omp simd") for (int64_t i = 0; i < v.count; i++) y[i] =
      canonical_float((float)(((double)x[i] - (zeros[i] & -(int32_t)has_zero)) * scales[i]));
}

/* A narrower integer keeps the lowest bits, whatever its sign. */
#define INTEGER_CASTS(name, X, value, real)                     \
  static void name(tauto_dtype to, instruction_arrays v) {      \
    switch (to) {                                               \
      EACH(TAUTO_FLOAT32, X, float, real);                      \
      EACH(TAUTO_FLOAT64, X, double, value);                    \
      EACH(TAUTO_BOOL, X, uint8_t, a != 0);                     \
      case TAUTO_INT8: EACH(TAUTO_UINT8, X, uint8_t, value);    \
      case TAUTO_INT16: EACH(TAUTO_UINT16, X, uint16_t, value); \
      case TAUTO_INT32: EACH(TAUTO_UINT32, X, uint32_t, value); \
      case TAUTO_INT64: EACH(TAUTO_UINT64, X, uint64_t, value); \
      default: break;                                           \
    }                                                           \
  }

INTEGER_CASTS(cast_booleans, uint8_t, a != 0, a != 0)
INTEGER_CASTS(cast_uint8, uint8_t, a, a)
INTEGER_CASTS(cast_int8, int8_t, a, a) /* NOLINT(bugprone-signed-char-misuse): they are numbers */
INTEGER_CASTS(cast_uint16, uint16_t, a, a)
INTEGER_CASTS(cast_int16, int16_t, a, a)
INTEGER_CASTS(cast_uint32, uint32_t, a, a)
INTEGER_CASTS(cast_int32, int32_t, a, a)
INTEGER_CASTS(cast_uint64, uint64_t, a, (double)a) /* it rounds twice, as the reference does */
INTEGER_CASTS(cast_int64, int64_t, a, a)

typedef union {
  float real;
  uint32_t bits;
} float_bits;

/* Rounds to the nearest even bfloat16. The canonical NaN has nothing to round. */
TAUTO_INLINE uint32_t to_bfloat16(float x) {
  uint32_t bits = (float_bits){.real = canonical_float(x)}.bits;
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

static void cast_bfloat16(tauto_dtype to, instruction_arrays v) {
  switch (to) {
    EACH(TAUTO_FLOAT32, uint16_t, float, canonical_float((float_bits){.bits = (uint32_t)a << 16}.real));
    default: break;
  }
}

/* Truncates and saturates, with 0 for NaN. `bound` is the first number beyond the type's range. */
#define TRUNCATED(Y, bound, lowest, highest) (a >= (bound) ? (highest) : a <= -(bound) ? (lowest) : isnan(a) ? 0 : (Y)a)

#define REAL_CASTS(X)                                                               \
  EACH(TAUTO_FLOAT32, X, float, canonical_float((float)a));                         \
  EACH(TAUTO_FLOAT64, X, double, canonical_##X(a));                                 \
  EACH(TAUTO_BOOL, X, uint8_t, a != 0);                                             \
  EACH(TAUTO_INT32, X, int32_t, TRUNCATED(int32_t, 0x1p31F, INT32_MIN, INT32_MAX)); \
  EACH(TAUTO_INT64, X, int64_t, TRUNCATED(int64_t, 0x1p63F, INT64_MIN, INT64_MAX))

static void cast_floats(tauto_dtype to, instruction_arrays v) {
  switch (to) {
    REAL_CASTS(float);
    EACH(TAUTO_BFLOAT16, float, uint16_t, to_bfloat16(a));
    default: break;
  }
}

static void cast_doubles(tauto_dtype to, instruction_arrays v) {
  switch (to) {
    REAL_CASTS(double);
    default: break;
  }
}

void TAUTO_OWN(convert)(const tauto_instruction *instruction, instruction_arrays v) {
  static void (*const casts[])(tauto_dtype, instruction_arrays) = {
      [TAUTO_FLOAT32] = cast_floats, [TAUTO_FLOAT64] = cast_doubles, [TAUTO_BFLOAT16] = cast_bfloat16,
      [TAUTO_BOOL] = cast_booleans,  [TAUTO_UINT8] = cast_uint8,     [TAUTO_INT8] = cast_int8,
      [TAUTO_UINT16] = cast_uint16,  [TAUTO_INT16] = cast_int16,     [TAUTO_UINT32] = cast_uint32,
      [TAUTO_INT32] = cast_int32,    [TAUTO_UINT64] = cast_uint64,   [TAUTO_INT64] = cast_int64};
  tauto_dtype from = instruction->from, to = instruction->to;
  if (instruction->operation == TAUTO_DEQUANTIZE && from == TAUTO_INT32)
    dequantize_int32(instruction->has_zero_point, v);
  else if (instruction->operation != TAUTO_CAST || from == TAUTO_FLOAT16 || to == TAUTO_FLOAT16 ||
           (from == TAUTO_FLOAT32 && tauto_is_narrow_integer(to)))
    convert_narrow(instruction, v);
  else
    casts[from](to, v);
}
