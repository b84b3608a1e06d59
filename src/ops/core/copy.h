/* Copying nodes and graphs. The copies are typed anew, and share their constants' memory. */
#pragma once

#include "ops/core/builder.h"

/* Copies `node` of another graph, with its bodies. `copies` maps that graph's values by id, and receives the outputs.
 * Constants that it lacks are shared. */
tauto_node *tauto_copy_node(tauto_builder *builder, const tauto_node *node, tauto_value **copies);
/* Copies a body's nodes, with its captures standing for the owner's inputs. Its other inputs must be in `copies`. */
void tauto_copy_body(tauto_builder *b, const tauto_node *owner, const tauto_graph *body, tauto_value **copies);
/* What `copies` has for `value`, which may be NULL. A constant is copied when it is first asked for. */
tauto_value *tauto_copy_of(tauto_builder *builder, const tauto_value *value, tauto_value **copies);
/* Copies a graph and infers its types anew, from `input_types` unless that is NULL. Dynamic sizes get new symbols. */
tauto_status tauto_graph_copy(const tauto_graph *graph, const tauto_type *input_types, tauto_graph **copy);
