/* The fixed-point arithmetic of TFLite's integer kernels, bit for bit. Every number is held in an int64. A number in
 * Qn has n bits before its point, and 16 or 32 in all with its sign. */
#pragma once

#include <math.h>

#include "base/numbers.h"
#include "ops/catalog/quantized.h"

/* x / 2^shift, with halves upwards, and with halves away from zero. The shift may be 0. */
static inline int64_t tauto_shift_half_up(int64_t x, int shift) { return (x + ((int64_t)1 << shift >> 1)) >> shift; }
static inline int64_t tauto_shift_half_away(int64_t x, int shift) {
  return tauto_shift_half_up(x - (x < 0 && shift > 0), shift);
}
/* Clamps to the range of a signed integer of so many bits. */
static inline int64_t tauto_saturate(int64_t x, int bits) {
  return tauto_clamp(x, -((int64_t)1 << (bits - 1)), ((int64_t)1 << (bits - 1)) - 1);
}
/* x * 2^exponent, saturated or with halves away from zero. */
static inline int64_t tauto_fixed_scale(int64_t x, int exponent, int bits) {
  return exponent < 0 ? tauto_shift_half_away(x, -exponent) : tauto_saturate(x * ((int64_t)1 << exponent), bits);
}
/* The product of numbers in Qm and Qn, in Q(m + n), with halves upwards. */
static inline int64_t tauto_fixed_mul(int64_t a, int64_t b, int bits) {
  return tauto_saturate(tauto_shift_half_up(a * b, bits - 1), bits);
}

/* How far a level of the type can be from the zero point. */
static inline int64_t tauto_farthest_level(tauto_dtype dtype, int64_t zero) {
  return tauto_max(tauto_highest_level(dtype) - zero, zero - tauto_lowest_level(dtype));
}

/* A real factor, which is about mantissa * 2^(exponent - 31). */
typedef struct tauto_multiplier {
  double factor;
  int64_t mantissa;
  int exponent;
  tauto_rescale_rule rule;
} tauto_multiplier;

/* Splits a factor, unless the rule is ONNX's. One below 2^-32 counts as 0, and one beyond 2^31 as that. */
tauto_multiplier tauto_multiplier_of(double factor, tauto_rescale_rule rule);
/* The multiplier of a node, for its first operand's scale times `other`, over its result's scale. */
tauto_multiplier tauto_result_multiplier(const tauto_quantized_attrs *attrs, double other);
/* The multipliers of a sum under TFLite's rules. Its operands are lifted by so many bits, and go to a common scale. */
typedef struct tauto_sum_multipliers {
  tauto_multiplier x, other, y;
  int lift;
} tauto_sum_multipliers;
/* These are for a QuantizedAdd, a QuantizedSub or a QuantizedSquaredDifference. */
tauto_sum_multipliers tauto_sum_multipliers_of(const tauto_node *node);
/* The multiplier of a QuantizedMean or a QuantizedSum of so many terms. */
tauto_multiplier tauto_reduction_multiplier(const tauto_node *node, int64_t terms);
/* The mantissa in 15 bits. */
static inline int64_t tauto_short_mantissa(const tauto_multiplier *m) {
  return tauto_saturate(tauto_shift_half_up(m->mantissa, 16), 16);
}

/* Rounds halves to even, and saturates beyond all levels. NaN goes to the lowest. */
static inline int64_t tauto_nearest_level(float x) {
  const float beyond_all = 0x1p40F;
  return (int64_t)nearbyintf(x > beyond_all ? beyond_all : x > -beyond_all ? x : -beyond_all);
}

/* x times the factor, by its rule. Where that rule would overflow, x is saturated first. */
static inline int64_t tauto_rescale(int64_t x, const tauto_multiplier *m) {
  if (m->rule == TAUTO_RESCALE_FLOAT32) return tauto_nearest_level((float)x * (float)m->factor);
  if (m->rule == TAUTO_RESCALE_FLOAT64) return (int64_t)round((double)tauto_saturate(x, 48) * m->factor);
  if (m->rule == TAUTO_RESCALE_SHORT)
    return tauto_shift_half_up(tauto_saturate(x, 48) * tauto_short_mantissa(m), 15 - m->exponent);
  x = tauto_saturate(x, 32);
  if (m->exponent > 0) return tauto_shift_half_up(tauto_fixed_scale(x, m->exponent, 32) * m->mantissa, 31);
  return tauto_shift_half_away(tauto_shift_half_up(x * m->mantissa, 31), -m->exponent);
}

/* These give Q0. The operand of the first three has `whole` bits before its point, and that of exp is at most 0. */
int64_t tauto_fixed_exp(int64_t x, int whole, int bits);
int64_t tauto_fixed_sigmoid(int64_t x, int whole, int bits);
int64_t tauto_fixed_tanh(int64_t x, int whole, int bits);
/* 1 / (1 + x), for an x in Q0 that is not negative. */
int64_t tauto_fixed_reciprocal(int64_t x, int bits);
/* The logarithm of a 32-bit number in Q`whole` that is at least 1, in Q`result_whole`. */
int64_t tauto_fixed_log(int64_t x, int whole, int result_whole);
/* One over the root of a whole number below 2^31. Zero counts as one. */
tauto_multiplier tauto_inverse_root(int64_t x);

/* The bits before the point in a softmax's sum of exponentials. */
enum { TAUTO_SOFTMAX_SUM_WHOLE = 12 };
/* Lists the exponentials of a softmax of 8-bit levels, in Q0, for each distance below the greatest level. */
void tauto_softmax_exponentials(const tauto_quantized_attrs *attrs, int32_t exps[UINT8_MAX + 1]);

/* A function of 16-bit levels, by straight lines between evenly spaced knots. */
enum { TAUTO_KNOT_SHIFT = 7, TAUTO_KNOT_SPANS = 1 << (16 - TAUTO_KNOT_SHIFT) };
typedef struct tauto_knots {
  int16_t at[TAUTO_KNOT_SPANS + 1];
} tauto_knots;
/* What knots are fitted to. With `in_float32`, every step of the fit is rounded to that. */
typedef struct tauto_knot_fit {
  double (*function)(double x, const void *context);
  const void *context;
  tauto_quantization x, y;
  bool in_float32;
} tauto_knot_fit;
/* Places each knot so that it shares the error with the middle of its span. */
void tauto_fit_knots(const tauto_knot_fit *fit, tauto_knots *knots);
/* The function's level at the 16-bit level x. */
int64_t tauto_interpolate_knots(const tauto_knots *knots, int64_t x);
