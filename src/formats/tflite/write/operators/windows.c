/* Writes convolutions and pools, of floats and of levels. */
#include "passes/lower/decompose/windows.h"
#include "formats/tflite/write/operators/levels.h"
#include "formats/tflite/write/operators/tables.h"
#include "ops/emit/padding.h"
#include "passes/lower/decompose/planes.h"
#include "passes/lower/signs.h"

enum { NO_SUCH_PADDING = -1 };

static int padding_of(const lite_lowering *l) {
  const tauto_window *w = l->node->attrs;
  tauto_symbols *symbols = l->b->graph->symbols;
  if (tauto_window_is_placed_like(symbols, l->node, TAUTO_PAD_EXPLICIT)) return LITE_PADDING_VALID;
  return !w->count_padding && tauto_window_is_placed_like(symbols, l->node, TAUTO_PAD_SAME) ? LITE_PADDING_SAME
                                                                                            : NO_SUCH_PADDING;
}

static bool is_dilated(const tauto_window *w) { return tauto_product(w->dilation, w->rank) > 1; }

/* ---- Convolutions ---- */

static tauto_value *bias_of(const lite_lowering *l) {
  const tauto_window *w = l->node->attrs;
  return tauto_lite_bias_of(l, tauto_emit_sizes(l->b, l->in[1], w->transposed, w->transposed + 1));
}

/* Both kinds take their weights as [depth, height, width, ...], and then the graph's first two axes in reverse. */
static tauto_value *volume_convolution(const lite_lowering *l, int padding, tauto_value *shape) {
  const tauto_window *w = l->node->attrs;
  const double *options =
      LITE_WITH([LITE_CONV_3D_PADDING] = padding, [LITE_CONV_3D_STRIDE_D] = (double)w->stride[0],
                [LITE_CONV_3D_STRIDE_H] = (double)w->stride[1], [LITE_CONV_3D_STRIDE_W] = (double)w->stride[2],
                [LITE_CONV_3D_DILATION_D] = (double)w->dilation[0], [LITE_CONV_3D_DILATION_H] = (double)w->dilation[1],
                [LITE_CONV_3D_DILATION_W] = (double)w->dilation[2]);
  tauto_value *filter = EMIT_TRANSPOSE(l->b, l->in[1], 2, 3, 4, 1, 0), *bias = tauto_node_input(l->node, 2);
  return shape ? LITE_ADD(l->b, CONV_3D_TRANSPOSE, l->type, options, shape, filter, l->in[0], bias)
               : LITE_ADD(l->b, CONV_3D, l->type, options, l->in[0], filter, bias);
}

static tauto_value *plane_convolution(const lite_lowering *l, int padding) {
  tauto_builder *b = l->b;
  const tauto_window *w = l->node->attrs;
  const tauto_type *weights = &l->in[1]->type;
  if (w->groups == 1 || weights->rank != 4 || !tauto_dim_is(weights->dims[1], 1) ||
      !tauto_dim_is_fixed(weights->dims[0])) {
    const double *options =
        LITE_WITH([LITE_CONV_2D_PADDING] = padding, [LITE_CONV_2D_STRIDE_H] = (double)w->stride[0],
                  [LITE_CONV_2D_STRIDE_W] = (double)w->stride[1], [LITE_CONV_2D_DILATION_H] = (double)w->dilation[0],
                  [LITE_CONV_2D_DILATION_W] = (double)w->dilation[1]);
    return tauto_lite_layer_with_levels(
        l, LITE_ADD(b, CONV_2D, l->type, options, l->in[0], EMIT_TRANSPOSE(b, l->in[1], 0, 2, 3, 1), bias_of(l)), 0, 0);
  }
  int64_t multiplier = weights->dims[0].constant / w->groups;
  const double *options = LITE_WITH(
      [LITE_DEPTHWISE_PADDING] = padding, [LITE_DEPTHWISE_STRIDE_H] = (double)w->stride[0],
      [LITE_DEPTHWISE_STRIDE_W] = (double)w->stride[1], [LITE_DEPTHWISE_DEPTH_MULTIPLIER] = (double)multiplier,
      [LITE_DEPTHWISE_DILATION_H] = (double)w->dilation[0], [LITE_DEPTHWISE_DILATION_W] = (double)w->dilation[1]);
  return tauto_lite_layer_with_levels(
      l,
      LITE_ADD(b, DEPTHWISE_CONV_2D, l->type, options, l->in[0], EMIT_TRANSPOSE(b, l->in[1], 1, 2, 3, 0), bias_of(l)),
      0, 3);
}

static bool has_volume_kernel(const lite_lowering *l) {
  return tauto_lite_offers(l, LITE_OP_CONV_3D) && tauto_is_float(l->in[0]) &&
         ((const tauto_window *)l->node->attrs)->groups == 1;
}

static tauto_value *write_forward(const lite_lowering *l) {
  const tauto_window *w = l->node->attrs;
  if (w->rank == 3 && !has_volume_kernel(l)) return tauto_emit_conv_by_planes(l->b, l->node);
  int padding = padding_of(l);
  if (padding == NO_SUCH_PADDING) return tauto_emit_pad_then_window(l->b, l->node);
  return w->rank == 3 ? volume_convolution(l, padding, NULL) : plane_convolution(l, padding);
}

/* The kernel's VALID may add fewer elements than a stride at the end, which get the bias. Any others would not. */
static tauto_value *transposed_then_cropped(const lite_lowering *l, tauto_window w) {
  tauto_builder *b = l->b;
  int64_t cuts[2 * TAUTO_SPATIAL];
  for (int axis = 0; axis < w.rank; axis++)
    if (w.begin[axis] < 0 || w.end[axis] <= -w.stride[axis]) return tauto_emit_transposed_conv_as_conv(b, l->node);
  for (int axis = 0; axis < w.rank; axis++) {
    cuts[axis] = w.begin[axis];
    cuts[w.rank + axis] = w.end[axis] > 0 ? -w.end[axis] : INT32_MAX;
    w.begin[axis] = 0;
    w.end[axis] = tauto_min(w.end[axis], 0);
  }
  tauto_value *y = tauto_emit_window_like(b, l->node, &w, l->in[0], l->in[1]);
  return EMIT(b, slice, y, tauto_const_ints(b, cuts, w.rank), tauto_const_ints(b, cuts + w.rank, w.rank),
              tauto_const_ints(b, (const int64_t[]){1, 2, 3}, w.rank));
}

static tauto_value *write_transposed(const lite_lowering *l) {
  tauto_builder *b = l->b;
  tauto_window w = *(const tauto_window *)l->node->attrs;
  if (!tauto_window_fix_padding(b->graph->symbols, l->node, &w)) {
    if (tauto_lite_is_on_levels(l->node)) return NULL;
    return l->node->in_count > 2 ? EMIT(b, add, tauto_emit_list(b, l->node->op, l->node->attrs, l->in, 2), l->in[2])
                                 : tauto_emit_transposed_conv_then_crop(b, l->node);
  }
  if (is_dilated(&w) || w.groups > 1 || (w.rank == 3 && !has_volume_kernel(l)))
    return tauto_emit_transposed_conv_as_conv(b, l->node);
  int padding = padding_of(l);
  if (padding == NO_SUCH_PADDING) return transposed_then_cropped(l, w);
  tauto_value *shape = tauto_emit_transposed_conv_shape(b, l->node, &w);
  if (w.rank == 3) return shape ? volume_convolution(l, padding, shape) : NULL;
  const double *options =
      LITE_WITH([LITE_TRANSPOSE_CONV_PADDING] = padding, [LITE_TRANSPOSE_CONV_STRIDE_H] = (double)w.stride[0],
                [LITE_TRANSPOSE_CONV_STRIDE_W] = (double)w.stride[1]);
  tauto_value *bias = tauto_lite_is_on_levels(l->node) ? bias_of(l) : tauto_node_input(l->node, 2);
  return tauto_lite_layer_with_levels(
      l, LITE_ADD(b, TRANSPOSE_CONV, l->type, options, shape, EMIT_TRANSPOSE(b, l->in[1], 1, 2, 3, 0), l->in[0], bias),
      2, 0);
}

static tauto_value *write_convolution(const lite_lowering *l) {
  tauto_value *canonical = tauto_emit_canonical_window(l->b, l->node);
  if (canonical || l->b->status != TAUTO_OK) return canonical;
  return ((const tauto_window *)l->node->attrs)->transposed ? write_transposed(l) : write_forward(l);
}

/* ---- Pools ---- */

/* Beside elements that are never negative, zeros do as well as -infinity, and XNNPACK pads only with zeros. */
static tauto_value *padded_pool(const lite_lowering *l) {
  const tauto_window *w = l->node->attrs;
  tauto_value *y = tauto_emit_pad_then_window(l->b, l->node);
  bool takes_zeros = y && l->node->op == &tauto_op_max_pool && !is_dilated(w) && tauto_never_negative(l->in[0]);
  for (int axis = 0; axis < w->rank; axis++) takes_zeros &= tauto_max(w->begin[axis], w->end[axis]) < w->kernel[axis];
  if (takes_zeros) tauto_node_set_input(y->producer->in[0]->producer, 2, tauto_const_like(l->b, y, 0));
  return l->b->status == TAUTO_OK ? y : NULL;
}

static tauto_value *write_pool(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_window *w = l->node->attrs;
  tauto_value *canonical = tauto_emit_canonical_window(b, l->node);
  if (canonical || b->status != TAUTO_OK) return canonical;
  int padding = padding_of(l);
  if (tauto_lite_is_on_levels(l->node) && (w->rank == 3 || is_dilated(w) || padding == NO_SUCH_PADDING)) return NULL;
  if (w->rank == 3) return tauto_emit_pool_by_planes(b, l->node);
  if (is_dilated(w)) return tauto_emit_window_by_space_to_batch(b, l->node);
  if (padding == NO_SUCH_PADDING) return padded_pool(l);
  const double *options =
      LITE_WITH([LITE_POOL_2D_PADDING] = padding, [LITE_POOL_2D_STRIDE_H] = (double)w->stride[0],
                [LITE_POOL_2D_STRIDE_W] = (double)w->stride[1], [LITE_POOL_2D_FILTER_HEIGHT] = (double)w->kernel[0],
                [LITE_POOL_2D_FILTER_WIDTH] = (double)w->kernel[1]);
  return tauto_lite_with_levels(l, LITE_WRITE(l, options, l->in[0]), 0);
}

const lite_op_writer tauto_lite_window_writers[] = {
    LITE_ROW(average_pool, AVERAGE_POOL_2D, write_pool),
    LITE_ROW(conv, CONV_2D, write_convolution),
    LITE_ROW(conv_transpose, TRANSPOSE_CONV, write_convolution),
    LITE_ROW(max_pool, MAX_POOL_2D, write_pool),
    LITE_ROW(quantized_average_pool, AVERAGE_POOL_2D, write_pool),
    LITE_ROW(quantized_conv, CONV_2D, write_convolution),
    {0},
};
