/* Weights that unlike layers share, such as a table of embeddings that also makes the logits. */
#pragma once

#include "graph/graph.h"

/* Keras shares only whole layers. So where the readers of a layer's weights could not be calls of one layer, this puts
 * a tauto_keras_shared_weight between them and the constant. The readers then become operations on one parameter. */
tauto_status tauto_keras_pin_shared_weights(tauto_graph *graph);
