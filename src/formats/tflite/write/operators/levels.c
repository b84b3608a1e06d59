#include "formats/tflite/write/operators/levels.h"

#include <math.h>

#include "formats/tflite/read/quantized/scales.h"

static bool are_positive(const tauto_value *scales) {
  for (int64_t i = 0; scales->constant && i < scales->constant->count; i++)
    if (!(tauto_get_real(scales->constant, i) > 0)) return false;
  return scales->constant;
}

/* The kernels for uint8 take a zero point for their weights, and the others a scale for each channel. */
static bool takes_weights(const tauto_node *node) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  const tauto_value *weights = node->in[TAUTO_PRODUCT_WEIGHTS], *scales = tauto_node_input(node, TAUTO_PRODUCT_SCALES);
  const tauto_value *bias = tauto_node_input(node, TAUTO_PRODUCT_BIAS);
  if (node->in_count > TAUTO_PRODUCT_ZEROS) return false;
  if (node->op == &tauto_op_quantized_matmul)
    return !scales && !bias && attrs->to != TAUTO_UINT8 && weights->type.dtype == attrs->to;
  if (!(weights->constant || weights->from_constants) || (bias && !bias->constant)) return false;
  if (attrs->to == TAUTO_UINT8) return weights->type.dtype == TAUTO_UINT8 && !scales;
  bool shares_scales = node->op == &tauto_op_quantized_conv && attrs->window.transposed && attrs->window.groups > 1;
  return weights->type.dtype == TAUTO_INT8 && !attrs->other.zero &&
         (!scales || (are_positive(scales) && !shares_scales));
}

bool tauto_lite_takes_levels(const tauto_node *node) {
  tauto_dtype to = node->out[0]->type.dtype;
  if (!tauto_holds_levels(to)) return false;
  if (node->op == &tauto_op_rescale || node->op == &tauto_op_quantize) return true;
  return node->in[0]->type.dtype == to && (!node->op->products || takes_weights(node));
}

static bool clamps_like(const tauto_quantized_attrs *attrs, int activation) {
  static const float ends[][2] = {[LITE_ACTIVATION_NONE] = {-INFINITY, INFINITY},
                                  [LITE_ACTIVATION_RELU] = {0, INFINITY},
                                  [LITE_ACTIVATION_RELU_N1_TO_1] = {-1, 1},
                                  [LITE_ACTIVATION_RELU6] = {0, 6}};
  tauto_quantized_attrs theirs = tauto_quantized_attrs_for((tauto_dtype)attrs->to, attrs->y);
  tauto_lite_clamp(&theirs, ends[activation][0], ends[activation][1]);
  return theirs.low == attrs->low && theirs.high == attrs->high;
}

tauto_value *tauto_lite_clamped(tauto_builder *b, tauto_value *y, const tauto_quantized_attrs *attrs) {
  if (attrs->low > tauto_lowest_level((tauto_dtype)attrs->to)) y = EMIT_SCALAR(b, max, y, (double)attrs->low);
  return attrs->high < tauto_highest_level((tauto_dtype)attrs->to) ? EMIT_SCALAR(b, min, y, (double)attrs->high) : y;
}

tauto_value *tauto_lite_with_levels(const lite_lowering *l, tauto_value *y, int position) {
  if (!y || !tauto_lite_is_on_levels(l->node)) return y;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(l->node);
  lite_written *written = tauto_lite_attrs(y->producer);
  if (!tauto_is_float(l->in[0])) written->in[position] = tauto_lite_single_scale(l->b, attrs->x);
  const tauto_value *second = tauto_node_input(y->producer, position + 1);
  if (second && tauto_holds_levels(second->type.dtype))
    written->in[position + 1] = tauto_lite_single_scale(l->b, attrs->other);
  written->out = tauto_lite_single_scale(l->b, attrs->y);
  int field = tauto_lite_activation_field((int)written->code);
  for (int activation = LITE_ACTIVATION_NONE; field >= 0 && activation <= LITE_ACTIVATION_RELU6; activation++) {
    if (!clamps_like(attrs, activation)) continue;
    written->options[field] = activation;
    return y;
  }
  return tauto_lite_clamped(l->b, y, attrs);
}

tauto_value *tauto_lite_layer_with_levels(const lite_lowering *l, tauto_value *y, int position, int axis) {
  if (!y || !tauto_lite_is_on_levels(l->node)) return y;
  tauto_builder *b = l->b;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(l->node);
  const tauto_value *scales = tauto_node_input(l->node, TAUTO_PRODUCT_SCALES);
  tauto_node *layer = y->producer;
  y = tauto_lite_with_levels(l, y, position);
  const lite_scale *weights =
      scales ? tauto_lite_scale_new(b, scales->constant, NULL, axis) : tauto_lite_single_scale(b, attrs->other);
  tauto_value *of_sums = weights ? tauto_const_new(b, TAUTO_FLOAT32, 1, &weights->count) : NULL;
  if (!of_sums) return NULL;
  for (int64_t i = 0; i < weights->count; i++)
    tauto_set_real(of_sums->constant, i, attrs->x.scale * weights->scales[i]);
  tauto_lite_attrs(layer)->in[TAUTO_PRODUCT_WEIGHTS] = weights;
  tauto_lite_attrs(layer)->in[layer->in_count - 1] = tauto_lite_scale_new(b, of_sums->constant, NULL, 0);
  return y;
}

tauto_value *tauto_lite_bias_of(const lite_lowering *l, tauto_value *channels) {
  bool on_levels = tauto_lite_is_on_levels(l->node);
  tauto_dtype dtype = !on_levels ? TAUTO_FLOAT32 : l->type->dtype == TAUTO_INT16 ? TAUTO_INT64 : TAUTO_INT32;
  tauto_value *bias = tauto_node_input(l->node, on_levels ? TAUTO_PRODUCT_BIAS : 2);
  return bias ? tauto_emit_cast(l->b, bias, dtype) : EMIT(l->b, expand, tauto_const_scalar(l->b, dtype, 0), channels);
}
