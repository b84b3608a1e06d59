/* Convolutions and pools. The variant is the number of spatial axes. */
#include "formats/tf_ops/core/window.h"
#include "formats/tf_ops/families/families.h"
#include "ops/emit/padding.h"
#include "passes/core/transposes.h"

/* Also sets the window's kernel and groups, for `channels` on the side of `a`. */
static tauto_value *weights_of(tf_call *c, tauto_window *w, tauto_dim channels) {
  tauto_value *filter = c->in[1];
  int rank = w->rank;
  if (!tauto_tf_has_rank(c, filter, rank + 2, rank + 2)) return NULL;
  if (!tauto_type_is_fixed(&filter->type)) return TF_REFUSE(c, "with a filter of dynamic size");
  tauto_tensor shape = tauto_shape_of(filter);
  int64_t depth = shape.dims[rank];
  if (depth == 0 || shape.count == 0) return TF_INVALID(c, "the filter is empty");
  tauto_ints perm = tauto_tf_filter_order(rank);
  for (int axis = 0; axis < rank; axis++) w->kernel[axis] = shape.dims[axis];
  if (tauto_tf_is_depthwise(c->op->name)) {
    w->groups = depth;
    shape.dims[rank + 1] *= depth;
    shape.dims[rank] = 1;
    filter = tauto_emit_reshape(c->b, filter, shape.dims, rank + 2);
  } else {
    w->groups = tauto_dim_is_fixed(channels) ? tauto_max(channels.constant / depth, 1) : tauto_tf_int(c, "groups", 1);
  }
  /* TFLite's weights come transposed already, and each transposition of them is a copy. */
  return tauto_builder_check(c->b, tauto_window_check(w)) ? tauto_transposed(c->b, filter, perm) : NULL;
}

static tauto_dim size_at(const tauto_value *x, const tauto_window *w, int axis) {
  return x->type.rank == w->rank + 2 ? x->type.dims[axis] : tauto_dim_unknown();
}

static tauto_value *convolve(tf_call *c) {
  tauto_window w = tauto_tf_window(c, tauto_tf_ints(c, "strides"), "dilations");
  tauto_value *weights = weights_of(c, &w, size_at(c->in[0], &w, tauto_layout_channel_axis(w.layout, w.rank + 2)));
  return EMIT_ATTRS(c->b, conv, &w, c->in[0], weights);
}

/* The rank of its filter says which convolution the general one is. */
static tauto_value *convolve_any(tf_call *c) {
  if (tauto_tf_int(c, "batch_dims", 1) != 1) return TF_REFUSE(c, "with several batch axes");
  if (c->in[1]->type.rank != 4 && c->in[1]->type.rank != 5) return TF_REFUSE(c, "over other than two or three axes");
  return tauto_tf_delegate(c, c->in[1]->type.rank == 4 ? "Conv2D" : "Conv3D", c->in, 2);
}

/* Pads one axis of the transposed window to give the size `wanted`; false if that takes a crop at run time. */
static bool pad_to_size(tf_call *c, const tauto_window *forward, tauto_window *w, int axis, tauto_dim in,
                        tauto_dim wanted) {
  tauto_symbols *symbols = c->b->graph->symbols;
  int64_t span = tauto_window_span(w, axis), stride = w->stride[axis];
  tauto_dim rest = tauto_dim_sub(symbols, wanted, tauto_dim_mul(symbols, tauto_dim_plus(in, -1), tauto_dim_of(stride)));
  w->end[axis] = 1 - stride;
  if (tauto_dim_differs(tauto_window_extent(symbols, forward, axis, wanted).out, in))
    (void)TF_INVALID(c, "the size asked of %s does not suit its input", c->op->name);
  if (!tauto_dim_is_fixed(rest) || rest.constant != (int32_t)rest.constant) return false;
  if (forward->rule == TAUTO_PAD_SAME) w->begin[axis] = tauto_same_begin(span, rest.constant);
  w->end[axis] = span - rest.constant - w->begin[axis];
  return true;
}

static tauto_value *convolve_back(tf_call *c) {
  tauto_builder *b = c->b;
  tauto_window forward = tauto_tf_window(c, tauto_tf_ints(c, "strides"), "dilations");
  tauto_value *sizes = tauto_emit_int64_vector(b, c->in[0]), *x = c->in[2];
  if (!sizes) return NULL;
  tauto_contents wanted = tauto_contents_of(sizes);
  int rank = forward.rank, first = tauto_layout_first_spatial(forward.layout),
      offset = wanted.count == rank ? 0 : first;
  if (wanted.count >= 0 && wanted.count != rank && wanted.count != rank + 2)
    return TF_INVALID(c, "input_sizes has the wrong length");
  for (int i = 0; wanted.count < 0 && i < rank + 2; i++) wanted.at[i] = tauto_dim_unknown();
  tauto_dim channels = offset ? wanted.at[tauto_layout_channel_axis(forward.layout, rank + 2)] : tauto_dim_unknown();
  tauto_value *weights = weights_of(c, &forward, channels);
  if (!weights) return NULL;
  tauto_window w = forward;
  w.transposed = true;
  w.rule = TAUTO_PAD_EXPLICIT;
  tauto_ints cropped = {0};
  tauto_value *starts = NULL, *ends = NULL;
  for (int axis = 0; axis < rank; axis++) {
    if (pad_to_size(c, &forward, &w, axis, size_at(x, &w, first + axis), wanted.at[offset + axis])) continue;
    tauto_value *size = tauto_emit_element(b, sizes, offset + axis), *start = CONST_INTS(b, 0);
    if (forward.rule == TAUTO_PAD_SAME)
      start = tauto_emit_unsqueeze(
          b, tauto_emit_same_begin(b, &forward, axis, size, tauto_emit_scalar_size(b, x, first + axis)), 0);
    tauto_value *end = EMIT(b, add, start, size);
    starts = starts ? EMIT_AXIS(b, concat, 0, starts, start) : start;
    ends = ends ? EMIT_AXIS(b, concat, 0, ends, end) : end;
    cropped.at[cropped.count++] = first + axis;
  }
  tauto_value *y = EMIT_ATTRS(b, conv_transpose, &w, x, weights);
  return cropped.count ? EMIT(b, slice, y, starts, ends, tauto_const_ints(b, cropped.at, (int)cropped.count)) : y;
}

static tauto_value *pool(tf_call *c) {
  tauto_ints kernel = tauto_tf_ints(c, "ksize"), strides = tauto_tf_ints(c, "strides");
  if (c->in_count > 1 && tauto_tf_known_ints(c, c->in[1], "ksize", &kernel))
    tauto_tf_known_ints(c, c->in[2], "stride", &strides);
  tauto_window w = tauto_tf_window(c, strides, "dilations");
  tauto_tf_window_kernel(c, &w, kernel);
  return tauto_emit_list(c->b, c->op->graph_op, &w, c->in, 1);
}

static const char *const pool_attrs[] = {"ksize", "strides", "padding", "explicit_paddings", "data_format", NULL};
static const char *const general_conv_attrs[] = {
    "strides", "padding", "explicit_paddings", "data_format", "dilations", "batch_dims", "groups", NULL};
static const char *const conv_attrs[] = {"strides", "padding", "explicit_paddings", "data_format", "dilations", NULL};
static const char *const max_pool_v2_attrs[] = {"padding", "data_format", NULL};

const tf_operator tauto_tf_windows[] = {
    {.name = "AvgPool",
     .read = pool,
     .inputs = 1,
     .attrs = pool_attrs,
     .graph_op = &tauto_op_average_pool,
     .variant = 2},
    {.name = "AvgPool3D",
     .read = pool,
     .inputs = 1,
     .attrs = pool_attrs,
     .graph_op = &tauto_op_average_pool,
     .variant = 3},
    {.name = "Conv", .read = convolve_any, .inputs = 2, .attrs = general_conv_attrs},
    {.name = "Conv2D", .read = convolve, .inputs = 2, .attrs = conv_attrs, .variant = 2},
    {.name = "Conv2DBackpropInput", .read = convolve_back, .inputs = 3, .attrs = conv_attrs, .variant = 2},
    {.name = "Conv3D", .read = convolve, .inputs = 2, .attrs = conv_attrs, .variant = 3},
    {.name = "Conv3DBackpropInputV2", .read = convolve_back, .inputs = 3, .attrs = conv_attrs, .variant = 3},
    {.name = "DepthwiseConv2dNative", .read = convolve, .inputs = 2, .attrs = conv_attrs, .variant = 2},
    {.name = "DepthwiseConv2dNativeBackpropInput",
     .read = convolve_back,
     .inputs = 3,
     .attrs = conv_attrs,
     .variant = 2},
    {.name = "MaxPool", .read = pool, .inputs = 1, .attrs = pool_attrs, .graph_op = &tauto_op_max_pool, .variant = 2},
    {.name = "MaxPool3D", .read = pool, .inputs = 1, .attrs = pool_attrs, .graph_op = &tauto_op_max_pool, .variant = 3},
    {.name = "MaxPoolV2",
     .read = pool,
     .inputs = 3,
     .attrs = max_pool_v2_attrs,
     .graph_op = &tauto_op_max_pool,
     .variant = 2},
    {0},
};
