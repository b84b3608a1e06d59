/* The operations that networks are made of: windows, normalisations and images. */
#include "formats/keras/normalize.h"
#include "formats/keras/operation.h"
#include "formats/keras/resample.h"

static tauto_layout layout_of(const operation_call *c) {
  static const char *const formats[] = {"NHWC",          "NCHW",           "NWC", "NCW", "NDHWC", "NCDHW",
                                        "channels_last", "channels_first", NULL};
  return tauto_operation_word(c, "data_format", formats) % 2 ? TAUTO_CHANNELS_FIRST : TAUTO_CHANNELS_LAST;
}

/* ---- Windows ---- */

/* One number, one for each spatial axis, or one for each of the tensor's axes. */
static void read_axes(const operation_call *c, const tauto_window *window, const char *name, int64_t *numbers) {
  tauto_ints given = tauto_operation_ints(c, name);
  bool whole = given.count == window->rank + 2;
  if (given.count > 1 && given.count != window->rank && !whole) (void)OPERATION_REFUSE(c, "with such %s", name);
  if (whole && (given.at[0] != 1 || given.at[tauto_layout_channel_axis(window->layout, window->rank + 2)] != 1))
    (void)OPERATION_REFUSE(c, "across samples or channels");
  for (int axis = 0; given.count && operation_ok(c) && axis < window->rank; axis++)
    numbers[axis] = given.at[given.count == 1 ? 0 : axis + (whole ? tauto_layout_first_spatial(window->layout) : 0)];
}

static bool window_of(const operation_call *c, tauto_window *window) {
  int rank = c->in[0]->type.rank - 2;
  if (rank < 1 || rank > TAUTO_SPATIAL) (void)OPERATION_REFUSE(c, "of %s", tauto_type_show(&c->in[0]->type).chars);
  if (!operation_ok(c)) return false;
  *window = tauto_window_new(rank, layout_of(c));
  read_axes(c, window, "size", window->kernel);
  if (!tauto_operation_given(c, "strides").json) memcpy(window->stride, window->kernel, sizeof window->stride);
  read_axes(c, window, "strides", window->stride);
  read_axes(c, window, "dilations", window->dilation);
  if (tauto_operation_word(c, "padding", KERAS_KEYS("valid", "same"))) window->rule = TAUTO_PAD_SAME;
  return operation_ok(c);
}

static tauto_value *pool(operation_call *c) {
  tauto_window window;
  if (!window_of(c, &window)) return NULL;
  return tauto_emit_list(c->b, c->op->variant ? &tauto_op_max_pool : &tauto_op_average_pool, &window, c->in, 1);
}

/* The variant tells a depthwise one. */
static tauto_value *convolve(operation_call *c) {
  tauto_window window;
  tauto_value *kernel = c->in[1];
  if (!window_of(c, &window)) return NULL;
  int rank = window.rank;
  int64_t channels = keras_size(c->in[0], tauto_layout_channel_axis(window.layout, rank + 2));
  if (kernel->type.rank != rank + 2 || !tauto_type_is_fixed(&kernel->type) || keras_size(kernel, rank) < 1 ||
      channels < 1)
    return OPERATION_REFUSE(c, "with the kernel %s", tauto_type_show(&kernel->type).chars);
  if (tauto_product(window.stride, rank) != 1 && tauto_product(window.dilation, rank) != 1)
    return OPERATION_REFUSE(c, "with both strides and dilation");
  tauto_ints perm = {rank + 2, {rank + 1, rank}}, folded = {.count = rank + 2};
  for (int axis = 0; axis < rank; axis++) {
    window.kernel[axis] = folded.at[axis] = keras_size(kernel, axis);
    perm.at[2 + axis] = axis;
  }
  folded.at[rank] = 1;
  folded.at[rank + 1] = -1;
  window.groups = c->op->variant ? keras_size(kernel, rank) : channels / keras_size(kernel, rank);
  if (c->op->variant) kernel = tauto_emit_reshape(c->b, kernel, folded.at, rank + 2);
  return TAUTO_EMIT(c->b, conv, &window, c->in[0], tauto_emit_transpose(c->b, kernel, &perm));
}

static tauto_value *bias_add(operation_call *c) {
  int rank = c->in[0]->type.rank;
  bool planar = layout_of(c) == TAUTO_CHANNELS_FIRST && rank > 2;
  return TF_OP(c->b, add, c->in[0], tauto_tf_trail(c->b, c->in[1], planar ? rank - 2 : 0));
}

static tauto_value *move_blocks(operation_call *c) {
  const char *format = layout_of(c) == TAUTO_CHANNELS_FIRST ? "NCHW" : "NHWC";
  const tauto_tf_attr *attrs = TAUTO_TF_ATTRS({"block_size", .integer = tauto_operation_int(c, "block_size", 0)},
                                              {"data_format", TAUTO_TF_TEXT, .text = format});
  return TAUTO_TF_EMIT(c->b, c->op->raw, attrs, c->in[0]);
}

/* ---- Normalisations ---- */

/* The operation of Keras 3 takes vectors along an axis, and TensorFlow's function anything that broadcasts. */
static tauto_value *batch_normalization(operation_call *c) {
  enum { MEAN = 1, VARIANCE, OFFSET, SCALE };
  tauto_builder *b = c->b;
  int rank = c->in[0]->type.rank, behind = rank - 1 - tauto_operation_axis(c, "axis", -1, rank);
  for (int i = MEAN; i <= SCALE; i++)
    if (c->in[i]) c->in[i] = tauto_tf_trail(b, c->in[i], behind);
  tauto_value *variance = TF_WITH(b, add, c->in[VARIANCE], tauto_operation_real(c, "epsilon", 1e-3));
  tauto_value *y = TF_OP(b, div, TF_OP(b, sub, c->in[0], c->in[MEAN]), TF_OP(b, sqrt, variance));
  if (c->in[SCALE]) y = TF_OP(b, mul, y, c->in[SCALE]);
  return c->in[OFFSET] ? TF_OP(b, add, y, c->in[OFFSET]) : y;
}

static tauto_value *layer_normalization(operation_call *c) {
  keras_norm norm = {c->op->variant, tauto_operation_ints(c, "axis"), tauto_operation_real(c, "epsilon", 1e-7),
                     c->in[1]};
  if (norm.method == KERAS_STANDARDIZES) norm.beta = c->in[2];
  return tauto_keras_normalize(c->b, c->in[0], norm);
}

/* ---- Images ---- */

static tauto_value *resize(operation_call *c) {
  keras_resizing how = {.size = c->in[1],
                        .method = tauto_operation_word(c, "method", tauto_keras_interpolations),
                        .antialias = tauto_operation_int(c, "antialias", 0),
                        .layout = layout_of(c),
                        .filling = tauto_operation_real(c, "fill_value", 0)};
  if (tauto_operation_int(c, "pad_to_aspect_ratio", 0)) how.fitting = KERAS_PADS_TO_RATIO;
  if (tauto_operation_int(c, "crop_to_aspect_ratio", 0)) how.fitting = KERAS_CROPS_TO_RATIO;
  tauto_operation_word(c, "fill_mode", KERAS_KEYS("constant"));
  return tauto_keras_resize(c->b, c->in[0], &how);
}

/* TensorFlow 1 numbers its methods, and has no half-pixel shift. */
static tauto_value *old_resize(operation_call *c) {
  static const char *const operators[] = {"ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"};
  int64_t method = tauto_json_is_int(tauto_operation_given(c, "method").json)
                       ? tauto_operation_int(c, "method", 0)
                       : tauto_operation_word(c, "method", tauto_keras_interpolations);
  if (method < 0 || method > KERAS_BICUBIC) return OPERATION_REFUSE(c, "by this method");
  const tauto_tf_attr *attrs = TAUTO_TF_ATTRS({"align_corners", .integer = tauto_operation_int(c, "align_corners", 0)});
  return TAUTO_TF_EMIT(c->b, operators[method], attrs, c->in[0], c->in[1]);
}

static tauto_value *crop_box(operation_call *c) {
  tauto_builder *b = c->b;
  tauto_value *numbers[4];
  for (int i = 0; i < 4; i++) numbers[i] = tauto_tf_vector(b, c->in[1 + i]);
  tauto_value *starts = TF_JOIN(b, numbers[0], numbers[1]);
  tauto_value *ends = TF_OP(b, add, starts, TF_JOIN(b, numbers[2], numbers[3]));
  return TF_OP(b, slice, c->in[0], starts, ends, TAUTO_CONST_INTS(b, -3, -2));
}

static tauto_value *to_gray(operation_call *c) {
  tauto_builder *b = c->b;
  tauto_value *x = c->in[0];
  int64_t axis = layout_of(c) == TAUTO_CHANNELS_FIRST ? -3 : -1;
  if (!tauto_dtype_in(x->type.dtype, TAUTO_FLOATS) || x->type.rank < -axis)
    return OPERATION_REFUSE(c, "of %s", tauto_type_show(&x->type).chars);
  if (keras_size(x, x->type.rank + (int)axis) == 1) return x;
  tauto_value *shares = tauto_const_reals(b, x->type.dtype, (double[]){0.2989, 0.5870, 0.1140}, 3);
  x = TF_OP(b, mul, x, tauto_tf_trail(b, shares, (int)(-1 - axis)));
  return tauto_tf_reduce(b, &tauto_op_reduce_sum, x, TAUTO_CONST_INTS(b, axis), true);
}

static tauto_value *from_gray(operation_call *c) {
  return TAUTO_EMIT(c->b, concat, &(tauto_axis_attrs){-1}, c->in[0], c->in[0], c->in[0]);
}

static tauto_value *standardize_image(operation_call *c) {
  tauto_builder *b = c->b;
  tauto_value *x = tauto_emit_cast(b, c->in[0], TAUTO_FLOAT32), *axes = TAUTO_CONST_INTS(b, -3, -2, -1);
  tauto_value *count = tauto_tf_reduce(b, &tauto_op_reduce_prod, tauto_tf_sizes(b, x, -3, TAUTO_MAX_RANK), NULL, false);
  tauto_value *least = TF_OP(b, reciprocal, tauto_emit_cast(b, count, TAUTO_FLOAT32));
  x = TF_OP(b, sub, x, TF_OP(b, reduce_mean, x, axes));
  return TF_OP(b, div, x, TF_OP(b, sqrt, TF_OP(b, max, TF_OP(b, reduce_mean, TF_OP(b, mul, x, x), axes), least)));
}

#define POOL "inputs|input @size|ksize|pool_size @strides @padding @data_format"
#define CONV                                                                                                \
  "inputs|input filters|filter|kernel @strides|stride @padding @data_format @dilations|dilation_rate|rate " \
  "~use_cudnn_on_gpu"
#define RAW_RESIZE "images #size @align_corners @half_pixel_centers"

const keras_operation tauto_keras_network_operations[] = {
    {{"tf.nn.avg_pool", "ops.AveragePool"}, POOL, .emit = pool},
    {{"tf.nn.avg_pool1d", "tf.nn.avg_pool2d", "tf.nn.avg_pool3d"}, POOL, .emit = pool},
    {{"tf.nn.max_pool", "ops.MaxPool"}, POOL, .emit = pool, .variant = true},
    {{"tf.nn.max_pool1d", "tf.nn.max_pool2d", "tf.nn.max_pool3d"}, POOL, .emit = pool, .variant = true},
    {{"tf.nn.convolution", "tf.nn.atrous_conv2d", "ops.Conv"}, CONV, .emit = convolve},
    {{"tf.nn.conv1d", "tf.nn.conv2d", "tf.nn.conv3d"}, CONV, .emit = convolve},
    {{"tf.nn.depthwise_conv2d", "ops.DepthwiseConv"}, CONV, .emit = convolve, .variant = true},
    {{"tf.nn.bias_add"}, "value bias @data_format", .emit = bias_add},
    {{"tf.nn.depth_to_space", "ops.DepthToSpace"}, "x @block_size @data_format", "DepthToSpace", .emit = move_blocks},
    {{"tf.nn.space_to_depth", "ops.SpaceToDepth"}, "x @block_size @data_format", "SpaceToDepth", .emit = move_blocks},

    {{"tf.nn.local_response_normalization"}, "input @depth_radius @bias @alpha @beta", "LRN"},
    {{"tf.nn.batch_normalization", "ops.BatchNorm"},
     "x mean variance offset= scale= @axis @epsilon|variance_epsilon",
     .emit = batch_normalization},
    {{"ops.LayerNorm"}, "x gamma= beta= @axis @epsilon !rms_scaling", .emit = layer_normalization},
    {{"ops.RMSNorm"}, "x scale= @axis @epsilon", .emit = layer_normalization, .variant = KERAS_SCALES_BY_RMS},

    {{"tf.image.resize"}, "images #size @method @antialias !preserve_aspect_ratio", .emit = resize},
    {{"ops.Resize"},
     "images #size @method|interpolation @antialias @crop_to_aspect_ratio @pad_to_aspect_ratio @fill_mode @fill_value "
     "@data_format",
     .emit = resize},
    {{"tf.compat.v1.image.resize", "tf.compat.v1.image.resize_images"},
     "images #size @method @align_corners !preserve_aspect_ratio",
     .emit = old_resize},
    {{"tf.compat.v1.image.resize_bilinear"}, RAW_RESIZE, "ResizeBilinear"},
    {{"tf.compat.v1.image.resize_nearest_neighbor"}, RAW_RESIZE, "ResizeNearestNeighbor"},
    {{"tf.compat.v1.image.resize_bicubic"}, RAW_RESIZE, "ResizeBicubic"},
    {{"tf.compat.v1.image.resize_area"}, "images #size @align_corners", "ResizeArea"},
    {{"tf.image.extract_patches"}, "images @ksizes|sizes @strides @rates @padding", "ExtractImagePatches"},
    {{"tf.image.rgb_to_hsv"}, "images", "RGBToHSV"},
    {{"tf.image.hsv_to_rgb"}, "images", "HSVToRGB"},
    {{"tf.image.crop_and_resize"},
     "image boxes #box_indices|box_ind #crop_size @method @extrapolation_value",
     "CropAndResize"},
    {{"tf.image.crop_to_bounding_box"},
     "image #offset_height #offset_width #target_height #target_width",
     .emit = crop_box},
    {{"tf.image.rgb_to_grayscale", "ops.RGBToGrayscale"}, "images @data_format", .emit = to_gray},
    {{"tf.image.grayscale_to_rgb"}, "images", .emit = from_gray},
    {{"tf.image.per_image_standardization"}, "image", .emit = standardize_image},
    {{0}},
};
