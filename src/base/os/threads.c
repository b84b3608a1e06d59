#include "base/os/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/os/clock.h"
#include "base/os/cpu.h"

/* Long enough to bridge the gap between two nodes or two runs in a row. */
static const double spin_seconds = 500e-6;

/* Each worker starts on its own share of a loop, which keeps neighbouring data in one cache, then helps the others. */
typedef struct {
  _Alignas(TAUTO_CACHE_LINE) _Atomic int64_t next;
  int64_t end;
  pthread_t thread;
  tauto_threads *pool;
} worker;

struct tauto_threads {
  int count, started;
  unsigned forks_at_start;
  pthread_mutex_t lock;
  pthread_cond_t wake;
  atomic_bool stopping;
  /* A cache line takes up to 100 ns to move between cores. So all that a worker must learn of a loop lies in the one
   * that it watches, and what only callers write lies in another. */
  _Alignas(TAUTO_CACHE_LINE) atomic_bool claimed;
  /* Odd while a loop is open to workers. A worker that is late finds it closed, so nobody waits for a sleeper. */
  _Alignas(TAUTO_CACHE_LINE) atomic_uint round;
  atomic_int inside, asleep;
  tauto_task *task;
  _Atomic(const void *) context; /* a worker fetches it ahead, before it knows that the loop is still open */
  worker workers[];
};

static atomic_uint forks;
static void count_fork(void) { forks++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

static void abandon(tauto_threads *pool) {
  for (int i = 0; i < pool->count; i++) pool->workers[i].next = pool->workers[i].end;
}

static void work(tauto_threads *pool, int self, tauto_task *task, const void *context) {
  for (int i = 0; i < pool->count; i++) {
    worker *share = &pool->workers[(self + i) % pool->count];
    while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
      int64_t index = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
      if (index < share->end) task(context, index, self);
      if (self == 0 && tauto_interrupt_abandons()) abandon(pool);
    }
  }
}

static void wait_for_change(tauto_threads *pool, unsigned seen) {
  double give_up = tauto_now() + spin_seconds;
  for (unsigned spins = 1; pool->round == seen; spins++) {
    tauto_cpu_relax();
    if (spins % 64 != 0 || tauto_now() < give_up) continue;
    pthread_mutex_lock(&pool->lock);
    pool->asleep++;
    while (pool->round == seen) pthread_cond_wait(&pool->wake, &pool->lock);
    pool->asleep--;
    pthread_mutex_unlock(&pool->lock);
  }
}

static void *serve(void *argument) {
  worker *self = argument;
  tauto_threads *pool = self->pool;
  tauto_float_mode_enter();
  for (unsigned round = 0; !pool->stopping;) {
    wait_for_change(pool, round);
    round = pool->round;
    if (round % 2 == 0) continue;
    __builtin_prefetch(self, 1);
    __builtin_prefetch(atomic_load_explicit(&pool->context, memory_order_relaxed));
    pool->inside++;
    if (pool->round == round) work(pool, (int)(self - pool->workers), pool->task, pool->context);
    pool->inside--;
  }
  return NULL;
}

static void announce(tauto_threads *pool, unsigned step) {
  pool->round += step;
  if (!pool->asleep) return;
  pthread_mutex_lock(&pool->lock);
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&pool->lock);
}

void tauto_parallel_for(tauto_threads *pool, int64_t count, tauto_task *task, const void *context) {
  if (!pool || pool->count == 1 || count <= 1 || pool->forks_at_start != forks ||
      atomic_exchange(&pool->claimed, true)) {
    for (int64_t index = 0; index < count && !(index && tauto_interrupt_abandons()); index++) task(context, index, 0);
    return;
  }
  for (int i = 0; i < pool->count; i++) {
    atomic_store_explicit(&pool->workers[i].next, count * i / pool->count, memory_order_relaxed);
    pool->workers[i].end = count * (i + 1) / pool->count;
  }
  pool->task = task;
  atomic_store_explicit(&pool->context, context, memory_order_relaxed);
  announce(pool, 1);
  work(pool, 0, task, context);
  pool->round++;
  for (unsigned spins = 1; pool->inside; spins++) {
    tauto_cpu_relax();
    if (spins % 1024 == 0) sched_yield(); /* with more threads than processors, the worker may need this one */
  }
  pool->claimed = false;
}

int tauto_threads_wanted(int option) { return option ? option : (int)tauto_min(tauto_cpu_count(), TAUTO_MAX_THREADS); }

tauto_status tauto_threads_new(int count, tauto_threads **threads) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  TAUTO_REQUIRE(count >= 1 && count <= TAUTO_MAX_THREADS, TAUTO_BAD_ARGUMENT,
                "the thread count is %d, but must be between 1 and %d", count, TAUTO_MAX_THREADS);
  pthread_once(&once, watch_forks);
  tauto_blob *blob = tauto_blob_new(sizeof(tauto_threads) + (size_t)count * sizeof(worker));
  TAUTO_NEED_MEMORY(blob);
  tauto_threads *pool = memset(tauto_blob_data(blob), 0, blob->size);
  pool->count = count;
  pool->forks_at_start = forks;
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->wake, NULL);

  sigset_t all, callers; /* signals belong to the host's own threads */
  sigfillset(&all);
  sigdelset(&all, SIGBUS); /* but this one goes to the thread that read a truncated file */
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  int failure = 0;
  while (!failure && pool->started + 1 < count) {
    worker *next = &pool->workers[pool->started + 1];
    next->pool = pool;
    failure = pthread_create(&next->thread, NULL, serve, next);
    pool->started += !failure;
  }
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
  if (failure) {
    tauto_threads_free(pool);
    return tauto_fail(TAUTO_NO_MEMORY, "cannot start %d threads: %s", count, strerror(failure));
  }
  *threads = pool;
  return TAUTO_OK;
}

void tauto_threads_free(tauto_threads *pool) {
  if (!pool) return;
  if (pool->forks_at_start == forks) {
    pool->stopping = true;
    announce(pool, 2);
    for (int i = 1; i <= pool->started; i++) pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
  }
  tauto_blob_release(tauto_blob_of(pool));
}

int tauto_threads_count(const tauto_threads *pool) { return pool ? pool->count : 1; }
