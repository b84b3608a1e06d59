/* Rewrites an optimised graph into calls of Keras's layers and operations. */
#pragma once

#include "graph/graph.h"

/* Leaves only written nodes, or names everything that Keras cannot express. */
tauto_status tauto_keras_lower(tauto_graph *graph, bool exact_only);
