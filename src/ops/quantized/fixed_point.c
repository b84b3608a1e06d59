#include "ops/quantized/fixed_point.h"

tauto_multiplier tauto_multiplier_of(double factor, tauto_rescale_rule rule) {
  if (rule == TAUTO_RESCALE_FLOAT32) return (tauto_multiplier){.factor = factor, .rule = rule};
  /* Under the other rules, a sum of 48 bits times the factor must fit in 64. */
  double most = rule == TAUTO_RESCALE_TWICE ? INT32_MAX : 0x1p14;
  tauto_multiplier m = {.factor = fmax(fmin(factor, most), -most), .rule = rule};
  m.mantissa = llround(ldexp(frexp(m.factor, &m.exponent), 31));
  if (m.mantissa > INT32_MAX) m.mantissa /= 2, m.exponent++;
  if (m.exponent < -31) m.mantissa = m.exponent = 0;
  return m;
}

tauto_multiplier tauto_result_multiplier(const tauto_quantized_attrs *attrs, double other) {
  bool narrow = attrs->factor_in_float32 || attrs->rescale == TAUTO_RESCALE_FLOAT32;
  double factor = narrow ? tauto_float_factor(attrs, other) : attrs->x.scale * other / attrs->y.scale;
  return tauto_multiplier_of(factor, (tauto_rescale_rule)attrs->rescale);
}

/* ---- Functions ---- */

/* A constant is rounded to 32 bits first, whatever the width. */
static int64_t constant(double real, int whole, int bits) {
  return tauto_shift_half_away((int64_t)(real * (double)((int64_t)1 << (31 - whole)) + (real < 0 ? -0.5 : 0.5)),
                               32 - bits);
}

/* Q0 has no 1, and takes the number just below it. */
static int64_t almost_one(int bits) { return ((int64_t)1 << (bits - 1)) - 1; }

/* Taylor's series around -1/8, for an x in Q0 from -1/4 up to 0. */
static int64_t exp_near_zero(int64_t x, int bits) {
  int64_t at_centre = constant(0.8824969025845955, 0, bits), d = x + constant(0.125, 0, bits);
  int64_t square = tauto_fixed_mul(d, d, bits), cube = tauto_fixed_mul(square, d, bits);
  int64_t terms = tauto_shift_half_away(tauto_fixed_mul(square, square, bits), 2) + cube;
  terms = tauto_shift_half_away(tauto_fixed_mul(terms, constant(1.0 / 3, 0, bits), bits) + square, 1) + d;
  return tauto_saturate(at_centre + tauto_fixed_mul(at_centre, terms, bits), bits);
}

int64_t tauto_fixed_exp(int64_t x, int whole, int bits) {
  /* These are exp(-1/4), exp(-1/2), exp(-1) and so on: one for each bit of a number of quarters. */
  static const double factors[] = {0.7788007830714049,  0.6065306597126334,    0.36787944117144233,  0.1353352832366127,
                                   0.01831563888873418, 3.3546262790251185e-4, 1.1253517471925912e-7};
  if (x == 0) return almost_one(bits);
  int64_t quarter = (int64_t)1 << (bits - 3 - whole), rest = tauto_floor_mod(x, quarter) - quarter;
  int64_t quarters = (rest - x) / quarter, y = exp_near_zero(tauto_fixed_scale(rest, whole, bits), bits);
  if (quarters >> TAUTO_COUNT(factors)) return 0;
  for (size_t bit = 0; bit < TAUTO_COUNT(factors); bit++)
    if (quarters >> bit & 1) y = tauto_fixed_mul(y, constant(factors[bit], 0, bits), bits);
  return y;
}

/* 2 / (1 + x) in Q2, by three of Newton's steps from the best straight line. */
static int64_t twice_reciprocal(int64_t x, int bits) {
  int64_t half = tauto_shift_half_away(x + almost_one(bits), 1);
  int64_t y = constant(48.0 / 17, 2, bits) + tauto_fixed_mul(half, constant(-32.0 / 17, 2, bits), bits);
  for (int step = 0; step < 3; step++) {
    int64_t error = constant(1, 2, bits) - tauto_fixed_mul(half, y, bits);
    y += tauto_fixed_scale(tauto_fixed_mul(y, error, bits), 2, bits);
  }
  return y;
}

int64_t tauto_fixed_reciprocal(int64_t x, int bits) { return tauto_fixed_scale(twice_reciprocal(x, bits), 1, bits); }

int64_t tauto_fixed_sigmoid(int64_t x, int whole, int bits) {
  if (x == 0) return constant(0.5, 0, bits);
  int64_t y = tauto_fixed_reciprocal(tauto_fixed_exp(x < 0 ? x : -x, whole, bits), bits);
  return x > 0 ? y : almost_one(bits) - y;
}

int64_t tauto_fixed_tanh(int64_t x, int whole, int bits) {
  if (x == 0) return 0;
  int64_t y = twice_reciprocal(tauto_fixed_exp(x < 0 ? x : -x, whole + 1, bits), bits);
  y = tauto_fixed_scale(y - constant(1, 2, bits), 2, bits);
  return x > 0 ? y : -y;
}

static int64_t mul32(int64_t a, int64_t b) { return tauto_fixed_mul(a, b, 32); }

/* How far a positive 32-bit number can be shifted to the left. */
static int headroom(int64_t x) { return __builtin_clz((uint32_t)x) - 1; }

static const double root_of_half = 0.7071067811865476, fourth_root_of_two = 1.189207115002721;

/* Splits x into a power of the root of 2 and a rest near 2^(-1/4), whose logarithm is a rational function. */
int64_t tauto_fixed_log(int64_t x, int whole, int result_whole) {
  int sum_whole = result_whole + 1;
  int64_t root = constant(root_of_half, 0, 32), centre = constant(1 / fourth_root_of_two, 0, 32);
  int own = headroom(x), shrunk = headroom(mul32(x, root));
  int64_t rest =
      tauto_min(tauto_fixed_scale(mul32(tauto_fixed_scale(x, own, 32), root), 1, 32), tauto_fixed_scale(x, shrunk, 32));
  int64_t power = constant(fmax(whole - own - 0.75, whole - shrunk - 0.25), sum_whole, 32);
  int64_t mean = tauto_shift_half_away(rest + centre, 1), d = 2 * (rest - centre), square = mul32(d, d);
  int64_t above = mul32(d, rest) + mul32(mul32(d, square), constant(fourth_root_of_two * 11 / 240, 0, 32));
  int64_t below = constant(2 / fourth_root_of_two - fourth_root_of_two, 0, 32) + d +
                  mul32(constant(fourth_root_of_two / 20, 0, 32), square);
  below = mul32(mean, below) + mul32(constant(fourth_root_of_two / 4, 0, 32), d);
  int64_t sum = mul32(power, constant(0.6931471805599453, 0, 32)) +
                mul32(tauto_shift_half_away(above, sum_whole), tauto_fixed_reciprocal(below, 32));
  return tauto_fixed_scale(sum, 1, 32);
}

/* Brings x between 2^27 and 2^29 by powers of 4, and takes five of Newton's steps in Q3. */
tauto_multiplier tauto_inverse_root(int64_t x) {
  if (x <= 1) return (tauto_multiplier){.mantissa = INT32_MAX};
  int exponent = -11;
  for (; x >= 1 << 29; x /= 4) exponent--;
  for (; x < 1 << 27; x *= 4) exponent++;
  int64_t half = tauto_shift_half_away(x >> 1, 1), y = constant(1, 3, 32);
  for (int step = 0; step < 5; step++) {
    int64_t cube = tauto_fixed_scale(mul32(mul32(y, y), y), 6, 32);
    y = tauto_fixed_scale(mul32(constant(1.5, 3, 32), y) - mul32(half, cube), 3, 32);
  }
  y = mul32(y, constant(root_of_half, 0, 32));
  return exponent > 0 ? (tauto_multiplier){.mantissa = y << exponent}
                      : (tauto_multiplier){.mantissa = y, .exponent = exponent};
}

/* ---- Knots ---- */

static double in_precision(const tauto_knot_fit *fit, double x) { return fit->in_float32 ? (float)x : x; }

static double real_at(const tauto_knot_fit *fit, tauto_quantization quantization, int64_t level) {
  return in_precision(fit, quantization.scale * (double)(level - quantization.zero));
}

/* The function's value in levels, not yet rounded. */
static double sample(const tauto_knot_fit *fit, double x) {
  double range = in_precision(fit, real_at(fit, fit->y, INT16_MAX) - real_at(fit, fit->y, INT16_MIN));
  return in_precision(fit, fit->function(x, fit->context) * in_precision(fit, 0x1p16 / range));
}

static int16_t knot_of(double level) { return (int16_t)fmin(fmax(level, INT16_MIN), INT16_MAX); }

void tauto_fit_knots(const tauto_knot_fit *fit, tauto_knots *knots) {
  double first = real_at(fit, fit->x, INT16_MIN), last = real_at(fit, fit->x, INT16_MAX);
  double span = in_precision(fit, last - first) / TAUTO_KNOT_SPANS, x = first;
  for (int i = 0; i < TAUTO_KNOT_SPANS; i++) {
    double next = in_precision(fit, first + in_precision(fit, (i + 1) * span)), level = round(sample(fit, x));
    double on_line = round(in_precision(fit, sample(fit, next) + level) / 2);
    double error = in_precision(fit, on_line - round(sample(fit, in_precision(fit, x + span / 2))));
    knots->at[i] = knot_of(level - round(error / 2));
    x = next;
  }
  knots->at[TAUTO_KNOT_SPANS] = knot_of(round(sample(fit, last)));
}

/* The slope and the result wrap around, as in TFLite. */
int64_t tauto_interpolate_knots(const tauto_knots *knots, int64_t x) {
  const int16_t *knot = knots->at + ((x - INT16_MIN) >> TAUTO_KNOT_SHIFT);
  int64_t slope = (int16_t)(knot[1] - knot[0]);
  return (int16_t)(knot[0] + tauto_shift_half_up(slope * tauto_floor_mod(x, 1 << TAUTO_KNOT_SHIFT), TAUTO_KNOT_SHIFT));
}
