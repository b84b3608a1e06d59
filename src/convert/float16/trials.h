/* Runs a graph on the engine in float32, and then with some of its nodes in float16. Each of those rounds its result,
 * as in a runtime that really computes in float16. */
#pragma once

#include "convert/float16/narrow.h"
#include "convert/judged.h"

/* The caller sets the first group of fields, and leaves the rest zeroed. */
typedef struct tauto_trials {
  const tauto_choices *choices; /* Their graph must be a copy, so that further copies number their values alike. */
  const tauto_tensor *inputs;
  int threads;

  tauto_value_ids judged; /* the values whose error a search must bring down */
  tauto_tensor *wanted;   /* in float32: the graph's outputs, and then the judged values */
} tauto_trials;

/* Makes the run in float32. Close the trials after a failure too. */
tauto_status tauto_trials_open(tauto_trials *trials);
void tauto_trials_close(tauto_trials *trials);

/* Makes a run with the narrow nodes of the span in float16. `error` is the largest among the judged values, as a share
 * of their spread, and at most 1. Unless `outcome` is NULL, it gets the error of each output in place of earlier ones.
 */
tauto_status tauto_trial(const tauto_trials *trials, tauto_span span, double *error, tauto_float16_outcome *outcome);
