/* The contracts of the microkernels of one time step of a recurrent cell in float32. */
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

/* The vectors in a panel of recurrent weights. One state needs so many sums at once to hide the time that each
 * multiply-add takes, and a panel that holds them all is read as one stream. */
enum { TAUTO_STATE_PANEL = 8 };

/* The product of some states and some panels of recurrent weights. */
typedef struct tauto_state_product {
  int64_t rows, terms, vectors;
  const float *states;
  const float *weights; /* [panel][term][TAUTO_STATE_PANEL vectors], aligned */
  float *sums;          /* aligned, with room for whole panels */
  int64_t step;         /* between rows, of both the states and the sums */
  bool backwards;       /* a hint that the last panels are the likeliest to be in a cache */
} tauto_state_product;

/* Stores `vectors` vectors of sums for each row, and perhaps the rest of the last panel. */
typedef void tauto_multiply_states_microkernel(const tauto_state_product *product);

/* One time step of some hidden units of one sample, after their products. */
typedef struct tauto_gates {
  tauto_cell_kind kind;
  int64_t hidden, first, end;      /* the units from `first`, which begins a vector, up to `end` */
  const tauto_function *functions; /* in ONNX's order, like the gates */
  float clip;                      /* infinite for none */
  /* These are [gate][hidden]. The last three may be NULL. */
  const float *from_input, *input_bias, *state_bias, *peepholes;
  const float *next_input, *next_y; /* the next step's `from_input` and y, to fetch meanwhile */
  /* The rest but y are aligned, and rounded up to whole vectors. */
  const float *from_state;     /* [vector of units][gate], without a GRU's third gate */
  const float *from_candidate; /* that gate */
  const float *state;
  float *next_state;
  float *memory; /* an LSTM's cell, or a GRU's state after the reset */
  float *y;
} tauto_gates;

/* Evaluates the gates, updates `memory`, and stores the new state in `next_state` and in y. TAUTO_GRU_EARLY_CELL writes
 * only `memory`. */
typedef void tauto_gates_microkernel(const tauto_gates *gates);

#define TAUTO_EACH_RECURRENT_MICROKERNEL(X) X(multiply_states) X(gates)
