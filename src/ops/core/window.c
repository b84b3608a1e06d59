#include "ops/core/window.h"

#include <inttypes.h>
#include "ops/core/shapes.h"

/* Low enough that no product of two of a window's numbers overflows. */
static const int64_t largest_number = (int64_t)1 << 30;

tauto_window tauto_window_new(int rank, tauto_layout layout) {
  return (tauto_window){
      .kernel = {1, 1, 1}, .stride = {1, 1, 1}, .dilation = {1, 1, 1}, .groups = 1, .rank = rank, .layout = layout};
}

static tauto_status check_range(const char *what, const int64_t *numbers, int count, int64_t least) {
  for (int i = 0; i < count; i++)
    TAUTO_VALID(numbers[i] >= least && numbers[i] <= largest_number, "%s of %" PRId64 " is out of range", what,
                numbers[i]);
  return TAUTO_OK;
}

tauto_status tauto_window_check(const tauto_window *window) {
  int rank = window->rank;
  TAUTO_REQUIRE(rank >= 1 && rank <= TAUTO_SPATIAL, TAUTO_UNSUPPORTED, "a window of %d dimensions is not supported",
                rank);
  TAUTO_TRY(check_range("a kernel size", window->kernel, rank, 1));
  TAUTO_TRY(check_range("a stride", window->stride, rank, 1));
  TAUTO_TRY(check_range("a dilation", window->dilation, rank, 1));
  TAUTO_TRY(check_range("a padding", window->begin, rank, -largest_number));
  TAUTO_TRY(check_range("a padding", window->end, rank, -largest_number));
  TAUTO_TRY(check_range("an output padding", window->output_padding, rank, 0));
  TAUTO_TRY(check_range("an output size", window->output_size, rank, 0));
  for (int axis = 0; axis < rank; axis++)
    TAUTO_TRY(check_range("a dilated kernel size", &(int64_t){tauto_window_span(window, axis)}, 1, 1));
  return check_range("a group count", &window->groups, 1, 1);
}

static void print_list(tauto_text *text, const char *name, const int64_t *numbers, int rank, int64_t usual) {
  bool shown = false;
  for (int axis = 0; axis < rank; axis++) shown |= numbers[axis] != usual;
  if (!shown) return;
  tauto_text_add(text, "%s=", name);
  for (int axis = 0; axis < rank; axis++) tauto_text_add(text, "%s%" PRId64, axis ? "x" : "", numbers[axis]);
}

void tauto_window_print(tauto_text *text, const tauto_window *window) {
  static const char *const rules[] = {"", " pad=same", " pad=same_upper", " pad=same_lower"};
  print_list(text, "kernel", window->kernel, window->rank, 0);
  print_list(text, " stride", window->stride, window->rank, 1);
  print_list(text, " dilation", window->dilation, window->rank, 1);
  print_list(text, " groups", &window->groups, 1, 1);
  print_list(text, " pad_begin", window->begin, window->rank, 0);
  print_list(text, " pad_end", window->end, window->rank, 0);
  print_list(text, " output_padding", window->output_padding, window->rank, 0);
  print_list(text, " output_size", window->output_size, window->rank, 0);
  tauto_text_add(text, "%s%s%s%s", rules[window->rule], window->ceil_mode ? " ceil" : "",
                 window->count_padding ? " count_padding" : "",
                 window->layout == TAUTO_CHANNELS_LAST ? " channels_last" : "");
}

static void split_padding(tauto_symbols *symbols, tauto_dim total, bool odd_element_last, tauto_extent *extent) {
  tauto_dim half = tauto_dim_floor_div(symbols, total, 2);
  extent->begin = odd_element_last ? half : tauto_dim_sub(symbols, total, half);
  extent->end = tauto_dim_sub(symbols, total, extent->begin);
}

/* TensorFlow's transposed convolution is the gradient of an ordinary one, whose padding is never negative. So when its
 * output has `rest` elements from the last input's position on, any surplus over the kernel goes to the end. */
static void crop_like_tensorflow(int64_t span, int64_t rest, int64_t *begin, int64_t *end) {
  *begin = tauto_same_begin(span, rest);
  *end = span - rest - *begin;
}

void tauto_window_pad_like_keras(tauto_window *window, int axis, bool same, int64_t output_padding) {
  int64_t span = tauto_window_span(window, axis), stride = window->stride[axis];
  int64_t rest =
      output_padding >= 0 ? (same ? span % 2 : span) + output_padding : (same ? stride : tauto_max(span, stride));
  crop_like_tensorflow(span, rest, &window->begin[axis], &window->end[axis]);
}

static tauto_extent transposed_extent(tauto_symbols *symbols, const tauto_window *window, int axis, tauto_dim in) {
  int64_t span = tauto_window_span(window, axis), stride = window->stride[axis], extra = window->output_padding[axis];
  tauto_dim scaled = tauto_dim_mul(symbols, in, tauto_dim_of(stride));
  tauto_dim full = tauto_dim_plus(scaled, span - stride + extra);
  tauto_extent extent = {
      .out = scaled, .begin = tauto_dim_of(window->begin[axis]), .end = tauto_dim_of(window->end[axis])};
  if (window->output_size[axis] > 0) extent.out = tauto_dim_of(window->output_size[axis]);
  if (window->rule == TAUTO_PAD_SAME) {
    crop_like_tensorflow(span, stride - extra, &extent.begin.constant, &extent.end.constant);
  } else if (window->rule != TAUTO_PAD_EXPLICIT || window->output_size[axis] > 0) {
    tauto_dim total = tauto_dim_sub(symbols, full, extent.out);
    split_padding(symbols, total, window->rule == TAUTO_PAD_SAME_UPPER, &extent);
    /* Without a rule, exporters and runtimes agree that elements beyond the full result come at the end. */
    if (window->rule == TAUTO_PAD_EXPLICIT && tauto_dim_is_fixed(total) && total.constant < 0)
      extent = (tauto_extent){.out = extent.out, .begin = tauto_dim_of(0), .end = total};
  } else {
    extent.out = tauto_dim_plus(full, -window->begin[axis] - window->end[axis]);
  }
  extent.end = tauto_dim_plus(extent.end, -extra);
  return extent;
}

tauto_extent tauto_window_extent(tauto_symbols *symbols, const tauto_window *window, int axis, tauto_dim in) {
  if (window->transposed) return transposed_extent(symbols, window, axis, in);
  int64_t span = tauto_window_span(window, axis), stride = window->stride[axis];
  if (window->rule == TAUTO_PAD_EXPLICIT) {
    int64_t begin = window->begin[axis], end = window->end[axis], reach = end - span;
    /* Rounding up adds a window that overhangs, unless it would start in the end padding. */
    if (window->ceil_mode) reach = tauto_min(reach + stride - 1, -1);
    tauto_dim steps = tauto_dim_floor_div(symbols, tauto_dim_plus(in, begin + reach), stride);
    return (tauto_extent){.out = tauto_dim_plus(steps, 1), .begin = tauto_dim_of(begin), .end = tauto_dim_of(end)};
  }
  tauto_extent extent = {.out = tauto_dim_ceil_div(symbols, in, stride)};
  tauto_dim covered = tauto_dim_plus(tauto_dim_mul(symbols, extent.out, tauto_dim_of(stride)), span - stride);
  tauto_dim total = tauto_dim_sub(symbols, covered, in);
  /* The total lies between span - stride and span - 1, and a negative one counts as none. */
  if (span == 1 || stride == 1)
    total = tauto_dim_of(span - 1);
  else if (tauto_dim_is_fixed(total))
    total.constant = tauto_max(total.constant, 0);
  else if (stride > span)
    total = tauto_dim_unknown();
  split_padding(symbols, total, window->rule != TAUTO_PAD_SAME_LOWER, &extent);
  return extent;
}

static tauto_dim input_dim(const tauto_node *node, int axis) {
  return node->in[0]->type.rank < 0 ? tauto_dim_unknown() : node->in[0]->type.dims[axis];
}

int tauto_window_channel_axis(const tauto_node *node) {
  const tauto_window *window = node->attrs;
  return tauto_layout_channel_axis(window->layout, window->rank + 2);
}

tauto_dim tauto_window_input_size(const tauto_node *node, int axis) {
  return input_dim(node, tauto_layout_first_spatial(((const tauto_window *)node->attrs)->layout) + axis);
}

tauto_dim tauto_window_input_channels(const tauto_node *node) {
  return input_dim(node, tauto_window_channel_axis(node));
}

tauto_status tauto_window_infer(tauto_symbols *symbols, tauto_node *node, const tauto_dim *out_channels) {
  const tauto_window *window = node->attrs;
  const tauto_type *x = &node->in[0]->type;
  tauto_type *y = &node->out[0]->type;
  TAUTO_TRY(tauto_window_check(window));
  TAUTO_VALID(x->rank < 0 || x->rank == window->rank + 2, "a %d-D window needs an input of %d axes, not %s",
              window->rank, window->rank + 2, tauto_type_show(x).chars);
  y->rank = window->rank + 2;
  y->dims[0] = input_dim(node, 0);
  y->dims[tauto_window_channel_axis(node)] = out_channels ? *out_channels : tauto_window_input_channels(node);
  for (int axis = 0; axis < window->rank; axis++) {
    tauto_dim out = tauto_window_extent(symbols, window, axis, tauto_window_input_size(node, axis)).out;
    TAUTO_VALID(out.sum || out.constant >= 0, "the input %s is too small for a window of %" PRId64 " elements",
                tauto_type_show(x).chars, tauto_window_span(window, axis));
    y->dims[tauto_layout_first_spatial(window->layout) + axis] = out;
  }
  return TAUTO_OK;
}

bool tauto_window_relabel(tauto_relabel *relabel) {
  tauto_window *window = relabel->attrs;
  tauto_layout other = window->layout == TAUTO_CHANNELS_FIRST ? TAUTO_CHANNELS_LAST : TAUTO_CHANNELS_FIRST;
  const int64_t *spatial = relabel->moved->at + tauto_layout_first_spatial(window->layout);
  for (int axis = 0; axis < window->rank; axis++)
    if (spatial[axis] != tauto_layout_first_spatial(other) + axis) return false;
  window->layout = other;
  return relabel->moved->at[0] == 0;
}

tauto_image tauto_image_of(const tauto_value *value, tauto_layout layout) {
  tauto_tensor shape = tauto_shape_of(value);
  int64_t strides[TAUTO_MAX_RANK] = {0};
  tauto_dense_strides(shape.dims, shape.rank, strides);
  int channel = tauto_layout_channel_axis(layout, shape.rank), absent = TAUTO_SPATIAL + 2 - shape.rank;
  tauto_image image = {.channels = shape.dims[channel],
                       .size = {1, 1, 1},
                       .sample_step = strides[0],
                       .channel_step = strides[channel],
                       .step = {0}};
  for (int axis = absent; axis < TAUTO_SPATIAL; axis++) {
    image.size[axis] = shape.dims[tauto_layout_first_spatial(layout) + axis - absent];
    image.step[axis] = strides[tauto_layout_first_spatial(layout) + axis - absent];
  }
  return image;
}

tauto_geometry tauto_window_geometry(const tauto_node *node) {
  const tauto_window *window = node->attrs;
  tauto_geometry geometry = {.batch = node->in[0]->type.dims[0].constant,
                             .groups = window->groups,
                             .in = tauto_image_of(node->in[0], window->layout),
                             .out = tauto_image_of(node->out[0], window->layout),
                             .kernel = {1, 1, 1},
                             .stride = {1, 1, 1},
                             .dilation = {1, 1, 1},
                             .transposed = window->transposed};
  for (int axis = 0, at = TAUTO_SPATIAL - window->rank; axis < window->rank; axis++, at++) {
    tauto_extent extent = tauto_window_extent(NULL, window, axis, tauto_window_input_size(node, axis));
    geometry.kernel[at] = window->kernel[axis];
    geometry.stride[at] = window->stride[axis];
    geometry.dilation[at] = window->dilation[axis];
    geometry.begin[at] = extent.begin.constant;
    geometry.end[at] = extent.end.constant;
  }
  return geometry;
}
