/* The loops of the integer products whose lanes each take four bytes of a row at a time. A register block is a few rows
 * by up to a panel of columns. The including file first defines
 *
 *   vi add_products(operands kind, vi sum, vi x, vi weights)
 *
 * and then makes a microkernel for each kind that it has with SUM_PRODUCTS(name, kind). */
#pragma once

#include "base/memory.h"
#include "kernels/isa/build.h"
#include "math/integers.h"

/* What a lane multiplies: four bytes by four, two int16 by two bytes, or two int16 by two. */
typedef enum { QUADS, PAIRS_BY_BYTES, PAIRS } operands;

TAUTO_INLINE vi add_products(operands kind, vi sum, vi x, vi weights);

enum { MOST_ROWS = 10, LANE_BYTES = 4 };

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++)

TAUTO_INLINE vi load_weights(operands kind, const char *from) {
  vs weights = kind == PAIRS_BY_BYTES ? vs_load_bytes((const int8_t *)from) : (vs)vb_load(from);
#ifdef TAUTO_FOR_NEON /* It multiplies half a vector by one term, so the halves get a term each. */
  if (kind != QUADS) weights = vuzp1q_s16(weights, vextq_s16(weights, weights, 1));
#endif
  return (vi)weights;
}

/* Where a call has got to in fetching the next weights. */
typedef struct {
  const char *at;
  int64_t step;
} fetching;

TAUTO_INLINE void register_block(const tauto_integer_sums *c, operands kind, int64_t row, fetching *ahead, int64_t rows,
                                 int64_t vectors) {
  const int64_t size = kind == PAIRS_BY_BYTES ? TAUTO_BYTES / 2 : TAUTO_BYTES;
  int64_t length = c->rows.run_length * (kind == QUADS ? 1 : 2);
  const char *x[MOST_ROWS], *w = c->weights, *next = ahead->at;
  vi sum[MOST_ROWS][TAUTO_PANEL_VECTORS];
  EACH_ROW x[m] = c->rows.data + c->rows.at[row + m];
  EACH_ROW EACH_VECTOR sum[m][v] = vi_splat(0);
  if (kind == PAIRS && c->resumes)
    EACH_ROW EACH_VECTOR sum[m][v] = vi_load(c->sums + (row + m) * c->step + v * TAUTO_LANES);
  for (int64_t run = 0; run < c->rows.runs; run++) {
    int64_t k = c->rows.run_at[run], end = k + length;
    do {
      vi weights[TAUTO_PANEL_VECTORS];
      EACH_VECTOR weights[v] = load_weights(kind, w + v * size);
      if (vectors == TAUTO_PANEL_VECTORS && kind != PAIRS) __builtin_prefetch(next += ahead->step, 0, 2);
      EACH_ROW {
        int32_t terms;
        memcpy(&terms, x[m] + k, sizeof terms);
        EACH_VECTOR sum[m][v] = add_products(kind, sum[m][v], vi_splat(terms), weights[v]);
      }
      w += vectors * size;
    } while ((k += LANE_BYTES) < end);
  }
  int64_t step = c->step;
  int32_t *to = c->sums + row * step;
  EACH_ROW EACH_VECTOR vi_store(to + m * step + v * TAUTO_LANES, sum[m][v]);
  ahead->at = next;
}

/* A low register block waits for its own sums, so the rows are shared evenly among as few blocks as can hold them. */
TAUTO_INLINE void all_rows(const tauto_integer_sums *c, operands kind, int64_t vectors) {
  const int64_t most = TAUTO_REGISTER_ROWS(vectors);
  uint32_t count = (uint32_t)c->rows.count, blocks = (count + (uint32_t)most - 1) / (uint32_t)most;
  fetching ahead = {.at = c->weights};
  if (c->ahead_size && c->rows.runs) {
    int64_t steps = blocks * c->rows.runs * c->rows.run_length / (kind == QUADS ? 4 : 2);
    ahead = (fetching){.at = c->ahead, .step = tauto_min(c->ahead_size / steps, TAUTO_CACHE_LINE)};
  }
  int64_t low = count / blocks, high_end = count % blocks * (low + 1), row = 0;
#define BLOCKS(height)                                                                 \
  if ((height) <= most && (uint64_t)((height)-low) <= 1)                               \
    for (int64_t end = (height) == low ? count : high_end; row < end; row += (height)) \
  register_block(c, kind, row, &ahead, (height) <= most ? (height) : 1, vectors)
#ifdef TAUTO_FOR_PORTABLE /* Nothing is unrolled there, so one copy serves all heights. */
  for (int64_t height = low + 1; height >= low; height--) BLOCKS(height);
#else
  BLOCKS(10);
  BLOCKS(9);
  BLOCKS(8);
  BLOCKS(7);
  BLOCKS(6);
  BLOCKS(5);
  BLOCKS(4);
  BLOCKS(3);
  BLOCKS(2);
  BLOCKS(1);
#endif
}

#define VARIANT(name, kind, vectors) \
  TAUTO_FULL_REGISTERS static void name##_##vectors(const tauto_integer_sums *c) { all_rows(c, kind, vectors); }

#if TAUTO_PANEL_VECTORS > 2
#define VARIANTS(name, kind) VARIANT(name, kind, 1) VARIANT(name, kind, 2) VARIANT(name, kind, 3) VARIANT(name, kind, 4)
#define VARIANT_NAMES(name) name##_1, name##_2, name##_3, name##_4
#else
#define VARIANTS(name, kind) VARIANT(name, kind, 1) VARIANT(name, kind, 2)
#define VARIANT_NAMES(name) name##_1, name##_2
#endif

#define SUM_PRODUCTS(name, kind)                                                       \
  VARIANTS(name, kind)                                                                 \
  static void name(const tauto_integer_sums *call) {                                   \
    static tauto_sum_products_microkernel *const by_vectors[] = {VARIANT_NAMES(name)}; \
    by_vectors[call->width / TAUTO_LANES - 1](call);                                   \
  }

#define PANELS .lanes = TAUTO_LANES, .panel = (int64_t)TAUTO_PANEL_VECTORS * TAUTO_LANES
