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

bool tauto_is_uniform(const tauto_tensor *list) {
  for (int64_t i = 1; i < list->count; i++)
    if (tauto_get_real(list, i) != tauto_get_real(list, 0)) return false;
  return true;
}

static bool is_list_along(const tauto_value *list, const tauto_type *x, int axis) {
  return list->constant && list->type.rank == 1 && list->constant->count > 1 &&
         tauto_dim_is(x->dims[axis], list->constant->count);
}

bool tauto_has_channel_scales(const tauto_node *node, const tauto_op *op, int axis, tauto_quantization *grid) {
  if (!node || node->op != op || !tauto_pairs_float32_with_8_bits(node)) return false;
  const tauto_type *x = &node->in[0]->type;
  const tauto_value *scales = node->in[TAUTO_PAIR_SCALE], *zeros = tauto_node_input(node, TAUTO_PAIR_ZERO);
  int64_t own = ((const tauto_axis_attrs *)node->attrs)->axis;
  if (axis >= x->rank || (own != axis && own != axis - x->rank) || !is_list_along(scales, x, axis) ||
      (zeros && !(is_list_along(zeros, x, axis) && tauto_is_uniform(zeros->constant))))
    return false;
  for (int64_t i = 0; i < scales->constant->count; i++)
    if (!tauto_is_usual_scale(tauto_get_real(scales->constant, i))) return false;
  *grid = (tauto_quantization){.scale = 1, .zero = zeros ? tauto_get_int(zeros->constant, 0) : 0};
  return scales->type.dtype == TAUTO_FLOAT32;
}
