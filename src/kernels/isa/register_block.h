/* A register block is a few rows by up to a panel of columns, whose sums stay in registers. One body serves all its
 * shapes: the compiler unrolls its loops, since `rows` and `vectors` are constants wherever it is inlined. */
#pragma once

#include "kernels/isa/build.h"

enum { MOST_ROWS = 10 };

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++)

typedef vf sums[MOST_ROWS][TAUTO_PANEL_VECTORS];

/* Applies the epilogue to the whole sums of the rows from `row` on. */
TAUTO_INLINE void apply_epilogue(const tauto_gemm_call *c, int64_t row, sums sum, int64_t rows, int64_t vectors) {
  int tail = (int)(c->columns - (vectors - 1) * TAUTO_LANES);
  EACH_VECTOR {
    vf bias = vf_load(c->epilogue.bias + v * TAUTO_LANES);
    EACH_ROW sum[m][v] += bias;
  }
  if (c->residual) EACH_ROW {
      const float *residual = (const float *)c->residual + c->residual_at[row + m];
      EACH_VECTOR sum[m][v] += vf_load_up_to(residual + v * TAUTO_LANES, v + 1 < vectors ? TAUTO_LANES : tail);
    }
  if (c->epilogue.slopes)
    EACH_VECTOR EACH_ROW sum[m][v] = vf_leak(sum[m][v], vf_load(c->epilogue.slopes + v * TAUTO_LANES));
  if (c->epilogue.low != -INFINITY || c->epilogue.high != INFINITY)
    EACH_ROW EACH_VECTOR sum[m][v] = vf_clamp(sum[m][v], vf_splat(c->epilogue.low), vf_splat(c->epilogue.high));
  vf all[TAUTO_PANEL_VECTORS]; /* adding is the cheapest way to look for a NaN */
  EACH_ROW EACH_VECTOR all[v] = m ? all[v] + sum[m][v] : sum[m][v];
  EACH_VECTOR all[0] = v ? all[0] + all[v] : all[0];
  if (__builtin_expect(vf_has_nan(all[0]), 0)) EACH_ROW EACH_VECTOR sum[m][v] = vf_canonical(sum[m][v]);
}

TAUTO_INLINE void store_outputs(const tauto_gemm_call *c, int64_t row, sums sum, int64_t rows, int64_t vectors) {
  int tail = (int)(c->columns - (vectors - 1) * TAUTO_LANES);
  float *output = c->output;
  const int64_t *output_at = c->output_at + row;
  EACH_ROW {
    float *y = output + output_at[m];
    EACH_VECTOR vf_store_up_to(y + v * TAUTO_LANES, sum[m][v], v + 1 < vectors ? TAUTO_LANES : tail);
  }
}

TAUTO_INLINE void finish(const tauto_gemm_call *c, int64_t row, sums sum, int64_t rows, int64_t vectors) {
  apply_epilogue(c, row, sum, rows, vectors);
  store_outputs(c, row, sum, rows, vectors);
}

/* Asks for what `finish` will touch. */
TAUTO_INLINE void fetch_outputs(const tauto_gemm_call *c, int64_t row, int64_t rows, int64_t vectors) {
  for (int64_t m = 0; m < rows; m++)
    TAUTO_UNROLL for (int64_t at = 0; at < vectors * TAUTO_LANES; at += TAUTO_LINE_FLOATS) {
      __builtin_prefetch((float *)c->output + c->output_at[row + m] + at, 1);
      if (c->residual) __builtin_prefetch((const float *)c->residual + c->residual_at[row + m] + at);
    }
}
