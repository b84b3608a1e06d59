#include "engine/core/frame.h"

#include "base/assert.h"
#include "ops/core/shapes.h"

void *tauto_frame_data(const tauto_frame *frame, const tauto_value *value) {
  if (!value) return NULL;
  const tauto_place *places = frame->plan->places, *place = &places[places[value->id].root->id];
  switch (place->home) {
    case TAUTO_IN_WORKSPACE: return frame->workspace + place->at;
    case TAUTO_IN_SLOT: return frame->slots[place->at].data;
    default: return frame->constants ? frame->constants[place->root->id] : place->root->constant->data;
  }
}

tauto_tensor tauto_frame_tensor(const tauto_frame *frame, const tauto_value *value) {
  tauto_tensor tensor = value ? tauto_shape_of(value) : (tauto_tensor){0};
  tensor.data = tauto_frame_data(frame, value);
  return tensor;
}

void *tauto_frame_buffer(const tauto_frame *frame, tauto_buffer buffer) {
  char *start = buffer.value     ? tauto_frame_data(frame, buffer.value)
                : buffer.literal ? buffer.literal
                                 : frame->temporary;
  return start + buffer.offset;
}

tauto_gemm_operands tauto_frame_gemm_operands(const tauto_frame *frame, const tauto_step *step) {
  tauto_gemm_operands operands = {.x = tauto_frame_data(frame, step->in[TAUTO_GEMM_X]),
                                  .w = tauto_frame_data(frame, step->in[TAUTO_GEMM_W]),
                                  .residual = tauto_frame_data(frame, step->in[TAUTO_GEMM_RESIDUAL]),
                                  .y = tauto_frame_data(frame, step->out[0]),
                                  .temporary = frame->temporary,
                                  .scratch = frame->scratch};
  for (int i = 0; i < TAUTO_MOST_GEMM_STAGES; i++)
    operands.stages[i] = tauto_frame_data(frame, step->in[TAUTO_GEMM_FIRST_STAGE + i]);
  return operands;
}

tauto_conv_operands tauto_frame_conv_operands(const tauto_frame *frame, const tauto_step *step) {
  tauto_conv_operands operands = {.residual = tauto_frame_data(frame, step->in[TAUTO_CONV_RESIDUAL]),
                                  .y = tauto_frame_data(frame, step->out[0]),
                                  .temporary = frame->temporary,
                                  .scratch = frame->scratch};
  TAUTO_ASSERT(step->in_count <= TAUTO_CONV_FIRST_PART + (int)TAUTO_COUNT(operands.x));
  for (int i = TAUTO_CONV_FIRST_PART; i < step->in_count; i++)
    operands.x[i - TAUTO_CONV_FIRST_PART] = tauto_frame_data(frame, step->in[i]);
  return operands;
}

void tauto_frame_registers(const tauto_frame *frame, const tauto_step *step, const tauto_expression *expression,
                           char **tensors) {
  for (int i = 0; i < step->in_count; i++)
    tensors[i] = (char *)tauto_frame_data(frame, step->in[i]) + expression->starts[i] * expression->sizes[i];
  int kept = 0;
  for (int i = TAUTO_MOST_OPERANDS + expression->count - 1; i >= TAUTO_MOST_OPERANDS; i--)
    if (expression->in_tensor[i]) tensors[i] = tauto_frame_data(frame, step->out[kept++]);
  TAUTO_ASSERT(kept == step->out_count);
}

void tauto_report_step(const tauto_observer *observer, const tauto_step *step, double seconds) {
  observer->step(observer->context, &(tauto_step_report){.node = step->node->source,
                                                         .ops = step->ops,
                                                         .kernel = step->kernel_name,
                                                         .output = &step->out[0]->type,
                                                         .flops = step->flops,
                                                         .seconds = seconds});
}
