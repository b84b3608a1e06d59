/* The register tile for a convolution with so few output channels that they would leave a vector mostly empty. */
#include "kernels/isa/loops.h"

enum { MOST_COLUMNS = 4, MOST_VECTORS = 8 };

#define EACH_SUM TAUTO_UNROLL for (int64_t m = 0; m < columns; m++) TAUTO_UNROLL for (int64_t v = 0; v < vectors; v++)

TAUTO_INLINE void tile(const tauto_tiles *t, int64_t column, int64_t pixel, int64_t columns, int64_t vectors) {
  vf sum[MOST_COLUMNS][MOST_VECTORS];
  EACH_SUM sum[m][v] = vf_splat(0);
  const float *x = t->source + pixel, *w = t->weights + column;
  for (const tauto_run *run = t->runs; run < t->runs_end; run++, w += TAUTO_LANES)
    EACH_SUM sum[m][v] = vf_accumulate(vf_load(x + run->offset + v * TAUTO_LANES), vf_splat(w[m]), sum[m][v]);
  int64_t step = tauto_planar_step(t->pixels);
  float *totals = t->totals + column * step + pixel;
  if (!t->first) EACH_SUM sum[m][v] += vf_load(totals + m * step + v * TAUTO_LANES);
  if (t->last) EACH_SUM {
      vf y = sum[m][v] + t->bias[column + m];
      if (t->slopes) y = vf_leak(y, vf_splat(t->slopes[column + m]));
      sum[m][v] = vf_canonical(vf_clamp(y, vf_splat(t->low), vf_splat(t->high)));
    }
  EACH_SUM vf_store(totals + m * step + v * TAUTO_LANES, sum[m][v]);
}

TAUTO_INLINE void all_pixels(const tauto_tiles *t, int64_t column, int64_t columns) {
  int64_t fitting = TAUTO_TILE_SUMS / columns, vectors = fitting < MOST_VECTORS ? fitting : MOST_VECTORS, pixel = 0;
  for (; pixel + (vectors - 1) * TAUTO_LANES < t->pixels; pixel += vectors * TAUTO_LANES)
    tile(t, column, pixel, columns, vectors);
  for (; pixel < t->pixels; pixel += (int64_t)2 * TAUTO_LANES) tile(t, column, pixel, columns, 2);
}

TAUTO_FULL_REGISTERS void TAUTO_OWN(planar_tiles)(const tauto_tiles *t) {
  for (int64_t column = 0; column < t->columns; column += MOST_COLUMNS) {
    switch (t->columns - column) {
      case 1: all_pixels(t, column, 1); break;
      case 2: all_pixels(t, column, 2); break;
      case 3: all_pixels(t, column, 3); break;
      default: all_pixels(t, column, MOST_COLUMNS);
    }
  }
}
