#include "engine/steps/level_instructions.h"

#include "engine/core/rescaling.h"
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

bool tauto_describe_level_instruction(const tauto_node *node, tauto_level_instruction *instruction) {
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
      instruction->numbers.factor.single = (float)attrs->y.scale;
      return instruction->a == TAUTO_FLOAT32;
    default: return describe_product(node, instruction);
  }
}
