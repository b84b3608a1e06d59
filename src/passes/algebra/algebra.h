/* Rewrites that get the same result from less arithmetic. They are for the engine, and expect channels-last images. */
#pragma once

#include "passes/core/rule.h"

/* resampling.c: applies a linear layer on the smaller side of a Resize, an AveragePool or a mean. */
extern const tauto_rule tauto_resampling_rules[];
/* linear_chains.c: makes one linear layer of two, where that is cheaper. */
extern const tauto_rule tauto_linear_chain_rules[];

/* selections.c: turns a Gather of one index into a Slice, and a Slice of a convolution's margins into less padding. */
extern const tauto_rule tauto_selection_rules[];
/* Also there: where only a few rows of a result are read, computes only those. This is exact. */
tauto_status tauto_select_early(tauto_graph *graph);
