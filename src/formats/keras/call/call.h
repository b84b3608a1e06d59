/* One call of a layer, while its nodes are added to the graph. */
#pragma once

#include "base/refusals.h"
#include "formats/keras/core/layer_class.h"
#include "ops/core/state.h"
#include "ops/ops.h"

/* A list of values of the graph. */
typedef struct keras_values {
  tauto_value **at;
  size_t count;
} keras_values;

/* What the argument "training" is for a call that does not name it. */
typedef enum {
  KERAS_INFERS,
  KERAS_TRAINS,
  KERAS_BY_DEFAULTS /* after training=None each layer follows its own default, by which augmentation acts */
} keras_mode;

/* What the calls of one model, and of all models within it, share. */
typedef struct keras_emitter {
  keras_reader *reader;
  tauto_graph *graph; /* that gets the nodes; for a while it may be the body of a Loop */
  /* Adds the calls of a nested model. An output is NULL if it depends on a layer that was refused. The walk over a
   * model lies above the layers, so a layer that wraps a model reaches it through this pointer. */
  tauto_status (*emit_model)(const keras_call *call, keras_values *out);
  tauto_refusals refusals;
  tauto_map names;             /* those that the graph's outputs or dynamic sizes have taken */
  tauto_map masks;             /* by the value that carries them */
  tauto_map native_masks;      /* those of them that the values would carry in a written model too */
  struct keras_record *record; /* see core/record.h */
  tauto_map unrounded;         /* the float32 result of a half-precision layer, by its rounded one */
  tauto_variables variables;   /* the states of the stateful layers */
  tauto_map first_variables;   /* the first of those for each such layer */
  tauto_map replaced;          /* what a wrapper has put in the place of its layer's weight, by the weight's dataset */
  keras_mode mode;
  int64_t seeded_calls; /* counted so that each draws other numbers */
  size_t operands;      /* counted to bound the size of the graph */
  bool folded;          /* TimeDistributed has made samples of the steps */
  bool mixed;           /* a call has since let those samples affect each other */
} keras_emitter;

/* While layers are only checked, a call has a reader, a layer and a builder without a graph, and nothing else. */
struct keras_call {
  keras_reader *reader;
  const keras_layer *layer;
  tauto_builder *b;
  keras_emitter *emitter;
  tauto_value **in; /* the tensors of the first argument, after the layer's casts */
  int in_count;
  tauto_value *uncast;         /* the first of them as it was given */
  tauto_dtype dtype;           /* of its arithmetic and weights */
  bool training;               /* the layer is to act as it does in training */
  const keras_node *node;      /* NULL if the file does not describe the call, as for an activation */
  const keras_values *inbound; /* the values of the node's inbound tensors, before any cast */
  keras_values *out;           /* set by tauto_keras_outputs */
};

/* Hands over all results of a call that has several, and gives the first for `emit` to return. */
tauto_value *tauto_keras_outputs(const keras_call *call, tauto_value *const *outputs, size_t count);
/* Gives room for `count` values, which lasts as long as the reader, or fails the builder and gives NULL. */
tauto_value **tauto_keras_new_list(const keras_call *call, size_t count);

/* Stands for a size that is dynamic, or that does not matter. */
enum { KERAS_ANY_SIZE = -1 };

/* Gives the size of an axis if it is fixed, and otherwise KERAS_ANY_SIZE. */
static inline int64_t keras_size(const tauto_value *x, int axis) {
  return tauto_dim_is_fixed(x->type.dims[axis]) ? x->type.dims[axis].constant : KERAS_ANY_SIZE;
}

/* Looks a value up in a map from values to values. */
static inline tauto_value *keras_map_get(const tauto_map *map, const tauto_value *key) {
  return tauto_map_get_bytes(map, (const void *)&key, sizeof(tauto_value *));
}

/* Enters a value into such a map, or fails the builder. A NULL key is passed over. */
static inline void keras_map_set(tauto_builder *b, tauto_map *map, const tauto_value *key, const tauto_value *value) {
  if (key && !tauto_map_set_bytes(map, (const void *)&key, sizeof(tauto_value *), value))
    tauto_builder_check(b, tauto_no_memory());
}
