#include "engine/plan/cache.h"

#include "engine/plan/planning.h"

/* This keeps the chains short where plans are tiny. */
enum { MOST_PLANS = 16 * TAUTO_PLAN_CHAINS };
/* What a plan counts for at least if it holds memory on a device, which is not measured. */
enum { DEVICE_PLAN_SIZE = TAUTO_PLAN_BUDGET / 8 };

void tauto_plan_cache_init(tauto_plan_cache *cache, atomic_size_t *spent) {
  tauto_mutex_init(&cache->lock);
  cache->spent = spent;
}

void tauto_plan_cache_free(tauto_plan_cache *cache) {
  tauto_plan_cache_clear(cache);
  tauto_mutex_destroy(&cache->lock);
}

static uint64_t hash_of(const tauto_segment *segment, const tauto_tensor *slots) {
  const uint64_t odd = 0x9E3779B97F4A7C15;
  uint64_t hash = 0;
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const tauto_tensor *input = &slots[segment->inputs.items[i].slot];
    for (int axis = 0; axis < input->rank; axis++) hash = hash * odd + (uint64_t)input->dims[axis];
    if (segment->inputs.items[i].decides) hash = tauto_hash(hash, input->data, tauto_tensor_bytes(input));
  }
  return tauto_random_bits(&hash);
}

static size_t bytes_of(const tauto_plan *plan) {
  const tauto_graph *graph = plan->graph;
  size_t bytes = graph->arena.size + plan->steps.room * sizeof *plan->steps.items;
  for (size_t i = 0; i < graph->values.count; i++) {
    const tauto_value *value = graph->values.items[i];
    if (value->constant && !value->borrowed && value->constant->blob) bytes += tauto_tensor_bytes(value->constant);
  }
  return plan->backend_state ? tauto_max_size(bytes, DEVICE_PLAN_SIZE) : bytes;
}

static void push(tauto_plan **chain, tauto_plan *plan) {
  plan->cached.next = *chain;
  *chain = plan;
}

static tauto_plan *pop(tauto_plan **link) {
  tauto_plan *plan = *link;
  *link = plan->cached.next;
  return plan;
}

/* Needs the lock. The plan that it finds becomes the most recently used. */
static tauto_plan *find(tauto_plan_cache *cache, uint64_t hash, const tauto_tensor *slots) {
  tauto_plan **chain = &cache->chains[hash % TAUTO_PLAN_CHAINS], **link = chain;
  while (*link && ((*link)->cached.hash != hash || !tauto_plan_suits(*link, slots))) link = &(*link)->cached.next;
  if (!*link) return NULL;
  push(chain, pop(link));
  return *chain;
}

tauto_plan *tauto_plan_cache_find(tauto_plan_cache *cache, const tauto_segment *segment, const tauto_tensor *slots) {
  uint64_t hash = hash_of(segment, slots);
  tauto_lock(&cache->lock);
  tauto_plan *plan = find(cache, hash, slots);
  if (plan) plan->references++;
  tauto_unlock(&cache->lock);
  return plan;
}

/* These need the lock, and move plans to the chain `evicted`. */

static void evict(tauto_plan_cache *cache, const tauto_plan *plan, tauto_plan **evicted) {
  tauto_plan **link = &cache->chains[plan->cached.hash % TAUTO_PLAN_CHAINS];
  while (*link != plan) link = &(*link)->cached.next;
  for (int i = 0; i < TAUTO_PLANS_ON_TRIAL; i++)
    if (cache->on_trial[i] == plan) cache->on_trial[i] = NULL;
  cache->count--;
  *cache->spent -= plan->cached.bytes;
  push(evicted, pop(link));
}

/* Takes the last of a random chain. If the oldest of all went, sizes that come round in a circle too long for the cache
 * would never find a plan. */
static void evict_any(tauto_plan_cache *cache, tauto_plan **evicted) {
  uint64_t at = tauto_random_bits(&cache->random);
  while (!cache->chains[at % TAUTO_PLAN_CHAINS]) at++;
  const tauto_plan *plan = cache->chains[at % TAUTO_PLAN_CHAINS];
  while (plan->cached.next) plan = plan->cached.next;
  evict(cache, plan, evicted);
}

/* A size that is mistaken for another costs only memory. All are forgotten before that becomes likely. */
static void try_if_new(tauto_plan_cache *cache, tauto_plan *plan, tauto_plan **evicted) {
  uint64_t bit = plan->cached.hash / TAUTO_PLAN_CHAINS % TAUTO_SIZE_MARKS;
  if (cache->marks[bit / 64] >> bit % 64 & 1) return;
  if (++cache->trials % MOST_PLANS == 0) memset(cache->marks, 0, sizeof cache->marks);
  cache->marks[bit / 64] |= (uint64_t)1 << bit % 64;
  tauto_plan **oldest = &cache->on_trial[cache->trials % TAUTO_PLANS_ON_TRIAL];
  if (*oldest) evict(cache, *oldest, evicted);
  *oldest = plan;
}

static void release_all(tauto_plan *chain) {
  while (chain) tauto_plan_release(pop(&chain));
}

static bool has_room(const tauto_plan_cache *cache, size_t bytes) {
  return cache->count < TAUTO_FEWEST_PLANS || (cache->count < MOST_PLANS && *cache->spent + bytes <= TAUTO_PLAN_BUDGET);
}

void tauto_plan_cache_add(tauto_plan_cache *cache, tauto_plan *plan, const tauto_tensor *slots) {
  tauto_plan *evicted = NULL;
  plan->cached.hash = hash_of(plan->segment, slots);
  plan->cached.bytes = bytes_of(plan);
  tauto_lock(&cache->lock);
  if (!find(cache, plan->cached.hash, slots)) {
    try_if_new(cache, plan, &evicted);
    while (!has_room(cache, plan->cached.bytes)) evict_any(cache, &evicted);
    push(&cache->chains[plan->cached.hash % TAUTO_PLAN_CHAINS], plan);
    cache->count++;
    *cache->spent += plan->cached.bytes;
    plan->references++;
  }
  tauto_unlock(&cache->lock);
  release_all(evicted);
}

bool tauto_plan_cache_clear(tauto_plan_cache *cache) {
  tauto_plan *evicted = NULL;
  tauto_lock(&cache->lock);
  while (cache->count) evict_any(cache, &evicted);
  tauto_unlock(&cache->lock);
  bool any = evicted;
  release_all(evicted);
  return any;
}
