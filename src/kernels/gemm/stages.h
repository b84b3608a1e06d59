/* Element-wise operators that follow a product, and change its rows while they are still in the cache. */
#pragma once

#include "kernels/micro/isa.h"

/* One such operator. It is an adjustment unless the function has a kind. */
typedef struct tauto_product_stage {
  tauto_function function;
  tauto_adjustment adjustment;
} tauto_product_stage;

/* Applies a stage. The call's rows are `step` floats apart or, if that is 0, anywhere. */
static inline void tauto_run_stage(const tauto_isa *isa, const tauto_product_stage *stage,
                                   const tauto_adjust_call *call, int64_t step) {
  if (!stage->function.kind) {
    isa->adjust(&stage->adjustment, call);
    return;
  }
  for (int64_t row = 0, together = step ? call->rows : 1; row < call->rows; row += together) {
    float *x = call->x + call->x_at[row];
    isa->map(stage->function, x, x, together, call->columns, step ? step : call->columns);
  }
}
