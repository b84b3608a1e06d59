#include "passes/lower/decompose/unroll.h"
#include "formats/tflite/write/lower/steps.h"
#include "ops/control/flow.h"
#include "ops/ops.h"
#include "passes/lower/decompose/recurrent.h"
#include "passes/simplify/simplify.h"

static tauto_value *as_loop(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!tauto_gate_function_count(node->op) || !tauto_type_is_fixed(&node->in[0]->type)) return NULL;
  tauto_value *y = tauto_decompose_recurrent(&rewrite->builder, node, rewrite->results);
  for (int i = 0; i < node->out_count; i++)
    if (!node->out[i]->uses) rewrite->results[i] = node->out[i];
  return y ? rewrite->results[0] : NULL;
}

static tauto_value *unrolled(tauto_rewrite *rewrite, const tauto_node *node) {
  return tauto_decompose_loop_by_unrolling(&rewrite->builder, node, rewrite->results);
}

tauto_status tauto_lite_unroll(tauto_graph *graph) {
  static const tauto_rule rules[] = {{.name = "recurrent-as-loop", .exact = true, .apply = as_loop},
                                     {.name = "unroll", .root = &tauto_op_loop, .exact = true, .apply = unrolled},
                                     {0}};
  return tauto_apply_rules(graph, "unroll",
                           (const tauto_rule *const[]){tauto_fold_rules, tauto_flow_rules, rules, NULL}, true, NULL);
}
