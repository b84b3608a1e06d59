/* The depthwise convolution of 8-bit levels by pairs of 16 bits, which every instruction set has. */
#include "math/integers.h"

TAUTO_INLINE vi dot(int group, vi sum, vb inputs, vb weights) { return vi_dot_pairs(sum, (vs)inputs, (vs)weights); }

#include "kernels/isa/level_depthwise.h"

static void compute_by_pairs(const depthwise_call *call) { compute_tile(2, call); }

const tauto_depthwise_form *TAUTO_OWN(depthwise_form)(bool weights_fit_bytes) {
  static const tauto_depthwise_form pairs = {.block = TAUTO_BYTES, .group = 2, .compute = compute_by_pairs};
  return &pairs;
}
