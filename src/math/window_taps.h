/* Which taps of a sliding window meet its input. */
#pragma once

#include "math/geometry.h"

/* Returns how many of an axis's taps lie before `element` of the input, in the window of the output `at`. */
static inline int64_t tauto_taps_before(const tauto_geometry *g, int axis, int64_t at, int64_t element) {
  int64_t distance = element + g->begin[axis] - at * g->stride[axis];
  int64_t taps = distance > 0 ? (distance - 1) / g->dilation[axis] + 1 : 0;
  return taps < g->kernel[axis] ? taps : g->kernel[axis];
}
