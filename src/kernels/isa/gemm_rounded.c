/* The products of the bfloat16 mode on ordinary fused multiply-adds. The rounded inputs stay floats, and a register
 * block computes a group's even chain and then its odd one.
 *
 * Functions that work `by_hand` flush denormal numbers without the control register, as the portable build must. */
#include "kernels/isa/bfloat16.h"
#include "kernels/isa/fetching.h"
#include "kernels/isa/flushing.h"
#include "kernels/isa/register_block.h"

/* Some rows of a call, whose totals go from `earlier` to `totals`. */
typedef struct {
  const tauto_gemm_call *call;
  int64_t first, end;
  const float *earlier; /* NULL in the first partial sum */
  float *totals;
  fetcher fetching;
} row_span;

TAUTO_INLINE vf add(bool by_hand, vf a, vf b) { return by_hand ? vf_flushed_fma(a, vf_splat(1), b) : a + b; }

TAUTO_INLINE void add_chain(bool by_hand, const float *const *x, const tauto_term_run *run, const float *w, int odd,
                            sums sum, int64_t rows, int64_t vectors) {
  int64_t width = vectors * TAUTO_LANES, k = run->offset, end = k + run->length;
  EACH_ROW EACH_VECTOR sum[m][v] = vf_splat(0);
  _Pragma("GCC unroll 1") do {
    vf weights[TAUTO_PANEL_VECTORS] = {0};
    EACH_VECTOR {
      vu pairs = vf_bits(vf_load(w + v * TAUTO_LANES));
      weights[v] = vf_of_bits(odd ? pairs & 0xFFFF0000U : pairs << 16);
    }
    EACH_ROW {
      vf inputs = vf_splat(x[m][k + odd]);
      EACH_VECTOR sum[m][v] =
          by_hand ? vf_flushed_fma(inputs, weights[v], sum[m][v]) : vf_accumulate(inputs, weights[v], sum[m][v]);
    }
    w += width;
  }
  while ((k += 2) < end)
    ;
}

TAUTO_INLINE void register_block(bool by_hand, row_span *s, int64_t row, int64_t rows, int64_t vectors) {
  static const _Alignas(vf) float zeros[MOST_ROWS * TAUTO_PANEL_VECTORS * TAUTO_LANES];
  const tauto_gemm_call *c = s->call;
  const float *x[MOST_ROWS];
  int64_t width = vectors * TAUTO_LANES;
  const float *w = c->weights, *earlier = s->earlier ? s->earlier + (row - s->first) * width : zeros;
  float *totals = s->totals + (row - s->first) * width;
  if (c->fetches_outputs) fetch_outputs(c, row, rows, vectors);
  choose_fetches(&s->fetching);
  EACH_ROW x[m] = (const float *)c->input + c->input_at[row + m];
  for (const tauto_term_run *run = c->runs; run < c->runs_end; run++, w += c->group / 2 * width, earlier = totals) {
    sums sum, even;
    w += run->skipped / 2 * width;
    add_chain(by_hand, x, run, w, 0, sum, rows, vectors);
    EACH_ROW EACH_VECTOR even[m][v] = sum[m][v];
    __asm__("" : "+m"(even)); /* the registers are needed for the odd chain */
    fetch_some(&s->fetching);
    add_chain(by_hand, x, run, w, 1, sum, rows, vectors);
    EACH_ROW EACH_VECTOR {
      int64_t at = m * width + v * TAUTO_LANES;
      vf_store(totals + at, add(by_hand, vf_load(earlier + at), add(by_hand, even[m][v], sum[m][v])));
    }
  }
}

#if defined(TAUTO_FOR_PORTABLE) || defined(TAUTO_FOR_NEON)
static void sum_by_hand(row_span *s, int64_t vectors) {
  for (int64_t row = s->first; row < s->end; row++) register_block(true, s, row, 1, vectors);
}
#endif

#ifdef TAUTO_FOR_PORTABLE

static void sum_rows(row_span *s, int64_t vectors) { sum_by_hand(s, vectors); }

#else

/* A low register block waits for its own sums, so the last rows are shared between two. */
TAUTO_INLINE void all_rows(row_span *s, int64_t vectors) {
  int64_t rows = TAUTO_REGISTER_ROWS(vectors), row = s->first;
#define BLOCKS(height, more) \
  for (; more; row += (height)) register_block(false, s, row, height, vectors)
  BLOCKS(rows, s->end - row == rows || s->end - row >= rows + 3);
  BLOCKS(4, s->end - row == 4 || s->end - row >= 4 + 3);
  BLOCKS(3, s->end - row >= 3);
  BLOCKS(2, s->end - row >= 2);
  BLOCKS(1, s->end - row >= 1);
}

#define VARIANT(vectors) \
  TAUTO_FULL_REGISTERS static void sum_##vectors(row_span *s) { all_rows(s, vectors); }

VARIANT(1)
VARIANT(2)
#if TAUTO_PANEL_VECTORS > 2
VARIANT(3)
VARIANT(4)
#define VARIANTS sum_1, sum_2, sum_3, sum_4
#else
#define VARIANTS sum_1, sum_2
#endif

static void sum_rows(row_span *s, int64_t vectors) {
  static void (*const by_vectors[])(row_span *) = {VARIANTS};
  begin_flushing();
  by_vectors[vectors - 1](s);
  if (end_flushing()) return;
#ifdef TAUTO_FOR_NEON
  sum_by_hand(s, vectors);
#endif
}

#endif

/* Finishes a span of rows, or hands on its totals. */
static void store_rows(const row_span *s, int64_t width) {
  tauto_gemm_call own = *s->call;
  own.rows = s->end - s->first;
  if (!own.last) {
    TAUTO_OWN(copy)(s->totals, width, (float *)own.totals + s->first * width, width, own.rows, width);
    return;
  }
  own.output_at += s->first;
  if (own.residual) own.residual_at += s->first;
  own.fetches_outputs = false;
  TAUTO_OWN(finish_float32)(&own, s->totals);
}

/* The epilogue keeps denormal numbers, so it follows the sums of several register blocks. */
static void multiply(const tauto_gemm_call *c) {
  enum { BLOCKS_IN_SPAN = 4, LEAST_ROWS = 3 };
  _Alignas(TAUTO_CACHE_LINE) float totals[(BLOCKS_IN_SPAN + 1) * MOST_ROWS * TAUTO_PANEL_VECTORS * TAUTO_LANES];
  int64_t vectors = tauto_ceil_div(c->columns, TAUTO_LANES), width = vectors * TAUTO_LANES;
  int64_t rows = TAUTO_REGISTER_ROWS(vectors);
  TAUTO_ASSERT(vectors <= TAUTO_PANEL_VECTORS);
  row_span s = {.call = c, .totals = totals, .fetching = begin_fetching(c, rows)};
  for (; s.first < c->rows; s.first = s.end) {
    s.end = c->rows - s.first < BLOCKS_IN_SPAN * rows + LEAST_ROWS ? c->rows : s.first + BLOCKS_IN_SPAN * rows;
    s.earlier = c->first ? NULL : (const float *)c->totals + s.first * width;
    size_t size = (size_t)((s.end - s.first) * width) * sizeof(float);
    if (c->runs < c->runs_end)
      sum_rows(&s, vectors);
    else if (s.earlier)
      memcpy(totals, s.earlier, size);
    else
      memset(totals, 0, size);
    store_rows(&s, width);
  }
  end_fetching(&s.fetching);
}

static void round_to_floats(const tauto_round_call *call) {
  tauto_round_call c = joined_rows(*call);
  for (int64_t row = 0; row < c.rows; row++) {
    const float *from = c.from + row * c.from_step;
    float *to = (float *)c.to + row * c.to_step;
    int64_t at = 0;
    for (; at + TAUTO_LANES <= c.columns; at += TAUTO_LANES)
      vf_store(to + at, vf_round_to_bfloat16(vf_load(from + at)));
    for (; at < c.room; at += TAUTO_LANES)
      vf_store_up_to(to + at, vf_round_to_bfloat16(vf_load_or_zeros(from, at, c.columns)), c.room - at);
  }
}

static void pack(const tauto_pack_call *call) { pack_pairs(NEIGHBOURS, TAUTO_LANES, call); }

const tauto_gemm_microkernels TAUTO_OWN(gemm_rounded) = {
    TAUTO_ROUNDED_PRODUCTS,
    .lanes = TAUTO_LANES,
    .panel = (int64_t)TAUTO_PANEL_VECTORS * TAUTO_LANES,
    .pack = pack,
    .dense = multiply,
    .rounding = &(const tauto_rounding_microkernels){
        .size = sizeof(float), .rows = 1, .partial = 512, .round = round_to_floats}};
