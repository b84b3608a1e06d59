#include "engine/engine.h"

#include <pthread.h>

#include "base/cpu.h"
#include "engine/plan.h"
#include "engine/prepare.h"
#include "passes/passes.h"

enum { CACHED_PLANS = 8, SPARE_BLOBS = 6 };

/* The most recently used first. */
typedef struct {
  tauto_plan *plans[CACHED_PLANS];
} plan_cache;

struct tauto_engine {
  tauto_graph *graph;
  tauto_device device;
  tauto_packed packed;
  tauto_segments segments;
  tauto_stock *stock;
  pthread_mutex_t lock;
  plan_cache *caches; /* one for each segment */
};

static tauto_status set_up(tauto_engine *e, const tauto_graph *graph, const tauto_engine_options *options) {
  const tauto_isa *isa;
  TAUTO_TRY(tauto_isa_find(options->isa, &isa));
  int threads = options->threads ? options->threads : (int)tauto_min(tauto_cpu_count(), TAUTO_MAX_THREADS);
  TAUTO_TRY(tauto_graph_copy(graph, NULL, &e->graph));
  tauto_graph_prune_all(e->graph);
  if (options->mode == TAUTO_RUN_WIDE) TAUTO_TRY(tauto_widen(e->graph));
  if (options->mode == TAUTO_RUN_KERNELS) {
    e->device.isa = isa;
    TAUTO_TRY(tauto_threads_new(threads, &e->device.threads));
    TAUTO_TRY(tauto_prepare(e->graph, e->device, &e->packed));
  }
  TAUTO_TRY(tauto_segments_find(e->graph, &e->segments));
  TAUTO_NEED_MEMORY(e->caches = tauto_alloc(e->segments.list.count, sizeof *e->caches));
  /* Room for the tensors of two runs, since callers often hold one run's outputs during the next. */
  size_t each_run = e->segments.slot_count - e->graph->inputs.count + e->segments.list.count;
  TAUTO_NEED_MEMORY(e->stock = tauto_stock_new(2 * each_run + SPARE_BLOBS));
  return TAUTO_OK;
}

tauto_status tauto_engine_new(const tauto_graph *graph, const tauto_engine_options *options, tauto_engine **engine) {
  tauto_engine *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  pthread_mutex_init(&made->lock, NULL);
  uint64_t float_mode = tauto_float_mode_enter();
  tauto_status status = set_up(made, graph, options);
  tauto_float_mode_leave(float_mode);
  if (status == TAUTO_OK)
    *engine = made;
  else
    tauto_engine_free(made);
  return status;
}

void tauto_engine_free(tauto_engine *engine) {
  if (!engine) return;
  for (size_t i = 0; engine->caches && i < engine->segments.list.count; i++)
    for (int j = 0; j < CACHED_PLANS; j++) tauto_plan_release(engine->caches[i].plans[j]);
  tauto_free(engine->caches);
  tauto_stock_close(engine->stock);
  tauto_segments_free(&engine->segments);
  tauto_packed_free(&engine->packed);
  tauto_threads_free(engine->device.threads);
  tauto_graph_free(engine->graph);
  pthread_mutex_destroy(&engine->lock);
  tauto_free(engine);
}

const char *tauto_engine_isa(const tauto_engine *engine) {
  return engine->device.isa ? engine->device.isa->name : "reference";
}
int tauto_engine_threads(const tauto_engine *engine) { return tauto_threads_count(engine->device.threads); }

/* Gives the caller a reference of its own, since another thread may evict the plan while it runs. */
static tauto_status find_plan(tauto_engine *e, size_t segment, const tauto_tensor *slots, tauto_plan **plan) {
  tauto_plan **plans = e->caches[segment].plans;
  int at = 0;
  while (at < CACHED_PLANS && plans[at] && !tauto_plan_suits(plans[at], slots)) at++;
  if (at < CACHED_PLANS && plans[at]) {
    *plan = plans[at];
  } else {
    TAUTO_TRY(tauto_plan_new(e->graph, &e->segments, segment, e->device, slots, plan));
    if (at == CACHED_PLANS) tauto_plan_release(plans[--at]);
  }
  memmove(plans + 1, plans, (size_t)at * sizeof(tauto_plan *));
  plans[0] = *plan;
  (*plan)->references++;
  return TAUTO_OK;
}

static tauto_status run_segments(tauto_engine *e, tauto_tensor *slots, const tauto_observer *observer) {
  for (size_t segment = 0; segment < e->segments.list.count; segment++) {
    tauto_plan *plan = NULL;
    pthread_mutex_lock(&e->lock);
    tauto_status status = find_plan(e, segment, slots, &plan);
    pthread_mutex_unlock(&e->lock);
    TAUTO_TRY(status);
    status = tauto_plan_run(plan, slots, e->stock, observer);
    tauto_plan_release(plan);
    TAUTO_TRY(status);
  }
  return TAUTO_OK;
}

tauto_status tauto_engine_run(tauto_engine *engine, const tauto_tensor *inputs, tauto_tensor *outputs,
                              const tauto_observer *observer) {
  size_t input_count = engine->graph->inputs.count, slot_count = engine->segments.slot_count;
  tauto_blob *blob = tauto_stock_take(engine->stock, slot_count * sizeof(tauto_tensor));
  TAUTO_NEED_MEMORY(blob);
  tauto_tensor *slots = tauto_blob_data(blob);
  for (size_t i = 0; i < slot_count; i++) slots[i] = i < input_count ? inputs[i] : (tauto_tensor){0};
  uint64_t float_mode = tauto_float_mode_enter();
  tauto_status status = run_segments(engine, slots, observer);
  tauto_float_mode_leave(float_mode);
  for (int i = 0; status == TAUTO_OK && i < engine->graph->results->in_count; i++)
    outputs[i] = tauto_tensor_share(&slots[input_count + (size_t)i]);
  for (size_t i = input_count; i < slot_count; i++) tauto_tensor_release(&slots[i]);
  tauto_blob_release(blob);
  return status;
}
