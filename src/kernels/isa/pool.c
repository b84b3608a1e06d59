/* Pooling. It stores whole vectors where it can: what spills over is overwritten later. */
#include "kernels/isa/build.h"
#include "kernels/isa/shuffles.h"

/* The taps of one axis that fall inside the input. */
typedef struct {
  int64_t offset, step, count;
  int64_t counted; /* those that an average divides by */
} axis_taps;

static inline axis_taps taps_at(const tauto_geometry *g, int axis, int64_t at, bool count_padding) {
  int64_t start = at * g->stride[axis] - g->begin[axis], dilation = g->dilation[axis], kernel = g->kernel[axis];
  int64_t first = 0, end = kernel, padded_end = kernel;
  if (start < 0) first = tauto_ceil_div(-start, dilation);
  if (start + (kernel - 1) * dilation >= g->in.size[axis]) {
    end = tauto_ceil_div(g->in.size[axis] - start, dilation);
    padded_end =
        tauto_clamp(tauto_ceil_div(g->in.size[axis] + tauto_max(g->end[axis], 0) - start, dilation), 0, kernel);
  }
  int64_t count = tauto_max(end - first, 0);
  return (axis_taps){.offset = count ? (start + first * dilation) * g->in.step[axis] : 0,
                     .step = dilation * g->in.step[axis],
                     .count = count,
                     .counted = count_padding ? padded_end : count};
}

enum { TOGETHER = 4, MOST_VECTORS = 2 * TOGETHER };

/* A window, and the end of what may be written. */
typedef struct {
  axis_taps d, h, w;
  const float *end;
} pool_window;

TAUTO_INLINE float divisor_of(const pool_window *win) {
  return (float)(win->d.counted * win->h.counted * win->w.counted);
}

#define EACH_TAP(taps, win)                                                                 \
  for (int64_t i = 0; i < (win)->d.count; i++)                                              \
    for (int64_t j = 0; j < (win)->h.count; j++)                                            \
      for (int64_t k = 0, taps = i * (win)->d.step + j * (win)->h.step; k < (win)->w.count; \
           k++, (taps) += (win)->w.step)

/* Returns `largest` with NaN in the lanes where a tap has one. */
static __attribute__((noinline)) vf spread_nan(const pool_window *win, const float *x, int64_t left, vf largest) {
  EACH_TAP(at, win) largest = vf_if_nan(vf_load_up_to(x + at, left), vf_splat(NAN), largest);
  return largest;
}

/* `count` vectors, `x_gap` and `y_gap` apart, of which `left` floats each may be read. A maximum only notes that it has
 * passed over a NaN, which is quicker than keeping it. */
TAUTO_INLINE void pool_vectors(bool largest, const pool_window *win, const float *x, int64_t x_gap, float *y,
                               int64_t y_gap, int count, int64_t left) {
  vf result[MOST_VECTORS], tap[MOST_VECTORS];
  int has_nan = 0;
  TAUTO_UNROLL for (int v = 0; v < count; v++) result[v] = vf_splat(largest ? -INFINITY : 0);
  EACH_TAP(at, win) TAUTO_UNROLL for (int v = 0; v < count; v++) {
    tap[v] = vf_load_up_to(x + at + v * x_gap, left);
    result[v] = largest ? vf_max(tap[v], result[v]) : result[v] + tap[v];
    if (largest && (v % 2 || count == 1)) has_nan |= vf_either_has_nan(tap[v], tap[v - v % 2]);
  }
  if (__builtin_expect(has_nan, 0))
    TAUTO_UNROLL for (int v = 0; v < count; v++) result[v] = spread_nan(win, x + v * x_gap, left, result[v]);
  TAUTO_UNROLL for (int v = 0; v < count; v++, y += y_gap) {
    if (!largest) result[v] = vf_canonical(result[v] / divisor_of(win));
    vf_store_up_to(y, result[v], left < TAUTO_LANES ? win->end - y : TAUTO_LANES);
  }
}

/* `count` pixels with the same window. The vector that spills into the next pixel goes first. */
TAUTO_INLINE void pool_pixels(bool largest, const pool_window *win, const float *x, int64_t x_gap, float *y,
                              int64_t channels, int count) {
  const int64_t group = (int64_t)TOGETHER * TAUTO_LANES;
  int64_t whole = channels - channels % TAUTO_LANES, c = 0;
  if (whole < channels) pool_vectors(largest, win, x + whole, x_gap, y + whole, channels, count, channels - whole);
  for (; count == 1 && c + 2 * group <= whole; c += 2 * group)
    pool_vectors(largest, win, x + c, TAUTO_LANES, y + c, TAUTO_LANES, MOST_VECTORS, TAUTO_LANES);
  for (; count == 1 && c + group <= whole; c += group)
    pool_vectors(largest, win, x + c, TAUTO_LANES, y + c, TAUTO_LANES, TOGETHER, TAUTO_LANES);
  for (; c < whole; c += TAUTO_LANES) pool_vectors(largest, win, x + c, x_gap, y + c, channels, count, TAUTO_LANES);
}

/* `count` pixels of a single channel at a stride of two, which fill a vector at least. The last vector overlaps the one
 * before it, and so do the two loads of a tap. */
TAUTO_INLINE void pool_alternate_pixels(bool largest, const pool_window *win, const float *x, float *y, int64_t count) {
  const vi lanes = vi_lane_numbers(), evens = 2 * lanes - (lanes >= TAUTO_LANES / 2);
  for (int64_t done = 0; done < count; done += TAUTO_LANES) {
    int64_t pixel = tauto_min(done, count - TAUTO_LANES);
    vf result = vf_splat(largest ? -INFINITY : 0);
    EACH_TAP(at, win) {
      vf tap = pick_lanes(vf_load(x + 2 * pixel + at), vf_load(x + 2 * pixel + at + TAUTO_LANES - 1), evens);
      result = largest ? vf_max_or_nan(result, tap) : result + tap;
    }
    vf_store(y + pixel, vf_canonical(largest ? result : result / divisor_of(win)));
  }
}

TAUTO_INLINE void pool_row(bool largest, bool count_padding, const tauto_geometry *g, const float *x, float *y,
                           const int64_t *at, int64_t count) {
  int64_t channels = g->in.channels, gap = g->stride[2] * g->in.step[2];
  pool_window win = {
      .d = taps_at(g, 0, at[0], count_padding), .h = taps_at(g, 1, at[1], count_padding), .end = y + count * channels};
  /* The pixels before this one have no tap beyond the end. */
  int64_t inside = g->in.size[2] + g->begin[2] - (g->kernel[2] - 1) * g->dilation[2];
  inside = tauto_min(tauto_ceil_div(inside, g->stride[2]) - at[2], count);
  for (int64_t pixel = 0, alike; pixel < count; pixel += alike, y += alike * channels) {
    alike = (at[2] + pixel) * g->stride[2] < g->begin[2] ? 1 : tauto_max(inside - pixel, 1);
    win.w = taps_at(g, 2, at[2] + pixel, count_padding);
    const float *corner = x + win.d.offset + win.h.offset + win.w.offset;
    if (channels == 1 && gap == 2 && alike >= TAUTO_LANES) {
      pool_alternate_pixels(largest, &win, corner, y, alike);
      continue;
    }
    if (gap != channels) alike = alike >= TOGETHER ? TOGETHER : 1;
    if (gap != channels && alike > 1)
      pool_pixels(largest, &win, corner, gap, y, channels, TOGETHER);
    else /* neighbours at a stride of one are like one pixel with all their channels */
      pool_pixels(largest, &win, corner, gap, y, alike * channels, 1);
  }
}

void TAUTO_OWN(pool)(const tauto_pooling *pooling, const float *x, float *y, const int64_t *at, int64_t count) {
  const tauto_geometry *g = &pooling->geometry;
  if (pooling->kind == TAUTO_POOL_MAX)
    pool_row(true, false, g, x, y, at, count);
  else
    pool_row(false, pooling->kind == TAUTO_POOL_MEAN_WITH_PADDING, g, x, y, at, count);
}
