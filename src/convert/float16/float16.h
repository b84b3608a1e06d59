/* `tauto convert --float16`: takes an optimised graph to float16 wherever that does no harm. docs/guides/float16.md has
 * the method. Each file includes only those above it:
 *
 *   choices  the nodes, and the reasons for float32 that need no run
 *   min_cut  a minimum cut of a network
 *   casts    settles the other nodes so that the fewest Casts are needed
 *   narrow   rewrites a graph as the choices say
 *   ranges   the numbers that float16 cannot hold
 *   trials   runs the graph in float32, and again with some nodes in float16
 *   search   finds the nodes whose rounding shows in the outputs */
#pragma once

#include "report/float16.h"
#include "verify/core/settings.h"

/* The graph's ports keep their types. The settings' inputs are the samples, or NULL to have some made up. Free the
 * outcome after a failure too. */
tauto_status tauto_take_to_float16(tauto_graph *graph, const tauto_verify_settings *settings,
                                   tauto_float16_outcome *outcome);
