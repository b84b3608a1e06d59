#include "model/sized.h"

#include "passes/simplify/simplify.h"

tauto_status tauto_node_name_in_error(const tauto_node *node, tauto_status status) {
  return status == TAUTO_OK ? status : tauto_fail_in(status, "node \"%s\" (%s)", node->source, node->op->name);
}

static tauto_status add_node(tauto_builder *b, const tauto_node *node, tauto_value **copies) {
  tauto_node *copy = tauto_copy_node(b, node, copies);
  if (!copy) return b->status;
  /* A prepared node's weights may be gone. Large weights decide no size, and take long to fold. */
  enum { MOST_FOLDED = 1024 };
  if (node->prepared || (node->out[0]->from_constants && tauto_type_elements(&node->out[0]->type) > MOST_FOLDED))
    return TAUTO_OK;
  tauto_rewrite fold = {.builder = *b,
                        .context = NULL,
                        .results = tauto_arena_alloc(&b->graph->arena, (size_t)node->out_count, sizeof(tauto_value *))};
  TAUTO_NEED_MEMORY(fold.results);
  bool sizes = node->op->traits & TAUTO_OP_READS_SHAPE && tauto_type_is_fixed(&copy->in[0]->type);
  if (sizes ? tauto_fold_node(&fold, copy) : tauto_fold_if_constant(&fold, copy))
    for (int i = 0; i < node->out_count; i++) copies[node->out[i]->id] = fold.results[i];
  return tauto_node_name_in_error(node, fold.builder.status);
}

tauto_status tauto_sized_make(const tauto_graph *source, const tauto_type *input_types, tauto_sized *sized) {
  TAUTO_NEED_MEMORY(sized->graph = tauto_graph_new(NULL));
  sized->graph->given_elements = source->given_elements;
  TAUTO_NEED_MEMORY(sized->copies =
                        tauto_arena_alloc(&sized->graph->arena, source->values.count, sizeof(tauto_value *)));
  tauto_builder b = {.graph = sized->graph};
  for (size_t i = 0; i < source->inputs.count; i++)
    TAUTO_NEED_MEMORY(sized->copies[source->inputs.items[i]->id] =
                          tauto_graph_add_input(b.graph, NULL, &input_types[i]));
  TAUTO_EACH_NODE(node, source) TAUTO_TRY(add_node(&b, node, sized->copies));
  for (int i = 0; i < source->results->in_count; i++) tauto_copy_of(&b, source->results->in[i], sized->copies);
  return b.status;
}

void tauto_sized_free(tauto_sized *sized) { tauto_graph_free(sized->graph); }
