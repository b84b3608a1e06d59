#include "formats/onnx/write/external_data.h"

#include <inttypes.h>

/* Small tensors stay in the model, where shape inference needs them. Large ones begin on a page, to be mapped. */
enum { SMALLEST_EXTERNAL = 1024, SMALLEST_PAGED = 1 << 16, PAGE = 4096, ROOM_FOR_NODES = 128 << 20, PIECE = 16 << 20 };

typedef struct tauto_onnx_part {
  const tauto_tensor *tensor;
  size_t offset;
} part;

/* Bodies may share a tensor, which the model itself would hold once for each; `total` counts it so. */
static tauto_status gather(const tauto_graph *graph, tauto_onnx_data *data, size_t *total) {
  for (size_t i = 0; i < graph->values.count; i++) {
    const tauto_value *value = graph->values.items[i];
    if (!value->constant || !value->uses) continue;
    tauto_bytes bytes = tauto_tensor_memory(value->constant);
    *total += bytes.size;
    if (bytes.size < SMALLEST_EXTERNAL || tauto_map_get_bytes(&data->by_memory, &bytes, sizeof bytes)) continue;
    part next = {.tensor = value->constant,
                 .offset = tauto_round_up(data->size, bytes.size < SMALLEST_PAGED ? TAUTO_CACHE_LINE : PAGE)};
    part *own = tauto_arena_copy(&data->arena, &next, 1, sizeof next);
    TAUTO_NEED_MEMORY(own && TAUTO_PUSH(data->parts, own) &&
                      tauto_map_set_bytes(&data->by_memory, &bytes, sizeof bytes, own));
    data->size = next.offset + bytes.size;
  }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(gather(*body, data, total));
  return TAUTO_OK;
}

/* Goes through the file's bytes, so that no more than a piece of mapped weights is in memory at once. */
static void each_piece(const tauto_onnx_data *data, void (*visit)(tauto_bytes piece, void *context), void *context) {
  static const unsigned char zeros[PAGE];
  size_t end = 0;
  for (size_t i = 0; i < data->parts.count; i++) {
    const part *own = data->parts.items[i];
    tauto_bytes all = tauto_tensor_memory(own->tensor);
    visit((tauto_bytes){.data = zeros, .size = own->offset - end}, context);
    for (size_t at = 0; at < all.size; at += PIECE) {
      tauto_bytes piece = {.data = all.data + at, .size = tauto_min_size(PIECE, all.size - at)};
      visit(piece, context);
      tauto_file_evict(own->tensor->blob, piece);
    }
    end = own->offset + all.size;
  }
}

static void digest_piece(tauto_bytes piece, void *context) {
  uint64_t digest = *(uint64_t *)context, word;
  size_t at = 0;
  for (; at + sizeof word <= piece.size; at += sizeof word) {
    memcpy(&word, piece.data + at, sizeof word);
    word ^= digest;
    digest = tauto_random_bits(&word);
  }
  *(uint64_t *)context = tauto_hash(digest, piece.data + at, piece.size - at);
}

tauto_status tauto_onnx_data_plan(const tauto_graph *graph, const char *model_path, bool asked, tauto_onnx_data *data) {
  size_t total = 0;
  TAUTO_TRY(gather(graph, data, &total));
  if (!data->size || (!asked && total < INT32_MAX - ROOM_FOR_NODES)) return TAUTO_OK;
  uint64_t digest = data->size;
  each_piece(data, digest_piece, &digest);
  TAUTO_NEED_MEMORY(data->path = tauto_arena_format(&data->arena, "%s.%016" PRIx64 ".data", model_path, digest));
  const char *slash = strrchr(data->path, '/');
  data->name = slash ? slash + 1 : data->path;
  return TAUTO_OK;
}

static void write_piece(tauto_bytes piece, void *file) {
  if (!ferror(file)) fwrite(piece.data, 1, piece.size, file);
}

static tauto_status write_all(FILE *file, void *data) {
  each_piece(data, write_piece, file);
  return TAUTO_OK;
}

tauto_status tauto_onnx_data_write(tauto_onnx_data *data) {
  TAUTO_TRY_IN(tauto_file_replace(data->path, write_all, data), "%s", data->path);
  return TAUTO_OK;
}

bool tauto_onnx_data_find(const tauto_onnx_data *data, const tauto_tensor *tensor, size_t *offset) {
  tauto_bytes bytes = tauto_tensor_memory(tensor);
  const part *found = data && data->name ? tauto_map_get_bytes(&data->by_memory, &bytes, sizeof bytes) : NULL;
  if (found) *offset = found->offset;
  return found;
}

void tauto_onnx_data_free(tauto_onnx_data *data) {
  tauto_free(data->parts.items);
  tauto_map_free(&data->by_memory);
  tauto_arena_free(&data->arena);
}
