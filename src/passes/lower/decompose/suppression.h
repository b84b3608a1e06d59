/* NonMaxSuppression for a target that takes one row of scores at a time, which is one class of one sample. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Says whether the node is sure to have just one row. */
bool tauto_suppresses_one_row(const tauto_node *node);
/* Builds the node as a Loop over nodes that have one. */
tauto_value *tauto_emit_suppression_by_rows(tauto_builder *b, const tauto_node *node);

/* The inputs for one row. The boxes are their corners, and the last three are scalars. All but `most` are float32. */
typedef struct {
  tauto_value *boxes, *scores, *most, *overlap, *least_score;
} tauto_suppression_row;
tauto_suppression_row tauto_emit_suppression_row(tauto_builder *b, const tauto_node *node);
/* Gives the result of a node with one row, from the positions of the boxes that it keeps. */
tauto_value *tauto_emit_kept_boxes(tauto_builder *b, tauto_value *positions);
