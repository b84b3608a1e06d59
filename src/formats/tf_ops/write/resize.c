#include "formats/tf_ops/write/resize.h"

#include <string.h>

#include "formats/tf_ops/core/resize.h"
#include "passes/lower/decompose/limits.h"
#include "passes/lower/decompose/resize.h"

/* `factor` is what tauto_resize_scales gives for the axis. */
static bool picks_same_pixels(tauto_builder *b, const tauto_node *node, int axis, double factor, int mode) {
  const tauto_resize_attrs *own = node->attrs;
  tauto_dim in = node->in[0]->type.dims[axis], out = node->out[0]->type.dims[axis];
  if (!tauto_dim_is_fixed(in) || !tauto_dim_is_fixed(out)) {
    int coordinates = own->coordinate_transformation_mode;
    bool from_corner = coordinates == TAUTO_ASYMMETRIC || coordinates == TAUTO_HALF_PIXEL_FOR_NN;
    bool repeats = from_corner ? own->nearest_mode == TAUTO_ROUND_FLOOR
                               : coordinates != TAUTO_ALIGN_CORNERS && own->nearest_mode < TAUTO_ROUND_FLOOR;
    return factor > 0 && repeats && tauto_tf_nearest_is_exact(b->graph->symbols, mode, in, out);
  }
  tauto_arena arena = {0};
  tauto_resize_table table;
  bool same = out.constant <= TAUTO_MOST_LISTED_ELEMENTS &&
              tauto_builder_check(b, tauto_resize_table_of(node, axis, &arena, &table));
  for (int64_t i = 0; same && i < out.constant; i++)
    same = table.index[i] == tauto_tf_nearest_index(mode, in.constant, out.constant, i);
  tauto_arena_free(&arena);
  return same;
}

/* TensorFlow's scale is always the ratio of the sizes. */
static bool weighs_same_pixels(tauto_builder *b, const tauto_node *node, int axis, double factor, int mode) {
  const tauto_resize_attrs *own = node->attrs, theirs = tauto_tf_resize_meaning(own->mode, mode);
  int coordinates = own->coordinate_transformation_mode;
  if (coordinates == TAUTO_PYTORCH_HALF_PIXEL || coordinates == TAUTO_HALF_PIXEL_SYMMETRIC)
    coordinates = TAUTO_HALF_PIXEL;
  if (coordinates != mode || (own->antialias && factor == 0)) return false;
  if (own->mode == TAUTO_LINEAR) return factor > 0 || tauto_resizes_by_ratio(node, axis);
  return mode != TAUTO_ALIGN_CORNERS && tauto_tf_meets_cubic_table(factor) &&
         own->cubic_coeff_a == theirs.cubic_coeff_a && !own->exclude_outside == !theirs.exclude_outside;
}

/* PyTorch shrinks an axis to a single pixel by taking the first. */
static tauto_value *first_if_single(tauto_builder *b, tauto_value *x, int axis, tauto_value *size) {
  tauto_value *end = tauto_emit_where_else(b, EMIT_SCALAR(b, equal, size, 1), size, INT32_MAX),
              *start = CONST_INTS(b, 0);
  return EMIT(b, slice, x, start, end, CONST_INTS(b, axis));
}

static tauto_tf_resize resize_in(tauto_builder *b, const tauto_node *node, const double *factors, int mode) {
  const tauto_resize_attrs *own = node->attrs;
  const tauto_type *y = &node->out[0]->type;
  tauto_value *x = node->in[0], *sizes[2] = {CONST_INTS(b, 1)};
  int lacking = 4 - y->rank;
  for (int axis = 1; axis < y->rank - 1; axis++) {
    tauto_value *size = sizes[axis - 1 + lacking] = tauto_emit_int64_vector(b, tauto_emit_resized_size(b, node, axis));
    if (own->mode == TAUTO_LINEAR && own->coordinate_transformation_mode == TAUTO_PYTORCH_HALF_PIXEL &&
        factors[axis] == 0)
      x = first_if_single(b, x, axis, size);
  }
  tauto_tf_resize resize = {.mode = mode,
                            .result = {.dtype = y->dtype, .rank = 4, .dims = {y->dims[0], tauto_dim_of(1)}}};
  memcpy(resize.result.dims + 1 + lacking, y->dims + 1, (size_t)(y->rank - 1) * sizeof *y->dims);
  resize.images = lacking ? tauto_emit_unsqueeze(b, x, 1) : x;
  resize.size = EMIT_AXIS(b, concat, 0, sizes[0], sizes[1]);
  return resize;
}

bool tauto_tf_resize_of(tauto_builder *b, const tauto_node *node, tauto_tf_resize *resize) {
  const tauto_resize_attrs *own = node->attrs;
  const tauto_type *y = &node->out[0]->type;
  double factors[TAUTO_MAX_RANK];
  if (own->coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE || y->rank < 3 || y->rank > 4 ||
      tauto_type_elements(y) == 0 || !tauto_resize_scales(b->graph->symbols, node, factors) || factors[0] != 1 ||
      factors[y->rank - 1] != 1)
    return false;
  for (int mode = TAUTO_HALF_PIXEL; mode <= TAUTO_ALIGN_CORNERS; mode++) {
    bool same = true;
    for (int axis = 1; axis < y->rank - 1; axis++)
      same &= factors[axis] == 1 ||
              (own->mode == TAUTO_NEAREST ? picks_same_pixels : weighs_same_pixels)(b, node, axis, factors[axis], mode);
    if (!same) continue;
    *resize = resize_in(b, node, factors, mode);
    return true;
  }
  return false;
}
