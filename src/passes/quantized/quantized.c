#include "passes/quantized/quantized.h"

#include "ops/core/composite.h"
#include "passes/fuse/fuse.h"
#include "passes/layout/layout.h"
#include "passes/quantized/rules.h"
#include "passes/simplify/simplify.h"

bool tauto_is_integer_product(const tauto_node *node) {
  const tauto_op *op = node->op;
  return op == &tauto_op_qlinear_conv || op == &tauto_op_qlinear_matmul || op == &tauto_op_conv_integer ||
         op == &tauto_op_matmul_integer;
}

static bool has_quantized_data(const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    if (tauto_is_integer_product(node) || node->op == &tauto_op_quantize_linear ||
        node->op->traits & TAUTO_OP_QUANTIZED ||
        (node->op == &tauto_op_dequantize_linear && !node->out[0]->from_constants))
      return true;
  TAUTO_EACH_BODY(body, graph)
    if (has_quantized_data(*body)) return true;
  return false;
}

/* A model that comes from the other layout has its biases and quantisers beyond a Transpose. */
static tauto_status cancel_transposes(tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph) {
    const tauto_node *reader = tauto_is_convolution(node->op) ? tauto_only_reader(node->out[0]) : NULL;
    if (reader && reader->op == &tauto_op_transpose)
      return tauto_change_layout(graph, ((const tauto_window *)node->attrs)->layout);
  }
  return TAUTO_OK;
}

/* Training tools store floats before the weights' quantiser, and ONNX Runtime's quantises the ends of a Clip. */
static tauto_value *fold_pair(tauto_rewrite *rewrite, const tauto_node *node) {
  bool folds = node->op == &tauto_op_quantize_linear;
  if (node->op == &tauto_op_dequantize_linear && node->out[0]->uses) {
    folds = true;
    TAUTO_EACH_USE(use, node->out[0]) folds &= use->node->op == &tauto_op_clip && tauto_use_position(use) > 0;
  }
  return folds ? tauto_fold_if_constant(rewrite, node) : NULL;
}

/* PyTorch narrows its levels to 7 bits by a Clip after the quantiser, where no layer could take it in. */
static tauto_value *clamp_before_quantizer(tauto_rewrite *rewrite, const tauto_node *node) {
  double ends[2];
  tauto_quantization grid;
  if (!tauto_is_clamp(node, &ends[0], &ends[1]) || !tauto_only_reader(node->in[0]) ||
      !tauto_is_plain(node->in[0]->producer, &tauto_op_quantize_linear, &grid))
    return NULL;
  for (int i = 0; i < 2; i++) ends[i] = (ends[i] - (double)grid.zero) * grid.scale;
  const tauto_node *quantizer = node->in[0]->producer;
  tauto_builder *b = &rewrite->builder;
  return tauto_emit_pair_on(b, quantizer, tauto_emit_clip(b, quantizer->in[0], ends[0], ends[1]));
}

static const tauto_rule pair_rules[] = {
    {.name = "quantize-weights", .exact = true, .apply = fold_pair},
    {.name = "clamp-before-quantizer", .exact = true, .apply = clamp_before_quantizer},
    {0}};

static tauto_status apply(tauto_graph *graph, const char *pass, const tauto_rule *const *lists,
                          const tauto_level_target *target) {
  TAUTO_TRY(tauto_apply_rules(graph, pass, lists, true, target));
  return tauto_share_duplicates(graph);
}

#define RULES(...) \
  (const tauto_rule *const[]) { tauto_fold_rules, pair_rules, tauto_redundant_node_rules, __VA_ARGS__, NULL }

static bool gives_levels(const tauto_node *node, const void *context) {
  return !(node->op->traits & TAUTO_OP_QUANTIZED) || !tauto_gives_sums(node);
}

tauto_status tauto_compute_on_levels(tauto_graph *graph, const tauto_level_target *target) {
  if (!has_quantized_data(graph)) return TAUTO_OK;
  TAUTO_TRY(apply(graph, "simplify around quantisers", RULES(tauto_flow_rules, tauto_window_rules), target));
  TAUTO_TRY(cancel_transposes(graph));
  TAUTO_TRY(apply(graph, "move and multiply levels", RULES(tauto_level_move_rules, tauto_level_product_rules), target));
  TAUTO_TRY(tauto_quantize_early(graph));
  TAUTO_TRY(apply(graph, "compute on levels",
                  RULES(tauto_level_table_rules, tauto_requantize_rules, tauto_level_arithmetic_rules), target));
  if (target->rules == TAUTO_RULES_OF_TFLITE) TAUTO_TRY(tauto_decompose_composites(graph, gives_levels, NULL));
  return apply(graph, "multiply rows of levels", RULES(tauto_window_rules, tauto_level_row_rules), target);
}
