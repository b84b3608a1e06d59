#include "engine/core/rescaling.h"

#include <stdlib.h>

#include "ops/ops.h"

tauto_level_range tauto_range_of(const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  return (tauto_level_range){.zero = (int32_t)attrs->y.zero, .low = (int32_t)attrs->low, .high = (int32_t)attrs->high};
}

/* No product may come nearer to the end of int32 than this, which leaves room for roundings and a zero point. */
static const double largest_product = 0x1p30;

bool tauto_can_rescale(const tauto_multiplier *multiplier, int64_t largest) {
  if (multiplier->rule == TAUTO_RESCALE_SHORT || largest > INT32_MAX) return false;
  if (multiplier->rule != TAUTO_RESCALE_TWICE) return fabs(multiplier->factor) * (double)largest < largest_product;
  if (multiplier->exponent > 0) return ldexp((double)tauto_max(largest, 1), multiplier->exponent) < largest_product;
  return (largest * llabs(multiplier->mantissa) >> 31) + ((int64_t)1 << -multiplier->exponent >> 1) < INT32_MAX;
}

tauto_rounding tauto_rounding_of(tauto_rescale_rule rule) {
  return rule == TAUTO_RESCALE_FLOAT32   ? TAUTO_ROUND_FLOAT32
         : rule == TAUTO_RESCALE_FLOAT64 ? TAUTO_ROUND_FLOAT64
                                         : TAUTO_ROUND_TWICE;
}

tauto_factor tauto_factor_of(const tauto_multiplier *multiplier) {
  return (tauto_factor){
      .single = (float)multiplier->factor, .mantissa = (int32_t)multiplier->mantissa, .exponent = multiplier->exponent};
}

/* ---- Products ---- */

tauto_multiplier tauto_channel_multiplier(const tauto_node *node, int64_t channel) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  const tauto_value *scales = tauto_node_input(node, TAUTO_PRODUCT_SCALES);
  return tauto_result_multiplier(
      attrs, scales ? tauto_get_real(scales->constant, channel % scales->constant->count) : attrs->other.scale);
}

tauto_status tauto_product_rescaling(tauto_arena *arena, const tauto_node *node, int64_t channels,
                                     tauto_rescaling *rescaling) {
  tauto_rounding rounding = tauto_rounding_of((tauto_rescale_rule)tauto_quantized_of(node)->rescale);
  size_t count = (size_t)channels + TAUTO_RESCALING_SLACK;
  void *lists = tauto_arena_alloc(arena, count, sizeof(double));
  const tauto_value *shifts = tauto_node_input(node, TAUTO_PRODUCT_SHIFTS);
  TAUTO_NEED_MEMORY(lists);
  for (int64_t i = 0; i < channels; i++) {
    tauto_multiplier multiplier = tauto_channel_multiplier(node, i);
    if (rounding == TAUTO_ROUND_FLOAT32) {
      ((float *)lists)[i] = (float)multiplier.factor;
      if (shifts) ((float *)lists)[count + (size_t)i] = (float)tauto_get_real(shifts->constant, i);
    } else if (rounding == TAUTO_ROUND_FLOAT64) {
      ((double *)lists)[i] = multiplier.factor;
    } else {
      ((int32_t *)lists)[i] = (int32_t)multiplier.mantissa;
      ((int32_t *)lists)[count + (size_t)i] = multiplier.exponent;
    }
  }
  *rescaling = (tauto_rescaling){.rounding = rounding,
                                 .singles = lists,
                                 .shifts = (float *)lists + count,
                                 .doubles = lists,
                                 .mantissas = lists,
                                 .exponents = (int32_t *)lists + count,
                                 .range = tauto_range_of(node)};
  return TAUTO_OK;
}

/* ---- Sums ---- */

tauto_level_operand tauto_level_operand_of(const tauto_node *node, int position) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  return (tauto_level_operand){.is_signed = node->in[position]->type.dtype != TAUTO_UINT8,
                               .zero = (int32_t)(position ? attrs->other : attrs->x).zero};
}

/* No level is farther than this from any other of its type. */
static int64_t span_of(const tauto_value *levels) { return tauto_holds_bytes(levels) ? UINT8_MAX : UINT16_MAX; }

/* A signed byte's factor is divided by 2^24, which must be exact. */
static bool is_ordinary(float factor, const tauto_value *levels) {
  return fabsf(factor) >= 0x1p-100F && fabsf(factor) * (double)span_of(levels) < largest_product / 2;
}

static bool describe_in_float32(const tauto_node *node, tauto_level_sum *sum) {
  tauto_sum_factors factors = tauto_sum_factors_of(node);
  sum->a.factor.single = factors.x;
  sum->b.factor.single = factors.other;
  sum->constant = factors.constant;
  sum->range.zero = 0;
  return is_ordinary(factors.x, node->in[0]) && is_ordinary(factors.other, node->in[1]);
}

/* The operands' factors are at most a half. An int16 has the zero point 0. */
static bool describe_in_fixed_point(const tauto_node *node, tauto_level_sum *sum) {
  tauto_sum_multipliers m = tauto_sum_multipliers_of(node);
  sum->a.factor = tauto_factor_of(&m.x);
  sum->b.factor = tauto_factor_of(&m.other);
  sum->factor = tauto_factor_of(&m.y);
  sum->lift = m.lift;
  int64_t largest = (int64_t)(tauto_holds_bytes(node->in[0]) && tauto_holds_bytes(node->in[1]) ? UINT8_MAX : -INT16_MIN)
                    << m.lift;
  return tauto_can_rescale(&m.y, node->op == &tauto_op_quantized_squared_difference ? largest * largest : largest);
}

bool tauto_describe_any_sum(const tauto_node *node, tauto_level_sum *sum) {
  int rule = tauto_quantized_of(node)->rescale;
  *sum = (tauto_level_sum){.rounding = tauto_rounding_of((tauto_rescale_rule)rule),
                           .a = tauto_level_operand_of(node, 0),
                           .b = tauto_level_operand_of(node, 1),
                           .subtracts = node->op != &tauto_op_quantized_add,
                           .range = tauto_range_of(node)};
  if (rule == TAUTO_RESCALE_FLOAT32) return describe_in_float32(node, sum);
  return rule == TAUTO_RESCALE_TWICE && describe_in_fixed_point(node, sum);
}

bool tauto_describe_level_sum(const tauto_node *node, tauto_level_sum *sum) {
  return node && (node->op == &tauto_op_quantized_add || node->op == &tauto_op_quantized_sub) &&
         tauto_holds_bytes(node->in[0]) && tauto_holds_bytes(node->in[1]) && tauto_holds_bytes(node->out[0]) &&
         tauto_describe_any_sum(node, sum);
}
