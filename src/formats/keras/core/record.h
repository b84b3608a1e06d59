/* What the reader records of a model beside its graph, so that the Keras writer can keep the layers one for one.
 *
 * It is the `details` of the model's origin, and lives in the arena of the graph that was read. All text but names is
 * JSON for Keras 3. */
#pragma once

#include "graph/graph.h"

enum { KERAS_MOST_GATES = 4 };

/* A member for the description of a Bidirectional's layer, which ends in a mark for a number of its own.
 *
 * While Keras loads a model, it tells objects by their addresses. A Bidirectional copies its layer and lets go of it,
 * so a later object may get that address and be taken for it. A layer that is declared as shared stays alive. */
#define KERAS_NUMBER_MARK "\1"
#define KERAS_STAYS_ALIVE "\"shared_object_id\": " KERAS_NUMBER_MARK

typedef struct keras_call_record keras_call_record;

/* A tensor that a call reads. */
typedef struct keras_link {
  const tauto_value *value;
  const keras_call_record *call; /* that gives it; NULL for an input, a mask, or across the edge of a nested model */
  int output;
} keras_link;

/* A weight of a layer. */
typedef struct keras_weight_record {
  const char *path; /* within the layer's group of a .keras archive */
  /* The constants that lie side by side along its last axis, as the gates of Keras 1 do. There is none for a count that
   * means nothing to the results. */
  const tauto_value *pieces[KERAS_MOST_GATES];
  int piece_count;
  const tauto_op *cell; /* set if the gates of this operator have a hard sigmoid that is not Keras 3's */
  float gate_slope;     /* the slope of that */
} keras_weight_record;

/* One call of a layer or function. Nested models are written out. */
struct keras_call_record {
  size_t position;
  size_t first_value, end_value; /* the ids of the values that were made for it */
  keras_link *in;                /* in the order in which Keras flattens the arguments */
  tauto_value **out;             /* some may have been pruned since */
  int in_count, out_count;
  keras_call_record *next;

  /* The rest is set only if Keras 3 has a layer that does the same. See keras_written for the meaning. */
  const char *class_name, *name, *settings, *dtype, *arguments, *options;
  keras_weight_record *weights;
  int weight_count;
  const void *identity;
  bool frozen, stateful, takes_masks, gives_masks;
};

/* The keys of a model whose inputs or outputs form a dictionary, as JSON strings; otherwise none. */
typedef struct keras_port_keys {
  const char **at;
  size_t count;
} keras_port_keys;

/* A whole model. */
typedef struct keras_record {
  const tauto_graph *graph;
  const char *name; /* a JSON string, or NULL */
  bool sequential;
  keras_call_record *first, *last;
  size_t call_count;
  keras_link *outputs; /* without those of the state */
  keras_port_keys input_keys, output_keys;
} keras_record;
