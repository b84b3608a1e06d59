/* A graph for one set of input sizes. */
#pragma once

#include "ops/ops.h"

/* What does not depend on the inputs' elements is folded. It starts zeroed, and is freed after a failure too. */
typedef struct tauto_sized {
  tauto_graph *graph;
  tauto_value **copies; /* of the source's values, by id */
} tauto_sized;

/* Sizes that a node cannot work with are TAUTO_BAD_MODEL. The source may be an engine's, with its weights packed. */
tauto_status tauto_sized_make(const tauto_graph *source, const tauto_type *input_types, tauto_sized *sized);
void tauto_sized_free(tauto_sized *sized);

/* Puts the node and its operator in front of a failure's message. */
tauto_status tauto_node_name_in_error(const tauto_node *node, tauto_status status);
