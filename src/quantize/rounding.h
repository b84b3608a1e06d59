/* Rounding a layer's weights to int8. */
#pragma once

#include "quantize/placement.h"

/* What a layer of the float network reads for each of some samples, and the quantiser that is to round it. */
typedef struct tauto_layer_inputs {
  const tauto_tensor *tensors;
  size_t count;
  tauto_gains gains; /* which come before the quantiser */
  const tauto_quantizer *quantizer;
} tauto_layer_inputs;

/* Takes each weight to the nearest level, and leaves the bias alone. `quantizer` is the input's, or NULL. */
tauto_status tauto_round_to_nearest(tauto_layer *layer, const tauto_quantizer *quantizer);
/* Chooses the levels and the bias by the error that they make in the layer's results. */
tauto_status tauto_round_by_error(tauto_layer *layer, const tauto_layer_inputs *inputs, tauto_threads *threads);
/* The energy of the weights' rounding errors, as a share of the weights' own. */
double tauto_weight_noise(const tauto_layer *layer);
