#include "ops/core/composite.h"

#include "base/assert.h"
#include "ops/core/copy.h"

static bool is_composite(const tauto_node *node) { return node->op->traits & TAUTO_OP_COMPOSITE; }

/* Takes the node's place with what `make` builds for its outputs. */
static tauto_status replace(tauto_graph *graph, tauto_node *node,
                            void (*make)(tauto_builder *b, const tauto_node *node, tauto_value **results)) {
  tauto_value **results = tauto_arena_alloc(&graph->arena, (size_t)node->out_count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(results);
  tauto_builder b = tauto_builder_at(graph, node);
  make(&b, node, results);
  TAUTO_TRY(b.status);
  for (int i = 0; i < node->out_count; i++) {
    TAUTO_ASSERT(results[i] && results[i]->type.dtype == node->out[i]->type.dtype);
    tauto_value_replace(node->out[i], results[i]);
  }
  tauto_graph_prune(graph, node);
  return TAUTO_OK;
}

/* ---- Decomposing ---- */

static void decompose(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  if (node->op->decompose_outputs)
    node->op->decompose_outputs(b, node, results);
  else
    results[0] = node->op->decompose(b, node);
}

tauto_status tauto_decompose_composites(tauto_graph *graph, tauto_composite_test *keeps, const void *context) {
  int64_t decomposed = 0;
  TAUTO_EACH_NODE(node, graph) {
    if (!is_composite(node) || (keeps && keeps(node, context))) continue;
    TAUTO_TRY_IN(replace(graph, node, decompose), "node \"%s\"", node->source);
    decomposed++;
  }
  if (decomposed) tauto_graph_prune_all(graph);
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_decompose_composites(*body, keeps, context));
  return TAUTO_OK;
}

static bool has_composites(const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    if (is_composite(node)) return true;
  TAUTO_EACH_BODY(body, graph)
    if (has_composites(*body)) return true;
  return false;
}

tauto_status tauto_copy_decomposed(const tauto_graph *graph, tauto_composite_test *keeps, tauto_graph **copy) {
  *copy = NULL;
  if (!has_composites(graph)) return TAUTO_OK;
  TAUTO_TRY(tauto_graph_copy(graph, NULL, copy));
  return tauto_decompose_composites(*copy, keeps, NULL);
}

/* ---- The reference ---- */

/* Fills an empty graph with the decomposition of the call's node, on constants that share the call's inputs. */
static tauto_status build_call(const tauto_call *call, tauto_graph *graph) {
  const tauto_node *node = call->node;
  tauto_builder b = {.graph = graph, .source = node->source};
  tauto_value **in = tauto_arena_alloc(&graph->arena, (size_t)node->in_count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(in);
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i]) in[i] = tauto_const(&b, tauto_tensor_share(&call->in[i]));
  tauto_node *copy = tauto_emit_node(&b, node->op, node->attrs, in, node->in_count, node->out_count);
  TAUTO_TRY(b.status);
  TAUTO_TRY(tauto_graph_set_outputs(graph, copy->out, NULL, copy->out_count));
  TAUTO_TRY(replace(graph, copy, decompose));
  tauto_graph_prune_all(graph);
  return TAUTO_OK;
}

static tauto_status evaluate_call(const tauto_call *call, tauto_graph *graph) {
  TAUTO_TRY(build_call(call, graph));
  TAUTO_EACH_NODE(node, graph) {
    TAUTO_TRY(tauto_node_infer(graph, node));
    TAUTO_TRY(replace(graph, node, tauto_emit_evaluated));
  }
  for (int i = 0; i < call->node->out_count; i++) {
    const tauto_tensor *result = graph->results->in[i]->constant;
    TAUTO_ASSERT(tauto_tensor_same_shape(result, &call->out[i]));
    if (result->count) memcpy(call->out[i].data, result->data, tauto_tensor_bytes(&call->out[i]));
  }
  return TAUTO_OK;
}

tauto_status tauto_reference_composite(const tauto_call *call) {
  tauto_graph *graph = tauto_graph_new(NULL);
  TAUTO_NEED_MEMORY(graph);
  tauto_status status = evaluate_call(call, graph);
  tauto_graph_free(graph);
  return status;
}
