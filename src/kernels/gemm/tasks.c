#include "kernels/gemm/tasks.h"

#include "base/numbers.h"

/* Below this many rows a block wastes more on edges and weights than a cache saves. */
static const double least_rows = 48;
/* The multiply-adds of whole vectors that are worth a task of their own. */
static const double least_work = 4096;
static const int64_t tasks_per_thread = 4;

static bool has_few_rows(tauto_row_blocks blocks) { return blocks.rows < 2 * least_rows; }

bool tauto_blocks_fit_cache(tauto_row_blocks blocks, double most_inputs) {
  return blocks.outputs <= TAUTO_TASK_OUTPUTS && (blocks.inputs <= most_inputs || has_few_rows(blocks));
}

int64_t tauto_more_pieces(int64_t length, int64_t extent) {
  return tauto_ceil_div(length, extent - tauto_max(extent / 8, 1));
}

bool tauto_tasks_are_balanced(int64_t tasks, int threads) {
  int64_t idle = tauto_ceil_div(tasks, threads) * threads - tasks;
  return threads == 1 || (tasks >= tasks_per_thread * threads && 16 * idle <= tasks);
}

/* Makes more tasks, or returns false if smaller ones would not pay. */
static bool refine(const tauto_cutting *cutting, tauto_row_blocks blocks, int threads, tauto_panel_tasks *tasks) {
  const tauto_packed_weights *weights = cutting->weights;
  double columns = (double)tauto_min(tasks->panels_per_task * weights->panel, weights->rounded_width);
  if (blocks.rows * cutting->terms * columns / (double)weights->microkernels->lanes < 2 * least_work) return false;
  /* Tasks that share a block both read its inputs; tasks that share panels both read their weights. */
  if (tasks->panels_per_task > 1 &&
      (has_few_rows(blocks) || cutting->panels_are_apart || cutting->terms * columns > blocks.inputs)) {
    tasks->panels_per_task = tauto_ceil_div(tasks->panels_per_task, 2);
    return true;
  }
  return !(has_few_rows(blocks) && tasks->count >= threads) && cutting->shrink(cutting->context);
}

/* The bfloat16 mode computes deep layers directly, so a task that fits the cache may be long. A thread that falls
 * behind would then keep the others waiting. */
static bool is_long(const tauto_cutting *cutting, tauto_row_blocks blocks, int threads, tauto_panel_tasks tasks) {
  const double long_work = 2e7; /* in multiply-adds */
  const tauto_packed_weights *weights = cutting->weights;
  double columns = (double)tauto_min(tasks.panels_per_task * weights->panel, weights->rounded_width);
  return weights->microkernels->rounding && threads > 1 && blocks.rows * cutting->terms * columns > long_work;
}

tauto_panel_tasks tauto_share_panels(const tauto_cutting *cutting, int threads) {
  int64_t panels = tauto_panel_count(cutting->weights);
  tauto_panel_tasks tasks = {.panels_per_task = panels};
  tauto_row_blocks blocks;
  do {
    blocks = cutting->measure(cutting->context);
    tasks.shares = tauto_ceil_div(panels, tasks.panels_per_task);
    tasks.count = blocks.count * tasks.shares;
  } while ((!tauto_tasks_are_balanced(tasks.count, threads) || is_long(cutting, blocks, threads, tasks)) &&
           refine(cutting, blocks, threads, &tasks));
  tasks.maps_last = blocks.rows * (double)(tasks.panels_per_task * cutting->weights->panel) <= TAUTO_TASK_OUTPUTS;
  return tasks;
}

tauto_columns tauto_task_columns(const tauto_panel_tasks *tasks, const tauto_packed_weights *weights, int64_t task) {
  int64_t most = tasks->panels_per_task * weights->panel, first = task % tasks->shares * most;
  return (tauto_columns){.first = first, .end = tauto_min(first + most, weights->width)};
}
