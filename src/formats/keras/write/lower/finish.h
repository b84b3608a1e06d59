/* The last steps for a graph of written nodes, which make a functional model of it. */
#pragma once

#include "graph/graph.h"

/* Puts activations into the layers before them, and constants into layers of their own where they have to be. It keeps
 * masks from layers that must not see them, and ties every input to an output. */
tauto_status tauto_keras_finish(tauto_graph *graph);
