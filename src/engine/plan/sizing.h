/* The first part of planning, which gives every value of a segment its sizes. */
#pragma once

#include "engine/core/plan.h"

/* Gives a plan its `key`, and its `graph`: the segment for the inputs that are in `slots`, with the shape arithmetic
 * folded. That borrows names and constants from `graph`, which the segment belongs to. `planned` is the segments'. */
tauto_status tauto_plan_fix_sizes(tauto_plan *plan, const tauto_graph *graph, const bool *planned,
                                  const tauto_tensor *slots);
