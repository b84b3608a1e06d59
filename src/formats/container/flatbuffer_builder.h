/* Builds a FlatBuffer, without a schema. Offsets point forwards, so it grows from its end and a table's parts are added
 * before the table. The first failure sticks, and tauto_flat_finish reports it. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/os/file.h"

/* Offsets are signed 32-bit numbers, so a FlatBuffer is smaller than this. */
#define TAUTO_FLAT_LIMIT ((size_t)1 << 31)
/* A finished buffer's size is a multiple of this, and so is the position of each block of bytes in it. */
enum { TAUTO_FLAT_ALIGNMENT = 16 };

/* Something that has been added, by its distance from the end of the buffer. It is never 0. */
typedef size_t tauto_flat_ref;

/* It starts zeroed, but for `tail`. */
typedef struct tauto_flat_builder {
  size_t tail; /* So many bytes, a multiple of the alignment, end the buffer. The caller keeps and writes them. */
  unsigned char *memory; /* Its last `size` bytes are what has been built. */
  size_t size, room;
  tauto_map layouts; /* Tables that have the same fields share the list of their positions. */
  bool failed;
} tauto_flat_builder;

/* One field of a table. It is absent if its width is 0. */
typedef struct tauto_flat_field {
  size_t width;
  uint64_t bits;
  bool is_ref;
} tauto_flat_field;

/* A number that is absent if it is 0, which is what most fields default to. */
static inline tauto_flat_field tauto_flat_number(size_t width, int64_t number) {
  return (tauto_flat_field){.width = number ? width : 0, .bits = (uint64_t)number};
}
/* An offset that is absent if `ref` is 0. */
static inline tauto_flat_field tauto_flat_link(tauto_flat_ref ref) {
  return (tauto_flat_field){.width = ref ? sizeof(uint32_t) : 0, .bits = ref, .is_ref = true};
}

/* Adds a table of at most 16 fields, in the order of their numbers. */
tauto_flat_ref tauto_flat_add_table(tauto_flat_builder *builder, const tauto_flat_field *fields, size_t count);
/* The same from initialisers such as [NAME] = tauto_flat_link(name), none of which may add anything. */
#define TAUTO_FLAT_TABLE(builder, ...)                                   \
  tauto_flat_add_table(builder, (const tauto_flat_field[]){__VA_ARGS__}, \
                       sizeof((const tauto_flat_field[]){__VA_ARGS__}) / sizeof(tauto_flat_field))
/* Adds a vector of numbers of `width` bytes. */
tauto_flat_ref tauto_flat_add_vector(tauto_flat_builder *builder, const void *items, size_t count, size_t width);
/* Adds a vector of bytes, at the buffer's full alignment. */
tauto_flat_ref tauto_flat_add_block(tauto_flat_builder *builder, tauto_bytes bytes);
/* Adds a vector of tables. */
tauto_flat_ref tauto_flat_add_list(tauto_flat_builder *builder, const tauto_flat_ref *tables, size_t count);
/* Adds a string. NULL gives 0. */
tauto_flat_ref tauto_flat_add_string(tauto_flat_builder *builder, const char *string);

/* Gives all of the buffer but its tail, in the builder's memory. The identifier has four characters. */
tauto_status tauto_flat_finish(tauto_flat_builder *builder, tauto_flat_ref root, const char *identifier,
                               tauto_bytes *head);
void tauto_flat_builder_free(tauto_flat_builder *builder);
