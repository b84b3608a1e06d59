/* The products of the bfloat16 mode on VDPBF16PS. In each lane it adds the product of two high halves and then that of
 * two low halves, as two fused multiply-adds that flush denormal numbers. So it takes two steps along one chain.
 *
 * A register block holds both chains of a group and their totals, and so a panel is only two vectors wide. A panel of
 * one vector would load an input for every instruction. So there the two chains of a column lie in neighbouring lanes,
 * and two instructions share each quad of inputs. */
#include "kernels/isa/bfloat16.h"
#include "kernels/isa/fetching.h"
#include "kernels/isa/flushing.h"
#include "kernels/isa/register_block.h"

enum { PANEL_VECTORS = 2, WIDE_ROWS = 5, NARROW_ROWS = 8 };

/* ---- The instructions ---- */

/* The real ones are volatile, so that they stay on their side of a change of the control register. */
#ifndef TAUTO_FOR_PORTABLE

TAUTO_INLINE vf add_pairs(vf inputs, vf weights, vf sum) {
  __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(inputs));
  return sum;
}

TAUTO_INLINE vf add_flushing(vf a, vf b) {
  __asm__ volatile("vaddps %1, %0, %0" : "+v"(a) : "vm"(b));
  return a;
}

/* In every four lanes, these take the even or the odd ones of `a` and then those of `b`. */
TAUTO_INLINE vf even_lanes(vf a, vf b) { return _mm512_shuffle_ps(a, b, 0x88); }
TAUTO_INLINE vf odd_lanes(vf a, vf b) { return _mm512_shuffle_ps(a, b, 0xDD); }

TAUTO_INLINE vf pinned(vf x) {
  __asm__ volatile("" : "+v"(x));
  return x;
}

#else

static vf add_pairs(vf inputs, vf weights, vf sum) {
  vu x = vf_bits(inputs), w = vf_bits(weights);
  sum = vf_flushed_fma(vf_of_bits(x & 0xFFFF0000U), vf_of_bits(w & 0xFFFF0000U), sum);
  return vf_flushed_fma(vf_of_bits(x << 16), vf_of_bits(w << 16), sum);
}

static vf add_flushing(vf a, vf b) { return vf_flushed_fma(a, vf_splat(1), b); }
static vf alternate_lanes(vf a, vf b, int first) {
  vf taken = a;
  for (int i = 0; i < TAUTO_LANES; i++) taken[i] = (i % 4 < 2 ? a : b)[i - i % 4 + i % 2 * 2 + first];
  return taken;
}

static vf even_lanes(vf a, vf b) { return alternate_lanes(a, b, 0); }
static vf odd_lanes(vf a, vf b) { return alternate_lanes(a, b, 1); }
static vf pinned(vf x) { return x; }
static void begin_flushing(void) {}
static void end_flushing(void) {}

#endif

/* ---- Register blocks ---- */

TAUTO_INLINE void add_step(const uint16_t *const *x, int64_t k, const float *w, sums chain, int64_t rows,
                           int64_t vectors) {
  vf weights[PANEL_VECTORS];
  EACH_VECTOR weights[v] = vf_load(w + v * TAUTO_LANES);
  EACH_ROW {
    uint32_t pair;
    memcpy(&pair, x[m] + k, sizeof pair);
    EACH_VECTOR chain[m][v] = add_pairs(vf_of_bits(pair + (vu){0}), weights[v], chain[m][v]);
  }
}

/* Leaves the sum of a group's two chains in `even`. */
TAUTO_INLINE void sum_group(const uint16_t *const *x, const tauto_term_run *run, const float *w, sums even,
                            int64_t rows, int64_t vectors) {
  sums odd;
  int64_t width = vectors * TAUTO_LANES, k = run->offset, end = k + run->length;
  EACH_ROW EACH_VECTOR even[m][v] = odd[m][v] = vf_splat(0);
  do {
    add_step(x, k, w, even, rows, vectors);
    add_step(x, k + 2, w + width, odd, rows, vectors);
    w += 2 * width;
  } while ((k += QUAD) < end);
  EACH_ROW EACH_VECTOR even[m][v] = add_flushing(even[m][v], odd[m][v]);
}

/* The same for a panel of one vector. */
TAUTO_INLINE void sum_narrow_group(const uint16_t *const *x, const tauto_term_run *run, const float *w, sums sum,
                                   int64_t rows) {
  typedef uint64_t quads __attribute__((vector_size(sizeof(vf))));
  const int64_t vectors = 2;
  int64_t k = run->offset, end = k + run->length;
  EACH_ROW EACH_VECTOR sum[m][v] = vf_splat(0);
  do {
    vf weights[] = {vf_load(w), vf_load(w + TAUTO_LANES)};
    EACH_ROW {
      uint64_t quad;
      memcpy(&quad, x[m] + k, sizeof quad);
      EACH_VECTOR sum[m][v] = add_pairs((vf)(quad + (quads){0}), weights[v], sum[m][v]);
    }
    w += vectors * TAUTO_LANES;
  } while ((k += QUAD) < end);
  EACH_ROW sum[m][0] = add_flushing(even_lanes(sum[m][0], sum[m][1]), odd_lanes(sum[m][0], sum[m][1]));
}

TAUTO_INLINE void register_block(const tauto_gemm_call *c, int64_t row, fetcher *fetching, int64_t rows,
                                 int64_t vectors) {
  int64_t width = vectors * TAUTO_LANES;
  const uint16_t *x[MOST_ROWS];
  const float *w = c->weights;
  float *handed_on = (float *)c->totals + row * width;
  sums totals, sum;
  EACH_ROW x[m] = (const uint16_t *)c->input + c->input_at[row + m];
  if (c->fetches_outputs) fetch_outputs(c, row, rows, vectors);
  if (c->first)
    EACH_ROW EACH_VECTOR sum[m][v] = vf_splat(0);
  else
    EACH_ROW EACH_VECTOR sum[m][v] = vf_load(handed_on + m * width + v * TAUTO_LANES);
  choose_fetches(fetching);
  begin_flushing();
  for (const tauto_term_run *run = c->runs; run < c->runs_end; run++, w += (uint64_t)c->group / 2 * width) {
    EACH_ROW EACH_VECTOR totals[m][v] = sum[m][v];
    w += (uint64_t)run->skipped / 2 * width;
    fetch_some(fetching);
    if (vectors > 1)
      sum_group(x, run, w, sum, rows, vectors);
    else
      sum_narrow_group(x, run, w, sum, rows);
    EACH_ROW EACH_VECTOR sum[m][v] = add_flushing(sum[m][v], totals[m][v]);
  }
  end_flushing();
  EACH_ROW EACH_VECTOR sum[m][v] = pinned(sum[m][v]);
  if (!c->last) {
    EACH_ROW EACH_VECTOR vf_store(handed_on + m * width + v * TAUTO_LANES, sum[m][v]);
    return;
  }
  apply_epilogue(c, row, sum, rows, vectors);
  if (c->rounds_outputs)
    EACH_ROW store_rounded(CHAINED, (float *)c->output + c->output_at[row + m], sum[m][0], sum[m][vectors - 1],
                           c->columns);
  else
    store_outputs(c, row, sum, rows, vectors);
}

/* A low register block waits for its own sums, so the last rows are shared between two. */
TAUTO_INLINE void all_rows(const tauto_gemm_call *c, int64_t rows, int64_t vectors) {
  fetcher fetching = begin_fetching(c, rows);
  int64_t row = 0;
#define BLOCKS(height, more) \
  for (; more; row += (height)) register_block(c, row, &fetching, height, vectors)
  BLOCKS(rows, c->rows - row == rows || c->rows - row >= rows + 3);
  BLOCKS(4, c->rows - row == 4 || c->rows - row >= 4 + 3);
  BLOCKS(3, c->rows - row >= 3);
  BLOCKS(2, c->rows - row >= 2);
  BLOCKS(1, c->rows - row >= 1);
  end_fetching(&fetching);
}

TAUTO_FULL_REGISTERS static void multiply_wide(const tauto_gemm_call *c) { all_rows(c, WIDE_ROWS, PANEL_VECTORS); }
TAUTO_FULL_REGISTERS static void multiply_narrow(const tauto_gemm_call *c) { all_rows(c, NARROW_ROWS, 1); }

static void multiply(const tauto_gemm_call *call) {
  TAUTO_ASSERT(call->columns <= PANEL_VECTORS * TAUTO_LANES);
  (call->columns > TAUTO_LANES ? multiply_wide : multiply_narrow)(call);
}

static void round_inputs(const tauto_round_call *call) { round_to_halves(CHAINED, call); }
static void round_planes(const tauto_round_call *call) { round_planes_to_quads(CHAINED, call); }

static void pack(const tauto_pack_call *call) {
  if (call->columns > TAUTO_LANES)
    pack_pairs(CHAINED, TAUTO_LANES, call);
  else
    pack_pairs(ALTERNATING, TAUTO_LANES, call);
}

static const tauto_gemm_microkernels products = {
    TAUTO_ROUNDED_PRODUCTS,
    .lanes = TAUTO_LANES,
    .panel = (int64_t)PANEL_VECTORS * TAUTO_LANES,
    .pack = pack,
    .dense = multiply,
    .rounding = &(const tauto_rounding_microkernels){
        .size = sizeof(uint16_t), .rows = 1, .partial = 576, .round = round_inputs, .round_planes = round_planes}};

const tauto_isa TAUTO_OWN(isa_avx512_bf16) = {.features = TAUTO_FEATURES | TAUTO_CPU_AVX512_BF16, .rounded = &products};
