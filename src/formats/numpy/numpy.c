#include "formats/numpy/numpy.h"

#include <strings.h>

#include "base/map.h"
#include "formats/numpy/npy.h"

static const char extension[] = ".npy";

static size_t stem_length(const char *name) {
  size_t length = strlen(name), stem = length - strlen(extension);
  return length >= strlen(extension) && strcasecmp(name + stem, extension) == 0 ? stem : length;
}

tauto_status tauto_named_tensors_reserve(tauto_named_tensors *list, size_t count) {
  TAUTO_NEED_MEMORY(list->names = tauto_arena_alloc(&list->arena, count, sizeof *list->names));
  TAUTO_NEED_MEMORY(list->tensors = tauto_arena_alloc(&list->arena, count, sizeof *list->tensors));
  list->count = count;
  return TAUTO_OK;
}

void tauto_named_tensors_free(tauto_named_tensors *list) {
  for (size_t i = 0; i < list->count; i++) tauto_tensor_release(&list->tensors[i]);
  tauto_arena_free(&list->arena);
  *list = (tauto_named_tensors){0};
}

tauto_status tauto_npz_open(tauto_bytes bytes, tauto_zip **zip) {
  TAUTO_REQUIRE(tauto_zip_claims(bytes), TAUTO_BAD_INPUT,
                "is neither a .npy nor a .npz file; save arrays with numpy.save or numpy.savez");
  return tauto_zip_open(bytes, TAUTO_BAD_INPUT, zip);
}

const char *tauto_npz_array_name(tauto_arena *arena, const tauto_zip *zip, size_t entry) {
  const char *name = tauto_zip_name(zip, entry);
  return tauto_arena_format(arena, "%.*s", (int)stem_length(name), name);
}

tauto_status tauto_npz_read_entry(const tauto_zip *zip, size_t entry, tauto_tensor *tensor) {
  tauto_blob *blob;
  tauto_bytes content;
  TAUTO_TRY(tauto_zip_read(zip, entry, &blob, &content));
  tauto_status status = tauto_npy_read(content, blob, tensor);
  tauto_blob_release(blob);
  TAUTO_TRY_IN(status, "entry \"%s\"", tauto_zip_name(zip, entry));
  return TAUTO_OK;
}

static tauto_status read_entries(const tauto_zip *zip, tauto_named_tensors *list) {
  TAUTO_TRY(tauto_named_tensors_reserve(list, tauto_zip_count(zip)));
  for (size_t i = 0; i < list->count; i++) {
    TAUTO_NEED_MEMORY(list->names[i] = tauto_npz_array_name(&list->arena, zip, i));
    TAUTO_TRY(tauto_npz_read_entry(zip, i, &list->tensors[i]));
  }
  return TAUTO_OK;
}

tauto_status tauto_numpy_read(tauto_bytes bytes, tauto_named_tensors *list) {
  if (tauto_npy_claims(bytes)) {
    TAUTO_TRY(tauto_named_tensors_reserve(list, 1));
    return tauto_npy_read(bytes, NULL, list->tensors);
  }
  tauto_zip *zip;
  TAUTO_TRY(tauto_npz_open(bytes, &zip));
  tauto_status status = read_entries(zip, list);
  tauto_zip_close(zip);
  return status;
}

typedef struct {
  tauto_zip_entry *entries;
  size_t count;
  tauto_map names;
  tauto_arena arena;
} file_plan;

static tauto_status plan_entry(file_plan *plan, const char *name, const tauto_tensor *tensor) {
  tauto_npy_header *header = tauto_arena_alloc(&plan->arena, 1, sizeof *header);
  const char *entry = tauto_arena_format(&plan->arena, "%s%s", name, extension);
  TAUTO_NEED_MEMORY(header && entry);
  TAUTO_REQUIRE(!tauto_map_get(&plan->names, name), TAUTO_BAD_ARGUMENT, "two arrays are named \"%s\"", name);
  TAUTO_NEED_MEMORY(tauto_map_set(&plan->names, name, entry));
  TAUTO_TRY_IN(tauto_npy_header_of(tensor, header), "array \"%s\"", name);
  tauto_bytes pieces[] = {{.data = (const unsigned char *)header->chars, .size = header->size},
                          tauto_tensor_memory(tensor)};
  const tauto_bytes *kept = tauto_arena_copy(&plan->arena, pieces, TAUTO_COUNT(pieces), sizeof *pieces);
  TAUTO_NEED_MEMORY(kept);
  plan->entries[plan->count++] = (tauto_zip_entry){.name = entry, .pieces = kept, .piece_count = TAUTO_COUNT(pieces)};
  return TAUTO_OK;
}

/* tauto_file_replace notices a write that failed. */
static tauto_status write_npy(FILE *file, void *context) {
  const tauto_zip_entry *entry = ((const file_plan *)context)->entries;
  for (const tauto_bytes *piece = entry->pieces; piece < entry->pieces + entry->piece_count; piece++)
    if (piece->size) fwrite(piece->data, 1, piece->size, file);
  return TAUTO_OK;
}

static tauto_status write_npz(FILE *file, void *context) {
  const file_plan *plan = context;
  return tauto_zip_write(file, plan->entries, plan->count);
}

static tauto_status plan_and_write(const char *path, bool single, const tauto_named_tensors *list, file_plan *plan) {
  TAUTO_REQUIRE(list->count > 0, TAUTO_BAD_ARGUMENT, "there is no array to write");
  TAUTO_REQUIRE(!single || list->count == 1, TAUTO_BAD_ARGUMENT,
                "a .npy file holds one array, and there are %zu; name a .npz file", list->count);
  TAUTO_NEED_MEMORY(plan->entries = tauto_arena_alloc(&plan->arena, list->count, sizeof *plan->entries));
  for (size_t i = 0; i < list->count; i++) {
    TAUTO_REQUIRE(single || list->names[i], TAUTO_BAD_ARGUMENT, "every array of a .npz file needs a name");
    TAUTO_TRY(plan_entry(plan, list->names[i] ? list->names[i] : "", &list->tensors[i]));
  }
  return tauto_file_replace(path, single ? write_npy : write_npz, plan);
}

tauto_status tauto_numpy_write(const char *path, bool single, const tauto_named_tensors *list) {
  file_plan plan = {0};
  tauto_status status = plan_and_write(path, single, list, &plan);
  tauto_map_free(&plan.names);
  tauto_arena_free(&plan.arena);
  return status;
}
