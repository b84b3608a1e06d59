/* Whole sums for one panel of weights. Matrix products and direct convolutions are both loops around this. */
#pragma once

#include "base/memory.h"
#include "kernels/gemm/weights.h"

/* What follows the sums: an output is function(clamp(leak(sum + bias + residual), low, high)). */
typedef struct tauto_epilogue {
  const float *bias;   /* for each column, rounded like the weights' width, and without -0 */
  const float *slopes; /* likewise, the factors of what is below zero; or NULL */
  bool residual;
  float low, high;
  tauto_function function; /* the kernel applies this one itself, after the microkernel */
} tauto_epilogue;

/* Returns the microkernel's part of an epilogue, for the panel whose first bias is the `at`-th. */
static inline tauto_panel_epilogue tauto_epilogue_at(const tauto_epilogue *e, int64_t at) {
  return (tauto_panel_epilogue){
      .bias = e->bias + at, .slopes = e->slopes ? e->slopes + at : NULL, .low = e->low, .high = e->high};
}

/* Where the inputs of a sum's terms lie. No run crosses the end of a partial sum, and only the last may be empty. */
typedef struct tauto_term_list {
  int64_t count, partial; /* the terms in all, and in each partial sum */
  const tauto_term_run *runs;
  const int64_t *partial_starts; /* into `runs`, one more than there are partial sums */
} tauto_term_list;

/* Lists `count` terms that lie side by side, as in a row of a matrix. */
tauto_status tauto_list_dense_terms(int64_t count, tauto_arena *arena, tauto_term_list *terms);

/* One panel of a matrix, and how it is to be multiplied. */
typedef struct tauto_panel {
  const tauto_packed_weights *weights;
  int64_t matrix_at, column; /* the offset of the matrix among the weights, and the panel's first column */
  const tauto_term_list *terms;
  tauto_gemm_microkernel *microkernel;
  bool outputs_are_cached; /* they go to a buffer that the task has just used */
} tauto_panel;

/* Calls the microkernel for each partial sum in turn. The caller describes the rows, the columns, the totals and the
 * epilogue in `call`, and this fills in the terms and the weights. */
void tauto_multiply_panel(const tauto_panel *panel, tauto_gemm_call *call);

/* The same for a few rows and weights that stay where they are: in a matrix with the steps of `layout`, and multiplied
 * by a factor. */
void tauto_multiply_unpacked(const tauto_panel *panel, const void *matrix, const tauto_matrices *layout, float factor,
                             tauto_gemm_call *call);

/* Returns the bytes that the totals of `rows` rows need, in whole cache lines. A single partial sum needs none. */
size_t tauto_totals_size(const tauto_packed_weights *weights, int64_t rows);
