/* Models of float16 and bfloat16, which run on the float32 kernels. docs/internals/arithmetic.md states the rounding.
 */
#pragma once

#include "passes/core/rule.h"

/* Makes the nodes of 16-bit floats compute in float32, in bodies too. The ports keep their types, and 16-bit constants
 * are left behind a Widen for the rules below. After a failure the graph is good only for freeing. */
tauto_status tauto_compute_halves_in_float32(tauto_graph *graph);

/* half_weights.c: moves and gathers weights in 16 bits, before their Widen. Once these rules have settled, a Widen is
 * left only between a constant and layers whose packed weights can keep its type. */
extern const tauto_rule tauto_half_weight_rules[];
