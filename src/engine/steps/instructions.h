/* Element-wise nodes as the instructions of an expression. */
#pragma once

#include "engine/steps/planner.h"

/* Returns false if no instruction computes the node. Otherwise its `in` are positions among the node's inputs. */
bool tauto_describe_instruction(const tauto_node *node, tauto_instruction *instruction);

/* Returns the shape in which the input of such a node at `position` broadcasts to its result. */
tauto_tensor tauto_operand_shape(const tauto_node *node, int position);
/* Says whether a node, which may be NULL, is a Softmax along the last axis. */
bool tauto_is_softmax_of_rows(const tauto_node *node);
