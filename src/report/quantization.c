#include "report/quantization.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "math/wide.h"

void tauto_quantization_free(tauto_quantization *outcome) {
  tauto_free(outcome->outputs.items);
  tauto_free(outcome->layers.items);
  tauto_arena_free(&outcome->arena);
}

static int noisier_first(const void *a, const void *b) {
  const tauto_layer_noise *first = *(const tauto_layer_noise *const *)a, *second = *(const tauto_layer_noise *const *)b;
  if (first->noise != second->noise) return first->noise > second->noise ? -1 : 1;
  return (first > second) - (first < second);
}

tauto_status tauto_rank_layers(tauto_quantization *outcome) {
  size_t count = outcome->layers.count;
  const tauto_layer_noise **sorted = tauto_arena_alloc(&outcome->arena, count, sizeof *sorted);
  TAUTO_NEED_MEMORY(sorted && (outcome->ranking = tauto_arena_alloc(&outcome->arena, count, sizeof(size_t))));
  for (size_t i = 0; i < count; i++) sorted[i] = &outcome->layers.items[i];
  qsort((void *)sorted, count, sizeof *sorted, noisier_first);
  for (size_t i = 0; i < count; i++) outcome->ranking[i] = (size_t)(sorted[i] - outcome->layers.items);
  return TAUTO_OK;
}

double tauto_decibels(double noise) { return -10 * tauto_log(noise) / M_LN10; }

static void put_layers(tauto_report *report, json_object *object, const tauto_quantization *outcome) {
  double total = 0;
  size_t in_float = 0;
  for (size_t i = 0; i < outcome->layers.count; i++) {
    total += outcome->layers.items[i].noise;
    in_float += outcome->layers.items[i].in_float;
  }
  tauto_put_number(report, object, "products", (double)outcome->product_count);
  tauto_put_number(report, object, "in_8_bits", (double)(outcome->layers.count - in_float));
  tauto_put_number(report, object, "left_in_float", (double)in_float);
  json_object *list = tauto_put(report, object, "layers", json_object_new_array());
  for (size_t rank = 0; rank < outcome->layers.count; rank++) {
    const tauto_layer_noise *layer = &outcome->layers.items[outcome->ranking[rank]];
    json_object *entry = tauto_put(report, list, NULL, json_object_new_object());
    tauto_put_text(report, entry, "node", layer->name);
    tauto_put_text(report, entry, "operator", layer->op);
    tauto_put_number(report, entry, "weights", (double)layer->weights);
    tauto_put_number(report, entry, "snr", tauto_decibels(layer->noise));
    tauto_put_number(report, entry, "share", total > 0 ? layer->noise / total : 0);
    tauto_put(report, entry, "in_float", json_object_new_boolean(layer->in_float));
  }
}

void tauto_put_quantization(tauto_report *report, const tauto_quantization *outcome) {
  json_object *object = tauto_put(report, report->root, "quantization", json_object_new_object());
  tauto_put_number(report, object, "samples", (double)outcome->samples);
  tauto_put_number(report, object, "held_out", (double)outcome->held_out);
  tauto_put_number(report, object, "bytes_before", outcome->bytes_before);
  tauto_put_number(report, object, "bytes_after", outcome->bytes_after);
  if (outcome->samples) tauto_put_number(report, object, "snr", tauto_decibels(outcome->noise));
  if (outcome->min_snr > 0) tauto_put_number(report, object, "min_snr", outcome->min_snr);
  json_object *list = tauto_put(report, object, "outputs", json_object_new_array());
  for (size_t i = 0; i < outcome->outputs.count; i++) {
    const tauto_output_noise *output = &outcome->outputs.items[i];
    json_object *entry = tauto_put(report, list, NULL, json_object_new_object());
    tauto_put_text(report, entry, "name", output->name);
    tauto_put_number(report, entry, output->discrete ? "changed" : "snr",
                     output->discrete ? output->noise : tauto_decibels(output->noise));
  }
  put_layers(report, object, outcome);
}

static double number_at(json_object *object, const char *key) {
  return json_object_get_double(json_object_object_get(object, key));
}

static void print_output(tauto_text *text, json_object *output) {
  tauto_print_fields(text, output, "  output {name}: ");
  if (json_object_object_get(output, "changed"))
    tauto_text_add(text, "%.3g%% of its elements change\n", 100 * number_at(output, "changed"));
  else
    tauto_print_fields(
        text, output,
        json_object_object_get(output, "snr") ? "signal-to-noise ratio of {snr:tenths} dB\n" : "unchanged\n");
}

static void print_basis(tauto_text *text, json_object *object) {
  if (number_at(object, "samples") == 0)
    tauto_text_add(text,
                   "  weights only, so the model still computes in float; for 8-bit arithmetic give samples with "
                   "--calibration\n");
  else if (number_at(object, "held_out") == 0)
    tauto_text_add(text, "  calibrated and measured on the same single sample, which flatters the result; give more\n");
  else
    tauto_print_fields(text, object,
                       "  samples: {samples:count} to calibrate on, and {held_out:count} others to measure on\n");
}

static void print_layers(tauto_text *text, json_object *object) {
  enum { MOST_NAMED = 5 };
  json_object *layers = json_object_object_get(object, "layers");
  size_t count = tauto_min_size(json_object_array_length(layers), MOST_NAMED);
  if (!json_object_object_get(json_object_array_get_idx(layers, 0), "snr")) return;
  tauto_text_add(text, number_at(object, "samples") > 0 ? "  the layers that cost most, each alone in 8 bits:\n"
                                                        : "  the layers whose weights change most:\n");
  for (size_t i = 0; i < count; i++) {
    json_object *layer = json_object_array_get_idx(layers, i);
    if (!json_object_object_get(layer, "snr")) break;
    tauto_text_add(text, "    %5.1f dB %3.0f%%", number_at(layer, "snr"), 100 * number_at(layer, "share"));
    tauto_print_fields(text, layer, "  {node} ({operator})");
    tauto_text_add(text, "%s\n",
                   json_object_get_boolean(json_object_object_get(layer, "in_float")) ? ", left in float" : "");
  }
}

void tauto_print_quantization(tauto_text *text, json_object *root) {
  json_object *object = json_object_object_get(root, "quantization");
  if (!object) return;
  tauto_print_fields(text, object,
                     "int8: {in_8_bits:count} of {products:count} convolutions and products; the weights went from "
                     "{bytes_before:count} to {bytes_after:count} bytes\n");
  print_basis(text, object);
  if (json_object_object_get(object, "min_snr"))
    tauto_print_fields(text, object, "  layers left in float to reach {min_snr:tenths} dB: {left_in_float:count}\n");
  json_object *outputs = json_object_object_get(object, "outputs");
  for (size_t i = 0; i < json_object_array_length(outputs); i++)
    print_output(text, json_object_array_get_idx(outputs, i));
  print_layers(text, object);
}
