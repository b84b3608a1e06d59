/* The one description of a sliding window, shared by convolution, transposed convolution and pooling of every rank. */
#pragma once

#include "math/geometry.h"
#include "ops/core/op.h"

/* How the padding follows from the size of the input. */
typedef enum {
  TAUTO_PAD_EXPLICIT,
  TAUTO_PAD_SAME,       /* TensorFlow's */
  TAUTO_PAD_SAME_UPPER, /* ONNX's; differs from TensorFlow's only when transposed */
  TAUTO_PAD_SAME_LOWER
} tauto_pad_rule;

/* Where an image has its channels: just after the batch, or at the end. */
typedef enum { TAUTO_CHANNELS_FIRST, TAUTO_CHANNELS_LAST } tauto_layout;

/* The layout is that of the images. Weights are always ONNX's: [out, in / groups, k...], or transposed
 * [in, out / groups, k...]. */
typedef struct tauto_window {
  int64_t kernel[TAUTO_SPATIAL], stride[TAUTO_SPATIAL], dilation[TAUTO_SPATIAL];
  int64_t begin[TAUTO_SPATIAL], end[TAUTO_SPATIAL]; /* for TAUTO_PAD_EXPLICIT; may be negative */
  int64_t output_padding[TAUTO_SPATIAL];
  int64_t
      output_size[TAUTO_SPATIAL]; /* of a transposed window, if positive; the rule then only places the odd element */
  int64_t groups;
  int rank;
  tauto_pad_rule rule;
  tauto_layout layout;
  int transposed, ceil_mode, count_padding; /* booleans, as ints to leave no padding */
} tauto_window;

/* Kernel, stride, dilation and groups of one. */
tauto_window tauto_window_new(int rank, tauto_layout layout);
/* Checks that its numbers are in range, so that no product of two overflows. */
tauto_status tauto_window_check(const tauto_window *window);
/* Writes the fields that differ from the usual, as `name=value`. */
void tauto_window_print(tauto_text *text, const tauto_window *window);

/* How many elements the dilated kernel reaches over. */
static inline int64_t tauto_window_span(const tauto_window *window, int axis) {
  return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}
/* The axis of the channels, and the first spatial one. */
static inline int tauto_layout_channel_axis(tauto_layout layout, int tensor_rank) {
  return layout == TAUTO_CHANNELS_FIRST ? 1 : tensor_rank - 1;
}
static inline int tauto_layout_first_spatial(tauto_layout layout) { return layout == TAUTO_CHANNELS_FIRST ? 2 : 1; }

/* For a transposed window the pads are what is cut from the full result, less any output padding. */
typedef struct tauto_extent {
  tauto_dim out, begin, end;
} tauto_extent;

/* Turns the rule into numbers, for one axis of size `in`. */
tauto_extent tauto_window_extent(tauto_symbols *symbols, const tauto_window *window, int axis, tauto_dim in);

/* The padding that TensorFlow's SAME puts first, if the input has `rest` elements from the last window's place on. */
static inline int64_t tauto_same_begin(int64_t span, int64_t rest) { return tauto_max(span - rest, 0) / 2; }

/* Sets one axis of an explicit transposed window as Keras pads it. A negative `output_padding` is an unset one. */
void tauto_window_pad_like_keras(tauto_window *window, int axis, bool same, int64_t output_padding);

/* The shape rule, `relabel` and `channel_axis` of a window operator. NULL channels are those of the input. */
tauto_status tauto_window_infer(tauto_symbols *symbols, tauto_node *node, const tauto_dim *out_channels);
bool tauto_window_relabel(tauto_relabel *relabel);
int tauto_window_channel_axis(const tauto_node *node);
/* The size of a window node's input along a spatial axis, and its channels. */
tauto_dim tauto_window_input_size(const tauto_node *node, int axis);
tauto_dim tauto_window_input_channels(const tauto_node *node);
/* The sizes and strides of an image, and all the numbers of a window node. Every size must be fixed. */
tauto_image tauto_image_of(const tauto_value *value, tauto_layout layout);
tauto_geometry tauto_window_geometry(const tauto_node *node);
