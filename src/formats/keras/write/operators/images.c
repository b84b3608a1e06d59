/* Writes resizes and pixel shuffles. A resize that the back ends would not compute alike is left to its decomposition.
 */
#include <inttypes.h>

#include "formats/keras/write/operators/operator.h"
#include "passes/lower/decompose/resize.h"
#include "passes/lower/decompose/resize_tables.h"
#include "passes/lower/decompose/shapes.h"

/* ---- Resize ---- */

static const tauto_resize_attrs *attrs_of(const keras_lowering *l) { return l->node->attrs; }

/* Gives the whole number by which each axis grows. It fails if one does not. */
static bool whole_factors(const keras_lowering *l, tauto_ints *factors) {
  double scales[TAUTO_MAX_RANK];
  if (!tauto_resize_scales(l->b->graph->symbols, l->node, scales)) return false;
  for (factors->count = 0; factors->count < l->type->rank; factors->count++) {
    if (scales[factors->count] < 1) return false;
    factors->at[factors->count] = (int64_t)scales[factors->count];
  }
  return true;
}

static bool is_centred(const tauto_resize_attrs *attrs) {
  int mode = attrs->coordinate_transformation_mode;
  return mode == TAUTO_HALF_PIXEL || mode == TAUTO_PYTORCH_HALF_PIXEL || mode == TAUTO_HALF_PIXEL_SYMMETRIC;
}

static bool repeats_pixels(const tauto_resize_attrs *attrs) {
  int mode = attrs->coordinate_transformation_mode;
  if (attrs->mode != TAUTO_NEAREST) return false;
  if (is_centred(attrs)) return attrs->nearest_mode < TAUTO_ROUND_FLOOR;
  return (mode == TAUTO_ASYMMETRIC || mode == TAUTO_HALF_PIXEL_FOR_NN) && attrs->nearest_mode == TAUTO_ROUND_FLOOR;
}

static bool is_bilinear_image(const keras_lowering *l) {
  return attrs_of(l)->mode == TAUTO_LINEAR && is_centred(attrs_of(l)) && l->type->rank == 4 &&
         l->type->dtype == TAUTO_FLOAT32;
}

static tauto_value *repeat_axes(const keras_lowering *l, const tauto_ints *factors) {
  tauto_value *x = l->in[0];
  tauto_type type = x->type;
  for (int axis = 0; axis < type.rank; axis++) {
    type.dims[axis] = l->type->dims[axis];
    if (factors->at[axis] > 1)
      x = KERAS_NUMPY(l->b, "Repeat",
                      tauto_keras_text(l->b, "'repeats': %" PRId64 ", 'axis': %d", factors->at[axis], axis), &type, x);
  }
  return x;
}

static tauto_value *write_upsampling(const keras_lowering *l) {
  tauto_builder *b = l->b;
  tauto_ints factors = {0};
  int rank = l->type->rank;
  if (!whole_factors(l, &factors)) return NULL;
  bool repeats = repeats_pixels(attrs_of(l));
  bool is_image = rank >= 3 && rank <= TAUTO_SPATIAL + 2 && factors.at[0] == 1 && factors.at[rank - 1] == 1 &&
                  tauto_is_float(l->in[0]);
  if (!is_image) return repeats ? repeat_axes(l, &factors) : NULL;
  if (!repeats && !is_bilinear_image(l)) return NULL;
  const char *settings = rank == 3 ? tauto_keras_text(b, "'size': %" PRId64, factors.at[1])
                                   : tauto_keras_text(b, "'size': %s, 'data_format': 'channels_last'%s",
                                                      tauto_keras_ints(b, factors.at + 1, rank - 2),
                                                      repeats ? "" : ", \"interpolation\": \"bilinear\"");
  return KERAS_LAYER(b, tauto_keras_text(b, "UpSampling%dD", rank - 2), settings, l->type, l->in[0]);
}

static tauto_value *write_resizing(const keras_lowering *l) {
  double scales[TAUTO_MAX_RANK];
  const tauto_dim *sizes = l->type->dims;
  if (!is_bilinear_image(l) || attrs_of(l)->antialias || !tauto_resize_scales(l->b->graph->symbols, l->node, scales) ||
      scales[0] != 1 || scales[3] != 1)
    return NULL;
  for (int axis = 1; axis < 3; axis++)
    if (!tauto_dim_is_fixed(sizes[axis]) || sizes[axis].constant < 2 ||
        (scales[axis] == 0 && !tauto_resizes_by_ratio(l->node, axis)))
      return NULL;
  const char *settings = tauto_keras_text(
      l->b, "'height': %" PRId64 ", 'width': %" PRId64 ", 'interpolation': 'bilinear', 'data_format': 'channels_last'",
      sizes[1].constant, sizes[2].constant);
  return KERAS_LAYER(l->b, "Resizing", settings, l->type, l->in[0]);
}

static tauto_value *write_resize_by_tables(const keras_lowering *l) {
  return tauto_is_float(l->in[0]) || attrs_of(l)->mode == TAUTO_NEAREST ? tauto_emit_resize_by_tables(l->b, l->node)
                                                                        : NULL;
}

/* ---- Blocks of pixels ---- */

static tauto_value *write_block_move(const keras_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_depth_attrs *attrs = l->node->attrs;
  tauto_value *x = l->in[0];
  if (attrs->layout != TAUTO_CHANNELS_LAST || !tauto_dim_is_fixed(x->type.dims[3]) || attrs->blocksize < 2) return NULL;
  if (attrs->mode == TAUTO_CRD) x = tauto_emit_block_first(b, x, attrs->blocksize * attrs->blocksize);
  const char *settings =
      tauto_keras_text(b, "'block_size': %" PRId64 ", 'data_format': 'channels_last'", attrs->blocksize);
  return KERAS_OPERATION(b, "nn", l->row->operation, settings, l->type, x);
}

const keras_op_writer tauto_keras_image_writers[] = {
    {.op = &tauto_op_depth_to_space, .write = write_block_move, .dtypes = KERAS_NUMBERS, .operation = "DepthToSpace"},
    {.op = &tauto_op_resize, .write = write_upsampling},
    {.op = &tauto_op_resize, .write = write_resizing},
    {.op = &tauto_op_resize, .write = write_resize_by_tables},
    {.op = &tauto_op_space_to_depth, .write = write_block_move, .dtypes = KERAS_NUMBERS, .operation = "SpaceToDepth"},
    {0},
};
