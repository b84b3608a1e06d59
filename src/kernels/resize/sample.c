#include "kernels/resize/sample.h"

#include "base/numbers.h"

typedef struct {
  const tauto_isa *isa;
  const tauto_sampling *sampling;
  const float *x;
  float *y;
  tauto_scratch scratch;
  int64_t blocks; /* of points, in a set */
} sampling_job;

static void run_task(const void *context, int64_t index, int worker) {
  const sampling_job *j = context;
  const tauto_sampling *s = j->sampling;
  int64_t *ends = (int64_t *)tauto_scratch_of(j->scratch, worker);
  tauto_tap_list list = {.set = index / j->blocks,
                         .first = index % j->blocks * TAUTO_LISTED_POINTS,
                         .taps = (tauto_tap *)(ends + TAUTO_LISTED_POINTS),
                         .ends = ends};
  for (int64_t end = tauto_min(list.first + TAUTO_LISTED_POINTS, s->points); list.first < end;
       list.first += list.count) {
    list.count = end - list.first;
    s->list(s->context, &list);
    j->isa->blend(&(tauto_blend_call){.points = list.count,
                                      .channels = s->channels,
                                      .taps = list.taps,
                                      .ends = list.ends,
                                      .divisor = list.divisor,
                                      .x = j->x + list.image * s->image_step,
                                      .pixel_step = s->pixel_step,
                                      .channel_step = s->channel_step,
                                      .y = j->y + list.set * s->channels * s->points + list.first,
                                      .y_step = s->points});
  }
}

void tauto_sampling_run(tauto_cpu cpu, const tauto_sampling *sampling, const float *x, float *y,
                        tauto_scratch scratch) {
  sampling_job job = {.isa = cpu.isa,
                      .sampling = sampling,
                      .x = x,
                      .y = y,
                      .scratch = scratch,
                      .blocks = tauto_ceil_div(sampling->points, TAUTO_LISTED_POINTS)};
  tauto_parallel_for(cpu.threads, sampling->sets * job.blocks, run_task, &job);
}
