/* Builds the arithmetic on integers that TFLite has no kernels for. */
#include <math.h>

#include "formats/tflite/write/operators/tables.h"
#include "passes/lower/signs.h"

static bool is_signed(const lite_lowering *l) { return tauto_dtype_in(l->type->dtype, TAUTO_SIGNED); }

static tauto_value *write_abs(const lite_lowering *l) {
  return is_signed(l) ? EMIT(l->b, max, l->in[0], EMIT(l->b, neg, l->in[0])) : NULL;
}

static tauto_value *write_sign(const lite_lowering *l) {
  return is_signed(l) ? tauto_emit_clip(l->b, l->in[0], -1, 1) : NULL;
}

static tauto_value *write_relu(const lite_lowering *l) {
  return is_signed(l) ? EMIT_SCALAR(l->b, max, l->in[0], 0) : NULL;
}

/* Without its remainder the dividend is a whole multiple. Each estimate in float32 finds 22 more bits of the quotient.
 */
static tauto_value *long_quotient(tauto_builder *b, tauto_value *x, tauto_value *divisor) {
  enum { ESTIMATES = 3 };
  tauto_value *rest = EMIT(b, sub, x, EMIT_ATTRS(b, mod, &(tauto_mod_attrs){.fmod = true}, x, divisor));
  tauto_value *real = tauto_emit_cast(b, divisor, TAUTO_FLOAT32), *quotient = NULL;
  for (int i = 0; i < ESTIMATES; i++) {
    tauto_value *part = EMIT(b, round, EMIT(b, div, tauto_emit_cast(b, rest, TAUTO_FLOAT32), real));
    part = tauto_emit_cast(b, part, TAUTO_INT64);
    quotient = quotient ? EMIT(b, add, quotient, part) : part;
    rest = EMIT(b, sub, rest, EMIT(b, mul, part, divisor));
  }
  return quotient;
}

static tauto_value *write_quotient(const lite_lowering *l) {
  tauto_builder *b = l->b;
  if (l->type->dtype == TAUTO_UINT32)
    return tauto_emit_cast(
        b, EMIT(b, div, tauto_emit_cast(b, l->in[0], TAUTO_INT64), tauto_emit_cast(b, l->in[1], TAUTO_INT64)),
        TAUTO_UINT32);
  if (l->type->dtype != TAUTO_INT64) return NULL;
  tauto_value *narrow = tauto_emit_quotient_in_int32(b, l->node);
  return narrow ? narrow : long_quotient(b, l->in[0], l->in[1]);
}

/* It squares its way through the low bits of the exponent. Any higher power is 0, 1 or -1, or else has overflowed. A
 * negative one is 0 unless the base is 1 or -1. */
static tauto_value *write_power(const lite_lowering *l) {
  enum { BITS = 6 };
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *exponent = l->in[1], *y = NULL;
  if (tauto_is_float(x)) return NULL;
  if (tauto_is_float(exponent)) return tauto_emit_unmixed_pow(b, x, exponent);
  tauto_value *power = x, *wide = tauto_emit_cast(b, exponent, TAUTO_INT64);
  for (int bit = 0; bit < BITS; bit++, power = EMIT(b, mul, power, power)) {
    tauto_value *is_set = EMIT_SCALAR(b, greater_or_equal, EMIT_SCALAR(b, mod, wide, 2 << bit), 1 << bit);
    tauto_value *factor = tauto_emit_where_else(b, is_set, power, 1);
    y = y ? EMIT(b, mul, y, factor) : factor;
  }
  tauto_value *is_usual = EMIT(b, equal, wide, tauto_emit_clip(b, wide, 0, (1 << BITS) - 1));
  return tauto_emit_where_else(b, EMIT(b, or, is_usual, EMIT_SCALAR(b, equal, EMIT(b, abs, x), 1)), y, 0);
}

/* TFLite Micro selects only among floats and levels. A difference that wraps around comes back in the sum. */
static tauto_value *write_selection(const lite_lowering *l) {
  tauto_builder *b = l->b;
  if (l->profile->runtime != LITE_FOR_MICRO) return NULL;
  if (l->type->dtype == TAUTO_BOOL)
    return EMIT(b, or, EMIT(b, and, l->in[0], l->in[1]), EMIT(b, and, EMIT(b, not, l->in[0]), l->in[2]));
  if (l->type->dtype != TAUTO_INT32 && l->type->dtype != TAUTO_INT64) return NULL;
  return EMIT(b, add, l->in[2],
              EMIT(b, mul, EMIT(b, sub, l->in[1], l->in[2]), tauto_emit_cast(b, l->in[0], l->type->dtype)));
}

/* ---- Bits ---- */

static tauto_value *write_complement(const lite_lowering *l) {
  return tauto_emit_subtract_from(l->b, is_signed(l) ? -1 : ldexp(1, tauto_dtype_bits(l->type->dtype)) - 1, l->in[0]);
}

static tauto_value *write_low_bits(const lite_lowering *l) {
  double mask;
  if (!tauto_scalar_of(l->in[1], &mask) || l->in[0]->type.rank != l->type->rank || mask < 0 ||
      mask + 1 >= ldexp(1, (int)tauto_min(tauto_dtype_bits(l->type->dtype) - 1, 53)) ||
      frexp(mask + 1, &(int){0}) != 0.5)
    return NULL;
  return EMIT_SCALAR(l->b, mod, l->in[0], mask + 1);
}

static tauto_value *halved(tauto_builder *b, tauto_value *x) {
  return x ? LITE_ADD(b, RIGHT_SHIFT, &x->type, NULL, x, tauto_const_like(b, x, 1)) : NULL;
}

/* x + y is (x ^ y) + 2 * (x & y). That is applied to all but the lowest bit, so that nothing overflows. */
static tauto_value *write_and(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = halved(b, l->in[0]), *y = halved(b, l->in[1]);
  tauto_value *high = EMIT(b, sub, EMIT(b, add, x, y), EMIT(b, bitwise_xor, x, y));
  return EMIT(b, add, high, EMIT(b, mul, EMIT_SCALAR(b, mod, l->in[0], 2), EMIT_SCALAR(b, mod, l->in[1], 2)));
}

static tauto_value *write_or(const lite_lowering *l) {
  return EMIT(l->b, bitwise_xor, EMIT(l->b, bitwise_xor, l->in[0], l->in[1]),
              EMIT(l->b, bitwise_and, l->in[0], l->in[1]));
}

/* A count outside the width of the type shifts everything out. */
static tauto_value *write_shift(const lite_lowering *l) {
  enum { LEFT };
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0], *count = l->in[1];
  int64_t bits = tauto_dtype_bits(l->type->dtype);
  if (l->type->dtype == TAUTO_UINT64) return NULL;
  tauto_value *wide = tauto_emit_cast(b, count, TAUTO_INT64), *usual = tauto_emit_clip(b, wide, 0, (double)bits - 1);
  tauto_value *is_usual = EMIT(b, equal, wide, usual), *powers = tauto_const_new(b, TAUTO_INT64, 1, &bits);
  for (int64_t i = 0; powers && i < bits; i++) tauto_set_int(powers->constant, i, (int64_t)((uint64_t)1 << i));
  tauto_value *power = EMIT_AXIS(b, gather, 0, powers, usual);
  x = tauto_emit_cast(b, x, TAUTO_INT64);
  if (((const tauto_bit_shift_attrs *)l->node->attrs)->direction == LEFT)
    return tauto_emit_cast(b, EMIT(b, mul, x, tauto_emit_where_else(b, is_usual, power, 0)), l->type->dtype);
  tauto_value *sign = EMIT_SCALAR(b, min, EMIT(b, sign, x), 0),
              *is_short = EMIT(b, and, is_usual, EMIT_SCALAR(b, greater, power, 0));
  power = EMIT_SCALAR(b, max, power, 1);
  tauto_value *y = EMIT(b, div, EMIT(b, sub, x, EMIT(b, mod, x, power)), power);
  return tauto_emit_cast(b, EMIT(b, where, is_short, y, sign), l->type->dtype);
}

const lite_op_writer tauto_lite_integer_writers[] = {
    LITE_REWRITE(abs, write_abs),
    LITE_REWRITE(bit_shift, write_shift),
    LITE_REWRITE(bitwise_and, write_low_bits),
    LITE_ROW(bitwise_and, RIGHT_SHIFT, write_and),
    LITE_REWRITE(bitwise_not, write_complement),
    LITE_ROW(bitwise_or, BITWISE_XOR, write_or),
    LITE_REWRITE(div, write_quotient),
    LITE_REWRITE(pow, write_power),
    LITE_REWRITE(relu, write_relu),
    LITE_REWRITE(sign, write_sign),
    LITE_REWRITE(where, write_selection),
    LITE_DIRECT(where, SELECT_V2),
    {0},
};
