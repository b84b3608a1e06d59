/* Reductions, and what is built on them. Each of a line's 16 virtual lanes is a thread. */
#pragma once

#include "kernels/cuda/common.cuh"
#include "math/moments.h"

enum { LANES = TAUTO_VIRTUAL_LANES, LINES = TAUTO_GPU_THREADS / LANES };

/* A thread's part of a line. Those beyond the last line have an empty one, since all must reach the barriers. */
struct lane {
  int number, line; /* within the line, and within the block */
  int64_t length, step;
  const float *x;
};

/* The same result for every lane of the line. */
template <typename T, typename Join>
TAUTO_INLINE T join_lanes(const lane &l, T own, Join join) {
  __shared__ T lanes[LINES][LANES + 1];
  T *line = lanes[l.line];
  line[l.number] = own;
  for (int half = LANES / 2; half; half /= 2) {
    __syncthreads();
    if (l.number < half) line[l.number] = join(line[l.number], line[l.number + half]);
  }
  __syncthreads();
  T result = line[0];
  __syncthreads();
  return result;
}

template <typename Term, typename Join>
TAUTO_INLINE float fold(const lane &l, float neutral, Term term, Join join) {
  float total = neutral;
  for (int64_t at = l.number; at < l.length;) {
    float partial = neutral;
    for (int i = 0; i < TAUTO_PARTIAL_TERMS && at < l.length; i++, at += LANES)
      partial = join(partial, term(l.x[at * l.step]));
    total = join(total, partial);
  }
  return join_lanes(l, total, join);
}

template <typename Term>
TAUTO_INLINE float sum_of(const lane &l, Term term) {
  return fold(l, 0, term, [](float a, float b) { return a + b; });
}

TAUTO_INLINE float extreme_of(const lane &l, bool largest) {
  return fold(
      l, largest ? -INFINITY : INFINITY, [](float x) { return x; },
      [=](float a, float b) { return largest ? vf_max_or_nan(a, b) : vf_min_or_nan(a, b); });
}

TAUTO_INLINE int64_t locate(const lane &l, float extreme, bool last) {
  auto better = [=](int64_t a, int64_t b) { return (b > a) == last ? b : a; };
  int64_t found = last ? -1 : l.length;
  for (int64_t at = l.number; at < l.length; at += LANES)
    if (l.x[at * l.step] == extreme || vf_is_nan(l.x[at * l.step])) found = better(found, at);
  return join_lanes(l, found, better);
}

template <typename Function>
TAUTO_INLINE void rewrite(const lane &l, float *y, Function function) {
  for (int64_t at = l.number; at < l.length; at += LANES) y[at * l.step] = vf_canonical(function(l.x[at * l.step]));
}

TAUTO_INLINE void softmax(const lane &l, bool logarithm, float *y) {
  float top = extreme_of(l, true), sum = sum_of(l, [=](float x) { return vf_softmax_exp(x - top); });
  float total = logarithm ? vf_log(sum) : 1 / sum;
  rewrite(l, y, [=](float x) { return logarithm ? x - top - total : vf_softmax_exp(x - top) * total; });
}

/* Returns a thread's lane, as yet of an empty line. Neighbouring threads read neighbouring elements either way. */
TAUTO_INLINE lane own_lane(const tauto_axis_split &shape) {
  int self = (int)threadIdx.x;
  bool along = shape.inner == 1;
  return {along ? self % LANES : self / LINES, along ? self / LANES : self % LINES, 0, shape.inner, nullptr};
}

/* Points a lane to a piece of a line, and returns the offset of that. The lines are numbered slab by slab. */
TAUTO_INLINE int64_t seek(lane &l, const void *x, const tauto_axis_split &shape, int64_t line, int64_t first,
                          int64_t most) {
  int64_t column = take(line, shape.inner), start = (line * shape.length + first) * shape.inner + column;
  l.x = (const float *)x + start;
  l.length = shape.length - first < most ? shape.length - first : most;
  return start;
}

/* Computes a tauto_reduction. */
KERNEL(reduce, tauto_gpu_unary, u) {
  const tauto_reduction &r = u.reduction;
  lane l = own_lane(r.x_shape);
  int64_t at = (int64_t)blockIdx.x * LINES + l.line, slab = at, start = 0;
  bool exists = at * LANES < threads;
  if (exists) {
    int64_t piece = r.piece ? r.piece : r.x_shape.length, column = take(slab, l.step);
    int64_t first = take(slab, (r.x_shape.length + piece - 1) / piece) * piece;
    start = seek(l, u.x, r.x_shape, slab * l.step + column, first, piece);
  }
  if (r.kind >= TAUTO_SOFTMAX) {
    softmax(l, r.kind == TAUTO_LOG_SOFTMAX, (float *)u.y + start);
    return;
  }
  bool squares = r.squares;
  float result = r.kind <= TAUTO_MEAN ? sum_of(l, [=](float x) { return squares ? x * x : x; })
                                      : extreme_of(l, r.kind == TAUTO_LARGEST || r.kind == TAUTO_FIND_LARGEST);
  if (r.kind >= TAUTO_FIND_LARGEST) {
    int64_t found = locate(l, result, r.last);
    if (exists && l.number == 0) ((int64_t *)u.y)[at] = found;
  } else if (exists && l.number == 0) {
    ((float *)u.y)[at] = vf_canonical(r.kind == TAUTO_MEAN ? result / r.divisor : result);
  }
}

/* Computes a tauto_normalization. The 16 threads take a whole group of lines. Room for a single block lets the compiler
 * use all the registers that it needs. */
BOUNDED_KERNEL(normalize, tauto_gpu_unary, u, TAUTO_GPU_THREADS, 1) {
  const tauto_normalization &n = u.normalization;
  lane l = own_lane(n.x_shape);
  int64_t group = (int64_t)blockIdx.x * LINES + l.line;
  bool exists = group * LANES < threads;
  tauto_merged_moments merged = {};
  for (int64_t line = group * n.group; line < (group + 1) * n.group; line++)
    for (int64_t first = 0; first < n.x_shape.length; first += n.piece) {
      if (exists) seek(l, u.x, n.x_shape, line, first, n.piece);
      float mean = n.centred ? sum_of(l, [](float x) { return x; }) / (float)l.length : 0;
      float variance = sum_of(l, [=](float x) { return (x - mean) * (x - mean); }) / (float)l.length;
      if (merged.count == 0) merged.origin = mean;
      tauto_merge_moments(&merged, l.length, mean, variance);
    }
  float mean = tauto_merged_mean(merged), gain = 1 / vf_sqrt(tauto_merged_variance(merged) + n.epsilon);
  for (int64_t line = group * n.group; exists && line < (group + 1) * n.group; line++) {
    int64_t start = seek(l, u.x, n.x_shape, line, 0, n.x_shape.length);
    rewrite(l, (float *)u.y + start, [=](float x) { return (x - mean) * gain; });
  }
}
