#include "kernels/integer/shares.h"

#include "base/numbers.h"

/* In products of vectors: the least that is worth a task, and the most that a thread does without others' help. */
static const double least_work = 4096, short_work = 128 << 10;
/* Finishing a result costs as much as so many terms. */
static const int64_t finishing_terms = 24;
/* Fewer rows than this do not fill the register blocks. */
static const double least_rows = 12;
/* A byte that another core has written costs as much to fetch as so many bytes of weights. */
static const double exchange_cost = 4;

static double work_of(const tauto_integer_cutting *c, tauto_row_blocks blocks, const tauto_panel_tasks *tasks) {
  double vectors =
      (double)tauto_ceil_div(tauto_min(tasks->panels_per_task * TAUTO_INTEGER_SWEEP, c->width), c->microkernels->lanes);
  return blocks.rows * vectors * (double)(c->terms + finishing_terms * c->results) / (double)c->microkernels->group;
}

/* Threads that share the rows each read all weights, but find their inputs where they left them in the layer before. */
static bool columns_come_first(const tauto_integer_cutting *c) {
  tauto_row_blocks blocks = c->measure(c->context);
  double exchanged = (double)blocks.count * (blocks.inputs + blocks.rows * (double)(c->width * c->results));
  return (double)c->terms * (double)c->width > exchange_cost * exchanged;
}

static bool halve_columns(tauto_panel_tasks *tasks) {
  if (tasks->panels_per_task == 1) return false;
  tasks->panels_per_task = tauto_ceil_div(tasks->panels_per_task, 2);
  return true;
}

tauto_panel_tasks tauto_share_sweeps(const tauto_integer_cutting *c, int threads) {
  int64_t sweeps = tauto_ceil_div(c->width, TAUTO_INTEGER_SWEEP);
  tauto_panel_tasks tasks = {.panels_per_task = sweeps};
  for (bool by_columns = columns_come_first(c);;) {
    tauto_row_blocks blocks = c->measure(c->context);
    tasks.shares = tauto_ceil_div(sweeps, tasks.panels_per_task);
    tasks.count = blocks.count * tasks.shares;
    double work = work_of(c, blocks, &tasks);
    if (tauto_tasks_are_balanced(tasks.count, threads) || work < 2 * least_work ||
        (tasks.count % threads == 0 && work < short_work))
      return tasks;
    if (by_columns && halve_columns(&tasks)) continue;
    if (blocks.rows >= 2 * least_rows && c->shrink(c->context)) continue;
    if (!halve_columns(&tasks)) return tasks;
  }
}

tauto_columns tauto_sweeps_of(const tauto_panel_tasks *tasks, int64_t width, int64_t task) {
  int64_t most = tasks->panels_per_task * TAUTO_INTEGER_SWEEP, first = task % tasks->shares * most;
  return (tauto_columns){.first = first, .end = tauto_min(first + most, width)};
}
