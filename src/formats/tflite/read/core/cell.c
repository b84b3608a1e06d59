#include "formats/tflite/read/core/cell.h"

#include "ops/control/flow.h"

/* `x` has the steps along its first axis. The states are repeated to suit the batch, which works if every run starts
 * afresh. */
static tauto_value *scan(lite_call *c, const lite_cell *cell, tauto_value *x) {
  tauto_builder *b = c->b;
  tauto_value *driven = cell->drive(c, cell, x), *batch = tauto_emit_size(b, x, 1, 1);
  tauto_value *trips = tauto_emit_reshape(b, tauto_emit_size(b, x, 0, 1), NULL, 0);
  tauto_value *rows = EMIT_AXIS(b, concat, 0, batch, CONST_INTS(b, 1)), *start[LITE_MOST_STATES] = {0};
  for (int i = 0; i < cell->state_count; i++) start[i] = EMIT(b, expand, cell->states[i], rows);
  if (b->status != TAUTO_OK) return NULL;

  tauto_builder body = tauto_body_new(b);
  tauto_value *time = tauto_body_input(&body, NULL), *results[LITE_MOST_STATES + 2] = {tauto_body_input(&body, NULL)};
  tauto_value **states = results + 1;
  for (int i = 0; i < cell->state_count; i++) states[i] = tauto_body_input(&body, &start[i]->type);
  lite_call inner = *c;
  inner.b = &body;
  tauto_value *now = EMIT(&body, gather, driven, time);
  cell->advance(&inner, cell, now, states);
  states[cell->state_count] = states[0];
  tauto_body_finish(b, &body, results, cell->state_count + 2);
  tauto_node *loop = tauto_emit_loop(b, trips, NULL, start, cell->state_count, &body);
  if (!loop) return NULL;
  memcpy(cell->states, loop->out, (size_t)cell->state_count * sizeof(tauto_value *));
  /* A Loop does not know how many results it stacks. */
  tauto_value *sizes[] = {tauto_emit_size(b, x, 0, 1), batch, tauto_emit_size(b, start[0], 1, 1)};
  return EMIT(b, reshape, loop->out[cell->state_count],
              tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, sizes, 3));
}

tauto_value *tauto_lite_run_sequence(lite_call *c, const lite_cell *cell, size_t time_major_field) {
  static const tauto_ints swap = {.count = 3, .at = {1, 0, 2}};
  if (c->in[0]->type.rank != 3) return LITE_INVALID(c, "%s needs a batch of sequences", c->op->name);
  if (tauto_lite_byte(c, time_major_field)) return scan(c, cell, c->in[0]);
  return tauto_emit_transpose(c->b, scan(c, cell, tauto_emit_transpose(c->b, c->in[0], &swap)), &swap);
}

tauto_value *tauto_lite_run_step(lite_call *c, const lite_cell *cell) {
  if (c->in[0]->type.rank != 2) return LITE_REFUSE(c, "of other than a batch of vectors");
  cell->advance(c, cell, cell->drive(c, cell, c->in[0]), cell->states);
  return cell->states[0];
}

tauto_value *tauto_lite_stacked(lite_call *c, lite_operands gates) {
  if (gates.count == 1) return c->in[gates.first];
  return tauto_emit_list(c->b, &tauto_op_concat, &(tauto_axis_attrs){0}, c->in + gates.first, gates.count);
}

/* ---- The LSTM ---- */

int tauto_lite_first_gate(const lite_call *c) { return c->in[LITE_LSTM_W] ? LITE_INPUT_GATE : LITE_FORGET_GATE; }

static lite_operands gates_at(const lite_call *c, int position) {
  return (lite_operands){.first = position + tauto_lite_first_gate(c), .count = LITE_GATES - tauto_lite_first_gate(c)};
}

static const char *lstm_obstacle(const lite_call *c) {
  if (c->op->code == LITE_OP_LSTM && tauto_lite_byte(c, LITE_LSTM_STEP_KERNEL_TYPE)) return "the basic kernel";
  for (int gate = tauto_lite_first_gate(c); gate < LITE_GATES; gate++)
    if (!tauto_lite_gate_norm(c, gate) != !tauto_lite_gate_norm(c, LITE_FORGET_GATE))
      return "the normalisation of only some gates";
  return tauto_lite_byte(c, LITE_LSTM_DIAGONAL_RECURRENT_TENSORS) ? "diagonal recurrent weights" : NULL;
}

bool tauto_lite_open_lstm(lite_call *c, lite_cell *cell) {
  if (lstm_obstacle(c)) (void)LITE_REFUSE(c, "with %s", lstm_obstacle(c));
  if (c->in_count <= LITE_LSTM_C || !c->in[LITE_LSTM_H] || !c->in[LITE_LSTM_C]) {
    (void)LITE_INVALID(c, "%s needs two states", c->op->name);
    return false;
  }
  cell->states = &c->in[LITE_LSTM_H];
  cell->state_count = 2;
  cell->weights = gates_at(c, LITE_LSTM_W);
  cell->recurrent_weights = gates_at(c, LITE_LSTM_R);
  if (!tauto_lite_gate_norm(c, LITE_FORGET_GATE)) cell->bias = tauto_lite_stacked(c, gates_at(c, LITE_LSTM_B));
  for (int i = 0; i < cell->weights.count; i++)
    if (!c->in[cell->weights.first + i] || !c->in[cell->recurrent_weights.first + i])
      (void)LITE_INVALID(c, "%s lacks the weights of a gate", c->op->name);
  return c->b->status == TAUTO_OK;
}

tauto_value *tauto_lite_run_lstm(lite_call *c, const lite_cell *cell) {
  return c->op->code == LITE_OP_LSTM ? tauto_lite_run_step(c, cell)
                                     : tauto_lite_run_sequence(c, cell, LITE_LSTM_TIME_MAJOR);
}
