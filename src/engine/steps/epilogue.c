#include "engine/steps/epilogue.h"

#include <math.h>

#include "passes/analysis/linear.h"

/* Returns a number for each channel, which is the constant's or, without one, `otherwise`. */
static float *pack_channels(tauto_planner *planner, tauto_output_channels channels, const tauto_value *constant,
                            float otherwise) {
  int64_t width = channels.weights->width, rounded_width = channels.weights->rounded_width;
  float *packed = tauto_arena_alloc(planner->arena, (size_t)(channels.groups * rounded_width), sizeof *packed);
  for (int64_t group = 0; packed && group < channels.groups; group++)
    for (int64_t column = 0; column < width; column++)
      packed[group * rounded_width + column] =
          constant ? (float)tauto_channel_value(constant, group * width + column) : otherwise;
  return packed;
}

/* Says whether packing a bias would change nothing. It would turn a -0 into 0. */
static bool is_packed_already(const tauto_tensor *bias, int64_t count) {
  const uint32_t negative_zero = 1U << 31;
  if (bias->dtype != TAUTO_FLOAT32 || bias->count != count) return false;
  uint32_t bits = 0;
  for (int64_t i = 0; i < count && bits != negative_zero; i++)
    memcpy(&bits, (const float *)bias->data + i, sizeof bits);
  return bits != negative_zero;
}

/* A plan is made for every new size, so it has a copy of the bias only if it must. */
static const float *pack_bias(tauto_planner *planner, tauto_output_channels channels, const tauto_value *bias) {
  static float zeros[1 << 16]; /* never written, so they take no room in the library or in memory */
  int64_t count = channels.groups * channels.weights->rounded_width;
  if (!bias && count <= (int64_t)TAUTO_COUNT(zeros)) return zeros;
  if (bias && channels.weights->width == channels.weights->rounded_width && is_packed_already(bias->constant, count))
    return bias->constant->data;
  float *packed = pack_channels(planner, channels, bias, 0);
  for (int64_t i = 0; packed && i < count; i++) packed[i] += 0.0F; /* -0 becomes 0 */
  return packed;
}

tauto_status tauto_begin_epilogue(tauto_planner *planner, tauto_output_channels channels, const tauto_value *bias,
                                  tauto_epilogue *epilogue) {
  *epilogue = (tauto_epilogue){.bias = pack_bias(planner, channels, bias), .low = -INFINITY, .high = INFINITY};
  TAUTO_NEED_MEMORY(epilogue->bias);
  return TAUTO_OK;
}

tauto_value *tauto_addend_of(const tauto_value *value) {
  const tauto_node *add = tauto_only_reader(value);
  return add && add->op == &tauto_op_add ? add->in[add->in[0] == value] : NULL;
}

tauto_value *tauto_fuse_residual(tauto_planner *planner, tauto_step *step, tauto_epilogue *epilogue) {
  tauto_value *other = tauto_addend_of(step->out[0]);
  if (!other || !tauto_type_same_shape(&other->type, &step->out[0]->type) || !tauto_is_stored(planner, other))
    return NULL;
  tauto_step_fuse_follower(planner, step);
  epilogue->residual = true;
  return other;
}

/* Returns the slopes of a PRelu that follows a convolution and has one for each channel, or NULL. */
static const tauto_value *slopes_of(const tauto_step *step, const tauto_node *follower) {
  const tauto_type *y = &step->out[0]->type;
  bool fits = follower->op == &tauto_op_prelu && tauto_is_prepared(step->node, TAUTO_PREPARED_FILTER) &&
              tauto_is_per_channel(follower->in[1], y, y->rank - 1);
  return fits ? follower->in[1] : NULL;
}

tauto_status tauto_fuse_activation(tauto_planner *planner, tauto_step *step, tauto_output_channels channels,
                                   tauto_epilogue *epilogue) {
  const tauto_node *follower = tauto_step_follower(step);
  if (!follower) return TAUTO_OK;
  tauto_function function = tauto_describe_function(follower);
  const tauto_value *slopes = function.kind ? NULL : slopes_of(step, follower);
  if (!slopes && !(function.kind && planner->backend->can_fuse(function))) return TAUTO_OK;
  tauto_step_fuse_follower(planner, step);
  if (slopes || function.kind == TAUTO_FN_LEAKY_RELU) {
    TAUTO_NEED_MEMORY(epilogue->slopes = pack_channels(planner, channels, slopes, function.alpha));
  } else if (function.kind == TAUTO_FN_CLAMP) {
    epilogue->low = function.alpha;
    epilogue->high = function.beta;
  } else {
    epilogue->function = function;
  }
  return TAUTO_OK;
}
