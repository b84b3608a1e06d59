/* The plans of one segment. Threads may share a cache. Its lock is held only to compare and to move pointers: nothing
 * is planned, run, allocated or freed under it.
 *
 * Many sizes never come again. So the first plan for a size is only on trial, and later ones take its memory. A size
 * that has to be planned a second time keeps its plan for as long as the budget allows. */
#pragma once

#include "base/os/lock.h"
#include "engine/core/plan.h"

enum {
  TAUTO_PLAN_BUDGET = 16 << 20, /* the bytes of all of an engine's cached plans */
  TAUTO_FEWEST_PLANS = 4,       /* a segment may keep this many even beyond that */
  TAUTO_PLANS_ON_TRIAL = 8,
  TAUTO_PLAN_CHAINS = 32,
  TAUTO_SIZE_MARKS = 8192
};

/* It holds a reference to each plan. */
typedef struct tauto_plan_cache {
  tauto_mutex lock;
  atomic_size_t *spent; /* of the budget, which it shares with the other segments */
  size_t count;
  uint64_t random;
  tauto_plan *chains[TAUTO_PLAN_CHAINS];      /* by the hash of the key, the most recently used first */
  tauto_plan *on_trial[TAUTO_PLANS_ON_TRIAL]; /* some of those, or NULL */
  size_t trials;                              /* so far */
  uint64_t marks[TAUTO_SIZE_MARKS / 64];      /* a bit for each hash that has had a trial lately */
} tauto_plan_cache;

/* Sets up a zeroed cache. `spent` starts at zero, and must outlive it. */
void tauto_plan_cache_init(tauto_plan_cache *cache, atomic_size_t *spent);
/* Releases the plans and the lock. */
void tauto_plan_cache_free(tauto_plan_cache *cache);

/* Returns a new reference to the segment's plan for the inputs in `slots`, or NULL if there is none. */
tauto_plan *tauto_plan_cache_find(tauto_plan_cache *cache, const tauto_segment *segment, const tauto_tensor *slots);
/* Keeps a plan that was made for `slots`, unless another thread has added one for them meanwhile, and evicts others to
 * make room. The caller keeps its own reference. */
void tauto_plan_cache_add(tauto_plan_cache *cache, tauto_plan *plan, const tauto_tensor *slots);
/* Releases the plans, and says whether there were any. Those that are running last until their runs end. */
bool tauto_plan_cache_clear(tauto_plan_cache *cache);
