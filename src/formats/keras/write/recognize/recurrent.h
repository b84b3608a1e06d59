/* Writes RNN, GRU and LSTM as Keras's layers. */
#pragma once

#include "passes/core/rule.h"

/* These put transposes around the layer, which has the batch first. A node with peepholes, a clip or functions that
 * Keras lacks is left to its decomposition. */
extern const tauto_rule tauto_keras_recurrent_rules[];
