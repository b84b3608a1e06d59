/* The matrix products of Winograd's algorithm. Their operands lie at constant distances, so a register block needs no
 * pointer for each row, and a narrow one can be taller than those of gemm.c. */
#include "kernels/isa/build.h"

enum { MOST_ROWS = 12, UNROLLED = 4 };

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++)
#define ROWS(vectors) (TAUTO_ACCUMULATORS / (vectors) < MOST_ROWS ? TAUTO_ACCUMULATORS / (vectors) : MOST_ROWS)

typedef vf accumulators[MOST_ROWS][TAUTO_PANEL_VECTORS];

TAUTO_INLINE void add_term(const float *x, const float *w, accumulators sum, int64_t rows, int64_t vectors) {
  vf weight[TAUTO_PANEL_VECTORS];
  EACH_VECTOR weight[v] = vf_load(w + v * TAUTO_LANES);
  EACH_ROW {
    vf input = vf_splat(x[m * TAUTO_TERM_BLOCK]);
    /* With one vector, AVX-512 broadcasts within the multiply-add. */
    EACH_VECTOR sum[m][v] = vectors == 1 && TAUTO_LANES == 16 ? vf_fma(input, weight[v], sum[m][v])
                                                              : vf_accumulate(input, weight[v], sum[m][v]);
  }
}

/* The operand that was transformed ahead lies beyond the second-level cache. So a block fetches its tiles' inputs for
 * the next point, unless its own loads keep it busy, and from `ahead` a quarter as many weights as it uses. */
TAUTO_INLINE void register_block(const tauto_winograd_products *p, const float *x, const float *w, const float *ahead,
                                 float *sums, int64_t rows, int64_t vectors) {
  accumulators sum;
  int64_t width = vectors * TAUTO_LANES;
  EACH_ROW EACH_VECTOR sum[m][v] = vf_splat(0);
  for (int64_t left = p->terms; left > 0; left -= TAUTO_TERM_BLOCK, x += p->block_step) {
    const float *term = x, *end = x + tauto_min(left, TAUTO_TERM_BLOCK);
    if (vectors > 1) EACH_ROW __builtin_prefetch(x + p->input_step + m * TAUTO_TERM_BLOCK, 0, 2);
    for (; term + UNROLLED <= end; term += UNROLLED, w += UNROLLED * width, ahead += width) {
      TAUTO_UNROLL for (int64_t i = 0; i < UNROLLED; i++) {
        if (vectors == TAUTO_PANEL_VECTORS && i * TAUTO_LINE_FLOATS < width)
          __builtin_prefetch(ahead + i * TAUTO_LINE_FLOATS, 0, 2);
        add_term(term + i, w + i * width, sum, rows, vectors);
      }
    }
    for (; term < end; term++, w += width) add_term(term, w, sum, rows, vectors);
  }
  if (!p->first) EACH_ROW EACH_VECTOR sum[m][v] += vf_load(sums + (m * vectors + v) * TAUTO_LANES);
  EACH_ROW EACH_VECTOR vf_store(sums + (m * vectors + v) * TAUTO_LANES, sum[m][v]);
}

TAUTO_INLINE void fetch(tauto_winograd_products *p, int64_t lines) {
  while (lines > 0 && p->ahead < p->ahead_end) {
    tauto_prefetch *s = p->ahead;
    int64_t count = tauto_min(lines, s->count);
    for (int64_t i = 0; i < count; i++) __builtin_prefetch(s->from + i * s->step, 0, 2);
    s->from += count * s->step;
    s->count -= count;
    p->ahead += !s->count;
    lines -= count;
  }
}

#define HEIGHT(rows)                                                                  \
  case rows:                                                                          \
    if ((rows) <= ROWS(vectors)) register_block(p, x, w, ahead, sums, rows, vectors); \
    break

/* The tiles are shared evenly among as few register blocks as can hold them. */
TAUTO_INLINE void all_points(tauto_winograd_products *p, int64_t vectors) {
  int64_t groups = tauto_ceil_div(p->tiles, ROWS(vectors)), least = p->tiles / groups, taller = p->tiles % groups;
  int64_t pace = tauto_ceil_div(p->pace, groups);
  for (int64_t point = 0; point < p->points; point++) {
    const float *x = p->inputs + point * p->input_step, *w = p->weights + point * p->weight_step;
    float *sums = p->sums + point * p->sum_step;
    for (int64_t group = 0; group < groups; group++) {
      int64_t rows = least + (group < taller);
      const float *ahead =
          group < UNROLLED ? w + p->weight_step + group * (p->terms / UNROLLED) * vectors * TAUTO_LANES : w;
      fetch(p, pace);
      switch (rows) {
        HEIGHT(1);
        HEIGHT(2);
        HEIGHT(3);
        HEIGHT(4);
        HEIGHT(5);
        HEIGHT(6);
        HEIGHT(7);
        HEIGHT(8);
        HEIGHT(9);
        HEIGHT(10);
        HEIGHT(11);
        HEIGHT(12);
      }
      x += rows * TAUTO_TERM_BLOCK;
      sums += rows * vectors * TAUTO_LANES;
    }
  }
}

TAUTO_FULL_REGISTERS void TAUTO_OWN(multiply_points)(tauto_winograd_products *products) {
  if (products->vectors == 1) all_points(products, 1);
  if (products->vectors == 2) all_points(products, 2);
#if TAUTO_PANEL_VECTORS > 2
  if (products->vectors == 3) all_points(products, 3);
  if (products->vectors == 4) all_points(products, 4);
#endif
}
