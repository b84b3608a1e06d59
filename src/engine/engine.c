#include "engine/engine.h"

#include "base/os/cpu.h"
#include "engine/cpu/backend.h"
#include "engine/gpu/backend.h"
#include "engine/prepare/mapped_weights.h"
#include "engine/prepare/prepare.h"
#include "engine/program.h"
#include "kernels/dispatch.h"
#include "ops/core/copy.h"
#include "ops/core/foreign.h"
#include "passes/lower/widen.h"

enum { SPARE_BLOBS = 6 };

struct tauto_engine {
  tauto_graph *graph;
  tauto_isa isa;
  const char *precision;
  tauto_threads *threads;
  tauto_weight_store weights;
  tauto_runtime runtime;
  tauto_program program;
  tauto_cache plans;
};

static void drop_plans(void *program) { tauto_program_drop_plans(program); }

static tauto_status open_backend(tauto_engine *e, const tauto_engine_options *options) {
  tauto_cpu cpu = {.isa = options->mode == TAUTO_RUN_KERNELS ? &e->isa : NULL, .threads = e->threads};
  if (cpu.isa && options->gpu) return tauto_gpu_backend_new(cpu, options->gpu, &e->runtime.backend);
  return tauto_cpu_backend_new(cpu, &e->runtime.backend);
}

static tauto_status set_up(tauto_engine *e, const tauto_engine_options *options) {
  TAUTO_TRY(tauto_isa_select(options->isa, &e->isa));
  if (options->microkernels) e->isa = *options->microkernels;
  e->precision = options->mode == TAUTO_RUN_WIDE ? "float64" : options->bfloat16 ? "bfloat16" : "float32";
  tauto_graph_prune_all(e->graph);
  TAUTO_TRY(tauto_threads_new(tauto_threads_wanted(options->threads), &e->threads));
  e->graph->threads = e->threads;
  TAUTO_TRY(open_backend(e, options));
  if (options->mode == TAUTO_RUN_WIDE) TAUTO_TRY(tauto_widen(e->graph));
  if (options->mode == TAUTO_RUN_KERNELS)
    TAUTO_TRY(tauto_prepare(e->graph, e->runtime.backend->cpu, options->bfloat16, &e->weights));
  TAUTO_TRY(tauto_copy_mapped_weights(e->graph));
  e->runtime.seed = options->seed;
  TAUTO_TRY(tauto_program_init(&e->program, e->graph, &e->runtime));
  /* Room for the tensors of two runs, since callers often hold one run's outputs during the next. */
  TAUTO_NEED_MEMORY(e->runtime.blob_pool = tauto_blob_pool_new(2 * e->runtime.blobs_per_run + SPARE_BLOBS));
  e->runtime.main = &e->program;
  tauto_cache_register(&e->plans, drop_plans, &e->program);
  return TAUTO_OK;
}

static tauto_status copy_graph(tauto_engine *e, const tauto_graph *graph, const tauto_engine_options *options) {
  TAUTO_TRY(tauto_refuse_foreign(graph));
  TAUTO_TRY(tauto_graph_copy(graph, NULL, &e->graph));
  if (options->copied) options->copied(options->context);
  return TAUTO_OK;
}

tauto_status tauto_engine_new(const tauto_graph *graph, const tauto_engine_options *options, tauto_engine **engine) {
  tauto_engine *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  uint64_t float_mode = tauto_float_mode_enter();
  tauto_status status = copy_graph(made, graph, options);
  if (status == TAUTO_OK) status = set_up(made, options);
  tauto_float_mode_leave(float_mode);
  if (status == TAUTO_OK)
    *engine = made;
  else
    tauto_engine_free(made);
  return status;
}

void tauto_engine_free(tauto_engine *engine) {
  if (!engine) return;
  tauto_cache_unregister(&engine->plans);
  tauto_program_free(&engine->program);
  if (engine->runtime.backend) engine->runtime.backend->free(engine->runtime.backend);
  tauto_blob_pool_close(engine->runtime.blob_pool);
  tauto_weight_store_free(&engine->weights);
  tauto_threads_free(engine->threads);
  tauto_graph_free(engine->graph);
  tauto_free(engine);
}

const char *tauto_engine_isa(const tauto_engine *engine) { return engine->runtime.backend->name; }
const char *tauto_engine_precision(const tauto_engine *engine) { return engine->precision; }
const tauto_graph *tauto_engine_graph(const tauto_engine *engine) { return engine->graph; }
int tauto_engine_threads(const tauto_engine *engine) { return tauto_threads_count(engine->threads); }

tauto_status tauto_engine_run(tauto_engine *engine, const tauto_tensor *inputs, tauto_tensor *outputs,
                              const tauto_observer *observer) {
  tauto_blob_pool_begin_round(engine->runtime.blob_pool);
  uint64_t float_mode = tauto_float_mode_enter();
  tauto_status status = tauto_program_run(&engine->program, inputs, outputs, observer);
  tauto_float_mode_leave(float_mode);
  return status;
}
