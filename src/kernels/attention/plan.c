/* Cuts attention into tasks. Nothing decided here changes a bit of the result. */
#include "base/numbers.h"
#include "kernels/attention/task.h"
#include "kernels/gemm/tasks.h"

static void cut_queries(tauto_attention *a, int threads) {
  /* Short rows of scores stay in the first-level cache. Long ones cannot, as each panel must serve enough of them. */
  enum { CACHED_SCORES = 6 * 1024, LEAST_ROWS = 30, ROW_MULTIPLE = 6 };
  int64_t blocks = tauto_ceil_div(a->queries, tauto_max(CACHED_SCORES / a->score_step, LEAST_ROWS));
  while (!tauto_tasks_are_balanced(a->heads * blocks, threads) && a->queries / (blocks + 1) >= LEAST_ROWS / 2) blocks++;
  a->block_rows = tauto_ceil_div(tauto_ceil_div(a->queries, blocks), ROW_MULTIPLE) * ROW_MULTIPLE;
  a->block_rows = tauto_min(a->block_rows, a->queries);
  a->blocks = tauto_ceil_div(a->queries, a->block_rows);
}

static tauto_status list_rows(tauto_attention *a, tauto_arena *arena) {
  int64_t rows = a->block_rows, *tables = tauto_arena_alloc(arena, 3 * (size_t)rows, sizeof *tables);
  TAUTO_NEED_MEMORY(tables);
  for (int64_t row = 0; row < rows; row++) {
    tables[row] = row * a->depth;
    tables[rows + row] = row * a->score_step;
    tables[2 * rows + row] = row * a->width;
  }
  a->query_at = tables;
  a->score_at = tables + rows;
  a->output_at = tables + 2 * rows;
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

tauto_status tauto_attention_plan(tauto_attention *a, const tauto_isa *isa, int threads, tauto_arena *arena) {
  const tauto_gemm_microkernels *microkernels = isa->gemm[TAUTO_FLOAT32];
  a->packed_keys =
      (tauto_packed_weights){.microkernels = microkernels, .matrices = 1, .terms = a->depth, .width = a->keys};
  a->packed_values =
      (tauto_packed_weights){.microkernels = microkernels, .matrices = 1, .terms = a->keys, .width = a->width};
  TAUTO_TRY(tauto_packed_lay_out(&a->packed_keys));
  TAUTO_TRY(tauto_packed_lay_out(&a->packed_values));
  TAUTO_TRY(tauto_list_dense_terms(a->depth, arena, &a->depth_terms));
  TAUTO_TRY(tauto_list_dense_terms(a->keys, arena, &a->key_terms));
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  a->score_step = (tauto_ceil_div(a->keys, TAUTO_LINE_FLOATS) | 1) * TAUTO_LINE_FLOATS;
  cut_queries(a, threads);
  reserve(a, sizeof(tauto_packed_head));
  a->keys_at = reserve(a, a->packed_keys.bytes);
  a->values_at = reserve(a, a->packed_values.bytes);
  a->queries_at = reserve(a, (size_t)(a->block_rows * a->depth) * sizeof(float));
  a->scores_at = reserve(a, (size_t)(a->block_rows * a->score_step) * sizeof(float));
  a->totals_at = reserve(a, tauto_max_size(tauto_totals_size(&a->packed_keys, a->block_rows),
                                           tauto_totals_size(&a->packed_values, a->block_rows)));
  a->runs_at = reserve(a, (size_t)tauto_ceil_div(a->keys, TAUTO_PARTIAL_TERMS) * sizeof(tauto_term_run));
  a->addend = find_addend(a);
  a->mask = tauto_attention_mask(a);
  return list_rows(a, arena);
}
