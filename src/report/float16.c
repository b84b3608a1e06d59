#include "report/float16.h"

#include "base/numbers.h"

static const struct {
  const char *key, *words;
} reasons[TAUTO_KEPT_REASONS] = {
    [TAUTO_KEPT_OVERFLOW] = {.key = "overflow", .words = "numbers too large for float16"},
    [TAUTO_KEPT_UNDERFLOW] = {.key = "underflow", .words = "numbers too small for float16"},
    [TAUTO_KEPT_ERROR] = {.key = "error", .words = "rounding that shows in the outputs"},
    [TAUTO_KEPT_SENSITIVE] = {.key = "sensitive", .words = "sums, powers, roots and quotients"},
    [TAUTO_KEPT_POSITIONS] = {.key = "positions", .words = "sizes, indices and coordinates"},
    [TAUTO_KEPT_QUANTIZED] = {.key = "quantized", .words = "quantisation"},
    [TAUTO_KEPT_OPERATOR] = {.key = "operator", .words = "operators that keep their types"},
    [TAUTO_KEPT_EDGE] = {.key = "edge", .words = "before the first layer or after the last"},
    [TAUTO_KEPT_CASTS] = {.key = "casts", .words = "to save Casts or a copy of weights"}};

static const struct {
  const char *key, *words;
} bases[] = {
    [TAUTO_RAN_NOTHING] = {.key = "none",
                           .words = "  chosen by safe defaults alone, as the model could not be run: {obstacle}\n"},
    [TAUTO_RAN_MADE_UP] = {.key = "made-up",
                           .words = "  chosen by safe defaults and made-up inputs; real ones may overflow, so give "
                                    "some with -i IN.npz\n"},
    [TAUTO_RAN_SAMPLES] = {.key = "samples", .words = "  chosen by running the model on the given inputs\n"}};

void tauto_float16_outcome_free(tauto_float16_outcome *outcome) {
  tauto_free(outcome->kept.items);
  tauto_free(outcome->outputs.items);
  tauto_arena_free(&outcome->arena);
}

void tauto_put_float16(tauto_report *report, const tauto_float16_outcome *outcome) {
  json_object *object = tauto_put(report, report->root, "float16", json_object_new_object());
  tauto_put_text(report, object, "inputs", bases[outcome->basis].key);
  if (outcome->obstacle) tauto_put_text(report, object, "obstacle", outcome->obstacle);
  tauto_put_number(report, object, "bytes_before", outcome->bytes_before);
  tauto_put_number(report, object, "bytes_after", outcome->bytes_after);
  if (outcome->only_weights) return;
  tauto_put_number(report, object, "nodes", (double)outcome->nodes);
  tauto_put_number(report, object, "casts", (double)outcome->casts);
  tauto_put(report, object, "too_inexact", json_object_new_boolean(outcome->too_inexact));
  json_object *list = tauto_put(report, object, "kept", json_object_new_array());
  for (size_t i = 0; i < outcome->kept.count; i++) {
    const tauto_kept_node *kept = &outcome->kept.items[i];
    json_object *entry = tauto_put(report, list, NULL, json_object_new_object());
    tauto_put_text(report, entry, "node", kept->name);
    tauto_put_text(report, entry, "operator", kept->op);
    tauto_put_text(report, entry, "reason", reasons[kept->reason].key);
  }
  list = tauto_put(report, object, "outputs", json_object_new_array());
  for (size_t i = 0; i < outcome->outputs.count; i++) {
    const tauto_output_error *output = &outcome->outputs.items[i];
    json_object *entry = tauto_put(report, list, NULL, json_object_new_object());
    tauto_put_text(report, entry, "name", output->name);
    tauto_put_number(report, entry, output->discrete ? "changed" : "error", output->error);
    if (!output->discrete) tauto_put_number(report, entry, "largest", output->largest);
  }
}

static bool has_word(json_object *object, const char *key, const char *word) {
  return strcmp(json_object_get_string(json_object_object_get(object, key)), word) == 0;
}

static void print_kept(tauto_text *text, json_object *kept, tauto_kept_reason reason) {
  enum { MOST_NAMED = 3 };
  size_t count = 0;
  for (size_t i = 0; i < json_object_array_length(kept); i++) {
    json_object *entry = json_object_array_get_idx(kept, i);
    if (!has_word(entry, "reason", reasons[reason].key) || count++ >= MOST_NAMED) continue;
    if (count == 1) tauto_text_add(text, "  in float32, %s: ", reasons[reason].words);
    tauto_print_fields(text, entry, count == 1 ? "{node} ({operator})" : ", {node} ({operator})");
  }
  if (count > MOST_NAMED) tauto_text_add(text, " and %zu more", count - MOST_NAMED);
  if (count) tauto_text_add(text, "\n");
}

static void print_output(tauto_text *text, json_object *output) {
  json_object *error = json_object_object_get(output, "error"), *changed = json_object_object_get(output, "changed");
  tauto_print_fields(text, output, "  output {name}: ");
  if (error)
    tauto_text_add(text, "error of %.2g%% of its spread, and at most %.2g\n", 100 * json_object_get_double(error),
                   json_object_get_double(json_object_object_get(output, "largest")));
  else if (changed)
    tauto_text_add(text, "%.3g%% of its elements change\n", 100 * json_object_get_double(changed));
  else
    tauto_text_add(text, "its shape changes\n");
}

void tauto_print_float16(tauto_text *text, json_object *root) {
  json_object *object = json_object_object_get(root, "float16");
  if (!object) return;
  if (!json_object_object_get(object, "nodes")) {
    tauto_print_fields(text, object,
                       "float16: the weights went from {bytes_before:count} to {bytes_after:count} bytes\n");
    return;
  }
  tauto_print_fields(text, object,
                     "float16: {nodes:count} nodes and {casts:count} Casts; the weights went from {bytes_before:count} "
                     "to {bytes_after:count} bytes\n");
  for (size_t i = 0; i < TAUTO_COUNT(bases); i++)
    if (has_word(object, "inputs", bases[i].key)) tauto_print_fields(text, object, bases[i].words);
  for (int reason = TAUTO_NOT_KEPT + 1; reason < TAUTO_KEPT_REASONS; reason++)
    print_kept(text, json_object_object_get(object, "kept"), (tauto_kept_reason)reason);
  json_object *outputs = json_object_object_get(object, "outputs");
  for (size_t i = 0; i < json_object_array_length(outputs); i++)
    print_output(text, json_object_array_get_idx(outputs, i));
  if (json_object_get_boolean(json_object_object_get(object, "too_inexact")))
    tauto_text_add(text, "  warning: no nodes were found whose float32 would bring the error within its limit\n");
}
