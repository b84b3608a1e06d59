/* The layers that are known, and what their translations share. */
#pragma once

#include "formats/keras/config.h"

typedef struct keras_weight {
  const char *name;
  const char *setting; /* the flag that decides whether a layer has it, or NULL */
  bool off_by_default;
  bool statistic; /* never trainable */
} keras_weight;

#define KERAS_BIAS \
  { "bias", "use_bias" }
#define KERAS_KEYS(...) \
  (const char *const[]) { __VA_ARGS__, NULL }

/* What a layer does with integers and booleans. */
typedef enum { KERAS_NEEDS_FLOATS, KERAS_CASTS_TO_FLOAT, KERAS_KEEPS_TYPE } keras_typing;

/* Layers that are translated alike. */
typedef struct keras_family {
  /* Gets inputs of the right type and number. The layer's activation is applied to the result. */
  tauto_value *(*emit)(const keras_call *call);
  /* Optional: refuses settings, whatever the inputs. */
  void (*check)(const keras_call *call);
  const char *const *keys; /* the settings that are honoured or do not matter at inference; NULL for none */
  keras_weight weights[KERAS_MOST_WEIGHTS];
  keras_typing typing;
  bool merges; /* takes a list of inputs */
} keras_family;

typedef struct keras_kind {
  const char *name;
  const keras_family *family;
  int rank; /* spatial, or 0 if the input may have any */
  const tauto_op *op;
} keras_kind;

/* windows.c */
extern const keras_family tauto_keras_conv, tauto_keras_conv_transpose, tauto_keras_depthwise, tauto_keras_separable,
    tauto_keras_pool, tauto_keras_global_pool;
/* affine.c */
extern const keras_family tauto_keras_dense, tauto_keras_batch_norm, tauto_keras_rescaling;
/* shaping.c */
extern const keras_family tauto_keras_input, tauto_keras_identity, tauto_keras_flatten, tauto_keras_reshape,
    tauto_keras_permute, tauto_keras_repeat, tauto_keras_padding, tauto_keras_cropping, tauto_keras_upsampling;
/* merges.c */
extern const keras_family tauto_keras_merge, tauto_keras_average, tauto_keras_concatenate, tauto_keras_dot;
/* activations.c */
extern const keras_family tauto_keras_activation, tauto_keras_relu, tauto_keras_leaky_relu, tauto_keras_prelu,
    tauto_keras_elu, tauto_keras_thresholded_relu, tauto_keras_softmax;
/* Applies the function that the layer's "activation" names, if any. Without `x` it only checks the name. */
tauto_value *tauto_keras_activate(const keras_call *call, tauto_value *x);

/* layers.c */
const keras_kind *tauto_keras_kind(const char *class_name);
const char *tauto_keras_kind_name(size_t position);

/* check.c */
typedef enum { KERAS_BUILT_IN, KERAS_OPERATION, KERAS_CUSTOM } keras_origin;
/* As far as the file tells: classes of all three origins can have the same name. */
keras_origin tauto_keras_origin_of(const keras_reader *reader, const keras_layer *layer);
/* Refuses, in one message, all that can be judged without shapes and weights. */
tauto_status tauto_keras_check(keras_reader *reader, keras_layer *root);

/* emit.c; the model must have passed the check and have its weights bound */
tauto_status tauto_keras_emit(keras_reader *reader, const keras_layer *root, tauto_graph *graph);

/* The size of an axis if it is fixed, otherwise KERAS_ANY_SIZE. */
enum { KERAS_ANY_SIZE = -1 };
static inline int64_t keras_size(const tauto_value *x, int axis) {
  return tauto_dim_is_fixed(x->type.dims[axis]) ? x->type.dims[axis].constant : KERAS_ANY_SIZE;
}
