/* The GPU's bytes against the CPU's, on every family of seeded graphs. Built for the emulator, and for a real GPU. */
#include <inttypes.h>
#include <stdio.h>

#include "../c/samples.h"
#include "../c/testing.h"
#include "engine/gpu/backend.h"

enum { MOST_FAMILIES = 64, SKIPPED = 77 };

/* These are odd, so that poisoned inputs get their turn. */
#if !defined(EMULATED)
enum { SEED_STEP = 1 };
#elif defined(__SANITIZE_ADDRESS__)
enum { SEED_STEP = 37 };
#else
enum { SEED_STEP = 11 };
#endif

static void count_gpu_steps(void *context, const tauto_step_report *report) {
  *(int *)context += strncmp(report->kernel, "cuda:", strlen("cuda:")) == 0;
}

/* An observed run launches step by step, and any other replays a graph. */
static tauto_status compare(const sample *s, const tauto_observer *observer) {
  tauto_tensor want = {0}, got = {0};
  tauto_engine *engine = NULL;
  tauto_engine_options options = {.threads = 1, .bfloat16 = s->bfloat16};
  tauto_status status = run_graph(s->builder.graph, options, s->inputs, &want);
  options.gpu = tauto_cuda_module();
  if (status == TAUTO_OK) status = tauto_engine_new(s->builder.graph, &options, &engine);
  if (status == TAUTO_OK) status = tauto_engine_run(engine, s->inputs, &got, observer);
  if (status == TAUTO_OK && !tauto_tensor_equal(&got, &want)) status = tauto_fail(TAUTO_INTERNAL, "other bits");
  tauto_engine_free(engine);
  tauto_tensor_release(&got);
  tauto_tensor_release(&want);
  return status;
}

static void gives_the_bits_of_the_cpu(void **state) {
  const family *f = *state;
  int gpu_steps = 0;
  for (uint64_t seed = 0; seed < (uint64_t)f->count; seed += SEED_STEP) {
    sample s = sample_of(f, seed);
    if (compare(&s, seed % 3 ? NULL : &(tauto_observer){.step = count_gpu_steps, .context = &gpu_steps}) != TAUTO_OK)
      fail_msg("seed %" PRIu64 ": %s", seed, tauto_last_error());
    sample_free(&s);
  }
  assert_true(gpu_steps > 0 || f->stays_on_host);
}

int main(void) {
  tauto_backend *backend;
  if (tauto_gpu_backend_new((tauto_cpu){0}, tauto_cuda_module(), &backend) != TAUTO_OK) {
    puts(tauto_last_error());
    return SKIPPED;
  }
  backend->free(backend);
  struct CMUnitTest tests[MOST_FAMILIES];
  size_t count = 0;
  for (const family *f; count < MOST_FAMILIES && (f = family_at(count));)
    tests[count++] =
        (struct CMUnitTest){.name = f->name, .test_func = gives_the_bits_of_the_cpu, .initial_state = (void *)f};
  return _cmocka_run_group_tests("GPU", tests, count, NULL, NULL);
}
