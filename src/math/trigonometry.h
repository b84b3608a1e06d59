/* The circular and hyperbolic functions in float32 and their inverses, in the manner of elementary.h, which has tanh.
 */
#pragma once

#include <stdbool.h>

#include "math/elementary.h"
#include "math/wide.h"

/* Returns x with its sign turned wherever `sign` is negative. */
TAUTO_INLINE vf vf_times_sign(vf x, vf sign) { return vf_of_bits(vf_bits(x) ^ (vf_bits(sign) & 0x80000000U)); }

#ifndef TAUTO_FOR_CUDA /* huge angles go to the host's float64 functions */
/* The largest angle that is reduced here. The first part of pi / 2 has 33 bits, so its product with so many quarter
 * turns is exact. */
#define TAUTO_NEAR_ANGLE 0x1p20F

/* Returns what is left of an angle after the nearest number of quarter turns. */
TAUTO_INLINE vf vf_reduce_angle(vf x, vu *quarters) {
  vd angle = TAUTO_CONVERT(vf_if_less(vf_abs(x), vf_splat(TAUTO_NEAR_ANGLE), x, vf_splat(0)), vd);
  vd turns = angle * M_2_PI + 0x1.8p52 - 0x1.8p52;
  *quarters = (vu)TAUTO_CONVERT(turns, vi);
  return TAUTO_CONVERT(angle - turns * 0x1.921fb544p0 - turns * 0x1.0b4611a626331p-34, vf);
}

/* Replaces the results y for the angles that are too large, or NaN. */
TAUTO_INLINE vf vf_with_far_angles(vf y, vf x, double (*function)(double)) {
  vi far = ~(vf_abs(x) < TAUTO_NEAR_ANGLE);
  if (!vi_any(far)) return y;
  for (int lane = 0; lane < TAUTO_LANES; lane++)
    if (far[lane]) y[lane] = (float)function(x[lane]);
  return y;
}

TAUTO_INLINE vf vf_sine(vf x, bool cosine) {
  vu quarters;
  vf r = vf_reduce_angle(x, &quarters), z = vf_normal_square(r);
  quarters += (uint32_t)cosine;
  vf odd = r * VF_POLYNOMIAL(z, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1);
  vf even = VF_POLYNOMIAL(z, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1);
  vf y = vf_times_sign(vf_select((quarters & 1) != 0, even, odd), vf_of_bits(quarters << 30));
  return vf_with_far_angles(y, x, cosine ? tauto_cos : tauto_sin);
}

TAUTO_INLINE vf vf_tan(vf x) {
  vu quarters;
  vf r = vf_reduce_angle(x, &quarters);
  vf y = r * VF_POLYNOMIAL(vf_normal_square(r), 0.00948633067F, 0.00293962611F, 0.0245498605F, 0.0533752218F,
                           0.133392721F, 0.333331376F, 1);
  return vf_with_far_angles(vf_select((quarters & 1) != 0, -1 / y, y), x, tauto_tan);
}
#endif

/* Beyond 1 it is pi / 2 - atan(1 / x). */
TAUTO_INLINE vf vf_atan(vf x) {
  vf size = vf_min(vf_splat(0x1p30F), vf_abs(x)), t = vf_if_less(size, vf_splat(1), size, 1 / size);
  vf y = t * VF_POLYNOMIAL(vf_normal_square(t), 0.00292069069F, -0.0163679216F, 0.0432118513F, -0.0755221322F,
                           0.106660046F, -0.142110556F, 0.199937731F, -0.333331525F, 1);
  return vf_with_sign(vf_if_less(size, vf_splat(1), y, (float)M_PI_2 - y), x);
}

/* Returns asin(|x|) up to 1/2, and beyond that acos(|x|) / 2, which is the arcsine of sqrt((1 - |x|) / 2). */
TAUTO_INLINE vf vf_reduced_asin(vf size) {
  vf rest = (1 - size) * 0.5F, half = vf_splat(0.5F), z = vf_if_less(size, half, vf_normal_square(size), rest);
  return vf_if_less(size, half, size, vf_sqrt(rest)) *
         VF_POLYNOMIAL(z, 0.0422185436F, 0.0241476167F, 0.045477096F, 0.0749524161F, 0.166667536F, 1);
}

TAUTO_INLINE vf vf_asin(vf x) {
  vf size = vf_abs(x), y = vf_reduced_asin(size);
  return vf_times_sign(vf_if_less(size, vf_splat(0.5F), y, (float)M_PI_2 - 2 * y), x);
}

TAUTO_INLINE vf vf_acos(vf x) {
  vf size = vf_abs(x), y = vf_reduced_asin(size), far = vf_if_less(x, vf_splat(0), (float)M_PI - 2 * y, 2 * y);
  return vf_if_less(size, vf_splat(0.5F), (float)M_PI_2 - vf_times_sign(y, x), far);
}

/* Returns (exp(size) + sign * exp(-size)) / 2. */
TAUTO_INLINE vf vf_hyperbolic(vf size, float sign) {
  vf half = vf_scaled_exp(size, 0.5F);
  return half + sign * 0.25F / vf_min(vf_splat(0x1p30F), half);
}

TAUTO_INLINE vf vf_cosh(vf x) { return vf_hyperbolic(vf_abs(x), 1); }

/* Near 0 the exponentials would cancel, so there it is Taylor's series. */
TAUTO_INLINE vf vf_sinh(vf x) {
  vf size = vf_abs(x);
  vf series =
      VF_POLYNOMIAL(vf_normal_square(size), 1.0F / 39916800, 1.0F / 362880, 1.0F / 5040, 1.0F / 120, 1.0F / 6, 1);
  return vf_with_sign(vf_if_less(size, vf_splat(1.25F), size * series, vf_hyperbolic(size, -1)), x);
}

/* Returns log(1 + excess), or log(2 x) for an x so large that the excess may have overflowed. */
TAUTO_INLINE vf vf_area(vf x, vf excess) {
  return vf_if_less(x, vf_splat(0x1p12F), vf_log1p(excess), vf_log(x) + (float)M_LN2);
}

TAUTO_INLINE vf vf_asinh(vf x) {
  vf size = vf_abs(x), share = size / (1 + vf_sqrt(vf_fma(size, size, vf_splat(1))));
  return vf_with_sign(vf_area(size, vf_fma(size, share, size)), x);
}

TAUTO_INLINE vf vf_acosh(vf x) {
  vf t = x - 1;
  return vf_if_less(x, vf_splat(1), vf_splat(NAN), vf_area(x, t + vf_sqrt(vf_fma(t, t, t + t))));
}

TAUTO_INLINE vf vf_atanh(vf x) {
  vf size = vf_abs(x), y = vf_log1p((size + size) / (1 - size)) * 0.5F;
  y = vf_if_less(size, vf_splat(1), y, vf_select(size == 1, vf_splat(INFINITY), vf_splat(NAN)));
  return vf_with_sign(y, x);
}
