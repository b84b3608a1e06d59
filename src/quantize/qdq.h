/* Copies a network, or a part of it, into a graph with QuantizeLinear and DequantizeLinear nodes. */
#pragma once

#include "engine/engine.h"
#include "quantize/placement.h"

/* Values of a network. */
typedef TAUTO_LIST(const tauto_value *) tauto_value_list;

/* What a copy is to hold. */
typedef struct tauto_excerpt {
  const tauto_network *network;
  /* If this is set, the layers that are not `in_float` have their int8 weights. */
  bool rounds_weights;
  /* If these two are set, so are the activations rounded. */
  const tauto_treatment *treatments;
  const tauto_quantizers *quantizers;
  /* The nodes from `first` up to `end`, and the ports. By default they are the whole graph's. */
  size_t first, end;
  const tauto_value_list *inputs, *outputs;
} tauto_excerpt;

/* Builds the copy. It has the network's state only if it has the network's own outputs. */
tauto_status tauto_excerpt_graph(const tauto_excerpt *excerpt, tauto_graph **graph);
/* Makes an engine that runs the copy. */
tauto_status tauto_excerpt_engine(const tauto_excerpt *excerpt, tauto_engine **engine);
