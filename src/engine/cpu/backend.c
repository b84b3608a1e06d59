#include "engine/cpu/backend.h"

#include "base/prefetch.h"
#include "engine/cpu/execute.h"
#include "kernels/conv/winograd/cache.h"

typedef struct {
  tauto_backend base;
  tauto_winograd_cache transformed;
} cpu_backend;

static bool can_fuse(tauto_function function) { return true; }

static tauto_status compile(tauto_backend *backend, tauto_plan *plan) {
  for (size_t i = 0; i < plan->steps.count; i++) {
    tauto_step *step = &plan->steps.items[i];
    if (!step->calls || step->calls->kernel != TAUTO_KERNEL_WINOGRAD) continue;
    tauto_winograd *winograd = step->calls->winograd;
    TAUTO_TRY_IN(tauto_winograd_cache_weights(&((cpu_backend *)backend)->transformed, winograd, backend->cpu.threads),
                 "node \"%s\"", step->node->source);
    step->temporary_size = winograd->temporary_size;
  }
  return TAUTO_OK;
}

/* The weights drive the plan itself out of the caches, and a short step would mostly wait for its own description. That
 * is fetched in three turns, as each gives the addresses for the next. */
static void prefetch_after(const tauto_plan *plan, size_t now) {
  enum { ARGUMENT_BYTES = 512 };
  const tauto_step *step = &plan->steps.items[now];
  size_t left = plan->steps.count - 1 - now;
  if (left >= 3) tauto_fetch_ahead(step + 3, sizeof *step);
  if (left >= 2 && step[2].calls) {
    tauto_fetch_ahead(step[2].calls, sizeof *step->calls);
    __builtin_prefetch(step[2].in);
    __builtin_prefetch(step[2].out);
  }
  if (left >= 1 && step[1].calls) {
    tauto_fetch_ahead(step[1].calls->arguments, ARGUMENT_BYTES);
    for (int i = 0; i < step[1].in_count; i++) __builtin_prefetch(step[1].in[i]);
    for (int i = 0; i < step[1].out_count; i++) __builtin_prefetch(step[1].out[i]);
  }
}

static tauto_status run(const tauto_frame *frame, const tauto_observer *observer) {
  for (size_t i = 0; i < frame->plan->steps.count; i++) {
    prefetch_after(frame->plan, i);
    TAUTO_TRY(tauto_execute_step(&frame->plan->steps.items[i], frame, observer));
  }
  return TAUTO_OK;
}

static void free_backend(tauto_backend *backend) {
  tauto_winograd_cache_free(&((cpu_backend *)backend)->transformed);
  tauto_free(backend);
}

tauto_status tauto_cpu_backend_new(tauto_cpu cpu, tauto_backend **backend) {
  cpu_backend *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  made->base = (tauto_backend){.name = cpu.isa ? cpu.isa->name : "reference",
                               .cpu = cpu,
                               .can_fuse = can_fuse,
                               .fuses_deeply = true,
                               .works_on_host = true,
                               .compile = compile,
                               .run = run,
                               .free = free_backend};
  *backend = &made->base;
  return TAUTO_OK;
}
