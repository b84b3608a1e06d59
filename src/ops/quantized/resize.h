/* What the reference and the kernels of QuantizedResize share. */
#pragma once

#include "graph/graph.h"
#include "math/linear_sample.h"

/* Lists in the arena where each result lies, for a node whose sizes are fixed. */
tauto_status tauto_linear_samples_of(const tauto_node *node, tauto_arena *arena, tauto_linear_samples *samples);
