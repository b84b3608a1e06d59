#include "passes/algebra/layers.h"

#include <math.h>
#include "passes/analysis/rounding.h"

/* Products of two such weights, and their sums, are far from overflow and underflow. NaN fails too. */
static bool has_ordinary_size(const tauto_tensor *weights) {
  const float least_peak = 0x1p-20F, most = 0x1p20F, *data = weights->data;
  int outside = 0, significant = 0;
  for (int64_t i = 0; i < weights->count; i++) {
    float size = fabsf(data[i]);
    outside |= !(size <= most);
    significant |= size >= least_peak;
  }
  return significant && !outside;
}

bool tauto_is_plain_layer(const tauto_value *y, tauto_linear *layer) {
  if (y->type.dtype != TAUTO_FLOAT32 || !tauto_linear_of(y, layer) || layer->channel_axis != y->type.rank - 1 ||
      layer->node->op == &tauto_op_conv_transpose || !tauto_only_reader(layer->weights) ||
      (layer->node->op == &tauto_op_conv && ((const tauto_window *)layer->node->attrs)->groups != 1))
    return false;
  const tauto_node *reader = tauto_only_reader(y);
  tauto_linear whole;
  return !reader || reader->op != &tauto_op_add || !tauto_linear_of(reader->out[0], &whole) ||
         whole.node != layer->node;
}

bool tauto_may_rearrange(const tauto_linear *layer) {
  return tauto_is_trained(layer) && has_ordinary_size(layer->weights->constant);
}

bool tauto_is_pointwise(const tauto_linear *layer) {
  if (layer->node->op != &tauto_op_conv) return true;
  const tauto_window *window = layer->node->attrs;
  for (int axis = 0; axis < window->rank; axis++)
    if (window->kernel[axis] != 1 || window->stride[axis] != 1 || window->begin[axis] || window->end[axis])
      return false;
  return true;
}

int tauto_input_axis(const tauto_linear *layer) { return layer->node->op == &tauto_op_conv || layer->flipped; }
