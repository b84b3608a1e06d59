/* The sums of a depthwise convolution's task. */
#include "kernels/conv/task.h"

static tauto_depthwise_axis describe_axis(const tauto_conv_task *t, const tauto_conv_phase *phase, int axis) {
  const tauto_conv *c = t->conv;
  const tauto_conv_axis *a = &c->axes[axis];
  int64_t step = t->input.step[axis];
  return (tauto_depthwise_axis){
      .taps = phase->taps[axis].count,
      .first = t->first[axis] * a->in_stride + phase->shift[axis],
      .stride = a->in_stride,
      .spacing = phase->spacing[axis],
      .size = c->geometry.in.size[axis],
      .input_step = step * (a->strips ? 1 : a->in_stride),
      .tap_step = step * (a->strips ? phase->taps[axis].step * a->extent : phase->spacing[axis]),
      .residual_step = a->out_stride * c->natural_step[axis]};
}

void tauto_conv_sum_depthwise(const tauto_conv_task *t, const tauto_conv_phase *phase, const int64_t *counts,
                              const tauto_conv_destination *to) {
  const tauto_conv *c = t->conv;
  const tauto_packed_weights *weights = &c->filter->packed;
  tauto_depthwise_call call = {.columns = t->columns,
                               .depth = c->filter->depth,
                               .input = t->input.data,
                               .corner = t->input.corner + (c->windowed ? 0 : t->column),
                               .readable = t->input.readable,
                               .weights = tauto_packed_at(weights, phase->weights_at + t->column * phase->terms.count),
                               .panel = weights->panel,
                               .epilogue = tauto_epilogue_at(&c->epilogue, t->column),
                               .residual = to->residual,
                               .output = to->target};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    call.axes[axis] = describe_axis(t, phase, axis);
    call.corner += tauto_conv_tap_position(c, axis, phase->taps[axis].first) * t->input.step[axis];
    call.axes[axis].count = counts[axis];
    call.axes[axis].output_step = c->axes[axis].out_stride * to->step[axis];
  }
  t->isa->depthwise(&call);
}
