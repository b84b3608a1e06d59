/* The kernels on 8-bit levels that take lines one by one: a table, a linear resize, a softmax, and a search. */
#pragma once

#include "kernels/core/cpu.h"
#include "kernels/micro/level_elementwise.h"
#include "kernels/micro/level_images.h"

/* A copy of a matrix, each of whose bytes is replaced by its entry in a table. */
typedef struct tauto_table_copy {
  const uint8_t *table;
  int64_t rows, columns, x_step, y_step;
} tauto_table_copy;

/* Makes such a copy. */
void tauto_table_copy_run(tauto_cpu cpu, const tauto_table_copy *copy, const uint8_t *x, uint8_t *y);

/* A linear resize. Of `common`, the caller sets the blend and the quantisations. */
typedef struct tauto_level_resize {
  tauto_linear_samples samples;
  tauto_level_resize_call common;
} tauto_level_resize;

/* Computes a resize. */
void tauto_level_resize_run(tauto_cpu cpu, const tauto_level_resize *resize, const uint8_t *x, uint8_t *y);

/* Computes the softmax of so many rows. */
void tauto_level_softmax_run(tauto_cpu cpu, const tauto_level_softmax *softmax, const uint8_t *x, void *y,
                             int64_t rows);

/* Searches the lines of a tensor of the shape [outer][length][step]. */
void tauto_level_search_run(tauto_cpu cpu, const tauto_level_search *search, const uint8_t *x, int64_t *y,
                            int64_t outer);
