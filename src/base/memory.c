#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/os/lock.h"
#include "base/os/pages.h"
#include "base/page_heap.h"
#include "tauto.h"

/* No system that tauto runs on has larger ordinary pages. */
enum { PAGE = 65536 };

/* No machine holds this much, and below it no rounding of a size can overflow. */
static const size_t largest_block = (size_t)1 << 46;

static atomic_size_t limit, in_use;

void tauto_limit_memory(size_t bytes) { limit = tauto_min_size(bytes, largest_block); }

/* Linux lends more than it or a container has, and kills the process that takes it up on that. */
static size_t current_limit(void) {
  size_t unset = 0;
  if (!limit) atomic_compare_exchange_strong(&limit, &unset, tauto_min_size(tauto_system_memory(), largest_block));
  return unset ? unset : limit;
}

size_t tauto_memory_left(void) {
  size_t most = current_limit();
  return most - tauto_min_size(atomic_load_explicit(&in_use, memory_order_relaxed), most);
}

static tauto_mutex caches_lock = TAUTO_MUTEX_INIT;
static tauto_cache *caches;

void tauto_cache_register(tauto_cache *cache, void (*empty)(void *context), void *context) {
  tauto_lock(&caches_lock);
  *cache = (tauto_cache){.empty = empty, .context = context, .next = caches, .link = &caches};
  if (caches) caches->link = &cache->next;
  caches = cache;
  tauto_unlock(&caches_lock);
}

void tauto_cache_unregister(tauto_cache *cache) {
  if (!cache->empty) return;
  tauto_lock(&caches_lock);
  *cache->link = cache->next;
  if (cache->next) cache->next->link = cache->link;
  tauto_unlock(&caches_lock);
}

/* Whether that freed anything. */
static bool empty_caches(void) {
  size_t before = in_use;
  tauto_lock(&caches_lock);
  for (const tauto_cache *cache = caches; cache; cache = cache->next) cache->empty(cache->context);
  tauto_unlock(&caches_lock);
  return in_use < before;
}

static bool fits(size_t bytes) {
  if (bytes > tauto_memory_left() && bytes <= current_limit()) empty_caches();
  return bytes <= tauto_memory_left();
}

static _Thread_local size_t shortages;

size_t tauto_shortages(void) { return shortages; }

static void *refused(void) {
  shortages++;
  return NULL;
}

static void *counted(void *memory) {
  in_use += tauto_heap_size(memory);
  return memory ? memory : refused();
}

void *tauto_alloc(size_t count, size_t size) {
  size_t bytes;
  if (!tauto_mul_size(count, size, &bytes) || !fits(bytes)) return refused();
  return counted(calloc(1, bytes ? bytes : 1));
}

void tauto_free(void *memory) {
  in_use -= tauto_heap_size(memory);
  free(memory);
}

bool tauto_reserve(void *items_pointer, size_t *room, size_t needed, size_t size) {
  if (needed <= *room) return true;
  size_t wanted = tauto_max_size(needed, 2 * *room + 8), bytes;
  if (!tauto_mul_size(wanted, size, &bytes) || !fits(bytes)) return refused();
  void *items;
  memcpy(&items, items_pointer, sizeof items);
  size_t before = tauto_heap_size(items);
  items = counted(realloc(items, bytes ? bytes : 1));
  if (!items) return false;
  in_use -= before;
  memcpy(items_pointer, &items, sizeof items);
  *room = wanted;
  return true;
}

/* Returns the bytes of a blob in huge pages, with its header; or 0 if it belongs on the C library's heap. */
static size_t paged_size(size_t size) {
  size_t whole = tauto_round_up(size, TAUTO_CACHE_LINE) + TAUTO_CACHE_LINE;
  if (TAUTO_BLOCKS_ARE_EXACT || whole < TAUTO_PAGE_HEAP_LEAST) return 0;
  return whole <= TAUTO_PAGE_HEAP_MOST ? whole : tauto_round_up(whole, PAGE);
}

static void *take_pages(size_t length) {
  void *pages = length <= TAUTO_PAGE_HEAP_MOST ? tauto_page_heap_take(length) : tauto_pages_map(length);
  if (pages) in_use += length;
  return pages;
}

tauto_blob *tauto_blob_new(size_t size) {
  if (!fits(size)) return refused();
  size_t paged = paged_size(size);
  void *memory =
      paged ? take_pages(paged) : counted(tauto_heap_alloc_aligned(TAUTO_CACHE_LINE, size + TAUTO_CACHE_LINE));
  if (paged && !memory && empty_caches()) memory = take_pages(paged); /* the system may have a limit of its own */
  if (!memory) return refused();
  *(tauto_blob *)memory = (tauto_blob){.references = 1, .size = size};
  return memory;
}

void tauto_blob_destroy(tauto_blob *blob) {
  if (!blob) return;
  if (blob->finish) blob->finish(blob);
  size_t paged = paged_size(blob->size);
  in_use -= paged;
  if (!paged)
    tauto_free(blob);
  else if (paged <= TAUTO_PAGE_HEAP_MOST)
    tauto_page_heap_give(blob, paged);
  else
    tauto_pages_unmap(blob, paged);
}

tauto_blob *tauto_blob_retain(tauto_blob *blob) {
  if (blob) atomic_fetch_add_explicit(&blob->references, 1, memory_order_relaxed);
  return blob;
}
