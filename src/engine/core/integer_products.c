#include "engine/core/integer_products.h"

#include <stdlib.h>

#include "engine/core/rescaling.h"
#include "ops/ops.h"

bool tauto_suits_integer_kernels(const tauto_node *node) {
  if (node->op != &tauto_op_quantized_conv && node->op != &tauto_op_quantized_gemm &&
      node->op != &tauto_op_quantized_matmul)
    return false;
  for (int i = TAUTO_PRODUCT_SCALES; i < node->in_count; i++)
    if (node->in[i] && !node->in[i]->constant) return false;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  return tauto_holds_bytes(node->in[TAUTO_PRODUCT_WEIGHTS]) && (tauto_holds_bytes(node->in[0]) || attrs->x.zero == 0) &&
         (tauto_holds_levels((tauto_dtype)attrs->to) || tauto_gives_sums(node));
}

static int64_t bias_of(const tauto_node *node, int64_t channel) {
  const tauto_value *bias = tauto_node_input(node, TAUTO_PRODUCT_BIAS);
  return bias ? tauto_saturate(tauto_get_int(bias->constant, channel), 48) : 0;
}

/* Returns the level of a sum with its bias, if it has no shift. */
static int64_t level_of(const tauto_node *node, const tauto_multiplier *multiplier, int64_t sum) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  return tauto_clamp(tauto_rescale(sum, multiplier) + attrs->y.zero, attrs->low, attrs->high);
}

/* A channel whose weights have died out has a tiny scale, and so a bias at the end of int32. A slightly smaller one
 * gives the same level, and does not overflow. */
static int64_t bias_within_reach(const tauto_node *node, const tauto_multiplier *multiplier, int64_t bias,
                                 int64_t reach) {
  int64_t nearer = tauto_clamp(bias, reach - INT32_MAX, INT32_MAX - reach);
  if (nearer == bias || tauto_gives_sums(node) || tauto_node_input(node, TAUTO_PRODUCT_SHIFTS)) return bias;
  int64_t lowest = tauto_min(bias, nearer) - reach, highest = tauto_max(bias, nearer) + reach;
  return level_of(node, multiplier, lowest) == level_of(node, multiplier, highest) ? nearer : bias;
}

/* The kernels' wide path takes the 15-bit mantissa of TAUTO_RESCALE_SHORT. */
static tauto_status describe_wide(tauto_arena *arena, const tauto_node *node, int64_t channels,
                                  tauto_integer_epilogue *epilogue) {
  enum { MOST_EXPONENT = 14 };
  int64_t *bias = tauto_arena_alloc(arena, (size_t)channels, sizeof *bias);
  TAUTO_NEED_MEMORY(epilogue->wide_bias = bias);
  for (int64_t i = 0; i < channels; i++) {
    tauto_multiplier multiplier = tauto_channel_multiplier(node, i);
    bias[i] = bias_of(node, i);
    if (llabs(bias[i]) >= (int64_t)1 << 46 || multiplier.exponent > MOST_EXPONENT) return TAUTO_OK;
    if (multiplier.rule == TAUTO_RESCALE_SHORT)
      ((int32_t *)epilogue->rescaling.mantissas)[i] = (int32_t)tauto_short_mantissa(&multiplier);
  }
  epilogue->dtype = TAUTO_INT16;
  return TAUTO_OK;
}

tauto_status tauto_describe_integer_epilogue(tauto_arena *arena, const tauto_node *node, int64_t channels,
                                             const int64_t *magnitudes, int64_t step,
                                             tauto_integer_epilogue *epilogue) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_dtype x = node->in[0]->type.dtype;
  int64_t farthest = tauto_farthest_level(x, attrs->x.zero);
  *epilogue = (tauto_integer_epilogue){0};
  for (int64_t i = 0; attrs->to != TAUTO_INT32 && i < channels; i++)
    if (magnitudes[i * step] > INT32_MAX / farthest) return TAUTO_OK;
  TAUTO_TRY(tauto_product_rescaling(arena, node, channels, &epilogue->rescaling));
  if (attrs->to == TAUTO_INT16 && (attrs->rescale == TAUTO_RESCALE_SHORT || attrs->rescale == TAUTO_RESCALE_FLOAT64))
    return describe_wide(arena, node, channels, epilogue);
  int32_t *biases = tauto_arena_alloc(arena, (size_t)channels + TAUTO_RESCALING_SLACK, sizeof *biases);
  TAUTO_NEED_MEMORY(epilogue->bias = biases);
  for (int64_t i = 0; i < channels; i++) {
    int64_t bias = bias_of(node, i);
    if (attrs->to != TAUTO_INT32) {
      tauto_multiplier multiplier = tauto_channel_multiplier(node, i);
      int64_t reach = farthest * magnitudes[i * step];
      bias = bias_within_reach(node, &multiplier, bias, reach);
      reach += llabs(bias);
      if (attrs->to == TAUTO_FLOAT32 ? reach > INT32_MAX : !tauto_can_rescale(&multiplier, reach)) return TAUTO_OK;
    }
    biases[i] = (int32_t)bias;
  }
  epilogue->dtype = (tauto_dtype)attrs->to;
  return TAUTO_OK;
}
