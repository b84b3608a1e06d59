/* The float graph that is being quantised, and its layers: the nodes that can compute in 8 bits. */
#pragma once

#include "convert/judged.h"
#include "ops/ops.h"

/* A convolution or matrix product with constant weights, or a MatMul of two computed operands. */
typedef struct tauto_layer {
  const tauto_node *node;
  size_t position;             /* of the node in the network */
  tauto_value *weights, *bias; /* constants that no other node reads; NULL if it has none */
  tauto_value *result;         /* the node's own, or that of the Add which holds a MatMul's bias */
  /* Each output channel sums `terms` products: `taps` for each input channel of its group. */
  int64_t channels, groups, terms, taps;
  int channel_axis; /* of the input and of the result */
  bool by_rows;     /* the weights of an output channel are consecutive */
  bool tied;        /* another node had the same weights, so they must be rounded alike to be stored once */
  bool in_float;    /* it is to stay as it is */

  /* Rounding fills these in: the int8 weights, their scales, and a float32 bias that makes up for their mean error. */
  tauto_tensor levels, scales, fitted_bias;
} tauto_layer;

/* A factor for each channel of a tensor. There are none if the count is 0. */
typedef struct tauto_gains {
  int axis;
  int64_t count;
  const float *factors;
} tauto_gains;

/* The caller sets the first three fields. The tables go by the id of a value. */
typedef struct tauto_network {
  tauto_graph *graph;
  int threads;
  bool all_integer;      /* The target has no float kernels: every tensor is rounded, on TFLite's grids. */
  bool float_embeddings; /* They are to stay as they are. */
  TAUTO_LIST(const tauto_node *) nodes;
  TAUTO_LIST(tauto_layer) layers;
  size_t product_count;   /* of all convolutions and matrix products, whether they are layers or not */
  tauto_layer **layer_of; /* for the output of a layer's node, and for its result */
  size_t *last_reader;    /* its position, which is the number of nodes for an output or a judged value */
  bool *feeds_layer;      /* some layer depends on it */
  bool *apart;            /* Rounding does it much harm, so it is computed in float and rounded for layers alone. */
  tauto_gains *gains;     /* by which such a value is multiplied for its layers, whose weights are divided by them */
  size_t *place_of, place_count; /* Values that are never live together share a place in a list of tensors. */
  tauto_value_ids judged;        /* the values by which noise is measured */
  tauto_arena arena;
} tauto_network;

/* Finds the layers of the graph, which the caller has set and optimised. With `adds_biases`, each that could have a
 * bias gets one. Close the network after a failure too; that frees the graph. */
tauto_status tauto_network_open(tauto_network *network, bool adds_biases);
void tauto_network_close(tauto_network *network);

/* Whether a float32 constant, which may be NULL, holds no NaN and no infinity. */
bool tauto_has_finite_elements(const tauto_value *constant);

/* A zeroed table with an entry for each value of the network, or NULL. */
static inline void *tauto_table_of_values(const tauto_network *network, tauto_arena *arena, size_t size) {
  return tauto_arena_alloc(arena, network->graph->values.count, size);
}
/* The layer whose node this is, or NULL. */
static inline tauto_layer *tauto_layer_at(const tauto_network *network, const tauto_node *node) {
  tauto_layer *layer = node->op ? network->layer_of[node->out[0]->id] : NULL;
  return layer && layer->node == node ? layer : NULL;
}

/* Whether the layer, which may be NULL, has weights that can take in a factor for each channel. */
static inline bool tauto_takes_gains(const tauto_layer *layer) { return layer && layer->weights && !layer->tied; }

/* Where the weights have the factor of one term of one output channel. */
static inline int64_t tauto_weight_index(const tauto_layer *layer, int64_t channel, int64_t term) {
  if (layer->by_rows) return channel * layer->terms + term;
  int64_t outputs = layer->channels / layer->groups, inputs = layer->terms / layer->taps;
  return ((channel / outputs * inputs + term / layer->taps) * outputs + channel % outputs) * layer->taps +
         term % layer->taps;
}
/* The input channel that one term of an output channel reads. */
static inline int64_t tauto_input_channel(const tauto_layer *layer, int64_t channel, int64_t term) {
  return (channel / (layer->channels / layer->groups) * layer->terms + term) / layer->taps;
}
/* The axis of the weights that has a scale for each element. Output channel c has the scale c modulo their number. */
static inline int tauto_scale_axis(const tauto_layer *layer) {
  return !layer->by_rows && !(layer->groups == layer->channels && layer->terms == layer->taps && layer->groups > 1);
}
