/* Lowering for a target whose operators are not the graph's.
 *
 * The driver offers each node to the target. If the target cannot express it, the driver tries in turn a decomposition
 * of decompose/catalog.h, the same operator in a wider element type, and the decomposition in the operator's record.
 * Whatever those build is folded and then offered in its turn. */
#pragma once

#include "ops/core/builder.h"
#include "passes/core/rule.h"

/* A set of element types has a bit for each. */
#define TAUTO_DTYPE_BIT(dtype) (1U << (dtype))

/* One node on its way into the target. Failures stick to `b`. */
typedef struct tauto_node_lowering {
  tauto_builder *b;
  const tauto_node *node;
  const void *context;    /* This is the target's. */
  tauto_value **results;  /* These take the outputs after the first. One that nothing reads may stay NULL. */
  unsigned wanted_dtypes; /* The target has the operator only for these types, if tauto_kernel_fits has found so. */
  int most_rank;          /* Likewise, it has the operator only up to this rank. */
} tauto_node_lowering;

/* A format that has operators of its own. */
typedef struct tauto_lowering_target {
  const char *name;   /* Messages call the target this. */
  const tauto_op *op; /* This stands for every operator of the target. Such nodes are never inferred or rewritten. */
  /* Builds the node's first result from nodes of `op`, from plainer nodes of the graph, or from both. It returns NULL,
   * having failed in nothing, to leave the node to the driver. */
  tauto_value *(*express)(tauto_node_lowering *lowering);
  const void *context;
  const tauto_rule *rules; /* These simplify what has been built, beyond folding it. They may be NULL. */
} tauto_lowering_target;

/* Says whether a kernel of the target takes the node's operands, and notes the obstacle if not. A limit of 0 is none.
 */
bool tauto_kernel_fits(tauto_node_lowering *lowering, unsigned dtypes, int most_rank);

/* Leaves only the target's nodes, in bodies too, or names everything that cannot be lowered. */
tauto_status tauto_lower(tauto_graph *graph, const tauto_lowering_target *target);
