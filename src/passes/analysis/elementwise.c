#include "passes/analysis/elementwise.h"

bool tauto_is_elementwise(const tauto_node *node) {
  return node && node->op->traits & TAUTO_OP_ELEMENTWISE && node->in_count <= TAUTO_MOST_OPERANDS;
}

bool tauto_is_activation(const tauto_node *node) {
  if (!tauto_is_elementwise(node)) return false;
  for (int i = 1; i < node->in_count; i++)
    if (node->in[i] && node->in[i]->type.rank != 0) return false;
  return true;
}

tauto_value *tauto_emit_with_operand(tauto_builder *b, const tauto_node *node, int position, tauto_value *operand) {
  tauto_value *in[TAUTO_MOST_OPERANDS];
  memcpy(in, node->in, (size_t)node->in_count * sizeof(tauto_value *));
  in[position] = operand;
  return tauto_emit_list(b, node->op, node->attrs, in, node->in_count);
}

const tauto_value *tauto_squared_operand(const tauto_value *y) {
  const tauto_node *node = y->producer;
  double exponent;
  if (tauto_producer_if(y, &tauto_op_mul)) return node->in[0] == node->in[1] ? node->in[0] : NULL;
  bool squares = tauto_producer_if(y, &tauto_op_pow) && tauto_scalar_of(node->in[1], &exponent) && exponent == 2;
  return squares && node->in[0]->type.rank == y->type.rank ? node->in[0] : NULL;
}
