/* How large the numbers of each value get, and the nodes that float16 cannot hold them for. */
#pragma once

#include "convert/float16/choices.h"
#include "verify/evaluate/evaluator.h"

/* What runs on the reference have shown of a graph's values of float32. The caller sets the first field. */
typedef struct tauto_ranges {
  const tauto_graph *graph;
  tauto_evaluator evaluator;
  tauto_map by_value;
  tauto_arena arena;
  tauto_tensor *inputs; /* the first that were of use, or NULL */
  double work;          /* of the run on those, in the evaluator's units */
} tauto_ranges;

/* Close them after a failure too. */
tauto_status tauto_ranges_open(tauto_ranges *ranges, const tauto_verify_settings *settings);
void tauto_ranges_close(tauto_ranges *ranges);

/* Runs the graph and widens the ranges. It fails with TAUTO_BAD_INPUT if an output is mostly NaN. */
tauto_status tauto_ranges_add_run(tauto_ranges *ranges, const tauto_tensor *inputs);
/* Keeps each node in float32 that has a constant, an operand or a result beyond float16's range, or lost below it. */
void tauto_keep_out_of_range(const tauto_choices *choices, const tauto_ranges *ranges);
