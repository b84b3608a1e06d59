/* The linear layers whose sums the rules of this folder may rearrange. */
#pragma once

#include "passes/analysis/linear.h"

/* Whether `y` is the result, with its bias, of an ungrouped float32 layer that has its channels last and its weights to
 * itself. */
bool tauto_is_plain_layer(const tauto_value *y, tauto_linear *layer);
/* Whether its weights are trained ones of ordinary size, so that no model can rely on how their sums round. This reads
 * them all, so ask it last. */
bool tauto_may_rearrange(const tauto_linear *layer);
/* Whether the layer maps each pixel or row to one, by itself. */
bool tauto_is_pointwise(const tauto_linear *layer);

/* The axes of the weights that count the channels of the layer's input and of its output. */
int tauto_input_axis(const tauto_linear *layer);
static inline int tauto_output_axis(const tauto_linear *layer) { return !tauto_input_axis(layer); }
/* The channels of its input. */
static inline int64_t tauto_input_channels(const tauto_linear *layer) {
  return layer->weights->constant->dims[tauto_input_axis(layer)];
}
