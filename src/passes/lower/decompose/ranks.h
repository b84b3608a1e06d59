/* Nodes of many axes, for a target whose kernels take only a few. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Gives the highest rank among a node's inputs and outputs. */
int tauto_node_rank(const tauto_node *node);
/* Builds a node from reshapes and nodes of at most `most` axes, which must be four or more. An operator that works
 * along axes gets three: those before one of its own, that axis, and those behind it. Where it does not apply it
 * returns NULL and builds nothing. */
tauto_value *tauto_emit_with_fewer_axes(tauto_builder *b, const tauto_node *node, int most, tauto_value **results);
