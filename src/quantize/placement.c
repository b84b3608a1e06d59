/* A runtime fuses DequantizeLinear, a node and QuantizeLinear into one kernel, if nothing else reads what lies between
 * them. It takes a Relu or Clip along, whose work the QuantizeLinear does anyway. What follows the last layer stays in
 * float, since rounding there would cost accuracy and feed no integer kernel. */
#include "quantize/placement.h"

#include <math.h>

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

static bool all_rounded(const tauto_node *node, const tauto_treatment *treatments) {
  for (int i = 0; i < operand_count(node); i++)
    if (!treatments[node->in[i]->id].rounded) return false;
  return true;
}

/* Whether the node's operands can be rounded in place of its result, at no cost to any other reader. */
static bool can_round_before(const tauto_node *node) {
  /* A Gather or Slice may keep little of a large tensor. */
  if (!tauto_only_selects(node) || node->out_count > 1 || node->op == &tauto_op_gather || node->op == &tauto_op_slice)
    return false;
  for (int i = 0; i < operand_count(node); i++)
    if (node->in[i]->from_constants || node->in[i]->constant) return false;
  return true;
}

static void round_operands(const tauto_network *network, const tauto_node *node, tauto_treatment *treatments) {
  const tauto_layer *layer = tauto_layer_at(network, node);
  if (layer && !layer->in_float) {
    for (int i = 0; i < (layer->weights ? 1 : 2); i++) treatments[node->in[i]->id].rounded = true;
  } else if (treatments[node->out[0]->id].rounded && can_round_before(node)) {
    for (int i = 0; i < operand_count(node); i++)
      treatments[node->in[i]->id].rounded |= tauto_only_reader(node->in[i]) == node;
  }
}

/* Rounds a result, or what the clamp that alone reads it makes of it. */
static void round_result(const tauto_value *result, tauto_treatment *treatments) {
  const tauto_node *reader = tauto_only_reader(result);
  treatments[result->id].in_integer = true;
  if (tauto_clamps(reader, &(tauto_bounds){0})) result = reader->out[0];
  treatments[result->id] = (tauto_treatment){.rounded = true, .in_integer = true};
}

static void follow_operands(const tauto_network *network, const tauto_node *node, tauto_treatment *treatments) {
  const tauto_layer *layer = tauto_layer_at(network, node);
  const tauto_value *y = node->out[0];
  if (layer) {
    /* Runtimes have matrix products that give floats, but no such convolution. */
    treatments[y->id].in_integer = !layer->in_float;
    if (!layer->in_float && tauto_is_convolution(node->op) && network->feeds_layer[y->id]) round_result(y, treatments);
  } else if (tauto_only_selects(node) && all_rounded(node, treatments)) {
    if (node->op == &tauto_op_concat && network->feeds_layer[y->id] && !treatments[y->id].rounded) {
      round_result(y, treatments);
      return;
    }
    for (int i = 0; i < node->out_count; i++)
      if (network->feeds_layer[node->out[i]->id])
        treatments[node->out[i]->id] = (tauto_treatment){.rounded = true, .in_integer = true};
  } else if (computes_in_integers(node) && network->feeds_layer[y->id] && all_rounded(node, treatments)) {
    round_result(y, treatments);
  }
}

void tauto_place_roundings(const tauto_network *network, tauto_treatment *treatments) {
  memset(treatments, 0, network->graph->values.count * sizeof *treatments);
  for (size_t at = network->nodes.count; at-- > 0;) round_operands(network, network->nodes.items[at], treatments);
  for (size_t at = 0; at < network->nodes.count; at++) follow_operands(network, network->nodes.items[at], treatments);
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
static bool follows_its_origin(const tauto_value *value, const tauto_treatment *treatments) {
  for (const tauto_node *node; (node = value->producer) && node->op != &tauto_op_concat; value = node->in[0]) {
    if (!tauto_only_selects(node) || !treatments[node->in[0]->id].rounded) return false;
    if (!can_round_before(node) || tauto_only_reader(node->in[0]) != node) return true;
  }
  return false;
}

/* A tensor that only a selection reads takes the levels that suit what is selected, unless they could pass
 * its bounds. */
static void share_backwards(const tauto_node *node, const tauto_treatment *treatments, tauto_quantizers *quantizers) {
  const tauto_value *y = node->out[0];
  if (!treatments[y->id].rounded || !can_round_before(node) || follows_its_origin(y, treatments)) return;
  for (int i = 0; i < operand_count(node); i++) {
    const tauto_value *x = node->in[i];
    tauto_bounds own = quantizers->bounds[x->id], whole = quantizers->bounds[y->id];
    if (own.low == whole.low && own.high == whole.high && treatments[x->id].rounded && tauto_only_reader(x) == node &&
        !follows_its_origin(x, treatments))
      quantizers->of_value[x->id] = quantizer_for(quantizers, y);
  }
}

static void share_forwards(const tauto_value *value, const tauto_treatment *treatments, tauto_quantizers *quantizers) {
  if (!treatments[value->id].rounded) return;
  quantizers->of_value[value->id] = follows_its_origin(value, treatments)
                                        ? quantizers->of_value[value->producer->in[0]->id]
                                        : quantizer_for(quantizers, value);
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
  for (size_t at = network->nodes.count; at-- > 0;) share_backwards(network->nodes.items[at], treatments, quantizers);
  for (size_t i = 0; i < graph->inputs.count; i++) share_forwards(graph->inputs.items[i], treatments, quantizers);
  TAUTO_EACH_NODE(node, graph)
    for (int i = 0; i < node->out_count; i++) share_forwards(node->out[i], treatments, quantizers);
  return TAUTO_OK;
}
