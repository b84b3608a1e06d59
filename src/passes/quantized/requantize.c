/* A product that gives its sums as floats takes in the quantiser of those, and all that scales or shifts its channels
 * on the way: a float bias, a BatchNormalization, or the factors of QGemm. */
#include <math.h>

#include "passes/quantized/channels.h"
#include "passes/quantized/rules.h"
#include "passes/simplify/simplify.h"

enum { MOST_FOLLOWERS = 8 };

typedef struct {
  const tauto_node *product, *followers[MOST_FOLLOWERS]; /* the last one first */
  int count;
  int64_t channels;
} affine_run;

/* Which input of a node that may scale or shift is the data, or -1 for any other node. */
static int data_position(const tauto_node *node) {
  const tauto_op *op = node->op;
  if (op == &tauto_op_batch_norm) return node->out_count == 1 ? 0 : -1;
  if (op != &tauto_op_add && op != &tauto_op_mul && op != &tauto_op_sub && op != &tauto_op_div) return -1;
  if (tauto_is_stored_number(node->in[1])) return 0;
  return op != &tauto_op_div && tauto_is_stored_number(node->in[0]) ? 1 : -1;
}

static bool find_run(const tauto_value *y, affine_run *run) {
  *run = (affine_run){0};
  while (y->producer && tauto_only_reader(y) && !(y->producer->op->traits & TAUTO_OP_QUANTIZED)) {
    int position = data_position(y->producer);
    if (position < 0 || run->count == MOST_FOLLOWERS) return false;
    run->followers[run->count++] = y->producer;
    y = y->producer->in[position];
  }
  run->product = y->producer;
  if (!run->product || !tauto_only_reader(y) || !tauto_gives_sums(run->product)) return false;
  run->channels = tauto_product_channels(run->product);
  for (int i = 0; i < run->count; i++) {
    const tauto_node *node = run->followers[i];
    if (!run->channels ||
        (node->op == &tauto_op_batch_norm ? node->op->channel_axis(node) != tauto_product_axis(run->product)
                                          : !tauto_runs_along_channels(node->in[!data_position(node)], run->product)))
      return false;
  }
  return true;
}

/* The result is sums * scale + shift. */
typedef struct {
  double scale, shift;
} affine;

static affine affine_of_node(const tauto_node *node, int64_t channel) {
  affine own = {.scale = 1};
  if (node->op == &tauto_op_batch_norm)
    return tauto_batch_norm_affine(node, channel, &own.scale, &own.shift) ? own : (affine){.scale = NAN};
  int position = data_position(node);
  double number = tauto_number_for_channel(node->in[!position], channel);
  if (node->op == &tauto_op_mul || node->op == &tauto_op_div)
    return (affine){.scale = node->op == &tauto_op_mul ? number : 1 / number};
  if (node->op == &tauto_op_add) return (affine){.scale = 1, .shift = number};
  return position ? (affine){.scale = -1, .shift = number} : (affine){.scale = 1, .shift = -number};
}

static affine affine_of_run(const affine_run *run, int64_t channel) {
  affine all = {.scale = 1};
  for (int i = run->count - 1; i >= 0; i--) {
    affine own = affine_of_node(run->followers[i], channel);
    all = (affine){.scale = all.scale * own.scale, .shift = all.shift * own.scale + own.shift};
  }
  return all;
}

/* The weights' scales after the run, or NULL if they cannot stand for it. */
static tauto_value *merged_scales(tauto_rewrite *rewrite, const affine_run *run) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(run->product);
  /* The groups of a transposed convolution share their scales. */
  if (run->product->op == &tauto_op_quantized_conv && attrs->window.transposed && attrs->window.groups > 1) return NULL;
  tauto_value *scales = tauto_const_new(&rewrite->builder, TAUTO_FLOAT32, 1, &run->channels);
  for (int64_t i = 0; scales && i < run->channels; i++) {
    double scale = tauto_weight_scale(attrs, tauto_node_input(run->product, TAUTO_PRODUCT_SCALES), i) *
                   affine_of_run(run, i).scale;
    if (!(fabs(scale) <= tauto_largest_scale)) return NULL;
    tauto_set_real(scales->constant, i, scale);
  }
  return scales;
}

/* The shifts in the result's levels, or NULL if one is too large. */
static tauto_value *shifts_in_levels(tauto_builder *b, const affine_run *run, const tauto_quantized_attrs *attrs) {
  tauto_value *shifts = tauto_const_new(b, TAUTO_FLOAT32, 1, &run->channels);
  for (int64_t i = 0; shifts && i < run->channels; i++) {
    double shift = affine_of_run(run, i).shift / attrs->y.scale;
    if (!(fabs(shift) <= TAUTO_LARGEST_SHIFT)) return NULL;
    tauto_set_real(shifts->constant, i, shift);
  }
  return shifts;
}

/* The bias with the shifts rounded into it, or NULL if int32 cannot hold it. */
static tauto_value *shifted_bias(tauto_builder *b, const affine_run *run, const tauto_quantized_attrs *attrs,
                                 tauto_value *const *in) {
  tauto_value *bias = tauto_const_new(b, TAUTO_INT32, 1, &run->channels);
  for (int64_t i = 0; bias && i < run->channels; i++) {
    double step = attrs->x.scale * tauto_weight_scale(attrs, in[TAUTO_PRODUCT_SCALES], i);
    double sums = nearbyint(affine_of_run(run, i).shift / step);
    if (in[TAUTO_PRODUCT_BIAS]) sums += tauto_number_for_channel(in[TAUTO_PRODUCT_BIAS], i);
    if (!(fabs(sums) <= INT32_MAX)) return NULL;
    tauto_set_real(bias->constant, i, sums);
  }
  return bias;
}

static bool take_in_run(tauto_rewrite *rewrite, const affine_run *run, const tauto_quantized_attrs *attrs,
                        tauto_value **in) {
  bool scaled = false, shifted = false;
  for (int64_t i = 0; run->count && i < run->channels; i++) {
    affine own = affine_of_run(run, i);
    scaled |= own.scale != 1;
    shifted |= own.shift != 0;
  }
  if (scaled && !(in[TAUTO_PRODUCT_SCALES] = merged_scales(rewrite, run))) return false;
  if (!shifted) return true;
  if (tauto_follows_tflite(rewrite)) return (in[TAUTO_PRODUCT_BIAS] = shifted_bias(&rewrite->builder, run, attrs, in));
  return (in[TAUTO_PRODUCT_SHIFTS] = shifts_in_levels(&rewrite->builder, run, attrs));
}

static tauto_value *requantize(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_quantized_attrs result;
  const tauto_value *y = tauto_quantized_source(rewrite, node, &result);
  affine_run run;
  if (!y || !find_run(y, &run)) return NULL;
  tauto_quantized_attrs attrs = *tauto_quantized_of(run.product);
  attrs.to = result.to;
  attrs.y = result.y;
  attrs.low = result.low;
  attrs.high = result.high;
  const tauto_value *weights = run.product->in[TAUTO_PRODUCT_WEIGHTS];
  bool is_dense = weights->constant && weights->type.rank == 2;
  attrs.rescale = tauto_follows_tflite(rewrite) && is_dense ? TAUTO_RESCALE_FLOAT64 : result.rescale;
  tauto_value *in[TAUTO_PRODUCT_INPUTS] = {0};
  memcpy(in, run.product->in, (size_t)run.product->in_count * sizeof(tauto_value *));
  if (!take_in_run(rewrite, &run, &attrs, in)) return NULL;
  tauto_builder_name_as(&rewrite->builder, run.product);
  return tauto_if_accepted(rewrite,
                           tauto_emit_list(&rewrite->builder, run.product->op, &attrs, in, TAUTO_PRODUCT_INPUTS));
}

/* The level that all the scales give a number, if they agree. */
static bool has_one_level(const tauto_node *quantizer, int64_t zero, double real, int64_t *level) {
  const tauto_tensor *scales = quantizer->in[TAUTO_PAIR_SCALE]->constant;
  for (int64_t i = 0; i < scales->count; i++) {
    tauto_quantization grid = {.scale = tauto_get_real(scales, i), .zero = zero};
    int64_t own = tauto_level_of(real, grid, quantizer->out[0]->type.dtype);
    if (i && own != *level) return false;
    *level = own;
  }
  return true;
}

/* A quantiser with a scale for each channel becomes a Div, which a run can take in, and a plain quantiser. */
static tauto_value *divide_by_channel_scales(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_value *y = node->in[0];
  double low = -INFINITY, high = INFINITY;
  if (tauto_follows_tflite(rewrite) || !tauto_only_reader(y)) return NULL;
  if (tauto_is_clamp(y->producer, &low, &high)) y = y->producer->in[0];
  affine_run run;
  tauto_quantization grid;
  int64_t lowest = 0, highest = 0;
  if (!find_run(y, &run) || !tauto_has_channel_scales(node, node->op, tauto_product_axis(run.product), &grid) ||
      !has_one_level(node, grid.zero, low, &lowest) || !has_one_level(node, grid.zero, high, &highest))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_value *scales = tauto_emit_along(b, node->in[TAUTO_PAIR_SCALE], tauto_product_axis(run.product), y->type.rank);
  y = tauto_emit_clip(b, EMIT(b, div, y, tauto_evaluated(b, scales)), (double)(lowest - grid.zero),
                      (double)(highest - grid.zero));
  return EMIT(b, quantize_linear, y, tauto_const_scalar(b, TAUTO_FLOAT32, 1),
              tauto_const_like(b, node->out[0], (double)grid.zero));
}

const tauto_rule tauto_requantize_rules[] = {
    {.name = "requantize-sums", .root = &tauto_op_quantize_linear, .exact = true, .apply = requantize},
    {.name = "divide-by-channel-scales",
     .root = &tauto_op_quantize_linear,
     .exact = true,
     .apply = divide_by_channel_scales},
    {0}};
