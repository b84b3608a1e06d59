#include "report/run.h"

static void put_printable(tauto_report *report, json_object *object, const char *key, const char *string) {
  tauto_text text = {0};
  tauto_text_add_escaped(&text, string, TAUTO_ESCAPE_CONTROLS);
  tauto_put_built(report, object, key, &text);
}

tauto_run_report tauto_run_report_new(const char *output, bool is_folder) {
  tauto_run_report r = {.report = tauto_report_new()};
  put_printable(&r.report, r.report.root, "output", output);
  if (!is_folder) return r;
  r.files = tauto_put(&r.report, r.report.root, "files", json_object_new_array());
  r.failures = tauto_put(&r.report, r.report.root, "failures", json_object_new_array());
  return r;
}

void tauto_run_report_arrays(tauto_run_report *report, const tauto_array *items, const tauto_tensor *wholes,
                             size_t count) {
  tauto_report *r = &report->report;
  json_object *rows = tauto_put(r, r->root, "arrays", json_object_new_array());
  for (size_t i = 0; i < count; i++) {
    json_object *row = tauto_put(r, rows, NULL, json_object_new_object());
    put_printable(r, row, "name", items[i].name);
    tauto_put_text(r, row, "dtype", tauto_dtype_name(wholes[i].dtype));
    json_object *shape = tauto_put(r, row, "shape", json_object_new_array());
    for (int axis = 0; axis < wholes[i].rank; axis++)
      tauto_put(r, shape, NULL, json_object_new_int64(wholes[i].dims[axis]));
  }
}

void tauto_run_report_picture(tauto_run_report *report, const char *form, const char *meaning) {
  tauto_put_text(&report->report, report->report.root, "as", form);
  tauto_put_text(&report->report, report->report.root, "meaning", meaning);
}

static json_object *add_row(tauto_report *report, json_object *rows, const char *input) {
  json_object *row = tauto_put(report, rows, NULL, json_object_new_object());
  put_printable(report, row, "input", input);
  return row;
}

void tauto_run_report_file(tauto_run_report *report, const char *input, const char *output) {
  put_printable(&report->report, add_row(&report->report, report->files, input), "output", output);
}

void tauto_run_report_failure(tauto_run_report *report, const char *input, const char *message) {
  tauto_put_text(&report->report, add_row(&report->report, report->failures, input), "error", message);
}

void tauto_run_report_folder(tauto_run_report *report, size_t others, size_t renamed) {
  tauto_put_number(&report->report, report->report.root, "passed_over", (double)others);
  tauto_put_number(&report->report, report->report.root, "renamed", (double)renamed);
}

static void print_arrays(tauto_text *text, json_object *root) {
  json_object *rows = json_object_object_get(root, "arrays");
  tauto_print_fields(text, root, "wrote {output}\n");
  for (size_t i = 0; i < json_object_array_length(rows); i++) {
    json_object *row = json_object_array_get_idx(rows, i), *shape = json_object_object_get(row, "shape");
    tauto_print_fields(text, row, "  {name}  {dtype}[");
    for (size_t axis = 0; axis < json_object_array_length(shape); axis++)
      tauto_text_add(text, "%s%lld", axis ? "," : "",
                     (long long)json_object_get_int64(json_object_array_get_idx(shape, axis)));
    tauto_text_add(text, "]\n");
  }
}

static size_t count_of(json_object *root, const char *key) {
  json_object *value = json_object_object_get(root, key);
  return json_object_is_type(value, json_type_array) ? json_object_array_length(value)
                                                     : (size_t)json_object_get_int64(value);
}

static void print_run(tauto_text *text, json_object *root) {
  size_t written = count_of(root, "files"), failed = count_of(root, "failures"), others = count_of(root, "passed_over");
  if (json_object_object_get(root, "files")) {
    tauto_text_add(text, "wrote %zu file%s", written, written == 1 ? "" : "s");
    tauto_print_fields(text, root, " to {output}\n");
  } else {
    print_arrays(text, root);
  }
  if (json_object_object_get(root, "meaning")) tauto_print_fields(text, root, "  as {meaning}\n");
  if (count_of(root, "renamed"))
    tauto_print_fields(
        text, root, "  {renamed} inputs differ only in their extension, which their outputs keep, as in a.jpg.png\n");
  if (others) tauto_text_add(text, "  passed over %zu other entr%s of the folder\n", others, others == 1 ? "y" : "ies");
  if (failed) tauto_text_add(text, "  %zu of %zu inputs failed\n", failed, written + failed);
}

tauto_status tauto_run_report_finish(tauto_run_report *report, tauto_style style, char **string) {
  return tauto_report_finish(&report->report, style, print_run, string);
}
