/* The families of convolutions. */
#include <math.h>

#include "families.h"

/* Joins one or two more inputs to `x`, and counts their channels in. */
static tauto_value *join_more(sample *s, const tauto_window *w, tauto_value *x, int64_t *channels) {
  tauto_value *parts[3] = {x};
  tauto_tensor shape = s->inputs[0];
  int axis = tauto_layout_channel_axis(w->layout, w->rank + 2), count = (int)sample_pick(s, 2, 3);
  for (int i = 1; i < count; i++) {
    *channels += shape.dims[axis] = channel_counts[sample_pick(s, 0, 10)];
    parts[i] = sample_input(s, shape.rank, shape.dims);
  }
  return tauto_emit_list(&s->builder, &tauto_op_concat, &(tauto_axis_attrs){.axis = axis}, parts, count);
}

static tauto_value *filter(sample *s, tauto_window w, tauto_value *x, int64_t depth, int64_t width) {
  int64_t taps = tauto_product(w.kernel, w.rank), filters = width * w.groups;
  int64_t dims[] = {w.transposed ? depth * w.groups : filters, w.transposed ? width : depth, w.kernel[0], w.kernel[1],
                    w.kernel[2]};
  /* Errors are measured against the outputs, so the sums must not far exceed what a tanh leaves of them. */
  tauto_value *weights = sample_weights(s, w.rank + 2, dims, (s->roomy ? 0.5 : 1) / sqrt((double)(taps * depth)));
  tauto_value *bias = chance(s, 4) ? NULL : sample_weights(s, 1, &filters, 1);
  const tauto_op *op = w.transposed ? &tauto_op_conv_transpose : &tauto_op_conv;
  tauto_value *y = add_residual(s, tauto_emit_list(&s->builder, op, &w, (tauto_value *[]){x, weights, bias}, 3));
  if (!chance(s, 6)) return activate(s, y);
  int64_t per_channel[] = {filters, 1, 1, 1};
  tauto_value *slopes = sample_weights(s, w.layout == TAUTO_CHANNELS_FIRST ? w.rank + 1 : 1, per_channel, 1);
  return EMIT(&s->builder, prelu, y, slopes);
}

static tauto_value *convolve(sample *s, tauto_window w, int64_t depth, int64_t width, double products) {
  int64_t taps = tauto_product(w.kernel, w.rank), filters = width * w.groups;
  if (chance(s, 10)) products *= 15; /* now and then enough for many boxes */
  tauto_value *x = random_image(s, &w, depth * w.groups, fmin(products / (double)(taps * depth * filters), 2e4));
  if (w.groups == 1 && chance(s, 4)) x = join_more(s, &w, x, &depth);
  return filter(s, w, x, depth, width);
}

static tauto_value *grouped(sample *s, bool transposed) {
  tauto_window w = random_window(s, transposed);
  w.groups = chance(s, 4) ? sample_pick(s, 2, 3) : 1;
  int64_t depth = ONE_OF(s, channel_counts);
  return convolve(s, w, depth, ONE_OF(s, channel_counts), 2e5);
}

static tauto_value *convolution(sample *s) { return grouped(s, false); }
static tauto_value *transposed_convolution(sample *s) { return grouped(s, true); }

static tauto_value *depthwise(sample *s) {
  tauto_window w = random_window(s, chance(s, 4));
  w.groups = ONE_OF(s, channel_counts) + 1;
  if (w.rank == 1 && chance(s, 4)) w.kernel[0] = 300; /* more than one partial sum */
  if (w.rank == 2 && !w.transposed && chance(s, 2)) { /* every length of line, with the strides that share inputs */
    w.kernel[1] = chance(s, 3) ? 7 : sample_pick(s, 2, 18);
    w.kernel[0] = w.kernel[1] > 15 ? 17 : w.kernel[0];
    w.stride[1] = sample_pick(s, 1, 2);
    w.dilation[1] = chance(s, 4) ? 2 : 1;
  }
  return convolve(s, w, 1, chance(s, 4) ? sample_pick(s, 2, 3) : 1, 2e5);
}

/* Groups of a few channels, of which a vector holds several. A third follow a pointwise convolution. */
static tauto_value *narrow_groups(sample *s) {
  tauto_window w = random_window(s, false);
  int64_t depth = (int64_t)1 << (chance(s, 2) ? 1 : sample_pick(s, 2, 3)) /* NEON has only the first */;
  w.groups = sample_pick(s, 2, 80 / depth);
  if (depth > 2 && chance(s, 2)) { /* these share their inputs */
    w.kernel[w.rank - 1] = 3;
    w.stride[w.rank - 1] = sample_pick(s, 1, 2);
  }
  if (!chance(s, 3)) return convolve(s, w, depth, depth, 2e5);
  tauto_value *x = random_image(s, &w, 5, 100 / (double)tauto_product(w.stride, w.rank));
  return filter(s, w, filter(s, tauto_window_new(w.rank, w.layout), x, 5, depth * w.groups), depth, depth);
}

/* Windows that are about as wide as the image, so that most taps are padding and some outputs meet nothing else. */
static tauto_value *mostly_padding(sample *s) {
  tauto_window w = random_window(s, false);
  w.rule = TAUTO_PAD_EXPLICIT;
  for (int axis = 0; axis < w.rank; axis++) {
    w.stride[axis] = chance(s, 4) ? 2 : 1;
    w.kernel[axis] = sample_pick(s, 2, 6 - w.rank);
    w.dilation[axis] = sample_pick(s, 1, 14 / w.rank);
    w.begin[axis] = tauto_window_span(&w, axis) / 2 + sample_pick(s, 0, 1);
    w.end[axis] = sample_pick(s, 0, tauto_window_span(&w, axis) / 2 + 2);
  }
  w.groups = chance(s, 4) ? 2 : 1;
  int64_t depth = chance(s, 6) ? 300 : channel_counts[sample_pick(s, 8, CHANNEL_COUNTS - 1)];
  return convolve(s, w, depth, ONE_OF(s, channel_counts), 1e5);
}

/* The weights are an input, which is poisoned like any other, and so may the bias be. */
static tauto_value *computed_weights(sample *s) {
  tauto_window w = random_window(s, chance(s, 3));
  w.groups = chance(s, 2) ? sample_pick(s, 2, 9) : 1;
  int64_t depth = w.groups > 1 ? sample_pick(s, 1, 4) : ONE_OF(s, channel_counts);
  int64_t width = w.groups > 1 ? sample_pick(s, 1, 4) : ONE_OF(s, channel_counts);
  int64_t taps = tauto_product(w.kernel, w.rank), filters = width * w.groups;
  tauto_value *x = random_image(s, &w, depth * w.groups, fmin(1e5 / (double)(taps * depth * filters), 2e3));
  int64_t dims[] = {w.transposed ? depth * w.groups : filters, w.transposed ? width : depth, w.kernel[0], w.kernel[1],
                    w.kernel[2]};
  s->batched = false; /* the first axes of these two are no batch */
  tauto_value *weights = chance(s, 6) ? sample_weights(s, w.rank + 2, dims, 1) : sample_input(s, w.rank + 2, dims);
  tauto_value *bias = chance(s, 3) ? NULL : sample_input(s, 1, &filters);
  s->batched = true;
  const tauto_op *op = w.transposed ? &tauto_op_conv_transpose : &tauto_op_conv;
  tauto_value *y = add_residual(s, tauto_emit_list(&s->builder, op, &w, (tauto_value *[]){x, weights, bias}, 3));
  s->batched = false;
  return chance(s, 2) ? y : EMIT(&s->builder, relu, y);
}

static tauto_value *expansion(sample *s) {
  tauto_window w = random_window(s, false);
  w.layout = TAUTO_CHANNELS_LAST;
  w.groups = ONE_OF(s, channel_counts) + 1;
  int64_t depth = enough_to_round(s, ONE_OF(s, channel_counts));
  tauto_value *x =
      random_image(s, &w, depth, (chance(s, 8) ? 1e5 : 4e3) / (double)(w.groups * tauto_product(w.stride, w.rank)));
  return filter(s, w, filter(s, tauto_window_new(w.rank, w.layout), x, depth, w.groups), 1, 1);
}

/* A new input that has the shape of `x`, but for its channels and, if `one_pixel`, its spatial axes. */
static tauto_value *input_like(sample *s, const tauto_window *w, int64_t channels, bool one_pixel) {
  tauto_tensor shape = s->inputs[0];
  for (int axis = 1; one_pixel && axis < shape.rank; axis++) shape.dims[axis] = 1;
  shape.dims[tauto_layout_channel_axis(w->layout, shape.rank)] = channels;
  return sample_input(s, shape.rank, shape.dims);
}

/* `count` channels from somewhere among the `total` of `x`. */
static tauto_value *some_channels(sample *s, const tauto_window *w, tauto_value *x, int64_t total, int64_t count) {
  int64_t first = sample_pick(s, 0, total - count);
  return tauto_emit_slice(&s->builder, x, tauto_layout_channel_axis(w->layout, w->rank + 2), first, first + count);
}

/* Slices of the first input, whose `total` channels cover the `depth`, within Concats within Concats. */
static tauto_value *rejoin(sample *s, const tauto_window *w, tauto_value *x, int64_t total, int64_t depth) {
  bool singly = total > 80 && total < 90; /* into more parts than a step can read */
  if (depth == 1 || (!singly && chance(s, 4))) return some_channels(s, w, x, total, depth);
  int64_t last = singly ? 1 : sample_pick(s, 1, tauto_min(depth - 1, 20));
  tauto_value *before = rejoin(s, w, x, total, depth - last), *after = some_channels(s, w, x, total, last);
  return EMIT_AXIS(&s->builder, concat, tauto_layout_channel_axis(w->layout, w->rank + 2), before, after);
}

static tauto_value *sliced(sample *s) {
  tauto_window w = random_window(s, chance(s, 6));
  w.layout = TAUTO_CHANNELS_LAST;
  int64_t depth = ONE_OF(s, channel_counts), width = ONE_OF(s, channel_counts);
  w.groups = chance(s, 3) ? sample_pick(s, 2, 9) : 1;
  if (w.groups > 1 && chance(s, 2)) depth = width = 1;
  for (int axis = 0; (s->roomy = w.groups == 1 && !w.transposed && width > 30) && axis < w.rank; axis++) {
    w.kernel[axis] = 3; /* for Winograd's algorithm */
    w.stride[axis] = w.dilation[axis] = 1;
  }
  int64_t total = depth * w.groups + sample_pick(s, 0, 20);
  tauto_value *x = random_image(s, &w, total, s->roomy ? 100 : 30);
  return filter(s, w, rejoin(s, &w, x, total, depth * w.groups), depth, width);
}

/* One number, or one for each channel, which is constant or differs between the samples. */
static tauto_value *channel_numbers(sample *s, const tauto_window *w, int64_t channels) {
  if (chance(s, 3)) return input_like(s, w, channels, true);
  return chance(s, 4) ? sample_weights(s, 0, NULL, 1) : sample_weights(s, 1, &channels, 1);
}

static tauto_value *prologue(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_window w = chance(s, 2) ? random_window(s, chance(s, 6)) : tauto_window_new(2, TAUTO_CHANNELS_LAST);
  w.layout = TAUTO_CHANNELS_LAST;
  int64_t depth = chance(s, 30) && tauto_product(w.kernel, w.rank) == 1 ? 2100 : ONE_OF(s, channel_counts);
  int64_t total = depth + sample_pick(s, 0, 20);
  tauto_value *whole = random_image(
      s, &w, total, 2e4 / (double)(depth * tauto_product(w.kernel, w.rank) * tauto_product(w.stride, w.rank)));
  tauto_value *x = rejoin(s, &w, whole, total, depth);
  if (chance(s, 3)) {
    tauto_value *gate = activate(s, some_channels(s, &w, whole, total, depth));
    x = activate(s, x);
    x = EMIT(b, mul, x, gate);
  } else if (!chance(s, 4)) {
    x = EMIT(b, mul, x, channel_numbers(s, &w, depth));
  }
  if (chance(s, 2)) x = EMIT(b, add, channel_numbers(s, &w, depth), x);
  x = activate(s, x);
  return filter(s, w, x, depth, channel_counts[sample_pick(s, 6, CHANNEL_COUNTS - 1)]);
}

static tauto_value *narrow(sample *s) {
  tauto_window w = random_window(s, chance(s, 2));
  for (int axis = 0; axis < w.rank && !w.transposed; axis++) w.stride[axis] = 1;
  w.groups = chance(s, 4) ? sample_pick(s, 2, 3) : 1;
  int64_t depth = ONE_OF(s, channel_counts);
  s->roomy = true;
  return convolve(s, w, depth, sample_pick(s, 1, chance(s, 3) ? 8 : 2), 1e5);
}

/* Clears some blocks of pixels, and damps others to about where a tile that reaches into them becomes uneven. */
static void damp_blocks(const tauto_tensor *image, tauto_layout layout, uint64_t seed) {
  static const double factors[] = {1, 1, 1, 1, 1.0 / 7, 1.0 / 8, 1.0 / 9, 0};
  int64_t at[TAUTO_MAX_RANK] = {0}, side = 2 + (int64_t)(seed % 8);
  for (int64_t i = 0; i < image->count; i++, tauto_next_index(at, image->dims, image->rank)) {
    uint64_t block = seed;
    for (int axis = 0; axis < image->rank; axis++)
      if (axis != tauto_layout_channel_axis(layout, image->rank)) block = block * 1000 + (uint64_t)(at[axis] / side);
    ((float *)image->data)[i] *= (float)factors[tauto_random_bits(&block) % TAUTO_COUNT(factors)];
  }
}

/* Windows that come down to a few taps at stride one, on images large enough for Winograd's algorithm to pay. */
static tauto_value *winograd(sample *s) {
  tauto_window w = random_window(s, chance(s, 3));
  int64_t taps = chance(s, 2) || w.rank == 3 ? 3 : sample_pick(s, 2, 5);
  for (int axis = 0; axis < w.rank; axis++) {
    w.stride[axis] = chance(s, w.rank == 3 ? 8 : 3) ? 2 : 1;
    w.dilation[axis] = w.stride[axis] == 1 && chance(s, 4) ? sample_pick(s, 2, 3) : 1;
    w.kernel[axis] = (axis == 0 && w.rank == 3 && chance(s, 3) ? 1 : taps) * w.stride[axis];
    w.kernel[axis] -= sample_pick(s, 0, w.stride[axis] - 1);
    w.output_padding[axis] %= w.stride[axis];
    w.begin[axis] = tauto_min(w.begin[axis], w.kernel[axis] / 2);
    w.end[axis] = tauto_min(w.end[axis], (w.kernel[axis] - 1) / 2);
  }
  int64_t depth = channel_counts[sample_pick(s, 2, TAUTO_COUNT(channel_counts) - 1)];
  int64_t width = channel_counts[sample_pick(s, 4, CHANNEL_COUNTS - 1)]; /* fewer never get the algorithm */
  s->roomy = true;
  tauto_value *y = convolve(s, w, depth, width, w.rank == 3 ? 8e6 : 2e6);
  if (!chance(s, 2)) return y;
  uint64_t seed = tauto_random_bits(&s->random);
  for (int i = 0; i < s->input_count; i++) damp_blocks(&s->inputs[i], w.layout, seed);
  return y;
}

const family convolution_families[] = {
    {.name = "convolution", .build = convolution, .count = 300},
    {.name = "transposed convolution", .build = transposed_convolution, .count = 300},
    {.name = "depthwise convolution", .build = depthwise, .count = 200},
    {.name = "expanded depthwise convolution", .build = expansion, .count = 150, .kernel = "expanding"},
    {.name = "narrowly grouped convolution", .build = narrow_groups, .count = 100, .kernel = "grouped"},
    {.name = "mostly padded convolution", .build = mostly_padding, .count = 100, .kernel = "regions"},
    {.name = "computed weights of a convolution",
     .build = computed_weights,
     .count = 160,
     .kernel = "packing",
     .stays_on_host = true},
    {.name = "sliced convolution", .build = sliced, .count = 120},
    {.name = "prologue of a convolution", .build = prologue, .count = 150, .kernel = "prologue"},
    {.name = "narrow convolution", .build = narrow, .count = 150, .kernel = "planar"},
    {.name = "Winograd's convolution", .build = winograd, .count = 200, .kernel = "winograd"},
    {0}};
