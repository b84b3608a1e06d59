/* The two kinds of Keras file: HDF5 with the configuration in an attribute, and the .keras archive. */
#include "formats/container/zip.h"
#include "formats/format.h"
#include "formats/keras/weights.h"

/* All that is held while a file is read. */
typedef struct {
  keras_reader reader;
  tauto_zip *zip;
  tauto_blob *weights;
  json_object *metadata, *config;
  const char *release;
} source;

static const char weights_only[] =
    "the file holds only weights, not the model's layers: save the model with model.save(), not save_weights()";

static bool claims(tauto_bytes bytes) { return tauto_hdf5_claims(bytes) || tauto_zip_claims(bytes); }

static tauto_status read_release(source *s) {
  TAUTO_VALID(s->release, "the file does not say which Keras saved it");
  char *end;
  long major = strtol(s->release, &end, 10), minor = *end == '.' ? strtol(end + 1, NULL, 10) : -1;
  TAUTO_REQUIRE((major == 2 || major == 3) && minor >= 0 && minor < 1000, TAUTO_UNSUPPORTED,
                "files of Keras %.40s are not supported, only those of Keras 2 and 3", s->release);
  s->reader.version = KERAS_VERSION((int)major, (int)minor);
  /* "2.2.4-tf" was written both before and after the change, and "2.3.0-tf" only after it. */
  s->reader.corner_aligned = s->reader.version < KERAS_VERSION(2, strstr(s->release, "-tf") ? 3 : 4);
  return TAUTO_OK;
}

static tauto_status refuse_other_hdf5(tauto_hdf5 *file) {
  tauto_strings layers;
  bool variables, groups;
  TAUTO_TRY(tauto_hdf5_strings(file, "/", "layer_names", &layers));
  TAUTO_TRY(tauto_hdf5_has(file, "vars", &variables));
  TAUTO_TRY(tauto_hdf5_has(file, "layers", &groups));
  TAUTO_VALID(!layers.at && !variables && !groups, "%s", weights_only);
  return tauto_fail(TAUTO_BAD_MODEL, "the file is HDF5, but holds no Keras model");
}

/* Keras 3 and some releases of Keras 2 put these attributes on the weights alone. */
static tauto_status model_attribute(tauto_hdf5 *file, const char *name, const char **value) {
  TAUTO_TRY(tauto_hdf5_string(file, "/", name, value));
  return *value ? TAUTO_OK : tauto_hdf5_string(file, "model_weights", name, value);
}

static tauto_status open_hdf5(source *s, tauto_bytes bytes) {
  /* Theano, for one, flips its kernels. */
  static const char *const backends[] = {"tensorflow", "jax", "torch", "numpy", "openvino", NULL};
  const char *config, *backend;
  TAUTO_TRY(tauto_hdf5_open(bytes, &s->reader.weights));
  TAUTO_TRY(tauto_hdf5_string(s->reader.weights, "/", "model_config", &config));
  if (!config) return refuse_other_hdf5(s->reader.weights);
  TAUTO_TRY(model_attribute(s->reader.weights, "keras_version", &s->release));
  TAUTO_TRY(model_attribute(s->reader.weights, "backend", &backend));
  TAUTO_REQUIRE(!backend || tauto_word_index(backends, backend) >= 0, TAUTO_UNSUPPORTED,
                "models of the %.40s backend are not supported", backend);
  TAUTO_TRY_IN(tauto_json_parse((tauto_bytes){(const unsigned char *)config, strlen(config)}, &s->config),
               "model_config");
  return TAUTO_OK;
}

static tauto_status read_json_entry(const tauto_zip *zip, const char *name, json_object **json) {
  size_t entry;
  tauto_blob *blob;
  tauto_bytes text;
  TAUTO_VALID(tauto_zip_find(zip, name, &entry), "the file is a zip archive, but no Keras model: it lacks %s", name);
  TAUTO_TRY(tauto_zip_read(zip, entry, &blob, &text));
  tauto_status status = tauto_json_parse(text, json);
  tauto_blob_release(blob);
  TAUTO_TRY_IN(status, "%s", name);
  return TAUTO_OK;
}

static tauto_status open_archive(source *s, tauto_bytes bytes) {
  TAUTO_TRY(tauto_zip_open(bytes, TAUTO_BAD_MODEL, &s->zip));
  TAUTO_TRY(read_json_entry(s->zip, "config.json", &s->config));
  TAUTO_TRY(read_json_entry(s->zip, "metadata.json", &s->metadata));
  s->release = tauto_json_text(tauto_json_get(s->metadata, "keras_version"));
  return TAUTO_OK;
}

static tauto_status open_archived_weights(source *s) {
  static const char name[] = "model.weights.h5";
  size_t entry;
  tauto_bytes bytes;
  TAUTO_REQUIRE(
      !tauto_zip_find(s->zip, "model.weights.json", &entry) && !tauto_zip_find(s->zip, "model.weights.npz", &entry),
      TAUTO_UNSUPPORTED, "weights that are sharded or stored as .npz are not supported");
  TAUTO_VALID(tauto_zip_find(s->zip, name, &entry), "the archive lacks %s", name);
  TAUTO_TRY(tauto_zip_read(s->zip, entry, &s->weights, &bytes));
  TAUTO_TRY_IN(tauto_hdf5_open(bytes, &s->reader.weights), "%s", name);
  return TAUTO_OK;
}

static tauto_status read_source(source *s, tauto_bytes bytes, tauto_graph *graph, tauto_origin *origin) {
  keras_layer root = {0};
  TAUTO_TRY(tauto_zip_claims(bytes) ? open_archive(s, bytes) : open_hdf5(s, bytes));
  TAUTO_TRY(read_release(s));
  TAUTO_TRY(tauto_keras_parse(&s->reader, s->config, &root));
  TAUTO_TRY(tauto_keras_check(&s->reader, &root));
  if (s->zip) TAUTO_TRY(open_archived_weights(s));
  TAUTO_TRY(s->zip ? tauto_keras_bind_archive(&s->reader, &root) : tauto_keras_bind_h5(&s->reader, &root));
  TAUTO_TRY(tauto_keras_emit(&s->reader, &root, graph));
  int printable = (int)tauto_min_size(strspn(s->release, "0123456789.-+abcdefghijklmnopqrstuvwxyz"), 40);
  *origin = (tauto_origin){&tauto_format_keras};
  origin->description =
      tauto_arena_format(&graph->arena, "Keras %.*s %s", printable, s->release, s->zip ? "archive" : "HDF5");
  TAUTO_NEED_MEMORY(origin->description);
  return TAUTO_OK;
}

static tauto_status read_keras(const tauto_source *given, tauto_graph *graph, tauto_origin *origin) {
  source s = {0};
  tauto_status status = read_source(&s, given->bytes, graph, origin);
  tauto_hdf5_close(s.reader.weights);
  tauto_blob_release(s.weights);
  tauto_zip_close(s.zip);
  json_object_put(s.config);
  json_object_put(s.metadata);
  tauto_map_free(&s.reader.constants);
  tauto_arena_free(&s.reader.arena);
  return status;
}

const tauto_format tauto_format_keras = {"keras", claims, read_keras, tauto_keras_kind_name};
