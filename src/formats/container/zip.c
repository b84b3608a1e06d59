#include "formats/container/zip.h"

#include <errno.h>
#include <zip.h>

#include "base/map.h"
#include "base/numbers.h"

enum { MOST_EXPANSION = 100, MOST_DEFLATE_RATIO = 1032 };
static const size_t free_expansion = (size_t)2 << 30;

struct tauto_zip {
  zip_t *archive;
  tauto_status damaged;
  size_t count;
  zip_stat_t *entries;
  tauto_map by_name;
};

bool tauto_zip_claims(tauto_bytes bytes) {
  return tauto_bytes_start_with(bytes, "PK\3\4") || tauto_bytes_start_with(bytes, "PK\5\6");
}

static tauto_status report_damage(const tauto_zip *zip, zip_error_t *error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) return tauto_no_memory();
  if (zip_error_code_zip(error) == ZIP_ER_NOZIP)
    return tauto_fail(zip->damaged, "the zip archive is truncated or damaged: it has no table of contents");
  return tauto_fail(zip->damaged, "the zip archive is damaged: %s", zip_error_strerror(error));
}

static tauto_status open_archive(tauto_zip *zip, tauto_bytes bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t *source = zip_source_buffer_create(bytes.data, bytes.size, 0, &error);
  zip->archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
  tauto_status status = zip->archive ? TAUTO_OK : report_damage(zip, &error);
  if (!zip->archive) zip_source_free(source);
  zip_error_fini(&error);
  return status;
}

static tauto_status list_entries(tauto_zip *zip, size_t archive_size) {
  zip->count = (size_t)zip_get_num_entries(zip->archive, 0);
  TAUTO_NEED_MEMORY(zip->entries = tauto_alloc(zip->count, sizeof *zip->entries));
  size_t expanded = 0, limit = free_expansion + MOST_EXPANSION * archive_size;
  for (size_t i = 0; i < zip->count; i++) {
    zip_stat_t *entry = &zip->entries[i];
    if (zip_stat_index(zip->archive, i, 0, entry) != 0) return report_damage(zip, zip_get_error(zip->archive));
    TAUTO_REQUIRE(entry->comp_size <= archive_size, zip->damaged,
                  "the zip archive is damaged: its entry \"%s\" is longer than the file", entry->name);
    TAUTO_REQUIRE(tauto_add_size(expanded, entry->size, &expanded) && expanded <= limit, zip->damaged,
                  "the zip archive of %zu bytes would expand beyond the limit of %zu", archive_size, limit);
    TAUTO_REQUIRE(!tauto_map_get(&zip->by_name, entry->name), zip->damaged,
                  "the zip archive has two entries named \"%s\"", entry->name);
    TAUTO_NEED_MEMORY(tauto_map_set(&zip->by_name, entry->name, entry));
  }
  return TAUTO_OK;
}

tauto_status tauto_zip_open(tauto_bytes bytes, tauto_status damaged, tauto_zip **zip) {
  tauto_zip *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  made->damaged = damaged;
  tauto_status status = open_archive(made, bytes);
  if (status == TAUTO_OK) status = list_entries(made, bytes.size);
  if (status == TAUTO_OK)
    *zip = made;
  else
    tauto_zip_close(made);
  return status;
}

void tauto_zip_close(tauto_zip *zip) {
  if (!zip) return;
  if (zip->archive) zip_discard(zip->archive);
  tauto_map_free(&zip->by_name);
  tauto_free(zip->entries);
  tauto_free(zip);
}

size_t tauto_zip_count(const tauto_zip *zip) { return zip->count; }
const char *tauto_zip_name(const tauto_zip *zip, size_t entry) { return zip->entries[entry].name; }

bool tauto_zip_find(const tauto_zip *zip, const char *name, size_t *entry) {
  const zip_stat_t *found = tauto_map_get(&zip->by_name, name);
  if (found) *entry = (size_t)(found - zip->entries);
  return found;
}

tauto_status tauto_zip_entry_open(const tauto_zip *zip, size_t at, tauto_zip_entry_reader *reader) {
  const zip_stat_t *entry = &zip->entries[at];
  *reader = (tauto_zip_entry_reader){.zip = zip, .left = entry->size};
  TAUTO_REQUIRE(entry->encryption_method == ZIP_EM_NONE, TAUTO_UNSUPPORTED, "encryption is not supported");
  TAUTO_REQUIRE(entry->comp_method == ZIP_CM_STORE || entry->comp_method == ZIP_CM_DEFLATE, TAUTO_UNSUPPORTED,
                "compression method %d is not supported, only stored and deflated entries", entry->comp_method);
  TAUTO_REQUIRE(entry->size <= entry->comp_size * (entry->comp_method == ZIP_CM_STORE ? 1 : MOST_DEFLATE_RATIO),
                zip->damaged, "the zip archive is damaged: the entry is too short for its stated size");
  reader->file = zip_fopen_index(zip->archive, entry->index, 0);
  return reader->file ? TAUTO_OK : report_damage(zip, zip_get_error(zip->archive));
}

tauto_status tauto_zip_entry_read(tauto_zip_entry_reader *reader, void *to, size_t size) {
  size_t done = 0;
  zip_int64_t got = 0;
  while (done < size && (got = zip_fread(reader->file, (char *)to + done, size - done)) > 0) done += (size_t)got;
  reader->left -= done;
  /* libzip checks the CRC only when it meets the end. */
  if (!reader->left) got = zip_fread(reader->file, &(char){0}, 1);
  if (got < 0) return report_damage(reader->zip, zip_file_get_error(reader->file));
  TAUTO_REQUIRE(done == size && (reader->left || !got), reader->zip->damaged,
                "the zip archive is damaged: the entry is not of its stated size");
  return TAUTO_OK;
}

void tauto_zip_entry_close(tauto_zip_entry_reader *reader) {
  if (reader->file) zip_fclose(reader->file);
  reader->file = NULL;
}

static tauto_status read_entry(const tauto_zip *zip, size_t entry, tauto_blob **blob) {
  tauto_zip_entry_reader reader;
  TAUTO_TRY(tauto_zip_entry_open(zip, entry, &reader));
  tauto_blob *made = tauto_blob_new(reader.left + 1);
  if (made) ((char *)tauto_blob_data(made))[reader.left] = 0;
  tauto_status status = made ? tauto_zip_entry_read(&reader, tauto_blob_data(made), reader.left) : tauto_no_memory();
  tauto_zip_entry_close(&reader);
  if (status == TAUTO_OK)
    *blob = made;
  else
    tauto_blob_release(made);
  return status;
}

tauto_status tauto_zip_read(const tauto_zip *zip, size_t entry, tauto_blob **blob, tauto_bytes *content) {
  TAUTO_TRY_IN(read_entry(zip, entry, blob), "entry \"%s\"", zip->entries[entry].name);
  *content = (tauto_bytes){.data = tauto_blob_data(*blob), .size = zip->entries[entry].size};
  return TAUTO_OK;
}

/* Where libzip writes. It keeps its own position, since a device such as /dev/null has none. */
typedef struct {
  FILE *file;
  zip_int64_t position;
  int failure; /* errno */
} sink;

static zip_int64_t sink_outcome(sink *to, bool worked, zip_int64_t result) {
  if (!worked) to->failure = errno;
  return worked ? result : -1;
}

static zip_int64_t serve_sink(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command) {
  sink *to = context;
  const zip_source_args_seek_t *seek = data;
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: return sizeof(zip_stat_t);
    case ZIP_SOURCE_TELL_WRITE: return to->position;
    case ZIP_SOURCE_WRITE:
      to->position += (zip_int64_t)size;
      return sink_outcome(to, fwrite(data, 1, size, to->file) == size, (zip_int64_t)size);
    case ZIP_SOURCE_SEEK_WRITE:
      to->position = seek->offset + (seek->whence == SEEK_SET ? 0 : to->position);
      return sink_outcome(to, fseeko(to->file, to->position, SEEK_SET) == 0, 0);
    case ZIP_SOURCE_ERROR: memcpy(data, (int[]){ZIP_ER_WRITE, to->failure}, 2 * sizeof(int)); return 2 * sizeof(int);
    default: return 0; /* there is nothing to read, and the caller commits or removes the file */
  }
}

static zip_source_t *source_of(zip_t *archive, const tauto_zip_entry *entry) {
  zip_buffer_fragment_t *fragments = tauto_alloc(entry->piece_count, sizeof *fragments);
  if (!fragments) {
    zip_error_set(zip_get_error(archive), ZIP_ER_MEMORY, 0);
    return NULL;
  }
  for (size_t i = 0; i < entry->piece_count; i++)
    fragments[i] =
        (zip_buffer_fragment_t){.data = (zip_uint8_t *)entry->pieces[i].data, .length = entry->pieces[i].size};
  zip_source_t *source = zip_source_buffer_fragment(archive, fragments, entry->piece_count, 0);
  tauto_free(fragments);
  return source;
}

static bool add_entry(zip_t *archive, const tauto_zip_entry *entry) {
  enum { NOON = 12 << 11, FIRST_DAY_OF_1980 = 1 << 5 | 1 }; /* a time that exists in every zone */
  zip_source_t *source = source_of(archive, entry);
  zip_int64_t index = source ? zip_file_add(archive, entry->name, source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0) zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, NOON, FIRST_DAY_OF_1980, 0) == 0;
}

tauto_status tauto_zip_write(FILE *file, const tauto_zip_entry *entries, size_t count) {
  sink to = {.file = file};
  zip_source_t *source = zip_source_function_create(serve_sink, &to, NULL);
  zip_t *archive = source ? zip_open_from_source(source, ZIP_CREATE | ZIP_TRUNCATE, NULL) : NULL;
  if (!archive) zip_source_free(source);
  TAUTO_NEED_MEMORY(archive);
  size_t added = 0;
  while (added < count && add_entry(archive, &entries[added])) added++;
  if (added == count && zip_close(archive) == 0) return TAUTO_OK;
  int cause = zip_error_code_zip(zip_get_error(archive));
  if (added < count && cause == ZIP_ER_INVAL)
    tauto_error_set("cannot write: \"%s\" cannot be the name of an entry in a zip archive", entries[added].name);
  else
    tauto_error_set("cannot write: %s", to.failure ? strerror(to.failure) : zip_strerror(archive));
  zip_discard(archive);
  return cause == ZIP_ER_MEMORY ? tauto_no_memory() : TAUTO_IO_ERROR;
}
