/* Resizing and averaging mix pixels with weights that sum to one, and a pointwise layer mixes channels. The two
 * commute, so the layer can run where there are fewer pixels. */
#include "passes/algebra/algebra.h"
#include "passes/algebra/layers.h"
#include "passes/analysis/elementwise.h"
#include "passes/simplify/simplify.h"

enum {
  MOST_PARTS = 8,
  MOST_READERS = 2, /* each repeats the resizing */
  /* Resizing one more channel costs about as much as this many multiply-adds of a layer. */
  RESIZING_COST = 32,
  /* A transposed convolution has more weights, and its tiles overhang more. On a smaller image that outweighs the rest.
   */
  LEAST_PIXELS = 512,
  MOST_REPEATS = 4
};

/* ---- Enlarging ---- */

/* The Resize that makes `y` for its one reader, if it at least doubles the pixels and leaves the channels alone. */
static const tauto_node *enlargement_of(const tauto_value *y) {
  const tauto_node *node = tauto_producer_if(y, &tauto_op_resize);
  double scales[TAUTO_MAX_RANK], growth = 1;
  if (!node || !tauto_only_reader(y) || !tauto_resize_scales(y->graph->symbols, node, scales)) return NULL;
  const tauto_resize_attrs *attrs = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  int last = x->rank - 1;
  if (attrs->coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE ||
      attrs->keep_aspect_ratio_policy != TAUTO_STRETCH || last < 0 || scales[last] != 1 ||
      !tauto_dim_is_fixed(x->dims[last]))
    return NULL;
  for (int i = 0; i < attrs->axes.count; i++)
    if (tauto_axis_of(attrs->axes.at[i], x->rank) == last) return NULL;
  for (int axis = 0; axis < last; axis++) {
    bool fixed = tauto_dim_is_fixed(x->dims[axis]) && tauto_dim_is_fixed(y->type.dims[axis]) && x->dims[axis].constant;
    growth *= fixed ? (double)y->type.dims[axis].constant / (double)x->dims[axis].constant : scales[axis];
  }
  return growth >= 2 ? node : NULL;
}

/* The same Resize of a tensor that may have other channels. */
static tauto_value *resized(tauto_builder *b, const tauto_node *resize, tauto_value *x) {
  tauto_value *in[] = {x, tauto_node_input(resize, TAUTO_RESIZE_ROI), tauto_node_input(resize, TAUTO_RESIZE_SCALES),
                       tauto_node_input(resize, TAUTO_RESIZE_SIZES)};
  if (x && tauto_resize_input(resize, TAUTO_RESIZE_SIZES) && !((const tauto_resize_attrs *)resize->attrs)->axes.count) {
    int last = x->type.rank - 1;
    tauto_ints others = tauto_ints_range(last);
    tauto_value *pixels = tauto_emit_pick(b, tauto_emit_int64(b, in[TAUTO_RESIZE_SIZES]), &others);
    in[TAUTO_RESIZE_SIZES] = EMIT_AXIS(b, concat, 0, pixels, CONST_INTS(b, x->type.dims[last].constant));
  }
  tauto_builder_name_as(b, resize);
  return tauto_emit_list(b, resize->op, resize->attrs, in, TAUTO_COUNT(in));
}

/* Whether a Resize repeats each pixel a whole number of times along each axis, and how often. */
static bool repeats_pixels(const tauto_node *resize, double *repeats) {
  const tauto_resize_attrs *attrs = resize->attrs;
  int mode = attrs->coordinate_transformation_mode, rounding = attrs->nearest_mode;
  bool from_corner = mode == TAUTO_ASYMMETRIC || mode == TAUTO_HALF_PIXEL_FOR_NN;
  bool from_centre = mode == TAUTO_HALF_PIXEL || mode == TAUTO_PYTORCH_HALF_PIXEL;
  bool to_nearest = rounding == TAUTO_ROUND_PREFER_FLOOR || rounding == TAUTO_ROUND_PREFER_CEIL;
  if (attrs->mode != TAUTO_NEAREST ||
      !((from_corner && rounding == TAUTO_ROUND_FLOOR) || (from_centre && to_nearest)) ||
      !tauto_resize_scales(resize->out[0]->graph->symbols, resize, repeats))
    return false;
  for (int axis = 0; axis < resize->in[0]->type.rank; axis++)
    if (repeats[axis] < 1 || repeats[axis] > MOST_REPEATS) return false;
  return repeats[0] == 1;
}

/* Gives the transposed convolution that equals a convolution of repeated pixels, if there is one. */
static bool transposed_window(const tauto_node *conv, const tauto_node *resize, tauto_window *transposed) {
  const tauto_window *window = conv->attrs;
  double repeats[TAUTO_MAX_RANK];
  if (!repeats_pixels(resize, repeats)) return false;
  *transposed = tauto_window_new(window->rank, TAUTO_CHANNELS_LAST);
  transposed->transposed = true;
  for (int axis = 0; axis < window->rank; axis++) {
    tauto_extent extent =
        tauto_window_extent(conv->out[0]->graph->symbols, window, axis, tauto_window_input_size(conv, axis));
    int64_t reach = window->kernel[axis] - 1;
    if (window->stride[axis] != 1 || window->dilation[axis] != 1 || !tauto_dim_is_fixed(extent.begin) ||
        !tauto_dim_is_fixed(extent.end) || extent.begin.constant + extent.end.constant != reach ||
        tauto_min(extent.begin.constant, extent.end.constant) < 0)
      return false;
    transposed->stride[axis] = (int64_t)repeats[axis + 1];
    transposed->kernel[axis] = reach + transposed->stride[axis];
    transposed->begin[axis] = reach - extent.begin.constant;
    transposed->end[axis] = reach - extent.end.constant;
  }
  return true;
}

/* Each weight of the transposed convolution is the sum of the taps that fall on copies of one pixel. */
static tauto_value *transposed_weights(tauto_builder *b, const tauto_tensor *old, const tauto_window *window) {
  int64_t dims[TAUTO_MAX_RANK] = {old->dims[1], old->dims[0]}, steps[TAUTO_SPATIAL];
  memcpy(dims + 2, window->kernel, (size_t)window->rank * sizeof *dims);
  tauto_value *weights = tauto_const_new(b, TAUTO_FLOAT32, old->rank, dims);
  int64_t taps = tauto_product(old->dims + 2, window->rank), new_taps = tauto_product(dims + 2, window->rank);
  int64_t copies = tauto_product(window->stride, window->rank), tap[TAUTO_SPATIAL] = {0}, copy[TAUTO_SPATIAL] = {0};
  int64_t *targets = tauto_builder_need(b, tauto_alloc((size_t)(taps * copies), sizeof *targets));
  double *sums = tauto_builder_need(b, tauto_alloc((size_t)new_taps, sizeof *sums));
  tauto_dense_strides(dims + 2, window->rank, steps);
  for (int64_t i = 0; b->status == TAUTO_OK && i < taps; i++, tauto_next_index(tap, old->dims + 2, window->rank))
    for (int64_t k = 0; k < copies; k++, tauto_next_index(copy, window->stride, window->rank))
      for (int axis = 0; axis < window->rank; axis++)
        targets[i * copies + k] += (old->dims[2 + axis] - 1 - tap[axis] + copy[axis]) * steps[axis];
  for (int64_t pair = 0; weights && targets && sums && pair < dims[0] * dims[1]; pair++) {
    const float *from = (const float *)old->data + pair * taps;
    float *to = (float *)weights->constant->data + (pair % dims[0] * dims[1] + pair / dims[0]) * new_taps;
    memset(sums, 0, (size_t)new_taps * sizeof *sums);
    for (int64_t i = 0; i < taps; i++)
      for (int64_t k = 0; k < copies; k++) sums[targets[i * copies + k]] += from[i];
    for (int64_t i = 0; i < new_taps; i++) to[i] = (float)sums[i];
  }
  tauto_free(targets);
  tauto_free(sums);
  return weights;
}

static bool has_few_pixels(const tauto_value *image) {
  tauto_dim pixels = tauto_dim_product(image->graph->symbols, image->type.dims + 1, image->type.rank - 2);
  return tauto_dim_is_fixed(pixels) && pixels.constant < LEAST_PIXELS;
}

/* The Resize that a part of a layer's input comes from, if the layer had better read the pixels before it. */
static const tauto_node *worth_skipping(const tauto_linear *layer, const tauto_value *part) {
  const tauto_node *resize = enlargement_of(part);
  if (!resize) return NULL;
  int64_t depth = part->type.dims[part->type.rank - 1].constant;
  tauto_window window;
  if (!tauto_is_pointwise(layer))
    return depth >= RESIZING_COST && !has_few_pixels(resize->in[0]) && transposed_window(layer->node, resize, &window)
               ? resize
               : NULL;
  return depth >= RESIZING_COST || (part == layer->node->in[0] && depth >= layer->channels) ? resize : NULL;
}

static tauto_value *apply_before(tauto_builder *b, const tauto_linear *layer, const tauto_node *resize) {
  if (tauto_is_pointwise(layer)) return resized(b, resize, tauto_linear_emit(b, layer, resize->in[0]));
  tauto_window window;
  transposed_window(layer->node, resize, &window);
  tauto_value *weights = transposed_weights(b, layer->weights->constant, &window);
  return EMIT_ATTRS(b, conv_transpose, &window, resize->in[0], weights, layer->bias);
}

/* The tensors whose channels make up a layer's input. */
typedef struct {
  int count;
  tauto_value *const *at;
} input_parts;

/* A Concat is taken apart only if all its readers are layers that may do without it. */
static input_parts parts_of(const tauto_linear *layer) {
  const tauto_value *x = layer->node->in[0];
  const tauto_node *concat = tauto_producer_if(x, &tauto_op_concat);
  input_parts whole = {.count = 1, .at = layer->node->in};
  int last = x->type.rank - 1;
  if (!concat || concat->in_count > MOST_PARTS ||
      tauto_axis_of(((const tauto_axis_attrs *)concat->attrs)->axis, x->type.rank) != last)
    return whole;
  int readers = 0;
  TAUTO_EACH_USE(use, x)
    if (use->node->op != layer->node->op || ++readers > MOST_READERS) return whole;
  for (int i = 0; i < concat->in_count; i++) {
    const tauto_type *type = &concat->in[i]->type;
    if (type->rank != x->type.rank || !tauto_dim_is_fixed(type->dims[last]) || type->dims[last].constant == 0)
      return whole;
    /* Where a Concat would refuse sizes that differ, a sum might broadcast them. */
    for (int axis = 0; axis < last; axis++)
      if (!tauto_dim_equal(type->dims[axis], x->type.dims[axis])) return whole;
  }
  return (input_parts){.count = concat->in_count, .at = concat->in};
}

static tauto_value *plus(tauto_builder *b, tauto_value *sum, tauto_value *term) {
  return sum ? EMIT(b, add, term, sum) : term;
}

static tauto_value *joined(tauto_builder *b, tauto_value *const *values, int count, int64_t axis) {
  return count == 1 ? values[0]
                    : tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = axis}, values, count);
}

/* A layer of enlarged parts and others is the sum of a layer for each enlarged one, and of one for the rest. */
static tauto_value *apply_before_enlarging(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_linear layer;
  if (node->out[0]->rounding_matters || !tauto_is_plain_layer(node->out[0], &layer)) return NULL;
  input_parts parts = parts_of(&layer);
  const tauto_node *resizes[MOST_PARTS];
  int enlarged = 0, others = 0, axis = tauto_input_axis(&layer);
  for (int i = 0; i < parts.count; i++) enlarged += (resizes[i] = worth_skipping(&layer, parts.at[i])) != NULL;
  if (!enlarged || !tauto_may_rearrange(&layer)) return NULL;

  tauto_builder *b = &rewrite->builder;
  tauto_value *sum = NULL, *rest[MOST_PARTS], *rest_weights[MOST_PARTS];
  for (int64_t i = 0, first = 0; i < parts.count; i++) {
    int64_t end = first + parts.at[i]->type.dims[layer.channel_axis].constant;
    tauto_linear part = layer;
    if (parts.count > 1) part.weights = tauto_evaluated(b, tauto_emit_slice(b, layer.weights, axis, first, end));
    if (!part.weights) return NULL;
    first = end;
    if (resizes[i]) {
      if (enlarged < parts.count || sum) part.bias = NULL;
      sum = plus(b, sum, apply_before(b, &part, resizes[i]));
    } else {
      rest[others] = parts.at[i];
      rest_weights[others++] = part.weights;
    }
  }
  if (!others) return sum;
  tauto_builder_name_as(b, layer.node);
  layer.weights = tauto_evaluated(b, joined(b, rest_weights, others, axis));
  return plus(b, sum, tauto_linear_emit(b, &layer, joined(b, rest, others, layer.channel_axis)));
}

/* An activation of repeated pixels is computed once for each, and so stays with the layer that went before the Resize.
 */
static tauto_value *activate_before_enlarging(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *resize = tauto_is_activation(node) ? enlargement_of(node->in[0]) : NULL;
  if (!resize || ((const tauto_resize_attrs *)resize->attrs)->mode != TAUTO_NEAREST ||
      node->out[0]->type.dtype != TAUTO_FLOAT32)
    return NULL;
  return resized(&rewrite->builder, resize, tauto_emit_with_operand(&rewrite->builder, node, 0, resize->in[0]));
}

/* ---- Averaging ---- */

/* Padding that counts would dilute the bias. */
static bool pools_to_fewer(const tauto_node *pool) {
  const tauto_window *window = pool->attrs;
  bool padded = window->rule != TAUTO_PAD_EXPLICIT || window->ceil_mode;
  for (int axis = 0; axis < window->rank; axis++) padded |= window->begin[axis] || window->end[axis];
  return window->layout == TAUTO_CHANNELS_LAST && !padded && tauto_product(window->stride, window->rank) > 1;
}

static bool averages_pixels(const tauto_node *mean, const tauto_linear *layer) {
  unsigned mask;
  if (!tauto_reduced_axes(mean, &mask) || !mask || mask >> layer->channel_axis) return false;
  bool takes_any_rank =
      layer->node->op == &tauto_op_matmul && layer->channel_axis > 1 && (!layer->bias || layer->bias->type.rank <= 1);
  return takes_any_rank || ((const tauto_reduce_attrs *)mean->attrs)->keepdims;
}

static tauto_value *apply_after_averaging(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_linear layer;
  if (node->out[0]->rounding_matters || !tauto_only_reader(node->in[0]) || !tauto_is_plain_layer(node->in[0], &layer) ||
      !tauto_is_pointwise(&layer) ||
      !(node->op == &tauto_op_reduce_mean ? averages_pixels(node, &layer) : pools_to_fewer(node)))
    return NULL;
  if ((layer.channels < RESIZING_COST && layer.channels < tauto_input_channels(&layer)) || !tauto_may_rearrange(&layer))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_value *in[] = {layer.node->in[0], tauto_node_input(node, 1)};
  tauto_value *mean = tauto_emit_list(b, node->op, node->attrs, in, node->in_count);
  return tauto_linear_emit(b, &layer, mean);
}

const tauto_rule tauto_resampling_rules[] = {
    {.name = "apply-before-enlarging", .root = NULL, .exact = false, .apply = apply_before_enlarging},
    {.name = "activate-before-enlarging", .root = NULL, .exact = true, .apply = activate_before_enlarging},
    {.name = "apply-after-pooling", .root = &tauto_op_average_pool, .exact = false, .apply = apply_after_averaging},
    {.name = "apply-after-mean", .root = &tauto_op_reduce_mean, .exact = false, .apply = apply_after_averaging},
    {0}};
