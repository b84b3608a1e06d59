/* Breaks up the patterns that ONNX Runtime's optimiser, which is on by default, rewrites wrongly. */
#include <math.h>

#include "passes/lower/onnx/onnxruntime/rules.h"

/* Gives the same value from a node that no pattern has: its maximum with the least number of its type. */
static tauto_value *fenced(tauto_builder *b, tauto_value *x) { return EMIT_SCALAR(b, max, x, -INFINITY); }

static tauto_value *with_input_fenced(tauto_rewrite *rewrite, const tauto_node *node, int position) {
  tauto_inputs in = tauto_inputs_of(node);
  in.at[position] = fenced(&rewrite->builder, in.at[position]);
  return tauto_emit_again(rewrite, node, node->attrs, in);
}

/* Like tauto_producer_if, but it looks through a Cast, as the patterns do. */
static const tauto_node *source_if(const tauto_value *value, const tauto_op *op) {
  const tauto_node *cast = tauto_producer_if(value, &tauto_op_cast);
  return tauto_producer_if(cast ? cast->in[0] : value, op);
}

static bool is_number(const tauto_value *value, double number) {
  double own;
  return tauto_scalar_of(value, &own) && own == number;
}

/* ---- Arithmetic ---- */

/* The fusion of the two throws for types other than float32 and float16. */
static tauto_value *merge_relu_into_clip(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_node *relu = tauto_producer_if(node->in[0], &tauto_op_relu);
  tauto_inputs in = tauto_inputs_of(node);
  if (!relu || !in.at[1] || in.at[0]->type.dtype == TAUTO_FLOAT32 || in.at[0]->type.dtype == TAUTO_FLOAT16) return NULL;
  return EMIT(b, clip, relu->in[0], EMIT_SCALAR(b, max, in.at[1], 0), in.at[2]);
}

/* (1 / x) * y becomes y / x, even for integers, and even if the 1 added axes. */
static tauto_value *keep_reciprocal(tauto_rewrite *rewrite, const tauto_node *node) {
  for (int i = 0; i < 2; i++) {
    const tauto_node *quotient = tauto_producer_if(node->in[i], &tauto_op_div);
    if (!quotient || !is_number(quotient->in[0], 1)) continue;
    if (tauto_dtype_in(node->in[i]->type.dtype, TAUTO_INTEGERS) ||
        quotient->in[0]->type.rank > tauto_max(quotient->in[1]->type.rank, 0))
      return with_input_fenced(rewrite, node, i);
  }
  return NULL;
}

/* A float64 number is compared with 0 and 1 in float32, and the node is dropped if they are equal there. */
static tauto_value *keep_slight_change(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_op *op = node->op;
  bool sum = op == &tauto_op_add || op == &tauto_op_sub, commutes = op == &tauto_op_add || op == &tauto_op_mul;
  if ((!sum && !commutes && op != &tauto_op_div) || node->out[0]->type.dtype != TAUTO_FLOAT64) return NULL;
  for (int at = 1; at >= !commutes; at--) {
    double number;
    if (!tauto_scalar_of(node->in[at], &number) || number == !sum || (float)number != (float)!sum) continue;
    tauto_value *x = EMIT(b, neg, node->in[!at]);
    tauto_value *other = op == &tauto_op_add ? node->in[at] : EMIT(b, neg, node->in[at]);
    return sum ? EMIT(b, sub, other, x) : tauto_emit_list(b, op, NULL, (tauto_value *[]){x, other}, 2);
  }
  return NULL;
}

/* ---- Matrix products ---- */

/* The optimiser moves a Transpose past element-wise nodes, and those that only change sizes. */
static bool follows_transpose(const tauto_value *value, int steps_left) {
  const tauto_node *node = value ? value->producer : NULL;
  if (!node || node->op == &tauto_op_transpose) return node;
  for (int i = 0; steps_left && node->op->traits & (TAUTO_OP_ELEMENTWISE | TAUTO_OP_RESIZES) && i < node->in_count; i++)
    if (follows_transpose(node->in[i], steps_left - 1)) return true;
  return false;
}

bool tauto_onnx_follows_transpose(const tauto_value *value) {
  const int most_steps = 4;
  return follows_transpose(value, most_steps);
}

/* A Transpose that is fused into a product with a vector is lost. */
static tauto_value *multiply_by_column(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  if (node->in[1]->type.rank != 1 || !tauto_onnx_follows_transpose(node->in[0])) return NULL;
  tauto_value *column = tauto_emit_unsqueeze(b, node->in[1], 1);
  return tauto_emit_squeeze(b, EMIT(b, matmul, node->in[0], column), -1);
}

/* Whether the value comes from a Transpose that puts the first of three or more axes among the last two. */
static bool has_batch_moved_back(const tauto_value *value) {
  const tauto_node *transpose = tauto_producer_if(value, &tauto_op_transpose);
  if (!transpose || value->type.rank < 3) return false;
  tauto_ints perm = tauto_transpose_perm(transpose);
  for (int axis = 0; axis < perm.count - 2; axis++)
    if (perm.at[axis] != axis + 1) return false;
  return true;
}

/* On the CPU a product of float16 gets Casts. Fusing such a Transpose through one crashes while the model loads. */
static tauto_value *keep_batch_transpose(tauto_rewrite *rewrite, const tauto_node *node) {
  for (int i = 0; i < 2 && node->out[0]->type.dtype == TAUTO_FLOAT16; i++)
    if (has_batch_moved_back(node->in[i])) return with_input_fenced(rewrite, node, i);
  return NULL;
}

/* Whether the node scales by a float64 number that the fused product would round to float32. */
static bool scales_finely(const tauto_node *node) {
  if (!node || (node->op != &tauto_op_mul && node->op != &tauto_op_div) || node->out[0]->type.dtype != TAUTO_FLOAT64)
    return false;
  double number;
  if (!tauto_scalar_of(node->in[1], &number) && !tauto_scalar_of(node->in[0], &number)) return false;
  if (node->op == &tauto_op_div) number = 1 / number;
  return (float)number != number;
}

static tauto_value *keep_fine_scale(tauto_rewrite *rewrite, const tauto_node *node) {
  for (int i = 0; i < 2 && i < node->in_count; i++) {
    const tauto_node *source = node->in[i] ? node->in[i]->producer : NULL;
    if (node->op == &tauto_op_matmul ? scales_finely(source)
                                     : scales_finely(node) && source && source->op == &tauto_op_matmul)
      return with_input_fenced(rewrite, node, i);
  }
  return NULL;
}

/* ---- Quantisation ---- */

/* With quantised weights alone, the fused product rounds the other operand to eight bits too. */
static tauto_value *keep_operand_in_floats(tauto_rewrite *rewrite, const tauto_node *node) {
  if (node->op != &tauto_op_matmul && node->op != &tauto_op_gemm) return NULL;
  const tauto_node *weights = tauto_producer_if(node->in[1], &tauto_op_dequantize_linear);
  if (!weights || !weights->in[0]->constant || weights->in[0]->type.rank != 2 ||
      tauto_producer_if(node->in[0], &tauto_op_dequantize_linear))
    return NULL;
  return with_input_fenced(rewrite, node, 1);
}

/* The fused product of two quantised operands leaves its output unset if it has nothing to sum. */
static tauto_value *keep_empty_sum(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_type *x = &node->in[0]->type, *y = &node->out[0]->type;
  if (!tauto_producer_if(node->in[0], &tauto_op_dequantize_linear) || x->rank < 1 ||
      !tauto_may_run_empty(node->in[0], x->rank - 1) ||
      (node->in[1]->type.rank >= 2 && !tauto_may_run_empty(node->in[1], node->in[1]->type.rank - 2)))
    return NULL;
  for (int axis = 0; axis < y->rank; axis++)
    if (tauto_dim_zero_implies(x->dims[x->rank - 1], y->dims[axis])) return NULL;
  return with_input_fenced(rewrite, node, 0);
}

/* Where int8 weights are moved to uint8, an omitted zero point becomes a scalar, even beside several scales. */
static tauto_value *supply_zero_points(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  tauto_value *weights = node->in[0], *scales = node->in[1];
  if (!weights->constant || weights->type.dtype != TAUTO_INT8 || tauto_node_input(node, 2) || !scales->constant ||
      scales->constant->count == 1)
    return NULL;
  tauto_value *zeros = EMIT(b, expand, tauto_const_like(b, weights, 0), CONST_INTS(b, scales->constant->count));
  return EMIT_ATTRS(b, dequantize_linear, node->attrs, weights, scales, zeros);
}

/* Between a DequantizeLinear and a QuantizeLinear, float weights are quantised with one scale for all. */
static tauto_value *keep_weights_in_floats(tauto_rewrite *rewrite, const tauto_node *node) {
  if (node->op != &tauto_op_conv && node->op != &tauto_op_conv_transpose && node->op != &tauto_op_gemm) return NULL;
  bool between = tauto_producer_if(node->in[0], &tauto_op_dequantize_linear) && node->in[1]->constant;
  return between ? with_input_fenced(rewrite, node, 0) : NULL;
}

static bool is_same_number(const tauto_value *a, const tauto_value *b) {
  double number;
  return a == b || (tauto_scalar_of(a, &number) && is_number(b, number));
}

/* Two roundings in a row to one type become one, to levels that neither had. */
static tauto_value *keep_both_roundings(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *first = tauto_producer_if(node->in[0], &tauto_op_dequantize_linear);
  if (!first || !tauto_producer_if(first->in[0], &tauto_op_quantize_linear) ||
      first->in[0]->type.dtype != node->out[0]->type.dtype ||
      (is_same_number(first->in[1], node->in[1]) &&
       is_same_number(tauto_node_input(first, 2), tauto_node_input(node, 2))))
    return NULL;
  return with_input_fenced(rewrite, node, 0);
}

/* Where none follows, a pair of QuantizeLinear and DequantizeLinear is added after a node that only picks elements.
 * From opset 21 on, that pair names int8 as its type and is then given a zero point of uint8, so the model does not
 * load. */
static tauto_value *keep_picked_floats(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_op *op = node->op;
  bool picks =
      op->traits & TAUTO_OP_RESHAPES || op == &tauto_op_transpose || op == &tauto_op_slice || op == &tauto_op_max_pool;
  const tauto_node *source = picks ? tauto_producer_if(node->in[0], &tauto_op_dequantize_linear) : NULL;
  if (!source || tauto_target_opset(rewrite) < TAUTO_OPSET_WIDE_QUANTA || source->in[0]->type.dtype != TAUTO_INT8 ||
      !tauto_scalar_of(tauto_node_input(source, 2), &(double){0}))
    return NULL;
  TAUTO_EACH_USE(use, node->out[0])
    if (use->node->op != &tauto_op_quantize_linear) return with_input_fenced(rewrite, node, 0);
  return NULL;
}

/* ---- Normalisation ---- */

static bool keeps_axes(const tauto_node *mean) { return ((const tauto_reduce_attrs *)mean->attrs)->keepdims; }

/* Whether `quotient` divides by a deviation as a normalisation does, given the mean of powers under the root. */
static bool normalizes(const tauto_node *quotient, const tauto_node *variance, const tauto_node *power) {
  if (!keeps_axes(variance) || !is_number(power->in[1], 2)) return false;
  const tauto_node *difference = source_if(power->in[0], &tauto_op_sub);
  const tauto_node *mean = difference ? source_if(difference->in[1], &tauto_op_reduce_mean) : NULL;
  if ((mean && !keeps_axes(mean)) || (difference && source_if(difference->in[0], &tauto_op_reduce_mean))) return false;
  const tauto_node *next = tauto_only_reader(quotient->out[0]);
  if (next && next->op == &tauto_op_cast) next = tauto_only_reader(next->out[0]);
  /* The scale, and then the bias, must not make the result larger. */
  for (int i = 0; i < 2 && next && next->op == (i ? &tauto_op_add : &tauto_op_mul); i++) {
    const tauto_type *x = &quotient->out[0]->type, *y = &next->out[0]->type;
    if (x->rank >= 0 && !tauto_type_same_shape(x, y)) return false;
    next = tauto_only_reader(next->out[0]);
  }
  return true;
}

/* Whatever has the operators of a LayerNormalization is taken for one, with any exponent and order of operands. */
static tauto_value *keep_lookalike_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  for (int side = 0; side < 2; side++) {
    const tauto_node *root = tauto_producer_if(node->in[side], &tauto_op_sqrt);
    const tauto_node *sum = root ? tauto_producer_if(root->in[0], &tauto_op_add) : NULL;
    for (int i = 0; sum && i < 2; i++) {
      const tauto_node *variance = tauto_producer_if(sum->in[i], &tauto_op_reduce_mean);
      const tauto_node *power = variance ? tauto_producer_if(variance->in[0], &tauto_op_pow) : NULL;
      if (power && !(side == 1 && normalizes(node, variance, power))) return with_input_fenced(rewrite, node, side);
    }
  }
  return NULL;
}

/* ---- Indices and sizes ---- */

static bool is_nonnegative(const tauto_value *number) {
  tauto_contents known = tauto_contents_of(number);
  return known.count == 1 && tauto_dim_is_nonnegative(known.at[0]);
}

/* A Gather of a Range becomes a Slice, where negative bounds mean something else. */
static tauto_value *keep_range(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *range = tauto_producer_if(node->in[1], &tauto_op_range);
  if (!range || (is_nonnegative(range->in[0]) && is_nonnegative(range->in[1]))) return NULL;
  return with_input_fenced(rewrite, node, 1);
}

/* An Expand that only takes an axis from 1 to 0 is dropped. */
static tauto_value *empty_by_slice(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_type *x = &node->in[0]->type, *y = &node->out[0]->type;
  for (int axis = 0; x->rank == y->rank && axis < x->rank; axis++) {
    if (!tauto_dim_is(x->dims[axis], 1) || !tauto_dim_is(y->dims[axis], 0)) continue;
    tauto_value *zero = CONST_INTS(b, 0);
    tauto_value *none = EMIT(b, slice, node->in[0], zero, zero, CONST_INTS(b, axis));
    return EMIT(b, expand, none, node->in[1]);
  }
  return NULL;
}

const tauto_rule tauto_onnx_fusion_rules[] = {
    {.name = "onnx-relu-clip", .root = &tauto_op_clip, .exact = true, .apply = merge_relu_into_clip},
    {.name = "onnx-keep-reciprocal", .root = &tauto_op_mul, .exact = true, .apply = keep_reciprocal},
    {.name = "onnx-keep-slight-change", .exact = true, .apply = keep_slight_change},
    {.name = "onnx-vector-product", .root = &tauto_op_matmul, .exact = true, .apply = multiply_by_column},
    {.name = "onnx-keep-batch-transpose", .root = &tauto_op_matmul, .exact = true, .apply = keep_batch_transpose},
    {.name = "onnx-keep-fine-scale", .exact = true, .apply = keep_fine_scale},
    {.name = "onnx-keep-float-operand", .exact = true, .apply = keep_operand_in_floats},
    {.name = "onnx-keep-empty-sum", .root = &tauto_op_matmul, .exact = true, .apply = keep_empty_sum},
    {.name = "onnx-zero-points", .root = &tauto_op_dequantize_linear, .exact = true, .apply = supply_zero_points},
    {.name = "onnx-keep-float-weights", .exact = true, .apply = keep_weights_in_floats},
    {.name = "onnx-keep-roundings", .root = &tauto_op_quantize_linear, .exact = true, .apply = keep_both_roundings},
    {.name = "onnx-keep-picked-floats", .exact = true, .apply = keep_picked_floats},
    {.name = "onnx-keep-lookalike-norm", .root = &tauto_op_div, .exact = true, .apply = keep_lookalike_norm},
    {.name = "onnx-keep-range", .root = &tauto_op_gather, .exact = true, .apply = keep_range},
    {.name = "onnx-expand-to-nothing", .root = &tauto_op_expand, .exact = true, .apply = empty_by_slice},
    {0},
};
