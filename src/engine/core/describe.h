/* What a node means in the kernels' terms. Preparation and planning both ask here, so they cannot disagree. */
#pragma once

#include "graph/graph.h"
#include "kernels/recurrent/recurrent.h"

/* Says whether the node's first output is float32. */
static inline bool tauto_is_float32(const tauto_node *node) { return node->out[0]->type.dtype == TAUTO_FLOAT32; }

/* Returns the microkernels that multiply by the node's weights, which decide the type that those are packed in; or NULL
 * if its products are left to the reference. */
const tauto_gemm_microkernels *tauto_gemm_microkernels_for(const tauto_isa *isa, const tauto_node *node);

/* Returns what a float32 node computes of its first input, if all its others are constant scalars and there is a
 * microkernel for it. Otherwise the kind is TAUTO_NO_FUNCTION. */
tauto_function tauto_describe_function(const tauto_node *node);

/* Fills in all but the time steps and the batch, or returns false if the recurrent kernel cannot compute the node. */
bool tauto_describe_recurrence(const tauto_node *node, tauto_recurrence *recurrence);

/* Says whether a recurrent node's first input is already multiplied by its weights W. */
bool tauto_is_projected(const tauto_node *node);

/* Returns a mask of the axes from `first` up to `end`. */
static inline unsigned tauto_axes_between(int first, int end) { return (1U << end) - (1U << first); }

/* Returns a mask of the neighbouring axes that share their statistics in a layer, RMS, instance or group normalisation,
 * apart from a group's channels. It is 0 for any other node, and for one that has no kernel. */
unsigned tauto_normalized_axes(const tauto_node *node);
/* Returns the position of such a node's scale among its inputs. The bias follows it. */
int tauto_first_norm_factor(const tauto_node *node);
