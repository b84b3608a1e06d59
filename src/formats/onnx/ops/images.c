/* Operators that sample images or rearrange them. */
#include "formats/onnx/ops/operator.h"

static tauto_value *size_at(tauto_builder *b, tauto_value *vector, int64_t at) {
  return EMIT(b, gather, vector, CONST_INTS(b, at));
}

/* The length of a list that says how many spatial axes there are, or 0 after stopping the node. */
static int length_of(tauto_onnx_node *node, int input, int least, int most) {
  if (!tauto_onnx_has_rank(node, input, 1, 1)) return 0;
  tauto_dim length = node->in[input]->type.dims[0];
  if (tauto_dim_is_fixed(length) && length.constant >= least && length.constant <= most) return (int)length.constant;
  TAUTO_ONNX_UNSUPPORTED(node, "%s with the sizes %s is not supported", node->proto->op_type,
                         tauto_type_show(&node->in[input]->type).chars);
  return 0;
}

/* ---- Sampling ---- */

tauto_value *tauto_onnx_read_old_grid_sample(tauto_onnx_node *node) {
  tauto_grid_sample_attrs attrs = {
      .align_corners = tauto_onnx_flag(node, "align_corners"),
      .mode = tauto_onnx_word(node, "mode", tauto_old_grid_modes),
      .padding_mode =
          tauto_onnx_word(node, "padding_mode", (const char *const[]){"zeros", "border", "reflection", NULL})};
  return EMIT_ATTRS(node->builder, grid_sample, &attrs, node->in[0], node->in[1]);
}

static tauto_value *read_grid_sample(tauto_onnx_node *node) {
  return node->opset >= TAUTO_OPSET_GRIDS_OF_ANY_RANK ? tauto_onnx_read_plain(node)
                                                      : tauto_onnx_read_old_grid_sample(node);
}

/* The default of the coordinates changed when they became an attribute. */
static tauto_value *read_roi_align(tauto_onnx_node *node) {
  enum { HALF_PIXEL = 1 };
  const char *name = "coordinate_transformation_mode";
  tauto_roi_align_attrs attrs;
  tauto_onnx_attrs(node, &attrs);
  if (tauto_opset_has_attr(node->opset, node->op, name) && !tauto_onnx_take(node, name, ONNX_STRING))
    attrs.coordinate_transformation_mode = HALF_PIXEL;
  return tauto_emit_list(node->builder, node->op, &attrs, node->in, node->in_count);
}

static tauto_value *read_affine_grid(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  bool corners = tauto_onnx_flag(node, "align_corners");
  int rank = length_of(node, 1, 4, 5) - 2;
  if (rank < 0) return NULL;
  tauto_dtype dtype = tauto_working_dtype(node->in[0]);
  tauto_value *theta = tauto_emit_cast(b, node->in[0], dtype);
  theta = EMIT(b, unsqueeze, theta, tauto_const_ints(b, (int64_t[]){1, 2, 3}, rank));
  tauto_value *grid = EMIT_AXIS(b, gather, -1, theta, tauto_const_int(b, rank));
  for (int axis = 0; axis < rank; axis++) {
    tauto_value *size = size_at(b, node->in[1], 2 + axis), *last = EMIT_SCALAR(b, sub, size, 1);
    tauto_value *places = EMIT_SCALAR(b, mul, tauto_emit_iota_along(b, size, axis, rank + 1), 2);
    places = tauto_emit_cast(b, EMIT(b, sub, places, last), dtype);
    places = EMIT(b, div, places, tauto_emit_cast(b, corners ? EMIT_SCALAR(b, max, last, 1) : size, dtype));
    tauto_value *column = EMIT_AXIS(b, gather, -1, theta, tauto_const_int(b, rank - 1 - axis));
    grid = EMIT(b, add, grid, EMIT(b, mul, places, column));
  }
  return tauto_emit_cast(b, grid, node->in[0]->type.dtype);
}

/* ---- Rearranging ---- */

/* A crop is a negative pad, and the quotient rounds towards zero for both. */
static tauto_value *read_center_crop_pad(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_ints list = tauto_onnx_ints(node, "axes");
  tauto_value *axes = list.count ? tauto_const_ints(b, list.at, (int)list.count) : NULL,
              *sizes = EMIT(b, shape, node->in[0]);
  if (axes) sizes = EMIT(b, gather, sizes, axes);
  tauto_value *growth = EMIT(b, sub, tauto_emit_cast(b, node->in[1], TAUTO_INT64), sizes),
              *before = EMIT_SCALAR(b, div, growth, 2);
  return EMIT(b, pad, node->in[0], EMIT_AXIS(b, concat, 0, before, EMIT(b, sub, growth, before)), NULL, axes);
}

static int64_t setting(const tauto_ints *list, int at, int64_t fallback) {
  return at < list->count ? list->at[at] : fallback;
}

/* Each column's elements are added into a padded image, by their places in it, and the padding is cut off. */
static tauto_value *read_col2im(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_ints strides = tauto_onnx_ints(node, "strides"), dilations = tauto_onnx_ints(node, "dilations"),
             pads = tauto_onnx_ints(node, "pads");
  int rank = length_of(node, 1, 1, TAUTO_MAX_RANK / 2);
  if (!rank) return NULL;
  if ((strides.count && strides.count != rank) || (dilations.count && dilations.count != rank) ||
      (pads.count && pads.count != 2 * rank))
    TAUTO_ONNX_INVALID(node, "strides, dilations or pads do not suit an image of %d axes", rank);
  tauto_value *x = node->in[0], *places = tauto_const_scalar(b, TAUTO_INT64, 0), *area = CONST_INTS(b, 1),
              *taps = CONST_INTS(b, 1), *sizes[TAUTO_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    double stride = (double)setting(&strides, axis, 1), dilation = (double)setting(&dilations, axis, 1);
    double before = (double)setting(&pads, axis, 0), after = (double)setting(&pads, rank + axis, 0);
    if (stride < 1 || dilation < 1 || before < 0 || after < 0)
      TAUTO_ONNX_INVALID(node, "a stride, dilation or pad is too small");
    tauto_value *size = sizes[2 + axis] = EMIT_SCALAR(b, add, size_at(b, node->in[1], axis), before + after),
                *kernel = size_at(b, node->in[2], axis);
    tauto_value *reach = EMIT_SCALAR(b, add, EMIT_SCALAR(b, mul, EMIT_SCALAR(b, sub, kernel, 1), dilation), 1 - stride);
    tauto_value *windows = EMIT_SCALAR(b, div, EMIT(b, sub, size, reach), stride);
    tauto_value *steps = EMIT_SCALAR(b, mul, tauto_emit_iota_along(b, windows, rank + axis, 2 * rank), stride);
    steps = EMIT(b, add, steps, EMIT_SCALAR(b, mul, tauto_emit_iota_along(b, kernel, axis, 2 * rank), dilation));
    places = EMIT(b, add, EMIT(b, mul, places, size), steps);
    area = EMIT(b, mul, area, size);
    taps = EMIT(b, mul, taps, kernel);
  }
  sizes[0] = tauto_emit_size(b, x, 0, 1);
  sizes[1] = EMIT(b, div, tauto_emit_size(b, x, 1, 1), taps);
  tauto_value *columns = EMIT_RESHAPE_TO(b, x, sizes[0], sizes[1], EMIT(b, mul, taps, tauto_emit_size(b, x, 2, 1)));
  /* With the planes last, each place takes a whole row of updates. */
  tauto_value *image = tauto_emit_full(b, x, 0, EMIT_AXIS(b, concat, 0, area, sizes[0], sizes[1]));
  columns = tauto_emit_transpose(b, columns, &(tauto_ints){.count = 3, .at = {2, 0, 1}});
  places = EMIT_RESHAPE(b, places, -1, 1);
  image = EMIT_ATTRS(b, scatter_nd, &(tauto_scatter_attrs){.reduction = TAUTO_SCATTER_ADD}, image, places, columns);
  image = tauto_emit_transpose(b, image, &(tauto_ints){.count = 3, .at = {1, 2, 0}});
  image = tauto_emit_reshape_to(b, image, sizes, 2 + rank);
  if (!pads.count) return image;
  return EMIT(b, pad, image, EMIT(b, neg, tauto_const_ints(b, pads.at, (int)pads.count)), NULL,
              tauto_const_ints(b, tauto_ints_range(2 + rank).at + 2, rank));
}

const tauto_onnx_operator tauto_onnx_image_operators[] = {
    {.name = "AffineGrid", .read = read_affine_grid, .inputs = {2, 2}, .since = 20, .copied_since = 20},
    {.name = "CenterCropPad",
     .read = read_center_crop_pad,
     .inputs = {2, 2},
     .since = 18,
     .copied_since = 18,
     .copied_dtypes = TAUTO_ONNX_NO_SHORTS},
    {.name = "Col2Im",
     .read = read_col2im,
     .inputs = {3, 3},
     .since = 18,
     .copied_since = 18,
     .copied_dtypes = TAUTO_ONNX_NARROW_FLOATS},
    {.name = "GridSample", .read = read_grid_sample, .inputs = {2, 2}, .op = &tauto_op_grid_sample},
    {.name = "RoiAlign", .read = read_roi_align, .inputs = {3, 3}, .op = &tauto_op_roi_align},
    {0},
};
