#include "convert/self_check.h"

#include "convert/check.h"
#include "convert/layouts.h"
#include "model/compare.h"
#include "ops/core/copy.h"
#include "report/verdict_page.h"

static tauto_status read_and_check(const tauto_writing *writing, const char *path, tauto_read_options options,
                                   tauto_model **written) {
  tauto_findings findings = {.are_for_conversion = true};
  options.label = "not written, as tauto could not read it back";
  tauto_status status = tauto_check_path(writing->writer, writing->target, path, options, &findings, written);
  if (status == TAUTO_BAD_MODEL || status == TAUTO_BAD_INPUT) status = TAUTO_CHECK_FAILED;
  if (status == TAUTO_OK && !writing->has_unknown && !tauto_findings_count(&findings, TAUTO_ERROR))
    status = tauto_model_name_in_error(*written, tauto_refuse_foreign((*written)->graph));
  if (status == TAUTO_OK && (status = tauto_refuse_findings(&findings)) != TAUTO_OK)
    tauto_error_prefix("not written, as it would fail tauto check");
  tauto_findings_free(&findings);
  return status;
}

static tauto_status read_back(const tauto_writing *writing, const tauto_graph *source, const char *path,
                              tauto_model **written) {
  tauto_text inputs = {0}, outputs = {0};
  for (size_t i = 0; writing->port_nodes && i < source->inputs.count + (size_t)source->results->in_count; i++) {
    tauto_text *list = i < source->inputs.count ? &inputs : &outputs;
    tauto_text_add(list, "%s%s:0", list->length ? "," : "", writing->port_nodes[i]);
  }
  tauto_read_options options = {.inputs = inputs.chars, .outputs = outputs.chars};
  tauto_status status =
      inputs.failed || outputs.failed ? tauto_no_memory() : read_and_check(writing, path, options, written);
  tauto_text_free(&inputs);
  tauto_text_free(&outputs);
  return status;
}

/* The caller's inputs come after the made-up ones, and decide if those could not. */
static tauto_status compare(tauto_conversion *conversion, tauto_comparison_request request) {
  const tauto_convert_options *o = conversion->writing->options;
  size_t given = o->inputs_as_nchw || o->inputs_as_nhwc ? 0 : request.options.input_count;
  request.options.input_count = 0;
  request.options.precision = tauto_conversion_subject(conversion, &conversion->written).precision;
  TAUTO_TRY(tauto_model_compare(&request, &conversion->written));
  if (!given || conversion->written.verdict == TAUTO_DIFFERENT) return TAUTO_OK;
  tauto_diagnosis second = {0};
  request.options.input_count = given;
  tauto_status status = tauto_model_compare(&request, &second);
  bool decides =
      second.verdict == TAUTO_SAME ? !conversion->written.doubted : second.verdict == TAUTO_DIFFERENT || second.doubted;
  second.probes += conversion->written.probes;
  tauto_diagnosis_free(decides ? &conversion->written : &second);
  if (decides) conversion->written = second;
  return status;
}

static bool changes_layouts(const tauto_convert_options *o) {
  return o->inputs_as_nchw || o->inputs_as_nhwc || o->outputs_as_nchw || o->outputs_as_nhwc;
}

/* A signature has an output only once, however often the source lists it. */
static tauto_status drop_repeated_outputs(tauto_graph *graph) {
  tauto_node *results = graph->results;
  tauto_value **kept = tauto_arena_alloc(&graph->arena, (size_t)results->in_count, sizeof(tauto_value *));
  const char **names = graph->output_names;
  tauto_map seen = {0};
  bool stored = kept;
  int count = 0;
  for (int i = 0; stored && i < results->in_count; i++) {
    if (tauto_map_get(&seen, names[i])) continue;
    stored = tauto_map_set(&seen, names[i], names[i]);
    kept[count] = results->in[i];
    names[count++] = names[i];
  }
  tauto_map_free(&seen);
  TAUTO_NEED_MEMORY(stored);
  return tauto_graph_set_outputs(graph, kept, names, count);
}

static tauto_status compare_written(tauto_conversion *conversion, const tauto_model *written, bool requantizes,
                                    tauto_comparison_request request) {
  tauto_graph *moved = NULL;
  tauto_status status = TAUTO_OK;
  bool fewer = written->graph->results->in_count < request.a->results->in_count;
  if (fewer || requantizes || changes_layouts(conversion->writing->options))
    status = tauto_graph_copy(request.a, NULL, &moved);
  if (moved) status = tauto_apply_layouts(moved, conversion->writing->options);
  if (requantizes && status == TAUTO_OK) status = conversion->writing->writer->requantize(conversion->writing, moved);
  if (moved && fewer && status == TAUTO_OK) status = drop_repeated_outputs(moved);
  request.a = moved ? moved : request.a;
  request.b = written->graph;
  request.by_order = conversion->writing->port_nodes || conversion->writing->writer->renames_ports;
  if (status == TAUTO_OK) status = compare(conversion, request);
  tauto_graph_free(moved);
  return status;
}

/* Even without a comparison, a file is written only if it can be read. */
static tauto_status check_written(tauto_conversion *conversion, const char *path, tauto_comparison_request request) {
  bool verifies = !conversion->writing->options->no_verify;
  bool compares = verifies && tauto_refuse_foreign(request.a) == TAUTO_OK;
  if (verifies && !compares) {
    conversion->written.verdict = TAUTO_INCONCLUSIVE;
    conversion->written.reason = "the model has operators that tauto passes on but cannot run";
  }
  tauto_model *written = NULL;
  tauto_status status = read_back(conversion->writing, request.a, path, &written);
  if (status == TAUTO_OK && compares) status = compare_written(conversion, written, false, request);
  if (status == TAUTO_OK && conversion->written.verdict == TAUTO_DIFFERENT && conversion->writing->has_levels) {
    tauto_diagnosis_free(&conversion->written);
    conversion->written = (tauto_diagnosis){0};
    status = compare_written(conversion, written, true, request);
  }
  tauto_model_free(written);
  return status;
}

static tauto_status refuse(const tauto_conversion *conversion, const tauto_diagnosis *diagnosis) {
  char *lines;
  TAUTO_TRY(
      tauto_report_verdict(diagnosis, tauto_conversion_subject(conversion, diagnosis), NULL, TAUTO_AS_TEXT, &lines));
  if (diagnosis == &conversion->written)
    tauto_error_set(
        "not written, as it (B) would differ from its source (A). That is a bug in tauto; --exact may avoid it");
  else
    tauto_error_set("not written, as the source, in tauto's reading, does not give the results to be matched");
  for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
    if (*line) tauto_error_add_line("%s", line);
  tauto_free(lines);
  return TAUTO_CHECK_FAILED;
}

tauto_status tauto_self_check(const tauto_model *model, const char *written, tauto_conversion *conversion) {
  const tauto_convert_options *options = conversion->writing->options;
  tauto_comparison_request request = {.model = model,
                                      .a = model->graph,
                                      .results = options->against,
                                      .result_count = options->against_count,
                                      .options = *options->verify,
                                      .light = true};
  TAUTO_TRY(check_written(conversion, written, request));
  bool judges = options->against_count && conversion->written.verdict != TAUTO_DIFFERENT;
  if (judges) TAUTO_TRY(tauto_model_compare(&request, &conversion->against));
  const tauto_diagnosis *last = judges ? &conversion->against : &conversion->written;
  if (request.options.page && (judges || !options->no_verify))
    TAUTO_TRY(tauto_write_page(request.options.page, last, tauto_conversion_subject(conversion, last)));
  return last->verdict == TAUTO_DIFFERENT ? refuse(conversion, last) : TAUTO_OK;
}
