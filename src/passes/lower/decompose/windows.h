/* Convolutions and pools of any geometry, from the plain channels-last ones that every target has. */
#pragma once

#include "ops/core/window.h"
#include "passes/lower/decompose/decomposition.h"

/* Builds a node like this one, which may be quantised, with another window, input and weights. */
tauto_value *tauto_emit_window_like(tauto_builder *b, const tauto_node *node, const tauto_window *w, tauto_value *x,
                                    tauto_value *weights);
/* Says whether a forward window that has no pads but those of `rule` meets the same elements as the node's. */
bool tauto_window_is_placed_like(tauto_symbols *symbols, const tauto_node *node, tauto_pad_rule rule);
/* Gives the shape of the result of a channels-last transposed convolution. `w` is its window, with explicit pads. */
tauto_value *tauto_emit_transposed_conv_shape(tauto_builder *b, const tauto_node *node, const tauto_window *w);

/* Builds the node on an input of known rank with its channels last, over two or three axes, and with no dilation of a
 * kernel of one. It returns NULL if the node is like that already, which all those below need it to be. */
tauto_value *tauto_emit_canonical_window(tauto_builder *b, const tauto_node *node);

/* Each of these removes one feature from a node that has no bias. */

/* Pads the input first, so that the window needs no padding. */
tauto_value *tauto_emit_pad_then_window(tauto_builder *b, const tauto_node *node);
/* Applies the window at every position, and keeps some with a Slice. */
tauto_value *tauto_emit_window_then_subsample(tauto_builder *b, const tauto_node *node);
/* Applies the window without dilation, to the elements of each phase as a sample of their own. */
tauto_value *tauto_emit_window_by_space_to_batch(tauto_builder *b, const tauto_node *node);
/* Builds a convolution for each group. */
tauto_value *tauto_emit_conv_by_groups(tauto_builder *b, const tauto_node *node);
/* Builds a transposed convolution whole, and then crops or pads it. */
tauto_value *tauto_emit_transposed_conv_then_crop(tauto_builder *b, const tauto_node *node);
/* Builds a transposed convolution as an ordinary one, with zeros between the elements of its input. If its padding is
 * explicit, it may have any layout, rank and bias. */
tauto_value *tauto_emit_transposed_conv_as_conv(tauto_builder *b, const tauto_node *node);

/* Builds the indices of a MaxPool, in any layout, by comparing a slice for each tap. */
tauto_value *tauto_decompose_max_pool_indices(tauto_builder *b, const tauto_node *node, tauto_value **results);
