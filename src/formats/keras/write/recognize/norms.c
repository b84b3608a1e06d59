#include "formats/keras/write/recognize/norms.h"

#include "passes/analysis/linear.h"

static tauto_value *take_in(tauto_builder *b, const tauto_node *node, int side) {
  const tauto_node *norm = node->in[side]->producer;
  tauto_value *operand = node->in[!side];
  bool by_rms = norm && norm->op == &tauto_op_rms_norm, shifts = node->op == &tauto_op_add;
  if (!norm || (!by_rms && norm->op != &tauto_op_group_norm && norm->op != &tauto_op_instance_norm) ||
      !tauto_only_reader(node->in[side]) || (by_rms && shifts))
    return NULL;
  const tauto_type *y = &norm->out[0]->type;
  int position = by_rms ? TAUTO_NORM_SCALE : 1 + shifts;
  int axis = by_rms ? y->rank - 1 : tauto_axis_of(((const tauto_axis_attrs *)norm->attrs)->axis, y->rank);
  if (y->rank < 1 || norm->in_count > position || !tauto_is_per_channel(operand, y, axis) ||
      !tauto_dim_is(y->dims[axis], operand->constant->count))
    return NULL;
  tauto_value *in[] = {norm->in[0], tauto_node_input(norm, 1), NULL};
  tauto_builder_name_as(b, norm);
  in[position] = EMIT_RESHAPE(b, operand, -1);
  return tauto_emit_list(b, norm->op, norm->attrs, in, position + 1);
}

static tauto_value *affine_into_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  return take_in(&rewrite->builder, node, node->in[0]->constant != NULL);
}

const tauto_rule tauto_keras_norm_rules[] = {
    {.name = "scale-into-norm", .root = &tauto_op_mul, .exact = false, .apply = affine_into_norm},
    {.name = "shift-into-norm", .root = &tauto_op_add, .exact = false, .apply = affine_into_norm},
    {0}};
