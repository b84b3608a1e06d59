/* The depthwise convolution of levels, over any dot product. The including file defines that first, as
 *
 *   vi dot(int group, vi sum, vb inputs, vb weights)
 */
#pragma once

#include "kernels/isa/build.h"
#include "kernels/isa/rescaling.h"
#include "kernels/micro/level_images.h"

typedef tauto_level_depthwise_call depthwise_call;

enum { QUARTERS = 4, LARGEST_GROUP = 4, MOST_PIXELS = TAUTO_DEPTHWISE_PIXELS };

/* ---- Interleaving ---- */

/* One row of a group: where its pixel 0 would be, and which of its pixels are not padding. */
typedef struct {
  int64_t at, first;
  uint64_t count;
} input_row;

TAUTO_INLINE input_row row_at(const depthwise_call *c, int64_t plane, int64_t row) {
  const tauto_tile_axis *deep = &c->axes[0], *down = &c->axes[1], *across = &c->axes[2];
  int64_t shift = row * c->shear;
  if (c->shear) row = 0;
  bool inside = plane >= deep->first && plane < deep->end && row >= down->first && row < down->end;
  return (input_row){.at = c->origin + plane * deep->x_step + row * down->x_step + shift * across->x_step,
                     .first = across->first - shift,
                     .count = inside ? (uint64_t)(across->end - across->first) : 0};
}

/* The first two quarters come from the low halves of the vectors' blocks, and the others from the high halves. */
TAUTO_INLINE void interleave_half(int group, bool high, const vb *rows, vb *to) {
  vb first = high ? vb_zip_high(rows[0], rows[1]) : vb_zip_low(rows[0], rows[1]);
  if (group == 2) {
    to[0] = vb_zip_low(first, vb_splat(0));
    to[1] = vb_zip_high(first, vb_splat(0));
    return;
  }
  vb second = high ? vb_zip_high(rows[2], rows[3]) : vb_zip_low(rows[2], rows[3]);
  to[0] = (vb)vs_zip_low((vs)first, (vs)second);
  to[1] = (vb)vs_zip_high((vs)first, (vs)second);
}

/* How a block of channels is loaded. One that is not full has them in order, so that only its first quarters are used.
 */
typedef struct {
  bool is_full, flips, is_wide;
  int channels;
  vb flip;
} block_loading;

TAUTO_INLINE block_loading loading_of(bool is_full, bool flips, const depthwise_call *c) {
  return (block_loading){.is_full = is_full, .flips = flips, .channels = (int)c->channels, .flip = vb_splat(c->flip)};
}

TAUTO_INLINE vb load_block(const block_loading *loading, const uint8_t *x) {
  vb levels = loading->is_full ? vb_load(x) : vb_in_blocks(vb_load_some(x, loading->channels));
  return loading->flips ? levels ^ loading->flip : levels;
}

/* A block of int16 is two vectors. */
TAUTO_INLINE void interleave_shorts(int64_t channels, const uint8_t *first, const uint8_t *second, vb *to) {
  for (int64_t at = 0; at < 2 * channels; at += TAUTO_BYTES, to += 2) {
    vs upper = (vs)vb_load_up_to(first + at, 2 * channels - at),
       lower = (vs)vb_load_up_to(second + at, 2 * channels - at);
    to[0] = (vb)vs_zip_low(upper, lower);
    to[1] = (vb)vs_zip_high(upper, lower);
  }
}

/* Pixels of one row, or else one pixel of padding again and again. */
typedef struct {
  const uint8_t *x;
  int64_t step;
} pixel_source;

TAUTO_INLINE pixel_source source_at(const depthwise_call *c, input_row row, int64_t pixel, const vb *padding) {
  if ((uint64_t)(pixel - row.first) >= row.count) return (pixel_source){.x = (const uint8_t *)padding};
  return (pixel_source){.x = c->x + (row.at + pixel * c->axes[2].x_step), .step = c->axes[2].x_step};
}

TAUTO_INLINE void interleave_pixel(int group, const block_loading *loading, const pixel_source *from, vb *to) {
  if (loading->is_wide) {
    interleave_shorts(loading->channels, from[0].x, from[1].x, to);
    return;
  }
  vb rows[LARGEST_GROUP];
  TAUTO_UNROLL for (int i = 0; i < group; i++) rows[i] = load_block(loading, from[i].x);
  interleave_half(group, false, rows, to);
  if (loading->is_full || loading->channels > TAUTO_BYTES / 2) interleave_half(group, true, rows, to + 2);
}

TAUTO_INLINE void fill_pixels(int group, const depthwise_call *c, int64_t count, vb *to) {
  vb pad = group == 2 ? (vb)vs_splat(c->pad ^ c->flip) : vb_splat(c->pad ^ c->flip);
  for (int64_t pixel = 0; pixel < count; pixel++, to += QUARTERS) {
    TAUTO_UNROLL for (int quarter = 0; quarter < QUARTERS; quarter++) to[quarter] = pad;
    __asm__(""); /* or the compiler turns the loop into a call */
  }
}

/* The rows of a sheared group leave the padding one after another, and enter it again. Between two such places, no
 * pixel needs a test. */
TAUTO_INLINE void interleave_row(int group, block_loading loading, const depthwise_call *c, int64_t plane, int64_t row,
                                 vb *to) {
  vb padding[] = {vb_splat(c->pad), vb_splat(0)};
  int64_t pixel = tauto_clamp(c->axes[2].first - (row + group - 1) * c->shear, 0, c->width);
  int64_t last = tauto_clamp(c->axes[2].end - row * c->shear, pixel, c->width);
  fill_pixels(group, c, pixel, to);
  fill_pixels(group, c, c->width - last, to + last * QUARTERS);
  while (pixel < last) {
    pixel_source from[LARGEST_GROUP];
    int64_t end = last;
    TAUTO_UNROLL for (int i = 0; i < group; i++) {
      input_row own = row_at(c, plane, row + i);
      from[i] = source_at(c, own, pixel, padding);
      int64_t change = pixel < own.first ? own.first : own.first + (int64_t)own.count;
      if (c->shear && change > pixel) end = tauto_min(end, change);
    }
    for (vb *at = to + pixel * QUARTERS; at < to + end * QUARTERS; at += QUARTERS) {
      interleave_pixel(group, &loading, from, at);
      TAUTO_UNROLL for (int i = 0; i < group; i++) from[i].x += from[i].step;
    }
    pixel = end;
  }
}

TAUTO_INLINE void interleave(int group, const depthwise_call *c, int64_t plane, int64_t row, vb *to) {
  if (group == 2 && c->is_wide)
    interleave_row(group, (block_loading){.is_wide = true, .channels = (int)c->channels}, c, plane, row, to);
  else if (c->channels < TAUTO_BYTES || c->gives_floats)
    interleave_row(group, loading_of(false, true, c), c, plane, row, to);
  else if (c->flip)
    interleave_row(group, loading_of(true, true, c), c, plane, row, to);
  else
    interleave_row(group, loading_of(true, false, c), c, plane, row, to);
}

/* ---- Products ---- */

/* One row of outputs. */
typedef struct {
  const vb *lines[TAUTO_MOST_DEPTHWISE_LINES]; /* the interleaved rows that it reads */
  const vb *weights;                           /* its set */
  uint8_t *y;
  int64_t quarters; /* that have channels */
  bool keeps_sums;  /* as they are, so that the unrolled loops need no code for results other than bytes */
  vi scaled[MOST_PIXELS][QUARTERS];
} output_row;

/* A kernel's taps along a row, and its stride. With 0 taps, both are left to the call. */
typedef struct {
  int group, taps, stride;
} kernel_shape;

/* Loads each input once, for all the outputs that meet it. */
TAUTO_INLINE void add_known_taps(kernel_shape k, int pixels, const vb *x, const vb *weights, vi *sums) {
  enum { MOST_TAPS = 7 };
  vb held[MOST_TAPS];
  __asm__("" : "+r"(x)); /* or GCC keeps the offset of each input in a register */
  TAUTO_UNROLL for (int tap = 0; tap < k.taps; tap++) held[tap] = weights[tap];
  int width = (pixels - 1) * k.stride + k.taps;
  _Pragma("GCC unroll 32") for (int at = 0; at < width; at++) {
    vb inputs = x[at * QUARTERS];
    TAUTO_UNROLL for (int tap = 0; tap < k.taps; tap++) {
      int pixel = (at - tap) / k.stride;
      if (at >= tap && (at - tap) % k.stride == 0 && pixel < pixels)
        sums[pixel] = dot(k.group, sums[pixel], inputs, held[tap]);
    }
  }
}

TAUTO_INLINE void add_any_taps(kernel_shape k, int pixels, const depthwise_call *c, const vb *x, const vb *weights,
                               vi *sums) {
  int64_t step = c->axes[2].stride * QUARTERS;
  for (int64_t tap = 0; tap < c->taps; tap++, x += c->dilation * QUARTERS) {
    vb held = weights[tap];
    TAUTO_UNROLL for (int pixel = 0; pixel < pixels; pixel++) sums[pixel] =
        dot(k.group, sums[pixel], x[pixel * step], held);
  }
}

TAUTO_INLINE void rescale_quarter(tauto_rounding rounding, int pixels, const depthwise_call *c, const vi *sums,
                                  int64_t quarter, output_row *row) {
  factors f = factors_at(rounding, c->rescaling, c->channel + quarter * TAUTO_LANES);
  TAUTO_UNROLL for (int pixel = 0; pixel < pixels; pixel++) row->scaled[pixel][quarter] =
      rescaled(rounding, sums[pixel], &f);
}

TAUTO_INLINE void compute_pixels(kernel_shape k, int pixels, const depthwise_call *c, output_row *row, int64_t first) {
  int64_t lines = c->planes * c->groups, at = first * c->axes[2].stride * QUARTERS;
  const vb *weights = row->weights;
  for (int64_t quarter = 0; quarter < row->quarters; quarter++) {
    vi sums[MOST_PIXELS];
    TAUTO_UNROLL for (int pixel = 0; pixel < pixels; pixel++) sums[pixel] = ((const vi *)c->weights)[quarter];
    int64_t line = 0;
    do {
      if (k.taps)
        add_known_taps(k, pixels, row->lines[line] + at + quarter, weights, sums);
      else
        add_any_taps(k, pixels, c, row->lines[line] + at + quarter, weights, sums);
      weights += k.taps ? k.taps : c->taps;
    } while (++line < lines);
    if (row->keeps_sums)
      TAUTO_UNROLL for (int pixel = 0; pixel < pixels; pixel++) row->scaled[pixel][quarter] = sums[pixel];
    else if (c->rescaling->rounding == TAUTO_ROUND_FLOAT32)
      rescale_quarter(TAUTO_ROUND_FLOAT32, pixels, c, sums, quarter, row);
    else
      rescale_quarter(TAUTO_ROUND_TWICE, pixels, c, sums, quarter, row);
  }
}

/* Where there is a shift, this takes back the first rounding, which is bit 30 of the product. */
TAUTO_INLINE vi rounded_once(vi x, const factors *f) {
  x = vi_shift_left(x, f->left);
  vi carry = (vi)((vu)x * (vu)f->mantissa >> 30) & vi_min(f->right, vi_splat(1));
  return vi_add(vi_mul_high(x, f->mantissa) - carry, f->half) >> f->right;
}

TAUTO_INLINE void store_floats(const depthwise_call *c, const output_row *row, int64_t first, int64_t count) {
  for (int64_t at = 0; at < c->channels; at += TAUTO_LANES) {
    vf factor = vf_load(c->rescaling->singles + c->channel + at);
    for (int64_t i = 0; i < count; i++)
      vf_store_up_to((float *)(row->y + (first + i) * c->axes[2].y_step) + at,
                     TAUTO_CONVERT(row->scaled[i][at / TAUTO_LANES], vf) * factor, c->channels - at);
  }
}

TAUTO_INLINE void store_shorts(const depthwise_call *c, output_row *row, int64_t first, int64_t count) {
  tauto_level_range range = c->rescaling->range;
  tauto_rounding rounding = c->rescaling->rounding == TAUTO_ROUND_FLOAT32 ? TAUTO_ROUND_FLOAT32 : TAUTO_ROUND_TWICE;
  for (int64_t quarter = 0; quarter < row->quarters; quarter++) {
    factors f = factors_at(rounding, c->rescaling, c->channel + quarter * TAUTO_LANES);
    for (int64_t i = 0; i < count; i++) {
      vi *sum = &row->scaled[i][quarter];
      *sum = c->rounds_once ? rounded_once(*sum, &f) : rescaled(rounding, *sum, &f);
    }
  }
  for (int64_t i = 0; i < count; i++)
    for (int64_t quarter = 0, at = 0; quarter < row->quarters; quarter += 2, at += TAUTO_BYTES)
      vb_store_up_to(
          row->y + (first + i) * c->axes[2].y_step + at,
          (vb)vs_pack(clamped_level(row->scaled[i][quarter], range), clamped_level(row->scaled[i][quarter + 1], range)),
          2 * c->channels - at);
}

__attribute__((noinline)) static void store_sums(const depthwise_call *c, output_row *row, int64_t first,
                                                 int64_t count) {
  if (c->gives_floats)
    store_floats(c, row, first, count);
  else
    store_shorts(c, row, first, count);
}

TAUTO_INLINE void store_pixels(const depthwise_call *c, const output_row *row, int64_t first, int64_t count) {
  byte_range range = range_of(c->rescaling->range);
  int64_t step = c->axes[2].y_step;
  int channels = (int)c->channels;
  uint8_t *y = row->y + first * step;
  if (channels == TAUTO_BYTES)
    for (int64_t i = 0; i < count; i++) vb_store(y + i * step, packed_levels(row->scaled[i], &range));
  else
    for (int64_t i = 0; i < count; i++)
      vb_store_some(y + i * step, vb_in_order(packed_levels(row->scaled[i], &range)), channels);
}

/* With blocks of three sizes, few outputs are computed in vain. */
TAUTO_INLINE void compute_row(kernel_shape k, const depthwise_call *c, output_row *row) {
  for (int64_t first = 0, pixels, left = c->axes[2].outputs; left > 0; first += pixels, left -= pixels) {
    if (TAUTO_UNROLLS && left % MOST_PIXELS == 0)
      compute_pixels(k, (int)(pixels = MOST_PIXELS), c, row, first);
    else if (TAUTO_UNROLLS && left > MOST_PIXELS / 2)
      compute_pixels(k, (int)(pixels = MOST_PIXELS - 1), c, row, first);
    else
      compute_pixels(k, (int)(pixels = MOST_PIXELS / 2), c, row, first);
    if (row->keeps_sums)
      store_sums(c, row, first, tauto_min(pixels, left));
    else
      store_pixels(c, row, first, tauto_min(pixels, left));
  }
}

TAUTO_INLINE void compute_row_by_shape(int group, const depthwise_call *c, output_row *row) {
  int64_t stride = c->axes[2].stride, taps = TAUTO_UNROLLS && c->dilation == 1 ? c->taps : 0;
  if (taps == 3 && stride == 1)
    compute_row((kernel_shape){.group = group, .taps = 3, .stride = 1}, c, row);
  else if (taps == 3 && stride == 2)
    compute_row((kernel_shape){.group = group, .taps = 3, .stride = 2}, c, row);
  else if (taps == 5 && stride == 1)
    compute_row((kernel_shape){.group = group, .taps = 5, .stride = 1}, c, row);
  else
    compute_row((kernel_shape){.group = group}, c, row);
}

/* ---- The tile ---- */

/* Interleaved row n begins at the input's row 2n. The ring holds the latest ones, and `newest` is the last one's slot.
 */
TAUTO_INLINE void compute_tile(int group, const depthwise_call *c) {
  output_row row;
  row.y = c->y;
  row.keeps_sums = c->is_wide || c->gives_floats;
  row.quarters =
      c->is_wide ? 2 * tauto_ceil_div(c->channels, TAUTO_BYTES / 2) : tauto_ceil_div(c->channels, TAUTO_LANES);
  for (int64_t quarter = row.quarters; quarter < QUARTERS; quarter++)
    for (int i = 0; i < MOST_PIXELS; i++) row.scaled[i][quarter] = vi_splat(0);
  vb *ring = (vb *)c->ring;
  int64_t pitch = c->width * QUARTERS, slots = c->ring_rows, set_size = QUARTERS * c->planes * c->groups * c->taps;
  for (int64_t i = 0, next = 0, newest = 0; i < c->axes[1].outputs; i++, row.y += c->axes[1].y_step) {
    int64_t top = i * c->axes[1].stride;
    for (next = tauto_max(next, top >> 1); next < (top >> 1) + slots; next++) {
      if (++newest == slots) newest = 0;
      for (int64_t plane = 0; plane < c->planes; plane++)
        interleave(group, c, plane, 2 * next, ring + (plane * slots + newest) * pitch);
    }
    const vb **line = row.lines;
    for (int64_t plane = 0; plane < c->planes; plane++)
      for (int64_t slot = newest + 1; slot <= newest + slots; slot += group / 2)
        *line++ = ring + (plane * slots + (slot < slots ? slot : slot - slots)) * pitch;
    row.weights = (const vb *)c->weights + QUARTERS + (top & 1) * set_size;
    compute_row_by_shape(group, c, &row);
  }
}
