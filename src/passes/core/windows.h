/* What the passes share about convolutions and pools. */
#pragma once

#include "ops/ops.h"

/* Builds such a node again, quantised or not, under its own names. It gets another window, another input and, unless it
 * is a pool, other weights. */
tauto_value *tauto_emit_window(tauto_builder *b, const tauto_node *node, const tauto_window *window, tauto_value *x,
                               tauto_value *weights);
