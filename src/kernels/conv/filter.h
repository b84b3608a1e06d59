/* A convolution's weights, packed for the matrix microkernels. They do not depend on the size of the input. */
#pragma once

#include "kernels/gemm/weights.h"

/* The weights of a convolution, and the attributes that decide their order. */
typedef struct tauto_filter {
  int64_t kernel[TAUTO_SPATIAL], stride[TAUTO_SPATIAL], dilation[TAUTO_SPATIAL];
  bool transposed;
  int64_t groups, depth, width; /* the last two are the input and the output channels of each group */
  bool unchecked; /* its weights may be NaN or infinite, so padding must be left out and not read as zeros */

  /* For each input channel, the largest magnitude among its weights, but at least 2^-20. NULL forbids Winograd's
   * algorithm. */
  const float *bounds;

  /* tauto_filter_lay_out sets the rest. */
  /* A depthwise filter, or one whose groups are so narrow that a vector holds whole ones, becomes one wide group. This
   * is then the width of the groups that it had, and otherwise 0. */
  int64_t multiplier;
  int64_t tap_terms; /* the depth, and for microkernels that round the zeros after it */
  bool joins_taps;   /* for those, a group of terms may run on to the next tap along the last axis */
  int64_t phases[TAUTO_SPATIAL], period[TAUTO_SPATIAL];
  /* A matrix for each group, whose terms are [tap][input channel]. A transposed filter's is cut into one for each
   * phase, and those follow each other. */
  tauto_packed_weights packed;
} tauto_filter;

/* Where a filter's weights lie in a model: weight (group, output, input, tap) is at the tap plus the others times these
 * steps. */
typedef struct tauto_filter_layout {
  int64_t group_step, output_step, input_step;
} tauto_filter_layout;

/* Says whether the filter's groups of terms would be at least half full, were it packed for microkernels that round. */
bool tauto_filter_fills_groups(const tauto_filter *filter);
/* Works out the phases and the packed size. */
tauto_status tauto_filter_lay_out(tauto_filter *filter, const tauto_gemm_microkernels *microkernels);

/* Says whether the filter is a wide one in which each output channel lies where its group's inputs do. */
static inline bool tauto_filter_keeps_channels(const tauto_filter *filter) {
  return filter->multiplier == filter->depth;
}

/* Packs the weights into `filter->packed.bytes` bytes at `to`. */
void tauto_filter_pack(const tauto_filter *filter, const void *weights, tauto_filter_layout layout, void *to,
                       tauto_threads *threads);

/* The kernel positions first, first + step, ... along one axis, in the order of summation. An ordinary convolution has
 * one such set. A transposed one is a small ordinary convolution for each phase of its output, and has a set for each
 * phase that is reached at all. */
typedef struct tauto_taps {
  int64_t first, step, count;
} tauto_taps;

/* Returns the taps of one phase along one axis. */
tauto_taps tauto_filter_taps(const tauto_filter *filter, int axis, int64_t phase);
/* Returns the kernel position of the `tap`-th of them. */
static inline int64_t tauto_taps_at(tauto_taps taps, int64_t tap) { return taps.first + tap * taps.step; }
