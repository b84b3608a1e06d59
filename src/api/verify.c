/* The public functions that tell whether a difference is more than rounding. */
#include "api/arguments.h"
#include "base/os/cpu.h"
#include "model/compare.h"
#include "model/outputs.h"
#include "report/verdict.h"
#include "report/verdict_page.h"
#include "session/precision_cost.h"

static const char *name_of(const tauto_model *model) { return model->path ? model->path : model->origin.description; }

static tauto_status unless_changed(const tauto_model *a, const tauto_model *b, tauto_status status) {
  return tauto_model_unless_changed(a, b ? tauto_model_unless_changed(b, status) : status);
}

static tauto_status verify(tauto_comparison_request *request, const tauto_model *b, const tauto_verify_options *options,
                           tauto_verdict *verdict, char **string) {
  TAUTO_TRY(tauto_options_take(&request->options, sizeof request->options, options));
  TAUTO_TRY(tauto_output_check_page(request->options.page, request->model));
  if (b) TAUTO_TRY(tauto_output_check_page(request->options.page, b));
  TAUTO_TRY(unless_changed(request->model, b, TAUTO_OK));
  tauto_subject subject = {
      .a = name_of(request->model), .b = b ? name_of(b) : NULL, .precision = request->options.precision};
  tauto_diagnosis diagnosis = {0};
  tauto_status status = unless_changed(request->model, b, tauto_model_compare(request, &diagnosis));
  if (status == TAUTO_OK && request->options.page)
    status = tauto_write_page(request->options.page, &diagnosis, subject);
  if (status == TAUTO_OK)
    status = tauto_report_verdict(&diagnosis, subject, request->options.page, request->options.style, string);
  if (status == TAUTO_OK) *verdict = diagnosis.verdict;
  tauto_diagnosis_free(&diagnosis);
  return status;
}

tauto_status tauto_model_verify(const tauto_model *a, const tauto_model *b, const tauto_verify_options *options,
                                tauto_verdict *verdict, char **report) {
  TAUTO_NEED_ARGUMENT(a);
  TAUTO_NEED_ARGUMENT(b);
  TAUTO_NEED_ARGUMENT(verdict);
  return verify(&(tauto_comparison_request){.model = a, .a = a->graph, .b = b->graph}, b, options, verdict, report);
}

tauto_status tauto_model_verify_against(const tauto_model *model, const tauto_array *results, size_t count,
                                        const tauto_verify_options *options, tauto_verdict *verdict, char **report) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(results);
  TAUTO_NEED_ARGUMENT(verdict);
  return verify(
      &(tauto_comparison_request){.model = model, .a = model->graph, .results = results, .result_count = count}, NULL,
      options, verdict, report);
}

static tauto_status read_run(const void *feed, size_t run, tauto_arrays **arrays, const char **name) {
  *name = tauto_feed_path(feed, run);
  return tauto_feed_read(feed, run, 1, arrays);
}

tauto_status tauto_model_verify_bfloat16(const tauto_model *model, const tauto_feed *feed,
                                         const tauto_verify_options *options, tauto_verdict *verdict, char **report) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(verdict);
  tauto_verify_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  TAUTO_REQUIRE(!chosen.page, TAUTO_BAD_ARGUMENT, "a page of HTML shows a comparison, but not the cost of bfloat16");
  TAUTO_TRY(unless_changed(model, NULL, TAUTO_OK));
  tauto_sample_reader runs = {.count = feed ? tauto_feed_count(feed) : 0, .read = read_run, .context = feed};
  tauto_precision_cost cost = {0};
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status =
      unless_changed(model, NULL, tauto_measure_precision_cost(model, feed ? &runs : NULL, &chosen, &cost));
  if (status == TAUTO_OK) status = tauto_report_precision_cost(&cost, name_of(model), chosen.style, report);
  if (status == TAUTO_OK) *verdict = tauto_verdict_on_cost(&cost);
  tauto_float_mode_leave(mode);
  tauto_precision_cost_free(&cost);
  return status;
}
