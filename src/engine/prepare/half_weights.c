/* Keeps the large weights of a 16-bit model in 16 bits. */
#include "engine/core/describe.h"
#include "engine/prepare/half_precision.h"
#include "ops/catalog/widen.h"

/* A scale cannot be folded into 16-bit weights without rounding them anew. Beside shorter sums than this, a pass of its
 * own would cost more than the memory is worth. */
enum { LEAST_TERMS_BEFORE_SCALE = 256 };

static const tauto_value *narrow_of(const tauto_value *value) {
  return tauto_producer_if(value, &tauto_op_widen) ? value->producer->in[0] : NULL;
}

/* Whether the node only moves elements, which all were widened from one type. */
static bool moves_widened(const tauto_node *node) {
  const tauto_value *first = node->op->traits & TAUTO_OP_MOVES_DATA ? narrow_of(node->in[0]) : NULL;
  for (int i = 1; first && i < node->in_count; i++) {
    if (!node->in[i] || !tauto_is_operand(node->op, i)) continue;
    const tauto_value *other = narrow_of(node->in[i]);
    if (!other || other->type.dtype != first->type.dtype) return false;
  }
  return first;
}

static tauto_value *move_before_widening(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!moves_widened(node)) return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_node *moved = tauto_emit_untyped(b, node->op, node->attrs, node->in, node->in_count, node->out_count);
  if (!moved) return NULL;
  for (int i = 0; i < moved->in_count; i++)
    if (moved->in[i] && tauto_is_operand(node->op, i)) tauto_node_set_input(moved, i, moved->in[i]->producer->in[0]);
  if (!tauto_builder_check(b, tauto_node_infer(b->graph, moved))) return NULL;
  for (int i = 0; i < node->out_count; i++) rewrite->results[i] = EMIT(b, widen, moved->out[i]);
  return rewrite->results[0];
}

static bool is_scaled(const tauto_value *y) {
  const tauto_node *next = tauto_only_reader(y);
  if (!next || next->op != &tauto_op_mul) return next && next->op == &tauto_op_batch_norm;
  const tauto_value *factor = next->in[next->in[0] == y];
  return factor->constant || factor->from_constants;
}

static bool convolution_keeps_weights(const tauto_node *conv, const tauto_tensor *weights) {
  return ((const tauto_window *)conv->attrs)->groups == 1 &&
         (weights->count / weights->dims[0] >= LEAST_TERMS_BEFORE_SCALE || !is_scaled(conv->out[0]));
}

/* Gemm and the recurrent layers are about to become products with these weights. */
static bool can_stay_narrow(const tauto_use *use, const tauto_tensor *weights) {
  const tauto_node *reader = use->node;
  tauto_recurrence recurrence;
  if (!reader->op) return false;
  if (moves_widened(reader)) return true;
  if (tauto_describe_recurrence(reader, &recurrence)) return tauto_use_position(use) == TAUTO_RNN_W;
  if (!(reader->op->traits & TAUTO_OP_LINEAR) || tauto_use_position(use) != 1) return false;
  return reader->op == &tauto_op_conv ? convolution_keeps_weights(reader, weights) : weights->rank == 2;
}

/* As a Cast it is folded, or else it joins an expression. */
static tauto_value *widen_by_cast(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_tensor *weights = node->in[0]->constant;
  bool stays = weights && weights->count >= TAUTO_LEAST_HALF_WEIGHTS;
  TAUTO_EACH_USE(use, node->out[0]) stays = stays && can_stay_narrow(use, weights);
  return stays ? NULL : tauto_emit_cast(&rewrite->builder, node->in[0], TAUTO_FLOAT32);
}

const tauto_rule tauto_half_weight_rules[] = {
    {.name = "move-before-widening", .root = NULL, .exact = true, .apply = move_before_widening},
    {.name = "widen-by-cast", .root = &tauto_op_widen, .exact = true, .apply = widen_by_cast},
    {0}};
