/* Quantised convolutions, dense layers, pools, resizes and reductions. */
#include "formats/tflite/read/core/tensors.h"
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"

/* ---- Products ---- */

/* Sets the weights' quantisation, and gives their scales if each channel along `axis` has its own. */
static tauto_value *weight_scales(lite_call *c, tauto_dtype data, int axis, tauto_quantized_attrs *attrs) {
  tauto_flat_table weights = c->in_tensors[TAUTO_PRODUCT_WEIGHTS];
  tauto_dtype dtype = c->in[TAUTO_PRODUCT_WEIGHTS]->type.dtype;
  bool both_wide = data == TAUTO_INT16 && dtype == data && c->op->code == LITE_OP_FULLY_CONNECTED;
  if (dtype != (data == TAUTO_UINT8 ? TAUTO_UINT8 : TAUTO_INT8) && !both_wide)
    return LITE_REFUSE(c, "of %s with weights of %s", tauto_dtype_name(data), tauto_dtype_name(dtype));
  if (!tauto_lite_scales_differ(weights)) {
    attrs->other = tauto_lite_quantization(c, weights);
    return NULL;
  }
  if (dtype == TAUTO_UINT8 || tauto_lite_has_offset(weights) || tauto_lite_has_blocks(weights) ||
      tauto_lite_scale_axis(weights) != axis)
    return LITE_REFUSE(c, "with such scales for its weights");
  return tauto_lite_scales(c->b, weights);
}

/* The sums of 16-bit levels are int64 unless the options or the bias say otherwise. */
static bool has_wide_sums(const lite_call *c, const tauto_value *bias) {
  size_t field =
      c->op->code == LITE_OP_CONV_2D ? LITE_CONV_2D_QUANTIZED_BIAS_TYPE : LITE_TRANSPOSE_CONV_QUANTIZED_BIAS_TYPE;
  if (c->out_type != TAUTO_INT16) return false;
  if (bias) return bias->type.dtype == TAUTO_INT64;
  return c->op->code == LITE_OP_DEPTHWISE_CONV_2D || tauto_lite_byte(c, field) != LITE_TYPE_INT32;
}

tauto_value *tauto_lite_quantized_conv(lite_call *c) {
  int image = c->op->code == LITE_OP_TRANSPOSE_CONV ? 2 : 0, count = (int)tauto_max(image, TAUTO_PRODUCT_WEIGHTS) + 1;
  tauto_value *floats[3], *bias = tauto_lite_input(c, count);
  tauto_quantized_attrs attrs = tauto_lite_levels(c, image);
  tauto_value *scales = weight_scales(c, c->out_type, c->op->code == LITE_OP_DEPTHWISE_CONV_2D ? 3 : 0, &attrs);
  if (c->out_type != TAUTO_UINT8 && attrs.other.zero) return LITE_REFUSE(c, "of int8 weights with a zero point");
  tauto_lite_clamp_activation(c, &attrs);
  attrs.rescale = has_wide_sums(c, bias) ? TAUTO_RESCALE_SHORT : TAUTO_RESCALE_TWICE;
  const tauto_value *cropped =
      tauto_lite_read_twin(c, TAUTO_IN(image) | TAUTO_IN(TAUTO_PRODUCT_WEIGHTS), count, floats);
  if (!cropped) return NULL;
  const tauto_node *twin = tauto_lite_convolution_behind(cropped);
  attrs.window = *(const tauto_window *)twin->attrs;
  tauto_value *weights =
      tauto_lite_moved_alike(c->b, floats[TAUTO_PRODUCT_WEIGHTS], twin->in[1], c->in[TAUTO_PRODUCT_WEIGHTS]);
  return tauto_lite_moved_alike(c->b, twin->out[0], cropped,
                                EMIT_ATTRS(c->b, quantized_conv, &attrs, c->in[image], weights, scales, bias));
}

/* It rounds as the convolutions do. Where the weights have one scale, it multiplies that by the input's in float32. */
static void round_dense_like_micro(const lite_call *c, tauto_quantized_attrs *attrs) {
  tauto_flat_table quantization = tauto_flat_child(c->in_tensors[TAUTO_PRODUCT_WEIGHTS], LITE_TENSOR_QUANTIZATION);
  const tauto_value *bias = tauto_lite_input(c, 2);
  bool is_wide = c->out_type == TAUTO_INT16 && (!bias || bias->type.dtype == TAUTO_INT64);
  attrs->rescale = is_wide ? TAUTO_RESCALE_SHORT : TAUTO_RESCALE_TWICE;
  if (tauto_flat_list(quantization, LITE_QUANTIZATION_SCALE, LITE_FLOAT).count == 1)
    attrs->other.scale = (float)attrs->x.scale * (float)attrs->other.scale / attrs->x.scale;
}

tauto_value *tauto_lite_quantized_dense(lite_call *c) {
  bool widens = c->in[0]->type.dtype == TAUTO_UINT8 && c->out_type == TAUTO_INT16;
  tauto_quantized_attrs attrs = widens ? tauto_lite_converted_levels(c) : tauto_lite_levels(c, 0);
  tauto_value *scales = weight_scales(c, c->in[0]->type.dtype, 0, &attrs), *bias = tauto_lite_input(c, 2);
  tauto_lite_clamp_activation(c, &attrs);
  attrs.gemm = tauto_gemm_by_rows;
  attrs.rescale = c->in[TAUTO_PRODUCT_WEIGHTS]->type.dtype == TAUTO_INT16 ? TAUTO_RESCALE_SHORT : TAUTO_RESCALE_FLOAT64;
  if (c->r->rounds_like_micro) round_dense_like_micro(c, &attrs);
  if (bias && bias->type.rank != 1) bias = EMIT_RESHAPE(c->b, bias, -1);
  return tauto_lite_by_rows(c->b, &tauto_op_quantized_gemm, &attrs, tauto_lite_dense_input(c),
                            (tauto_value *[]){c->in[TAUTO_PRODUCT_WEIGHTS], scales, bias});
}

/* With a result of int32, the kernel sums the products of the levels themselves. */
tauto_value *tauto_lite_quantized_matmul(lite_call *c) {
  tauto_value *x = tauto_lite_matrices_of(c, c->in[0], tauto_lite_byte(c, LITE_BATCH_MATMUL_ADJ_X));
  tauto_value *other = tauto_lite_matrices_of(c, c->in[1], tauto_lite_byte(c, LITE_BATCH_MATMUL_ADJ_Y));
  if (c->out_type == TAUTO_INT32 && c->in[0]->type.dtype == TAUTO_INT8) return EMIT(c->b, matmul_integer, x, other);
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  attrs.other = tauto_lite_quantization(c, c->in_tensors[1]);
  attrs.rescale = c->out_type == TAUTO_INT16 ? TAUTO_RESCALE_SHORT : TAUTO_RESCALE_TWICE;
  return EMIT_ATTRS(c->b, quantized_matmul, &attrs, x, other);
}

/* ---- Pools and resizes, whose kernels take the input's levels for the result's ---- */

tauto_value *tauto_lite_quantized_average_pool(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  attrs.x = attrs.y;
  tauto_lite_clamp_activation(c, &attrs);
  const tauto_value *y = tauto_lite_read_twin(c, TAUTO_IN(0), 1, (tauto_value *[1]){0});
  if (!y) return NULL;
  attrs.window = *(const tauto_window *)y->producer->attrs;
  return EMIT_ATTRS(c->b, quantized_average_pool, &attrs, c->in[0]);
}

tauto_value *tauto_lite_quantized_max_pool(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0), whole = attrs;
  tauto_lite_clamp_activation(c, &attrs);
  tauto_value *y = tauto_lite_read_plainly(c);
  if (attrs.low == whole.low && attrs.high == whole.high) return y;
  attrs.x = attrs.y;
  return EMIT_ATTRS(c->b, rescale, &attrs, y);
}

tauto_value *tauto_lite_quantized_resize(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  attrs.x = attrs.y;
  const tauto_value *y = tauto_lite_read_twin(c, TAUTO_IN(0), 2, (tauto_value *[2]){0});
  if (!y) return NULL;
  attrs.resize = *(const tauto_resize_attrs *)y->producer->attrs;
  return EMIT_ATTRS(c->b, quantized_resize, &attrs, c->in[0], NULL, tauto_node_input(y->producer, TAUTO_RESIZE_SCALES),
                    tauto_node_input(y->producer, TAUTO_RESIZE_SIZES));
}

/* ---- MEAN, SUM and REDUCE_PROD ---- */

tauto_value *tauto_lite_quantized_reduction(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  attrs.reduce =
      (tauto_reduce_attrs){.keepdims = tauto_lite_byte(c, LITE_REDUCER_KEEP_DIMS) != 0, .noop_with_empty_axes = true};
  tauto_value *axes = tauto_emit_int64_vector(c->b, tauto_lite_reduced_axes(c));
  if (c->op->code == LITE_OP_REDUCE_PROD) return EMIT_ATTRS(c->b, quantized_prod, &attrs, c->in[0], axes);
  return c->op->code == LITE_OP_MEAN ? EMIT_ATTRS(c->b, quantized_mean, &attrs, c->in[0], axes)
                                     : EMIT_ATTRS(c->b, quantized_sum, &attrs, c->in[0], axes);
}
