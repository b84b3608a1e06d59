#include "quantize/quantize.h"

#include <math.h>

#include "base/os/cpu.h"
#include "base/shortage.h"
#include "convert/convert.h"
#include "convert/writing.h"
#include "model/compare.h"
#include "ops/core/copy.h"
#include "ops/opsets.h"
#include "passes/optimize.h"
#include "passes/simplify/simplify.h"
#include "quantize/calibration.h"
#include "quantize/fitting.h"
#include "quantize/ranges.h"
#include "quantize/rounding.h"
#include "quantize/search.h"

static bool has_samples(const tauto_quantize_options *options) { return options->calibration || options->next_samples; }

static tauto_status check_options(const tauto_quantize_options *options, const char *path) {
  TAUTO_REQUIRE(!options->calibration || !options->next_samples, TAUTO_BAD_ARGUMENT,
                "the samples come from a path or from a function, and not from both");
  TAUTO_REQUIRE(options->min_snr >= 0 && isfinite(options->min_snr), TAUTO_BAD_ARGUMENT,
                "--min-snr takes a positive number of decibels, not %g", options->min_snr);
  TAUTO_REQUIRE(options->min_snr == 0 || has_samples(options), TAUTO_BAD_ARGUMENT,
                "--min-snr needs samples to measure on: give them with --calibration");
  TAUTO_REQUIRE(!options->opset || options->opset >= TAUTO_OPSET_SCALE_PER_AXIS, TAUTO_BAD_ARGUMENT,
                "a scale for each channel needs opset %d or later, not %d", TAUTO_OPSET_SCALE_PER_AXIS, options->opset);
  TAUTO_REQUIRE(!options->opset || options->opset <= TAUTO_NEWEST_OPSET, TAUTO_UNSUPPORTED,
                "opset %d is not supported: the newest that tauto writes is %d", options->opset, TAUTO_NEWEST_OPSET);
  char folder[TAUTO_PATH_SIZE];
  tauto_path_folder(path, folder);
  TAUTO_REQUIRE(tauto_path_examine(folder).kind == TAUTO_PATH_FOLDER, TAUTO_IO_ERROR,
                "%s: cannot write: its folder does not exist", path);
  return TAUTO_OK;
}

/* Weights that the source stores in 8 bits are rounded anew, along with the others. */
static tauto_status prepare(const tauto_model *model, int opset, tauto_graph **graph) {
  static const tauto_rule stored_weights[] = {
      {.name = "fold-weights", .root = &tauto_op_dequantize_linear, .exact = true, .apply = tauto_fold_if_constant},
      {0}};
  TAUTO_TRY(tauto_graph_copy(model->graph, NULL, graph));
  TAUTO_TRY(tauto_decompose_composites(*graph, NULL, NULL));
  TAUTO_TRY(
      tauto_apply_rules(*graph, "fold stored weights", (const tauto_rule *const[]){stored_weights, NULL}, false, NULL));
  return model->origin.opset && opset ? tauto_optimize_within(*graph, opset, false)
                                      : tauto_optimize(*graph, TAUTO_CHANNELS_FIRST, false);
}

/* The target has integer kernels only for the parts of these, whose results then need levels of their own. */
static tauto_status take_apart(tauto_graph *graph) {
  static const tauto_rule rules[] = {
      {.name = "decompose", .root = &tauto_op_batch_norm, .apply = tauto_decompose_node},
      {.name = "decompose", .root = &tauto_op_hard_sigmoid, .apply = tauto_decompose_node},
      {.name = "decompose", .root = &tauto_op_swish, .apply = tauto_decompose_node},
      {0}};
  return tauto_apply_rules(graph, "decompose for integer kernels",
                           (const tauto_rule *const[]){tauto_fold_rules, rules, NULL}, false, NULL);
}

static tauto_status list_layers(const tauto_network *network, tauto_quantization *outcome) {
  outcome->product_count = network->product_count;
  for (size_t i = 0; i < network->layers.count; i++) {
    const tauto_layer *layer = &network->layers.items[i];
    tauto_layer_noise entry = {.name = layer->node->source,
                               .op = layer->node->op->name,
                               .weights = layer->weights ? layer->weights->constant->count : 0};
    TAUTO_NEED_MEMORY(TAUTO_PUSH(outcome->layers, entry));
  }
  return TAUTO_OK;
}

static tauto_status round_weights_alone(const tauto_quantize_job *job, tauto_quantization *outcome) {
  for (size_t i = 0; i < job->network.layers.count; i++) {
    tauto_show_progress(job, "rounding weights", (double)i / (double)job->network.layers.count);
    TAUTO_TRY(tauto_round_to_nearest(&job->network.layers.items[i], NULL));
    outcome->layers.items[i].noise = tauto_weight_noise(&job->network.layers.items[i]);
  }
  return tauto_rank_layers(outcome);
}

static tauto_status fit_and_measure(tauto_quantize_job *job, tauto_noise_meter *meter, tauto_quantization *outcome) {
  TAUTO_TRY(tauto_noise_meter_open(meter));
  TAUTO_TRY(tauto_equalize(&job->network, &job->quantizers, &job->channels));
  TAUTO_TRY(tauto_choose_ranges(job));
  TAUTO_TRY(tauto_fit_layers(job));
  TAUTO_TRY(tauto_measure_layers(meter, outcome));
  TAUTO_TRY(tauto_rank_layers(outcome));
  TAUTO_TRY(tauto_measure_outputs(meter, outcome));
  return outcome->min_snr > 0 ? tauto_meet_min_snr(meter, outcome) : TAUTO_OK;
}

static tauto_status round_by_samples(tauto_quantize_job *job, const tauto_model *model, tauto_quantization *outcome) {
  tauto_network *network = &job->network;
  TAUTO_NEED_MEMORY(job->treatments = tauto_table_of_values(network, &network->arena, sizeof *job->treatments));
  TAUTO_TRY(tauto_find_quantizers(network, &job->quantizers));
  TAUTO_TRY(tauto_follow_channels(network, &job->quantizers, &job->channels));
  TAUTO_TRY(tauto_calibrate(job, model));
  outcome->samples = job->calibration.offered;
  outcome->held_out = (int64_t)job->held_out.kept.count;
  tauto_noise_meter meter = {
      .job = job, .samples = outcome->held_out ? &job->held_out : &job->calibration, .most_trials = SIZE_MAX};
  tauto_status status = fit_and_measure(job, &meter, outcome);
  tauto_noise_meter_close(&meter);
  return tauto_model_name_in_error(model, status);
}

static tauto_status quantize(tauto_quantize_job *job, const tauto_model *model, int opset, tauto_quantization *outcome,
                             tauto_graph **quantized) {
  bool calibrates = has_samples(job->options);
  TAUTO_TRY(tauto_model_name_in_error(model, prepare(model, opset, &job->network.graph)));
  if (job->network.all_integer) TAUTO_TRY(take_apart(job->network.graph));
  outcome->bytes_before = tauto_constant_bytes(job->network.graph);
  TAUTO_TRY(tauto_model_name_in_error(model, tauto_network_open(&job->network, calibrates)));
  TAUTO_TRY(list_layers(&job->network, outcome));
  TAUTO_TRY(calibrates ? round_by_samples(job, model, outcome) : round_weights_alone(job, outcome));
  tauto_excerpt whole = {
      .network = &job->network, .rounds_weights = true, .treatments = job->treatments, .quantizers = &job->quantizers};
  TAUTO_TRY(tauto_excerpt_graph(&whole, quantized));
  TAUTO_TRY(tauto_share_duplicates(*quantized));
  outcome->bytes_after = tauto_constant_bytes(*quantized);
  return TAUTO_OK;
}

/* The writer's driver takes the quantised graph for the source, so its self-check shows that the file computes what
 * was measured. */
static tauto_status quantize_and_write(tauto_quantize_job *job, tauto_model model, const char *path,
                                       tauto_quantization *outcome, char **report) {
  const tauto_quantize_options *options = job->options;
  tauto_verify_options verifying = {.threads = options->threads,
                                    .page = options->page,
                                    .progress = options->progress,
                                    .progress_context = options->progress_context};
  tauto_convert_options writing = {.opset = options->opset,
                                   .format = options->format,
                                   .target = options->target,
                                   .ports = options->ports,
                                   .inputs_as_nchw = options->inputs_as_nchw,
                                   .outputs_as_nchw = options->outputs_as_nchw,
                                   .inputs_as_nhwc = options->inputs_as_nhwc,
                                   .outputs_as_nhwc = options->outputs_as_nhwc,
                                   .style = options->style,
                                   .external_data = options->external_data,
                                   .no_verify = options->no_verify,
                                   .verify = &verifying};
  const tauto_writer *writer;
  TAUTO_TRY(tauto_settings_of(&verifying, &(tauto_verify_settings){0}));
  TAUTO_TRY(tauto_choose_writer(&model, path, &writing, &writer));
  bool is_onnx = writer->reader == &tauto_format_onnx, moves_ports = writing.inputs_as_nchw ||
                                                                     writing.outputs_as_nchw ||
                                                                     writing.inputs_as_nhwc || writing.outputs_as_nhwc;
  TAUTO_REQUIRE(is_onnx || writer->has_integer_kernels, TAUTO_UNSUPPORTED,
                "%s: quantize writes ONNX and TFLite, and not %s", path, writer->output.noun);
  TAUTO_REQUIRE(!is_onnx || !(moves_ports || writing.target), TAUTO_BAD_ARGUMENT,
                "quantize takes a target and layouts only for TFLite; for ONNX, convert the model first");
  job->network.all_integer = writer->has_integer_kernels && has_samples(options);
  if (is_onnx && !writing.opset && model.origin.opset)
    writing.opset = (int)tauto_clamp(model.origin.opset, TAUTO_OPSET_SCALE_PER_AXIS, TAUTO_NEWEST_OPSET);
  verifying.page = NULL; /* It was there to be checked. The page is the quantisation's, and not a verdict's. */
  tauto_graph *quantized = NULL;
  size_t shortages = tauto_shortages();
  tauto_status status = tauto_unless_short(quantize(job, &model, writing.opset, outcome, &quantized), shortages);
  model.graph = model.sized = quantized;
  if (status == TAUTO_OK) status = tauto_convert_quantized(&model, writer, path, &writing, outcome, report);
  tauto_graph_free(quantized);
  return status;
}

tauto_status tauto_quantize(const tauto_model *model, const char *path, const tauto_quantize_options *options,
                            char **report) {
  TAUTO_TRY(check_options(options, path));
  TAUTO_TRY(tauto_model_unless_changed(model, TAUTO_OK));
  tauto_quantize_job job = {.options = options, .network = {.threads = options->threads}};
  tauto_quantization outcome = {.min_snr = options->min_snr, .page = options->page};
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = quantize_and_write(&job, *model, path, &outcome, report);
  tauto_float_mode_leave(mode);
  tauto_quantization_free(&outcome);
  tauto_sample_set_free(&job.calibration);
  tauto_sample_set_free(&job.held_out);
  tauto_network_close(&job.network);
  return status == TAUTO_OK ? status : tauto_model_unless_changed(model, status);
}
