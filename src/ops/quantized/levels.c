#include "ops/quantized/levels.h"

#include <float.h>
#include <inttypes.h>

const char *const tauto_rescale_words[] = {"twice", "short", "float64", "float32", NULL};
const char *const tauto_factor_words[] = {"no", "yes", NULL};

tauto_quantized_attrs tauto_quantized_attrs_for(tauto_dtype to, tauto_quantization y) {
  tauto_dtype range = to == TAUTO_FLOAT32 ? TAUTO_INT32 : to;
  return (tauto_quantized_attrs){.window = {.rank = 0}, /* which is the largest of the union, and so zeroes all of it */
                                 .x = {.scale = 1},
                                 .other = {.scale = 1},
                                 .y = y,
                                 .to = to,
                                 .low = tauto_lowest_level(range),
                                 .high = tauto_highest_level(range),
                                 .slope = 1};
}

/* ---- Elements ---- */

void tauto_load_levels(const tauto_tensor *x, tauto_line line, int64_t zero, int64_t *to) {
  const tauto_tensor own = {.dtype = x->dtype, .data = x->data};
  for (int64_t i = 0; i < line.count; i++) to[i] = tauto_level_at(&own, line.first + i * line.step) - zero;
}

void tauto_store_levels(const tauto_call *call, tauto_line line, const int64_t *from) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(call->node);
  int64_t zero = attrs->y.zero, low = attrs->low, high = attrs->high;
  size_t size = tauto_dtype_size(call->out->dtype);
  void *y = call->out->data;
  for (int64_t i = 0, at = line.first; i < line.count; i++, at += line.step) {
    int64_t level = tauto_clamp(from[i] + zero, low, high);
    if (size == sizeof(uint8_t))
      ((uint8_t *)y)[at] = (uint8_t)level;
    else if (size == sizeof(int16_t))
      ((int16_t *)y)[at] = (int16_t)level;
    else
      ((int32_t *)y)[at] = (int32_t)level;
  }
}

/* ---- Checks ---- */

static bool is_level(int64_t level, tauto_dtype dtype) {
  return level >= tauto_lowest_level(dtype) && level <= tauto_highest_level(dtype);
}

static tauto_status check_quantization(tauto_quantization quantization, tauto_dtype dtype) {
  TAUTO_VALID(quantization.scale > 0 && quantization.scale <= FLT_MAX, "a scale cannot be %g", quantization.scale);
  TAUTO_VALID(is_level(quantization.zero, dtype), "%s cannot have the zero point %" PRId64, tauto_dtype_name(dtype),
              quantization.zero);
  return TAUTO_OK;
}

tauto_status tauto_check_operand(const tauto_node *node, int position, tauto_quantization quantization) {
  tauto_dtype dtype = node->in[position]->type.dtype;
  TAUTO_REQUIRE(tauto_holds_levels(dtype), TAUTO_UNSUPPORTED, "%s of %s is not supported", node->op->name,
                tauto_dtype_name(dtype));
  TAUTO_REQUIRE(dtype != TAUTO_INT16 || !quantization.zero, TAUTO_UNSUPPORTED,
                "%s of int16 with a zero point is not supported", node->op->name);
  return check_quantization(quantization, dtype);
}

static tauto_status check_result(const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_dtype to = (tauto_dtype)attrs->to;
  if (tauto_gives_sums(node)) {
    TAUTO_VALID(attrs->y.scale == 1 && !attrs->y.zero, "sums in %s cannot have a scale", tauto_dtype_name(to));
    return TAUTO_OK;
  }
  TAUTO_VALID(tauto_holds_levels(to) || to == TAUTO_INT32, "%s cannot give %s", node->op->name, tauto_dtype_name(to));
  TAUTO_TRY(check_quantization(attrs->y, to));
  TAUTO_VALID(is_level(attrs->low, to) && is_level(attrs->high, to) && attrs->low <= attrs->high,
              "%s cannot be clamped from %" PRId64 " to %" PRId64, tauto_dtype_name(to), attrs->low, attrs->high);
  return TAUTO_OK;
}

tauto_status tauto_infer_like_twin(const tauto_op *twin, int inputs, tauto_symbols *symbols, tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  TAUTO_TRY(check_result(node));
  if (node->op != &tauto_op_quantize) TAUTO_TRY(tauto_check_operand(node, 0, attrs->x));
  tauto_node plain = *node;
  plain.op = twin;
  plain.in_count = (int)tauto_min(inputs, node->in_count);
  bool ranked = true;
  for (int i = 0; i < plain.in_count; i++)
    ranked &= !node->in[i] || node->in[i]->type.rank >= 0 || tauto_mask_has(twin->shape_inputs, i);
  if (ranked || twin->traits & TAUTO_OP_ANY_RANK) TAUTO_TRY(twin->infer(symbols, &plain));
  node->out[0]->type.dtype = (tauto_dtype)attrs->to;
  return TAUTO_OK;
}

tauto_status tauto_infer_levels_like_input(tauto_symbols *symbols, tauto_node *node) {
  return tauto_infer_like_twin(&tauto_op_relu, 1, symbols, node);
}

/* ---- Decompositions ---- */

tauto_value *tauto_emit_operand(tauto_builder *b, const tauto_node *node, int position) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_quantization own = position ? attrs->other : attrs->x;
  tauto_value *x = node->in[position], *scale = tauto_const_scalar(b, TAUTO_FLOAT32, own.scale);
  return EMIT(b, dequantize_linear, x, scale, tauto_const_like(b, x, (double)own.zero));
}

/* QuantizeLinear itself clamps to the range of its type. */
static tauto_value *clamped(tauto_builder *b, const tauto_quantized_attrs *attrs, tauto_value *y) {
  bool below = attrs->low > tauto_lowest_level((tauto_dtype)attrs->to);
  bool above = attrs->high < tauto_highest_level((tauto_dtype)attrs->to);
  if (!below && !above) return y;
  if (!above && attrs->low == attrs->y.zero) return EMIT(b, relu, y);
  return tauto_emit_clip(b, y, (double)(attrs->low - attrs->y.zero) * attrs->y.scale,
                         (double)(attrs->high - attrs->y.zero) * attrs->y.scale);
}

tauto_value *tauto_emit_result(tauto_builder *b, const tauto_node *node, tauto_value *y) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  if (tauto_gives_sums(node)) return tauto_emit_cast(b, y, (tauto_dtype)attrs->to);
  y = clamped(b, attrs, y);
  tauto_value *scale = tauto_const_scalar(b, TAUTO_FLOAT32, attrs->y.scale);
  return EMIT(b, quantize_linear, y, scale, tauto_const_scalar(b, (tauto_dtype)attrs->to, (double)attrs->y.zero));
}

tauto_value *tauto_emit_decomposed(tauto_builder *b, const tauto_value *y) {
  return y ? y->producer->op->decompose(b, y->producer) : NULL;
}
