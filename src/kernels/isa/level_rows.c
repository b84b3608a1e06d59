/* The microkernels that work along lines of 8-bit levels: the softmax, and the search for the greatest. */
#include "kernels/isa/build.h"
#include "kernels/micro/level_elementwise.h"
#include "math/integers.h"

/* ---- The softmax ---- */

/* The bits before the point in a sum of exponentials. */
enum { SUM_WHOLE = 12 };

TAUTO_INLINE int greatest_byte(const uint8_t *x, int64_t count, uint8_t flip) {
  uint8_t greatest = 0;
  _Pragma("omp simd reduction(max : greatest)") for (int64_t i = 0; i < count; i++) greatest =
      (uint8_t)(x[i] ^ flip) > greatest ? x[i] ^ flip : greatest;
  return greatest;
}

/* Returns one over twice a number from a half up to one, as TFLite finds it by three of Newton's steps. Both have 31
 * bits after the point, and the steps have 29. */
TAUTO_INLINE vi reciprocal(vi half) {
  enum { ONE = 1 << 29, START = 1515870810, SLOPE = -1010580540 }; /* the last two are 48/17 and -32/17 */
  vi y = START + vi_mul_high(half, vi_splat(SLOPE));
  TAUTO_UNROLL for (int step = 0; step < 3; step++) y += vi_mul_high(y, ONE - vi_mul_high(half, y)) * 4;
  return y + vi_min(y, INT32_MAX - y);
}

/* What a row's results are made from. */
typedef struct {
  const int32_t *exps; /* by minus the flipped level */
  uint8_t flip;
  int32_t reciprocal;
  int shift;
} row_summary;

TAUTO_INLINE void store_row(const tauto_level_softmax *s, int bits, row_summary row, const uint8_t *x, void *y) {
  typedef int16_t short_lanes __attribute__((vector_size(2 * TAUTO_LANES), aligned(2), may_alias));
  tauto_level_range range = s->range;
  int64_t length = s->length, at = 0;
  if (row.shift > 31) row = (row_summary){.exps = row.exps, .flip = row.flip, .shift = 1};
  for (; at + TAUTO_LANES <= length; at += TAUTO_LANES) {
    vi exps = {0};
    TAUTO_UNROLL for (int lane = 0; lane < TAUTO_LANES; lane++) exps[lane] = row.exps[-(x[at + lane] ^ row.flip)];
    vi levels = ((vi_mul_high(exps, vi_splat(row.reciprocal)) >> (row.shift - 1)) + 1) >> 1;
    levels = vi_min(vi_max(levels + range.zero, vi_splat(range.low)), vi_splat(range.high));
    if (bits == 8)
      vi_store_bytes((uint8_t *)y + at, levels);
    else
      *(short_lanes *)((int16_t *)y + at) = TAUTO_CONVERT(levels, short_lanes);
  }
  for (; at < length; at++) {
    int64_t product = (int64_t)row.exps[-(x[at] ^ row.flip)] * row.reciprocal + (1 << 30);
    int64_t level = tauto_clamp((((product >> (30 + row.shift)) + 1) >> 1) + range.zero, range.low, range.high);
    if (bits == 8)
      ((uint8_t *)y)[at] = (uint8_t)level;
    else
      ((int16_t *)y)[at] = (int16_t)level;
  }
}

/* A vector holds the reciprocals of several rows. */
void TAUTO_OWN(softmax_levels)(const tauto_level_softmax *s, const uint8_t *x, void *y, int64_t rows) {
  uint8_t flip = s->is_signed ? 0x80 : 0;
  int64_t length = s->length;
  for (int64_t first = 0; first < rows; first += TAUTO_LANES) {
    int64_t count = tauto_min(rows - first, TAUTO_LANES);
    row_summary summaries[TAUTO_LANES];
    int32_t halves[TAUTO_LANES];
    vi_store(halves, vi_splat(INT32_MAX));
    for (int64_t i = 0; i < count; i++) {
      const uint8_t *row = x + (first + i) * length;
      int greatest = greatest_byte(row, length, flip);
      int64_t sum = 0;
      for (int64_t at = 0; at < length; at++) sum += s->terms[greatest - (row[at] ^ flip)];
      sum = tauto_min(sum, INT32_MAX);
      int zeros = __builtin_clz((uint32_t)sum);
      halves[i] = (int32_t)(sum << (zeros - 1));
      summaries[i] = (row_summary){.exps = s->exps + greatest, .flip = flip, .shift = SUM_WHOLE - zeros + 31 - s->bits};
    }
    vi_store(halves, reciprocal(vi_load(halves)));
    for (int64_t i = 0, at = first * length; i < count; i++, at += length) {
      summaries[i].reciprocal = halves[i];
      if (s->bits == 8)
        store_row(s, 8, summaries[i], x + at, (uint8_t *)y + at);
      else
        store_row(s, 16, summaries[i], x + at, (int16_t *)y + at);
    }
  }
}

/* ---- The search ----
 *
 * A key is a level with its place below it, so the greatest key has both. XORing it with `flips` puts them in order. */

enum { PLACE_BITS = 23, PLACES = TAUTO_LONGEST_SEARCH - 1 };

TAUTO_INLINE vi keys_at(const uint8_t *x, vi places, int32_t flips) {
  return (vi_load_bytes(x) << PLACE_BITS | places) ^ flips;
}

/* The last vector may overlap the others. */
TAUTO_INLINE int32_t search_row(const uint8_t *x, int64_t length, int32_t flips) {
  int32_t last = (int32_t)length - TAUTO_LANES;
  vi best = keys_at(x + last, vi_lane_numbers() + last, flips);
  for (int32_t at = 0; at < last; at += TAUTO_LANES)
    best = vi_max(best, keys_at(x + at, vi_lane_numbers() + at, flips));
  TAUTO_UNROLL for (int distance = 1; distance < TAUTO_LANES; distance *= 2) best =
      vi_max(best, (vi)vf_swap_lanes((vf)best, distance));
  return best[0];
}

void TAUTO_OWN(find_levels)(const tauto_level_search *search, const uint8_t *x, int64_t *y, int64_t lines) {
  int64_t length = search->length, step = search->step, line = 0;
  int32_t flips = search->flip << PLACE_BITS | (search->takes_last ? 0 : PLACES);
  for (; step == 1 && length >= TAUTO_LANES && line < lines; line++)
    y[line] = (search_row(x + line * length, length, flips) ^ flips) & PLACES;
  for (; step > 1 && line + TAUTO_LANES <= lines; line += TAUTO_LANES) {
    vi best = {0};
    for (int32_t at = 0; at < length; at++) best = vi_max(best, keys_at(x + line + at * step, vi_splat(at), flips));
    for (int lane = 0; lane < TAUTO_LANES; lane++) y[line + lane] = (best[lane] ^ flips) & PLACES;
  }
  for (; line < lines; line++) {
    const uint8_t *own = x + (step == 1 ? line * length : line);
    int64_t best = 0;
    for (int64_t at = 0; at < length; at++) best = tauto_max(best, (own[at * step] << PLACE_BITS | at) ^ flips);
    y[line] = (best ^ flips) & PLACES;
  }
}
