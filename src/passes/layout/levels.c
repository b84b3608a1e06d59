/* Runtimes give a product an integer kernel only if it reads a DequantizeLinear directly. */
#include "passes/core/transposes.h"
#include "passes/layout/layout.h"

static bool is_single(const tauto_value *value) {
  return !value || (tauto_type_is_fixed(&value->type) && tauto_type_elements(&value->type) == 1);
}

static tauto_value *transpose_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *dequantize = tauto_producer_if(node->in[0], &tauto_op_dequantize_linear);
  if (!dequantize || !is_single(dequantize->in[1]) || !is_single(tauto_node_input(dequantize, 2))) return NULL;
  bool multiplied = false;
  TAUTO_EACH_USE(use, node->out[0]) multiplied |= use->node->op && use->node->op->traits & TAUTO_OP_LINEAR;
  if (!multiplied) return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_value *levels = tauto_transposed(b, dequantize->in[0], tauto_transpose_perm(node));
  tauto_value *in[] = {levels, dequantize->in[1], tauto_node_input(dequantize, 2)};
  tauto_builder_name_as(b, dequantize);
  return tauto_emit_list(b, dequantize->op, dequantize->attrs, in, dequantize->in_count);
}

const tauto_rule tauto_level_rules[] = {
    {.name = "transpose-levels", .root = &tauto_op_transpose, .exact = true, .apply = transpose_levels}, {0}};
