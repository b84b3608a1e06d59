/* The depthwise convolution of a kernel with three columns and at most three rows, by dot products of four bytes. One
 * of those takes a whole column, so the interleaved pixels need no ring, and stay in registers. */
#pragma once

#include "kernels/isa/level_depthwise.h"

enum { SMALL_SIDE = 3 };

TAUTO_INLINE bool has_small_kernel(const depthwise_call *c) {
  return !c->gives_floats && c->planes == 1 && c->rows <= SMALL_SIDE && !c->shear && c->taps == SMALL_SIDE &&
         c->dilation == 1 && c->axes[2].stride <= 2;
}

/* What a copy of the loops is compiled for. */
typedef struct {
  tauto_rounding rounding;
  int stride, quarters;
  block_loading loading;
} small_kind;

/* An interleaved pixel. */
typedef struct {
  vb quarters[QUARTERS];
} input_column;

/* The input's rows under one row of outputs, of which the next column is `at` pixels after their first. */
typedef struct {
  pixel_source rows[SMALL_SIDE];
  int64_t at;
  uint64_t count;
  vb pad;
} column_reader;

TAUTO_INLINE input_column next_column(const small_kind *k, column_reader *reader) {
  input_column column;
  if (__builtin_expect((uint64_t)reader->at++ >= reader->count, false)) {
    TAUTO_UNROLL for (int q = 0; q < QUARTERS; q++) column.quarters[q] = reader->pad;
    return column;
  }
  vb rows[LARGEST_GROUP];
  TAUTO_UNROLL for (int i = 0; i < SMALL_SIDE; i++) {
    rows[i] = load_block(&k->loading, reader->rows[i].x);
    reader->rows[i].x += reader->rows[i].step;
  }
  rows[SMALL_SIDE] = rows[SMALL_SIDE - 1]; /* its weights are 0 */
  interleave_half(LARGEST_GROUP, false, rows, column.quarters);
  interleave_half(LARGEST_GROUP, true, rows, column.quarters + 2);
  return column;
}

TAUTO_INLINE column_reader reader_of(const depthwise_call *c, int64_t top, const vb *padding) {
  const tauto_tile_axis *across = &c->axes[2];
  int64_t first = tauto_max(across->first, 0);
  column_reader reader = {
      .at = -first, .count = (uint64_t)tauto_max(across->end - first, 0), .pad = vb_splat(c->pad ^ c->flip)};
  TAUTO_UNROLL for (int i = 0; i < SMALL_SIDE; i++) reader.rows[i] =
      source_at(c, row_at(c, 0, top + i), first, padding);
  return reader;
}

TAUTO_INLINE void compute_small_tile(small_kind k, const depthwise_call *c) {
  const vb *bias = (const vb *)c->weights, padding = vb_splat(c->pad);
  vb weights[QUARTERS][SMALL_SIDE];
  factors f[QUARTERS];
  TAUTO_UNROLL for (int64_t q = 0; q < k.quarters; q++) {
    f[q] = factors_at(k.rounding, c->rescaling, c->channel + q * TAUTO_LANES);
    TAUTO_UNROLL for (int tap = 0; tap < SMALL_SIDE; tap++) weights[q][tap] = bias[QUARTERS + q * SMALL_SIDE + tap];
  }
  byte_range range = range_of(c->rescaling->range);
  for (int64_t row = 0, step = c->axes[2].y_step; row < c->axes[1].outputs; row++) {
    column_reader reader = reader_of(c, row * c->axes[1].stride, &padding);
    input_column left = next_column(&k, &reader), middle = k.stride == 1 ? next_column(&k, &reader) : left;
    uint8_t *y = c->y + row * c->axes[1].y_step;
    for (int64_t i = 0, count = c->axes[2].outputs; i < count; i++) {
      if (k.stride == 2) middle = next_column(&k, &reader);
      input_column right = next_column(&k, &reader);
      vi scaled[QUARTERS];
      TAUTO_UNROLL for (int q = 0; q < k.quarters; q++) {
        vi sum = dot(LARGEST_GROUP, (vi)bias[q], left.quarters[q], weights[q][0]);
        sum = dot(LARGEST_GROUP, sum, middle.quarters[q], weights[q][1]);
        scaled[q] = rescaled(k.rounding, dot(LARGEST_GROUP, sum, right.quarters[q], weights[q][2]), &f[q]);
      }
      TAUTO_UNROLL for (int q = k.quarters; q < QUARTERS; q++) scaled[q] = scaled[q % k.quarters];
      if (k.loading.is_full)
        vb_store(y + i * step, packed_levels(scaled, &range));
      else
        vb_store_some(y + i * step, vb_in_order(packed_levels(scaled, &range)), k.loading.channels);
      left = k.stride == 1 ? middle : right;
      middle = right;
    }
  }
}

/* Each is a function of its own, so that it has all the registers. */
#define SMALL_TILE(name, rule, step, count, is_full, flips)                                                          \
  __attribute__((noinline)) static void name(const depthwise_call *c) {                                              \
    compute_small_tile(                                                                                              \
        (small_kind){.rounding = rule, .stride = step, .quarters = count, .loading = loading_of(is_full, flips, c)}, \
        c);                                                                                                          \
  }
/* TFLite's rule mostly comes with signed levels, so it does without a copy for those that need no flip. */
#define SMALL_TILES(name, rule, step)                                                             \
  SMALL_TILE(name##_quarter, rule, step, 1, false, true)                                          \
  SMALL_TILE(name##_half, rule, step, 2, false, true)                                             \
  SMALL_TILE(name##_most, rule, step, QUARTERS, false, true)                                      \
  SMALL_TILE(name##_flipped, rule, step, QUARTERS, true, true)                                    \
  SMALL_TILE(name##_plain, rule, step, QUARTERS, true, false)                                     \
  static void name(const depthwise_call *c) {                                                     \
    bool is_plain = !c->flip && rule == TAUTO_ROUND_FLOAT32;                                      \
    (c->channels == TAUTO_BYTES                        ? is_plain ? name##_plain : name##_flipped \
     : !TAUTO_UNROLLS || c->channels > TAUTO_BYTES / 2 ? name##_most                              \
     : c->channels > TAUTO_LANES                       ? name##_half                              \
                                                       : name##_quarter)(c);                                            \
  }

SMALL_TILES(small_in_float32, TAUTO_ROUND_FLOAT32, 1)
SMALL_TILES(small_strided_in_float32, TAUTO_ROUND_FLOAT32, 2)
SMALL_TILES(small_rounded_twice, TAUTO_ROUND_TWICE, 1)
SMALL_TILES(small_strided_rounded_twice, TAUTO_ROUND_TWICE, 2)

TAUTO_INLINE void compute_small(const depthwise_call *c) {
  if (c->rescaling->rounding == TAUTO_ROUND_FLOAT32)
    (c->axes[2].stride == 1 ? small_in_float32 : small_strided_in_float32)(c);
  else
    (c->axes[2].stride == 1 ? small_rounded_twice : small_strided_rounded_twice)(c);
}
