/* The transforms of Winograd's F(4x4, 3x3) in integers, at the points 0, 1, -1, 2, -2 and infinity.
 *
 * The usual weights' transform has fractions, so along each axis it is taken 24 times. Half of the last point's share
 * of that is left to the sums, to keep the weights within int16. */
#include "kernels/isa/build.h"
#include "math/integers.h"

#define EACH(i, count) TAUTO_UNROLL for (int i = 0; i < (count); i++)

enum { SIDE = TAUTO_LEVEL_SIDE, TAPS = 3, SHORT_LANES = 2 * TAUTO_LANES };

TAUTO_INLINE void transform_inputs(const vs d[SIDE], vs y[SIDE]) {
  vs even = d[4] - 4 * d[2], odd = d[3] - 4 * d[1], near = d[4] - d[2], twice = 2 * (d[3] - d[1]);
  y[0] = 4 * (d[0] - d[2]) + near;
  y[1] = even + odd;
  y[2] = even - odd;
  y[3] = near + twice;
  y[4] = near - twice;
  y[5] = d[5] - d[3] - 2 * twice;
}

void TAUTO_OWN(transform_levels)(const tauto_level_tiles *tiles, const int8_t *image, int16_t *points) {
  const tauto_level_tiles t = *tiles;
  for (int64_t tile = 0; tile < t.tiles; tile++, image += TAUTO_LEVEL_TILE * t.channels, points += t.tile_step)
    for (int64_t channel = 0; channel < t.channels; channel += SHORT_LANES) {
      vs lines[SIDE][SIDE], d[SIDE], y[SIDE];
      const int8_t *from = image + channel;
      for (int i = 0; i < SIDE; i++, from += t.line_step) {
        EACH(j, SIDE) d[j] = vs_load_bytes(from + j * t.channels);
        transform_inputs(d, lines[i]);
      }
      int16_t *to = points + channel;
      for (int j = 0; j < SIDE; j++, to += t.point_step) {
        EACH(i, SIDE) d[i] = lines[i][j];
        transform_inputs(d, y);
        EACH(i, SIDE) vb_store(to + i * SIDE * t.point_step, (vb)y[i]);
      }
    }
}

/* Sets the two points of a slab. */
TAUTO_INLINE void transform_taps(int slab, const vs g[TAPS], vs *first, vs *second) {
  if (slab == 0) {
    *first = 6 * g[0];
    *second = 12 * g[2];
    return;
  }
  vs even = slab == 1 ? -4 * (g[0] + g[2]) : g[0] + 4 * g[2], odd = slab == 1 ? -4 * g[1] : 2 * g[1];
  *first = even + odd;
  *second = even - odd;
}

/* Loads one pair of terms for a vector of columns. A group of four has two pairs. */
TAUTO_INLINE vs load_pair(const int8_t *from, int64_t group, int pair) {
  if (group == 2) return vs_load_bytes(from);
  vu places = (vu)(vi_lane_numbers() % 4 * 4 + 2 * pair) * 0x01000100U + 0x01800080U;
  return (vs)vb_shuffle(vb_load(from), (vb)places) >> 8;
}

TAUTO_INLINE void transform_vector(const tauto_level_filter *f, int slab, int64_t group, int pair, const int8_t *from,
                                   const vs *zeros, int16_t *to) {
  vs lines[2][TAPS], g[TAPS], y[SIDE];
  EACH(j, TAPS) {
    EACH(i, TAPS) g[i] = load_pair(from + (i * TAPS + j) * f->depth * f->panel_width, group, pair);
    if (zeros) EACH(i, TAPS) g[i] -= *zeros;
    transform_taps(slab, g, &lines[0][j], &lines[1][j]);
  }
  EACH(i, 2) {
    EACH(part, TAUTO_LEVEL_SLABS)
    transform_taps(part, lines[i], &y[tauto_slab_point(part, 0) / SIDE], &y[tauto_slab_point(part, SIDE) / SIDE]);
    EACH(j, SIDE) vb_store(to + (i * SIDE + j) * f->point_step, (vb)y[j]);
  }
}

TAUTO_INLINE void transform_slab(const tauto_level_filter f, int slab, int64_t group, int16_t *points) {
  for (int64_t term = 0; term < f.terms; term += group)
    for (int64_t column = 0; column < f.width; column += TAUTO_LANES) {
      vs zeros = f.zeros ? (vs)(((vu)vi_load(f.zeros + column) & UINT16_MAX) * 0x10001U) : vs_splat(0);
      const int8_t *from = f.weights + term * f.panel_width + column * group;
      /* Each slab fetches one line of taps of the terms that come next. */
      EACH(j, TAPS) __builtin_prefetch(from + ((slab * TAPS + j) * f.depth + f.terms) * f.panel_width, 0, 2);
      EACH(pair, group / 2)
      transform_vector(&f, slab, group, pair, from, f.zeros ? &zeros : NULL,
                       points + (term + 2 * pair) * f.width + 2 * column);
    }
}

void TAUTO_OWN(transform_filter)(const tauto_level_filter *filter, int slab, int16_t *points) {
  EACH(i, TAUTO_LEVEL_SLABS) {
    if (slab == i && filter->group == 2) transform_slab(*filter, i, 2, points);
    if (slab == i && filter->group == 4) transform_slab(*filter, i, 4, points);
  }
}

TAUTO_INLINE void transform_sums(const vu m[SIDE], vu y[TAUTO_LEVEL_TILE]) {
  vu near_sum = m[1] + m[2], near_difference = m[1] - m[2], far_sum = m[3] + m[4], far_difference = m[3] - m[4];
  y[0] = m[0] + near_sum + far_sum;
  y[1] = near_difference + 2 * far_difference;
  y[2] = near_sum + 4 * far_sum;
  y[3] = near_difference + 2 * (4 * far_difference + m[5]);
}

/* A multiple of 576 is divided by 9 through the inverse modulo 2^32, and by 64 through a shift. */
void TAUTO_OWN(transform_points)(const tauto_level_points *call, const int32_t *points, int32_t *sums) {
  vu ninth = (vu)vi_splat(0x38E38E39);
  const tauto_level_points c = *call;
  for (int64_t tile = 0; tile < c.tiles; tile++, points += c.width, sums += TAUTO_LEVEL_TILE * c.pixel_step)
    for (int64_t column = 0; column < c.width; column += TAUTO_LANES) {
      vu lines[SIDE][TAUTO_LEVEL_TILE], m[SIDE], y[TAUTO_LEVEL_TILE];
      const int32_t *from = points + column;
      EACH(i, SIDE) {
        EACH(j, SIDE) m[j] = (vu)vi_load(from + (i * SIDE + j) * c.point_step);
        transform_sums(m, lines[i]);
      }
      EACH(j, TAUTO_LEVEL_TILE) {
        EACH(i, SIDE) m[i] = lines[i][j];
        transform_sums(m, y);
        EACH(i, TAUTO_LEVEL_TILE) vi_store(sums + i * c.line_step + j * c.pixel_step + column, (vi)(y[i] * ninth) >> 6);
      }
    }
}
