#include "formats/tensorflow/read/core/scalars.h"

static bool is_exact_in_double(const tauto_node *node) {
  const tauto_op *op = node->op;
  return op->traits & TAUTO_OP_GIVES_BOOL ||
         (node->out[0]->type.dtype == TAUTO_FLOAT32 && (op == &tauto_op_add || op == &tauto_op_sub));
}

static bool known_within(const tauto_value *value, int depth, double *scalar) {
  static const double exact_limit = 0x1p53;
  if (!value || !tauto_type_is_fixed(&value->type) || tauto_type_elements(&value->type) != 1) return false;
  tauto_ints ints;
  if (tauto_ints_of(value, &ints)) {
    *scalar = (double)ints.at[0];
    return -exact_limit < *scalar && *scalar < exact_limit;
  }
  const tauto_node *node = value->producer;
  if (!node || !depth) return tauto_scalar_of(value, scalar);
  double x[2] = {0};
  bool passes =
      node->op->traits & TAUTO_OP_RESHAPES ||
      (node->op == &tauto_op_cast && (value->type.dtype == TAUTO_BOOL || node->in[0]->type.dtype == TAUTO_BOOL));
  if (!passes && (!node->op->real || node->in_count > 2 || !is_exact_in_double(node))) return false;
  for (int i = 0; i < (passes ? 1 : node->in_count); i++)
    if (!known_within(node->in[i], depth - 1, &x[i])) return false;
  *scalar = passes ? x[0] : (float)tauto_apply_real(node->op, x, node->attrs);
  if (value->type.dtype == TAUTO_BOOL) *scalar = *scalar != 0;
  return true;
}

bool tauto_tf_known_scalar(const tauto_value *value, double *scalar) {
  enum { DEEPEST = 6 };
  return known_within(value, DEEPEST, scalar);
}

bool tauto_tf_is_number(const tauto_value *value, double number) {
  double known;
  return value && value->type.rank == 0 && tauto_tf_known_scalar(value, &known) && known == number;
}

tauto_value *tauto_tf_condition(tauto_builder *b, tauto_value *predicate) {
  if (!predicate || predicate->type.rank > 0)
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "a condition that is not a scalar is not supported");
  return tauto_emit_cast(b, predicate->type.rank ? tauto_emit_reshape(b, predicate, NULL, 0) : predicate, TAUTO_BOOL);
}
