#include "kernels/core/geometry.h"

static void join_axes(tauto_image *image, int outer, int inner) {
  image->size[inner] *= image->size[outer];
  image->size[outer] = 1;
}

void tauto_simplify_geometry(tauto_geometry *g, bool samples_apart) {
  if (!samples_apart && tauto_is_pointwise(g, 0) && g->in.size[0] == 1) {
    g->in.size[0] = g->out.size[0] = g->batch;
    g->in.step[0] = g->in.sample_step;
    g->out.step[0] = g->out.sample_step;
    g->batch = 1;
  }
  for (int axis = 1; axis >= 0 && tauto_is_pointwise(g, 2) && tauto_is_pointwise(g, axis); axis--) {
    if (g->in.size[axis] == 1) continue;
    if (g->in.step[axis] != g->in.size[2] * g->in.step[2] || g->out.step[axis] != g->out.size[2] * g->out.step[2])
      break;
    join_axes(&g->in, axis, 2);
    join_axes(&g->out, axis, 2);
  }
}
