/* Steps for the linear resize, the softmax, ArgMax and ArgMin of 8-bit levels. */
#include "engine/core/rescaling.h"
#include "engine/steps/makers.h"
#include "kernels/levels/lines.h"
#include "ops/quantized/resize.h"

static tauto_status run_resize(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  tauto_level_resize_run(cpu, arguments, tauto_frame_data(frame, step->in[0]), tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

static tauto_status add_resize(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  tauto_multiplier multiplier = tauto_multiplier_of(tauto_float_factor(attrs, 1), TAUTO_RESCALE_FLOAT32);
  if (!tauto_holds_bytes(node->out[0]) || !tauto_can_rescale(&multiplier, UINT8_MAX)) return TAUTO_OK;
  tauto_level_resize resize;
  TAUTO_TRY(tauto_linear_samples_of(node, planner->arena, &resize.samples));
  resize.common = (tauto_level_resize_call){.blend = resize.samples.blend,
                                            .is_signed = node->in[0]->type.dtype == TAUTO_INT8,
                                            .zero = (int32_t)attrs->x.zero,
                                            .factor = (float)multiplier.factor,
                                            .range = tauto_range_of(node)};
  step->kernel_name = "interpolate";
  return tauto_step_add_routine(planner, step, run_resize, TAUTO_KEEP(planner, resize));
}

static tauto_status run_softmax(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                const tauto_frame *frame) {
  const tauto_level_softmax *softmax = arguments;
  tauto_tensor x = tauto_frame_tensor(frame, step->in[0]);
  tauto_level_softmax_run(cpu, softmax, x.data, tauto_frame_data(frame, step->out[0]), x.count / softmax->length);
  return TAUTO_OK;
}

static tauto_status add_softmax(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  tauto_tensor x = tauto_shape_of(node->in[0]);
  tauto_level_softmax softmax = {.length = x.dims[x.rank - 1],
                                 .is_signed = x.dtype == TAUTO_INT8,
                                 .bits = tauto_dtype_bits(node->out[0]->type.dtype),
                                 .range = tauto_range_of(node)};
  tauto_softmax_exponentials(tauto_quantized_of(node), softmax.exps);
  for (int i = 0; i < TAUTO_TABLE_BYTES; i++)
    softmax.terms[i] = (int32_t)tauto_shift_half_away(softmax.exps[i], TAUTO_SOFTMAX_SUM_WHOLE);
  step->kernel_name = "reduce";
  return tauto_step_add_routine(planner, step, run_softmax, TAUTO_KEEP(planner, softmax));
}

static tauto_status run_search(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  const tauto_level_search *search = arguments;
  tauto_tensor y = tauto_frame_tensor(frame, step->out[0]);
  tauto_level_search_run(cpu, search, tauto_frame_data(frame, step->in[0]), y.data, y.count / search->step);
  return TAUTO_OK;
}

static tauto_status add_search(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_arg_attrs *attrs = node->attrs;
  tauto_tensor x = tauto_shape_of(node->in[0]);
  int axis = tauto_axis_of(attrs->axis, x.rank);
  tauto_axis_split lines = tauto_split_at(&x, axis, axis);
  if (lines.length >= TAUTO_LONGEST_SEARCH) return TAUTO_OK;
  tauto_level_search search = {
      .length = lines.length,
      .step = lines.inner,
      .flip = (x.dtype == TAUTO_INT8 ? -INT8_MIN : 0) ^ (node->op == &tauto_op_arg_min ? UINT8_MAX : 0),
      .takes_last = attrs->select_last_index};
  step->kernel_name = "reduce";
  return tauto_step_add_routine(planner, step, run_search, TAUTO_KEEP(planner, search));
}

tauto_status tauto_step_level_lines(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  tauto_step_maker *add = node->op == &tauto_op_quantized_resize                           ? add_resize
                          : node->op == &tauto_op_quantized_softmax                        ? add_softmax
                          : node->op == &tauto_op_arg_max || node->op == &tauto_op_arg_min ? add_search
                                                                                           : NULL;
  return add && tauto_holds_bytes(node->in[0]) ? add(planner, node, step) : TAUTO_OK;
}
