/* What the passes share about element-wise nodes. */
#pragma once

#include "ops/ops.h"

/* The most inputs that such a node has for the rules that rebuild it. */
enum { TAUTO_MOST_OPERANDS = 3 };

/* Whether `node`, which may be NULL, is element-wise and has no more inputs than that. */
bool tauto_is_elementwise(const tauto_node *node);
/* Whether it is such a node, and all its inputs but the first are scalars. */
bool tauto_is_activation(const tauto_node *node);
/* Builds such a node again, with another operand at one position. */
tauto_value *tauto_emit_with_operand(tauto_builder *b, const tauto_node *node, int position, tauto_value *operand);
/* The value that `y` is the square of, or NULL. */
const tauto_value *tauto_squared_operand(const tauto_value *y);
