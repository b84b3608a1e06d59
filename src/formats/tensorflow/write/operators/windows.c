/* Writes convolutions and pools. The variant is the number of spatial axes. */
#include "formats/tensorflow/write/operators/windows.h"
#include "formats/tensorflow/write/operators/tables.h"
#include "formats/tf_ops/core/window.h"
#include "ops/emit/padding.h"
#include "passes/lower/decompose/planes.h"
#include "passes/lower/decompose/windows.h"

static const char *padding_of(const tf_lowering *l) {
  const tauto_window *w = l->node->attrs;
  if (tauto_window_is_placed_like(l->b->graph->symbols, l->node, TAUTO_PAD_EXPLICIT)) return "VALID";
  return !w->count_padding && !tauto_tf_same_may_shift(w) &&
                 tauto_window_is_placed_like(l->b->graph->symbols, l->node, TAUTO_PAD_SAME)
             ? "SAME"
             : NULL;
}

static tauto_tf_attr for_all_axes(const char *name, const int64_t *spatial, int rank) {
  tauto_tf_attr attr = {.name = name, .kind = TAUTO_TF_INTS, .ints = {.count = rank + 2, .at = {1, 1, 1, 1, 1}}};
  memcpy(attr.ints.at + 1, spatial, (size_t)rank * sizeof *spatial);
  return attr;
}

/* `w` has explicit pads if `padding` is NULL. */
static tauto_value *add_window(const tf_lowering *l, const tauto_window *w, const char *padding, tauto_value *const *in,
                               int count) {
  tauto_tf_attr attrs[6] = {
      for_all_axes("strides", w->stride, w->rank),
      count > 1 ? for_all_axes("dilations", w->dilation, w->rank) : for_all_axes("ksize", w->kernel, w->rank),
      TF_TEXT_ATTR("data_format", w->rank == 2 ? "NHWC" : "NDHWC"),
      TF_TEXT_ATTR("padding", padding ? padding : "EXPLICIT")};
  if (!padding)
    attrs[4] =
        (tauto_tf_attr)TF_INTS_ATTR("explicit_paddings", {8, {0, 0, w->begin[0], w->end[0], w->begin[1], w->end[1]}});
  return tauto_tf_add(l->b, l->op, &l->node->out[0]->type, attrs, in, count);
}

static tauto_value *filter_of(const tf_lowering *l, const tauto_window *w) {
  tauto_ints order = tauto_tf_filter_order(w->rank), perm = tauto_ints_inverse(&order);
  tauto_value *filter = tauto_emit_transpose(l->b, l->in[1], &perm);
  if (!tauto_tf_is_depthwise(l->op->name)) return filter;
  return EMIT_RESHAPE(l->b, filter, w->kernel[0], w->kernel[1], w->groups, -1);
}

static bool has_one_channel_a_group(const tauto_node *node) {
  return node->in_count > 1 && node->in[1]->type.rank > 1 && tauto_dim_is(node->in[1]->type.dims[1], 1);
}

/* Whether the row is the one for the node. A window of one axis is for a row of two. */
static bool is_for(const tf_lowering *l) {
  const tauto_window *w = l->node->attrs;
  bool depthwise = w->rank < 3 && w->groups > 1 && has_one_channel_a_group(l->node);
  return l->op->variant == tauto_max(w->rank, 2) && depthwise == tauto_tf_is_depthwise(l->op->name);
}

static bool is_dilated(const tauto_window *w) { return tauto_product(w->dilation, w->rank) > 1; }

bool tauto_tf_may_be_grouped(const tauto_node *node) {
  if (!node || !tauto_is_convolution(node->op)) return false;
  return ((const tauto_window *)node->attrs)->groups > 1 &&
         (node->op != &tauto_op_conv || !has_one_channel_a_group(node));
}

static tauto_value *with_bias_apart(const tf_lowering *l) {
  const tauto_window *w = l->node->attrs;
  tauto_value *y = tauto_emit_list(l->b, l->node->op, w, l->in, 2);
  if (tauto_tf_may_be_grouped(l->node)) return EMIT(l->b, add, y, l->in[2]);
  return TF_WRITE_AS(l, tauto_tf_writer_in(tauto_tf_network_writers, "BiasAdd"), NULL, y, l->in[2]);
}

/* With oneDNN, a depthwise convolution aborts the process on any explicit pads, and in TensorFlow 2.19 another crashes
 * on those that hold a whole window. */
static bool takes_explicit_pads(const tf_lowering *l, const tauto_window *w) {
  bool takes = w->rank == 2 && !tauto_tf_is_depthwise(l->op->name);
  for (int axis = 0; takes && axis < w->rank; axis++)
    takes = tauto_min(w->begin[axis], w->end[axis]) >= 0 &&
            tauto_max(w->begin[axis], w->end[axis]) < tauto_window_span(w, axis);
  return takes;
}

/* With oneDNN, TensorFlow 2.19 mixes up the rows of several images of one channel if a strided window gives one column.
 */
static bool may_mix_rows(const tauto_node *node) {
  const tauto_window *w = node->attrs;
  const tauto_dim *out = node->out[0]->type.dims;
  int last = w->rank - 1;
  return w->groups == 1 && has_one_channel_a_group(node) && w->stride[last] > 1 && w->kernel[last] > 1 &&
         !tauto_dim_is(out[0], 1) && !tauto_dim_differs(out[1 + last], tauto_dim_of(1)) &&
         (w->rank == 3 || !tauto_dim_is(out[1], 1));
}

/* The same convolution with one more input channel, of zeros. */
static tauto_value *with_zero_channel(tauto_builder *b, const tauto_node *node) {
  tauto_value *one_more = CONST_INTS(b, 0, 1);
  tauto_value *x = EMIT(b, pad, node->in[0], one_more, NULL, CONST_INTS(b, -1));
  return EMIT_ATTRS(b, conv, node->attrs, x, EMIT(b, pad, node->in[1], one_more, NULL, CONST_INTS(b, 1)));
}

/* On a CPU only Conv2D has groups and honours its dilations, and a depthwise convolution has one stride. */
static tauto_value *write_convolution(const tf_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_node *node = l->node;
  if (!is_for(l)) return NULL;
  tauto_value *canonical = tauto_emit_canonical_window(b, node);
  if (canonical || b->status != TAUTO_OK) return canonical;
  if (node->in_count > 2) return with_bias_apart(l);
  tauto_window w = *(const tauto_window *)node->attrs;
  if (w.rank == 3 && w.groups > 1) return tauto_emit_conv_by_groups(b, node);
  if (is_dilated(&w) && (w.rank == 3 || tauto_tf_is_depthwise(l->op->name)))
    return tauto_emit_window_by_space_to_batch(b, node);
  if (tauto_tf_is_depthwise(l->op->name) && w.stride[0] != w.stride[1])
    return tauto_emit_window_then_subsample(b, node);
  if (may_mix_rows(node)) return with_zero_channel(b, node);
  const char *padding = padding_of(l);
  if (!padding && !(tauto_window_fix_padding(b->graph->symbols, node, &w) && takes_explicit_pads(l, &w)))
    return tauto_emit_pad_then_window(b, node);
  return add_window(l, &w, padding, VALUE_LIST(l->in[0], filter_of(l, &w)));
}

/* The gradient of a convolution has neither groups nor dilations on a CPU, and TFLite's has no explicit pads. */
static tauto_value *write_convolution_back(const tf_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_node *node = l->node;
  if (!is_for(l)) return NULL;
  tauto_value *canonical = tauto_emit_canonical_window(b, node);
  if (canonical || b->status != TAUTO_OK) return canonical;
  if (node->in_count > 2) return with_bias_apart(l);
  tauto_window w = *(const tauto_window *)node->attrs;
  if (is_dilated(&w) || (tauto_tf_is_depthwise(l->op->name) ? w.stride[0] != w.stride[1] : w.groups > 1))
    return tauto_emit_transposed_conv_as_conv(b, node);
  const char *padding = padding_of(l);
  if (!padding || !tauto_window_fix_padding(b->graph->symbols, node, &w))
    return tauto_emit_transposed_conv_then_crop(b, node);
  return add_window(l, &w, padding,
                    VALUE_LIST(tauto_emit_transposed_conv_shape(b, node, &w), filter_of(l, &w), l->in[0]));
}

/* TFLite's converter has no pools over three axes. */
static tauto_value *write_pool(const tf_lowering *l) {
  tauto_value *canonical = tauto_emit_canonical_window(l->b, l->node);
  if (canonical || l->b->status != TAUTO_OK) return canonical;
  if (((const tauto_window *)l->node->attrs)->rank == 3) return tauto_emit_pool_by_planes(l->b, l->node);
  if (is_dilated(l->node->attrs)) return tauto_emit_window_by_space_to_batch(l->b, l->node);
  const char *padding = padding_of(l);
  return padding ? add_window(l, l->node->attrs, padding, l->in, 1) : tauto_emit_pad_then_window(l->b, l->node);
}

enum { MAX_POOLED = TF_REALS | TF_SIGNED | TF_TYPE(UINT8) | TF_TYPE(UINT16) };

#define CONV(its_name, axes)                                                                                           \
  {                                                                                                                    \
    .name = (its_name), .computes = &tauto_op_conv, .variant = (axes), .has_weights = true, .input_types = {"T", "T"}, \
    .outputs = {"output"}, .write = write_convolution                                                                  \
  }
#define CONV_TRANSPOSE(its_name, axes)                                                                \
  {                                                                                                   \
    .name = (its_name), .computes = &tauto_op_conv_transpose, .variant = (axes), .has_weights = true, \
    .input_types = {NULL, "T", "T"}, .int32_inputs = TAUTO_IN(0), .outputs = {"output"},              \
    .write = write_convolution_back                                                                   \
  }
#define POOL(its_name, op, types)                                                                                   \
  {                                                                                                                 \
    .name = (its_name), .computes = &tauto_op_##op, .dtypes = (types), .input_types = {"T"}, .outputs = {"output"}, \
    .write = write_pool                                                                                             \
  }

const tf_op_writer tauto_tf_window_writers[] = {
    POOL("AvgPool", average_pool, TF_REALS),
    CONV("Conv2D", 2),
    CONV_TRANSPOSE("Conv2DBackpropInput", 2),
    CONV("Conv3D", 3),
    CONV_TRANSPOSE("Conv3DBackpropInputV2", 3),
    CONV("DepthwiseConv2dNative", 2),
    CONV_TRANSPOSE("DepthwiseConv2dNativeBackpropInput", 2),
    POOL("MaxPool", max_pool, MAX_POOLED),
    {0},
};
