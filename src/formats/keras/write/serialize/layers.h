/* The layers of a lowered graph, in the order in which Keras lists them.
 *
 * That order matters: a file names the weights of a layer by its class and its place, and Keras works the places out
 * anew from the calls when it loads the file. */
#pragma once

#include "formats/keras/write/core/written.h"

typedef struct keras_listed_layer keras_listed_layer;

/* One call of a layer or operation. An input counts as a call of an InputLayer. */
typedef struct keras_listed_call {
  keras_listed_layer *layer;
  const tauto_node *node; /* NULL for an input */
  int number;             /* among the calls of its layer */
  size_t depth;           /* its distance from the outputs */
  struct keras_listed_call *next;
} keras_listed_call;

/* A layer or operation, with all its calls. */
struct keras_listed_layer {
  const tauto_value *input; /* set for an InputLayer */
  const char *name;         /* see names.h */
  keras_listed_call *first, *last;
  size_t depth, met; /* the greatest depth of a call, and when the walk from the outputs came to it; 0 before that */
};

/* Everything here lives in the graph's arena. */
typedef struct keras_listing {
  tauto_graph *graph;
  keras_listed_call **call_of; /* by the id of a value that is no constant */
  keras_listed_layer **layers;
  size_t layer_count;
} keras_listing;

/* Groups the calls into layers, and sorts those. It refuses a graph that is too deep for Keras to load. */
tauto_status tauto_keras_list_layers(tauto_graph *graph, keras_listing *listing);

/* Gives the attributes of a layer's first call, or NULL for an InputLayer. */
static inline const keras_written *keras_listed_attrs(const keras_listed_layer *layer) {
  return keras_written_of(layer->first->node);
}
/* Gives the name of its class. */
static inline const char *keras_listed_class(const keras_listed_layer *layer) {
  return layer->input ? "InputLayer" : keras_listed_attrs(layer)->class_name;
}
