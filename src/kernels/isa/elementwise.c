/* The instructions of an expression. Those that cannot round are plain loops, which the compiler vectorises. */
#include "kernels/isa/build.h"
#include "kernels/micro/functions.h"

typedef struct {
  const void *a, *b, *c;
  void *y;
  int64_t count;
} instruction_arrays;

TAUTO_INLINE void join_all(tauto_operation operation, instruction_arrays v) {
  const float *a = v.a, *b = v.b;
  float *y = v.y;
  int64_t at = 0;
  for (; at + TAUTO_LANES <= v.count; at += TAUTO_LANES)
    vf_store(y + at, vf_canonical(vf_combine(operation, vf_load(a + at), vf_load(b + at))));
  int left = (int)(v.count - at);
  if (left)
    vf_store_some(y + at, vf_canonical(vf_combine(operation, vf_load_some(a + at, left), vf_load_some(b + at, left))),
                  left);
}

#define JOIN(operation) \
  case operation: join_all(operation, v); break

/* A case that computes an expression of the elements a and b, of the type X, and stores it as a Y. */
#define EACH(label, X, Y, expression)                                             \
  case label:                                                                     \
    _Pragma("omp simd") for (int64_t i = 0; i < v.count; i++) {                   \
      __attribute__((unused)) X a = ((const X *)v.a)[i], b = ((const X *)v.b)[i]; \
      ((Y *)v.y)[i] = (Y)(expression);                                            \
    }                                                                             \
    break

#define COMPARISONS(X)                   \
  EACH(TAUTO_EQUAL, X, uint8_t, a == b); \
  EACH(TAUTO_LESS, X, uint8_t, a < b);   \
  EACH(TAUTO_LESS_OR_EQUAL, X, uint8_t, a <= b)

/* Where's condition is its third operand. */
#define CHOSEN (((const uint8_t *)v.c)[i] ? a : b)

TAUTO_INLINE float canonical(float x) { return isnan(x) ? NAN : x; }

static void calculate_floats(tauto_operation operation, instruction_arrays v) {
  switch (operation) {
    JOIN(TAUTO_ADD);
    JOIN(TAUTO_SUB);
    JOIN(TAUTO_MUL);
    JOIN(TAUTO_DIV);
    JOIN(TAUTO_MAX);
    JOIN(TAUTO_MIN);
    JOIN(TAUTO_PRELU);
    JOIN(TAUTO_POW);
    COMPARISONS(float);
    EACH(TAUTO_IS_NAN, float, uint8_t, isnan(a) != 0);
    EACH(TAUTO_WHERE, float, float, canonical(CHOSEN));
    default: break;
  }
}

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

TAUTO_INLINE int64_t magnitude(int64_t a) { return a < 0 ? (int64_t)(0 - (uint64_t)a) : a; }
TAUTO_INLINE int64_t quotient(int64_t a, int64_t b) { return b == -1 ? (int64_t)(0 - (uint64_t)a) : b ? a / b : 0; }

/* U is the unsigned type of X's size, in which arithmetic wraps around. */
#define INTEGER_ARITHMETIC(name, X, U)                                \
  static void name(tauto_operation operation, instruction_arrays v) { \
    switch (operation) {                                              \
      EACH(TAUTO_ADD, U, U, a + b);                                   \
      EACH(TAUTO_SUB, U, U, a - b);                                   \
      EACH(TAUTO_MUL, U, U, (a) * (b));                               \
      EACH(TAUTO_DIV, X, X, quotient(a, b));                          \
      EACH(TAUTO_MAX, X, X, b > a ? b : a);                           \
      EACH(TAUTO_MIN, X, X, b < a ? b : a);                           \
      EACH(TAUTO_NEGATE, U, U, 0 - a);                                \
      EACH(TAUTO_MAGNITUDE, X, X, magnitude(a));                      \
      EACH(TAUTO_WHERE, X, X, CHOSEN);                                \
      COMPARISONS(X);                                                 \
      default: break;                                                 \
    }                                                                 \
  }

INTEGER_ARITHMETIC(calculate_uint8, uint8_t, uint8_t)
INTEGER_ARITHMETIC(calculate_int32, int32_t, uint32_t)
INTEGER_ARITHMETIC(calculate_int64, int64_t, uint64_t)

#define INTEGER_CASTS(name, X, value)                        \
  static void name(tauto_dtype to, instruction_arrays v) {   \
    switch (to) {                                            \
      EACH(TAUTO_FLOAT32, X, float, value);                  \
      EACH(TAUTO_INT32, X, int32_t, value);                  \
      EACH(TAUTO_INT64, X, int64_t, value);                  \
      EACH(TAUTO_BOOL, X, uint8_t, a != 0);                  \
      case TAUTO_INT8: EACH(TAUTO_UINT8, X, uint8_t, value); \
      default: break;                                        \
    }                                                        \
  }

INTEGER_CASTS(cast_booleans, uint8_t, a != 0)
INTEGER_CASTS(cast_uint8, uint8_t, a)
INTEGER_CASTS(cast_int8, int8_t, a) /* NOLINT(bugprone-signed-char-misuse): they are numbers */
INTEGER_CASTS(cast_int32, int32_t, a)
INTEGER_CASTS(cast_int64, int64_t, a)

/* Between `low` and `high`, with 0 for NaN. */
TAUTO_INLINE float within(float x, float low, float high) {
  x = isnan(x) ? 0 : x;
  x = x < low ? low : x;
  return x > high ? high : x;
}

typedef union {
  float real;
  uint32_t bits;
} float_bits;

/* Rounds to the nearest even bfloat16. The canonical NaN has nothing to round. */
TAUTO_INLINE uint32_t to_bfloat16(float x) {
  uint32_t bits = (float_bits){.real = canonical(x)}.bits;
  return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

static void cast_to_halves(instruction_arrays v) {
  const float *x = v.a;
  uint16_t *y = v.y, rest[TAUTO_LANES];
  for (; v.count >= TAUTO_LANES; v.count -= TAUTO_LANES, x += TAUTO_LANES, y += TAUTO_LANES)
    vf_store_halves(y, vf_canonical(vf_load(x)));
  if (!v.count) return;
  vf_store_halves(rest, vf_canonical(vf_load_some(x, (int)v.count)));
  memcpy(y, rest, (size_t)v.count * sizeof *y);
}

static void cast_halves(tauto_dtype to, instruction_arrays v) {
  TAUTO_ASSERT(to == TAUTO_FLOAT32);
  const uint16_t *x = v.a;
  uint16_t rest[TAUTO_LANES] = {0};
  float *y = v.y;
  for (; v.count >= TAUTO_LANES; v.count -= TAUTO_LANES, x += TAUTO_LANES, y += TAUTO_LANES)
    vf_store(y, vf_canonical(vf_load_halves(x)));
  if (!v.count) return;
  memcpy(rest, x, (size_t)v.count * sizeof *x);
  vf_store_some(y, vf_canonical(vf_load_halves(rest)), (int)v.count);
}

#define CAST_TO_FLOAT32(name, X, value)                    \
  static void name(tauto_dtype to, instruction_arrays v) { \
    switch (to) {                                          \
      EACH(TAUTO_FLOAT32, X, float, value);                \
      default: break;                                      \
    }                                                      \
  }

CAST_TO_FLOAT32(cast_bfloat16, uint16_t, canonical((float_bits){.bits = (uint32_t)a << 16}.real))
CAST_TO_FLOAT32(cast_doubles, double, canonical((float)a))

static void cast_floats(tauto_dtype to, instruction_arrays v) {
  switch (to) {
    EACH(TAUTO_FLOAT32, float, float, canonical(a));
    case TAUTO_FLOAT16:
      cast_to_halves(v);
      break;
      EACH(TAUTO_BFLOAT16, float, uint16_t, to_bfloat16(a));
      EACH(TAUTO_FLOAT64, float, double, canonical(a));
      EACH(TAUTO_BOOL, float, uint8_t, a != 0);
      EACH(TAUTO_UINT8, float, uint8_t, within(a, 0, UINT8_MAX));
      EACH(TAUTO_INT8, float, int8_t, within(a, INT8_MIN, INT8_MAX));
      EACH(TAUTO_INT32, float, int32_t, a >= 0x1p31F ? INT32_MAX : (int32_t)within(a, -0x1p31F, 0x1p31F));
      EACH(TAUTO_INT64, float, int64_t, a >= 0x1p63F ? INT64_MAX : (int64_t)within(a, -0x1p63F, 0x1p63F));
    default: break;
  }
}

void TAUTO_OWN(calculate)(const tauto_instruction *instruction, void *const *registers, void *y, int64_t count) {
  static const struct {
    void (*calculate)(tauto_operation, instruction_arrays);
    void (*cast)(tauto_dtype, instruction_arrays);
  } loops[] = {[TAUTO_FLOAT32] = {.calculate = calculate_floats, .cast = cast_floats},
               [TAUTO_BOOL] = {.calculate = calculate_booleans, .cast = cast_booleans},
               [TAUTO_UINT8] = {.calculate = calculate_uint8, .cast = cast_uint8},
               [TAUTO_INT8] = {.calculate = NULL, .cast = cast_int8},
               [TAUTO_INT32] = {.calculate = calculate_int32, .cast = cast_int32},
               [TAUTO_INT64] = {.calculate = calculate_int64, .cast = cast_int64},
               [TAUTO_FLOAT16] = {.calculate = NULL, .cast = cast_halves},
               [TAUTO_BFLOAT16] = {.calculate = NULL, .cast = cast_bfloat16},
               [TAUTO_FLOAT64] = {.calculate = NULL, .cast = cast_doubles}};
  const int *in = instruction->in;
  instruction_arrays v = {.a = registers[in[0]], .b = registers[in[1]], .c = registers[in[2]], .y = y, .count = count};
  if (instruction->operation == TAUTO_APPLY)
    TAUTO_OWN(map)(instruction->function, v.a, y, 1, count, count);
  else if (instruction->operation == TAUTO_CAST && loops[instruction->from].cast)
    loops[instruction->from].cast(instruction->to, v);
  else if (loops[instruction->from].calculate)
    loops[instruction->from].calculate(instruction->operation, v);
}
