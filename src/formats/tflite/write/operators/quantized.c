/* Writes quantisers, and the operators on levels but for layers. */
#include <math.h>

#include "formats/tflite/write/operators/levels.h"
#include "formats/tflite/write/operators/tables.h"
#include "passes/quantized/pairs.h"
#include "passes/simplify/simplify.h"

/* ---- Between floats and levels ---- */

/* The quantisation of a QuantizeLinear or DequantizeLinear whose levels have that type, or NULL if no kernel takes it.
 */
static const lite_scale *scale_of_pair(const lite_lowering *l, tauto_dtype dtype) {
  const tauto_value *scale = l->in[TAUTO_PAIR_SCALE], *zero = tauto_node_input(l->node, TAUTO_PAIR_ZERO);
  if (!tauto_holds_levels(dtype) || !scale->constant || scale->type.dtype != TAUTO_FLOAT32 || !scale->constant->count ||
      (zero && !zero->constant))
    return NULL;
  int64_t axis = tauto_axis_of(((const tauto_axis_attrs *)l->node->attrs)->axis, l->type->rank);
  const lite_scale *own = tauto_lite_scale_new(l->b, scale->constant, zero ? zero->constant : NULL, axis);
  for (int64_t i = 0; own && i < own->count; i++)
    if (!isnormal(own->scales[i]) || own->scales[i] < 0 || (dtype == TAUTO_INT16 && own->zeros[i])) return NULL;
  return own;
}

static tauto_value *write_quantize_linear(const lite_lowering *l) {
  const lite_scale *scale =
      l->profile->quantizes && l->in[0]->type.dtype == TAUTO_FLOAT32 ? scale_of_pair(l, l->type->dtype) : NULL;
  tauto_value *y = scale && scale->count == 1 ? LITE_WRITE(l, NULL, l->in[0]) : NULL;
  if (y) tauto_lite_attrs(y->producer)->out = scale;
  return y;
}

/* A few weights take less room as floats. TFLite Micro would apply the first of several scales to all channels. */
static tauto_value *write_dequantize_linear(const lite_lowering *l) {
  enum { FEWEST_WEIGHTS = 64 };
  const tauto_tensor *weights = l->in[0]->constant;
  const lite_scale *scale = weights && weights->count < FEWEST_WEIGHTS ? NULL : scale_of_pair(l, l->in[0]->type.dtype);
  if (!scale ||
      (scale->count > 1 && (!weights || weights->dtype != TAUTO_INT8 || l->profile->runtime == LITE_FOR_MICRO)))
    return NULL;
  tauto_value *y = LITE_WRITE(l, NULL, l->in[0]);
  if (y) tauto_lite_attrs(y->producer)->in[0] = scale;
  return y;
}

/* Where a node that moves weights puts the axis of their scales, or -1. */
static int moved_axis(const tauto_node *node, int axis) {
  const tauto_type *to = &node->out[0]->type;
  if (node->op == &tauto_op_transpose) {
    tauto_ints perm = tauto_transpose_perm(node);
    return (int)tauto_ints_inverse(&perm).at[axis];
  }
  if (!tauto_type_is_fixed(to)) return -1;
  tauto_tensor before = tauto_shape_of(node->in[0]), after = tauto_shape_of(node->out[0]);
  for (int own = 0; own < to->rank; own++)
    if (after.dims[own] == before.dims[axis] && tauto_product(after.dims, own) == tauto_product(before.dims, axis))
      return own;
  return -1;
}

/* Gives stored weights that have been transposed or reshaped as one DequantizeLinear of a constant, or else NULL. */
static tauto_value *stored_weights(tauto_builder *b, tauto_value *value) {
  const tauto_node *node = value->producer;
  if (!node || !value->from_constants) return NULL;
  if (node->op == &tauto_op_dequantize_linear) return node->in[0]->constant ? value : NULL;
  bool moves = node->op == &tauto_op_transpose || node->op->traits & TAUTO_OP_RESHAPES;
  tauto_value *inner = moves && (node->in_count == 1 || node->in[1]->constant) ? stored_weights(b, node->in[0]) : NULL;
  if (!inner) return NULL;
  const tauto_node *stored = inner->producer;
  tauto_value *zero = tauto_node_input(stored, TAUTO_PAIR_ZERO);
  bool is_single =
      tauto_type_elements(&stored->in[TAUTO_PAIR_SCALE]->type) == 1 && (!zero || tauto_type_elements(&zero->type) == 1);
  int axis = is_single
                 ? 0
                 : moved_axis(node, tauto_axis_of(((const tauto_axis_attrs *)stored->attrs)->axis, inner->type.rank));
  if (axis < 0) return NULL;
  tauto_value *levels = tauto_evaluated(
      b, tauto_emit_list(b, node->op, node->attrs, VALUE_LIST(stored->in[0], tauto_node_input(node, 1))));
  return EMIT_AXIS(b, dequantize_linear, axis, levels, stored->in[TAUTO_PAIR_SCALE], zero);
}

static tauto_value *move_stored_weights(const lite_lowering *l) { return stored_weights(l->b, l->node->out[0]); }

/* ---- From levels to levels ---- */

static tauto_value *write_on_levels(const lite_lowering *l) {
  return tauto_lite_with_levels(l, tauto_lite_write_direct(l), 0);
}

static tauto_value *write_rescale(const lite_lowering *l) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(l->node);
  bool only_clamps = tauto_same_grid(attrs->x, attrs->y) && l->in[0]->type.dtype == l->type->dtype;
  return only_clamps ? tauto_lite_clamped(l->b, l->in[0], attrs) : write_on_levels(l);
}

static tauto_value *write_pair_of_levels(const lite_lowering *l) {
  bool suits = l->in[1]->type.dtype == l->type->dtype &&
               (l->op->code != LITE_OP_PRELU || tauto_type_same_shape(&l->in[0]->type, l->type));
  return suits ? write_on_levels(l) : NULL;
}

static tauto_value *write_reduction(const lite_lowering *l) {
  unsigned mask;
  tauto_ints axes = {0};
  if (l->type->rank < 0 || !tauto_reduced_axes(l->node, &mask) || !mask) return NULL;
  for (int axis = 0; axis < l->in[0]->type.rank; axis++)
    if (mask >> axis & 1) axes.at[axes.count++] = axis;
  tauto_value *list = tauto_const_ints(l->b, axes.at, (int)axes.count);
  return tauto_lite_with_levels(
      l,
      LITE_WRITE(l, LITE_WITH([LITE_REDUCER_KEEP_DIMS] = tauto_quantized_of(l->node)->reduce.keepdims != 0), l->in[0],
                 list),
      0);
}

static tauto_value *write_rows(const lite_lowering *l) {
  double beta = l->op->code == LITE_OP_SOFTMAX ? tauto_quantized_of(l->node)->slope : 0;
  return tauto_lite_with_levels(l, LITE_WRITE(l, LITE_WITH([LITE_SOFTMAX_BETA] = beta), l->in[0]), 0);
}

/* ---- Functions of one level ---- */

/* The operator that computes the node's function, with a kernel in every runtime that is meant, or -1. */
static int function_code(const lite_lowering *l) {
  const tauto_quantized_attrs *attrs = tauto_quantized_of(l->node);
  double steps = (double)(tauto_highest_level(l->type->dtype) - tauto_lowest_level(l->type->dtype) + 1);
  bool is_wide = l->type->dtype == TAUTO_INT16, is_signed = l->type->dtype != TAUTO_UINT8;
  bool is_full = is_signed && l->profile->runtime != LITE_FOR_MICRO;
  tauto_quantization sigmoid = {.scale = (is_wide ? 2 : 1) / steps,
                                .zero = is_wide ? 0 : tauto_lowest_level(l->type->dtype)};
  tauto_quantization tanh = {.scale = 2 / steps, .zero = is_signed ? 0 : (int64_t)steps / 2};
  switch (attrs->function) {
    case TAUTO_TABLE_SIGMOID: return tauto_same_grid(attrs->y, sigmoid) ? LITE_OP_LOGISTIC : -1;
    case TAUTO_TABLE_TANH: return tauto_same_grid(attrs->y, tanh) ? LITE_OP_TANH : -1;
    case TAUTO_TABLE_LEAKY_RELU: return attrs->slope >= 0 ? LITE_OP_LEAKY_RELU : -1;
    /* The kernel can only make a result coarser than 1/128 of a step of its input. */
    case TAUTO_TABLE_HARD_SWISH:
      return !is_wide && attrs->x.scale < INT8_MAX * attrs->y.scale ? LITE_OP_HARD_SWISH : -1;
    case TAUTO_TABLE_GELU:
    case TAUTO_TABLE_GELU_TANH: return is_full && !is_wide ? LITE_OP_GELU : -1;
    case TAUTO_TABLE_EXP: return is_full ? LITE_OP_EXP : -1;
    default: return -1;
  }
}

/* Any other function of 8 bits is looked up in its table. */
static tauto_value *write_function(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(l->node);
  int code = function_code(l);
  double option = code == LITE_OP_LEAKY_RELU ? attrs->slope : attrs->function == TAUTO_TABLE_GELU_TANH;
  if (code >= 0) return tauto_lite_with_levels(l, tauto_lite_add(b, code, l->type, LITE_WITH(option), l->in, 1), 0);
  if (l->type->dtype == TAUTO_INT16 || l->profile->runtime == LITE_FOR_GPU) return NULL;
  tauto_value *places =
      EMIT_SCALAR(b, sub, tauto_emit_cast(b, l->in[0], TAUTO_INT32), (double)tauto_lowest_level(l->type->dtype));
  tauto_value *y = LITE_ADD(b, GATHER, l->type, NULL, l->in[1], places);
  if (y) tauto_lite_attrs(y->producer)->out = tauto_lite_single_scale(b, attrs->y);
  return y;
}

const lite_op_writer tauto_lite_quantized_writers[] = {
    LITE_ROW(dequantize_linear, DEQUANTIZE, write_dequantize_linear),
    LITE_ROW(quantize, QUANTIZE, write_on_levels),
    LITE_ROW(quantize_linear, QUANTIZE, write_quantize_linear),
    LITE_ROW(quantized_add, ADD, write_pair_of_levels),
    LITE_REWRITE(quantized_function, write_function),
    LITE_ROW(quantized_l2_norm, L2_NORMALIZATION, write_rows),
    LITE_ROW(quantized_log_softmax, LOG_SOFTMAX, write_rows),
    LITE_ROW(quantized_mean, MEAN, write_reduction),
    LITE_ROW(quantized_mul, MUL, write_pair_of_levels),
    LITE_ROW(quantized_prelu, PRELU, write_pair_of_levels),
    LITE_ROW(quantized_softmax, SOFTMAX, write_rows),
    LITE_ROW(quantized_squared_difference, SQUARED_DIFFERENCE, write_pair_of_levels),
    LITE_ROW(quantized_sub, SUB, write_pair_of_levels),
    LITE_ROW(quantized_sum, SUM, write_reduction),
    LITE_ROW(rescale, QUANTIZE, write_rescale),
    LITE_REWRITE(reshape, move_stored_weights),
    LITE_REWRITE(transpose, move_stored_weights),
    LITE_REWRITE(unsqueeze, move_stored_weights),
    {0},
};
