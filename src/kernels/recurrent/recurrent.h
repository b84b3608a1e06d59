/* RNN, GRU and LSTM in float32, from the products of their inputs on: a matrix product has made those for all time
 * steps at once. */
#pragma once

#include "kernels/gemm/weights.h"

/* A recurrent layer at one size of input. */
typedef struct tauto_recurrence {
  tauto_cell_kind kind;
  int64_t steps, directions, batch, hidden;
  bool backwards;                 /* the first direction; a second one always is */
  tauto_function functions[2][3]; /* for each direction, in ONNX's order */
  float clip;                     /* infinite for none */
} tauto_recurrence;

/* Lays out the recurrent weights R, as a matrix for each direction, in the panels of tauto_state_product. It needs
 * neither steps nor a batch. */
tauto_status tauto_recurrence_lay_out(const tauto_recurrence *r, const tauto_gemm_microkernels *microkernels,
                                      tauto_packed_weights *packed);
/* Packs R, from ONNX's layout, into `packed->bytes` bytes at `to`. */
void tauto_recurrence_pack(const tauto_packed_weights *packed, const void *weights, void *to);
/* Returns the bytes of a run's temporary, in whole cache lines. */
size_t tauto_recurrence_temporary_size(const tauto_recurrence *r, const tauto_packed_weights *packed);

/* The tensors of one run, in ONNX's layouts. All but `from_input`, `weights`, `y` and `temporary` may be NULL. */
typedef struct tauto_recurrent_operands {
  const float *from_input; /* [step][sample][direction][gate][hidden] */
  const tauto_packed_weights *weights;
  const float *bias, *peepholes, *first_states[2];
  const int64_t *lengths; /* for each sample, at most `steps` */
  float *y, *last_states[2];
  float *temporary;
} tauto_recurrent_operands;

/* Computes all time steps. */
void tauto_recurrence_run(tauto_cpu cpu, const tauto_recurrence *r, const tauto_recurrent_operands *operands);
