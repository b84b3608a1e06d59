/* The values by which a change of precision is judged. */
#pragma once

#include "ops/core/op.h"

/* The ids of some values of one graph. */
typedef TAUTO_LIST(size_t) tauto_value_ids;

/* Says whether a node is one of the layers that the change rounds. */
typedef bool tauto_layer_test(const tauto_node *node, const void *context);

/* Appends the float outputs that rounding reaches. A decision, such as an ArgMax, may flip at any near tie, which says
 * nothing of the node that is to blame. So its operands are listed in place of the outputs that follow from it. */
tauto_status tauto_find_judged(const tauto_graph *graph, tauto_layer_test *is_layer, const void *context,
                               tauto_value_ids *judged);
