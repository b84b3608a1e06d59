#include "formats/keras/model/emit.h"

#include "formats/keras/call/arguments.h"
#include "formats/keras/call/casts.h"
#include "formats/keras/call/config.h"
#include "formats/keras/call/masks.h"
#include "formats/keras/call/operands.h"
#include "formats/keras/call/run.h"
#include "formats/keras/model/recorded_types.h"
#include "formats/keras/record/calls.h"
#include "ops/core/foreign.h"

/* Models that call each other can multiply their size with every level. */
enum { MOST_CALLS = 500000 };

/* The usual call takes two operands from here. */
static tauto_status new_values(keras_emitter *e, size_t count, keras_values *made) {
  e->operands += count;
  TAUTO_REQUIRE(e->operands <= 2 * (size_t)MOST_CALLS, TAUTO_BAD_MODEL,
                "with nested models written out, the model is beyond the limit of %d calls", MOST_CALLS);
  *made = (keras_values){.at = tauto_arena_alloc(&e->reader->arena, count, sizeof(tauto_value *)), .count = count};
  TAUTO_NEED_MEMORY(made->at);
  return TAUTO_OK;
}

/* ---- Models ---- */

/* A nested model casts what it is given to its input's type, and adds or drops a last axis of size one. In Keras 2 that
 * loses the mask. */
static tauto_value *conform(const keras_call *call, const keras_layer *input, tauto_value *given) {
  tauto_builder *b = call->b;
  tauto_dtype dtype = tauto_config_dtype(&(keras_call){.reader = call->reader, .layer = input, .b = b});
  tauto_value *x = dtype ? tauto_keras_convert(call, given, dtype) : given;
  int rank = (int)tauto_json_length(input->shape), own = given->type.rank;
  if (rank && own == rank + 1 && keras_size(given, rank) == 1)
    x = tauto_emit_squeeze(b, x, rank);
  else if (own == rank - 1 && json_object_get_int(tauto_json_at(input->shape, (size_t)own)) == 1)
    x = tauto_emit_unsqueeze(b, x, own);
  if (x == given) return x;
  return tauto_keras_set_mask(call, x, call->reader->version < KERAS_3 ? NULL : tauto_keras_mask_on(call, given));
}

static tauto_status match_keys(const keras_model *model, const keras_node *node, keras_values in, tauto_map *by_key,
                               keras_values *matched) {
  for (size_t i = 0; node && i < in.count; i++)
    if (node->inbound.at[i].key) TAUTO_NEED_MEMORY(tauto_map_set(by_key, node->inbound.at[i].key, &in.at[i]));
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

static tauto_status emit_model(keras_emitter *e, const keras_model *model, keras_values in, keras_values *out);

/* A dictionary is matched to the inputs by their keys or names, and anything else in order. */
static tauto_status emit_nested(const keras_call *call, keras_values *out) {
  const keras_model *model = call->layer->model;
  keras_values matched;
  tauto_map by_key = {0};
  for (int i = 0; i < call->in_count; i++) tauto_keras_set_mask(call, call->in[i], tauto_keras_given_mask(call, i));
  TAUTO_TRY(new_values(call->emitter, model->inputs.count, &matched));
  tauto_status status =
      match_keys(model, call->node, (keras_values){.at = call->in, .count = (size_t)call->in_count}, &by_key, &matched);
  tauto_map_free(&by_key);
  TAUTO_TRY(status);
  for (size_t i = 0; i < matched.count; i++) matched.at[i] = conform(call, model->inputs.at[i].layer, matched.at[i]);
  TAUTO_TRY(call->b->status);
  return emit_model(call->emitter, model, matched, out);
}

/* Gives the values of a call's first argument. Constants among them take the type in which they all meet. */
static tauto_status first_argument(const keras_call *call, keras_values *in) {
  const keras_node *node = call->node;
  if (!node->constants || keras_is_function(node->layer)) {
    TAUTO_TRY(new_values(call->emitter, node->input_count, in));
    memcpy(in->at, call->inbound->at, in->count * sizeof(tauto_value *));
    return TAUTO_OK;
  }
  bool listed = tauto_json_is_list(node->first) && !tauto_keras_reference(node->first) &&
                (call->reader->version < KERAS_3 || node->layer->builtin->family->takes_list);
  keras_operand whole = {.json = tauto_keras_plain(node->first)};
  keras_promotion promotion = {0};
  tauto_keras_promote(call, &promotion, whole);
  TAUTO_TRY(new_values(call->emitter, listed ? tauto_json_length(node->first) : 1, in));
  for (size_t i = 0; i < in->count; i++) {
    keras_operand item = listed ? tauto_keras_operand_at(node->first, i) : whole;
    in->at[i] = tauto_keras_tensor(call, item.json);
    if (!in->at[i]) in->at[i] = tauto_keras_operand(call, item, tauto_keras_promoted(promotion));
  }
  return call->b->status;
}

/* A model that is only described gets a foreign node for a call that is refused, or whose inputs' types are then not
 * known. `cause` is NULL for the second kind. */
static tauto_status stand_in(keras_emitter *e, const keras_node *node, keras_values inbound, const char *cause,
                             keras_values *out) {
  tauto_builder b = {.graph = e->graph};
  tauto_builder_name(&b, node->layer->path);
  tauto_foreign facts = {.op.name = tauto_arena_string(&e->graph->arena, node->layer->class_name),
                         .refusal = tauto_arena_string(&e->graph->arena, cause),
                         .own_inputs = (int)inbound.count};
  TAUTO_TRY(new_values(e, (size_t)node->last_output + 1, out));
  tauto_type *types = tauto_arena_alloc(&e->reader->arena, out->count, sizeof *types);
  TAUTO_NEED_MEMORY(facts.op.name && (facts.refusal || !cause) && types);
  for (size_t i = 0; i < out->count; i++) types[i] = tauto_keras_recorded_type(node, (int64_t)i);
  const tauto_node *made = tauto_emit_foreign(&b, facts, inbound.at, types, (int)out->count);
  if (made) memcpy(out->at, made->out, out->count * sizeof(tauto_value *));
  return b.status;
}

static bool is_wrapped(const keras_layer *layer) {
  for (const keras_layer *outer = layer->outer; outer; outer = outer->outer)
    if (!outer->model) return true;
  return false;
}

/* Within a wrapper, a stand-in would be handed to code that counts on its shape. */
static bool may_stand_in(const keras_emitter *e, const keras_layer *layer) {
  return e->reader->in_part && !is_wrapped(layer);
}

/* A call that is refused, or depends on one that was, has no outputs. */
static tauto_status emit_call(keras_emitter *e, const keras_node *node, keras_values inbound, keras_values *out) {
  for (size_t i = 0; i < inbound.count; i++)
    if (!inbound.at[i]) return TAUTO_OK;
  bool describes = may_stand_in(e, node->layer), untyped = false;
  for (size_t i = 0; describes && i < inbound.count; i++)
    untyped |= inbound.at[i]->type.rank < 0 || !tauto_dtype_in(inbound.at[i]->type.dtype, TAUTO_COMPUTABLE);
  const char *cause = !describes           ? NULL
                      : node->layer->model ? node->layer->refusal
                                           : tauto_keras_refusal_within(node->layer);
  if (cause || untyped) return stand_in(e, node, inbound, cause, out);
  tauto_builder b = {.graph = e->graph};
  tauto_builder_name(&b, node->layer->path);
  keras_call call = {
      .reader = e->reader, .layer = node->layer, .b = &b, .emitter = e, .node = node, .inbound = &inbound};
  keras_values in = {0};
  tauto_builder_check(&b, first_argument(&call, &in));
  call.in = in.at;
  call.in_count = (int)in.count;
  bool records = !e->reader->in_part && !node->layer->model && !is_wrapped(node->layer) && b.status == TAUTO_OK;
  keras_call_start start = records ? tauto_keras_start_call(&call) : (keras_call_start){0};
  *out = tauto_keras_run(call);
  if (records && out->count) tauto_builder_check(&b, tauto_keras_record_call(&call, start, *out));
  if (describes && b.status == TAUTO_UNSUPPORTED) TAUTO_TRY(stand_in(e, node, inbound, tauto_last_error(), out));
  return tauto_refusals_note(&e->refusals, b.status, "layer", node->layer->path);
}

static tauto_status look_up(keras_emitter *e, const keras_values *results, const keras_tensor *tensors, size_t count,
                            keras_values *found) {
  TAUTO_TRY(new_values(e, count, found));
  for (size_t i = 0; i < count; i++) {
    if (tensors[i].feed) {
      found->at[i] = tensors[i].feed->value;
      continue;
    }
    const keras_values *result = &results[keras_node_of(&tensors[i])->position];
    if (!result->count) continue;
    TAUTO_VALID((size_t)tensors[i].output < result->count, "layer \"%s\" has no output %d", tensors[i].layer->path,
                (int)tensors[i].output);
    TAUTO_REQUIRE(!tensors[i].alone || result->count == 1, TAUTO_UNSUPPORTED,
                  "layer \"%s\" has several outputs, which is not supported in a Sequential", tensors[i].layer->name);
    found->at[i] = result->at[tensors[i].output];
  }
  return TAUTO_OK;
}

static tauto_status emit_model(keras_emitter *e, const keras_model *model, keras_values in, keras_values *out) {
  keras_values *results = tauto_arena_alloc(&e->reader->arena, model->node_count, sizeof *results);
  TAUTO_NEED_MEMORY(results);
  for (size_t i = 0; i < in.count; i++) results[i] = (keras_values){.at = &in.at[i], .count = 1};
  for (size_t i = in.count; i < model->node_count; i++) {
    const keras_node *node = model->order[i];
    keras_values given;
    TAUTO_TRY(look_up(e, results, node->inbound.at, node->inbound.count, &given));
    TAUTO_TRY(emit_call(e, node, given, &results[i]));
  }
  return look_up(e, results, model->outputs.at, model->outputs.count, out);
}

/* ---- The graph's ends ---- */

/* The name itself, or else with the first free number behind it, as Keras names repeated outputs. */
static const char *unique_name(keras_emitter *e, const char *base) {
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

static tauto_status add_input(keras_emitter *e, const keras_layer *layer, tauto_value **value) {
  size_t rank = tauto_json_length(layer->shape);
  TAUTO_VALID(tauto_json_is_list(layer->shape), "the file gives no shape for it: build the model before saving it");
  TAUTO_TRY(tauto_rank_check((int64_t)rank));
  tauto_builder b = {0};
  tauto_dtype dtype = layer->refusal ? tauto_keras_recorded_type(layer->nodes, 0).dtype
                                     : tauto_config_dtype(&(keras_call){.reader = e->reader, .layer = layer, .b = &b});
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

static tauto_status set_outputs(keras_emitter *e, const keras_model *model, keras_values out) {
  const char **names = tauto_arena_alloc(&e->reader->arena, out.count, sizeof *names);
  TAUTO_NEED_MEMORY(names);
  tauto_map_free(&e->names);
  for (size_t i = 0; i < out.count; i++) {
    const keras_tensor *output = &model->outputs.at[i];
    TAUTO_NEED_MEMORY(names[i] = unique_name(e, output->name ? output->name : output->layer->name));
  }
  return tauto_graph_set_outputs(e->graph, out.at, names, (int)out.count);
}

static tauto_status emit_root(keras_emitter *e, const keras_layer *root) {
  const keras_model *model = root->model;
  keras_values in, out;
  TAUTO_TRY(tauto_keras_begin_record(e, root));
  for (keras_feed *feed = e->reader->feeds; feed && feed < e->reader->feeds + e->reader->feed_count; feed++) {
    tauto_graph_name_sizes(e->graph, &feed->type);
    TAUTO_NEED_MEMORY(feed->value = tauto_graph_add_input(e->graph, feed->name, &feed->type));
  }
  TAUTO_TRY(new_values(e, model->inputs.count, &in));
  for (size_t i = 0; i < in.count; i++)
    TAUTO_TRY_IN(add_input(e, model->inputs.at[i].layer, &in.at[i]), "input \"%s\"", model->inputs.at[i].layer->name);
  for (size_t i = 0; i < in.count; i++)
    TAUTO_TRY(tauto_keras_record_input(e, keras_node_of(&model->inputs.at[i]), in.at[i]));
  TAUTO_TRY(emit_model(e, model, in, &out));
  for (size_t i = 0; i < out.count; i++)
    if (!out.at[i]) return TAUTO_OK; /* it depends on something that was refused */
  if (e->refusals.causes.count && !e->reader->in_part) return TAUTO_OK;
  TAUTO_TRY(set_outputs(e, model, out));
  TAUTO_TRY(tauto_keras_record_outputs(e, model, out));
  TAUTO_TRY(tauto_graph_attach_state(e->graph, &e->variables));
  tauto_graph_prune_all(e->graph); /* TimeDistributed may have left a first attempt behind */
  return TAUTO_OK;
}

tauto_status tauto_keras_emit(keras_reader *reader, const keras_layer *root, tauto_graph *graph) {
  keras_emitter e = {.reader = reader, .graph = graph, .emit_model = emit_nested};
  tauto_status status = tauto_refusals_finish(&e.refusals, emit_root(&e, root));
  tauto_map_free(&e.names);
  tauto_map_free(&e.masks);
  tauto_map_free(&e.native_masks);
  tauto_map_free(&e.unrounded);
  tauto_map_free(&e.first_variables);
  tauto_map_free(&e.replaced);
  return status;
}
