/* Cuts a product into tasks that fit the caches and keep the threads busy. A task has one block of rows and some panels
 * of columns. The caller says what its blocks are: the rows of a matrix, or a box of pixels. No cut changes a bit. */
#pragma once

#include "kernels/gemm/weights.h"

/* The inputs and the outputs that a task may keep, in elements, sized for a second-level cache of 512 KB or more. */
enum { TAUTO_TASK_INPUTS = 80 * 1024, TAUTO_TASK_OUTPUTS = 32 * 1024 };

/* A cut of the rows into `count` blocks, and the size of the largest: its rows, its inputs, and its outputs in one
 * panel. */
typedef struct tauto_row_blocks {
  int64_t count;
  double rows, inputs, outputs;
} tauto_row_blocks;

/* A product that is to be cut. */
typedef struct tauto_cutting {
  const tauto_packed_weights *weights;
  double terms;          /* the multiply-adds for one output */
  bool panels_are_apart; /* no two panels read the same inputs */
  tauto_row_blocks (*measure)(const void *context);
  bool (*shrink)(void *context); /* makes the blocks a little smaller, or returns false if it cannot */
  void *context;
} tauto_cutting;

/* How the panels are shared. Task i has the share i % shares of the block i / shares. */
typedef struct tauto_panel_tasks {
  int64_t count, shares, panels_per_task;
  bool maps_last; /* a task is so small that the epilogue's function had better wait for all its panels */
} tauto_panel_tasks;

/* Says whether a block is small enough, if a task may keep `most_inputs` inputs. */
bool tauto_blocks_fit_cache(tauto_row_blocks blocks, double most_inputs);

/* Returns into how many even pieces to cut an axis of `length`, so that each is a little shorter than `extent`. That
 * must be above 1. */
int64_t tauto_more_pieces(int64_t length, int64_t extent);

/* Says whether the threads would finish within a sixteenth of each other, were all tasks alike. */
bool tauto_tasks_are_balanced(int64_t tasks, int threads);

/* Starts from blocks that fit the cache, and shrinks them or shares their panels until the threads are evenly busy. */
tauto_panel_tasks tauto_share_panels(const tauto_cutting *cutting, int threads);

/* The columns from `first` up to `end`. */
typedef struct tauto_columns {
  int64_t first, end;
} tauto_columns;

/* Returns the columns of a task. */
tauto_columns tauto_task_columns(const tauto_panel_tasks *tasks, const tauto_packed_weights *weights, int64_t task);
