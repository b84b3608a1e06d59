#include "verify/evaluate/steps.h"

#include "ops/catalog/quantized.h"
#include "ops/ops.h"
#include "verify/core/measure.h"

/* Whether an integer kernel could stand for the few float operators that make the value. */
static bool comes_from_levels(const tauto_value *value, int operators) {
  const tauto_node *node = value->producer;
  if (!tauto_is_float(value)) return true;
  if (!node || node->in_count == 0 || !node->in[0] || operators == 0) return false;
  const tauto_op *op = node->op;
  if (op == &tauto_op_matmul || op == &tauto_op_gemm || op == &tauto_op_conv || op == &tauto_op_conv_transpose)
    return comes_from_levels(node->in[0], operators - 1) && comes_from_levels(node->in[1], operators - 1);
  bool second = node->in_count > 1 && node->in[1] && node->in[0]->from_constants && !node->in[1]->from_constants;
  return comes_from_levels(node->in[second], operators - 1);
}

/* A scale that follows from the layer's own floats leaves no engine the choice of computing it in integers alone. */
static bool has_fixed_scale(const tauto_node *quantizer) {
  return quantizer->in[1]->constant || quantizer->in[1]->from_constants;
}

bool tauto_takes_steps(const tauto_node *node, tauto_steps steps) {
  enum { MOST_OPERATORS = 12 };
  tauto_dtype dtype = node->out[0]->type.dtype;
  if (steps == TAUTO_NO_STEPS || !tauto_dtype_in(dtype, TAUTO_INTEGERS) || tauto_dtype_bits(dtype) > 32) return false;
  if (node->op != &tauto_op_quantize_linear) return node->op->traits & TAUTO_OP_QUANTIZED;
  return steps == TAUTO_STEPS_OF_ALL || (has_fixed_scale(node) && comes_from_levels(node->in[0], MOST_OPERATORS));
}

/* Two roundings that have nothing to do with each other differ with a variance of 1/6. So each level goes up in one of
 * the twelve trials, and down in another. Most of those at the clamp lie far beyond it, and stay. Kernels for 16 bits
 * have multipliers and tables of no more bits than that, and so miss by several steps. */
void tauto_step_levels(const tauto_node *node, int trial, const tauto_tensor *levels) {
  enum { CLAMPED_ONE_IN = 7, WIDE_STEPS = 4 };
  bool has_clamp = node->op->traits & TAUTO_OP_QUANTIZED;
  int64_t low = has_clamp ? tauto_quantized_of(node)->low : tauto_lowest_level(levels->dtype);
  int64_t high = has_clamp ? tauto_quantized_of(node)->high : tauto_highest_level(levels->dtype);
  int64_t steps = tauto_dtype_bits(levels->dtype) > 8 ? WIDE_STEPS : 1;
  uint64_t state = node->out[0]->id;
  for (int64_t i = 0; i < levels->count; i++) {
    uint64_t turn = (tauto_random_bits(&state) >> 8) % TAUTO_MOST_TRIALS + (uint64_t)trial;
    if (turn % (TAUTO_MOST_TRIALS / 2)) continue;
    int64_t level = tauto_get_int(levels, i);
    if ((level > low && level < high) || i % CLAMPED_ONE_IN == 0)
      tauto_set_int(levels, i, tauto_clamp(level + (turn % TAUTO_MOST_TRIALS ? steps : -steps), low, high));
  }
}
