#include "convert/convert.h"

#include "base/os/cpu.h"
#include "base/os/draft.h"
#include "base/os/threads.h"
#include "base/shortage.h"
#include "convert/check.h"
#include "convert/float16/float16.h"
#include "convert/layouts.h"
#include "convert/self_check.h"
#include "convert/writing.h"
#include "formats/registry.h"
#include "model/arrays.h"
#include "model/compare.h"
#include "report/quantization_page.h"

typedef struct {
  tauto_model *model; /* This is a copy of the caller's record. */
  tauto_writing writing;
  tauto_conversion outcome;
  tauto_draft new_weights; /* This is the weights file, unless an earlier model has the same one. */
  tauto_threads *threads;
  char **report;
} job;

static tauto_status count_operators(job *j, const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    TAUTO_TRY(tauto_tally_add(&j->outcome.operators, j->writing.writer->operator_name(&j->writing, node), 1));
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(count_operators(j, *body));
  return TAUTO_OK;
}

static tauto_status check_graph(const tauto_writing *writing, tauto_findings *findings) {
  findings->are_for_conversion = true;
  if (writing->writer->check_graph) writing->writer->check_graph(writing, findings);
  return tauto_refuse_findings(findings);
}

static tauto_status take_to_float16(job *j, tauto_tensor *samples) {
  const tauto_convert_options *options = j->writing.options;
  tauto_verify_settings settings;
  TAUTO_TRY(tauto_settings_of(options->verify, &settings));
  if (options->verify->input_count && !options->inputs_are_made_up) {
    TAUTO_TRY(tauto_bind_first_run(j->model, j->model->graph, options->verify, samples));
    TAUTO_TRY(tauto_lay_out_inputs(j->writing.graph, options, samples));
    settings.inputs = samples;
  }
  return tauto_take_to_float16(j->writing.graph, &settings, &j->outcome.float16);
}

static tauto_status choose_precision(job *j) {
  if (!j->writing.options->float16) return TAUTO_OK;
  j->outcome.float16.only_weights = j->writing.writer->halves_only_weights;
  j->outcome.float16.bytes_before = tauto_constant_bytes(j->writing.graph);
  if (j->outcome.float16.only_weights) return TAUTO_OK;
  tauto_arrays *samples = tauto_arrays_new(NULL, j->writing.graph->inputs.count, 0);
  TAUTO_NEED_MEMORY(samples);
  tauto_status status = take_to_float16(j, samples->tensors);
  tauto_arrays_free(samples);
  return status;
}

/* Large weights are worth rearranging on several threads. */
static tauto_status start_threads(job *j) {
  enum { FEWEST_BYTES = 8 << 20 };
  tauto_verify_settings settings;
  TAUTO_TRY(tauto_settings_of(j->writing.options->verify, &settings));
  if (tauto_constant_bytes(j->writing.graph) >= FEWEST_BYTES)
    TAUTO_TRY(tauto_threads_new(tauto_threads_wanted(settings.threads), &j->threads));
  j->writing.graph->threads = j->threads;
  return TAUTO_OK;
}

static tauto_status lower(job *j) {
  tauto_writing *writing = &j->writing;
  TAUTO_TRY(tauto_writing_adapt(writing, j->model));
  TAUTO_TRY(tauto_writing_begin(writing, j->model));
  j->outcome.nodes_read = writing->graph->node_total;
  writing->graph->changes = &j->outcome.rules;
  TAUTO_TRY(start_threads(j));
  TAUTO_TRY(tauto_apply_layouts(writing->graph, writing->options));
  /* A quantised graph was optimised before, and no node may now come between a layer and its quantisers. */
  if (!j->outcome.quantization || writing->writer->has_integer_kernels) TAUTO_TRY(writing->writer->optimize(writing));
  TAUTO_TRY(choose_precision(j));
  TAUTO_TRY(writing->writer->lower(writing));
  if (j->outcome.float16.only_weights) j->outcome.float16.bytes_after = tauto_constant_bytes(writing->graph);
  TAUTO_TRY(check_graph(writing, &j->outcome.findings));
  return count_operators(j, writing->graph);
}

/* The report is made here too, so that nothing can fail once the file is in place. */
static tauto_status check_written(const char *written, void *context) {
  job *j = context;
  const tauto_graph *graph = j->writing.graph;
  /* The weights make room for those that are read back. */
  for (size_t i = 0; i < graph->values.count; i++)
    if (graph->values.items[i]->constant) tauto_tensor_release(graph->values.items[i]->constant);
  TAUTO_TRY(tauto_self_check(j->model, written, &j->outcome));
  TAUTO_TRY(tauto_model_unless_changed(j->model, TAUTO_OK));
  TAUTO_TRY(tauto_report_conversion(&j->outcome, j->report));
  const tauto_quantization *quantization = j->outcome.quantization;
  if (quantization && quantization->page)
    TAUTO_TRY(tauto_write_quantization_page(quantization, j->outcome.source, j->outcome.output));
  tauto_draft_keep(&j->new_weights); /* The model is about to need it. */
  return TAUTO_OK;
}

static tauto_status write_file(FILE *file, void *context) {
  const tauto_writing *writing = &((job *)context)->writing;
  return writing->writer->write_file(writing, file);
}

static tauto_status write_and_check_folder(const char *folder, void *context) {
  const tauto_writing *writing = &((job *)context)->writing;
  TAUTO_TRY(writing->writer->write_folder(writing, folder));
  return check_written(folder, context);
}

static tauto_status save_model(job *j, const char *path) {
  const tauto_folder_kind *folder = j->writing.writer->output.folder;
  TAUTO_TRY_IN(folder ? tauto_folder_replace(path, folder, write_and_check_folder, j)
                      : tauto_file_replace_checked(path, write_file, check_written, j),
               "%s", path);
  return TAUTO_OK;
}

/* A weights file goes first, and goes again if the model cannot follow. */
static tauto_status save(job *j, const char *path) {
  const tauto_writer *writer = j->writing.writer;
  if (writer->plan_weights) TAUTO_TRY(writer->plan_weights(&j->writing, path));
  const char *weights = j->writing.weights_path;
  if (!weights) return save_model(j, path);
  bool is_new = tauto_path_examine(weights).kind == TAUTO_PATH_MISSING;
  if (is_new) TAUTO_TRY_IN(tauto_draft_begin(&j->new_weights, weights), "%s", path);
  tauto_status status = writer->write_weights(&j->writing);
  if (status == TAUTO_OK) status = save_model(j, path);
  if (status != TAUTO_OK && is_new) remove(weights);
  tauto_draft_keep(&j->new_weights);
  return status;
}

tauto_status tauto_convert_quantized(const tauto_model *model, const tauto_writer *writer, const char *path,
                                     const tauto_convert_options *options, const tauto_quantization *quantization,
                                     char **report) {
  TAUTO_TRY(tauto_model_unless_changed(model, TAUTO_OK));
  char *made = NULL;
  const char *target = tauto_target_or_default(writer, options->target);
  tauto_model source = *model;
  job j = {.model = &source,
           .writing = {.writer = writer, .target = target, .options = options},
           .outcome = {.writing = &j.writing,
                       .source = model->path ? model->path : "the source",
                       .output = path,
                       .quantization = quantization},
           .report = report ? &made : NULL};
  uint64_t mode = tauto_float_mode_enter();
  size_t shortages = tauto_shortages();
  tauto_status status = tauto_model_name_in_error(model, tauto_unless_short(lower(&j), shortages));
  if (status == TAUTO_OK) status = save(&j, path);
  tauto_float_mode_leave(mode);
  if (status != TAUTO_OK) status = tauto_model_unless_changed(model, status);
  tauto_conversion_free(&j.outcome);
  tauto_writing_end(&j.writing);
  tauto_threads_free(j.threads);
  if (status == TAUTO_OK && report)
    *report = made;
  else
    tauto_free(made);
  return status;
}

tauto_status tauto_convert(const tauto_model *model, const tauto_writer *writer, const char *path,
                           const tauto_convert_options *options, char **report) {
  return tauto_convert_quantized(model, writer, path, options, NULL, report);
}
