/* Shares the blocks of rows and the sweeps of columns of an integer product among threads. */
#pragma once

#include "kernels/gemm/tasks.h"
#include "kernels/micro/integer.h"

/* A product that is to be cut. */
typedef struct tauto_integer_cutting {
  const tauto_integer_microkernels *microkernels;
  int64_t width, terms;                             /* the latter for one column, in all phases */
  int64_t results;                                  /* for one row and one column */
  tauto_row_blocks (*measure)(const void *context); /* whose inputs count bytes */
  bool (*shrink)(void *context);                    /* makes the blocks a little smaller, or returns false */
  void *context;
} tauto_integer_cutting;

/* Starts from blocks that fit the cache, and shrinks them or shares their sweeps until the threads are evenly busy. */
tauto_panel_tasks tauto_share_sweeps(const tauto_integer_cutting *cutting, int threads);
/* Returns the columns of such a task. */
tauto_columns tauto_sweeps_of(const tauto_panel_tasks *tasks, int64_t width, int64_t task);
