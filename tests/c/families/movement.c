/* The families of operators that move or resample elements. */
#include "families.h"

static tauto_value *random_transpose(sample *s, tauto_value *x) {
  tauto_ints perm = tauto_ints_range(x->type.rank);
  for (int64_t i = perm.count - 1; i > 0; i--) {
    int64_t j = sample_pick(s, 0, i), kept = perm.at[i];
    perm.at[i] = perm.at[j];
    perm.at[j] = kept;
  }
  return tauto_emit_transpose(&s->builder, x, &perm);
}

static tauto_value *moved(sample *s, tauto_value *x) {
  static const int64_t steps[] = {1, 2, 3, 4, -1, -2};
  tauto_builder *b = &s->builder;
  int rank = x->type.rank;
  int64_t axis = sample_pick(s, 0, rank - 1), size = x->type.dims[axis].constant, numbers[8];
  switch (sample_pick(s, 0, 6)) {
    case 0:
    case 4: return random_transpose(s, x);
    case 5: {
      int64_t dims[] = {2, sample_pick(s, 1, 9)};
      tauto_value *indices = tauto_const_new(b, TAUTO_INT32, (int)sample_pick(s, 0, 2), dims);
      for (int64_t i = 0; indices && i < indices->constant->count; i++)
        tauto_set_int(indices->constant, i, sample_pick(s, -size, size - 1));
      return EMIT_AXIS(b, gather, axis, x, indices);
    }
    case 1: {
      int64_t step = ONE_OF(s, steps), start = sample_pick(s, 0, size - 1);
      return EMIT(b, slice, x, CONST_INTS(b, start), CONST_INTS(b, step * 999), CONST_INTS(b, axis),
                  CONST_INTS(b, step));
    }
    case 2:
      for (int i = 0; i < rank; i++) numbers[i] = sample_pick(s, 1, i == axis ? 3 : 2);
      return EMIT(b, tile, x, tauto_const_ints(b, numbers, rank));
    case 3: {
      for (int i = 0; i < 2 * rank; i++) numbers[i] = chance(s, 2) ? 0 : sample_pick(s, 0, 3);
      if (size > 1) numbers[axis] = sample_pick(s, -1, 1);
      tauto_pad_attrs attrs = {.mode = chance(s, 2) ? TAUTO_FILL_CONSTANT
                                                    : (int)sample_pick(s, TAUTO_FILL_REFLECT, TAUTO_FILL_WRAP)};
      return EMIT_ATTRS(b, pad, &attrs, x, tauto_const_ints(b, numbers, 2 * rank), tauto_const_like(b, x, 1.5));
    }
    default: {
      if (size < 2) return x;
      int64_t cut = sample_pick(s, 1, size - 1);
      tauto_value *in[] = {x, CONST_INTS(b, cut, size - cut)};
      tauto_node *split = tauto_emit_node(b, &tauto_op_split, &(tauto_split_attrs){.axis = axis}, in, 2, 2);
      return split ? EMIT_AXIS(b, concat, axis, split->out[1], x, split->out[0]) : NULL;
    }
  }
}

static tauto_value *any_tensor(sample *s) {
  static const tauto_dtype types[] = {TAUTO_FLOAT32, TAUTO_INT32, TAUTO_UINT8, TAUTO_INT16, TAUTO_INT64};
  return random_tensor(s, ONE_OF(s, types), 1);
}

static tauto_value *random_movement(sample *s) { return moved(s, any_tensor(s)); }

/* The same elements, with the count's prime factors dealt out among new axes. */
static tauto_value *regrouped(sample *s, tauto_value *x) {
  int64_t dims[] = {1, 1, 1, 1}, rank = sample_pick(s, 1, 4);
  for (int64_t left = tauto_shape_of(x).count, factor = 2; left > 1; factor++)
    for (; left % factor == 0; left /= factor) dims[sample_pick(s, 0, rank - 1)] *= factor;
  return EMIT(&s->builder, reshape, x, tauto_const_ints(&s->builder, dims, (int)rank));
}

static bool can_move(const tauto_value *x) {
  enum { MOST_ELEMENTS = 20000 };
  int64_t count = tauto_shape_of(x).count;
  return x->type.rank >= 1 && x->type.rank <= 4 && count > 0 && count < MOST_ELEMENTS;
}

static tauto_value *chain_of_movements(sample *s) {
  tauto_value *x = any_tensor(s);
  for (int64_t left = sample_pick(s, 2, 4); left && x && can_move(x); left--)
    x = moved(s, chance(s, 3) ? regrouped(s, x) : x);
  return x;
}

static tauto_value *resize(sample *s) {
  static const double factors[] = {0.5, 0.75, 1, 1.5, 2, 3};
  tauto_window w = tauto_window_new((int)sample_pick(s, 1, 3), TAUTO_CHANNELS_FIRST);
  if (chance(s, 2)) w.layout = TAUTO_CHANNELS_LAST;
  double scales[] = {1, 1, 1, 1, 1};
  for (int axis = 0; axis < w.rank; axis++) {
    w.kernel[axis] = 2;
    scales[tauto_layout_first_spatial(w.layout) + axis] = ONE_OF(s, factors);
  }
  bool large = chance(s, 4); /* enough for several bands and strips */
  int64_t channels = sample_pick(s, 1, large ? 9 : 20);
  tauto_value *x = random_image(s, &w, channels, large ? 2000 : 40);
  if (chance(s, 4)) {
    tauto_tensor shape = s->inputs[0];
    x = tauto_emit_cast(&s->builder, sample_typed_input(s, TAUTO_UINT8, shape.rank, shape.dims), TAUTO_FLOAT32);
  }
  tauto_resize_attrs attrs = {.cubic_coeff_a = -0.75F};
  attrs.mode = (int)sample_pick(s, TAUTO_NEAREST, TAUTO_CUBIC);
  attrs.coordinate_transformation_mode = (int)sample_pick(s, TAUTO_HALF_PIXEL, TAUTO_CROP_AND_RESIZE);
  attrs.extrapolation_value = 1.5F;
  double corners[10];
  for (int i = 0, rank = w.rank + 2; i < 2 * rank; i++) /* a region that may reach outside the image */
    corners[i] = (i >= rank) + (scales[i % rank] == 1 ? 0 : (double)sample_pick(s, -3, 3) / 8);
  tauto_value *region = attrs.coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE
                            ? tauto_const_reals(&s->builder, TAUTO_FLOAT32, corners, 2 * (w.rank + 2))
                            : NULL;
  attrs.antialias = attrs.mode != TAUTO_NEAREST && chance(s, 4);
  tauto_value *y = EMIT_ATTRS(&s->builder, resize, &attrs, x, region,
                              tauto_const_reals(&s->builder, TAUTO_FLOAT32, scales, w.rank + 2));
  tauto_value *sum = add_residual(s, y);
  return sum == y || chance(s, 2) ? sum : EMIT(&s->builder, relu, sum);
}

/* A sum of images of different sizes, which are all resized to one. */
static tauto_value *pyramid(sample *s) {
  tauto_builder *b = &s->builder;
  int height = chance(s, 2) ? 1 : 2;
  int64_t sizes[] = {sample_pick(s, 1, 2), 0, 0, 0}, channels = ONE_OF(s, channel_counts);
  sizes[height == 1 ? 3 : 1] = height == 1 ? channels : channels % 4 + 1;
  for (int axis = height; axis < height + 2; axis++) sizes[axis] = sample_pick(s, 1, 45);
  tauto_value *sum = chance(s, 2) ? sample_input(s, 4, sizes) : NULL;
  for (int64_t left = sample_pick(s, 2, 5); left > 0; left--) {
    int64_t dims[4];
    for (int axis = 0; axis < 4; axis++)
      dims[axis] = (axis == height || axis == height + 1) && !chance(s, 8) ? sample_pick(s, 1, 40) : sizes[axis];
    tauto_resize_attrs attrs = {.mode = (int)sample_pick(s, TAUTO_NEAREST, TAUTO_CUBIC), .cubic_coeff_a = -0.75F};
    tauto_value *x = sample_input(s, 4, dims);
    x = EMIT_ATTRS(b, resize, &attrs, x, NULL, NULL, tauto_const_ints(b, sizes, 4));
    sum = sum ? EMIT(b, add, sum, x) : x;
    if (chance(s, 4)) sum = activate(s, sum);
  }
  return sum;
}

static tauto_value *grid_sample(sample *s) {
  int axes = (int)sample_pick(s, 1, 3);
  tauto_window w = tauto_window_new(axes, chance(s, 2) ? TAUTO_CHANNELS_FIRST : TAUTO_CHANNELS_LAST);
  int rank = w.rank + 2;
  tauto_value *x = random_image(s, &w, ONE_OF(s, channel_counts), 60);
  tauto_ints to_first = tauto_perm_moving(rank, rank - 1, 1);
  if (w.layout == TAUTO_CHANNELS_LAST) x = tauto_emit_transpose(&s->builder, x, &to_first);
  int64_t dims[5] = {s->inputs[0].dims[0]};
  for (int axis = 1; axis <= w.rank; axis++) dims[axis] = sample_pick(s, 1, w.rank == 1 ? 300 : w.rank == 2 ? 17 : 5);
  dims[rank - 1] = w.rank;
  tauto_value *grid = sample_input(s, rank, dims);
  for (int64_t i = 0; grid && i < s->inputs[1].count; i++) /* multiples of 1/64 give the same taps in any precision */
    tauto_set_real(&s->inputs[1], i, (double)sample_pick(s, -80, 80) / 64);
  tauto_grid_sample_attrs attrs = {.align_corners = chance(s, 2)};
  attrs.mode = (int)sample_pick(s, TAUTO_GRID_LINEAR, TAUTO_GRID_CUBIC);
  attrs.padding_mode = (int)sample_pick(s, 0, 2);
  return EMIT_ATTRS(&s->builder, grid_sample, &attrs, x, grid);
}

static tauto_value *roi_align(sample *s) {
  static const int64_t ratios[] = {0, 0, 1, 2, 3, 33}, sides[] = {1, 2, 4, 16};
  int64_t dims[] = {2, ONE_OF(s, channel_counts), 0, 0}, count = sample_pick(s, 1, 4);
  for (int axis = 2; axis < 4; axis++) dims[axis] = sample_pick(s, 1, 20);
  tauto_value *x = sample_input(s, 4, dims), *regions = sample_input(s, 2, (int64_t[]){count, 4});
  tauto_value *images = sample_typed_input(s, TAUTO_INT64, 1, &count);
  for (int64_t i = 0; images && i < 4 * count; i++) {
    tauto_set_real(&s->inputs[1], i, (double)sample_pick(s, -40, 200) / 4);
    tauto_set_int(&s->inputs[2], i / 4, sample_pick(s, 0, 1));
  }
  tauto_roi_align_attrs attrs = {.spatial_scale = 0.5F, .sampling_ratio = ONE_OF(s, ratios)};
  attrs.coordinate_transformation_mode = chance(s, 2);
  attrs.output_height = attrs.sampling_ratio > 3 ? 1 : ONE_OF(s, sides);
  attrs.output_width = attrs.sampling_ratio > 3 ? 2 : ONE_OF(s, sides);
  return EMIT_ATTRS(&s->builder, roi_align, &attrs, x, regions, images);
}

const family movement_families[] = {{.name = "movement", .build = random_movement, .count = 600},
                                    {.name = "chain of movements", .build = chain_of_movements, .count = 400},
                                    {.name = "resize", .build = resize, .count = 200},
                                    {.name = "pyramid", .build = pyramid, .count = 60},
                                    {.name = "grid sample", .build = grid_sample, .count = 100, .stays_on_host = true},
                                    {.name = "aligned regions", .build = roi_align, .count = 60, .stays_on_host = true},
                                    {0}};
