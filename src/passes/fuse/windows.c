/* Rules that fold what stands before or around a window into it. */
#include <math.h>

#include "ops/catalog/quantized.h"
#include "ops/catalog/widen.h"
#include "passes/analysis/rounding.h"
#include "passes/core/windows.h"
#include "passes/fuse/fuse.h"

static bool is_unpadded(const tauto_window *window) {
  for (int axis = 0; axis < window->rank; axis++)
    if (window->rule == TAUTO_PAD_EXPLICIT ? window->begin[axis] || window->end[axis] : window->kernel[axis] > 1)
      return false;
  return !window->ceil_mode;
}

/* A zero that was padded on is multiplied, and a padded tap is not: the same only for finite weights. */
static bool has_finite_weights(const tauto_node *conv) {
  const tauto_tensor *weights = tauto_stored_constant(conv->in[1]);
  for (int64_t i = 0; weights && i < weights->count; i++)
    if (!isfinite(tauto_get_real(weights, i))) return false;
  return weights || tauto_producer_if(conv->in[1], &tauto_op_dequantize_linear);
}

/* The number that a window's own padding stands for, or NaN if it can take in no other. */
static double neutral_fill(const tauto_node *node) {
  tauto_dtype dtype = node->in[0]->type.dtype;
  if (node->op == &tauto_op_max_pool) return tauto_holds_levels(dtype) ? (double)tauto_lowest_level(dtype) : -INFINITY;
  if (node->op == &tauto_op_conv || node->op == &tauto_op_average_pool) return 0;
  if (!(node->op->traits & TAUTO_OP_QUANTIZED)) return NAN;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  bool takes = node->op == &tauto_op_quantized_conv
                   ? !attrs->window.transposed
                   : node->op == &tauto_op_quantized_average_pool && attrs->rescale == TAUTO_RESCALE_FLOAT32;
  return takes ? (double)attrs->x.zero : NAN;
}

/* Zeros before a convolution or an average, and the least number before a maximum. */
static tauto_value *merge_padding(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *pad = node->op->traits & TAUTO_OP_WINDOW ? tauto_producer_if(node->in[0], &tauto_op_pad) : NULL;
  bool pools = !node->op->products;
  tauto_ints pads;
  double fill = 0;
  if (!pad || ((const tauto_pad_attrs *)pad->attrs)->mode != TAUTO_FILL_CONSTANT || tauto_node_input(pad, 3) ||
      !tauto_ints_of(pad->in[1], &pads) || (pad->in_count > 2 && !tauto_scalar_of(pad->in[2], &fill)) ||
      fill != neutral_fill(node))
    return NULL;
  tauto_window window = *(const tauto_window *)node->attrs;
  int rank = window.rank + 2, first = tauto_layout_first_spatial(window.layout),
      channel = tauto_window_channel_axis(node);
  if (pads.count != 2 * rank || pads.at[0] || pads.at[rank] || pads.at[channel] || pads.at[rank + channel] ||
      (!is_unpadded(&window) && (pools || window.rule != TAUTO_PAD_EXPLICIT)))
    return NULL;
  window.rule = TAUTO_PAD_EXPLICIT;
  window.count_padding = pools && node->op != &tauto_op_max_pool;
  for (int axis = 0; axis < window.rank; axis++) {
    int64_t begin = pads.at[first + axis], end = pads.at[rank + first + axis];
    if (tauto_min(tauto_min(begin, end), tauto_min(window.begin[axis], window.end[axis])) < 0) return NULL;
    if (pools && tauto_max(begin, end) >= window.kernel[axis]) return NULL; /* runtimes refuse such a pool */
    if (pools && begin + end >= tauto_window_span(&window, axis) &&
        !tauto_dim_is_positive(tauto_dim_plus(tauto_window_input_size(node, axis), -begin - end)))
      return NULL; /* and one of an empty image, which the padding alone would fill here */
    window.begin[axis] += begin;
    window.end[axis] += end;
  }
  if (node->op == &tauto_op_conv && !has_finite_weights(node)) return NULL;
  return tauto_emit_window(&rewrite->builder, node, &window, pad->in[0], tauto_node_input(node, 1));
}

static void drop_entry(int64_t *numbers, int at, int64_t usual) {
  memmove(numbers + at, numbers + at + 1, (size_t)(TAUTO_SPATIAL - 1 - at) * sizeof *numbers);
  numbers[TAUTO_SPATIAL - 1] = usual;
}

/* TensorFlow has no 1-D windows: it adds an axis of size one, and takes it away again. */
static tauto_value *drop_unit_axis(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!(node->op->traits & TAUTO_OP_WINDOW) || node->op->traits & TAUTO_OP_COMPOSITE) return NULL;
  if (node->in_count > 1 && !tauto_stored_constant(node->in[1])) return NULL;
  const tauto_node *before = node->in[0]->producer, *after = tauto_only_reader(node->out[0]);
  if (after && after->op == &tauto_op_conv) after = tauto_only_reader(after->out[0]); /* a separable convolution */
  if (!before || !after || !(before->op->traits & after->op->traits & TAUTO_OP_RESHAPES)) return NULL;
  tauto_window w = *(const tauto_window *)node->attrs;
  int axis = 0, extra = tauto_layout_first_spatial(w.layout);
  while (axis < w.rank && (w.kernel[axis] != 1 || !tauto_dim_is(tauto_window_input_size(node, axis), 1)))
    axis++, extra++;
  if (w.rank < 2 || axis == w.rank || !tauto_dim_is(node->out[0]->type.dims[extra], 1) || w.begin[axis] || w.end[axis])
    return NULL;
  w.rank--;
  int64_t *ones[] = {w.kernel, w.stride, w.dilation}, *zeros[] = {w.begin, w.end, w.output_padding, w.output_size};
  for (size_t i = 0; i < TAUTO_COUNT(ones); i++) drop_entry(ones[i], axis, 1);
  for (size_t i = 0; i < TAUTO_COUNT(zeros); i++) drop_entry(zeros[i], axis, 0);
  tauto_builder *b = &rewrite->builder;
  tauto_value *weights = node->in_count > 1 ? tauto_emit_squeeze(b, node->in[1], 2 + axis) : NULL;
  tauto_value *y = tauto_emit_window(b, node, &w, tauto_emit_squeeze(b, node->in[0], extra), weights);
  return tauto_emit_unsqueeze(b, y, extra);
}

/* BatchToSpace(Conv(SpaceToBatch(x))). What the one pads and the other crops may depend on the size, as long as the
 * difference does not. */
static tauto_value *recognize_dilation(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *conv = tauto_producer_if(node->in[0], &tauto_op_conv);
  const tauto_node *spread = conv ? tauto_producer_if(conv->in[0], &tauto_op_space_to_batch) : NULL;
  tauto_ints block, same_block;
  if (!spread || !tauto_ints_of(spread->in[1], &block) || !tauto_ints_of(node->in[1], &same_block) ||
      memcmp(&block, &same_block, sizeof block) != 0)
    return NULL;
  tauto_contents pads = tauto_contents_of(spread->in[2]), crops = tauto_contents_of(node->in[2]);
  tauto_window window = *(const tauto_window *)conv->attrs;
  if (!is_unpadded(&window) || pads.count != 2 * block.count || crops.count != pads.count) return NULL;
  window.rule = TAUTO_PAD_EXPLICIT;
  for (int axis = 0; axis < window.rank; axis++)
    if (window.stride[axis] != 1) return NULL;
  for (int64_t i = 0; i < block.count; i++) {
    int64_t axis = i + 1 - tauto_layout_first_spatial(window.layout);
    const tauto_dim *padded = pads.at + 2 * i, *cropped = crops.at + 2 * i;
    if (axis < 0 || axis >= window.rank) { /* the channels */
      if (block.at[i] != 1 || !tauto_dim_is(padded[0], 0) || !tauto_dim_is(padded[1], 0) ||
          !tauto_dim_is(cropped[0], 0) || !tauto_dim_is(cropped[1], 0))
        return NULL;
      continue;
    }
    tauto_symbols *symbols = rewrite->builder.graph->symbols;
    tauto_dim begin = tauto_dim_sub(symbols, padded[0], cropped[0]),
              end = tauto_dim_sub(symbols, padded[1], cropped[1]);
    if (begin.sum || end.sum || !tauto_mul(window.dilation[axis], block.at[i], &window.dilation[axis])) return NULL;
    window.begin[axis] = begin.constant;
    window.end[axis] = end.constant;
  }
  return has_finite_weights(conv) ? tauto_emit_window(&rewrite->builder, conv, &window, spread->in[0], conv->in[1])
                                  : NULL;
}

/* Conv(x * scale). A shift would not reach the padding, and would cost digits where it cancels the input's mean. */
static tauto_value *scale_into_weights(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *product = tauto_producer_if(node->in[0], &tauto_op_mul);
  tauto_linear layer;
  if (!product || !tauto_only_reader(node->in[0]) || !tauto_linear_of(node->out[0], &layer)) return NULL;
  int side = product->in[0]->constant != NULL;
  tauto_value *x = product->in[side], *scale = product->in[!side];
  if (x->type.rank < 0 || !tauto_is_per_channel(scale, &x->type, layer.channel_axis) ||
      !tauto_may_round_anew(&layer, node->out[0]))
    return NULL;
  const tauto_tensor *old = layer.weights->constant;
  double peak = tauto_peak_of(old, 0, old->count);
  for (int64_t i = 0; i < scale->constant->count; i++) {
    double size = fabs(tauto_get_real(scale->constant, i));
    if (!(size > 0x1p-32 && size < 0x1p32) || !tauto_may_scale(peak, size)) return NULL;
  }
  tauto_value *scaled = tauto_const_new(&rewrite->builder, old->dtype, old->rank, old->dims);
  int64_t taps = tauto_product(old->dims + 2, old->rank - 2), depth = old->dims[1];
  int64_t per_group = old->count / ((const tauto_window *)node->attrs)->groups;
  for (int64_t at = 0; scaled && at < old->count; at++)
    tauto_set_real(scaled->constant, at,
                   tauto_get_real(old, at) * tauto_channel_value(scale, at / per_group * depth + at / taps % depth));
  return tauto_emit_window(&rewrite->builder, node, node->attrs, x, scaled);
}

const tauto_rule tauto_window_rules[] = {
    {.name = "merge-padding", .root = NULL, .exact = true, .apply = merge_padding},
    {.name = "drop-unit-axis", .root = NULL, .exact = true, .apply = drop_unit_axis},
    {.name = "recognize-dilation", .root = &tauto_op_batch_to_space, .exact = true, .apply = recognize_dilation},
    {.name = "scale-into-weights", .root = &tauto_op_conv, .exact = false, .apply = scale_into_weights},
    {0}};
