/* The operators that work along axes, for a target that has them only in their plainest form. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Gives the axes of a reduction, for a target that takes none to mean none. It gives NULL if the node changes nothing.
 */
tauto_value *tauto_emit_listed_axes(tauto_builder *b, const tauto_node *node);
/* Builds a Softmax or LogSoftmax from reductions, which takes no transposes along any axis. */
tauto_value *tauto_emit_softmax_by_sums(tauto_builder *b, const tauto_node *node);

/* These two return NULL, having built nothing, for a node that is plain already. */

/* Builds an ArgMax or ArgMin from one that drops its axis and takes the first of equal elements. */
tauto_value *tauto_emit_plain_arg_extreme(tauto_builder *b, const tauto_node *node);
/* Builds a TopK from one that takes the largest elements along the last axis. */
tauto_value *tauto_emit_plain_top_k(tauto_builder *b, const tauto_node *node, tauto_value **results);
