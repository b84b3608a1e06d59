/* Common subexpressions and duplicate constants. */
#include "passes/core/observer.h"
#include "passes/simplify/simplify.h"

/* Constants are told apart by their ends, and compared in full only where those agree. */
enum { SAMPLE_BYTES = 1024 };

static tauto_status share_constant(tauto_map *seen, tauto_value *value) {
  const tauto_tensor *tensor = value->constant;
  size_t size = tauto_tensor_bytes(tensor), sample = tauto_min_size(size, SAMPLE_BYTES);
  uint64_t key = tauto_hash(tensor->dtype, tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims);
  if (size) key = tauto_hash(tauto_hash(key, tensor->data, sample), (const char *)tensor->data + size - sample, sample);
  tauto_value *first = tauto_map_get_bytes(seen, &key, sizeof key);
  if (first && tauto_tensor_equal(first->constant, tensor))
    tauto_value_replace(value, first);
  else
    TAUTO_NEED_MEMORY(tauto_map_set_bytes(seen, &key, sizeof key, value));
  return TAUTO_OK;
}

static tauto_status share_node(tauto_map *seen, tauto_node *node) {
  size_t input_bytes = (size_t)node->in_count * sizeof(tauto_value *), attr_bytes = node->op->attrs_size;
  uint64_t key = tauto_hash(tauto_hash((uintptr_t)node->op, node->in, input_bytes), node->attrs, attr_bytes);
  const tauto_node *first = tauto_map_get_bytes(seen, &key, sizeof key);
  if (first && first->op == node->op && first->in_count == node->in_count && first->out_count == node->out_count &&
      !node->body_count && memcmp(first->in, node->in, input_bytes) == 0 &&
      memcmp(first->attrs, node->attrs, attr_bytes) == 0) {
    for (int i = 0; i < node->out_count; i++) tauto_value_replace(node->out[i], first->out[i]);
    return TAUTO_OK;
  }
  TAUTO_NEED_MEMORY(tauto_map_set_bytes(seen, &key, sizeof key, node));
  return TAUTO_OK;
}

static tauto_status share(tauto_graph *graph, bool weights_too);

static tauto_status share_all(tauto_graph *graph, bool weights_too, tauto_map *constants, tauto_map *nodes) {
  for (size_t i = 0; i < graph->values.count; i++) {
    tauto_value *value = graph->values.items[i];
    if (!value->constant || !value->uses) continue;
    if (weights_too || !tauto_is_float(value) || value->constant->count == 1)
      TAUTO_TRY(share_constant(constants, value));
  }
  TAUTO_EACH_NODE(node, graph) TAUTO_TRY(share_node(nodes, node));
  tauto_graph_prune_all(graph);
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(share(*body, weights_too));
  return TAUTO_OK;
}

static tauto_status share(tauto_graph *graph, bool weights_too) {
  tauto_map constants = {0}, nodes = {0};
  int64_t nodes_before = graph->node_total;
  tauto_status status = share_all(graph, weights_too, &constants, &nodes);
  if (status == TAUTO_OK && graph->node_total != nodes_before)
    status = tauto_count_change(graph, "share-duplicates", nodes_before);
  tauto_map_free(&constants);
  tauto_map_free(&nodes);
  return status == TAUTO_OK ? tauto_pass_finished(graph, "share duplicates") : status;
}

tauto_status tauto_share_duplicates(tauto_graph *graph) { return share(graph, true); }
tauto_status tauto_share_all_but_weights(tauto_graph *graph) { return share(graph, false); }
