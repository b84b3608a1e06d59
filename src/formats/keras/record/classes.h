/* The classes of layers that Keras 3 still has, and from when on each means what it means today. */
#pragma once

#include "formats/keras/core/layer_class.h"

/* What a mask on its inputs does to a layer's results. */
typedef enum {
  KERAS_BLIND_TO_MASKS, /* nothing, although it may be handed on */
  KERAS_JOINS_MASKS,    /* nothing, but releases differ in the mask of the result */
  KERAS_TAKES_MASK,     /* it acts as the argument "mask" would */
  KERAS_HEEDS_MASKS     /* something in which releases differ */
} keras_mask_use;

/* One class, or several that differ only in a last "1D", "2D" or "3D". */
typedef struct keras_lasting_class {
  const char *name;
  const char *new_name; /* if Keras 3 has it under another */
  int since;            /* the first release whose layer does the same */
  keras_mask_use masks;
  const char *const *obsolete; /* settings that Keras 3 does not take, and that change nothing */
} keras_lasting_class;

/* Gives the row for a layer, or NULL if Keras 3 has no class that does what it does in its release. */
const keras_lasting_class *tauto_keras_lasting_class(const keras_reader *reader, const keras_layer *layer);
