/* Rewrites a graph so that the chosen nodes compute in float16. */
#pragma once

#include "convert/float16/choices.h"

/* The choices from `first` up to `end`. */
typedef struct tauto_span {
  size_t first, end;
} tauto_span;

/* Retypes the nodes of the span that are to be narrow, rounds their constants, and adds the Casts. The graph has the
 * nodes of the choices' own, in the same order. After a failure it is good only for freeing. */
tauto_status tauto_narrow(tauto_graph *graph, const tauto_choices *choices, tauto_span span);
