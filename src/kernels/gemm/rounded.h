/* What the kernels do differently for microkernels that round their operands to bfloat16. Those read a rounded copy of
 * the inputs, which each task makes in its scratch. */
#pragma once

#include "kernels/gemm/panel.h"

/* What is below this in magnitude stays finite when it is rounded. */
#define TAUTO_ROUNDS_FINITE 0x1p127F

/* Returns the microkernels with which inputs are rounded for these weights, or NULL if they are not. */
static inline const tauto_rounding_microkernels *tauto_rounding_for(const tauto_packed_weights *weights) {
  return weights->microkernels->rounding;
}

/* Returns the bytes of an input, as the weights' microkernels read it. */
static inline int64_t tauto_read_size(const tauto_packed_weights *weights) {
  return tauto_rounding_for(weights) ? tauto_rounding_for(weights)->size : weights->microkernels->input_size;
}

/* Returns the multiple of rows that suits the weights' microkernels. */
static inline int64_t tauto_rows_together(const tauto_packed_weights *weights) {
  return tauto_rounding_for(weights) ? tauto_rounding_for(weights)->rows : 1;
}

/* These two enclose the products of a task. They do nothing unless the weights' microkernels need that. */
static inline void tauto_begin_products(const tauto_packed_weights *weights) {
  const tauto_rounding_microkernels *rounding = tauto_rounding_for(weights);
  if (rounding && rounding->begin) rounding->begin(weights->group);
}

static inline void tauto_end_products(const tauto_packed_weights *weights) {
  const tauto_rounding_microkernels *rounding = tauto_rounding_for(weights);
  if (rounding && rounding->end) rounding->end();
}

/* Returns the elements from one rounded row to the next, if each has so many terms, in whole groups. */
int64_t tauto_rounded_step(int64_t terms);
/* Returns the bytes for a rounded copy of so many elements, in rows that are `row_step` apart, in whole cache lines. */
size_t tauto_rounded_size(const tauto_packed_weights *weights, int64_t elements, int64_t row_step);
/* The same for the rows of a product by a matrix. */
size_t tauto_rounded_rows_size(const tauto_packed_weights *weights, int64_t rows);
/* Rounds `rows` rows of `terms` floats, which are `step` apart, for a product by a matrix. */
void tauto_round_rows(const tauto_packed_weights *weights, const float *from, int64_t step, int64_t rows, int64_t terms,
                      void *to);

/* Returns the terms in each partial sum of a product with so many. They are whole groups, and are shared evenly. */
int64_t tauto_rounded_partial(const tauto_packed_weights *weights, int64_t terms);
/* Returns the run for a group that begins at `offset`, if `left` terms remain from there before some padding. */
tauto_term_run tauto_group_at(const tauto_packed_weights *weights, int64_t offset, int64_t left);
/* Lists the terms of a matrix for its microkernels, whether they round or not. */
tauto_status tauto_list_matrix_terms(const tauto_packed_weights *weights, tauto_arena *arena, tauto_term_list *terms);
