#include "passes/lower/onnx/lower.h"

#include "passes/lower/onnx/onnxruntime/rules.h"
#include "passes/lower/onnx/opset/rules.h"
#include "passes/lower/onnx/pairs.h"

#define OPSET_RULES                                                                                                \
  tauto_fold_rules, tauto_onnx_pair_rules, tauto_onnx_window_rules, tauto_onnx_pad_rules, tauto_onnx_resize_rules, \
      tauto_onnx_operator_rules, tauto_onnx_reshape_rules, tauto_onnx_axis_rules, tauto_onnx_attribute_rules,      \
      tauto_onnx_random_rules

static tauto_status lower(tauto_graph *graph, const tauto_onnx_lowering *lowering) {
  static const tauto_rule *const for_tensorrt[] = {OPSET_RULES, tauto_onnx_type_rules, NULL};
  static const tauto_rule *const for_onnxruntime[] = {
      OPSET_RULES,           tauto_onnx_reduction_rules, tauto_onnx_kernel_rules,
      tauto_onnx_type_rules, tauto_onnx_fusion_rules,    NULL};
  /* Sizes that are worked out at run time hide what was known of the outputs. */
  const tauto_node *results = graph->results;
  tauto_type *types = tauto_arena_alloc(&graph->arena, (size_t)results->in_count, sizeof *types);
  TAUTO_NEED_MEMORY(types);
  for (int i = 0; i < results->in_count; i++) types[i] = results->in[i]->type;
  const tauto_rule *const *rules = lowering->for_tensorrt ? for_tensorrt : for_onnxruntime;
  TAUTO_TRY(tauto_onnx_make_loop_scalars(graph));
  TAUTO_TRY(tauto_apply_rules(graph, "lower for ONNX", rules, false, lowering));
  if (lowering->opset < TAUTO_OPSET_NEGATIVE_AXES) {
    TAUTO_TRY(tauto_onnx_wrap_indices(graph));
    TAUTO_TRY(tauto_apply_rules(graph, "lower for ONNX", rules, false, lowering));
  }
  if (lowering->opset == TAUTO_OPSET_SLICE_KEEPS_NAMES) TAUTO_TRY(tauto_onnx_hide_slice_starts(graph));
  TAUTO_TRY(tauto_share_duplicates(graph));
  if (!lowering->for_tensorrt) TAUTO_TRY(tauto_onnx_separate_zero_points(graph));
  TAUTO_TRY(tauto_onnx_separate_outputs(graph));
  for (int i = 0; i < results->in_count; i++) results->in[i]->type = types[i];
  return TAUTO_OK;
}

tauto_status tauto_lower_for_onnx(tauto_graph *graph, tauto_onnx_lowering *lowering) {
  int *opset = &lowering->opset;
  bool chosen = *opset != 0;
  TAUTO_REQUIRE(!chosen || (*opset >= TAUTO_OLDEST_OPSET && *opset <= TAUTO_NEWEST_OPSET), TAUTO_UNSUPPORTED,
                "opset %d is not supported: tauto writes %d to %d", *opset, TAUTO_OLDEST_OPSET, TAUTO_NEWEST_OPSET);
  if (!chosen)
    *opset = !lowering->for_tensorrt && tauto_has_wide_levels(graph) ? TAUTO_OPSET_WIDE_QUANTA : TAUTO_USUAL_OPSET;
  TAUTO_TRY(lower(graph, lowering));
  /* From the usual opset on, each has all that the one before it had. */
  tauto_status status = tauto_onnx_check_lowered(graph, *opset);
  while (status == TAUTO_UNSUPPORTED && !chosen && *opset < TAUTO_NEWEST_OPSET)
    status = tauto_onnx_check_lowered(graph, ++*opset);
  return status;
}
