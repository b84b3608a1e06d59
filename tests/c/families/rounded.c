/* The families of products once more, in the bfloat16 mode. Their inputs and weights are bfloat16 to begin with, so a
 * single product is as near to float64 as ever. tests/python/engine/test_bfloat16.py pins the rounding itself. */
#include <string.h>

#include <math.h>
#include "families.h"

/* For graphs that compute an operand, which is then rounded. */
static const double one_rounding = 0x1p-6;

static void enter_mode(sample *s) {
  static const tauto_rounding_choice every_layer = {0};
  s->bfloat16 = &every_layer;
  s->extended = true;
}

static tauto_value *in_bfloat16(sample *s, const char *name) {
  enter_mode(s);
  size_t index = 0;
  while (strcmp(family_at(index)->name, name) != 0) index++;
  return family_at(index)->build(s);
}

static tauto_value *with_rounded_operand(sample *s, const char *name) {
  s->tolerance = one_rounding;
  return in_bfloat16(s, name);
}

static tauto_value *convolution(sample *s) {
  static const char *const kinds[] = {"convolution", "transposed convolution", "mostly padded convolution",
                                      "sliced convolution"};
  return in_bfloat16(s, chance(s, 5) ? "mostly padded convolution" : ONE_OF(s, kinds)); /* it always has the depth */
}

static tauto_value *expansion(sample *s) { return in_bfloat16(s, "expanded depthwise convolution"); }
static tauto_value *prologue(sample *s) { return with_rounded_operand(s, "prologue of a convolution"); }
static tauto_value *attention(sample *s) { return with_rounded_operand(s, "attention"); }

static tauto_value *matrix_product(sample *s) {
  return chance(s, 2) ? in_bfloat16(s, "matrix product") : with_rounded_operand(s, "product among copies");
}

/* ---- Tensors that are stored rounded ---- */

/* Returns a convolution of a channels-last image that keeps its size. */
static tauto_value *layer(sample *s, tauto_value *x, int64_t width, int64_t taps) {
  if (!x) return NULL;
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_LAST);
  int64_t depth = x->type.dims[3].constant;
  w.rule = TAUTO_PAD_SAME;
  w.kernel[0] = w.kernel[1] = taps;
  w.dilation[0] = w.dilation[1] = chance(s, 6) ? 5 : 1;
  w.groups = depth % 32 == 0 && width % 2 == 0 && chance(s, 2) ? 2 : 1;
  int64_t dims[] = {width, depth / w.groups, taps, taps};
  tauto_value *weights = sample_weights(s, 4, dims, 1 / sqrt((double)(depth * taps * taps)));
  return EMIT_ATTRS(&s->builder, conv, &w, x, weights, sample_weights(s, 1, &width, 1));
}

static tauto_value *depthwise(sample *s, tauto_value *x, int64_t depth) {
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_LAST);
  w.rule = TAUTO_PAD_SAME;
  w.kernel[0] = w.kernel[1] = 3;
  w.groups = chance(s, 3) ? depth / 2 : depth;
  int64_t width = chance(s, 4) ? 4 * depth : depth;
  return EMIT_ATTRS(&s->builder, conv, &w, x, sample_weights(s, 4, (int64_t[]){width, depth / w.groups, 3, 3}, 0.3));
}

/* Some activation, without which the engine would merge two layers. */
static tauto_value *bend(sample *s, tauto_value *x) {
  tauto_value *y = chance(s, 3) ? activate(s, x) : x;
  return y == x ? EMIT(&s->builder, relu, x) : y;
}

/* Pools an image, and brings it back to its size. */
static tauto_value *down_and_up(sample *s, tauto_value *x, int64_t depth) {
  tauto_window w = tauto_window_new(2, TAUTO_CHANNELS_LAST);
  w.rule = TAUTO_PAD_SAME;
  w.kernel[0] = w.kernel[1] = sample_pick(s, 2, 3);
  w.stride[0] = w.stride[1] = 2;
  x = EMIT_ATTRS(&s->builder, max_pool, &w, x);
  w.transposed = true;
  tauto_value *weights = sample_weights(s, 4, (int64_t[]){depth, 20, w.kernel[0], w.kernel[1]}, 0.1);
  return EMIT_ATTRS(&s->builder, conv_transpose, &w, x, weights);
}

/* One level of a U-Net. Only the kernels whose inputs have 16 bits store its tensors so, and the others must agree. */
static tauto_value *network(sample *s) {
  static const int64_t widths[] = {16, 18, 20, 32, 48, 64};
  tauto_builder *b = &s->builder;
  enter_mode(s);
  s->tolerance = one_rounding;
  s->batched = true;
  bool is_large = chance(s, 5), has_planes = chance(s, 3);
  int64_t batch = sample_pick(s, 1, 2), height = is_large ? 32 : 2 * sample_pick(s, 1, 4);
  int64_t length = is_large ? 66 : 2 * sample_pick(s, 1, 11),
          depth = is_large ? 3 : sample_pick(s, 1, has_planes ? 4 : 24);
  int64_t width = is_large ? 16 + 4 * sample_pick(s, 0, 1) : ONE_OF(s, widths);
  tauto_value *x = has_planes ? sample_input(s, 4, (int64_t[]){batch, depth, height, length})
                              : sample_input(s, 4, (int64_t[]){batch, height, length, depth});
  x = layer(s, has_planes ? EMIT_TRANSPOSE(b, x, 0, 2, 3, 1) : x, width, is_large ? 1 : has_planes ? 5 : 3);
  x = bend(s, x);
  if (is_large && chance(s, 2)) x = bend(s, depthwise(s, x, width));
  if (is_large) return layer(s, x, 9, 1);
  if (chance(s, 4)) x = EMIT(b, relu, EMIT(b, add, layer(s, x, width, 1), x));
  tauto_value *up = down_and_up(s, x, width);
  if (chance(s, 4)) x = tauto_emit_slice(b, x, 3, sample_pick(s, 0, 4), width);
  x = EMIT_AXIS(b, concat, 3, x, up);
  int64_t taps = chance(s, 2) ? 1 : 3;
  return layer(s, x, ONE_OF(s, widths), taps);
}

const family rounded_families[] = {
    {.name = "rounded convolution", .build = convolution, .count = 500, .kernel = "direct-bf16", .stays_on_host = true},
    {.name = "rounded expansion", .build = expansion, .count = 80, .kernel = "expanding-bf16", .stays_on_host = true},
    {.name = "rounded prologue", .build = prologue, .count = 80, .kernel = "direct-bf16", .stays_on_host = true},
    {.name = "rounded matrix product",
     .build = matrix_product,
     .count = 300,
     .kernel = "matrix-bf16",
     .stays_on_host = true},
    {.name = "rounded attention", .build = attention, .count = 200, .kernel = "attention-bf16", .stays_on_host = true},
    {.name = "rounded network", .build = network, .count = 100, .kernel = "direct-bf16", .stays_on_host = true},
    {0}};
