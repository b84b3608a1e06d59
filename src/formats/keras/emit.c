/* Walks a checked model and adds its calls to the graph. Nested models are written out in place. */
#include "base/refusals.h"
#include "formats/keras/layers.h"

/* Models that call each other can multiply their size with every level. */
enum { MOST_OPERANDS = 500000 };

typedef struct {
  keras_reader *reader;
  tauto_graph *graph;
  tauto_refusals refusals;
  tauto_map names;
  size_t operands;
} emitter;

/* The outputs of a call. A value is NULL if it depends on a layer that was refused. */
typedef keras_values values;

static tauto_status new_values(emitter *e, size_t count, values *made) {
  e->operands += count;
  TAUTO_REQUIRE(e->operands <= 2 * (size_t)MOST_OPERANDS, TAUTO_BAD_MODEL,
                "with nested models written out, the model is beyond the limit of %d calls", MOST_OPERANDS);
  *made = (values){tauto_arena_alloc(&e->reader->arena, count, sizeof(tauto_value *)), count};
  TAUTO_NEED_MEMORY(made->at);
  return TAUTO_OK;
}

/* ---- One layer ---- */

static tauto_status check_inputs(const keras_call *call) {
  const keras_kind *kind = call->layer->kind;
  TAUTO_VALID(call->in_count == 1 || (call->in_count > 1 && kind->family->merges), "%s cannot have %d inputs",
              kind->name, call->in_count);
  for (int i = 0; i < call->in_count; i++) {
    const tauto_type *type = &call->in[i]->type;
    TAUTO_VALID(type->rank >= (kind->rank ? kind->rank + 2 : 1), "%s cannot take %s", kind->name,
                tauto_type_show(type).chars);
    TAUTO_REQUIRE(!kind->rank || type->rank == kind->rank + 2, TAUTO_UNSUPPORTED,
                  "%s with several batch axes is not supported", kind->name);
    TAUTO_REQUIRE(kind->family->typing != KERAS_NEEDS_FLOATS || tauto_dtype_in(type->dtype, TAUTO_FLOATS),
                  TAUTO_UNSUPPORTED, "%s of %s is not supported", kind->name, tauto_dtype_name(type->dtype));
  }
  return TAUTO_OK;
}

/* Keras casts floats to the layer's own type, and integers that meet them follow. Old files name no type. */
static void cast_inputs(keras_call *call) {
  tauto_dtype given = TAUTO_UNDEFINED, own = tauto_config_dtype(call);
  for (int i = 0; i < call->in_count; i++)
    if (tauto_dtype_in(call->in[i]->type.dtype, TAUTO_FLOATS)) given = call->in[i]->type.dtype;
  if (!given && call->layer->kind->family->typing == KERAS_KEEPS_TYPE) return;
  call->dtype = tauto_dtype_in(own, TAUTO_FLOATS) ? own : given ? given : TAUTO_FLOAT32;
  if (call->dtype == TAUTO_FLOAT16)
    (void)tauto_builder_fail(call->b, TAUTO_UNSUPPORTED, "the dtype float16 is not supported");
  for (int i = 0; i < call->in_count; i++) call->in[i] = tauto_emit_cast(call->b, call->in[i], call->dtype);
}

static tauto_value *apply(keras_call call) {
  const keras_layer *layer = call.layer;
  if (keras_is_raw(layer)) return layer->kind->family->emit(&call);
  if (call.b->status != TAUTO_OK || !tauto_builder_check(call.b, check_inputs(&call))) return NULL;
  cast_inputs(&call);
  if (call.b->status != TAUTO_OK) return NULL;
  tauto_value *y = layer->kind->family->emit(&call);
  if (call.b->status != TAUTO_OK) return NULL;
  if (!layer->activation) return tauto_keras_activate(&call, y);
  return apply((keras_call){call.reader, layer->activation, call.b, &y, 1, .out = call.out});
}

static tauto_status finish_call(emitter *e, const tauto_builder *b, const keras_layer *layer, tauto_value **result) {
  if (b->status != TAUTO_OK) *result = NULL;
  if (*result && !(*result)->name) (*result)->name = b->source;
  return tauto_refusals_note(&e->refusals, b->status, "layer", layer->path);
}

/* A call that is refused, or depends on one that was, has no outputs. */
static tauto_status emit_layer(emitter *e, const keras_node *node, values needs, values *out) {
  for (size_t i = 0; i < needs.count; i++)
    if (!needs.at[i]) return TAUTO_OK;
  values in, several = {0};
  TAUTO_TRY(new_values(e, node->input_count, &in));
  memcpy(in.at, needs.at, in.count * sizeof(tauto_value *));
  tauto_builder b = {.graph = e->graph};
  tauto_builder_name(&b, node->layer->path);
  tauto_value *y = apply(
      (keras_call){e->reader, node->layer, &b, in.at, (int)in.count, .node = node, .needs = &needs, .out = &several});
  TAUTO_TRY(finish_call(e, &b, node->layer, &y));
  if (!y) return TAUTO_OK;
  TAUTO_TRY(new_values(e, several.count ? several.count : 1, out));
  for (size_t i = 0; i < out->count; i++) out->at[i] = i ? several.at[i] : y;
  return TAUTO_OK;
}

/* ---- Models ---- */

/* A nested model casts what it is given to its input's type, and adds or drops a last axis of size one. */
static tauto_status conform(emitter *e, const keras_layer *input, tauto_value **x) {
  if (!*x) return TAUTO_OK;
  tauto_builder b = {.graph = e->graph};
  tauto_builder_name(&b, input->path);
  tauto_dtype dtype = tauto_config_dtype(&(keras_call){e->reader, input, &b});
  int given = (*x)->type.rank, rank = (int)tauto_json_length(input->shape);
  if (rank && given == rank + 1 && keras_size(*x, rank) == 1)
    *x = TAUTO_EMIT(&b, squeeze, NULL, *x, TAUTO_CONST_INTS(&b, rank));
  else if (given == rank - 1 && json_object_get_int(tauto_json_at(input->shape, (size_t)given)) == 1)
    *x = TAUTO_EMIT(&b, unsqueeze, NULL, *x, TAUTO_CONST_INTS(&b, given));
  if (dtype) *x = tauto_emit_cast(&b, *x, dtype);
  return finish_call(e, &b, input, x);
}

static tauto_status match_keys(const keras_model *model, const keras_node *node, values in, tauto_map *by_key,
                               values *matched) {
  for (size_t i = 0; i < in.count; i++)
    if (node->needs.at[i].key) TAUTO_NEED_MEMORY(tauto_map_set(by_key, node->needs.at[i].key, &in.at[i]));
  bool keyed = by_key->count == in.count;
  for (size_t i = 0; keyed && i < matched->count; i++) {
    const keras_tensor *input = &model->inputs.at[i];
    tauto_value **value = tauto_map_get(by_key, input->key ? input->key : input->layer->name);
    keyed = value != NULL;
    if (value) matched->at[i] = *value;
  }
  if (keyed) return TAUTO_OK;
  TAUTO_VALID(in.count == matched->count, "it has %zu inputs, but is given %zu", matched->count, in.count);
  memcpy(matched->at, in.at, in.count * sizeof(tauto_value *));
  return TAUTO_OK;
}

static tauto_status emit_model(emitter *e, const keras_model *model, values in, values *out);

/* A dictionary is matched to the inputs by their keys or names, and anything else in order. */
static tauto_status emit_nested(emitter *e, const keras_node *node, values in, values *out) {
  const keras_model *model = node->layer->model;
  values matched;
  tauto_map by_key = {0};
  TAUTO_TRY(new_values(e, model->inputs.count, &matched));
  tauto_status status = match_keys(model, node, in, &by_key, &matched);
  tauto_map_free(&by_key);
  TAUTO_TRY_IN(status, "layer \"%s\"", node->layer->path);
  for (size_t i = 0; i < matched.count; i++) TAUTO_TRY(conform(e, model->inputs.at[i].layer, &matched.at[i]));
  return emit_model(e, model, matched, out);
}

static tauto_status look_up(emitter *e, const values *results, const keras_tensor *tensors, size_t count,
                            values *found) {
  TAUTO_TRY(new_values(e, count, found));
  for (size_t i = 0; i < count; i++) {
    const values *result = &results[keras_node_of(&tensors[i])->position];
    if (!result->count) continue;
    TAUTO_VALID((size_t)tensors[i].output < result->count, "layer \"%s\" has no output %d", tensors[i].layer->path,
                (int)tensors[i].output);
    found->at[i] = result->at[tensors[i].output];
  }
  return TAUTO_OK;
}

static tauto_status emit_model(emitter *e, const keras_model *model, values in, values *out) {
  values *results = tauto_arena_alloc(&e->reader->arena, model->node_count, sizeof *results);
  TAUTO_NEED_MEMORY(results);
  for (size_t i = 0; i < in.count; i++) results[i] = (values){&in.at[i], 1};
  for (size_t i = in.count; i < model->node_count; i++) {
    const keras_node *node = model->order[i];
    values given;
    TAUTO_TRY(look_up(e, results, node->needs.at, node->layer->model ? node->input_count : node->needs.count, &given));
    TAUTO_TRY(node->layer->model ? emit_nested(e, node, given, &results[i]) : emit_layer(e, node, given, &results[i]));
  }
  return look_up(e, results, model->outputs.at, model->outputs.count, out);
}

/* ---- The graph's ends ---- */

/* The name itself, or else with the first free number behind it, as Keras names repeated outputs. */
static const char *unique_name(emitter *e, const char *base) {
  const char *name = base;
  size_t *count = tauto_map_get(&e->names, base);
  while (name && count && tauto_map_get(&e->names, name))
    name = tauto_arena_format(&e->reader->arena, "%s_%zu", base, ++*count);
  count = tauto_arena_alloc(&e->reader->arena, 1, sizeof *count);
  return name && count && tauto_map_set(&e->names, name, count) ? name : NULL;
}

/* Takes the channels to come first only if that axis is fixed and the last one is not. */
static const char *axis_name(json_object *shape, int axis) {
  static const char *const spatial[][TAUTO_SPATIAL] = {{"L"}, {"H", "W"}, {"D", "H", "W"}};
  int rank = (int)tauto_json_length(shape);
  bool channels_first = tauto_json_at(shape, 1) && !tauto_json_at(shape, (size_t)rank - 1);
  if (rank < 3 || rank > TAUTO_SPATIAL + 2) return "L";
  return channels_first ? spatial[rank - 3][axis - 2] : axis < rank - 1 ? spatial[rank - 3][axis - 1] : "C";
}

static tauto_status add_input(emitter *e, const keras_layer *layer, tauto_value **value) {
  size_t rank = tauto_json_length(layer->shape);
  TAUTO_VALID(rank, "the file gives no shape for it: build the model before saving it");
  TAUTO_TRY(tauto_rank_check((int64_t)rank));
  tauto_builder b = {0};
  tauto_dtype dtype = tauto_config_dtype(&(keras_call){e->reader, layer, &b});
  TAUTO_TRY(b.status);
  tauto_type type = tauto_type_unsized(dtype ? dtype : TAUTO_FLOAT32, (int)rank);
  for (int axis = 0; axis < type.rank; axis++) {
    json_object *size = tauto_json_at(layer->shape, (size_t)axis);
    int64_t fixed = tauto_json_is_int(size) ? json_object_get_int64(size) : -1;
    TAUTO_VALID(!size || (fixed >= 0 && fixed <= INT32_MAX), "the size of axis %d is not a count", axis);
    const char *name = size || axis == 0 ? "N" : unique_name(e, axis_name(layer->shape, axis));
    TAUTO_NEED_MEMORY(name);
    type.dims[axis] = size ? tauto_dim_of(fixed) : tauto_dim_symbol(e->graph->symbols, name);
  }
  TAUTO_NEED_MEMORY(*value = tauto_graph_add_input(e->graph, layer->name, &type));
  return TAUTO_OK;
}

static tauto_status set_outputs(emitter *e, const keras_model *model, values out) {
  const char **names = tauto_arena_alloc(&e->reader->arena, out.count, sizeof *names);
  TAUTO_NEED_MEMORY(names);
  tauto_map_free(&e->names);
  for (size_t i = 0; i < out.count; i++) TAUTO_NEED_MEMORY(names[i] = unique_name(e, model->outputs.at[i].layer->name));
  return tauto_graph_set_outputs(e->graph, out.at, names, (int)out.count);
}

static tauto_status emit_root(emitter *e, const keras_model *model) {
  values in, out;
  TAUTO_TRY(new_values(e, model->inputs.count, &in));
  for (size_t i = 0; i < in.count; i++)
    TAUTO_TRY_IN(add_input(e, model->inputs.at[i].layer, &in.at[i]), "input \"%s\"", model->inputs.at[i].layer->name);
  TAUTO_TRY(emit_model(e, model, in, &out));
  return e->refusals.causes.count ? TAUTO_OK : set_outputs(e, model, out);
}

tauto_status tauto_keras_emit(keras_reader *reader, const keras_layer *root, tauto_graph *graph) {
  emitter e = {reader, graph};
  tauto_status status = tauto_refusals_finish(&e.refusals, emit_root(&e, root->model));
  tauto_map_free(&e.names);
  return status;
}
