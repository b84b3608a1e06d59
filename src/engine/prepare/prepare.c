#include "engine/prepare/prepare.h"

#include "engine/core/describe.h"
#include "engine/prepare/half_precision.h"
#include "engine/prepare/low_bit_weights.h"
#include "engine/prepare/ranged_products.h"
#include "engine/prepare/rules.h"
#include "ops/catalog/blocks.h"
#include "ops/catalog/quantized.h"
#include "ops/catalog/ranged.h"
#include "ops/catalog/widen.h"
#include "ops/core/composite.h"
#include "passes/algebra/algebra.h"
#include "passes/core/observer.h"
#include "passes/fuse/fuse.h"
#include "passes/optimize.h"
#include "passes/quantized/quantized.h"
#include "passes/simplify/simplify.h"

static tauto_value *fold_kept(tauto_rewrite *rewrite, const tauto_node *node) {
  bool kept = node->op->traits & TAUTO_OP_KEPT_IN_FILES && node->op != &tauto_op_widen &&
              node->op != &tauto_op_dequantize_blocks;
  return kept ? tauto_fold_if_constant(rewrite, node) : NULL;
}

static tauto_value *expand_of_integers(tauto_rewrite *rewrite, const tauto_node *node) {
  return tauto_dtype_in(node->out[0]->type.dtype, TAUTO_INTEGERS) ? tauto_decompose_node(rewrite, node) : NULL;
}

static bool has_kernel(const tauto_node *node, const void *context) {
  return node->op->traits & TAUTO_OP_QUANTIZED || tauto_is_ranged_product(node) ||
         node->op == &tauto_op_dynamic_range || node->op == &tauto_op_dequantize_blocks || tauto_normalized_axes(node);
}

static bool may_get_kernel(const tauto_node *node, const void *context) {
  return has_kernel(node, context) || tauto_is_integer_product(node) || tauto_is_dynamic_quantizer(node);
}

static tauto_status lower(tauto_graph *graph) {
  static const tauto_rule batch_norms[] = {
      {.name = "expand-batch-norm", .root = &tauto_op_batch_norm, .apply = tauto_decompose_node}, {0}};
  static const tauto_rule kernel_forms[] = {
      {.name = "expand-gemm", .root = &tauto_op_gemm, .exact = true, .apply = tauto_decompose_node},
      {.name = "split-layer-norm", .root = &tauto_op_layer_norm, .apply = tauto_split_norm},
      {.name = "split-instance-norm", .root = &tauto_op_instance_norm, .apply = tauto_split_norm},
      {.name = "split-group-norm", .root = &tauto_op_group_norm, .apply = tauto_split_norm},
      {.name = "split-rms-norm", .root = &tauto_op_rms_norm, .apply = tauto_split_norm},
      {.name = "normalize-channels-first", .root = &tauto_op_transpose, .apply = tauto_normalize_channels_first},
      {.name = "look-up-rows", .root = &tauto_op_matmul, .exact = true, .apply = tauto_look_up_rows},
      {.name = "expand-integer-clip", .root = &tauto_op_clip, .exact = true, .apply = expand_of_integers},
      {.name = "expand-is-inf", .root = &tauto_op_is_inf, .exact = true, .apply = tauto_decompose_node},
      {.name = "range-before-transpose",
       .root = &tauto_op_dynamic_range,
       .exact = true,
       .apply = tauto_range_before_transpose},
      {.name = "split-dynamic-product", .exact = true, .apply = tauto_split_dynamic_product},
      {.name = "project-inputs", .apply = tauto_project_inputs},
      {0}};
  static const tauto_rule weights[] = {{.name = "fold-weights", .exact = true, .apply = fold_kept}, {0}};
  static const tauto_rule *const first[] = {
      tauto_fold_rules,           tauto_low_bit_rules,         weights, tauto_half_weight_rules,
      tauto_redundant_node_rules, tauto_scale_and_shift_rules, NULL};
  TAUTO_TRY(tauto_pass_finished(graph, "read"));
  TAUTO_TRY(tauto_compute_halves_in_float32(graph));
  TAUTO_TRY(tauto_decompose_composites(graph, may_get_kernel, NULL));
  TAUTO_TRY(tauto_compute_on_levels(graph, &(tauto_level_target){.rules = TAUTO_RULES_OF_ONNX}));
  TAUTO_TRY(tauto_range_integer_products(graph));
  TAUTO_TRY(tauto_decompose_composites(graph, has_kernel, NULL));
  TAUTO_TRY(tauto_apply_rules(graph, "prepare for the engine", first, false, NULL));
  TAUTO_TRY(tauto_apply_rules(graph, "decompose BatchNormalization", (const tauto_rule *const[]){batch_norms, NULL},
                              false, NULL));
  TAUTO_TRY(tauto_optimize_for_kernels(graph));
  TAUTO_TRY(tauto_decompose_composites(graph, has_kernel, NULL));
  TAUTO_TRY(tauto_apply_rules(
      graph, "decompose for the engine",
      (const tauto_rule *const[]){tauto_fold_rules, tauto_half_weight_rules, tauto_low_bit_rules, kernel_forms, NULL},
      false, NULL));
  return tauto_select_early(graph);
}

tauto_status tauto_prepare(tauto_graph *graph, tauto_cpu cpu, const tauto_rounding_choice *bfloat16,
                           tauto_weight_store *store) {
  TAUTO_TRY(lower(graph));
  if (bfloat16) TAUTO_TRY(tauto_choose_bfloat16(graph, bfloat16));
  return tauto_pack_weights(graph, cpu, store);
}
