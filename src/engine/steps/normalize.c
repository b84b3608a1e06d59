/* Steps for normalisations in float32. On the CPU they take in the scale, the bias and the activation that follow. */
#include "engine/steps/makers.h"

/* A LayerNormalization or an RMSNormalization takes lines of up to this length as one piece. */
enum { LONGEST_WHOLE_LINE = 16384 };

/* Says how a factor is spread over the lines that run along the axes of `mask`. The count is 0 if no kernel takes it.
 */
static tauto_factor_shape shape_of_factor(const tauto_tensor *x, unsigned mask, bool contiguous,
                                          const tauto_value *factor) {
  tauto_tensor f = tauto_shape_of(factor);
  bool along = contiguous, by_line = true, started = false;
  for (int axis = 0, missing = x->rank - f.rank; axis < x->rank; axis++) {
    int64_t size = axis < missing ? 1 : f.dims[axis - missing];
    bool within = tauto_mask_has(mask, axis);
    started |= size > 1;
    along &= size == (within ? x->dims[axis] : 1);
    by_line &= size == (within || !started ? 1 : x->dims[axis]);
  }
  return (tauto_factor_shape){.count = along || by_line ? f.count : 0, .along = along && !by_line};
}

/* Takes in a following Mul or Add, and returns its other operand, or else NULL. */
static tauto_value *fuse_factor(tauto_planner *planner, tauto_step *step, const tauto_op *op, bool contiguous,
                                tauto_factor_shape *shape) {
  const tauto_node *follower = tauto_step_follower(step);
  if (!follower || follower->op != op || !tauto_type_same_shape(&follower->out[0]->type, &step->out[0]->type))
    return NULL;
  tauto_value *factor = follower->in[follower->in[0] == step->out[0]];
  if (!tauto_is_stored(planner, factor)) return NULL;
  tauto_tensor x = tauto_shape_of(step->out[0]);
  *shape = shape_of_factor(&x, tauto_normalized_axes(step->node), contiguous, factor);
  if (!shape->count) return NULL;
  tauto_step_fuse_follower(planner, step);
  return factor;
}

static tauto_normalization describe_normalization(const tauto_node *node, unsigned mask) {
  tauto_tensor x = tauto_shape_of(node->in[0]);
  int first = __builtin_ctz(mask);
  tauto_normalization n = {.x_shape = tauto_split_at(&x, first, first + __builtin_popcount(mask) - 1),
                           .group = 1,
                           .centred = node->op != &tauto_op_rms_norm};
  n.piece = tauto_piece_of(n.x_shape.length);
  if (node->op == &tauto_op_group_norm) {
    const tauto_group_norm_attrs *attrs = node->attrs;
    n.group = x.dims[tauto_axis_of(attrs->axis, x.rank)] / attrs->num_groups;
    n.epsilon = attrs->epsilon;
    return n;
  }
  n.epsilon = n.centred ? ((const tauto_norm_attrs *)node->attrs)->epsilon
                        : (float)((const tauto_axes_norm_attrs *)node->attrs)->epsilon;
  if (node->op != &tauto_op_instance_norm && n.x_shape.length <= LONGEST_WHOLE_LINE) n.piece = n.x_shape.length;
  return n;
}

tauto_status tauto_step_normalize(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  unsigned mask = tauto_normalized_axes(node);
  if (!mask || node->in_count > tauto_first_norm_factor(node)) return TAUTO_OK;
  tauto_normalization n = describe_normalization(node, mask);
  tauto_value *in[TAUTO_NORMALIZE_INPUTS] = {[TAUTO_NORMALIZE_X] = node->in[0]};
  if (planner->backend->fuses_deeply) {
    in[TAUTO_NORMALIZE_SCALE] = fuse_factor(planner, step, &tauto_op_mul, n.x_shape.inner == 1, &n.scale);
    in[TAUTO_NORMALIZE_BIAS] = fuse_factor(planner, step, &tauto_op_add, n.x_shape.inner == 1, &n.bias);
    const tauto_node *follower = tauto_step_follower(step);
    if (follower) n.function = tauto_describe_function(follower);
    if (n.function.kind) tauto_step_fuse_follower(planner, step);
  }
  step->in_count = TAUTO_NORMALIZE_INPUTS;
  TAUTO_NEED_MEMORY(step->in = tauto_arena_copy(planner->arena, in, TAUTO_NORMALIZE_INPUTS, sizeof(tauto_value *)));
  step->reusable = node->in[0];
  step->temporary_size = tauto_normalization_temporary_size(&n);
  step->kernel_name = "normalize";
  return tauto_step_add_call(planner, step,
                             (tauto_kernel_call){.kernel = TAUTO_KERNEL_NORMALIZE,
                                                 .normalization = TAUTO_KEEP(planner, n),
                                                 .x = tauto_buffer_of(node->in[0]),
                                                 .y = tauto_buffer_of(step->out[0])});
}
