/* Changing the layout of a model's own inputs and outputs. */
#include "base/suggestion.h"
#include "passes/layout/layout.h"

static tauto_status perm_for(const tauto_type *type, tauto_layout layout, tauto_ints *perm) {
  TAUTO_REQUIRE(type->rank >= 3, TAUTO_BAD_ARGUMENT, "it is %s, which is no image with a batch and channels",
                tauto_type_show(type).chars);
  int last = type->rank - 1;
  *perm =
      layout == TAUTO_CHANNELS_FIRST ? tauto_perm_moving(type->rank, last, 1) : tauto_perm_moving(type->rank, 1, last);
  return TAUTO_OK;
}

static tauto_status refuse_name(const tauto_suggestion *suggestion, const char *kind) {
  tauto_error_set("the model has no such %s", kind);
  return tauto_suggestion_conclude(suggestion, "`tauto inspect` lists the inputs and outputs");
}

static tauto_status relayout_input(tauto_graph *graph, const char *name, tauto_layout layout) {
  size_t at = 0;
  tauto_suggestion suggestion = {.given = name};
  while (at < graph->inputs.count && strcmp(graph->inputs.items[at]->name, name) != 0)
    tauto_suggestion_offer(&suggestion, graph->inputs.items[at++]->name);
  if (at == graph->inputs.count) return refuse_name(&suggestion, "input");
  tauto_value *old = graph->inputs.items[at];
  tauto_ints perm;
  TAUTO_TRY(perm_for(&old->type, layout, &perm));
  tauto_type type = old->type;
  for (int axis = 0; axis < type.rank; axis++) type.dims[axis] = old->type.dims[perm.at[axis]];
  TAUTO_NEED_MEMORY(tauto_graph_add_input(graph, name, &type));
  graph->inputs.items[at] = graph->inputs.items[--graph->inputs.count];
  tauto_builder b = {.graph = graph, .before = graph->first, .source = old->name};
  tauto_ints back = tauto_ints_inverse(&perm);
  tauto_value *restored = tauto_emit_transpose(&b, graph->inputs.items[at], &back);
  old->name = NULL;
  if (restored) tauto_value_replace(old, restored);
  return b.status;
}

static tauto_status relayout_output(tauto_graph *graph, const char *name, tauto_layout layout) {
  int at = 0;
  tauto_suggestion suggestion = {.given = name};
  while (at < graph->results->in_count && strcmp(graph->output_names[at], name) != 0)
    tauto_suggestion_offer(&suggestion, graph->output_names[at++]);
  if (at == graph->results->in_count) return refuse_name(&suggestion, "output");
  tauto_ints perm;
  TAUTO_TRY(perm_for(&graph->results->in[at]->type, layout, &perm));
  tauto_builder b = {.graph = graph, .source = graph->output_names[at]};
  tauto_value *moved = tauto_emit_transpose(&b, graph->results->in[at], &perm);
  if (moved) tauto_node_set_input(graph->results, at, moved);
  return b.status;
}

static tauto_status check_listed_once(const char *const *names, size_t at) {
  for (size_t i = 0; i < at; i++)
    TAUTO_REQUIRE(strcmp(names[i], names[at]) != 0, TAUTO_BAD_ARGUMENT, "\"%s\" is listed twice", names[at]);
  return TAUTO_OK;
}

tauto_status tauto_relayout_ports(tauto_graph *graph, tauto_layout layout, const char *const *inputs,
                                  size_t input_count, const char *const *outputs, size_t output_count) {
  for (size_t i = 0; i < input_count; i++) {
    TAUTO_TRY(check_listed_once(inputs, i));
    TAUTO_TRY_IN(relayout_input(graph, inputs[i], layout), "input \"%s\"", inputs[i]);
  }
  for (size_t i = 0; i < output_count; i++) {
    TAUTO_TRY(check_listed_once(outputs, i));
    TAUTO_TRY_IN(relayout_output(graph, outputs[i], layout), "output \"%s\"", outputs[i]);
  }
  return TAUTO_OK;
}
