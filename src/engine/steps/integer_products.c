/* The steps for quantised convolutions and matrix products. */
#include "engine/steps/integer_products.h"

#include "engine/core/frame.h"
#include "engine/core/integer_products.h"
#include "engine/core/rescaling.h"
#include "engine/steps/conv_input.h"
#include "engine/steps/epilogue.h"
#include "engine/steps/makers.h"
#include "engine/steps/matrices.h"
#include "engine/steps/rows.h"
#include "engine/steps/tables.h"
#include "kernels/integer/stack.h"
#include "passes/analysis/linear.h"

/* ---- What follows ---- */

static bool can_be_residual(const tauto_planner *planner, const tauto_step *step, const tauto_value *other) {
  return other && other != step->out[0] && tauto_type_same_shape(&other->type, &step->out[0]->type) &&
         tauto_is_stored(planner, other);
}

static tauto_status fuse_after_levels(tauto_planner *planner, tauto_step *step, tauto_integer_epilogue *epilogue,
                                      tauto_value **residual) {
  const tauto_node *follower = tauto_step_follower(step);
  tauto_level_sum sum;
  if (tauto_describe_level_sum(follower, &sum)) {
    bool is_second = follower->in[1] == step->out[0];
    if (!can_be_residual(planner, step, follower->in[!is_second])) return TAUTO_OK;
    TAUTO_NEED_MEMORY(epilogue->sum = TAUTO_KEEP(planner, sum));
    epilogue->residual_is_first = is_second;
    *residual = follower->in[!is_second];
    tauto_step_fuse_follower(planner, step);
  }
  return tauto_step_fuse_table(planner, step, &epilogue->table);
}

static tauto_status fuse_bias(tauto_planner *planner, tauto_step *step, int64_t channels,
                              tauto_integer_epilogue *epilogue) {
  const tauto_type *y = &step->out[0]->type;
  const tauto_value *bias = tauto_addend_of(step->out[0]);
  if (epilogue->shifts || !bias || y->rank < 1 || !tauto_dim_is(y->dims[y->rank - 1], channels) ||
      !tauto_is_per_channel(bias, y, y->rank - 1))
    return TAUTO_OK;
  float *shifts = tauto_arena_alloc(planner->arena, (size_t)channels + TAUTO_RESCALING_SLACK, sizeof *shifts);
  TAUTO_NEED_MEMORY(epilogue->shifts = shifts);
  const float *given = bias->constant->data;
  for (int64_t i = 0; i < channels; i++) shifts[i] = given[bias->constant->count > 1 ? i : 0];
  tauto_step_fuse_follower(planner, step);
  return TAUTO_OK;
}

static tauto_status fuse_after_floats(tauto_planner *planner, tauto_step *step, int64_t channels,
                                      tauto_integer_epilogue *epilogue, tauto_value **residual) {
  TAUTO_TRY(fuse_bias(planner, step, channels, epilogue));
  tauto_pass_reshapes(step);
  tauto_value *other = tauto_addend_of(step->out[0]);
  if (can_be_residual(planner, step, other)) {
    *residual = other;
    tauto_step_fuse_follower(planner, step);
    tauto_pass_reshapes(step);
  }
  const tauto_node *follower = tauto_step_follower(step);
  if (!follower || follower->in[0] != step->out[0]) return TAUTO_OK;
  epilogue->function = tauto_describe_function(follower);
  if (epilogue->function.kind) tauto_step_fuse_follower(planner, step);
  return TAUTO_OK;
}

tauto_status tauto_fuse_integer_followers(tauto_planner *planner, tauto_step *step, int64_t channels,
                                          tauto_integer_epilogue *epilogue, tauto_value **residual) {
  *residual = NULL;
  tauto_pass_reshapes(step);
  if (epilogue->dtype == TAUTO_FLOAT32) TAUTO_TRY(fuse_after_floats(planner, step, channels, epilogue, residual));
  if (epilogue->dtype == TAUTO_INT8 || epilogue->dtype == TAUTO_UINT8)
    TAUTO_TRY(fuse_after_levels(planner, step, epilogue, residual));
  tauto_return_from_reshapes(planner, step);
  step->reusable = *residual;
  return TAUTO_OK;
}

/* ---- Constant weights ---- */

tauto_geometry tauto_dense_geometry(int64_t rows, int64_t terms, int64_t step, int64_t width) {
  tauto_geometry g = {.batch = 1, .groups = 1, .kernel = {1, 1, 1}, .stride = {1, 1, 1}, .dilation = {1, 1, 1}};
  for (int i = 0; i < 2; i++) {
    int64_t pitch = i ? width : step;
    *(i ? &g.out : &g.in) = (tauto_image){.channels = i ? width : terms,
                                          .size = {1, 1, rows},
                                          .sample_step = rows * pitch,
                                          .channel_step = 1,
                                          .step = {rows * pitch, rows * pitch, pitch}};
  }
  return g;
}

static tauto_status convolve(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  const tauto_integer_conv *conv = arguments;
  int32_t zero = (int32_t)tauto_quantized_of(step->node)->x.zero;
  tauto_integer_operands operands;
  for (int i = 0; i < conv->parts.count; i++)
    operands.x[i] = tauto_frame_data(frame, step->in[TAUTO_CONV_FIRST_PART + i]);
  operands.zeros = &zero;
  operands.scales = NULL;
  operands.residual = tauto_frame_data(frame, step->in[TAUTO_CONV_RESIDUAL]);
  operands.y = tauto_frame_data(frame, step->out[0]);
  operands.scratch = frame->scratch;
  tauto_integer_conv_run(cpu, conv, &operands);
  return TAUTO_OK;
}

static tauto_status plan_conv(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_integer_product *product = node->prepared->integer;
  const tauto_filter *shape = &product->filter.shape;
  tauto_conv input = {.geometry = node->op == &tauto_op_quantized_conv
                                      ? tauto_window_geometry(node)
                                      : tauto_dense_geometry(tauto_shape_of(node->in[0]).count / shape->depth,
                                                             shape->depth, shape->depth, shape->width)};
  TAUTO_TRY(tauto_find_conv_input(planner, step, &input));
  tauto_integer_conv conv = {.geometry = input.geometry,
                             .filter = &product->filter,
                             .parts = input.parts,
                             .input = node->in[0]->type.dtype,
                             .epilogue = product->epilogue};
  TAUTO_TRY(tauto_fuse_integer_followers(planner, step, conv.geometry.out.channels, &conv.epilogue,
                                         &step->in[TAUTO_CONV_RESIDUAL]));
  TAUTO_TRY(tauto_integer_conv_plan(&conv, planner->backend->cpu.isa, planner->threads, planner->arena));
  step->scratch_size = conv.scratch_size;
  step->kernel_name = conv.winograd ? "integer winograd" : "integer";
  return tauto_step_add_routine(planner, step, convolve, TAUTO_KEEP(planner, conv));
}

/* ---- Computed weights ---- */

enum { LEFT, RIGHT, RESIDUAL, STACK_INPUTS };

static tauto_status multiply_stacks(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                    const tauto_frame *frame) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(step->node);
  tauto_integer_stack_run(cpu, arguments,
                          &(tauto_stack_operands){.left = tauto_frame_data(frame, step->in[LEFT]),
                                                  .right = tauto_frame_data(frame, step->in[RIGHT]),
                                                  .left_zero = (int32_t)attrs->x.zero,
                                                  .right_zero = (int32_t)attrs->other.zero,
                                                  .residual = tauto_frame_data(frame, step->in[RESIDUAL]),
                                                  .y = tauto_frame_data(frame, step->out[0]),
                                                  .scratch = frame->scratch});
  return TAUTO_OK;
}

tauto_status tauto_find_integer_stacks(tauto_planner *planner, tauto_step *step, tauto_integer_stack *s) {
  const tauto_node *node = step->node;
  tauto_stack left = tauto_stack_of(node, 0), right = tauto_stack_of(node, 1), earlier = left;
  tauto_stack_look_back(planner, &earlier);
  TAUTO_TRY(tauto_stack_describe(planner, &earlier, &s->left));
  if (s->left.column_step == 1)
    left = earlier;
  else
    TAUTO_TRY(tauto_stack_describe(planner, &left, &s->left));
  tauto_stack_look_back(planner, &right);
  TAUTO_TRY(tauto_stack_describe(planner, &right, &s->right));
  if (node->op == &tauto_op_quantized_gemm)
    s->right = (tauto_matrices){.at = s->right.at, .row_step = s->right.column_step, .column_step = s->right.row_step};
  s->products = left.products;
  s->rows = left.rows;
  step->in_count = STACK_INPUTS;
  TAUTO_NEED_MEMORY(step->in = tauto_arena_alloc(planner->arena, STACK_INPUTS, sizeof(tauto_value *)));
  step->in[LEFT] = left.source.value;
  step->in[RIGHT] = right.source.value;
  return TAUTO_OK;
}

static tauto_status plan_stack(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  tauto_tensor x = tauto_shape_of(node->in[0]), y = tauto_shape_of(node->out[0]);
  tauto_integer_stack s = {.terms = x.dims[x.rank - 1],
                           .width = y.dims[y.rank - 1],
                           .left_type = x.dtype,
                           .right_type = node->in[TAUTO_PRODUCT_WEIGHTS]->type.dtype};
  int64_t magnitude = s.terms * UINT8_MAX;
  TAUTO_TRY(tauto_describe_integer_epilogue(planner->arena, node, s.width, &magnitude, 0, &s.epilogue));
  if (!s.epilogue.dtype) return TAUTO_OK;
  TAUTO_TRY(tauto_find_integer_stacks(planner, step, &s));
  TAUTO_TRY(tauto_fuse_integer_followers(planner, step, s.width, &s.epilogue, &step->in[RESIDUAL]));
  TAUTO_TRY(tauto_integer_stack_plan(&s, planner->backend->cpu.isa, planner->threads, planner->arena));
  step->scratch_size = s.scratch_size;
  step->kernel_name = "integer stack";
  return tauto_step_add_routine(planner, step, multiply_stacks, TAUTO_KEEP(planner, s));
}

tauto_status tauto_step_integer_product(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (tauto_is_prepared(node, TAUTO_PREPARED_INTEGER)) return plan_conv(planner, node, step);
  bool is_stack = tauto_suits_integer_kernels(node) && node->op != &tauto_op_quantized_conv &&
                  tauto_holds_bytes(node->in[0]) && !tauto_node_input(node, TAUTO_PRODUCT_ZEROS);
  return is_stack ? plan_stack(planner, node, step) : TAUTO_OK;
}
