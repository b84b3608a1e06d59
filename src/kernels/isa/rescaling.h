/* The way from vectors of exact sums to 8-bit levels, for the end of any microkernel. The rule is an argument of its
 * own, so that a caller can make it a constant:
 *
 *   factors f = factors_at(rounding, rescaling, channel + v * TAUTO_LANES);    for each of four vectors v
 *   scaled[v] = rescaled(rounding, sums[v], &f);
 *   vb levels = vb_in_order(packed_levels(scaled, &range));                    with range_of(rescaling->range)
 *   levels = sum_of_levels(sum->rounding, levels, vb_load_up_to(other, count), &adding);    with adding_of(sum)
 *   vb_store_up_to(y, levels, count);
 */
#pragma once

#include "kernels/micro/rescaling.h"
#include "math/integers.h"

/* ---- Factors ---- */

/* The factors of one vector of channels. Only the members of one rule are set. */
typedef struct {
  vf single, shift;
  const double *doubles;
  vi mantissa, left, right, half;
  vi negative; /* what is less than this rounds its halves downwards */
} factors;

TAUTO_INLINE factors fixed_factors(vi mantissa, vi exponent) {
  vi right = vi_max(-exponent, vi_splat(0));
  return (factors){.mantissa = mantissa,
                   .left = exponent + right,
                   .right = right,
                   .half = (vi)((vu)vi_shift_left(vi_splat(1), right) >> 1),
                   .negative = (right == 0) & INT32_MIN};
}

TAUTO_INLINE factors factors_at(tauto_rounding rounding, const tauto_rescaling *rescaling, int64_t channel) {
  if (rounding == TAUTO_ROUND_FLOAT32)
    return (factors){.single = vf_load(rescaling->singles + channel), .shift = vf_load(rescaling->shifts + channel)};
  if (rounding == TAUTO_ROUND_FLOAT64) return (factors){.doubles = rescaling->doubles + channel};
  return fixed_factors(vi_load(rescaling->mantissas + channel), vi_load(rescaling->exponents + channel));
}

/* The same factor in every lane. */
TAUTO_INLINE factors factors_of(tauto_factor factor) {
  factors f = fixed_factors(vi_splat(factor.mantissa), vi_splat(factor.exponent));
  f.single = vf_splat(factor.single);
  return f;
}

TAUTO_INLINE vi rounded_twice(vi x, const factors *f) {
  vi high = vi_mul_high(vi_shift_left(x, f->left), f->mantissa);
  return vi_add(vi_add(high, f->half), high < f->negative) >> f->right;
}

/* Adding the greatest number below a half, and then truncating, takes exactly the halves away from zero. */
TAUTO_INLINE vi rounded_in_float64(vi x, const double *doubles) {
  typedef int64_t bits __attribute__((vector_size(sizeof(vd))));
  vd product;
  memcpy(&product, doubles, sizeof product);
  product *= TAUTO_CONVERT(x, vd);
  vd nudge = (vd)(((bits)product & INT64_MIN) | (bits)(0x1.fffffffffffffp-2 - (vd){0}));
  return TAUTO_CONVERT(product + nudge, vi);
}

/* Multiplies by the factors, and rounds. */
TAUTO_INLINE vi rescaled(tauto_rounding rounding, vi x, const factors *f) {
  if (rounding == TAUTO_ROUND_FLOAT32) return vi_round(vf_fma(TAUTO_CONVERT(x, vf), f->single, f->shift));
  if (rounding == TAUTO_ROUND_FLOAT64) return rounded_in_float64(x, f->doubles);
  return rounded_twice(x, f);
}

/* ---- Packing ---- */

/* Takes a rescaled integer to its level in each lane, as a result of 16 bits needs. */
TAUTO_INLINE vi clamped_level(vi x, tauto_level_range range) {
  return vi_min(vi_max(x, vi_splat(range.low - range.zero)), vi_splat(range.high - range.zero)) + range.zero;
}

/* A range, counted from its lowest level, so that packing to unsigned bytes clamps at that end for either type. */
typedef struct {
  vs zero;
  vb span, low;
} byte_range;

TAUTO_INLINE byte_range range_of(tauto_level_range range) {
  return (byte_range){
      .zero = vs_splat(range.zero - range.low), .span = vb_splat(range.high - range.low), .low = vb_splat(range.low)};
}

/* Takes two vectors of 16-bit integers to levels, block by block. */
TAUTO_INLINE vb packed_halves(vs first, vs second, const byte_range *range) {
  vb above_low = vb_pack(vs_add_saturated(first, range->zero), vs_add_saturated(second, range->zero));
  return vb_min(above_low, range->span) + range->low;
}

/* Takes four vectors to levels, block by block. That undoes vi_spread, and vb_in_order gives the order of the lanes. */
TAUTO_INLINE vb packed_levels(const vi x[4], const byte_range *range) {
  return packed_halves(vs_pack(x[0], x[1]), vs_pack(x[2], x[3]), range);
}

/* ---- Sums of two tensors ---- */

/* For a conversion to float, a signed byte goes to the top of its lane, and the factor makes up for that. */
typedef struct {
  int place;
  vb flip;
  vi zero;
  factors factors;
} addend;

typedef struct {
  addend a, b;
  vf constant;
  vi subtracts;
  factors factors;
  byte_range range;
} adding;

TAUTO_INLINE addend addend_of(tauto_level_operand operand, int lift) {
  if (operand.is_signed) operand.factor.single *= 0x1p-24F;
  addend x = {.place = operand.is_signed ? 3 : 0,
              .flip = vb_splat(operand.is_signed ? 0x80 : 0),
              .zero = vi_splat(operand.zero + (operand.is_signed ? 0x80 : 0)),
              .factors = factors_of(operand.factor)};
  x.factors.left += lift;
  return x;
}

TAUTO_INLINE adding adding_of(const tauto_level_sum *sum) {
  return (adding){.a = addend_of(sum->a, sum->lift),
                  .b = addend_of(sum->b, sum->lift),
                  .constant = vf_splat(sum->constant),
                  .subtracts = vi_splat(-sum->subtracts),
                  .factors = factors_of(sum->factor),
                  .range = range_of(sum->range)};
}

TAUTO_INLINE vf add_in_float32(vb levels, int quarter, const addend *x, vf sum) {
  return vf_fma(TAUTO_CONVERT(vi_spread(levels, quarter, x->place), vf), x->factors.single, sum);
}

TAUTO_INLINE vi lifted(vb levels, int quarter, const addend *x) {
  return rescaled(TAUTO_ROUND_TWICE, vi_spread(levels ^ x->flip, quarter, 0) - x->zero, &x->factors);
}

/* Adds levels byte by byte, so they may be in any order. */
TAUTO_INLINE vb sum_of_levels(tauto_rounding rounding, vb a, vb b, const adding *sum) {
  vi y[4];
  TAUTO_UNROLL for (int q = 0; q < 4; q++) {
    if (rounding == TAUTO_ROUND_FLOAT32) {
      y[q] = vi_round(add_in_float32(a, q, &sum->a, add_in_float32(b, q, &sum->b, sum->constant)));
    } else {
      vi second = (lifted(b, q, &sum->b) ^ sum->subtracts) - sum->subtracts;
      y[q] = rescaled(TAUTO_ROUND_TWICE, lifted(a, q, &sum->a) + second, &sum->factors);
    }
  }
  return packed_levels(y, &sum->range);
}
