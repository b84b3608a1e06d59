/* The instructions of an expression that compute within one type. */
#include "kernels/isa/instructions.h"
#include "kernels/micro/functions.h"

#define COMPARISONS(X)                   \
  EACH(TAUTO_EQUAL, X, uint8_t, a == b); \
  EACH(TAUTO_LESS, X, uint8_t, a < b);   \
  EACH(TAUTO_LESS_OR_EQUAL, X, uint8_t, a <= b)

#define CHOSEN (THIRD(uint8_t) ? a : b)

/* ---- Floats ---- */

/* `then` is TAUTO_APPLY for no second operation. */
TAUTO_INLINE vf combined(tauto_operation operation, tauto_operation then, instruction_arrays v, int64_t at,
                         int64_t left) {
  vf y =
      vf_combine(operation, vf_load_up_to((const float *)v.a + at, left), vf_load_up_to((const float *)v.b + at, left));
  return then == TAUTO_APPLY ? y : vf_combine(then, y, vf_load_up_to((const float *)v.c + at, left));
}

/* One test for NaN serves several vectors. */
TAUTO_INLINE void combine_all(tauto_operation operation, tauto_operation then, instruction_arrays v) {
  enum { TOGETHER = 4, GROUP = TOGETHER * TAUTO_LANES };
  float *y = v.y;
  int64_t at = 0;
  for (; operation != TAUTO_POW && at + GROUP <= v.count; at += GROUP) {
    vf value[TOGETHER];
    TAUTO_UNROLL for (int64_t i = 0; i < TOGETHER; i++) value[i] =
        combined(operation, then, v, at + i * TAUTO_LANES, TAUTO_LANES);
    if (__builtin_expect(vf_either_has_nan(value[0], value[1]) | vf_either_has_nan(value[2], value[3]), 0))
      TAUTO_UNROLL for (int i = 0; i < TOGETHER; i++) value[i] = vf_canonical(value[i]);
    TAUTO_UNROLL for (int64_t i = 0; i < TOGETHER; i++) vf_store(y + at + i * TAUTO_LANES, value[i]);
  }
  for (; at < v.count; at += TAUTO_LANES)
    vf_store_up_to(y + at, vf_canonical(combined(operation, then, v, at, v.count - at)), v.count - at);
}

TAUTO_INLINE void combine_twice(tauto_operation operation, tauto_operation then, instruction_arrays v) {
  if (operation == TAUTO_ADD)
    combine_all(TAUTO_ADD, then, v);
  else if (operation == TAUTO_SUB)
    combine_all(TAUTO_SUB, then, v);
  else
    combine_all(TAUTO_MUL, then, v);
}

#define COMBINE(operation)                  \
  case operation:                           \
    combine_all(operation, TAUTO_APPLY, v); \
    break

#define AT_LEAST(x, low) ((x) < (low) ? (low) : (x))
#define AT_MOST(x, high) ((x) > (high) ? (high) : (x))

/* The cases that float and double share. */
#define SELECTIONS(X)                                        \
  COMPARISONS(X);                                            \
  EACH(TAUTO_IS_NAN, X, uint8_t, isnan(a) != 0);             \
  EACH(TAUTO_WHERE, X, X, canonical_##X(CHOSEN));            \
  EACH(TAUTO_AT_LEAST, X, X, canonical_##X(AT_LEAST(a, b))); \
  EACH(TAUTO_AT_MOST, X, X, canonical_##X(AT_MOST(a, b)));   \
  EACH(TAUTO_CLIP, X, X, canonical_##X(AT_MOST(AT_LEAST(a, b), THIRD(X))))

static void calculate_floats(tauto_operation operation, instruction_arrays v) {
  switch (operation) {
    COMBINE(TAUTO_ADD);
    COMBINE(TAUTO_SUB);
    COMBINE(TAUTO_MUL);
    COMBINE(TAUTO_DIV);
    COMBINE(TAUTO_MAX);
    COMBINE(TAUTO_MIN);
    COMBINE(TAUTO_PRELU);
    COMBINE(TAUTO_POW);
    SELECTIONS(float);
    EACH(TAUTO_REMAINDER, float, float, canonical_float(fmodf(a, b)));
    default: break;
  }
}

static void calculate_doubles(tauto_operation operation, instruction_arrays v) {
#define REAL(label, expression) EACH(label, double, double, canonical_double(expression))
  switch (operation) {
    REAL(TAUTO_ADD, a + b);
    REAL(TAUTO_SUB, a - b);
    REAL(TAUTO_MUL, (a) * (b));
    REAL(TAUTO_DIV, a / b);
    REAL(TAUTO_MAX, (b > a) | (isnan(b) != 0) ? b : a);
    REAL(TAUTO_MIN, (b < a) | (isnan(b) != 0) ? b : a);
    REAL(TAUTO_NEGATE, -a);
    REAL(TAUTO_MAGNITUDE, fabs(a));
    REAL(TAUTO_RECTIFY, AT_LEAST(a, 0));
    REAL(TAUTO_SQUARE_ROOT, sqrt(a));
    REAL(TAUTO_FLOOR, floor(a));
    REAL(TAUTO_CEIL, ceil(a));
    REAL(TAUTO_ROUND, rint(a));
    REAL(TAUTO_REMAINDER, fmod(a, b));
    SELECTIONS(double);
    default: break;
  }
}

/* ---- Booleans and integers ---- */

static void calculate_booleans(tauto_operation operation, instruction_arrays v) {
  switch (operation) {
    EACH(TAUTO_NOT, uint8_t, uint8_t, !a);
    EACH(TAUTO_AND, uint8_t, uint8_t, (a != 0) & (b != 0));
    EACH(TAUTO_OR, uint8_t, uint8_t, (a | b) != 0);
    EACH(TAUTO_XOR, uint8_t, uint8_t, !a != !b);
    EACH(TAUTO_EQUAL, uint8_t, uint8_t, !a == !b);
    EACH(TAUTO_WHERE, uint8_t, uint8_t, CHOSEN != 0);
    default: break;
  }
}

/* Vectors can divide doubles, whose quotient has the right whole part. Multiplying stands in for a division by 0 or
 * -1. There are no branches, so that the loops can be vectorised. */
TAUTO_INLINE int32_t narrow_quotient(int32_t a, int32_t b) {
  int32_t swap = (b ^ 1) & -(int32_t)((uint32_t)b + 1 < 2);
  return (int32_t)((uint32_t)(int32_t)((double)a / (double)(b ^ swap)) * (uint32_t)(1 ^ swap));
}
TAUTO_INLINE int64_t signed_quotient(int64_t a, int64_t b) {
  return b == -1 ? (int64_t)(0 - (uint64_t)a) : b ? a / b : 0;
}
TAUTO_INLINE uint64_t unsigned_quotient(uint64_t a, uint64_t b) { return b ? a / b : 0; }

/* Below an exponent of 0 only the powers of 1 and -1 are not 0. */
static inline uint64_t integer_power(int64_t base, int64_t exponent, bool negative_exponent) {
  if (negative_exponent) return base == 1 || base == -1 ? (uint64_t)(exponent % 2 ? base : 1) : 0;
  uint64_t power = 1, factor = (uint64_t)base;
  for (uint64_t left = (uint64_t)exponent; left; left /= 2, factor *= factor)
    if (left % 2) power *= factor;
  return power;
}

/* In these macros U is the unsigned type of X's size, in which arithmetic wraps around. */
#define TOP_BIT(U) (sizeof(U) * 8 - 1)
#define IS_SIGNED(X) ((X)-1 < 1)
#define IS_NEGATIVE(X, U, x) (IS_SIGNED(X) & (int)((U)(x) >> TOP_BIT(U)))

#define DIVISIONS(name, X, U, quotient)                                                                         \
  TAUTO_INLINE U name##_rest(X a, X b) { return (U)((U)a - 1U * (U)(quotient) * (U)b); }                        \
  TAUTO_INLINE U name##_modulus(U rest, U b) {                                                                  \
    U opposed = (U)((rest ^ b) & (rest | (0 - rest))) >> TOP_BIT(U); /* its sign is not b's, and it is not 0 */ \
    return (U)(rest + (IS_SIGNED(X) ? b & (0 - opposed) : 0));                                                  \
  }                                                                                                             \
  static void name(tauto_operation operation, instruction_arrays v) {                                           \
    switch (operation) {                                                                                        \
      EACH(TAUTO_DIV, X, X, quotient);                                                                          \
      EACH(TAUTO_REMAINDER, X, U, name##_rest(a, b));                                                           \
      EACH(TAUTO_MODULUS, X, U, name##_modulus(name##_rest(a, b), (U)b));                                       \
      default: break;                                                                                           \
    }                                                                                                           \
  }

DIVISIONS(divide_uint8, uint8_t, uint8_t, narrow_quotient(a, b))
DIVISIONS(divide_int8, int8_t, uint8_t, narrow_quotient(a, b))
DIVISIONS(divide_int16, int16_t, uint16_t, narrow_quotient(a, b))
DIVISIONS(divide_int32, int32_t, uint32_t, narrow_quotient(a, b))
DIVISIONS(divide_uint32, uint32_t, uint32_t, unsigned_quotient(a, b))
DIVISIONS(divide_small_int64, int64_t, uint64_t, (int64_t)narrow_quotient((int32_t)a, (int32_t)b))
DIVISIONS(divide_large_int64, int64_t, uint64_t, signed_quotient(a, b))
DIVISIONS(divide_uint64, uint64_t, uint64_t, unsigned_quotient(a, b))

/* Most such numbers are indices, which are small. */
static void divide_int64(tauto_operation operation, instruction_arrays v) {
  const uint64_t *a = v.a, *b = v.b, bound = 1 << 30;
  uint64_t bits = 0;
  _Pragma("omp simd reduction(|:bits)") for (int64_t i = 0; i < v.count; i++) bits |= (a[i] + bound) | (b[i] + bound);
  (bits < 2 * bound ? divide_small_int64 : divide_large_int64)(operation, v);
}

#define INTEGER_ARITHMETIC(type, U)                                                       \
  static void calculate_##type(tauto_operation operation, instruction_arrays v) {         \
    typedef type##_t X;                                                                   \
    switch (operation) {                                                                  \
      EACH(TAUTO_ADD, U, U, a + b);                                                       \
      EACH(TAUTO_SUB, U, U, a - b);                                                       \
      EACH(TAUTO_MUL, U, U, 1U * a * b);                                                  \
      EACH(TAUTO_POW, X, U, integer_power((int64_t)a, (int64_t)b, IS_NEGATIVE(X, U, b))); \
      EACH(TAUTO_MAX, X, X, AT_LEAST(a, b));                                              \
      EACH(TAUTO_MIN, X, X, AT_MOST(a, b));                                               \
      EACH(TAUTO_NEGATE, U, U, 0 - a);                                                    \
      EACH(TAUTO_MAGNITUDE, U, U, IS_NEGATIVE(X, U, a) ? (U)(0 - a) : a);                 \
      EACH(TAUTO_RECTIFY, X, X, a > 0 ? a : 0);                                           \
      EACH(TAUTO_SIGNUM, X, X, (a > 0) - IS_NEGATIVE(X, U, a));                           \
      EACH(TAUTO_NOT, U, U, ~a);                                                          \
      EACH(TAUTO_AND, U, U, (a) & (b));                                                   \
      EACH(TAUTO_OR, U, U, a | b);                                                        \
      EACH(TAUTO_XOR, U, U, a ^ b);                                                       \
      EACH(TAUTO_SHIFT_LEFT, U, U, b > TOP_BIT(U) ? 0 : a << b);                          \
      EACH(TAUTO_SHIFT_RIGHT, X, X, (U)b > TOP_BIT(U) ? a >> TOP_BIT(U) >> 1 : a >> b);   \
      EACH(TAUTO_WHERE, X, X, CHOSEN);                                                    \
      COMPARISONS(X);                                                                     \
      default: divide_##type(operation, v);                                               \
    }                                                                                     \
  }

INTEGER_ARITHMETIC(uint8, uint8_t)
INTEGER_ARITHMETIC(int8, uint8_t)
INTEGER_ARITHMETIC(int16, uint16_t)
INTEGER_ARITHMETIC(int32, uint32_t)
INTEGER_ARITHMETIC(uint32, uint32_t)
INTEGER_ARITHMETIC(int64, uint64_t)
INTEGER_ARITHMETIC(uint64, uint64_t)

void TAUTO_OWN(calculate)(const tauto_instruction *instruction, void *const *registers, void *y, int64_t count) {
  static void (*const by_type[])(tauto_operation, instruction_arrays) = {
      [TAUTO_FLOAT32] = calculate_floats, [TAUTO_FLOAT64] = calculate_doubles, [TAUTO_BOOL] = calculate_booleans,
      [TAUTO_UINT8] = calculate_uint8,    [TAUTO_INT8] = calculate_int8,       [TAUTO_INT16] = calculate_int16,
      [TAUTO_INT32] = calculate_int32,    [TAUTO_UINT32] = calculate_uint32,   [TAUTO_INT64] = calculate_int64,
      [TAUTO_UINT64] = calculate_uint64};
  const int *in = instruction->in;
  instruction_arrays v = {.a = registers[in[0]], .b = registers[in[1]], .c = registers[in[2]], .y = y, .count = count};
  switch (instruction->operation) {
    case TAUTO_APPLY: TAUTO_OWN(map)(instruction->function, v.a, y, 1, count, count); break;
    case TAUTO_CAST:
    case TAUTO_QUANTIZE:
    case TAUTO_DEQUANTIZE: TAUTO_OWN(convert)(instruction, v); break;
    default:
      if (instruction->then == TAUTO_ADD)
        combine_twice(instruction->operation, TAUTO_ADD, v);
      else if (instruction->then == TAUTO_MUL)
        combine_twice(instruction->operation, TAUTO_MUL, v);
      else
        by_type[instruction->from](instruction->operation, v);
  }
}
