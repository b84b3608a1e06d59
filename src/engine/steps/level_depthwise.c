/* The step for a depthwise convolution of levels. */
#include "engine/steps/copies.h"
#include "engine/steps/makers.h"
#include "engine/steps/tables.h"
#include "kernels/levels/depthwise.h"

typedef struct {
  tauto_level_depthwise conv;
  tauto_buffer x;
} depthwise_call;

static tauto_status run_depthwise(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                  const tauto_frame *frame) {
  const depthwise_call *call = arguments;
  tauto_level_depthwise_run(cpu, &call->conv, tauto_frame_buffer(frame, call->x), tauto_frame_data(frame, step->out[0]),
                            frame->scratch);
  return TAUTO_OK;
}

static void scale_steps(tauto_image *image, int64_t times) {
  image->sample_step *= times;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) image->step[axis] *= times;
}

/* Where each channel has several kernels, it is repeated for them in the temporary. */
static tauto_status repeat_channels(tauto_planner *planner, tauto_step *step, int64_t size, depthwise_call *call) {
  tauto_image *image = &call->conv.geometry.in;
  int64_t times = call->conv.filter->channels / image->channels, count = tauto_shape_of(step->in[0]).count;
  if (times == 1) return TAUTO_OK;
  image->channels *= times;
  scale_steps(image, times);
  step->temporary_size = (size_t)(count * times * size);
  tauto_view view = {.rank = 2, .dims = {count, times}, .strides = {1, 0}};
  tauto_copy copy = {.size = size, .source = call->x, .target = tauto_temporary_at(0), .view = &view};
  call->x = copy.target;
  return tauto_step_add_copy(planner, step, copy);
}

tauto_status tauto_step_level_depthwise(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (!tauto_is_prepared(node, TAUTO_PREPARED_LEVEL_DEPTHWISE)) return TAUTO_OK;
  depthwise_call call = {.conv = {.filter = node->prepared->level_depthwise, .geometry = tauto_window_geometry(node)},
                         .x = tauto_buffer_of(node->in[0])};
  step->in_count = 1;
  int64_t size = (int64_t)tauto_dtype_size(call.conv.filter->input);
  scale_steps(&call.conv.geometry.in, size);
  scale_steps(&call.conv.geometry.out, (int64_t)tauto_dtype_size(call.conv.filter->result));
  TAUTO_TRY(repeat_channels(planner, step, size, &call));
  TAUTO_TRY(tauto_step_fuse_table(planner, step, &call.conv.table));
  const tauto_node *follower = tauto_step_follower(step);
  if (call.conv.filter->result == TAUTO_FLOAT32 && follower && follower->in[0] == step->out[0]) {
    call.conv.function = tauto_describe_function(follower);
    if (call.conv.function.kind) tauto_step_fuse_follower(planner, step);
  }
  tauto_level_depthwise_plan(&call.conv, planner->threads);
  step->scratch_size = call.conv.scratch_size;
  step->kernel_name = "depthwise";
  return tauto_step_add_routine(planner, step, run_depthwise, TAUTO_KEEP(planner, call));
}
