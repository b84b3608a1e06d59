/* The functions of one level. Each becomes a table, which is filled by the arithmetic of TFLite's kernel. */
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"
#include "math/wide.h"
#include "math/wide_exp.h"
#include "ops/quantized/fixed_point.h"

/* Any level beyond these is clamped anyway. NaN takes the lowest. */
static int64_t whole(float level) { return (int64_t)fminf(fmaxf(level, -0x1p20F), 0x1p20F); }

/* ---- Those that the kernels work out in float32 ---- */

static float tanh_gelu(float x) {
  const float root_of_two_over_pi = 0.7978845608028654F, cubic = 0.044715F;
  return 0.5F * x * (1 + (float)tauto_tanh(root_of_two_over_pi * (x + cubic * x * x * x)));
}

static double in_float32(double argument, const void *context) {
  const tauto_quantized_attrs *attrs = context;
  float x = (float)argument, step = (float)attrs->y.scale;
  switch (attrs->function) {
    case TAUTO_TABLE_ELU: return x < 0 ? (float)tauto_expm1(x) : x;
    case TAUTO_TABLE_EXP: return (float)tauto_exp(x);
    case TAUTO_TABLE_GELU: return 0.5F * x * (float)tauto_erfc(x * -0.7071067811865476F);
    case TAUTO_TABLE_GELU_TANH: return tanh_gelu(x);
    case TAUTO_TABLE_LOG: return x > 0 ? (float)tauto_log(x) : (float)(attrs->low - attrs->y.zero) * step;
    case TAUTO_TABLE_RSQRT: return x > 0 ? 1 / sqrtf(x) : (float)attrs->high * step;
    case TAUTO_TABLE_SIGMOID: return 1 / (1 + (float)tauto_exp(-x));
    default: return (float)tauto_tanh(x);
  }
}

static float real_of(const tauto_quantized_attrs *attrs, int64_t level) {
  return (float)attrs->x.scale * (float)(level - attrs->x.zero);
}

static int64_t rounded_function(const tauto_quantized_attrs *attrs, const void *context, int64_t level) {
  return whole(roundf((float)in_float32(real_of(attrs, level), attrs) * (1 / (float)attrs->y.scale))) + attrs->y.zero;
}

static int64_t between_knots(const tauto_quantized_attrs *attrs, const void *knots, int64_t level) {
  return tauto_interpolate_knots(knots, level);
}

static int64_t square_root(const tauto_quantized_attrs *attrs, const void *context, int64_t level) {
  return whole(sqrtf(fmaxf(real_of(attrs, level), 0)) / (float)attrs->y.scale) + attrs->y.zero;
}

/* ---- Those in fixed point ---- */

static tauto_multiplier twice(double factor) { return tauto_multiplier_of(factor, TAUTO_RESCALE_TWICE); }

/* The context is the multipliers above and below zero. */
static int64_t two_slopes(const tauto_quantized_attrs *attrs, const void *multipliers, int64_t level) {
  int64_t x = level - attrs->x.zero;
  return tauto_rescale(attrs->function == TAUTO_TABLE_ABS && x < 0 ? -x : x,
                       (const tauto_multiplier *)multipliers + (x < 0)) +
         attrs->y.zero;
}

/* It takes x times a gate in 16 bits, where 3 is the whole range. */
static int64_t hard_swish(const tauto_quantized_attrs *attrs, const void *context, int64_t level) {
  enum { LIFT = 1 << 7, ONE = 1 << 15 };
  tauto_multiplier to_result = twice((float)attrs->x.scale / LIFT / (float)attrs->y.scale);
  tauto_multiplier to_gate = twice((float)attrs->x.scale / LIFT / (3.0F / ONE));
  int64_t x = (level - attrs->x.zero) * LIFT;
  int early = (int)tauto_max(to_gate.exponent - 1, 0);
  int64_t gate = tauto_fixed_mul(tauto_fixed_scale(x, early, 16), tauto_short_mantissa(&to_gate), 16);
  gate = (tauto_fixed_scale(gate, to_gate.exponent - early, 16) + ONE) >> 1;
  int64_t y = gate * tauto_fixed_mul(x, tauto_short_mantissa(&to_result), 16) / ONE;
  return tauto_fixed_scale(y, to_result.exponent, 16) + attrs->y.zero;
}

static int64_t inverse_root(const tauto_quantized_attrs *attrs, const void *context, int64_t level) {
  enum { FRACTION_BITS = 20 };
  if (level <= attrs->x.zero) return attrs->high;
  tauto_multiplier root = tauto_inverse_root(level - attrs->x.zero);
  tauto_multiplier to_result = twice(1.0 / (sqrtf((float)attrs->x.scale) * (float)attrs->y.scale));
  root.exponent += FRACTION_BITS;
  to_result.exponent -= FRACTION_BITS;
  return tauto_rescale(tauto_rescale(1, &root), &to_result) + attrs->y.zero;
}

/* TFLite Micro works these two out in Q4, where LiteRT fills a table in float32. */
static int64_t fixed_sigmoid_or_tanh(const tauto_quantized_attrs *attrs, const void *context, int64_t level) {
  enum { WHOLE = 4, FRACTION = 31 - WHOLE, SIGMOID_BITS = 8, TANH_BITS = 7 };
  tauto_multiplier to_fixed = twice(ldexp(attrs->x.scale, FRACTION));
  int64_t x = level - attrs->x.zero, reach = (int64_t)ldexp((1 << WHOLE) - 1, FRACTION - to_fixed.exponent);
  if (x <= -reach) return INT8_MIN;
  if (x >= reach) return INT8_MAX;
  x = tauto_rescale(x, &to_fixed);
  if (attrs->function == TAUTO_TABLE_TANH) return tauto_shift_half_away(tauto_fixed_tanh(x, WHOLE, 32), 31 - TANH_BITS);
  return tauto_shift_half_away(tauto_fixed_sigmoid(x, WHOLE, 32), 31 - SIGMOID_BITS) + INT8_MIN;
}

/* ---- The sigmoid and tanh of 16 bits, which share a table of the sigmoid ---- */

enum { SIGMOID_KNOTS = 256, KNOTS_IN_ONE = 24 };

typedef struct {
  int64_t knots[SIGMOID_KNOTS];
  int64_t multiplier; /* with the shift, it takes the input to steps of 1 / (3 * 4096) */
  int shift;
} wide_curve;

static double sigmoid_at(double knot) { return 0x1p16 / (1 + tauto_exp(-knot / KNOTS_IN_ONE)); }

static wide_curve wide_curve_for(const tauto_quantized_attrs *attrs) {
  wide_curve curve = {0};
  for (int i = 0; i < SIGMOID_KNOTS - 1; i++) /* each knot shares the error with the middle of its span */
    curve.knots[i] = llround(sigmoid_at(i) + (sigmoid_at(i + 0.5) - (sigmoid_at(i) + sigmoid_at(i + 1)) / 2) / 2);
  curve.knots[SIGMOID_KNOTS - 1] = UINT16_MAX;
  int exponent;
  double multiplier = fmin(attrs->x.scale * 3 * 4096, INT32_MAX);
  if (tauto_lite_is_power_of_two(attrs->x.scale, &exponent) &&
      (exponent == -12 || (exponent == -11 && attrs->function == TAUTO_TABLE_TANH)))
    multiplier = 3 << (exponent + 12);
  for (; multiplier <= INT16_MAX / 2.0 && curve.shift <= 30; curve.shift++) multiplier *= 2;
  curve.multiplier = (int64_t)multiplier;
  return curve;
}

static int64_t wide_sigmoid_or_tanh(const tauto_quantized_attrs *attrs, const void *context, int64_t level) {
  const wide_curve *curve = context;
  bool is_tanh = attrs->function == TAUTO_TABLE_TANH;
  int bits = is_tanh ? 8 : 9;
  int64_t x = tauto_shift_half_up(level * curve->multiplier, curve->shift), size = x < 0 ? -x : x, knot = size >> bits;
  int64_t y = (is_tanh ? UINT16_MAX : UINT16_MAX - 1) << bits;
  if (knot < SIGMOID_KNOTS - 1)
    y = (curve->knots[knot] << bits) + (size - (knot << bits)) * (curve->knots[knot + 1] - curve->knots[knot]);
  int64_t half = 1 << (15 + bits);
  if (is_tanh) return tauto_shift_half_up(x < 0 ? half - y - 1 : y - half, bits);
  return tauto_shift_half_up(x < 0 ? 2 * half - y - 1 : y, bits + 1);
}

/* ---- The operators ---- */

static void describe(lite_call *c, tauto_quantized_attrs *attrs) {
  switch (c->op->code) {
    case LITE_OP_ABS: attrs->function = TAUTO_TABLE_ABS; break;
    case LITE_OP_ELU: attrs->function = TAUTO_TABLE_ELU; break;
    case LITE_OP_EXP: attrs->function = TAUTO_TABLE_EXP; break;
    case LITE_OP_GELU:
      attrs->function = tauto_lite_byte(c, LITE_GELU_APPROXIMATE) ? TAUTO_TABLE_GELU_TANH : TAUTO_TABLE_GELU;
      break;
    case LITE_OP_HARD_SWISH: attrs->function = TAUTO_TABLE_HARD_SWISH; break;
    case LITE_OP_LEAKY_RELU:
      attrs->function = TAUTO_TABLE_LEAKY_RELU;
      attrs->slope = tauto_lite_float(c, LITE_LEAKY_RELU_ALPHA);
      break;
    case LITE_OP_LOG: attrs->function = TAUTO_TABLE_LOG; break;
    case LITE_OP_LOGISTIC: attrs->function = TAUTO_TABLE_SIGMOID; break;
    case LITE_OP_RELU: tauto_lite_clamp(attrs, 0, INFINITY); break;
    case LITE_OP_RELU6: tauto_lite_clamp(attrs, 0, 6); break;
    case LITE_OP_RELU_0_TO_1: tauto_lite_clamp(attrs, 0, 1); break;
    case LITE_OP_RELU_N1_TO_1: tauto_lite_clamp(attrs, -1, 1); break;
    case LITE_OP_RSQRT: attrs->function = TAUTO_TABLE_RSQRT; break;
    case LITE_OP_SQRT: attrs->function = TAUTO_TABLE_SQRT; break;
    default: attrs->function = TAUTO_TABLE_TANH;
  }
}

static tauto_value *wide_table(lite_call *c, const tauto_quantized_attrs *attrs) {
  if (attrs->function == TAUTO_TABLE_HARD_SWISH || attrs->function == TAUTO_TABLE_ELU)
    return LITE_REFUSE(c, "of int16");
  if (attrs->function == TAUTO_TABLE_SIGMOID || attrs->function == TAUTO_TABLE_TANH) {
    wide_curve curve = wide_curve_for(attrs);
    return tauto_lite_table(c, attrs, wide_sigmoid_or_tanh, &curve);
  }
  tauto_knots knots;
  tauto_fit_knots(
      &(tauto_knot_fit){.function = in_float32, .context = attrs, .x = attrs->x, .y = attrs->y, .in_float32 = true},
      &knots);
  return tauto_lite_table(c, attrs, between_knots, &knots);
}

static tauto_value *table_for(lite_call *c, const tauto_quantized_attrs *attrs) {
  if (attrs->function == TAUTO_TABLE_ABS || attrs->function == TAUTO_TABLE_LEAKY_RELU) {
    tauto_multiplier slopes[] = {twice(attrs->x.scale / attrs->y.scale),
                                 twice(attrs->x.scale * attrs->slope / attrs->y.scale)};
    return tauto_lite_table(c, attrs, two_slopes, slopes);
  }
  if (attrs->function == TAUTO_TABLE_SQRT) return tauto_lite_table(c, attrs, square_root, NULL);
  if (attrs->to == TAUTO_INT16) return wide_table(c, attrs);
  if (c->r->rounds_like_micro && attrs->to == TAUTO_INT8 &&
      (attrs->function == TAUTO_TABLE_SIGMOID || attrs->function == TAUTO_TABLE_TANH))
    return tauto_lite_table(c, attrs, fixed_sigmoid_or_tanh, NULL);
  return tauto_lite_table(c, attrs,
                          attrs->function == TAUTO_TABLE_HARD_SWISH ? hard_swish
                          : attrs->function == TAUTO_TABLE_RSQRT    ? inverse_root
                                                                    : rounded_function,
                          NULL);
}

tauto_value *tauto_lite_quantized_function(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  describe(c, &attrs);
  if (attrs.function != TAUTO_TABLE_IDENTITY)
    return EMIT_ATTRS(c->b, quantized_function, &attrs, c->in[0], table_for(c, &attrs));
  return EMIT_ATTRS(c->b, rescale, &attrs, c->in[0]);
}

static int64_t rescaled_in_float32(const tauto_quantized_attrs *attrs, const void *context, int64_t level) {
  float factor = (float)attrs->x.scale * (1 / (float)attrs->y.scale);
  return whole(roundf((float)level * factor - (float)attrs->x.zero * factor)) + attrs->y.zero;
}

/* Only the kernel for uint8 takes parts that have other scales than the whole. */
tauto_value *tauto_lite_quantized_concat(lite_call *c) {
  if (tauto_lite_byte(c, c->op->activation)) return LITE_REFUSE(c, "with a fused activation");
  for (int i = 0; c->out_type == TAUTO_UINT8 && i < c->in_count; i++) {
    if (!c->in[i]) continue;
    tauto_quantized_attrs attrs = tauto_lite_levels(c, i);
    if (attrs.x.scale != attrs.y.scale || attrs.x.zero != attrs.y.zero)
      c->in[i] = EMIT_ATTRS(c->b, quantized_function, &attrs, c->in[i],
                            tauto_lite_table(c, &attrs, rescaled_in_float32, NULL));
  }
  return tauto_lite_read_plainly(c);
}
