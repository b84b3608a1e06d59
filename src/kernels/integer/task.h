/* What the files of the integer convolution share. */
#pragma once

#include "kernels/integer/conv.h"

/* What a worker's scratch holds from its last task in this run. It lies at the start of the scratch. */
typedef struct tauto_integer_memory {
  int64_t box, weights; /* their numbers, or -1 */
} tauto_integer_memory;

/* One task. */
typedef struct tauto_integer_task {
  const tauto_integer_conv *conv;
  const tauto_integer_operands *operands;
  int64_t sample, group;
  int64_t first[TAUTO_SPATIAL], count[TAUTO_SPATIAL]; /* of the box's pixels on the grid */
  tauto_level_form form;
  char *scratch;
  tauto_integer_block block; /* but for what depends on the phase */
} tauto_integer_task;

/* window.c: copies the input of the task's box into its window. */
void tauto_fill_level_window(const tauto_integer_task *task);

/* winograd.c: says whether that algorithm is exact for a convolution whose axes are described, and faster. */
bool tauto_integer_winograd_pays(const tauto_integer_conv *conv, const tauto_isa *isa, int threads);
/* Returns the most tiles that a box should have. */
int64_t tauto_integer_winograd_tiles(const tauto_integer_conv *conv, const tauto_isa *isa);
/* Lays out the scratch from `block_at` on, once the convolution is cut. */
void tauto_integer_winograd_plan(tauto_integer_conv *conv, const tauto_isa *isa);
/* Transforms the inputs in the task's window, and computes its outputs from those. */
void tauto_integer_winograd_transform(const tauto_integer_task *task);
void tauto_integer_winograd_multiply(const tauto_integer_task *task);
