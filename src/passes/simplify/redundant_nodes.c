/* Rules that remove or merge nodes which move data needlessly. */
#include <math.h>

#include "passes/core/transposes.h"
#include "passes/simplify/simplify.h"

static bool changes_nothing(const tauto_node *node) {
  if (node->op->changes_nothing) return node->op->changes_nothing(node);
  return tauto_only_reshapes(node) && tauto_keeps_shape(node);
}

static tauto_value *drop_no_op(tauto_rewrite *rewrite, const tauto_node *node) {
  return node->in_count && node->in[0] && changes_nothing(node) ? node->in[0] : NULL;
}

/* x + 0 and x * 1. Not exact: they make NaN canonical, and the first turns -0 into 0, which a divisor shows. */
static tauto_value *drop_neutral_operand(tauto_rewrite *rewrite, const tauto_node *node) {
  bool sum = node->op == &tauto_op_add || node->op == &tauto_op_sub;
  bool commutes = node->op == &tauto_op_add || node->op == &tauto_op_mul;
  if (!sum && !commutes && node->op != &tauto_op_div) return NULL;
  for (int kept = 0; kept <= commutes; kept++) {
    double other;
    if (tauto_scalar_of(node->in[!kept], &other) && other == !sum &&
        node->in[!kept]->type.rank <= node->in[kept]->type.rank)
      return sum && node->out[0]->rounding_matters ? NULL : node->in[kept];
  }
  return NULL;
}

/* x * a * b as x * (a * b), for a number a and a constant b that both enlarge or both shrink, so that the two forms
 * overflow and vanish alike. */
static tauto_value *merge_factors(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *inner = tauto_producer_if(node->in[0], &tauto_op_mul);
  const tauto_tensor *second = node->in[1]->constant;
  double first;
  if (!inner || !second || inner->in[0]->constant || second->dtype != TAUTO_FLOAT32 || node->out[0]->rounding_matters ||
      !tauto_only_reader(node->in[0]) || !tauto_scalar_of(inner->in[1], &first) || !tauto_only_reader(node->in[1]))
    return NULL;
  for (int64_t i = 0; i < second->count; i++) {
    double factor = tauto_get_real(second, i);
    if (!isnormal((float)(first * factor)) || (fabs(first) - 1) * (fabs(factor) - 1) < 0) return NULL;
  }
  tauto_builder *b = &rewrite->builder;
  return EMIT(b, mul, inner->in[0], EMIT(b, mul, inner->in[1], node->in[1]));
}

static tauto_value *merge_transposes(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *inner = tauto_producer_if(node->in[0], &tauto_op_transpose);
  if (!inner || inner->out[0]->type.rank < 1) return NULL;
  return tauto_transposed(&rewrite->builder, node->in[0], tauto_transpose_perm(node));
}

/* A written file keeps DequantizeLinear, so the Transpose must get past it to be folded. */
static tauto_value *transpose_quantized_weights(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *inner = tauto_producer_if(node->in[0], &tauto_op_dequantize_linear);
  if (!inner || !inner->in[0]->constant) return NULL;
  tauto_ints perm = tauto_transpose_perm(node), moved = tauto_ints_inverse(&perm);
  int old = tauto_axis_of(((const tauto_axis_attrs *)inner->attrs)->axis, (int)perm.count);
  tauto_axis_attrs axis = {.axis =
                               old >= 0 && old < perm.count ? moved.at[old] : 0}; /* a single scale may have any axis */
  tauto_value *weights = tauto_emit_transpose(&rewrite->builder, inner->in[0], &perm);
  return EMIT_ATTRS(&rewrite->builder, dequantize_linear, &axis, weights, inner->in[1], tauto_node_input(inner, 2));
}

/* Likewise for a reshape, as of a depthwise kernel. Several scales must run along the last axis, and that must stay. */
static tauto_value *reshape_quantized_weights(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *inner =
      node->op->traits & TAUTO_OP_RESHAPES ? tauto_producer_if(node->in[0], &tauto_op_dequantize_linear) : NULL;
  if (!inner || !inner->in[0]->constant || !inner->in[1]->constant || !tauto_type_is_fixed(&node->out[0]->type))
    return NULL;
  const tauto_tensor *from = inner->in[0]->constant, to = tauto_shape_of(node->out[0]);
  const tauto_value *zero = tauto_node_input(inner, 2);
  tauto_axis_attrs axis = *(const tauto_axis_attrs *)inner->attrs;
  if (inner->in[1]->constant->count != 1 || (zero && !tauto_scalar_of(zero, &(double){0}))) {
    if (!to.rank || !from->rank || tauto_axis_of(axis.axis, from->rank) != from->rank - 1 ||
        to.dims[to.rank - 1] != from->dims[from->rank - 1])
      return NULL;
    axis.axis = to.rank - 1;
  }
  if (!to.count) return NULL;
  tauto_value *weights = tauto_emit_reshape(&rewrite->builder, inner->in[0], to.dims, to.rank);
  return EMIT_ATTRS(&rewrite->builder, dequantize_linear, &axis, weights, inner->in[1], tauto_node_input(inner, 2));
}

/* If a size that stays is 0, the count of elements says nothing about the open size: the other axes alone must. */
static bool open_size_follows(tauto_symbols *symbols, tauto_type from, tauto_type to, const int64_t *shape, int open) {
  tauto_dim wanted = to.dims[open];
  bool some_stay = false;
  for (int axis = 0; axis < to.rank; axis++) {
    if (shape[axis] == 0) from.dims[axis] = tauto_dim_of(1);
    if (shape[axis] <= 0) to.dims[axis] = tauto_dim_of(1);
    some_stay |= shape[axis] == 0;
  }
  if (!some_stay) return true;
  tauto_dim elements = tauto_dim_product(symbols, from.dims, from.rank);
  return tauto_dim_equal(wanted, tauto_dim_exact_div(symbols, elements, tauto_dim_product(symbols, to.dims, to.rank)));
}

/* Where a list has the number, or -1. */
static int position_in(const tauto_contents *list, int64_t number) {
  for (int i = 0; i < list->count; i++)
    if (tauto_dim_is(list->at[i], number)) return i;
  return -1;
}

static bool find_constant_shape(tauto_symbols *symbols, const tauto_type *from, const tauto_type *to, int open,
                                int64_t *shape) {
  return tauto_constant_shape(from, to, open, shape) &&
         (open < 0 || shape[open] != -1 || open_size_follows(symbols, *from, *to, shape, open));
}

static tauto_value *simplify_reshape(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!tauto_only_reshapes(node)) return NULL;
  tauto_value *x = node->in[0];
  const tauto_type *y = &node->out[0]->type;
  tauto_symbols *symbols = rewrite->builder.graph->symbols;
  tauto_contents given = node->op == &tauto_op_reshape ? tauto_contents_of(node->in[1]) : (tauto_contents){0};
  int open = position_in(&given, -1);
  /* Runtimes cannot work a -1 out for an empty batch, so it gives way to the number if that is known. */
  bool resolves = open >= 0 && position_in(&given, 0) >= 0 && tauto_dim_is_fixed(y->dims[open]);
  bool improves = node->op == &tauto_op_reshape && (!node->in[1]->constant || resolves);
  int64_t shape[TAUTO_MAX_RANK];
  if (tauto_only_reshapes(x->producer) && find_constant_shape(symbols, &x->producer->in[0]->type, y, open, shape))
    x = x->producer->in[0];
  else if (!improves || !find_constant_shape(symbols, &x->type, y, open, shape))
    return NULL;
  return tauto_emit_reshape(&rewrite->builder, x, shape, y->rank);
}

/* Asking for sizes must not keep a Transpose alive. */
static tauto_value *shape_before_transpose(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *transpose = tauto_producer_if(node->in[0], &tauto_op_transpose);
  if (!transpose || node->in[0]->type.rank < 0) return NULL;
  TAUTO_EACH_USE(use, node->in[0])
    if (use->node->op != &tauto_op_shape) return NULL;
  tauto_ints perm = tauto_transpose_perm(transpose), axes = {.count = node->out[0]->type.dims[0].constant};
  memcpy(axes.at, perm.at + tauto_shape_start(node), (size_t)axes.count * sizeof *axes.at);
  return tauto_emit_pick(&rewrite->builder, EMIT(&rewrite->builder, shape, transpose->in[0]), &axes);
}

const tauto_rule tauto_redundant_node_rules[] = {
    {.name = "drop-no-op", .root = NULL, .exact = true, .apply = drop_no_op},
    {.name = "drop-neutral-operand", .root = NULL, .exact = false, .apply = drop_neutral_operand},
    {.name = "merge-factors", .root = &tauto_op_mul, .exact = false, .apply = merge_factors},
    {.name = "merge-transposes", .root = &tauto_op_transpose, .exact = true, .apply = merge_transposes},
    {.name = "transpose-quantized-weights",
     .root = &tauto_op_transpose,
     .exact = true,
     .apply = transpose_quantized_weights},
    {.name = "reshape-quantized-weights", .exact = true, .apply = reshape_quantized_weights},
    {.name = "simplify-reshape", .root = NULL, .exact = true, .apply = simplify_reshape},
    {.name = "shape-before-transpose", .root = &tauto_op_shape, .exact = true, .apply = shape_before_transpose},
    {0}};
