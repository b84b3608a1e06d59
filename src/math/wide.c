#include "math/wide.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "math/wide_exp.h"

double tauto_log(double x) {
  if (!(x > 0) || isinf(x)) return x == 0 ? -INFINITY : x > 0 ? x : NAN;
  int exponent;
  double m = frexp(x, &exponent);
  if (m < M_SQRT1_2) {
    m *= 2;
    exponent--;
  }
  double s = (m - 1) / (m + 1), sum = 0; /* log m = 2 artanh s */
  for (int n = 23; n >= 1; n -= 2) sum = 1.0 / n + sum * s * s;
  return exponent * TAUTO_WIDE_LN2_HIGH + (2 * s * sum + exponent * TAUTO_WIDE_LN2_LOW);
}

double tauto_log1p(double x) {
  double sum = 1 + x; /* the quotient makes up for this rounding */
  return sum == 1 ? x : isinf(sum) ? tauto_log(sum) : tauto_log(sum) * (x / (sum - 1));
}

double tauto_pow(double x, double y) {
  if (y == 0 || x == 1 || (x == -1 && isinf(y))) return 1;
  bool whole = y == floor(y), odd = whole && fabs(fmod(y, 2)) == 1;
  if (x < 0 && !whole && !isinf(x)) return NAN;
  double magnitude = 1, base = fabs(x);
  if (whole && fabs(y) <= 64) {
    for (int n = (int)fabs(y); n; n /= 2, base *= base)
      if (n % 2) magnitude *= base;
    if (y < 0) magnitude = 1 / magnitude;
  } else {
    magnitude = y == 0.5 ? sqrt(base) : tauto_exp(y * tauto_log(base));
  }
  return odd && signbit(x) ? -magnitude : magnitude;
}

/* ---- Circular functions ---- */

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

/* The bits of 2 / pi; the binary point follows the first word. */
static const uint64_t two_over_pi[] = {0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041,
                                       0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E,
                                       0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B,
                                       0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D,
                                       0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB,
                                       0xF0CFBC209AF4361D};

static uint64_t two_over_pi_bits(int first) {
  const uint64_t *words = two_over_pi + first / 64;
  return (uint64_t)(((uint128)words[0] << 64 | words[1]) >> (64 - first % 64));
}

/* Splits a finite, positive x into quarter turns and a rest of at most pi / 4. The product with 2 / pi is taken in
 * integers, and only of the bits that matter modulo 4, so the size of x costs no accuracy. */
static int quarter_turns(double x, double *rest) {
  *rest = x;
  if (x <= M_PI_4) return 0;
  int exponent;
  uint128 mantissa = (uint64_t)ldexp(frexp(x, &exponent), 53);
  int first = exponent - 53 + 62;
  uint128 turns = (mantissa * two_over_pi_bits(first) << 64) + mantissa * two_over_pi_bits(first + 64) +
                  (mantissa * two_over_pi_bits(first + 128) >> 64);
  *rest = (double)(int128)(turns << 2) * 0x1p-128 * M_PI_2;
  return (int)(((turns >> 125) + 1) / 2);
}

/* sin(x + quarters * pi / 2) for an x that is not negative, by Taylor's series. */
static double shifted_sin(double x, int quarters) {
  if (!isfinite(x)) return NAN;
  double r, sum = 1;
  quarters += quarter_turns(x, &r);
  for (int n = quarters % 2 ? 20 : 19; n >= 2; n -= 2) sum = 1 - sum * r * r / (n * (n - 1));
  return (quarters & 2 ? -sum : sum) * (quarters % 2 ? 1 : r);
}

double tauto_sin(double x) { return copysign(1, x) * shifted_sin(fabs(x), 0); }
double tauto_cos(double x) { return shifted_sin(fabs(x), 1); }
double tauto_tan(double x) { return tauto_sin(x) / tauto_cos(x); }

/* Euler's series, whose terms are all positive and at least halve. */
static double small_atan(double x) {
  double square = x * x, ratio = square / (1 + square), sum = 1;
  for (int n = 112; n >= 2; n -= 2) sum = 1 + sum * ratio * n / (n + 1);
  return x * sum / (1 + square);
}

double tauto_atan(double x) { return fabs(x) > 1 ? copysign(M_PI_2, x) - small_atan(1 / x) : small_atan(x); }
double tauto_asin(double x) { return tauto_atan(x / sqrt((1 - x) * (1 + x))); }
double tauto_acos(double x) { return 2 * tauto_atan(sqrt((1 - x) / (1 + x))); }

/* ---- Hyperbolic functions ---- */

/* Above this, one of exp(x) and exp(-x) is lost beside the other. */
static const double lopsided = 20;

/* Finite even where exp(x) is not quite. */
static double half_exp(double x) {
  double root = tauto_exp(x / 2);
  return root / 2 * root;
}

double tauto_sinh(double x) {
  if (fabs(x) > lopsided) return copysign(half_exp(fabs(x)), x);
  double e = tauto_expm1(fabs(x));
  return copysign((e + e / (e + 1)) / 2, x);
}

double tauto_cosh(double x) { return fabs(x) > lopsided ? half_exp(fabs(x)) : (tauto_exp(x) + tauto_exp(-x)) / 2; }

/* Above this, 1 is lost beside x * x. */
static const double vast = 0x1p28;

double tauto_asinh(double x) {
  double a = fabs(x);
  return copysign(a > vast ? tauto_log(a) + M_LN2 : tauto_log1p(a + a * a / (1 + sqrt(1 + a * a))), x);
}

double tauto_acosh(double x) {
  if (x < 1) return NAN;
  return x > vast ? tauto_log(x) + M_LN2 : tauto_log1p(x - 1 + sqrt((x - 1) * (x + 1)));
}

double tauto_atanh(double x) { return copysign(tauto_log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x); }
