/* The factors of quantised nodes in the kernels' terms. The kernels work in 32 bits, so each function here also proves
 * that they will give the reference's levels. */
#pragma once

#include "kernels/micro/rescaling.h"
#include "ops/quantized/fixed_point.h"

/* Says whether a value holds 8-bit levels. */
static inline bool tauto_holds_bytes(const tauto_value *value) {
  return value->type.dtype == TAUTO_INT8 || value->type.dtype == TAUTO_UINT8;
}

/* Returns the zero point and the clamp of a quantised node's result. */
tauto_level_range tauto_range_of(const tauto_node *node);

/* Says whether the kernels can apply a multiplier to every integer of at most that size. */
bool tauto_can_rescale(const tauto_multiplier *multiplier, int64_t largest);
/* Returns such a multiplier's rule, and its factor. */
tauto_rounding tauto_rounding_of(tauto_rescale_rule rule);
tauto_factor tauto_factor_of(const tauto_multiplier *multiplier);

/* Returns the multiplier of one output channel of a convolution or a matrix product, whose scales are constant. */
tauto_multiplier tauto_channel_multiplier(const tauto_node *node, int64_t channel);
/* Lists those of all channels in the arena, once tauto_can_rescale has accepted each. */
tauto_status tauto_product_rescaling(tauto_arena *arena, const tauto_node *node, int64_t channels,
                                     tauto_rescaling *rescaling);

/* Returns the sign and the zero point of a quantised node's first or second input. */
tauto_level_operand tauto_level_operand_of(const tauto_node *node, int position);
/* Describes a sum, a difference or a squared difference of any levels, or returns false if it might overflow. */
bool tauto_describe_any_sum(const tauto_node *node, tauto_level_sum *sum);
/* Describes a QuantizedAdd or a QuantizedSub of 8-bit levels, with its first input as `a`. Returns false for any other
 * node, which may be NULL, and for one that the kernels cannot compute. */
bool tauto_describe_level_sum(const tauto_node *node, tauto_level_sum *sum);
