/* The passes for a model that will be trained further. */
#pragma once

#include "graph/graph.h"

/* Simplifies the graph and takes it to channels-last, as tauto_optimize does. But a BatchNormalization stays a node,
 * weights that are shared stay shared, equal ones stay apart, and quantised ones become floats. */
tauto_status tauto_keras_optimize(tauto_graph *graph, bool exact_only);
/* Tidies up after rewrites that have left transposes and reshapes side by side. */
tauto_status tauto_keras_merge_rearrangements(tauto_graph *graph);
