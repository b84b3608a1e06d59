/* A product finds its rows through tables, so it can do on the way what only rearranges them: the window partitions and
 * rolls of a vision transformer, or the splitting and joining of heads. */
#pragma once

#include "engine/steps/planner.h"

/* Rows of `length` neighbouring elements. */
typedef struct tauto_rows {
  int64_t count, length;
  int64_t *at; /* the offset of each, in the plan's arena; or NULL if they follow each other */
} tauto_rows;

/* A reshape shares its input's bytes, so what follows it can be fused too. The first of these moves a step's only
 * output past such nodes. The second must come last, and returns to the value that owns the bytes. */
void tauto_pass_reshapes(tauto_step *step);
void tauto_return_from_reshapes(const tauto_planner *planner, tauto_step *step);

/* Replaces a value by the earliest stored tensor that has these rows of it, and the offsets by those in that tensor. */
tauto_status tauto_trace_rows(tauto_planner *planner, tauto_value **value, tauto_rows *rows);
/* Fuses the followers that only put the rows of the step's output, which follow each other so far, in another order. */
tauto_status tauto_follow_rows(tauto_planner *planner, tauto_step *step, tauto_rows *rows);
