/* Products of stacks of matrices of 8-bit levels whose right operand is computed, as in attention. A task packs the
 * columns that it needs. */
#pragma once

#include "kernels/integer/block.h"

typedef struct tauto_integer_stack {
  /* The caller sets these. The left operand's rows lie in one piece, and the results are dense. */
  int64_t products, rows, terms, width;
  tauto_matrices left, right;
  tauto_dtype left_type, right_type;
  tauto_integer_epilogue epilogue;

  /* tauto_integer_stack_plan sets the rest. */
  const tauto_integer_microkernels *microkernels;
  int64_t block_rows;
  tauto_panel_tasks tasks;
  const int8_t *ones;
  const char *row_of_ones;
  size_t weights_at, lists_at, rows_at, table_at, block_at, scratch_size; /* bytes into each worker's scratch */
} tauto_integer_stack;

/* Cuts the products into tasks for so many threads, with tables in `arena`. */
tauto_status tauto_integer_stack_plan(tauto_integer_stack *stack, const tauto_isa *isa, int threads,
                                      tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_stack_operands {
  const char *left, *right;
  int32_t left_zero, right_zero;
  const float *scale;   /* by which float results are multiplied, or NULL */
  const char *residual; /* NULL, or laid out as y, which it may be */
  char *y;
  tauto_scratch scratch;
} tauto_stack_operands;

/* Computes planned products. */
void tauto_integer_stack_run(tauto_cpu cpu, const tauto_integer_stack *stack, const tauto_stack_operands *operands);
