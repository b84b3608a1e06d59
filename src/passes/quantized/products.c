/* Convolutions and matrix products of levels become quantised ones that give their sums. */
#include <math.h>

#include "passes/quantized/channels.h"
#include "passes/quantized/rules.h"

/* One quantised product before it is built. Its lists of scales and zero points are NULL where `attrs.other` says all.
 */
typedef struct {
  const tauto_op *op;
  tauto_quantized_attrs attrs;
  tauto_value *x, *weights, *scales, *zeros;
  int weights_axis; /* along which the lists run */
} product;

static product product_like(const tauto_node *node, tauto_dtype to) {
  product p = {.op = &tauto_op_quantized_matmul,
               .attrs = tauto_quantized_attrs_for(to, (tauto_quantization){.scale = 1}),
               .weights_axis = -1};
  p.attrs.rescale = TAUTO_RESCALE_FLOAT32;
  if (node->op->traits & TAUTO_OP_WINDOW) {
    p.op = &tauto_op_quantized_conv;
    p.attrs.window = *(const tauto_window *)node->attrs;
    p.weights_axis = p.attrs.window.transposed != 0;
  } else if (node->op == &tauto_op_gemm && ((const tauto_gemm_attrs *)node->attrs)->transB) {
    p.op = &tauto_op_quantized_gemm;
    p.attrs.gemm = tauto_gemm_by_rows;
    p.weights_axis = 0;
  }
  return p;
}

/* Whether a list, which may be NULL, is constant and has one number for all channels or one for each. */
static bool suits_channels(const product *p, const tauto_value *list, bool along_channels) {
  if (!list) return true;
  if (!list->constant || !list->constant->count || list->type.rank > 1) return false;
  const tauto_type *w = &p->weights->type;
  return tauto_is_uniform(list->constant) ||
         (along_channels && tauto_dim_is(w->dims[tauto_axis_of(p->weights_axis, w->rank)], list->constant->count));
}

/* The scales and the zero points may be NULL. Only a matrix may be computed, since convolutions pack their weights. */
static bool take_operands(product *p, tauto_levels x, tauto_value *weights, tauto_value *scales, tauto_value *zeros,
                          bool along_channels) {
  p->x = x.value;
  p->attrs.x = x.grid;
  p->weights = weights;
  if (!tauto_is_8_bit(weights) || x.value->type.rank < 2 || weights->type.rank < 2 ||
      (weights->constant ? !weights->constant->count : p->op == &tauto_op_quantized_conv) ||
      (scales && scales->type.dtype != TAUTO_FLOAT32) || (zeros && zeros->type.dtype != weights->type.dtype) ||
      !suits_channels(p, scales, along_channels) || !suits_channels(p, zeros, along_channels))
    return false;
  for (int64_t i = 0; scales && i < scales->constant->count; i++)
    if (!(fabs(tauto_get_real(scales->constant, i)) <= tauto_largest_scale)) return false;
  if (zeros && tauto_is_uniform(zeros->constant))
    p->attrs.other.zero = tauto_get_int(zeros->constant, 0);
  else
    p->zeros = zeros;
  if (scales && tauto_is_uniform(scales->constant))
    p->attrs.other.scale = tauto_get_real(scales->constant, 0);
  else
    p->scales = scales;
  return p->attrs.other.scale > 0;
}

static tauto_value *emit_product(tauto_builder *b, const product *p, tauto_value *bias) {
  return tauto_emit_list(b, p->op, &p->attrs, VALUE_LIST(p->x, p->weights, p->scales, bias, p->zeros));
}

/* ---- Products of floats that stand for levels ---- */

/* The bias in the scale of the sums, or NULL unless it is a whole number of those, which leaves them room. */
static tauto_value *whole_bias(tauto_builder *b, const product *p, const tauto_value *bias, int64_t channels) {
  const double most_error = 0x1p-22, largest = 0x1p30;
  tauto_value *levels = tauto_const_new(b, TAUTO_INT32, 1, &channels);
  for (int64_t i = 0; levels && i < channels; i++) {
    double real = tauto_number_for_channel(bias, i);
    double sums = real != 0 ? real / tauto_float_factor(&p->attrs, tauto_weight_scale(&p->attrs, p->scales, i)) : 0;
    if (!(fabs(sums) <= largest && fabs(sums - nearbyint(sums)) <= most_error * fabs(sums))) return NULL;
    tauto_set_real(levels->constant, i, nearbyint(sums));
  }
  return levels;
}

/* A convolution's bias as it broadcasts. A DequantizeLinear stays last, so that it is still seen as stored numbers. */
static tauto_value *lined_up(tauto_builder *b, const tauto_node *conv, tauto_value *bias) {
  int axis = tauto_window_channel_axis(conv), rank = conv->out[0]->type.rank;
  const tauto_node *stored = tauto_producer_if(bias, &tauto_op_dequantize_linear);
  if (!stored) return tauto_emit_along(b, bias, axis, rank);
  tauto_value *levels = tauto_emit_along(b, stored->in[0], axis, rank);
  return EMIT_AXIS(b, dequantize_linear, axis - rank, levels, stored->in[TAUTO_PAIR_SCALE],
                   tauto_node_input(stored, TAUTO_PAIR_ZERO));
}

static tauto_value *emit_with_bias(tauto_builder *b, const product *p, const tauto_node *node) {
  bool convolves = tauto_is_convolution(node->op);
  tauto_gemm_attrs gemm = node->op == &tauto_op_gemm ? *(const tauto_gemm_attrs *)node->attrs : tauto_gemm_by_rows;
  tauto_value *bias = tauto_node_input(node, 2), *whole = NULL;
  int64_t channels = tauto_product_channels(node);
  if (bias && channels && gemm.alpha == 1 && gemm.beta == 1 &&
      (convolves ? tauto_is_stored_number(bias) : tauto_runs_along_channels(bias, node)))
    whole = whole_bias(b, p, bias, channels);
  tauto_value *y = emit_product(b, p, whole);
  if (gemm.alpha != 1) y = EMIT_SCALAR(b, mul, y, gemm.alpha);
  if (!bias || whole || gemm.beta == 0) return y;
  if (gemm.beta != 1) bias = EMIT_SCALAR(b, mul, bias, gemm.beta);
  return EMIT(b, add, y, convolves ? lined_up(b, node, bias) : bias);
}

/* NNCF gives the input of a depthwise convolution a scale for each channel. Returns those, or NULL. */
static const tauto_tensor *depthwise_input_scales(const tauto_node *node, tauto_levels *x) {
  const tauto_node *pair = node->in[0]->producer;
  if (node->op != &tauto_op_conv || !tauto_product_channels(node) ||
      !tauto_has_channel_scales(pair, &tauto_op_dequantize_linear, tauto_product_axis(node), &x->grid))
    return NULL;
  const tauto_tensor *scales = pair->in[TAUTO_PAIR_SCALE]->constant;
  x->value = pair->in[0];
  return scales->count == ((const tauto_window *)node->attrs)->groups ? scales : NULL;
}

/* Each output channel reads one input channel, so the scale of that can join the weights'. */
static bool join_scales(tauto_builder *b, product *p, const tauto_tensor *input_scales, int64_t channels) {
  tauto_value *joined = tauto_const_new(b, TAUTO_FLOAT32, 1, &channels);
  for (int64_t i = 0; joined && i < channels; i++) {
    double scale = tauto_weight_scale(&p->attrs, p->scales, i) *
                   tauto_get_real(input_scales, i / (channels / input_scales->count));
    if (scale != 0 && !tauto_is_usual_scale(fabs(scale))) return false;
    tauto_set_real(joined->constant, i, scale);
  }
  p->scales = joined;
  return joined;
}

static tauto_value *multiply_levels(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *w =
      node->op->traits & TAUTO_OP_LINEAR ? tauto_producer_if(node->in[1], &tauto_op_dequantize_linear) : NULL;
  if (!w) return NULL;
  tauto_levels x;
  const tauto_tensor *input_scales = tauto_follows_tflite(rewrite) ? NULL : depthwise_input_scales(node, &x);
  if (!input_scales && !tauto_levels_behind(node->in[0], &x)) return NULL;
  product p = product_like(node, TAUTO_FLOAT32);
  int rank = w->in[0]->type.rank;
  int64_t axis = ((const tauto_axis_attrs *)w->attrs)->axis;
  bool along_channels =
      axis >= -rank && axis < rank && tauto_axis_of(axis, rank) == tauto_axis_of(p.weights_axis, rank);
  if (!take_operands(&p, x, w->in[0], w->in[TAUTO_PAIR_SCALE], tauto_node_input(w, TAUTO_PAIR_ZERO), along_channels))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  if (input_scales && !join_scales(b, &p, input_scales, tauto_product_channels(node))) return NULL;
  if (node->op == &tauto_op_gemm && ((const tauto_gemm_attrs *)node->attrs)->transA) p.x = EMIT_TRANSPOSE(b, p.x, 1, 0);
  if (p.op == &tauto_op_quantized_gemm && !p.weights->constant) {
    p.op = &tauto_op_quantized_matmul;
    p.weights = EMIT_TRANSPOSE(b, p.weights, 1, 0);
  }
  return emit_with_bias(b, &p, node);
}

/* ---- ONNX's operators on integers ---- */

static bool is_list_of_channels(const tauto_value *bias, const tauto_node *node) {
  return bias->constant && bias->type.dtype == TAUTO_INT32 && bias->type.rank == 1 &&
         bias->constant->count == tauto_product_channels(node);
}

static tauto_value *multiply_and_quantize(tauto_rewrite *rewrite, const tauto_node *node) {
  if (node->op != &tauto_op_qlinear_conv && node->op != &tauto_op_qlinear_matmul) return NULL;
  tauto_value *const *in = node->in, *bias = tauto_node_input(node, TAUTO_QLINEAR_BIAS);
  tauto_levels x = {.value = in[0]};
  product p = product_like(node, TAUTO_FLOAT32);
  if (!tauto_grid_from(in[TAUTO_QLINEAR_X_SCALE], in[TAUTO_QLINEAR_X_ZERO], &x.grid) ||
      !tauto_grid_from(in[TAUTO_QLINEAR_Y_SCALE], in[TAUTO_QLINEAR_Y_ZERO], &(tauto_quantization){0}) ||
      in[TAUTO_QLINEAR_X_ZERO]->type.dtype != in[0]->type.dtype || in[TAUTO_QLINEAR_Y_SCALE]->type.rank > 1 ||
      !tauto_is_8_bit(node->out[0]) || (bias && !is_list_of_channels(bias, node)) ||
      !take_operands(&p, x, in[TAUTO_QLINEAR_W], in[TAUTO_QLINEAR_W_SCALE], in[TAUTO_QLINEAR_W_ZERO], true))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  return EMIT(b, quantize_linear, emit_product(b, &p, bias), in[TAUTO_QLINEAR_Y_SCALE], in[TAUTO_QLINEAR_Y_ZERO]);
}

static tauto_value *multiply_integers(tauto_rewrite *rewrite, const tauto_node *node) {
  if (node->op != &tauto_op_conv_integer && node->op != &tauto_op_matmul_integer) return NULL;
  const tauto_value *zero = tauto_node_input(node, TAUTO_INTEGER_X_ZERO);
  double origin = 0;
  if (tauto_follows_tflite(rewrite) ||
      (zero && (!tauto_scalar_of(zero, &origin) || zero->type.dtype != node->in[0]->type.dtype)))
    return NULL;
  product p = product_like(node, TAUTO_INT32);
  tauto_levels x = {.value = node->in[0], .grid = {.scale = 1, .zero = (int64_t)origin}};
  return take_operands(&p, x, node->in[TAUTO_INTEGER_W], NULL, tauto_node_input(node, TAUTO_INTEGER_W_ZERO), true)
             ? emit_product(&rewrite->builder, &p, NULL)
             : NULL;
}

/* The product that gives `y` as int32 sums to one reader, or NULL. */
static const tauto_node *integer_sums(const tauto_value *y) {
  const tauto_node *node = y->producer;
  return node && node->op->traits & TAUTO_OP_QUANTIZED && tauto_gives_sums(node) && y->type.dtype == TAUTO_INT32 &&
                 tauto_only_reader(y)
             ? node
             : NULL;
}

/* Cast(sums + bias), with which QGemm and older exporters begin to requantise. */
static tauto_value *give_sums_as_floats(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *sum = tauto_only_reader(node->in[0]) ? tauto_producer_if(node->in[0], &tauto_op_add) : NULL;
  const tauto_node *inner = integer_sums(sum ? sum->in[0] : node->in[0]);
  int64_t channels = inner ? tauto_product_channels(inner) : 0;
  if (!channels || node->out[0]->type.dtype != TAUTO_FLOAT32 || tauto_node_input(inner, TAUTO_PRODUCT_BIAS) ||
      (sum && !tauto_runs_along_channels(sum->in[1], inner)))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_value *bias = sum ? tauto_const_new(b, TAUTO_INT32, 1, &channels) : NULL;
  for (int64_t i = 0; bias && i < channels; i++)
    tauto_set_real(bias->constant, i, tauto_number_for_channel(sum->in[1], i));
  product p = {.op = inner->op,
               .attrs = *tauto_quantized_of(inner),
               .x = inner->in[0],
               .weights = inner->in[TAUTO_PRODUCT_WEIGHTS],
               .zeros = tauto_node_input(inner, TAUTO_PRODUCT_ZEROS)};
  p.attrs.to = TAUTO_FLOAT32;
  tauto_builder_name_as(b, inner);
  return emit_product(b, &p, bias);
}

const tauto_rule tauto_level_product_rules[] = {
    {.name = "multiply-levels", .exact = true, .apply = multiply_levels},
    {.name = "multiply-and-quantize", .exact = true, .apply = multiply_and_quantize},
    {.name = "multiply-integers", .exact = true, .apply = multiply_integers},
    {.name = "give-sums-as-floats", .root = &tauto_op_cast, .exact = true, .apply = give_sums_as_floats},
    {0}};

/* ---- Rows ---- */

static tauto_value *multiply_rows(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_value *in[TAUTO_PRODUCT_INPUTS] = {0}, *x = node->in[0], *sizes[TAUTO_MAX_RANK];
  const tauto_tensor *matrix = node->in[TAUTO_PRODUCT_WEIGHTS]->constant;
  tauto_quantized_attrs attrs = *tauto_quantized_of(node);
  int last = x->type.rank - 1;
  if (!matrix || matrix->rank != 2 || last < 1 ||
      (attrs.rescale != TAUTO_RESCALE_FLOAT32 && attrs.rescale != TAUTO_RESCALE_FLOAT64))
    return NULL;
  attrs.gemm = tauto_gemm_by_rows;
  tauto_builder *b = &rewrite->builder;
  memcpy(in, node->in, (size_t)node->in_count * sizeof(tauto_value *));
  in[0] = last > 1 ? tauto_emit_merge(b, x, 0, last) : x;
  in[TAUTO_PRODUCT_WEIGHTS] = EMIT_TRANSPOSE(b, in[TAUTO_PRODUCT_WEIGHTS], 1, 0);
  tauto_value *y = tauto_emit_list(b, &tauto_op_quantized_gemm, &attrs, in, node->in_count);
  if (last == 1) return y;
  for (int axis = 0; axis < last; axis++) sizes[axis] = tauto_emit_size(b, x, axis, 1);
  sizes[last] = CONST_INTS(b, matrix->dims[1]);
  return tauto_emit_reshape_to(b, y, sizes, last + 1);
}

const tauto_rule tauto_level_row_rules[] = {
    {.name = "multiply-rows", .root = &tauto_op_quantized_matmul, .exact = true, .apply = multiply_rows}, {0}};
