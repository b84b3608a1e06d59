/* Computes a node for which a plan would never pay, since its sizes follow from data that changes all the time. */
#pragma once

#include "graph/graph.h"

/* Finds the type of a Slice's or a Range's output and computes it, in memory from `blob_pool`. `in` has a tensor for
 * each input. Inputs that the node cannot work with are TAUTO_BAD_INPUT. */
tauto_status tauto_evaluate_unplanned(const tauto_node *node, tauto_tensor *in, tauto_blob_pool *blob_pool,
                                      tauto_tensor *out);
