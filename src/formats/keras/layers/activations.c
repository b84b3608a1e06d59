/* Activations as layers. */
#include <math.h>

#include "formats/keras/call/activations.h"
#include "formats/keras/call/config.h"
#include "formats/keras/call/mask_arithmetic.h"
#include "formats/keras/call/masks.h"
#include "formats/keras/call/sample_mixing.h"
#include "formats/keras/call/weights.h"

static tauto_value *unchanged(const keras_call *call) { return call->in[0]; }

static const keras_family activation_family = {
    .emit = unchanged,
    .takes_scalars = true,
    .saved = KERAS_WORDS("activation"),
    .masks = KERAS_PASSES_MASK,
    .acts_on_last_axis = true,
};

static tauto_value *with_slope(const keras_call *call, const tauto_op *op, double slope) {
  return tauto_emit_list(call->b, op, &(tauto_slope_attrs){.alpha = (float)slope}, call->in, 1);
}

/* As a product, which lets NaN through. */
static tauto_value *gate(tauto_builder *b, tauto_value *x, double threshold) {
  return EMIT(b, mul, x, tauto_emit_cast(b, EMIT_SCALAR(b, greater, x, threshold), x->type.dtype));
}

static tauto_value *relu(const keras_call *call) {
  tauto_builder *b = call->b;
  tauto_value *x = call->in[0], *y = x;
  double top = tauto_config_real(call, "max_value", INFINITY), slope = tauto_config_number(call, "negative_slope", 0);
  double threshold = tauto_config_real(call, "threshold", 0);
  bool capped = tauto_config_get(call, "max_value") != NULL;
  /* Keras compares even float64 with these numbers in float32. */
  double rounded = (float)threshold;
  top = (float)top;
  if (threshold != 0)
    y = call->reader->version < KERAS_3 ? gate(b, x, rounded) : tauto_keras_keep_above(b, x, x, rounded);
  else if (!capped)
    return slope == 0 ? EMIT(b, relu, x) : with_slope(call, &tauto_op_leaky_relu, slope);
  if (capped) y = tauto_emit_clip(b, y, 0, top);
  if (slope == 0) return y;
  tauto_value *below = EMIT_SCALAR(b, min, threshold != 0 ? EMIT_SCALAR(b, sub, x, threshold) : x, 0);
  return EMIT(b, add, y, EMIT_SCALAR(b, mul, below, slope));
}

static const keras_family relu_family = {
    .emit = relu,
    .takes_scalars = true,
    .saved_in = {{.name = "max_value", .since = KERAS_VERSION(2, 3)},
                 {.name = "negative_slope", .since = KERAS_VERSION(2, 3)},
                 {.name = "threshold", .since = KERAS_VERSION(2, 3)}},
    .masks = KERAS_PASSES_MASK,
    .acts_on_last_axis = true,
};

static tauto_value *leaky_relu(const keras_call *call) {
  double slope = tauto_config_number(call, "negative_slope", tauto_config_number(call, "alpha", 0.3));
  return with_slope(call, &tauto_op_leaky_relu, slope);
}

static const keras_family leaky_relu_family = {
    .emit = leaky_relu,
    .takes_scalars = true,
    .saved_in = {{.name = "alpha", .until = KERAS_3}, {.name = "negative_slope", .since = KERAS_3}},
    .masks = KERAS_PASSES_MASK,
    .acts_on_last_axis = true,
};

static tauto_value *elu(const keras_call *call) {
  return with_slope(call, &tauto_op_elu, tauto_config_number(call, "alpha", 1));
}

static const keras_family elu_family = {
    .emit = elu,
    .takes_scalars = true,
    .saved = KERAS_WORDS("alpha"),
    .masks = KERAS_PASSES_MASK,
    .acts_on_last_axis = true,
};

static tauto_value *thresholded_relu(const keras_call *call) {
  return gate(call->b, call->in[0], tauto_config_number(call, "theta", 1));
}

static const keras_family thresholded_relu_family = {
    .emit = thresholded_relu,
    .takes_scalars = true,
    .saved = KERAS_WORDS("theta"),
    .masks = KERAS_PASSES_MASK,
};

/* The slopes have size one along the shared axes, and broadcasting checks the others. */
static tauto_value *prelu(const keras_call *call) {
  return EMIT(call->b, prelu, call->in[0], tauto_keras_weight_of_rank(call, 0, call->in[0]->type.rank - 1));
}

static const keras_family prelu_family = {
    .emit = prelu,
    .saved = KERAS_WORDS("shared_axes"),
    .weights = {{.name = "alpha"}},
    .masks = KERAS_PASSES_MASK,
};

static tauto_value *softmax(const keras_call *call) {
  tauto_ints axes = tauto_config_list(call, "axis");
  if (!tauto_config_get(call, "axis")) axes = tauto_ints_range(call->in[0]->type.rank);
  if (axes.count == 0) tauto_config_reject(call, "axis");
  tauto_masked_softmax masked = {
      .axes = axes, .mask = tauto_keras_given_mask(call, 0), .masking = tauto_keras_softmax_masking(call)};
  return tauto_emit_masked_softmax(call->b, call->in[0], &masked, NULL);
}

static void check_softmax(const keras_call *call) {
  if (!tauto_config_get(call, "axis") && call->reader->version < KERAS_VERSION(2, 16))
    (void)tauto_builder_fail(
        call->b, TAUTO_UNSUPPORTED,
        "Softmax with axis=None is ambiguous in so old a Keras, where it may mean the last axis and "
        "not all: name the axes");
}

static bool softmax_mixes_samples(const keras_call *call) {
  return !tauto_config_get(call, "axis") || keras_mask_mixes_samples(call, tauto_keras_given_mask(call, 0));
}

static const keras_family softmax_family = {
    .emit = softmax,
    .check = check_softmax,
    .saved = KERAS_WORDS("axis"),
    .optional = KERAS_WORDS("robust_masking"),
    .masks = KERAS_PASSES_MASK,
    .mixes_samples = softmax_mixes_samples,
};

const keras_class tauto_keras_activation_classes[] = {
    {.name = "Activation", .family = &activation_family},
    {.name = "ELU", .family = &elu_family},
    {.name = "LeakyReLU", .family = &leaky_relu_family},
    {.name = "PReLU", .family = &prelu_family},
    {.name = "ReLU", .family = &relu_family},
    {.name = "Softmax", .family = &softmax_family},
    {.name = "ThresholdedReLU", .family = &thresholded_relu_family},
    {0},
};
