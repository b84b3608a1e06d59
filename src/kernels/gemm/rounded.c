#include "kernels/gemm/rounded.h"

#include "base/numbers.h"

/* Long rows lie an odd number of groups apart, which spreads them over the cache's sets. */
int64_t tauto_rounded_step(int64_t terms) {
  enum { CROWDED = 8 };
  int64_t groups = tauto_ceil_div(terms, TAUTO_GROUP_TERMS);
  return (groups + (groups % CROWDED == 0)) * TAUTO_GROUP_TERMS;
}

size_t tauto_rounded_size(const tauto_packed_weights *weights, int64_t elements, int64_t row_step) {
  const tauto_rounding_microkernels *rounding = tauto_rounding_for(weights);
  return tauto_round_up((size_t)((elements + (rounding->rows - 1) * row_step) * rounding->size), TAUTO_CACHE_LINE);
}

size_t tauto_rounded_rows_size(const tauto_packed_weights *weights, int64_t rows) {
  int64_t step = tauto_rounded_step(weights->terms);
  return tauto_rounded_size(weights, rows * step, step);
}

void tauto_round_rows(const tauto_packed_weights *weights, const float *from, int64_t step, int64_t rows, int64_t terms,
                      void *to) {
  tauto_rounding_for(weights)->round(
      &(tauto_round_call){.from = from,
                          .to = to,
                          .rows = rows,
                          .columns = terms,
                          .room = tauto_ceil_div(terms, TAUTO_GROUP_TERMS) * TAUTO_GROUP_TERMS,
                          .from_step = step,
                          .to_step = tauto_rounded_step(weights->terms)});
}

int64_t tauto_rounded_partial(const tauto_packed_weights *weights, int64_t terms) {
  int64_t partials = tauto_ceil_div(terms, tauto_rounding_for(weights)->partial);
  return tauto_ceil_div(terms / weights->group, partials) * weights->group;
}

tauto_term_run tauto_group_at(const tauto_packed_weights *weights, int64_t offset, int64_t left) {
  return (tauto_term_run){.offset = offset,
                          .length = tauto_min(weights->group, tauto_ceil_div(left, TAUTO_TERM_QUAD) * TAUTO_TERM_QUAD)};
}

tauto_status tauto_list_matrix_terms(const tauto_packed_weights *weights, tauto_arena *arena, tauto_term_list *terms) {
  if (!tauto_rounding_for(weights)) return tauto_list_dense_terms(weights->terms, arena, terms);
  int64_t count = weights->rounded_terms, partial = tauto_rounded_partial(weights, count), group = weights->group;
  tauto_term_run *runs = tauto_arena_alloc(arena, (size_t)(count / group), sizeof *runs);
  int64_t *starts = tauto_arena_alloc(arena, (size_t)tauto_ceil_div(count, partial) + 1, sizeof *starts);
  TAUTO_NEED_MEMORY(runs && starts);
  for (int64_t term = 0; term < count; term += group) {
    runs[term / group] = tauto_group_at(weights, term, weights->terms - term);
    starts[term / partial + 1] = term / group + 1;
  }
  *terms = (tauto_term_list){.count = count, .partial = partial, .runs = runs, .partial_starts = starts};
  return TAUTO_OK;
}
