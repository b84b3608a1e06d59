/* Nodes as the instructions of an expression that only the CPU has. */
#pragma once

#include "graph/graph.h"
#include "kernels/micro/level_elementwise.h"

/* Describes an element-wise operator on levels, a QuantizeLinear or DequantizeLinear with one constant scale, or a
 * Softmax of rows that suit a chunk. It leaves out any table. It returns false for other nodes, and for one that the
 * microkernels cannot compute. */
bool tauto_describe_level_instruction(const tauto_node *node, tauto_level_instruction *instruction);
/* Says whether a QuantizeLinear alone reads Where(IsNaN(x), a number, x), and nothing else reads the test. It then
 * gives that number. PyTorch ends the Softmax of its attention in this way. */
bool tauto_quantizes_without_nan(const tauto_node *node, float *replacement);
