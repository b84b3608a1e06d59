/* The family of recurrent layers. */
#include <math.h>

#include "families.h"

static tauto_recurrent_attrs random_cell(sample *s, const tauto_op *op) {
  static const int64_t sizes[] = {1, 3, 8, 16, 17, 40, 130, 300};
  static const tauto_gate_function gates[] = {{.op = &tauto_op_sigmoid},
                                              {.op = &tauto_op_hard_sigmoid, .attrs = {.alpha = 0.2F, .beta = 0.5F}}},
                                   others[] = {{.op = &tauto_op_tanh},
                                               {.op = &tauto_op_softsign},
                                               {.op = &tauto_op_relu},
                                               {.op = NULL, .attrs = {.alpha = 1, .beta = 0}}};
  tauto_recurrent_attrs attrs = {.hidden_size = ONE_OF(s, sizes)};
  if (attrs.hidden_size > 100 && chance(s, 2)) attrs.hidden_size /= 10;
  attrs.linear_before_reset = op == &tauto_op_gru && chance(s, 2);
  attrs.direction = (int)sample_pick(s, TAUTO_FORWARD, TAUTO_BIDIRECTIONAL);
  attrs.clip = chance(s, 4) ? 0.75F : 0;
  for (int way = 0; way < tauto_direction_count(&attrs); way++)
    for (int i = 0; i < tauto_gate_function_count(op); i++)
      attrs.activations[way][i] = i == 0 && op != &tauto_op_rnn ? ONE_OF(s, gates) : ONE_OF(s, others);
  return attrs;
}

static tauto_value *swap_first_axes(sample *s, tauto_value *x) {
  return tauto_emit_transpose(&s->builder, x, &(tauto_ints){.count = 3, .at = {1, 0, 2}});
}

/* The result has the batch first, and joins all of the node's outputs. */
static tauto_value *random_recurrence(sample *s) {
  static const tauto_op *const ops[] = {&tauto_op_rnn, &tauto_op_gru, &tauto_op_lstm};
  tauto_builder *b = &s->builder;
  const tauto_op *op = ONE_OF(s, ops);
  tauto_recurrent_attrs attrs = random_cell(s, op);
  int states = op == &tauto_op_lstm ? 2 : 1;
  int64_t ways = tauto_direction_count(&attrs), hidden = attrs.hidden_size, steps = sample_pick(s, 1, 5);
  int64_t rows = hidden * (tauto_gate_function_count(op) + (op != &tauto_op_rnn)), features = sample_pick(s, 1, 20);
  int64_t batch = sample_pick(s, 1, hidden > 100 ? 7 : 14);
  s->batched = hidden > 100 || !chance(s, 5);
  tauto_value *in[TAUTO_RNN_PEEPHOLES + 1] = {
      swap_first_axes(s, sample_input(s, 3, (int64_t[]){batch, steps, features}))};
  in[TAUTO_RNN_W] = sample_weights(s, 3, (int64_t[]){ways, rows, features}, 1 / sqrt((double)features));
  in[TAUTO_RNN_R] = s->batched ? sample_weights(s, 3, (int64_t[]){ways, rows, hidden}, 1 / sqrt((double)hidden))
                               : EMIT_SCALAR(b, mul, sample_input(s, 3, (int64_t[]){ways, rows, hidden}), 0.0625);
  if (!chance(s, 4)) in[TAUTO_RNN_B] = sample_weights(s, 2, (int64_t[]){ways, 2 * rows}, 0.5);
  if (chance(s, 2) && (in[TAUTO_RNN_LENGTHS] = sample_typed_input(s, TAUTO_INT32, 1, &batch)))
    for (int64_t i = 0; i < batch; i++) tauto_set_int(&s->inputs[s->input_count - 1], i, sample_pick(s, 0, steps));
  for (int i = 0; i < states; i++)
    if (chance(s, 2)) in[TAUTO_RNN_H + i] = swap_first_axes(s, sample_input(s, 3, (int64_t[]){batch, ways, hidden}));
  if (states == 2 && chance(s, 3)) in[TAUTO_RNN_PEEPHOLES] = sample_weights(s, 2, (int64_t[]){ways, 3 * hidden}, 0.5);
  const tauto_node *node = tauto_emit_node(b, op, &attrs, in, op->most_inputs, 1 + states);
  if (!node) return NULL;
  tauto_value *parts[3] = {node->out[0]};
  for (int i = 1; i <= states; i++) parts[i] = tauto_emit_unsqueeze(b, node->out[i], 0);
  tauto_value *all = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, parts, 1 + states);
  return tauto_emit_transpose(b, all, &(tauto_ints){.count = 4, .at = {2, 0, 1, 3}});
}
const family recurrent_families[] = {{.name = "recurrence", .build = random_recurrence, .count = 200}, {0}};
