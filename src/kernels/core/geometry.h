/* What convolutions of every element type do to a geometry before they cut it. */
#pragma once

#include "math/geometry.h"

/* Says whether each output along an axis meets just the input at its own position. */
static inline bool tauto_is_pointwise(const tauto_geometry *g, int axis) {
  return g->kernel[axis] == 1 && g->stride[axis] == 1 && g->begin[axis] == 0 && g->in.size[axis] == g->out.size[axis];
}

/* Makes the samples a spatial axis, so that a box can span several, unless they are to be kept apart. Then makes one
 * long row of a pointwise convolution's pixels. */
void tauto_simplify_geometry(tauto_geometry *geometry, bool samples_apart);
