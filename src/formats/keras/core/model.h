/* A Keras model as its file describes it: layers, and the calls that wire them together. */
#pragma once

#include "formats/container/hdf5/hdf5.h"
#include "formats/keras/core/json.h"

/* A release of Keras as one number, so that releases can be compared. */
#define KERAS_VERSION(major, minor) (KERAS_MINORS * (major) + (minor))
enum { KERAS_MINORS = 1000, KERAS_2 = KERAS_VERSION(2, 0), KERAS_3 = KERAS_VERSION(3, 0) };

/* An LSTM of Keras 1 has the most weights: three for each of its four gates. */
enum { KERAS_MOST_WEIGHTS = 12 };

typedef struct keras_layer keras_layer;
typedef struct keras_model keras_model;
typedef struct keras_feed keras_feed;

/* What all parts of the reader share while one file is read. */
typedef struct keras_reader {
  int version;                        /* the release that saved the file */
  bool corner_aligned;                /* that release may have resized images without the half-pixel shift */
  bool old_weights;                   /* the weights are laid out as in Keras 1 */
  bool theano;                        /* the model was saved on the Theano backend */
  bool channels_first, channels_last; /* some layer has that data_format */
  bool in_part;                       /* what is refused gets a stand-in: see tauto_source */
  keras_feed *feeds;                  /* the inputs that the user has named */
  size_t feed_count;
  struct keras_files *files; /* see files/open.h */
  tauto_hdf5 *weights;
  const char *globals;         /* the user's numbers for the globals of Lambda layers, or NULL */
  int64_t lambda_steps;        /* the work that reading those layers has taken */
  struct tauto_origin *origin; /* receives what was read in them */
  tauto_arena arena;           /* owns the model */
  tauto_map constants;         /* the weights that were read, by dataset, so that shared layers share them */
} keras_reader;

/* One output of one call of a layer. */
typedef struct keras_tensor {
  keras_layer *layer;
  int64_t node, output;
  const char *key;        /* its key in the dictionary that it was passed in, or NULL */
  json_object *reference; /* the JSON that names it, whose user data points back here */
  json_object *shape;     /* the shape that Keras 3 has recorded, or NULL */
  const char *dtype;      /* likewise, the name of its element type */
  const char *name;       /* what the user has called it as an output, or NULL */
  const keras_feed *feed; /* set if it is not computed, but given */
  bool alone;             /* the call must have no other output, as in a Sequential */
} keras_tensor;

/* A list of such outputs, in the reader's arena. */
typedef struct keras_tensors {
  keras_tensor *at;
  size_t count;
} keras_tensors;

/* A tensor that the user has made an input of the graph. */
struct keras_feed {
  const char *name;
  keras_model *model; /* the one that it lies in, which may be nested */
  keras_tensor tensor;
  tauto_type type; /* its dynamic sizes are unknown */
  tauto_value *value;
};

/* One call of a layer, which Keras calls a node. */
typedef struct keras_node {
  keras_layer *layer;
  keras_tensors inbound;     /* the tensors of the first argument, and then those of all others */
  size_t input_count;        /* how many of them are in the first argument */
  bool constants;            /* the first argument holds constants too */
  json_object *first;        /* the first argument */
  json_object *arguments;    /* all positional arguments, in Keras 3 */
  json_object *options;      /* the keyword arguments */
  json_object *shape;        /* the shape of its first output, if a reader of that has recorded it */
  const char *dtype;         /* likewise, the name of its element type */
  json_object *reader_shape; /* the shape for which a layer was built that reads only that output, or NULL */
  int64_t last_output;       /* the highest number among its outputs that are read */
  const struct keras_call_record *record; /* of the last time that it was emitted; see record.h */
  size_t position;                        /* its place in the model's order */
  bool needed;                            /* while the model is cut: an output depends on it */

  /* These serve only while the calls are sorted. */
  size_t visited;    /* one more than the number of inbound tensors that were looked at */
  size_t depth, met; /* its distance from the outputs, and its place among the nodes of that depth */
  bool sorted;
} keras_node;

/* A layer, a function that stands between layers, or a whole model. */
struct keras_layer {
  const char *name, *class_name;
  const char *path;                  /* the name, behind those of the enclosing models */
  json_object *entry, *config;       /* its serialised form, and the settings in that */
  const keras_layer *outer;          /* the model or layer that it is a part of */
  const struct keras_class *builtin; /* see core/layer_class.h; NULL for a model or an unknown class */
  keras_model *model;                /* set if it is a model */
  keras_layer *activation;           /* set if its activation is itself a layer */
  keras_layer *parts;                /* its recurrent cells, or the layers that it wraps */
  size_t part_count;
  keras_node *nodes; /* its calls */
  size_t node_count;
  size_t depth;                                /* the greatest depth among its calls */
  int first_node;                              /* the number that the file gives to nodes[0] */
  json_object *shape;                          /* the shape of an input layer */
  const char *datasets[KERAS_MOST_WEIGHTS];    /* in its family's order; NULL for a weight that it does not have */
  const char *group;                           /* its place in a .keras archive, if it has assets */
  const struct keras_call_record *description; /* its settings for Keras 3, once they have been worked out */
  const char *refusal;                         /* the first cause for which the check refused it, or NULL */
  bool checked;                                /* an output depends on it, so its settings have been checked */
  bool repeats_name;                           /* an earlier layer, in any model, has the same name and class */
};

/* A Sequential or functional model. */
struct keras_model {
  keras_layer *layers;
  size_t layer_count;
  keras_tensors inputs, outputs;
  keras_node **order; /* the inputs, then the calls that the outputs depend on, each after those that it reads */
  size_t node_count;
};

/* Gives the layers within a layer or model, in the order in which Keras lists their weights, and then NULL. */
static inline keras_layer *keras_inner(const keras_layer *layer, size_t position) {
  if (layer->model) return position < layer->model->layer_count ? &layer->model->layers[position] : NULL;
  if (position < layer->part_count) return &layer->parts[position];
  return position == layer->part_count ? layer->activation : NULL;
}

/* Gives the call that produces a tensor. */
static inline keras_node *keras_node_of(const keras_tensor *tensor) { return &tensor->layer->nodes[tensor->node]; }

/* Tells whether the file gives the layer's class this name. */
static inline bool keras_is_class(const keras_layer *layer, const char *name) {
  return strcmp(layer->class_name, name) == 0;
}

/* Tells whether a class of layers has the setting "trainable" in Keras 3. */
static inline bool keras_takes_trainable(const char *class_name) {
  return !tauto_starts_with(class_name, "SpatialDropout");
}
/* Tells whether this is an operation of Keras 3, which unlike a layer does not say whether it is trainable. */
static inline bool keras_is_operation(const keras_reader *reader, const keras_layer *layer) {
  return reader->version >= KERAS_3 && !tauto_json_get(layer->config, "trainable") &&
         keras_takes_trainable(layer->class_name);
}

/* Guesses the global image_data_format. Keras 3 does not save it, but a layer that is told no other has it among its
 * settings. */
static inline bool keras_seems_channels_first(const keras_reader *reader) {
  return reader->channels_first && !reader->channels_last;
}

/* Tells whether a call's argument "training" holds even in predict(), and for all calls after it too. */
static inline bool keras_heeds_training(const keras_reader *reader) { return reader->version >= KERAS_VERSION(3, 16); }

/* Tells whether a call has the argument "training", even as None. */
static inline bool keras_names_training(const keras_node *node) { return tauto_json_has(node->options, "training"); }
