/* The families of products of floats and quantised weights. */
#include <math.h>

#include "families.h"
#include "ops/catalog/blocks.h"
#include "ops/catalog/quantized.h"

static tauto_value *random_bytes(sample *s, tauto_dtype dtype, int rank, const int64_t *dims) {
  tauto_value *x = tauto_const_new(&s->builder, dtype, rank, dims);
  for (int64_t i = 0; x && i < x->constant->count; i++) tauto_set_int(x->constant, i, sample_pick(s, 0, UINT8_MAX));
  return x;
}

static tauto_value *random_scales(sample *s, int64_t count, double size) {
  tauto_value *x = tauto_const_new(&s->builder, TAUTO_FLOAT32, 1, &count);
  for (int64_t i = 0; x && i < count; i++)
    tauto_set_real(x->constant, i, size * (double)sample_pick(s, 500, 1500) / 1000);
  return x;
}

/* ---- Weights that stay in their few bits ---- */

static tauto_value *blocked_weights(sample *s, int64_t terms, int64_t width) {
  static const int64_t blocks[] = {8, 16, 32, 48, 128, 512, 4096}, widths[] = {2, 4, 4, 8};
  tauto_blocks_attrs a = {.transposed = chance(s, 2)};
  a.is_signed = chance(s, 2);
  a.bits = ONE_OF(s, widths);
  int64_t along = ONE_OF(s, blocks), across = chance(s, 4) ? sample_pick(s, 1, width) : 1;
  a.rows = a.transposed ? width : terms;
  a.columns = a.transposed ? terms : width;
  a.pitch = a.columns + (chance(s, 2) ? sample_pick(s, 1, 9) : 0);
  a.block_rows = a.transposed ? across : tauto_min(along, terms);
  a.block_columns = a.transposed ? tauto_min(along, terms) : across;
  int64_t count = tauto_ceil_div(a.rows, a.block_rows) * tauto_ceil_div(a.columns, a.block_columns),
          levels = 1 << a.bits;
  tauto_value *bytes = random_bytes(s, TAUTO_UINT8, 1, &(int64_t){tauto_ceil_div(a.rows * a.pitch * a.bits, 8)});
  tauto_value *scales = random_scales(s, count, 2 / sqrt((double)terms) / (double)levels), *zeros = NULL;
  if (!chance(s, 4)) zeros = tauto_const_new(&s->builder, a.is_signed ? TAUTO_INT8 : TAUTO_UINT8, 1, &count);
  for (int64_t i = 0; zeros && i < count; i++)
    tauto_set_int(zeros->constant, i, sample_pick(s, 0, levels - 1) - a.is_signed * levels / 2);
  return EMIT_ATTRS(&s->builder, dequantize_blocks, &a, bytes, scales, zeros);
}

static tauto_value *low_bit_product(sample *s) {
  static const int64_t depths[] = {256, 257, 301, 384, 520};
  int64_t terms = ONE_OF(s, depths), width = sample_pick(s, 64, 140), dims[] = {sample_pick(s, 1, 3), 1, terms};
  dims[1] = chance(s, 3) ? sample_pick(s, 2, 15) : 1;
  s->batched = true;
  tauto_value *x = sample_input(s, 3, dims), *weights = blocked_weights(s, terms, width);
  tauto_value *y = EMIT(&s->builder, matmul, x, weights);
  if (chance(s, 2)) y = EMIT(&s->builder, add, y, sample_weights(s, 1, &width, 1));
  return activate(s, add_residual(s, y));
}

/* ---- Inputs that are quantised in each run ---- */

/* Returns the sizes of a convolution's input, and sets those of its weights. Now and then it is depthwise, or its
 * samples are long. */
static tauto_tensor convolution_sizes(sample *s, tauto_window *window, tauto_tensor *weights) {
  *window = random_window(s, false);
  window->groups = chance(s, 2) ? 1 : sample_pick(s, 2, 9);
  *weights = (tauto_tensor){.rank = window->rank + 2, .dims = {window->groups * sample_pick(s, 1, 20)}};
  weights->dims[1] = window->groups > 1 && chance(s, 2) ? 1 : sample_pick(s, 1, 20);
  memcpy(weights->dims + 2, window->kernel, (size_t)window->rank * sizeof(int64_t));
  return random_image_shape(s, window, weights->dims[1] * window->groups, chance(s, 8) ? 400 : 30);
}

static tauto_tensor matrix_sizes(sample *s, tauto_tensor *weights) {
  *weights = (tauto_tensor){.rank = 2, .dims = {ONE_OF(s, channel_counts)}};
  weights->dims[1] = chance(s, 12) ? 17000 : sample_pick(s, 1, 300);
  s->batched = true;
  return (tauto_tensor){.rank = 2, .dims = {sample_pick(s, 1, weights->dims[1] > 300 ? 3 : 90), weights->dims[1]}};
}

static tauto_value *dynamic_range_product(sample *s) {
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(TAUTO_INT32, (tauto_quantization){.scale = 1});
  attrs.asymmetric = chance(s, 2);
  attrs.scales_in_turn = chance(s, 2);
  bool convolves = chance(s, 2);
  s->extended = true;
  tauto_tensor shape;
  tauto_tensor image = convolves ? convolution_sizes(s, &attrs.window, &shape) : matrix_sizes(s, &shape);
  tauto_value *x = sample_input(s, image.rank, image.dims);
  if (!convolves) attrs.gemm = tauto_gemm_by_rows;
  tauto_value *weights = random_bytes(s, TAUTO_INT8, shape.rank, shape.dims),
              *scales = random_scales(s, shape.dims[0], 1e-3);
  tauto_value *bias = chance(s, 2) ? sample_weights(s, 1, shape.dims, 1) : NULL;
  const tauto_op *op = convolves ? &tauto_op_dynamic_quantized_conv : &tauto_op_dynamic_quantized_gemm;
  return add_residual(s, tauto_emit_list(&s->builder, op, &attrs, VALUE_LIST(x, weights, scales, bias)));
}

/* Returns a scale or a zero point as an input, since only a computed one makes the product a ranged one. */
static tauto_value *scalar_input(sample *s, tauto_dtype dtype) { return sample_typed_input(s, dtype, 0, NULL); }

static tauto_value *quantized(sample *s, tauto_value *x, tauto_value **scale, tauto_value **zero) {
  tauto_builder *b = &s->builder;
  if (chance(s, 3)) {
    *scale = scalar_input(s, TAUTO_FLOAT32);
    *zero = scalar_input(s, TAUTO_INT8);
    return EMIT(b, quantize_linear, x, tauto_const_scalar(b, TAUTO_FLOAT32, 0x1p-6),
                tauto_const_scalar(b, TAUTO_INT8, 9));
  }
  const tauto_node *node = tauto_emit_node(b, &tauto_op_dynamic_quantize_linear, NULL, &x, 1, 3);
  *scale = node ? node->out[1] : NULL;
  *zero = node ? node->out[2] : NULL;
  return node ? node->out[0] : NULL;
}

static tauto_value *ranged_product(sample *s) {
  tauto_builder *b = &s->builder;
  tauto_dtype other = chance(s, 2) ? TAUTO_INT8 : TAUTO_UINT8;
  bool convolves = chance(s, 2), computed = !convolves && chance(s, 3);
  tauto_window window;
  tauto_tensor shape;
  tauto_tensor image = convolves ? convolution_sizes(s, &window, &shape) : matrix_sizes(s, &shape);
  s->batched = false;
  tauto_value *x = sample_input(s, image.rank, image.dims);
  s->extended = true;
  int64_t channels = shape.dims[0];
  if (!convolves) shape.dims[0] = shape.dims[1], shape.dims[1] = channels;
  tauto_value *scale, *zero;
  x = quantized(s, x, &scale, &zero);
  tauto_value *weights =
      computed ? sample_typed_input(s, other, 2, shape.dims) : random_bytes(s, other, shape.rank, shape.dims);
  tauto_value *zeros = computed       ? scalar_input(s, other)
                       : chance(s, 3) ? NULL
                                      : random_bytes(s, other, chance(s, 2), &channels);
  tauto_value *y = convolves ? EMIT_ATTRS(b, conv_integer, &window, x, weights, zero, zeros)
                             : EMIT(b, matmul_integer, x, weights, zero, zeros);
  if (!y || chance(s, 6)) return y;
  int axis = convolves ? tauto_layout_channel_axis(window.layout, shape.rank) : 1;
  if (chance(s, 2))
    y = EMIT(b, add, y, tauto_emit_along(b, sample_typed_input(s, TAUTO_INT32, 1, &channels), axis, shape.rank));
  tauto_value *factors = scale;
  if (chance(s, 2))
    factors = EMIT(b, mul, factors, tauto_emit_along(b, random_scales(s, channels, 1e-3), axis, shape.rank));
  y = EMIT(b, mul, tauto_emit_cast(b, y, TAUTO_FLOAT32), factors);
  if (chance(s, 2)) y = EMIT(b, add, y, tauto_emit_along(b, sample_weights(s, 1, &channels, 1), axis, shape.rank));
  return add_residual(s, y);
}

const family quantized_weight_families[] = {
    {.name = "product of few bits", .build = low_bit_product, .count = 120, .kernel = "matrix-4bit"},
    {.name = "dynamic-range product",
     .build = dynamic_range_product,
     .count = 100,
     .kernel = "integer",
     .stays_on_host = true,
     .on_levels = true},
    {.name = "product of a computed range",
     .build = ranged_product,
     .count = 120,
     .kernel = "integer",
     .stays_on_host = true,
     .on_levels = true},
    {0}};
