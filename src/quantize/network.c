#include "quantize/network.h"

#include <math.h>

#include "passes/analysis/linear.h"

static bool is_float32(const tauto_value *value) { return value->type.dtype == TAUTO_FLOAT32; }

bool tauto_has_finite_elements(const tauto_value *constant) {
  for (int64_t i = 0; constant && i < constant->constant->count; i++)
    if (!isfinite(((const float *)constant->constant->data)[i])) return false;
  return true;
}

/* A MatMul takes in the Add that alone reads it, if that adds a vector. */
static bool find_linear(const tauto_node *node, tauto_linear *linear, tauto_value **result) {
  const tauto_node *sum = node->op == &tauto_op_matmul ? tauto_only_reader(node->out[0]) : NULL;
  bool with_sum = sum && sum->op == &tauto_op_add && tauto_linear_of(sum->out[0], linear);
  *result = (with_sum ? sum : node)->out[0];
  return tauto_linear_of(*result, linear) && node->in[0]->type.rank >= 1 &&
         tauto_has_finite_elements(linear->weights) && tauto_has_finite_elements(linear->bias);
}

static tauto_value *bias_vector(tauto_builder *b, const tauto_linear *linear) {
  tauto_value *bias = tauto_const_new(b, TAUTO_FLOAT32, 1, &linear->channels);
  if (!bias) return NULL;
  for (int64_t channel = 0; channel < linear->channels; channel++)
    tauto_set_real(bias->constant, channel, linear->bias ? tauto_channel_value(linear->bias, channel) : 0);
  bias->name = linear->bias ? linear->bias->name : NULL;
  return bias;
}

/* Builds the layer again on constants of its own, which can then be changed in place. */
static tauto_status rebuild(tauto_graph *graph, tauto_linear linear, tauto_value *result, bool adds_bias,
                            tauto_layer *layer) {
  const tauto_node *old = linear.node;
  tauto_builder b = tauto_builder_at(graph, (tauto_node *)old);
  const char *name = linear.weights->name;
  linear.weights = tauto_const(&b, tauto_tensor_share(linear.weights->constant));
  if (linear.bias || (adds_bias && old->op != &tauto_op_matmul)) linear.bias = bias_vector(&b, &linear);
  tauto_value *y = b.status == TAUTO_OK ? tauto_linear_emit(&b, &linear, old->in[0]) : NULL;
  if (!y) return b.status;
  linear.weights->name = name;
  tauto_value_replace(result, y);
  const tauto_node *node = y->producer->op == &tauto_op_add ? y->producer->in[0]->producer : y->producer;
  const tauto_window *window = tauto_is_convolution(node->op) ? node->attrs : NULL;
  const tauto_tensor *weights = linear.weights->constant;
  *layer = (tauto_layer){.node = node,
                         .weights = linear.weights,
                         .bias = linear.bias,
                         .result = y,
                         .channels = linear.channels,
                         .groups = window ? window->groups : 1,
                         .terms = weights->count / linear.channels,
                         .taps = tauto_product(weights->dims + 2, weights->rank - 2),
                         .channel_axis = linear.channel_axis,
                         .by_rows = node->op == &tauto_op_conv || linear.flipped,
                         .tied = old->in[1]->uses->next};
  return TAUTO_OK;
}

/* The old nodes stay until the end, so that each still shows who else reads its weights. */
static tauto_status find_layers(tauto_network *network, bool adds_biases) {
  TAUTO_EACH_NODE(node, network->graph) {
    TAUTO_REQUIRE(node->op != &tauto_op_quantize_linear, TAUTO_UNSUPPORTED,
                  "the model is quantised already, at node \"%s\"; start from the float model", node->source);
    if (!(node->op->traits & TAUTO_OP_LINEAR)) continue;
    network->product_count++;
    if (!is_float32(node->out[0]) || node->in[0]->constant) continue;
    tauto_layer layer = {.node = node, .result = node->out[0]};
    tauto_linear linear;
    tauto_value *result;
    if (find_linear(node, &linear, &result))
      TAUTO_TRY(rebuild(network->graph, linear, result, adds_biases, &layer));
    else if (!adds_biases || node->op != &tauto_op_matmul || node->in[1]->constant)
      continue;
    TAUTO_NEED_MEMORY(TAUTO_PUSH(network->layers, layer));
  }
  tauto_graph_prune_all(network->graph);
  TAUTO_REQUIRE(network->layers.count, TAUTO_UNSUPPORTED,
                "there is nothing to quantise: the model has no convolution or matrix product with float32 weights, "
                "outside of branches and loops");
  return TAUTO_OK;
}

static void trace_readers(tauto_network *network) {
  for (size_t at = network->nodes.count; at-- > 0;) {
    const tauto_node *node = network->nodes.items[at];
    tauto_layer *layer = tauto_layer_at(network, node);
    bool feeds = layer;
    if (layer) layer->position = at;
    for (int i = 0; i < node->out_count && !(node->op->traits & TAUTO_OP_READS_SHAPE); i++)
      feeds |= network->feeds_layer[node->out[i]->id];
    for (int i = 0; i < node->in_count; i++) {
      if (!node->in[i]) continue;
      network->feeds_layer[node->in[i]->id] |= feeds;
      network->last_reader[node->in[i]->id] = tauto_max_size(network->last_reader[node->in[i]->id], at);
    }
  }
}

static bool is_layer(const tauto_node *node, const void *network) { return tauto_layer_at(network, node); }

/* The graph's inputs have places of their own. */
static tauto_status give_places(tauto_network *network) {
  size_t *taken_until = tauto_table_of_values(network, &network->arena, sizeof *taken_until);
  TAUTO_NEED_MEMORY(taken_until);
  size_t inputs = network->place_count = network->graph->inputs.count;
  for (size_t i = 0; i < inputs; i++) network->place_of[network->graph->inputs.items[i]->id] = i;
  for (size_t at = 0; at < network->nodes.count; at++)
    for (int i = 0; i < network->nodes.items[at]->out_count; i++) {
      size_t id = network->nodes.items[at]->out[i]->id, place = inputs;
      while (place < network->place_count && taken_until[place] >= at) place++;
      network->place_count += place == network->place_count;
      network->place_of[id] = place;
      taken_until[place] = network->last_reader[id];
    }
  return TAUTO_OK;
}

tauto_status tauto_network_open(tauto_network *network, bool adds_biases) {
  tauto_graph_prune_all(network->graph);
  TAUTO_TRY(find_layers(network, adds_biases));
  TAUTO_EACH_NODE(node, network->graph) TAUTO_NEED_MEMORY(TAUTO_PUSH(network->nodes, node));
  network->layer_of = tauto_table_of_values(network, &network->arena, sizeof *network->layer_of);
  network->last_reader = tauto_table_of_values(network, &network->arena, sizeof *network->last_reader);
  network->feeds_layer = tauto_table_of_values(network, &network->arena, sizeof *network->feeds_layer);
  network->apart = tauto_table_of_values(network, &network->arena, sizeof *network->apart);
  network->gains = tauto_table_of_values(network, &network->arena, sizeof *network->gains);
  network->place_of = tauto_table_of_values(network, &network->arena, sizeof *network->place_of);
  TAUTO_NEED_MEMORY(network->layer_of && network->last_reader && network->feeds_layer && network->apart &&
                    network->gains && network->place_of);
  for (tauto_layer *layer = network->layers.items; layer < network->layers.items + network->layers.count; layer++)
    network->layer_of[layer->node->out[0]->id] = network->layer_of[layer->result->id] = layer;
  const tauto_node *results = network->graph->results;
  for (int i = 0; i < results->in_count; i++) network->last_reader[results->in[i]->id] = network->nodes.count;
  TAUTO_TRY(tauto_find_judged(network->graph, is_layer, network, &network->judged));
  for (size_t i = 0; i < network->judged.count; i++)
    network->last_reader[network->judged.items[i]] = network->nodes.count;
  trace_readers(network);
  return give_places(network);
}

void tauto_network_close(tauto_network *network) {
  for (size_t i = 0; i < network->layers.count; i++) {
    tauto_layer *layer = &network->layers.items[i];
    tauto_tensor_release(&layer->levels);
    tauto_tensor_release(&layer->scales);
    tauto_tensor_release(&layer->fitted_bias);
  }
  tauto_free(network->layers.items);
  tauto_free(network->nodes.items);
  tauto_free(network->judged.items);
  tauto_arena_free(&network->arena);
  tauto_graph_free(network->graph);
}
