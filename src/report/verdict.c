#include "report/verdict.h"

#include <stdio.h>

static const char *const verdicts[] = {"same", "different", "inconclusive"};
static const char *const precisions[] = {"float32", "tf32", "float16", "bfloat16"};

static void put_if_said(tauto_report *report, json_object *object, const char *key, const char *string) {
  if (string) tauto_put_text(report, object, key, string);
}

static void put_row(tauto_report *report, json_object *rows, const char *name, const char *a, const char *b) {
  json_object *row = tauto_put(report, rows, NULL, json_object_new_object());
  tauto_put_text(report, row, "name", name);
  tauto_put_text(report, row, "a", a);
  tauto_put_text(report, row, "b", b);
  if (a && b && strcmp(a, b) != 0) tauto_put(report, row, "differs", json_object_new_boolean(true));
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
              attribute_in(b->attributes, words, length, "-").chars);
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
  put_row(report, rows, "operator", a->op, b->op);
  put_row(report, rows, "reads", a->reads, b->reads);
  put_row(report, rows, "gives", a->gives, b->gives);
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

void tauto_put_diagnosis(tauto_report *report, json_object *object, const tauto_diagnosis *diagnosis,
                         tauto_subject subject) {
  tauto_put_text(report, object, "verdict", verdicts[diagnosis->verdict]);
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

static void print_same(tauto_text *text, json_object *object) {
  if (has(object, "b")) {
    double probes = number_of(object, "probes"), tensors = number_of(object, "tensors");
    tauto_print_fields(text, object, "same: the two models differ only by {precision} rounding\n");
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
  } else if (has(object, "node")) {
    tauto_print_fields(text, object, "different: the first wrong node in B is the {operator} \"{node}\"\n");
    print_if_present(text, object, "counterpart", "  in A that is the {counterpart_operator} \"{counterpart}\"\n");
  } else {
    tauto_text_add(text, "different: the two models do not compute the same\n");
  }
  print_if_present(text, object, "reason", "  {reason}\n");
  print_error(text, object);
  print_if_present(text, object, "pattern", "  looks like: {pattern}\n");
  print_if_present(text, object, "weights", "  weights: {weights}\n");
  print_if_present(text, object, "probe", "  seen on {probe}\n");
  if (!has(object, "reduced_precision_explains")) return;
  if (number_of(object, "reduced_precision_explains") != 0)
    tauto_text_add(text,
                   "  TF32 or float16 arithmetic would explain it, but so would a mild bug\n"
                   "  if the engine uses either, turn it off and compare again, or accept it with --precision\n");
  else
    tauto_text_add(text, "  TF32 or float16 arithmetic would not explain it either\n");
}

void tauto_print_summary(tauto_text *text, json_object *object) {
  const char *verdict = json_object_get_string(json_object_object_get(object, "verdict"));
  if (strcmp(verdict, verdicts[TAUTO_SAME]) == 0) {
    print_same(text, object);
  } else if (strcmp(verdict, verdicts[TAUTO_DIFFERENT]) == 0) {
    print_different(text, object);
  } else {
    tauto_print_fields(text, object, "inconclusive: {reason}\n");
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
