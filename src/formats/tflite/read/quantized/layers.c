/* Quantised convolutions, dense layers, pools, resizes and reductions. */
#include "formats/tflite/read/core/tensors.h"
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"

/* Builds on `levels` the nodes that lead from `from` to `to` by their first inputs. They only move elements. */
static tauto_value *moved_alike(tauto_builder *b, const tauto_value *from, const tauto_value *to, tauto_value *levels) {
  if (to == from) return levels;
  const tauto_node *node = to->producer;
  tauto_value **in =
      tauto_builder_need(b, tauto_arena_copy(&b->graph->arena, node->in, (size_t)node->in_count, sizeof *node->in));
  if (!in) return NULL;
  in[0] = moved_alike(b, from, in[0], levels);
  return tauto_emit_list(b, node->op, node->attrs, in, node->in_count);
}

/* ---- Products ---- */

/* Sets the weights' quantisation, and gives their scales if each channel along `axis` has its own. */
static tauto_value *weight_scales(lite_call *c, int axis, tauto_quantized_attrs *attrs) {
  tauto_flat_table weights = c->in_tensors[TAUTO_PRODUCT_WEIGHTS];
  tauto_dtype dtype = tauto_lite_dtype(weights);
  if (dtype != (attrs->to == TAUTO_UINT8 ? TAUTO_UINT8 : TAUTO_INT8))
    return LITE_REFUSE(c, "of %s with weights of %s", tauto_dtype_name(c->out_type), tauto_dtype_name(dtype));
  if (!tauto_lite_scales_differ(weights)) {
    attrs->other = tauto_lite_quantization(c, weights);
    return NULL;
  }
  if (dtype != TAUTO_INT8 || tauto_lite_has_offset(weights) || tauto_lite_has_blocks(weights) ||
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
  tauto_value *scales = weight_scales(c, c->op->code == LITE_OP_DEPTHWISE_CONV_2D ? 3 : 0, &attrs);
  if (c->out_type != TAUTO_UINT8 && attrs.other.zero) return LITE_REFUSE(c, "of int8 weights with a zero point");
  tauto_lite_clamp_activation(c, &attrs);
  attrs.rescale = has_wide_sums(c, bias) ? TAUTO_RESCALE_SHORT : TAUTO_RESCALE_TWICE;
  const tauto_value *cropped =
      tauto_lite_read_twin(c, TAUTO_IN(image) | TAUTO_IN(TAUTO_PRODUCT_WEIGHTS), count, floats);
  if (!cropped) return NULL;
  const tauto_node *twin = cropped->producer;
  if (!tauto_is_convolution(twin->op)) twin = twin->in[0]->producer;
  attrs.window = *(const tauto_window *)twin->attrs;
  tauto_value *weights = moved_alike(c->b, floats[TAUTO_PRODUCT_WEIGHTS], twin->in[1], c->in[TAUTO_PRODUCT_WEIGHTS]);
  return moved_alike(c->b, twin->out[0], cropped,
                     EMIT_ATTRS(c->b, quantized_conv, &attrs, c->in[image], weights, scales, bias));
}

tauto_value *tauto_lite_quantized_dense(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  tauto_value *scales = weight_scales(c, 0, &attrs), *bias = tauto_lite_input(c, 2);
  tauto_lite_clamp_activation(c, &attrs);
  attrs.gemm = tauto_gemm_by_rows;
  attrs.rescale = TAUTO_RESCALE_FLOAT64;
  if (bias && bias->type.rank != 1) bias = EMIT_RESHAPE(c->b, bias, -1);
  return tauto_lite_by_rows(c->b, &tauto_op_quantized_gemm, &attrs, tauto_lite_dense_input(c),
                            (tauto_value *[]){c->in[TAUTO_PRODUCT_WEIGHTS], scales, bias});
}

static tauto_value *matrices(lite_call *c, int position, size_t adjoint_field) {
  int rank = c->in[position]->type.rank;
  if (rank < 2) return LITE_INVALID(c, "%s needs matrices", c->op->name);
  tauto_ints perm = tauto_perm_moving(rank, rank - 1, rank - 1 - (tauto_lite_byte(c, adjoint_field) != 0));
  return tauto_emit_transpose(c->b, c->in[position], &perm);
}

tauto_value *tauto_lite_quantized_matmul(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  attrs.other = tauto_lite_quantization(c, c->in_tensors[1]);
  attrs.rescale = c->out_type == TAUTO_INT16 ? TAUTO_RESCALE_SHORT : TAUTO_RESCALE_TWICE;
  return EMIT_ATTRS(c->b, quantized_matmul, &attrs, matrices(c, 0, LITE_BATCH_MATMUL_ADJ_X),
                    matrices(c, 1, LITE_BATCH_MATMUL_ADJ_Y));
}

/* ---- Products of floats and weights, which have come as a DequantizeLinear ---- */

static tauto_quantized_attrs dynamic_attrs(bool asymmetric) {
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(TAUTO_INT32, (tauto_quantization){.scale = 1});
  attrs.asymmetric = asymmetric;
  return attrs;
}

/* Gives the scales of the weights, whose output channels lie along that axis. */
static tauto_value *dynamic_scales(lite_call *c, int axis) {
  const tauto_node *weights = tauto_producer_if(c->in[TAUTO_PRODUCT_WEIGHTS], &tauto_op_dequantize_linear);
  if (!weights) return LITE_REFUSE(c, "of quantised data and weights of floats");
  if (c->scales_differ && tauto_lite_scale_axis(c->in_tensors[TAUTO_PRODUCT_WEIGHTS]) != axis)
    return LITE_REFUSE(c, "with such scales for its weights");
  return c->scales_differ ? weights->in[1]
                          : tauto_const_scalar(c->b, TAUTO_FLOAT32, tauto_get_real(weights->in[1]->constant, 0));
}

/* With one scale and one group, the kernel rounds its input symmetrically. */
tauto_value *tauto_lite_dynamic_conv(lite_call *c, const tauto_value *plain) {
  bool depthwise = c->op->code == LITE_OP_DEPTHWISE_CONV_2D;
  tauto_value *scales = dynamic_scales(c, depthwise ? 3 : 0), *weights = c->in[TAUTO_PRODUCT_WEIGHTS];
  if (!plain || !scales) return NULL;
  const tauto_window *window = plain->producer->attrs;
  tauto_quantized_attrs attrs = dynamic_attrs(depthwise || c->scales_differ || window->groups > 1);
  attrs.window = *window;
  attrs.scales_in_turn = attrs.asymmetric && !depthwise;
  weights = moved_alike(c->b, weights, plain->producer->in[1], weights->producer->in[0]);
  return EMIT_ATTRS(c->b, dynamic_quantized_conv, &attrs, c->in[0], weights, scales, tauto_lite_input(c, 2));
}

tauto_value *tauto_lite_dynamic_dense(lite_call *c, tauto_value *x, bool by_rows, bool asymmetric) {
  tauto_value *scales = dynamic_scales(c, !by_rows);
  if (!scales) return NULL;
  tauto_quantized_attrs attrs = dynamic_attrs(asymmetric);
  attrs.gemm = tauto_gemm_by_rows;
  tauto_value *weights = c->in[TAUTO_PRODUCT_WEIGHTS]->producer->in[0], *bias = tauto_lite_input(c, 2);
  if (!by_rows) weights = EMIT_TRANSPOSE(c->b, weights, 1, 0);
  if (bias && bias->type.rank != 1) bias = EMIT_RESHAPE(c->b, bias, -1);
  return tauto_lite_by_rows(c->b, &tauto_op_dynamic_quantized_gemm, &attrs, x,
                            (tauto_value *[]){weights, scales, bias});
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

/* ---- MEAN and SUM ---- */

tauto_value *tauto_lite_quantized_reduction(lite_call *c) {
  tauto_quantized_attrs attrs = tauto_lite_levels(c, 0);
  attrs.reduce =
      (tauto_reduce_attrs){.keepdims = tauto_lite_byte(c, LITE_REDUCER_KEEP_DIMS) != 0, .noop_with_empty_axes = true};
  tauto_value *axes = tauto_emit_int64_vector(c->b, tauto_lite_reduced_axes(c));
  return c->op->code == LITE_OP_MEAN ? EMIT_ATTRS(c->b, quantized_mean, &attrs, c->in[0], axes)
                                     : EMIT_ATTRS(c->b, quantized_sum, &attrs, c->in[0], axes);
}
