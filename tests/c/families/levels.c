/* The families of operators on levels, other than products. Their scales are such that few results are clamped. */
#include <math.h>

#include "level_samples.h"

static const int64_t level_channels[] = {1, 2, 3, 8, 12, 16, 17, 24, 32, 35, 48, 64, 72, 96, 131};

static tauto_dtype level_type(sample *s) { return chance(s, 4) ? TAUTO_INT16 : byte_type(s); }

/* ---- Depthwise convolution ---- */

/* Half of them are like those of mobile networks, which have microkernels of their own. */
static tauto_window depthwise_window(sample *s) {
  tauto_window w = random_window(s, false);
  if (chance(s, 2)) return w;
  w = tauto_window_new(chance(s, 8) ? 1 : 2, TAUTO_CHANNELS_LAST);
  w.rule = chance(s, 4) ? TAUTO_PAD_EXPLICIT : TAUTO_PAD_SAME;
  w.kernel[0] = w.rank == 1 ? sample_pick(s, 2, 33) : chance(s, 2) ? 3 : 2 * sample_pick(s, 2, 3) + 1;
  w.stride[0] = sample_pick(s, 1, 2);
  w.dilation[0] = chance(s, 4) ? 2 : 1;
  if (w.rank == 2) w.kernel[1] = w.kernel[0], w.stride[1] = w.stride[0], w.dilation[1] = w.dilation[0];
  return w;
}

static tauto_value *random_list(sample *s, tauto_dtype dtype, int64_t count, double low, double high) {
  tauto_value *list = tauto_const_new(&s->builder, dtype, 1, &count);
  for (int64_t i = 0; list && i < count; i++)
    tauto_set_real(list->constant, i, low + (high - low) * (double)sample_pick(s, 0, 9999) / 9999);
  return list;
}

static tauto_value *depthwise(sample *s) {
  tauto_window w = depthwise_window(s);
  w.groups = tauto_max(ONE_OF(s, level_channels), 2);
  int64_t channels = w.groups * (chance(s, 6) ? sample_pick(s, 2, 5) : 1), taps = tauto_product(w.kernel, w.rank);
  tauto_dtype from = byte_type(s), to = byte_type(s), stored = chance(s, 3) ? TAUTO_UINT8 : TAUTO_INT8;
  if (taps < 200 && chance(s, 5)) from = to = TAUTO_INT16;
  tauto_quantized_attrs attrs = random_attrs(s, from, to, chance(s, 8) ? 0.004 : sqrt((double)taps));
  if (from == TAUTO_INT16 && chance(s, 2)) attrs.rescale = TAUTO_RESCALE_SHORT;
  if (from != TAUTO_INT16 && chance(s, 6)) {
    tauto_quantization x = attrs.x;
    attrs = tauto_quantized_attrs_for(to = TAUTO_FLOAT32, (tauto_quantization){.scale = 1});
    attrs.x = x;
    attrs.rescale = TAUTO_RESCALE_FLOAT32;
  }
  attrs.window = w;
  attrs.other = random_grid(s, stored, 1);
  if (!chance(s, 4)) attrs.other.zero = tauto_lowest_level(stored) - INT8_MIN;
  s->extended = true;
  s->roomy = chance(s, 12);
  double pixels = fmax((s->roomy ? 1e6 : 1e5) / (double)(channels * taps * tauto_product(w.stride, w.rank)), 1);
  tauto_tensor image = random_image_shape(s, &w, w.groups, pixels);
  tauto_value *in[TAUTO_PRODUCT_INPUTS] = {level_input(s, from, image.rank, image.dims)};
  in[TAUTO_PRODUCT_WEIGHTS] =
      level_constant(s, stored, 2 + w.rank, (int64_t[]){channels, 1, w.kernel[0], w.kernel[1], w.kernel[2]});
  if (chance(s, 2)) in[TAUTO_PRODUCT_SCALES] = random_list(s, TAUTO_FLOAT32, channels, 1e-4, 8e-3);
  if (!chance(s, 4)) in[TAUTO_PRODUCT_BIAS] = random_list(s, TAUTO_INT32, channels, -2e4, 2e4);
  if (chance(s, 6)) in[TAUTO_PRODUCT_ZEROS] = random_list(s, stored, channels, 0, INT8_MAX);
  if (attrs.rescale == TAUTO_RESCALE_FLOAT32 && to != TAUTO_FLOAT32 && chance(s, 3))
    in[TAUTO_PRODUCT_SHIFTS] = random_list(s, TAUTO_FLOAT32, channels, -30, 30);
  tauto_value *y = tauto_emit_list(&s->builder, &tauto_op_quantized_conv, &attrs, in, TAUTO_PRODUCT_INPUTS);
  if (to == TAUTO_FLOAT32) return chance(s, 2) ? EMIT(&s->builder, relu, y) : y;
  return to != TAUTO_INT16 && chance(s, 3) ? through_table(s, y, byte_type(s)) : y;
}

/* ---- Element-wise operators ---- */

static tauto_value *random_operation(sample *s, tauto_value *x, tauto_tensor shape) {
  static const tauto_op *const ops[] = {&tauto_op_quantized_add,
                                        &tauto_op_quantized_sub,
                                        &tauto_op_quantized_mul,
                                        &tauto_op_quantized_prelu,
                                        &tauto_op_quantized_squared_difference,
                                        &tauto_op_rescale};
  const tauto_op *op = ONE_OF(s, ops);
  tauto_dtype from = x->type.dtype, second = chance(s, 4) ? level_type(s) : from,
              to = chance(s, 4) ? level_type(s) : from;
  bool squares = op == &tauto_op_quantized_squared_difference;
  if (squares && (from == TAUTO_INT16 || second == TAUTO_INT16)) op = &tauto_op_quantized_sub;
  tauto_quantized_attrs attrs = random_attrs(s, from, to, op == &tauto_op_quantized_mul ? 0.5 : 2);
  if (squares) attrs.rescale = TAUTO_RESCALE_TWICE;
  if (op == &tauto_op_rescale)
    return from == TAUTO_INT16 || to == TAUTO_INT16 ? EMIT_ATTRS(&s->builder, rescale, &attrs, x)
                                                    : through_table(s, x, to);
  attrs.other = random_grid(s, second, 1);
  shape = random_operand_shape(s, shape);
  tauto_value *other = level_input(s, second, shape.rank, shape.dims);
  return tauto_emit_list(&s->builder, op, &attrs, VALUE_LIST(x, other));
}

static tauto_value *arithmetic(sample *s) {
  tauto_tensor shape = random_shape(s, 1);
  tauto_dtype dtype = level_type(s);
  tauto_quantized_attrs attrs = random_attrs(s, dtype, dtype, 3);
  attrs.rescale = TAUTO_RESCALE_TWICE;
  s->extended = true;
  tauto_value *y = chance(s, 3) ? EMIT_ATTRS(&s->builder, quantize, &attrs, sample_input(s, shape.rank, shape.dims))
                                : level_input(s, dtype, shape.rank, shape.dims);
  for (int64_t count = sample_pick(s, 1, 3); y && count > 0; count--) y = random_operation(s, y, shape);
  return y;
}

/* Floats between a DequantizeLinear and a QuantizeLinear, as around the Softmax of an attention. Those that are added
 * may be NaN or infinite. */
static tauto_value *between_quantizers(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_tensor shape = random_shape(s, 1);
  tauto_dtype from = level_type(s), to = level_type(s);
  tauto_quantization x = random_grid(s, from, 4), y = random_grid(s, to, 4);
  tauto_value *real =
      EMIT_AXIS(b, dequantize_linear, 0, level_input(s, from, shape.rank, shape.dims),
                tauto_const_scalar(b, TAUTO_FLOAT32, x.scale), tauto_const_scalar(b, from, (double)x.zero));
  if (!chance(s, 4)) real = EMIT(b, add, real, random_operand(s, TAUTO_FLOAT32, shape));
  if (chance(s, 2))
    real = EMIT(b, where, EMIT(b, is_nan, real), tauto_const_like(b, real, (double)sample_pick(s, -1, 1)), real);
  return EMIT_AXIS(b, quantize_linear, 0, real, tauto_const_scalar(b, TAUTO_FLOAT32, y.scale),
                   tauto_const_scalar(b, to, (double)y.zero));
}

static tauto_value *dequantized_softmax(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_tensor shape = random_shape(s, 1);
  if (chance(s, 8)) shape = (tauto_tensor){.rank = 2, .dims = {9, sample_pick(s, 1000, 5000)}};
  tauto_value *real = EMIT_AXIS(b, dequantize_linear, 0, level_input(s, TAUTO_INT8, shape.rank, shape.dims),
                                tauto_const_scalar(b, TAUTO_FLOAT32, 0.03125));
  if (chance(s, 2)) real = EMIT(b, add, real, random_operand(s, TAUTO_FLOAT32, shape));
  return EMIT_AXIS(b, softmax, chance(s, 6) ? 0 : -1, real);
}

/* ---- Pools and reductions ---- */

static tauto_value *pool(sample *s) {
  tauto_dtype dtype = level_type(s);
  tauto_quantized_attrs attrs = random_attrs(s, dtype, dtype, 0.5);
  tauto_window *w = &attrs.window;
  bool averages = chance(s, 2), follows_tflite = averages && attrs.rescale == TAUTO_RESCALE_TWICE;
  *w = random_window(s, false);
  w->count_padding = averages && !follows_tflite && chance(s, 2);
  w->ceil_mode = w->rule == TAUTO_PAD_EXPLICIT && chance(s, 4);
  for (int axis = 0; follows_tflite && axis < w->rank; axis++) w->dilation[axis] = 1;
  if (follows_tflite) attrs.x = attrs.y;
  if (w->rank == 1 && chance(s, 3)) w->kernel[0] = sample_pick(s, 16, 80);
  int64_t channels = ONE_OF(s, level_channels);
  tauto_tensor image = random_image_shape(s, w, channels, 3e3 / (double)(channels * tauto_product(w->stride, w->rank)));
  tauto_value *x = level_input(s, dtype, image.rank, image.dims);
  return averages ? EMIT_ATTRS(&s->builder, quantized_average_pool, &attrs, x)
                  : EMIT_ATTRS(&s->builder, max_pool, w, x);
}

static tauto_value *reduction(sample *s) {
  static const tauto_op *const ops[] = {&tauto_op_quantized_mean, &tauto_op_quantized_sum, &tauto_op_reduce_max,
                                        &tauto_op_reduce_min};
  const tauto_op *op = ONE_OF(s, ops);
  tauto_tensor shape = random_shape(s, 1);
  tauto_dtype from = level_type(s), to = from == TAUTO_INT16 ? from : byte_type(s);
  int64_t axes[TAUTO_MAX_RANK], terms = 1;
  int count = 0;
  for (int axis = 0; axis < shape.rank; axis++)
    if (shape.dims[axis] * terms < 30000 && chance(s, 2)) terms *= shape.dims[axes[count++] = axis];
  if (chance(s, 8)) { /* one window, which threads share */
    shape = (tauto_tensor){.rank = 2, .dims = {0, ONE_OF(s, level_channels)}};
    shape.dims[0] = terms = tauto_min(sample_pick(s, 40000, 60000) / shape.dims[1], 30000);
    axes[0] = 0;
    count = 1;
  }
  if (!count) shape.dims[axes[count++] = 0] = terms = 5;
  tauto_quantized_attrs attrs = random_attrs(s, from, to, op == &tauto_op_quantized_sum ? (double)terms : 1);
  attrs.reduce.keepdims = chance(s, 2);
  tauto_value *x = level_input(s, from, shape.rank, shape.dims);
  return tauto_emit_list(&s->builder, op, &attrs, VALUE_LIST(x, tauto_const_ints(&s->builder, axes, count)));
}

static tauto_value *along_lines(sample *s) {
  tauto_tensor shape = random_shape(s, 1);
  tauto_dtype from = byte_type(s), to = chance(s, 4) ? TAUTO_INT16 : from;
  if (chance(s, 12)) shape = (tauto_tensor){.rank = 2, .dims = {2, 5000}};
  tauto_value *x = level_input(s, from, shape.rank, shape.dims);
  if (chance(s, 2)) {
    tauto_arg_attrs attrs = {.axis = sample_pick(s, 0, shape.rank - 1), .select_last_index = chance(s, 2)};
    return tauto_emit_list(&s->builder, chance(s, 2) ? &tauto_op_arg_max : &tauto_op_arg_min, &attrs, &x, 1);
  }
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(to, tauto_softmax_quantization(from, to));
  attrs.x = random_grid(s, from, exp2((double)sample_pick(s, -4, 7)));
  return EMIT_ATTRS(&s->builder, quantized_softmax, &attrs, x);
}

/* ---- Resizing and joining ---- */

static tauto_value *resize(sample *s) {
  tauto_dtype from = byte_type(s);
  tauto_quantized_attrs attrs = random_attrs(s, from, from, 1);
  bool follows_tflite = attrs.rescale == TAUTO_RESCALE_TWICE;
  if (follows_tflite) attrs.x = attrs.y;
  attrs.resize = (tauto_resize_attrs){.mode = TAUTO_LINEAR};
  attrs.resize.coordinate_transformation_mode =
      (int)sample_pick(s, TAUTO_HALF_PIXEL, follows_tflite ? TAUTO_ALIGN_CORNERS : TAUTO_HALF_PIXEL_SYMMETRIC);
  int64_t dims[4] = {sample_pick(s, 1, 2)}, sizes[4];
  int channel_axis = chance(s, 4) ? (int)sample_pick(s, 1, 2) : 3;
  for (int axis = 1; axis < 4; axis++)
    dims[axis] = axis == channel_axis ? ONE_OF(s, level_channels) : sample_pick(s, 1, 12);
  for (int axis = 0; axis < 4; axis++)
    sizes[axis] = !axis || axis == channel_axis ? dims[axis] : chance(s, 2) ? 2 * dims[axis] : sample_pick(s, 1, 30);
  tauto_value *x = level_input(s, from, 4, dims);
  return EMIT_ATTRS(&s->builder, quantized_resize, &attrs, x, NULL, NULL, tauto_const_ints(&s->builder, sizes, 4));
}

/* Some of the parts are rescaled, and some of those are slices. */
static tauto_value *concat(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_tensor shape = random_shape(s, 1);
  tauto_dtype dtype = byte_type(s);
  int64_t axis = chance(s, 2) ? shape.rank - 1 : sample_pick(s, 0, shape.rank - 1), count = sample_pick(s, 2, 4);
  tauto_value *parts[4];
  s->extended = true;
  for (int64_t i = 0; i < count; i++) {
    shape.dims[axis] =
        tauto_min(ONE_OF(s, level_channels), 20000 * shape.dims[axis] / tauto_product(shape.dims, shape.rank) + 1);
    parts[i] = level_input(s, dtype, shape.rank, shape.dims);
    if (chance(s, 3))
      parts[i] =
          EMIT(b, slice, parts[i], CONST_INTS(b, shape.dims[axis] / 2), CONST_INTS(b, INT32_MAX), CONST_INTS(b, axis));
    if (!chance(s, 3)) parts[i] = through_table(s, parts[i], dtype);
  }
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = axis}, parts, (int)count);
}

const family level_families[] = {
    {.name = "depthwise levels",
     .build = depthwise,
     .count = 250,
     .kernel = "depthwise",
     .stays_on_host = true,
     .on_levels = true},
    {.name = "arithmetic on levels", .build = arithmetic, .count = 250, .stays_on_host = true, .on_levels = true},
    {.name = "floats between levels",
     .build = between_quantizers,
     .count = 150,
     .stays_on_host = true,
     .on_levels = true},
    {.name = "softmax of dequantised levels", .build = dequantized_softmax, .count = 80},
    {.name = "pooled levels", .build = pool, .count = 200, .stays_on_host = true, .on_levels = true},
    {.name = "reduced levels", .build = reduction, .count = 200, .stays_on_host = true, .on_levels = true},
    {.name = "lines of levels", .build = along_lines, .count = 150, .stays_on_host = true, .on_levels = true},
    {.name = "resized levels", .build = resize, .count = 120, .stays_on_host = true, .on_levels = true},
    {.name = "joined levels", .build = concat, .count = 80, .stays_on_host = true, .on_levels = true},
    {0}};
