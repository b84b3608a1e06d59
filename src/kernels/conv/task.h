/* One task of a convolution: a box of the output, for some panels of one group's channels. */
#pragma once

#include "base/numbers.h"
#include "kernels/conv/terms.h"

/* What a task's sums read: its window, or the input itself. */
typedef struct tauto_conv_source {
  const float *data;
  int64_t corner;   /* the offset of the lowest position that the box may meet, which may be padding */
  int64_t readable; /* the floats at `data` */
  int64_t step[TAUTO_SPATIAL];
} tauto_conv_source;

/* Where the sums of a panel go, and what is added to them. */
typedef struct tauto_conv_destination {
  float *target;
  const int64_t *step;
  const float *residual;
} tauto_conv_destination;

/* It lives on the stack of the worker that runs it. */
typedef struct tauto_conv_task {
  const tauto_conv *conv;
  const tauto_conv_operands *operands;
  const tauto_isa *isa;
  char *scratch;
  int64_t box;                                        /* its number among those of all samples and groups */
  int64_t sample, group, column, columns;             /* the last two: the current panel */
  tauto_columns share;                                /* those of all its panels */
  int64_t origin;                                     /* the input's offset for the sample and the group */
  int64_t first[TAUTO_SPATIAL], count[TAUTO_SPATIAL]; /* grid pixels */
  int64_t out_first[TAUTO_SPATIAL], out_count[TAUTO_SPATIAL];
  int64_t tabled[TAUTO_SPATIAL]; /* the pixel counts that the offset tables were last made for */
  tauto_conv_source input;
  int64_t expanded;         /* the pixels that an expansion computes */
  tauto_fetch_list *wanted; /* what the microkernels fetch meanwhile, or NULL */
} tauto_conv_task;

/* Begins a run. Within it, a worker keeps its window for as long as its tasks are in one box. */
void tauto_conv_forget_windows(const tauto_conv *conv, tauto_scratch scratch, int workers);
/* Makes the window right for the current panel. */
void tauto_conv_fill_window(tauto_conv_task *task, bool first_panel);
/* Adds the input of a task's box to a list that has room for so many entries, and returns its cache lines. */
int64_t tauto_conv_list_input(const tauto_conv_task *task, tauto_fetch_list *list, int64_t room);
/* Computes the current columns of so many pixels of one phase, from the box's corner on. */
void tauto_conv_sum_depthwise(const tauto_conv_task *task, const tauto_conv_phase *phase, const int64_t *counts,
                              const tauto_conv_destination *to);

/* Lists the offset of each pixel of a box with these counts and steps, in row-major order. */
static inline void tauto_list_offsets(int64_t *table, const int64_t *counts, const int64_t *steps) {
  int64_t count = counts[2], step = steps[2];
  for (int64_t i = 0; i < counts[0]; i++)
    for (int64_t j = 0; j < counts[1]; j++, table += count) {
      int64_t first = i * steps[0] + j * steps[1];
      _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++) table[k] = first + k * step;
    }
}
