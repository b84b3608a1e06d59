#include "formats/keras/call/weights.h"

#include "formats/keras/call/config.h"
#include "formats/keras/call/keras1_weights.h"
#include "ops/catalog/widen.h"
#include "ops/core/reals.h"

/* The large weights of a float16 or bfloat16 layer keep that type, in which the engine can pack them. Those of mixed
 * precision have more digits, and stay as they are. */
static tauto_status restore_16_bits(const keras_call *call, tauto_tensor *tensor) {
  tauto_dtype own = tauto_config_dtype(call);
  if (tensor->count < TAUTO_LEAST_HALF_WEIGHTS || !tauto_dtype_is_half(own) || !tauto_tensor_fits(tensor, own))
    return TAUTO_OK;
  tauto_tensor narrow;
  TAUTO_TRY(tauto_tensor_convert(tensor, own, &narrow));
  tauto_tensor_release(tensor);
  *tensor = narrow;
  return TAUTO_OK;
}

static tauto_status read_tensor(const keras_call *call, const char *dataset, tauto_tensor *tensor) {
  *tensor = (tauto_tensor){0};
  tauto_status status = tauto_hdf5_tensor(call->reader->weights, dataset, call->dtype, tensor);
  if (status == TAUTO_OK) status = tauto_keras_modernize_weight(call, tensor);
  if (status == TAUTO_OK) status = restore_16_bits(call, tensor);
  if (status != TAUTO_OK) tauto_tensor_release(tensor);
  return status;
}

static tauto_value *read_constant(const keras_call *call, int position) {
  const char *dataset = call->layer->datasets[position];
  tauto_value *value = tauto_map_get(&call->emitter->replaced, dataset);
  if (!value) value = tauto_map_get(&call->reader->constants, dataset);
  if (value) return tauto_emit_cast(call->b, value, call->dtype);
  tauto_tensor tensor;
  if (!tauto_builder_check(call->b, read_tensor(call, dataset, &tensor))) return NULL;
  value = tauto_const(call->b, tensor);
  if (!value) return NULL;
  const keras_weight *weight = &call->layer->builtin->family->weights[position];
  value->name = tauto_arena_format(&call->b->graph->arena, "%s%s%s/%s", call->layer->path, weight->owner ? "/" : "",
                                   weight->owner ? weight->owner : "", weight->name);
  if (!value->name || !tauto_map_set(&call->reader->constants, dataset, value))
    return tauto_builder_fail(call->b, TAUTO_NO_MEMORY, "out of memory");
  tauto_value *wide = tauto_emit_cast(call->b, value, call->dtype);
  if (wide) wide->name = value->name;
  return wide;
}

tauto_value *tauto_keras_weight_as_stored(const keras_call *call, int position) {
  return call->b->status == TAUTO_OK && call->layer->datasets[position] ? read_constant(call, position) : NULL;
}

void tauto_keras_replace_weight(const keras_call *call, int position, tauto_value *value) {
  const char *dataset = call->layer->datasets[position];
  if (dataset && !tauto_map_set(&call->emitter->replaced, dataset, value))
    tauto_builder_check(call->b, tauto_no_memory());
}

tauto_value *tauto_keras_weight(const keras_call *call, int position, const tauto_ints *shape) {
  tauto_value *value = tauto_keras_weight_as_stored(call, position);
  if (!value) return NULL;
  tauto_type wanted = tauto_type_unsized(call->dtype, (int)shape->count);
  bool fits = value->type.rank == wanted.rank;
  for (int axis = 0; axis < wanted.rank; axis++) {
    if (shape->at[axis] != KERAS_ANY_SIZE) wanted.dims[axis] = tauto_dim_of(shape->at[axis]);
    fits = fits && !tauto_dim_differs(value->type.dims[axis], wanted.dims[axis]);
  }
  if (fits) return value;
  return tauto_builder_fail(call->b, TAUTO_BAD_MODEL, "its %s is %s, but its settings and input need %s",
                            call->layer->builtin->family->weights[position].name, tauto_type_show(&value->type).chars,
                            tauto_type_show(&wanted).chars);
}

tauto_value *tauto_keras_weight_of_rank(const keras_call *call, int position, int64_t rank) {
  if (!tauto_builder_check(call->b, tauto_rank_check(rank))) return NULL;
  tauto_ints shape = {.count = rank};
  for (int axis = 0; axis < rank; axis++) shape.at[axis] = KERAS_ANY_SIZE;
  return tauto_keras_weight(call, position, &shape);
}
