#include "kernels/isa/loops.h"

/* The taps of one axis that fall inside the input. */
typedef struct {
  int64_t offset, step, count;
  int64_t counted; /* those that an average divides by */
} span;

static inline span span_at(const tauto_geometry *g, int axis, int64_t at, bool count_padding) {
  int64_t start = at * g->stride[axis] - g->begin[axis], dilation = g->dilation[axis], kernel = g->kernel[axis];
  int64_t first = 0, end = kernel, padded_end = kernel;
  if (start < 0) first = tauto_ceil_div(-start, dilation);
  if (start + (kernel - 1) * dilation >= g->in.size[axis]) {
    end = tauto_ceil_div(g->in.size[axis] - start, dilation);
    padded_end =
        tauto_clamp(tauto_ceil_div(g->in.size[axis] + tauto_max(g->end[axis], 0) - start, dilation), 0, kernel);
  }
  int64_t count = tauto_max(end - first, 0);
  return (span){count ? (start + first * dilation) * g->in.step[axis] : 0, dilation * g->in.step[axis], count,
                count_padding ? padded_end : count};
}

TAUTO_INLINE vf pool_vector(bool largest, const float *x, const span *d, const span *h, const span *w, int64_t left) {
  vf result = vf_splat(largest ? -INFINITY : 0);
  for (int64_t i = 0; i < d->count; i++)
    for (int64_t j = 0; j < h->count; j++)
      for (int64_t k = 0; k < w->count; k++) {
        vf tap = vf_load_up_to(x + i * d->step + j * h->step + k * w->step, left);
        result = largest ? vf_max_or_nan(result, tap) : result + tap;
      }
  return largest ? result : result / (float)(d->counted * h->counted * w->counted);
}

void TAUTO_OWN(pool)(tauto_pool_kind kind, const tauto_geometry *g, const float *x, float *y, const int64_t *at,
                     int64_t count) {
  bool count_padding = kind == TAUTO_POOL_MEAN_WITH_PADDING;
  span d = span_at(g, 0, at[0], count_padding), h = span_at(g, 1, at[1], count_padding);
  int64_t channels = g->in.channels;
  for (int64_t pixel = 0; pixel < count; pixel++, y += channels) {
    span w = span_at(g, 2, at[2] + pixel, count_padding);
    const float *corner = x + d.offset + h.offset + w.offset;
    for (int64_t c = 0, left = channels; left > 0; c += TAUTO_LANES, left -= TAUTO_LANES) {
      vf result = kind == TAUTO_POOL_MAX ? pool_vector(true, corner + c, &d, &h, &w, left)
                                         : pool_vector(false, corner + c, &d, &h, &w, left);
      vf_store_up_to(y + c, vf_canonical(result), left);
    }
  }
}
