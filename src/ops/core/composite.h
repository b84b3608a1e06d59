/* Composite operators: large ones, such as Attention, that are defined by their decomposition into other operators.
 *
 * Readers emit them whole, and the passes carry them along. Each consumer of a graph begins by decomposing those that
 * it lacks, so one that gains a kernel or a written form only has to say so. */
#pragma once

#include "ops/core/builder.h"

/* Whether a consumer takes this node of a composite operator whole. */
typedef bool tauto_composite_test(const tauto_node *node, const void *context);

/* Replaces the composite nodes that fail the test by their decompositions, in bodies too. `keeps` is NULL for a
 * consumer that takes none. After a failure the graph is good only for freeing. */
tauto_status tauto_decompose_composites(tauto_graph *graph, tauto_composite_test *keeps, const void *context);

/* The same for a consumer that must not edit the graph: gives a decomposed copy, or NULL if there is nothing to
 * decompose. The caller frees it, after a failure too. */
tauto_status tauto_copy_decomposed(const tauto_graph *graph, tauto_composite_test *keeps, tauto_graph **copy);

/* The `reference` of a composite operator. It evaluates the decomposition, and so rounds wherever that does. */
tauto_status tauto_reference_composite(const tauto_call *call);
