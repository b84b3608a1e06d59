/* The softmax, its logarithm and the L2 normalisation of levels, along the last axis and in fixed point. */
#include "math/wide_exp.h"
#include "ops/core/ranges.h"
#include "ops/quantized/levels.h"

tauto_quantization tauto_softmax_quantization(tauto_dtype from, tauto_dtype to) {
  if (from == TAUTO_INT16) return (tauto_quantization){.scale = 0x1p-15};
  return (tauto_quantization){.scale = ldexp(1, -tauto_dtype_bits(to)), .zero = tauto_lowest_level(to)};
}

tauto_quantization tauto_log_softmax_quantization(tauto_dtype dtype) {
  return (tauto_quantization){.scale = 0x1p-4, .zero = tauto_highest_level(dtype)};
}

tauto_quantization tauto_l2_norm_quantization(tauto_dtype dtype) {
  return (tauto_quantization){.scale = 0x1p-7, .zero = tauto_lowest_level(dtype) - INT8_MIN};
}

/* The bits before the point in an exponent, in a sum of exponentials, and in a logarithm of a probability. */
enum { EXPONENT_WHOLE = 5, SUM_WHOLE = TAUTO_SOFTMAX_SUM_WHOLE, LOG_WHOLE = 4 };

/* What a row's own statistics contribute to each of its results. */
typedef struct {
  int64_t origin; /* the level from which the others are measured */
  int64_t number; /* a reciprocal or a logarithm */
  int shift;
  tauto_multiplier multiplier;
} row_summary;

typedef struct row_function {
  const tauto_call *call;
  int64_t length;
  bool from_greatest; /* the origin is the row's greatest level, and not the zero point */
  int64_t (*term)(const struct row_function *f, int64_t x);
  void (*summarize)(const struct row_function *f, int64_t sum, row_summary *row);
  int64_t (*result)(const struct row_function *f, const row_summary *row, int64_t x);
  tauto_multiplier to_exponent;
  int64_t reach;               /* of 8-bit levels: one that lies further below the greatest counts as nothing */
  int32_t exps[UINT8_MAX + 1]; /* of those, in Q0, by that distance */
  tauto_knots exp, reciprocal; /* of 16-bit levels */
} row_function;

static void map_row(const row_function *f, int64_t first) {
  const tauto_tensor *x = f->call->in;
  int64_t end = first + f->length, sum = 0, levels[TAUTO_LEVELS_AT_ONCE];
  row_summary row = {.origin = f->from_greatest ? INT32_MIN : tauto_quantized_of(f->call->node)->x.zero};
  for (int64_t i = first; f->from_greatest && i < end; i++) row.origin = tauto_max(row.origin, tauto_level_at(x, i));
  for (int64_t i = first; i < end; i++) sum = tauto_min(sum + f->term(f, tauto_level_at(x, i) - row.origin), INT32_MAX);
  f->summarize(f, sum, &row);
  for (tauto_line line = {.first = first, .step = 1}; line.first < end; line.first += line.count) {
    line.count = tauto_min(end - line.first, TAUTO_LEVELS_AT_ONCE);
    tauto_load_levels(x, line, row.origin, levels);
    for (int64_t i = 0; i < line.count; i++) levels[i] = f->result(f, &row, levels[i]);
    tauto_store_levels(f->call, line, levels);
  }
}

static bool map_some_rows(const void *context, int64_t first, int64_t end, int worker) {
  const row_function *f = context;
  for (int64_t row = first; row < end; row++) map_row(f, row * f->length);
  return true;
}

static tauto_status map_rows(const tauto_call *call, row_function *f) {
  f->call = call;
  f->length = call->in->dims[call->in->rank - 1];
  tauto_for_ranges(call, call->in->count / f->length, 8 * f->length, map_some_rows, f);
  return TAUTO_OK;
}

static int leading_zeros(int64_t sum) { return __builtin_clz((uint32_t)tauto_max(sum, 1)); }

/* ---- The softmax of 8 bits, and its logarithm ---- */

static int64_t narrow_term(const row_function *f, int64_t x) { return tauto_shift_half_away(f->exps[-x], SUM_WHOLE); }

static row_function narrow_exponentials(const tauto_quantized_attrs *attrs) {
  row_function f = {.from_greatest = true, .term = narrow_term};
  f.to_exponent = tauto_multiplier_of(ldexp(attrs->slope * attrs->x.scale, 31 - EXPONENT_WHOLE), TAUTO_RESCALE_TWICE);
  f.reach = (int64_t)ldexp((1 << EXPONENT_WHOLE) - 1, 31 - EXPONENT_WHOLE - f.to_exponent.exponent);
  for (int64_t below = 0; below <= tauto_min(f.reach, UINT8_MAX); below++)
    f.exps[below] = (int32_t)tauto_fixed_exp(tauto_rescale(-below, &f.to_exponent), EXPONENT_WHOLE, 32);
  return f;
}

void tauto_softmax_exponentials(const tauto_quantized_attrs *attrs, int32_t exps[UINT8_MAX + 1]) {
  row_function f = narrow_exponentials(attrs);
  memcpy(exps, f.exps, sizeof f.exps);
}

static void invert_narrow_sum(const row_function *f, int64_t sum, row_summary *row) {
  row->number = tauto_fixed_reciprocal((sum << leading_zeros(sum)) + INT32_MIN, 32);
  row->shift = SUM_WHOLE - leading_zeros(sum) + 31 - tauto_dtype_bits(f->call->out->dtype);
}

static int64_t narrow_probability(const row_function *f, const row_summary *row, int64_t x) {
  return tauto_shift_half_away(tauto_fixed_mul(row->number, f->exps[-x], 32), row->shift);
}

/* The multiplier leads from an exponent back to levels. */
static void take_logarithm(const row_function *f, int64_t sum, row_summary *row) {
  row->number = tauto_fixed_log(sum, SUM_WHOLE, EXPONENT_WHOLE);
  row->multiplier = tauto_multiplier_of(ldexp(1, 31 - f->to_exponent.exponent) / (double)f->to_exponent.mantissa,
                                        TAUTO_RESCALE_TWICE);
}

static int64_t log_probability(const row_function *f, const row_summary *row, int64_t x) {
  if (x < -f->reach || x <= tauto_rescale(row->number + INT32_MIN, &row->multiplier)) return -UINT8_MAX;
  return tauto_shift_half_away(tauto_rescale(x, &f->to_exponent) - row->number, 31 - EXPONENT_WHOLE - LOG_WHOLE);
}

static tauto_status log_softmax(const tauto_call *call) {
  row_function f = narrow_exponentials(tauto_quantized_of(call->node));
  f.summarize = take_logarithm;
  f.result = log_probability;
  return map_rows(call, &f);
}

/* ---- The softmax of 16 bits ---- */

static int64_t wide_term(const row_function *f, int64_t x) {
  return tauto_interpolate_knots(&f->exp, tauto_saturate(tauto_rescale(x, &f->to_exponent) + INT16_MAX, 16));
}

/* The sum is brought between 1 and 2, where the knots hold its reciprocal. */
static void invert_wide_sum(const row_function *f, int64_t sum, row_summary *row) {
  int64_t beyond_one = tauto_shift_half_up(sum << (leading_zeros(sum) - 1), 14) - (1 << 16);
  row->number = tauto_interpolate_knots(&f->reciprocal, tauto_saturate(beyond_one + INT16_MIN, 16));
  row->shift = 31 - leading_zeros(sum);
}

static int64_t wide_probability(const row_function *f, const row_summary *row, int64_t x) {
  return tauto_shift_half_up(wide_term(f, x) * row->number, row->shift);
}

static double exponential(double x, const void *context) { return tauto_exp(x); }

static double reciprocal_beyond_one(double x, const void *context) { return 1 / (1 + x); }

static tauto_status wide_softmax(const tauto_call *call) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(call->node);
  const tauto_quantization exponent = {.scale = 10.0 / UINT16_MAX, .zero = INT16_MAX},
                           unit = {.scale = 2.0 / UINT16_MAX};
  const tauto_quantization fraction = {.scale = 1.0 / UINT16_MAX, .zero = INT16_MIN};
  row_function f = {.from_greatest = true, .term = wide_term, .summarize = invert_wide_sum, .result = wide_probability};
  f.to_exponent = tauto_multiplier_of(attrs->x.scale * attrs->slope / exponent.scale, TAUTO_RESCALE_TWICE);
  tauto_fit_knots(&(tauto_knot_fit){.function = exponential, .x = exponent, .y = unit}, &f.exp);
  tauto_fit_knots(&(tauto_knot_fit){.function = reciprocal_beyond_one, .x = fraction, .y = unit}, &f.reciprocal);
  return map_rows(call, &f);
}

static tauto_status softmax(const tauto_call *call) {
  if (call->in->dtype == TAUTO_INT16) return wide_softmax(call);
  row_function f = narrow_exponentials(tauto_quantized_of(call->node));
  f.summarize = invert_narrow_sum;
  f.result = narrow_probability;
  return map_rows(call, &f);
}

/* ---- The L2 normalisation ---- */

enum { NORM_FRACTION_BITS = 7 };

static int64_t square(const row_function *f, int64_t x) { return x * x; }

/* The result's scale goes into the exponent for int8, and into the operand for uint8. */
static void invert_root(const row_function *f, int64_t sum, row_summary *row) {
  row->multiplier = tauto_inverse_root(sum);
  row->shift = f->call->in->dtype == TAUTO_UINT8 ? NORM_FRACTION_BITS : 0;
  row->multiplier.exponent += NORM_FRACTION_BITS - row->shift;
}

static int64_t normalized(const row_function *f, const row_summary *row, int64_t x) {
  return tauto_rescale(x * (1 << row->shift), &row->multiplier);
}

static tauto_status l2_norm(const tauto_call *call) {
  return map_rows(call, &(row_function){.term = square, .summarize = invert_root, .result = normalized});
}

/* ---- The records ---- */

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  TAUTO_TRY(tauto_infer_levels_like_input(symbols, node));
  tauto_dtype from = node->in[0]->type.dtype, to = node->out[0]->type.dtype;
  bool is_softmax = node->op == &tauto_op_quantized_softmax;
  TAUTO_REQUIRE(from == to ? is_softmax || from != TAUTO_INT16 : is_softmax && to == TAUTO_INT16, TAUTO_UNSUPPORTED,
                "%s from %s to %s is not supported", node->op->name, tauto_dtype_name(from), tauto_dtype_name(to));
  tauto_quantization y = is_softmax                                ? tauto_softmax_quantization(from, to)
                         : node->op == &tauto_op_quantized_l2_norm ? tauto_l2_norm_quantization(to)
                                                                   : tauto_log_softmax_quantization(to);
  TAUTO_VALID(attrs->y.scale == y.scale && attrs->y.zero == y.zero, "%s cannot have that scale and zero point",
              node->op->name);
  TAUTO_VALID(node->in[0]->type.rank != 0, "%s needs an axis", node->op->name);
  TAUTO_VALID(
      node->op == &tauto_op_quantized_l2_norm || attrs->slope * attrs->x.scale > (from == TAUTO_INT16 ? 0 : 0x1p-26),
      "the steps of the input are too small for %s", node->op->name);
  return TAUTO_OK;
}

static tauto_value *decompose(tauto_builder *b, const tauto_node *node) {
  static const tauto_axes_norm_attrs norm = {.p = 2, .epsilon_mode = TAUTO_ONE_FOR_ZERO};
  double slope = tauto_quantized_of(node)->slope;
  tauto_value *x = tauto_emit_operand(b, node, 0);
  if (slope != 1) x = EMIT_SCALAR(b, mul, x, slope);
  tauto_value *y = node->op == &tauto_op_quantized_softmax ? EMIT_AXIS(b, softmax, -1, x)
                   : node->op == &tauto_op_quantized_l2_norm
                       ? tauto_emit_decomposed(b, EMIT_ATTRS(b, lp_norm, &norm, x, CONST_INTS(b, -1)))
                       : EMIT_AXIS(b, log_softmax, -1, x);
  return tauto_emit_result(b, node, y);
}

#define ROW_FUNCTION(op_name, evaluation) \
  TAUTO_QUANTIZED(op_name, 1, 1, 0, ), .infer = infer, .reference = (evaluation), .decompose = decompose

const tauto_op tauto_op_quantized_softmax = {ROW_FUNCTION("QuantizedSoftmax", softmax)};
const tauto_op tauto_op_quantized_log_softmax = {ROW_FUNCTION("QuantizedLogSoftmax", log_softmax)};
const tauto_op tauto_op_quantized_l2_norm = {ROW_FUNCTION("QuantizedL2Norm", l2_norm)};
