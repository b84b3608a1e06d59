#include "formats/keras/write/serialize/archive.h"

#include "formats/container/hdf5/image.h"
#include "formats/container/zip.h"
#include "formats/keras/core/layer_class.h"

/* The release whose meaning of each layer and operation the file relies on. */
static const char metadata[] = "{\"keras_version\": \"3.16.0\"}";

typedef struct {
  tauto_arena arena;
  tauto_map counts; /* of the layers of each class so far */
  TAUTO_LIST(tauto_hdf5_dataset) datasets;
  tauto_text config;
} archive;

/* A layer's group is named by its class, and from the second on by a count too. */
static tauto_status add_weights(archive *a, const tauto_node *node) {
  const keras_written *written = keras_written_of(node);
  size_t *count = tauto_map_get(&a->counts, written->class_name);
  if (!count) {
    count = tauto_arena_alloc(&a->arena, 1, sizeof *count);
    TAUTO_NEED_MEMORY(count && tauto_map_set(&a->counts, written->class_name, count));
  }
  const char *group = tauto_arena_format(&a->arena, "layers/%s", tauto_keras_snake_case(written->class_name).chars);
  if (group && *count) group = tauto_arena_format(&a->arena, "%s_%zu", group, *count);
  TAUTO_NEED_MEMORY(group);
  ++*count;
  for (int i = 0; i < written->weight_count; i++) {
    tauto_hdf5_dataset dataset = {.path = written->weight_paths
                                              ? tauto_arena_format(&a->arena, "%s/%s", group, written->weight_paths[i])
                                              : tauto_arena_format(&a->arena, "%s/vars/%d", group, i),
                                  .tensor = node->in[keras_tensor_count(node) + i]->constant};
    TAUTO_NEED_MEMORY(dataset.path && TAUTO_PUSH(a->datasets, dataset));
  }
  return TAUTO_OK;
}

static tauto_bytes bytes_of(const char *text) {
  return (tauto_bytes){.data = (const unsigned char *)text, .size = strlen(text)};
}

static tauto_status fill(archive *a, const keras_listing *listing, const keras_record *source, FILE *file) {
  for (size_t i = 0; i < listing->layer_count; i++) {
    const keras_written *written = keras_listed_attrs(listing->layers[i]);
    if (written && !written->module) TAUTO_TRY(add_weights(a, listing->layers[i]->first->node));
  }
  tauto_hdf5_image weights;
  TAUTO_TRY(tauto_hdf5_lay_out(a->datasets.items, a->datasets.count, &a->arena, &weights));
  tauto_keras_add_config(&a->config, listing, source);
  TAUTO_NEED_MEMORY(!a->config.failed);
  const tauto_bytes texts[] = {bytes_of(metadata), bytes_of(tauto_text_chars(&a->config))};
  const tauto_zip_entry entries[] = {
      {.name = "metadata.json", .pieces = &texts[0], .piece_count = 1},
      {.name = "config.json", .pieces = &texts[1], .piece_count = 1},
      {.name = "model.weights.h5", .pieces = weights.pieces, .piece_count = weights.piece_count}};
  return tauto_zip_write(file, entries, TAUTO_COUNT(entries));
}

tauto_status tauto_keras_write_archive(const keras_listing *listing, const keras_record *source, FILE *file) {
  archive a = {0};
  tauto_status status = fill(&a, listing, source, file);
  tauto_text_free(&a.config);
  tauto_free(a.datasets.items);
  tauto_map_free(&a.counts);
  tauto_arena_free(&a.arena);
  return status;
}

/* ---- Files that are there already ---- */

/* Keras puts the date beside its release. Both answers are false for anything but a sound archive of a model. */
static tauto_status examine(tauto_bytes bytes, bool *is_model, bool *is_own) {
  tauto_zip *zip;
  tauto_blob *blob = NULL;
  tauto_bytes text;
  size_t entry;
  *is_model = *is_own = false;
  tauto_status status = tauto_zip_claims(bytes) ? tauto_zip_open(bytes, TAUTO_BAD_INPUT, &zip) : TAUTO_BAD_INPUT;
  if (status != TAUTO_OK) return status == TAUTO_NO_MEMORY ? status : TAUTO_OK;
  *is_model = tauto_zip_find(zip, "metadata.json", &entry);
  if (*is_model && (status = tauto_zip_read(zip, entry, &blob, &text)) == TAUTO_OK) {
    *is_own = !strstr((const char *)text.data, "date_saved");
    tauto_blob_release(blob);
  }
  tauto_zip_close(zip);
  return status == TAUTO_NO_MEMORY ? status : TAUTO_OK;
}

tauto_status tauto_keras_is_own_archive(tauto_bytes bytes, bool *answer) { return examine(bytes, &(bool){0}, answer); }

tauto_status tauto_keras_spare_saved_model(tauto_bytes bytes) {
  bool is_model, is_own;
  TAUTO_TRY(examine(bytes, &is_model, &is_own));
  /* Before its own format, Keras wrote HDF5 under this extension. */
  TAUTO_REQUIRE(is_own || !(is_model || tauto_hdf5_claims(bytes)), TAUTO_IO_ERROR,
                "is a model that Keras has saved, so it is not replaced: remove it, or choose another name");
  return TAUTO_OK;
}
