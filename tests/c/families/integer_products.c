/* The families of quantised convolutions and matrix products. */
#include <math.h>

#include "level_samples.h"

/* A product that is being built. */
typedef struct {
  const tauto_op *op;
  tauto_quantized_attrs attrs;
  tauto_value *in[TAUTO_PRODUCT_INPUTS];
  int64_t terms, channels, scales; /* the last is the length of the weights' lists */
  bool central;                    /* the weights' zero point is near the middle of their range */
} product;

/* Chooses a result and a rule, with a scale that spreads the results over their range. */
static void choose_result(sample *s, product *p) {
  static const tauto_rescale_rule of_bytes[] = {TAUTO_RESCALE_FLOAT32, TAUTO_RESCALE_TWICE, TAUTO_RESCALE_FLOAT64};
  static const tauto_rescale_rule of_shorts[] = {TAUTO_RESCALE_SHORT, TAUTO_RESCALE_TWICE, TAUTO_RESCALE_FLOAT64};
  tauto_quantized_attrs *a = &p->attrs;
  tauto_dtype x = p->in[0]->type.dtype, to = x == TAUTO_INT16 ? x : byte_type(s);
  a->rescale = (int)(x == TAUTO_INT16 ? ONE_OF(s, of_shorts) : ONE_OF(s, of_bytes));
  a->x = (tauto_quantization){.scale = 1.0 / 64, .zero = x == TAUTO_INT16 ? 0 : any_level(s, x)};
  a->y = (tauto_quantization){.scale = (float)(sqrt((double)p->terms) * (double)sample_pick(s, 100, 400) / 64),
                              .zero = x == TAUTO_INT16 ? 0 : any_level(s, to)};
  a->low = chance(s, 3) ? a->y.zero : tauto_lowest_level(to);
  a->high = tauto_max(tauto_highest_level(to) - (chance(s, 3) ? 20 : 0), a->low);
  a->to = to;
  if (a->rescale != TAUTO_RESCALE_FLOAT32 || chance(s, 2)) return;
  tauto_quantized_attrs plain =
      tauto_quantized_attrs_for(chance(s, 2) ? TAUTO_FLOAT32 : TAUTO_INT32, (tauto_quantization){.scale = 1});
  a->to = plain.to, a->y = plain.y, a->low = plain.low, a->high = plain.high;
  if (a->to == TAUTO_INT32) a->x.scale = 1;
}

static void add_lists(sample *s, product *p) {
  tauto_builder *b = &s->builder;
  tauto_dtype weights = p->in[TAUTO_PRODUCT_WEIGHTS]->type.dtype;
  int64_t middle = weights == TAUTO_INT8 ? 0 : 128;
  p->attrs.other = (tauto_quantization){.scale = 1,
                                        .zero = chance(s, 2) ? middle
                                                : p->central ? middle + sample_pick(s, -99, 99)
                                                             : any_level(s, weights)};
  if (p->attrs.to != TAUTO_INT32 && chance(s, 2) &&
      (p->in[TAUTO_PRODUCT_SCALES] = tauto_const_new(b, TAUTO_FLOAT32, 1, &p->scales)))
    for (int64_t i = 0; i < p->scales; i++)
      tauto_set_real(p->in[TAUTO_PRODUCT_SCALES]->constant, i, (double)sample_pick(s, 1, 2000) / 1000);
  bool is_wide = p->in[0]->type.dtype == TAUTO_INT16 && p->attrs.rescale != TAUTO_RESCALE_TWICE;
  if (!chance(s, 4) &&
      (p->in[TAUTO_PRODUCT_BIAS] = tauto_const_new(b, is_wide ? TAUTO_INT64 : TAUTO_INT32, 1, &p->channels)))
    for (int64_t i = 0; i < p->channels; i++)
      tauto_set_int(p->in[TAUTO_PRODUCT_BIAS]->constant, i,
                    sample_pick(s, -30000, 30000) * (is_wide && chance(s, 8) ? 1 << 20 : 1));
  if (p->in[TAUTO_PRODUCT_WEIGHTS]->constant && p->op != &tauto_op_quantized_matmul && !p->central && chance(s, 6))
    p->in[TAUTO_PRODUCT_ZEROS] = level_constant(s, weights, 1, &p->scales);
  if (p->attrs.rescale == TAUTO_RESCALE_FLOAT32 && tauto_holds_levels((tauto_dtype)p->attrs.to) && chance(s, 4))
    p->in[TAUTO_PRODUCT_SHIFTS] = sample_weights(s, 1, &p->channels, 20);
}

static tauto_value *add_levels(sample *s, const product *p, tauto_value *y) {
  tauto_tensor shape = tauto_shape_of(y);
  if (s->batched) shape.dims[0] = s->inputs[0].dims[0];
  tauto_value *other = level_input(s, y->type.dtype, shape.rank, shape.dims);
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(
      y->type.dtype, (tauto_quantization){.scale = 0.75, .zero = any_level(s, y->type.dtype)});
  attrs.x = (tauto_quantization){.scale = 0.5, .zero = any_level(s, y->type.dtype)};
  attrs.other = (tauto_quantization){.scale = 0.3125, .zero = any_level(s, y->type.dtype)};
  attrs.rescale = p->attrs.rescale == TAUTO_RESCALE_FLOAT32 ? TAUTO_RESCALE_FLOAT32 : TAUTO_RESCALE_TWICE;
  const tauto_op *op = chance(s, 4) ? &tauto_op_quantized_sub : &tauto_op_quantized_add;
  bool is_first = chance(s, 2);
  return tauto_emit_list(&s->builder, op, &attrs, (tauto_value *[]){is_first ? y : other, is_first ? other : y}, 2);
}

static tauto_value *finish(sample *s, product *p) {
  tauto_builder *b = &s->builder;
  s->extended = true;
  if (b->status != TAUTO_OK) return NULL;
  choose_result(s, p);
  add_lists(s, p);
  tauto_value *y = tauto_emit_list(b, p->op, &p->attrs, p->in, TAUTO_PRODUCT_INPUTS);
  if (!y || p->attrs.to == TAUTO_INT16 || p->attrs.to == TAUTO_INT32) return y;
  if (p->attrs.to != TAUTO_FLOAT32) {
    if (chance(s, 3)) y = add_levels(s, p, y);
    return chance(s, 3) ? through_table(s, y, byte_type(s)) : y;
  }
  if (chance(s, 2)) y = EMIT(b, add, y, sample_weights(s, 1, &p->channels, 100));
  y = add_residual(s, y);
  return chance(s, 2) ? EMIT(b, relu, y) : y;
}

/* Sums of 16-bit levels fit the kernels only while they are short. */
static tauto_dtype input_type(sample *s, int64_t terms) {
  return terms < 200 && chance(s, 6) ? TAUTO_INT16 : byte_type(s);
}

static tauto_value *convolve(sample *s, tauto_window w, int64_t depth, int64_t width, double pixels, bool central) {
  w.layout = TAUTO_CHANNELS_LAST;
  product p = {.op = &tauto_op_quantized_conv,
               .attrs = tauto_quantized_attrs_for(TAUTO_INT8, (tauto_quantization){.scale = 1}),
               .terms = tauto_product(w.kernel, w.rank) * depth,
               .channels = width * w.groups,
               .scales = w.transposed ? width : width * w.groups,
               .central = central};
  p.attrs.window = w;
  tauto_tensor image = random_image_shape(s, &w, depth * w.groups, pixels);
  int64_t more = chance(s, 3) ? sample_pick(s, 1, 9) : 0, channels = image.dims[w.rank + 1];
  image.dims[w.rank + 1] += more;
  p.in[0] = level_input(s, central ? byte_type(s) : input_type(s, p.terms), image.rank, image.dims);
  if (more) p.in[0] = tauto_emit_slice(&s->builder, p.in[0], w.rank + 1, more / 2, more / 2 + channels);
  if (more && channels > 1 && chance(s, 2)) { /* a Concat, of which one part is a slice */
    image.dims[w.rank + 1] = sample_pick(s, 1, channels - 1);
    tauto_value *first = tauto_emit_slice(&s->builder, p.in[0], w.rank + 1, image.dims[w.rank + 1], channels);
    tauto_value *second = level_input(s, s->inputs[0].dtype, image.rank, image.dims);
    p.in[0] = EMIT_AXIS(&s->builder, concat, w.rank + 1, first, second);
  }
  int64_t dims[] = {w.transposed ? depth * w.groups : p.channels, w.transposed ? width : depth, w.kernel[0],
                    w.kernel[1], w.kernel[2]};
  p.in[TAUTO_PRODUCT_WEIGHTS] = level_constant(s, byte_type(s), w.rank + 2, dims);
  return finish(s, &p);
}

static tauto_value *integer_convolution(sample *s) {
  tauto_window w = random_window(s, chance(s, 3));
  w.groups = chance(s, 4) ? sample_pick(s, 2, 8) : 1;
  int64_t depth = channel_counts[sample_pick(s, w.groups > 1, CHANNEL_COUNTS - 1)], width = ONE_OF(s, channel_counts);
  if (chance(s, 8)) width = sample_pick(s, 65, 200);
  double products = chance(s, 10) ? 3e6 : 2e5;
  return convolve(s, w, depth, width,
                  fmin(products / (double)(tauto_product(w.kernel, w.rank) * depth * width * w.groups), 2e4), false);
}

/* Layers that are large enough for Winograd's algorithm to pay. A few have too many weights for a worker to keep. */
static tauto_value *integer_tiles(sample *s) {
  tauto_window w = tauto_window_new(chance(s, 4) ? 3 : 2, TAUTO_CHANNELS_LAST);
  for (int axis = 0; axis < w.rank; axis++) {
    w.kernel[axis] = axis < w.rank - 2 ? sample_pick(s, 1, 3) : 3;
    w.begin[axis] = sample_pick(s, 0, 2);
    w.end[axis] = sample_pick(s, 0, 1);
  }
  w.groups = chance(s, 8) ? 2 : 1;
  s->roomy = true;
  bool is_deep = w.rank == 2 && chance(s, 4);
  int64_t depth = 4 * sample_pick(s, is_deep ? 18 : 6, is_deep ? 24 : 10);
  int64_t width = is_deep ? sample_pick(s, 65, 80) : sample_pick(s, 9, 40);
  return convolve(s, w, depth, width, w.rank == 3 ? 200 : 150, true);
}

static tauto_value *integer_matrices(sample *s) {
  int64_t rows = chance(s, 3)   ? sample_pick(s, 1, 6)
                 : chance(s, 4) ? 16 * sample_pick(s, 1, 9)
                                : sample_pick(s, 1, 130);
  product p = {.op = chance(s, 2) ? &tauto_op_quantized_gemm : &tauto_op_quantized_matmul,
               .attrs = tauto_quantized_attrs_for(TAUTO_INT8, (tauto_quantization){.scale = 1})};
  p.terms = chance(s, 2) ? ONE_OF(s, channel_counts) : sample_pick(s, 1, 200);
  p.scales = p.channels = chance(s, 2) ? ONE_OF(s, channel_counts) : sample_pick(s, 1, 150);
  if (chance(s, 20)) rows = 70, p.terms = 1100, p.scales = p.channels = 200; /* the weights outgrow a cache */
  bool is_computed = chance(s, 2), by_rows = p.op == &tauto_op_quantized_gemm;
  int stacked = by_rows ? 0 : (int)sample_pick(s, 0, 1);
  int64_t left[] = {sample_pick(s, 1, 4), rows, p.terms};
  p.in[0] = level_input(s, is_computed ? byte_type(s) : input_type(s, p.terms), 2 + stacked, left + 1 - stacked);
  bool is_turned = is_computed && chance(s, 2);
  int64_t right[] = {chance(s, 3) ? 1 : left[0], by_rows != is_turned ? p.channels : p.terms,
                     by_rows != is_turned ? p.terms : p.channels};
  stacked &= is_computed;
  tauto_value *w = (is_computed ? level_input : level_constant)(s, byte_type(s), 2 + stacked, right + 1 - stacked);
  p.in[TAUTO_PRODUCT_WEIGHTS] = !is_turned ? w
                                           : tauto_emit_transpose(&s->builder, w,
                                                                  stacked ? &(tauto_ints){.count = 3, .at = {0, 2, 1}}
                                                                          : &(tauto_ints){.count = 2, .at = {1, 0}});
  if (by_rows) p.attrs.gemm = tauto_gemm_by_rows;
  return finish(s, &p);
}

const family integer_product_families[] = {
    {.name = "integer convolution",
     .build = integer_convolution,
     .count = 300,
     .stays_on_host = true,
     .on_levels = true},
    {.name = "integer tiles", .build = integer_tiles, .count = 24, .stays_on_host = true, .on_levels = true},
    {.name = "integer matrices", .build = integer_matrices, .count = 200, .stays_on_host = true, .on_levels = true},
    {0}};
