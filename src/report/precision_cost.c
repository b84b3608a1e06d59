#include "report/precision_cost.h"

#include <math.h>
#include <string.h>

#include "verify/core/measure.h"
#include "verify/evaluate/rounding.h"

static const double most_error = TAUTO_BFLOAT16_LENIENCY * TAUTO_MOST_TYPICAL_SHARE;

void tauto_precision_cost_free(tauto_precision_cost *cost) {
  tauto_free(cost->outputs.items);
  tauto_free(cost->names.items);
  tauto_free(cost->layers.items);
  tauto_arena_free(&cost->arena);
}

static double root_mean(double squares, const tauto_output_cost *output) {
  return sqrt(squares / fmax((double)output->elements, 1));
}

double tauto_error_of_output(const tauto_output_cost *output) {
  if (output->reshaped || (output->is_float && output->unlike)) return 1;
  return output->is_float ? root_mean(output->squared_shares, output)
                          : (double)output->unlike / fmax((double)output->elements, 1);
}

tauto_verdict tauto_verdict_on_cost(const tauto_precision_cost *cost) {
  for (size_t i = 0; i < cost->outputs.count; i++)
    if (tauto_error_of_output(&cost->outputs.items[i]) > most_error) return TAUTO_DIFFERENT;
  return TAUTO_SAME;
}

/* ---- JSON ---- */

static void put_output(tauto_report *report, json_object *row, const tauto_output_cost *output) {
  tauto_put_text(report, row, "name", output->name);
  tauto_put_number(report, row, "error", tauto_error_of_output(output));
  tauto_put_number(report, row, "elements", (double)output->elements);
  tauto_put_number(report, row, output->is_float ? "not_finite" : "changed", (double)output->unlike);
  tauto_put_number(report, row, "reshaped", (double)output->reshaped);
  if (!output->is_float) return;
  tauto_put_number(report, row, "largest", output->largest);
  tauto_put_number(report, row, "rms", root_mean(output->squared_errors, output));
  tauto_put_number(report, row, "rms_of_values", root_mean(output->squared_values, output));
  if (!output->choices) return;
  tauto_put_number(report, row, "choices", (double)output->choices);
  tauto_put_number(report, row, "changed_choices", (double)output->changed_choices);
}

/* Independent errors add up in their squares. */
static void put_layers(tauto_report *report, const tauto_precision_cost *cost) {
  json_object *rows = tauto_put(report, report->root, "layers", json_object_new_array());
  double squares = 0;
  for (size_t i = 0; i < cost->layers.count; i++) squares += cost->layers.items[i].error * cost->layers.items[i].error;
  for (size_t i = 0; i < cost->layers.count; i++) {
    const tauto_layer_cost *layer = &cost->layers.items[i];
    json_object *row = tauto_put(report, rows, NULL, json_object_new_object());
    tauto_put_text(report, row, "name", cost->names.items[layer->first]);
    if (layer->end - layer->first > 1) tauto_put_text(report, row, "through", cost->names.items[layer->end - 1]);
    tauto_put_number(report, row, "error", layer->error);
    tauto_put_number(report, row, "share", squares > 0 ? layer->error * layer->error / squares : 0);
  }
}

/* ---- Text ---- */

static bool has(json_object *object, const char *key) { return json_object_object_get(object, key); }

static double number_of(json_object *object, const char *key) {
  return json_object_get_double(json_object_object_get(object, key));
}

/* Two digits, or all that stand before the point. */
static void print_percent(tauto_text *text, int width, double share) {
  tauto_text_add(text, share < 0.995 ? "%*.2g%%" : "%*.0f%%", width, 100 * share);
}

static void print_output(tauto_text *text, json_object *output) {
  tauto_print_fields(text, output, "  \"{name}\": ");
  if (number_of(output, "reshaped") > 0) {
    tauto_print_fields(text, output, "it has other sizes on {reshaped:count} of the samples\n");
  } else if (has(output, "changed")) {
    tauto_print_fields(text, output, "{changed:count} of {elements:count} elements change\n");
  } else if (number_of(output, "not_finite") > 0) {
    tauto_print_fields(text, output, "{not_finite:count} elements are NaN or infinite in only one of the two\n");
  } else {
    print_percent(text, 0, number_of(output, "error"));
    tauto_text_add(text, " off, by up to %.2g in values of about %.2g", number_of(output, "largest"),
                   number_of(output, "rms_of_values"));
    if (has(output, "choices"))
      tauto_print_fields(text, output, "; another channel is largest in {changed_choices:count} of {choices:count}");
    tauto_text_add(text, "\n");
  }
}

static void print_layers(tauto_text *text, json_object *root) {
  json_object *layers = json_object_object_get(root, "layers");
  size_t count = json_object_array_length(layers);
  if (!count) return;
  tauto_print_fields(text, root, "\nlayers that round: {rounded_layers:count}; these cost the most");
  if (has(root, "worst_sample")) tauto_print_fields(text, root, " on {worst_sample}");
  tauto_text_add(text, "\n   alone  share  layer\n");
  for (size_t i = 0; i < count && i < TAUTO_SHOWN_LAYERS; i++) {
    json_object *layer = json_object_array_get_idx(layers, i);
    print_percent(text, (int)strlen("  alone"), number_of(layer, "error"));
    tauto_text_add(text, "%6.0f%%  ", 100 * number_of(layer, "share"));
    tauto_print_fields(text, layer, has(layer, "through") ? "{name} through {through}\n" : "{name}\n");
  }
}

static void print_cost(tauto_text *text, json_object *root) {
  json_object *outputs = json_object_object_get(root, "outputs");
  double samples = number_of(root, "samples");
  if (number_of(root, "rounded_layers") == 0) {
    tauto_text_add(text, "same: bfloat16 changes nothing, as the model has no product that the mode rounds\n");
    return;
  }
  bool same = strcmp(json_object_get_string(json_object_object_get(root, "verdict")), "same") == 0;
  tauto_text_add(text,
                 same ? "same: in bfloat16 every output is within " : "different: bfloat16 moves an output by over ");
  print_percent(text, 0, most_error);
  tauto_text_add(text, "%s, on %.0f%s sample%s\n", same ? " of float32's" : "", samples,
                 number_of(root, "made_up") != 0 ? " made-up" : "", samples == 1 ? "" : "s");
  for (size_t i = 0; i < json_object_array_length(outputs); i++)
    print_output(text, json_object_array_get_idx(outputs, i));
  if (number_of(root, "made_up") != 0)
    tauto_text_add(text, "  note: real inputs may fare otherwise; give some with -i\n");
  print_layers(text, root);
}

tauto_status tauto_report_precision_cost(const tauto_precision_cost *cost, const char *model, tauto_style style,
                                         char **string) {
  tauto_report report = tauto_report_new();
  json_object *root = report.root;
  tauto_put_text(&report, root, "verdict", tauto_verdict_on_cost(cost) == TAUTO_SAME ? "same" : "different");
  tauto_put_text(&report, root, "a", model);
  tauto_put_text(&report, root, "precision", "bfloat16");
  tauto_put_number(&report, root, "samples", (double)cost->samples);
  tauto_put(&report, root, "made_up", json_object_new_boolean(cost->made_up));
  json_object *outputs = tauto_put(&report, root, "outputs", json_object_new_array());
  for (size_t i = 0; i < cost->outputs.count; i++)
    put_output(&report, tauto_put(&report, outputs, NULL, json_object_new_object()), &cost->outputs.items[i]);
  tauto_put_number(&report, root, "rounded_layers", (double)cost->names.count);
  if (cost->worst_sample && cost->samples > 1) tauto_put_text(&report, root, "worst_sample", cost->worst_sample);
  put_layers(&report, cost);
  return tauto_report_finish(&report, style, print_cost, string);
}
