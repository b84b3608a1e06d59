/* Joins the means and variances of the pieces of a series, in float64. The CPU and the GPU both compile this. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define TAUTO_ON_ANY_DEVICE static inline __host__ __device__
#else
#define TAUTO_ON_ANY_DEVICE static inline
#endif

/* Sums over the pieces so far. They are taken around `origin`, which the caller sets to the first piece's mean. */
typedef struct tauto_merged_moments {
  double origin, count, sum, squares;
} tauto_merged_moments;

/* Adds a piece of `count` elements. */
TAUTO_ON_ANY_DEVICE void tauto_merge_moments(tauto_merged_moments *merged, int64_t count, float mean, float variance) {
  double distance = mean - merged->origin;
  merged->count += (double)count;
  merged->sum += (double)count * distance;
  merged->squares += (double)count * (variance + distance * distance);
}

/* These two return the statistics of the whole. Those of a single finite piece are its own. */
TAUTO_ON_ANY_DEVICE float tauto_merged_mean(tauto_merged_moments merged) {
  return (float)(merged.origin + merged.sum / merged.count);
}
TAUTO_ON_ANY_DEVICE float tauto_merged_variance(tauto_merged_moments merged) {
  double shift = merged.sum / merged.count;
  return (float)(merged.squares / merged.count - shift * shift);
}
