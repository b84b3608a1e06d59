#include "formats/keras/write/lower/shared_weights.h"

#include "formats/keras/write/core/parameters.h"
#include "passes/analysis/linear.h"

static bool reads_as_weights(const tauto_use *use) {
  const tauto_op *op = use->node->op;
  if (op == &tauto_op_gather) return !use->node->in[1]->constant;
  return op && op->traits & TAUTO_OP_LINEAR && tauto_use_position(use) == 1;
}

static const tauto_value *bias_of(const tauto_node *node) {
  const tauto_node *next = tauto_only_reader(node->out[0]);
  tauto_linear layer;
  bool follows = next && next->op == &tauto_op_add && tauto_linear_of(next->out[0], &layer) && layer.node == node;
  return follows ? layer.bias : tauto_node_input(node, 2);
}

static bool are_one_layer(const tauto_use *first, const tauto_use *second) {
  const tauto_node *x = first->node, *y = second->node;
  if (x->op != y->op || !reads_as_weights(second) || memcmp(x->attrs, y->attrs, x->op->attrs_size) != 0) return false;
  const tauto_value *one = bias_of(x), *other = bias_of(y);
  return one == other ||
         (one && other && one->constant && other->constant && tauto_tensor_equal(one->constant, other->constant));
}

static bool needs_pin(const tauto_value *value) {
  if (!value->constant || value->type.rank < 2) return false;
  const tauto_use *first = value->uses;
  while (first && !reads_as_weights(first)) first = first->next;
  if (!first) return false;
  TAUTO_EACH_USE(use, value)
    if (use->node->op != &tauto_op_shape && !are_one_layer(first, use))
      return tauto_keras_seems_trained(value) && !tauto_keras_is_uniform(value->constant);
  return false;
}

tauto_status tauto_keras_pin_shared_weights(tauto_graph *graph) {
  for (size_t i = 0, count = graph->values.count; i < count; i++) {
    tauto_value *value = graph->values.items[i];
    if (!needs_pin(value)) continue;
    tauto_builder b = {.graph = graph, .before = graph->first, .source = value->name};
    tauto_value *own = tauto_const(&b, tauto_tensor_share(value->constant));
    tauto_value *pinned = tauto_emit_list(&b, &tauto_keras_shared_weight, NULL, &own, 1);
    if (!pinned) return b.status;
    own->name = value->name;
    tauto_value_replace(value, pinned);
  }
  return TAUTO_OK;
}
