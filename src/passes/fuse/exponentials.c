/* Rules that recognise the softmaxes and a Swish with a slope, for the engine. */

#include <float.h>
#include <math.h>

#include "passes/fuse/fuse.h"
#include "passes/fuse/matching.h"

/* e / sum(e), where e is Exp(x - max(x)). */
static tauto_value *recognize_softmax(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *exponential = tauto_producer_if(node->in[0], &tauto_op_exp);
  const tauto_node *shifted = exponential ? tauto_producer_if(exponential->in[0], &tauto_op_sub) : NULL;
  unsigned mask = tauto_kept_axes(node->in[1], &tauto_op_reduce_sum);
  if (!shifted || node->out[0]->type.dtype != TAUTO_FLOAT32 || __builtin_popcount(mask) != 1 ||
      node->in[1]->producer->in[0] != node->in[0] || tauto_kept_axes(shifted->in[1], &tauto_op_reduce_max) != mask ||
      shifted->in[1]->producer->in[0] != shifted->in[0] || node->out[0]->rounding_matters)
    return NULL;
  return EMIT_AXIS(&rewrite->builder, softmax, __builtin_ctz(mask), shifted->in[0]);
}

/* The kernels of Softmax and Sigmoid give 0 for results whose logarithm is still an ordinary number. */
static tauto_value *recognize_logarithm(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *inner = node->in[0]->producer;
  if (!inner || node->out[0]->type.dtype != TAUTO_FLOAT32) return NULL;
  if (inner->op != &tauto_op_softmax && inner->op != &tauto_op_sigmoid) return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_value *y = inner->op == &tauto_op_softmax ? EMIT_ATTRS(b, log_softmax, inner->attrs, inner->in[0])
                                                  : EMIT(b, neg, EMIT(b, softplus, EMIT(b, neg, inner->in[0])));
  /* Below half the smallest denormal the model's own probability is 0, as under a mask. */
  tauto_value *underflows = EMIT_SCALAR(b, less, y, (FLT_MIN_EXP - FLT_MANT_DIG - 1) * M_LN2);
  return EMIT(b, where, underflows, tauto_const_like(b, y, -INFINITY), y);
}

/* x * Sigmoid(x * slope), which with a slope of 1.702 stands in for GELU. It rounds as the three nodes do. */
static tauto_value *recognize_sloped_swish(tauto_rewrite *rewrite, const tauto_node *node) {
  for (int side = 0; side < 2 && node->out[0]->type.dtype == TAUTO_FLOAT32; side++) {
    const tauto_node *gate = tauto_producer_if(node->in[!side], &tauto_op_sigmoid);
    double slope;
    if (gate && tauto_beside_number(gate->in[0], &tauto_op_mul, &slope) == node->in[side] && isfinite(slope))
      return EMIT_ATTRS(&rewrite->builder, swish, &(tauto_slope_attrs){.alpha = (float)slope}, node->in[side]);
  }
  return NULL;
}

const tauto_rule tauto_exponential_rules[] = {
    {.name = "recognize-softmax", .root = &tauto_op_div, .exact = false, .apply = recognize_softmax},
    {.name = "recognize-logarithm", .root = &tauto_op_log, .exact = false, .apply = recognize_logarithm},
    {.name = "recognize-sloped-swish", .root = &tauto_op_mul, .exact = false, .apply = recognize_sloped_swish},
    {0}};
