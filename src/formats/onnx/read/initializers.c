#include "formats/onnx/read/initializers.h"

#include "formats/onnx/core/tensors.h"

static tauto_status make_input(tauto_onnx_scope *scope, const char *name, tauto_value **value) {
  for (size_t i = 0; i < scope->proto->n_input; i++) {
    const onnx_port *port = scope->proto->input[i];
    if (strcmp(port->name, name) != 0) continue;
    tauto_type type;
    TAUTO_TRY(tauto_onnx_read_type(scope->file, port->type, scope->graph->symbols, &type));
    TAUTO_NEED_MEMORY(*value = tauto_graph_add_input(scope->graph, name, &type));
    return TAUTO_OK;
  }
  return tauto_fail(TAUTO_BAD_ARGUMENT, "it cannot be fed, since the file does not list it among the inputs");
}

static tauto_status describe_own(const tauto_onnx_binding *own, tauto_tensor *tensor) {
  const onnx_tensor *elements = own->dense ? own->dense : own->sparse->values;
  size_t rank = own->dense ? own->dense->n_dims : own->sparse->n_dims;
  tauto_dtype dtype;
  TAUTO_TRY(tauto_onnx_dtype(elements->data_type, &dtype));
  TAUTO_TRY(tauto_rank_check((int64_t)rank));
  return tauto_tensor_describe(tensor, dtype, (int)rank, own->dense ? own->dense->dims : own->sparse->dims);
}

static tauto_status make_constant(tauto_onnx_scope *scope, const tauto_array *array, tauto_onnx_binding *own) {
  tauto_tensor tensor = {0};
  TAUTO_TRY(describe_own(own, &tensor));
  bool suits = array->kind == TAUTO_ARRAY_TENSOR && array->dtype == tensor.dtype && array->rank == tensor.rank &&
               (array->dims || !array->rank) && (array->data || !tensor.count);
  for (int axis = 0; suits && axis < tensor.rank; axis++) suits = array->dims[axis] == tensor.dims[axis];
  TAUTO_REQUIRE(suits, TAUTO_BAD_ARGUMENT, "only an array of %s can take its place", tauto_tensor_show(&tensor).chars);
  TAUTO_TRY(tauto_tensor_allocate(&tensor));
  if (array->data) memcpy(tensor.data, array->data, tauto_tensor_bytes(&tensor));
  unsigned char *flags = tensor.data;
  for (int64_t i = 0; tensor.dtype == TAUTO_BOOL && i < tensor.count; i++) flags[i] = flags[i] != 0;
  TAUTO_NEED_MEMORY(own->value = tauto_graph_add_constant(scope->graph, tensor));
  TAUTO_NEED_MEMORY(own->value->name = tauto_arena_string(&scope->graph->arena, array->name));
  return TAUTO_OK;
}

static tauto_status override(tauto_onnx_scope *scope, const tauto_array *array, tauto_onnx_binding *own) {
  TAUTO_REQUIRE(!own->value, TAUTO_BAD_ARGUMENT, "it is given twice");
  return array->kind == TAUTO_ARRAY_NONE ? make_input(scope, array->name, &own->value)
                                         : make_constant(scope, array, own);
}

tauto_status tauto_onnx_override_initializers(tauto_onnx_scope *scope) {
  const tauto_read_options *options = scope->file->source->options;
  for (size_t i = 0; i < options->initializer_count; i++) {
    TAUTO_REQUIRE(options->initializers && options->initializers[i].name, TAUTO_BAD_ARGUMENT,
                  "the options count initializers, but one of them is missing or has no name");
    const tauto_array *array = &options->initializers[i];
    tauto_onnx_binding *own = tauto_map_get(&scope->bindings, array->name);
    if (own && (own->dense || own->sparse))
      TAUTO_TRY_IN(override(scope, array, own), "initializer \"%s\"", array->name);
  }
  return TAUTO_OK;
}
