/* The graph's Slice as a StridedSlice, which TensorFlow and TFLite share. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* The inputs and attributes of a StridedSlice. The vectors are int32 if all are known, and otherwise int64. */
typedef struct {
  tauto_value *begin, *end, *strides;
  int64_t begin_mask, end_mask;
  tauto_value *gathered; /* Where no StridedSlice will do, this alone is set, to the result of other nodes. */
} tauto_tf_slice;

/* The vectors go up to the last axis that is sliced, and have at least `least_axes` elements. */
tauto_tf_slice tauto_tf_slice_of(tauto_builder *b, const tauto_node *node, int least_axes);
