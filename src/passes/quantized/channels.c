#include "passes/quantized/channels.h"

#include "passes/analysis/linear.h"

int tauto_product_axis(const tauto_node *product) {
  return product->op->traits & TAUTO_OP_WINDOW ? tauto_window_channel_axis(product) : product->out[0]->type.rank - 1;
}

int64_t tauto_product_channels(const tauto_node *product) {
  const tauto_type *y = &product->out[0]->type;
  if (y->rank < 2) return 0;
  tauto_dim channels = y->dims[tauto_product_axis(product)];
  return tauto_dim_is_fixed(channels) ? channels.constant : 0;
}

bool tauto_is_stored_number(const tauto_value *value) {
  const tauto_node *node = tauto_producer_if(value, &tauto_op_dequantize_linear);
  for (int i = 0; node && i < node->in_count; i++)
    if (node->in[i] && !node->in[i]->constant) return false;
  return node || value->constant;
}

bool tauto_runs_along_channels(const tauto_value *value, const tauto_node *product) {
  return tauto_is_stored_number(value) && tauto_is_per_channel(value->constant ? value : value->producer->in[0],
                                                               &product->out[0]->type, tauto_product_axis(product));
}

double tauto_number_for_channel(const tauto_value *value, int64_t channel) {
  if (value->constant) return tauto_channel_value(value, channel);
  const tauto_node *node = value->producer;
  const tauto_value *zero = tauto_node_input(node, TAUTO_PAIR_ZERO);
  return (tauto_channel_value(node->in[0], channel) - (zero ? tauto_channel_value(zero, channel) : 0)) *
         tauto_channel_value(node->in[TAUTO_PAIR_SCALE], channel);
}

double tauto_weight_scale(const tauto_quantized_attrs *attrs, const tauto_value *scales, int64_t channel) {
  return scales ? tauto_get_real(scales->constant, channel % scales->constant->count) : attrs->other.scale;
}
