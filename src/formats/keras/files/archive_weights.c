/* Weights in a .keras archive. A layer's group is named by its class and a count, as in "layers/conv2d_1", and holds
 * "vars/0", "vars/1" and so on. A layer that several models share is stored only where it is met first. */
#include "formats/keras/files/archive_weights.h"

#include "formats/keras/core/layer_class.h"

/* The layers of one name and class that have been met, in any model. */
typedef struct {
  const keras_layer *stored;
  size_t stored_count;
} same_name;

/* The layers of one class in one model. */
typedef struct {
  size_t layers, repeated_names; /* how many there are, and how many of them may be shared with an earlier model */
  size_t groups, next;           /* how many groups the file has for them, and the number of the next one */
} class_count;

typedef struct {
  keras_reader *reader;
  const char *container; /* the name of the group that holds a model's layers */
  char separator;
  bool in_order;       /* the weights may be those of a model whose layers have other names */
  bool wrapped_layers; /* some Activation holds a layer, which may be a PReLU */
  tauto_map records;
} archive_binder;

/* Decided by class, since a class is counted as a whole. */
static bool has_weights(const archive_binder *b, const keras_layer *layer) {
  const keras_family *family = layer->builtin ? layer->builtin->family : NULL;
  return layer->model || (keras_is_class(layer, "Activation") && b->wrapped_layers) ||
         (family && (family->weights[0].name || layer->parts || family->has_assets));
}

static bool has_assets(const keras_layer *layer) { return layer->builtin && layer->builtin->family->has_assets; }

/* A zeroed record for each pair of strings: a class and a name, or a prefix and a class. */
static void *record_of(archive_binder *b, const char *first, const char *second, size_t size) {
  const char *key = tauto_arena_format(&b->reader->arena, "%s:%s", first, second);
  void *record = key ? tauto_map_get(&b->records, key) : NULL;
  if (record || !key) return record;
  record = tauto_arena_alloc(&b->reader->arena, 1, size);
  return record && tauto_map_set(&b->records, key, record) ? record : NULL;
}

static tauto_status survey(archive_binder *b, const keras_layer *outer) {
  for (size_t i = 0; keras_inner(outer, i); i++) {
    keras_layer *layer = keras_inner(outer, i);
    size_t known = b->records.count;
    TAUTO_NEED_MEMORY(record_of(b, layer->class_name, layer->name, sizeof(same_name)));
    layer->repeats_name = b->records.count == known;
    b->wrapped_layers |= layer->activation && keras_is_class(layer, "Activation");
    TAUTO_TRY(survey(b, layer));
  }
  return TAUTO_OK;
}

/* Makes `group` NULL if the file has none. */
static tauto_status keep_if_stored(archive_binder *b, const char **group) {
  TAUTO_NEED_MEMORY(*group);
  bool found;
  TAUTO_TRY(tauto_hdf5_has(b->reader->weights, *group, &found));
  if (!found) *group = NULL;
  return TAUTO_OK;
}

static const char *join(archive_binder *b, const char *group, const char *name) {
  return group ? tauto_arena_format(&b->reader->arena, "%s%c%s", group, b->separator, name) : NULL;
}

/* `prefix` is the group of a list of layers. */
static const char *group_name(archive_binder *b, const char *prefix, const keras_layer *layer, size_t count) {
  const char *group = join(b, prefix, tauto_keras_snake_case(layer->class_name).chars);
  return group && count ? tauto_arena_format(&b->reader->arena, "%s_%zu", group, count) : group;
}

static tauto_status find_group(archive_binder *b, const char *prefix, const keras_layer *layer, size_t count,
                               const char **group) {
  *group = group_name(b, prefix, layer, count);
  return keep_if_stored(b, group);
}

/* The first releases with this format used another word, and on Windows they joined names with a backslash. */
static tauto_status find_naming_style(archive_binder *b, const keras_model *model) {
  static const struct {
    const char *container;
    char separator;
  } styles[] = {{"layers", '/'},
                {"_layer_checkpoint_dependencies", '/'},
                {"layers", '\\'},
                {"_layer_checkpoint_dependencies", '\\'}};
  const keras_layer *layer = model->layers, *end = layer + model->layer_count;
  while (layer < end && (!tauto_keras_holds_weights(layer) || has_assets(layer))) layer++;
  const char *group = NULL;
  for (size_t i = 0; layer < end && i < TAUTO_COUNT(styles) && !group; i++) {
    b->container = styles[i].container;
    b->separator = styles[i].separator;
    TAUTO_TRY(find_group(b, b->container, layer, 0, &group));
  }
  TAUTO_VALID(layer == end || group, "layer \"%s\": the file has no weights for it", layer->name);
  return TAUTO_OK;
}

/* Keras 3 counts a shared layer and leaves a gap. Keras 2 does not count it, and its first releases count layers with
 * weights twice, so there the groups that exist are dealt out in order. Shared layers get no group. */
static tauto_status next_group(archive_binder *b, const char *prefix, const keras_layer *layer, class_count *t,
                               const char **group) {
  *group = NULL;
  if (b->reader->version >= KERAS_3) return find_group(b, prefix, layer, t->next++, group);
  if (t->groups != t->layers) {
    TAUTO_VALID(t->groups + t->repeated_names == t->layers,
                "the file has weights for %zu of the %zu %s layers here, and it is not clear for which", t->groups,
                t->layers, layer->class_name);
    if (layer->repeats_name) return TAUTO_OK;
  }
  while (!*group && t->next < 2 * t->layers) TAUTO_TRY(find_group(b, prefix, layer, t->next++, group));
  return TAUTO_OK;
}

static tauto_status count_layer(archive_binder *b, const char *prefix, const keras_layer *layer) {
  class_count *t = record_of(b, prefix, layer->class_name, sizeof *t);
  TAUTO_NEED_MEMORY(t);
  for (size_t i = 0; i < 2; i++) {
    const char *group;
    TAUTO_TRY(find_group(b, prefix, layer, 2 * t->layers + i, &group));
    t->groups += group != NULL;
  }
  t->layers++;
  t->repeated_names += layer->repeats_name;
  return TAUTO_OK;
}

static tauto_status share(keras_layer *layer, const keras_layer *stored) {
  bool same = layer && stored && layer->builtin == stored->builtin;
  for (int i = 0; same && i < KERAS_MOST_WEIGHTS; i++) same = tauto_keras_has_weight(layer, i) == !!stored->datasets[i];
  TAUTO_VALID(same, "the file has no weights for it");
  memcpy(layer->datasets, stored->datasets, sizeof layer->datasets);
  for (size_t i = 0; keras_inner(layer, i) || keras_inner(stored, i); i++)
    TAUTO_TRY(share(keras_inner(layer, i), keras_inner(stored, i)));
  return TAUTO_OK;
}

/* Releases differ in whether the owner's name has an underscore in front. */
static tauto_status find_owner(archive_binder *b, const char *group, const char *owner, const char **found) {
  *found = join(b, group, owner);
  TAUTO_TRY(keep_if_stored(b, found));
  if (!*found) *found = tauto_arena_format(&b->reader->arena, "%s%c_%s", group, b->separator, owner);
  TAUTO_NEED_MEMORY(*found);
  return TAUTO_OK;
}

static bool same_owner(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

/* The weights of one owner, or with NULL the layer's own. */
static tauto_status bind_variables(archive_binder *b, const char *group, keras_layer *layer, const char *owner) {
  tauto_arena *arena = &b->reader->arena;
  if (owner) TAUTO_TRY(find_owner(b, group, owner, &group));
  const keras_family *family = layer->builtin ? layer->builtin->family : NULL;
  int count = !owner && family && family->borrowed_weights ? family->borrowed_weights(layer) : 0;
  for (int i = 0; family && i < KERAS_MOST_WEIGHTS; i++)
    if (tauto_keras_has_weight(layer, i) && same_owner(family->weights[i].owner, owner))
      TAUTO_NEED_MEMORY(layer->datasets[i] = tauto_arena_format(arena, "%s/vars/%d", group, count++));
  const char *surplus = tauto_arena_format(arena, "%s/vars/%d", group, count);
  TAUTO_TRY(keep_if_stored(b, &surplus));
  TAUTO_VALID(!surplus, "the file has more weights for it than the %d that its settings need", count);
  return TAUTO_OK;
}

static tauto_status bind_list(archive_binder *b, const char *prefix, keras_layer *layers, size_t count);
static tauto_status bind_layer(archive_binder *b, const char *group, keras_layer *layer);

static tauto_status bind_part(archive_binder *b, const char *group, const char *attribute, keras_layer *part) {
  group = join(b, group, attribute);
  TAUTO_TRY(keep_if_stored(b, &group));
  return bind_layer(b, group, part);
}

static tauto_status bind_inner(archive_binder *b, const char *group, const keras_layer *layer) {
  if (layer->model) return bind_list(b, join(b, group, b->container), layer->model->layers, layer->model->layer_count);
  if (!layer->builtin) return TAUTO_OK; /* unknown, and needed by no output */
  if (layer->activation) TAUTO_TRY(bind_part(b, group, "activation", layer->activation));
  const keras_part *parts = layer->builtin->family->parts;
  if (layer->parts && tauto_json_is_list(tauto_json_get(layer->config, parts->setting)))
    return bind_list(b, join(b, group, parts->attribute), layer->parts, layer->part_count);
  for (size_t i = 0; i < layer->part_count; i++) TAUTO_TRY(bind_part(b, group, parts[i].attribute, &layer->parts[i]));
  return TAUTO_OK;
}

/* Without a group, the layer was met before. */
static tauto_status bind_layer(archive_binder *b, const char *group, keras_layer *layer) {
  same_name *earlier = record_of(b, layer->class_name, layer->name, sizeof *earlier);
  TAUTO_NEED_MEMORY(earlier);
  if (!group) {
    if (!tauto_keras_holds_weights(layer)) return TAUTO_OK;
    TAUTO_REQUIRE(earlier->stored_count <= 1, TAUTO_UNSUPPORTED,
                  "it shares the weights of one of several layers of that name: give them different names");
    return share(layer, earlier->stored);
  }
  TAUTO_TRY(bind_variables(b, group, layer, NULL));
  for (int i = 0; layer->builtin && i < KERAS_MOST_WEIGHTS; i++) {
    const char *owner = layer->builtin->family->weights[i].owner;
    if (owner && !layer->datasets[i]) TAUTO_TRY(bind_variables(b, group, layer, owner));
  }
  TAUTO_TRY(bind_inner(b, group, layer));
  *earlier = (same_name){.stored = layer, .stored_count = earlier->stored_count + 1};
  return TAUTO_OK;
}

static tauto_status bind_listed(archive_binder *b, const char *prefix, keras_layer *layer) {
  class_count *t = record_of(b, prefix, layer->class_name, sizeof *t);
  TAUTO_NEED_MEMORY(t);
  const char *group, *name = NULL;
  TAUTO_TRY(next_group(b, prefix, layer, t, &group));
  /* Keras 3 may leave an empty group out. */
  if (has_assets(layer))
    layer->group = b->reader->version < KERAS_3 ? group : group_name(b, prefix, layer, t->next - 1);
  if (group && !b->in_order) {
    const char *variables = tauto_arena_format(&b->reader->arena, "%s/vars", group);
    TAUTO_NEED_MEMORY(variables);
    TAUTO_TRY(tauto_hdf5_string(b->reader->weights, variables, "name", &name));
  }
  TAUTO_VALID(!name || strcmp(name, layer->name) == 0, "the weights in its place belong to \"%s\"", name);
  return bind_layer(b, group, layer);
}

/* A class of the user's that a cut has left out is counted with the built-in one of its name. */
static tauto_status pass_over(archive_binder *b, const char *prefix, const keras_layer *layer) {
  class_count *t = record_of(b, prefix, layer->class_name, sizeof *t);
  TAUTO_NEED_MEMORY(t);
  t->next++;
  return TAUTO_OK;
}

static tauto_status bind_list(archive_binder *b, const char *prefix, keras_layer *layers, size_t count) {
  TAUTO_NEED_MEMORY(prefix);
  for (keras_layer *layer = layers; layer < layers + count && b->reader->version < KERAS_3; layer++)
    if (has_weights(b, layer)) TAUTO_TRY(count_layer(b, prefix, layer));
  for (keras_layer *layer = layers; layer < layers + count; layer++)
    if (has_weights(b, layer))
      TAUTO_TRY_IN(bind_listed(b, prefix, layer), "layer \"%s\"", layer->name);
    else if (!layer->builtin && b->reader->version >= KERAS_3)
      TAUTO_TRY(pass_over(b, prefix, layer));
  return TAUTO_OK;
}

tauto_status tauto_keras_bind_archive(keras_reader *reader, keras_layer *root, bool in_order) {
  archive_binder b = {.reader = reader, .container = "layers", .separator = '/', .in_order = in_order};
  tauto_status status = survey(&b, root);
  if (status == TAUTO_OK) status = find_naming_style(&b, root->model);
  if (status == TAUTO_OK) status = bind_list(&b, b.container, root->model->layers, root->model->layer_count);
  tauto_map_free(&b.records);
  return status;
}
