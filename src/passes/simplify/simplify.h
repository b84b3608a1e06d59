/* Rewrites that take work out of a graph. */
#pragma once

#include "passes/core/rule.h"

/* fold.c: computes constants, and the shape arithmetic that is the same for every input. */
extern const tauto_rule tauto_fold_rules[];
/* Evaluates a node whose outputs have fixed types and whose inputs are constants, or are read only for their shape. */
tauto_value *tauto_fold_node(tauto_rewrite *rewrite, const tauto_node *node);
/* The same as a rule, for a node of constants whose outputs are not much larger than those. */
tauto_value *tauto_fold_if_constant(tauto_rewrite *rewrite, const tauto_node *node);
/* The constant that a node of constants with one output gives, which a rule has just built and needs at once. */
tauto_value *tauto_evaluated(tauto_builder *b, tauto_value *value);
/* For the engine: computes larger constants, such as attention's position biases. */
extern const tauto_rule tauto_table_rules[];

/* broadcasts.c, for the engine: drops an Expand, Where or Resize that has no effect on the result. */
extern const tauto_rule tauto_broadcast_rules[];
/* redundant_nodes.c: removes what changes nothing, and merges runs of transposes and reshapes. */
extern const tauto_rule tauto_redundant_node_rules[];
/* flattened_rows.c: drops the reshapes around a dense layer or a LayerNormalization. */
extern const tauto_rule tauto_row_rules[];
/* control_flow.c: removes branches on constants, and what If and Loop pass in or out for nothing. */
extern const tauto_rule tauto_flow_rules[];
/* Also there, for a target without sequences: makes a scan output of one that a Loop fills only to have it joined. */
extern const tauto_rule tauto_scan_rules[];
/* sequences.c: replaces a sequence whose items are known by those items. */
extern const tauto_rule tauto_sequence_rules[];
/* check_indices.c: changes nothing, but refuses constant indices that are out of range. */
extern const tauto_rule tauto_index_rules[];

/* duplicates.c: lets one node or constant serve for all that are equal to it. This is exact. */
tauto_status tauto_share_duplicates(tauto_graph *graph);
/* The same for a model that will be trained further, in which arrays of floats that are equal now may come to differ.
 */
tauto_status tauto_share_all_but_weights(tauto_graph *graph);
