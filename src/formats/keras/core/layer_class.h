/* The record of a built-in layer class. Everything that the reader knows about a class is in it.
 *
 * To add a layer, write its `emit` function and its keras_family in a file of layers/, and add a row to the table at
 * the end of that file. A new file also needs a line in model/classes.c. */
#pragma once

#include "formats/keras/core/model.h"

/* See call/call.h. */
typedef struct keras_call keras_call;

/* A list of names that ends at NULL. */
#define KERAS_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A weight that the layers of a family may have. */
typedef struct keras_weight {
  const char *name;
  const char *setting;                      /* the flag that decides whether a layer has it, or NULL */
  bool off_by_default;                      /* a layer without that flag lacks it */
  bool (*exists)(const keras_layer *layer); /* decides where one flag does not */
  bool statistic;                           /* it is never trainable */
  const char *owner; /* the layer within that holds it, if that has no settings of its own in the file */
} keras_weight;

/* The usual optional bias. */
#define KERAS_BIAS \
  { .name = "bias", .setting = "use_bias" }

/* A setting that holds a layer or a list of them. */
typedef struct keras_part {
  const char *setting;
  const char *attribute; /* the name of its group in a .keras archive */
} keras_part;

/* A setting that only some releases save. */
typedef struct keras_dated_setting {
  const char *name;
  int since, until; /* the first release that saves it, and the first that no longer does or else 0 */
} keras_dated_setting;

/* What a layer does with inputs of integers and booleans. */
typedef enum {
  KERAS_NEEDS_FLOATS,   /* they are refused */
  KERAS_CASTS_TO_FLOAT, /* they are cast to the layer's type */
  KERAS_KEEPS_TYPE,     /* they stay as they are, unless they meet floats */
  KERAS_LOOKS_UP,       /* nothing is cast, not even floats */
  KERAS_TYPES_ITSELF    /* likewise, and its results are not rounded to its type either */
} keras_typing;

/* What becomes of the mask of a layer's first input. */
typedef enum {
  KERAS_DROPS_MASK, /* the result has none, unless `emit` sets one */
  KERAS_PASSES_MASK,
  KERAS_PASSES_MASK_IN_KERAS_3
} keras_mask_rule;

enum { KERAS_MOST_DATED_SETTINGS = 3 };

/* Layer classes that are translated alike. Every member but `emit` is optional. */
typedef struct keras_family {
  /* Adds the layer's nodes. It gets inputs of the right type and number, and the layer's activation is applied to its
   * result. It returns its input itself only where Keras does, since a mask then stays on it. */
  tauto_value *(*emit)(const keras_call *call);
  /* Refuses settings before any input or weight is known, by failing the call's builder. */
  void (*check)(const keras_call *call);

  /* The settings that are honoured or do not matter at inference; any other is refused. Every release saves those in
   * `saved`. An HDF5 file names no modules, so a layer that lacks one of them is taken for a class of the user's that
   * has the same name. The same holds for `saved_in`, within the releases that it names. */
  const char *const *saved;
  keras_dated_setting saved_in[KERAS_MOST_DATED_SETTINGS];
  const char *const *optional;

  keras_weight weights[KERAS_MOST_WEIGHTS]; /* in the order in which Keras stores them */
  keras_part parts[2];                      /* the second is another copy of the first, unless the file gives it */
  /* Counts the weights of its parts that a .keras archive stores again, before its own. */
  int (*borrowed_weights)(const keras_layer *layer);
  bool lists_own_weights_last; /* in an HDF5 file they follow those of its parts */
  bool has_assets;             /* it has files of its own in a .keras archive */

  const char *const *parameters; /* of its call, in Keras 3's order; NULL stands for "inputs" and "mask" */
  keras_typing typing;
  bool takes_scalars;
  bool takes_list; /* its first argument may be a list of inputs */
  bool activates;  /* `emit` applies the activation itself */

  keras_mask_rule masks;
  bool changes_input_masks; /* it may take the masks off its inputs, so the order of the calls matters */

  /* Tells whether a call lets one sample affect another, where its setting "axis" does not show that. */
  bool (*mixes_samples)(const keras_call *call);
  bool judged_by_nodes;   /* only the nodes that a call adds can tell that */
  bool acts_on_last_axis; /* all other axes are alike to it, so TimeDistributed need not reshape its input */
  bool skips_inner_casts; /* in Keras 3 the layers that it wraps do not cast their inputs */
  bool preprocesses;      /* it prepares images: in Keras 3 it casts even integers, and training=True is its default */
  bool augments;          /* it changes images in training, and only then */
  bool only_infers;       /* it does something else in training, which `emit` does not reproduce */

  /* It stands for a function, which judges its own settings and arguments, of any number and type. Nothing is cast or
   * activated, and `check` runs once for each call. */
  bool is_function;
} keras_family;

/* One built-in class. A table of them ends with a row of zeros. */
typedef struct keras_class {
  const char *name;
  const keras_family *family;
  int since;           /* no earlier release has the class; 0 if all may have it */
  int rank;            /* the number of spatial axes of its input, or 0 if it may have any */
  const tauto_op *op;  /* for a family that serves several operators */
  const char *package; /* how the name of its module starts, for a class that is no part of Keras */
  const void *detail;  /* whatever else its family needs */
} keras_class;

/* Tells whether the layer stands for a known function. */
static inline bool keras_is_function(const keras_layer *layer) {
  return layer->builtin && layer->builtin->family->is_function;
}

/* For the `borrowed_weights` of a wrapper that holds on to its layer's kernel. */
static inline int keras_borrows_kernel(const keras_layer *layer) { return 1; }

/* Gives the names of the parameters of the layer's call. */
const char *const *tauto_keras_parameters(const keras_layer *layer);
/* Tells whether a family lists the setting. */
bool tauto_keras_knows_setting(const keras_family *family, const char *name);
/* Gives the first position of a weight of that name in the list of a built-in layer's family, or -1. */
int tauto_keras_weight_position(const keras_layer *layer, const char *name);
/* Tells whether the layer has the weight at `position` in its family's list. */
bool tauto_keras_has_weight(const keras_layer *layer, int position);
/* Tells whether the layer, or any layer within it, has a weight. */
bool tauto_keras_holds_weights(const keras_layer *layer);
/* Gives why the check refused the layer or any layer within it, or NULL. */
const char *tauto_keras_refusal_within(const keras_layer *layer);

/* The name of a built-in class in small letters, as Keras names its layers and their weights. */
typedef struct keras_snake_name {
  char chars[96];
} keras_snake_name;
/* Follows Keras's rule, which makes "p_re_lu" of "PReLU". */
keras_snake_name tauto_keras_snake_case(const char *class_name);
