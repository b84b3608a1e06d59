/* Masks need care. In Keras they travel with the tensors, by rules that have changed between releases. So a kept layer
 * that takes a mask is always handed it as an argument, and a tensor of the written model carries a mask only where the
 * source's did. */
#include "formats/keras/record/calls.h"

#include "formats/core/format.h"
#include "formats/keras/call/arguments.h"
#include "formats/keras/call/masks.h"
#include "formats/keras/record/classes.h"
#include "formats/keras/record/settings.h"

/* From this release on, masks act on attention, softmaxes and merging layers as they do today. */
enum { TODAYS_MASKS = KERAS_VERSION(3, 13) };

/* ---- The record ---- */

static tauto_status quoted(tauto_arena *arena, const char *string, const char **json) {
  json_object *made = json_object_new_string(string);
  *json = made ? tauto_arena_string(arena, json_object_to_json_string_ext(made, JSON_C_TO_STRING_PLAIN)) : NULL;
  json_object_put(made);
  TAUTO_NEED_MEMORY(*json);
  return TAUTO_OK;
}

/* A dictionary that holds lists or dictionaries has a key twice, and becomes a list. */
static tauto_status record_keys(tauto_arena *arena, keras_tensors ports, keras_port_keys *keys) {
  for (size_t i = 0; i < ports.count; i++)
    if (!ports.at[i].key || ports.at[i].name || (i > 0 && strcmp(ports.at[i].key, ports.at[i - 1].key) == 0))
      return TAUTO_OK;
  TAUTO_NEED_MEMORY(keys->at = tauto_arena_alloc(arena, ports.count, sizeof *keys->at));
  for (; keys->count < ports.count; keys->count++)
    TAUTO_TRY(quoted(arena, ports.at[keys->count].key, &keys->at[keys->count]));
  return TAUTO_OK;
}

tauto_status tauto_keras_begin_record(keras_emitter *e, const keras_layer *root) {
  tauto_arena *arena = &e->graph->arena;
  keras_record record = {.graph = e->graph, .sequential = keras_is_class(root, "Sequential")};
  const char *name = tauto_json_text(tauto_json_get(root->config, "name"));
  if (name && *name && !strchr(name, '/')) TAUTO_TRY(quoted(arena, name, &record.name));
  if (!e->reader->feed_count) TAUTO_TRY(record_keys(arena, root->model->inputs, &record.input_keys));
  TAUTO_TRY(record_keys(arena, root->model->outputs, &record.output_keys));
  TAUTO_NEED_MEMORY(e->record = tauto_arena_copy(arena, &record, 1, sizeof record));
  e->reader->origin->details = e->record;
  return TAUTO_OK;
}

static keras_link link_to(const keras_tensor *tensor, const tauto_value *value) {
  const keras_call_record *call = tensor->feed ? NULL : keras_node_of(tensor)->record;
  return (keras_link){.value = value, .call = call, .output = (int)tensor->output};
}

static tauto_status append(keras_emitter *e, keras_node *node, keras_call_record call, keras_values out) {
  tauto_arena *arena = &e->graph->arena;
  keras_record *record = e->record;
  call.position = record->call_count++;
  call.end_value = e->graph->values.count;
  call.out = tauto_arena_copy(arena, out.at, out.count, sizeof(tauto_value *));
  call.out_count = (int)out.count;
  keras_call_record *made = tauto_arena_copy(arena, &call, 1, sizeof call);
  TAUTO_NEED_MEMORY(made && call.out);
  *(record->last ? &record->last->next : &record->first) = made;
  node->record = record->last = made;
  return TAUTO_OK;
}

tauto_status tauto_keras_record_input(keras_emitter *e, keras_node *node, tauto_value *value) {
  return append(e, node, (keras_call_record){0}, (keras_values){.at = &value, .count = 1});
}

tauto_status tauto_keras_record_outputs(keras_emitter *e, const keras_model *model, keras_values out) {
  keras_link *links = e->record->outputs = tauto_arena_alloc(&e->graph->arena, out.count, sizeof *links);
  TAUTO_NEED_MEMORY(links);
  for (size_t i = 0; i < out.count; i++) links[i] = link_to(&model->outputs.at[i], out.at[i]);
  return TAUTO_OK;
}

/* ---- Arguments ---- */

typedef struct {
  const keras_call *call;
  keras_link *links; /* with room for each inbound tensor and a mask */
  int count;
  tauto_text text;
  bool fits;
} argument_list;

static void add_link(argument_list *a, keras_link link) {
  if (!(a->fits &= (size_t)a->count <= a->call->inbound->count)) return;
  tauto_text_add(&a->text, "$%d", a->count);
  a->links[a->count++] = link;
}

static void add_inbound(argument_list *a, size_t at) {
  add_link(a, link_to(&a->call->node->inbound.at[at], a->call->inbound->at[at]));
}

static void add_inbound_list(argument_list *a, size_t first, size_t end) {
  tauto_text_add(&a->text, "[");
  for (size_t at = first; at < end; at++) {
    if (at > first) tauto_text_add(&a->text, ", ");
    add_inbound(a, at);
  }
  tauto_text_add(&a->text, "]");
}

static void add_argument(argument_list *a, json_object *json) {
  json_object *reference = tauto_keras_reference(json);
  const keras_tensor *tensor = reference ? json_object_get_userdata(reference) : NULL;
  if (tensor) {
    add_inbound(a, (size_t)(tensor - a->call->node->inbound.at));
  } else if (tauto_json_is_list(json)) {
    tauto_text_add(&a->text, "[");
    for (size_t i = 0; i < tauto_json_length(json); i++) {
      if (i) tauto_text_add(&a->text, ", ");
      add_argument(a, tauto_json_at(json, i));
    }
    tauto_text_add(&a->text, "]");
  } else {
    a->fits &= (!json || json_object_is_type(json, json_type_boolean)) && tauto_keras_add_plain_json(&a->text, json);
  }
}

static bool is_recurrent(const keras_layer *layer) {
  return strcmp(tauto_keras_parameters(layer)[0], "sequences") == 0;
}

static void add_first_argument(argument_list *a) {
  const keras_layer *layer = a->call->layer;
  size_t count = a->call->node->input_count;
  bool merges = layer->builtin->family->takes_list && !layer->builtin->family->activates && !layer->parts;
  a->fits &= count == 1 || merges || is_recurrent(layer);
  if (merges)
    add_inbound_list(a, 0, count);
  else
    add_inbound(a, 0);
}

/* Keras flattens named arguments in the order of their names. `mask` takes the place of the file's, unless it is NULL.
 * A cell's states come by name too. */
static void add_options(argument_list *a, bool takes_mask, const tauto_value *mask) {
  static const char *const names[] = {
      "attention_mask",          "initial_state", "key",    "key_mask",        "mask",  "query_mask",
      "return_attention_scores", "reverse",       "states", "use_causal_mask", "value", "value_mask"};
  const keras_call *call = a->call;
  for (size_t i = 0; i < TAUTO_COUNT(names); i++) {
    bool is_mask = takes_mask && strcmp(names[i], "mask") == 0;
    /* Keras 2 lists the states behind the input. */
    bool listed = strcmp(names[i], "initial_state") == 0 && is_recurrent(call->layer) && call->node->input_count > 1;
    json_object *given = tauto_keras_named(call, names[i]);
    if (is_mask ? !mask : !listed && tauto_json_is_off(given)) continue;
    tauto_text_add(&a->text, "%s\"%s\": ", a->text.length ? ", " : "", names[i]);
    if (is_mask)
      add_link(a, (keras_link){.value = mask});
    else if (listed)
      add_inbound_list(a, 1, call->node->input_count);
    else
      add_argument(a, given);
  }
}

/* ---- Calls ---- */

keras_call_start tauto_keras_start_call(const keras_call *call) {
  keras_call_start start = {.first_value = call->b->graph->values.count, .natively = true};
  for (size_t i = 0; i < call->inbound->count; i++) {
    const tauto_value *x = call->inbound->at[i], *mask = tauto_keras_mask_on(call, x);
    start.masked |= mask != NULL;
    start.natively &= !mask || keras_map_get(&call->emitter->native_masks, x) == mask;
  }
  const keras_lasting_class *row = tauto_keras_lasting_class(call->reader, call->layer);
  if (row && row->masks == KERAS_TAKES_MASK && call->in_count > 0) start.given = tauto_keras_given_mask(call, 0);
  return start;
}

static bool is_stateful(const keras_layer *layer) {
  bool stateful = !tauto_json_is_off(tauto_json_get(layer->config, "stateful"));
  for (size_t i = 0; i < layer->part_count; i++) stateful |= is_stateful(&layer->parts[i]);
  return stateful;
}

/* Older releases differ in what a query gets that sees no key, unless the layer has no dropout. They also take a
 * mask of numbers for weights. */
static bool heeds_masks_as_today(const keras_call *call, keras_call_start start) {
  const keras_layer *layer = call->layer;
  if (call->reader->version >= TODAYS_MASKS) return !start.masked || (start.natively && !layer->outer->outer);
  bool named = false;
  for (const char *const *name = KERAS_WORDS("mask", "query_mask", "value_mask", "key_mask"); *name; name++)
    named |= !tauto_json_is_off(tauto_keras_named(call, *name));
  const tauto_value *mask = tauto_keras_tensor(call, tauto_keras_named(call, "attention_mask"));
  if (start.masked || named) return false;
  return !mask || (mask->type.dtype == TAUTO_BOOL && keras_is_class(layer, "MultiHeadAttention") &&
                   tauto_json_is_off(tauto_json_get(layer->config, "dropout")));
}

static bool makes_mask(const keras_call *call, keras_call_start start, const tauto_value *y) {
  return tauto_keras_mask_on(call, y) && (!start.masked || keras_is_class(call->layer, "Masking"));
}

/* The reader has taken the call for one in training if that, or a model around it, was told so. */
static bool is_training(const keras_call *call) {
  json_object *given = tauto_json_get(call->node->options, "training");
  if (call->reader->version >= KERAS_3 && !keras_heeds_training(call->reader)) return false;
  return given ? !tauto_json_is_off(given) : call->emitter->mode == KERAS_TRAINS;
}

/* Any other layer that would is refused in training. */
static bool differs_in_training(const keras_layer *layer) {
  bool differs = strstr(layer->class_name, "Dropout") || strstr(layer->class_name, "BatchNormalization") ||
                 keras_is_class(layer, "GaussianNoise");
  for (size_t i = 0; i < layer->part_count; i++) differs |= differs_in_training(&layer->parts[i]);
  return differs;
}

static bool stacks_cells(const keras_layer *layer) {
  return keras_is_class(layer, "StackedRNNCells") || (layer->parts && stacks_cells(layer->parts));
}

static bool acts_as_today(const keras_call *call, keras_call_start start, const keras_lasting_class *row) {
  int version = call->reader->version;
  /* In Keras 3 the argument training=True would reach all later calls. */
  if (call->node->constants || (is_training(call) && differs_in_training(call->layer))) return false;
  /* Keras 3 resizes integers as they are in a plain call, and as floats only in predict(). */
  if (version < KERAS_3 && keras_is_class(call->layer, "Resizing") && !tauto_is_float(call->inbound->at[0]))
    return false;
  if (row->masks == KERAS_HEEDS_MASKS) return heeds_masks_as_today(call, start);
  if (start.given && start.given->type.dtype != TAUTO_BOOL && version < KERAS_VERSION(3, 15)) return false;
  /* The states of stacked cells form a nest, which only Keras 3 records. */
  bool given_states = call->inbound->count > 1 + (tauto_keras_named(call, "mask") != NULL);
  if (version < KERAS_3 && given_states && stacks_cells(call->layer)) return false;
  /* In Keras 2 an initial state counts only while the layer's own is zero. */
  return version >= KERAS_3 || !is_stateful(call->layer) || call->inbound->count == 1;
}

static bool may_see_masks(const keras_call *call, keras_call_start start, const keras_lasting_class *row) {
  if (row->masks == KERAS_TAKES_MASK) return start.given != NULL;
  if (row->masks == KERAS_JOINS_MASKS) return call->reader->version >= TODAYS_MASKS && start.natively;
  return call->reader->version >= KERAS_3 || call->layer->builtin->family->masks != KERAS_PASSES_MASK_IN_KERAS_3;
}

static void note_masks(const keras_call *call, keras_call_start start, keras_call_record *record) {
  bool hands_on = record->takes_masks && start.natively && !call->layer->parts && !is_recurrent(call->layer);
  for (int i = 0; i < record->out_count; i++) {
    const tauto_value *y = record->out[i], *mask = tauto_keras_mask_on(call, y);
    record->gives_masks |= mask != NULL;
    if (mask)
      keras_map_set(call->b, &call->emitter->native_masks, y, hands_on || makes_mask(call, start, y) ? mask : NULL);
  }
}

/* The settings of a layer are described once for all its calls. */
static tauto_status describe_once(const keras_call *call, keras_call_record *record) {
  keras_layer *layer = call->node->layer;
  if (!layer->description) {
    keras_call_record *made = tauto_arena_copy(&call->b->graph->arena, record, 1, sizeof *record);
    TAUTO_NEED_MEMORY(layer->description = made);
    TAUTO_TRY(tauto_keras_describe_layer(call, made));
  }
  const keras_call_record *known = layer->description;
  record->class_name = known->class_name;
  record->settings = known->settings;
  record->dtype = known->dtype;
  record->weights = known->weights;
  record->weight_count = known->weight_count;
  record->frozen = known->frozen;
  /* A layer that several models share is described in each of them, but has its weights only once. */
  record->identity = known->weight_count ? (const void *)known->weights[0].pieces[0] : known;
  return TAUTO_OK;
}

static tauto_status keep_call(const keras_call *call, keras_call_start start, keras_call_record *record) {
  tauto_arena *arena = &call->b->graph->arena;
  const keras_lasting_class *row = tauto_keras_lasting_class(call->reader, call->layer);
  if (!row || !acts_as_today(call, start, row)) return TAUTO_OK;
  TAUTO_TRY(describe_once(call, record));
  argument_list a = {
      .call = call, .links = tauto_arena_alloc(arena, call->inbound->count + 1, sizeof *a.links), .fits = true};
  TAUTO_NEED_MEMORY(a.links);
  add_first_argument(&a);
  TAUTO_NEED_MEMORY(record->arguments = tauto_keras_keep_text(arena, &a.text));
  add_options(&a, row->masks == KERAS_TAKES_MASK, start.given);
  TAUTO_NEED_MEMORY(record->options = tauto_keras_keep_text(arena, &a.text));
  if (!*record->options) record->options = NULL;
  if (!a.fits) record->class_name = NULL;
  if (!record->class_name) return TAUTO_OK;
  record->in = a.links;
  record->in_count = a.count;
  record->name = call->b->source;
  record->takes_masks = may_see_masks(call, start, row);
  note_masks(call, start, record);
  return call->b->status;
}

tauto_status tauto_keras_record_call(const keras_call *call, keras_call_start start, keras_values out) {
  keras_emitter *e = call->emitter;
  size_t count = call->inbound->count;
  keras_call_record record = {.first_value = start.first_value,
                              .in = tauto_arena_alloc(&e->graph->arena, count, sizeof *record.in),
                              .in_count = (int)count,
                              .stateful = is_stateful(call->layer)};
  TAUTO_NEED_MEMORY(record.in);
  for (size_t i = 0; i < count; i++) record.in[i] = link_to(&call->node->inbound.at[i], call->inbound->at[i]);
  TAUTO_TRY(append(e, &call->node->layer->nodes[call->node - call->node->layer->nodes], record, out));
  return keep_call(call, start, e->record->last);
}
