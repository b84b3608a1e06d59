#include "math/wide.h"

#include <math.h>
#include <stdbool.h>

/* ln 2 in two parts; the first has 32 bits, so its product with an exponent is exact. */
static const double ln2_high = 0x1.62e42fee00000p-1, ln2_low = 0x1.a39ef35793c76p-33;

/* Taylor's series, for |r| <= ln 2 / 2. */
static double small_expm1(double r) {
  double sum = 1;
  for (int n = 14; n >= 2; n--) sum = 1 + sum * r / n;
  return sum * r;
}

double tauto_exp(double x) {
  if (!(fabs(x) < 746)) return isnan(x) ? x : x > 0 ? INFINITY : 0;
  double k = nearbyint(x * M_LOG2E);
  return ldexp(1 + small_expm1(x - k * ln2_high - k * ln2_low), (int)k);
}

double tauto_expm1(double x) { return fabs(x) <= M_LN2 / 2 ? small_expm1(x) : tauto_exp(x) - 1; }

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
  return exponent * ln2_high + (2 * s * sum + exponent * ln2_low);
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

double tauto_tanh(double x) {
  if (fabs(x) > 20) return copysign(1, x);
  double e = tauto_expm1(2 * fabs(x));
  return copysign(e / (e + 2), x);
}

/* Below this the series is used, and above it the continued fraction. */
static const double erf_switch = 1;

double tauto_erf(double x) {
  if (fabs(x) > erf_switch) return copysign(1 - tauto_erfc(fabs(x)), x);
  double sum = 1;
  for (int n = 20; n >= 1; n--) sum = 1 + sum * 2 * x * x / (2 * n + 1);
  return M_2_SQRTPI * tauto_exp(-x * x) * x * sum;
}

double tauto_erfc(double x) {
  if (x < -erf_switch) return 2 - tauto_erfc(-x);
  if (!(x > erf_switch)) return 1 - tauto_erf(x);
  if (x > 28) return 0;
  double fraction = x, square = x * x;
  for (int n = 12 + (int)(240 / square); n >= 1; n--) fraction = x + 0.5 * n / fraction;
  return M_2_SQRTPI / 2 * tauto_exp(-square) * (1 - fma(x, x, -square)) / fraction;
}
