/* All of the library's own allocation. Every function returns NULL or false when memory runs out. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { TAUTO_CACHE_LINE = 64 };

/* AddressSanitizer only sees the ends of blocks on the heap, so for it each allocation gets one of its exact size. */
#ifdef TAUTO_GUARDED
enum { TAUTO_BLOCKS_ARE_EXACT = true };
#else
enum { TAUTO_BLOCKS_ARE_EXACT = false };
#endif

/* Memory that is kept only to save time. All caches are emptied before an allocation fails for the limit. */
typedef struct tauto_cache {
  void (*empty)(void *context); /* from any thread that allocates, so it must wait for no lock under which one does */
  void *context;
  struct tauto_cache *next, **link;
} tauto_cache;

void tauto_cache_register(tauto_cache *cache, void (*empty)(void *context), void *context);
/* Accepts a zeroed cache. */
void tauto_cache_unregister(tauto_cache *cache);

/* Returns how many of this thread's allocations have failed. */
size_t tauto_shortages(void);

/* What tauto_limit_memory still allows, for those who let another library allocate. */
size_t tauto_memory_left(void);

/* Zeroed memory for `count` items. */
void *tauto_alloc(size_t count, size_t size);
void tauto_free(void *memory);

/* A growable array: `TAUTO_LIST(int) list = {0};`, then TAUTO_PUSH, and tauto_free(list.items) at the end. */
#define TAUTO_LIST(type) \
  struct {               \
    type *items;         \
    size_t count, room;  \
  }
#define TAUTO_PUSH(list, item)                                                                     \
  (tauto_reserve(&(list).items, &(list).room, (list).count + 1, sizeof(__typeof__(*(list).items))) \
       ? ((list).items[(list).count++] = (item), true)                                             \
       : false)

/* `items_pointer` is the address of the array's pointer. */
bool tauto_reserve(void *items_pointer, size_t *room, size_t needed, size_t size);

/* Many small zeroed allocations that are freed together. */
typedef struct tauto_arena {
  struct tauto_chunk *chunks;
  char *next;
  size_t left, chunk_size;
  size_t size; /* of all chunks */
} tauto_arena;

void *tauto_arena_alloc(tauto_arena *arena, size_t count, size_t size);
void *tauto_arena_copy(tauto_arena *arena, const void *items, size_t count, size_t size);
/* NULL stays NULL. */
char *tauto_arena_string(tauto_arena *arena, const char *string);
char *tauto_arena_format(tauto_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void tauto_arena_free(tauto_arena *arena);

/* Shared bytes, aligned to a cache line and not zeroed. The header lies in the line before them. */
typedef struct tauto_blob {
  atomic_size_t references;
  size_t size;
  struct tauto_blob_pool *pool; /* where it goes when the last reference is dropped, if not back to the system */
  void (*finish)(struct tauto_blob *blob); /* if set, lets go of what the bytes refer to before they are freed */
} tauto_blob;

tauto_blob *tauto_blob_new(size_t size);
static inline void *tauto_blob_data(tauto_blob *blob) { return (char *)blob + TAUTO_CACHE_LINE; }
static inline tauto_blob *tauto_blob_of(void *data) { return (tauto_blob *)((char *)data - TAUTO_CACHE_LINE); }
/* Both accept NULL. */
tauto_blob *tauto_blob_retain(tauto_blob *blob);
void tauto_blob_release(tauto_blob *blob);
/* For a blob, or NULL, that nothing refers to. */
void tauto_blob_destroy(tauto_blob *blob);

/* Keeps released blobs for reuse, since touching fresh pages costs far more than filling used ones. Thread-safe. */
typedef struct tauto_blob_pool tauto_blob_pool;

tauto_blob_pool *tauto_blob_pool_new(size_t most_blobs);
tauto_blob *tauto_blob_pool_take(tauto_blob_pool *pool, size_t size);
/* Marks the start of a piece of work that may be repeated, such as a run. A repetition allocates nothing. */
void tauto_blob_pool_begin_round(tauto_blob_pool *pool);
/* Blobs that are still out stay valid. */
void tauto_blob_pool_close(tauto_blob_pool *pool);
