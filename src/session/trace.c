#include "session/trace.h"

#include <math.h>

#include "base/os/clock.h"

typedef struct {
  tauto_report report;
  json_object *rows;
  double start;
  char *json;
} trace;

json_object *tauto_put_step(tauto_report *report, json_object *rows, const tauto_step_report *step) {
  json_object *row = tauto_put(report, rows, NULL, json_object_new_object());
  tauto_put_text(report, row, "node", step->node);
  tauto_put_text(report, row, "ops", step->ops);
  tauto_put_text(report, row, "kernel", step->kernel);
  tauto_put_text(report, row, "output", tauto_type_show(step->output).chars);
  tauto_put_number(report, row, "flops", step->flops);
  return row;
}

static void record_step(void *context, const tauto_step_report *step) {
  trace *t = context;
  double start = tauto_now() - step->seconds - t->start;
  json_object *row = tauto_put_step(&t->report, t->rows, step);
  tauto_put_number(&t->report, row, "start_ns", round(1e9 * fmax(start, 0)));
  tauto_put_number(&t->report, row, "duration_ns", round(1e9 * step->seconds));
}

/* The report is part of the run, so that the state stays as it was if there is no memory for it. */
static tauto_status finish(void *context) {
  trace *t = context;
  tauto_status status = tauto_report_finish(&t->report, TAUTO_AS_JSON, NULL, &t->json);
  t->report.root = NULL;
  return status;
}

tauto_status tauto_trace_run(tauto_session *session, const tauto_array *inputs, size_t count, char **json,
                             tauto_arrays **outputs) {
  trace t = {.report = tauto_report_new(), .start = tauto_now()};
  t.rows = tauto_put(&t.report, t.report.root, "steps", json_object_new_array());
  tauto_run_watcher watcher = {.observer = {.step = record_step, .context = &t}, .finish = finish};
  tauto_status status = tauto_session_watch(session, inputs, count, true, &watcher, outputs);
  json_object_put(t.report.root);
  if (status == TAUTO_OK)
    *json = t.json;
  else
    tauto_free(t.json);
  return status;
}
