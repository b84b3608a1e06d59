#include "report/verdict.h"

#include <math.h>
#include <stdio.h>

#include "math/wide.h"

static const char *const verdicts[] = {"same", "different", "inconclusive"};
static const char *const precisions[] = {"float32", "tf32", "float16", "bfloat16"};

static void put_if_said(tauto_report *report, json_object *object, const char *key, const char *string) {
  if (string) tauto_put_text(report, object, key, string);
}

static bool differ(const char *a, const char *b) { return a && b && strcmp(a, b) != 0; }

/* A row that differs only by the layout, or by a fused bias, is not marked. */
static void put_row(tauto_report *report, json_object *rows, const char *name, const char *a, const char *b,
                    bool matters) {
  json_object *row = tauto_put(report, rows, NULL, json_object_new_object());
  tauto_put_text(report, row, "name", name);
  tauto_put_text(report, row, "a", a);
  tauto_put_text(report, row, "b", b);
  if (matters && differ(a, b)) tauto_put(report, row, "differs", json_object_new_boolean(true));
}

/* Attributes come as words, each a name=value or a flag. Finds the value of one, or else `absent`. */
static tauto_shown attribute_in(const char *words, const char *name, size_t length, const char *absent) {
  tauto_shown value;
  snprintf(value.chars, sizeof value.chars, "%s", absent);
  for (size_t size; words && *words; words += size + (words[size] == ' ')) {
    size = strcspn(words, " ");
    if (strcspn(words, "= ") != length || strncmp(words, name, length) != 0) continue;
    snprintf(value.chars, sizeof value.chars, "%.*s", size > length ? (int)(size - length - 1) : 3,
             size > length ? words + length + 1 : "yes");
  }
  return value;
}

static void put_attributes(tauto_report *report, json_object *rows, const tauto_node_description *a,
                           const tauto_node_description *b) {
  for (int second = 0; second < 2; second++) {
    const char *words = second ? b->attributes : a->attributes;
    for (size_t size; words && *words; words += size + (words[size] == ' ')) {
      char name[64];
      size_t length = strcspn(words, "= ");
      size = strcspn(words, " ");
      snprintf(name, sizeof name, "%.*s", (int)length, words);
      if (second && *attribute_in(a->attributes, words, length, "").chars) continue;
      put_row(report, rows, name, a->name ? attribute_in(a->attributes, words, length, "-").chars : NULL,
              attribute_in(b->attributes, words, length, "-").chars,
              differ(attribute_in(a->plain_attributes, words, length, "-").chars,
                     attribute_in(b->plain_attributes, words, length, "-").chars));
    }
  }
}

static void put_nodes(tauto_report *report, json_object *object, const tauto_diagnosis *diagnosis) {
  const tauto_node_description *a = &diagnosis->counterpart, *b = &diagnosis->node;
  if (!b->name) return;
  tauto_put_text(report, object, "node", b->name);
  tauto_put_text(report, object, "operator", b->op);
  put_if_said(report, object, "counterpart", a->name);
  put_if_said(report, object, "counterpart_operator", a->op);
  json_object *rows = tauto_put(report, object, "attributes", json_object_new_array());
  put_row(report, rows, "operator", a->op, b->op, true);
  put_row(report, rows, "reads", a->reads, b->reads, differ(a->plain_reads, b->plain_reads));
  put_row(report, rows, "gives", a->gives, b->gives, differ(a->plain_gives, b->plain_gives));
  put_attributes(report, rows, a, b);
}

static void put_gap(tauto_report *report, json_object *object, const tauto_gap *gap) {
  if (!gap->count) return;
  json_object *error = tauto_put(report, object, "error", json_object_new_object());
  tauto_put_number(report, error, "largest", gap->largest);
  tauto_put_number(report, error, "rms", gap->error);
  tauto_put_number(report, error, "rms_of_values", gap->scale);
  tauto_put_number(report, error, "rms_of_noise", gap->noise);
  tauto_put_number(report, error, "times_noise", gap->typical);
  tauto_put_number(report, error, "times_noise_at_worst", gap->worst);
  tauto_put_number(report, error, "wrong", (double)(gap->wrong + gap->unlike));
  tauto_put_number(report, error, "elements", (double)gap->count);
}

static void put_output(tauto_report *report, json_object *row, const tauto_output_gap *output) {
  const tauto_gap *gap = &output->gap;
  tauto_put_text(report, row, "name", output->name);
  tauto_put_number(report, row, "elements", (double)gap->count);
  if (output->changed >= 0) {
    tauto_put_number(report, row, "changed", (double)output->changed);
    return;
  }
  tauto_put_number(report, row, "largest", gap->largest);
  tauto_put_number(report, row, "rms", gap->error);
  tauto_put_number(report, row, "rms_of_values", gap->scale);
  tauto_put_number(report, row, "snr", 20 * tauto_log(gap->scale / gap->error) / M_LN10);
  tauto_put_number(report, row, "not_finite", (double)gap->unlike);
}

static void put_narrowing(tauto_report *report, json_object *object, const tauto_narrowing *narrowing) {
  if (!narrowing->probe) return;
  json_object *narrower = tauto_put(report, object, "narrower", json_object_new_object());
  tauto_put_text(report, narrower, "model", narrowing->side);
  tauto_put_text(report, narrower, "form", narrowing->form);
  tauto_put_text(report, narrower, "probe", narrowing->probe);
  tauto_put(report, narrower, "made_up", json_object_new_boolean(narrowing->is_made_up));
  json_object *rows = tauto_put(report, narrower, "outputs", json_object_new_array());
  for (size_t i = 0; i < narrowing->outputs.count; i++)
    put_output(report, tauto_put(report, rows, NULL, json_object_new_object()), &narrowing->outputs.items[i]);
}

void tauto_put_diagnosis(tauto_report *report, json_object *object, const tauto_diagnosis *diagnosis,
                         tauto_subject subject) {
  tauto_put_text(report, object, "verdict", verdicts[diagnosis->verdict]);
  put_narrowing(report, object, &diagnosis->narrowing);
  put_nodes(report, object, diagnosis);
  put_if_said(report, object, "tensor", diagnosis->tensor);
  put_if_said(report, object, "reason", diagnosis->reason);
  put_if_said(report, object, "pattern", diagnosis->pattern);
  put_if_said(report, object, "weights", diagnosis->weights);
  put_if_said(report, object, "probe", diagnosis->probe);
  put_gap(report, object, &diagnosis->gap);
  tauto_put_text(report, object, "a", subject.a);
  put_if_said(report, object, "b", subject.b);
  tauto_put_text(report, object, "precision", precisions[subject.precision]);
  if (subject.b) tauto_put_number(report, object, "probes", (double)diagnosis->probes);
  if (!subject.b && diagnosis->verdict == TAUTO_DIFFERENT && subject.precision == TAUTO_AS_FLOAT32)
    tauto_put(report, object, "reduced_precision_explains",
              json_object_new_boolean(diagnosis->reduced_precision_explains));
  tauto_put_number(report, object, "tensors", (double)diagnosis->tensors);
  tauto_put_number(report, object, "undecided", (double)diagnosis->undecided);
  json_object *notes = tauto_put(report, object, "notes", json_object_new_array());
  for (size_t i = 0; i < diagnosis->notes.count; i++) tauto_put_text(report, notes, NULL, diagnosis->notes.items[i]);
}

static bool has(json_object *object, const char *key) { return json_object_object_get(object, key); }
static double number_of(json_object *object, const char *key) {
  return json_object_get_double(json_object_object_get(object, key));
}

static void print_if_present(tauto_text *text, json_object *object, const char *key, const char *pattern) {
  if (has(object, key)) tauto_print_fields(text, object, pattern);
}

static void print_times(tauto_text *text, json_object *error, const char *key) {
  double times = number_of(error, key);
  if (times < 1000)
    tauto_text_add(text, times < 10 ? "%.2g" : "%.0f", times);
  else
    tauto_text_add(text, times < 999500 ? "%.0f,000" : "over a million", times / 1000);
}

static void print_error(tauto_text *text, json_object *object) {
  json_object *error = json_object_object_get(object, "error");
  if (!error) return;
  if (!has(error, "times_noise")) {
    tauto_print_fields(text, error,
                       "  error: {wrong:count} of {elements:count} integers differ, with no tie to excuse them\n");
    return;
  }
  if (number_of(error, "largest") == 0) return;
  tauto_text_add(text, "  error: up to %.2g in values of about %.2g; that is ", number_of(error, "largest"),
                 number_of(error, "rms_of_values"));
  print_times(text, error, "times_noise");
  tauto_text_add(text, " times what rounding is expected to do");
  if (number_of(error, "times_noise") < 1e5) {
    tauto_text_add(text, ", at worst ");
    print_times(text, error, "times_noise_at_worst");
    tauto_text_add(text, " times");
  }
  tauto_text_add(text, "\n");
}

static bool says(json_object *object, const char *key, const char *word) {
  return has(object, key) && strcmp(json_object_get_string(json_object_object_get(object, key)), word) == 0;
}

static void print_output(tauto_text *text, json_object *output) {
  tauto_print_fields(text, output, "  output \"{name}\": ");
  if (has(output, "changed"))
    tauto_print_fields(text, output, "{changed:count} of {elements:count} elements differ");
  else
    tauto_text_add(text, "off by up to %.2g in values of about %.2g", number_of(output, "largest"),
                   number_of(output, "rms_of_values"));
  print_if_present(text, output, "snr", "; a signal-to-noise ratio of {snr:tenths} dB");
  if (number_of(output, "not_finite") > 0)
    tauto_print_fields(text, output, "; NaN or infinite in only one model: {not_finite:count}");
  tauto_text_add(text, "\n");
}

/* The errors of a narrower form's outputs are what its user wants to know, so they follow the headline. */
static void print_outputs(tauto_text *text, json_object *object) {
  enum { MOST_LISTED = 8 };
  json_object *narrower = json_object_object_get(object, "narrower");
  if (!narrower) return;
  json_object *rows = json_object_object_get(narrower, "outputs");
  size_t count = json_object_array_length(rows);
  for (size_t i = 0; i < count && i < MOST_LISTED; i++) print_output(text, json_object_array_get_idx(rows, i));
  if (count > MOST_LISTED) tauto_text_add(text, "  and %zu more outputs, which --json lists\n", count - MOST_LISTED);
  tauto_print_fields(text, narrower, "  measured on {probe}\n");
  if (number_of(narrower, "made_up") != 0 && says(narrower, "form", "quantised"))
    tauto_text_add(text, "  such inputs may lie far outside the ranges of its calibration; give real ones with -i\n");
}

/* Unless the user has accepted that form's rounding, the first node that differs is no bug. */
static bool print_narrower(tauto_text *text, json_object *object) {
  json_object *narrower = json_object_object_get(object, "narrower");
  if (!narrower || says(object, "precision", json_object_get_string(json_object_object_get(narrower, "form"))))
    return false;
  bool is_quantized = says(narrower, "form", "quantised");
  tauto_print_fields(text, narrower,
                     is_quantized ? "different: only {model} is quantised" : "different: only {model} has {form}");
  tauto_text_add(text, ", and its outputs are this far from the other's\n");
  print_outputs(text, object);
  if (!is_quantized)
    tauto_print_fields(text, narrower,
                       "  --precision {form} accepts that rounding, and looks for any other difference\n");
  print_if_present(text, object, "node", "  the first node in B that differs is the {operator} \"{node}\"\n");
  return true;
}

static void print_same(tauto_text *text, json_object *object) {
  if (has(object, "b")) {
    double probes = number_of(object, "probes"), tensors = number_of(object, "tensors");
    tauto_print_fields(text, object, "same: the two models differ only by {precision} rounding\n");
    print_outputs(text, object);
    tauto_text_add(text, "  compared in float64 on %.0f set%s of inputs, at the outputs and %.0f matching tensor%s\n",
                   probes, probes == 1 ? "" : "s", tensors, tensors == 1 ? "" : "s");
  } else {
    tauto_print_fields(text, object, "same: the results are the model's, within {precision} rounding\n");
    if (number_of(object, "tensors") > 1)
      tauto_print_fields(text, object, "  of {tensors} tensors, \"{tensor}\" is furthest off\n");
    print_error(text, object);
  }
  if (number_of(object, "undecided") > 0)
    tauto_print_fields(text, object,
                       "  elements so near a tie or step that rounding decides them: {undecided:count}\n");
}

static void print_different(tauto_text *text, json_object *object) {
  if (!has(object, "b")) {
    tauto_print_fields(text, object, "different: \"{tensor}\" is off by more than {precision} rounding\n");
    print_if_present(text, object, "node", "  it is the first that is, and comes from the {operator} \"{node}\"\n");
  } else if (!print_narrower(text, object)) {
    tauto_print_fields(text, object,
                       has(object, "node") ? "different: the first wrong node in B is the {operator} \"{node}\"\n"
                                           : "different: the two models do not compute the same\n");
    print_outputs(text, object);
  }
  print_if_present(text, object, "counterpart", "  in A that is the {counterpart_operator} \"{counterpart}\"\n");
  print_if_present(text, object, "reason", "  {reason}\n");
  print_error(text, object);
  print_if_present(text, object, "pattern", "  looks like: {pattern}\n");
  print_if_present(text, object, "weights", "  weights: {weights}\n");
  if (has(object, "probe") && !says(json_object_object_get(object, "narrower"), "probe",
                                    json_object_get_string(json_object_object_get(object, "probe"))))
    tauto_print_fields(text, object, "  seen on {probe}\n");
  if (!has(object, "reduced_precision_explains")) return;
  if (number_of(object, "reduced_precision_explains") != 0)
    tauto_text_add(text,
                   "  TF32 or float16 arithmetic would explain it, but so would a mild bug\n"
                   "  if the engine uses either, turn it off and compare again, or accept it with --precision\n");
  else
    tauto_text_add(text, "  TF32 or float16 arithmetic would not explain it either\n");
}

void tauto_print_summary(tauto_text *text, json_object *object) {
  if (says(object, "verdict", verdicts[TAUTO_SAME])) {
    print_same(text, object);
  } else if (says(object, "verdict", verdicts[TAUTO_DIFFERENT])) {
    print_different(text, object);
  } else {
    tauto_print_fields(text, object, "inconclusive: {reason}\n");
    print_outputs(text, object);
    tauto_text_add(text, "  %s\n",
                   has(object, "b") ? "give inputs that the model is meant for with -i, or its sizes with --shape"
                                    : "try other inputs, or give tensors from within the model too");
  }
  json_object *notes = json_object_object_get(object, "notes");
  for (size_t i = 0; i < json_object_array_length(notes); i++) {
    tauto_text_add(text, "  note: ");
    tauto_text_add_escaped(text, json_object_get_string(json_object_array_get_idx(notes, i)), TAUTO_ESCAPE_CONTROLS);
    tauto_text_add(text, "\n");
  }
}

static void print_diagnosis(tauto_text *text, json_object *object) {
  static const tauto_column columns[] = {{"", "name"}, {"A", "a"}, {"B", "b"}};
  tauto_print_summary(text, object);
  if (has(object, "counterpart")) {
    tauto_text_add(text, "\n");
    tauto_print_table(text, object, "attributes", columns, TAUTO_COUNT(columns));
  }
  print_if_present(text, object, "report", "wrote {report}\n");
}

tauto_status tauto_report_verdict(const tauto_diagnosis *diagnosis, tauto_subject subject, const char *page,
                                  tauto_style style, char **string) {
  tauto_report report = tauto_report_new();
  tauto_put_diagnosis(&report, report.root, diagnosis, subject);
  put_if_said(&report, report.root, "report", page);
  return tauto_report_finish(&report, style, print_diagnosis, string);
}
