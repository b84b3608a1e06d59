#include "passes/lower/onnx/pairs.h"

#include "ops/catalog/quantized.h"
#include "passes/lower/onnx/lowering.h"
#include "passes/simplify/simplify.h"

static tauto_value *pair_fake_quantizer(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_value *pair = tauto_emit_quantize_pair(&rewrite->builder, node);
  return pair ? pair : node->op->decompose(&rewrite->builder, node);
}

static bool has_node(const tauto_graph *graph, bool (*test)(const tauto_node *node)) {
  TAUTO_EACH_NODE(node, graph)
    if (test(node)) return true;
  TAUTO_EACH_BODY(body, graph)
    if (has_node(*body, test)) return true;
  return false;
}

static bool is_fake_quantizer(const tauto_node *node) { return node->op == &tauto_op_fake_quantize; }

tauto_status tauto_pair_fake_quantizers(tauto_graph *graph) {
  static const tauto_rule rules[] = {
      {.name = "pair-fake-quantize", .root = &tauto_op_fake_quantize, .apply = pair_fake_quantizer}, {0}};
  if (!has_node(graph, is_fake_quantizer)) return TAUTO_OK;
  return tauto_apply_rules(graph, "pair FakeQuantize", (const tauto_rule *const[]){tauto_fold_rules, rules, NULL},
                           false, NULL);
}

static bool has_wide_levels(const tauto_node *node) {
  const tauto_value *levels = node->op == &tauto_op_quantize_linear     ? node->out[0]
                              : node->op == &tauto_op_dequantize_linear ? node->in[0]
                                                                        : NULL;
  return levels && tauto_dtype_bits(levels->type.dtype) == 16;
}

bool tauto_has_wide_levels(const tauto_graph *graph) { return has_node(graph, has_wide_levels); }

static bool picks_elements(const tauto_node *node) {
  const tauto_op *op = node->op;
  if (op == &tauto_op_resize) return ((const tauto_resize_attrs *)node->attrs)->mode == TAUTO_NEAREST;
  return op == &tauto_op_max_pool || (op->traits & (TAUTO_OP_MOVES_DATA | TAUTO_OP_RESHAPES) && node->in_count > 0 &&
                                      !(op->traits & TAUTO_OP_DYNAMIC) && op != &tauto_op_identity);
}

/* Any scale would give the levels back. Their own is the one that lets a runtime drop the pairs again. */
static tauto_value *surround_with_pairs(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_node *source = picks_elements(node) ? tauto_producer_if(node->in[0], &tauto_op_quantize_linear) : NULL;
  double scale, zero, fill = 0;
  if (!source || tauto_lowering(rewrite)->from_onnx || !tauto_scalar_of(source->in[1], &scale) ||
      !tauto_scalar_of(tauto_node_input(source, 2), &zero) || !(scale > 0x1p-100 && scale < 0x1p100) ||
      source->in[1]->type.dtype != TAUTO_FLOAT32 || node->out[0]->type.dtype != node->in[0]->type.dtype ||
      tauto_dtype_bits(node->in[0]->type.dtype) > (tauto_target_opset(rewrite) < TAUTO_OPSET_WIDE_QUANTA ? 8 : 16) ||
      (node->op == &tauto_op_pad && !tauto_scalar_of(tauto_node_input(node, 2), &fill) &&
       ((const tauto_pad_attrs *)node->attrs)->mode == TAUTO_FILL_CONSTANT))
    return NULL;
  tauto_value **in = tauto_builder_need(
      b, tauto_arena_copy(&b->graph->arena, node->in, (size_t)node->in_count, sizeof(tauto_value *)));
  for (int i = 0; in && i < node->in_count; i++)
    if (in[i] && tauto_is_operand(node->op, i))
      in[i] = i && node->op == &tauto_op_pad ? tauto_const_scalar(b, TAUTO_FLOAT32, (fill - zero) * scale)
                                             : EMIT(b, dequantize_linear, in[i], source->in[1], source->in[2]);
  tauto_node *moved = tauto_emit_node(b, node->op, node->attrs, in, node->in_count, node->out_count);
  for (int i = 0; moved && i < node->out_count; i++)
    rewrite->results[i] = EMIT(b, quantize_linear, moved->out[i], source->in[1], source->in[2]);
  return moved ? rewrite->results[0] : NULL;
}

const tauto_rule tauto_onnx_pair_rules[] = {
    {.name = "onnx-pairs-around-moves", .exact = true, .apply = surround_with_pairs}, {0}};
