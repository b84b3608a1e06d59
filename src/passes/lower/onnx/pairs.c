#include "passes/lower/onnx/pairs.h"

#include "ops/catalog/quantized.h"
#include "passes/lower/onnx/lowering.h"
#include "passes/simplify/simplify.h"

enum { SCALE = 1, ZERO };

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

/* The node before one that picks elements, if it has that operator and one scale that a pair can repeat. */
static const tauto_node *source_of(tauto_rewrite *rewrite, const tauto_node *node, const tauto_op *op) {
  const tauto_node *source = picks_elements(node) ? tauto_producer_if(node->in[0], op) : NULL;
  double scale;
  if (!source || tauto_lowering(rewrite)->from_onnx || !tauto_scalar_of(source->in[SCALE], &scale) ||
      !tauto_scalar_of(tauto_node_input(source, ZERO), &(double){0}))
    return NULL;
  int most_bits = tauto_target_opset(rewrite) < TAUTO_OPSET_WIDE_QUANTA ? 8 : 16;
  bool ordinary = scale > 0x1p-100 && scale < 0x1p100 && source->in[SCALE]->type.dtype == TAUTO_FLOAT32;
  return ordinary && tauto_dtype_bits(source->in[ZERO]->type.dtype) <= most_bits ? source : NULL;
}

static tauto_value *requantized(tauto_builder *b, const tauto_node *source, tauto_value *x) {
  return EMIT(b, quantize_linear, x, source->in[SCALE], source->in[ZERO]);
}

static tauto_value *dequantized(tauto_builder *b, const tauto_node *source, tauto_value *levels) {
  return EMIT(b, dequantize_linear, levels, source->in[SCALE], source->in[ZERO]);
}

/* Any scale would give the levels back. Their own is the one that lets a runtime drop the pairs again. */
static tauto_value *surround_with_pairs(tauto_rewrite *rewrite, const tauto_node *node) {
  enum { FILL = 2 };
  tauto_builder *b = &rewrite->builder;
  const tauto_node *source = source_of(rewrite, node, &tauto_op_quantize_linear);
  bool pads = node->op == &tauto_op_pad;
  double fill = 0;
  if (!source || node->out[0]->type.dtype != node->in[0]->type.dtype ||
      (pads && !tauto_scalar_of(tauto_node_input(node, FILL), &fill) &&
       ((const tauto_pad_attrs *)node->attrs)->mode == TAUTO_FILL_CONSTANT))
    return NULL;
  fill = (fill - tauto_get_real(source->in[ZERO]->constant, 0)) * tauto_get_real(source->in[SCALE]->constant, 0);
  tauto_value **in = tauto_builder_need(
      b, tauto_arena_copy(&b->graph->arena, node->in, (size_t)node->in_count, sizeof(tauto_value *)));
  for (int i = 0; in && i < node->in_count; i++)
    if (in[i] && tauto_is_operand(node->op, i))
      in[i] = pads && i == FILL ? tauto_const_scalar(b, TAUTO_FLOAT32, fill) : dequantized(b, source, in[i]);
  tauto_node *moved = tauto_emit_node(b, node->op, node->attrs, in, node->in_count, node->out_count);
  for (int i = 0; moved && i < node->out_count; i++) rewrite->results[i] = requantized(b, source, moved->out[i]);
  return moved ? rewrite->results[0] : NULL;
}

static bool feeds_a_layer(const tauto_value *value) {
  TAUTO_EACH_USE(use, value)
    if (use->node->op && (use->node->op->traits & TAUTO_OP_LINEAR || picks_elements(use->node))) return true;
  return false;
}

/* Floats that are only moved on their way to a layer are still levels, which that layer has to see. */
static tauto_value *repeat_pair(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_node *source = source_of(rewrite, node, &tauto_op_dequantize_linear);
  if (!source || node->out[0]->from_constants || node->out_count > 1 || node->op->operands ||
      node->out[0]->type.dtype != TAUTO_FLOAT32 || node->op == &tauto_op_pad || !feeds_a_layer(node->out[0]))
    return NULL;
  tauto_value *y = tauto_emit_list(b, node->op, node->attrs, node->in, node->in_count);
  return dequantized(b, source, requantized(b, source, y));
}

const tauto_rule tauto_onnx_pair_rules[] = {
    {.name = "onnx-pairs-around-moves", .exact = true, .apply = surround_with_pairs},
    {.name = "onnx-repeat-pair", .exact = true, .apply = repeat_pair},
    {0}};
