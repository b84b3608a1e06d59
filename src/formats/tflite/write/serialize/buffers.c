#include "formats/tflite/write/serialize/buffers.h"

#include <string.h>

#include "formats/tflite/schema.h"

/* In the tail a buffer has a header, which ends in its size as a vector's does. XNNPACK may read a little beyond the
 * last one. Buffers are told apart by their first bytes, and compared in full only where those agree. */
enum { MOST_SMALL_BYTES = 256, HEADER = TAUTO_FLAT_ALIGNMENT, SLACK = TAUTO_FLAT_ALIGNMENT, SAMPLE_BYTES = 4096 };

static size_t room_in_tail(tauto_bytes bytes) {
  return bytes.size > MOST_SMALL_BYTES ? HEADER + tauto_round_up(bytes.size, TAUTO_FLAT_ALIGNMENT) : 0;
}

static tauto_status collect(lite_buffers *buffers, const tauto_tensor *tensor) {
  tauto_bytes bytes = tauto_tensor_memory(tensor);
  if (!bytes.size) return TAUTO_OK;
  uint64_t key = tauto_hash(bytes.size, bytes.data, tauto_min_size(bytes.size, SAMPLE_BYTES));
  const size_t *number = tauto_map_get_bytes(&buffers->by_contents, &key, sizeof key);
  const tauto_bytes *twin = number ? &buffers->list.items[*number - 1] : NULL;
  if (!twin || twin->size != bytes.size || memcmp(twin->data, bytes.data, bytes.size) != 0) {
    TAUTO_NEED_MEMORY(TAUTO_PUSH(buffers->list, bytes));
    TAUTO_NEED_MEMORY(number = tauto_arena_copy(&buffers->by_contents.keys, &buffers->list.count, 1, sizeof *number));
    TAUTO_NEED_MEMORY(tauto_map_set_bytes(&buffers->by_contents, &key, sizeof key, number));
    buffers->tail += room_in_tail(bytes);
  }
  TAUTO_NEED_MEMORY(tauto_map_set_bytes(&buffers->by_tensor, &tensor, sizeof(tauto_tensor *), number));
  return TAUTO_OK;
}

static tauto_status collect_constants(lite_buffers *buffers, const tauto_graph *graph) {
  for (const tauto_node *node = graph->first; node; node = node->next) {
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i] && node->in[i]->constant) TAUTO_TRY(collect(buffers, node->in[i]->constant));
    for (int i = 0; i < node->body_count; i++) TAUTO_TRY(collect_constants(buffers, node->bodies[i]));
  }
  return TAUTO_OK;
}

tauto_status tauto_lite_collect_buffers(lite_buffers *buffers, const tauto_graph *graph) {
  buffers->tail = SLACK;
  for (size_t i = 0; i < graph->state.count; i++) TAUTO_TRY(collect(buffers, &graph->state.items[i]));
  return collect_constants(buffers, graph);
}

int64_t tauto_lite_buffer_of(const lite_buffers *buffers, const tauto_tensor *tensor) {
  const size_t *number = tauto_map_get_bytes(&buffers->by_tensor, &tensor, sizeof(tauto_tensor *));
  return number ? (int64_t)*number : 0;
}

/* `data_at` is where the bytes of a large buffer start within the tail. */
static tauto_flat_ref add_buffer(tauto_flat_builder *flat, tauto_bytes bytes, size_t tail_at, size_t data_at) {
  if (room_in_tail(bytes) && tail_at)
    return TAUTO_FLAT_TABLE(flat, [LITE_BUFFER_OFFSET] = tauto_flat_number(LITE_LONG, (int64_t)(tail_at + data_at)),
                            [LITE_BUFFER_SIZE] = tauto_flat_number(LITE_LONG, (int64_t)bytes.size));
  tauto_flat_ref data = room_in_tail(bytes) ? flat->tail - data_at + LITE_INT : tauto_flat_add_block(flat, bytes);
  return TAUTO_FLAT_TABLE(flat, [LITE_BUFFER_DATA] = tauto_flat_link(data));
}

tauto_flat_ref tauto_lite_add_buffers(tauto_flat_builder *flat, const lite_buffers *buffers, size_t tail_at) {
  tauto_flat_ref *tables = tauto_alloc(buffers->list.count + 1, sizeof *tables);
  flat->failed |= !tables;
  if (!tables) return 0;
  tables[0] = tauto_flat_add_table(flat, NULL, 0);
  for (size_t i = 0, at = 0; i < buffers->list.count; at += room_in_tail(buffers->list.items[i++]))
    tables[i + 1] = add_buffer(flat, buffers->list.items[i], tail_at, at + HEADER);
  tauto_flat_ref list = tauto_flat_add_list(flat, tables, buffers->list.count + 1);
  tauto_free(tables);
  return list;
}

void tauto_lite_write_tail(const lite_buffers *buffers, FILE *stream) {
  static const char zeros[TAUTO_FLAT_ALIGNMENT] = {0};
  for (size_t i = 0; i < buffers->list.count; i++) {
    tauto_bytes bytes = buffers->list.items[i];
    if (!room_in_tail(bytes)) continue;
    fwrite(zeros, 1, HEADER - LITE_INT, stream);
    fwrite(&(uint32_t){(uint32_t)bytes.size}, 1, LITE_INT, stream);
    fwrite(bytes.data, 1, bytes.size, stream);
    fwrite(zeros, 1, room_in_tail(bytes) - HEADER - bytes.size, stream);
  }
  fwrite(zeros, 1, SLACK, stream);
}

void tauto_lite_buffers_free(lite_buffers *buffers) {
  tauto_free(buffers->list.items);
  tauto_map_free(&buffers->by_contents);
  tauto_map_free(&buffers->by_tensor);
}
