/* The order of the passes. */
#include "passes/optimize.h"
#include "passes/algebra/algebra.h"
#include "passes/fuse/fuse.h"
#include "passes/layout/layout.h"
#include "passes/simplify/simplify.h"

/* No format that is written has these, and no kernel. */
static const tauto_rule leftover_rules[] = {
    {.name = "expand-space-to-batch", .root = &tauto_op_space_to_batch, .exact = true, .apply = tauto_decompose_node},
    {.name = "expand-batch-to-space", .root = &tauto_op_batch_to_space, .exact = true, .apply = tauto_decompose_node},
    {0}};

#define USUAL_RULES                                                                                      \
  tauto_fold_rules, tauto_redundant_node_rules, tauto_flow_rules, tauto_sequence_rules, tauto_row_rules, \
      tauto_scale_and_shift_rules, tauto_window_rules, tauto_pattern_rules, tauto_layer_norm_rules

static tauto_status simplify(tauto_graph *graph, const tauto_rule *const *rules, bool exact_only, const int *opset) {
  static const tauto_rule *const leftovers[] = {leftover_rules, NULL};
  TAUTO_TRY(tauto_apply_rules(graph, "simplify and fuse", rules, exact_only, opset));
  /* Patterns are recognised only where equal pieces are one value. */
  TAUTO_TRY(tauto_share_duplicates(graph));
  TAUTO_TRY(tauto_apply_rules(graph, "decompose SpaceToBatch", leftovers, exact_only, opset));
  return tauto_apply_rules(graph, "simplify and fuse again", rules, exact_only, opset);
}

static tauto_status optimize(tauto_graph *graph, tauto_layout layout, bool exact_only, const int *opset) {
  static const tauto_rule *const first[] = {USUAL_RULES, tauto_index_rules, NULL};
  static const tauto_rule *const last[] = {USUAL_RULES, tauto_reorder_rules, tauto_level_rules, NULL};
  TAUTO_TRY(simplify(graph, first, exact_only, opset));
  TAUTO_TRY(tauto_change_layout(graph, layout));
  TAUTO_TRY(tauto_apply_rules(graph, "simplify and fuse in the new layout", last, exact_only, opset));
  return tauto_share_duplicates(graph);
}

tauto_status tauto_optimize(tauto_graph *graph, tauto_layout layout, bool exact_only) {
  return optimize(graph, layout, exact_only, NULL);
}

tauto_status tauto_optimize_within(tauto_graph *graph, int opset, bool exact_only) {
  return optimize(graph, TAUTO_CHANNELS_FIRST, exact_only, &opset);
}

#define ENGINE_RULES USUAL_RULES, tauto_table_rules, tauto_broadcast_rules, tauto_exponential_rules

tauto_status tauto_optimize_for_kernels(tauto_graph *graph) {
  static const tauto_rule *const first[] = {ENGINE_RULES, tauto_index_rules, tauto_group_norm_rules,
                                            tauto_product_order_rules, NULL};
  static const tauto_rule *const laid_out[] = {ENGINE_RULES, tauto_reorder_rules, NULL};
  static const tauto_rule *const norms[] = {tauto_late_norm_rules, NULL};
  static const tauto_rule *const last[] = {ENGINE_RULES,
                                           tauto_copy_rules,
                                           tauto_shuffle_rules,
                                           tauto_selection_rules,
                                           tauto_resampling_rules,
                                           tauto_linear_chain_rules,
                                           NULL};
  TAUTO_TRY(simplify(graph, first, false, NULL));
  TAUTO_TRY(tauto_change_layout_for_kernels(graph));
  TAUTO_TRY(tauto_apply_rules(graph, "simplify and fuse in the new layout", laid_out, false, NULL));
  TAUTO_TRY(tauto_apply_rules(graph, "recognise normalisations", norms, false, NULL));
  TAUTO_TRY(tauto_apply_rules(graph, "save copies and arithmetic", last, false, NULL));
  return tauto_share_duplicates(graph);
}
