#include "model/read.h"

#include "base/os/cpu.h"
#include "base/shortage.h"
#include "formats/core/unrecognized.h"
#include "formats/registry.h"
#include "model/free_sizes.h"
#include "model/ports.h"
#include "ops/core/copy.h"
#include "ops/core/state.h"

static tauto_status decompose(tauto_model *model) {
  TAUTO_TRY(tauto_graph_copy(model->sized, NULL, &model->graph));
  return tauto_choose_decompositions(model->graph, NULL, NULL);
}

static tauto_status check_options(const tauto_format *format, const tauto_read_options *options) {
  const struct {
    const char *name, *value;
    unsigned needs;
  } chosen[] = {
      {"signature", options->signature, TAUTO_TAKES_SIGNATURE}, {"tag", options->tag, TAUTO_TAKES_SIGNATURE},
      {"weights", options->weights, TAUTO_TAKES_WEIGHTS},       {"global", options->globals, TAUTO_TAKES_GLOBALS},
      {"inputs", options->inputs, TAUTO_TAKES_PORTS},           {"outputs", options->outputs, TAUTO_TAKES_PORTS},
      {"rounding", options->rounding, TAUTO_TAKES_ROUNDING}};
  for (size_t i = 0; i < TAUTO_COUNT(chosen); i++)
    TAUTO_REQUIRE(!chosen[i].value || format->takes & chosen[i].needs, TAUTO_BAD_ARGUMENT,
                  "--%s means nothing for a model in the %s format", chosen[i].name, format->name);
  TAUTO_REQUIRE(!options->dequantize || format->takes & TAUTO_TAKES_DEQUANTIZE, TAUTO_BAD_ARGUMENT,
                "--dequantize is not for a model in the %s format, only for TFLite", format->name);
  TAUTO_REQUIRE(!options->initializer_count || format->takes & TAUTO_TAKES_INITIALIZERS, TAUTO_BAD_ARGUMENT,
                "a model in the %s format has no initializers to replace", format->name);
  return TAUTO_OK;
}

/* Gives a graph that its reader has abandoned the results of its last sound nodes as outputs, and drops the others. */
static tauto_status close_graph(tauto_graph *graph) {
  bool *read = tauto_arena_alloc(&graph->arena, graph->values.count, sizeof *read);
  tauto_value **ends = tauto_arena_alloc(&graph->arena, graph->values.count, sizeof(tauto_value *));
  const char **names = tauto_arena_alloc(&graph->arena, graph->values.count, sizeof *names);
  TAUTO_NEED_MEMORY(read && ends && names);
  int count = 0;
  for (tauto_node *node = graph->results->previous; node; node = node->previous) {
    bool needed = false;
    for (int i = 0; i < node->out_count; i++) needed |= read[node->out[i]->id];
    if (!needed &&
        (node->op->traits & TAUTO_OP_OPAQUE || !node->out_count || tauto_node_infer(graph, node) != TAUTO_OK))
      continue;
    if (!needed) {
      names[count] = "";
      ends[count++] = node->out[0];
    }
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i]) read[node->in[i]->id] = true;
  }
  TAUTO_TRY(tauto_graph_set_outputs(graph, ends, names, count));
  tauto_graph_prune_all(graph);
  return TAUTO_OK;
}

/* For a model that is only described, once its reader has given `status`. */
static tauto_status keep_what_was_read(tauto_model *model, const tauto_read_options *options, tauto_status status) {
  if (status != TAUTO_UNSUPPORTED || !model->read->inputs.count) TAUTO_TRY(status);
  bool has_outputs = model->read->results->in_count > 0;
  if (!has_outputs) TAUTO_TRY(close_graph(model->read));
  TAUTO_TRY(tauto_interface_of(model->graph, &model->interface));
  TAUTO_TRY(tauto_model_adjust_ports(model, options));
  if (!has_outputs) model->interface.output_count = 0;
  return model->origin.has_decompositions ? decompose(model) : TAUTO_OK;
}

/* `format` is NULL unless a folder has settled it. */
static tauto_status fill_model(tauto_model *model, tauto_source source, const tauto_format *format, const char *path) {
  const tauto_read_options *options = source.options;
  if (!format) format = tauto_format_of(source.bytes);
  if (!format) return tauto_refuse_unrecognized(source.bytes);
  TAUTO_TRY(check_options(format, options));
  TAUTO_NEED_MEMORY(model->graph = model->sized = model->read = tauto_graph_new(NULL));
  model->origin.format = format;
  tauto_status status = format->read(&source, model->read, &model->origin);
  if (source.in_part) return keep_what_was_read(model, options, status);
  TAUTO_TRY(status);
  TAUTO_TRY(tauto_model_free_sizes(model, source));
  if (options->label) path = options->label;
  model->path = tauto_arena_string(&model->read->arena, path);
  TAUTO_NEED_MEMORY(model->path || !path);
  if (options->stateless) TAUTO_TRY(tauto_graph_start_afresh(model->read, false));
  model->read->given_elements = tauto_graph_constant_elements(model->read);
  TAUTO_TRY(tauto_interface_of(model->graph, &model->interface));
  TAUTO_TRY(tauto_model_adjust_ports(model, options));
  TAUTO_TRY(tauto_graph_check_state(model->sized));
  return model->origin.has_decompositions ? decompose(model) : TAUTO_OK;
}

static tauto_status read_model(const tauto_source *source, const tauto_format *format, const char *path,
                               tauto_model **model) {
  tauto_model *made = tauto_alloc(1, sizeof *made);
  TAUTO_NEED_MEMORY(made);
  uint64_t mode = tauto_float_mode_enter();
  size_t shortages = tauto_shortages();
  tauto_status status = tauto_unless_short(fill_model(made, *source, format, path), shortages);
  tauto_float_mode_leave(mode);
  if (status == TAUTO_OK)
    *model = made;
  else
    tauto_model_free(made);
  return status;
}

static tauto_status find_in_folder(const char *folder, char file[TAUTO_PATH_SIZE], const tauto_format **format) {
  for (const tauto_format *const *known = tauto_formats; *known; known++) {
    *format = *known;
    if (!(*format)->folder_file) continue;
    if (snprintf(file, TAUTO_PATH_SIZE, "%s/%s", folder, (*format)->folder_file) >= TAUTO_PATH_SIZE) continue;
    tauto_path_facts facts = tauto_path_examine(file);
    if (facts.is_link || facts.kind != TAUTO_PATH_MISSING) return TAUTO_OK;
  }
  return tauto_fail(
      TAUTO_IO_ERROR,
      "is a folder with neither saved_model.pb nor a Keras config.json in it: name the model's own file or folder");
}

static tauto_status open_and_read(const char *path, tauto_source source, tauto_model **model) {
  char file[TAUTO_PATH_SIZE];
  const tauto_format *format = NULL;
  source.path = path;
  source.folder = tauto_path_examine(path).kind == TAUTO_PATH_FOLDER;
  if (source.folder) {
    TAUTO_TRY(find_in_folder(path, file, &format));
    source.path = file;
    TAUTO_TRY(tauto_source_open(&source, format->folder_file, &source.bytes));
  } else {
    TAUTO_TRY(tauto_file_map(path, &source.bytes));
  }
  tauto_status status = read_model(&source, format, path, model);
  tauto_file_unmap(source.bytes);
  return status;
}

tauto_status tauto_read_path(const char *path, const tauto_read_options *options, tauto_findings *findings,
                             tauto_model **model) {
  tauto_file_log files = {0};
  tauto_file_log_to(&files);
  tauto_model *made = NULL;
  tauto_status status = open_and_read(path, (tauto_source){.options = options, .findings = findings}, &made);
  tauto_file_log_to(NULL);
  if (tauto_file_log_check(&files) != TAUTO_OK) status = TAUTO_IO_ERROR;
  if (status != TAUTO_OK) {
    tauto_model_free(made);
    tauto_file_log_free(&files);
    return tauto_fail_in(status, "%s", options->label ? options->label : path);
  }
  made->files = files;
  *model = made;
  return TAUTO_OK;
}

tauto_status tauto_read_to_describe(const char *path, tauto_read_options options, tauto_model **model) {
  tauto_status status = tauto_read_path(path, &options, NULL, model);
  if (status != TAUTO_UNSUPPORTED) return status;
  tauto_text refusal = {0};
  tauto_text_add(&refusal, "%s", tauto_last_error());
  options.keep_unknown = true;
  tauto_model *made = NULL;
  status = refusal.failed ? tauto_no_memory()
                          : open_and_read(path, (tauto_source){.options = &options, .in_part = true}, &made);
  if (made) made->refusal = tauto_arena_string(&made->read->arena, refusal.chars);
  tauto_text_free(&refusal);
  if (made && made->refusal) {
    *model = made;
    return TAUTO_OK;
  }
  if (made) status = tauto_no_memory();
  tauto_model_free(made);
  /* There is nothing to describe, so the answer is the refusal itself. */
  options.keep_unknown = false;
  return status == TAUTO_NO_MEMORY ? status : tauto_read_path(path, &options, NULL, model);
}

tauto_status tauto_read_bytes(tauto_bytes bytes, const tauto_read_options *options, tauto_model **model) {
  return read_model(&(tauto_source){.bytes = bytes, .options = options}, NULL, NULL, model);
}
