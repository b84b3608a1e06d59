/* What is known about a value before the model runs. */
#pragma once

#include "graph/dim.h"
#include "graph/tensor.h"

enum { TAUTO_UNKNOWN_RANK = -1 };

/* What holds the tensors that the rest of a type describes. An optional sequence has both flags. */
enum { TAUTO_SEQUENCE = 1, TAUTO_OPTIONAL = 2 };

/* An element type and a shape, which is passed by value. The sizes beyond `rank` mean nothing. */
typedef struct tauto_type {
  unsigned containers;
  tauto_dtype dtype;
  int rank;
  tauto_dim dims[TAUTO_MAX_RANK];
} tauto_type;

/* The type of which nothing is known: no element type, no rank and no size. */
extern const tauto_type tauto_type_unknown;

/* The type of a tensor, with every size fixed. */
tauto_type tauto_type_of(const tauto_tensor *tensor);
/* Of the given rank, which may be unknown, with every size unknown. */
tauto_type tauto_type_unsized(tauto_dtype dtype, int rank);
/* Whether the rank and every size are numbers. */
bool tauto_type_is_fixed(const tauto_type *type);
/* The number of elements, with dynamic sizes taken as one. */
double tauto_type_elements(const tauto_type *type);
/* Fails if its fixed sizes alone are too large for a tensor. After this they can be multiplied freely. */
tauto_status tauto_type_check_size(const tauto_type *type);
/* Fails unless every size is fixed. */
tauto_status tauto_type_require_fixed(const tauto_type *type);
/* Describes a tensor of this type; fails unless every size is fixed. */
tauto_status tauto_type_describe(const tauto_type *type, tauto_tensor *tensor);
/* Holds only where it is certain. */
bool tauto_type_same_shape(const tauto_type *a, const tauto_type *b);
/* Makes the rank, or else each size, unknown where `other` is not sure to share it. It says whether anything changed.
 */
bool tauto_type_forget_differences(tauto_type *type, const tauto_type *other);
/* Whether no size but that of `axis` can be 0. */
bool tauto_others_are_positive(const tauto_type *type, int axis);
/* As in float32[N,64,64,3]. */
void tauto_type_print(tauto_text *text, const tauto_type *type);

/* A type written out for a message: tauto_type_show(&type).chars */
typedef struct {
  char chars[200];
} tauto_shown;
tauto_shown tauto_type_show(const tauto_type *type);
tauto_shown tauto_tensor_show(const tauto_tensor *tensor);
