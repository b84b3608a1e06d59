/* Weights in a .keras archive. A layer's group is named by its class and a count, as in "layers/conv2d_1", and holds
 * "vars/0", "vars/1" and so on. A layer that several models share is stored only where it is met first. */
#include <ctype.h>

#include "formats/keras/weights.h"

/* The layers of one name and class that have been met, in any model. */
typedef struct {
  const keras_layer *stored;
  size_t stored_count;
} namesakes;

/* The layers of one class in one model. */
typedef struct {
  size_t layers, namesakes, groups, next;
} tally;

typedef struct {
  keras_reader *reader;
  const char *container;
  char separator;
  bool wrapped_layers; /* some Activation holds a layer, which may be a PReLU */
  tauto_map records;
} binder;

/* Decided by class, since a class is counted as a whole. */
static bool has_weights(const binder *b, const keras_layer *layer) {
  const keras_family *family = layer->kind ? layer->kind->family : NULL;
  return layer->model || (keras_is_class(layer, "Activation") && b->wrapped_layers) ||
         (family && family->weights[0].name);
}

/* A zeroed record for each pair of strings: a class and a name, or a prefix and a class. */
static void *record_of(binder *b, const char *first, const char *second, size_t size) {
  const char *key = tauto_arena_format(&b->reader->arena, "%s:%s", first, second);
  void *record = key ? tauto_map_get(&b->records, key) : NULL;
  if (record || !key) return record;
  record = tauto_arena_alloc(&b->reader->arena, 1, size);
  return record && tauto_map_set(&b->records, key, record) ? record : NULL;
}

static tauto_status survey(binder *b, const keras_model *model) {
  for (keras_layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
    size_t known = b->records.count;
    TAUTO_NEED_MEMORY(record_of(b, layer->class_name, layer->name, sizeof(namesakes)));
    layer->namesake = b->records.count == known;
    b->wrapped_layers |= layer->activation && keras_is_class(layer, "Activation");
    if (layer->model) TAUTO_TRY(survey(b, layer->model));
  }
  return TAUTO_OK;
}

/* Keras's rule, which makes "p_re_lu" of "PReLU". Only known classes come here, and their names are short. */
static void snake_case(const char *name, char *snake) {
  for (const char *c = name; *c; c++) {
    bool capital = *c >= 'A' && *c <= 'Z';
    if (capital && c > name && (islower(c[-1]) || islower(c[1]))) *snake++ = '_';
    *snake++ = capital ? (char)(*c - 'A' + 'a') : *c;
  }
  *snake = '\0';
}

/* `group` is NULL if the file has none. `prefix` is empty or ends with the separator. */
static tauto_status find_group(binder *b, const char *prefix, const keras_layer *layer, size_t count,
                               const char **group) {
  char snake[64], suffix[32] = "";
  snake_case(layer->class_name, snake);
  if (count) snprintf(suffix, sizeof suffix, "_%zu", count);
  *group = tauto_arena_format(&b->reader->arena, "%s%s%c%s%s", prefix, b->container, b->separator, snake, suffix);
  TAUTO_NEED_MEMORY(*group);
  bool found;
  TAUTO_TRY(tauto_hdf5_has(b->reader->weights, *group, &found));
  if (!found) *group = NULL;
  return TAUTO_OK;
}

/* The first releases with this format used another word, and on Windows they joined names with a backslash. */
static tauto_status find_spelling(binder *b, const keras_model *model) {
  const keras_layer *layer = model->layers, *end = layer + model->layer_count;
  while (layer < end && !has_weights(b, layer)) layer++;
  const char *group = NULL;
  for (int style = 0; layer < end && style < 4 && !group; style++) {
    b->container = style & 1 ? "_layer_checkpoint_dependencies" : "layers";
    b->separator = style & 2 ? '\\' : '/';
    TAUTO_TRY(find_group(b, "", layer, 0, &group));
  }
  TAUTO_VALID(layer == end || group, "layer \"%s\": the file has no weights for it", layer->name);
  return TAUTO_OK;
}

/* Keras 3 counts a shared layer and leaves a gap. Keras 2 does not count it, and its first releases count layers with
 * weights twice, so there the groups that exist are dealt out in order. Shared layers get no group. */
static tauto_status next_group(binder *b, const char *prefix, const keras_layer *layer, tally *t, const char **group) {
  *group = NULL;
  if (b->reader->version >= KERAS_3) return find_group(b, prefix, layer, t->next++, group);
  if (t->groups != t->layers) {
    TAUTO_VALID(t->groups + t->namesakes == t->layers,
                "the file has weights for %zu of the %zu %s layers here, and it is not clear for which", t->groups,
                t->layers, layer->class_name);
    if (layer->namesake) return TAUTO_OK;
  }
  while (!*group && t->next < 2 * t->layers) TAUTO_TRY(find_group(b, prefix, layer, t->next++, group));
  return TAUTO_OK;
}

static tauto_status count_layer(binder *b, const char *prefix, const keras_layer *layer) {
  tally *t = record_of(b, prefix, layer->class_name, sizeof *t);
  TAUTO_NEED_MEMORY(t);
  for (size_t i = 0; i < 2; i++) {
    const char *group;
    TAUTO_TRY(find_group(b, prefix, layer, 2 * t->layers + i, &group));
    t->groups += group != NULL;
  }
  t->layers++;
  t->namesakes += layer->namesake;
  return TAUTO_OK;
}

static tauto_status share(keras_layer *layer, const keras_layer *stored) {
  size_t count = layer->model ? layer->model->layer_count : 0;
  bool same = layer->kind == stored->kind && !layer->activation == !stored->activation &&
              count == (stored->model ? stored->model->layer_count : 0);
  for (int i = 0; i < KERAS_MOST_WEIGHTS; i++) same &= tauto_keras_has_weight(layer, i) == !!stored->datasets[i];
  TAUTO_VALID(same, "the file has no weights for it");
  memcpy(layer->datasets, stored->datasets, sizeof layer->datasets);
  for (size_t i = 0; i < count; i++) TAUTO_TRY(share(&layer->model->layers[i], &stored->model->layers[i]));
  return layer->activation ? share(layer->activation, stored->activation) : TAUTO_OK;
}

static tauto_status bind_variables(binder *b, const char *group, keras_layer *layer) {
  tauto_arena *arena = &b->reader->arena;
  const char *variables = tauto_arena_format(arena, "%s/vars", group), *owner;
  TAUTO_NEED_MEMORY(variables);
  TAUTO_TRY(tauto_hdf5_string(b->reader->weights, variables, "name", &owner));
  TAUTO_VALID(!owner || strcmp(owner, layer->name) == 0, "the weights in its place belong to \"%s\"", owner);
  int count = 0;
  for (int i = 0; i < KERAS_MOST_WEIGHTS; i++)
    if (tauto_keras_has_weight(layer, i))
      TAUTO_NEED_MEMORY(layer->datasets[i] = tauto_arena_format(arena, "%s/%d", variables, count++));
  const char *surplus = tauto_arena_format(arena, "%s/%d", variables, count);
  TAUTO_NEED_MEMORY(surplus);
  bool found;
  TAUTO_TRY(tauto_hdf5_has(b->reader->weights, surplus, &found));
  TAUTO_VALID(!found, "the file has more weights for it than the %d that its settings need", count);
  if (!layer->activation) return TAUTO_OK;
  TAUTO_NEED_MEMORY(group = tauto_arena_format(arena, "%s%cactivation", group, b->separator));
  return bind_variables(b, group, layer->activation);
}

static tauto_status bind_model(binder *b, const char *prefix, const keras_model *model);

static tauto_status bind_layer(binder *b, const char *prefix, keras_layer *layer) {
  tally *t = record_of(b, prefix, layer->class_name, sizeof *t);
  namesakes *earlier = record_of(b, layer->class_name, layer->name, sizeof *earlier);
  TAUTO_NEED_MEMORY(t && earlier);
  const char *group;
  TAUTO_TRY(next_group(b, prefix, layer, t, &group));
  if (!group) {
    TAUTO_VALID(earlier->stored, "the file has no weights for it");
    TAUTO_REQUIRE(earlier->stored_count == 1, TAUTO_UNSUPPORTED,
                  "it shares the weights of one of several layers of that name: give them different names");
    return share(layer, earlier->stored);
  }
  TAUTO_TRY(bind_variables(b, group, layer));
  if (layer->model) {
    TAUTO_NEED_MEMORY(prefix = tauto_arena_format(&b->reader->arena, "%s%c", group, b->separator));
    TAUTO_TRY(bind_model(b, prefix, layer->model));
  }
  *earlier = (namesakes){layer, earlier->stored_count + 1};
  return TAUTO_OK;
}

static tauto_status bind_model(binder *b, const char *prefix, const keras_model *model) {
  keras_layer *end = model->layers + model->layer_count;
  for (keras_layer *layer = model->layers; layer < end && b->reader->version < KERAS_3; layer++)
    if (has_weights(b, layer)) TAUTO_TRY(count_layer(b, prefix, layer));
  for (keras_layer *layer = model->layers; layer < end; layer++)
    if (has_weights(b, layer)) TAUTO_TRY_IN(bind_layer(b, prefix, layer), "layer \"%s\"", layer->name);
  return TAUTO_OK;
}

tauto_status tauto_keras_bind_archive(keras_reader *reader, keras_layer *root) {
  binder b = {reader};
  tauto_status status = survey(&b, root->model);
  if (status == TAUTO_OK) status = find_spelling(&b, root->model);
  if (status == TAUTO_OK) status = bind_model(&b, "", root->model);
  tauto_map_free(&b.records);
  return status;
}
