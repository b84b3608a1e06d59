/* The options that move the channels of a model's ports. */
#pragma once

#include "graph/graph.h"

/* Gives the inputs and outputs the layouts that the options ask for. */
tauto_status tauto_apply_layouts(tauto_graph *graph, const tauto_convert_options *options);
/* Takes a tensor for each of the source's inputs to the layout that it has in a graph to which those were applied. */
tauto_status tauto_lay_out_inputs(tauto_graph *graph, const tauto_convert_options *options, tauto_tensor *inputs);
