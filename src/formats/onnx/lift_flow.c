/* If and Loop. Their subgraphs are read even where the node is refused, so that all that is wrong gets named. */
#include "formats/onnx/reader.h"

static const onnx_graph *take_body(tauto_onnx_node *node, const char *name, size_t input_count) {
  const onnx_attribute *attribute = tauto_onnx_take(node, name, ONNX_GRAPH);
  if (attribute && attribute->g && attribute->g->n_input == input_count) return attribute->g;
  TAUTO_ONNX_REJECT(node, "%s must be a graph with %zu inputs", name, input_count);
  return NULL;
}

static tauto_value *hand_out(tauto_onnx_node *node, const tauto_node *made) {
  for (int i = 0; made && i < made->out_count && i < node->out_count; i++) node->out[i] = made->out[i];
  return node->out[0];
}

static void read_body(tauto_onnx_node *node, const onnx_graph *proto, tauto_value *const *inputs, tauto_builder *body) {
  tauto_value **results = tauto_onnx_read_subgraph(node, proto, inputs, body);
  if (results) tauto_body_finish(node->builder, body, results, (int)proto->n_output);
}

tauto_value *tauto_onnx_lift_if(tauto_onnx_node *node) {
  static const char *const names[] = {"then_branch", "else_branch"};
  const onnx_graph *protos[] = {take_body(node, names[0], 0), take_body(node, names[1], 0)};
  if (!protos[0] || !protos[1]) return NULL;
  int known = tauto_known_branch(node->in[0]);
  if (known >= 0) {
    tauto_value **results = tauto_onnx_read_subgraph(node, protos[known], node->in, node->builder);
    for (size_t i = 0; results && i < protos[known]->n_output && i < (size_t)node->out_count; i++)
      node->out[i] = results[i];
    return node->out[0];
  }
  tauto_builder branches[2];
  for (int side = 0; side < 2; side++) {
    branches[side] = tauto_body_new(node->builder);
    read_body(node, protos[side], node->in, &branches[side]);
  }
  return hand_out(node, tauto_emit_if(node->builder, node->in[0], &branches[0], &branches[1]));
}

static int declared_rank(const onnx_port *port) {
  const TautoOnnx__TensorType *type = port->type ? port->type->tensor_type : NULL;
  return type && type->shape ? (int)tauto_min_size(type->shape->n_dim, TAUTO_MAX_RANK) : TAUTO_UNKNOWN_RANK;
}

tauto_value *tauto_onnx_lift_loop(tauto_onnx_node *node) {
  int count = (int)tauto_max(node->in_count, TAUTO_LOOP_CARRIED);
  const onnx_graph *proto = take_body(node, "body", (size_t)count);
  if (!proto) return NULL;
  tauto_value **inputs = tauto_arena_alloc(&node->builder->graph->arena, (size_t)count, sizeof(tauto_value *));
  if (!inputs) return tauto_builder_fail(node->builder, TAUTO_NO_MEMORY, "out of memory");
  tauto_builder body = tauto_body_new(node->builder);
  for (int i = 0; i < TAUTO_LOOP_CARRIED; i++) {
    inputs[i] = tauto_body_input(&body, NULL);
    if (declared_rank(proto->input[i]) == 1) inputs[i] = tauto_emit_reshape(&body, inputs[i], (int64_t[]){1}, 1);
  }
  for (int i = TAUTO_LOOP_CARRIED; i < count; i++) {
    if (!node->in[i]) TAUTO_ONNX_REJECT(node, "Loop lacks its input %d", i);
    if (!node->in[i]) return NULL;
    tauto_type type = tauto_type_unsized(node->in[i]->type.dtype, declared_rank(proto->input[i]));
    inputs[i] = tauto_body_input(&body, &type);
  }
  read_body(node, proto, inputs, &body);
  return hand_out(node, tauto_emit_loop(node->builder, node->in[TAUTO_LOOP_TRIPS], node->in[TAUTO_LOOP_CONDITION],
                                        node->in + TAUTO_LOOP_CARRIED, count - TAUTO_LOOP_CARRIED, &body));
}
