#include "engine/cpu/execute.h"

#include "base/interrupt.h"
#include "base/os/clock.h"
#include "kernels/pool/pool.h"
#include "kernels/reduce/reduce.h"
#include "kernels/resize/interpolate.h"
#include "ops/ops.h"

static void run_gemm(tauto_cpu cpu, const tauto_gemm *gemm, const tauto_step *step, const tauto_frame *frame) {
  tauto_gemm_operands operands = tauto_frame_gemm_operands(frame, step);
  tauto_gemm_run(cpu, gemm, &operands);
}

static void run_conv(tauto_cpu cpu, const tauto_conv *conv, const tauto_step *step, const tauto_frame *frame) {
  tauto_conv_operands operands = tauto_frame_conv_operands(frame, step);
  tauto_conv_run(cpu, conv, &operands);
}

static void run_winograd(tauto_cpu cpu, const tauto_winograd *winograd, const tauto_step *step,
                         const tauto_frame *frame) {
  tauto_conv_operands operands = tauto_frame_conv_operands(frame, step);
  tauto_winograd_run(cpu, winograd, &operands);
}

static void run_expression(tauto_cpu cpu, const tauto_expression *expression, const tauto_step *step,
                           const tauto_frame *frame) {
  char *tensors[TAUTO_MOST_REGISTERS];
  tauto_frame_registers(frame, step, expression, tensors);
  tauto_expression_run(cpu, expression, tensors, frame->scratch);
}

static void run_normalization(tauto_cpu cpu, const tauto_normalization *normalization, const tauto_step *step,
                              const tauto_frame *frame) {
  tauto_normalization_operands operands = {.x = tauto_frame_data(frame, step->in[TAUTO_NORMALIZE_X]),
                                           .scale = tauto_frame_data(frame, step->in[TAUTO_NORMALIZE_SCALE]),
                                           .bias = tauto_frame_data(frame, step->in[TAUTO_NORMALIZE_BIAS]),
                                           .y = tauto_frame_data(frame, step->out[0]),
                                           .temporary = (float *)frame->temporary};
  tauto_normalization_run(cpu, normalization, &operands);
}

static void run_concat(tauto_cpu cpu, const tauto_concat *concat, const tauto_step *step, const tauto_frame *frame) {
  const char **parts = (const char **)frame->temporary;
  for (int i = 0; i < step->in_count; i++) parts[i] = tauto_frame_data(frame, step->in[i]);
  tauto_concat_run(cpu, concat, parts, tauto_frame_data(frame, step->out[0]));
}

static void *input_of(const tauto_step *step, const tauto_frame *frame, int position) {
  return tauto_frame_data(frame, tauto_node_input(step->node, position));
}

static tauto_status run_recurrent(tauto_cpu cpu, const tauto_recurrent_call *call, const tauto_step *step,
                                  const tauto_frame *frame) {
  const tauto_recurrence *r = &call->recurrence;
  tauto_packed_weights weights = call->weights;
  tauto_recurrent_operands operands = {
      .from_input = input_of(step, frame, 0),
      .weights = &weights,
      .bias = input_of(step, frame, TAUTO_RNN_B),
      .peepholes = input_of(step, frame, TAUTO_RNN_PEEPHOLES),
      .first_states = {input_of(step, frame, TAUTO_RNN_H), input_of(step, frame, TAUTO_RNN_C)},
      .y = tauto_frame_data(frame, step->out[0]),
      .temporary = (float *)frame->temporary};
  for (int i = 1; i < step->out_count; i++) operands.last_states[i - 1] = tauto_frame_data(frame, step->out[i]);
  if (!weights.data) {
    tauto_recurrence_pack(&weights, input_of(step, frame, TAUTO_RNN_R), frame->temporary + call->weights_at);
    weights.data = frame->temporary + call->weights_at;
  }
  if (tauto_node_input(step->node, TAUTO_RNN_LENGTHS)) {
    tauto_tensor given = tauto_frame_tensor(frame, step->in[TAUTO_RNN_LENGTHS]);
    int64_t *lengths = (int64_t *)(frame->temporary + call->lengths_at);
    for (int64_t i = 0; i < r->batch; i++) TAUTO_TRY(tauto_length_at(&given, i, r->steps, &lengths[i]));
    operands.lengths = lengths;
  }
  tauto_recurrence_run(cpu, r, &operands);
  return TAUTO_OK;
}

static tauto_status run_reference(tauto_cpu cpu, const tauto_node *node, const tauto_frame *frame) {
  tauto_tensor *in = (tauto_tensor *)frame->temporary, *out = in + node->in_count;
  for (int i = 0; i < node->in_count; i++) in[i] = tauto_frame_tensor(frame, node->in[i]);
  for (int i = 0; i < node->out_count; i++) out[i] = tauto_frame_tensor(frame, node->out[i]);
  return node->op->reference(&(tauto_call){.node = node, .in = in, .out = out, .threads = cpu.threads});
}

static tauto_status make_call(const tauto_kernel_call *call, const tauto_step *step, const tauto_frame *frame) {
  tauto_cpu cpu = frame->plan->backend->cpu;
  void *x = tauto_frame_buffer(frame, call->x), *y = tauto_frame_buffer(frame, call->y);
  switch (call->kernel) {
    case TAUTO_KERNEL_MOVE: tauto_move_run(cpu, call->move, x, y); break;
    case TAUTO_KERNEL_REMAP: tauto_remap_run(cpu, call->remap, x, y); break;
    case TAUTO_KERNEL_POOL: tauto_pooling_run(cpu, call->pooling, x, y); break;
    case TAUTO_KERNEL_REDUCE: tauto_reduction_run(cpu, call->reduction, x, y); break;
    case TAUTO_KERNEL_NORMALIZE: run_normalization(cpu, call->normalization, step, frame); break;
    case TAUTO_KERNEL_INTERPOLATE: tauto_interpolation_run(cpu, call->interpolation, x, y); break;
    case TAUTO_KERNEL_GEMM: run_gemm(cpu, call->gemm, step, frame); break;
    case TAUTO_KERNEL_CONV: run_conv(cpu, call->conv, step, frame); break;
    case TAUTO_KERNEL_WINOGRAD: run_winograd(cpu, call->winograd, step, frame); break;
    case TAUTO_KERNEL_EXPRESSION: run_expression(cpu, call->expression, step, frame); break;
    case TAUTO_KERNEL_CONCAT: run_concat(cpu, call->concat, step, frame); break;
    case TAUTO_KERNEL_RECURRENT: return run_recurrent(cpu, call->recurrent, step, frame);
    case TAUTO_KERNEL_ROUTINE: return call->routine(cpu, call->arguments, step, frame);
    case TAUTO_KERNEL_REFERENCE: return run_reference(cpu, call->node, frame);
  }
  return TAUTO_OK;
}

static tauto_status make_calls(const tauto_step *step, const tauto_frame *frame) {
  tauto_status status = TAUTO_OK;
  tauto_interrupt_allow_abandoning(true);
  for (const tauto_kernel_call *call = step->calls; call && status == TAUTO_OK; call = call->next)
    status = make_call(call, step, frame);
  tauto_interrupt_allow_abandoning(false);
  TAUTO_TRY(tauto_interrupt_check());
  return status;
}

tauto_status tauto_execute_step(const tauto_step *step, const tauto_frame *frame, const tauto_observer *observer) {
  double start = observer ? tauto_now() : 0;
  TAUTO_TRY_IN(make_calls(step, frame), "node \"%s\"", step->node->source);
  if (observer) tauto_report_step(observer, step, tauto_now() - start);
  return TAUTO_OK;
}
