/* Attention: softmax(queries * keys) * values, with whatever scales and masks stand between.
 *
 * A task takes a block of one head's queries through all of it, so the scores never leave the cache. Each output has
 * the bits that the separate operators give. No size here is zero. */
#pragma once

#include "kernels/gemm/rounded.h"
#include "kernels/gemm/stages.h"

/* What a stage changes. The weights are the scores after the softmax. */
typedef enum { TAUTO_ON_QUERIES, TAUTO_ON_KEYS, TAUTO_ON_SCORES, TAUTO_ON_WEIGHTS } tauto_attention_part;

/* One element-wise operator. The queries and the keys may each have one, which is an adjustment by a single number. */
typedef struct tauto_attention_stage {
  tauto_attention_part part;
  tauto_product_stage stage;
  const int64_t *operand_at; /* for each query of each head, or NULL if all have the same operand */
} tauto_attention_stage;

enum { TAUTO_MOST_ATTENTION_STAGES = 10 };

/* Attention at one size. Every position along the batch's axes counts as a head. */
typedef struct tauto_attention {
  /* The caller sets these. A head's matrices are queries by depth, depth by keys, and keys by width. */
  int64_t heads, queries, keys, depth, width;
  tauto_matrices q, k, v;
  const int64_t *y_rows; /* the offset of each query's output, or NULL if they follow each other */
  int stage_count;
  tauto_attention_stage stages[TAUTO_MOST_ATTENTION_STAGES]; /* those of one part are in order */
  bool clears_nan;                                           /* straight after the softmax, NaN becomes 0 */
  const tauto_gemm_microkernels *scoring, *weighing;         /* for the first product and the second */

  /* tauto_attention_plan sets the rest. */
  tauto_packed_weights packed_keys, packed_values; /* of one head, without data */
  tauto_term_list depth_terms, key_terms;
  int addend;                 /* the stage that the first product does as its residual, or -1 */
  int mask;                   /* the stage that may hide keys, or -1 */
  int64_t block_rows, blocks; /* in one head */
  int64_t score_step;         /* between the rows of a block's scores */
  bool scales_keys;
  /* For each row of a block. The first two are where the products read, which may be a rounded copy. */
  const int64_t *query_at, *weight_at, *score_at, *output_at;
  size_t keys_at, scaled_at, values_at, queries_at, scores_at, rounded_at, totals_at, runs_at,
      scratch_size; /* bytes into each worker's scratch */
} tauto_attention;

/* Cuts the heads into tasks for so many threads, with tables in `arena`. */
tauto_status tauto_attention_plan(tauto_attention *attention, int threads, tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_attention_operands {
  const float *q, *k, *v;
  const void *stages[TAUTO_MOST_ATTENTION_STAGES]; /* the operand of each adjustment */
  float *y;
  tauto_scratch scratch;
} tauto_attention_operands;

/* Computes planned attention. */
void tauto_attention_run(tauto_cpu cpu, const tauto_attention *attention, const tauto_attention_operands *operands);
