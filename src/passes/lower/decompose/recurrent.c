#include "passes/lower/decompose/recurrent.h"

#include "ops/control/flow.h"
#include "ops/emit/cells.h"
#include "ops/ops.h"

enum { MOST_STATES = 2, MOST_GATES = 4 };

/* One direction. `body` builds one step, and `b` what lies around the Loop. */
typedef struct {
  tauto_builder *b, body;
  const tauto_node *node;
  const tauto_recurrent_attrs *attrs;
  tauto_cell_multiplier *multiply; /* NULL for products of floats */
  const void *context;
  int direction;
  tauto_value *states[MOST_STATES];
  tauto_value *sums[MOST_GATES], *from_state[MOST_GATES]; /* a GRU keeps the state's share of its gates apart */
} direction_loop;

/* The direction's part of an input, or NULL. */
static tauto_value *input_part(const direction_loop *c, int position) {
  tauto_value *all = tauto_node_input(c->node, position);
  return all ? EMIT_AXIS(c->b, gather, 0, all, tauto_const_int(c->b, c->direction)) : NULL;
}

static tauto_value *gates_of(const direction_loop *c, tauto_value *rows, int64_t first, int64_t end) {
  return rows ? tauto_emit_slice(c->b, rows, 0, first * c->attrs->hidden_size, end * c->attrs->hidden_size) : NULL;
}

static tauto_value *activate(const tauto_cell_step *step, tauto_activation_role role, tauto_value *x) {
  const direction_loop *c = step->context;
  tauto_builder *b = step->b;
  const tauto_gate_function *f = &c->attrs->activations[c->direction][role];
  if (role != TAUTO_ACTIVATE_MEMORY && c->attrs->clip != 0) x = tauto_emit_clip(b, x, -c->attrs->clip, c->attrs->clip);
  if (!f->op) return EMIT_SCALAR(b, add, EMIT_SCALAR(b, mul, x, f->attrs.alpha), f->attrs.beta);
  if (f->op != &tauto_op_scaled_tanh) return tauto_emit_list(b, f->op, &f->attrs, &x, 1);
  return EMIT_SCALAR(b, mul, EMIT(b, tanh, EMIT_SCALAR(b, mul, x, f->attrs.beta)), f->attrs.alpha);
}

static tauto_value *callers_product(const direction_loop *c, tauto_builder *b, int weights, tauto_value *x) {
  return c->multiply(
      &(tauto_cell_product){.b = b, .around = c->b, .weights = weights, .direction = c->direction, .x = x}, c->context);
}

static bool is_wanted(const direction_loop *c, int output) { return c->multiply || c->node->out[output]->uses; }

/* What a state adds to the gates from `first` up to `end`. */
static tauto_value *project(const tauto_cell_step *step, tauto_value *state, int first, int end) {
  const direction_loop *c = step->context;
  tauto_value *matrix =
      c->multiply ? NULL : EMIT_TRANSPOSE(c->b, gates_of(c, input_part(c, TAUTO_RNN_R), first, end), 1, 0);
  tauto_value *bias = gates_of(c, input_part(c, TAUTO_RNN_B), tauto_gate_count(c->node->op) + first,
                               tauto_gate_count(c->node->op) + end);
  if (!tauto_builder_check(step->b, c->b->status)) return NULL;
  return c->multiply ? tauto_emit_add_bias(step->b, callers_product(c, step->b, TAUTO_RNN_R, state), bias)
                     : EMIT(step->b, gemm, state, matrix, bias);
}

static void split(direction_loop *c, tauto_value *x, int count, tauto_value **parts) {
  tauto_node *node = tauto_emit_node(&c->body, &tauto_op_split, &(tauto_split_attrs){.axis = 1}, &x, 1, count);
  for (int i = 0; i < count; i++) parts[i] = node ? node->out[i] : NULL;
}

/* Where ONNX has each gate. The candidate is always the last. */
static int position_of(const direction_loop *c, tauto_gate gate) {
  static const int positions[] = {[TAUTO_GATE_INPUT] = 0,
                                  [TAUTO_GATE_OUTPUT] = 1,
                                  [TAUTO_GATE_FORGET] = 2,
                                  [TAUTO_GATE_UPDATE] = 0,
                                  [TAUTO_GATE_RESET] = 1};
  return gate == TAUTO_GATE_CANDIDATE ? tauto_gate_count(c->node->op) - 1 : positions[gate];
}

static tauto_value *gate_sum(const tauto_cell_step *step, tauto_gate gate) {
  const direction_loop *c = step->context;
  int at = position_of(c, gate);
  bool apart = gate == TAUTO_GATE_UPDATE || gate == TAUTO_GATE_RESET;
  return apart ? EMIT(step->b, add, c->sums[at], c->from_state[at]) : c->sums[at];
}

static tauto_value *recur(const tauto_cell_step *step, tauto_value *state) {
  const direction_loop *c = step->context;
  int at = position_of(c, TAUTO_GATE_CANDIDATE);
  return step->resets_after ? c->from_state[at] : project(step, state, at, at + 1);
}

static void step(direction_loop *c, tauto_value *from_input) {
  static const tauto_gate peeping[] = {TAUTO_GATE_FORGET, TAUTO_GATE_INPUT, TAUTO_GATE_OUTPUT};
  tauto_cell_step next = {.b = &c->body,
                          .context = c,
                          .sum = gate_sum,
                          .activate = activate,
                          .recur = recur,
                          .resets_after = c->attrs->linear_before_reset,
                          .hidden = c->states[0],
                          .memory = c->states[1]};
  int gates = tauto_gate_count(c->node->op),
      early = c->node->op == &tauto_op_gru && !next.resets_after ? gates - 1 : gates;
  if (c->node->op == &tauto_op_gru) {
    split(c, from_input, gates, c->sums);
    split(c, project(&next, next.hidden, 0, early), early, c->from_state);
    tauto_emit_gru_step(&next);
  } else if (c->node->op == &tauto_op_lstm) {
    split(c, EMIT(next.b, add, from_input, project(&next, next.hidden, 0, gates)), gates, c->sums);
    for (size_t i = 0; i < TAUTO_COUNT(peeping); i++) {
      int at = position_of(c, peeping[i]);
      next.peepholes[peeping[i]] = gates_of(c, input_part(c, TAUTO_RNN_PEEPHOLES), at, at + 1);
    }
    tauto_emit_lstm_step(&next);
  } else {
    next.hidden =
        activate(&next, TAUTO_ACTIVATE_GATE, EMIT(next.b, add, from_input, project(&next, next.hidden, 0, 1)));
  }
  c->states[0] = next.hidden;
  c->states[1] = next.memory;
}

static tauto_value *projected_input(direction_loop *c, tauto_value *x) {
  tauto_builder *b = c->b;
  tauto_value *y = c->multiply ? callers_product(c, b, TAUTO_RNN_W, x)
                               : EMIT(b, matmul, x, EMIT_TRANSPOSE(b, input_part(c, TAUTO_RNN_W), 1, 0));
  tauto_value *bias = gates_of(c, input_part(c, TAUTO_RNN_B), 0, tauto_gate_count(c->node->op));
  return bias ? EMIT(b, add, y, bias) : y;
}

static tauto_value *first_state(direction_loop *c, tauto_value *x, int which) {
  tauto_builder *b = c->b;
  tauto_value *state = input_part(c, TAUTO_RNN_H + which), *batch = tauto_emit_size(b, x, 1, 1);
  tauto_value *shape = EMIT_AXIS(b, concat, 0, batch, CONST_INTS(b, c->attrs->hidden_size));
  return state ? EMIT(b, reshape, state, shape) : tauto_emit_full(b, x, 0, shape);
}

/* Gives the node's outputs without their axis of directions. Steps beyond a sequence's length leave its states alone,
 * so the backward direction can start at the last step for all. */
static void run_direction(direction_loop *c, tauto_value *x, tauto_value **out) {
  tauto_builder *b = c->b, *in = &c->body;
  int count = c->node->out_count - 1;
  bool backwards = c->direction == 1 || c->attrs->direction == TAUTO_REVERSE;
  tauto_value *steps = tauto_emit_scalar_size(b, x, 0), *all = projected_input(c, x), *first[MOST_STATES] = {0};
  tauto_value *lengths = tauto_node_input(c->node, TAUTO_RNN_LENGTHS), *next[MOST_STATES + 2] = {0};
  if (lengths) lengths = EMIT_RESHAPE(b, tauto_emit_int64(b, lengths), -1, 1);
  for (int i = 0; i < count; i++)
    if (!(first[i] = first_state(c, x, i))) return;
  c->body = tauto_body_new(b);
  tauto_value *time = tauto_body_input(in, NULL);
  next[0] = tauto_body_input(in, NULL);
  for (int i = 0; i < count; i++) next[1 + i] = c->states[i] = tauto_body_input(in, &first[i]->type);
  if (backwards) time = EMIT(in, sub, EMIT_SCALAR(b, sub, steps, 1), time);
  /* The maximum shows that no index needs wrapping. */
  step(c, EMIT_AXIS(in, gather, 0, all, EMIT_SCALAR(in, max, time, 0)));
  tauto_value *running = lengths ? EMIT(in, less, time, lengths) : NULL;
  for (int i = 0; i < count; i++)
    next[1 + i] = running ? EMIT(in, where, running, c->states[i], next[1 + i]) : c->states[i];
  bool scans = is_wanted(c, 0);
  if (scans) next[1 + count] = running ? tauto_emit_where_else(in, running, c->states[0], 0) : c->states[0];
  tauto_body_finish(b, in, next, 1 + count + scans);
  tauto_node *loop = tauto_emit_loop(b, steps, NULL, first, count, in);
  if (!loop) return;
  if (scans)
    out[0] =
        backwards ? tauto_emit_reverse(b, loop->out[count], &(tauto_ints){.count = 1, .at = {0}}) : loop->out[count];
  /* A sequence without steps ends in states of zeros, whatever it started from. */
  for (int i = 0; i < count; i++) {
    bool may_keep_start = tauto_node_input(c->node, TAUTO_RNN_H + i) && !tauto_dim_is_positive(x->type.dims[0]);
    tauto_value *taken = lengths ? lengths : may_keep_start ? steps : NULL;
    out[1 + i] = taken ? tauto_emit_where_else(b, EMIT_SCALAR(b, greater, taken, 0), loop->out[i], 0) : loop->out[i];
  }
}

void tauto_decompose_recurrent_by(tauto_builder *b, const tauto_node *node, tauto_cell_multiplier *multiply,
                                  const void *context, tauto_value **results) {
  const direction_loop common = {
      .b = b, .body = *b, .node = node, .attrs = node->attrs, .multiply = multiply, .context = context};
  int directions = tauto_direction_count(node->attrs);
  tauto_value *x = node->in[0], *out[2][1 + MOST_STATES] = {0};
  if (x->type.rank < 0) x = tauto_emit_reshape(b, x, (int64_t[3]){0}, 3);
  for (int direction = 0; direction < directions; direction++) {
    direction_loop own = common;
    own.direction = direction;
    run_direction(&own, x, out[direction]);
  }
  for (int i = 0; i < node->out_count; i++) {
    tauto_value *parts[2];
    if (!is_wanted(&common, i)) continue;
    for (int direction = 0; direction < directions; direction++)
      parts[direction] = tauto_emit_unsqueeze(b, out[direction][i], i == 0);
    results[i] = tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = i == 0}, parts, directions);
  }
}

tauto_value *tauto_decompose_recurrent(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  tauto_decompose_recurrent_by(b, node, NULL, NULL, results);
  return results[0] ? results[0] : node->in[0]; /* any value will do for an output that nothing reads */
}
