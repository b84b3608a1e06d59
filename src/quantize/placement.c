/* A runtime fuses DequantizeLinear, a node and QuantizeLinear into one kernel, if nothing else reads what lies between
 * them. It takes a Relu or Clip along, whose work the QuantizeLinear does anyway. What follows the last layer stays in
 * float, since rounding there would cost accuracy and feed no integer kernel. */
#include "quantize/placement.h"

#include <math.h>

#include "quantize/activation.h"

bool tauto_only_selects(const tauto_node *node) {
  const tauto_op *op = node->op;
  if (!node->in_count || !node->in[0] || node->in[0]->type.dtype != TAUTO_FLOAT32) return false;
  if (op == &tauto_op_resize) {
    const tauto_resize_attrs *attrs = node->attrs;
    return attrs->mode == TAUTO_NEAREST && attrs->coordinate_transformation_mode != TAUTO_CROP_AND_RESIZE;
  }
  const tauto_value *filler = op == &tauto_op_pad ? tauto_node_input(node, 2) : NULL;
  double number;
  if (filler) return tauto_scalar_of(filler, &number) && number == 0;
  return op == &tauto_op_max_pool || op->traits & TAUTO_OP_MOVES_DATA;
}

bool tauto_clamps(const tauto_node *node, tauto_bounds *bounds) {
  if (!node || (node->op != &tauto_op_relu && node->op != &tauto_op_clip)) return false;
  const tauto_value *least = tauto_node_input(node, 1), *most = tauto_node_input(node, 2);
  *bounds = (tauto_bounds){.low = node->op == &tauto_op_relu ? 0 : -INFINITY, .high = INFINITY};
  return (!least || tauto_scalar_of(least, &bounds->low)) && (!most || tauto_scalar_of(most, &bounds->high)) &&
         bounds->low <= 0 && bounds->high > 0;
}

/* These have integer kernels that rescale their result. */
static bool computes_in_integers(const tauto_node *node) {
  const tauto_op *op = node->op;
  return op == &tauto_op_add || op == &tauto_op_mul || op == &tauto_op_average_pool || op == &tauto_op_reduce_mean ||
         op == &tauto_op_resize;
}

static int operand_count(const tauto_node *node) {
  return node->op == &tauto_op_concat || node->op->traits & TAUTO_OP_ELEMENTWISE ? node->in_count : 1;
}

static bool all_rounded(const tauto_network *network, const tauto_node *node, const tauto_treatment *treatments) {
  for (int i = 0; i < operand_count(node); i++)
    if (!treatments[node->in[i]->id].rounded || network->apart[node->in[i]->id]) return false;
  return true;
}

static bool is_computed(const tauto_value *value) { return !value->from_constants && !value->constant; }

static bool has_computed_operands(const tauto_node *node) {
  for (int i = 0; i < operand_count(node); i++)
    if (!is_computed(node->in[i])) return false;
  return true;
}

/* Whether the node's operands can be rounded in place of its result, at no cost to any other reader. */
static bool can_round_before(const tauto_node *node) {
  /* A Gather or Slice may keep little of a large tensor. */
  if (!tauto_only_selects(node) || node->out_count > 1 || node->op == &tauto_op_gather || node->op == &tauto_op_slice)
    return false;
  return has_computed_operands(node);
}

static void round_operands(const tauto_network *network, const tauto_node *node, tauto_treatment *treatments) {
  const tauto_layer *layer = tauto_layer_at(network, node);
  if (layer && !layer->in_float) {
    for (int i = 0; i < (layer->weights ? 1 : 2); i++) treatments[node->in[i]->id].rounded = true;
  } else if (treatments[node->out[0]->id].rounded && !network->apart[node->out[0]->id] && can_round_before(node)) {
    for (int i = 0; i < operand_count(node); i++)
      treatments[node->in[i]->id].rounded |= tauto_only_reader(node->in[i]) == node && !network->apart[node->in[i]->id];
  }
}

/* Rounds a result, or what the clamp that alone reads it makes of it. */
static void round_result(const tauto_network *network, const tauto_value *result, tauto_treatment *treatments) {
  const tauto_node *reader = tauto_only_reader(result);
  const tauto_value *last = tauto_clamps(reader, &(tauto_bounds){0}) ? reader->out[0] : result;
  if (network->apart[last->id]) return;
  treatments[result->id].in_integer = true;
  treatments[last->id] = (tauto_treatment){.rounded = true, .in_integer = true};
}

static void follow_operands(const tauto_network *network, const tauto_node *node, tauto_treatment *treatments) {
  const tauto_layer *layer = tauto_layer_at(network, node);
  const tauto_value *y = node->out[0];
  if (layer) {
    /* Runtimes have matrix products that give floats, but no such convolution. */
    treatments[y->id].in_integer = !layer->in_float && !network->apart[y->id];
    if (!layer->in_float && tauto_is_convolution(node->op) && network->feeds_layer[y->id])
      round_result(network, y, treatments);
  } else if (tauto_only_selects(node) && all_rounded(network, node, treatments)) {
    if (node->op == &tauto_op_concat && network->feeds_layer[y->id] && !treatments[y->id].rounded) {
      round_result(network, y, treatments);
      return;
    }
    for (int i = 0; i < node->out_count; i++)
      if (network->feeds_layer[node->out[i]->id] && !network->apart[node->out[i]->id])
        treatments[node->out[i]->id] = (tauto_treatment){.rounded = true, .in_integer = true};
  } else if (computes_in_integers(node) && network->feeds_layer[y->id] && all_rounded(network, node, treatments)) {
    round_result(network, y, treatments);
  }
}

/* An activation of a rounded tensor is a table, so rounding its result lets integer nodes go on from there. */
static void follow_activation(const tauto_network *network, const tauto_value *x, tauto_treatment *treatments) {
  if (!treatments[x->id].rounded || !treatments[x->id].in_integer) return;
  const tauto_value *y = tauto_activation_after(x).result;
  if (!network->feeds_layer[y->id] || network->apart[y->id]) return;
  TAUTO_EACH_USE(use, y)
    if (use->node->op && (computes_in_integers(use->node) || tauto_only_selects(use->node)) &&
        has_computed_operands(use->node))
      treatments[y->id] = (tauto_treatment){.rounded = true, .in_integer = true};
}

/* ---- For a target without float kernels ---- */

static bool takes_in_clamp(const tauto_op *op) {
  return op == &tauto_op_add || op == &tauto_op_sub || op == &tauto_op_mul || op == &tauto_op_div;
}

bool tauto_reads_rounded_constants(const tauto_node *node) {
  return takes_in_clamp(node->op) || node->op == &tauto_op_prelu || node->op == &tauto_op_gather;
}

static bool is_float_tensor(const tauto_value *value) {
  return value->type.dtype == TAUTO_FLOAT32 && !value->type.containers;
}

/* Whether the value lies between a node and the bias or the clamp which that node's kernel takes in. */
static bool lies_within_kernel(const tauto_network *network, const tauto_value *value) {
  const tauto_layer *layer = network->layer_of[value->id];
  if (layer && layer->result != value) return true;
  return (layer || takes_in_clamp(value->producer->op)) && tauto_clamps(tauto_only_reader(value), &(tauto_bounds){0});
}

static void round_everything(const tauto_network *network, tauto_treatment *treatments) {
  for (size_t i = 0; i < network->graph->inputs.count; i++) {
    const tauto_value *x = network->graph->inputs.items[i];
    if (is_float_tensor(x)) treatments[x->id] = (tauto_treatment){.rounded = true, .in_integer = true};
  }
  TAUTO_EACH_NODE(node, network->graph) {
    if (tauto_layer_at(network, node)) round_operands(network, node, treatments); /* even if they come from constants */
    for (int i = 0; i < node->out_count; i++)
      if (is_float_tensor(node->out[i]) && is_computed(node->out[i]))
        treatments[node->out[i]->id] =
            (tauto_treatment){.rounded = !lies_within_kernel(network, node->out[i]), .in_integer = true};
    for (int i = 0; i < node->in_count && tauto_reads_rounded_constants(node) && !network->layer_of[node->out[0]->id];
         i++)
      treatments[node->in[i]->id].rounded |= node->in[i]->constant && is_float_tensor(node->in[i]);
  }
}

static bool has_float_layer(const tauto_network *network) {
  for (size_t i = 0; i < network->layers.count; i++)
    if (network->layers.items[i].in_float) return true;
  return false;
}

/* TFLite's kernels of these functions have one grid for their results. */
static bool has_fixed_levels(const tauto_network *network, const tauto_value *value) {
  const tauto_op *op = network->all_integer && value->producer ? value->producer->op : NULL;
  return op == &tauto_op_sigmoid || op == &tauto_op_softmax || op == &tauto_op_tanh;
}

/* And these cannot rescale. */
static bool keeps_levels(const tauto_network *network, const tauto_node *node) {
  return network->all_integer && (node->op == &tauto_op_average_pool || node->op == &tauto_op_resize);
}

/* ---- Treatments and quantisers ---- */

void tauto_place_roundings(const tauto_network *network, tauto_treatment *treatments) {
  memset(treatments, 0, network->graph->values.count * sizeof *treatments);
  if (network->all_integer && !has_float_layer(network)) {
    round_everything(network, treatments);
    return;
  }
  for (size_t at = network->nodes.count; at-- > 0;) round_operands(network, network->nodes.items[at], treatments);
  TAUTO_EACH_NODE(node, network->graph) {
    follow_operands(network, node, treatments);
    for (int i = 0; i < node->out_count; i++) follow_activation(network, node->out[i], treatments);
  }
}

void tauto_set_range(tauto_quantizer *quantizer, double low, double high) {
  const double least_scale = 0x1p-60;
  /* A tensor that was always zero may be anything for other inputs. */
  double scale = high > low ? fmax((high - low) / UINT8_MAX, least_scale) : 1.0 / UINT8_MAX;
  quantizer->scale = (float)scale;
  quantizer->zero_point = (int)nearbyint(-low / scale);
}

static void find_bounds(const tauto_graph *graph, tauto_bounds *bounds) {
  for (size_t id = 0; id < graph->values.count; id++) bounds[id] = (tauto_bounds){.low = -INFINITY, .high = INFINITY};
  TAUTO_EACH_NODE(node, graph) {
    tauto_bounds own = {0};
    if (tauto_only_selects(node)) {
      for (int i = 0; i < operand_count(node); i++)
        own = (tauto_bounds){.low = fmin(own.low, bounds[node->in[i]->id].low),
                             .high = fmax(own.high, bounds[node->in[i]->id].high)};
    } else if (!tauto_clamps(node, &own)) {
      continue;
    }
    for (int i = 0; i < node->out_count; i++) bounds[node->out[i]->id] = own;
  }
}

static tauto_quantizer *quantizer_for(tauto_quantizers *quantizers, const tauto_value *value) {
  tauto_quantizer **own = &quantizers->of_value[value->id];
  if (!*own) *(*own = &quantizers->items[quantizers->count++]) = (tauto_quantizer){.source = value};
  return *own;
}

/* Whether the value has to share the levels of a tensor that others read too, and from which it was selected. */
static bool follows_its_origin(const tauto_network *network, const tauto_value *value,
                               const tauto_treatment *treatments) {
  for (const tauto_node *node; (node = value->producer) && node->op != &tauto_op_concat; value = node->in[0]) {
    if (!(tauto_only_selects(node) || keeps_levels(network, node)) || !treatments[node->in[0]->id].rounded ||
        !is_computed(node->in[0]))
      return false;
    if (!can_round_before(node) || tauto_only_reader(node->in[0]) != node || has_fixed_levels(network, node->in[0]))
      return true;
  }
  return false;
}

/* A tensor that only a selection reads takes the levels that suit what is selected, unless they could pass
 * its bounds. */
static void share_backwards(const tauto_network *network, const tauto_node *node, const tauto_treatment *treatments,
                            tauto_quantizers *quantizers) {
  const tauto_value *y = node->out[0];
  if (!treatments[y->id].rounded || !can_round_before(node) || follows_its_origin(network, y, treatments)) return;
  for (int i = 0; i < operand_count(node); i++) {
    const tauto_value *x = node->in[i];
    tauto_bounds own = quantizers->bounds[x->id], whole = quantizers->bounds[y->id];
    if (own.low == whole.low && own.high == whole.high && treatments[x->id].rounded && tauto_only_reader(x) == node &&
        !has_fixed_levels(network, x) && !follows_its_origin(network, x, treatments))
      quantizers->of_value[x->id] = quantizer_for(quantizers, y);
  }
}

static void share_forwards(const tauto_network *network, const tauto_value *value, const tauto_treatment *treatments,
                           tauto_quantizers *quantizers) {
  if (!treatments[value->id].rounded) return;
  quantizers->of_value[value->id] = follows_its_origin(network, value, treatments)
                                        ? quantizers->of_value[value->producer->in[0]->id]
                                        : quantizer_for(quantizers, value);
  if (!has_fixed_levels(network, value)) return;
  bool is_signed = value->producer->op == &tauto_op_tanh;
  *quantizers->of_value[value->id] = (tauto_quantizer){
      .source = value, .scale = is_signed ? 0x1p-7F : 0x1p-8F, .zero_point = is_signed ? -INT8_MIN : 0, .fixed = true};
}

tauto_status tauto_find_quantizers(tauto_network *network, tauto_quantizers *quantizers) {
  tauto_treatment *treatments = tauto_table_of_values(network, &network->arena, sizeof *treatments);
  quantizers->items = tauto_table_of_values(network, &network->arena, sizeof *quantizers->items);
  quantizers->of_value = tauto_table_of_values(network, &network->arena, sizeof *quantizers->of_value);
  quantizers->bounds = tauto_table_of_values(network, &network->arena, sizeof *quantizers->bounds);
  TAUTO_NEED_MEMORY(treatments && quantizers->items && quantizers->of_value && quantizers->bounds);
  find_bounds(network->graph, quantizers->bounds);
  tauto_place_roundings(network, treatments);
  const tauto_graph *graph = network->graph;
  for (size_t at = network->nodes.count; at-- > 0;)
    share_backwards(network, network->nodes.items[at], treatments, quantizers);
  for (size_t i = 0; i < graph->inputs.count; i++)
    share_forwards(network, graph->inputs.items[i], treatments, quantizers);
  TAUTO_EACH_NODE(node, graph)
    for (int i = 0; i < node->out_count; i++) share_forwards(network, node->out[i], treatments, quantizers);
  return TAUTO_OK;
}
