#include "model/interface.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/suggestion.h"

static tauto_status name_dim(tauto_arena *arena, tauto_dim dim, const char **name) {
  if (tauto_dim_is_fixed(dim) || !tauto_dim_is_named(dim)) return TAUTO_OK;
  tauto_text expression = {0};
  tauto_dim_print(&expression, dim);
  *name = expression.failed ? NULL : tauto_arena_string(arena, tauto_text_chars(&expression));
  tauto_text_free(&expression);
  TAUTO_NEED_MEMORY(*name);
  return TAUTO_OK;
}

static tauto_status make_port(tauto_arena *arena, const char *name, const tauto_type *type, tauto_port *port) {
  size_t rank = (size_t)tauto_max(type->rank, 0);
  int64_t *dims = tauto_arena_alloc(arena, rank, sizeof *dims);
  const char **dim_names = tauto_arena_alloc(arena, rank, sizeof *dim_names);
  *port = (tauto_port){.name = tauto_arena_string(arena, name ? name : ""),
                       .dtype = type->dtype,
                       .rank = type->rank < 0 ? -1 : type->rank,
                       .dims = dims,
                       .dim_names = dim_names,
                       .sequence = type->containers & TAUTO_SEQUENCE,
                       .optional = type->containers & TAUTO_OPTIONAL};
  TAUTO_NEED_MEMORY(dims && dim_names && port->name);
  for (size_t axis = 0; axis < rank; axis++) {
    dims[axis] = tauto_dim_is_fixed(type->dims[axis]) ? type->dims[axis].constant : -1;
    TAUTO_TRY(name_dim(arena, type->dims[axis], &dim_names[axis]));
  }
  return TAUTO_OK;
}

tauto_status tauto_interface_of(const tauto_graph *graph, tauto_interface *interface) {
  tauto_arena *arena = &interface->arena;
  interface->input_count = tauto_own_inputs(graph);
  interface->output_count = tauto_own_outputs(graph);
  interface->state_count = graph->state.count;
  TAUTO_NEED_MEMORY(interface->inputs = tauto_arena_alloc(arena, graph->inputs.count, sizeof(tauto_port)));
  TAUTO_NEED_MEMORY(interface->outputs = tauto_arena_alloc(arena, interface->output_count, sizeof(tauto_port)));
  interface->states = interface->inputs + interface->input_count;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    tauto_port *port = &interface->inputs[i];
    TAUTO_TRY(make_port(arena, graph->inputs.items[i]->name, &graph->inputs.items[i]->type, port));
    tauto_map *by_name = i < interface->input_count ? &interface->inputs_by_name : &interface->states_by_name;
    TAUTO_NEED_MEMORY(tauto_map_set(by_name, port->name, port));
  }
  for (size_t i = 0; i < interface->output_count; i++)
    TAUTO_TRY(make_port(arena, graph->output_names[i], &graph->results->in[i]->type, &interface->outputs[i]));
  return TAUTO_OK;
}

void tauto_interface_free(tauto_interface *interface) {
  tauto_map_free(&interface->inputs_by_name);
  tauto_map_free(&interface->states_by_name);
  tauto_arena_free(&interface->arena);
}

tauto_interface tauto_interface_of_state(const tauto_interface *interface) {
  return (tauto_interface){
      .input_count = interface->state_count, .inputs = interface->states, .inputs_by_name = interface->states_by_name};
}

size_t tauto_port_name_bytes(const tauto_port *ports, size_t count) {
  size_t bytes = 0;
  for (size_t i = 0; i < count; i++) bytes += strlen(ports[i].name) + 1;
  return bytes;
}

tauto_shown tauto_port_show(const tauto_port *port) {
  tauto_text text = {0};
  tauto_text_add(&text, "%s%s%s[%s", port->optional ? "optional " : "", port->sequence ? "sequence of " : "",
                 tauto_dtype_name(port->dtype), port->rank < 0 ? "..." : "");
  for (int axis = 0; axis < port->rank; axis++) {
    if (axis) tauto_text_add(&text, ",");
    if (port->dims[axis] >= 0)
      tauto_text_add(&text, "%" PRId64, port->dims[axis]);
    else
      tauto_text_add(&text, "%s", port->dim_names[axis] ? port->dim_names[axis] : "?");
  }
  tauto_shown shown;
  snprintf(shown.chars, sizeof shown.chars, "%s]", tauto_text_chars(&text));
  tauto_text_free(&text);
  return shown;
}

tauto_status tauto_interface_list_inputs(const tauto_interface *interface, tauto_status failure) {
  enum { MOST_LISTED = 20 };
  for (size_t i = 0; i < tauto_min_size(interface->input_count, MOST_LISTED); i++)
    tauto_error_add_line("the model takes \"%s\", %s", interface->inputs[i].name,
                         tauto_port_show(&interface->inputs[i]).chars);
  if (interface->input_count > MOST_LISTED) tauto_error_add_line("and %zu more", interface->input_count - MOST_LISTED);
  return failure;
}

tauto_status tauto_interface_find(const tauto_interface *interface, const char *name, tauto_status failure,
                                  size_t *position) {
  const tauto_port *named = name ? tauto_map_get(&interface->inputs_by_name, name) : NULL;
  if (named || (!name && interface->input_count == 1)) {
    *position = named ? (size_t)(named - interface->inputs) : 0;
    return TAUTO_OK;
  }
  if (!name)
    return tauto_interface_list_inputs(
        interface, tauto_fail(failure, "the model has %zu inputs, so each must be named", interface->input_count));
  tauto_suggestion suggestion = {.given = name};
  for (size_t i = 0; i < interface->input_count; i++) tauto_suggestion_offer(&suggestion, interface->inputs[i].name);
  tauto_error_set("the model has no input named \"%s\"", name);
  tauto_suggestion_add_to_error(&suggestion);
  return tauto_interface_list_inputs(interface, failure);
}
