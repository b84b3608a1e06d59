/* The report of `tauto run`, which is filled in as the work goes on. */
#pragma once

#include "graph/tensor.h"
#include "report/report.h"

typedef struct tauto_run_report {
  tauto_report report;
  json_object *files, *failures; /* NULL unless the output is a folder */
} tauto_run_report;

tauto_run_report tauto_run_report_new(const char *output, bool is_folder);

/* Lists the outputs that go into one file. They have the names of `items` and the shapes of `wholes`. */
void tauto_run_report_arrays(tauto_run_report *report, const tauto_array *items, const tauto_tensor *wholes,
                             size_t count);
/* Says what the pictures show, by a value of --as and in words. The last call counts. */
void tauto_run_report_picture(tauto_run_report *report, const char *form, const char *meaning);

/* These note one input of a folder, and what became of it. */
void tauto_run_report_file(tauto_run_report *report, const char *input, const char *output);
void tauto_run_report_failure(tauto_run_report *report, const char *input, const char *message);
/* Notes how many entries were no inputs, and how many outputs have their input's extension in their name. */
void tauto_run_report_folder(tauto_run_report *report, size_t others, size_t renamed);

/* It does as tauto_report_finish does. */
tauto_status tauto_run_report_finish(tauto_run_report *report, tauto_style style, char **string);
