/* Rules that save the engine a copy, or take one from between two nodes that a kernel computes together. */
#include "ops/catalog/quantized.h"
#include "passes/analysis/arrangement.h"
#include "passes/analysis/elementwise.h"
#include "passes/core/transposes.h"
#include "passes/layout/layout.h"

enum { LONGEST_RUN = 8 };

/* Two or more transposes with reshapes between them. */
static tauto_value *merge_rearrangements(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_value *sources[LONGEST_RUN];
  int count = 0;
  const tauto_node *earlier = node->in[0]->producer;
  for (int i = 0; i < LONGEST_RUN && tauto_rearranges(earlier); i++, earlier = earlier->in[0]->producer)
    if (earlier->op == &tauto_op_transpose) sources[count++] = earlier->in[0];
  tauto_value *merged = NULL;
  tauto_arrangement arrangement;
  while (count-- && !merged)
    if (tauto_arrangement_between(sources[count], node->out[0], &arrangement))
      merged = tauto_emit_arrangement(&rewrite->builder, &arrangement);
  return merged;
}

/* The shape in which an operand that broadcasts to `y` does the same to `x`, which `y` is a reshape of. Each run of
 * axes that it has, or lacks, must be whole axes of `x`. */
static bool operand_shape(tauto_symbols *symbols, const tauto_type *operand, const tauto_type *y, const tauto_type *x,
                          tauto_type *shape) {
  *shape = *x;
  tauto_dim wanted = tauto_dim_of(1), found = tauto_dim_of(1);
  bool has = false;
  int at = 0;
  for (int axis = 0, own = operand->rank - y->rank; axis <= y->rank; axis++, own++) {
    bool ends = axis == y->rank, spans = !ends && own >= 0 && !tauto_dim_is(operand->dims[own], 1);
    if (spans && !tauto_dim_equal(operand->dims[own], y->dims[axis])) return false;
    if (!ends && tauto_dim_is(y->dims[axis], 0)) return false; /* all later products would be equal */
    if (!ends && tauto_dim_is(y->dims[axis], 1)) continue;
    for (; (ends || spans != has) && !tauto_dim_equal(found, wanted); at++) {
      if (at == x->rank) return false;
      found = tauto_dim_mul(symbols, found, x->dims[at]);
      if (!has) shape->dims[at] = tauto_dim_of(1);
    }
    has = spans;
    if (!ends) wanted = tauto_dim_mul(symbols, wanted, y->dims[axis]);
  }
  while (at < x->rank) shape->dims[at++] = tauto_dim_of(1);
  return true;
}

/* Reshapes an operand as soon as it exists, so that a step which takes the node in finds it ready. */
static tauto_value *reshaped_early(tauto_builder *b, tauto_value *operand, const tauto_type *shape) {
  tauto_builder early = *b;
  if (!operand->constant) early.before = operand->producer ? operand->producer->next : b->graph->first;
  tauto_value *reshaped = tauto_reshaped(&early, &(tauto_shape_lists){0}, operand, shape);
  b->status = early.status;
  return reshaped;
}

static bool may_take_in_followers(const tauto_node *node) {
  return node && (node->op->traits & (TAUTO_OP_LINEAR | TAUTO_OP_ELEMENTWISE | TAUTO_OP_COMPOSITE) ||
                  node->op->numerics & (TAUTO_NUMERIC_STANDARDIZES | TAUTO_NUMERIC_SOFTMAX));
}

static bool is_table(const tauto_node *node) { return node->op == &tauto_op_quantized_function; }

static tauto_value *compute_before(tauto_builder *b, const tauto_node *node, int position) {
  const tauto_node *reshape = node->in[position]->producer;
  tauto_value *x = reshape->in[0], *in[TAUTO_MOST_OPERANDS] = {0};
  tauto_type shapes[TAUTO_MOST_OPERANDS];
  for (int i = 0; i < node->in_count; i++) {
    const tauto_type *type = node->in[i] ? &node->in[i]->type : NULL;
    if (i == position || !type) continue;
    if (type->rank < 0) return NULL;
    if (is_table(node) || (tauto_type_is_fixed(type) && tauto_type_elements(type) == 1 && type->rank <= x->type.rank))
      shapes[i] = *type;
    else if (!operand_shape(b->graph->symbols, type, &node->out[0]->type, &x->type, &shapes[i]) ||
             !tauto_can_reshape(b->graph->symbols, &(tauto_shape_lists){0}, type, &shapes[i]))
      return NULL;
  }
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i]) in[i] = i == position ? x : reshaped_early(b, node->in[i], &shapes[i]);
  tauto_value *y = tauto_emit_list(b, node->op, node->attrs, in, node->in_count);
  tauto_builder_name_as(b, reshape);
  return tauto_emit_list(b, reshape->op, reshape->attrs, (tauto_value *[]){y, tauto_node_input(reshape, 1)}, 2);
}

static const tauto_value *before_reshapes(const tauto_value *value) {
  for (int i = 0; i < LONGEST_RUN && value->producer && value->producer->op->traits & TAUTO_OP_RESHAPES; i++)
    value = value->producer->in[0];
  return value;
}

/* The position of the operand that is computed last, or -1 if that was long ago. Only its step can take the node in. */
static int latest_operand(const tauto_node *node) {
  enum { FURTHEST = 32 };
  const tauto_node *earlier = node->previous;
  for (int distance = 0; earlier && distance < FURTHEST; distance++, earlier = earlier->previous)
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i] && before_reshapes(node->in[i])->producer == earlier) return i;
  return -1;
}

/* An element-wise node after a reshape moves before it, where it joins the node that computes its operand. */
static tauto_value *compute_before_reshape(tauto_rewrite *rewrite, const tauto_node *node) {
  int position = tauto_is_elementwise(node) ? latest_operand(node) : -1;
  if (is_table(node)) position = 0;
  const tauto_value *y = position < 0 ? NULL : node->in[position];
  if (!y || !y->producer || !(y->producer->op->traits & TAUTO_OP_RESHAPES) || !tauto_only_reader(y) ||
      !tauto_type_same_shape(&y->type, &node->out[0]->type))
    return NULL;
  const tauto_value *x = y->producer->in[0];
  bool is_data = tauto_is_float(x) || node->op->traits & TAUTO_OP_QUANTIZED;
  bool joins = x->type.rank >= 0 && is_data && tauto_only_reader(x) && may_take_in_followers(x->producer);
  return joins ? compute_before(&rewrite->builder, node, position) : NULL;
}

/* The tensor that `half` is the first or the second half of along its last axis, or NULL. */
static tauto_value *halved(const tauto_value *half, int which) {
  const tauto_node *node = half->producer;
  int last = half->type.rank - 1;
  if (!node || (node->op != &tauto_op_slice && node->op != &tauto_op_split) || last < 0) return NULL;
  tauto_type whole = half->type;
  int64_t length = whole.dims[last].constant, origin[TAUTO_MAX_RANK];
  whole.dims[last] = tauto_dim_of(2 * length);
  if (!tauto_dim_is_fixed(half->type.dims[last]) || !length || !tauto_type_same_shape(&whole, &node->in[0]->type))
    return NULL;
  bool fits = node->op == &tauto_op_split ? node->out_count == 2 && node->out[which] == half
                                          : tauto_slice_origin(node, origin) && origin[last] == which * length;
  return fits ? node->in[0] : NULL;
}

/* A rotary embedding joins the negated second half of its features with the first. That is a view of them times signs,
 * which the expression that follows takes in. Not exact: a NaN of the first half loses its payload. */
static tauto_value *swap_halves(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *negation = node->in_count == 2 ? tauto_producer_if(node->in[0], &tauto_op_neg) : NULL;
  tauto_value *x = negation ? halved(node->in[1], 0) : NULL;
  if (!x || halved(negation->in[0], 1) != x || x->type.dtype != TAUTO_FLOAT32 || x->type.rank == TAUTO_MAX_RANK ||
      !tauto_type_same_shape(&node->out[0]->type, &x->type))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  int last = x->type.rank - 1;
  int64_t features = x->type.dims[last].constant, shape[TAUTO_MAX_RANK] = {0};
  shape[last] = 2;
  shape[last + 1] = features / 2;
  tauto_value *swapped =
      tauto_emit_reverse(b, tauto_emit_reshape(b, x, shape, last + 2), &(tauto_ints){.count = 1, .at = {last}});
  shape[last] = features;
  swapped = tauto_emit_reshape(b, swapped, shape, last + 1);
  tauto_value *signs = tauto_const_new(b, TAUTO_FLOAT32, 1, &features);
  for (int64_t i = 0; signs && i < features; i++) tauto_set_real(signs->constant, i, i < features / 2 ? -1 : 1);
  return EMIT(b, mul, swapped, signs);
}

const tauto_rule tauto_copy_rules[] = {
    {.name = "swap-halves", .root = &tauto_op_concat, .exact = false, .apply = swap_halves},
    {.name = "merge-rearrangements", .root = &tauto_op_transpose, .exact = true, .apply = merge_rearrangements},
    {.name = "compute-before-reshape", .root = NULL, .exact = true, .apply = compute_before_reshape},
    {0}};

static bool is_product_of_transposes(const tauto_value *y) {
  const tauto_node *product = tauto_producer_if(y, &tauto_op_matmul);
  for (int i = 0; product && i < 2; i++)
    if (product->in[i]->type.rank != y->type.rank || !tauto_producer_if(product->in[i], &tauto_op_transpose))
      return false;
  return product && tauto_only_reader(y);
}

static tauto_ints swap_of_matrices(int rank) { return tauto_perm_moving(rank, rank - 1, rank - 2); }

/* The transposed product of two transposes is one product of the others. TensorFlow computes attention's scores like
 * that, and TFLite adds the mask before it transposes them. */
static tauto_value *swap_factors(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_value *scores = node->in[0];
  const tauto_node *masking = tauto_only_reader(scores) ? tauto_producer_if(scores, &tauto_op_add) : NULL;
  int rank = scores->type.rank;
  if (rank < 2) return NULL;
  if (masking) scores = masking->in[0];
  tauto_ints perm = tauto_transpose_perm(node), swap = swap_of_matrices(rank);
  if (memcmp(perm.at, swap.at, (size_t)rank * sizeof *perm.at) != 0 || scores->type.rank != rank ||
      !is_product_of_transposes(scores) || (masking && masking->in[1]->type.rank < 2))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  const tauto_node *product = scores->producer;
  tauto_value *mask = masking ? tauto_transposed(b, masking->in[1], swap_of_matrices(masking->in[1]->type.rank)) : NULL;
  tauto_builder_name_as(b, product);
  tauto_value *left = tauto_transposed(b, product->in[1], swap), *right = tauto_transposed(b, product->in[0], swap);
  return tauto_emit_add_bias(b, EMIT(b, matmul, left, right), mask);
}

const tauto_rule tauto_product_order_rules[] = {
    {.name = "swap-factors", .root = &tauto_op_transpose, .exact = true, .apply = swap_factors}, {0}};
