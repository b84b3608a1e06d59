/* Weights that stay in 16 bits while the engine computes in float32. The definition is in ops/elementwise/widen.c. */
#pragma once

#include "ops/core/op.h"

/* A Cast from float16 or bfloat16 to float32 that no pass folds. Only the engine's own graph has it. */
extern const tauto_op tauto_op_widen;

/* Fewer weights are not kept in 16 bits. They would save next to nothing, and as plain constants they take part in
 * every fusion. */
enum { TAUTO_LEAST_HALF_WEIGHTS = 1 << 14 };

/* Whether the type is float16 or bfloat16. */
static inline bool tauto_dtype_is_half(tauto_dtype dtype) { return dtype == TAUTO_FLOAT16 || dtype == TAUTO_BFLOAT16; }

/* The elements of a constant, or of a widened one in their own type. NULL for any other value. */
static inline tauto_tensor *tauto_stored_constant(const tauto_value *value) {
  return tauto_producer_if(value, &tauto_op_widen) ? value->producer->in[0]->constant : value->constant;
}
