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

static tauto_value *random_movement(sample *s) {
  static const int64_t steps[] = {1, 2, 3, -1, -2};
  static const tauto_dtype types[] = {TAUTO_FLOAT32, TAUTO_INT32, TAUTO_UINT8, TAUTO_INT16, TAUTO_INT64};
  tauto_builder *b = &s->builder;
  tauto_value *x = random_tensor(s, ONE_OF(s, types), 1);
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
      for (int i = 0; i < rank; i++) numbers[i] = sample_pick(s, 1, 2);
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

static tauto_value *resize(sample *s) {
  static const double factors[] = {0.5, 0.75, 1, 1.5, 2, 3};
  tauto_window w = tauto_window_new((int)sample_pick(s, 1, 3), TAUTO_CHANNELS_FIRST);
  if (chance(s, 2)) w.layout = TAUTO_CHANNELS_LAST;
  double scales[] = {1, 1, 1, 1, 1};
  for (int axis = 0; axis < w.rank; axis++) {
    w.kernel[axis] = 2;
    scales[tauto_layout_first_spatial(w.layout) + axis] = ONE_OF(s, factors);
  }
  tauto_value *x = random_image(s, &w, sample_pick(s, 1, 20), 40);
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
  return EMIT_ATTRS(&s->builder, resize, &attrs, x, region,
                    tauto_const_reals(&s->builder, TAUTO_FLOAT32, scales, w.rank + 2));
}

const family movement_families[] = {{.name = "movement", .build = random_movement, .count = 600},
                                    {.name = "resize", .build = resize, .count = 150},
                                    {0}};
