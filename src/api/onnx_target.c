#include "api/onnx_target.h"

#include "base/refusals.h"
#include "ops/foreign.h"
#include "ops/opsets.h"
#include "passes/lower_onnx.h"
#include "passes/passes.h"
#include "passes/tensorrt.h"

tauto_status tauto_onnx_target_choose(const char *name, int opset, const tauto_origin *origin,
                                      tauto_onnx_target *target) {
  *target = (tauto_onnx_target){opset, name && strcmp(name, "tensorrt") == 0};
  TAUTO_REQUIRE(!name || target->tensorrt || strcmp(name, "onnx") == 0, TAUTO_BAD_ARGUMENT,
                "there is no target named \"%s\", only onnx and tensorrt", name);
  if (!opset && origin && origin->opset)
    target->opset = (int)tauto_clamp(origin->opset, TAUTO_OLDEST_OPSET,
                                     target->tensorrt ? TAUTO_TENSORRT_NEWEST_OPSET : TAUTO_NEWEST_OPSET);
  return TAUTO_OK;
}

static bool stays(const tauto_node *node, bool folds, const void *context) {
  const tauto_onnx_target *target = context;
  const tauto_foreign *foreign = tauto_foreign_of(node);
  return !folds && target->opset >= foreign->first_opset && target->opset <= foreign->last_opset &&
         (!target->tensorrt || tauto_tensorrt_takes(node));
}

tauto_status tauto_onnx_target_copy(const tauto_onnx_target *target, const tauto_model *model, tauto_graph **graph) {
  TAUTO_TRY(tauto_graph_copy(model->sized, NULL, graph));
  return tauto_choose_formulas(*graph, stays, target);
}

tauto_status tauto_onnx_target_lower(tauto_onnx_target *target, const tauto_origin *origin, bool exact,
                                     tauto_graph *graph) {
  TAUTO_TRY(origin->opset ? tauto_optimize_within(graph, target->opset, exact)
                          : tauto_optimize(graph, TAUTO_CHANNELS_FIRST, exact));
  if (target->tensorrt) TAUTO_TRY(tauto_lower_for_tensorrt(graph));
  return tauto_lower_for_onnx(graph, &target->opset);
}

static tauto_status refuse_errors(const tauto_findings *findings, tauto_refusals *refusals) {
  TAUTO_NEED_MEMORY(!findings->failed);
  for (size_t i = 0; i < findings->list.count; i++) {
    const tauto_finding *finding = findings->list.items[i];
    if (finding->severity != TAUTO_ERROR) continue;
    TAUTO_REQUIRE(finding->places.count, TAUTO_UNSUPPORTED, "%s", finding->cause);
    for (size_t k = 0; k < finding->places.count; k++)
      TAUTO_TRY(tauto_refusals_note(refusals, tauto_fail(TAUTO_UNSUPPORTED, "%s", finding->cause), "node",
                                    finding->places.items[k]));
  }
  return TAUTO_OK;
}

tauto_status tauto_onnx_target_accept(const tauto_onnx_target *target, const tauto_graph *graph) {
  if (!target->tensorrt) return TAUTO_OK;
  tauto_findings findings = {0};
  tauto_refusals refusals = {0};
  tauto_check_for_tensorrt(graph, target->opset, &findings);
  tauto_status status = tauto_refusals_finish(&refusals, refuse_errors(&findings, &refusals));
  tauto_findings_free(&findings);
  return status;
}
