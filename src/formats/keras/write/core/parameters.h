/* Arrays that belong to no layer, such as a class token or a table of positions.
 *
 * Keras has no layer that only holds an array. So an Embedding of one row holds it, and looks that row up with a zero
 * which is made from the model's first input. The array then lies among the weights, and can be trained. */
#pragma once

#include "formats/keras/write/core/written.h"

/* Passes a constant on and keeps it from being folded, so that its readers go on sharing it. */
extern const tauto_op tauto_keras_shared_weight;

/* Builds a scalar that is false, and that Keras takes for a function of `x`. */
tauto_value *tauto_keras_always_false(tauto_builder *b, tauto_value *x);
/* Builds a tensor of the model with the elements of a constant. Only floats can be trainable. */
tauto_value *tauto_keras_parameter(tauto_builder *b, tauto_value *constant, bool trainable);

/* Tells whether a value, which may be NULL, is a constant that seems to come from training. A few numbers do not, nor
 * do masks and grids, whose numbers are round or huge. */
bool tauto_keras_seems_trained(const tauto_value *value);
