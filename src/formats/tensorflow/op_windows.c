/* Convolutions and pools. The variant is the number of spatial axes. */
#include "formats/tensorflow/op_family.h"

/* Takes the spatial entries of a list that has `run` numbers for every axis; the others must be `idle`. */
static void take_spatial(tf_call *c, const tauto_window *w, const char *name, tauto_ints list, int run, int64_t idle,
                         int64_t *const *into) {
  int first = tauto_layout_first_spatial(w->layout);
  if (list.count != (int64_t)run * (w->rank + 2)) (void)TF_INVALID(c, "\"%s\" has the wrong length", name);
  for (int i = 0; i < list.count && tauto_tf_ok(c); i++) {
    int axis = i / run - first;
    if (axis >= 0 && axis < w->rank)
      into[i % run][axis] = list.at[i];
    else if (list.at[i] != idle)
      (void)TF_REFUSE(c, "with \"%s\" over the batch or the channels", name);
  }
}

tauto_window tauto_tf_window(tf_call *c, tauto_ints strides, const char *rates) {
  static const char *const paddings[] = {"VALID", "SAME", "EXPLICIT", NULL};
  tauto_window w = tauto_window_new(c->op->variant, tauto_tf_layout(c));
  tauto_ints dilations = tauto_tf_ints(c, rates);
  int padding = tauto_tf_word(c, "padding", paddings);
  take_spatial(c, &w, "strides", strides, 1, 1, (int64_t *[]){w.stride});
  if (dilations.count) take_spatial(c, &w, rates, dilations, 1, 1, (int64_t *[]){w.dilation});
  if (padding == 1) w.rule = TAUTO_PAD_SAME;
  if (padding == 2)
    take_spatial(c, &w, "explicit_paddings", tauto_tf_ints(c, "explicit_paddings"), 2, 0,
                 (int64_t *[]){w.begin, w.end});
  return w;
}

void tauto_tf_window_kernel(tf_call *c, tauto_window *w, tauto_ints sizes) {
  take_spatial(c, w, "ksize", sizes, 1, 1, (int64_t *[]){w->kernel});
  if (tauto_tf_ok(c)) tauto_builder_check(c->b, tauto_window_check(w));
}

/* From [k..., a, b] to [b, a, k...], which suits both directions. Also sets the window's kernel and groups, for
 * `channels` on the side of `a`. */
static tauto_value *weights_of(tf_call *c, tauto_window *w, tauto_dim channels) {
  tauto_value *filter = c->in[1];
  int rank = w->rank;
  if (!tauto_tf_has_rank(c, filter, rank + 2, rank + 2)) return NULL;
  if (!tauto_type_is_fixed(&filter->type)) return TF_REFUSE(c, "with a filter of dynamic size");
  tauto_tensor shape = tauto_shape_of(filter);
  if (shape.count == 0) return TF_INVALID(c, "the filter is empty");
  tauto_ints perm = {rank + 2, {rank + 1, rank}};
  for (int axis = 0; axis < rank; axis++) w->kernel[axis] = shape.dims[axis], perm.at[axis + 2] = axis;
  if (strncmp(c->op->name, "Depthwise", strlen("Depthwise")) == 0) {
    w->groups = shape.dims[rank];
    shape.dims[rank + 1] *= shape.dims[rank];
    shape.dims[rank] = 1;
    filter = tauto_emit_reshape(c->b, filter, shape.dims, rank + 2);
  } else {
    w->groups = tauto_dim_is_fixed(channels) ? tauto_max(channels.constant / shape.dims[rank], 1)
                                             : tauto_tf_int(c, "groups", 1);
  }
  return tauto_builder_check(c->b, tauto_window_check(w)) ? tauto_emit_transpose(c->b, filter, &perm) : NULL;
}

static tauto_dim size_at(const tauto_value *x, const tauto_window *w, int axis) {
  return x->type.rank == w->rank + 2 ? x->type.dims[axis] : tauto_dim_unknown();
}

static tauto_value *convolve(tf_call *c) {
  tauto_window w = tauto_tf_window(c, tauto_tf_ints(c, "strides"), "dilations");
  tauto_value *weights = weights_of(c, &w, size_at(c->in[0], &w, tauto_layout_channel_axis(w.layout, w.rank + 2)));
  return TAUTO_EMIT(c->b, conv, &w, c->in[0], weights);
}

/* The rank of its filter says which convolution the general one is. */
static tauto_value *convolve_any(tf_call *c) {
  if (tauto_tf_int(c, "batch_dims", 1) != 1) return TF_REFUSE(c, "with several batch axes");
  if (c->in[1]->type.rank != 4 && c->in[1]->type.rank != 5) return TF_REFUSE(c, "over other than two or three axes");
  return tauto_tf_delegate(c, c->in[1]->type.rank == 4 ? "Conv2D" : "Conv3D", c->in, 2);
}

tauto_value *tauto_tf_same_margin(tauto_builder *b, const tauto_window *w, int axis, tauto_value *size,
                                  tauto_value *count) {
  tauto_value *covered = TF_WITH(b, mul, count, (double)w->stride[axis]);
  covered = TF_WITH(b, add, covered, (double)(tauto_window_span(w, axis) - w->stride[axis]));
  return TF_WITH(b, div, TF_WITH(b, max, TF_OP(b, sub, covered, size), 0), 2);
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
  if (forward->rule == TAUTO_PAD_SAME) w->begin[axis] = tauto_max(span - rest.constant, 0) / 2;
  w->end[axis] = span - rest.constant - w->begin[axis];
  return true;
}

static tauto_value *convolve_back(tf_call *c) {
  tauto_builder *b = c->b;
  tauto_window forward = tauto_tf_window(c, tauto_tf_ints(c, "strides"), "dilations");
  tauto_value *sizes = tauto_tf_vector(b, c->in[0]), *x = c->in[2];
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
    tauto_value *size = tauto_tf_element(b, sizes, offset + axis), *start = TAUTO_CONST_INTS(b, 0);
    if (forward.rule == TAUTO_PAD_SAME)
      start =
          tauto_tf_unsqueeze(b, tauto_tf_same_margin(b, &forward, axis, size, tauto_tf_size(b, x, first + axis)), 0);
    tauto_value *end = TF_OP(b, add, start, size);
    starts = starts ? TF_JOIN(b, starts, start) : start;
    ends = ends ? TF_JOIN(b, ends, end) : end;
    cropped.at[cropped.count++] = first + axis;
  }
  tauto_value *y = TAUTO_EMIT(b, conv_transpose, &w, x, weights);
  return cropped.count ? TF_OP(b, slice, y, starts, ends, tauto_const_ints(b, cropped.at, (int)cropped.count)) : y;
}

static tauto_value *pool(tf_call *c) {
  tauto_ints kernel = tauto_tf_ints(c, "ksize"), strides = tauto_tf_ints(c, "strides");
  if (c->in_count > 1 && tauto_tf_known_ints(c, c->in[1], "ksize", &kernel))
    tauto_tf_known_ints(c, c->in[2], "stride", &strides);
  tauto_window w = tauto_tf_window(c, strides, "dilations");
  tauto_tf_window_kernel(c, &w, kernel);
  return tauto_emit_list(c->b, c->op->as, &w, c->in, 1);
}

#define CONV "strides padding explicit_paddings data_format dilations"
#define POOL "ksize strides padding explicit_paddings data_format"
const tf_op tauto_tf_windows[] = {{"AvgPool", pool, 1, POOL, TF_AS(average_pool), 2},
                                  {"AvgPool3D", pool, 1, POOL, TF_AS(average_pool), 3},
                                  {"Conv", convolve_any, 2, CONV " batch_dims groups"},
                                  {"Conv2D", convolve, 2, CONV, .variant = 2},
                                  {"Conv2DBackpropInput", convolve_back, 3, CONV, .variant = 2},
                                  {"Conv3D", convolve, 2, CONV, .variant = 3},
                                  {"Conv3DBackpropInputV2", convolve_back, 3, CONV, .variant = 3},
                                  {"DepthwiseConv2dNative", convolve, 2, CONV, .variant = 2},
                                  {"DepthwiseConv2dNativeBackpropInput", convolve_back, 3, CONV, .variant = 2},
                                  {"MaxPool", pool, 1, POOL, TF_AS(max_pool), 2},
                                  {"MaxPool3D", pool, 1, POOL, TF_AS(max_pool), 3},
                                  {"MaxPoolV2", pool, 3, "padding data_format", TF_AS(max_pool), 2},
                                  {0}};
