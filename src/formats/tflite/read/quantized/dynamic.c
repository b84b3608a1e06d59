/* Dynamic-range layers: products of floats and stored levels, which have come as a DequantizeLinear or a
 * DequantizeBlocks. */
#include "base/assert.h"
#include "formats/tflite/read/quantized/readers.h"
#include "formats/tflite/read/quantized/scales.h"
#include "ops/catalog/blocks.h"

static tauto_quantized_attrs dynamic_attrs(bool asymmetric) {
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(TAUTO_INT32, (tauto_quantization){.scale = 1});
  attrs.asymmetric = asymmetric;
  return attrs;
}

/* Gives the scales of weights whose output channels lie along that axis. It is -1 for a kernel that takes one scale. */
static tauto_value *scales_of(lite_call *c, const tauto_value *weights, int axis) {
  const tauto_node *stored = tauto_producer_if(weights, &tauto_op_dequantize_linear);
  if (!stored) return LITE_REFUSE(c, "of both quantised weights and weights of floats");
  const tauto_tensor *scales = stored->in[1]->constant;
  bool differ = false;
  for (int64_t i = 1; i < scales->count; i++) differ |= tauto_get_real(scales, i) != tauto_get_real(scales, 0);
  if (!differ) return tauto_const_scalar(c->b, TAUTO_FLOAT32, tauto_get_real(scales, 0));
  if (axis < 0 || ((const tauto_axis_attrs *)stored->attrs)->axis != axis)
    return LITE_REFUSE(c, "with such scales for its weights");
  return stored->in[1];
}

static tauto_value *levels_of(const tauto_value *weights) { return weights->producer->in[0]; }

/* With one scale and one group, CONV_2D rounds its input symmetrically. */
tauto_value *tauto_lite_dynamic_conv(lite_call *c, const tauto_value *plain) {
  bool depthwise = c->op->code == LITE_OP_DEPTHWISE_CONV_2D;
  tauto_value *weights = c->in[TAUTO_PRODUCT_WEIGHTS], *scales = scales_of(c, weights, depthwise ? 3 : 0);
  if (!plain || !scales) return NULL;
  const tauto_node *twin = tauto_lite_convolution_behind(plain);
  const tauto_window *window = twin->attrs;
  tauto_quantized_attrs attrs =
      dynamic_attrs(depthwise || scales->type.rank || window->groups > 1 || window->transposed);
  attrs.window = *window;
  attrs.scales_in_turn = attrs.asymmetric && !depthwise;
  weights = tauto_lite_moved_alike(c->b, weights, twin->in[1], levels_of(weights));
  tauto_value *y = EMIT_ATTRS(c->b, dynamic_quantized_conv, &attrs, c->in[window->transposed ? 2 : 0], weights, scales,
                              tauto_lite_input(c, window->transposed ? 3 : 2));
  return tauto_lite_moved_alike(c->b, twin->out[0], plain, y);
}

/* ---- Matrices ---- */

static tauto_value *product(lite_call *c, tauto_value *x, tauto_value *const *weights, bool asymmetric) {
  tauto_quantized_attrs attrs = dynamic_attrs(asymmetric);
  attrs.gemm = tauto_gemm_by_rows;
  return tauto_lite_by_rows(c->b, &tauto_op_dynamic_quantized_gemm, &attrs, x, weights);
}

/* With blocks, the kernel always gives its input a zero point. */
tauto_value *tauto_lite_dynamic_dense(lite_call *c, tauto_value *x, bool asymmetric) {
  const tauto_node *blocks = tauto_producer_if(c->in[TAUTO_PRODUCT_WEIGHTS], &tauto_op_dequantize_blocks);
  tauto_value *scales = blocks ? blocks->in[TAUTO_BLOCKS_SCALES] : scales_of(c, c->in[TAUTO_PRODUCT_WEIGHTS], 0),
              *bias = tauto_lite_input(c, 2);
  if (!scales) return NULL;
  if (bias && bias->type.rank != 1) bias = EMIT_RESHAPE(c->b, bias, -1);
  return product(c, x, (tauto_value *[]){levels_of(c->in[TAUTO_PRODUCT_WEIGHTS]), scales, bias}, asymmetric || blocks);
}

tauto_value *tauto_lite_dynamic_affine(lite_call *c, tauto_value *x, lite_operands weights, tauto_value *bias,
                                       bool asymmetric) {
  enum { MOST_MATRICES = 4 };
  tauto_builder *b = c->b;
  tauto_value *levels[MOST_MATRICES], *scales[MOST_MATRICES];
  TAUTO_ASSERT(weights.count <= MOST_MATRICES);
  for (int i = 0; i < weights.count; i++) {
    tauto_value *matrix = c->in[weights.first + i], *scale = scales_of(c, matrix, -1);
    if (!scale) return NULL;
    levels[i] = levels_of(matrix);
    scales[i] = EMIT(b, expand, scale, tauto_emit_size(b, matrix, 0, 1));
  }
  tauto_value *stacked[] = {NULL, NULL, bias};
  stacked[0] = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, levels, weights.count);
  stacked[1] = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, scales, weights.count);
  return product(c, x, stacked, asymmetric);
}

/* Each matrix of a stack of weights becomes a layer of its own. `x` has at least as many axes as the stack. */
static tauto_value *stacked_products(lite_call *c, tauto_value *x, tauto_value *levels, tauto_value *scales) {
  tauto_builder *b = c->b;
  if (!x || !levels) return NULL;
  int rank = levels->type.rank, axis = x->type.rank - rank;
  if (rank == 2)
    return product(c, x, (tauto_value *[]){levels, scales, NULL}, tauto_lite_byte(c, LITE_BATCH_MATMUL_ASYMMETRIC));
  int64_t count = levels->type.dims[0].constant;
  if (count == 1) return stacked_products(c, x, tauto_emit_squeeze(b, levels, 0), scales);
  int64_t least_sizes[TAUTO_MAX_RANK];
  for (int i = 0; i < rank; i++) least_sizes[i] = i ? 1 : count;
  x = EMIT(b, expand, x, tauto_const_ints(b, least_sizes, rank));
  tauto_value **parts = tauto_builder_need(b, tauto_arena_alloc(&c->r->arena, (size_t)count, sizeof(tauto_value *)));
  for (int64_t i = 0; parts && i < count; i++) {
    tauto_value *part = tauto_emit_slice(b, x, axis, i, i + 1);
    parts[i] = stacked_products(c, part, EMIT(b, gather, levels, tauto_const_int(b, i)), scales);
  }
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = axis}, parts, (int)count);
}

tauto_value *tauto_lite_dynamic_matmul(lite_call *c) {
  enum { MOST_MATRICES = 4096, WORK_OF_A_MATRIX = 32 };
  tauto_builder *b = c->b;
  tauto_value *weights = c->in[TAUTO_PRODUCT_WEIGHTS];
  bool by_rows = tauto_lite_byte(c, LITE_BATCH_MATMUL_ADJ_Y);
  int rank = weights->type.rank;
  tauto_value *scales = scales_of(c, weights, rank - 1 - by_rows);
  if (!scales) return NULL;
  tauto_value *levels = tauto_lite_matrices_of(c, levels_of(weights), !by_rows);
  tauto_value *x = tauto_lite_matrices_of(c, c->in[0], tauto_lite_byte(c, LITE_BATCH_MATMUL_ADJ_X));
  if (!x || !levels) return NULL;
  tauto_tensor stack = tauto_shape_of(levels);
  int64_t count = stack.count ? tauto_product(stack.dims, rank - 2) : 0;
  if (count < 1 || count > MOST_MATRICES)
    return LITE_REFUSE(c, "of 8-bit weights that are empty or more than %d matrices", MOST_MATRICES);
  c->r->work += (size_t)count * WORK_OF_A_MATRIX;
  while (x && x->type.rank < rank) x = tauto_emit_unsqueeze(b, x, 0);
  return stacked_products(c, x, levels, scales);
}
