#include "engine/prepare/bfloat16.h"

#include <math.h>

#include "engine/core/describe.h"
#include "engine/core/filters.h"
#include "engine/core/prepared.h"
#include "engine/prepare/sensitivity.h"
#include "kernels/gemm/rounded.h"
#include "ops/catalog/blocks.h"
#include "ops/catalog/widen.h"
#include "ops/ops.h"

/* Smaller products would leave the matrix units mostly idle. They are also those that compute coordinates and colours,
 * and a network's first and last layers, whose errors count the most. */
enum { LEAST_TERMS = TAUTO_GROUP_TERMS / 2, LEAST_COLUMNS = 9 };

/* Returns the tensor of constant weights, which may still be in 16 bits; or NULL. */
static const tauto_tensor *constant_of(const tauto_value *weights) {
  return tauto_producer_if(weights, &tauto_op_widen) ? weights->producer->in[0]->constant : weights->constant;
}

/* Such weights count or select, and the model may rely on exact results. */
static bool are_whole(const tauto_tensor *weights) {
  for (int64_t i = 0; i < weights->count; i++)
    if (tauto_get_real(weights, i) != floor(tauto_get_real(weights, i))) return false;
  return true;
}

static bool stay_finite(const tauto_tensor *weights) {
  bool all = true;
  if (weights->dtype == TAUTO_FLOAT32)
    for (int64_t i = 0; i < weights->count; i++) all &= fabsf(((const float *)weights->data)[i]) < TAUTO_ROUNDS_FINITE;
  else
    for (int64_t i = 0; i < weights->count; i++) all &= fabs(tauto_get_real(weights, i)) < TAUTO_ROUNDS_FINITE;
  return all;
}

static bool convolution_suits(const tauto_node *node, const tauto_tensor *weights) {
  if (!weights || (node->in_count > 2 && !node->in[2]->constant)) return false;
  tauto_filter_layout layout;
  tauto_filter filter = tauto_describe_filter(node, &layout);
  return filter.width >= LEAST_COLUMNS && tauto_filter_fills_groups(&filter) && stay_finite(weights);
}

/* An axis of unknown length counts as long. */
static bool is_shorter(const tauto_value *value, int from_last, int64_t least) {
  if (value->type.rank <= from_last) return false;
  tauto_dim length = value->type.dims[value->type.rank - 1 - from_last];
  return tauto_dim_is_fixed(length) && length.constant < least;
}

static bool matrix_product_suits(const tauto_node *node) {
  const tauto_value *x = node->in[0], *w = node->in[1];
  return w->type.rank != 1 && !is_shorter(x, 0, LEAST_TERMS) && !is_shorter(w, 1, LEAST_TERMS) &&
         !is_shorter(w, 0, LEAST_COLUMNS);
}

/* A classifier's head or a gate has one row for each sample, so no later average evens out its errors. */
static bool reads_average(const tauto_node *node) {
  const tauto_node *before = node->in[0]->producer;
  while (before && (before->op->traits & TAUTO_OP_RESHAPES || before->op == &tauto_op_transpose))
    before = before->in[0]->producer;
  return before && before->op == &tauto_op_reduce_mean;
}

static bool suits(const tauto_node *node) {
  bool is_product = node->op == &tauto_op_matmul;
  if (!(is_product || tauto_is_convolution(node->op)) || !tauto_is_float32(node) || node->prepared) return false;
  if (tauto_producer_if(node->in[1], &tauto_op_dequantize_blocks)) return false; /* they are to stay in 4 or 8 bits */
  const tauto_tensor *left = constant_of(node->in[0]), *right = constant_of(node->in[1]);
  if ((left && are_whole(left)) || (right && are_whole(right)) || reads_average(node)) return false;
  return is_product ? matrix_product_suits(node) : convolution_suits(node, right);
}

static tauto_status choose_in(tauto_graph *graph, const tauto_rounding_choice *choice, tauto_sensitivity outputs) {
  static const tauto_prepared to_round = {.kind = TAUTO_PREPARED_TO_ROUND};
  tauto_sensitivity *table = tauto_sensitivities_of(graph, outputs);
  TAUTO_NEED_MEMORY(table);
  tauto_status status = TAUTO_OK;
  TAUTO_EACH_NODE(node, graph) {
    if (suits(node) && !(table[node->out[0]->id] & TAUTO_UNNORMALIZED) &&
        (!choice->admits || choice->admits(choice->context, node->source)))
      node->prepared = &to_round;
    for (int i = 0; status == TAUTO_OK && i < node->body_count; i++)
      status = choose_in(node->bodies[i], choice, tauto_sensitivity_around(node, table));
  }
  tauto_free(table);
  return status;
}

tauto_status tauto_choose_bfloat16(tauto_graph *graph, const tauto_rounding_choice *choice) {
  return choose_in(graph, choice, 0);
}
