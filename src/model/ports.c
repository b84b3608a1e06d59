#include "model/ports.h"

#include <inttypes.h>

#include "model/multiples.h"
#include "ops/core/copy.h"

static tauto_status pin_sizes(const tauto_shape *shape, tauto_type *type) {
  TAUTO_REQUIRE(shape->rank >= 0 && shape->rank <= TAUTO_MAX_RANK && (shape->dims || !shape->rank), TAUTO_BAD_ARGUMENT,
                "it needs 0 to %d sizes", TAUTO_MAX_RANK);
  tauto_type pinned = type->rank < 0 ? tauto_type_unsized(type->dtype, shape->rank) : *type;
  pinned.containers = type->containers;
  TAUTO_REQUIRE(pinned.rank == shape->rank, TAUTO_BAD_ARGUMENT, "it has %d sizes, but the input is %s", shape->rank,
                tauto_type_show(type).chars);
  for (int axis = 0; axis < shape->rank; axis++) {
    if (shape->dims[axis] < 0) continue;
    TAUTO_REQUIRE(!tauto_dim_is_fixed(pinned.dims[axis]) || tauto_dim_is(pinned.dims[axis], shape->dims[axis]),
                  TAUTO_BAD_ARGUMENT, "axis %d of %s is fixed, and cannot become %" PRId64, axis,
                  tauto_type_show(type).chars, shape->dims[axis]);
    pinned.dims[axis] = tauto_dim_of(shape->dims[axis]);
  }
  *type = pinned;
  tauto_tensor whole;
  return !tauto_type_is_fixed(type) || tauto_type_describe(type, &whole) == TAUTO_OK ? TAUTO_OK : TAUTO_BAD_ARGUMENT;
}

static tauto_status pin_input(const tauto_interface *interface, const tauto_shape *shape, bool *pinned,
                              tauto_type *types) {
  size_t at = 0;
  TAUTO_TRY(tauto_interface_find(interface, shape->name, TAUTO_BAD_ARGUMENT, &at));
  const char *name = interface->inputs[at].name;
  TAUTO_REQUIRE(!pinned[at], TAUTO_BAD_ARGUMENT, "the shape of \"%s\" is given twice", name);
  TAUTO_TRY_IN(pin_sizes(shape, &types[at]), "the shape given for \"%s\"", name);
  pinned[at] = true;
  return TAUTO_OK;
}

tauto_status tauto_pin_inputs(const tauto_model *model, const tauto_shape *shapes, size_t count, tauto_type *types) {
  bool *pinned = tauto_alloc(model->interface.input_count, sizeof *pinned);
  TAUTO_NEED_MEMORY(pinned);
  for (size_t i = 0; i < model->graph->inputs.count; i++) types[i] = model->graph->inputs.items[i]->type;
  tauto_status status = TAUTO_OK;
  for (size_t i = 0; i < count && status == TAUTO_OK; i++)
    status = pin_input(&model->interface, &shapes[i], pinned, types);
  tauto_free(pinned);
  return status;
}

static tauto_status renew_interface(tauto_model *model) {
  tauto_interface_free(&model->interface);
  model->interface = (tauto_interface){0};
  return tauto_interface_of(model->graph, &model->interface);
}

static tauto_status apply_shapes(tauto_model *model, const tauto_read_options *options) {
  TAUTO_REQUIRE(options->shapes, TAUTO_BAD_ARGUMENT, "the options count shapes, but `shapes` is NULL");
  tauto_type *types = tauto_arena_alloc(&model->read->arena, model->graph->inputs.count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  TAUTO_TRY(tauto_pin_inputs(model, options->shapes, options->shape_count, types));
  tauto_status status = tauto_graph_copy(model->read, types, &model->sized);
  status = tauto_blame_sides(model->read, types, status);
  TAUTO_TRY_IN(status == TAUTO_BAD_MODEL ? TAUTO_BAD_ARGUMENT : status, "with the shapes given");
  model->graph = model->sized;
  return renew_interface(model);
}

static const char **port_name(tauto_graph *graph, size_t at) {
  size_t inputs = tauto_own_inputs(graph);
  return at < inputs ? &graph->inputs.items[at]->name : &graph->output_names[at - inputs];
}

/* The ports are numbered through, inputs first. */
static tauto_status rename_ports(tauto_graph *graph, const char *names, size_t first, size_t count) {
  tauto_words words;
  TAUTO_TRY(tauto_split_at_commas(&graph->arena, names, &words));
  TAUTO_REQUIRE(words.count <= count, TAUTO_BAD_ARGUMENT, "\"%s\" has more names than the %zu to be replaced", names,
                count);
  for (size_t i = 0; i < words.count; i++)
    if (*words.items[i]) *port_name(graph, first + i) = words.items[i];
  return TAUTO_OK;
}

/* A file may give an output its input's name, so only new names are held to be unique. */
static tauto_status check_new_names(tauto_model *model, tauto_map *seen) {
  const tauto_interface *old = &model->interface;
  for (size_t i = 0; i < old->state_count; i++) {
    tauto_state state = tauto_graph_state(model->graph, i);
    TAUTO_NEED_MEMORY(tauto_map_set(seen, state.input->name, model) && tauto_map_set(seen, state.output_name, model));
  }
  for (int renamed = 0; renamed < 2; renamed++)
    for (size_t at = 0; at < old->input_count + old->output_count; at++) {
      const tauto_port *port = at < old->input_count ? &old->inputs[at] : &old->outputs[at - old->input_count];
      const char *name = *port_name(model->graph, at);
      if (!name || (strcmp(name, port->name) != 0) != renamed) continue;
      TAUTO_REQUIRE(!renamed || !tauto_map_get(seen, name), TAUTO_BAD_ARGUMENT, "two ports would be named \"%s\"",
                    name);
      TAUTO_NEED_MEMORY(tauto_map_set(seen, name, model));
    }
  return TAUTO_OK;
}

static tauto_status apply_names(tauto_model *model, const tauto_read_options *options) {
  size_t inputs = model->interface.input_count;
  TAUTO_TRY(rename_ports(model->graph, options->rename_inputs, 0, inputs));
  TAUTO_TRY(rename_ports(model->graph, options->rename_outputs, inputs, model->interface.output_count));
  tauto_map seen = {0};
  tauto_status status = check_new_names(model, &seen);
  tauto_map_free(&seen);
  return status == TAUTO_OK ? renew_interface(model) : status;
}

tauto_status tauto_model_adjust_ports(tauto_model *model, const tauto_read_options *options) {
  if (options->shape_count) TAUTO_TRY(apply_shapes(model, options));
  return options->rename_inputs || options->rename_outputs ? apply_names(model, options) : TAUTO_OK;
}
