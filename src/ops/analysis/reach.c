#include "ops/analysis/reach.h"

#include <inttypes.h>
#include <math.h>

#define LOCAL(condition, ...) TAUTO_REQUIRE(condition, TAUTO_UNSUPPORTED, __VA_ARGS__)
#define APART(condition) LOCAL(condition, "it works on the whole of that axis at once")

static int64_t size_of(const tauto_value *value, int axis) { return value->type.dims[axis].constant; }

static void slide(tauto_reach *r, bool grows, int64_t stride, int64_t span, int64_t begin) {
  if (grows && stride == 1) begin = span - 1 - begin; /* it is then an ordinary window, turned round */
  *r = (tauto_reach){
      .axis = r->axis, .grow = grows ? stride : 1, .shrink = grows ? 1 : stride, .span = span, .begin = begin};
}

static tauto_status of_window(const tauto_node *node, int axis, tauto_reach *r) {
  const tauto_window *window = node->attrs;
  int spatial = axis - tauto_layout_first_spatial(window->layout);
  APART(axis != tauto_window_channel_axis(node) && node->out_count == 1);
  if (axis == 0) return TAUTO_OK;
  tauto_extent extent = tauto_window_extent(NULL, window, spatial, node->in[0]->type.dims[axis]);
  slide(r, window->transposed, window->stride[spatial], tauto_window_span(window, spatial), extent.begin.constant);
  return TAUTO_OK;
}

static tauto_status of_blocks(const tauto_node *node, int axis, tauto_reach *r) {
  int64_t block = ((const tauto_depth_attrs *)node->attrs)->blocksize;
  APART(axis != node->op->channel_axis(node));
  if (axis > 0) slide(r, node->op == &tauto_op_depth_to_space, block, block, 0);
  return TAUTO_OK;
}

static bool has_whole_scales(const tauto_node *node) {
  const tauto_value *scales = tauto_resize_input(node, TAUTO_RESIZE_SCALES);
  for (int64_t i = 0; scales && i < scales->constant->count; i++) {
    double scale = tauto_get_real(scales->constant, i), factor = fmax(scale, 1 / scale);
    if (factor != floor(factor)) return false;
  }
  return true;
}

static int64_t neighbours_of_resize(const tauto_resize_attrs *attrs) {
  if (attrs->mode != TAUTO_NEAREST) return attrs->mode == TAUTO_CUBIC ? 2 : 1;
  bool floors = attrs->nearest_mode == TAUTO_ROUND_FLOOR, rounds = !floors && attrs->nearest_mode != TAUTO_ROUND_CEIL;
  int mode = attrs->coordinate_transformation_mode;
  return mode == TAUTO_ASYMMETRIC || mode == TAUTO_HALF_PIXEL_FOR_NN ? !floors : !rounds;
}

static tauto_status of_resize(const tauto_node *node, int axis, tauto_reach *r) {
  const tauto_resize_attrs *attrs = node->attrs;
  int64_t in = size_of(node->in[0], axis), out = size_of(node->out[0], axis);
  int64_t larger = tauto_max(in, out), smaller = tauto_min(in, out);
  int mode = attrs->coordinate_transformation_mode;
  LOCAL(mode != TAUTO_CROP_AND_RESIZE && attrs->keep_aspect_ratio_policy == TAUTO_STRETCH &&
            (in == out || mode != TAUTO_ALIGN_CORNERS),
        "it places its elements by the ends of the whole axis");
  LOCAL(larger % smaller == 0 && has_whole_scales(node),
        "it resizes %" PRId64 " elements to %" PRId64 ", which is no whole factor", in, out);
  int64_t factor = larger / smaller, neighbours = neighbours_of_resize(attrs);
  if (factor > 1) slide(r, out > in, factor, (2 * neighbours + 1) * factor, neighbours * factor);
  return TAUTO_OK;
}

static tauto_status of_pad(const tauto_node *node, int axis, tauto_reach *r) {
  enum { PADS = 1, AXES = 3 };
  int rank = node->in[0]->type.rank, mode = ((const tauto_pad_attrs *)node->attrs)->mode;
  tauto_ints pads, axes = tauto_ints_range(rank);
  APART(tauto_ints_of(node->in[PADS], &pads) &&
        (!tauto_node_input(node, AXES) || tauto_ints_of(node->in[AXES], &axes)));
  for (int i = 0; i < axes.count; i++) {
    if (tauto_axis_of(axes.at[i], rank) != axis) continue;
    int64_t most = tauto_max(tauto_max(pads.at[i], pads.at[axes.count + i]), 0);
    LOCAL(mode != TAUTO_FILL_WRAP || !most, "it wraps around the axis");
    r->begin = pads.at[i];
    r->margin =
        mode == TAUTO_FILL_CONSTANT ? 0 : 2 * most; /* padding at one end copies elements that the other may spoil */
  }
  return TAUTO_OK;
}

static tauto_status of_slice(const tauto_node *node, int axis, tauto_reach *r) {
  tauto_tensor x = tauto_shape_of(node->in[0]);
  tauto_view view = {0};
  node->op->view(node, 0, &view);
  int64_t inner = tauto_product(x.dims + axis + 1, x.rank - axis - 1);
  int64_t step = x.dims[axis] > 1 ? view.strides[axis] / inner : 1;
  LOCAL(step > 0, "it reverses the axis");
  slide(r, false, step, 1, -(view.offset / inner % x.dims[axis]));
  return TAUTO_OK;
}

/* The axis may be merged with later ones or split, as long as the same elements lie before it. */
static tauto_status of_reshape(const tauto_node *node, int axis, tauto_reach *r) {
  tauto_tensor x = tauto_shape_of(node->in[0]), y = tauto_shape_of(node->out[0]);
  int64_t outer = tauto_product(x.dims, axis);
  LOCAL(x.dims[axis] > 1, "only one element of that axis is left");
  int to = 0;
  while (to < y.rank && tauto_product(y.dims, to + 1) <= outer) to++;
  LOCAL(to < y.rank && tauto_product(y.dims, to) == outer, "it merges that axis with an earlier one");
  int64_t larger = tauto_max(x.dims[axis], y.dims[to]), smaller = tauto_min(x.dims[axis], y.dims[to]);
  LOCAL(larger % smaller == 0, "it reshapes %" PRId64 " elements to %" PRId64, x.dims[axis], y.dims[to]);
  r->axis = to;
  slide(r, y.dims[to] > x.dims[axis], larger / smaller, larger / smaller, 0);
  return TAUTO_OK;
}

static tauto_status of_reduction(const tauto_node *node, unsigned reduced, int axis, tauto_reach *r) {
  APART(!(reduced >> axis & 1));
  if (node->out[0]->type.rank < node->in[0]->type.rank) r->axis -= __builtin_popcount(reduced & ((1U << axis) - 1));
  return TAUTO_OK;
}

static bool is_one_of(const tauto_op *op, const tauto_op *const *list) {
  while (*list && *list != op) list++;
  return *list;
}
#define IS(...) is_one_of(node->op, (const tauto_op *const[]){__VA_ARGS__, NULL})

/* Operators whose attributes start with the axis that they work along. */
static tauto_status of_line(const tauto_node *node, int axis, tauto_reach *r) {
  int rank = node->in[0]->type.rank, own = tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank);
  if (IS(&tauto_op_arg_max, &tauto_op_arg_min)) return of_reduction(node, 1U << own, axis, r);
  APART(IS(&tauto_op_layer_norm) ? axis < own : IS(&tauto_op_instance_norm) ? axis == 0 : axis != own);
  if (IS(&tauto_op_gather) && axis > own) r->axis += node->out[0]->type.rank - rank;
  return TAUTO_OK;
}

static tauto_status of_first_operand(const tauto_node *node, int axis, tauto_reach *r) {
  int rank = node->in[0]->type.rank;
  unsigned reduced;
  if (node->op->traits & TAUTO_OP_WINDOW) return of_window(node, axis, r);
  if (node->op->traits & TAUTO_OP_RESHAPES) return of_reshape(node, axis, r);
  if (IS(&tauto_op_depth_to_space, &tauto_op_space_to_depth)) return of_blocks(node, axis, r);
  if (IS(&tauto_op_resize)) return of_resize(node, axis, r);
  if (IS(&tauto_op_pad)) return of_pad(node, axis, r);
  if (IS(&tauto_op_slice)) return of_slice(node, axis, r);
  if (node->op->traits & TAUTO_OP_ALONG_AXIS) return of_line(node, axis, r);
  if (node->op->traits & TAUTO_OP_REDUCES && tauto_reduced_axes(node, &reduced))
    return of_reduction(node, reduced, axis, r);
  if (IS(&tauto_op_transpose)) {
    tauto_ints perm = tauto_transpose_perm(node);
    r->axis = tauto_ints_inverse(&perm).at[axis];
    return TAUTO_OK;
  }
  r->axis += node->out[0]->type.rank - rank;
  if (IS(&tauto_op_expand, &tauto_op_tile))
    APART(size_of(node->out[0], (int)r->axis) == size_of(node->in[0], axis));
  else if (IS(&tauto_op_matmul))
    APART(axis < rank - 1 && node->in[1]->type.rank > 1);
  else if (IS(&tauto_op_gemm))
    APART(axis == 0 && !((const tauto_gemm_attrs *)node->attrs)->transA);
  else
    return tauto_fail(TAUTO_UNSUPPORTED, "it is not known to work on neighbouring elements alone");
  return TAUTO_OK;
}

tauto_status tauto_reach_of(const tauto_node *node, int position, int axis, tauto_reach *reach) {
  *reach = (tauto_reach){.axis = axis, .grow = 1, .shrink = 1, .span = 1};
  if (node->op->traits & TAUTO_OP_ELEMENTWISE) {
    reach->axis += node->out[0]->type.rank - node->in[position]->type.rank;
    return TAUTO_OK;
  }
  if (IS(&tauto_op_concat)) return of_line(node, axis, reach);
  LOCAL(position == 0, "it takes the data in place of weights or settings");
  return of_first_operand(node, axis, reach);
}
