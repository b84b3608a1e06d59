#include "formats/tensorflow/write/serialize/variables.h"

#include <stdlib.h>

#include "base/os/folder.h"
#include "formats/tensorflow/checkpoint/table.h"

typedef struct {
  const tf_saved_tensor *tensors;
  size_t count;
  tf_table table;
  tf_table_entry *entries; /* the header comes first */
} bundle;

static int by_key(const void *a, const void *b) {
  return strcmp(((const tf_saved_tensor *)a)->key, ((const tf_saved_tensor *)b)->key);
}

static tauto_status write_shard(FILE *file, void *context) {
  const bundle *b = context;
  for (size_t i = 0; i < b->count && !ferror(file); i++)
    fwrite(b->tensors[i].tensor->data, 1, tauto_tensor_bytes(b->tensors[i].tensor), file);
  return TAUTO_OK;
}

static tauto_status write_index(FILE *file, void *context) {
  const bundle *b = context;
  return tauto_tf_table_write(&b->table, b->entries, b->count + 1, file);
}

static tauto_status write_files(tf_serializer *w, bundle *b, const char *folder, const char *prefix) {
  TAUTO_TRY(tauto_tf_table_start(&b->table));
  TAUTO_NEED_MEMORY(b->entries = tauto_tf_new_items(w, b->count + 1, sizeof *b->entries));
  TautoPb__Versions *version = TF_MESSAGE(w, Versions, versions, .has_producer = true, .producer = 1);
  b->entries[0] = (tf_table_entry){
      .key = "",
      .value = tauto_tf_packed(
          w, TF_MESSAGE(w, BundleHeader, bundle_header, .has_num_shards = true, .num_shards = 1, .versions = version))};
  int64_t offset = 0;
  for (size_t i = 0; i < b->count; i++) {
    tauto_type type = tauto_type_of(b->tensors[i].tensor);
    tauto_bytes bytes = tauto_tensor_memory(b->tensors[i].tensor);
    TautoPb__BundleEntry *entry =
        TF_MESSAGE(w, BundleEntry, bundle_entry, .has_dtype = true, .dtype = tauto_tf_type_code(type.dtype),
                   .shape = tauto_tf_shape_message(w, &type), .has_offset = true, .offset = offset, .has_size = true,
                   .size = (int64_t)bytes.size, .has_crc32c = true, .crc32c = tauto_tf_checksum(&b->table, bytes));
    b->entries[i + 1] = (tf_table_entry){.key = b->tensors[i].key, .value = tauto_tf_packed(w, entry)};
    offset += (int64_t)bytes.size;
  }
  const char *shard = TF_FORMAT(w, "%s.data-00000-of-00001", prefix), *index = TF_FORMAT(w, "%s.index", prefix);
  TAUTO_NEED_MEMORY(!w->failed);
  TAUTO_TRY(tauto_folder_add_file(folder, shard, write_shard, b));
  return tauto_folder_add_file(folder, index, write_index, b);
}

tauto_status tauto_tf_write_variables(tf_serializer *w, const char *folder, const char *prefix) {
  bundle b = {.tensors = w->variables.items, .count = w->variables.count};
  qsort(w->variables.items, b.count, sizeof *b.tensors, by_key);
  tauto_status status = write_files(w, &b, folder, prefix);
  tauto_tf_table_free(&b.table);
  return status;
}
