#include "formats/keras/record/settings.h"

#include "formats/keras/layers/recurrent/cell.h"
#include "formats/keras/record/classes.h"

/* Before Keras 3, hard_sigmoid had this slope. */
static const float old_slope = 0.2F;

typedef struct {
  const keras_reader *reader;
  const tauto_graph *graph;
  tauto_arena *arena;
  const char *dtype; /* of a layer that names none */
  tauto_text text;
  TAUTO_LIST(keras_weight_record) weights;
  bool fits; /* false once anything turns up that Keras 3 cannot take */
} describer;

bool tauto_keras_add_plain_json(tauto_text *text, json_object *json) {
  if (tauto_json_is_dict(json)) return false;
  if (!tauto_json_is_list(json)) {
    const char *plain = json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN);
    text->failed |= !plain;
    if (plain) tauto_text_add(text, "%s", plain);
    return true;
  }
  bool plain = true;
  tauto_text_add(text, "[");
  for (size_t i = 0; plain && i < tauto_json_length(json); i++) {
    if (i) tauto_text_add(text, ", ");
    plain = tauto_keras_add_plain_json(text, tauto_json_at(json, i));
  }
  tauto_text_add(text, "]");
  return plain;
}

const char *tauto_keras_keep_text(tauto_arena *arena, tauto_text *text) {
  const char *kept = text->failed ? NULL : tauto_arena_string(arena, tauto_text_chars(text));
  tauto_text_free(text);
  return kept;
}

/* ---- Settings ---- */

static void begin_setting(describer *d, const char *key) {
  bool first = !d->text.length || d->text.chars[d->text.length - 1] == '{';
  tauto_text_add(&d->text, "%s\"%s\": ", first ? "" : ", ", key);
}

static void add_setting(describer *d, const char *key, json_object *value) {
  begin_setting(d, key);
  d->fits &= tauto_keras_add_plain_json(&d->text, value);
}

/* Opens the description of an object of one of Keras's modules, up to its settings. In a list it has no key. */
static void begin_object(describer *d, const char *key, const char *module, const char *class_name) {
  if (key) begin_setting(d, key);
  tauto_text_add(&d->text,
                 "{\"module\": \"keras.%s\", \"class_name\": \"%s\", \"registered_name\": null, \"config\": {", module,
                 class_name);
}

/* Keras 1 has the factors beside the name of the class. */
static void add_regularizer(describer *d, const char *key, json_object *value) {
  json_object *factors = tauto_json_has(value, "config") ? tauto_json_get(value, "config") : value;
  json_object *l1 = tauto_json_get(factors, "l1"), *l2 = tauto_json_get(factors, "l2");
  bool has_l1 = tauto_json_is_number(l1) && json_object_get_double(l1) > 0;
  bool has_l2 = tauto_json_is_number(l2) && json_object_get_double(l2) > 0;
  if (!has_l1 && !has_l2) return;
  begin_object(d, key, "regularizers", !has_l1 ? "L2" : has_l2 ? "L1L2" : "L1");
  if (has_l1) add_setting(d, "l1", l1);
  if (has_l2) add_setting(d, "l2", l2);
  tauto_text_add(&d->text, "}}");
}

static void add_constraint(describer *d, const char *key, json_object *value) {
  const char *const *settings = KERAS_WORDS("axis", "max_value", "min_value", "rate");
  const char *class_name = tauto_json_text(tauto_json_get(value, "class_name"));
  if (!class_name || tauto_word_index(KERAS_WORDS("MaxNorm", "MinMaxNorm", "NonNeg", "UnitNorm"), class_name) < 0)
    return;
  begin_object(d, key, "constraints", class_name);
  for (json_object *config = tauto_json_get(value, "config"); *settings; settings++)
    if (tauto_json_has(config, *settings)) add_setting(d, *settings, tauto_json_get(config, *settings));
  tauto_text_add(&d->text, "}}");
}

/* Regularizers and constraints of the user's own are left out, and so are all initializers. */
static void add_training_setting(describer *d, const keras_layer *layer, const char *key, json_object *value) {
  enum { LONGEST_KEY = 40 };
  static const char *const weights[] = {"activity", "alpha",  "beta",      "bias",      "depthwise", "embeddings",
                                        "gamma",    "kernel", "pointwise", "recurrent", NULL};
  const char *kind = strrchr(key, '_'), *of_keras_1 = keras_is_class(layer, "Embedding") ? "embeddings" : "kernel";
  char weight[LONGEST_KEY], new_key[2 * LONGEST_KEY];
  if (!kind || !tauto_json_is_dict(value)) return;
  snprintf(weight, sizeof weight, "%.*s", (int)(kind - key), key);
  int old = tauto_word_index(KERAS_WORDS("W", "U", "b"), weight);
  if (old < 0 && tauto_word_index(weights, weight) < 0) return;
  snprintf(new_key, sizeof new_key, "%s%.20s", old < 0 ? weight : KERAS_WORDS(of_keras_1, "recurrent", "bias")[old],
           kind);
  if (strcmp(kind, "_regularizer") == 0) add_regularizer(d, new_key, value);
  if (strcmp(kind, "_constraint") == 0) add_constraint(d, new_key, value);
}

static bool has_old_gates(const describer *d, const keras_layer *layer) {
  return d->reader->version < KERAS_3 &&
         tauto_json_is_word(tauto_json_get(layer->config, "recurrent_activation"), "hard_sigmoid");
}

/* A name with anything but small letters is one of a package or of TensorFlow. */
static void add_activation(describer *d, const char *key, json_object *value) {
  const char *name = tauto_json_text(value);
  if (tauto_json_is_word(value, "softmax_v2")) name = "softmax";
  if (tauto_json_is_word(value, "log_softmax_v2")) name = "log_softmax";
  if (!value) return;
  d->fits &= name && strspn(name, "abcdefghijklmnopqrstuvwxyz_6") == strlen(name) &&
             (d->reader->version >= KERAS_3 || strcmp(name, "hard_sigmoid") != 0 || strcmp(key, "activation") != 0) &&
             (d->reader->version >= KERAS_VERSION(3, 16) || strcmp(name, "sparsemax") != 0);
  begin_setting(d, key);
  if (d->fits) tauto_text_add(&d->text, "\"%s\"", name);
}

static const char *new_key_of(const keras_layer *layer, const char *key) {
  if (keras_is_class(layer, "LeakyReLU") && strcmp(key, "alpha") == 0) return "negative_slope";
  return keras_is_class(layer, "ThresholdedReLU") && strcmp(key, "theta") == 0 ? "threshold" : key;
}

static bool holds_part(const keras_family *family, const char *key) {
  for (size_t i = 0; i < TAUTO_COUNT(family->parts); i++)
    if (family->parts[i].setting && strcmp(family->parts[i].setting, key) == 0) return true;
  return false;
}

static void add_own_settings(describer *d, const keras_layer *layer, const keras_lasting_class *row) {
  const keras_family *family = layer->builtin->family;
  for (struct lh_entry *entry = lh_table_head(json_object_get_object(layer->config)); entry;
       entry = lh_entry_next(entry)) {
    const char *key = lh_entry_k(entry);
    json_object *value = tauto_json_get(layer->config, key);
    if (holds_part(family, key) || (row->obsolete && tauto_word_index(row->obsolete, key) >= 0)) continue;
    if (!tauto_keras_knows_setting(family, key))
      add_training_setting(d, layer, key, value);
    else if (strstr(key, "activation"))
      add_activation(d, key, value);
    else if (strcmp(key, "axis") == 0 && strstr(layer->class_name, "BatchNormalization") && tauto_json_is_list(value))
      add_setting(d, key, tauto_json_at(value, 0));
    else
      add_setting(d, new_key_of(layer, key), value);
  }
  if (layer->builtin->op == &tauto_op_gru && !tauto_json_has(layer->config, "reset_after")) {
    begin_setting(d, "reset_after");
    tauto_text_add(&d->text, "false");
  }
}

/* ---- Weights ---- */

/* A weight that only the body of a Loop reads lives on as that body's own constant. */
static const tauto_value *surviving(const tauto_graph *graph, const tauto_value *weight) {
  for (size_t at = graph->bodies.count; weight && !weight->uses && at-- > 0;) {
    const tauto_graph *body = graph->bodies.items[at];
    for (size_t i = 0; i < body->values.count; i++) {
      const tauto_value *own = body->values.items[i];
      if (own->constant && own->uses && own->constant->data == weight->constant->data) return own;
    }
  }
  return weight;
}

static bool add_piece(const describer *d, keras_weight_record *weight, const char *dataset) {
  const tauto_value *piece = surviving(d->graph, dataset ? tauto_map_get(&d->reader->constants, dataset) : NULL);
  weight->pieces[weight->piece_count++] = piece;
  return piece != NULL;
}

/* Keras 1 has three weights for each gate, with an LSTM's middle two gates swapped. */
static bool add_gates(const describer *d, const keras_layer *layer, int position, keras_weight_record *weight) {
  static const int lstm_order[KERAS_MOST_GATES] = {0, 2, 1, 3};
  const tauto_op *op = layer->builtin->op;
  bool found = true;
  for (int i = 0; i < tauto_gate_count(op); i++)
    found &= add_piece(d, weight,
                       layer->datasets[position + KERAS_CELL_WEIGHTS * (op == &tauto_op_lstm ? lstm_order[i] : i)]);
  return found;
}

/* Some classes hold their inner layers under a private name. */
static const char *path_of(const describer *d, const keras_layer *layer, const char *group, const char *owner,
                           int number) {
  if (!owner) return tauto_arena_format(d->arena, "%svars/%d", group, number);
  bool is_private = keras_is_class(layer, "GroupedQueryAttention") || strcmp(owner, "gate_dense") == 0;
  return tauto_arena_format(d->arena, "%s%s%s/vars/%d", group, is_private ? "_" : "", owner, number);
}

static tauto_status add_weights(describer *d, const keras_layer *layer, const char *group) {
  /* Behind the usual four, a BatchNormalization has only statistics for renormalisation, which Keras 3 has dropped. */
  enum { BATCH_NORM_WEIGHTS = 4 };
  const keras_weight *all = layer->builtin->family->weights;
  bool apart = !tauto_json_is_off(tauto_json_get(layer->config, "gates_apart"));
  int count = apart                                             ? KERAS_CELL_WEIGHTS
              : strstr(layer->class_name, "BatchNormalization") ? BATCH_NORM_WEIGHTS
                                                                : KERAS_MOST_WEIGHTS;
  for (int i = 0, number = 0; i < count; i++) {
    if (i > 0 && all[i].owner && (!all[i - 1].owner || strcmp(all[i].owner, all[i - 1].owner) != 0)) number = 0;
    if (!tauto_keras_has_weight(layer, i)) continue;
    keras_weight_record weight = {.path = path_of(d, layer, group, all[i].owner, number++),
                                  .cell = has_old_gates(d, layer) ? layer->builtin->op : NULL,
                                  .gate_slope = old_slope};
    if (strcmp(all[i].name, "count") != 0)
      d->fits &= apart ? add_gates(d, layer, i, &weight) : add_piece(d, &weight, layer->datasets[i]);
    TAUTO_NEED_MEMORY(weight.path && TAUTO_PUSH(d->weights, weight));
  }
  return TAUTO_OK;
}

/* ---- Layers ---- */

/* Before Keras 3 a layer may name the type of its input, or none at all. */
static const char *policy_of(const describer *d, const keras_layer *layer) {
  static const char *const policies[] = {"float16",       "bfloat16",       "float32", "float64",
                                         "mixed_float16", "mixed_bfloat16", NULL};
  json_object *policy = tauto_json_get(layer->config, "dtype");
  const char *name =
      tauto_json_text(tauto_json_is_dict(policy) ? tauto_json_get(tauto_json_get(policy, "config"), "name") : policy);
  int known = name ? tauto_word_index(policies, name) : -1;
  tauto_dtype other = d->reader->version >= KERAS_3 ? tauto_keras_dtype_named(name) : TAUTO_UNDEFINED;
  return known >= 0 ? policies[known] : other ? tauto_dtype_name(other) : d->dtype;
}

static bool is_frozen(const keras_layer *layer) {
  return tauto_json_has(layer->config, "trainable") && tauto_json_is_off(tauto_json_get(layer->config, "trainable"));
}

static const char *class_of(const keras_layer *layer, const keras_lasting_class *row) {
  return row->new_name ? row->new_name : layer->builtin->name;
}

static tauto_status describe(describer *d, const keras_layer *layer, const keras_lasting_class *row, const char *group);

/* `key` is NULL for an item of a list. */
static tauto_status describe_part(describer *d, const keras_layer *part, const char *key, const char *group) {
  const keras_lasting_class *row = tauto_keras_lasting_class(d->reader, part);
  TAUTO_NEED_MEMORY(group);
  if (!row) {
    d->fits = false;
    return TAUTO_OK;
  }
  begin_object(d, key, "layers", class_of(part, row));
  if (tauto_json_text(tauto_json_get(part->config, "name")) && !strchr(part->name, '/'))
    add_setting(d, "name", tauto_json_get(part->config, "name"));
  begin_setting(d, "dtype");
  tauto_text_add(&d->text, "\"%s\"", policy_of(d, part));
  if (keras_takes_trainable(part->class_name))
    tauto_text_add(&d->text, ", \"trainable\": %s", is_frozen(part) ? "false" : "true");
  TAUTO_TRY(describe(d, part, row, group));
  bool is_copied = keras_is_class(part->outer, "Bidirectional") && part == part->outer->parts;
  tauto_text_add(&d->text, "}%s}", is_copied ? ", " KERAS_STAYS_ALIVE : "");
  return TAUTO_OK;
}

/* The groups of a list are named by class and count. */
static tauto_status describe_listed_parts(describer *d, const keras_layer *layer, const char *group) {
  const keras_part *place = layer->builtin->family->parts;
  begin_setting(d, place->setting);
  for (size_t i = 0; i < layer->part_count; i++) {
    const keras_layer *part = &layer->parts[i];
    size_t earlier = 0;
    for (size_t k = 0; k < i; k++) earlier += keras_is_class(&layer->parts[k], part->class_name);
    const char *own = tauto_arena_format(d->arena, "%s%s/%s%s%.0zu/", group, place->attribute,
                                         tauto_keras_snake_case(part->class_name).chars, earlier ? "_" : "", earlier);
    tauto_text_add(&d->text, "%s", i ? ", " : "[");
    TAUTO_TRY(describe_part(d, part, NULL, own));
  }
  tauto_text_add(&d->text, "]");
  return TAUTO_OK;
}

static tauto_status describe_parts(describer *d, const keras_layer *layer, const char *group) {
  const keras_part *places = layer->builtin->family->parts;
  if (tauto_json_is_list(tauto_json_get(layer->config, places->setting))) return describe_listed_parts(d, layer, group);
  for (size_t i = 0; i < layer->part_count; i++) {
    size_t length = d->text.length;
    const char *own = tauto_arena_format(d->arena, "%s%s/", group, places[i].attribute);
    TAUTO_TRY(describe_part(d, &layer->parts[i], places[i].setting, own));
    /* Keras makes a second part that the file does not give of the first. Only its weights are wanted. */
    if (tauto_json_get(layer->config, places[i].setting) || d->text.failed) continue;
    d->text.length = length;
    d->text.chars[length] = '\0';
  }
  return TAUTO_OK;
}

static tauto_status describe(describer *d, const keras_layer *layer, const keras_lasting_class *row,
                             const char *group) {
  add_own_settings(d, layer, row);
  TAUTO_TRY(add_weights(d, layer, group));
  return layer->parts ? describe_parts(d, layer, group) : TAUTO_OK;
}

tauto_status tauto_keras_describe_layer(const keras_call *call, keras_call_record *record) {
  const keras_layer *layer = call->layer;
  const keras_lasting_class *row = tauto_keras_lasting_class(call->reader, layer);
  if (!row) return TAUTO_OK;
  describer d = {.reader = call->reader,
                 .graph = call->b->graph,
                 .arena = &call->b->graph->arena,
                 .dtype = tauto_dtype_name(tauto_is_float(record->out[0]) ? record->out[0]->type.dtype : TAUTO_FLOAT32),
                 .fits = true};
  tauto_status status = describe(&d, layer, row, "");
  record->settings = tauto_keras_keep_text(d.arena, &d.text);
  record->weights = tauto_arena_copy(d.arena, d.weights.items, d.weights.count, sizeof *d.weights.items);
  record->weight_count = (int)d.weights.count;
  record->class_name = d.fits ? class_of(layer, row) : NULL;
  record->dtype = policy_of(&d, layer);
  record->frozen = is_frozen(layer);
  tauto_free(d.weights.items);
  TAUTO_TRY(status);
  TAUTO_NEED_MEMORY(record->settings && record->weights);
  return TAUTO_OK;
}
