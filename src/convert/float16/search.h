/* Finds the nodes whose rounding to float16 shows in the outputs. */
#pragma once

#include "convert/float16/trials.h"

/* Errors as tauto_trial gives them. */
typedef struct tauto_error_limits {
  double wished;  /* A few of the weights may stay in float32 to get below this. */
  double allowed; /* Any of them may, to get below this. */
} tauto_error_limits;

/* Keeps nodes in float32 until the error is within the limits or no more can be found, and places the Casts. The
 * outcome gets the errors that are left. `work` is that of one run on the reference. */
tauto_status tauto_bring_error_down(const tauto_trials *trials, double work, tauto_error_limits limits,
                                    tauto_float16_outcome *outcome);
