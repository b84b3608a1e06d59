/* The microkernels for weights that stay in float16 or bfloat16. A panel has the order of a float32 one, and the part
 * of it that a partial sum needs is widened in the cache, so the results are those of the widened weights. */
#include "kernels/isa/build.h"

enum { PANEL = TAUTO_PANEL_VECTORS * TAUTO_LANES, AHEAD = 2048 };

typedef uint16_t half_vector __attribute__((vector_size(2 * TAUTO_LANES), aligned(2), may_alias));

void TAUTO_OWN(pack_halves)(const tauto_pack_call *call) {
  int64_t width = tauto_ceil_div(call->columns, TAUTO_LANES) * TAUTO_LANES, size = sizeof(uint16_t);
  tauto_strided_copy copy = {.size = size,
                             .rows = call->rows,
                             .columns = call->columns,
                             .x_row = call->row_step * size,
                             .x_column = call->column_step * size,
                             .y_row = call->term_step * width * size,
                             .y_column = size};
  TAUTO_OWN(move)(&copy, call->from, (char *)call->panel + call->first_term * width * size);
}

TAUTO_INLINE vf load_weights(tauto_dtype type, const uint16_t *from) {
  if (type == TAUTO_FLOAT16) return vf_load_halves(from);
  return vf_of_bits(TAUTO_CONVERT(*(const half_vector *)from, vu) << 16);
}

TAUTO_INLINE void widen(tauto_dtype type, const uint16_t *from, float *to, int64_t count) {
  _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i += TAUTO_LANES)
      vf_store(to + i, load_weights(type, from + i));
}

static void multiply_widened(tauto_widen_microkernel *widen_all, tauto_gemm_microkernel *multiply,
                             const tauto_gemm_call *call) {
  _Alignas(TAUTO_LINE_FLOATS * sizeof(float)) float weights[TAUTO_PARTIAL_TERMS * PANEL];
  int64_t width = tauto_ceil_div(call->columns, TAUTO_LANES) * TAUTO_LANES, first = 0, end = 0;
  /* Each stretch of terms between skipped ones is widened in its own place. */
  for (const tauto_term_run *run = call->runs; run < call->runs_end; run++) {
    if (run->skipped) first = end += run->skipped * width;
    end += run->length * width;
    if (run + 1 == call->runs_end || run[1].skipped)
      widen_all((const uint16_t *)call->weights + first, weights + first, end - first);
  }
  tauto_gemm_call wide = *call;
  wide.weights = weights;
  wide.ahead_size /= 2;
  multiply(&wide);
}

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < TAUTO_PANEL_VECTORS; v++)

/* So few rows wait only for the weights, and take them straight into registers. */
TAUTO_INLINE void stream_weights(tauto_dtype type, const tauto_gemm_call *c, int64_t rows, float *totals) {
  vf sum[TAUTO_FEW_ROWS][TAUTO_PANEL_VECTORS] = {0};
  const uint16_t *w = c->weights;
  for (const tauto_term_run *run = c->runs; run < c->runs_end; run++) {
    w += run->skipped * PANEL;
    for (int64_t k = run->offset; k < run->offset + run->length; k++, w += PANEL) EACH_VECTOR {
        if (v * TAUTO_LANES % (2 * TAUTO_LINE_FLOATS) == 0) __builtin_prefetch(w + v * TAUTO_LANES + AHEAD);
        vf weight = load_weights(type, w + v * TAUTO_LANES);
        EACH_ROW sum[m][v] = vf_fma(vf_splat(((const float *)c->input)[c->input_at[m] + k]), weight, sum[m][v]);
      }
  }
  if (!c->first) EACH_ROW EACH_VECTOR sum[m][v] += vf_load((const float *)c->totals + m * PANEL + v * TAUTO_LANES);
  EACH_ROW EACH_VECTOR vf_store(totals + m * PANEL + v * TAUTO_LANES, sum[m][v]);
}

TAUTO_INLINE void multiply_few_rows(tauto_dtype type, const tauto_gemm_call *call) {
  float sums[TAUTO_FEW_ROWS * PANEL], *totals = call->last ? sums : call->totals;
  switch (call->rows) {
    case 1: stream_weights(type, call, 1, totals); break;
    case 2: stream_weights(type, call, 2, totals); break;
    case 3: stream_weights(type, call, 3, totals); break;
    default: stream_weights(type, call, TAUTO_FEW_ROWS, totals);
  }
  if (call->last) TAUTO_OWN(finish_float32)(call, sums);
}

#define MICROKERNELS(name, type)                                                                                   \
  void TAUTO_OWN(widen_##name)(const void *weights, float *to, int64_t count) { widen(type, weights, to, count); } \
  void TAUTO_OWN(dense_##name)(const tauto_gemm_call *call) {                                                      \
    if (call->rows <= TAUTO_FEW_ROWS && call->columns > PANEL - TAUTO_LANES)                                       \
      multiply_few_rows(type, call);                                                                               \
    else                                                                                                           \
      multiply_widened(TAUTO_OWN(widen_##name), TAUTO_OWN(dense_float32), call);                                   \
  }                                                                                                                \
  void TAUTO_OWN(planar_##name)(const tauto_gemm_call *call) {                                                     \
    multiply_widened(TAUTO_OWN(widen_##name), TAUTO_OWN(planar_float32), call);                                    \
  }

MICROKERNELS(float16, TAUTO_FLOAT16)
MICROKERNELS(bfloat16, TAUTO_BFLOAT16)
