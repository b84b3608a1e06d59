#include "kernels/gemm/panel.h"

#include "base/assert.h"
#include "base/numbers.h"

tauto_status tauto_list_dense_terms(int64_t count, tauto_arena *arena, tauto_term_list *terms) {
  int64_t partials = tauto_ceil_div(count, TAUTO_PARTIAL_TERMS);
  tauto_term_run *runs = tauto_arena_alloc(arena, (size_t)partials, sizeof *runs);
  int64_t *starts = tauto_arena_alloc(arena, (size_t)partials + 1, sizeof *starts);
  TAUTO_NEED_MEMORY(runs && starts);
  for (int64_t i = 0, first = 0; i < partials; i++, first += TAUTO_PARTIAL_TERMS) {
    runs[i] = (tauto_term_run){.offset = first, .length = tauto_min(TAUTO_PARTIAL_TERMS, count - first)};
    starts[i + 1] = i + 1;
  }
  *terms = (tauto_term_list){.count = count, .partial = TAUTO_PARTIAL_TERMS, .runs = runs, .partial_starts = starts};
  return TAUTO_OK;
}

void tauto_multiply_panel(const tauto_panel *panel, tauto_gemm_call *call) {
  enum { TERMS_WORTH_A_FETCH = 32 };
  const tauto_packed_weights *weights = panel->weights;
  const tauto_term_list *terms = panel->terms;
  TAUTO_ASSERT(panel->column % weights->panel == 0 && panel->column < weights->width && call->rows > 0);
  int64_t width = tauto_panel_width(weights, panel->column), at = panel->matrix_at + panel->column * terms->count;
  int64_t end = panel->matrix_at + weights->rounded_width * terms->count;
  call->group = weights->group;
  for (int64_t partial = 0, term = 0; term < terms->count; partial++, term += terms->partial) {
    call->runs = terms->runs + terms->partial_starts[partial];
    call->runs_end = terms->runs + terms->partial_starts[partial + 1];
    while (call->runs < call->runs_end && !call->runs_end[-1].length) call->runs_end--;
    call->terms = tauto_min(terms->partial, terms->count - term);
    call->weights = tauto_packed_at(weights, at);
    at += call->terms * width;
    call->ahead = tauto_packed_at(weights, at);
    call->ahead_size = tauto_min(end - at, terms->partial * weights->panel);
    call->first = term == 0;
    call->last = term + terms->partial >= terms->count;
    call->fetches_outputs = call->last && !panel->outputs_are_cached && call->terms >= TERMS_WORTH_A_FETCH;
    if (call->runs < call->runs_end || call->first || call->last) panel->microkernel(call); /* else all are skipped */
  }
}

void tauto_multiply_unpacked(const tauto_panel *panel, const void *matrix, const tauto_matrices *layout, float factor,
                             tauto_gemm_call *call) {
  const tauto_gemm_microkernels *microkernels = panel->weights->microkernels;
  call->terms = panel->terms->count;
  call->weights = (const char *)matrix + panel->column * layout->column_step * microkernels->weight_size;
  microkernels->unpacked(
      call,
      &(tauto_unpacked_weights){.term_step = layout->row_step, .column_step = layout->column_step, .factor = factor});
}

size_t tauto_totals_size(const tauto_packed_weights *weights, int64_t rows) {
  const tauto_rounding_microkernels *rounding = weights->microkernels->rounding;
  if (weights->terms <= (rounding ? rounding->partial : TAUTO_PARTIAL_TERMS)) return 0;
  if (rounding) rows = tauto_ceil_div(rows, rounding->rows) * rounding->rows;
  return tauto_round_up((size_t)(rows * weights->panel) * sizeof(float), TAUTO_CACHE_LINE);
}
