/* What the element-wise operators on levels mean as instructions of an expression. */
#pragma once

#include "graph/graph.h"
#include "kernels/micro/level_elementwise.h"

/* Describes a node, all but the entries of a table, or returns false if no microkernel computes it. */
bool tauto_describe_level_instruction(const tauto_node *node, tauto_level_instruction *instruction);
