/* What a convolution's weights mean in the kernels' terms. */
#pragma once

#include "graph/graph.h"
#include "kernels/conv/filter.h"

/* Fills in what the caller of tauto_filter_lay_out sets, but for the bounds, and says where the weights lie. The node's
 * weights must have fixed sizes. */
tauto_filter tauto_describe_filter(const tauto_node *node, tauto_filter_layout *layout);
