/* The activations that Keras 3 knows by name. */
#pragma once

#include "formats/keras/write/core/written.h"

/* Gives the name of an operator with these attributes, or NULL if Keras has none for it. */
const char *tauto_keras_activation_name(const tauto_op *op, const void *attrs);

/* Scales a weight of a GRU or LSTM, whose last axis holds the gates in Keras's order, so that Keras 3's hard_sigmoid
 * gives what one of this slope did. The weight may be NULL. */
tauto_value *tauto_keras_fit_gates_to_slope(tauto_builder *b, tauto_value *weight, const tauto_op *cell, float slope);
