/* Runs the cell of a fused recurrent layer, over a sequence or for one step. */
#pragma once

#include "formats/tflite/read/core/call.h"

/* These are the positions of an LSTM's inputs. Weights and biases come gate by gate. */
enum { LITE_INPUT_GATE, LITE_FORGET_GATE, LITE_CELL_GATE, LITE_OUTPUT_GATE, LITE_GATES };
enum {
  LITE_LSTM_W = 1,
  LITE_LSTM_R = LITE_LSTM_W + LITE_GATES,
  LITE_LSTM_PEEPHOLES = LITE_LSTM_R + LITE_GATES,
  LITE_LSTM_B = LITE_LSTM_PEEPHOLES + 3,
  LITE_LSTM_PROJECTION = LITE_LSTM_B + LITE_GATES,
  LITE_LSTM_H = LITE_LSTM_PROJECTION + 2,
  LITE_LSTM_C,
  LITE_LSTM_NORMS
};

/* A cell, with its states among the call's inputs. The first state is the result of a step. */
typedef struct lite_cell {
  lite_operands weights, recurrent_weights; /* They have a matrix for each gate. */
  tauto_value *bias;
  tauto_value **states;
  int state_count;
  /* Builds the input's part of the sums, for any number of steps. */
  tauto_value *(*drive)(lite_call *call, const struct lite_cell *cell, tauto_value *x);
  /* Replaces the states by those after one step. */
  void (*advance)(lite_call *call, const struct lite_cell *cell, tauto_value *driven, tauto_value **states);
} lite_cell;

/* These run on the call's first input, and leave the new states in place of the inputs that held the old ones. */
tauto_value *tauto_lite_run_sequence(lite_call *call, const lite_cell *cell, size_t time_major_field);
tauto_value *tauto_lite_run_step(lite_call *call, const lite_cell *cell);

/* Gives the gates' matrices, or their biases, one below the other. */
tauto_value *tauto_lite_stacked(lite_call *call, lite_operands gates);

/* Gives an LSTM's first gate, which is the forget gate if it has no input gate. */
int tauto_lite_first_gate(const lite_call *call);
/* Gives the position of the peephole of any gate but the cell's. */
static inline int tauto_lite_peephole_of(int gate) { return LITE_LSTM_PEEPHOLES + gate - (gate > LITE_CELL_GATE); }
/* Gives the weights of the layer normalisation of an LSTM's gate, or NULL. With those, its bias comes after them. */
static inline tauto_value *tauto_lite_gate_norm(const lite_call *call, int gate) {
  return tauto_lite_input(call, LITE_LSTM_NORMS + gate);
}
/* Checks an LSTM, and fills in the cell but for its functions. It has no bias if its gates are normalised. */
bool tauto_lite_open_lstm(lite_call *call, lite_cell *cell);
/* Runs an LSTM as its operator says. */
tauto_value *tauto_lite_run_lstm(lite_call *call, const lite_cell *cell);
