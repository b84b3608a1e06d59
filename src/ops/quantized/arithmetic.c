/* Element-wise arithmetic on levels, and the way to them from floats. */
#include <stdlib.h>
#include "ops/core/elements.h"
#include "ops/elementwise/elementwise.h"
#include "ops/quantized/levels.h"

/* What one evaluation has worked out from the scales. */
typedef struct level_function {
  void (*apply)(const struct level_function *f, int64_t *x, const int64_t *other, int64_t count);
  tauto_multiplier x, other, y;
  int64_t lift, sign;        /* the operands of a sum are multiplied by the first, and its second one by the sign too */
  tauto_sum_factors factors; /* those of a sum under ONNX's rule, which has none of the above */
  const tauto_quantized_attrs *attrs;
} level_function;

static void map_line(const tauto_call *call, const void *context, const tauto_line *from, int64_t to) {
  const level_function *f = context;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(call->node);
  int64_t x[TAUTO_LONGEST_LINE], other[TAUTO_LONGEST_LINE];
  tauto_load_levels(call->in, from[0], attrs->x.zero, x);
  if (call->node->in_count > 1) tauto_load_levels(&call->in[1], from[1], attrs->other.zero, other);
  f->apply(f, x, other, from->count);
  tauto_store_levels(call, (tauto_line){.first = to, .step = 1, .count = from->count}, x);
}

static tauto_status map_levels(const tauto_call *call, level_function f) {
  tauto_map_lines(call, map_line, &f);
  return TAUTO_OK;
}

static tauto_multiplier to_result(const tauto_call *call, double other) {
  return tauto_result_multiplier(tauto_quantized_of(call->node), other);
}

/* ---- Sums ---- */

static int64_t lifted_sum(const level_function *f, int64_t x, int64_t other) {
  return tauto_rescale(x * f->lift, &f->x) + f->sign * tauto_rescale(other * f->lift, &f->other);
}

static void add_levels(const level_function *f, int64_t *restrict x, const int64_t *other, int64_t count) {
  for (int64_t i = 0; i < count; i++) x[i] = tauto_rescale(lifted_sum(f, x[i], other[i]), &f->y);
}

static void square_differences(const level_function *f, int64_t *restrict x, const int64_t *other, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    int64_t difference = lifted_sum(f, x[i], other[i]);
    x[i] = tauto_rescale(difference * difference, &f->y);
  }
}

tauto_sum_factors tauto_sum_factors_of(const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  float x = (float)attrs->x.scale / (float)attrs->y.scale, other = (float)attrs->other.scale / (float)attrs->y.scale;
  if (node->op == &tauto_op_quantized_sub) other = -other;
  double constant = (double)attrs->y.zero - (x * (double)attrs->x.zero + other * (double)attrs->other.zero);
  return (tauto_sum_factors){.x = x, .other = other, .constant = (float)constant};
}

static void add_in_float32(const level_function *f, int64_t *restrict x, const int64_t *other, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    float rest = fmaf((float)(other[i] + f->attrs->other.zero), f->factors.other, f->factors.constant);
    x[i] = tauto_nearest_level(fmaf((float)(x[i] + f->attrs->x.zero), f->factors.x, rest)) - f->attrs->y.zero;
  }
}

/* The common scale is twice the larger one over the lift. */
tauto_sum_multipliers tauto_sum_multipliers_of(const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  bool squares = node->op == &tauto_op_quantized_squared_difference;
  bool wide = node->in[0]->type.dtype == TAUTO_INT16 || node->in[1]->type.dtype == TAUTO_INT16;
  int lift = squares ? 7 : wide ? 15 : 20;
  double twice = 2 * fmax(attrs->x.scale, attrs->other.scale), common = ldexp(twice, -lift);
  tauto_rescale_rule rule = (tauto_rescale_rule)attrs->rescale;
  return (tauto_sum_multipliers){.x = tauto_multiplier_of(attrs->x.scale / twice, rule),
                                 .other = tauto_multiplier_of(attrs->other.scale / twice, rule),
                                 .y = tauto_multiplier_of((squares ? common * common : common) / attrs->y.scale, rule),
                                 .lift = lift};
}

static tauto_status sum(const tauto_call *call) {
  const tauto_op *op = call->node->op;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(call->node);
  if (attrs->rescale == TAUTO_RESCALE_FLOAT32)
    return map_levels(
        call, (level_function){.apply = add_in_float32, .factors = tauto_sum_factors_of(call->node), .attrs = attrs});
  tauto_sum_multipliers m = tauto_sum_multipliers_of(call->node);
  return map_levels(
      call, (level_function){.apply = op == &tauto_op_quantized_squared_difference ? square_differences : add_levels,
                             .x = m.x,
                             .other = m.other,
                             .y = m.y,
                             .lift = 1 << m.lift,
                             .sign = op == &tauto_op_quantized_add ? 1 : -1});
}

/* ---- Products ---- */

static void multiply_levels(const level_function *f, int64_t *restrict x, const int64_t *other, int64_t count) {
  for (int64_t i = 0; i < count; i++) x[i] = tauto_rescale(x[i] * other[i], &f->y);
}

static tauto_status multiply(const tauto_call *call) {
  return map_levels(call, (level_function){.apply = multiply_levels,
                                           .y = to_result(call, tauto_quantized_of(call->node)->other.scale)});
}

/* A divisor's reciprocal, after it was shifted up by its leading zeros. */
typedef struct {
  int64_t divisor, reciprocal;
  int zeros;
} inverse;

static inverse inverse_of(int64_t divisor) {
  int64_t size = tauto_max(llabs(divisor), 1);
  int zeros = __builtin_clz((uint32_t)size);
  return (inverse){
      .divisor = divisor, .reciprocal = tauto_fixed_reciprocal((size << zeros) + INT32_MIN, 32), .zeros = zeros};
}

/* The dividend is shifted up as far as it goes, and multiplied by the reciprocal. A divisor of 0 saturates. */
static int64_t quotient(const level_function *f, int64_t x, const inverse *by) {
  if (!x || !by->divisor) return x * INT32_MAX;
  if (by->divisor < 0) x = -x;
  int headroom = __builtin_clrsb((int32_t)x);
  tauto_multiplier to_result = {.mantissa = f->y.mantissa,
                                .exponent = (int)tauto_max(f->y.exponent - (31 - by->zeros) - headroom, -62),
                                .rule = TAUTO_RESCALE_TWICE};
  return tauto_rescale(tauto_fixed_mul(tauto_fixed_scale(x, headroom, 32), by->reciprocal, 32), &to_result);
}

static void divide_levels(const level_function *f, int64_t *restrict x, const int64_t *other, int64_t count) {
  inverse by = {0};
  for (int64_t i = 0; i < count; i++) {
    if (other[i] != by.divisor) by = inverse_of(other[i]);
    x[i] = quotient(f, x[i], &by);
  }
}

static tauto_status divide(const tauto_call *call) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(call->node);
  double factor = attrs->x.scale / (attrs->other.scale * attrs->y.scale);
  return map_levels(call,
                    (level_function){.apply = divide_levels, .y = tauto_multiplier_of(factor, TAUTO_RESCALE_TWICE)});
}

static void rectify_levels(const level_function *f, int64_t *restrict x, const int64_t *other, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    x[i] = x[i] < 0 ? tauto_rescale(x[i] * other[i], &f->y) : tauto_rescale(x[i], &f->x);
}

static tauto_status prelu(const tauto_call *call) {
  return map_levels(call, (level_function){.apply = rectify_levels,
                                           .x = to_result(call, 1),
                                           .y = to_result(call, tauto_quantized_of(call->node)->other.scale)});
}

static void rescale_levels(const level_function *f, int64_t *restrict x, const int64_t *other, int64_t count) {
  for (int64_t i = 0; i < count; i++) x[i] = tauto_rescale(x[i], &f->x);
}

static tauto_status rescale(const tauto_call *call) {
  return map_levels(call, (level_function){.apply = rescale_levels, .x = to_result(call, 1)});
}

/* ---- Quantize ---- */

/* The quotient is a float32. NaN takes the lowest level. */
static void quantize_line(const tauto_call *call, const void *context, const tauto_line *from, int64_t to) {
  const float beyond_all = 0x1p40F, scale = (float)tauto_quantized_of(call->node)->y.scale;
  tauto_elements x = tauto_elements_of(call->in);
  int64_t levels[TAUTO_LONGEST_LINE];
  for (int64_t i = 0; i < from->count; i++) {
    double quotient = (float)tauto_real_at(x, from->first + i * from->step) / scale;
    quotient = quotient > beyond_all ? beyond_all : quotient > -beyond_all ? quotient : -beyond_all;
    levels[i] = (int64_t)(quotient + copysign(0.5, quotient));
  }
  tauto_store_levels(call, (tauto_line){.first = to, .step = 1, .count = from->count}, levels);
}

static tauto_status quantize(const tauto_call *call) {
  tauto_map_lines(call, quantize_line, NULL);
  return TAUTO_OK;
}

/* ---- The records ---- */

static const tauto_op *twin_of(const tauto_op *op) {
  return op == &tauto_op_quantized_add     ? &tauto_op_add
         : op == &tauto_op_quantized_mul   ? &tauto_op_mul
         : op == &tauto_op_quantized_div   ? &tauto_op_div
         : op == &tauto_op_quantized_prelu ? &tauto_op_prelu
                                           : &tauto_op_sub;
}

static tauto_status infer_binary(tauto_symbols *symbols, tauto_node *node) {
  TAUTO_TRY(tauto_check_operand(node, 1, tauto_quantized_of(node)->other));
  TAUTO_REQUIRE(node->op != &tauto_op_quantized_squared_difference ||
                    (node->in[0]->type.dtype != TAUTO_INT16 && node->in[1]->type.dtype != TAUTO_INT16),
                TAUTO_UNSUPPORTED, "%s of int16 is not supported", node->op->name);
  TAUTO_VALID(tauto_quantized_of(node)->rescale != TAUTO_RESCALE_FLOAT32 ||
                  (node->op != &tauto_op_quantized_squared_difference && node->op != &tauto_op_quantized_div),
              "%s cannot round in float32", node->op->name);
  return tauto_infer_like_twin(twin_of(node->op), 2, symbols, node);
}

static tauto_value *decompose_binary(tauto_builder *b, const tauto_node *node) {
  tauto_value *in[] = {tauto_emit_operand(b, node, 0), tauto_emit_operand(b, node, 1)};
  tauto_value *y = tauto_emit_list(b, twin_of(node->op), NULL, in, TAUTO_COUNT(in));
  return tauto_emit_result(b, node, node->op == &tauto_op_quantized_squared_difference ? EMIT(b, mul, y, y) : y);
}

DECOMPOSITION(rescale, tauto_emit_result(b, node, tauto_emit_operand(b, node, 0)))
DECOMPOSITION(quantize, tauto_emit_result(b, node, tauto_emit_cast(b, x, TAUTO_FLOAT32)))

#define BINARY(op_name, evaluation)                                                                         \
  TAUTO_QUANTIZED(op_name, 2, 2, TAUTO_OP_ELEMENTWISE, ), .infer = infer_binary, .reference = (evaluation), \
                                                          .decompose = decompose_binary
#define UNARY(op_name, id)                                                                                           \
  TAUTO_QUANTIZED(op_name, 1, 1, TAUTO_OP_ELEMENTWISE, ), .infer = tauto_infer_levels_like_input, .reference = (id), \
                                                          .decompose = decompose_##id

const tauto_op tauto_op_quantized_add = {BINARY("QuantizedAdd", sum)};
const tauto_op tauto_op_quantized_sub = {BINARY("QuantizedSub", sum)};
const tauto_op tauto_op_quantized_squared_difference = {BINARY("QuantizedSquaredDifference", sum)};
const tauto_op tauto_op_quantized_mul = {BINARY("QuantizedMul", multiply)};
const tauto_op tauto_op_quantized_div = {BINARY("QuantizedDiv", divide)};
const tauto_op tauto_op_quantized_prelu = {BINARY("QuantizedPRelu", prelu)};
const tauto_op tauto_op_rescale = {UNARY("Rescale", rescale)};
const tauto_op tauto_op_quantize = {UNARY("Quantize", quantize), .dtypes = TAUTO_FLOATS};
