#include "formats/container/flatbuffer_builder.h"

#include <string.h>

#include "base/assert.h"
#include "base/numbers.h"

enum { OFFSET = sizeof(uint32_t), IDENTIFIER = 4, MOST_FIELDS = 16, LEAST_ROOM = 4096 };

static tauto_flat_ref front(const tauto_flat_builder *b) { return b->tail + b->size; }

static unsigned char *address_of(const tauto_flat_builder *b, tauto_flat_ref ref) {
  return b->memory + b->room - (ref - b->tail);
}

/* Puts bytes before all that is there. NULL stands for zeros. */
static void prepend(tauto_flat_builder *b, const void *bytes, size_t size) {
  if (b->failed || !size) return;
  if (size > b->room - b->size) {
    size_t room = tauto_max_size(2 * (b->size + size), LEAST_ROOM);
    unsigned char *memory = tauto_alloc(room, 1);
    if ((b->failed = !memory)) return;
    if (b->size) memcpy(memory + room - b->size, address_of(b, front(b)), b->size);
    tauto_free(b->memory);
    b->memory = memory;
    b->room = room;
  }
  b->size += size;
  if (bytes) memcpy(address_of(b, front(b)), bytes, size);
}

/* Pads so that the front is aligned once `size` more bytes have been added. */
static void align_for(tauto_flat_builder *b, size_t size, size_t alignment) {
  prepend(b, NULL, tauto_round_up(front(b) + size, alignment) - front(b) - size);
}

static tauto_flat_ref prepend_number(tauto_flat_builder *b, uint64_t bits, size_t width) {
  align_for(b, 0, width);
  prepend(b, &bits, width);
  return front(b);
}

static tauto_flat_ref prepend_offset(tauto_flat_builder *b, tauto_flat_ref target) {
  align_for(b, 0, OFFSET);
  return prepend_number(b, front(b) + OFFSET - target, OFFSET);
}

/* A layout holds its own size, the table's, and then where the table has each field. */
static tauto_flat_ref add_layout(tauto_flat_builder *b, const uint16_t *layout) {
  const tauto_flat_ref *known = tauto_map_get_bytes(&b->layouts, layout, layout[0]);
  if (known) return *known;
  prepend(b, layout, layout[0]);
  known = tauto_arena_copy(&b->layouts.keys, &(tauto_flat_ref){front(b)}, 1, sizeof *known);
  b->failed |= !known || !tauto_map_set_bytes(&b->layouts, layout, layout[0], known);
  return front(b);
}

tauto_flat_ref tauto_flat_add_table(tauto_flat_builder *b, const tauto_flat_field *fields, size_t count) {
  TAUTO_ASSERT(count <= MOST_FIELDS);
  while (count && !fields[count - 1].width) count--;
  align_for(b, 0, OFFSET);
  tauto_flat_ref end = front(b), places[MOST_FIELDS] = {0};
  for (size_t width = sizeof(uint64_t); width; width /= 2)
    for (size_t i = 0; i < count; i++)
      if (fields[i].width == width)
        places[i] = fields[i].is_ref ? prepend_offset(b, fields[i].bits) : prepend_number(b, fields[i].bits, width);
  tauto_flat_ref table = prepend_number(b, 0, OFFSET);
  uint16_t layout[2 + MOST_FIELDS] = {(uint16_t)((2 + count) * sizeof *layout), (uint16_t)(table - end)};
  for (size_t i = 0; i < count; i++) layout[2 + i] = places[i] ? (uint16_t)(table - places[i]) : 0;
  uint32_t to_layout = (uint32_t)(add_layout(b, layout) - table);
  if (!b->failed) memcpy(address_of(b, table), &to_layout, sizeof to_layout);
  return table;
}

static tauto_flat_ref add_counted(tauto_flat_builder *b, tauto_bytes bytes, size_t count, size_t alignment) {
  align_for(b, bytes.size, tauto_max_size(alignment, OFFSET));
  prepend(b, bytes.data, bytes.size);
  return prepend_number(b, count, OFFSET);
}

tauto_flat_ref tauto_flat_add_vector(tauto_flat_builder *b, const void *items, size_t count, size_t width) {
  return add_counted(b, (tauto_bytes){.data = items, .size = count * width}, count, width);
}

tauto_flat_ref tauto_flat_add_block(tauto_flat_builder *b, tauto_bytes bytes) {
  return add_counted(b, bytes, bytes.size, TAUTO_FLAT_ALIGNMENT);
}

tauto_flat_ref tauto_flat_add_list(tauto_flat_builder *b, const tauto_flat_ref *tables, size_t count) {
  for (size_t i = count; i-- > 0;) prepend_offset(b, tables[i]);
  return prepend_number(b, count, OFFSET);
}

tauto_flat_ref tauto_flat_add_string(tauto_flat_builder *b, const char *string) {
  if (!string) return 0;
  size_t length = strlen(string);
  return add_counted(b, (tauto_bytes){.data = (const unsigned char *)string, .size = length + 1}, length, 1);
}

tauto_status tauto_flat_finish(tauto_flat_builder *b, tauto_flat_ref root, const char *identifier, tauto_bytes *head) {
  align_for(b, OFFSET + IDENTIFIER, TAUTO_FLAT_ALIGNMENT);
  prepend(b, identifier, IDENTIFIER);
  prepend_offset(b, root);
  TAUTO_NEED_MEMORY(!b->failed);
  TAUTO_REQUIRE(front(b) < TAUTO_FLAT_LIMIT, TAUTO_UNSUPPORTED, "a FlatBuffer cannot hold more than 2 GB");
  *head = (tauto_bytes){.data = address_of(b, front(b)), .size = b->size};
  return TAUTO_OK;
}

void tauto_flat_builder_free(tauto_flat_builder *b) {
  tauto_free(b->memory);
  tauto_map_free(&b->layouts);
}
