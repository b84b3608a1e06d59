#include "engine/steps/stages.h"

static tauto_value *describe_adjustment(const tauto_node *node, int position, tauto_adjustment *adjustment) {
  static const tauto_op *const arithmetic[] = {
      [TAUTO_ADD] = &tauto_op_add, [TAUTO_SUB] = &tauto_op_sub, [TAUTO_MUL] = &tauto_op_mul,
      [TAUTO_DIV] = &tauto_op_div, [TAUTO_MAX] = &tauto_op_max, [TAUTO_MIN] = &tauto_op_min};
  double filling;
  if (node->op == &tauto_op_where && position > 0 && tauto_scalar_of(node->in[3 - position], &filling)) {
    *adjustment = (tauto_adjustment){.operation = TAUTO_WHERE, .fills_where = position == 2, .filling = (float)filling};
    return node->in[0];
  }
  for (tauto_operation operation = 0; operation < TAUTO_COUNT(arithmetic) && node->in_count == 2; operation++) {
    adjustment->operation = operation;
    if (arithmetic[operation] == node->op && (position == 0 || operation == TAUTO_ADD || operation == TAUTO_MUL))
      return node->in[1 - position];
  }
  return NULL;
}

bool tauto_describe_stage(const tauto_planner *planner, const tauto_node *node, int position,
                          tauto_product_stage *stage, tauto_value **operand) {
  *stage = (tauto_product_stage){.function = tauto_describe_function(node)};
  *operand = NULL;
  if (stage->function.kind) return position == 0;
  *operand = tauto_is_float32(node) ? describe_adjustment(node, position, &stage->adjustment) : NULL;
  return *operand && tauto_is_stored(planner, *operand);
}
