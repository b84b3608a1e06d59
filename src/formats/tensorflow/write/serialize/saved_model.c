#include "formats/tensorflow/write/serialize/saved_model.h"

#include "formats/tensorflow/write/serialize/graph_def.h"
#include "formats/tensorflow/write/serialize/variables.h"

const tauto_folder_kind tauto_tf_saved_model_folder = {
    .name = "SavedModel",
    .entries = (const char *const[]){"saved_model.pb", "variables", "assets", "assets.extra", "debug", "fingerprint.pb",
                                     "keras_metadata.pb", NULL}};

/* ---- The signature ---- */

/* An output that is listed twice gets one entry. */
static TautoPb__PortEntry **ports_of(tf_serializer *w, tauto_value *const *values, const char *const *keys,
                                     const char *const *nodes, size_t *count) {
  TautoPb__PortEntry **entries = tauto_tf_new_items(w, *count, sizeof(TautoPb__PortEntry *));
  tauto_map seen = {0};
  size_t kept = 0;
  for (size_t i = 0; !w->failed && i < *count; i++) {
    const char *key = keys ? keys[i] : values[i]->name;
    if (tauto_map_get(&seen, key)) continue;
    w->failed |= !tauto_map_set(&seen, key, key);
    TautoPb__Port *port = TF_MESSAGE(w, Port, port, .name = TF_FORMAT(w, "%s:0", nodes[i]), .has_dtype = true,
                                     .dtype = tauto_tf_type_code(values[i]->type.dtype),
                                     .shape = tauto_tf_shape_message(w, &values[i]->type));
    entries[kept++] = TF_MESSAGE(w, PortEntry, port_entry, .key = (char *)key, .value = port);
  }
  tauto_map_free(&seen);
  *count = kept;
  return entries;
}

static TautoPb__SignatureEntry *signature_of(tf_serializer *w, const tauto_graph *graph) {
  size_t input_count = graph->inputs.count, output_count = (size_t)graph->results->in_count;
  if (w->failed) return NULL;
  TautoPb__PortEntry **outputs =
      ports_of(w, graph->results->in, graph->output_names, w->ports + input_count, &output_count);
  TautoPb__PortEntry **inputs = ports_of(w, graph->inputs.items, NULL, w->ports, &input_count);
  TautoPb__Signature *signature =
      TF_MESSAGE(w, Signature, signature, .n_inputs = input_count, .inputs = inputs, .n_outputs = output_count,
                 .outputs = outputs, .method_name = "tensorflow/serving/predict");
  return TF_MESSAGE(w, SignatureEntry, signature_entry, .key = "serving_default", .value = signature);
}

/* ---- The saver ---- */

static TautoPb__Node *add(tf_serializer *w, const char **name, const char *op, const char *const *inputs,
                          size_t count) {
  *name = tauto_tf_unique_name(w, &w->top, *name);
  return tauto_tf_add_node(w, &w->top, *name, op, inputs, count);
}

/* Without `strings` all are empty, and a negative count makes a scalar. */
static const char *add_strings(tf_serializer *w, const char *wish, ProtobufCBinaryData *strings, int64_t count) {
  const char *name = tauto_tf_unique_name(w, &w->top, wish);
  tauto_type type = {.rank = count >= 0, .dims = {tauto_dim_of(count)}};
  tauto_tf_add_constant(w, &w->top, name,
                        TF_MESSAGE(w, Tensor, tensor, .has_dtype = true, .dtype = TF_STRING_TYPE,
                                   .shape = tauto_tf_shape_message(w, &type),
                                   .n_string_val = strings ? (size_t)count : 0, .string_val = strings));
  return name;
}

enum { PREFIX, KEYS, PARTS, FIRST_TENSOR, SAVER_VERSION = 2 };

/* What SaveV2 and RestoreV2 take. */
typedef struct {
  const char **inputs;
  int32_t *codes;
  TautoPb__Attr *types;
} saver_inputs;

static bool start_saving(tf_serializer *w, saver_inputs *s) {
  size_t count = w->variables.count;
  ProtobufCBinaryData *keys = tauto_tf_new_items(w, count, sizeof *keys);
  s->inputs = tauto_tf_new_items(w, FIRST_TENSOR + count, sizeof *s->inputs);
  s->codes = tauto_tf_new_items(w, count, sizeof *s->codes);
  if (w->failed) return false;
  for (size_t i = 0; i < count; i++) {
    const tf_saved_tensor *variable = &w->variables.items[i];
    keys[i] = (ProtobufCBinaryData){strlen(variable->key), (uint8_t *)variable->key};
    s->codes[i] = tauto_tf_type_code(variable->tensor->dtype);
    s->inputs[FIRST_TENSOR + i] = tauto_tf_variable_reader(w, variable->key);
  }
  s->types = TF_LIST_ATTR(w, .n_type = count, .type = s->codes);
  const char *unset = add_strings(w, "save/filename", NULL, -1);
  s->inputs[PREFIX] = "save/Const";
  TautoPb__Node *prefix = add(w, &s->inputs[PREFIX], "PlaceholderWithDefault", &unset, 1);
  tauto_tf_set_attr(w, prefix, "dtype", tauto_tf_type_attr(w, TF_STRING_TYPE));
  tauto_tf_set_attr(w, prefix, "shape", TF_ATTR(w, .shape = tauto_tf_shape_message(w, &(tauto_type){0})));
  s->inputs[KEYS] = add_strings(w, "save/tensor_names", keys, (int64_t)count);
  s->inputs[PARTS] = add_strings(w, "save/shape_and_slices", NULL, (int64_t)count);
  return true;
}

/* Also describes each variable, as Python needs it to make an object of it. */
static TautoPb__Saver *add_saver(tf_serializer *w, ProtobufCBinaryData *described) {
  size_t count = w->variables.count;
  const char *save = "save/SaveV2", *saved = "save/control_dependency", *restore = "save/RestoreV2";
  const char *restored = "save/restore_all", **assignments = tauto_tf_new_items(w, count, sizeof *assignments);
  saver_inputs s;
  if (!start_saving(w, &s)) return NULL;
  tauto_tf_set_attr(w, add(w, &save, "SaveV2", s.inputs, FIRST_TENSOR + count), "dtypes", s.types);
  TautoPb__Node *done = add(w, &saved, "Identity", TF_INPUT_NAMES(s.inputs[PREFIX], TF_FORMAT(w, "^%s", save)));
  tauto_tf_set_attr(w, done, "T", tauto_tf_type_attr(w, TF_STRING_TYPE));
  tauto_tf_set_attr(w, add(w, &restore, "RestoreV2", s.inputs, FIRST_TENSOR), "dtypes", s.types);
  for (size_t i = 0; i < count; i++) {
    const tf_saved_tensor *variable = &w->variables.items[i];
    const char *name = "save/AssignVariableOp", *tensor = TF_FORMAT(w, "%s:%zu", restore, i);
    tauto_tf_set_attr(w, add(w, &name, "AssignVariableOp", TF_INPUT_NAMES(variable->key, tensor)), "dtype",
                      tauto_tf_type_attr(w, s.codes[i]));
    assignments[i] = TF_FORMAT(w, "^%s", name);
    tauto_bytes bytes =
        tauto_tf_packed(w, TF_MESSAGE(w, Variable, variable, .name = TF_FORMAT(w, "%s:0", variable->key),
                                      .initializer_name = (char *)name,
                                      .snapshot_name = TF_FORMAT(w, "%s:0", s.inputs[FIRST_TENSOR + i]),
                                      .has_is_resource = true, .is_resource = true, .has_trainable = true,
                                      .trainable = tauto_dtype_in(variable->tensor->dtype, TAUTO_FLOATS)));
    described[i] = (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
  }
  add(w, &restored, "NoOp", assignments, count);
  return TF_MESSAGE(w, Saver, saver, .filename_tensor_name = TF_FORMAT(w, "%s:0", s.inputs[PREFIX]),
                    .save_tensor_name = TF_FORMAT(w, "%s:0", saved), .restore_op_name = (char *)restored,
                    .has_version = true, .version = SAVER_VERSION);
}

/* ---- The whole ---- */

static tauto_status write_message(FILE *file, void *message) { return tauto_protobuf_write(message, file); }

static tauto_status write_folder(tf_serializer *w, const tauto_graph *graph, const char *folder) {
  tauto_tf_add_graph(w, graph);
  size_t count = w->variables.count;
  ProtobufCBinaryData *described = tauto_tf_new_items(w, count, sizeof *described);
  TautoPb__Saver *saver = count ? add_saver(w, described) : NULL;
  TautoPb__Blobs *list = TF_MESSAGE(w, Blobs, blobs, .n_value = count, .value = described);
  TautoPb__CollectionEntry *variables = TF_MESSAGE(w, CollectionEntry, collection_entry, .key = "variables",
                                                   .value = TF_MESSAGE(w, Collection, collection, .bytes_list = list));
  TautoPb__SignatureEntry *signature = signature_of(w, graph);
  char *tag = "serve";
  TautoPb__MetaGraph *meta =
      TF_MESSAGE(w, MetaGraph, meta_graph, .info = TF_MESSAGE(w, MetaInfo, meta_info, .n_tags = 1, .tags = &tag),
                 .graph = tauto_tf_graph_message(w), .saver = saver, .n_collections = count > 0,
                 .collections = &variables, .n_signatures = 1, .signatures = &signature);
  TautoPb__SavedModel *model = TF_MESSAGE(w, SavedModel, saved_model, .has_schema_version = true, .schema_version = 1,
                                          .n_meta_graphs = 1, .meta_graphs = &meta);
  TAUTO_NEED_MEMORY(!w->failed);
  TAUTO_TRY(tauto_folder_add_file(folder, "saved_model.pb", write_message, model));
  TAUTO_TRY(tauto_folder_add_folder(folder, "variables"));
  return count ? tauto_tf_write_variables(w, folder, "variables/variables") : TAUTO_OK;
}

tauto_status tauto_tf_write_saved_model(const tauto_graph *graph, const char *folder) {
  tf_serializer w = {.has_variables = true};
  tauto_status status = write_folder(&w, graph, folder);
  tauto_tf_serializer_free(&w);
  return status;
}
