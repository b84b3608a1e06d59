#include "report/conversion.h"

#include "formats/registry.h"
#include "report/changes.h"
#include "report/state.h"

void tauto_conversion_free(tauto_conversion *conversion) {
  tauto_tally_free(&conversion->rules);
  tauto_tally_free(&conversion->operators);
  tauto_diagnosis_free(&conversion->written);
  tauto_diagnosis_free(&conversion->against);
  tauto_float16_outcome_free(&conversion->float16);
  tauto_findings_free(&conversion->findings);
}

tauto_subject tauto_conversion_subject(const tauto_conversion *conversion, const tauto_diagnosis *diagnosis) {
  const tauto_convert_options *options = conversion->writing->options;
  if (diagnosis != &conversion->written)
    return (tauto_subject){.a = conversion->source, .precision = options->verify->precision};
  return (tauto_subject){.a = conversion->source,
                         .b = "the written model",
                         .precision = options->float16 ? TAUTO_AS_FLOAT16 : TAUTO_AS_FLOAT32};
}

static void print_self_check(tauto_text *text, json_object *root) {
  json_object *check = json_object_object_get(root, "check"), *against = json_object_object_get(root, "against");
  bool quantized = json_object_object_get(root, "quantization");
  if (json_object_object_get(check, "reason"))
    tauto_print_fields(text, check, "not checked (inconclusive): {reason}\n");
  else if (check && quantized)
    tauto_text_add(text, "checked: read back, it computes the same as the quantised model does\n");
  else if (check)
    tauto_text_add(text, "checked: read back, it computes the same as the source does in tauto's reading%s\n",
                   json_object_object_get(root, "float16") ? ", up to float16's rounding" : "");
  if (against) {
    tauto_text_add(text, "against the given results, ");
    tauto_print_summary(text, against);
  } else if (check && !quantized) {
    tauto_text_add(
        text, "  TensorFlow or ONNX Runtime was not run; compare with its outputs by -i IN.npz --against OUT.npz\n");
  }
}

static void print_conversion(tauto_text *text, json_object *root) {
  tauto_print_changes(text, root);
  if (json_object_object_get(root, "external_data")) tauto_print_fields(text, root, "wrote {external_data}\n");
  const tauto_writer *writer;
  tauto_print_fields(text, root, "wrote {output}: ");
  if (tauto_writer_named(json_object_get_string(json_object_object_get(root, "format")), &writer) == TAUTO_OK)
    tauto_text_add(text, "%s", writer->title);
  if (json_object_object_get(root, "opset")) tauto_print_fields(text, root, " opset {opset}");
  tauto_print_fields(text, root, ", from {source}\nnodes: {nodes:count}");
  const char *before = " (";
  json_object *counts = json_object_object_get(root, "operators");
  json_object_object_foreach(counts, name, count) {
    tauto_text_add(text, "%s%d ", before, json_object_get_int(count));
    tauto_text_add_escaped(text, name, TAUTO_ESCAPE_CONTROLS);
    before = ", ";
  }
  tauto_text_add(text, "%s\n", json_object_object_length(counts) ? ")" : "");
  json_object *tensors = json_object_object_get(root, "tensors"), *notes = json_object_object_get(root, "notes");
  for (size_t i = 0; tensors && i < json_object_array_length(tensors); i++)
    tauto_print_fields(text, json_object_array_get_idx(tensors, i), "{port} {name} is the tensor {node}:0\n");
  tauto_print_state(text, root);
  tauto_print_float16(text, root);
  tauto_print_quantization(text, root);
  print_self_check(text, root);
  for (size_t i = 0; i < json_object_array_length(notes); i++) {
    tauto_text_add(text, "note: ");
    tauto_text_add_escaped(text, json_object_get_string(json_object_array_get_idx(notes, i)), TAUTO_ESCAPE_CONTROLS);
    tauto_text_add(text, "\n");
  }
}

/* The users of a file that declares no ports need the names of its tensors. */
static void put_tensors(tauto_report *report, const tauto_writing *writing) {
  size_t inputs = writing->graph->inputs.count, count = inputs + (size_t)writing->graph->results->in_count;
  json_object *list = tauto_put(report, report->root, "tensors", json_object_new_array());
  for (size_t i = 0; i < count; i++) {
    json_object *entry = tauto_put(report, list, NULL, json_object_new_object());
    tauto_put_text(report, entry, "port", i < inputs ? "input" : "output");
    tauto_put_text(report, entry, "name",
                   i < inputs ? writing->graph->inputs.items[i]->name : writing->graph->output_names[i - inputs]);
    tauto_put_text(report, entry, "node", writing->port_nodes[i]);
  }
}

static void put_check(tauto_report *report, const char *key, const tauto_conversion *conversion,
                      const tauto_diagnosis *diagnosis) {
  json_object *object = tauto_put(report, report->root, key, json_object_new_object());
  tauto_put_diagnosis(report, object, diagnosis, tauto_conversion_subject(conversion, diagnosis));
}

static void put_warnings(tauto_report *report, json_object *notes, const tauto_findings *findings) {
  for (size_t i = 0; i < findings->list.count; i++) {
    const tauto_finding *finding = findings->list.items[i];
    size_t count = finding->places.count;
    tauto_text line = {0};
    tauto_text_add(&line, "%s", finding->cause);
    if (count) tauto_text_add(&line, ": node \"%s\"", finding->places.items[0]);
    if (count > 1) tauto_text_add(&line, " and %zu more", count - 1);
    report->failed |= line.failed;
    tauto_put_text(report, notes, NULL, tauto_text_chars(&line));
    tauto_text_free(&line);
  }
}

tauto_status tauto_report_conversion(const tauto_conversion *conversion, char **string) {
  const tauto_writing *writing = conversion->writing;
  const tauto_convert_options *options = writing->options;
  const tauto_tally *operators = &conversion->operators;
  tauto_report report = tauto_report_new();
  tauto_put_text(&report, report.root, "source", writing->origin->description);
  tauto_put_text(&report, report.root, "output", conversion->output);
  tauto_put_text(&report, report.root, "format", writing->writer->name);
  if (writing->opset) tauto_put_number(&report, report.root, "opset", writing->opset);
  if (writing->port_nodes) put_tensors(&report, writing);
  tauto_put_state(&report, writing->graph);
  tauto_put_number(&report, report.root, "nodes", (double)tauto_tally_total(operators));
  json_object *counts = tauto_put(&report, report.root, "operators", json_object_new_object());
  for (size_t i = 0; i < operators->counts.count; i++)
    tauto_put_number(&report, counts, operators->counts.items[i]->name, (double)operators->counts.items[i]->sum);
  if (writing->weights_path) tauto_put_text(&report, report.root, "external_data", writing->weights_path);
  if (options->list_changes)
    tauto_put_changes(&report, &writing->origin->operators, operators, conversion->nodes_read, &conversion->rules);
  if (options->float16) tauto_put_float16(&report, &conversion->float16);
  if (conversion->quantization) tauto_put_quantization(&report, conversion->quantization);
  if (!options->no_verify) put_check(&report, "check", conversion, &conversion->written);
  if (options->against_count) put_check(&report, "against", conversion, &conversion->against);
  json_object *notes = tauto_put(&report, report.root, "notes", json_object_new_array());
  for (const tauto_note *note = writing->origin->notes; note; note = note->next)
    tauto_put_text(&report, notes, NULL, note->text);
  put_warnings(&report, notes, &conversion->findings);
  return tauto_report_finish(&report, options->style, print_conversion, string);
}
