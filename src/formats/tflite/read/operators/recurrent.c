/* TFLite's fused LSTM and RNN. They clip and round in ways that ONNX's cannot, and so they become Loops. */
#include "formats/tflite/read/core/cell.h"
#include "formats/tflite/read/operators/matrices.h"
#include "formats/tflite/read/operators/tables.h"
#include "formats/tflite/read/quantized/readers.h"
#include "ops/emit/cells.h"

static tauto_value *affine(lite_call *c, tauto_value *x, lite_operands weights, tauto_value *bias) {
  size_t field = c->op->options == LITE_OPTIONS_RNN            ? LITE_RNN_ASYMMETRIC
                 : c->op->options == LITE_OPTIONS_SEQUENCE_RNN ? LITE_SEQUENCE_RNN_ASYMMETRIC
                                                               : LITE_LSTM_ASYMMETRIC;
  if (c->hybrid) return tauto_lite_dynamic_affine(c, x, weights, bias, tauto_lite_byte(c, field));
  return tauto_lite_affine(c->b, x, tauto_lite_stacked(c, weights), bias);
}

/* Adds the state's part of the sums to the input's. */
static tauto_value *recur(lite_call *c, const lite_cell *cell, tauto_value *state, tauto_value *driven) {
  if (!c->hybrid) return affine(c, state, cell->recurrent_weights, driven);
  return EMIT(c->b, add, affine(c, state, cell->recurrent_weights, NULL), driven);
}

static tauto_value *clipped(lite_call *c, size_t field, tauto_value *x) {
  float limit = tauto_lite_float(c, field);
  return limit > 0 ? tauto_emit_clip(c->b, x, -limit, limit) : x;
}

/* The weighted sums of one step. A cell without an input gate has them from the forget gate on. */
typedef struct {
  lite_call *call;
  tauto_value *const *sums;
  int first;
} gate_sums;

static tauto_value *gate_sum(const tauto_cell_step *step, tauto_gate gate) {
  static const int positions[] = {[TAUTO_GATE_INPUT] = LITE_INPUT_GATE,
                                  [TAUTO_GATE_FORGET] = LITE_FORGET_GATE,
                                  [TAUTO_GATE_CANDIDATE] = LITE_CELL_GATE,
                                  [TAUTO_GATE_OUTPUT] = LITE_OUTPUT_GATE};
  const gate_sums *all = step->context;
  lite_call *c = all->call;
  int at = positions[gate];
  tauto_value *sum = all->sums[at - all->first], *norm = tauto_lite_gate_norm(c, at);
  tauto_value *peephole = at == LITE_CELL_GATE ? NULL : c->in[tauto_lite_peephole_of(at)];
  if (peephole) sum = EMIT(step->b, add, sum, EMIT(step->b, mul, step->memory, peephole));
  tauto_norm_attrs attrs = {.axis = -1, .epsilon = 1e-8F};
  return norm ? EMIT_ATTRS(step->b, layer_norm, &attrs, sum, norm, c->in[LITE_LSTM_B + at]) : sum;
}

/* No other kernels apply tanh as their activation. */
static tauto_value *apply_activation(lite_call *c, tauto_value *x) {
  return tauto_lite_byte(c, c->op->activation) == LITE_ACTIVATION_TANH ? EMIT(c->b, tanh, x)
                                                                       : tauto_lite_activate(c, x);
}

static tauto_value *activate(const tauto_cell_step *step, tauto_activation_role role, tauto_value *x) {
  const gate_sums *all = step->context;
  return role == TAUTO_ACTIVATE_GATE ? EMIT(step->b, sigmoid, x) : apply_activation(all->call, x);
}

/* Without an input gate, the cell takes in what it forgets. */
static void advance_lstm(lite_call *c, const lite_cell *own, tauto_value *driven, tauto_value **states) {
  tauto_value *sums = recur(c, own, states[0], driven);
  tauto_builder *b = c->b;
  tauto_value **h = &states[0], **cell = &states[1];
  int first = tauto_lite_first_gate(c);
  tauto_node *parts =
      tauto_emit_node(b, &tauto_op_split, &(tauto_split_attrs){.axis = 1, .num_outputs = LITE_GATES - first}, &sums, 1,
                      LITE_GATES - first);
  if (!parts) return;
  tauto_cell_step step = {.b = b,
                          .context = &(gate_sums){.call = c, .sums = parts->out, .first = first},
                          .sum = gate_sum,
                          .activate = activate,
                          .memory_clip = tauto_lite_float(c, LITE_LSTM_CELL_CLIP),
                          .memory = *cell};
  tauto_value *forget = tauto_emit_gate(&step, TAUTO_GATE_FORGET);
  step.gates[TAUTO_GATE_INPUT] =
      first ? tauto_emit_subtract_from(b, 1, forget) : tauto_emit_gate(&step, TAUTO_GATE_INPUT);
  tauto_emit_lstm_step(&step);
  *cell = step.memory;
  *h = step.hidden;
  if (c->in[LITE_LSTM_PROJECTION])
    *h = clipped(
        c, LITE_LSTM_PROJ_CLIP,
        affine(c, *h, (lite_operands){.first = LITE_LSTM_PROJECTION, .count = 1}, c->in[LITE_LSTM_PROJECTION + 1]));
}

static void advance_rnn(lite_call *c, const lite_cell *cell, tauto_value *driven, tauto_value **states) {
  states[0] = apply_activation(c, recur(c, cell, states[0], driven));
}

static tauto_value *drive(lite_call *c, const lite_cell *cell, tauto_value *x) {
  return affine(c, x, cell->weights, cell->bias);
}

static tauto_value *read_lstm(lite_call *c) {
  lite_cell cell = {.drive = drive, .advance = advance_lstm};
  return tauto_lite_open_lstm(c, &cell) ? tauto_lite_run_lstm(c, &cell) : NULL;
}

enum { RNN_WEIGHTS = 1, RNN_RECURRENT_WEIGHTS, RNN_BIAS, RNN_STATE, RNN_INPUTS };

static tauto_value *read_rnn(lite_call *c) {
  lite_cell cell = {.weights = {.first = RNN_WEIGHTS, .count = 1},
                    .recurrent_weights = {.first = RNN_RECURRENT_WEIGHTS, .count = 1},
                    .bias = c->in[RNN_BIAS],
                    .states = &c->in[RNN_STATE],
                    .state_count = 1,
                    .drive = drive,
                    .advance = advance_rnn};
  return c->op->code == LITE_OP_RNN ? tauto_lite_run_step(c, &cell)
                                    : tauto_lite_run_sequence(c, &cell, LITE_SEQUENCE_RNN_TIME_MAJOR);
}

const lite_operator tauto_lite_recurrent[] = {
    {LITE_BUILTIN(LSTM), .read = read_lstm, .least_inputs = 1, LITE_OPTIONS_WITH_ACTIVATION(LSTM_STEP),
     .scales = LITE_HYBRID, .states = {"lstm_h", "lstm_c"}, .read_quantized = tauto_lite_quantized_lstm},
    {LITE_BUILTIN(RNN), .read = read_rnn, .least_inputs = RNN_INPUTS, LITE_OPTIONS_WITH_ACTIVATION(RNN),
     .scales = LITE_HYBRID, .states = {"rnn_h"}},
    {LITE_BUILTIN(UNIDIRECTIONAL_SEQUENCE_LSTM), .read = read_lstm, .least_inputs = 1,
     LITE_OPTIONS_WITH_ACTIVATION(LSTM), .scales = LITE_HYBRID, .states = {"lstm_h", "lstm_c"},
     .read_quantized = tauto_lite_quantized_lstm},
    {LITE_BUILTIN(UNIDIRECTIONAL_SEQUENCE_RNN), .read = read_rnn, .least_inputs = RNN_INPUTS,
     LITE_OPTIONS_WITH_ACTIVATION(SEQUENCE_RNN), .scales = LITE_HYBRID, .states = {"rnn_h"}},
    {0},
};
