/* Element-wise operators that round, classify or work on bits. */
#include <math.h>

#include "ops/elementwise/elementwise.h"

REAL(round, nearbyint(x[0]))
static tauto_value *decompose_round(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *low = EMIT(b, floor, x), *rest = EMIT(b, sub, x, low);
  tauto_value *half = EMIT_SCALAR(b, mul, low, 0.5);
  tauto_value *odd = EMIT(b, greater, half, EMIT(b, floor, half));
  tauto_value *halfway = EMIT(b, not, EMIT_SCALAR(b, less, rest, 0.5));
  tauto_value *up = EMIT(b, and, odd, halfway);
  up = EMIT(b, or, up, EMIT_SCALAR(b, greater, rest, 0.5));
  return EMIT(b, add, low, tauto_emit_cast(b, up, x->type.dtype));
}
const tauto_op tauto_op_round = {TAUTO_ELEMENTWISE("Round", 1, TAUTO_FLOATS, 0), .numerics = TAUTO_NUMERIC_DISCRETE,
                                 .real = round_real, .decompose = decompose_round};

REAL(sign, isnan(x[0]) ? x[0] : (x[0] > 0) - (x[0] < 0))
INTEGER(sign, (x[0] > 0) - (x[0] < 0))
const tauto_op tauto_op_sign = {TAUTO_ELEMENTWISE("Sign", 1, TAUTO_NUMBERS, 0), .numerics = TAUTO_NUMERIC_DISCRETE,
                                .real = sign_real, .integer = sign_integer};

/* ---- Mod; of integers by zero it gives the dividend, as its decomposition does ---- */

static bool truncates(const void *attrs) { return ((const tauto_mod_attrs *)attrs)->fmod; }

REAL(mod, fmod(x[0], x[1]))
INTEGER(truncated, x[1] ? x[0] % x[1] : x[0])
INTEGER(floored, x[1] ? (x[0] % x[1] + x[1]) % x[1] : x[0])

static tauto_status mod(const tauto_call *call) {
  return tauto_map_elements(call, truncates(call->node->attrs) ? truncated_integer : floored_integer);
}

static tauto_status infer_mod(tauto_symbols *symbols, tauto_node *node) {
  TAUTO_VALID(truncates(node->attrs) || tauto_dtype_in(node->in[0]->type.dtype, TAUTO_INTEGERS),
              "Mod of floats needs fmod=1");
  return tauto_infer_broadcast(symbols, node);
}

static tauto_dim mod_symbolic(tauto_symbols *symbols, const tauto_dim *x, const void *attrs) {
  if (!tauto_dim_is_fixed(x[1]) || (truncates(attrs) && !tauto_dim_is_nonnegative(x[0]))) return tauto_dim_unknown();
  return tauto_dim_sub(symbols, x[0], tauto_dim_mul(symbols, x[1], tauto_dim_floor_div(symbols, x[0], x[1].constant)));
}

/* For floats the quotient would be rounded, and the remainder lost. */
static tauto_value *decompose_mod(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *divisor = node->in[1];
  if (tauto_dtype_in(x->type.dtype, TAUTO_FLOATS)) return NULL;
  tauto_value *whole = EMIT(b, mul, EMIT(b, div, x, divisor), divisor);
  tauto_value *rest = EMIT(b, sub, x, whole);
  if (truncates(node->attrs) || tauto_dtype_in(x->type.dtype, TAUTO_UNSIGNED)) return rest;
  tauto_value *sign = EMIT(b, sign, rest);
  sign = EMIT(b, mul, sign, EMIT(b, sign, divisor));
  tauto_value *opposed = tauto_emit_cast(b, EMIT_SCALAR(b, less, sign, 0), x->type.dtype);
  return EMIT(b, add, rest, EMIT(b, mul, opposed, divisor));
}

const tauto_op tauto_op_mod = {.name = "Mod",
                               .least_inputs = 2,
                               .most_inputs = 2,
                               .traits = TAUTO_OP_ELEMENTWISE,
                               .numerics = TAUTO_NUMERIC_DISCRETE,
                               .dtypes = TAUTO_NUMBERS,
                               .operands = TAUTO_ALL_INPUTS,
                               TAUTO_ATTRS(tauto_mod_attrs, TAUTO_INT(tauto_mod_attrs, fmod, 0)),
                               .infer = infer_mod,
                               .reference = mod,
                               .real = mod_real,
                               .symbolic = mod_symbolic,
                               .decompose = decompose_mod,
                               .sensible_range = tauto_range_of_divisors};

/* ---- Classes of floats ---- */

REAL(is_nan, isnan(x[0]) != 0)
const tauto_op tauto_op_is_nan = {TAUTO_ELEMENTWISE("IsNaN", 1, TAUTO_FLOATS, TAUTO_OP_GIVES_BOOL),
                                  .real = is_nan_real};

static bool is_wanted_infinity(double x, const tauto_is_inf_attrs *wanted) {
  return isinf(x) && (x > 0 ? wanted->detect_positive : wanted->detect_negative);
}
REAL(is_inf, is_wanted_infinity(x[0], attrs))
/* Nothing equals NaN, which so stands for an infinity that is not wanted. */
static tauto_value *decompose_is_inf(tauto_builder *b, const tauto_node *node) {
  const tauto_is_inf_attrs *wanted = node->attrs;
  tauto_value *low = EMIT_SCALAR(b, equal, node->in[0], wanted->detect_negative ? -INFINITY : NAN);
  tauto_value *high = EMIT_SCALAR(b, equal, node->in[0], wanted->detect_positive ? INFINITY : NAN);
  return EMIT(b, or, low, high);
}
const tauto_op tauto_op_is_inf = {TAUTO_ELEMENTWISE("IsInf", 1, TAUTO_FLOATS, TAUTO_OP_GIVES_BOOL),
                                  TAUTO_ATTRS(tauto_is_inf_attrs, TAUTO_INT(tauto_is_inf_attrs, detect_negative, 1),
                                              TAUTO_INT(tauto_is_inf_attrs, detect_positive, 1)),
                                  .real = is_inf_real, .decompose = decompose_is_inf};

/* ---- Bits ---- */

#define BITWISE(name, op_name, inputs, classes, expression) \
  INTEGER(name, expression)                                 \
  const tauto_op tauto_op_##name = {TAUTO_ELEMENTWISE(op_name, inputs, classes, 0), .integer = name##_integer}

BITWISE(xor, "Xor", 2, TAUTO_BOOLEANS, !x[0] != !x[1]);
BITWISE(bitwise_and, "BitwiseAnd", 2, TAUTO_INTEGERS, x[0] & x[1]);
BITWISE(bitwise_or, "BitwiseOr", 2, TAUTO_INTEGERS, x[0] | x[1]);
BITWISE(bitwise_xor, "BitwiseXor", 2, TAUTO_INTEGERS, x[0] ^ x[1]);
BITWISE(bitwise_not, "BitwiseNot", 1, TAUTO_INTEGERS, ~x[0]);

/* A negative count is as good as a huge one: all bits go, but for the sign in a shift to the right. */
static int shift_count(tauto_wide_int count) { return count < 0 || count > 64 ? 64 : (int)count; }
INTEGER(left, shift_count(x[1]) < 64 ? (uint64_t)x[0] << shift_count(x[1]) : 0)
INTEGER(right, x[0] >> shift_count(x[1]))

static bool shifts_right(const tauto_node *node) { return ((const tauto_bit_shift_attrs *)node->attrs)->direction; }

static tauto_status bit_shift(const tauto_call *call) {
  return tauto_map_elements(call, shifts_right(call->node) ? right_integer : left_integer);
}

/* Signed or narrow integers as uint64. Those below zero are complemented around a shift to the right. */
static tauto_value *decompose_bit_shift(tauto_builder *b, const tauto_node *node) {
  tauto_dtype dtype = node->in[0]->type.dtype;
  if (dtype == TAUTO_UINT64) return NULL;
  tauto_value *x = tauto_emit_cast(b, node->in[0], TAUTO_INT64), *negative = NULL, *sign = NULL;
  if (shifts_right(node) && tauto_dtype_in(dtype, TAUTO_SIGNED)) {
    negative = tauto_emit_cast(b, EMIT_SCALAR(b, less, x, 0), TAUTO_INT64);
    sign = EMIT_SCALAR(b, add, EMIT_SCALAR(b, mul, negative, -2), 1);
    x = EMIT(b, mul, EMIT(b, add, x, negative), sign);
  }
  x = tauto_emit_cast(b, x, TAUTO_UINT64);
  x = EMIT_ATTRS(b, bit_shift, node->attrs, x, tauto_emit_cast(b, node->in[1], TAUTO_UINT64));
  if (sign) x = EMIT(b, sub, EMIT(b, mul, tauto_emit_cast(b, x, TAUTO_INT64), sign), negative);
  return tauto_emit_cast(b, x, dtype);
}

static const char *const directions[] = {"LEFT", "RIGHT", NULL};
const tauto_op tauto_op_bit_shift = {
    TAUTO_ELEMENTWISE_BY(bit_shift, "BitShift", 2, TAUTO_INTEGERS, 0),
    TAUTO_ATTRS(tauto_bit_shift_attrs, TAUTO_WORD(tauto_bit_shift_attrs, direction, directions)),
    .decompose = decompose_bit_shift};
