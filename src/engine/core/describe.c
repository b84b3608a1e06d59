#include "engine/core/describe.h"

#include <math.h>

#include "engine/core/prepared.h"
#include "ops/ops.h"

const tauto_gemm_microkernels *tauto_gemm_microkernels_for(const tauto_isa *isa, const tauto_node *node) {
  if (tauto_is_prepared(node, TAUTO_PREPARED_TO_ROUND)) return isa->rounded;
  return tauto_is_float32(node) ? isa->gemm[TAUTO_FLOAT32] : NULL;
}

/* ---- Functions of one float ---- */

/* The operators that are a function of one float, whatever their attributes. */
static const struct {
  const tauto_op *op;
  tauto_function_kind kind;
} functions[] = {{.op = &tauto_op_leaky_relu, .kind = TAUTO_FN_LEAKY_RELU},
                 {.op = &tauto_op_thresholded_relu, .kind = TAUTO_FN_THRESHOLDED_RELU},
                 {.op = &tauto_op_elu, .kind = TAUTO_FN_ELU},
                 {.op = &tauto_op_selu, .kind = TAUTO_FN_SELU},
                 {.op = &tauto_op_sigmoid, .kind = TAUTO_FN_SIGMOID},
                 {.op = &tauto_op_hard_sigmoid, .kind = TAUTO_FN_HARD_SIGMOID},
                 {.op = &tauto_op_tanh, .kind = TAUTO_FN_TANH},
                 {.op = &tauto_op_softplus, .kind = TAUTO_FN_SOFTPLUS},
                 {.op = &tauto_op_softsign, .kind = TAUTO_FN_SOFTSIGN},
                 {.op = &tauto_op_swish, .kind = TAUTO_FN_SWISH},
                 {.op = &tauto_op_hard_swish, .kind = TAUTO_FN_HARD_SWISH},
                 {.op = &tauto_op_mish, .kind = TAUTO_FN_MISH},
                 {.op = &tauto_op_neg, .kind = TAUTO_FN_NEG},
                 {.op = &tauto_op_abs, .kind = TAUTO_FN_ABS},
                 {.op = &tauto_op_floor, .kind = TAUTO_FN_FLOOR},
                 {.op = &tauto_op_ceil, .kind = TAUTO_FN_CEIL},
                 {.op = &tauto_op_round, .kind = TAUTO_FN_ROUND},
                 {.op = &tauto_op_sign, .kind = TAUTO_FN_SIGN},
                 {.op = &tauto_op_reciprocal, .kind = TAUTO_FN_RECIPROCAL},
                 {.op = &tauto_op_sin, .kind = TAUTO_FN_SIN},
                 {.op = &tauto_op_cos, .kind = TAUTO_FN_COS},
                 {.op = &tauto_op_sqrt, .kind = TAUTO_FN_SQRT},
                 {.op = &tauto_op_exp, .kind = TAUTO_FN_EXP},
                 {.op = &tauto_op_log, .kind = TAUTO_FN_LOG},
                 {.op = &tauto_op_erf, .kind = TAUTO_FN_ERF},
                 {.op = &tauto_op_tan, .kind = TAUTO_FN_TAN},
                 {.op = &tauto_op_asin, .kind = TAUTO_FN_ASIN},
                 {.op = &tauto_op_acos, .kind = TAUTO_FN_ACOS},
                 {.op = &tauto_op_atan, .kind = TAUTO_FN_ATAN},
                 {.op = &tauto_op_sinh, .kind = TAUTO_FN_SINH},
                 {.op = &tauto_op_cosh, .kind = TAUTO_FN_COSH},
                 {.op = &tauto_op_asinh, .kind = TAUTO_FN_ASINH},
                 {.op = &tauto_op_acosh, .kind = TAUTO_FN_ACOSH},
                 {.op = &tauto_op_atanh, .kind = TAUTO_FN_ATANH}};

static tauto_function function_of(const tauto_op *op, tauto_slope_attrs attrs) {
  if (op == &tauto_op_relu) return (tauto_function){.kind = TAUTO_FN_CLAMP, .alpha = 0, .beta = INFINITY};
  if (op == &tauto_op_celu && attrs.alpha > 0) return (tauto_function){.kind = TAUTO_FN_CELU, .alpha = attrs.alpha};
  for (size_t i = 0; i < TAUTO_COUNT(functions); i++)
    if (functions[i].op == op)
      return (tauto_function){.kind = functions[i].kind, .alpha = attrs.alpha, .beta = attrs.beta};
  return (tauto_function){.kind = TAUTO_NO_FUNCTION};
}

static tauto_function power_of(float exponent) {
  float size = fabsf(exponent);
  tauto_function_kind other = size == 0.25F || size == 0.5F || size == 0.75F ? TAUTO_FN_ROOT : TAUTO_FN_POWER;
  return (tauto_function){.kind = exponent == 2   ? TAUTO_FN_SQUARE
                                  : exponent == 3 ? TAUTO_FN_CUBE
                                                  : other,
                          .alpha = exponent};
}

/* An omitted input keeps the given value. */
static bool scalar_input(const tauto_node *node, int position, double *value) {
  const tauto_value *input = tauto_node_input(node, position);
  return !input || (input->type.rank <= node->in[0]->type.rank && tauto_scalar_of(input, value));
}

tauto_function tauto_describe_function(const tauto_node *node) {
  const tauto_op *op = node->op;
  double first = -INFINITY, second = INFINITY;
  if (!(op->traits & TAUTO_OP_ELEMENTWISE) || !tauto_is_float32(node) || !scalar_input(node, 1, &first) ||
      !scalar_input(node, 2, &second))
    return (tauto_function){.kind = TAUTO_NO_FUNCTION};
  if (op == &tauto_op_clip)
    return (tauto_function){.kind = TAUTO_FN_CLAMP, .alpha = (float)first, .beta = (float)second};
  if (op == &tauto_op_prelu) return (tauto_function){.kind = TAUTO_FN_LEAKY_RELU, .alpha = (float)first};
  if (op == &tauto_op_pow && first == (float)first) return power_of((float)first);
  if (op == &tauto_op_gelu)
    return (tauto_function){.kind = ((const tauto_gelu_attrs *)node->attrs)->approximate ? TAUTO_FN_GELU_TANH
                                                                                         : TAUTO_FN_GELU};
  bool sloped = op->attrs_size == sizeof(tauto_slope_attrs);
  return function_of(op, sloped ? *(const tauto_slope_attrs *)node->attrs : (tauto_slope_attrs){0});
}

/* ---- Recurrent layers and normalisations ---- */

bool tauto_describe_recurrence(const tauto_node *node, tauto_recurrence *recurrence) {
  int count = tauto_gate_function_count(node->op);
  if (!count || !tauto_is_float32(node)) return false;
  const tauto_recurrent_attrs *attrs = node->attrs;
  tauto_cell_kind gru = attrs->linear_before_reset ? TAUTO_GRU_CELL : TAUTO_GRU_EARLY_CELL;
  *recurrence = (tauto_recurrence){.kind = node->op == &tauto_op_lstm  ? TAUTO_LSTM_CELL
                                           : node->op == &tauto_op_gru ? gru
                                                                       : TAUTO_RNN_CELL,
                                   .directions = tauto_direction_count(attrs),
                                   .hidden = attrs->hidden_size,
                                   .backwards = attrs->direction == TAUTO_REVERSE,
                                   .clip = attrs->clip == 0 ? INFINITY : attrs->clip};
  for (int direction = 0; direction < recurrence->directions; direction++)
    for (int i = 0; i < count; i++) {
      const tauto_gate_function *given = &attrs->activations[direction][i];
      bool linear = !given->op && given->attrs.alpha == 1 && given->attrs.beta == 0;
      recurrence->functions[direction][i] = function_of(given->op, given->attrs);
      if (!recurrence->functions[direction][i].kind && !linear) return false;
    }
  return true;
}

bool tauto_is_projected(const tauto_node *node) { return ((const tauto_recurrent_attrs *)node->attrs)->projected; }

static unsigned spatial_axes(int64_t channel_axis, int rank) {
  int axis = tauto_axis_of(channel_axis, rank);
  return rank < 3 ? 0 : axis == 1 ? tauto_axes_between(2, rank) : axis == rank - 1 ? tauto_axes_between(1, axis) : 0;
}

static bool stashes_float32(int64_t stash_type) { return !stash_type || stash_type == TAUTO_FLOAT32; }

static unsigned rms_axes(const tauto_node *node, int rank) {
  const tauto_axes_norm_attrs *attrs = node->attrs;
  tauto_ints axes;
  unsigned mask = 0;
  if (attrs->epsilon_mode != TAUTO_ADD_INSIDE_ROOT || !stashes_float32(attrs->stash_type) ||
      !tauto_ints_of(node->in[TAUTO_NORM_AXES], &axes) || tauto_axes_resolve(&axes, rank, &mask) != TAUTO_OK)
    return 0;
  unsigned lowest = mask & (0 - mask);
  return (mask + lowest) & mask ? 0 : mask;
}

unsigned tauto_normalized_axes(const tauto_node *node) {
  if (!tauto_is_float32(node) || !node->in_count || !node->in[0] || node->in[0]->type.dtype != TAUTO_FLOAT32 ||
      node->in[0]->type.rank < 0 || node->out[0]->type.rank < 0)
    return 0;
  int rank = node->in[0]->type.rank;
  const tauto_norm_attrs *plain = node->attrs;
  const tauto_group_norm_attrs *grouped = node->attrs;
  if (node->op == &tauto_op_layer_norm) return tauto_axes_between(tauto_axis_of(plain->axis, rank), rank);
  if (node->op == &tauto_op_instance_norm) return spatial_axes(plain->axis, rank);
  if (node->op == &tauto_op_group_norm)
    return stashes_float32(grouped->stash_type) ? spatial_axes(grouped->axis, rank) : 0;
  return node->op == &tauto_op_rms_norm ? rms_axes(node, rank) : 0;
}

int tauto_first_norm_factor(const tauto_node *node) { return node->op == &tauto_op_rms_norm ? TAUTO_NORM_SCALE : 1; }
