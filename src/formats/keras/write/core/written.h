/* The nodes of a graph that has been lowered for Keras. Each is one call of a layer, or of an operation of keras.ops.
 *
 * Keras's types are never worked out. A written node is given the type of the value that it stands for. */
#pragma once

#include "formats/keras/write/core/text.h"
#include "ops/ops.h"

/* The attributes of such a node. Its inputs are the tensors of the call, and then the layer's weights. */
typedef struct keras_written {
  const char *class_name;
  const char *module;     /* of an operation, within keras.src.ops; NULL for a layer */
  const char *settings;   /* members of its configuration, without the name; it may be NULL */
  const char *dtype;      /* a layer's policy; NULL to follow the first float among its inputs and weights */
  const char *activation; /* set if the layer takes one, to which a later Activation may then go */
  /* The JSON of the positional and of the named arguments, without brackets. $0, $1... stand for the inputs. Without
   * `arguments`, all tensors go by position. They must come in the order in which Keras flattens them, which takes
   * the named ones alphabetically. */
  const char *arguments, *options;
  const char *const *weight_paths; /* where each weight lies within the layer's group; NULL for "vars/0" and so on */
  int weight_count;
  bool kept;               /* it is a layer of a Keras source, which stays as it is */
  bool frozen;             /* its weights are not trained */
  bool takes_masks;        /* the masks that its inputs carry may reach it; otherwise they are taken off */
  bool gives_masks;        /* its results may carry masks */
  const void *identity;    /* calls that share this, and agree in all else, are of one layer; it may be NULL */
  const tauto_type *types; /* of the outputs */
} keras_written;

/* The operator of all written nodes. */
extern const tauto_op tauto_keras_written;

/* Gives the attributes of a written node, or NULL for any other node, which may itself be NULL. */
static inline keras_written *keras_written_of(const tauto_node *node) {
  return node && node->op == &tauto_keras_written ? node->attrs : NULL;
}
/* Counts the inputs of a written node that are no weights. */
static inline int keras_tensor_count(const tauto_node *node) {
  return node->in_count - keras_written_of(node)->weight_count;
}
/* Tells whether `node`, which may be NULL, is a call of a layer or operation of this class. */
static inline bool keras_calls(const tauto_node *node, const char *class_name) {
  return keras_written_of(node) && strcmp(keras_written_of(node)->class_name, class_name) == 0;
}

/* Tells whether all elements of a constant are equal, as those of a weight may be before training. */
bool tauto_keras_is_uniform(const tauto_tensor *tensor);

/* These tell whether two nodes are of a layer or operation that is made alike, and whether it is also called alike. */
bool tauto_keras_same_settings(const keras_written *x, const keras_written *y);
bool tauto_keras_same_call(const keras_written *x, const keras_written *y);

/* Adds a node with `out_count` outputs. Weights that are NULL are left out, and the others are evaluated, so they must
 * follow from constants. `written.weight_count` includes those that are NULL. Without an `identity`, the layer
 * gets that of the constant which its first weight comes from. */
tauto_node *tauto_keras_add(tauto_builder *b, keras_written written, tauto_value *const *in, int in_count,
                            int out_count);
/* Does the same for one output, of the given type. */
tauto_value *tauto_keras_add_one(tauto_builder *b, keras_written written, const tauto_type *type,
                                 tauto_value *const *in, int in_count);

/* These add a layer, or an operation of keras.ops.numpy, whose tensors all go by position:
 *
 *   KERAS_LAYER(b, "Softmax", "\"axis\": -1", &x->type, x)
 *   KERAS_NUMPY(b, "Add", NULL, &sum->type, x, y) */
#define KERAS_LAYER(b, name, its_settings, type, ...) KERAS_OPERATION(b, NULL, name, its_settings, type, __VA_ARGS__)
#define KERAS_NUMPY(b, name, its_settings, type, ...) KERAS_OPERATION(b, "numpy", name, its_settings, type, __VA_ARGS__)
#define KERAS_OPERATION(b, its_module, name, its_settings, type, ...)                                               \
  tauto_keras_add_one(b, (keras_written){.class_name = (name), .module = (its_module), .settings = (its_settings)}, \
                      type, VALUE_LIST(__VA_ARGS__))

/* Gives the argument that is a list of `count` of a node's inputs, from `first` on. */
const char *tauto_keras_list_argument(tauto_builder *b, int first, int count);

/* One axis of a subscript. A zeroed one takes the whole axis. */
typedef struct keras_subscript {
  bool is_index;             /* it takes the element at `start`, and drops the axis */
  bool stops;                /* there is a `stop` */
  int64_t start, stop, step; /* a step of 0 stands for 1 */
} keras_subscript;

/* Adds x[...] with a subscript for each axis. Its steps must not be negative, which PyTorch refuses. */
tauto_value *tauto_keras_get_item(tauto_builder *b, tauto_value *x, const keras_subscript *subscripts,
                                  const tauto_type *type);

/* Keras must know the last size of a layer's input. If that is dynamic, picking the elements one by one tells it. */
static inline tauto_value *keras_with_last_size(tauto_builder *b, tauto_value *x, int64_t size) {
  if (!x || tauto_dim_is_fixed(x->type.dims[x->type.rank - 1])) return x;
  return EMIT_AXIS(b, gather, -1, x, tauto_const_range(b, size));
}

/* Gives the type of a vector. */
static inline tauto_type keras_vector_type(tauto_dtype dtype, tauto_dim length) {
  return (tauto_type){.dtype = dtype, .rank = 1, .dims = {length}};
}
/* Gives a type with another element type. */
static inline tauto_type keras_retyped(tauto_type type, tauto_dtype dtype) {
  type.dtype = dtype;
  return type;
}
