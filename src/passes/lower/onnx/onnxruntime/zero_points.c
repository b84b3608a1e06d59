/* On some processors ONNX Runtime moves int8 weights and their zero points to uint8. It names each new constant after
 * the old one, and so fails to load a model in which two layers share their zero points. */
#include "ops/core/foreign.h"
#include "passes/lower/onnx/onnxruntime/rules.h"

static bool is_int8_constant(const tauto_value *value) {
  return value && value->constant && value->type.dtype == TAUTO_INT8;
}

/* A node that is copied from the source may be a quantised layer. */
static bool reads_weights(const tauto_node *node) {
  if (node->op == &tauto_op_dequantize_linear) return is_int8_constant(node->in[0]);
  for (int i = 0; tauto_foreign_of(node) && i < node->in_count; i++)
    if (is_int8_constant(node->in[i]) && node->in[i]->type.rank > 1) return true;
  return false;
}

tauto_status tauto_onnx_separate_zero_points(tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    for (int i = 1; reads_weights(node) && i < node->in_count; i++) {
      const tauto_value *shared = node->in[i];
      if (!is_int8_constant(shared) || shared->type.rank > 1 || !shared->uses->next) continue;
      tauto_value *own = tauto_graph_add_constant(graph, tauto_tensor_share(shared->constant));
      TAUTO_NEED_MEMORY(own);
      tauto_node_set_input(node, i, own);
    }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_onnx_separate_zero_points(*body));
  return TAUTO_OK;
}
