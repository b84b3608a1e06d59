/* If and Loop for a target without control flow. The decompositions return NULL, having built nothing, where they do
 * not apply. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Says whether the condition of a Loop holds at the start and can never change. */
bool tauto_loop_runs_to_the_end(const tauto_node *loop);
/* Builds a copy of a Loop's body for each iteration, if their number is fixed and the copies are not too many. */
tauto_value *tauto_decompose_loop_by_unrolling(tauto_builder *b, const tauto_node *node, tauto_value **results);

/* Builds both branches of an If and a Where for each result, if they have one shape and neither branch can fail. */
tauto_value *tauto_decompose_if_by_selecting(tauto_builder *b, const tauto_node *node, tauto_value **results);
