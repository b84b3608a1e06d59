#include "passes/lower/decompose/windows.h"

#include <math.h>

#include "ops/catalog/quantized.h"
#include "ops/emit/padding.h"
#include "ops/ops.h"

static const tauto_window *window_of(const tauto_node *node) { return node->attrs; }

tauto_value *tauto_emit_window_like(tauto_builder *b, const tauto_node *node, const tauto_window *w, tauto_value *x,
                                    tauto_value *weights) {
  tauto_value *in[TAUTO_PRODUCT_INPUTS] = {x, weights};
  for (int i = 2; i < node->in_count; i++) in[i] = node->in[i];
  if (!(node->op->traits & TAUTO_OP_QUANTIZED)) return tauto_emit_list(b, node->op, w, in, node->in_count);
  tauto_quantized_attrs attrs = *tauto_quantized_of(node);
  attrs.window = *w;
  return tauto_emit_list(b, node->op, &attrs, in, node->in_count);
}

static tauto_value *rebuilt(tauto_builder *b, const tauto_node *node, const tauto_window *w, tauto_value *x) {
  return tauto_emit_window_like(b, node, w, x, tauto_node_input(node, 1));
}

/* What stands for zero in the node's input or result, or NULL if that is a plain 0. */
static tauto_value *zero_level(tauto_builder *b, const tauto_node *node, const tauto_value *like, bool of_result) {
  if (!(node->op->traits & TAUTO_OP_QUANTIZED) || tauto_is_float(like)) return NULL;
  return tauto_const_like(b, like,
                          (double)(of_result ? tauto_quantized_of(node)->y : tauto_quantized_of(node)->x).zero);
}

/* The new axis gets the stride of the other, since a depthwise convolution has only one. */
static tauto_value *with_unit_axis(tauto_builder *b, const tauto_node *node, tauto_window w) {
  int64_t *ones[] = {w.kernel, w.dilation}, *zeros[] = {w.begin, w.end, w.output_padding, w.output_size};
  for (size_t i = 0; i < TAUTO_COUNT(ones); i++) ones[i][1] = ones[i][0], ones[i][0] = 1;
  for (size_t i = 0; i < TAUTO_COUNT(zeros); i++) zeros[i][1] = zeros[i][0], zeros[i][0] = 0;
  w.stride[1] = w.stride[0];
  if (w.transposed || w.groups == 1) w.stride[0] = 1;
  w.rank = 2;
  tauto_value *x = tauto_emit_unsqueeze(b, node->in[0], 1);
  tauto_value *weights = node->in_count > 1 ? tauto_emit_unsqueeze(b, node->in[1], 2) : NULL;
  return tauto_emit_squeeze(b, tauto_emit_window_like(b, node, &w, x, weights), 1);
}

tauto_value *tauto_emit_canonical_window(tauto_builder *b, const tauto_node *node) {
  tauto_window w = *window_of(node);
  tauto_value *x = node->in[0];
  int rank = w.rank + 2;
  if (x->type.rank < 0) return rebuilt(b, node, &w, tauto_emit_reshape(b, x, (int64_t[TAUTO_MAX_RANK]){0}, rank));
  if (w.layout == TAUTO_CHANNELS_FIRST) {
    tauto_ints there = tauto_perm_moving(rank, 1, rank - 1), back = tauto_ints_inverse(&there);
    w.layout = TAUTO_CHANNELS_LAST;
    return tauto_emit_transpose(b, rebuilt(b, node, &w, tauto_emit_transpose(b, x, &there)), &back);
  }
  if (w.rank == 1) return with_unit_axis(b, node, w);
  for (int axis = 0; axis < w.rank; axis++)
    if (w.kernel[axis] == 1) w.dilation[axis] = 1;
  return memcmp(&w, node->attrs, sizeof w) != 0 ? rebuilt(b, node, &w, x) : NULL;
}

bool tauto_window_is_placed_like(tauto_symbols *symbols, const tauto_node *node, tauto_pad_rule rule) {
  const tauto_window *w = node->attrs;
  tauto_window theirs = tauto_window_unpadded(*w);
  theirs.rule = rule;
  theirs.transposed = theirs.ceil_mode = false;
  if (rule == TAUTO_PAD_SAME && !w->transposed && (w->rule == rule || w->rule == TAUTO_PAD_SAME_UPPER)) return true;
  for (int axis = 0; axis < w->rank; axis++) {
    tauto_dim in = tauto_window_input_size(node, axis);
    tauto_extent own = tauto_window_extent(symbols, w, axis, in);
    tauto_extent other = tauto_window_extent(symbols, &theirs, axis, w->transposed ? own.out : in);
    if (!tauto_dim_equal(own.begin, other.begin) || !tauto_dim_equal(other.out, w->transposed ? in : own.out) ||
        (w->transposed && !tauto_dim_is_fixed(own.end)))
      return false;
  }
  return true;
}

tauto_value *tauto_emit_transposed_conv_shape(tauto_builder *b, const tauto_node *node, const tauto_window *w) {
  int64_t rest[TAUTO_SPATIAL];
  for (int i = 0; i < w->rank; i++) rest[i] = w->kernel[i] - w->stride[i] - w->begin[i] - w->end[i];
  tauto_value *sizes = tauto_emit_spatial_sizes(b, node->in[0], w);
  sizes = EMIT(b, mul, sizes, tauto_const_ints(b, w->stride, w->rank));
  sizes = EMIT(b, add, sizes, tauto_const_ints(b, rest, w->rank));
  tauto_value *channels = EMIT_SCALAR(b, mul, tauto_emit_sizes(b, node->in[1], 1, 2), (double)w->groups);
  return EMIT_AXIS(b, concat, 0, tauto_emit_size(b, node->in[0], 0, 1), sizes, channels);
}

static tauto_value *constant_pads(tauto_builder *b, const tauto_window *w) {
  tauto_value *begin = tauto_const_ints(b, w->begin, w->rank);
  return tauto_emit_spatial_pads(b, w, begin, tauto_const_ints(b, w->end, w->rank));
}

/* What hangs over the padding under ceil_mode is never counted in an average, so for one that counts the padding it
 * stays the window's own. */
tauto_value *tauto_emit_pad_then_window(tauto_builder *b, const tauto_node *node) {
  tauto_window w = *window_of(node), unpadded = tauto_window_unpadded(w);
  bool ceils = w.ceil_mode && w.rule == TAUTO_PAD_EXPLICIT;
  bool fixed = tauto_window_fix_padding(b->graph->symbols, node, &w);
  unpadded.ceil_mode = false;
  for (int axis = 0; ceils && axis < w.rank; axis++) {
    int64_t end = tauto_window_end_without_ceil(window_of(node), axis, tauto_window_input_size(node, axis));
    w.end[axis] = w.count_padding ? tauto_min(tauto_max(w.end[axis], 0), end) : end;
    unpadded.end[axis] = end - w.end[axis];
  }
  tauto_value *x = node->in[0], *pads = fixed ? constant_pads(b, &w) : tauto_emit_same_pads(b, x, &w);
  tauto_value *fill =
      node->op == &tauto_op_max_pool ? tauto_const_like(b, x, -INFINITY) : zero_level(b, node, x, false);
  tauto_value *y = rebuilt(b, node, &unpadded, EMIT(b, pad, x, pads, fill));
  if (node->op != &tauto_op_average_pool || w.count_padding) return y;
  tauto_value *one = CONST_INTS(b, 1), *shape = EMIT_AXIS(b, concat, 0, one, tauto_emit_spatial_sizes(b, x, &w), one);
  return EMIT(b, div, y, rebuilt(b, node, &unpadded, EMIT(b, pad, tauto_emit_full(b, x, 1, shape), pads)));
}

static bool is_unpadded(const tauto_window *w) {
  tauto_window unpadded = tauto_window_unpadded(*w);
  return !w->ceil_mode && memcmp(&unpadded, w, sizeof unpadded) == 0;
}

tauto_value *tauto_emit_window_then_subsample(tauto_builder *b, const tauto_node *node) {
  tauto_window w = *window_of(node);
  if (w.ceil_mode || !tauto_window_fix_padding(b->graph->symbols, node, &w)) return tauto_emit_pad_then_window(b, node);
  tauto_value *steps = tauto_const_ints(b, w.stride, w.rank), *axes = tauto_const_ints(b, (int64_t[]){1, 2, 3}, w.rank);
  tauto_value *starts = EMIT_SCALAR(b, mul, steps, 0), *ends = EMIT_SCALAR(b, add, starts, INT32_MAX);
  for (int axis = 0; axis < w.rank; axis++) w.stride[axis] = 1;
  return EMIT(b, slice, rebuilt(b, node, &w, node->in[0]), starts, ends, axes, steps);
}

/* The zeros that fill up the last block reach only elements that are cropped again. */
tauto_value *tauto_emit_window_by_space_to_batch(tauto_builder *b, const tauto_node *node) {
  tauto_window w = *window_of(node);
  if (!is_unpadded(&w)) return tauto_emit_pad_then_window(b, node);
  if (tauto_product(w.stride, w.rank) > 1) return tauto_emit_window_then_subsample(b, node);
  tauto_value *block = tauto_const_ints(b, w.dilation, w.rank);
  tauto_value *lacking = EMIT(b, mod, EMIT(b, neg, tauto_emit_spatial_sizes(b, node->in[0], &w)), block);
  tauto_value *none = tauto_emit_full(b, block, 0, CONST_INTS(b, w.rank, 1));
  tauto_value *margins = EMIT_AXIS(b, concat, 1, none, tauto_emit_unsqueeze(b, lacking, 1));
  for (int axis = 0; axis < w.rank; axis++) w.dilation[axis] = 1;
  tauto_value *y = rebuilt(b, node, &w, EMIT(b, space_to_batch, node->in[0], block, margins));
  return EMIT(b, batch_to_space, y, block, margins);
}

tauto_value *tauto_emit_conv_by_groups(tauto_builder *b, const tauto_node *node) {
  enum { MOST_GROUPS = 4096 };
  tauto_window w = *window_of(node);
  int count = (int)w.groups;
  if (count > MOST_GROUPS)
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "the output format has no 3-D convolution of more than %d groups",
                              MOST_GROUPS);
  tauto_node *images =
      tauto_emit_node(b, &tauto_op_split, &(tauto_split_attrs){.axis = w.rank + 1}, node->in, 1, count);
  tauto_node *weights = tauto_emit_node(b, &tauto_op_split, &(tauto_split_attrs){0}, node->in + 1, 1, count);
  tauto_value **parts = tauto_arena_alloc(&b->graph->arena, (size_t)count, sizeof(tauto_value *));
  if (!parts || !images || !weights) return tauto_builder_fail(b, TAUTO_NO_MEMORY, "out of memory");
  w.groups = 1;
  for (int i = 0; i < count; i++) parts[i] = EMIT_ATTRS(b, conv, &w, images->out[i], weights->out[i]);
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = w.rank + 1}, parts, count);
}

/* What a fixed output size cuts from the front of `whole` elements, as tauto_window_extent has it. */
static tauto_value *front_cut(tauto_builder *b, const tauto_window *w, int axis, tauto_value *whole) {
  tauto_value *total = EMIT_SCALAR(b, add, whole, (double)(w->output_padding[axis] - w->output_size[axis]));
  if (w->rule != TAUTO_PAD_SAME_UPPER) total = EMIT_SCALAR(b, add, total, 1);
  tauto_value *half = EMIT_SCALAR(b, div, EMIT(b, sub, total, EMIT_SCALAR(b, mod, total, 2)), 2);
  return w->rule == TAUTO_PAD_EXPLICIT ? EMIT_SCALAR(b, max, half, 0) : half;
}

tauto_value *tauto_emit_transposed_conv_then_crop(tauto_builder *b, const tauto_node *node) {
  const tauto_window *w = window_of(node), unpadded = tauto_window_unpadded(*w);
  tauto_value *y = rebuilt(b, node, &unpadded, node->in[0]), *begins[TAUTO_SPATIAL], *ends[TAUTO_SPATIAL];
  for (int axis = 0; axis < w->rank; axis++) {
    tauto_extent cut = tauto_window_extent(b->graph->symbols, w, axis, tauto_window_input_size(node, axis));
    begins[axis] = CONST_INTS(b, -cut.begin.constant);
    ends[axis] = CONST_INTS(b, -cut.end.constant);
    if (tauto_dim_is_fixed(cut.begin) && tauto_dim_is_fixed(cut.end)) continue;
    tauto_value *whole = tauto_emit_size(b, y, axis + 1, 1);
    begins[axis] = EMIT(b, neg, front_cut(b, w, axis, whole));
    ends[axis] = tauto_emit_subtract_from(b, (double)w->output_size[axis], EMIT(b, add, whole, begins[axis]));
  }
  tauto_value *begin = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, begins, w->rank);
  tauto_value *end = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, ends, w->rank);
  return EMIT(b, pad, y, tauto_emit_spatial_pads(b, w, begin, end), zero_level(b, node, y, true));
}

/* Puts stride - 1 zeros after each element of an axis. */
static tauto_value *spaced_out(tauto_builder *b, const tauto_node *node, tauto_value *x, int axis, int64_t stride) {
  if (!x || stride == 1) return x;
  int rank = x->type.rank + 1;
  int64_t pads[2 * TAUTO_MAX_RANK] = {0};
  pads[rank + axis + 1] = stride - 1;
  x = tauto_emit_unsqueeze(b, x, axis + 1);
  return tauto_emit_merge(b, EMIT(b, pad, x, tauto_const_ints(b, pads, 2 * rank), zero_level(b, node, x, false)), axis,
                          2);
}

/* From [in, out / groups, k...] to [out, in / groups, k...], with the kernel mirrored. */
static tauto_value *turned_weights(tauto_builder *b, tauto_value *weights, const tauto_window *w) {
  if (!tauto_type_is_fixed(&weights->type))
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED,
                              "the output format has no grouped or dilated ConvTranspose with weights of dynamic size");
  tauto_tensor shape = tauto_shape_of(weights);
  int64_t depth = shape.dims[0] / w->groups, width = shape.dims[1];
  weights = tauto_emit_reshape(b, weights, (int64_t[]){w->groups, depth, width, tauto_product(w->kernel, w->rank)}, 4);
  weights = EMIT_TRANSPOSE(b, weights, 0, 2, 1, 3);
  weights = tauto_emit_reverse(b, weights, &(tauto_ints){.count = 1, .at = {3}});
  shape.dims[0] = w->groups * width;
  shape.dims[1] = depth;
  return tauto_emit_reshape(b, weights, shape.dims, shape.rank);
}

tauto_value *tauto_emit_transposed_conv_as_conv(tauto_builder *b, const tauto_node *node) {
  tauto_window w = *window_of(node);
  if (!tauto_window_fix_padding(b->graph->symbols, node, &w)) return tauto_emit_transposed_conv_then_crop(b, node);
  tauto_value *x = node->in[0];
  for (int axis = 0; axis < w.rank; axis++) {
    x = spaced_out(b, node, x, tauto_layout_first_spatial(w.layout) + axis, w.stride[axis]);
    w.begin[axis] = tauto_window_span(&w, axis) - 1 - w.begin[axis];
    w.end[axis] = tauto_window_span(&w, axis) - w.stride[axis] - w.end[axis];
    w.stride[axis] = 1;
  }
  w.transposed = false;
  tauto_node forward = *node;
  if (node->op == &tauto_op_conv_transpose) forward.op = &tauto_op_conv;
  return tauto_emit_window_like(b, &forward, &w, x, turned_weights(b, node->in[1], &w));
}

/* The position of each element in the whole tensor, with the spatial axes counted in order or in reverse. */
static tauto_value *positions_in(tauto_builder *b, tauto_value *x, bool reversed) {
  tauto_ints order = tauto_ints_range(x->type.rank);
  for (int axis = 2; reversed && axis < order.count; axis++) order.at[axis] = order.count + 1 - axis;
  tauto_value *all = tauto_emit_iota(b, tauto_emit_size(b, x, 0, x->type.rank));
  return tauto_emit_transpose(b, tauto_emit_reshape_exactly(b, all, tauto_emit_pick(b, EMIT(b, shape, x), &order)),
                              &order);
}

static tauto_value *seen_by_tap(tauto_builder *b, tauto_value *x, const tauto_window *w, const int64_t *tap) {
  int64_t starts[TAUTO_SPATIAL], ends[TAUTO_SPATIAL];
  for (int axis = 0; axis < w->rank; axis++) {
    starts[axis] = tap[axis] * w->dilation[axis];
    ends[axis] = tap[axis] + 1 < w->kernel[axis] ? starts[axis] + 1 - tauto_window_span(w, axis) : INT32_MAX;
  }
  return EMIT(b, slice, x, tauto_const_ints(b, starts, w->rank), tauto_const_ints(b, ends, w->rank),
              tauto_const_ints(b, (int64_t[]){2, 3, 4}, w->rank), tauto_const_ints(b, w->stride, w->rank));
}

tauto_value *tauto_decompose_max_pool_indices(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  enum { MOST_TAPS = 1024 };
  const tauto_pool_indices_attrs *attrs = node->attrs;
  tauto_window w = attrs->window;
  tauto_value *x = node->in[0], *best = NULL, *found = NULL;
  if (!tauto_needs_rank(b, node, x)) return NULL;
  if ((double)w.kernel[0] * (double)w.kernel[1] * (double)w.kernel[2] > MOST_TAPS)
    return TAUTO_CANNOT_LOWER(b, node, "of more than %d taps", MOST_TAPS);
  for (int axis = 0; w.ceil_mode && w.rule == TAUTO_PAD_EXPLICIT && axis < w.rank; axis++)
    w.end[axis] = tauto_window_end_without_ceil(&attrs->window, axis, tauto_window_input_size(node, axis));
  tauto_value *pads =
      tauto_window_fix_padding(b->graph->symbols, node, &w) ? constant_pads(b, &w) : tauto_emit_same_pads(b, x, &w);
  tauto_value *places = EMIT(b, pad, positions_in(b, x, attrs->storage_order), pads, tauto_const_int(b, -1));
  x = EMIT(b, pad, x, pads, tauto_const_like(b, x, -INFINITY));
  int64_t tap[TAUTO_SPATIAL] = {0};
  do {
    tauto_value *value = seen_by_tap(b, x, &w, tap), *place = seen_by_tap(b, places, &w, tap);
    found =
        best ? EMIT(b, where, EMIT(b, or, EMIT(b, greater, value, best), EMIT_SCALAR(b, less, found, 0)), place, found)
             : place;
    best = best ? EMIT(b, max, best, value) : value;
  } while (tauto_next_index(tap, w.kernel, w.rank));
  return found;
}
