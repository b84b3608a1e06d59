/* Rounding to the levels of a narrow integer, and the way back from one. */
#include <math.h>

#include "formats/tf_ops/families/families.h"
#include "ops/catalog/quantized.h"

enum { MULTIPLIES, DIVIDES };

/* The variant says how a kernel counts the steps in a number. */
static tauto_value *fake_quantize(tf_call *c) {
  tauto_value *x = c->in[0];
  tauto_fake_quantize_range_attrs attrs = {.bits = tauto_tf_int(c, "num_bits", 8),
                                           .narrow = tauto_tf_int(c, "narrow_range", 0) != 0,
                                           .divides = c->op->variant == DIVIDES};
  tauto_value *min = c->in_count > 1 ? c->in[1] : tauto_const_like(c->b, x, tauto_tf_float(c, "min", -6));
  tauto_value *max = c->in_count > 1 ? c->in[2] : tauto_const_like(c->b, x, tauto_tf_float(c, "max", 6));
  return EMIT_ATTRS(c->b, fake_quantize, &attrs, x, min, max);
}

/* An end of the range, which the "axis" may give for each channel. */
static tauto_value *range_end(tf_call *c, int position) {
  int64_t axis = tauto_tf_int(c, "axis", -1);
  if (axis == -1 || !tauto_tf_has_rank(c, c->in[0], 1, TAUTO_MAX_RANK)) return c->in[position];
  return tauto_emit_along(c->b, c->in[position], tauto_tf_axis(c, axis, c->in[0]->type.rank), c->in[0]->type.rank);
}

static tauto_value *measured_end(tf_call *c, const tauto_op *extreme) {
  int64_t axis = tauto_tf_int(c, "axis", -1);
  int rank = c->in[0]->type.rank;
  if (axis == -1) return tauto_emit_reduce(c->b, extreme, c->in[0], NULL, false);
  if (!tauto_tf_has_rank(c, c->in[0], 1, TAUTO_MAX_RANK) || rank == 1) return c->in[0];
  tauto_ints others = tauto_perm_moving(rank, tauto_tf_axis(c, axis, rank), rank - 1);
  return tauto_emit_reduce(c->b, extreme, c->in[0], tauto_const_ints(c->b, others.at, rank - 1), true);
}

/* The factor that takes `end` to `level`, if they lie on the same side of zero. */
static tauto_value *scale_to(tauto_builder *b, double level, tauto_value *end) {
  tauto_value *fits = EMIT_SCALAR(b, greater, EMIT_SCALAR(b, mul, end, level), 0);
  if (!fits) return NULL;
  return tauto_emit_where_else(b, fits, EMIT(b, div, tauto_const_like(b, end, level), end),
                               -tauto_lowest_of(end->type.dtype));
}

/* Zero stays a level, and the end of the range that needs the coarser step decides. */
static tauto_value *round_trip(tf_call *c) {
  static const char *const roundings[] = {"HALF_TO_EVEN", "HALF_UP", NULL};
  tauto_builder *b = c->b;
  int64_t bits = c->in_count > 3 ? tauto_tf_known_int(c, c->in[3], "num_bits") : tauto_tf_int(c, "num_bits", 8);
  if (bits < 1 || bits > 62) return TF_INVALID(c, "num_bits is out of range");
  bool is_signed = tauto_tf_int(c, "signed_input", 1), given = tauto_tf_int(c, "range_given", c->in_count > 3);
  double last = ldexp(1, (int)bits - is_signed) - 1,
         first = is_signed ? -last - !tauto_tf_int(c, "narrow_range", 0) : 0;
  tauto_value *low = given ? range_end(c, 1) : measured_end(c, &tauto_op_reduce_min);
  tauto_value *high = given ? range_end(c, 2) : measured_end(c, &tauto_op_reduce_max);
  tauto_value *by_low = scale_to(b, first, low), *by_high = scale_to(b, last, high);
  tauto_value *low_decides = EMIT(b, less, by_low, by_high), *low_step = EMIT_SCALAR(b, div, low, first ? first : 1);
  tauto_value *step = EMIT(b, where, low_decides, low_step, EMIT_SCALAR(b, div, high, last)), *x = c->in[0];
  if (given) {
    x = EMIT(b, min, x, EMIT(b, where, low_decides, EMIT_SCALAR(b, mul, step, last), high));
    x = EMIT(b, max, x, EMIT(b, where, low_decides, low, EMIT_SCALAR(b, mul, step, first)));
  }
  x = EMIT(b, mul, x, EMIT(b, min, by_low, by_high));
  x = tauto_tf_word(c, "round_mode", roundings) ? EMIT(b, floor, EMIT_SCALAR(b, add, x, 0.5)) : EMIT(b, round, x);
  return EMIT(b, mul, x, step);
}

static tauto_value *dequantize(tf_call *c) {
  enum { MIN_COMBINED, MIN_FIRST, SCALED };
  static const char *const modes[] = {"MIN_COMBINED", "MIN_FIRST", "SCALED", NULL};
  tauto_builder *b = c->b;
  tauto_dtype stored = c->in[0]->type.dtype;
  if (!tauto_dtype_in(stored, TAUTO_INTEGERS)) return TF_INVALID(c, "only integers can be dequantised");
  int mode = tauto_tf_word(c, "mode", modes);
  double steps = ldexp(1, tauto_dtype_bits(stored)) - 1;
  double first = tauto_dtype_in(stored, TAUTO_SIGNED) ? -(steps + 1) / 2 : 0;
  tauto_value *x = tauto_emit_cast(b, c->in[0], TAUTO_FLOAT32), *low = range_end(c, 1), *high = range_end(c, 2), *y;
  if (mode == SCALED) {
    tauto_value *step = EMIT_SCALAR(b, div, high, first + steps);
    if (first) step = EMIT(b, max, step, EMIT_SCALAR(b, div, low, first + (tauto_tf_int(c, "narrow_range", 0) != 0)));
    y = EMIT(b, mul, x, step);
  } else {
    tauto_value *step = EMIT_SCALAR(b, div, EMIT(b, sub, high, low), steps);
    if (mode == MIN_FIRST) { /* moves the range to whole steps, with halves away from zero */
      tauto_value *whole = tauto_emit_round_half_up(b, EMIT(b, abs, EMIT(b, div, low, step)));
      whole = EMIT(b, mul, whole, EMIT(b, sign, low));
      tauto_value *single = EMIT(b, equal, low, high);
      low = EMIT(b, where, single, low, EMIT(b, mul, whole, step));
    }
    y = EMIT(b, add, EMIT(b, mul, first ? EMIT_SCALAR(b, sub, x, first) : x, step), low);
  }
  return tauto_emit_cast(b, y, tauto_tf_type(c, "dtype", TAUTO_FLOAT32));
}

static const char *const dequantize_attrs[] = {"mode", "narrow_range", "axis", "dtype", NULL};
static const char *const fixed_range_attrs[] = {"min", "max", "num_bits", "narrow_range", NULL};
static const char *const given_range_attrs[] = {"num_bits", "narrow_range", NULL};
static const char *const round_trip_attrs[] = {"signed_input", "num_bits", "range_given", "round_mode",
                                               "narrow_range", "axis",     NULL};

const tf_operator tauto_tf_quantizers[] = {
    {.name = "Dequantize", .read = dequantize, .inputs = 3, .attrs = dequantize_attrs},
    {.name = "FakeQuantWithMinMaxArgs", .read = fake_quantize, .inputs = 1, .attrs = fixed_range_attrs},
    {.name = "FakeQuantWithMinMaxVars",
     .read = fake_quantize,
     .inputs = 3,
     .attrs = given_range_attrs,
     .variant = DIVIDES},
    {.name = "FakeQuantWithMinMaxVarsPerChannel", .read = fake_quantize, .inputs = 3, .attrs = given_range_attrs},
    {.name = "QuantizeAndDequantizeV2", .read = round_trip, .inputs = 3, .attrs = round_trip_attrs},
    {.name = "QuantizeAndDequantizeV3", .read = round_trip, .inputs = 4, .attrs = round_trip_attrs},
    {.name = "QuantizeAndDequantizeV4", .read = round_trip, .inputs = 3, .attrs = round_trip_attrs},
    {0},
};
