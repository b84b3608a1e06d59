/* The record of the TFLite writer. */
#include <string.h>

#include "base/text.h"
#include "formats/core/writer.h"
#include "formats/tflite/write/core/written.h"
#include "formats/tflite/write/lower/steps.h"
#include "formats/tflite/write/serialize/model.h"
#include "formats/tflite/write/targets/check.h"
#include "formats/tflite/write/targets/ports.h"
#include "passes/optimize.h"
#include "passes/quantized/quantized.h"
#include "passes/simplify/simplify.h"

/* The order is that of lite_runtime. */
static const char *const targets[] = {"tflite", "tflite-gpu", "tflite-micro", NULL};

static lite_runtime runtime_of(const char *target) { return (lite_runtime)tauto_word_index(targets, target); }

static tauto_status adapt_ports(const tauto_writing *writing, const tauto_graph *source, tauto_graph **adapted) {
  static const char *const words[] = {"float32", "int8", "uint8", NULL};
  static const tauto_dtype levels[] = {TAUTO_UNDEFINED, TAUTO_INT8, TAUTO_UINT8};
  const char *ports = writing->options->ports;
  int chosen = ports ? tauto_word_index(words, ports) : 0;
  TAUTO_REQUIRE(chosen >= 0, TAUTO_BAD_ARGUMENT, "--ports takes float32, int8 or uint8, not \"%s\"", ports);
  return tauto_lite_adapt_ports(source, runtime_of(writing->target), levels[chosen], adapted);
}

/* ---- Optimising ---- */

/* A product that quantises its input as it runs is rebuilt from floats, which keeps its weights in 8 bits. */
static bool keeps(const tauto_node *node, const void *context) {
  const tauto_writing *writing = context;
  if (writing->options->exact) return false;
  return (node->op->traits & TAUTO_OP_QUANTIZED && !tauto_is_float(node->out[0])) || tauto_is_integer_product(node) ||
         node->op == &tauto_op_fake_quantize;
}

static bool is_on_levels(const tauto_node *node, const void *context) { return node->op->traits & TAUTO_OP_QUANTIZED; }

static bool computes_on_levels(const tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph)
    if (is_on_levels(node, NULL)) return true;
  TAUTO_EACH_BODY(body, graph)
    if (computes_on_levels(*body)) return true;
  return false;
}

static tauto_value *as_pair(tauto_rewrite *rewrite, const tauto_node *node) {
  return tauto_emit_quantize_pair(&rewrite->builder, node);
}

static tauto_status take_to_levels(const tauto_writing *writing, tauto_graph *graph) {
  static const tauto_rule pairs[] = {
      {.name = "fake-quantize-to-pair", .root = &tauto_op_fake_quantize, .apply = as_pair}, {0}};
  TAUTO_TRY(tauto_apply_rules(graph, "make pairs of fake quantisers",
                              (const tauto_rule *const[]){tauto_fold_rules, pairs, NULL}, false, NULL));
  TAUTO_TRY(tauto_compute_on_levels(graph, &(tauto_level_target){.rules = TAUTO_RULES_OF_TFLITE}));
  TAUTO_TRY(tauto_decompose_composites(graph, is_on_levels, NULL));
  bool micro = runtime_of(writing->target) == LITE_FOR_MICRO;
  return computes_on_levels(graph) || micro ? tauto_lite_sign_levels(graph, !micro) : TAUTO_OK;
}

static tauto_status requantize(const tauto_writing *writing, tauto_graph *graph) {
  TAUTO_TRY(tauto_decompose_composites(graph, keeps, writing));
  return take_to_levels(writing, graph);
}

static tauto_status optimize(const tauto_writing *writing) {
  tauto_graph *graph = writing->graph;
  TAUTO_TRY(tauto_refuse_foreign(graph));
  TAUTO_TRY(
      tauto_apply_rules(graph, "sequences to scans", (const tauto_rule *const[]){tauto_scan_rules, NULL}, true, NULL));
  TAUTO_TRY(tauto_lite_widen_halves(graph));
  if (runtime_of(writing->target) != LITE_FOR_CPU) TAUTO_TRY(tauto_lite_unroll(graph));
  if (!writing->options->exact) TAUTO_TRY(take_to_levels(writing, graph));
  return tauto_optimize(graph, TAUTO_CHANNELS_LAST, writing->options->exact);
}

/* ---- Lowering ---- */

static tauto_status check_sizes(const tauto_graph *graph) {
  for (size_t i = 0; i < graph->values.count; i++) {
    const tauto_value *value = graph->values.items[i];
    TAUTO_REQUIRE(!value->uses || tauto_type_elements(&value->type) <= INT32_MAX, TAUTO_UNSUPPORTED,
                  "TFLite counts elements in 32 bits, which is too few for %s", tauto_type_show(&value->type).chars);
  }
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(check_sizes(*body));
  return TAUTO_OK;
}

static tauto_status lower(tauto_writing *writing) {
  tauto_graph *graph = writing->graph;
  /* A model with no integer kernels to gain keeps the rounding of its quantisers. */
  lite_profile profile = {.runtime = runtime_of(writing->target), .quantizes = computes_on_levels(graph)};
  writing->has_levels = profile.quantizes;
  TAUTO_TRY(tauto_lite_check_ports(graph, profile.runtime));
  TAUTO_TRY(tauto_lite_express(graph, &profile));
  TAUTO_TRY(tauto_lite_fuse(graph));
  TAUTO_TRY(tauto_lite_narrow_integers(graph));
  TAUTO_TRY(tauto_lite_fuse(graph));
  if (profile.runtime == LITE_FOR_CPU) TAUTO_TRY(tauto_lite_part_biases(graph));
  TAUTO_TRY(tauto_share_duplicates(graph));
  if (writing->options->float16 || profile.runtime != LITE_FOR_MICRO)
    TAUTO_TRY(tauto_lite_halve_weights(graph, writing->options->float16));
  TAUTO_TRY(tauto_lite_finish_subgraphs(graph));
  TAUTO_TRY(tauto_lite_settle_scales(graph));
  TAUTO_TRY(check_sizes(graph));
  writing->state = graph;
  return TAUTO_OK;
}

static const char *operator_name(const tauto_writing *writing, const tauto_node *node) {
  return tauto_lite_written_name(node);
}

/* ---- Writing and checking ---- */

static lite_model model_of(const tauto_writing *writing) {
  return (lite_model){.graph = writing->graph, .weights_outside = writing->options->external_data};
}

static tauto_status write_file(const tauto_writing *writing, FILE *file) {
  return tauto_lite_write(model_of(writing), file);
}

typedef struct {
  lite_runtime runtime;
  tauto_findings *findings;
} check_request;

static tauto_status check_outline(tauto_bytes bytes, void *context) {
  const check_request *request = context;
  return tauto_lite_check(bytes, request->runtime, request->findings);
}

/* The writing has a `state` once its graph has been lowered. */
static void check_graph(const tauto_writing *writing, tauto_findings *findings) {
  check_request request = {.runtime = runtime_of(writing->target), .findings = findings};
  if (writing->state && request.runtime != LITE_FOR_CPU)
    findings->failed |= tauto_lite_outline(model_of(writing), check_outline, &request) != TAUTO_OK;
}

static tauto_status check_file(const char *target, const char *path, const tauto_graph *graph,
                               const tauto_origin *origin, tauto_findings *findings) {
  tauto_bytes bytes;
  TAUTO_TRY(tauto_file_map(path, &bytes));
  tauto_status status = tauto_lite_check(bytes, runtime_of(target), findings);
  tauto_file_unmap(bytes);
  return status;
}

const tauto_writer tauto_writer_tflite = {
    .name = "tflite",
    .title = "TFLite",
    .output = {.noun = "a TFLite file",
               .extensions = (const char *const[]){"tflite", "lite", NULL},
               .format = &tauto_format_tflite},
    .reader = &tauto_format_tflite,
    .targets = targets,
    .takes = TAUTO_TAKES_EXTERNAL_DATA | TAUTO_TAKES_INTEGER_PORTS,
    .has_integer_kernels = true,
    .checks_bytes_alone = true,
    .halves_only_weights = true,
    .adapt_ports = adapt_ports,
    .keeps = keeps,
    .requantize = requantize,
    .optimize = optimize,
    .lower = lower,
    .check_graph = check_graph,
    .operator_name = operator_name,
    .write_file = write_file,
    .check_file = check_file,
};
