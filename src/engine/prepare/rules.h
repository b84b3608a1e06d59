/* The rewrites that put nodes into the form that their kernels take, before any size is known. */
#pragma once

#include "passes/core/rule.h"

/* Takes the scale and the bias out of a normalisation, as nodes of their own. One that has no kernel is decomposed. */
tauto_value *tauto_split_norm(tauto_rewrite *rewrite, const tauto_node *node);
/* Replaces a Transpose, an instance or group normalisation and the Transpose back, which is the node, by the
 * normalisation alone. Its kernel takes either layout. */
tauto_value *tauto_normalize_channels_first(tauto_rewrite *rewrite, const tauto_node *node);
/* Turns a MatMul of one-hot rows into a Gather, which is exact. */
tauto_value *tauto_look_up_rows(tauto_rewrite *rewrite, const tauto_node *node);
/* Gives a recurrent node the products of its inputs, from one MatMul over all time steps. */
tauto_value *tauto_project_inputs(tauto_rewrite *rewrite, const tauto_node *node);
