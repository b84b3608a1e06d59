#include "formats/tflite/write/lower/steps.h"
#include "ops/catalog/widen.h"
#include "ops/ops.h"

/* The casts of this pass have this name, so that it undoes none of the model's own. */
static const char rounding[] = "Cast";

static bool is_half(const tauto_value *value) {
  return value && !value->type.containers && tauto_dtype_is_half(value->type.dtype);
}

static bool computes_in_halves(const tauto_node *node) {
  const tauto_op *op = node->op;
  if (node->body_count || op == &tauto_op_cast || op == &tauto_op_bit_cast || op->traits & TAUTO_OP_ANY_TYPE)
    return false;
  for (int i = 0; i < node->in_count; i++)
    if (is_half(node->in[i])) return true;
  return false;
}

static tauto_status widen(tauto_graph *graph, tauto_node *node) {
  tauto_builder b = tauto_builder_at(graph, node);
  tauto_value **in = tauto_arena_copy(&graph->arena, node->in, (size_t)node->in_count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(in);
  for (int i = 0; i < node->in_count; i++) {
    if (!is_half(in[i])) continue;
    const tauto_node *cast = in[i]->producer;
    in[i] = cast && cast->name == rounding ? cast->in[0] : tauto_emit_cast(&b, in[i], TAUTO_FLOAT32);
  }
  const tauto_node *wide = tauto_emit_node(&b, node->op, node->attrs, in, node->in_count, node->out_count);
  b.name = rounding;
  for (int i = 0; wide && i < node->out_count; i++) {
    tauto_value *result = tauto_emit_cast(&b, wide->out[i], node->out[i]->type.dtype);
    if (result) tauto_value_replace(node->out[i], result);
  }
  tauto_graph_prune(graph, node);
  return b.status;
}

tauto_status tauto_lite_widen_halves(tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    if (computes_in_halves(node)) TAUTO_TRY(widen(graph, node));
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_lite_widen_halves(*body));
  return TAUTO_OK;
}
