/* Writes element-wise functions of real numbers, and activations. */
#include <math.h>
#include "formats/tensorflow/write/operators/tables.h"
#include "passes/lower/decompose/reductions.h"

static tauto_value *write_rsqrt(const tf_lowering *l) {
  const tauto_node *root = tauto_producer_if(l->in[0], &tauto_op_sqrt);
  return root && tauto_only_reader(l->in[0]) ? TF_WRITE(l, NULL, root->in[0]) : NULL;
}

/* TensorFlow's Elu and Selu have no attributes. */
static tauto_value *write_if_usual(const tf_lowering *l) {
  for (const tauto_attr *attr = l->node->op->attrs; attr && attr->name; attr++)
    if (!tauto_attr_is_default(attr, l->node->attrs)) return NULL;
  return TF_WRITE(l, NULL, l->in[0]);
}

static tauto_value *write_leaky_relu(const tf_lowering *l) {
  double alpha = ((const tauto_slope_attrs *)l->node->attrs)->alpha;
  return TF_WRITE(l, TAUTO_TF_ATTRS(TF_FLOAT_ATTR("alpha", alpha)), l->in[0]);
}

static tauto_value *write_relu6(const tf_lowering *l) {
  double low, high;
  bool fits = l->node->in_count == 3 && tauto_scalar_of(l->in[1], &low) && tauto_scalar_of(l->in[2], &high);
  fits = fits && low == 0 && high == 6 && l->in[0]->type.rank == l->node->out[0]->type.rank;
  return fits ? TF_WRITE(l, NULL, l->in[0]) : NULL;
}

static tauto_value *write_softmax(const tf_lowering *l) {
  int64_t axis = ((const tauto_axis_attrs *)l->node->attrs)->axis;
  bool is_last = axis == -1 || axis == l->in[0]->type.rank - 1;
  return is_last ? TF_WRITE(l, NULL, l->in[0]) : tauto_emit_softmax_by_sums(l->b, l->node);
}

/* TFLite's converter has no Erf, but knows GELU in just this form. */
static tauto_value *write_gelu(const tf_lowering *l) {
  tauto_builder *b = l->b;
  if (((const tauto_gelu_attrs *)l->node->attrs)->approximate) return NULL;
  tauto_value *half = EMIT_SCALAR(b, mul, l->in[0], 0.5);
  return EMIT(b, mul, half, EMIT_SCALAR(b, add, EMIT(b, erf, EMIT_SCALAR(b, mul, l->in[0], M_SQRT1_2)), 1));
}

#define FUNCTION(its_name, op)                                                              \
  {                                                                                         \
    .name = (its_name), .computes = &tauto_op_##op, .input_types = {"T"}, .outputs = {"y"}, \
    .write = tauto_tf_write_direct                                                          \
  }
#define ACTIVATION(its_name, op, function)                                                            \
  {                                                                                                   \
    .name = (its_name), .computes = &tauto_op_##op, .input_types = {"T"}, .outputs = {"activations"}, \
    .write = (function)                                                                               \
  }

const tf_op_writer tauto_tf_function_writers[] = {
    FUNCTION("Acos", acos),
    FUNCTION("Acosh", acosh),
    FUNCTION("Asin", asin),
    FUNCTION("Asinh", asinh),
    FUNCTION("Atan", atan),
    FUNCTION("Atanh", atanh),
    FUNCTION("Cos", cos),
    FUNCTION("Cosh", cosh),
    FUNCTION("Erf", erf),
    {.name = "Erf", .computes = &tauto_op_gelu, .write = write_gelu},
    FUNCTION("Exp", exp),
    FUNCTION("Log", log),
    FUNCTION("Sigmoid", sigmoid),
    FUNCTION("Sin", sin),
    FUNCTION("Sinh", sinh),
    FUNCTION("Sqrt", sqrt),
    FUNCTION("Tan", tan),
    FUNCTION("Tanh", tanh),
    ACTIVATION("Elu", elu, write_if_usual),
    ACTIVATION("LeakyRelu", leaky_relu, write_leaky_relu),
    ACTIVATION("Relu", relu, tauto_tf_write_direct),
    ACTIVATION("Relu6", clip, write_relu6),
    ACTIVATION("Selu", selu, write_if_usual),
    ACTIVATION("Softplus", softplus, write_if_usual),
    ACTIVATION("Softsign", softsign, write_if_usual),
    {.name = "LogSoftmax",
     .computes = &tauto_op_log_softmax,
     .write = write_softmax,
     .input_types = {"T"},
     .outputs = {"logsoftmax"}},
    {.name = "Rsqrt", .computes = &tauto_op_reciprocal, .write = write_rsqrt, .input_types = {"T"}, .outputs = {"y"}},
    {.name = "Softmax",
     .computes = &tauto_op_softmax,
     .write = write_softmax,
     .input_types = {"T"},
     .outputs = {"softmax"}},
    {0},
};
