/* Matrix products. The element types are those of the weights' microkernels. No matrix here is empty. */
#pragma once

#include "kernels/gemm/rounded.h"
#include "kernels/gemm/stages.h"
#include "kernels/gemm/tasks.h"

/* A stage of a product. Its operand is like the output, or else the same for all rows. */
typedef struct tauto_gemm_stage {
  tauto_product_stage stage;
  bool like_output;
} tauto_gemm_stage;

enum { TAUTO_MOST_GEMM_STAGES = 4 };

/* A stack of products y = stages(epilogue(x * w)). Each x is a matrix of `rows` by the weights' terms. */
typedef struct tauto_gemm {
  /* The caller sets these. */
  tauto_packed_weights weights; /* one matrix, laid out */
  tauto_matrices w;             /* if the weights have no data: each product's, which each run packs */
  int64_t products, rows;
  const int64_t
      *input_at; /* the offset of each product's x, were its rows to follow each other; NULL for one product */
  const int64_t *x_rows, *y_rows; /* the offset of each row, or NULL if they do follow each other */
  tauto_epilogue epilogue;        /* the same for all products */
  int stage_count;
  tauto_gemm_stage stages[TAUTO_MOST_GEMM_STAGES];

  /* tauto_gemm_plan sets the rest. */
  tauto_term_list terms;
  int64_t block_rows, blocks; /* in one product */
  tauto_panel_tasks tasks;
  size_t tables_at, rounded_at, panel_at,
      scratch_size;      /* bytes into each worker's scratch, which begins with the totals */
  size_t temporary_size; /* if it is 0, tasks pack the panels that they need */
} tauto_gemm;

/* Cuts the products into tasks for so many threads, with tables in `arena`. */
tauto_status tauto_gemm_plan(tauto_gemm *gemm, int threads, tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_gemm_operands {
  const void *x;
  const void *w;                              /* NULL if the weights are packed already */
  const void *residual;                       /* NULL, or like y; it may be y itself */
  const void *stages[TAUTO_MOST_GEMM_STAGES]; /* the operand of each adjustment */
  void *y;
  void *temporary;
  tauto_scratch scratch;
} tauto_gemm_operands;

/* Computes the planned products. */
void tauto_gemm_run(tauto_cpu cpu, const tauto_gemm *gemm, const tauto_gemm_operands *operands);
