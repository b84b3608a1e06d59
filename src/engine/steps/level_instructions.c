#include "engine/steps/level_instructions.h"

#include "engine/core/rescaling.h"
#include "engine/steps/instructions.h"
#include "engine/steps/tables.h"

/* Sets a factor for integers of at most that size, or returns false if they might overflow. */
static bool find_factor(const tauto_node *node, double other_scale, int64_t largest, tauto_factor *factor) {
  tauto_multiplier multiplier = tauto_result_multiplier(tauto_quantized_of(node), other_scale);
  *factor = tauto_factor_of(&multiplier);
  return multiplier.rule != TAUTO_RESCALE_FLOAT64 && tauto_can_rescale(&multiplier, largest);
}

static bool describe_product(const tauto_node *node, tauto_level_instruction *i) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  int64_t largest = tauto_farthest_level(i->a, attrs->x.zero);
  i->numbers.a = tauto_level_operand_of(node, 0);
  if (i->operation != TAUTO_LEVELS_PRODUCT && !find_factor(node, 1, largest, &i->numbers.a.factor)) return false;
  if (i->operation == TAUTO_LEVELS_RESCALE) return true;
  i->numbers.b = tauto_level_operand_of(node, 1);
  return find_factor(node, attrs->other.scale, largest * tauto_farthest_level(i->b, attrs->other.zero),
                     &i->numbers.factor);
}

static bool set_scale(double scale, tauto_level_instruction *i) {
  i->numbers.factor.single = (float)scale;
  return scale >= 0x1p-60 && scale <= 0x1p60;
}

static bool is_one_number(const tauto_value *value) { return value->constant && value->constant->count == 1; }

bool tauto_quantizes_without_nan(const tauto_node *node, float *replacement) {
  const tauto_node *choice = node->in[0]->producer;
  if (node->op != &tauto_op_quantize_linear || !choice || choice->op != &tauto_op_where ||
      !tauto_only_reader(node->in[0]))
    return false;
  const tauto_node *test = choice->in[0]->producer;
  if (!test || test->op != &tauto_op_is_nan || test->in[0] != choice->in[2] || !tauto_only_reader(choice->in[0]) ||
      !is_one_number(choice->in[1]))
    return false;
  *replacement = (float)tauto_get_real(choice->in[1]->constant, 0);
  return !isnan(*replacement);
}

static bool describe_linear(const tauto_node *node, tauto_level_instruction *i) {
  bool quantizes = node->op == &tauto_op_quantize_linear;
  const tauto_value *zero_point = tauto_node_input(node, 2);
  tauto_dtype from = node->in[0]->type.dtype, to = node->out[0]->type.dtype, levels = quantizes ? to : from;
  if (!tauto_describe_instruction(node, &(tauto_instruction){0}) || !tauto_holds_levels(levels) ||
      !is_one_number(node->in[1]) || (zero_point && !is_one_number(zero_point)))
    return false;
  int32_t zero = zero_point ? (int32_t)tauto_get_int(zero_point->constant, 0) : 0;
  double scale = tauto_get_real(node->in[1]->constant, 0);
  *i = (tauto_level_instruction){.operation = quantizes ? TAUTO_LEVELS_QUANTIZE : TAUTO_LEVELS_DEQUANTIZE,
                                 .a = from,
                                 .b = from,
                                 .y = to,
                                 .numbers = {.rounding = TAUTO_ROUND_FLOAT32,
                                             .a.zero = zero,
                                             .constant = (float)(-zero * scale), /* NaN takes the level 0 */
                                             .range = {.zero = zero,
                                                       .low = (int32_t)tauto_lowest_level(levels),
                                                       .high = (int32_t)tauto_highest_level(levels)}}};
  return set_scale(scale, i);
}

/* Shorter rows are quicker side by side, and longer ones would not leave a chunk in the cache. */
static bool describe_softmax(const tauto_node *node, tauto_level_instruction *i) {
  enum { SHORTEST_ROW = 16, LONGEST_ROW = 4096 };
  tauto_tensor x = tauto_shape_of(node->in[0]);
  *i = (tauto_level_instruction){
      .operation = TAUTO_LEVELS_SOFTMAX, .a = x.dtype, .b = x.dtype, .y = x.dtype, .row_length = x.dims[x.rank - 1]};
  return x.dtype == TAUTO_FLOAT32 && i->row_length >= SHORTEST_ROW && i->row_length <= LONGEST_ROW;
}

static bool describe_quantized(const tauto_node *node, tauto_level_instruction *instruction) {
  static const struct {
    const tauto_op *op;
    tauto_level_operation operation;
    int second;
  } operations[] = {
      {.op = &tauto_op_quantized_function, .operation = TAUTO_LEVELS_LOOK_UP},
      {.op = &tauto_op_quantized_add, .operation = TAUTO_LEVELS_SUM, .second = 1},
      {.op = &tauto_op_quantized_sub, .operation = TAUTO_LEVELS_SUM, .second = 1},
      {.op = &tauto_op_quantized_squared_difference, .operation = TAUTO_LEVELS_SQUARED_DIFFERENCE, .second = 1},
      {.op = &tauto_op_quantized_mul, .operation = TAUTO_LEVELS_PRODUCT, .second = 1},
      {.op = &tauto_op_quantized_prelu, .operation = TAUTO_LEVELS_PRELU, .second = 1},
      {.op = &tauto_op_rescale, .operation = TAUTO_LEVELS_RESCALE},
      {.op = &tauto_op_quantize, .operation = TAUTO_LEVELS_QUANTIZE}};
  size_t i = 0;
  while (i < TAUTO_COUNT(operations) && operations[i].op != node->op) i++;
  if (i == TAUTO_COUNT(operations) || !tauto_holds_levels(node->out[0]->type.dtype)) return false;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  *instruction = (tauto_level_instruction){
      .operation = tauto_is_byte_table(node) ? TAUTO_LEVELS_LOOK_UP : operations[i].operation,
      .a = node->in[0]->type.dtype,
      .b = node->in[operations[i].second]->type.dtype,
      .y = node->out[0]->type.dtype,
      .numbers = {.rounding = tauto_rounding_of((tauto_rescale_rule)attrs->rescale), .range = tauto_range_of(node)}};
  switch (instruction->operation) {
    case TAUTO_LEVELS_LOOK_UP: return tauto_is_byte_table(node);
    case TAUTO_LEVELS_SUM:
    case TAUTO_LEVELS_SQUARED_DIFFERENCE: return tauto_describe_any_sum(node, &instruction->numbers);
    case TAUTO_LEVELS_QUANTIZE:
      instruction->numbers.rounding = TAUTO_ROUND_TWICE;
      return instruction->a == TAUTO_FLOAT32 && set_scale(attrs->y.scale, instruction);
    default: return describe_product(node, instruction);
  }
}

bool tauto_describe_level_instruction(const tauto_node *node, tauto_level_instruction *instruction) {
  if (node->op->traits & TAUTO_OP_QUANTIZED) return describe_quantized(node, instruction);
  if (node->op == &tauto_op_quantize_linear || node->op == &tauto_op_dequantize_linear)
    return describe_linear(node, instruction);
  return tauto_is_softmax_of_rows(node) && describe_softmax(node, instruction);
}
