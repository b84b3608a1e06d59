/* Pools of idle blobs, and the releasing of blobs into them. */
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/os/lock.h"

/* Less than this is not worth giving back. */
enum { SPARE_BYTES = 1 << 20 };
/* A blob that grows gets this part of its size in reserve. */
enum { GROWTH_DIVISOR = 8 };

/* Small blobs come and go several times in each iteration of a Loop, so some wait on shelves that need no lock. A shelf
 * has blobs of one size, a power of two of cache lines. To the rest of the pool they are still out. */
enum { SHELVES = 7, SHELF_ROOM = 8, LARGEST_SHELVED = TAUTO_CACHE_LINE << (SHELVES - 1) };
/* It fills the shelves of a closed pool. */
static tauto_blob no_room;

typedef struct {
  tauto_blob *blob;
  size_t round; /* in which it was released */
} idle_blob;

struct tauto_blob_pool {
  tauto_cache cache;
  tauto_mutex lock;
  size_t users; /* the owner, and every blob that is out */
  size_t count, most;
  size_t idle_bytes, lent_bytes, most_lent_bytes;
  atomic_size_t round;
  _Atomic(tauto_blob *) shelves[SHELVES][SHELF_ROOM];
  idle_blob idle[]; /* the oldest first */
};

static tauto_blob *remove_idle(tauto_blob_pool *pool, size_t at) {
  tauto_blob *blob = pool->idle[at].blob;
  memmove(pool->idle + at, pool->idle + at + 1, (--pool->count - at) * sizeof *pool->idle);
  pool->idle_bytes -= blob->size;
  return blob;
}

static void destroy_idle(tauto_blob_pool *pool) {
  while (pool->count) tauto_blob_destroy(remove_idle(pool, pool->count - 1));
}

static void empty(void *context) {
  tauto_blob_pool *pool = context;
  tauto_lock(&pool->lock);
  destroy_idle(pool);
  tauto_unlock(&pool->lock);
}

tauto_blob_pool *tauto_blob_pool_new(size_t most_blobs) {
  tauto_blob_pool *pool = tauto_alloc(1, sizeof *pool + most_blobs * sizeof *pool->idle);
  if (!pool) return NULL;
  tauto_mutex_init(&pool->lock);
  pool->users = 1;
  pool->most = most_blobs;
  tauto_cache_register(&pool->cache, empty, pool);
  return pool;
}

static void leave_and_unlock(tauto_blob_pool *pool) {
  bool last = --pool->users == 0;
  tauto_unlock(&pool->lock);
  if (!last) return;
  tauto_mutex_destroy(&pool->lock);
  tauto_free(pool);
}

void tauto_blob_pool_begin_round(tauto_blob_pool *pool) {
  atomic_fetch_add_explicit(&pool->round, 1, memory_order_relaxed);
}

/* A blob that is much too large stays for those who need it. */
static bool serves(size_t held, size_t size) {
  return held >= size && (TAUTO_BLOCKS_ARE_EXACT || size <= LARGEST_SHELVED ? held : held / 2) <= size;
}

static tauto_blob *take_idle(tauto_blob_pool *pool, size_t size) {
  size_t best = pool->count;
  for (size_t i = 0; i < pool->count; i++) {
    size_t held = pool->idle[i].blob->size;
    if (serves(held, size) && (best == pool->count || held <= pool->idle[best].blob->size)) best = i;
  }
  return best < pool->count ? remove_idle(pool, best) : NULL;
}

/* A new blob takes the place of one from an earlier round whose work it can do, so rising sizes leave nothing behind.
 * Whatever the sizes, the pool stays within twice the most that was out at one time. It returns the size to allocate,
 * which is larger for a blob that has grown, as that may well go on. */
static size_t make_room(tauto_blob_pool *pool, size_t size) {
  size_t outgrown = pool->count;
  for (size_t i = 0; i < pool->count; i++) {
    size_t held = pool->idle[i].blob->size;
    if (pool->idle[i].round != pool->round && serves(size, held) &&
        (outgrown == pool->count || held > pool->idle[outgrown].blob->size))
      outgrown = i;
  }
  if (outgrown < pool->count) {
    tauto_blob_destroy(remove_idle(pool, outgrown));
    if (!TAUTO_BLOCKS_ARE_EXACT && size > LARGEST_SHELVED && size < tauto_memory_left() / 2)
      size += size / GROWTH_DIVISOR;
  }
  size_t lent = pool->lent_bytes + size, allowed = 2 * tauto_max_size(pool->most_lent_bytes, lent) + SPARE_BYTES;
  while (pool->count && lent + pool->idle_bytes > allowed) tauto_blob_destroy(remove_idle(pool, 0));
  return size;
}

static bool is_shelved(size_t size) { return size <= LARGEST_SHELVED && !TAUTO_BLOCKS_ARE_EXACT; }

static int shelf_for(size_t size) {
  int shelf = 0;
  while ((size_t)TAUTO_CACHE_LINE << shelf < size) shelf++;
  return shelf;
}

static tauto_blob *take_from_shelf(_Atomic(tauto_blob *) *shelf) {
  for (int i = 0; i < SHELF_ROOM; i++) {
    tauto_blob *blob = shelf[i] ? atomic_exchange(&shelf[i], NULL) : NULL;
    if (!blob) continue;
    atomic_store_explicit(&blob->references, 1, memory_order_relaxed);
    return blob;
  }
  return NULL;
}

/* Once the blob is there, another thread may close and free the pool. */
static bool put_on_shelf(_Atomic(tauto_blob *) *shelf, tauto_blob *blob) {
  for (int i = 0; i < SHELF_ROOM; i++)
    if (!shelf[i] && atomic_compare_exchange_strong(&shelf[i], &(tauto_blob *){NULL}, blob)) return true;
  return false;
}

static tauto_blob *take_under_lock(tauto_blob_pool *pool, size_t size) {
  tauto_lock(&pool->lock);
  tauto_blob *blob = take_idle(pool, size);
  if (!blob) {
    size = make_room(pool, size);
    tauto_unlock(&pool->lock); /* an allocation may empty this very pool */
    if (!(blob = tauto_blob_new(size))) return NULL;
    tauto_lock(&pool->lock);
  }
  atomic_store(&blob->references, 1);
  blob->pool = pool;
  pool->users++;
  pool->lent_bytes += blob->size;
  pool->most_lent_bytes = tauto_max_size(pool->most_lent_bytes, pool->lent_bytes);
  tauto_unlock(&pool->lock);
  return blob;
}

tauto_blob *tauto_blob_pool_take(tauto_blob_pool *pool, size_t size) {
  if (!is_shelved(size)) return take_under_lock(pool, size);
  int shelf = shelf_for(size);
  tauto_blob *blob = take_from_shelf(pool->shelves[shelf]);
  return blob ? blob : take_under_lock(pool, (size_t)TAUTO_CACHE_LINE << shelf);
}

/* Gives the blob for which there is no room, if any. */
static tauto_blob *take_back(tauto_blob_pool *pool, tauto_blob *blob) {
  tauto_lock(&pool->lock);
  pool->lent_bytes -= blob->size;
  tauto_blob *evicted = !pool->most ? blob : pool->count == pool->most ? remove_idle(pool, 0) : NULL;
  if (pool->most) {
    pool->idle[pool->count++] = (idle_blob){.blob = blob, .round = pool->round};
    pool->idle_bytes += blob->size;
  }
  leave_and_unlock(pool);
  return evicted;
}

void tauto_blob_pool_close(tauto_blob_pool *pool) {
  if (!pool) return;
  tauto_cache_unregister(&pool->cache);
  for (int shelf = 0; shelf < SHELVES; shelf++)
    for (int i = 0; i < SHELF_ROOM; i++) {
      tauto_blob *blob = atomic_exchange(&pool->shelves[shelf][i], &no_room);
      if (blob) tauto_blob_destroy(take_back(pool, blob));
    }
  tauto_lock(&pool->lock);
  destroy_idle(pool);
  pool->most = 0;
  leave_and_unlock(pool);
}

void tauto_blob_release(tauto_blob *blob) {
  if (!blob) return;
  /* Nobody can share a blob with its only owner meanwhile, which spares that case a locked instruction. */
  if (atomic_load_explicit(&blob->references, memory_order_acquire) > 1 &&
      atomic_fetch_sub_explicit(&blob->references, 1, memory_order_acq_rel) > 1)
    return;
  if (blob->pool && is_shelved(blob->size) && put_on_shelf(blob->pool->shelves[shelf_for(blob->size)], blob)) return;
  tauto_blob_destroy(blob->pool ? take_back(blob->pool, blob) : blob);
}
