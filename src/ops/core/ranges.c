#include "ops/core/ranges.h"

enum { STEPS_IN_A_RANGE = 16384 };

typedef struct {
  tauto_range_task *task;
  const void *context;
  int64_t count, length;
  atomic_bool *failed;
} range_job;

static void run_range(const void *context, int64_t index, int worker) {
  const range_job *j = context;
  if (!j->task(j->context, index * j->length, tauto_min((index + 1) * j->length, j->count), worker)) *j->failed = true;
}

bool tauto_for_ranges(const tauto_call *call, int64_t count, int64_t steps, tauto_range_task *task,
                      const void *context) {
  atomic_bool failed = false;
  range_job job = {.task = task,
                   .context = context,
                   .count = count,
                   .length = tauto_ceil_div(STEPS_IN_A_RANGE, tauto_max(steps, 1)),
                   .failed = &failed};
  tauto_parallel_for(tauto_threads_for(call, (double)count * (double)steps), tauto_ceil_div(count, job.length),
                     run_range, &job);
  return !failed;
}
