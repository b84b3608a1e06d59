#include "kernels/resize/interpolate.h"

#include "kernels/core/blocks.h"

typedef struct {
  const tauto_isa *isa;
  const tauto_interpolation *interpolation;
  const float *x;
  float *y;
} interpolation_job;

static void interpolate_block(const void *context, tauto_block b) {
  const interpolation_job *j = context;
  const tauto_interpolation *own = j->interpolation;
  int64_t inner = own->x_shape.inner;
  j->isa->interpolate(&(tauto_interpolate_call){.table = own,
                                                .first = b.row,
                                                .count = b.rows,
                                                .columns = b.columns,
                                                .x = j->x + b.matrix * own->x_shape.length * inner + b.column,
                                                .y = j->y + (b.matrix * own->length + b.row) * inner + b.column,
                                                .x_step = inner,
                                                .y_step = inner});
}

void tauto_interpolation_run(tauto_cpu cpu, const tauto_interpolation *interpolation, const float *x, float *y) {
  tauto_blocks blocks = {.matrices = interpolation->x_shape.outer,
                         .rows = interpolation->length,
                         .columns = interpolation->x_shape.inner,
                         .cost = interpolation->taps,
                         .work = interpolate_block};
  tauto_for_blocks(cpu.threads, blocks,
                   &(interpolation_job){.isa = cpu.isa, .interpolation = interpolation, .x = x, .y = y});
}
