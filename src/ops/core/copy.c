#include "ops/core/copy.h"

static const char *copy_name(tauto_builder *builder, const char *name) {
  return name ? tauto_builder_need(builder, tauto_arena_string(&builder->graph->arena, name)) : NULL;
}

tauto_value *tauto_copy_of(tauto_builder *builder, const tauto_value *value, tauto_value **copies) {
  if (!value) return NULL;
  if (!copies[value->id] && value->constant) {
    copies[value->id] = tauto_const(builder, tauto_tensor_share(value->constant));
    if (copies[value->id]) copies[value->id]->name = copy_name(builder, value->name);
  }
  return copies[value->id];
}

static tauto_status copy_into(tauto_graph *copy, const tauto_graph *graph, const tauto_type *input_types);

static tauto_status copy_bodies(tauto_graph *graph, tauto_node *copy, const tauto_node *node) {
  if (!node->body_count) return TAUTO_OK;
  TAUTO_NEED_MEMORY(copy->bodies = tauto_arena_alloc(&graph->arena, (size_t)node->body_count, sizeof(tauto_graph *)));
  copy->capture_count = node->capture_count;
  for (; copy->body_count < node->body_count; copy->body_count++) {
    TAUTO_NEED_MEMORY(copy->bodies[copy->body_count] = tauto_graph_new(graph));
    TAUTO_TRY(copy_into(copy->bodies[copy->body_count], node->bodies[copy->body_count], NULL));
  }
  return TAUTO_OK;
}

static tauto_value **copies_of_inputs(tauto_builder *builder, const tauto_node *node, tauto_value **copies) {
  tauto_value **in = tauto_builder_need(
      builder, tauto_arena_alloc(&builder->graph->arena, (size_t)node->in_count, sizeof(tauto_value *)));
  for (int i = 0; in && i < node->in_count; i++) in[i] = tauto_copy_of(builder, node->in[i], copies);
  return in;
}

tauto_node *tauto_copy_node(tauto_builder *builder, const tauto_node *node, tauto_value **copies) {
  tauto_value **in = copies_of_inputs(builder, node, copies);
  builder->name = copy_name(builder, node->name);
  builder->source = copy_name(builder, node->source);
  tauto_node *copy =
      in ? tauto_emit_untyped(builder, node->op, node->attrs, in, node->in_count, node->out_count) : NULL;
  if (!copy || !tauto_builder_check(builder, copy_bodies(builder->graph, copy, node))) return NULL;
  copy->prepared = node->prepared;
  for (int i = 0; i < node->out_count; i++) {
    copies[node->out[i]->id] = copy->out[i];
    copy->out[i]->name = copy_name(builder, node->out[i]->name);
  }
  if (builder->status != TAUTO_OK) return NULL;
  builder->status = tauto_node_infer(builder->graph, copy);
  if (builder->status == TAUTO_OK) return copy;
  tauto_error_prefix("node \"%s\"", node->source);
  return NULL;
}

static tauto_status copy_contents(tauto_builder *builder, const tauto_graph *graph, const tauto_type *input_types,
                                  tauto_value **copies) {
  for (size_t i = 0; i < graph->inputs.count; i++) {
    const tauto_value *input = graph->inputs.items[i];
    tauto_type type = input_types ? input_types[i] : input->type;
    for (int axis = 0; axis < type.rank; axis++)
      if (!tauto_dim_is_fixed(type.dims[axis]))
        type.dims[axis] = tauto_dim_symbol(builder->graph->symbols, tauto_dim_name(type.dims[axis]));
    TAUTO_NEED_MEMORY(copies[input->id] = tauto_graph_add_input(builder->graph, input->name, &type));
  }
  TAUTO_EACH_NODE(node, graph)
    if (!tauto_copy_node(builder, node, copies)) return builder->status;
  tauto_value **outputs = copies_of_inputs(builder, graph->results, copies);
  TAUTO_TRY(builder->status);
  for (size_t i = 0; i < graph->state.count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(builder->graph->state, tauto_tensor_share(&graph->state.items[i])));
  return tauto_graph_set_outputs(builder->graph, outputs, graph->output_names, graph->results->in_count);
}

static tauto_status copy_into(tauto_graph *copy, const tauto_graph *graph, const tauto_type *input_types) {
  tauto_value **copies = tauto_alloc(graph->values.count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(copies);
  tauto_status status = copy_contents(&(tauto_builder){.graph = copy}, graph, input_types, copies);
  tauto_free(copies);
  return status;
}

tauto_status tauto_graph_copy(const tauto_graph *graph, const tauto_type *input_types, tauto_graph **copy) {
  tauto_graph *made = tauto_graph_new(NULL);
  TAUTO_NEED_MEMORY(made);
  made->given_elements = graph->given_elements;
  tauto_status status = copy_into(made, graph, input_types);
  if (status == TAUTO_OK)
    *copy = made;
  else
    tauto_graph_free(made);
  return status;
}

void tauto_copy_body(tauto_builder *b, const tauto_node *owner, const tauto_graph *body, tauto_value **copies) {
  for (int back = 1; back <= owner->capture_count; back++)
    copies[body->inputs.items[body->inputs.count - (size_t)back]->id] = owner->in[owner->in_count - back];
  tauto_builder own = *b;
  TAUTO_EACH_NODE(node, body) tauto_copy_node(&own, node, copies);
  b->status = own.status;
}
