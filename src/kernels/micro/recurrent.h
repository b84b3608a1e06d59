/* The contract of the microkernel that ends one time step of a recurrent cell in float32. */
#pragma once

#include "kernels/micro/elementwise.h"

/* The kinds of recurrent cell. */
typedef enum {
  TAUTO_RNN_CELL,
  TAUTO_LSTM_CELL,
  TAUTO_GRU_CELL,        /* with the reset gate applied after the product */
  TAUTO_GRU_EARLY_CELL,  /* with it applied before, in two stages: this one scales the state, */
  TAUTO_GRU_SECOND_STAGE /* and this one ends the step */
} tauto_cell_kind;

/* One time step of one sample, after its matrix products. */
typedef struct tauto_gates {
  tauto_cell_kind kind;
  int64_t hidden, padded;          /* the second is the first rounded up to whole vectors */
  const tauto_function *functions; /* in ONNX's order, like the gates */
  float clip;                      /* infinite for none */
  /* These are [gate][hidden]. The last three may be NULL. */
  const float *from_input, *input_bias, *state_bias, *peepholes;
  const float *from_state; /* [gate][padded] */
  float *state, *memory;   /* [padded] and aligned; the second is an LSTM's cell, or a GRU's state after the reset */
  float *y;                /* [hidden] */
} tauto_gates;

/* Evaluates the gates, updates `state` and `memory`, and stores the new state in y too. TAUTO_GRU_EARLY_CELL writes
 * only `memory`. */
typedef void tauto_gates_microkernel(const tauto_gates *gates);

#define TAUTO_EACH_RECURRENT_MICROKERNEL(X) X(gates)
