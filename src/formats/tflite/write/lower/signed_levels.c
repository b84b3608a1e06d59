/* The level q of uint8 is the level q - 128 of int8, under a zero point that is as much lower. Each node is rebuilt
 * between two such flips, which cancel between neighbours. */
#include "formats/tflite/write/lower/steps.h"
#include "passes/core/rule.h"
#include "passes/quantized/pairs.h"
#include "passes/simplify/simplify.h"

enum { OFFSET = 128 };

static bool is_unsigned(const tauto_value *value) { return value && value->type.dtype == TAUTO_UINT8; }

static bool is_flip(const tauto_node *node) {
  if (!node || node->op != &tauto_op_rescale || !tauto_is_8_bit(node->in[0]) || !tauto_is_8_bit(node->out[0]))
    return false;
  const tauto_quantized_attrs *attrs = tauto_quantized_of(node);
  return attrs->x.scale == attrs->y.scale &&
         attrs->y.zero - attrs->x.zero == (is_unsigned(node->in[0]) ? -OFFSET : OFFSET) &&
         attrs->to != node->in[0]->type.dtype && attrs->high - attrs->low == UINT8_MAX;
}

/* Gives levels of that grid in the other type. */
static tauto_value *flipped(tauto_builder *b, tauto_value *x, tauto_quantization grid) {
  if (!x) return NULL;
  if (is_flip(x->producer)) return x->producer->in[0];
  tauto_quantization other = {.scale = grid.scale, .zero = grid.zero + (is_unsigned(x) ? -OFFSET : OFFSET)};
  tauto_quantized_attrs attrs = tauto_quantized_attrs_for(is_unsigned(x) ? TAUTO_INT8 : TAUTO_UINT8, other);
  attrs.x = grid;
  tauto_value *y = EMIT_ATTRS(b, rescale, &attrs, x);
  return x->constant ? tauto_evaluated(b, y) : y;
}

static tauto_quantization lowered(tauto_quantization grid) {
  return (tauto_quantization){.scale = grid.scale, .zero = grid.zero - OFFSET};
}

static tauto_value *sign_pair(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  bool quantizes = node->op == &tauto_op_quantize_linear;
  tauto_value *zero = tauto_node_input(node, TAUTO_PAIR_ZERO);
  tauto_quantization grid;
  if (!is_unsigned(quantizes ? node->out[0] : node->in[0]) || (zero && !zero->constant)) return NULL;
  /* Any grid will do for a flip, but a port should show its own. */
  if (!tauto_is_plain(node, node->op, &grid)) grid = (tauto_quantization){.scale = 1};
  tauto_value *x = quantizes ? node->in[0] : flipped(b, node->in[0], grid);
  zero = flipped(b, zero ? zero : tauto_const_scalar(b, TAUTO_UINT8, 0), grid);
  tauto_value *y = tauto_emit_list(b, node->op, node->attrs, VALUE_LIST(x, node->in[TAUTO_PAIR_SCALE], zero));
  return quantizes ? flipped(b, y, lowered(grid)) : y;
}

static tauto_value *sign_quantized(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!(node->op->traits & TAUTO_OP_QUANTIZED) || is_flip(node) || !tauto_is_8_bit(node->out[0]) ||
      !(is_unsigned(node->in[0]) || is_unsigned(tauto_node_input(node, 1)) || is_unsigned(node->out[0])))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_quantized_attrs attrs = *tauto_quantized_of(node);
  tauto_value *in[TAUTO_PRODUCT_INPUTS];
  for (int i = 0; i < node->in_count; i++)
    in[i] = is_unsigned(node->in[i]) ? flipped(b, node->in[i], i ? attrs.other : attrs.x) : node->in[i];
  if (is_unsigned(node->in[0])) attrs.x = lowered(attrs.x);
  if (is_unsigned(tauto_node_input(node, 1))) attrs.other = lowered(attrs.other);
  if (!is_unsigned(node->out[0])) return tauto_emit_list(b, node->op, &attrs, in, node->in_count);
  attrs.y = lowered(attrs.y);
  attrs.to = TAUTO_INT8;
  attrs.low -= OFFSET;
  attrs.high -= OFFSET;
  return flipped(b, tauto_emit_list(b, node->op, &attrs, in, node->in_count), attrs.y);
}

/* It must only pick elements, by place or by order. */
static bool commutes_with_flip(const tauto_node *node) {
  const tauto_op *op = node->op;
  if (op == &tauto_op_pad)
    return tauto_node_input(node, 2) || ((const tauto_pad_attrs *)node->attrs)->mode != TAUTO_FILL_CONSTANT;
  if (op == &tauto_op_resize) {
    const tauto_resize_attrs *attrs = node->attrs;
    return attrs->mode == TAUTO_NEAREST && attrs->coordinate_transformation_mode != TAUTO_CROP_AND_RESIZE;
  }
  return (op->traits & (TAUTO_OP_MOVES_DATA | TAUTO_OP_READS_SHAPE) && op != &tauto_op_space_to_batch) ||
         op == &tauto_op_max_pool || op == &tauto_op_max || op == &tauto_op_min || op == &tauto_op_reduce_max ||
         op == &tauto_op_reduce_min || op == &tauto_op_arg_max || op == &tauto_op_arg_min;
}

static tauto_value *sign_move(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *flip = NULL;
  if (!commutes_with_flip(node)) return NULL;
  for (int i = 0; i < node->in_count; i++)
    if (is_unsigned(node->in[i]) && tauto_is_operand(node->op, i) && is_flip(node->in[i]->producer))
      flip = node->in[i]->producer;
  tauto_builder *b = &rewrite->builder;
  tauto_value **in = flip ? tauto_builder_need(b, tauto_arena_copy(&b->graph->arena, node->in, (size_t)node->in_count,
                                                                   sizeof(tauto_value *)))
                          : NULL;
  if (!in) return NULL;
  for (int i = 0; i < node->in_count; i++)
    if (tauto_is_operand(node->op, i)) in[i] = flipped(b, in[i], tauto_quantized_of(flip)->y);
  const tauto_node *moved = tauto_emit_node(b, node->op, node->attrs, in, node->in_count, node->out_count);
  for (int i = 0; moved && i < node->out_count; i++)
    rewrite->results[i] =
        is_unsigned(node->out[i]) ? flipped(b, moved->out[i], tauto_quantized_of(flip)->x) : moved->out[i];
  return rewrite->results[0];
}

/* Only the kernels for uint8 take weights whose zero point is not in the middle. */
static bool needs_unsigned(const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    if ((node->op == &tauto_op_quantized_conv || node->op == &tauto_op_quantized_gemm) && is_unsigned(node->in[0]) &&
        is_unsigned(node->in[TAUTO_PRODUCT_WEIGHTS]) && !tauto_node_input(node, TAUTO_PRODUCT_SCALES) &&
        tauto_quantized_of(node)->other.zero != OFFSET)
      return true;
  return false;
}

tauto_status tauto_lite_sign_levels(tauto_graph *graph, bool has_unsigned_kernels) {
  static const tauto_rule rules[] = {
      {.name = "sign-levels", .root = &tauto_op_quantize_linear, .exact = true, .apply = sign_pair},
      {.name = "sign-levels", .root = &tauto_op_dequantize_linear, .exact = true, .apply = sign_pair},
      {.name = "sign-levels", .exact = true, .apply = sign_quantized},
      {.name = "sign-levels", .exact = true, .apply = sign_move},
      {0}};
  return has_unsigned_kernels && needs_unsigned(graph)
             ? TAUTO_OK
             : tauto_apply_rules(graph, "sign levels", (const tauto_rule *const[]){rules, NULL}, true, NULL);
}
