/* Weights in a whole-model HDF5 file. Each of the model's own layers has a group, whose attribute "weight_names" lists
 * its datasets: for a nested model all of them in one list, the trainable ones first. */
#include "formats/keras/weights.h"

enum { TRAINABLE = 1, FROZEN = 2 };

typedef struct {
  keras_layer *layer;
  int position;
} slot;

typedef struct {
  keras_reader *reader;
  TAUTO_LIST(slot) slots;
  TAUTO_LIST(const char *) names;
  tauto_map by_tail;
} binder;

static const char *slot_name(slot s) { return s.layer->kind->family->weights[s.position].name; }

static bool is_frozen(const keras_layer *layer) {
  json_object *trainable = tauto_json_get(layer->config, "trainable");
  return trainable && tauto_json_is_off(trainable);
}

static tauto_status list_slots(binder *b, keras_layer *layer, unsigned wanted);

static tauto_status list_inner_slots(binder *b, const keras_layer *layer, unsigned wanted) {
  for (size_t i = 0; tauto_keras_inner(layer, i); i++) TAUTO_TRY(list_slots(b, tauto_keras_inner(layer, i), wanted));
  return TAUTO_OK;
}

static tauto_status list_slots(binder *b, keras_layer *layer, unsigned wanted) {
  bool frozen = is_frozen(layer);
  for (int i = 0; i < KERAS_MOST_WEIGHTS; i++) {
    if (!tauto_keras_has_weight(layer, i)) continue;
    unsigned state = frozen || layer->kind->family->weights[i].statistic ? FROZEN : TRAINABLE;
    if (state & wanted) TAUTO_NEED_MEMORY(TAUTO_PUSH(b->slots, ((slot){layer, i})));
  }
  /* A frozen model of Keras 2 overrules its layers, and still lists those that call themselves trainable first. */
  if (frozen && b->reader->version < KERAS_3) {
    if (wanted == TRAINABLE) return TAUTO_OK;
    TAUTO_TRY(list_inner_slots(b, layer, TRAINABLE));
  }
  return list_inner_slots(b, layer, wanted);
}

/* A long list is stored in pieces: weight_names0, weight_names1 and so on. */
static tauto_status list_names(binder *b, const char *group) {
  for (int piece = -1;; piece++) {
    char attribute[32] = "weight_names";
    if (piece >= 0) snprintf(attribute, sizeof attribute, "weight_names%d", piece);
    tauto_strings names;
    TAUTO_TRY(tauto_hdf5_strings(b->reader->weights, group, attribute, &names));
    for (size_t i = 0; i < names.count; i++) TAUTO_NEED_MEMORY(TAUTO_PUSH(b->names, names.at[i]));
    if (piece < 0 ? names.at != NULL : !names.at) return TAUTO_OK;
  }
}

static const char *after_last_slash(const char *start, const char *end) {
  while (end > start && end[-1] != '/') end--;
  return end;
}

/* "block/conv/depthwise_kernel:0" gives "conv/kernel", as the weight is called in Keras 3. */
static const char *tail_of(binder *b, const char *name) {
  const char *weight = after_last_slash(name, strchr(name, '\0'));
  const char *layer = weight > name ? after_last_slash(name, weight - 1) : weight;
  int layer_length = (int)(weight - layer);
  if (strncmp(weight, "depthwise_", strlen("depthwise_")) == 0) weight += strlen("depthwise_");
  return tauto_arena_format(&b->reader->arena, "%.*s%.*s", layer_length, layer, (int)strcspn(weight, ":"), weight);
}

/* Names are the better witness, since they hold when layers are shared or only partly frozen. They count only if each
 * is taken by a layer of that very name: a model that was loaded or renamed may have any. */
static tauto_status match_names(binder *b, bool *matched) {
  *matched = false;
  bool *taken = tauto_arena_alloc(&b->reader->arena, b->names.count, sizeof *taken);
  TAUTO_NEED_MEMORY(taken);
  for (size_t i = 0; i < b->names.count; i++) {
    const char *tail = tail_of(b, b->names.items[i]);
    TAUTO_NEED_MEMORY(tail && tauto_map_set(&b->by_tail, tail, &b->names.items[i]));
  }
  size_t taken_count = 0;
  for (slot *s = b->slots.items; s < b->slots.items + b->slots.count; s++) {
    const char *layer = after_last_slash(s->layer->name, strchr(s->layer->name, '\0'));
    const char *tail = tauto_arena_format(&b->reader->arena, "%s/%s", layer, slot_name(*s));
    TAUTO_NEED_MEMORY(tail);
    const char **name = tauto_map_get(&b->by_tail, tail);
    if (!name) return TAUTO_OK;
    s->layer->datasets[s->position] = *name;
    taken_count += !taken[name - b->names.items];
    taken[name - b->names.items] = true;
  }
  *matched = taken_count == b->names.count;
  return TAUTO_OK;
}

static tauto_status match_order(binder *b) {
  static const char *const usual[] = {"kernel",      "pointwise_kernel", "bias", "alpha", "gamma", "beta",
                                      "moving_mean", "moving_variance",  NULL};
  TAUTO_VALID(b->slots.count == b->names.count, "the file has %zu weights for it, but its settings need %zu",
              b->names.count, b->slots.count);
  for (size_t i = 0; i < b->slots.count; i++) {
    slot s = b->slots.items[i];
    const char *tail = tail_of(b, b->names.items[i]);
    TAUTO_NEED_MEMORY(tail);
    const char *weight = after_last_slash(tail, strchr(tail, '\0'));
    TAUTO_VALID(tauto_word_index(usual, weight) < 0 || strcmp(weight, slot_name(s)) == 0,
                "the weight \"%s\" stands where the %s of \"%s\" belongs", b->names.items[i], slot_name(s),
                s.layer->name);
    s.layer->datasets[s.position] = b->names.items[i];
  }
  return TAUTO_OK;
}

static tauto_status bind_layer(binder *b, keras_layer *layer) {
  if (is_frozen(layer) && b->reader->version >= KERAS_3) {
    TAUTO_TRY(list_slots(b, layer, TRAINABLE | FROZEN));
  } else {
    TAUTO_TRY(list_slots(b, layer, TRAINABLE));
    TAUTO_TRY(list_slots(b, layer, FROZEN));
  }
  const char *group = tauto_arena_format(&b->reader->arena, "model_weights/%s", layer->name);
  TAUTO_NEED_MEMORY(group);
  TAUTO_TRY(list_names(b, group));
  bool matched = false;
  if (b->slots.count && b->names.count) TAUTO_TRY(match_names(b, &matched));
  if (!matched) TAUTO_TRY(match_order(b));
  for (size_t i = 0; i < b->slots.count; i++) {
    const char **dataset = &b->slots.items[i].layer->datasets[b->slots.items[i].position];
    TAUTO_NEED_MEMORY(*dataset = tauto_arena_format(&b->reader->arena, "%s/%s", group, *dataset));
  }
  return TAUTO_OK;
}

tauto_status tauto_keras_bind_h5(keras_reader *reader, keras_layer *root) {
  for (size_t i = 0; i < root->model->layer_count; i++) {
    keras_layer *layer = &root->model->layers[i];
    if (!layer->checked) continue;
    binder b = {reader};
    tauto_status status = bind_layer(&b, layer);
    tauto_free(b.slots.items);
    tauto_free(b.names.items);
    tauto_map_free(&b.by_tail);
    TAUTO_TRY_IN(status, "layer \"%s\"", layer->name);
  }
  return TAUTO_OK;
}
