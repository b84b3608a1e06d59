/* Activation functions. NaN passes through all but ThresholdedRelu, which ONNX defines by x > alpha. */
#include <math.h>

#include "math/wide.h"
#include "math/wide_exp.h"
#include "ops/elementwise/elementwise.h"

#define ALPHA ((double)((const tauto_slope_attrs *)attrs)->alpha)
#define BETA ((double)((const tauto_slope_attrs *)attrs)->beta)
#define ACTIVATION(name, op_name) TAUTO_ELEMENTWISE(op_name, 1, TAUTO_FLOATS, 0), .real = name##_real
#define WITH_ALPHA(fallback) TAUTO_ATTRS(tauto_slope_attrs, TAUTO_FLOAT(tauto_slope_attrs, alpha, fallback))

static double clamp(double x, double low, double high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}
static double leak(double x, double slope) { return x < 0 ? slope * x : x; }
TAUTO_WIDE_INLINE sigmoid(double x) { return 1 / (1 + tauto_exp(-x)); }
static double softplus(double x) { return (x > 0 ? x : 0) + tauto_log1p(tauto_exp(-fabs(x))); }
TAUTO_WIDE_INLINE elu(double x, double alpha) { return x < 0 ? alpha * tauto_expm1(x) : x; }

/* x, or `curve` where it is negative. */
static tauto_value *emit_bent(tauto_builder *b, tauto_value *x, tauto_value *curve) {
  return EMIT(b, where, EMIT_SCALAR(b, less, x, 0), curve, x);
}

/* alpha * (exp(x) - 1) */
static tauto_value *emit_growth(tauto_builder *b, tauto_value *x, double alpha) {
  return EMIT_SCALAR(b, mul, EMIT_SCALAR(b, sub, EMIT(b, exp, x), 1), alpha);
}

REAL(relu, x[0] < 0 ? 0 : x[0])
INTEGER(relu, x[0] < 0 ? 0 : x[0])
const tauto_op tauto_op_relu = {TAUTO_ELEMENTWISE("Relu", 1, TAUTO_NUMBERS, 0), .numerics = TAUTO_NUMERIC_EXACT,
                                .real = relu_real, .integer = relu_integer};

REAL(leaky_relu, leak(x[0], ALPHA))
DECOMPOSITION(leaky_relu, emit_bent(b, x, EMIT_SCALAR(b, mul, x, ALPHA)))
const tauto_op tauto_op_leaky_relu = {ACTIVATION(leaky_relu, "LeakyRelu"), .numerics = TAUTO_NUMERIC_ROUNDS_ONCE,
                                      WITH_ALPHA(0.01), .decompose = decompose_leaky_relu};

REAL(prelu, leak(x[0], x[1]))
DECOMPOSITION(prelu, emit_bent(b, x, EMIT(b, mul, x, node->in[1])))
const tauto_op tauto_op_prelu = {TAUTO_ELEMENTWISE("PRelu", 2, TAUTO_FLOATS, 0), .numerics = TAUTO_NUMERIC_ROUNDS_ONCE,
                                 .real = prelu_real, .decompose = decompose_prelu};

REAL(thresholded_relu, x[0] > ALPHA ? x[0] : 0)
static tauto_value *decompose_thresholded_relu(tauto_builder *b, const tauto_node *node) {
  const void *attrs = node->attrs;
  tauto_value *x = node->in[0], *above = EMIT_SCALAR(b, greater, x, ALPHA);
  return EMIT(b, where, above, x, tauto_const_like(b, x, 0));
}
const tauto_op tauto_op_thresholded_relu = {ACTIVATION(thresholded_relu, "ThresholdedRelu"),
                                            .numerics = TAUTO_NUMERIC_EXACT | TAUTO_NUMERIC_THRESHOLD, WITH_ALPHA(1),
                                            .decompose = decompose_thresholded_relu};

REAL(clip, clamp(x[0], x[1], x[2]))
static tauto_wide_int clip_integer(const tauto_wide_int *x) {
  tauto_wide_int raised = x[0] < x[1] ? x[1] : x[0];
  return raised > x[2] ? x[2] : raised;
}
static tauto_value *decompose_clip(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *low = tauto_node_input(node, 1), *high = tauto_node_input(node, 2);
  if (low) x = EMIT(b, max, x, low);
  return high ? EMIT(b, min, x, high) : x;
}
const tauto_op tauto_op_clip = {.name = "Clip",
                                .least_inputs = 1,
                                .most_inputs = 3,
                                .traits = TAUTO_OP_ELEMENTWISE,
                                .numerics = TAUTO_NUMERIC_EXACT,
                                .dtypes = TAUTO_NUMBERS,
                                .operands = TAUTO_ALL_INPUTS,
                                .infer = tauto_infer_broadcast,
                                .reference = tauto_reference_elementwise,
                                .real = clip_real,
                                .integer = clip_integer,
                                .decompose = decompose_clip};

LONG_REAL(elu, elu(x[0], ALPHA))
DECOMPOSITION(elu, emit_bent(b, x, emit_growth(b, x, ALPHA)))
const tauto_op tauto_op_elu = {ACTIVATION(elu, "Elu"), WITH_ALPHA(1), .decompose = decompose_elu};

REAL(selu, elu(x[0], ALPHA) * BETA)
DECOMPOSITION(selu, EMIT_SCALAR(b, mul, decompose_elu(b, node), BETA))
const tauto_op tauto_op_selu = {
    ACTIVATION(selu, "Selu"),
    TAUTO_ATTRS(tauto_slope_attrs, TAUTO_FLOAT(tauto_slope_attrs, alpha, 1.6732632423543772),
                {.name = "gamma",
                 .kind = TAUTO_ATTR_FLOAT,
                 .offset = offsetof(tauto_slope_attrs, beta),
                 .fallback = 1.0507009873554805}),
    .decompose = decompose_selu};

REAL(celu, x[0] < 0 ? ALPHA * tauto_expm1(x[0] / ALPHA) : x[0])
DECOMPOSITION(celu, emit_bent(b, x, emit_growth(b, EMIT_SCALAR(b, div, x, ALPHA), ALPHA)))
const tauto_op tauto_op_celu = {ACTIVATION(celu, "Celu"), WITH_ALPHA(1), .decompose = decompose_celu};

LONG_REAL(sigmoid, sigmoid(x[0]))
const tauto_op tauto_op_sigmoid = {ACTIVATION(sigmoid, "Sigmoid"),
                                   .numerics = TAUTO_NUMERIC_POSITIVE | TAUTO_NUMERIC_UNSIGNED_ZERO};

REAL(hard_sigmoid, clamp(x[0] * ALPHA + BETA, 0, 1))
static tauto_value *decompose_hard_sigmoid(tauto_builder *b, const tauto_node *node) {
  const void *attrs = node->attrs;
  tauto_value *line = EMIT_SCALAR(b, add, EMIT_SCALAR(b, mul, node->in[0], ALPHA), BETA);
  return EMIT(b, clip, line, tauto_const_like(b, line, 0), tauto_const_like(b, line, 1));
}
const tauto_op tauto_op_hard_sigmoid = {ACTIVATION(hard_sigmoid, "HardSigmoid"),
                                        TAUTO_ATTRS(tauto_slope_attrs, TAUTO_FLOAT(tauto_slope_attrs, alpha, 0.2),
                                                    TAUTO_FLOAT(tauto_slope_attrs, beta, 0.5)),
                                        .decompose = decompose_hard_sigmoid};

LONG_REAL(tanh, tauto_tanh(x[0]))
const tauto_op tauto_op_tanh = {ACTIVATION(tanh, "Tanh")};

REAL(scaled_tanh, tauto_tanh(x[0] * BETA) * ALPHA)
const tauto_op tauto_op_scaled_tanh = {ACTIVATION(scaled_tanh, "ScaledTanh"), .attrs_size = sizeof(tauto_slope_attrs)};

REAL(softplus, softplus(x[0]))
static tauto_value *decompose_softplus(tauto_builder *b, const tauto_node *node) {
  tauto_value *tail = EMIT(b, exp, EMIT(b, neg, EMIT(b, abs, node->in[0])));
  tail = EMIT(b, log, EMIT_SCALAR(b, add, tail, 1));
  return EMIT(b, add, EMIT(b, relu, node->in[0]), tail);
}
const tauto_op tauto_op_softplus = {ACTIVATION(softplus, "Softplus"), .numerics = TAUTO_NUMERIC_POSITIVE,
                                    .decompose = decompose_softplus};

REAL(softsign, x[0] / (1 + fabs(x[0])))
DECOMPOSITION(softsign, EMIT(b, div, x, EMIT_SCALAR(b, add, EMIT(b, abs, x), 1)))
const tauto_op tauto_op_softsign = {ACTIVATION(softsign, "Softsign"), .decompose = decompose_softsign};

LONG_REAL(swish, x[0] * sigmoid(x[0] * ALPHA))
static tauto_value *decompose_swish(tauto_builder *b, const tauto_node *node) {
  const void *attrs = node->attrs;
  tauto_value *x = node->in[0];
  tauto_value *gate = EMIT(b, sigmoid, ALPHA == 1 ? x : EMIT_SCALAR(b, mul, x, ALPHA));
  return EMIT(b, mul, x, gate);
}
const tauto_op tauto_op_swish = {ACTIVATION(swish, "Swish"), .numerics = TAUTO_NUMERIC_GATED, WITH_ALPHA(1),
                                 .decompose = decompose_swish};

REAL(hard_swish, x[0] * clamp(x[0] / 6 + 0.5, 0, 1))
static tauto_value *decompose_hard_swish(tauto_builder *b, const tauto_node *node) {
  tauto_slope_attrs sixth = {.alpha = 1.0F / 6, .beta = 0.5F};
  return EMIT(b, mul, node->in[0], EMIT_ATTRS(b, hard_sigmoid, &sixth, node->in[0]));
}
const tauto_op tauto_op_hard_swish = {ACTIVATION(hard_swish, "HardSwish"), .numerics = TAUTO_NUMERIC_GATED,
                                      .decompose = decompose_hard_swish};

REAL(mish, x[0] * tauto_tanh(softplus(x[0])))
static tauto_value *decompose_mish(tauto_builder *b, const tauto_node *node) {
  tauto_value *gate = EMIT(b, tanh, EMIT(b, softplus, node->in[0]));
  return EMIT(b, mul, node->in[0], gate);
}
const tauto_op tauto_op_mish = {ACTIVATION(mish, "Mish"), .numerics = TAUTO_NUMERIC_GATED, .decompose = decompose_mish};

static const double gelu_cubic = 0.044715, gelu_scale = M_2_SQRTPI * M_SQRT1_2;
static const char *const gelu_forms[] = {"none", "tanh", NULL};

LONG_REAL(exact_gelu, 0.5 * x[0] * tauto_erfc(-x[0] * M_SQRT1_2))
LONG_REAL(tanh_gelu, x[0] * sigmoid(2 * gelu_scale * (x[0] + gelu_cubic * x[0] * x[0] * x[0])))
static void gelu_real(const double *const *lines, int64_t count, const void *attrs, double *restrict y) {
  (((const tauto_gelu_attrs *)attrs)->approximate ? tanh_gelu_real : exact_gelu_real)(lines, count, attrs, y);
}
static tauto_value *decompose_gelu(tauto_builder *b, const tauto_node *node) {
  tauto_value *x = node->in[0], *curve;
  if (((const tauto_gelu_attrs *)node->attrs)->approximate) {
    tauto_value *cube = EMIT(b, mul, EMIT(b, mul, x, x), x);
    tauto_value *sum = EMIT(b, add, x, EMIT_SCALAR(b, mul, cube, gelu_cubic));
    curve = EMIT(b, tanh, EMIT_SCALAR(b, mul, sum, gelu_scale));
  } else {
    curve = EMIT(b, erf, EMIT_SCALAR(b, div, x, M_SQRT2));
  }
  tauto_value *twice = EMIT(b, mul, x, EMIT_SCALAR(b, add, curve, 1));
  return EMIT_SCALAR(b, mul, twice, 0.5);
}
const tauto_op tauto_op_gelu = {ACTIVATION(gelu, "Gelu"), .numerics = TAUTO_NUMERIC_GATED,
                                TAUTO_ATTRS(tauto_gelu_attrs, TAUTO_WORD(tauto_gelu_attrs, approximate, gelu_forms)),
                                .decompose = decompose_gelu};
