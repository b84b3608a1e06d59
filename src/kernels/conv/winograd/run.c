/* The tasks of Winograd's algorithm: a block of tiles, for some panels of output channels. */
#include <string.h>

#include "base/assert.h"
#include "kernels/conv/winograd/job.h"

static tauto_winograd_block block_at(const tauto_winograd *w, int64_t index) {
  tauto_winograd_block b = {.row = index / w->spans * w->rows_per_task, .first = index % w->spans * w->span};
  b.rows = tauto_min(w->rows_per_task, w->rows - b.row);
  b.count = tauto_min(w->span, w->tiles[2] - b.first);
  return b;
}

static float *inputs_ahead(const tauto_winograd_job *j, int64_t block_index) {
  return j->ahead + block_index * j->w->points * j->w->input_step;
}

static void transform_inputs_ahead(const void *context, int64_t index, int worker) {
  const tauto_winograd_job *j = context;
  int64_t block_index = index / j->w->rows_per_task, row = index % j->w->rows_per_task;
  tauto_winograd_block b = block_at(j->w, block_index);
  if (row < b.rows) tauto_winograd_transform_row(j, b, row, inputs_ahead(j, block_index), worker);
}

static void multiply(const tauto_winograd_job *j, int64_t weight_block, const float *inputs, tauto_winograd_products *p,
                     int worker) {
  const tauto_winograd *w = j->w;
  tauto_weight_block block = tauto_weight_block_at(w, weight_block);
  p->terms = block.terms;
  p->vectors = block.rounded / j->weights->microkernels->lanes;
  p->first = block.term == 0;
  for (int pair = 0; pair < tauto_winograd_pairs(w); pair++) {
    float *weights = w->weights_ahead ? j->ahead + tauto_weight_block_offset(w, weight_block, pair)
                                      : tauto_winograd_scratch(j, worker, w->own_at);
    if (!w->weights_ahead) tauto_winograd_transform_weights(w, block, pair, weights);
    p->weights = weights;
    p->inputs = inputs + pair * p->points * w->input_step + block.term / TAUTO_TERM_BLOCK * w->block_step;
    p->sums = tauto_winograd_scratch(j, worker, 0) + pair * p->points * w->sum_step;
    j->microkernels->multiply_points(p);
  }
}

/* Shares the lines to fetch among the products of so many blocks of weights. */
static void share_prefetches(const tauto_winograd_job *j, tauto_prefetch_list *wanted, int64_t weight_blocks,
                             tauto_winograd_products *p) {
  p->ahead = wanted->list;
  p->ahead_end = wanted->list + wanted->count;
  p->pace = tauto_ceil_div(wanted->lines, weight_blocks * j->w->points);
  wanted->count = 0;
  wanted->lines = 0;
}

static void run_panel(const tauto_winograd_job *j, int64_t block_index, int64_t panel, const float *inputs,
                      int worker) {
  const tauto_winograd *w = j->w;
  tauto_winograd_block b = block_at(w, block_index);
  int64_t phases[] = {w->out[0].phases, w->out[1].phases, w->out[2].phases}, phase[TAUTO_SPATIAL] = {0};
  int64_t weight_blocks = w->out_phases * tauto_winograd_partial_sums(w), weight_block = panel * weight_blocks,
          column = panel * j->weights->panel;
  tauto_winograd_products p = {.points = w->points / tauto_winograd_pairs(w),
                               .tiles = b.rows * b.count,
                               .input_step = w->input_step,
                               .block_step = w->block_step,
                               .weight_step = tauto_winograd_weight_step(w),
                               .sum_step = w->sum_step};
  tauto_prefetch_list wanted;
  wanted.count = 0;
  wanted.lines = 0;
  if (w->weights_ahead) tauto_winograd_prefetch_outputs(j, b, column, &wanted);
  if (w->weights_ahead && panel + 1 == w->panels && block_index + 1 < w->blocks)
    tauto_winograd_prefetch_inputs(j, block_at(w, block_index + 1), &wanted);
  share_prefetches(j, &wanted, weight_blocks, &p);
  do {
    for (int64_t partial = 0; partial < tauto_winograd_partial_sums(w); partial++, weight_block++) {
      if (!w->weights_ahead && weight_block + 1 < w->panels * weight_blocks) {
        tauto_winograd_prefetch_weights(w, tauto_weight_block_at(w, weight_block + 1), &wanted);
        share_prefetches(j, &wanted, 1, &p);
      }
      multiply(j, weight_block, inputs, &p, worker);
    }
    tauto_winograd_store_phase(j, b, column, phase, worker);
  } while (tauto_next_index(phase, phases, TAUTO_SPATIAL));
  if (w->staged || w->direct.epilogue.function.kind) tauto_winograd_finish_lines(j, b, column, worker);
}

static bool is_all_uneven(const tauto_winograd_job *j, tauto_winograd_block b) {
  for (int64_t row = b.row; row < b.row + b.rows; row++)
    if (memchr(j->uneven + row * j->w->tiles[2] + b.first, 0, (size_t)b.count)) return false;
  return true;
}

static void run_task(const void *context, int64_t index, int worker) {
  const tauto_winograd_job *j = context;
  const tauto_winograd *w = j->w;
  int64_t shares = w->panels / w->panels_per_task, first = index % shares * w->panels_per_task;
  tauto_winograd_block b = block_at(w, index / shares);
  float *inputs = w->weights_ahead ? tauto_winograd_scratch(j, worker, w->own_at) : inputs_ahead(j, index / shares);
  for (int64_t row = 0; w->weights_ahead && row < b.rows; row++)
    tauto_winograd_transform_row(j, b, row, inputs, worker);
  if (is_all_uneven(j, b)) return; /* plain sums will give every output */
  for (int64_t panel = first; panel < first + w->panels_per_task; panel++)
    run_panel(j, index / shares, panel, inputs, worker);
}

enum { RECOMPUTING_TASKS = 64 };

/* Uneven tiles come in clusters, so each task has tiles from all over. */
static void recompute_tiles(const void *context, int64_t index, int worker) {
  const tauto_winograd_job *j = context;
  for (int64_t tile = index; tile < tauto_winograd_tile_count(j->w); tile += RECOMPUTING_TASKS)
    if (j->uneven[tile]) tauto_winograd_recompute_tile(j, tile / j->w->tiles[2], tile % j->w->tiles[2], worker);
}

void tauto_winograd_run(tauto_cpu cpu, const tauto_winograd *w, const tauto_conv_operands *operands) {
  const tauto_packed_weights *weights = &w->direct.filter->packed;
  TAUTO_ASSERT(operands->residual != operands->y);
  tauto_winograd_job j = {.isa = cpu.isa,
                          .microkernels = weights->microkernels->winograd,
                          .w = w,
                          .operands = operands,
                          .weights = weights,
                          .uneven = operands->temporary,
                          .ahead = (float *)(operands->temporary + w->ahead_at)};
  if (w->cached)
    j.ahead = w->cached;
  else if (w->weights_ahead)
    tauto_winograd_transform_all_weights(w, j.ahead, cpu.threads);
  else
    tauto_parallel_for(cpu.threads, w->blocks * w->rows_per_task, transform_inputs_ahead, &j);
  tauto_parallel_for(cpu.threads, w->blocks * (w->panels / w->panels_per_task), run_task, &j);
  if (memchr(j.uneven, 1, (size_t)tauto_winograd_tile_count(w)))
    tauto_parallel_for(cpu.threads, tauto_min(tauto_winograd_tile_count(w), RECOMPUTING_TASKS), recompute_tiles, &j);
}
