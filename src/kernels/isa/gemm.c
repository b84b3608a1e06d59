/* The float32 microkernels behind matrix products and direct convolutions. */
#include "kernels/isa/register_block.h"

TAUTO_INLINE void add_term(const float *const *x, int64_t k, const float *w, sums sum, int64_t rows, int64_t vectors) {
  vf weight[TAUTO_PANEL_VECTORS];
  EACH_VECTOR weight[v] = vf_load(w + v * TAUTO_LANES);
  EACH_ROW {
    vf input = vf_splat(x[m][k]);
    EACH_VECTOR sum[m][v] = vf_accumulate(input, weight[v], sum[m][v]);
  }
}

/* Returns how many quarters of its own number of weights each register block fetches of the next ones. A few blocks
 * must each fetch more, unless the panel is so wide that the processor follows it by itself. */
TAUTO_INLINE int64_t fetched_quarters(const tauto_gemm_call *c, int64_t vectors) {
  int64_t rows = TAUTO_REGISTER_ROWS(vectors);
  if (vectors * TAUTO_LANES > TAUTO_LINE_FLOATS || vectors < TAUTO_PANEL_VECTORS || c->rows > 3 * rows) return 1;
  return c->rows > rows ? 2 : 4;
}

TAUTO_INLINE void multiply(const tauto_gemm_call *c, int64_t row, const float *ahead, sums sum, int64_t rows,
                           int64_t vectors) {
  enum { UNROLLED = 4 };
  const float *x[MOST_ROWS], *w = c->weights;
  int64_t width = vectors * TAUTO_LANES, quarters = fetched_quarters(c, vectors);
  EACH_ROW x[m] = (const float *)c->input + c->input_at[row + m];
  if (c->scattered) {
    for (const tauto_term_run *run = c->runs; run < c->runs_end; run++, w += width)
      add_term(x, run->offset, w, sum, rows, vectors);
    return;
  }
  for (const tauto_term_run *run = c->runs; run < c->runs_end; run++) {
    int64_t k = run->offset, end = k + run->length;
    w += run->skipped * width;
    for (; k + UNROLLED <= end; k += UNROLLED, w += UNROLLED * width) {
      for (int64_t left = quarters; vectors == TAUTO_PANEL_VECTORS && left > 0; left--, ahead += width)
        TAUTO_UNROLL for (int64_t i = 0; i < width; i += TAUTO_LINE_FLOATS) __builtin_prefetch(ahead + i, 0, 2);
      TAUTO_UNROLL for (int64_t i = 0; i < UNROLLED; i++) add_term(x, k + i, w + i * width, sum, rows, vectors);
    }
    for (; k < end; k++, w += width) add_term(x, k, w, sum, rows, vectors);
  }
}

/* A register block one vector wide loads an input for every multiply-add, and AVX-512 decodes such a load for free only
 * at a constant distance from a pointer. So here the pointers move, once for several terms. */
TAUTO_INLINE void multiply_narrow(const tauto_gemm_call *c, int64_t row, sums sum, int64_t rows) {
  enum { UNROLLED = 8 };
  const float *x[MOST_ROWS], *w = c->weights;
  int64_t position = 0;
  EACH_ROW x[m] = (const float *)c->input + c->input_at[row + m];
  for (const tauto_term_run *run = c->runs; run < c->runs_end; run++) {
    int64_t k = run->offset, end = k + run->length;
    w += run->skipped * TAUTO_LANES;
    for (; k + UNROLLED <= end; position = k, k += UNROLLED, w += (int64_t)UNROLLED * TAUTO_LANES) {
      EACH_ROW {
        x[m] += k - position;
        __asm__("" : "+r"(x[m])); /* or the compiler goes back to one index for all rows */
      }
      TAUTO_UNROLL for (int64_t i = 0; i < UNROLLED; i++) EACH_ROW sum[m][0] =
          vf_fma(vf_splat(x[m][i]), vf_load(w + i * TAUTO_LANES), sum[m][0]);
    }
    for (; k < end; k++, w += TAUTO_LANES)
      EACH_ROW sum[m][0] = vf_fma(vf_splat(x[m][k - position]), vf_load(w), sum[m][0]);
  }
}

TAUTO_INLINE void register_block(const tauto_gemm_call *c, int64_t row, const float *ahead, int64_t rows,
                                 int64_t vectors) {
  sums sum;
  if (c->fetches_outputs) fetch_outputs(c, row, rows, vectors);
  EACH_ROW EACH_VECTOR sum[m][v] = vf_splat(0);
  if (vectors == 1 && TAUTO_LANES == 16 && !c->scattered)
    multiply_narrow(c, row, sum, rows);
  else
    multiply(c, row, ahead, sum, rows, vectors);
  float *totals = (float *)c->totals + row * vectors * TAUTO_LANES;
  if (!c->first) EACH_ROW EACH_VECTOR sum[m][v] += vf_load(totals + (m * vectors + v) * TAUTO_LANES);
  if (c->last)
    finish(c, row, sum, rows, vectors);
  else
    EACH_ROW EACH_VECTOR vf_store(totals + (m * vectors + v) * TAUTO_LANES, sum[m][v]);
}

/* Each register block fetches a share of the next weights; once all are fetched it touches its own. */
TAUTO_INLINE const float *next_to_fetch(const tauto_gemm_call *c, int64_t vectors, int64_t *fetched) {
  int64_t from = *fetched;
  *fetched += c->terms / 4 * fetched_quarters(c, vectors) * vectors * TAUTO_LANES;
  return from < c->ahead_size ? (const float *)c->ahead + from : c->weights;
}

/* A low register block waits for its own sums, so the rows are shared evenly among as few blocks as can hold them. */
TAUTO_INLINE void all_rows(const tauto_gemm_call *c, int64_t vectors) {
  int64_t rows = TAUTO_REGISTER_ROWS(vectors), row = 0, fetched = 0;
  int64_t lower = (rows - c->rows % rows) % rows * (rows - 1);
#define BLOCKS(height, end)                        \
  for (; row + (height) <= (end); row += (height)) \
  register_block(c, row, next_to_fetch(c, vectors, &fetched), height, vectors)
  BLOCKS(rows, c->rows - lower);
  BLOCKS(rows - 1, c->rows - (lower > c->rows && c->rows >= rows ? 3 : 0));
  if (rows > 5) BLOCKS(4, c->rows);
  BLOCKS(3, c->rows);
  BLOCKS(2, c->rows);
  BLOCKS(1, c->rows);
}

#define VARIANT(vectors) \
  TAUTO_FULL_REGISTERS static void dense_##vectors(const tauto_gemm_call *c) { all_rows(c, vectors); }

VARIANT(1)
VARIANT(2)
#if TAUTO_PANEL_VECTORS > 2
VARIANT(3)
VARIANT(4)
#define VARIANTS dense_1, dense_2, dense_3, dense_4
#else
#define VARIANTS dense_1, dense_2
#endif

void TAUTO_OWN(dense_float32)(const tauto_gemm_call *call) {
  static tauto_gemm_microkernel *const by_vectors[] = {VARIANTS};
  TAUTO_ASSERT(call->columns <= TAUTO_PANEL_VECTORS * TAUTO_LANES);
  by_vectors[(call->columns - 1) / TAUTO_LANES](call);
}

void TAUTO_OWN(finish_float32)(const tauto_gemm_call *call, float *totals) {
  tauto_gemm_call last = *call; /* a further partial sum, of no terms */
  last.runs_end = last.runs;
  last.first = false;
  last.last = true;
  last.totals = totals;
  TAUTO_OWN(dense_float32)(&last);
}
