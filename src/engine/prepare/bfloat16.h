/* Which products the bfloat16 mode rounds. That decides the bits, so it follows from the graph alone, by the rules of
 * docs/internals/arithmetic.md. */
#pragma once

#include "engine/core/rounding_choice.h"
#include "graph/graph.h"

/* Gives the chosen nodes of a lowered graph and its bodies a `prepared` of the kind TAUTO_PREPARED_TO_ROUND. */
tauto_status tauto_choose_bfloat16(tauto_graph *graph, const tauto_rounding_choice *choice);
