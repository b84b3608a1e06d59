/* The float64 functions that networks apply to whole tensors. They are inline and have no branches, so that a loop over
 * them vectorises. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

/* ln 2 in two parts; the first has 32 bits, so its product with an exponent is exact. */
#define TAUTO_WIDE_LN2_HIGH 0x1.62e42fee00000p-1
#define TAUTO_WIDE_LN2_LOW 0x1.a39ef35793c76p-33
/* Adding this rounds a small number to a whole one, which then stands in the lowest bits of the sum. */
#define TAUTO_WIDE_ROUNDER 0x1.8p52

#define TAUTO_WIDE_INLINE static inline __attribute__((always_inline)) double

/* Horner's rule as four chains in x^4, which a processor works on side by side. The highest power's factor comes first,
 * and `count` is a multiple of four. */
TAUTO_WIDE_INLINE tauto_wide_polynomial(const double *factors, size_t count, double x) {
  double square = x * x, fourth = square * square, a = factors[0], b = factors[1], c = factors[2], d = factors[3];
  _Pragma("GCC unroll 8") for (size_t i = 4; i < count; i += 4) {
    a = a * fourth + factors[i], b = b * fourth + factors[i + 1];
    c = c * fourth + factors[i + 2], d = d * fourth + factors[i + 3];
  }
  return (a * x + b) * square + (c * x + d);
}

/* Taylor's series, for |r| <= ln 2 / 2. */
TAUTO_WIDE_INLINE tauto_small_expm1(double r) {
  static const double factors[] = {1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800,
                                   1.0 / 362880,     1.0 / 40320,     1.0 / 5040,     1.0 / 720,
                                   1.0 / 120,        1.0 / 24,        1.0 / 6,        1.0 / 2};
  return (tauto_wide_polynomial(factors, sizeof factors / sizeof *factors, r) * r + 1) * r;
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

TAUTO_WIDE_INLINE tauto_expm1(double x) {
  double near = tauto_small_expm1(x), far = tauto_exp(x) - 1;
  return fabs(x) <= M_LN2 / 2 ? near : far;
}

TAUTO_WIDE_INLINE tauto_tanh(double x) {
  double e = tauto_expm1(2 * (fabs(x) > 20 ? 20 : fabs(x)));
  return copysign(e / (e + 2), x);
}

/* (1 + 2a) exp(a^2) erfc(a) is nearly constant. The polynomial is its Chebyshev fit in (a - 4) / (a + 4), good to 2e-18
 * for a from 0 to 28, where erfc has vanished. */
TAUTO_WIDE_INLINE tauto_erfc(double x) {
  static const double factors[] = {
      0x1.5b62d008c2d94p-30,  0x1.00cd8e2f991c3p-29,  -0x1.e432644b5660ap-27, -0x1.353a87be1712dp-26,
      0x1.d8b4353ca5555p-24,  0x1.40eafd5947706p-24,  -0x1.bb2bbabb02ec5p-21, 0x1.3b713b970cad2p-22,
      0x1.7f2d5af276b00p-18,  -0x1.788ca4d342b82p-17, -0x1.9959f4cc5a01cp-16, 0x1.3be068698b9ccp-13,
      -0x1.a1df1e2a70512p-13, -0x1.8d4a9c3d62797p-11, 0x1.49c6727af5d87p-8,   -0x1.096238828c1cbp-6,
      0x1.3079edf6aa5a8p-5,   -0x1.0fb06dfe56142p-4,  0x1.7fee004e112c3p-4,   -0x1.9ddb23c3e8874p-4,
      0x1.16ecefcfa540ep-4,   0x1.f7f5df66fd6a7p-7,   -0x1.1df1ad154a28fp-3,  0x1.3ba5916e9fd7fp+0};
  double a = fabs(x) > 28 ? 28 : fabs(x), square = a * a;
  /* The exponential would magnify the square's rounding. The square of a's upper half is exact, and reveals that. */
  double spread = a * (0x1p27 + 1), upper = spread - (spread - a);
  double lost = (upper * upper - square) + (a - upper) * (a + upper);
  double scaled = tauto_wide_polynomial(factors, sizeof factors / sizeof *factors, (a - 4) / (a + 4)) / (1 + 2 * a);
  double tail = (scaled - scaled * lost) * tauto_exp(-square);
  return x < 0 ? 2 - tail : tail;
}

/* Taylor's series takes over near zero, where the difference from erfc would lose its digits. */
TAUTO_WIDE_INLINE tauto_erf(double x) {
  static const double factors[] = {1.0 / 11975040000, -1.0 / 918086400, 1.0 / 76204800, -1.0 / 6894720,
                                   1.0 / 685440,      -1.0 / 75600,     1.0 / 9360,     -1.0 / 1320,
                                   1.0 / 216,         -1.0 / 42,        1.0 / 10,       -1.0 / 3};
  double series =
      M_2_SQRTPI * (tauto_wide_polynomial(factors, sizeof factors / sizeof *factors, x * x) * (x * x) + 1) * x;
  double far = copysign(1 - tauto_erfc(fabs(x)), x);
  return fabs(x) < 0.5 ? series : far;
}
