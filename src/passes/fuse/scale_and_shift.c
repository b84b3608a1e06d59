/* Rules that fold a scale or shift of each channel into the convolution or matrix product before it. */
#include <math.h>

#include "passes/analysis/rounding.h"
#include "passes/fuse/fuse.h"

/* `follower` computes y * scale + shift from the layer's output y, with `operand` as its constant. */
typedef struct {
  tauto_linear layer;
  const tauto_node *follower;
  const tauto_value *operand;
} affine;

static bool channel_factors(const affine *a, int64_t channel, double *scale, double *shift) {
  const tauto_op *op = a->follower->op;
  if (op == &tauto_op_batch_norm) return tauto_batch_norm_affine(a->follower, channel, scale, shift);
  double value = tauto_channel_value(a->operand, channel);
  *scale = op == &tauto_op_mul ? value : op == &tauto_op_div ? 1 / value : 1;
  *shift = op == &tauto_op_add ? value : op == &tauto_op_sub ? -value : 0;
  return true;
}

static bool match(const tauto_node *node, affine *a) {
  const tauto_op *op = node->op;
  bool commutes = op == &tauto_op_add || op == &tauto_op_mul;
  if (!commutes && op != &tauto_op_sub && op != &tauto_op_div && op != &tauto_op_batch_norm) return false;
  int side = commutes && node->in[0]->constant;
  const tauto_value *y = node->in[side];
  *a = (affine){.follower = node, .operand = node->in[!side]};
  if (!tauto_only_reader(y) || !tauto_linear_of(y, &a->layer)) return false;
  if (op == &tauto_op_batch_norm ? op->channel_axis(node) != a->layer.channel_axis
                                 : !tauto_is_per_channel(a->operand, &y->type, a->layer.channel_axis))
    return false;
  for (int64_t channel = 0; channel < a->layer.channels; channel++) {
    double scale, shift;
    if (!channel_factors(a, channel, &scale, &shift) || !isfinite((float)scale)) return false;
  }
  return true;
}

/* Weights come in runs that belong to one output channel. */
static int64_t run_length(const tauto_linear *layer) {
  const tauto_tensor *w = layer->weights->constant;
  if (layer->node->op == &tauto_op_conv_transpose) return tauto_product(w->dims + 2, w->rank - 2);
  return layer->node->op == &tauto_op_conv || layer->flipped ? w->count / w->dims[0] : 1;
}

static int64_t channel_of_run(const tauto_linear *layer, int64_t run) {
  if (layer->node->op != &tauto_op_conv_transpose) return run % layer->channels;
  const int64_t *dims = layer->weights->constant->dims; /* [in, out / groups, k...] */
  int64_t groups = layer->channels / dims[1];
  return run / (dims[0] / groups * dims[1]) * dims[1] + run % dims[1];
}

/* Says whether the weights are float32 rows that have one for each channel. Runs of one would take a long time there.
 */
static bool lies_in_rows(const tauto_linear *layer) {
  return layer->weights->type.dtype == TAUTO_FLOAT32 && run_length(layer) == 1 &&
         layer->node->op != &tauto_op_conv_transpose;
}

static float scaled_float(float weight, double scale) {
  float product = (float)(weight * scale);
  return isnan(product) ? NAN : product;
}

/* Multiplies `count` weights from `first` on by scales that lie `step` apart, which is 0 or 1. */
static void scale_weights(const tauto_tensor *old, const tauto_tensor *scaled, int64_t first, int64_t count,
                          const double *scales, int64_t step) {
  if (old->dtype != TAUTO_FLOAT32) {
    for (int64_t i = 0; i < count; i++)
      tauto_set_real(scaled, first + i, tauto_get_real(old, first + i) * scales[i * step]);
    return;
  }
  const float *from = (const float *)old->data + first;
  float *to = (float *)scaled->data + first;
  if (step)
    for (int64_t i = 0; i < count; i++) to[i] = scaled_float(from[i], scales[i]);
  else
    for (int64_t i = 0; i < count; i++) to[i] = scaled_float(from[i], *scales);
}

static tauto_value *scaled_weights(tauto_builder *b, const tauto_linear *layer, const double *scales) {
  const tauto_tensor *old = layer->weights->constant;
  tauto_value *scaled = tauto_const_new(b, old->dtype, old->rank, old->dims);
  if (!scaled) return NULL;
  scaled->name = layer->weights->name;
  bool in_rows = lies_in_rows(layer);
  for (int64_t length = in_rows ? layer->channels : run_length(layer), run = 0; run * length < old->count; run++)
    scale_weights(old, scaled->constant, run * length, length, in_rows ? scales : scales + channel_of_run(layer, run),
                  in_rows);
  return scaled;
}

/* Raises each channel's entry to the largest magnitude among its weights. */
static void find_peaks(const tauto_linear *layer, double *peaks) {
  const tauto_tensor *weights = layer->weights->constant;
  if (lies_in_rows(layer)) {
    for (const float *row = weights->data, *end = row + weights->count; row < end; row += layer->channels)
      for (int64_t channel = 0; channel < layer->channels; channel++)
        peaks[channel] = fabsf(row[channel]) > peaks[channel] ? fabsf(row[channel]) : peaks[channel];
    return;
  }
  for (int64_t length = run_length(layer), run = 0; run * length < weights->count; run++) {
    double *peak = &peaks[channel_of_run(layer, run)], own = tauto_peak_of(weights, run * length, length);
    if (own > *peak) *peak = own;
  }
}

/* Whether the new weights and bias keep their range, and no addition that rounds the sums coarsely is lost. */
static bool keeps_meaning(const affine *a, double *peaks) {
  const tauto_linear *layer = &a->layer;
  double scale, shift, largest = 0;
  find_peaks(layer, peaks);
  for (int64_t channel = 0; channel < layer->channels; channel++) {
    channel_factors(a, channel, &scale, &shift);
    largest = fmax(largest, peaks[channel] * fabs(scale));
  }
  /* Training leaves some channels of a BatchNormalization next to nothing, and its shift is no means of rounding. */
  bool normalizes = a->follower->op == &tauto_op_batch_norm;
  for (int64_t channel = 0; channel < layer->channels; channel++) {
    channel_factors(a, channel, &scale, &shift);
    double bias = layer->bias ? tauto_channel_value(layer->bias, channel) * scale : 0;
    bool dead = normalizes && fabs(scale) < 1 && largest > 0x1p-40;
    if ((!dead && !tauto_may_scale(peaks[channel], scale)) || !isfinite((float)(bias + shift))) return false;
    if (bias != 0 && (tauto_shift_rounds(largest, bias) || (!normalizes && tauto_shift_rounds(largest, shift))))
      return false;
  }
  return true;
}

static tauto_value *fold(tauto_builder *b, affine a) {
  tauto_linear *layer = &a.layer;
  double *scales = tauto_alloc(2 * (size_t)layer->channels, sizeof *scales);
  if (!scales) return tauto_builder_fail(b, TAUTO_NO_MEMORY, "out of memory");
  double *bias = scales + layer->channels;
  bool scaled = false, shifted = layer->bias;
  for (int64_t channel = 0; channel < layer->channels; channel++) {
    channel_factors(&a, channel, &scales[channel], &bias[channel]);
    if (layer->bias) bias[channel] += tauto_channel_value(layer->bias, channel) * scales[channel];
    scaled |= scales[channel] != 1;
    shifted |= bias[channel] != 0;
  }
  if (scaled) layer->weights = scaled_weights(b, layer, scales);
  if (shifted) layer->bias = tauto_const_reals(b, layer->node->out[0]->type.dtype, bias, (int)layer->channels);
  tauto_free(scales);
  return tauto_linear_emit(b, layer, layer->node->in[0]);
}

static bool adds_first_bias(const affine *a) {
  return !a->layer.bias && (a->follower->op == &tauto_op_add || a->follower->op == &tauto_op_sub);
}

/* Exact, since a layer adds its bias last. A MatMul of more than a matrix has no place for one. */
static tauto_value *fuse_bias(tauto_rewrite *rewrite, const tauto_node *node) {
  affine a;
  if (!match(node, &a) || !adds_first_bias(&a)) return NULL;
  if (a.layer.node->op == &tauto_op_matmul && node->out[0]->type.rank != 2) return NULL;
  return fold(&rewrite->builder, a);
}

/* The same for a convolution whose weights are no constant, such as quantised ones. */
static tauto_value *fuse_bias_beside_weights(tauto_rewrite *rewrite, const tauto_node *node) {
  int side = node->in[0]->constant != NULL;
  const tauto_node *conv = node->in[side]->producer;
  if (!conv || !tauto_is_convolution(conv->op) || conv->in[1]->constant || tauto_node_input(conv, 2) ||
      !tauto_only_reader(node->in[side]))
    return NULL;
  const tauto_type *y = &node->in[side]->type;
  int axis = tauto_window_channel_axis(conv);
  tauto_value *bias = node->in[!side];
  if (y->dtype != TAUTO_FLOAT32 || !tauto_is_per_channel(bias, y, axis) ||
      !tauto_dim_is(y->dims[axis], bias->constant->count))
    return NULL;
  bias = tauto_emit_reshape(&rewrite->builder, bias, &bias->constant->count, 1);
  return tauto_linear_emit(&rewrite->builder, &(tauto_linear){.node = conv, .weights = conv->in[1], .bias = bias},
                           conv->in[0]);
}

static tauto_value *fuse_affine(tauto_rewrite *rewrite, const tauto_node *node) {
  affine a;
  if (!match(node, &a) || adds_first_bias(&a) || !tauto_may_round_anew(&a.layer, node->out[0])) return NULL;
  double *peaks = tauto_alloc((size_t)a.layer.channels, sizeof *peaks);
  if (!peaks) return tauto_builder_fail(&rewrite->builder, TAUTO_NO_MEMORY, "out of memory");
  bool safe = keeps_meaning(&a, peaks);
  tauto_free(peaks);
  return safe ? fold(&rewrite->builder, a) : NULL;
}

const tauto_rule tauto_scale_and_shift_rules[] = {
    {.name = "fuse-bias", .root = NULL, .exact = true, .apply = fuse_bias},
    {.name = "fuse-bias-beside-weights", .root = &tauto_op_add, .exact = true, .apply = fuse_bias_beside_weights},
    {.name = "fuse-scale-and-shift", .root = NULL, .exact = false, .apply = fuse_affine},
    {0}};
