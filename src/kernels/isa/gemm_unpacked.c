/* The float32 microkernel for so few rows that packing the weights would cost more than using them. */
#include "kernels/isa/build.h"

enum { PANEL = TAUTO_PANEL_VECTORS * TAUTO_LANES };

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH(index, count) TAUTO_UNROLL for (int64_t index = 0; index < (count); index++)

/* One partial sum, of up to a panel's columns. */
typedef struct {
  const float *x[TAUTO_FEW_ROWS], *w;
  int64_t terms, columns, step;
  vf factor;
  float *totals;
  int64_t total_step;
} partial_sum;

TAUTO_INLINE void add_to_totals(const partial_sum *p, int64_t row, int64_t column, vf sum) {
  float *total = p->totals + row * p->total_step + column;
  if (column < p->columns) vf_store(total, vf_load(total) + sum);
}

/* The columns of a term lie side by side, and the terms are `step` apart. */
TAUTO_INLINE void along_columns(const partial_sum *p, int64_t rows) {
  enum { AHEAD = 12 };
  vf sum[TAUTO_FEW_ROWS][TAUTO_PANEL_VECTORS] = {0};
  const float *w = p->w;
  for (int64_t k = 0, columns = p->columns; k < p->terms; k++, w += p->step) EACH(v, TAUTO_PANEL_VECTORS) {
      if (v * TAUTO_LANES >= columns) break;
      if (v * TAUTO_LANES % TAUTO_LINE_FLOATS == 0) __builtin_prefetch(w + AHEAD * p->step + v * TAUTO_LANES);
      vf weight = vf_load_up_to(w + v * TAUTO_LANES, columns - v * TAUTO_LANES) * p->factor;
      EACH_ROW sum[m][v] = vf_fma(vf_splat(p->x[m][k]), weight, sum[m][v]);
    }
  EACH_ROW EACH(v, TAUTO_PANEL_VECTORS) add_to_totals(p, m, v * TAUTO_LANES, sum[m][v]);
}

/* The terms of a column lie side by side, and the columns are `step` apart. Squares of them turn in registers. */
static void along_terms(const partial_sum *p, int64_t rows) {
  vf sum[TAUTO_FEW_ROWS][TAUTO_PANEL_VECTORS] = {0};
  for (int64_t k = 0; k < p->terms; k += TAUTO_LANES)
    for (int64_t v = 0, left = p->columns; left > 0; v++, left -= TAUTO_LANES) {
      const float *w = p->w + v * TAUTO_LANES * p->step + k;
      int64_t terms = p->terms - k;
      vf square[TAUTO_LANES];
      if (left >= TAUTO_LANES && terms >= TAUTO_LANES)
        EACH(i, TAUTO_LANES) square[i] = vf_load(w + i * p->step) * p->factor;
      else
        EACH(i, TAUTO_LANES) square[i] = vf_load_up_to(w + tauto_min(i, left - 1) * p->step, terms) * p->factor;
      vf_transpose(square);
      for (int64_t m = 0; m < rows; m++) {
        vf own = sum[m][v];
        EACH(i, TAUTO_LANES) if (i < terms) own = vf_fma(vf_splat(p->x[m][k + i]), square[i], own);
        sum[m][v] = own;
      }
    }
  for (int64_t m = 0; m < rows; m++)
    for (int64_t v = 0; v < TAUTO_PANEL_VECTORS; v++) add_to_totals(p, m, v * TAUTO_LANES, sum[m][v]);
}

void TAUTO_OWN(unpacked_float32)(const tauto_gemm_call *call, const tauto_unpacked_weights *weights) {
  TAUTO_ASSERT(call->rows > 0 && call->rows <= TAUTO_FEW_ROWS && call->columns <= PANEL);
  float totals[TAUTO_FEW_ROWS * PANEL];
  partial_sum p = {.columns = call->columns,
                   .step = weights->column_step == 1 ? weights->term_step : weights->column_step,
                   .factor = vf_splat(weights->factor),
                   .totals = totals,
                   .total_step = tauto_ceil_div(call->columns, TAUTO_LANES) * TAUTO_LANES};
  for (int64_t at = 0; at < call->rows * p.total_step; at += TAUTO_LANES) vf_store(totals + at, vf_splat(0));
  for (int64_t first = 0; first < call->terms; first += TAUTO_PARTIAL_TERMS) {
    for (int64_t m = 0; m < call->rows; m++) p.x[m] = (const float *)call->input + call->input_at[m] + first;
    p.w = (const float *)call->weights + first * weights->term_step;
    p.terms = tauto_min(call->terms - first, TAUTO_PARTIAL_TERMS);
    switch (weights->column_step == 1 ? call->rows : 0) {
      case 0: along_terms(&p, call->rows); break;
      case 1: along_columns(&p, 1); break;
      case 2: along_columns(&p, 2); break;
      case 3: along_columns(&p, 3); break;
      case TAUTO_FEW_ROWS: along_columns(&p, TAUTO_FEW_ROWS); break;
      default: TAUTO_ASSERT(false);
    }
  }
  TAUTO_OWN(finish_float32)(call, totals);
}
