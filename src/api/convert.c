/* Optimising a model and writing it in another format. */
#include "api/api.h"
#include "api/report.h"
#include "base/cpu.h"
#include "formats/onnx/onnx.h"
#include "ops/opsets.h"
#include "passes/lower_onnx.h"
#include "passes/passes.h"

typedef struct {
  const tauto_model *model;
  tauto_graph *graph;
  int opset;
} conversion;

typedef struct {
  const char **items;
  size_t count;
} names;

/* `seen` keeps a port from being given both layouts. */
static tauto_status split(tauto_arena *arena, const char *joined, names *list, const names *seen) {
  if (!joined) return TAUTO_OK;
  char *rest = tauto_arena_string(arena, joined);
  TAUTO_NEED_MEMORY(rest && (list->items = tauto_arena_alloc(arena, strlen(joined) + 2, sizeof *list->items)));
  while (rest) {
    const char *name = list->items[list->count++] = strsep(&rest, ",");
    TAUTO_REQUIRE(!seen || !seen->items || tauto_word_index(seen->items, name) < 0, TAUTO_BAD_ARGUMENT,
                  "\"%s\" cannot have both layouts", name);
  }
  return TAUTO_OK;
}

static tauto_status relayout(tauto_graph *graph, const tauto_convert_options *options) {
  const char *inputs[] = {options->inputs_as_nchw, options->inputs_as_nhwc};
  const char *outputs[] = {options->outputs_as_nchw, options->outputs_as_nhwc};
  names in[2] = {0}, out[2] = {0};
  for (int last = 0; last < 2; last++) {
    TAUTO_TRY(split(&graph->arena, inputs[last], &in[last], last ? in : NULL));
    TAUTO_TRY(split(&graph->arena, outputs[last], &out[last], last ? out : NULL));
    TAUTO_TRY(tauto_relayout_ports(graph, last ? TAUTO_CHANNELS_LAST : TAUTO_CHANNELS_FIRST, in[last].items,
                                   in[last].count, out[last].items, out[last].count));
  }
  return TAUTO_OK;
}

static tauto_status prepare(conversion *job, const tauto_convert_options *options) {
  TAUTO_TRY(tauto_graph_copy(job->model->graph, NULL, &job->graph));
  TAUTO_TRY(relayout(job->graph, options));
  TAUTO_TRY(tauto_optimize(job->graph, TAUTO_CHANNELS_FIRST, options->exact));
  return tauto_lower_for_onnx(job->graph, &job->opset);
}

static tauto_status write_onnx(FILE *file, const void *context) {
  const conversion *job = context;
  return tauto_onnx_write(job->graph, &job->model->origin, job->opset, file);
}

static void print_conversion(tauto_text *text, json_object *root) {
  tauto_print_fields(text, root, "wrote {output}: ONNX opset {opset}, from {source}\nnodes: {nodes:c}");
  const char *before = " (";
  json_object *counts = json_object_object_get(root, "operators");
  json_object_object_foreach(counts, name, count) {
    tauto_text_add(text, "%s%d %s", before, json_object_get_int(count), name);
    before = ", ";
  }
  tauto_text_add(text, "%s\n", json_object_object_length(counts) ? ")" : "");
  json_object *notes = json_object_object_get(root, "notes");
  for (size_t i = 0; i < json_object_array_length(notes); i++) {
    tauto_text_add(text, "note: ");
    tauto_text_add_escaped(text, json_object_get_string(json_object_array_get_idx(notes, i)), TAUTO_ESCAPE_CONTROLS);
    tauto_text_add(text, "\n");
  }
}

static tauto_status describe_conversion(const conversion *job, const char *path, tauto_style style, char **string) {
  tauto_report report = tauto_report_new();
  tauto_put_text(&report, report.root, "source", job->model->origin.description);
  tauto_put_text(&report, report.root, "output", path);
  tauto_put_text(&report, report.root, "format", "onnx");
  tauto_put_number(&report, report.root, "opset", job->opset);
  tauto_put_number(&report, report.root, "nodes", (double)tauto_graph_node_count(job->graph));
  json_object *counts = tauto_put(&report, report.root, "operators", json_object_new_object());
  TAUTO_EACH_NODE(node, job->graph)
    if (!json_object_int_inc(json_object_object_get(counts, node->op->name), 1))
      tauto_put_number(&report, counts, node->op->name, 1);
  json_object *notes = tauto_put(&report, report.root, "notes", json_object_new_array());
  for (const tauto_note *note = job->model->origin.notes; note; note = note->next)
    tauto_put_text(&report, notes, NULL, note->text);
  return tauto_report_finish(&report, style, print_conversion, string);
}

/* The report is made first, so that nothing can fail once the file is in place. */
static tauto_status convert(conversion *job, const char *path, const tauto_convert_options *options, char **report) {
  TAUTO_TRY(tauto_model_blame(job->model, prepare(job, options)));
  TAUTO_TRY(describe_conversion(job, path, options->style, report));
  TAUTO_TRY_IN(tauto_file_replace(path, write_onnx, job), "%s", path);
  return TAUTO_OK;
}

tauto_status tauto_model_convert(const tauto_model *model, const char *path, const tauto_convert_options *options,
                                 char **report) {
  TAUTO_NEED_ARGUMENT(model);
  TAUTO_NEED_ARGUMENT(path);
  tauto_convert_options chosen = {0};
  TAUTO_TRY(tauto_options_take(&chosen, sizeof chosen, options));
  TAUTO_REQUIRE(!chosen.format || strcmp(chosen.format, "onnx") == 0, TAUTO_UNSUPPORTED,
                "writing \"%s\" is not supported; tauto writes only onnx", chosen.format);
  conversion job = {.model = model, .opset = chosen.opset};
  if (!job.opset && model->origin.opset) job.opset = (int)tauto_max(model->origin.opset, TAUTO_OLDEST_OPSET);
  char *made = NULL;
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = convert(&job, path, &chosen, report ? &made : NULL);
  tauto_float_mode_leave(mode);
  tauto_graph_free(job.graph);
  if (status == TAUTO_OK && report)
    *report = made;
  else
    tauto_free(made);
  return status;
}
