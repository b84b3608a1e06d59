/* Writes convolutions and pools. What a layer's settings cannot say goes into layers before and after it. */
#include "passes/lower/decompose/windows.h"

#include <inttypes.h>

#include "formats/keras/write/operators/operator.h"
#include "formats/tf_ops/core/window.h"
#include "ops/emit/padding.h"

static const tauto_window *window_of(const keras_lowering *l) { return l->node->attrs; }
static bool is_strided(const tauto_window *w) { return tauto_product(w->stride, w->rank) > 1; }
static bool is_dilated(const tauto_window *w) { return tauto_product(w->dilation, w->rank) > 1; }

/* Builds the node with its channels last and with no dilation of a kernel of one. It gives NULL if it is so already. */
static tauto_value *canonical(const keras_lowering *l) {
  tauto_window w = *window_of(l);
  if (w.layout == TAUTO_CHANNELS_FIRST || w.rank > 1) return tauto_emit_canonical_window(l->b, l->node);
  if (w.kernel[0] > 1 || w.dilation[0] == 1) return NULL;
  w.dilation[0] = 1;
  return tauto_emit_list(l->b, l->node->op, &w, l->in, l->node->in_count);
}

static bool is_causal(const tauto_window *w) {
  return w->rank == 1 && w->rule == TAUTO_PAD_EXPLICIT && w->begin[0] == tauto_window_span(w, 0) - 1 && w->end[0] == 0;
}

/* Gives Keras's word for the padding of a forward window, or NULL. */
static const char *padding_of(const keras_lowering *l) {
  tauto_symbols *symbols = l->b->graph->symbols;
  const tauto_window *w = window_of(l);
  if (tauto_window_is_placed_like(symbols, l->node, TAUTO_PAD_EXPLICIT)) return "valid";
  if (w->count_padding || tauto_tf_same_may_shift(w)) return NULL;
  return tauto_window_is_placed_like(symbols, l->node, TAUTO_PAD_SAME) ? "same" : NULL;
}

static const char *placement(tauto_builder *b, const tauto_window *w, const char *padding) {
  return tauto_keras_text(b, "'strides': %s, 'padding': '%s', 'data_format': 'channels_last'",
                          tauto_keras_ints(b, w->stride, w->rank), padding);
}

/* ---- Convolutions ---- */

/* One kind of convolution, by the names of its layer and of its operation. */
typedef struct {
  const char *layer, *operation;
  const char *placement;    /* the settings that both have */
  const char *own_settings; /* those of the layer alone */
  tauto_value *kernel;      /* in Keras's layout */
} convolution;

static tauto_value *kernel_of(const keras_lowering *l) {
  tauto_ints order = tauto_tf_filter_order(window_of(l)->rank), perm = tauto_ints_inverse(&order);
  return tauto_emit_transpose(l->b, l->in[1], &perm);
}

/* Weights that are computed, or that several unlike layers share, need the operation. */
static tauto_value *convolve(const keras_lowering *l, convolution c, const tauto_type *type) {
  tauto_builder *b = l->b;
  const tauto_window *w = window_of(l);
  tauto_value *bias = tauto_node_input(l->node, 2);
  const char *settings =
      tauto_keras_text(b, "%s, 'dilation_rate': %s", c.placement, tauto_keras_ints(b, w->dilation, w->rank));
  if (!l->in[1]->constant)
    return tauto_emit_add_bias(b, KERAS_OPERATION(b, "nn", c.operation, settings, type, l->in[0], c.kernel), bias);
  bool has_bias = bias && bias->constant;
  keras_written written = {
      .class_name = c.layer,
      .settings = tauto_keras_text(b, "%s, 'kernel_size': %s, %s, 'use_bias': %s", c.own_settings,
                                   tauto_keras_ints(b, w->kernel, w->rank), settings, keras_flag(has_bias)),
      .activation = "linear",
      .weight_count = 2};
  tauto_value *y = tauto_keras_add_one(b, written, type, VALUE_LIST(l->in[0], c.kernel, has_bias ? bias : NULL));
  return has_bias ? y : tauto_emit_add_bias(b, y, bias);
}

/* Builds the node on an input whose channels are fixed. It gives NULL if they are so already. */
static tauto_value *with_known_channels(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_type *weights = &l->in[1]->type;
  if (!tauto_type_is_fixed(weights) || tauto_type_elements(weights) == 0)
    return TAUTO_CANNOT_LOWER(b, l->node, "whose weights have no fixed, positive sizes");
  if (tauto_dim_is_fixed(tauto_window_input_channels(l->node))) return NULL;
  int64_t channels =
      window_of(l)->transposed ? weights->dims[0].constant : weights->dims[1].constant * window_of(l)->groups;
  tauto_value *x = keras_with_last_size(b, l->in[0], channels);
  return tauto_emit_list(b, l->node->op, l->node->attrs, VALUE_LIST(x, l->in[1], tauto_node_input(l->node, 2)));
}

static tauto_value *write_conv(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_window *w = window_of(l);
  tauto_value *y = canonical(l);
  if (!y) y = with_known_channels(l);
  if (y || b->status != TAUTO_OK) return y;
  int64_t filters = l->in[1]->type.dims[0].constant;
  bool depthwise = w->rank < 3 && w->groups > 1 && tauto_dim_is(l->in[1]->type.dims[1], 1);
  /* TensorFlow's depthwise kernel has one stride for both axes. */
  if ((is_strided(w) && is_dilated(w)) || (depthwise && w->stride[0] != w->stride[w->rank - 1]))
    return tauto_emit_window_then_subsample(b, l->node);
  const char *padding = padding_of(l);
  if (!padding && is_causal(w) && !depthwise && l->in[1]->constant) padding = "causal";
  if (!padding) return tauto_emit_pad_then_window(b, l->node);
  convolution c = {
      .layer = tauto_keras_text(b, "%sConv%dD", depthwise ? "Depthwise" : "", w->rank),
      .operation = depthwise ? "DepthwiseConv" : "Conv",
      .placement = placement(b, w, padding),
      .own_settings = tauto_keras_text(b, "'filters': %" PRId64 ", 'groups': %" PRId64, filters, w->groups),
      .kernel = kernel_of(l)};
  if (depthwise) {
    int64_t shape[] = {w->kernel[0], w->kernel[1], 0, 0};
    shape[w->rank] = w->groups;
    shape[w->rank + 1] = filters / w->groups;
    c.kernel = tauto_emit_reshape(b, c.kernel, shape, w->rank + 2);
    c.own_settings = tauto_keras_text(b, "'depth_multiplier': %" PRId64, filters / w->groups);
  }
  return convolve(l, c, l->type);
}

/* ---- Transposed convolutions ---- */

/* Whether `w`, whose pads are explicit, is what Keras makes of that padding without an output_padding. */
static bool is_cut_like(const tauto_window *w, bool same) {
  tauto_window theirs = *w;
  for (int axis = 0; axis < w->rank; axis++) tauto_window_pad_like_keras(&theirs, axis, same, -1);
  return memcmp(&theirs, w, sizeof theirs) == 0;
}

static tauto_value *convolve_back(const keras_lowering *l, const char *placed, const tauto_type *type) {
  tauto_builder *b = l->b;
  convolution c = {.layer = tauto_keras_text(b, "Conv%dDTranspose", window_of(l)->rank),
                   .operation = "ConvTranspose",
                   .placement = placed,
                   .own_settings = tauto_keras_text(b, "'filters': %" PRId64, l->in[1]->type.dims[1].constant),
                   .kernel = kernel_of(l)};
  return convolve(l, c, type);
}

/* Gives the whole result, with what the pads add at its end as output padding, and crops that. */
static tauto_value *convolve_back_and_crop(const keras_lowering *l, const tauto_window *w) {
  tauto_builder *b = l->b;
  tauto_type whole = *l->type;
  int64_t extra[TAUTO_SPATIAL], pads[2 * TAUTO_MAX_RANK] = {0};
  for (int axis = 0; axis < w->rank; axis++) {
    int64_t end = tauto_max(w->end[axis], 0);
    extra[axis] = end - w->end[axis];
    if (w->begin[axis] < 0 || extra[axis] >= w->stride[axis]) return NULL;
    whole.dims[1 + axis] = tauto_dim_plus(whole.dims[1 + axis], w->begin[axis] + end);
    pads[1 + axis] = -w->begin[axis];
    pads[whole.rank + 1 + axis] = -end;
  }
  const char *placed =
      tauto_keras_text(b, "%s, 'output_padding': %s", placement(b, w, "valid"), tauto_keras_ints(b, extra, w->rank));
  return EMIT(b, pad, convolve_back(l, placed, &whole), tauto_const_ints(b, pads, 2 * whole.rank));
}

/* Keras has no groups here, and TensorFlow no dilations on a CPU. */
static tauto_value *write_conv_transpose(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_window w = *window_of(l);
  tauto_value *y = canonical(l), *bias = tauto_node_input(l->node, 2);
  if (!y) y = with_known_channels(l);
  if (y || b->status != TAUTO_OK) return y;
  if (tauto_window_fix_padding(b->graph->symbols, l->node, &w)) {
    if (w.groups > 1 || is_dilated(&w)) return tauto_emit_transposed_conv_as_conv(b, l->node);
    if (is_cut_like(&w, false)) return convolve_back(l, placement(b, &w, "valid"), l->type);
    if (is_cut_like(&w, true)) return convolve_back(l, placement(b, &w, "same"), l->type);
    if ((y = convolve_back_and_crop(l, &w))) return y;
  }
  if (!bias) return tauto_emit_transposed_conv_then_crop(b, l->node);
  return EMIT(b, add, EMIT_ATTRS(b, conv_transpose, window_of(l), l->in[0], l->in[1]), bias);
}

/* ---- Pools ---- */

/* Zeros serve a maximum as well as minus infinity after a Relu, if each window has an element. Keras has a layer for
 * those, and its own ResNets pad so. */
static tauto_value *pool_over_zeros(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_window w = *window_of(l);
  if (l->node->op != &tauto_op_max_pool || !tauto_producer_if(l->in[0], &tauto_op_relu) || w.ceil_mode ||
      w.rule != TAUTO_PAD_EXPLICIT)
    return NULL;
  for (int axis = 0; axis < w.rank; axis++)
    if (tauto_max(w.begin[axis], w.end[axis]) >= w.kernel[axis]) return NULL;
  tauto_value *begin = tauto_const_ints(b, w.begin, w.rank), *end = tauto_const_ints(b, w.end, w.rank);
  tauto_value *padded = EMIT(b, pad, l->in[0], tauto_emit_spatial_pads(b, &w, begin, end));
  w = tauto_window_unpadded(w);
  return EMIT_ATTRS(b, max_pool, &w, padded);
}

static tauto_value *write_pool(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_window *w = window_of(l);
  tauto_value *y = canonical(l);
  if (y || b->status != TAUTO_OK) return y;
  if (is_dilated(w)) return tauto_emit_window_by_space_to_batch(b, l->node);
  const char *padding = padding_of(l);
  if (!padding) return (y = pool_over_zeros(l)) ? y : tauto_emit_pad_then_window(b, l->node);
  const char *settings =
      tauto_keras_text(b, "'pool_size': %s, %s", tauto_keras_ints(b, w->kernel, w->rank), placement(b, w, padding));
  return KERAS_LAYER(b, tauto_keras_text(b, "%sPooling%dD", l->row->operation, w->rank), settings, l->type, l->in[0]);
}

const keras_op_writer tauto_keras_window_writers[] = {
    {.op = &tauto_op_average_pool, .write = write_pool, .dtypes = KERAS_WIDE_FLOATS, .operation = "Average"},
    {.op = &tauto_op_conv, .write = write_conv, .dtypes = KERAS_FLOATS},
    {.op = &tauto_op_conv_transpose, .write = write_conv_transpose, .dtypes = KERAS_FLOATS},
    {.op = &tauto_op_max_pool, .write = write_pool, .dtypes = KERAS_WIDE_FLOATS, .operation = "Max"},
    {0},
};
