#include "kernels/pool/pool.h"

#include "base/numbers.h"
#include "kernels/core/blocks.h"

typedef struct {
  const tauto_isa *isa;
  const tauto_pooling *pooling;
  const float *x;
  float *y;
} pooling_job;

static void pool_block(const void *context, tauto_block b) {
  const pooling_job *j = context;
  const tauto_geometry *g = &j->pooling->geometry;
  for (int64_t row = b.row; row < b.row + b.rows; row++) {
    int64_t at[] = {row / g->out.size[1], row % g->out.size[1], b.column};
    float *y = j->y + b.matrix * g->out.sample_step + tauto_offset_of(at, g->out.step, TAUTO_SPATIAL);
    j->isa->pool(j->pooling, j->x + b.matrix * g->in.sample_step, y, at, b.columns);
  }
}

void tauto_pooling_run(tauto_cpu cpu, const tauto_pooling *pooling, const float *x, float *y) {
  const tauto_geometry *g = &pooling->geometry;
  enum { OVERLAPPING_ROWS = 8, LEAST_FLOATS = 256 }; /* rows that share inputs find them in the cache */
  int64_t cost = g->in.channels;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) cost *= tauto_min(g->kernel[axis], g->in.size[axis]);
  tauto_blocks blocks = {.matrices = g->batch,
                         .rows = g->out.size[0] * g->out.size[1],
                         .columns = g->out.size[2],
                         .cost = cost,
                         .least_rows = g->kernel[1] > g->stride[1] ? OVERLAPPING_ROWS : 1,
                         .least_columns = LEAST_FLOATS / g->in.channels,
                         .work = pool_block};
  tauto_for_blocks(cpu.threads, blocks, &(pooling_job){.isa = cpu.isa, .pooling = pooling, .x = x, .y = y});
}
