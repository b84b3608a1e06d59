/* Matrix products. The element types are those of the weights' microkernels. No matrix here is empty. */
#pragma once

#include "kernels/gemm/panel.h"
#include "kernels/gemm/tasks.h"

/* A stack of products y = epilogue(x * w). Each x is a dense matrix of `rows` by the weights' terms, and the matrices
 * of y follow each other. */
typedef struct tauto_gemm {
  /* The caller sets these. */
  tauto_packed_weights weights; /* laid out; without data, each run packs them */
  int64_t products, rows;
  /* For each product, the offset of its x and the number of its w. Both are NULL if there is only one product. */
  const int64_t *input_at, *matrix_of;
  tauto_epilogue epilogue; /* the same for all products */

  /* tauto_gemm_plan sets the rest. */
  tauto_term_list terms;
  int64_t block_rows, blocks; /* in one product */
  tauto_panel_tasks tasks;
  size_t tables_at, scratch_size; /* bytes into each worker's scratch, which begins with the totals */
  size_t temporary_size;
} tauto_gemm;

/* Cuts the products into tasks for so many threads, with tables in `arena`. */
tauto_status tauto_gemm_plan(tauto_gemm *gemm, int threads, tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_gemm_operands {
  const void *x;
  const void *w;        /* dense matrices of terms by width, unless the weights are packed already */
  const void *residual; /* NULL, or like y; it may be y itself */
  void *y;
  void *temporary;
  tauto_scratch scratch;
} tauto_gemm_operands;

/* Computes the planned products. */
void tauto_gemm_run(tauto_cpu cpu, const tauto_gemm *gemm, const tauto_gemm_operands *operands);
