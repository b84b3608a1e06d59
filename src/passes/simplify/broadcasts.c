/* Rules that drop an Expand, a Where or a Resize which has no effect on the result. */
#include "passes/analysis/elementwise.h"
#include "passes/simplify/simplify.h"

/* An element-wise node broadcasts by itself, if another operand has the whole shape. */
static tauto_value *drop_expand(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!tauto_is_elementwise(node)) return NULL;
  for (int i = node->op == &tauto_op_prelu; i < node->in_count; i++) {
    const tauto_node *expand = tauto_producer_if(node->in[i], &tauto_op_expand);
    for (int other = 0; expand && expand->in[0]->type.rank >= 0 && other < node->in_count; other++)
      if (other != i && node->in[other] && tauto_type_same_shape(&node->in[other]->type, &node->out[0]->type) &&
          tauto_type_same_shape(&node->in[i]->type, &node->out[0]->type))
        return tauto_emit_with_operand(&rewrite->builder, node, i, expand->in[0]);
  }
  return NULL;
}

static tauto_value *drop_uniform_where(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_tensor *condition = node->in[0]->constant;
  if (!condition || condition->count == 0) return NULL;
  bool holds = tauto_get_int(condition, 0);
  for (int64_t i = 1; i < condition->count; i++)
    if ((bool)tauto_get_int(condition, i) != holds) return NULL;
  tauto_value *chosen = node->in[holds ? 1 : 2];
  return tauto_type_same_shape(&chosen->type, &node->out[0]->type) ? chosen : NULL;
}

static tauto_value *drop_idle_resize(tauto_rewrite *rewrite, const tauto_node *node) {
  double scales[TAUTO_MAX_RANK];
  if (!tauto_keeps_shape(node) || !tauto_resize_scales(rewrite->builder.graph->symbols, node, scales)) return NULL;
  for (int axis = 0; axis < node->in[0]->type.rank; axis++)
    if (scales[axis] != 1) return NULL;
  return node->in[0];
}

const tauto_rule tauto_broadcast_rules[] = {
    {.name = "drop-expand", .root = NULL, .exact = true, .apply = drop_expand},
    {.name = "drop-uniform-where", .root = &tauto_op_where, .exact = true, .apply = drop_uniform_where},
    {.name = "drop-idle-resize", .root = &tauto_op_resize, .exact = false, .apply = drop_idle_resize},
    {0}};
