/* Convolutions and pools, with their fused biases and activations. */
#include "formats/tflite/read/operators/tables.h"
#include "formats/tflite/read/quantized/readers.h"

/* Where a table of options has the fields of a window. Those of the spatial axes are in the order of the axes. */
typedef struct {
  int rank;
  size_t padding, strides[TAUTO_SPATIAL], dilations[TAUTO_SPATIAL];
} window_fields;

static const window_fields conv_2d_fields = {.rank = 2,
                                             .padding = LITE_CONV_2D_PADDING,
                                             .strides = {LITE_CONV_2D_STRIDE_H, LITE_CONV_2D_STRIDE_W},
                                             .dilations = {LITE_CONV_2D_DILATION_H, LITE_CONV_2D_DILATION_W}};
static const window_fields depthwise_fields = {.rank = 2,
                                               .padding = LITE_DEPTHWISE_PADDING,
                                               .strides = {LITE_DEPTHWISE_STRIDE_H, LITE_DEPTHWISE_STRIDE_W},
                                               .dilations = {LITE_DEPTHWISE_DILATION_H, LITE_DEPTHWISE_DILATION_W}};
static const window_fields conv_3d_fields = {
    .rank = 3,
    .padding = LITE_CONV_3D_PADDING,
    .strides = {LITE_CONV_3D_STRIDE_D, LITE_CONV_3D_STRIDE_H, LITE_CONV_3D_STRIDE_W},
    .dilations = {LITE_CONV_3D_DILATION_D, LITE_CONV_3D_DILATION_H, LITE_CONV_3D_DILATION_W}};

static tauto_tf_attr padding_of(lite_call *c, size_t field) {
  int64_t padding = tauto_lite_byte(c, field);
  if (padding != LITE_PADDING_SAME && padding != LITE_PADDING_VALID)
    (void)LITE_INVALID(c, "there is no padding %lld", (long long)padding);
  return (tauto_tf_attr)TF_TEXT_ATTR("padding", padding == LITE_PADDING_SAME ? "SAME" : "VALID");
}

/* An attribute with a number for every axis, from a field for each spatial one. */
static tauto_tf_attr spatial(const lite_call *c, const char *name, int rank, const size_t *fields, int64_t fallback) {
  tauto_tf_attr attr = TF_INTS_ATTR(name, {.count = rank + 2, .at = {1, 1, 1, 1, 1}});
  for (int axis = 0; axis < rank; axis++) attr.ints.at[1 + axis] = tauto_lite_int(c, fields[axis], fallback);
  return attr;
}

/* From [out, height, width, in] to TensorFlow's order. */
static tauto_value *filter_of(lite_call *c, const tauto_ints *perm) {
  if (c->in[1]->type.rank != 4) return LITE_INVALID(c, "the filter is %s", tauto_type_show(&c->in[1]->type).chars);
  return tauto_emit_transpose(c->b, c->in[1], perm);
}

/* Any bias follows the `count` inputs of the TensorFlow operator that gave `y`. */
static tauto_value *finish(lite_call *c, tauto_value *y, int count) {
  y = c->hybrid ? tauto_lite_dynamic_conv(c, y) : tauto_emit_add_bias(c->b, y, tauto_lite_input(c, count));
  return tauto_lite_activate(c, y);
}

static tauto_value *convolve(lite_call *c, const window_fields *fields, tauto_value *const *in, int count) {
  const tauto_tf_attr *attrs =
      TAUTO_TF_ATTRS(padding_of(c, fields->padding), spatial(c, "strides", fields->rank, fields->strides, 0),
                     spatial(c, "dilations", fields->rank, fields->dilations, 1));
  return finish(c, tauto_tf_emit(c->b, c->op->tf_op, attrs, in, count), count);
}

static tauto_value *conv_2d(lite_call *c) {
  return convolve(c, &conv_2d_fields,
                  (tauto_value *[]){c->in[0], filter_of(c, &(tauto_ints){.count = 4, .at = {1, 2, 3, 0}})}, 2);
}

/* A convolution with one input channel in each group. TFLite, too, takes the multiplier from the shapes. */
static tauto_value *depthwise(lite_call *c) {
  if (c->in[0]->type.rank != 4 || !tauto_dim_is_fixed(c->in[0]->type.dims[3]))
    return LITE_REFUSE(c, "of an unknown number of channels");
  return convolve(c, &depthwise_fields,
                  (tauto_value *[]){c->in[0], filter_of(c, &(tauto_ints){.count = 4, .at = {1, 2, 0, 3}})}, 2);
}

static tauto_value *conv_3d(lite_call *c) { return convolve(c, &conv_3d_fields, c->in, 2); }

static tauto_value *transpose_conv_3d(lite_call *c) { return convolve(c, &conv_3d_fields, c->in, 3); }

static tauto_value *transpose_conv(lite_call *c) {
  static const size_t strides[] = {LITE_TRANSPOSE_CONV_STRIDE_H, LITE_TRANSPOSE_CONV_STRIDE_W};
  tauto_value *filter = filter_of(c, &(tauto_ints){.count = 4, .at = {1, 2, 0, 3}});
  const tauto_tf_attr *attrs =
      TAUTO_TF_ATTRS(padding_of(c, LITE_TRANSPOSE_CONV_PADDING), spatial(c, "strides", 2, strides, 0));
  return finish(c, TAUTO_TF_EMIT(c->b, c->op->tf_op, attrs, c->in[0], filter, c->in[2]), 3);
}

/* Its options are a C struct. With "same" padding, MediaPipe's own kernel and XNNPACK's agree only where the stride
 * divides the input's size. */
static tauto_value *mediapipe_transpose_conv(lite_call *c) {
  enum { PADDING, STRIDE_WIDTH, STRIDE_HEIGHT, MEMBERS };
  enum { STRUCT_SAME = 1, STRUCT_VALID };
  tauto_flat_vector options = {.buffer = &c->custom_options, .count = MEMBERS, .width = LITE_INT};
  int64_t padding = tauto_flat_int_at(options, PADDING);
  tauto_value *x = c->in[0], *weights = filter_of(c, &(tauto_ints){.count = 4, .at = {3, 0, 1, 2}});
  if (!weights || !tauto_type_is_fixed(&weights->type) || x->type.rank != 4 ||
      (padding != STRUCT_SAME && padding != STRUCT_VALID))
    return LITE_INVALID(c, "the operands or options do not suit %s", c->op->name);
  tauto_window window = tauto_window_new(2, TAUTO_CHANNELS_LAST);
  window.transposed = true;
  for (int axis = 0; axis < 2; axis++) {
    int64_t kernel = window.kernel[axis] = weights->type.dims[2 + axis].constant;
    int64_t stride = window.stride[axis] = tauto_flat_int_at(options, axis ? STRIDE_WIDTH : STRIDE_HEIGHT);
    tauto_dim size = x->type.dims[1 + axis];
    if (padding == STRUCT_VALID) continue;
    if (stride < 1 || kernel < stride || !tauto_dim_is_fixed(size) || size.constant % stride)
      return LITE_REFUSE(c, "with a stride that exceeds the kernel or does not divide the input");
    window.begin[axis] = (kernel - stride) / 2;
    window.end[axis] = kernel - stride - window.begin[axis];
  }
  return EMIT_ATTRS(c->b, conv_transpose, &window, x, weights, c->in[2]);
}

static tauto_value *pooled(lite_call *c, tauto_value *x) {
  static const size_t strides[] = {LITE_POOL_2D_STRIDE_H, LITE_POOL_2D_STRIDE_W};
  static const size_t sizes[] = {LITE_POOL_2D_FILTER_HEIGHT, LITE_POOL_2D_FILTER_WIDTH};
  const tauto_tf_attr *attrs = TAUTO_TF_ATTRS(padding_of(c, LITE_POOL_2D_PADDING), spatial(c, "strides", 2, strides, 0),
                                              spatial(c, "ksize", 2, sizes, 0));
  return TAUTO_TF_EMIT(c->b, c->op->tf_op, attrs, x);
}

static tauto_value *pool(lite_call *c) { return tauto_lite_activate(c, pooled(c, c->in[0])); }

static tauto_value *l2_pool(lite_call *c) {
  tauto_value *mean = pooled(c, EMIT(c->b, mul, c->in[0], c->in[0]));
  return tauto_lite_activate(c, EMIT(c->b, sqrt, mean));
}

const lite_operator tauto_lite_windows[] = {
    {LITE_BUILTIN(AVERAGE_POOL_2D), .tf_op = "AvgPool", .read = pool, .least_inputs = 1,
     LITE_OPTIONS_WITH_ACTIVATION(POOL_2D), .read_quantized = tauto_lite_quantized_average_pool},
    {LITE_BUILTIN(CONV_2D), .tf_op = "Conv2D", .read = conv_2d, .least_inputs = 2,
     LITE_OPTIONS_WITH_ACTIVATION(CONV_2D), .scales = LITE_HYBRID, .read_quantized = tauto_lite_quantized_conv},
    {LITE_BUILTIN(CONV_3D), .tf_op = "Conv3D", .read = conv_3d, .least_inputs = 2,
     LITE_OPTIONS_WITH_ACTIVATION(CONV_3D)},
    {LITE_BUILTIN(CONV_3D_TRANSPOSE), .tf_op = "Conv3DBackpropInputV2", .read = transpose_conv_3d, .least_inputs = 3,
     LITE_OPTIONS_WITH_ACTIVATION(CONV_3D)},
    {LITE_BUILTIN(DEPTHWISE_CONV_2D), .tf_op = "Conv2D", .read = depthwise, .least_inputs = 2,
     LITE_OPTIONS_WITH_ACTIVATION(DEPTHWISE), .scales = LITE_HYBRID, .read_quantized = tauto_lite_quantized_conv},
    {LITE_BUILTIN(L2_POOL_2D), .tf_op = "AvgPool", .read = l2_pool, .least_inputs = 1,
     LITE_OPTIONS_WITH_ACTIVATION(POOL_2D)},
    {LITE_BUILTIN(MAX_POOL_2D), .tf_op = "MaxPool", .read = pool, .least_inputs = 1,
     LITE_OPTIONS_WITH_ACTIVATION(POOL_2D), .read_quantized = tauto_lite_quantized_max_pool},
    {LITE_BUILTIN(TRANSPOSE_CONV), .tf_op = "Conv2DBackpropInput", .read = transpose_conv, .least_inputs = 3,
     LITE_OPTIONS_WITH_ACTIVATION(TRANSPOSE_CONV), .scales = LITE_HYBRID, .read_quantized = tauto_lite_quantized_conv},
    {.code = LITE_OP_CUSTOM, .name = "Convolution2DTransposeBias", .read = mediapipe_transpose_conv, .least_inputs = 3},
    {0},
};
