/* The microkernel that scales and shifts pixels on their way into or out of a convolution. */
#include "kernels/isa/build.h"

/* An operand as a matrix. One that is a single number lies in a vector, and its mask takes every column there. */
typedef struct {
  const float *row;
  int64_t step, column_mask;
} operand;

TAUTO_INLINE operand operand_of(const tauto_affine_operand *given, float *spare) {
  if (given->data) return (operand){.row = given->data, .step = given->step, .column_mask = -1};
  vf_store(spare, vf_splat(given->number));
  return (operand){.row = spare};
}

TAUTO_INLINE void all_rows(const tauto_affine_call *c, bool leaks) {
  float spares[2][TAUTO_LANES];
  operand scale = operand_of(&c->scale, spares[0]), shift = operand_of(&c->shift, spares[1]);
  vf slope = vf_splat(c->slope), low = vf_splat(c->low), high = vf_splat(c->high);
  const float *x = c->x;
  float *y = c->y;
  int64_t columns = c->columns, x_step = c->x_step, y_step = c->y_step;
#define STORE(lanes)                                                                                       \
  do {                                                                                                     \
    vf value = vf_load_up_to(x + at, lanes) * vf_load_up_to(scale.row + (at & scale.column_mask), lanes) + \
               vf_load_up_to(shift.row + (at & shift.column_mask), lanes);                                 \
    vf_store_up_to(y + at, vf_clamp(leaks ? vf_leak(value, slope) : value, low, high), lanes);             \
  } while (0)
  for (int64_t rows = c->rows;; x += x_step, y += y_step, scale.row += scale.step, shift.row += shift.step) {
    int64_t at = 0;
    for (; at + TAUTO_LANES <= columns; at += TAUTO_LANES) STORE(TAUTO_LANES);
    if (at < columns) STORE(columns - at);
    if (--rows == 0) break;
  }
}

void TAUTO_OWN(affine)(const tauto_affine_call *call) {
  if (call->slope == 1)
    all_rows(call, false);
  else
    all_rows(call, true);
}
