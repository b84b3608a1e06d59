/* What the writer knows of each built-in operator that it uses: its signature, and the versions of its kernel. */
#pragma once

#include "formats/tflite/schema.h"
#include "graph/tensor.h"

enum { LITE_MOST_OPTIONS = 8 };

/* One operator. */
typedef struct lite_builtin {
  const char *name;
  int options; /* Its options are a table of this kind. */
  /* A letter stands for each field of that table: i for an int, l for a long, f for a float and b for a byte. The byte
   * of the fused activation is an a, and a byte whose default is not 0 is a B. An m is a vector of axes, held as a
   * mask. */
  const char *fields;
  unsigned int32_inputs; /* This masks the inputs that are sizes, axes or indices. */
  unsigned moved_inputs; /* The results have the quantisation of these inputs, since they are levels of theirs. */
  int least_inputs;      /* Omitted inputs are listed up to so many. */
  int typed_input;       /* The type of this input picks among the versions below. */
  /* The first versions that take these types, and 0 where that is the very first. */
  unsigned char int8, int16, int32, int64, uint32, boolean;
  unsigned char five_axes; /* This is the first version that takes more than four axes. */
} lite_builtin;

/* Gives the bit of an axis, which may count from the back, in the mask of an option. */
static inline uint64_t tauto_lite_axis_bit(int64_t axis) { return (uint64_t)1 << (axis + TAUTO_MAX_RANK); }
/* Gives the record of an operator that the writer uses. */
const lite_builtin *tauto_lite_builtin(int code);
/* Gives the field of its fused activation, or -1. */
int tauto_lite_activation_field(int code);
/* Gives the schema's number for an element type, or -1 if TFLite has no such tensors. */
int tauto_lite_type_code(tauto_dtype dtype);
