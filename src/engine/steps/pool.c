/* Steps for pooling in float32. */
#include "engine/steps/conv_input.h"
#include "engine/steps/makers.h"

static tauto_status add_pooling(tauto_planner *planner, tauto_step *step, tauto_pooling pooling, tauto_buffer x,
                                tauto_buffer y) {
  return tauto_step_add_call(
      planner, step,
      (tauto_kernel_call){.kernel = TAUTO_KERNEL_POOL, .pooling = TAUTO_KEEP(planner, pooling), .x = x, .y = y});
}

/* Says whether pooling along the last axis first, and then along the others, saves enough taps to pay for its pass.
 * That changes no bit of a maximum. */
static bool is_worth_separating(const tauto_geometry *g) {
  enum { TAPS_OF_A_PASS = 8 };
  double across = (double)g->kernel[0] * (double)g->kernel[1], along = (double)g->kernel[2];
  double rows = (double)g->stride[0] * (double)g->stride[1]; /* of the first result, for each of the second */
  return (along + TAPS_OF_A_PASS) * rows + across < along * across;
}

/* Leaves an axis out of a window. */
static void keep_axis(tauto_geometry *g, int axis) {
  g->kernel[axis] = g->stride[axis] = g->dilation[axis] = 1;
  g->begin[axis] = g->end[axis] = 0;
}

static void make_planes(tauto_image *image) {
  image->sample_step /= image->channels;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) image->step[axis] /= image->channels;
  image->channels = 1;
}

/* Takes in the transposes around a pooling of a channels-first image, whose planes are then images of one channel. That
 * pays where their rows fill vectors, unless the pixels on the padding cost more than transposing many channels. */
static tauto_status pool_planes(tauto_planner *planner, tauto_step *step, tauto_geometry *g) {
  const tauto_node *before = step->in[0]->producer;
  bool is_padded = g->begin[2] > 0 || g->end[2] > 0;
  if (!tauto_moves_channels(before, true) || !tauto_is_stored(planner, before->in[0]) ||
      !tauto_moves_channels(tauto_step_follower(step), false) || g->stride[2] > 2 ||
      g->out.size[2] < TAUTO_VIRTUAL_LANES || (is_padded && g->in.channels >= TAUTO_VIRTUAL_LANES))
    return TAUTO_OK;
  TAUTO_NEED_MEMORY(step->in = tauto_arena_copy(planner->arena, before->in, 1, sizeof(tauto_value *)));
  tauto_step_fuse_follower(planner, step);
  g->batch *= g->in.channels;
  make_planes(&g->in);
  make_planes(&g->out);
  return TAUTO_OK;
}

tauto_status tauto_step_pool(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if ((node->op != &tauto_op_max_pool && node->op != &tauto_op_average_pool) || !tauto_is_float32(node))
    return TAUTO_OK;
  tauto_pool_kind mean =
      ((const tauto_window *)node->attrs)->count_padding ? TAUTO_POOL_MEAN_WITH_PADDING : TAUTO_POOL_MEAN;
  tauto_pooling pooling = {.kind = node->op == &tauto_op_max_pool ? TAUTO_POOL_MAX : mean,
                           .geometry = tauto_window_geometry(node)};
  TAUTO_TRY(pool_planes(planner, step, &pooling.geometry));
  tauto_buffer x = tauto_buffer_of(step->in[0]), y = tauto_buffer_of(step->out[0]);
  step->kernel_name = "pool";
  tauto_geometry *g = &pooling.geometry;
  if (pooling.kind != TAUTO_POOL_MAX || !is_worth_separating(g)) return add_pooling(planner, step, pooling, x, y);
  tauto_image between = g->out;
  between.size[0] = g->in.size[0];
  between.size[1] = g->in.size[1];
  between.step[1] = between.size[2] * between.channels;
  between.step[0] = between.size[1] * between.step[1];
  between.sample_step = between.size[0] * between.step[0];
  step->temporary_size = (size_t)(g->batch * between.sample_step) * sizeof(float);
  tauto_pooling first = pooling;
  first.geometry.out = g->in = between;
  keep_axis(&first.geometry, 0);
  keep_axis(&first.geometry, 1);
  keep_axis(g, 2);
  TAUTO_TRY(add_pooling(planner, step, first, x, tauto_temporary_at(0)));
  return add_pooling(planner, step, pooling, tauto_temporary_at(0), y);
}
