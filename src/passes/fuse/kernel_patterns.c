/* Rules that recognise operators which the engine has kernels for, and which few opsets have. */
#include <math.h>

#include "passes/fuse/fuse.h"
#include "passes/analysis/elementwise.h"

static bool is_float32(const tauto_value *value) { return value->type.dtype == TAUTO_FLOAT32 && value->type.rank > 0; }

static bool is_number(const tauto_value *value, double wanted) {
  double number;
  return tauto_scalar_of(value, &number) && number == wanted;
}

/* The other operand of an Add or Mul by one number, which broadcasts to no further axes. */
static tauto_value *beside_number(const tauto_value *y, const tauto_op *op, double *number) {
  const tauto_node *node = tauto_producer_if(y, op);
  for (int side = 0; node && side < 2; side++)
    if (tauto_scalar_of(node->in[side], number) && node->in[!side]->type.rank == y->type.rank) return node->in[!side];
  return NULL;
}

/* The axes that `y` is such a reduction over, if it keeps them; otherwise none. */
static unsigned kept_axes(const tauto_value *y, const tauto_op *reduction) {
  const tauto_node *node = tauto_producer_if(y, reduction);
  unsigned mask;
  return node && ((const tauto_reduce_attrs *)node->attrs)->keepdims && tauto_reduced_axes(node, &mask) ? mask : 0;
}

/* ---- Normalisations ---- */

static bool is_absent_or_filled_with(const tauto_value *value, double number) {
  if (value && !value->constant) return false;
  for (int64_t i = 0; value && i < value->constant->count; i++)
    if (tauto_get_real(value->constant, i) != number) return false;
  return true;
}

/* PyTorch reshapes each group into one channel of an InstanceNormalization, which has ones and zeros for its scale and
 * bias. The true ones follow as nodes. */
static tauto_value *recognize_group_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_norm_attrs *attrs = node->attrs;
  const tauto_type *groups = &node->in[0]->type;
  if (!is_float32(node->in[0]) ||
      !is_absent_or_filled_with(tauto_node_input(node, 1), 1) || !is_absent_or_filled_with(tauto_node_input(node, 2), 0))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  const tauto_node *reshape = tauto_producer_if(node->in[0], &tauto_op_reshape);
  const tauto_type *x = reshape ? &reshape->in[0]->type : NULL;
  if (!x || attrs->axis != 1 || x->rank < 3 || !tauto_dim_equal(x->dims[0], groups->dims[0]) ||
      !tauto_dim_is_fixed(x->dims[1]) || !tauto_dim_is_fixed(groups->dims[1]) || groups->dims[1].constant < 1 ||
      x->dims[1].constant < 1 || x->dims[1].constant % groups->dims[1].constant)
    return node->in_count > 1 ? EMIT_ATTRS(b, instance_norm, attrs, node->in[0]) : NULL;
  tauto_group_norm_attrs grouped = {.axis = 1, .num_groups = groups->dims[1].constant, .epsilon = attrs->epsilon};
  tauto_value *y = tauto_dim_equal(x->dims[1], groups->dims[1]) ? EMIT_ATTRS(b, instance_norm, attrs, reshape->in[0])
                                                                : EMIT_ATTRS(b, group_norm, &grouped, reshape->in[0]);
  return EMIT_ATTRS(b, reshape, reshape->attrs, y, reshape->in[1]);
}

/* What `factor` is one over the root of, or NULL. */
static const tauto_value *under_inverse_root(const tauto_value *factor) {
  const tauto_node *node = factor->producer, *root = NULL;
  if (!node) return NULL;
  if (node->op == &tauto_op_pow) return is_number(node->in[1], -0.5) ? node->in[0] : NULL;
  if (node->op == &tauto_op_reciprocal) root = tauto_producer_if(node->in[0], &tauto_op_sqrt);
  if (node->op == &tauto_op_div && is_number(node->in[0], 1)) root = tauto_producer_if(node->in[1], &tauto_op_sqrt);
  return root ? root->in[0] : NULL;
}

static tauto_value *rms_norm(tauto_builder *b, const tauto_value *y, tauto_value *x, const tauto_value *radicand) {
  double epsilon;
  const tauto_value *mean = beside_number(radicand, &tauto_op_add, &epsilon);
  unsigned mask = kept_axes(mean, &tauto_op_reduce_mean);
  if (!mask || tauto_squared_operand(mean->producer->in[0]) != x || !tauto_type_same_shape(&x->type, &y->type))
    return NULL;
  int first = __builtin_ctz(mask), rank = x->type.rank;
  if (mask != (1U << rank) - (1U << first) || !(epsilon >= 0)) return NULL;
  tauto_value *axes = tauto_const_ints(b, tauto_ints_range(rank).at + first, rank - first);
  return EMIT_ATTRS(b, rms_norm, &(tauto_axes_norm_attrs){.epsilon = epsilon}, x, axes);
}

/* x / Sqrt(mean(x * x) + epsilon) over the trailing axes, or x times the reciprocal. */
static tauto_value *recognize_rms_norm(tauto_rewrite *rewrite, const tauto_node *node) {
  if ((node->op != &tauto_op_mul && node->op != &tauto_op_div) || !is_float32(node->out[0])) return NULL;
  tauto_builder *b = &rewrite->builder;
  if (node->op == &tauto_op_div) {
    const tauto_node *root = tauto_producer_if(node->in[1], &tauto_op_sqrt);
    return root ? rms_norm(b, node->out[0], node->in[0], root->in[0]) : NULL;
  }
  tauto_value *found = NULL;
  for (int side = 0; side < 2 && !found; side++)
    found = rms_norm(b, node->out[0], node->in[side], under_inverse_root(node->in[!side]));
  return found;
}

/* ---- Exponentials ---- */

/* e / sum(e), where e is Exp(x - max(x)). */
static tauto_value *recognize_softmax(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *exponential = tauto_producer_if(node->in[0], &tauto_op_exp);
  const tauto_node *shifted = exponential ? tauto_producer_if(exponential->in[0], &tauto_op_sub) : NULL;
  unsigned mask = kept_axes(node->in[1], &tauto_op_reduce_sum);
  if (!shifted || !is_float32(node->out[0]) || __builtin_popcount(mask) != 1 ||
      node->in[1]->producer->in[0] != node->in[0] || kept_axes(shifted->in[1], &tauto_op_reduce_max) != mask ||
      shifted->in[1]->producer->in[0] != shifted->in[0] || node->out[0]->rounding_matters)
    return NULL;
  return EMIT_AXIS(&rewrite->builder, softmax, __builtin_ctz(mask), shifted->in[0]);
}

/* The kernels of Softmax and Sigmoid give 0 for results whose logarithm is still an ordinary number. */
static tauto_value *recognize_logarithm(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *inner = node->in[0]->producer;
  if (!inner || node->out[0]->type.dtype != TAUTO_FLOAT32) return NULL;
  tauto_builder *b = &rewrite->builder;
  if (inner->op == &tauto_op_softmax) return EMIT_ATTRS(b, log_softmax, inner->attrs, inner->in[0]);
  return inner->op == &tauto_op_sigmoid ? EMIT(b, neg, EMIT(b, softplus, EMIT(b, neg, inner->in[0]))) : NULL;
}

/* x * Sigmoid(x * slope), which with a slope of 1.702 stands in for GELU. It rounds as the three nodes do. */
static tauto_value *recognize_sloped_swish(tauto_rewrite *rewrite, const tauto_node *node) {
  for (int side = 0; side < 2 && is_float32(node->out[0]); side++) {
    const tauto_node *gate = tauto_producer_if(node->in[!side], &tauto_op_sigmoid);
    double slope;
    if (gate && beside_number(gate->in[0], &tauto_op_mul, &slope) == node->in[side] && isfinite(slope))
      return EMIT_ATTRS(&rewrite->builder, swish, &(tauto_slope_attrs){.alpha = (float)slope}, node->in[side]);
  }
  return NULL;
}

const tauto_rule tauto_kernel_pattern_rules[] = {
    {.name = "recognize-group-norm", .root = &tauto_op_instance_norm, .exact = false, .apply = recognize_group_norm},
    {.name = "recognize-softmax", .root = &tauto_op_div, .exact = false, .apply = recognize_softmax},
    {.name = "recognize-logarithm", .root = &tauto_op_log, .exact = false, .apply = recognize_logarithm},
    {.name = "recognize-sloped-swish", .root = &tauto_op_mul, .exact = false, .apply = recognize_sloped_swish},
    {0}};

const tauto_rule tauto_rms_norm_rules[] = {
    {.name = "recognize-rms-norm", .root = NULL, .exact = false, .apply = recognize_rms_norm}, {0}};
