/* Steps for element-wise operators in float32. */
#include <math.h>

#include "engine/steps.h"

static const struct {
  const tauto_op *op;
  tauto_function_kind kind;
} functions[] = {{&tauto_op_leaky_relu, TAUTO_FN_LEAKY_RELU},
                 {&tauto_op_thresholded_relu, TAUTO_FN_THRESHOLDED_RELU},
                 {&tauto_op_elu, TAUTO_FN_ELU},
                 {&tauto_op_selu, TAUTO_FN_SELU},
                 {&tauto_op_sigmoid, TAUTO_FN_SIGMOID},
                 {&tauto_op_hard_sigmoid, TAUTO_FN_HARD_SIGMOID},
                 {&tauto_op_tanh, TAUTO_FN_TANH},
                 {&tauto_op_softplus, TAUTO_FN_SOFTPLUS},
                 {&tauto_op_softsign, TAUTO_FN_SOFTSIGN},
                 {&tauto_op_swish, TAUTO_FN_SWISH},
                 {&tauto_op_hard_swish, TAUTO_FN_HARD_SWISH},
                 {&tauto_op_mish, TAUTO_FN_MISH},
                 {&tauto_op_neg, TAUTO_FN_NEG},
                 {&tauto_op_abs, TAUTO_FN_ABS},
                 {&tauto_op_floor, TAUTO_FN_FLOOR},
                 {&tauto_op_ceil, TAUTO_FN_CEIL},
                 {&tauto_op_reciprocal, TAUTO_FN_RECIPROCAL},
                 {&tauto_op_sqrt, TAUTO_FN_SQRT},
                 {&tauto_op_exp, TAUTO_FN_EXP},
                 {&tauto_op_log, TAUTO_FN_LOG},
                 {&tauto_op_erf, TAUTO_FN_ERF}};

static const tauto_op *const combiners[] = {
    [TAUTO_ADD] = &tauto_op_add,    [TAUTO_SUB] = &tauto_op_sub, [TAUTO_MUL] = &tauto_op_mul,
    [TAUTO_DIV] = &tauto_op_div,    [TAUTO_MAX] = &tauto_op_max, [TAUTO_MIN] = &tauto_op_min,
    [TAUTO_PRELU] = &tauto_op_prelu};

/* An omitted input keeps the given value. */
static bool scalar_input(const tauto_node *node, int position, double *value) {
  const tauto_value *input = tauto_node_input(node, position);
  return !input || (input->type.rank <= node->in[0]->type.rank && tauto_scalar_of(input, value));
}

/* What the node computes of its first input, if all its others are constant scalars and there is a kernel for it. */
static tauto_function function_of(const tauto_node *node) {
  const tauto_op *op = node->op;
  double first = -INFINITY, second = INFINITY;
  if (!(op->traits & TAUTO_OP_ELEMENTWISE) || !tauto_is_float32(node) || !scalar_input(node, 1, &first) ||
      !scalar_input(node, 2, &second))
    return (tauto_function){TAUTO_NO_FUNCTION};
  if (op == &tauto_op_relu) return (tauto_function){TAUTO_FN_CLAMP, 0, INFINITY};
  if (op == &tauto_op_clip) return (tauto_function){TAUTO_FN_CLAMP, (float)first, (float)second};
  if (op == &tauto_op_prelu) return (tauto_function){TAUTO_FN_LEAKY_RELU, (float)first};
  if (op == &tauto_op_pow && first == 2) return (tauto_function){TAUTO_FN_SQUARE};
  if (op == &tauto_op_gelu)
    return (tauto_function){((const tauto_gelu_attrs *)node->attrs)->approximate ? TAUTO_FN_GELU_TANH : TAUTO_FN_GELU};
  tauto_slope_attrs slope =
      op->attrs_size == sizeof slope ? *(const tauto_slope_attrs *)node->attrs : (tauto_slope_attrs){0};
  for (size_t i = 0; i < TAUTO_COUNT(functions); i++)
    if (functions[i].op == op) return (tauto_function){functions[i].kind, slope.alpha, slope.beta};
  return (tauto_function){TAUTO_NO_FUNCTION};
}

tauto_function tauto_step_absorb_activation(tauto_planner *planner, tauto_step *step) {
  const tauto_node *follower = tauto_step_follower(step);
  tauto_function function = follower ? function_of(follower) : (tauto_function){TAUTO_NO_FUNCTION};
  if (function.kind) tauto_step_absorb(planner, step);
  return function;
}

typedef struct {
  tauto_function function;
  tauto_combiner combiner;
  tauto_walk walk;
} elementwise;

static tauto_status run_map(const tauto_step *step, const tauto_frame *frame) {
  tauto_run_map(frame->plan->device, ((const elementwise *)step->state)->function, tauto_frame_data(frame, step->in[0]),
                tauto_frame_data(frame, step->out[0]), tauto_shape_of(step->out[0]).count);
  return TAUTO_OK;
}

static tauto_status run_combine(const tauto_step *step, const tauto_frame *frame) {
  const elementwise *e = step->state;
  tauto_run_combine(frame->plan->device, e->combiner, e->function, &e->walk, tauto_frame_data(frame, step->in[0]),
                    tauto_frame_data(frame, step->in[1]), tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

tauto_status tauto_step_elementwise(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  elementwise e = {function_of(node)};
  if (e.function.kind) {
    step->reusable = node->in[0];
    return tauto_step_set(planner, step, "map", run_map, &e, sizeof e);
  }
  while (e.combiner < TAUTO_COUNT(combiners) && combiners[e.combiner] != node->op) e.combiner++;
  if (e.combiner == TAUTO_COUNT(combiners) || !tauto_is_float32(node)) return TAUTO_OK;
  tauto_tensor y = tauto_shape_of(node->out[0]);
  e.walk.rank = y.rank;
  memcpy(e.walk.dims, y.dims, sizeof y.dims);
  for (int i = 1; i >= 0; i--) {
    tauto_tensor x = tauto_shape_of(node->in[i]);
    tauto_broadcast_strides(x.dims, x.rank, y.rank, e.walk.steps[i]);
    if (x.count == y.count && node->in[i]->producer) step->reusable = node->in[i];
  }
  tauto_walk_simplify(&e.walk);
  e.function = tauto_step_absorb_activation(planner, step);
  return tauto_step_set(planner, step, "combine", run_combine, &e, sizeof e);
}
