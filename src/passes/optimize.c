/* The order of the passes. */
#include "passes/passes.h"

tauto_status tauto_optimize(tauto_graph *graph, tauto_layout layout, bool exact_only) {
  static const tauto_rule *const before[] = {tauto_fold_rules, tauto_simplify_rules, tauto_flow_rules, tauto_fuse_rules,
                                             NULL};
  static const tauto_rule *const after[] = {tauto_fold_rules, tauto_simplify_rules, tauto_flow_rules,
                                            tauto_fuse_rules, tauto_reorder_rules,  NULL};
  TAUTO_TRY(tauto_apply_rules(graph, before, exact_only, NULL));
  TAUTO_TRY(tauto_change_layout(graph, layout));
  TAUTO_TRY(tauto_apply_rules(graph, after, exact_only, NULL));
  return tauto_share_duplicates(graph);
}
