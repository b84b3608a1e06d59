/* A run that also tells when each of its steps took place. */
#pragma once

#include "report/report.h"
#include "session/session.h"

/* Adds an object to `rows` that says what a step computes, and returns it. */
json_object *tauto_put_step(tauto_report *report, json_object *rows, const tauto_step_report *step);

/* tauto_session_trace has the contract. */
tauto_status tauto_trace_run(tauto_session *session, const tauto_array *inputs, size_t count, char **json,
                             tauto_arrays **outputs);
