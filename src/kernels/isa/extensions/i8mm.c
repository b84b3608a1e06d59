/* Integer products with Arm's SMMLA, which multiplies two rows of eight bytes by two such columns. A register block is
 * up to six rows by a panel of 16 columns. */
#include "kernels/isa/build.h"
#include "math/integers.h"

enum { GROUP = 8, MOST_ROW_PAIRS = 3, MOST_COLUMN_PAIRS = 8 };

#define EACH_ROW_PAIR TAUTO_UNROLL for (int64_t m = 0; m < row_pairs; m++)
#define EACH_COLUMN_PAIR TAUTO_UNROLL for (int64_t n = 0; n < 2 * vectors; n++)

/* An odd last row is paired with itself. */
TAUTO_INLINE void register_block(const tauto_integer_sums *c, int64_t row, int64_t row_pairs, int64_t vectors) {
  const int8_t *x[MOST_ROW_PAIRS][2], *w = c->weights;
  int64_t rows[MOST_ROW_PAIRS][2];
  vi sum[MOST_ROW_PAIRS][MOST_COLUMN_PAIRS];
  EACH_ROW_PAIR TAUTO_UNROLL for (int i = 0; i < 2; i++) {
    rows[m][i] = tauto_min(row + 2 * m + i, c->rows.count - 1);
    x[m][i] = (const int8_t *)c->rows.data + c->rows.at[rows[m][i]];
  }
  EACH_ROW_PAIR EACH_COLUMN_PAIR sum[m][n] = vi_splat(0);
  for (int64_t run = 0; run < c->rows.runs; run++)
    for (int64_t k = c->rows.run_at[run], end = k + c->rows.run_length; k < end; k += GROUP) {
      int8x16_t left[MOST_ROW_PAIRS];
      EACH_ROW_PAIR left[m] = vcombine_s8(vld1_s8(x[m][0] + k), vld1_s8(x[m][1] + k));
      EACH_COLUMN_PAIR {
        int8x16_t right = vld1q_s8(w + n * 2 * GROUP);
        EACH_ROW_PAIR sum[m][n] = vmmlaq_s32(sum[m][n], left[m], right);
      }
      w += vectors * TAUTO_LANES * GROUP;
    }
  EACH_ROW_PAIR TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++) {
    int64x2_t first = (int64x2_t)sum[m][2 * v], second = (int64x2_t)sum[m][2 * v + 1];
    vi_store(c->sums + rows[m][0] * c->step + v * TAUTO_LANES, (vi)vzip1q_s64(first, second));
    vi_store(c->sums + rows[m][1] * c->step + v * TAUTO_LANES, (vi)vzip2q_s64(first, second));
  }
}

TAUTO_INLINE void all_rows(const tauto_integer_sums *c, int64_t vectors) {
  int64_t row = 0;
  for (; c->rows.count - row > 4; row += 2 * MOST_ROW_PAIRS) register_block(c, row, MOST_ROW_PAIRS, vectors);
  if (c->rows.count - row > 2)
    register_block(c, row, 2, vectors);
  else if (c->rows.count > row)
    register_block(c, row, 1, vectors);
}

TAUTO_FULL_REGISTERS static void sum_octets(const tauto_integer_sums *call) {
  switch (call->width / TAUTO_LANES) {
    case 1: all_rows(call, 1); break;
    case 2: all_rows(call, 2); break;
    case 3: all_rows(call, 3); break;
    default: all_rows(call, 4);
  }
}

static const tauto_integer_microkernels octets = {.input = TAUTO_INT8,
                                                  .group = GROUP,
                                                  .lanes = TAUTO_LANES,
                                                  .panel = 2 * MOST_COLUMN_PAIRS,
                                                  .cost = 0.125,
                                                  .sum = sum_octets};

const tauto_isa TAUTO_OWN(isa_i8mm) = {.features = TAUTO_FEATURES | TAUTO_CPU_NEON_I8MM, .products_of_bytes = &octets};
