/* Writes element-wise functions of real numbers, and activations. */
#include "formats/tflite/write/operators/tables.h"
#include "passes/lower/decompose/float32_functions.h"
#include "passes/lower/decompose/reductions.h"

static float alpha_of(const lite_lowering *l) { return ((const tauto_slope_attrs *)l->node->attrs)->alpha; }

static tauto_value *write_elu(const lite_lowering *l) { return alpha_of(l) == 1 ? tauto_lite_write_direct(l) : NULL; }

static tauto_value *write_leaky_relu(const lite_lowering *l) {
  return LITE_WRITE(l, LITE_WITH([LITE_LEAKY_RELU_ALPHA] = alpha_of(l)), l->in[0]);
}

static tauto_value *write_gelu(const lite_lowering *l) {
  if (!tauto_lite_offers(l, LITE_OP_GELU)) return NULL;
  return LITE_WRITE(l, LITE_WITH([LITE_GELU_APPROXIMATE] = ((const tauto_gelu_attrs *)l->node->attrs)->approximate),
                    l->in[0]);
}

static tauto_value *write_clip(const lite_lowering *l) {
  double low, high;
  bool is_six = l->op->code == LITE_OP_RELU6;
  bool fits = l->node->in_count == 3 && tauto_scalar_of(l->in[1], &low) && tauto_scalar_of(l->in[2], &high) &&
              low == (is_six ? 0 : -1) && high == (is_six ? 6 : 1) && l->in[0]->type.rank == l->type->rank;
  return fits && tauto_lite_offers(l, l->op->code) ? LITE_WRITE(l, NULL, l->in[0]) : NULL;
}

/* The kernel takes the input's shape for the result's. */
static tauto_value *write_prelu(const lite_lowering *l) {
  return tauto_type_same_shape(&l->in[0]->type, l->type) && l->in[1]->type.rank > 0 ? tauto_lite_write_direct(l) : NULL;
}

static tauto_value *write_softmax(const lite_lowering *l) {
  int64_t axis = ((const tauto_axis_attrs *)l->node->attrs)->axis;
  bool is_last = axis == -1 || axis == l->type->rank - 1;
  /* The kernel crashes on rows without elements. */
  bool may_crash = l->op->code == LITE_OP_LOG_SOFTMAX &&
                   (l->type->rank < 1 || !tauto_dim_is_positive(l->type->dims[l->type->rank - 1]));
  if (!is_last || may_crash || !tauto_lite_offers(l, l->op->code)) return tauto_emit_softmax_by_sums(l->b, l->node);
  return LITE_WRITE(l, LITE_WITH([LITE_SOFTMAX_BETA] = 1), l->in[0]);
}

/* ATAN2 does not broadcast. */
static tauto_value *write_angle(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_value *x = l->in[0];
  if (l->node->op == &tauto_op_atan) return LITE_WRITE(l, NULL, x, tauto_emit_full(b, x, 1, EMIT(b, shape, x)));
  tauto_value *other = EMIT(b, sqrt, EMIT(b, mul, tauto_emit_subtract_from(b, 1, x), EMIT_SCALAR(b, add, x, 1)));
  return l->node->op == &tauto_op_asin ? LITE_WRITE(l, NULL, x, other) : LITE_WRITE(l, NULL, other, x);
}

static tauto_value *write_by_formula(const lite_lowering *l) {
  return tauto_decompose_float32_function(l->b, l->node, l->results);
}

const lite_op_writer tauto_lite_function_writers[] = {
    LITE_ROW(acos, ATAN2, write_angle),
    LITE_ROW(acosh, LOG, write_by_formula),
    LITE_ROW(asin, ATAN2, write_angle),
    LITE_ROW(asinh, LOG, write_by_formula),
    LITE_ROW(atan, ATAN2, write_angle),
    LITE_ROW(atanh, LOG, write_by_formula),
    LITE_ROW(clip, RELU6, write_clip),
    LITE_ROW(clip, RELU_N1_TO_1, write_clip),
    LITE_DIRECT(cos, COS),
    LITE_ROW(elu, ELU, write_elu),
    LITE_ROW(erf, TANH, write_by_formula),
    LITE_DIRECT(exp, EXP),
    LITE_ROW(gelu, GELU, write_gelu),
    LITE_DIRECT(hard_swish, HARD_SWISH),
    LITE_ROW(leaky_relu, LEAKY_RELU, write_leaky_relu),
    LITE_DIRECT(log, LOG),
    LITE_ROW(log_softmax, LOG_SOFTMAX, write_softmax),
    LITE_ROW(prelu, PRELU, write_prelu),
    LITE_DIRECT(relu, RELU),
    LITE_DIRECT(sigmoid, LOGISTIC),
    LITE_DIRECT(sin, SIN),
    LITE_ROW(softmax, SOFTMAX, write_softmax),
    LITE_DIRECT(sqrt, SQRT),
    LITE_DIRECT(tanh, TANH),
    {0},
};
