/* Dynamic sizes without a Shape operator.
 *
 * A functional model cannot ask a tensor for its sizes, and keras.ops take shapes only as constants. So a dynamic size
 * travels as a ruler, which is a vector of ones of that length. Its sum is the size, and its running sum counts the
 * positions. A ruler is cut from an earlier tensor with such an axis, or put together from several of those. Its length
 * never depends on data, so JAX can compile it. */
#pragma once

#include "formats/keras/write/core/written.h"

/* Builds the int32 ruler of a size. It gives NULL, without a failure, if the tensors so far do not tell that size. */
tauto_value *tauto_keras_ruler(tauto_builder *b, tauto_dim size);
/* Does the same, but falls back on `length`, which is an integer scalar of the size that is computed when the model
 * runs. JAX can run such a ruler, but not compile it. A negative length counts as 0. */
tauto_value *tauto_keras_ruler_or_count(tauto_builder *b, tauto_dim size, tauto_value *length);
/* Builds the length of a ruler as an int32 scalar. */
tauto_value *tauto_keras_length_of(tauto_builder *b, tauto_value *ruler);
/* Builds the int32 vector 0, 1, 2... that is as long as a ruler. */
tauto_value *tauto_keras_positions_on(tauto_builder *b, tauto_value *ruler);

/* Gives the type of the result of a node that reshapes. In the graph a computed size has a symbol of its own if it
 * might be a 0, which copies another size. Here it is taken as it stands if only an empty input can make it 0. */
tauto_type tauto_keras_reshaped_type(tauto_symbols *symbols, const tauto_node *node);
