/* The register tile for Winograd's matrix products. Its operands lie at constant distances, so it needs no pointer for
 * each row, and narrow tiles can be taller than those of tiles.c. */
#include "kernels/isa/loops.h"

enum { MOST_ROWS = 12, LINE = 16 };

#define EACH_ROW TAUTO_UNROLL for (int64_t m = 0; m < rows; m++)
#define EACH_VECTOR TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++)
#define ROWS(vectors) (TAUTO_TILE_SUMS / (vectors) < MOST_ROWS ? TAUTO_TILE_SUMS / (vectors) : MOST_ROWS)

TAUTO_INLINE void tile(const tauto_products *p, const float *x, const float *w, float *sums, const float *ahead,
                       int64_t rows, int64_t vectors) {
  vf sum[MOST_ROWS][TAUTO_TILE_VECTORS];
  EACH_ROW EACH_VECTOR sum[m][v] = vf_splat(0);
  for (int64_t left = p->terms; left > 0; left -= TAUTO_TERM_BLOCK, x += p->block_step) {
    const float *term = x, *end = x + tauto_min(left, TAUTO_TERM_BLOCK);
    do {
      vf weight[TAUTO_TILE_VECTORS];
      EACH_VECTOR weight[v] = vf_load(w + v * TAUTO_LANES);
      __builtin_prefetch(ahead, 0, 2);
      EACH_ROW {
        vf input = vf_splat(term[m * TAUTO_TERM_BLOCK]);
        EACH_VECTOR sum[m][v] = vf_fma(input, weight[v], sum[m][v]);
      }
      w += vectors * TAUTO_LANES;
      ahead += LINE;
    } while (++term < end);
  }
  if (!p->first) EACH_ROW EACH_VECTOR sum[m][v] += vf_load(sums + (m * vectors + v) * TAUTO_LANES);
  EACH_ROW EACH_VECTOR vf_store(sums + (m * vectors + v) * TAUTO_LANES, sum[m][v]);
}

#define HEIGHT(rows)                                                        \
  case rows:                                                                \
    if ((rows) <= ROWS(vectors)) tile(p, x, w, sums, ahead, rows, vectors); \
    break

/* The tiles are shared evenly among as few register tiles as can hold them. */
TAUTO_INLINE void all_points(tauto_products *p, int64_t vectors) {
  int64_t groups = tauto_ceil_div(p->tiles, ROWS(vectors)), least = p->tiles / groups, taller = p->tiles % groups;
  for (int64_t point = 0; point < p->points; point++) {
    const float *x = p->inputs + point * p->input_step, *w = p->weights + point * p->weight_step;
    float *sums = p->sums + point * p->sum_step;
    for (int64_t group = 0; group < groups; group++) {
      int64_t rows = least + (group < taller);
      const float *ahead = p->ahead < p->ahead_end ? *p->ahead++ : w;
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

void TAUTO_OWN(products)(tauto_products *products) {
  if (products->vectors == 1) all_points(products, 1);
  if (products->vectors == 2) all_points(products, 2);
#if TAUTO_TILE_VECTORS > 2
  if (products->vectors == 3) all_points(products, 3);
  if (products->vectors == 4) all_points(products, 4);
#endif
}
