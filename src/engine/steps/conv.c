/* The step for a convolution, with its bias, residual, activation and changes of layout. */
#include "engine/core/filters.h"
#include "engine/steps/conv_input.h"
#include "engine/steps/epilogue.h"
#include "engine/steps/makers.h"

static tauto_output_channels channels_of(const tauto_conv *conv) {
  return (tauto_output_channels){.groups = conv->filter->groups, .weights = &conv->filter->packed};
}

static tauto_status fuse_followers(tauto_planner *planner, tauto_step *step, tauto_conv *conv, bool winograd) {
  tauto_value *residual =
      tauto_conv_is_sparse(conv->filter) ? NULL : tauto_fuse_residual(planner, step, &conv->epilogue);
  step->in[TAUTO_CONV_RESIDUAL] = residual;
  TAUTO_TRY(tauto_fuse_activation(planner, step, channels_of(conv), &conv->epilogue));
  if (tauto_moves_channels(tauto_step_follower(step), false) && !(winograd && residual)) {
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
  if (conv->expansion) return tauto_rounding_for(&conv->expansion->packed) ? "expanding-bf16" : "expanding";
  if (tauto_rounding_for(&conv->filter->packed)) return "direct-bf16";
  if (conv->prologue) return "prologue";
  if (conv->filter->multiplier) return conv->filter->depth > 1 ? "grouped" : "depthwise";
  if (conv->skips_padding) return "regions";
  return conv->filter->transposed ? "phases" : "direct";
}

static tauto_status plan_direct(tauto_planner *planner, tauto_step *step, tauto_conv *conv) {
  TAUTO_TRY(fuse_followers(planner, step, conv, false));
  if (planner->backend->fuses_deeply) {
    TAUTO_TRY(fuse_depthwise(planner, step, conv));
    TAUTO_TRY(tauto_fuse_prologue(planner, step, conv));
  }
  TAUTO_TRY(tauto_conv_plan(conv, planner->threads, planner->arena));
  step->scratch_size = conv->scratch_size;
  step->kernel_name = name_of(conv);
  return tauto_step_add_call(planner, step,
                             (tauto_kernel_call){.kernel = TAUTO_KERNEL_CONV, .conv = TAUTO_KEEP(planner, *conv)});
}

/* ---- Weights that are packed in each run ---- */

/* The temporary holds the packed weights, and then the bias. */
typedef struct {
  tauto_conv conv;
  tauto_filter filter;
  tauto_filter_layout layout;
} unprepared_conv;

static size_t bias_at(const tauto_filter *filter) { return tauto_round_up(filter->packed.bytes, TAUTO_CACHE_LINE); }

static tauto_status pack_and_convolve(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                      const tauto_frame *frame) {
  unprepared_conv own = *(const unprepared_conv *)arguments;
  tauto_filter *f = &own.filter;
  tauto_filter_pack(f, tauto_frame_data(frame, step->node->in[1]), own.layout, frame->temporary, cpu.threads);
  f->packed.data = frame->temporary;
  const float *given = tauto_frame_data(frame, tauto_node_input(step->node, 2));
  float *bias = (float *)(frame->temporary + bias_at(f));
  own.conv.filter = f;
  own.conv.epilogue.bias = bias;
  for (int64_t group = 0; group < f->groups; group++)
    for (int64_t column = 0; column < f->packed.rounded_width; column++)
      *bias++ = given && column < f->width ? given[group * f->width + column] + 0.0F : 0; /* -0 becomes 0 */
  tauto_conv_operands operands = tauto_frame_conv_operands(frame, step);
  tauto_conv_run(cpu, &own.conv, &operands);
  return TAUTO_OK;
}

static tauto_status add_weights_to_inputs(tauto_planner *planner, tauto_step *step) {
  size_t count = (size_t)step->in_count;
  tauto_value **in = tauto_arena_alloc(planner->arena, count + 2, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(in);
  memcpy(in, step->in, count * sizeof(tauto_value *));
  for (int i = 1; i <= 2; i++) in[step->in_count++] = tauto_node_input(step->node, i);
  step->in = in;
  return TAUTO_OK;
}

static tauto_status plan_unprepared(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  unprepared_conv *own = tauto_arena_alloc(planner->arena, 1, sizeof *own);
  TAUTO_NEED_MEMORY(own);
  own->filter = tauto_describe_filter(node, &own->layout);
  own->filter.unchecked = true;
  TAUTO_TRY(tauto_filter_lay_out(&own->filter, planner->backend->cpu.isa->gemm[TAUTO_FLOAT32]));
  tauto_conv *conv = &own->conv;
  *conv = (tauto_conv){.geometry = tauto_window_geometry(node), .filter = &own->filter};
  TAUTO_TRY(tauto_find_conv_input(planner, step, conv));
  TAUTO_TRY(add_weights_to_inputs(planner, step));
  TAUTO_TRY(tauto_begin_epilogue(planner, channels_of(conv), NULL, &conv->epilogue));
  TAUTO_TRY(fuse_followers(planner, step, conv, false));
  TAUTO_TRY(tauto_conv_plan(conv, planner->threads, planner->arena));
  step->temporary_size =
      bias_at(&own->filter) + (size_t)(own->filter.groups * own->filter.packed.rounded_width) * sizeof(float);
  step->scratch_size = conv->scratch_size;
  step->kernel_name = "packing";
  return tauto_step_add_routine(planner, step, pack_and_convolve, own);
}

tauto_status tauto_step_conv(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (!tauto_is_convolution(node->op) || !tauto_is_float32(node)) return TAUTO_OK;
  if (!tauto_is_prepared(node, TAUTO_PREPARED_FILTER)) return plan_unprepared(planner, node, step);
  tauto_conv conv = {.geometry = tauto_window_geometry(node), .filter = &node->prepared->filter};
  TAUTO_TRY(tauto_find_conv_input(planner, step, &conv));
  TAUTO_TRY(tauto_begin_epilogue(planner, channels_of(&conv), tauto_node_input(node, 2), &conv.epilogue));
  return tauto_winograd_pays(&conv) ? plan_winograd(planner, step, &conv) : plan_direct(planner, step, &conv);
}
