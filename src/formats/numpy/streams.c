#include "formats/numpy/streams.h"

#include "formats/numpy/npy.h"
#include "formats/numpy/numpy.h"

static tauto_status open_npy(tauto_bytes bytes, tauto_array_stream *stream) {
  size_t start;
  TAUTO_TRY(tauto_npy_locate(bytes, bytes.size, &stream->whole, &start));
  if (!start) return tauto_npy_read(bytes, NULL, &stream->whole);
  stream->whole.data = (void *)(bytes.data + start);
  return TAUTO_OK;
}

static tauto_status open_entry(const tauto_zip *zip, size_t entry, tauto_array_stream *stream) {
  enum { LONGEST_HEADER = 10240 }; /* NumPy itself refuses longer ones. */
  unsigned char head[LONGEST_HEADER];
  TAUTO_TRY(tauto_zip_entry_open(zip, entry, &stream->entry));
  size_t size = stream->entry.left, start;
  tauto_bytes first = {.data = head, .size = tauto_min_size(size, sizeof head)};
  TAUTO_TRY(tauto_zip_entry_read(&stream->entry, head, first.size));
  tauto_zip_entry_close(&stream->entry);
  TAUTO_TRY(tauto_npy_locate(first, size, &stream->whole, &start));
  if (!start) return tauto_npz_read_entry(zip, entry, &stream->whole);
  TAUTO_TRY(tauto_zip_entry_open(zip, entry, &stream->entry));
  return tauto_zip_entry_read(&stream->entry, head, start);
}

tauto_status tauto_array_streams_open(tauto_bytes bytes, tauto_array_streams *streams) {
  if (!tauto_npy_claims(bytes)) TAUTO_TRY(tauto_npz_open(bytes, &streams->zip));
  size_t count = streams->zip ? tauto_zip_count(streams->zip) : 1;
  TAUTO_NEED_MEMORY(streams->items = tauto_arena_alloc(&streams->arena, count, sizeof *streams->items));
  streams->count = count;
  if (!streams->zip) return open_npy(bytes, streams->items);
  for (size_t i = 0; i < count; i++) {
    TAUTO_NEED_MEMORY(streams->items[i].name = tauto_npz_array_name(&streams->arena, streams->zip, i));
    TAUTO_TRY_IN(open_entry(streams->zip, i, &streams->items[i]), "array \"%s\"", streams->items[i].name);
  }
  return TAUTO_OK;
}

void tauto_array_streams_close(tauto_array_streams *streams) {
  for (size_t i = 0; i < streams->count; i++) {
    tauto_zip_entry_close(&streams->items[i].entry);
    tauto_tensor_release(&streams->items[i].whole);
  }
  tauto_zip_close(streams->zip);
  tauto_arena_free(&streams->arena);
}

tauto_status tauto_array_stream_read(tauto_array_stream *stream, const tauto_tensor *piece) {
  size_t size = tauto_tensor_bytes(piece);
  if (!size) return TAUTO_OK;
  if (!stream->whole.data) return tauto_zip_entry_read(&stream->entry, piece->data, size);
  memcpy(piece->data, (const char *)stream->whole.data + stream->done, size);
  stream->done += size;
  return TAUTO_OK;
}
