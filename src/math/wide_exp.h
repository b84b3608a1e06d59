/* The float64 functions that networks apply to whole tensors. They are inline and have no branches, so that a loop over
 * them vectorises. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/numbers.h"

/* ln 2 in two parts; the first has 32 bits, so its product with an exponent is exact. */
#define TAUTO_WIDE_LN2_HIGH 0x1.62e42fee00000p-1
#define TAUTO_WIDE_LN2_LOW 0x1.a39ef35793c76p-33
/* Adding this rounds a small number to a whole one, which then stands in the lowest bits of the sum. */
#define TAUTO_WIDE_ROUNDER 0x1.8p52

#define TAUTO_WIDE_INLINE static inline __attribute__((always_inline)) double

/* Horner's rule; the highest power's factor comes first. */
TAUTO_WIDE_INLINE tauto_wide_polynomial(const double *factors, size_t count, double x) {
  double sum = factors[0];
  _Pragma("GCC unroll 32") for (size_t i = 1; i < count; i++) sum = sum * x + factors[i];
  return sum;
}

/* Taylor's series, for |r| <= ln 2 / 2. */
TAUTO_WIDE_INLINE tauto_small_expm1(double r) {
  static const double factors[] = {
      1.0 / 87178291200, 1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
      1.0 / 5040,        1.0 / 720,        1.0 / 120,       1.0 / 24,       1.0 / 6,       1.0 / 2,      1};
  return tauto_wide_polynomial(factors, TAUTO_COUNT(factors), r) * r;
}

/* For a whole exponent whose power is a normal number. */
TAUTO_WIDE_INLINE tauto_wide_power_of_two(double exponent) {
  double biased = exponent + (TAUTO_WIDE_ROUNDER + 1023), power;
  uint64_t bits;
  memcpy(&bits, &biased, sizeof bits);
  bits <<= 52;
  memcpy(&power, &bits, sizeof power);
  return power;
}

/* The power of two is applied in halves, of which only the second can round or overflow. */
TAUTO_WIDE_INLINE tauto_exp(double x) {
  x = x < -746 ? -746 : x;
  x = x > 746 ? 746 : x;
  double k = x * M_LOG2E + TAUTO_WIDE_ROUNDER - TAUTO_WIDE_ROUNDER,
         half = k / 2 + TAUTO_WIDE_ROUNDER - TAUTO_WIDE_ROUNDER;
  double y = 1 + tauto_small_expm1(x - k * TAUTO_WIDE_LN2_HIGH - k * TAUTO_WIDE_LN2_LOW);
  return y * tauto_wide_power_of_two(half) * tauto_wide_power_of_two(k - half);
}

/* (1 + 2a) exp(a^2) erfc(a) is nearly constant. The polynomial is its Chebyshev fit in (a - 4) / (a + 4), good to 2e-17
 * for a from 0 to 28, where erfc has vanished. */
TAUTO_WIDE_INLINE tauto_erfc(double x) {
  static const double factors[] = {
      -0x1.f47207b168acdp-30, -0x1.d5bb4c6d5b92dp-27, -0x1.09198a32cd9a9p-27, 0x1.ef6c0c38d1a2bp-24,
      0x1.0d535fce28f99p-24,  -0x1.c05fc977974eap-21, 0x1.4392983419eddp-22,  0x1.7fb88e391a9fep-18,
      -0x1.78a43458cca4bp-17, -0x1.996ad056e530bp-16, 0x1.3be0b393ee921p-13,  -0x1.a1de7c6e9ac9cp-13,
      -0x1.8d4a9dc0d22f3p-11, 0x1.49c671893963fp-8,   -0x1.0962388367b2fp-6,  0x1.3079edfa1033fp-5,
      -0x1.0fb06dfe46987p-4,  0x1.7fee004df6263p-4,   -0x1.9ddb23c3e98a6p-4,  0x1.16ecefcfa6077p-4,
      0x1.f7f5df66fd951p-7,   -0x1.1df1ad154a29cp-3,  0x1.3ba5916e9fd7fp+0};
  double a = fabs(x) > 28 ? 28 : fabs(x), square = a * a;
  /* The exponential would magnify the square's rounding. The square of a's upper half is exact, and reveals that. */
  double spread = a * (0x1p27 + 1), upper = spread - (spread - a);
  double lost = (upper * upper - square) + (a - upper) * (a + upper);
  double scaled = tauto_wide_polynomial(factors, TAUTO_COUNT(factors), (a - 4) / (a + 4)) / (1 + 2 * a);
  double tail = (scaled - scaled * lost) * tauto_exp(-square);
  return x < 0 ? 2 - tail : tail;
}

/* Taylor's series takes over near zero, where the difference from erfc would lose its digits. */
TAUTO_WIDE_INLINE tauto_erf(double x) {
  static const double factors[] = {1.0 / 11975040000,
                                   -1.0 / 918086400,
                                   1.0 / 76204800,
                                   -1.0 / 6894720,
                                   1.0 / 685440,
                                   -1.0 / 75600,
                                   1.0 / 9360,
                                   -1.0 / 1320,
                                   1.0 / 216,
                                   -1.0 / 42,
                                   1.0 / 10,
                                   -1.0 / 3,
                                   1};
  double series = M_2_SQRTPI * tauto_wide_polynomial(factors, TAUTO_COUNT(factors), x * x) * x;
  double far = copysign(1 - tauto_erfc(fabs(x)), x);
  return fabs(x) < 0.5 ? series : far;
}
