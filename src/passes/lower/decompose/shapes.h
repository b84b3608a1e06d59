/* The operators on shapes, for a target that takes their inputs more literally than ONNX does. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Gives the sizes of a type as a constant, if at most `most_open` of them have to be -1, and otherwise NULL. */
tauto_value *tauto_const_shape(tauto_builder *b, const tauto_type *type, int most_open);
/* Gives the shape of a Reshape, in which a 0 means 0 and one size may be -1. */
tauto_value *tauto_emit_literal_shape(tauto_builder *b, const tauto_node *node);
/* Gives the whole shape of the result of an Expand. */
tauto_value *tauto_emit_expanded_shape(tauto_builder *b, const tauto_node *node);
/* Builds an Unsqueeze of these axes one at a time. */
tauto_value *tauto_emit_unsqueeze_in_turn(tauto_builder *b, const tauto_node *node, tauto_ints axes);
/* Gives the size of each part of a Split. The last may be -1, for the rest. */
tauto_value *tauto_emit_split_sizes(tauto_builder *b, const tauto_node *node);

/* The inputs of a Range as scalars, with a limit that is never on the wrong side of the start. */
typedef struct {
  tauto_value *start, *limit, *step;
} tauto_range_ends;
tauto_range_ends tauto_emit_range_ends(tauto_builder *b, const tauto_node *node);

/* Reorders the last of four axes so that a DepthToSpace in the mode DCR gives what CRD would for blocks of that area.
 * A convolution before it does so at no cost. */
tauto_value *tauto_emit_block_first(tauto_builder *b, tauto_value *x, int64_t area);
