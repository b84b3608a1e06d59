#include "kernels/levels/pool.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "kernels/core/blocks.h"
#include "math/window_taps.h"

enum { ACROSS = TAUTO_SPATIAL - 1 };

typedef struct {
  const tauto_isa *isa;
  tauto_threads *threads;
  const tauto_level_pooling *pooling;
  const uint8_t *x;
  uint8_t *y;
  int64_t size;  /* of a level */
  int32_t *sums; /* of the parts of a single window */
} pool_job;

/* The part of a window that meets the input, in elements. */
typedef struct {
  int64_t corner, padded_taps, taps[TAUTO_SPATIAL];
} window_box;

int64_t tauto_most_taps(const tauto_geometry *g) {
  int64_t taps = 1;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) taps *= tauto_min(g->kernel[axis], g->in.size[axis]);
  return taps;
}

static void meet_axis(const tauto_geometry *g, int axis, int64_t at, window_box *box) {
  int64_t skipped = tauto_taps_before(g, axis, at, 0), size = g->in.size[axis];
  box->taps[axis] = tauto_taps_before(g, axis, at, size) - skipped;
  box->padded_taps *= tauto_taps_before(g, axis, at, size + tauto_max(g->end[axis], 0));
  if (box->taps[axis])
    box->corner += (at * g->stride[axis] + skipped * g->dilation[axis] - g->begin[axis]) * g->in.step[axis];
}

/* Returns the end of the outputs along a row whose windows lie wholly inside it. */
static int64_t end_of_whole_windows(const tauto_geometry *g) {
  int64_t room = g->in.size[ACROSS] + g->begin[ACROSS] - 1 - (g->kernel[ACROSS] - 1) * g->dilation[ACROSS];
  return tauto_floor_div(room, g->stride[ACROSS]) + 1;
}

/* The axes that have one tap go first, so that the innermost loop is the longest. */
static void set_box(const pool_job *j, const window_box *box, tauto_level_pool_call *call) {
  const tauto_geometry *g = &j->pooling->geometry;
  int to = TAUTO_SPATIAL;
  for (int axis = ACROSS; axis >= 0; axis--) {
    if (box->taps[axis] == 1) continue;
    call->box[--to] = box->taps[axis];
    call->box_steps[to] = g->dilation[axis] * g->in.step[axis] * j->size;
  }
  while (to > 0) call->box[--to] = 1;
}

/* Where a vector holds several strides, this pools at every element of the row, and keeps the results that are wanted.
 */
static void pool_narrow_pixels(const pool_job *j, const tauto_level_pool_call *call) {
  enum { ROOM = 2048 };
  _Alignas(TAUTO_CACHE_LINE) uint8_t results[ROOM];
  tauto_level_pool_call dense = *call;
  dense.pixels = 1;
  dense.y = results;
  tauto_strided_copy copy = {
      .size = call->channels * j->size, .rows = 1, .x_column = call->x_step, .y_column = call->y_step};
  for (int64_t first = 0; first < call->pixels; first += copy.columns) {
    copy.columns = tauto_min(call->pixels - first, ROOM / call->x_step);
    dense.channels = (copy.columns - 1) * call->x_step / j->size + call->channels;
    dense.x = call->x + first * call->x_step;
    j->isa->pool_levels(&dense);
    j->isa->move(&copy, (const char *)results, (char *)call->y + first * call->y_step);
  }
}

/* ---- One large window ----
 *
 * Each thread sums the rows that it wrote in the layer before, which is quicker than fetching another's. */

typedef struct {
  const tauto_isa *isa;
  tauto_level_pool_call whole;
  int64_t parts;
} window_job;

static void sum_part(const void *context, int64_t part, int worker) {
  const window_job *j = context;
  tauto_level_pool_call call = j->whole;
  int axis = 0;
  while (axis < ACROSS && call.box[axis] == 1) axis++;
  int64_t first = call.box[axis] * part / j->parts;
  call.box[axis] = call.box[axis] * (part + 1) / j->parts - first;
  call.x += first * call.box_steps[axis];
  call.sums += part * tauto_partial_sums_room(call.channels);
  j->isa->pool_levels(&call);
}

static void sum_in_parts(const pool_job *j, tauto_level_pool_call call) {
  call.sums = j->sums;
  tauto_parallel_for(j->threads, j->pooling->parts, sum_part,
                     &(window_job){.isa = j->isa, .whole = call, .parts = j->pooling->parts});
  call.parts = j->pooling->parts;
  j->isa->pool_levels(&call);
}

size_t tauto_level_pool_plan(tauto_level_pooling *p, int threads) {
  enum { FEWEST_LEVELS = 16 << 10, FEWEST_TAPS = 16 }; /* in a part */
  const tauto_geometry *g = &p->geometry;
  int64_t taps = tauto_most_taps(g), channels = g->out.channels;
  bool is_single = p->rescaling && g->batch * tauto_product(g->out.size, TAUTO_SPATIAL) == 1 && channels > 1;
  p->parts = is_single ? tauto_clamp(tauto_min(taps * channels / FEWEST_LEVELS, taps / FEWEST_TAPS), 1, threads) : 1;
  return p->parts > 1 ? (size_t)(p->parts * tauto_partial_sums_room(channels)) * sizeof(int32_t) : 0;
}

/* ---- Blocks ---- */

/* A block's matrix is one row of the output, its rows are pixels, and its columns are channels. */
static void pool_block(const void *context, tauto_block b) {
  const pool_job *j = context;
  const tauto_level_pooling *p = j->pooling;
  const tauto_geometry *g = &p->geometry;
  int64_t at[TAUTO_SPATIAL];
  tauto_index_of(b.matrix, (int64_t[]){g->batch, g->out.size[0], g->out.size[1]}, TAUTO_SPATIAL, at);
  window_box rows = {.corner = at[0] * g->in.sample_step + b.column, .padded_taps = 1};
  for (int axis = 0; axis < ACROSS; axis++) meet_axis(g, axis, at[1 + axis], &rows);
  int64_t to = at[0] * g->out.sample_step + tauto_offset_of(at + 1, g->out.step, ACROSS) + b.column;
  tauto_level_pool_call call = {.fold = p->fold,
                                .dtype = p->dtype,
                                .channels = b.columns,
                                .x_step = g->stride[ACROSS] * g->in.step[ACROSS] * j->size,
                                .y_step = g->out.step[ACROSS] * j->size};
  for (int64_t pixel = b.row, end = b.row + b.rows; pixel < end; pixel += call.pixels) {
    window_box box = rows;
    meet_axis(g, ACROSS, pixel, &box);
    call.pixels = box.taps[ACROSS] == g->kernel[ACROSS] ? tauto_min(end_of_whole_windows(g), end) - pixel : 1;
    set_box(j, &box, &call);
    if (p->rescaling)
      call.rescaling = p->rescaling(p->context, tauto_product(box.taps, TAUTO_SPATIAL), box.padded_taps);
    call.x = j->x + box.corner * j->size;
    call.y = j->y + (to + pixel * g->out.step[ACROSS]) * j->size;
    if (p->parts > 1)
      sum_in_parts(j, call);
    else if (call.pixels > 1 && call.x_step > call.y_step && 2 * call.x_step <= j->isa->lanes * (int64_t)sizeof(float))
      pool_narrow_pixels(j, &call);
    else
      j->isa->pool_levels(&call);
  }
}

void tauto_level_pool_run(tauto_cpu cpu, const tauto_level_pooling *pooling, const uint8_t *x, uint8_t *y,
                          int32_t *temporary) {
  enum { LEVELS_FOR_A_FLOAT = 8 }; /* in the time that a block's cost counts */
  const tauto_geometry *g = &pooling->geometry;
  tauto_blocks blocks = {.matrices = g->batch * g->out.size[0] * g->out.size[1],
                         .rows = g->out.size[ACROSS],
                         .columns = g->out.channels,
                         .cost = tauto_most_taps(g) / LEVELS_FOR_A_FLOAT,
                         .least_columns = TAUTO_CACHE_LINE,
                         .work = pool_block};
  pool_job job = {.isa = cpu.isa,
                  .threads = cpu.threads,
                  .sums = temporary,
                  .pooling = pooling,
                  .x = x,
                  .y = y,
                  .size = pooling->dtype == TAUTO_INT16 ? 2 : 1};
  if (pooling->parts > 1)
    pool_block(&job, (tauto_block){.rows = 1, .columns = blocks.columns});
  else
    tauto_for_blocks(cpu.threads, blocks, &job);
}
