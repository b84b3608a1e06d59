/* Arenas: many small allocations that are freed together. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum { SMALLEST_CHUNK = 2048, LARGEST_CHUNK = 32768, ARENA_ALIGNMENT = 16 };

struct tauto_chunk {
  struct tauto_chunk *next;
  tauto_blob *blob; /* if it lies in one */
  _Alignas(ARENA_ALIGNMENT) char bytes[];
};

/* The chunks of a large arena lie in huge pages, which cost far less to touch for the first time. An arena with
 * only a few allocations takes no lock, which the child that reads HDF5 relies on. */
static struct tauto_chunk *new_chunk(size_t bytes, bool in_huge_pages) {
  size_t size = sizeof(struct tauto_chunk) + bytes;
  if (!in_huge_pages) return tauto_alloc(1, size);
  tauto_blob *blob = tauto_blob_new(size);
  if (!blob) return NULL;
  struct tauto_chunk *chunk = memset(tauto_blob_data(blob), 0, size);
  chunk->blob = blob;
  return chunk;
}

void *tauto_arena_alloc(tauto_arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (!tauto_mul_size(count, size, &bytes) || bytes > SIZE_MAX / 2) return NULL;
  if (!TAUTO_BLOCKS_ARE_EXACT) bytes = tauto_round_up(bytes ? bytes : 1, ARENA_ALIGNMENT);
  if (TAUTO_BLOCKS_ARE_EXACT || bytes > arena->left) {
    /* Chunks start small, as every branch and loop body has an arena. */
    size_t next_size = tauto_min_size(tauto_max_size(2 * arena->chunk_size, SMALLEST_CHUNK), LARGEST_CHUNK);
    bool alone = TAUTO_BLOCKS_ARE_EXACT || bytes > next_size / 2;
    struct tauto_chunk *chunk = new_chunk(alone ? bytes : next_size, !alone && next_size == LARGEST_CHUNK);
    if (!chunk) return NULL;
    arena->size += alone ? bytes : next_size;
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    if (alone) return chunk->bytes;
    arena->next = chunk->bytes;
    arena->left = arena->chunk_size = next_size;
  }
  arena->next += bytes;
  arena->left -= bytes;
  return arena->next - bytes;
}

void *tauto_arena_copy(tauto_arena *arena, const void *items, size_t count, size_t size) {
  void *copy = tauto_arena_alloc(arena, count, size);
  if (copy && count && size) memcpy(copy, items, count * size);
  return copy;
}

char *tauto_arena_string(tauto_arena *arena, const char *string) {
  return string ? tauto_arena_copy(arena, string, strlen(string) + 1, 1) : NULL;
}

char *tauto_arena_format(tauto_arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *string = length < 0 ? NULL : tauto_arena_alloc(arena, (size_t)length + 1, 1);
  if (!string) return NULL;
  va_start(arguments, format);
  vsnprintf(string, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return string;
}

void tauto_arena_free(tauto_arena *arena) {
  while (arena->chunks) {
    struct tauto_chunk *chunk = arena->chunks;
    arena->chunks = chunk->next;
    if (chunk->blob)
      tauto_blob_release(chunk->blob);
    else
      tauto_free(chunk);
  }
  *arena = (tauto_arena){0};
}
