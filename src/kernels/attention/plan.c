/* Cuts attention into tasks. Nothing decided here changes a bit of the result. */
#include "base/numbers.h"
#include "kernels/attention/task.h"
#include "kernels/gemm/tasks.h"

static void cut_queries(tauto_attention *a, int threads) {
  /* Short rows of scores stay in the first-level cache. Long ones cannot, as each panel must serve enough of them. */
  enum { CACHED_SCORES = 6 * 1024, LEAST_ROWS = 30, ROW_MULTIPLE = 6 };
  int64_t multiple = tauto_max(tauto_rows_together(&a->packed_values), ROW_MULTIPLE);
  int64_t blocks =
      tauto_ceil_div(a->queries, tauto_max(CACHED_SCORES / a->score_step, tauto_max(LEAST_ROWS, 2 * multiple)));
  while (!tauto_tasks_are_balanced(a->heads * blocks, threads) && a->queries / (blocks + 1) >= LEAST_ROWS / 2) blocks++;
  a->block_rows = tauto_ceil_div(tauto_ceil_div(a->queries, blocks), multiple) * multiple;
  a->block_rows = tauto_min(a->block_rows, a->queries);
  a->blocks = tauto_ceil_div(a->queries, a->block_rows);
}

static int64_t input_step(const tauto_packed_weights *weights, int64_t unrounded) {
  return tauto_rounding_for(weights) ? tauto_rounded_step(weights->terms) : unrounded;
}

static size_t rounded_size(const tauto_attention *a, const tauto_packed_weights *weights) {
  return tauto_rounding_for(weights) ? tauto_rounded_rows_size(weights, a->block_rows) : 0;
}

static tauto_status list_rows(tauto_attention *a, tauto_arena *arena) {
  int64_t rows = a->block_rows, *tables = tauto_arena_alloc(arena, 4 * (size_t)rows, sizeof *tables);
  TAUTO_NEED_MEMORY(tables);
  for (int64_t row = 0; row < rows; row++) {
    tables[row] = row * input_step(&a->packed_keys, a->depth);
    tables[rows + row] = row * a->score_step;
    tables[2 * rows + row] = row * a->width;
    tables[3 * rows + row] = row * input_step(&a->packed_values, a->score_step);
  }
  a->query_at = tables;
  a->score_at = tables + rows;
  a->output_at = tables + 2 * rows;
  a->weight_at = tables + 3 * rows;
  return TAUTO_OK;
}

static int find_addend(const tauto_attention *a) {
  int first = 0;
  while (first < a->stage_count && a->stages[first].part != TAUTO_ON_SCORES) first++;
  if (first == a->stage_count) return -1;
  const tauto_adjustment *adjustment = &a->stages[first].stage.adjustment;
  return adjustment->operation == TAUTO_ADD && !adjustment->by_row ? first : -1;
}

static size_t reserve(tauto_attention *a, size_t bytes) {
  size_t at = a->scratch_size;
  a->scratch_size += tauto_round_up(bytes, TAUTO_CACHE_LINE);
  return at;
}

tauto_status tauto_attention_plan(tauto_attention *a, int threads, tauto_arena *arena) {
  a->packed_keys =
      (tauto_packed_weights){.microkernels = a->scoring, .matrices = 1, .terms = a->depth, .width = a->keys};
  a->packed_values =
      (tauto_packed_weights){.microkernels = a->weighing, .matrices = 1, .terms = a->keys, .width = a->width};
  TAUTO_TRY(tauto_packed_lay_out(&a->packed_keys));
  TAUTO_TRY(tauto_packed_lay_out(&a->packed_values));
  TAUTO_TRY(tauto_list_matrix_terms(&a->packed_keys, arena, &a->depth_terms));
  TAUTO_TRY(tauto_list_matrix_terms(&a->packed_values, arena, &a->key_terms));
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  a->score_step = (tauto_ceil_div(a->keys, TAUTO_LINE_FLOATS) | 1) * TAUTO_LINE_FLOATS;
  cut_queries(a, threads);
  reserve(a, sizeof(tauto_packed_head));
  a->keys_at = reserve(a, a->packed_keys.bytes);
  for (int i = 0; i < a->stage_count; i++) a->scales_keys |= a->stages[i].part == TAUTO_ON_KEYS;
  a->scaled_at = reserve(a, a->scales_keys && a->scoring->rounding ? (size_t)(a->keys * a->depth) * sizeof(float) : 0);
  a->values_at = reserve(a, a->packed_values.bytes);
  a->queries_at = reserve(a, (size_t)(a->block_rows * a->depth) * sizeof(float));
  a->scores_at = reserve(a, (size_t)(a->block_rows * a->score_step) * sizeof(float));
  a->rounded_at = reserve(a, tauto_max_size(rounded_size(a, &a->packed_keys), rounded_size(a, &a->packed_values)));
  a->totals_at = reserve(a, tauto_max_size(tauto_totals_size(&a->packed_keys, a->block_rows),
                                           tauto_totals_size(&a->packed_values, a->block_rows)));
  a->runs_at = reserve(a, (size_t)tauto_ceil_div(a->keys, TAUTO_GROUP_TERMS) * sizeof(tauto_term_run));
  a->addend = find_addend(a);
  a->mask = tauto_attention_mask(a);
  return list_rows(a, arena);
}
