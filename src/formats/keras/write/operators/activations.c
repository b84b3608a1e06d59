/* Writes activations and dropouts as layers. */
#include "formats/keras/write/core/activations.h"

#include <math.h>

#include "formats/keras/write/operators/operator.h"

static tauto_value *activation(const keras_lowering *l, const char *name) {
  return tauto_keras_add_one(l->b, (keras_written){.class_name = "Activation", .activation = name}, l->type, l->in, 1);
}

static tauto_value *write_named(const keras_lowering *l) {
  const char *name = tauto_keras_activation_name(l->node->op, l->node->attrs);
  return name ? activation(l, name) : NULL;
}

static float alpha_of(const keras_lowering *l) { return ((const tauto_slope_attrs *)l->node->attrs)->alpha; }

static tauto_value *write_leaky_relu(const keras_lowering *l) {
  if (!(alpha_of(l) >= 0 && alpha_of(l) <= 1)) return NULL;
  const char *settings = tauto_keras_text(l->b, "'negative_slope': %s", tauto_keras_real(l->b, alpha_of(l)));
  return KERAS_LAYER(l->b, "LeakyReLU", settings, l->type, l->in[0]);
}

static tauto_value *write_elu(const keras_lowering *l) {
  if (!(alpha_of(l) > 0)) return NULL;
  const char *settings = tauto_keras_text(l->b, "'alpha': %s", tauto_keras_real(l->b, alpha_of(l)));
  return KERAS_LAYER(l->b, "ELU", settings, l->type, l->in[0]);
}

static tauto_value *write_approximate_gelu(const keras_lowering *l) {
  return KERAS_OPERATION(l->b, "nn", "Gelu", "\"approximate\": true", l->type, l->in[0]);
}

static tauto_value *write_relu_of_integers(const keras_lowering *l) { return EMIT_SCALAR(l->b, max, l->in[0], 0); }

static tauto_value *write_clip(const keras_lowering *l) {
  enum { TOP_OF_RELU6 = 6 };
  tauto_builder *b = l->b;
  double low, high;
  if (l->type->dtype != TAUTO_FLOAT32 || l->node->in_count < 3 || !tauto_scalar_of(l->in[1], &low) ||
      !tauto_scalar_of(l->in[2], &high) || !(low <= high))
    return NULL;
  if (low == 0 && high == TOP_OF_RELU6) return activation(l, "relu6");
  const char *settings = tauto_keras_text(b, "'x_min': %s, 'x_max': %s", tauto_keras_real(b, (float)low),
                                          tauto_keras_real(b, (float)high));
  return KERAS_NUMPY(b, "Clip", settings, l->type, l->in[0]);
}

/* The slopes have all axes but the batch's, with size one along those that share them. */
static tauto_value *write_prelu(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_tensor *slopes = l->in[1]->constant;
  int rank = l->type->rank, missing = rank - l->in[1]->type.rank;
  if (!keras_can_be_weight(l->in[1]) || rank < 2 || missing < 0 || (!missing && slopes->dims[0] != 1)) return NULL;
  int64_t dims[TAUTO_MAX_RANK];
  unsigned shared = 0;
  for (int axis = 1; axis < rank; axis++) {
    dims[axis] = axis < missing ? 1 : slopes->dims[axis - missing];
    if (dims[axis] == 1) shared |= 1U << axis;
    if (dims[axis] != 1 && !tauto_dim_is(l->in[0]->type.dims[axis], dims[axis])) return NULL;
  }
  keras_written written = {
      .class_name = "PReLU",
      .settings = tauto_keras_text(b, "'shared_axes': %s", shared ? tauto_keras_axes(b, shared) : "null"),
      .weight_count = 1};
  return tauto_keras_add_one(b, written, l->type,
                             VALUE_LIST(l->in[0], tauto_emit_reshape(b, l->in[1], dims + 1, rank - 1)));
}

static tauto_value *write_softmax(const keras_lowering *l) {
  int axis = keras_axis_of(l->node);
  if (axis > 0 && axis == l->type->rank - 1)
    return activation(l, l->node->op == &tauto_op_softmax ? "softmax" : "log_softmax");
  return keras_write_operation(l, tauto_keras_text(l->b, "'axis': %d", axis));
}

static tauto_value *write_dropout(const keras_lowering *l) {
  const char *rate = tauto_keras_real(l->b, ((const tauto_dropout_attrs *)l->node->attrs)->ratio);
  return KERAS_LAYER(l->b, "Dropout", tauto_keras_text(l->b, "'rate': %s", rate), l->type, l->in[0]);
}

#define NAMED(name) \
  { .op = &tauto_op_##name, .write = write_named, .dtypes = KERAS_FLOATS }

const keras_op_writer tauto_keras_activation_writers[] = {
    NAMED(celu),
    NAMED(elu),
    NAMED(gelu),
    NAMED(hard_sigmoid),
    NAMED(hard_swish),
    NAMED(leaky_relu),
    NAMED(mish),
    NAMED(relu),
    NAMED(selu),
    NAMED(sigmoid),
    NAMED(softplus),
    NAMED(softsign),
    NAMED(swish),
    NAMED(tanh),
    {.op = &tauto_op_clip, .write = write_clip},
    {.op = &tauto_op_dropout, .write = write_dropout},
    {.op = &tauto_op_elu, .write = write_elu},
    {.op = &tauto_op_gelu, .write = write_approximate_gelu},
    {.op = &tauto_op_leaky_relu, .write = write_leaky_relu},
    {.op = &tauto_op_log_softmax, .write = write_softmax, .module = "nn", .operation = "LogSoftmax"},
    {.op = &tauto_op_prelu, .write = write_prelu, .dtypes = KERAS_FLOATS},
    {.op = &tauto_op_relu, .write = write_relu_of_integers},
    {.op = &tauto_op_softmax, .write = write_softmax, .module = "nn", .operation = "Softmax"},
    {0},
};
