/* Takes a graph to float64. */
#include "passes/passes.h"

typedef struct {
  bool from_data;     /* depends on the elements of a float input */
  bool decides_shape; /* flows into a shape-deciding input */
} role;

static bool is_float(const tauto_value *value) { return value && tauto_dtype_in(value->type.dtype, TAUTO_FLOATS); }

static void find_roles(const tauto_graph *graph, role *roles) {
  for (size_t i = 0; i < graph->inputs.count; i++)
    roles[graph->inputs.items[i]->id].from_data = is_float(graph->inputs.items[i]);
  TAUTO_EACH_NODE(node, graph) {
    bool from_data = false;
    for (int i = 0; i < node->in_count && !(node->op->traits & TAUTO_OP_READS_SHAPE); i++)
      from_data |= node->in[i] && roles[node->in[i]->id].from_data;
    for (int i = 0; i < node->out_count; i++) roles[node->out[i]->id].from_data = from_data;
  }
  for (const tauto_node *node = graph->results->previous; node; node = node->previous) {
    bool decides = false;
    for (int i = 0; i < node->out_count; i++) decides |= roles[node->out[i]->id].decides_shape;
    for (int i = 0; i < node->out_count; i++) roles[node->out[i]->id].decides_shape = decides;
    for (int i = 0; i < node->in_count && !(node->op->traits & TAUTO_OP_READS_SHAPE); i++)
      if (node->in[i] && (decides || tauto_mask_has(node->op->shape_inputs, i)))
        roles[node->in[i]->id].decides_shape = true;
  }
}

static tauto_status widen_inputs(tauto_graph *graph, tauto_node *node, unsigned skipped) {
  tauto_builder b = tauto_builder_at(graph, node);
  for (int i = 0; i < node->in_count; i++) {
    if (!is_float(node->in[i]) || tauto_mask_has(skipped, i)) continue;
    tauto_value *wide = tauto_emit_cast(&b, node->in[i], TAUTO_FLOAT64);
    TAUTO_TRY(b.status);
    tauto_node_set_input(node, i, wide);
  }
  return TAUTO_OK;
}

static tauto_status widen_body(tauto_graph *body) {
  for (size_t i = 0; i < body->inputs.count; i++)
    if (is_float(body->inputs.items[i])) body->inputs.items[i]->type.dtype = TAUTO_FLOAT64;
  return tauto_widen(body);
}

static tauto_status widen_nodes(tauto_graph *graph, const role *roles) {
  TAUTO_EACH_NODE(node, graph) {
    role own = roles[node->out[0]->id];
    if (own.decides_shape && !own.from_data) continue;
    if (node->op == &tauto_op_cast && is_float(node->out[0])) ((tauto_cast_attrs *)node->attrs)->to = TAUTO_FLOAT64;
    TAUTO_TRY(widen_inputs(graph, node, node->op->shape_inputs));
    for (int i = 0; i < node->body_count; i++) TAUTO_TRY(widen_body(node->bodies[i]));
    TAUTO_TRY(tauto_node_infer(graph, node));
  }
  return widen_inputs(graph, graph->results, 0);
}

tauto_status tauto_widen(tauto_graph *graph) {
  role *roles = tauto_alloc(graph->values.count, sizeof *roles);
  TAUTO_NEED_MEMORY(roles);
  find_roles(graph, roles);
  tauto_status status = widen_nodes(graph, roles);
  tauto_free(roles);
  return status;
}
