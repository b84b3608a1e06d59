#include "passes/quantized/pairs.h"

#include <math.h>

bool tauto_grid_from(const tauto_value *scale, const tauto_value *zero, tauto_quantization *grid) {
  double origin = 0;
  if (!tauto_scalar_of(scale, &grid->scale) || (zero && !tauto_scalar_of(zero, &origin))) return false;
  grid->zero = (int64_t)fmax(fmin(origin, INT32_MAX), INT32_MIN);
  return scale->type.dtype == TAUTO_FLOAT32 && tauto_is_usual_scale(grid->scale);
}

bool tauto_pairs_float32_with_8_bits(const tauto_node *node) {
  bool quantizes = node->op == &tauto_op_quantize_linear;
  const tauto_value *real = quantizes ? node->in[0] : node->out[0], *levels = quantizes ? node->out[0] : node->in[0];
  return real->type.dtype == TAUTO_FLOAT32 && tauto_is_8_bit(levels);
}

bool tauto_is_plain(const tauto_node *node, const tauto_op *op, tauto_quantization *grid) {
  return node && node->op == op && tauto_pairs_float32_with_8_bits(node) &&
         tauto_grid_from(node->in[TAUTO_PAIR_SCALE], tauto_node_input(node, TAUTO_PAIR_ZERO), grid);
}

bool tauto_levels_behind(const tauto_value *real, tauto_levels *levels) {
  if (!tauto_is_plain(real->producer, &tauto_op_dequantize_linear, &levels->grid)) return false;
  levels->value = real->producer->in[0];
  return true;
}

tauto_value *tauto_emit_pair_on(tauto_builder *builder, const tauto_node *node, tauto_value *x) {
  tauto_builder b = *builder;
  tauto_builder_name_as(&b, node);
  tauto_value *y = tauto_emit_list(&b, node->op, node->attrs,
                                   VALUE_LIST(x, node->in[TAUTO_PAIR_SCALE], tauto_node_input(node, TAUTO_PAIR_ZERO)));
  builder->status = b.status;
  return y;
}

int64_t tauto_level_of(double real, tauto_quantization grid, tauto_dtype dtype) {
  double level = nearbyintf((float)real / (float)grid.scale) + (double)grid.zero;
  return (int64_t)fmin(fmax(level, (double)tauto_lowest_level(dtype)), (double)tauto_highest_level(dtype));
}

bool tauto_is_clamp(const tauto_node *node, double *low, double *high) {
  if (!node) return false;
  const tauto_value *ends[2] = {0};
  if (node->op == &tauto_op_clip) {
    ends[0] = tauto_node_input(node, 1);
    ends[1] = tauto_node_input(node, 2);
  } else if (node->op == &tauto_op_max || node->op == &tauto_op_min) {
    ends[node->op == &tauto_op_min] = node->in[1];
  } else if (node->op != &tauto_op_relu) {
    return false;
  }
  *low = node->op == &tauto_op_relu ? 0 : -INFINITY;
  *high = INFINITY;
  return (!ends[0] || tauto_scalar_of(ends[0], low)) && (!ends[1] || tauto_scalar_of(ends[1], high)) && *low <= *high &&
         tauto_keeps_shape(node);
}

tauto_value *tauto_quantized_source(const tauto_rewrite *rewrite, const tauto_node *quantizer,
                                    tauto_quantized_attrs *attrs) {
  tauto_quantization grid;
  if (!tauto_is_plain(quantizer, &tauto_op_quantize_linear, &grid)) return NULL;
  tauto_dtype to = quantizer->out[0]->type.dtype;
  *attrs = tauto_quantized_attrs_for(to, grid);
  attrs->rescale = tauto_follows_tflite(rewrite) ? TAUTO_RESCALE_TWICE : TAUTO_RESCALE_FLOAT32;
  tauto_value *y = quantizer->in[0];
  for (double low, high; tauto_only_reader(y) && tauto_is_clamp(y->producer, &low, &high); y = y->producer->in[0]) {
    int64_t lowest = tauto_clamp(tauto_level_of(low, grid, to), attrs->low, attrs->high);
    attrs->high = tauto_clamp(tauto_level_of(high, grid, to), attrs->low, attrs->high);
    attrs->low = lowest;
  }
  /* Levels cost nothing to read once more. */
  return y->producer && (tauto_only_reader(y) || y->producer->op == &tauto_op_dequantize_linear) ? y : NULL;
}

tauto_value *tauto_if_accepted(tauto_rewrite *rewrite, tauto_value *y) {
  const tauto_level_target *target = rewrite->context;
  if (!y || !target->accepts || target->accepts(y->producer)) return y;
  tauto_graph_prune(rewrite->builder.graph, y->producer);
  return NULL;
}
