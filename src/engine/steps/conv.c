/* The step for a convolution, with its bias, residual, activation and changes of layout. */
#include "engine/steps/epilogue.h"
#include "engine/steps/makers.h"
#include "passes/core/transposes.h"

static bool moves_channels(const tauto_node *node, bool to_last) {
  if (!node || node->op != &tauto_op_transpose || node->out[0]->type.rank < 3 || tauto_only_reshapes(node))
    return false;
  int rank = node->out[0]->type.rank;
  tauto_ints perm = tauto_transpose_perm(node),
             wanted = to_last ? tauto_perm_moving(rank, 1, rank - 1) : tauto_perm_moving(rank, rank - 1, 1);
  return memcmp(perm.at, wanted.at, (size_t)rank * sizeof *perm.at) == 0;
}

static bool joins_channels(const tauto_node *node) {
  if (node->op != &tauto_op_concat || node->in_count > TAUTO_MOST_PARTS) return false;
  for (int i = 0; i < node->in_count; i++)
    if (tauto_shape_of(node->in[i]).count == 0) return false;
  int rank = node->out[0]->type.rank;
  return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank) == rank - 1;
}

bool tauto_is_fused_into_readers(const tauto_node *node) {
  bool joins = joins_channels(node);
  if (!(joins || moves_channels(node, true)) || tauto_shape_of(node->out[0]).count == 0) return false;
  TAUTO_EACH_USE(use, node->out[0]) {
    const tauto_node *reader = use->node;
    if (!tauto_is_prepared(reader, TAUTO_PREPARED_FILTER) || tauto_use_position(use) != 0 ||
        tauto_shape_of(reader->out[0]).count == 0 || (joins && ((const tauto_window *)reader->attrs)->groups > 1))
      return false;
  }
  return true;
}

static tauto_output_channels channels_of(const tauto_conv *conv) {
  return (tauto_output_channels){.groups = conv->filter->groups, .weights = &conv->filter->packed};
}

static tauto_status fuse_followers(tauto_planner *planner, tauto_step *step, tauto_conv *conv, bool winograd) {
  tauto_value *residual =
      tauto_conv_is_sparse(conv->filter) ? NULL : tauto_fuse_residual(planner, step, &conv->epilogue);
  step->in[TAUTO_CONV_RESIDUAL] = residual;
  TAUTO_TRY(tauto_fuse_activation(planner, step, channels_of(conv), &conv->epilogue));
  if (moves_channels(tauto_step_follower(step), false) && !(winograd && residual)) {
    tauto_step_fuse_follower(planner, step);
    conv->geometry.out = tauto_image_of(step->out[0], TAUTO_CHANNELS_FIRST);
  } else if (!winograd) {
    step->reusable = residual;
  }
  return TAUTO_OK;
}

/* Turns a pointwise convolution into the expansion of a depthwise one that follows, where that pays. */
static tauto_status fuse_depthwise(tauto_planner *planner, tauto_step *step, tauto_conv *conv) {
  const tauto_node *next = tauto_step_follower(step);
  if (!next || next->op != &tauto_op_conv || !tauto_is_prepared(next, TAUTO_PREPARED_FILTER) ||
      step->node->op != &tauto_op_conv || conv->epilogue.residual || conv->geometry.out.channel_step != 1 ||
      tauto_shape_of(next->out[0]).count == 0)
    return TAUTO_OK;
  tauto_conv both = {.geometry = tauto_window_geometry(next),
                     .filter = &next->prepared->filter,
                     .parts = conv->parts,
                     .expansion = conv->filter,
                     .expansion_epilogue = conv->epilogue};
  if (!tauto_conv_expands(conv, &both)) return TAUTO_OK;
  both.geometry.in = conv->geometry.in;
  *conv = both;
  tauto_step_fuse_follower(planner, step);
  TAUTO_TRY(tauto_begin_epilogue(planner, channels_of(conv), tauto_node_input(next, 2), &conv->epilogue));
  return fuse_followers(planner, step, conv, false);
}

static tauto_status plan_winograd(tauto_planner *planner, tauto_step *step, tauto_conv *conv) {
  TAUTO_TRY(fuse_followers(planner, step, conv, true));
  tauto_winograd winograd;
  TAUTO_TRY(tauto_winograd_plan(&winograd, conv, planner->threads, planner->arena));
  step->temporary_size = winograd.temporary_size;
  step->scratch_size = winograd.scratch_size;
  step->kernel_name = "winograd";
  return tauto_step_add_call(
      planner, step, (tauto_kernel_call){.kernel = TAUTO_KERNEL_WINOGRAD, .winograd = TAUTO_KEEP(planner, winograd)});
}

static const char *name_of(const tauto_conv *conv) {
  if (conv->planar) return "planar";
  if (conv->expansion) return "expanding";
  if (conv->filter->multiplier) return "depthwise";
  return conv->filter->transposed ? "phases" : "direct";
}

static tauto_status plan_direct(tauto_planner *planner, tauto_step *step, tauto_conv *conv) {
  TAUTO_TRY(fuse_followers(planner, step, conv, false));
  if (planner->backend->fuses_deeply) TAUTO_TRY(fuse_depthwise(planner, step, conv));
  TAUTO_TRY(tauto_conv_plan(conv, planner->threads, planner->arena));
  step->scratch_size = conv->scratch_size;
  step->kernel_name = name_of(conv);
  return tauto_step_add_call(planner, step,
                             (tauto_kernel_call){.kernel = TAUTO_KERNEL_CONV, .conv = TAUTO_KEEP(planner, *conv)});
}

/* Takes over the Transpose or Concat that was left to its readers, if any, and returns the tensors to read. */
static tauto_value *const *find_input(const tauto_planner *planner, const tauto_node *node, tauto_conv *conv) {
  const tauto_node *before = node->in[0]->producer;
  tauto_image *image = &conv->geometry.in;
  conv->parts = (tauto_conv_parts){.count = 1, .channels = {image->channels}};
  if (tauto_is_computed(planner, node->in[0])) return node->in;
  if (before->op == &tauto_op_transpose) {
    *image = tauto_image_of(before->in[0], TAUTO_CHANNELS_FIRST);
  } else if (before->in_count > 1) {
    conv->parts.count = before->in_count;
    for (int i = 0; i < before->in_count; i++)
      conv->parts.channels[i] = tauto_image_of(before->in[i], TAUTO_CHANNELS_LAST).channels;
    image->sample_step /= image->channels;
    for (int axis = 0; axis < TAUTO_SPATIAL; axis++) image->step[axis] /= image->channels;
  }
  return before->in;
}

tauto_status tauto_step_conv(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (!tauto_is_prepared(node, TAUTO_PREPARED_FILTER)) return TAUTO_OK;
  tauto_conv conv = {.geometry = tauto_window_geometry(node), .filter = &node->prepared->filter};
  tauto_value *const *parts = find_input(planner, node, &conv);
  step->in_count = TAUTO_CONV_FIRST_PART + conv.parts.count;
  TAUTO_NEED_MEMORY(step->in = tauto_arena_alloc(planner->arena, (size_t)step->in_count, sizeof(tauto_value *)));
  memcpy(step->in + TAUTO_CONV_FIRST_PART, parts, (size_t)conv.parts.count * sizeof(tauto_value *));
  TAUTO_TRY(tauto_begin_epilogue(planner, channels_of(&conv), tauto_node_input(node, 2), &conv.epilogue));
  return tauto_winograd_pays(&conv) ? plan_winograd(planner, step, &conv) : plan_direct(planner, step, &conv);
}
