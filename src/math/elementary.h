/* Transcendental functions in float32, from basic operations only, so that every instruction set gives the same bits.
 * NaN gives some NaN; the caller makes it canonical. A polynomial given by decimal numbers is a minimax fit.
 *
 * Some processors take a hundred cycles over a denormal, so no step may underflow unless the result does. */
#pragma once

#include "math/vector.h"

/* ln 2 in two parts; the first has 16 bits, so its product with an exponent is exact. */
#define TAUTO_LN2_HIGH 0x1.62e4p-1F
#define TAUTO_LN2_LOW 0x1.7f7d1cp-20F

/* Horner's rule, with the highest coefficient first. */
TAUTO_INLINE vf vf_horner(vf x, const float *coefficients, int count) {
  vf sum = vf_splat(coefficients[0]);
  TAUTO_UNROLL for (int i = 1; i < count; i++) sum = vf_fma(sum, x, vf_splat(coefficients[i]));
  return sum;
}
#define VF_POLYNOMIAL(x, ...)                                    \
  ({                                                             \
    const float listed[] = {__VA_ARGS__};                        \
    vf_horner(x, listed, (int)(sizeof listed / sizeof *listed)); \
  })

/* ---- Exponentials ---- */

/* A whole number k, as a float and in the low bits of `bits`, where a bias is added to it. */
typedef struct {
  vf whole;
  vu bits;
} vf_exponent;

/* Returns the whole number nearest to x * factor. Adding 1.5 * 2^23 rounds it into the lowest bits. */
TAUTO_INLINE vf_exponent vf_nearest_exponent(vf x, float factor, int bias) {
  const vf rounder = vf_splat(0x1.8p23F + (float)bias), shifted = vf_fma(x, vf_splat(factor), rounder);
  vf_exponent k = {.whole = shifted - rounder, .bits = vf_bits(shifted)};
  return k;
}

/* Returns 2^(k + bias - 127). That is 0 where k + bias is 0 and infinite where it is 255, which clamps for free. */
TAUTO_INLINE vf vf_biased_power(vf_exponent k) { return vf_of_bits(k.bits << 23); }

/* Returns x - k ln 2 for a `sign` of 1, and x + k ln 2 for one of -1. */
TAUTO_INLINE vf vf_remainder(vf x, vf_exponent k, float sign) {
  return vf_fma(k.whole, vf_splat(-sign * TAUTO_LN2_LOW), vf_fma(k.whole, vf_splat(-sign * TAUTO_LN2_HIGH), x));
}

/* Returns scale * exp(sign * r) for |r| <= ln 2 / 2, to 1e-7. The scale is a power of two. */
TAUTO_INLINE vf vf_small_exp(vf r, float sign, float scale) {
  return VF_POLYNOMIAL(r, 0.00829030573F * sign * scale, 0.0418979749F * scale, 0.166676372F * sign * scale,
                       0.499991506F * scale, 0.999999702F * sign * scale, scale);
}

/* Returns scale * exp(x), which may be denormal or infinite, for a scale of 1 or 1/2. */
TAUTO_INLINE vf vf_scaled_exp(vf x, float scale) {
  const vf least = vf_splat(-104), bounded = vf_clamp(x, least, vf_splat(90));
  vf_exponent k = vf_nearest_exponent(bounded, (float)M_LOG2E, 2 * 127);
  vf fraction = vf_if_less(x, least, vf_splat(0), vf_small_exp(vf_remainder(bounded, k, 1), 1, scale));
#ifdef TAUTO_HAS_SCALE
  return vf_scale(fraction, k.whole);
#else /* two factors, so that the result can overflow or become denormal with one rounding */
  return fraction * vf_of_bits(k.bits >> 1 << 23) * vf_of_bits((k.bits - (k.bits >> 1)) << 23);
#endif
}
TAUTO_INLINE vf vf_exp(vf x) { return vf_scaled_exp(x, 1); }

/* A saturating function takes exp(x) for 0 once x log2(e) rounds to -101, which is below x = -69.66. What remains can
 * still be multiplied by a small weight without becoming denormal. */
enum { TAUTO_VANISHING_EXPONENT = 101, TAUTO_VANISHING_ARGUMENT = 70 };

/* Returns exp(x) for x <= 80, with 0 for what vanishes. */
TAUTO_INLINE vf vf_vanishing_exp(vf x) {
  x = vf_max(vf_splat(-TAUTO_VANISHING_ARGUMENT), x);
  vf_exponent k = vf_nearest_exponent(x, (float)M_LOG2E, TAUTO_VANISHING_EXPONENT);
  return vf_small_exp(vf_remainder(x, k, 1), 1, 1 << (127 - TAUTO_VANISHING_EXPONENT)) * vf_biased_power(k);
}

/* The same in fewer steps, for x <= 0. It adds a relative error of |x| * 2e-8, which is less than the rounding of the
 * subtraction that a softmax makes x by. */
TAUTO_INLINE vf vf_softmax_exp(vf x) {
  const float scale = 1 << (127 - TAUTO_VANISHING_EXPONENT);
  x = vf_max(vf_splat(-TAUTO_VANISHING_ARGUMENT), x);
  vf_exponent k = vf_nearest_exponent(x, (float)M_LOG2E, TAUTO_VANISHING_EXPONENT);
  return vf_small_exp(vf_fma(k.whole, vf_splat((float)-M_LN2), x), 1, scale) * vf_biased_power(k);
}

/* Returns exp(x) - 1 for -20 <= x <= 1. So few multiples of ln 2 need only one part of it. */
TAUTO_INLINE vf vf_bounded_expm1(vf x) {
  vf_exponent k = vf_nearest_exponent(x, (float)M_LOG2E, 127);
  vf r = vf_fma(k.whole, vf_splat((float)-M_LN2), x), power = vf_biased_power(k);
  vf ratio = VF_POLYNOMIAL(r, 0.00138825143F, 0.00836652052F, 0.0416672006F, 0.166665435F, 0.49999997F, 1);
  return vf_fma(power * r, ratio, power - 1);
}

/* Returns x * x, or a negligible number where that would underflow. */
TAUTO_INLINE vf vf_normal_square(vf x) { return vf_fma(x, x, vf_splat(0x1p-80F)); }

/* ---- Logarithms and powers ---- */

/* log(1 + x) = 2 artanh(x / (2 + x)), for -0.5 <= x <= 1. Since 2s = x - xs, the large term x carries no error. */
TAUTO_INLINE vf vf_small_log1p(vf x) {
  vf s = x / (x + 2), z = s * s;
  vf series = VF_POLYNOMIAL(z, 2.0F / 15, 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
  return vf_fma(s, vf_fma(z, series, -x), x);
}

/* Writes a positive x as mantissa * 2^exponent, and returns the mantissa, which lies between the roots of 1/2 and 2. */
TAUTO_INLINE vf vf_mantissa(vf x, vf *exponent) {
  const vf least = vf_splat(0x1p-126F);
  vu bits = vf_bits(vf_if_less(x, least, x * 0x1p24F, x));
  vi shift = (vi)(bits - vf_bits(vf_splat((float)M_SQRT1_2))) >> 23;
  *exponent = TAUTO_CONVERT(shift, vf) - vf_if_less(x, least, vf_splat(24), vf_splat(0));
  return vf_of_bits(bits - ((vu)shift << 23));
}

/* Returns the natural logarithm, with the special cases of C. */
TAUTO_INLINE vf vf_log(vf x) {
  vf whole, mantissa = vf_mantissa(x, &whole);
  vf y = vf_fma(whole, vf_splat(TAUTO_LN2_HIGH), vf_fma(whole, vf_splat(TAUTO_LN2_LOW), vf_small_log1p(mantissa - 1)));
  y = vf_if_less(x, vf_splat(INFINITY), y, x);
  return vf_if_less(vf_splat(0), x, y, vf_select(x == 0, vf_splat(-INFINITY), vf_splat(NAN)));
}

/* Returns log(1 + x) for a finite x > -1. The second term makes up for rounding the sum. */
TAUTO_INLINE vf vf_log1p(vf x) {
  vf sum = x + 1;
  return vf_log(sum) + (x - (sum - 1)) / sum;
}

/* Returns 2 to an exponent from -126 to 127. */
TAUTO_INLINE vf vf_power_of_two(vi exponent) { return vf_of_bits(((vu)exponent + 127) << 23); }

/* 2^(y log2 x) for x >= 0. The exponent is worked out in float64, since its whole part takes up to eight bits. */
TAUTO_INLINE vf vf_positive_pow(vf x, vf y) {
  vf whole, mantissa = vf_mantissa(x, &whole);
  whole = vf_select(x == 0, vf_splat(-INFINITY), vf_select(x < INFINITY, whole, x));
  vd m = TAUTO_CONVERT(mantissa, vd), s = (m - 1) / (m + 1), z = s * s, series = z * (1.0 / 13);
  TAUTO_UNROLL for (int odd = 11; odd > 1; odd -= 2) series = (series + 1.0 / odd) * z;
  vd power = ((series + 1) * s * (2 * M_LOG2E) + TAUTO_CONVERT(whole, vd)) * TAUTO_CONVERT(y, vd);
  const vf rounder = vf_splat(0x1.8p23F);
  vf shifted = vf_clamp(TAUTO_CONVERT(power, vf), vf_splat(-200), vf_splat(200)) + rounder;
  vf rest = TAUTO_CONVERT((power - TAUTO_CONVERT(shifted - rounder, vd)) * M_LN2, vf);
  vi k = (vi)(vf_bits(shifted) - vf_bits(rounder)), half = k >> 1;
  return vf_exp(rest) * vf_power_of_two(half) * vf_power_of_two((vi)((vu)k - (vu)half));
}

/* Returns x to the y, with the special cases of C's pow. */
TAUTO_INLINE vf vf_pow(vf x, vf y) {
  vf size = vf_abs(x), result = vf_positive_pow(size, y);
  vi whole = vf_floor(y) == y, odd = whole & (vf_floor(y * 0.5F) != y * 0.5F);
  result = vf_select((y == 0) | (size == 1), vf_splat(1), result);
  result = vf_select(odd, vf_with_sign(result, x), result);
  return vf_select((x < 0) & (size < INFINITY) & ~whole, vf_splat(NAN), result);
}

/* ---- Functions that saturate ---- */

/* Returns 1 + exp(-x), which is infinite where its reciprocal vanishes. */
TAUTO_INLINE vf vf_sigmoid_divisor(vf x) {
  const int bias = 255 - TAUTO_VANISHING_EXPONENT;
  x = vf_clamp(x, vf_splat(-TAUTO_VANISHING_ARGUMENT), vf_splat(20));
  vf_exponent k = vf_nearest_exponent(x, (float)-M_LOG2E, bias);
  return vf_fma(vf_small_exp(vf_remainder(x, k, -1), -1, 1.0F / (1 << (bias - 127))), vf_biased_power(k), vf_splat(1));
}

/* Returns tanh(x). With |x| = k ln 2 / 2 + r, it follows from tanh(r) and 2^k by the addition theorem. */
TAUTO_INLINE vf vf_tanh(vf x) {
  vf size = vf_min(vf_splat(10), vf_abs(x));
  vf_exponent k = vf_nearest_exponent(size, (float)(2 * M_LOG2E), 127);
  vf r = vf_fma(k.whole, vf_splat((float)(-M_LN2 / 2)), size), power = vf_biased_power(k);
  vf tangent = r * VF_POLYNOMIAL(vf_normal_square(r), 0.131107956F, -0.33331275F, 1);
  vf above = power + 1, below = power - 1;
  return vf_with_sign(vf_fma(above, tangent, below) / vf_fma(below, tangent, above), x);
}

/* Returns log(1 + exp(x)), as max(x, 0) + log(1 + e) with e = exp(-|x|). The fraction is (log(1 + e) / e - 1) / e. */
TAUTO_INLINE vf vf_softplus(vf x) {
  vf e = vf_vanishing_exp(-vf_abs(x));
  vf fraction =
      VF_POLYNOMIAL(e, -0.00242449366F, -0.280908734F, -0.499997586F) / VF_POLYNOMIAL(e, 0.324399441F, 1.22839034F, 1);
  return vf_fma(e, vf_fma(e, fraction, vf_splat(1)), vf_max(x, vf_splat(0)));
}

/* Returns erf(x), as 1 - exp(log(erfc(|x|))). The polynomial is log(erfc(a)) / a + 1. */
TAUTO_INLINE vf vf_erf(vf x) {
  vf size = vf_min(vf_splat(4), vf_abs(x));
  vf slope = VF_POLYNOMIAL(size, -4.07078987e-05F, 0.000381000427F, -0.00125174597F, -0.000205716686F, 0.0193217155F,
                           -0.102814414F, -0.636616468F, -0.128379181F);
  return vf_with_sign(vf_abs(vf_bounded_expm1(vf_fma(size, slope, -size))), x);
}

/* Returns the standard normal distribution function to 2.5e-7, and exactly 0 or 1 from |x| = 5.4 on. The polynomial is
 * the fourth root of its tail. */
TAUTO_INLINE vf vf_normal_distribution(vf x) {
  vf size = vf_abs(x);
  vf root = VF_POLYNOMIAL(size, -3.40226757e-06F, 5.84602203e-05F, -0.000307732815F, -3.42596395e-05F, 0.00379416416F,
                          0.0046508736F, -0.0501982011F, -0.167733952F, 0.840896428F);
  root = vf_if_less(size, vf_splat(5.4F), root * root, vf_splat(0));
  vf tail = root * root;
  return vf_if_less(x, vf_splat(0), tail, 1 - tail);
}
