#include "families.h"

const int64_t channel_counts[CHANNEL_COUNTS] = {1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 24, 33, 48, 64, 70};

tauto_value *activate(sample *s, tauto_value *x) {
  tauto_builder *b = &s->builder;
  switch (sample_pick(s, 0, 6)) {
    case 4: return EMIT_ATTRS(b, leaky_relu, &(tauto_slope_attrs){0.3F}, x);
    case 0: return EMIT(b, relu, x);
    case 1: return EMIT(b, clip, x, tauto_const_like(b, x, -0.5), tauto_const_like(b, x, 1));
    case 2: return EMIT(b, elu, x);
    case 3: return EMIT(b, sigmoid, x);
    default: return x;
  }
}

tauto_window random_window(sample *s, bool transposed) {
  int rank = (int)sample_pick(s, 1, 3);
  tauto_window w = tauto_window_new(rank, chance(s, 2) ? TAUTO_CHANNELS_FIRST : TAUTO_CHANNELS_LAST);
  w.transposed = transposed;
  w.rule = chance(s, 2) ? TAUTO_PAD_EXPLICIT : (tauto_pad_rule)sample_pick(s, TAUTO_PAD_SAME, TAUTO_PAD_SAME_LOWER);
  bool pointwise = chance(s, 8);
  for (int axis = 0; axis < rank && !pointwise; axis++) {
    w.kernel[axis] = sample_pick(s, 1, rank == 3 ? 3 : 5);
    w.stride[axis] = chance(s, 2) ? 1 : sample_pick(s, 1, rank == 3 ? 3 : 8);
    w.dilation[axis] = chance(s, 3) ? sample_pick(s, 2, rank == 3 ? 3 : 9) : 1;
    if (transposed) w.output_padding[axis] = sample_pick(s, 0, w.stride[axis] - 1);
    if (w.rule != TAUTO_PAD_EXPLICIT || chance(s, 3)) continue;
    w.begin[axis] = sample_pick(s, -1, tauto_window_span(&w, axis) / 2);
    w.end[axis] = sample_pick(s, -1, (tauto_window_span(&w, axis) - 1) / 2);
  }
  return w;
}

tauto_tensor random_image_shape(sample *s, const tauto_window *w, int64_t channels, double pixels) {
  tauto_tensor shape = {.rank = w->rank + 2};
  int64_t *dims = shape.dims, side = 1;
  while ((double)(side * (w->rank > 1 ? side : 1) * (w->rank > 2 ? side : 1)) < pixels) side++;
  dims[0] = sample_pick(s, 1, 3);
  dims[tauto_layout_channel_axis(w->layout, w->rank + 2)] = channels;
  for (int axis = 0; axis < w->rank; axis++) {
    int64_t out = sample_pick(s, s->roomy ? side : 1, s->roomy ? side + 3 : side),
            *size = &dims[tauto_layout_first_spatial(w->layout) + axis];
    *size = w->transposed ? tauto_ceil_div(out, w->stride[axis]) : (out - 1) * w->stride[axis] + 1;
    if (!w->transposed) *size += sample_pick(s, 0, w->stride[axis] - 1);
    while (tauto_window_extent(NULL, w, axis, tauto_dim_of(*size)).out.constant < 1) ++*size;
  }
  s->batched = true;
  return shape;
}

tauto_value *random_image(sample *s, const tauto_window *w, int64_t channels, double pixels) {
  tauto_tensor shape = random_image_shape(s, w, channels, pixels);
  return sample_input(s, shape.rank, shape.dims);
}

tauto_value *add_residual(sample *s, tauto_value *y) {
  if (!y || !chance(s, 3)) return y;
  tauto_tensor shape = tauto_shape_of(y);
  if (s->batched) shape.dims[0] = s->inputs[0].dims[0];
  tauto_value *other = sample_input(s, shape.rank, shape.dims);
  return EMIT(&s->builder, add, other, y);
}

tauto_tensor random_shape(sample *s, int least_rank) {
  tauto_tensor shape = {.rank = (int)sample_pick(s, least_rank, 4)};
  int64_t long_axis = sample_pick(s, 0, 3);
  for (int axis = 0; axis < shape.rank; axis++)
    shape.dims[axis] = sample_pick(s, 1, axis == long_axis ? 300 : shape.rank > 2 ? 7 : 70);
  if (shape.rank > 1 && chance(s, 4)) shape.dims[shape.rank - 1] = sample_pick(s, 1, 4);
  if (shape.rank > 0 && chance(s, 16)) { /* enough for several tasks */
    int64_t factor = 50000 / tauto_product(shape.dims, shape.rank) + 1;
    shape.dims[sample_pick(s, 0, shape.rank - 1)] *= factor;
  }
  return shape;
}

tauto_tensor random_operand_shape(sample *s, tauto_tensor shape) {
  int dropped = chance(s, 3) ? (int)sample_pick(s, 0, shape.rank) : 0;
  for (int axis = 0; axis < shape.rank; axis++)
    if (chance(s, 4)) shape.dims[axis] = 1;
  shape.rank -= dropped;
  memmove(shape.dims, shape.dims + dropped, (size_t)shape.rank * sizeof *shape.dims);
  return shape;
}

tauto_value *random_operand(sample *s, tauto_dtype dtype, tauto_tensor shape) {
  shape = random_operand_shape(s, shape);
  return sample_typed_input(s, dtype, shape.rank, shape.dims);
}

tauto_value *random_tensor(sample *s, tauto_dtype dtype, int least_rank) {
  tauto_tensor shape = random_shape(s, least_rank);
  return sample_typed_input(s, dtype, shape.rank, shape.dims);
}

const family *family_at(size_t index) {
  static const family *const tables[] = {convolution_families,     product_families,   arithmetic_families,
                                         movement_families,        recurrent_families, rounded_families,
                                         integer_product_families, level_families,     quantized_weight_families};
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const family *f = tables[i]; f->name; f++)
      if (index-- == 0) return f;
  return NULL;
}
