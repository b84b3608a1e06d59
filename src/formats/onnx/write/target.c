/* The ONNX writer's record. Its targets are any runtime that follows the standard, and TensorRT. */
#include "formats/core/writer.h"
#include "formats/onnx/check/tensorrt.h"
#include "formats/onnx/write/model.h"
#include "formats/onnx/write/node.h"
#include "ops/catalog/quantized.h"
#include "ops/opsets.h"
#include "passes/lower/onnx/lower.h"
#include "passes/lower/onnx/pairs.h"
#include "passes/lower/tensorrt/check.h"
#include "passes/lower/tensorrt/limits.h"
#include "passes/lower/tensorrt/lower.h"
#include "passes/optimize.h"

static bool is_tensorrt(const char *target) { return strcmp(target, "tensorrt") == 0; }

/* An ONNX source keeps its opset. For any other the lowering chooses one. */
static void configure(tauto_writing *writing) {
  int newest = is_tensorrt(writing->target) ? TAUTO_TENSORRT_NEWEST_OPSET : TAUTO_NEWEST_OPSET;
  writing->opset = writing->options->opset;
  if (!writing->opset && writing->origin->opset)
    writing->opset = (int)tauto_clamp(writing->origin->opset, TAUTO_OLDEST_OPSET, newest);
}

static bool copies(const tauto_node *node, bool folds, const void *context) {
  const tauto_writing *writing = context;
  const tauto_foreign *foreign = tauto_foreign_of(node);
  if (folds || writing->opset < foreign->first_opset || writing->opset > foreign->last_opset) return false;
  if (!is_tensorrt(writing->target)) return true;
  if (foreign->custom) return false;
  /* These have no other form, and the check of the written file says best what is wrong with them. */
  static const char *const only_as_copies[] = {"MaxPool",       "RandomNormal",      "RandomNormalLike",
                                               "RandomUniform", "RandomUniformLike", NULL};
  if (tauto_word_index(only_as_copies, node->op->name) >= 0) return true;
  return tauto_tensorrt_takes(node) && tauto_onnx_tensorrt_parses(foreign->serialized);
}

/* A FakeQuantize waits for `optimize`, which makes a pair of it. */
static bool keeps(const tauto_node *node, const void *context) {
  const tauto_writing *writing = context;
  return node->op == &tauto_op_fake_quantize && !writing->options->exact;
}

/* An ONNX source has declared its ports' ranks itself. */
static tauto_status require_ranks(const tauto_graph *graph) {
  for (size_t i = 0; i < graph->inputs.count; i++)
    TAUTO_REQUIRE(graph->inputs.items[i]->type.rank >= 0, TAUTO_UNSUPPORTED,
                  "ONNX needs the rank of the input \"%s\": give it with --shape", graph->inputs.items[i]->name);
  for (int i = 0; i < graph->results->in_count; i++)
    TAUTO_REQUIRE(graph->results->in[i]->type.rank >= 0, TAUTO_UNSUPPORTED,
                  "ONNX needs the rank of the output \"%s\", which only a run can tell; --shape may settle it",
                  graph->output_names[i]);
  return TAUTO_OK;
}

static tauto_status optimize(const tauto_writing *writing) {
  tauto_graph *graph = writing->graph;
  bool exact = writing->options->exact;
  TAUTO_TRY(tauto_pair_fake_quantizers(graph));
  graph->keeps_roots = exact && writing->origin->format == &tauto_format_tensorflow;
  return writing->origin->opset ? tauto_optimize_within(graph, writing->opset, exact)
                                : tauto_optimize(graph, TAUTO_CHANNELS_FIRST, exact);
}

static tauto_status lower(tauto_writing *writing) {
  tauto_graph *graph = writing->graph;
  tauto_onnx_lowering lowering = {
      .opset = writing->opset, .from_onnx = writing->origin->opset, .for_tensorrt = is_tensorrt(writing->target)};
  if (lowering.for_tensorrt) TAUTO_TRY(tauto_lower_for_tensorrt(graph));
  tauto_status status = tauto_lower_for_onnx(graph, &lowering);
  writing->opset = lowering.opset;
  TAUTO_TRY(status);
  status = tauto_refuse_foreign(graph);
  writing->has_unknown = status == TAUTO_UNSUPPORTED;
  if (!writing->has_unknown) TAUTO_TRY(status);
  return lowering.from_onnx ? TAUTO_OK : require_ranks(graph);
}

static void check_graph(const tauto_writing *writing, tauto_findings *findings) {
  if (is_tensorrt(writing->target)) tauto_check_for_tensorrt(writing->graph, writing->opset, false, findings);
}

static const char *operator_name(const tauto_writing *writing, const tauto_node *node) {
  return tauto_onnx_op_type(node, writing->opset);
}

static tauto_status plan_weights(tauto_writing *writing, const char *path) {
  tauto_onnx_data *data = writing->state = tauto_alloc(1, sizeof *data);
  TAUTO_NEED_MEMORY(data);
  TAUTO_TRY(tauto_onnx_data_plan(writing->graph, path, writing->options->external_data, data));
  writing->weights_path = data->path;
  return TAUTO_OK;
}

static tauto_status write_weights(const tauto_writing *writing) { return tauto_onnx_data_write(writing->state); }

static tauto_status write_file(const tauto_writing *writing, FILE *file) {
  return tauto_onnx_write(writing->graph, writing->origin, writing->opset, writing->state, file);
}

static bool always(const tauto_node *node, bool folds, const void *context) { return true; }

static tauto_status check_file(const char *target, const char *path, const tauto_graph *graph,
                               const tauto_origin *origin, tauto_findings *findings) {
  if (!is_tensorrt(target)) return TAUTO_OK;
  tauto_bytes bytes;
  TAUTO_TRY(tauto_file_map(path, &bytes));
  tauto_status status = tauto_onnx_check_for_tensorrt(bytes, findings);
  tauto_file_unmap(bytes);
  tauto_graph *as_written = NULL;
  if (status == TAUTO_OK) status = tauto_graph_copy(graph, NULL, &as_written);
  if (status == TAUTO_OK) status = tauto_choose_decompositions(as_written, always, NULL);
  if (status == TAUTO_OK) tauto_check_for_tensorrt(as_written, origin->opset, true, findings);
  tauto_graph_free(as_written);
  return status;
}

static void release(tauto_writing *writing) {
  if (writing->state) tauto_onnx_data_free(writing->state);
  tauto_free(writing->state);
}

const tauto_writer tauto_writer_onnx = {
    .name = "onnx",
    .title = "ONNX",
    .output = {.noun = "ONNX", .extensions = (const char *const[]){"onnx", NULL}, .format = &tauto_format_onnx},
    .reader = &tauto_format_onnx,
    .targets = (const char *const[]){"onnx", "tensorrt", NULL},
    .takes = TAUTO_TAKES_OPSET | TAUTO_TAKES_EXTERNAL_DATA | TAUTO_TAKES_OPTIMIZE,
    .configure = configure,
    .copies = copies,
    .keeps = keeps,
    .optimize = optimize,
    .lower = lower,
    .check_graph = check_graph,
    .operator_name = operator_name,
    .plan_weights = plan_weights,
    .write_weights = write_weights,
    .write_file = write_file,
    .check_file = check_file,
    .release = release,
};
