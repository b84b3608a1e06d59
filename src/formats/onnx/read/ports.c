/* The main graph's inputs and outputs: the file's own, or those at which the caller cuts it. */
#include "base/suggestion.h"
#include "formats/onnx/core/tensors.h"
#include "formats/onnx/read/initializers.h"
#include "formats/onnx/read/reader.h"

tauto_status tauto_onnx_read_input(tauto_onnx_scope *scope, const onnx_port *port) {
  const tauto_onnx_binding *earlier = tauto_map_get(&scope->bindings, port->name);
  if (earlier && !earlier->value) return TAUTO_OK; /* old files list their initializers as inputs */
  tauto_type type;
  tauto_status status = tauto_onnx_read_type(scope->file, port->type, scope->graph->symbols, &type);
  TAUTO_TRY(tauto_refusals_note(&scope->file->refusals, status, "input", port->name));
  tauto_value *value =
      status == TAUTO_OK ? tauto_graph_add_input(scope->graph, port->name, &type) : &scope->file->refused;
  TAUTO_NEED_MEMORY(value);
  return tauto_onnx_define(scope, port->name, (tauto_onnx_binding){.value = value});
}

static tauto_status check_output(const tauto_onnx_file *file, const onnx_port *port, const tauto_type *type) {
  unsigned containers;
  const onnx_tensor_type *declared = tauto_onnx_tensor_type(port->type, &containers);
  if (!file->keeps_unknown) TAUTO_TRY(tauto_onnx_dtype(type->dtype, &(tauto_dtype){0}));
  if (!port->type || !type->dtype) return TAUTO_OK;
  TAUTO_VALID(declared ? !((containers ^ type->containers) & TAUTO_SEQUENCE) : !port->type->base.n_unknown_fields,
              "it is a %s, but is declared as something else",
              type->containers & TAUTO_SEQUENCE ? "sequence" : "tensor");
  TAUTO_VALID(!declared || !declared->elem_type || declared->elem_type == (int32_t)type->dtype,
              "it is %s, but is declared as %s", tauto_dtype_name(type->dtype),
              tauto_dtype_name((tauto_dtype)declared->elem_type));
  return TAUTO_OK;
}

static tauto_status read_outputs(tauto_onnx_scope *scope) {
  size_t count = scope->proto->n_output;
  TAUTO_VALID(count, "the graph has no outputs");
  tauto_value **values = tauto_arena_alloc(&scope->scratch, count, sizeof(tauto_value *));
  const char **names = tauto_arena_alloc(&scope->scratch, count, sizeof *names);
  TAUTO_NEED_MEMORY(values && names);
  for (size_t i = 0; i < count; i++)
    TAUTO_TRY(tauto_onnx_value_of(scope, names[i] = scope->proto->output[i]->name, &values[i]));
  if (scope->file->refusals.causes.count) return TAUTO_OK;
  for (size_t i = 0; i < count; i++) {
    TAUTO_REQUIRE(values[i] != &scope->file->refused, TAUTO_INTERNAL, "\"%s\" is refused for no reason", names[i]);
    TAUTO_TRY_IN(check_output(scope->file, scope->proto->output[i], &values[i]->type), "output \"%s\"", names[i]);
  }
  return tauto_graph_set_outputs(scope->graph, values, names, (int)count);
}

/* ---- Cutting ---- */

typedef struct {
  onnx_port **items;
  size_t count;
} port_list;

static tauto_status refuse_name(const onnx_graph *graph, const char *flag, const char *name) {
  tauto_suggestion suggestion = {.given = name};
  for (size_t i = 0; i < graph->n_input; i++) tauto_suggestion_offer(&suggestion, graph->input[i]->name);
  for (size_t i = 0; i < graph->n_node; i++)
    for (size_t k = 0; k < graph->node[i]->n_output; k++)
      tauto_suggestion_offer(&suggestion, graph->node[i]->output[k]);
  /* The nodes' names are what `inspect` and viewers show first. */
  for (size_t i = 0; i < graph->n_node; i++)
    if (graph->node[i]->n_output && graph->node[i]->name && *name && strcmp(graph->node[i]->name, name) == 0)
      suggestion.best = graph->node[i]->output[0];
  tauto_error_set("--%s: the graph has no value named \"%s\"", flag, name);
  return tauto_suggestion_conclude(&suggestion, "`tauto inspect` lists the inputs, outputs and nodes");
}

/* Ports that have nothing but the names, each of which must stand for a value. */
static tauto_status list_ports(tauto_onnx_scope *scope, const char *flag, const char *joined, port_list *ports) {
  if (!joined) return TAUTO_OK;
  tauto_words names;
  TAUTO_TRY(tauto_split_at_commas(&scope->scratch, joined, &names));
  TAUTO_NEED_MEMORY(ports->items = tauto_arena_alloc(&scope->scratch, names.count, sizeof(onnx_port *)));
  for (size_t at = 0; at < names.count; at++) {
    onnx_port port = TAUTO_ONNX__PORT__INIT;
    port.name = (char *)names.items[at]; /* protobuf-c declares no string const */
    if (!tauto_map_get(&scope->bindings, port.name)) return refuse_name(scope->proto, flag, port.name);
    for (size_t i = 0; i < ports->count; i++)
      TAUTO_REQUIRE(strcmp(ports->items[i]->name, port.name) != 0, TAUTO_BAD_ARGUMENT, "--%s: \"%s\" is listed twice",
                    flag, port.name);
    TAUTO_NEED_MEMORY(ports->items[ports->count++] = tauto_arena_copy(&scope->scratch, &port, 1, sizeof port));
  }
  return TAUTO_OK;
}

tauto_status tauto_onnx_cut(tauto_onnx_scope *scope, const char *name, tauto_onnx_binding *binding) {
  tauto_type type = binding->value->type;
  binding->cut = false;
  TAUTO_REQUIRE(type.dtype, TAUTO_UNSUPPORTED, "\"%s\" cannot become an input, since its type is not known", name);
  for (int axis = 0; axis < type.rank; axis++)
    if (!tauto_dim_is_fixed(type.dims[axis]))
      type.dims[axis] = tauto_dim_symbol(scope->graph->symbols, tauto_dim_name(type.dims[axis]));
  TAUTO_NEED_MEMORY(binding->value = tauto_graph_add_input(scope->graph, name, &type));
  return TAUTO_OK;
}

/* Those that were named come first, and then the file's own that are still needed. */
static tauto_status order_inputs(tauto_onnx_scope *scope, port_list named, size_t own_count) {
  tauto_graph *graph = scope->graph;
  tauto_value **ordered = tauto_arena_alloc(&scope->scratch, named.count + own_count, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(ordered);
  size_t count = 0;
  for (; count < named.count; count++) TAUTO_TRY(tauto_onnx_value_of(scope, named.items[count]->name, &ordered[count]));
  tauto_graph_prune_all(graph);
  for (size_t i = 0; i < own_count; i++)
    if (graph->inputs.items[i]->uses) ordered[count++] = graph->inputs.items[i];
  for (graph->inputs.count = 0; graph->inputs.count < count; graph->inputs.count++)
    graph->inputs.items[graph->inputs.count] = ordered[graph->inputs.count];
  return TAUTO_OK;
}

tauto_status tauto_onnx_read_main(tauto_onnx_scope *scope) {
  const tauto_read_options *options = scope->file->source->options;
  port_list inputs = {0}, outputs = {0};
  TAUTO_TRY(tauto_onnx_open_scope(scope, NULL));
  TAUTO_TRY(tauto_onnx_override_initializers(scope));
  size_t own_inputs = scope->graph->inputs.count;
  TAUTO_TRY(list_ports(scope, "inputs", options->inputs, &inputs));
  TAUTO_TRY(list_ports(scope, "outputs", options->outputs, &outputs));
  for (size_t i = 0; i < inputs.count; i++) {
    tauto_onnx_binding *binding = tauto_map_get(&scope->bindings, inputs.items[i]->name);
    binding->cut = binding->wanted = true;
  }
  if (outputs.count) {
    onnx_graph *part = tauto_arena_copy(&scope->scratch, scope->proto, 1, sizeof *part);
    TAUTO_NEED_MEMORY(scope->proto = part);
    part->output = outputs.items;
    part->n_output = outputs.count;
  }
  TAUTO_TRY(tauto_onnx_read_nodes(scope));
  TAUTO_TRY(read_outputs(scope));
  if (scope->file->refusals.causes.count) return TAUTO_OK;
  if (inputs.count || outputs.count) return order_inputs(scope, inputs, own_inputs);
  /* A node that was stopped may have left others half made. */
  if (scope->file->keeps_unknown) tauto_graph_prune_all(scope->graph);
  return TAUTO_OK;
}
