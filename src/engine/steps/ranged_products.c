/* The steps for the products of dynamically quantised models, and for the quantisers before them. */
#include "engine/core/frame.h"
#include "engine/steps/integer_products.h"
#include "engine/steps/makers.h"
#include "kernels/integer/samples.h"
#include "ops/catalog/ranged.h"

/* ---- DynamicRange ---- */

static tauto_status find_range(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  tauto_sample_range r =
      tauto_find_sample_range(cpu, tauto_frame_data(frame, step->in[0]), *(const int64_t *)arguments);
  float scale = r.most == r.least ? 1 : (r.most - r.least) / UINT8_MAX, zero = nearbyintf(-r.least / scale);
  *(float *)tauto_frame_data(frame, step->out[TAUTO_RANGE_SCALE]) = isnan(scale) ? NAN : scale;
  *(uint8_t *)tauto_frame_data(frame, step->out[TAUTO_RANGE_ZERO]) = (uint8_t)(zero > 0 ? fminf(zero, UINT8_MAX) : 0);
  return TAUTO_OK;
}

static tauto_status plan_range(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  int64_t count = tauto_shape_of(node->in[0]).count;
  step->kernel_name = "range";
  return tauto_step_add_routine(planner, step, find_range, TAUTO_KEEP(planner, count));
}

/* ---- QuantizeSamples ---- */

static tauto_status quantize(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  tauto_quantize_samples(cpu, arguments,
                         &(tauto_sample_operands){.x = tauto_frame_data(frame, step->in[0]),
                                                  .levels = tauto_frame_data(frame, step->out[TAUTO_SAMPLE_LEVELS]),
                                                  .steps = tauto_frame_data(frame, step->out[TAUTO_SAMPLE_STEPS]),
                                                  .zeros = tauto_frame_data(frame, step->out[TAUTO_SAMPLE_ZEROS]),
                                                  .temporary = frame->temporary});
  return TAUTO_OK;
}

static tauto_status plan_quantizer(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_sample_attrs *attrs = node->attrs;
  tauto_tensor x = tauto_shape_of(node->in[0]);
  tauto_samples samples = {.count = x.dims[0],
                           .length = tauto_product(x.dims + 1, x.rank - 1),
                           .asymmetric = attrs->asymmetric,
                           .gives_floats = attrs->gives_floats};
  step->temporary_size = tauto_samples_temporary_size(&samples);
  step->kernel_name = "quantize";
  return tauto_step_add_routine(planner, step, quantize, TAUTO_KEEP(planner, samples));
}

/* ---- What each run finds ---- */

/* A step has its node's inputs, and then this one. */
enum { RESIDUAL = TAUTO_RANGED_INPUTS, INPUTS };

/* The temporary holds three lists of 32-bit numbers: the biases, the factors, and the zero points of the input. */
static int64_t list_room(int64_t channels) { return channels + TAUTO_RESCALING_SLACK; }

static void *spread(const tauto_value *list, const void *given, int64_t channels, uint32_t *to) {
  if (tauto_dim_is(list->type.dims[0], channels))
    memcpy(to, given, (size_t)channels * sizeof *to);
  else
    for (int64_t i = 0; i < channels; i++) memcpy(to + i, given, sizeof *to);
  memset(to + channels, 0, TAUTO_RESCALING_SLACK * sizeof *to);
  return to;
}

static void fill_epilogue(const tauto_step *step, const tauto_frame *frame, int64_t channels,
                          tauto_integer_epilogue *epilogue) {
  uint32_t *lists = (uint32_t *)frame->temporary;
  const tauto_value *bias = step->in[TAUTO_RANGED_BIAS], *factors = step->in[TAUTO_RANGED_FACTORS];
  if (bias) epilogue->bias = spread(bias, tauto_frame_data(frame, bias), channels, lists);
  if (factors && !factors->constant)
    epilogue->rescaling.singles =
        spread(factors, tauto_frame_data(frame, factors), channels, lists + list_room(channels));
}

static int32_t zero_at(const tauto_frame *frame, const tauto_value *zeros, int64_t at) {
  const uint8_t *bytes = tauto_frame_data(frame, zeros);
  return !bytes ? 0 : zeros->type.dtype == TAUTO_INT8 ? ((const int8_t *)bytes)[at] : bytes[at];
}

static int64_t range_count(const tauto_step *step) {
  return step->in[TAUTO_RANGED_STEPS] ? step->in[TAUTO_RANGED_STEPS]->type.dims[0].constant : 1;
}

/* Gives the step its inputs, fuses its followers, and describes all of the epilogue but its computed lists. */
static tauto_status begin_step(tauto_planner *planner, tauto_step *step, int64_t channels,
                               tauto_integer_epilogue *epilogue) {
  const tauto_node *node = step->node;
  tauto_value **in = tauto_arena_alloc(planner->arena, INPUTS, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(in);
  for (int i = 0; i < node->in_count; i++) in[i] = (i <= TAUTO_INTEGER_W ? step->in : node->in)[i];
  step->in = in;
  step->in_count = INPUTS;
  step->temporary_size = (size_t)(2 * list_room(channels) + range_count(step)) * sizeof(int32_t);
  *epilogue = (tauto_integer_epilogue){.dtype = node->out[0]->type.dtype,
                                       .scales_in_turn = ((const tauto_ranged_attrs *)node->attrs)->scales_in_turn};
  const tauto_value *factors = in[TAUTO_RANGED_FACTORS];
  if (factors && factors->constant) {
    uint32_t *list = tauto_arena_alloc(planner->arena, (size_t)list_room(channels), sizeof *list);
    TAUTO_NEED_MEMORY(list);
    epilogue->rescaling.singles = spread(factors, factors->constant->data, channels, list);
  }
  return tauto_fuse_integer_followers(planner, step, channels, epilogue, &in[RESIDUAL]);
}

/* ---- Constant weights ---- */

static tauto_status convolve(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  tauto_integer_conv conv = *(const tauto_integer_conv *)arguments;
  fill_epilogue(step, frame, conv.geometry.out.channels, &conv.epilogue);
  int32_t *zeros = (int32_t *)frame->temporary + 2 * list_room(conv.geometry.out.channels);
  for (int64_t i = 0; i < range_count(step); i++) zeros[i] = zero_at(frame, step->in[TAUTO_INTEGER_X_ZERO], i);
  tauto_integer_conv_run(cpu, &conv,
                         &(tauto_integer_operands){.x = {tauto_frame_data(frame, step->in[0])},
                                                   .zeros = zeros,
                                                   .scales = tauto_frame_data(frame, step->in[TAUTO_RANGED_STEPS]),
                                                   .residual = tauto_frame_data(frame, step->in[RESIDUAL]),
                                                   .y = tauto_frame_data(frame, step->out[0]),
                                                   .scratch = frame->scratch});
  return TAUTO_OK;
}

static tauto_status plan_conv(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  bool convolves = node->op == &tauto_op_ranged_conv;
  tauto_integer_conv conv = {.filter = node->prepared->integer_filter, .input = node->in[0]->type.dtype};
  const tauto_filter *shape = &conv.filter->shape;
  conv.geometry = convolves ? tauto_window_geometry(node)
                            : tauto_dense_geometry(tauto_shape_of(node->in[0]).count / shape->depth, shape->depth,
                                                   shape->depth, shape->width);
  tauto_conv_part whole = {.channels = conv.geometry.in.channels, .scale = 1};
  conv.parts = (tauto_conv_parts){.count = 1, .list = TAUTO_KEEP(planner, whole)};
  TAUTO_NEED_MEMORY(conv.parts.list);
  TAUTO_TRY(begin_step(planner, step, conv.geometry.out.channels, &conv.epilogue));
  step->in[TAUTO_INTEGER_W] = NULL;
  if (range_count(step) > 1) conv.range_owner = convolves ? TAUTO_RANGE_OF_SAMPLE : TAUTO_RANGE_OF_ROW;
  TAUTO_TRY(tauto_integer_conv_plan(&conv, planner->backend->cpu.isa, planner->threads, planner->arena));
  step->scratch_size = conv.scratch_size;
  step->kernel_name = conv.winograd ? "integer winograd" : "integer";
  return tauto_step_add_routine(planner, step, convolve, TAUTO_KEEP(planner, conv));
}

/* ---- Computed weights ---- */

static tauto_status multiply_stacks(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                    const tauto_frame *frame) {
  tauto_integer_stack stack = *(const tauto_integer_stack *)arguments;
  fill_epilogue(step, frame, stack.width, &stack.epilogue);
  tauto_integer_stack_run(cpu, &stack,
                          &(tauto_stack_operands){.left = tauto_frame_data(frame, step->in[0]),
                                                  .right = tauto_frame_data(frame, step->in[TAUTO_INTEGER_W]),
                                                  .left_zero = zero_at(frame, step->in[TAUTO_INTEGER_X_ZERO], 0),
                                                  .right_zero = zero_at(frame, step->in[TAUTO_INTEGER_W_ZERO], 0),
                                                  .scale = tauto_frame_data(frame, step->in[TAUTO_RANGED_STEPS]),
                                                  .residual = tauto_frame_data(frame, step->in[RESIDUAL]),
                                                  .y = tauto_frame_data(frame, step->out[0]),
                                                  .scratch = frame->scratch});
  return TAUTO_OK;
}

static tauto_status plan_stack(tauto_planner *planner, tauto_step *step) {
  tauto_tensor x = tauto_shape_of(step->in[0]), w = tauto_shape_of(step->in[TAUTO_INTEGER_W]);
  tauto_integer_stack stack = {
      .terms = x.dims[x.rank - 1], .width = w.dims[w.rank - 1], .left_type = x.dtype, .right_type = w.dtype};
  TAUTO_TRY(tauto_find_integer_stacks(planner, step, &stack));
  TAUTO_TRY(begin_step(planner, step, stack.width, &stack.epilogue));
  TAUTO_TRY(tauto_integer_stack_plan(&stack, planner->backend->cpu.isa, planner->threads, planner->arena));
  step->scratch_size = stack.scratch_size;
  step->kernel_name = "integer stack";
  return tauto_step_add_routine(planner, step, multiply_stacks, TAUTO_KEEP(planner, stack));
}

tauto_status tauto_step_ranged_product(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (node->op == &tauto_op_dynamic_range) return plan_range(planner, node, step);
  if (node->op == &tauto_op_quantize_samples) return plan_quantizer(planner, node, step);
  if (tauto_is_prepared(node, TAUTO_PREPARED_RANGED)) return plan_conv(planner, node, step);
  return node->op == &tauto_op_ranged_matmul ? plan_stack(planner, step) : TAUTO_OK;
}
