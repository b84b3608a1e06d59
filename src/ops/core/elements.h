/* Access to elements for those references that the engine runs too, and that must therefore be quick. The usual types
 * take an instruction or two, and the others go through graph/tensor.h. */
#pragma once

#include <math.h>
#include <string.h>

#include "graph/tensor.h"

/* For a function that its callers give constants, so that each of them gets a version without the tests on those. */
#define TAUTO_SPECIALIZED static inline __attribute__((always_inline))

/* A tensor with its type and address at hand. As a local variable, it need not be read again after each store. */
typedef struct tauto_elements {
  tauto_dtype dtype;
  void *data;
  const tauto_tensor *tensor;
} tauto_elements;

static inline tauto_elements tauto_elements_of(const tauto_tensor *tensor) {
  return (tauto_elements){.dtype = tensor->dtype, .data = tensor->data, .tensor = tensor};
}
/* The same for a tensor that is known to have this type, or for any tensor if that is TAUTO_UNDEFINED. */
static inline tauto_elements tauto_elements_as(const tauto_tensor *tensor, tauto_dtype dtype) {
  return (tauto_elements){.dtype = dtype, .data = tensor->data, .tensor = tensor};
}

/* These four do what tauto_get_real, tauto_get_int, tauto_set_real and tauto_set_int do. */
static inline double tauto_real_at(tauto_elements x, int64_t at) {
  return x.dtype == TAUTO_FLOAT32   ? ((const float *)x.data)[at]
         : x.dtype == TAUTO_FLOAT64 ? ((const double *)x.data)[at]
                                    : tauto_get_real(x.tensor, at);
}
static inline int64_t tauto_int_at(tauto_elements x, int64_t at) {
  return x.dtype == TAUTO_INT64   ? ((const int64_t *)x.data)[at]
         : x.dtype == TAUTO_INT32 ? ((const int32_t *)x.data)[at]
                                  : tauto_get_int(x.tensor, at);
}
static inline void tauto_put_real(tauto_elements y, int64_t at, double value) {
  if (y.dtype == TAUTO_FLOAT32 && __builtin_expect(!isnan(value), true))
    ((float *)y.data)[at] = (float)value;
  else if (y.dtype == TAUTO_FLOAT64 && !isnan(value))
    ((double *)y.data)[at] = value;
  else
    tauto_set_real(y.tensor, at, value);
}
static inline void tauto_put_int(tauto_elements y, int64_t at, int64_t value) {
  if (y.dtype == TAUTO_INT64)
    ((int64_t *)y.data)[at] = value;
  else if (y.dtype == TAUTO_INT32)
    ((uint32_t *)y.data)[at] = (uint32_t)value;
  else
    tauto_set_int(y.tensor, at, value);
}

/* Counts an index from the front of an axis of `size`, and says whether it lies inside. */
static inline bool tauto_resolve_index(int64_t *index, int64_t size) {
  if (__builtin_expect((uint64_t)*index < (uint64_t)size, true)) return true;
  if (*index >= 0 || *index < -size) return false;
  *index += size;
  return true;
}
