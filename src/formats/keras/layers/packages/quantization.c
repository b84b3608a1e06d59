/* The layers of quantisation-aware training, from the TensorFlow Model Optimization Toolkit, in its default scheme of
 * 8 bits. A wrapper holds the ranges for its layer's kernel, for its activation and for its result. */
#include "base/text.h"
#include "formats/keras/call/config.h"
#include "formats/keras/call/run.h"
#include "formats/keras/call/weights.h"
#include "formats/keras/core/custom_classes.h"
#include "formats/keras/files/open.h"
#include "ops/catalog/quantized.h"

static const char package[] = "tensorflow_model_optimization.";

/* A range is two weights, the least number and the greatest. A list of them is for the last axis. */
static tauto_value *rounded(const keras_call *owner, int range, tauto_fake_quantize_range_attrs attrs, tauto_value *x) {
  tauto_value *low = tauto_keras_weight_as_stored(owner, range);
  tauto_value *high = tauto_keras_weight_as_stored(owner, range + 1);
  if (!low || !high) return x;
  attrs.divides = low->type.rank == 0;
  return EMIT_ATTRS(owner->b, fake_quantize, &attrs, x, low, high);
}

static const tauto_fake_quantize_range_attrs for_data = {.bits = 8}, for_weights = {.bits = 8, .narrow = true};

static const char *class_of(json_object *serialised) {
  const char *name = tauto_json_text(tauto_json_get(serialised, "class_name"));
  return name ? name : "";
}

static json_object *setting_of(json_object *serialised, const char *key) {
  return tauto_json_get(tauto_json_get(serialised, "config"), key);
}

static void check_file(const keras_call *call) {
  if (!call->reader->files->weights_group)
    (void)tauto_builder_fail(call->b, TAUTO_UNSUPPORTED, "%s is supported only in an HDF5 file or a SavedModel",
                             call->layer->class_name);
}

/* ---- QuantizeLayer ---- */

static bool has_quantizer(const keras_layer *layer) { return tauto_json_get(layer->config, "quantizer"); }

static void check_quantizer(const keras_call *call) {
  const char *name = class_of(tauto_config_get(call, "quantizer"));
  check_file(call);
  if (has_quantizer(call->layer) &&
      tauto_word_index(KERAS_WORDS("AllValuesQuantizer", "LastValueQuantizer", "MovingAverageQuantizer"), name) < 0)
    (void)tauto_builder_fail(call->b, TAUTO_UNSUPPORTED, "the quantizer %.100s is not supported", name);
}

static tauto_value *quantize_input(const keras_call *call) {
  json_object *quantizer = tauto_config_get(call, "quantizer");
  tauto_fake_quantize_range_attrs attrs = {.bits = json_object_get_int64(setting_of(quantizer, "num_bits")),
                                           .narrow = !tauto_json_is_off(setting_of(quantizer, "narrow_range"))};
  return rounded(call, 0, attrs, call->in[0]);
}

static const keras_family quantizer_family = {
    .emit = quantize_input,
    .check = check_quantizer,
    .saved = KERAS_WORDS("quantizer"),
    .weights = {{.name = "min", .exists = has_quantizer, .statistic = true},
                {.name = "max", .exists = has_quantizer, .statistic = true},
                {.name = "optimizer_step", .statistic = true}},
    .only_infers = true,
};

/* ---- The wrapper ---- */

enum {
  KERNEL_RANGE = 1,
  RANGE_BEFORE = KERNEL_RANGE + 2,
  RANGE_AFTER = RANGE_BEFORE + 2,
  OUTPUT_RANGE = RANGE_AFTER + 2
};

static json_object *scheme_of(const keras_layer *wrapper) { return tauto_json_get(wrapper->config, "quantize_config"); }

static bool has_scheme(const keras_layer *wrapper, const char *name) {
  return strcmp(class_of(scheme_of(wrapper)), name) == 0;
}

static bool is_among(json_object *word, const char *const *words) {
  return tauto_json_text(word) && tauto_word_index(words, tauto_json_text(word)) >= 0;
}

static bool rounds_kernel(const keras_layer *wrapper) {
  return tauto_json_length(setting_of(scheme_of(wrapper), "weight_attrs"));
}

/* Gives the name of the function within the layer's QuantizeAwareActivation, if that has a name. */
static json_object *aware_function(const keras_layer *wrapper) {
  const keras_layer *aware = wrapper->parts->activation;
  json_object *function =
      aware && keras_is_class(aware, "QuantizeAwareActivation") ? tauto_json_get(aware->config, "activation") : NULL;
  return tauto_json_text(function) ? function : NULL;
}

/* TFLite fuses the other activations into their layer, and gives these results a fixed range. */
static const char *const bounded[] = {"sigmoid", "softmax", "tanh", NULL};

static bool rounds_before(const keras_layer *wrapper) {
  return is_among(aware_function(wrapper), bounded) || tauto_json_is_word(aware_function(wrapper), "gelu");
}

static bool rounds_after(const keras_layer *wrapper) {
  return aware_function(wrapper) && !is_among(aware_function(wrapper), bounded);
}

static bool rounds_output(const keras_layer *wrapper) {
  json_object *flag = setting_of(scheme_of(wrapper), "quantize_output");
  json_object *function = tauto_json_get(wrapper->parts->config, "activation");
  if (has_scheme(wrapper, "Default8BitActivationQuantizeConfig"))
    return tauto_json_text(function) && !is_among(function, bounded) && !tauto_json_is_word(function, "linear");
  return flag ? !tauto_json_is_off(flag) : has_scheme(wrapper, "Default8BitOutputQuantizeConfig");
}

static void check_wrapper(const keras_call *call) {
  const char *const *schemes = KERAS_WORDS("Default8BitActivationQuantizeConfig", "Default8BitConvQuantizeConfig",
                                           "Default8BitConvTransposeQuantizeConfig", "Default8BitOutputQuantizeConfig",
                                           "Default8BitQuantizeConfig", "NoOpQuantizeConfig");
  const keras_layer *inner = call->layer->parts;
  json_object *scheme = scheme_of(call->layer), *weights = setting_of(scheme, "weight_attrs");
  size_t activations = tauto_json_length(setting_of(scheme, "activation_attrs"));
  bool aware = inner->activation && keras_is_class(inner->activation, "QuantizeAwareActivation");
  check_file(call);
  if (tauto_word_index(schemes, class_of(scheme)) < 0)
    (void)tauto_builder_fail(call->b, TAUTO_UNSUPPORTED,
                             "the QuantizeConfig %.100s is Python code, which tauto never runs: %s", class_of(scheme),
                             tauto_keras_python_advice);
  if (inner->model || inner->parts || activations != aware || tauto_json_length(weights) > 1 ||
      (rounds_kernel(call->layer) && !is_among(tauto_json_at(weights, 0), KERAS_WORDS("kernel", "depthwise_kernel"))))
    (void)tauto_builder_fail(call->b, TAUTO_UNSUPPORTED, "%s of %s with these settings is not supported",
                             call->layer->class_name, inner->class_name);
}

static tauto_value *wrap(const keras_call *call) {
  keras_call inner = *call;
  inner.layer = call->layer->parts;
  int kernel = rounds_kernel(call->layer) ? tauto_keras_weight_position(inner.layer, "kernel") : -1;
  if (rounds_kernel(call->layer) && kernel < 0)
    return tauto_builder_fail(call->b, TAUTO_BAD_MODEL, "its layer has no kernel");
  /* Only the kernels of convolutions that are not transposed have a range for each channel. */
  if (kernel >= 0 &&
      tauto_keras_weight_of_rank(call, KERNEL_RANGE, has_scheme(call->layer, "Default8BitConvQuantizeConfig")))
    tauto_keras_replace_weight(&inner, kernel,
                               rounded(call, KERNEL_RANGE, for_weights, tauto_keras_weight_as_stored(&inner, kernel)));
  tauto_value *y = tauto_keras_apply_unmasked(call);
  if (kernel >= 0) tauto_keras_replace_weight(&inner, kernel, NULL);
  return y ? rounded(call, OUTPUT_RANGE, for_data, y) : NULL;
}

static const keras_family wrapper_family = {
    .emit = wrap,
    .check = check_wrapper,
    .saved = KERAS_WORDS("layer", "quantize_config"),
    .weights = {{.name = "optimizer_step", .statistic = true},
                {.name = "kernel_min", .exists = rounds_kernel, .statistic = true},
                {.name = "kernel_max", .exists = rounds_kernel, .statistic = true},
                {.name = "pre_activation_min", .exists = rounds_before, .statistic = true},
                {.name = "pre_activation_max", .exists = rounds_before, .statistic = true},
                {.name = "post_activation_min", .exists = rounds_after, .statistic = true},
                {.name = "post_activation_max", .exists = rounds_after, .statistic = true},
                {.name = "output_min", .exists = rounds_output, .statistic = true},
                {.name = "output_max", .exists = rounds_output, .statistic = true}},
    .lists_own_weights_last = true,
    .parts = {{.setting = "layer", .attribute = "layer"}},
    .typing = KERAS_KEEPS_TYPE,
    .takes_list = true,
    .only_infers = true,
};

/* ---- Activations ---- */

static tauto_value *activate_between_ranges(const keras_call *call) {
  keras_call wrapper = *call;
  wrapper.layer = call->layer->outer ? call->layer->outer->outer : NULL;
  if (!wrapper.layer || !wrapper.layer->builtin || wrapper.layer->builtin->family != &wrapper_family)
    return tauto_builder_fail(call->b, TAUTO_BAD_MODEL, "%s stands outside a QuantizeWrapper", call->layer->class_name);
  tauto_value *y = tauto_keras_activate(call, rounded(&wrapper, RANGE_BEFORE, for_data, call->in[0]));
  return rounded(&wrapper, RANGE_AFTER, for_data, y);
}

static const keras_family aware_family = {
    .emit = activate_between_ranges, .saved = KERAS_WORDS("activation"), .activates = true};

static tauto_value *pass_on(const keras_call *call) { return call->in[0]; }

static const keras_family no_op_family = {.emit = pass_on};

const keras_class tauto_keras_quantization_classes[] = {
    {.name = "NoOpActivation", .family = &no_op_family, .package = package},
    {.name = "QuantizeAwareActivation", .family = &aware_family, .package = package},
    {.name = "QuantizeLayer", .family = &quantizer_family, .package = package},
    {.name = "QuantizeWrapper", .family = &wrapper_family, .package = package},
    {.name = "QuantizeWrapperV2", .family = &wrapper_family, .package = package},
    {0},
};
