/* The microkernels that work along lines of 8-bit levels: the softmax, and the search for the greatest. */
#include <limits.h>
#include "kernels/isa/build.h"
#include "kernels/isa/rescaling.h"
#include "kernels/micro/level_elementwise.h"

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

/* ---- The softmax ---- */

/* The bits before the point in a sum of exponentials. */
enum { SUM_WHOLE = 12 };

/* Returns one over twice a number from a half up to one, as TFLite finds it by three of Newton's steps. Both have 31
 * bits after the point, and the steps have 29. */
TAUTO_INLINE vi reciprocal(vi half) {
  enum { ONE = 1 << 29, START = 1515870810, SLOPE = -1010580540 }; /* the last two are 48/17 and -32/17 */
  vi y = START + vi_mul_high(half, vi_splat(SLOPE));
  TAUTO_UNROLL for (int step = 0; step < 3; step++) y += vi_mul_high(y, ONE - vi_mul_high(half, y)) * 4;
  return y + vi_min(y, INT32_MAX - y);
}

/* What the results of some rows are made from. The difference of two bytes wraps around to that of their levels. */
typedef struct {
  int32_t greatest[TAUTO_LANES], reciprocals[TAUTO_LANES], shifts[TAUTO_LANES];
} row_summaries;

TAUTO_INLINE int greatest_level(const uint8_t *x, int64_t length, uint8_t flip) {
  int greatest = 0;
  if (length >= TAUTO_LANES && length < TAUTO_LONGEST_SEARCH)
    return search_row(x, length, flip << PLACE_BITS) >> PLACE_BITS;
  for (int64_t at = 0; at < length; at++) greatest = (int)tauto_max(greatest, x[at] ^ flip);
  return greatest;
}

/* A vector holds the reciprocals of all the rows. */
TAUTO_INLINE void summarize(const tauto_level_softmax *s, uint8_t flip, const uint8_t *x, int64_t rows,
                            row_summaries *r) {
  vi_store(r->reciprocals, vi_splat(INT32_MAX));
  for (int64_t i = 0; i < rows; i++) r->greatest[i] = greatest_level(x + i * s->length, s->length, flip) ^ flip;
  for (int64_t i = 0; i < rows; i++, x += s->length) {
    int64_t sum = 0, length = s->length;
    _Pragma("GCC unroll 2") for (int64_t at = 0; at < length; at++) sum += s->terms[(uint8_t)(r->greatest[i] - x[at])];
    sum = tauto_min(sum, INT32_MAX);
    int zeros = __builtin_clz((uint32_t)sum);
    r->reciprocals[i] = (int32_t)(sum << (zeros - 1));
    r->shifts[i] = (int32_t)tauto_min(SUM_WHOLE - zeros + 30 - s->bits, 31);
  }
  vi_store(r->reciprocals, reciprocal(vi_load(r->reciprocals)));
}

/* Some neighbouring elements, which may belong to several rows, each with the numbers of its row. A list has room for a
 * further vector. */
enum { PIECE = 512 };
typedef struct {
  int32_t exps[PIECE + TAUTO_LANES], reciprocals[PIECE + TAUTO_LANES], shifts[PIECE + TAUTO_LANES];
} element_lists;

TAUTO_INLINE void list_elements(const tauto_level_softmax *s, const row_summaries *r, const uint8_t *x, int64_t first,
                                int64_t count, element_lists *lists) {
  for (int64_t row = first / s->length, at = 0; at < count; row++) {
    int64_t end = tauto_min((row + 1) * s->length - first, count);
    for (int64_t i = at; i < end; i += TAUTO_LANES) {
      vi_store(lists->reciprocals + i, vi_splat(r->reciprocals[row]));
      vi_store(lists->shifts + i, vi_splat(r->shifts[row]));
    }
    int32_t greatest = r->greatest[row];
    _Pragma("GCC unroll 2") for (; at < end; at++) lists->exps[at] = s->exps[(uint8_t)(greatest - x[first + at])];
  }
  vi_store(lists->exps + count, vi_splat(0));
  vi_store(lists->reciprocals + count, vi_splat(0));
  vi_store(lists->shifts + count, vi_splat(0));
}

TAUTO_INLINE void store_elements(const tauto_level_softmax *s, const element_lists *lists, int64_t count, char *y) {
  typedef int16_t short_lanes __attribute__((vector_size(2 * TAUTO_LANES), aligned(2), may_alias));
  int16_t results[PIECE];
  tauto_level_range range = s->range;
  for (int64_t at = 0; at < count; at += TAUTO_LANES) {
    vi halves = vi_mul_high(vi_load(lists->exps + at), vi_load(lists->reciprocals + at)) >> vi_load(lists->shifts + at);
    vi levels = clamped_level((halves + 1) >> 1, range);
    if (s->bits == CHAR_BIT)
      vi_store_bytes((uint8_t *)results + at, levels);
    else
      *(short_lanes *)(results + at) = TAUTO_CONVERT(levels, short_lanes);
  }
  memcpy(y, results, (size_t)(count * s->bits / CHAR_BIT));
}

void TAUTO_OWN(softmax_levels)(const tauto_level_softmax *s, const uint8_t *x, void *y, int64_t rows) {
  uint8_t flip = s->is_signed ? 0x80 : 0;
  for (int64_t row = 0; row < rows; row += TAUTO_LANES) {
    int64_t together = tauto_min(rows - row, TAUTO_LANES), start = row * s->length, elements = together * s->length;
    row_summaries summaries;
    summarize(s, flip, x + start, together, &summaries);
    for (int64_t first = 0; first < elements; first += PIECE) {
      int64_t count = tauto_min(elements - first, PIECE);
      element_lists lists;
      list_elements(s, &summaries, x + start, first, count, &lists);
      store_elements(s, &lists, count, (char *)y + (start + first) * s->bits / CHAR_BIT);
    }
  }
}
