/* Shuffles by patterns that are constant once they are inlined, for which the compiler finds the instructions. */
#pragma once

#include "math/vector.h"

/* Picks lanes of two vectors, which are numbered in one series. */
TAUTO_INLINE vf pick_lanes(vf a, vf b, vi numbers) {
#ifdef __clang__
  vf picked = a;
  TAUTO_UNROLL for (int lane = 0; lane < TAUTO_LANES; lane++) picked[lane] =
      (numbers[lane] < TAUTO_LANES ? a : b)[numbers[lane] % TAUTO_LANES];
  return picked;
#else
  return __builtin_shuffle(a, b, numbers);
#endif
}

/* Picks lanes of `count` vectors in the same way. */
TAUTO_INLINE vf pick_among(const vf *vectors, int count, vi numbers) {
  vf picked = pick_lanes(vectors[0], vectors[1], numbers & (2 * TAUTO_LANES - 1));
  TAUTO_UNROLL for (int i = 2; i < count; i++) {
    vi here = numbers / TAUTO_LANES == i;
    picked =
        pick_lanes(picked, vectors[i], (here & (numbers % TAUTO_LANES + TAUTO_LANES)) | (~here & vi_lane_numbers()));
  }
  return picked;
}
