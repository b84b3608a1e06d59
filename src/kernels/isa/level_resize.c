/* The microkernel that resizes 8-bit levels linearly. A vector holds neighbouring channels. Each column of the input is
 * blended down once, and kept for as long as the results lie beside it. */
#include "kernels/isa/build.h"
#include "kernels/isa/rescaling.h"
#include "kernels/micro/level_images.h"

typedef tauto_level_resize_call resize_call;

/* One quarter of a column. Only TAUTO_BLEND_PRODUCTS keeps its two rows apart, and the fixed point uses the bits. */
typedef struct {
  vf first, second;
} column;

TAUTO_INLINE column blend_down(tauto_level_blend blend, vi top, vi bottom, tauto_linear_sample row) {
  if (blend == TAUTO_BLEND_FIXED_POINT)
    return (column){.first = (vf)(top * (1 << TAUTO_SHARE_BITS) + (bottom - top) * row.fixed_share)};
  vf upper = TAUTO_CONVERT(top, vf), lower = TAUTO_CONVERT(bottom, vf);
  if (blend == TAUTO_BLEND_STEPS) return (column){.first = vf_fma(lower - upper, vf_splat(row.share), upper)};
  return (column){.first = upper * (1 - row.share), .second = lower * row.share};
}

TAUTO_INLINE vi blend_across(tauto_level_blend blend, column left, column right, tauto_linear_sample x, float factor) {
  if (blend == TAUTO_BLEND_STEPS)
    return vi_round(vf_fma(right.first - left.first, vf_splat(x.share), left.first) * factor);
  if (blend == TAUTO_BLEND_PRODUCTS) {
    vf sum = left.first * (1 - x.share) + left.second * (1 - x.share) + right.first * x.share + right.second * x.share;
    return TAUTO_CONVERT(sum + 0.5F, vi);
  }
  vi sum = (vi)left.first * (1 << TAUTO_SHARE_BITS) + ((vi)right.first - (vi)left.first) * x.fixed_share;
  return (sum + (1 << (2 * TAUTO_SHARE_BITS - 1)) + (sum >> 31)) >> 2 * TAUTO_SHARE_BITS;
}

/* With one quarter, the channels are only as many as its lanes, and they are moved there. */
TAUTO_INLINE void load_column(tauto_level_blend blend, int quarters, const resize_call *c, int64_t at, int64_t bytes,
                              column *to) {
  int flip = c->is_signed ? 0x80 : 0, zero = flip + (blend == TAUTO_BLEND_STEPS ? c->zero : 0);
  vb top = vb_load_up_to(c->top + at, bytes) ^ vb_splat(flip),
     bottom = vb_load_up_to(c->bottom + at, bytes) ^ vb_splat(flip);
  if (quarters == 1) top = vb_in_blocks(top), bottom = vb_in_blocks(bottom);
  TAUTO_UNROLL for (int q = 0; q < quarters; q++) to[q] =
      blend_down(blend, vi_spread(top, q, 0) - zero, vi_spread(bottom, q, 0) - zero, c->row);
}

TAUTO_INLINE void resize_channels(tauto_level_blend blend, int quarters, const resize_call *c, int64_t first,
                                  int64_t bytes) {
  tauto_level_range bounds = c->range;
  if (blend != TAUTO_BLEND_STEPS) bounds.zero = 0;
  byte_range range = range_of(bounds);
  column left[4] = {0}, right[4] = {0};
  for (int64_t i = 0, low = -1, high = -1; i < c->pixels; i++) {
    tauto_linear_sample x = c->columns[i];
    if (x.low != low && x.low == high) {
      TAUTO_UNROLL for (int q = 0; q < quarters; q++) left[q] = right[q];
    } else if (x.low != low) {
      load_column(blend, quarters, c, x.low * c->channels + first, bytes, left);
    }
    if (x.high != high) load_column(blend, quarters, c, x.high * c->channels + first, bytes, right);
    low = x.low;
    high = x.high;
    vi scaled[4];
    TAUTO_UNROLL for (int q = 0; q < 4; q++) scaled[q] =
        q < quarters ? blend_across(blend, left[q], right[q], x, c->factor) : scaled[q % quarters];
    vb levels = packed_levels(scaled, &range);
    vb_store_up_to(c->y + i * c->channels + first, quarters == 1 ? vb_in_order(levels) : levels, bytes);
  }
}

TAUTO_INLINE void resize_row(tauto_level_blend blend, const resize_call *c) {
  for (int64_t first = 0; first < c->channels; first += TAUTO_BYTES) {
    int64_t bytes = c->channels - first;
    if (bytes <= TAUTO_LANES)
      resize_channels(blend, 1, c, first, bytes);
    else
      resize_channels(blend, 4, c, first, bytes);
  }
}

void TAUTO_OWN(resize_levels)(const tauto_level_resize_call *call) {
  resize_call c = *call;
  switch (c.blend) {
    case TAUTO_BLEND_FIXED_POINT: resize_row(TAUTO_BLEND_FIXED_POINT, &c); break;
    case TAUTO_BLEND_PRODUCTS: resize_row(TAUTO_BLEND_PRODUCTS, &c); break;
    case TAUTO_BLEND_STEPS: resize_row(TAUTO_BLEND_STEPS, &c); break;
  }
}
