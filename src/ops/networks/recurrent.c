/* RNN, GRU and LSTM: one walk over directions, samples and time, and a cell for each. States stay in float64. */
#include <inttypes.h>

#include "base/interrupt.h"
#include "ops/ops.h"

int tauto_gate_count(const tauto_op *op) { return op == &tauto_op_lstm ? 4 : op == &tauto_op_gru ? 3 : 1; }
int tauto_state_count(const tauto_op *op) { return op == &tauto_op_lstm ? 2 : 1; }

int tauto_gate_function_count(const tauto_op *op) {
  return op == &tauto_op_lstm ? 3 : op == &tauto_op_gru ? 2 : op == &tauto_op_rnn;
}

/* ---- Shapes ---- */

static tauto_status check_shape(const tauto_node *node, int position, int rank, const tauto_dim *dims) {
  static const char *const names[] = {"X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"};
  const tauto_value *value = tauto_node_input(node, position);
  if (!value || value->type.rank < 0) return TAUTO_OK;
  tauto_type wanted = {.dtype = value->type.dtype, .rank = rank};
  bool fits = value->type.rank == rank;
  for (int axis = 0; axis < rank; axis++) {
    wanted.dims[axis] = dims[axis];
    fits = fits && !tauto_dim_differs(value->type.dims[axis], dims[axis]);
  }
  TAUTO_VALID(fits, "%s is %s, not %s", names[position], tauto_type_show(&value->type).chars,
              tauto_type_show(&wanted).chars);
  return TAUTO_OK;
}

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_recurrent_attrs *attrs = node->attrs;
  tauto_type x = tauto_type_unsized(node->in[0]->type.dtype, 3);
  int64_t size = attrs->hidden_size, rows = tauto_gate_count(node->op) * tauto_clamp(size, 0, INT32_MAX);
  TAUTO_VALID(size > 0 && size <= INT32_MAX, "the hidden size is %" PRId64, size);
  TAUTO_VALID(attrs->clip >= 0, "the clip threshold is %g", (double)attrs->clip);
  TAUTO_VALID(node->out_count == 1 + tauto_state_count(node->op), "%s cannot have %d outputs", node->op->name,
              node->out_count);
  TAUTO_VALID(tauto_node_input(node, TAUTO_RNN_R) && (attrs->projected || node->in[TAUTO_RNN_W]),
              "%s lacks its weights", node->op->name);
  TAUTO_TRY(check_shape(node, 0, 3, x.dims));
  if (node->in[0]->type.rank >= 0) x = node->in[0]->type;
  tauto_dim ways = tauto_dim_of(tauto_direction_count(attrs)), hidden = tauto_dim_of(size);
  tauto_type state = {.dtype = x.dtype, .rank = 3, .dims = {ways, x.dims[1], hidden}};
  TAUTO_TRY(check_shape(node, TAUTO_RNN_W, 3, (tauto_dim[]){ways, tauto_dim_of(rows), x.dims[2]}));
  TAUTO_TRY(check_shape(node, TAUTO_RNN_R, 3, (tauto_dim[]){ways, tauto_dim_of(rows), hidden}));
  TAUTO_TRY(check_shape(node, TAUTO_RNN_B, 2, (tauto_dim[]){ways, tauto_dim_of(2 * rows)}));
  TAUTO_TRY(check_shape(node, TAUTO_RNN_H, 3, state.dims));
  TAUTO_TRY(check_shape(node, TAUTO_RNN_C, 3, state.dims));
  TAUTO_TRY(check_shape(node, TAUTO_RNN_PEEPHOLES, 2, (tauto_dim[]){ways, tauto_dim_of(3 * size)}));
  if (tauto_node_input(node, TAUTO_RNN_LENGTHS))
    TAUTO_TRY(tauto_lengths_check(&node->in[TAUTO_RNN_LENGTHS]->type, x.dims[1]));
  node->out[0]->type = (tauto_type){.dtype = x.dtype, .rank = 4, .dims = {x.dims[0], ways, x.dims[1], hidden}};
  for (int i = 1; i < node->out_count; i++) node->out[i]->type = state;
  return TAUTO_OK;
}

static double products(const tauto_node *node) {
  double hidden = (double)((const tauto_recurrent_attrs *)node->attrs)->hidden_size;
  if (!node->in[TAUTO_RNN_W]) return tauto_gate_count(node->op) * hidden;
  const tauto_type *w = &node->in[TAUTO_RNN_W]->type;
  double features = w->rank == 3 && tauto_dim_is_fixed(w->dims[2]) ? (double)w->dims[2].constant : 1;
  return tauto_gate_count(node->op) * (features + hidden);
}

/* ---- Cells ---- */

/* One direction, with its weights and one sample's vectors in float64. */
typedef struct {
  const tauto_call *call;
  const tauto_recurrent_attrs *attrs;
  int way;
  int64_t features, hidden, rows;
  double *w, *r, *bias, *peepholes; /* the matrices are transposed */
  double *x, *states[2], *from_input, *from_state;
} reference_cell;

static double activate(const reference_cell *c, int which, double x) {
  const tauto_gate_function *f = &c->attrs->activations[c->way][which];
  return f->op ? tauto_apply_real(f->op, &x, &f->attrs) : x * f->attrs.alpha + f->attrs.beta;
}

static double gate(const reference_cell *c, int which, double x) {
  double bound = c->attrs->clip;
  return activate(c, which, bound == 0 ? x : x > bound ? bound : x < -bound ? -bound : x);
}

/* Rows `first` to `end` of bias + matrix * vector. The terms are added in order, four for each pass over `y`. */
static void project(const reference_cell *c, const double *matrix, const double *bias, const double *vector,
                    int64_t length, int64_t first, int64_t end, double *restrict y) {
  for (int64_t row = first; row < end; row++) y[row] = bias[row];
  int64_t k = 0, rows = c->rows;
  for (; k + 4 <= length; k += 4, matrix += 4 * rows)
    for (int64_t row = first; row < end; row++)
      y[row] = y[row] + matrix[row] * vector[k] + matrix[rows + row] * vector[k + 1] +
               matrix[2 * rows + row] * vector[k + 2] + matrix[3 * rows + row] * vector[k + 3];
  for (; k < length; k++, matrix += rows)
    for (int64_t row = first; row < end; row++) y[row] += matrix[row] * vector[k];
}

static void project_state(const reference_cell *c, const double *state, int64_t first, int64_t end) {
  project(c, c->r, c->bias + c->rows, state, c->hidden, first, end, c->from_state);
}

static double sum_at(const reference_cell *c, int64_t block, int64_t i) {
  return c->from_input[block * c->hidden + i] + c->from_state[block * c->hidden + i];
}

static void step_rnn(const reference_cell *c) {
  project_state(c, c->states[0], 0, c->rows);
  for (int64_t i = 0; i < c->hidden; i++) c->states[0][i] = gate(c, 0, sum_at(c, 0, i));
}

static void step_gru(const reference_cell *c) {
  enum { UPDATE, RESET, CANDIDATE };
  double *h = c->states[0], *spare = c->states[1];
  bool late = c->attrs->linear_before_reset;
  int64_t last = CANDIDATE * c->hidden;
  project_state(c, h, 0, late ? c->rows : last);
  for (int64_t i = 0; i < c->hidden; i++) {
    double reset = gate(c, 0, sum_at(c, RESET, i));
    spare[i] = reset * h[i];
    if (late) c->from_state[last + i] *= reset;
  }
  if (!late) project_state(c, spare, last, c->rows);
  for (int64_t i = 0; i < c->hidden; i++) {
    double update = gate(c, 0, sum_at(c, UPDATE, i));
    h[i] = (1 - update) * gate(c, 1, sum_at(c, CANDIDATE, i)) + update * h[i];
  }
}

static double peeping_gate(const reference_cell *c, int64_t block, int64_t i) {
  bool peeps = tauto_node_input(c->call->node, TAUTO_RNN_PEEPHOLES);
  return gate(c, 0, sum_at(c, block, i) + (peeps ? c->peepholes[block * c->hidden + i] * c->states[1][i] : 0));
}

static void step_lstm(const reference_cell *c) {
  enum { INPUT, OUTPUT, FORGET, CANDIDATE };
  double *memory = c->states[1];
  project_state(c, c->states[0], 0, c->rows);
  for (int64_t i = 0; i < c->hidden; i++) {
    memory[i] =
        peeping_gate(c, FORGET, i) * memory[i] + peeping_gate(c, INPUT, i) * gate(c, 1, sum_at(c, CANDIDATE, i));
    c->states[0][i] = peeping_gate(c, OUTPUT, i) * activate(c, 2, memory[i]);
  }
}

/* ---- The walk ---- */

/* Run `number` of an input, which is zeros if it is omitted. */
static void load(const reference_cell *c, int position, int64_t number, int64_t length, double *to, int64_t step) {
  bool given = tauto_node_input(c->call->node, position);
  for (int64_t i = 0; i < length; i++)
    to[i * step] = given ? tauto_get_real(&c->call->in[position], number * length + i) : 0;
}

static void store(const reference_cell *c, int output, int64_t number, const double *from) {
  for (int64_t i = 0; i < c->hidden; i++)
    tauto_set_real(&c->call->out[output], number * c->hidden + i, from ? from[i] : 0);
}

static tauto_status run_sample(const reference_cell *c, int64_t sample, void (*step)(const reference_cell *)) {
  const tauto_node *node = c->call->node;
  int64_t steps = c->call->in->dims[0], batch = c->call->in->dims[1], ways = c->call->out->dims[1], length = steps;
  int64_t own = c->way * batch + sample;
  bool backwards = c->way == 1 || c->attrs->direction == TAUTO_REVERSE;
  if (tauto_node_input(node, TAUTO_RNN_LENGTHS))
    TAUTO_TRY(tauto_length_at(&c->call->in[TAUTO_RNN_LENGTHS], sample, steps, &length));
  for (int i = 0; i < tauto_state_count(node->op); i++) load(c, TAUTO_RNN_H + i, own, c->hidden, c->states[i], 1);
  for (int64_t i = 0; i < length; i++) {
    TAUTO_TRY(tauto_interrupt_check());
    int64_t time = backwards ? length - 1 - i : i;
    load(c, 0, time * batch + sample, c->features, c->x, 1);
    project(c, c->w, c->bias, c->x, c->features, 0, c->rows, c->from_input);
    for (int64_t row = 0; c->attrs->projected && row < c->rows; row++)
      c->from_input[row] += tauto_get_real(c->call->in, ((time * batch + sample) * ways + c->way) * c->rows + row);
    step(c);
    store(c, 0, time * ways * batch + own, c->states[0]);
  }
  for (int64_t time = length; time < steps; time++) store(c, 0, time * ways * batch + own, NULL);
  for (int i = 0; i < tauto_state_count(node->op); i++) store(c, 1 + i, own, length ? c->states[i] : NULL);
  return TAUTO_OK;
}

static tauto_status run_ways(reference_cell *c, void (*step)(const reference_cell *)) {
  for (; c->way < c->call->out->dims[1]; c->way++) {
    for (int64_t row = 0; row < c->rows; row++) {
      load(c, TAUTO_RNN_W, c->way * c->rows + row, c->features, c->w + row, c->rows);
      load(c, TAUTO_RNN_R, c->way * c->rows + row, c->hidden, c->r + row, c->rows);
    }
    load(c, TAUTO_RNN_B, c->way, 2 * c->rows, c->bias, 1);
    load(c, TAUTO_RNN_PEEPHOLES, c->way, 3 * c->hidden, c->peepholes, 1);
    for (int64_t sample = 0; sample < c->call->in->dims[1]; sample++) TAUTO_TRY(run_sample(c, sample, step));
  }
  return TAUTO_OK;
}

static tauto_status run(const tauto_call *call, void (*step)(const reference_cell *)) {
  const tauto_recurrent_attrs *attrs = call->node->attrs;
  int64_t features = attrs->projected ? 0 : call->in->dims[2];
  reference_cell c = {.call = call,
                      .attrs = attrs,
                      .way = 0,
                      .features = features,
                      .hidden = attrs->hidden_size,
                      .rows = tauto_gate_count(call->node->op) * attrs->hidden_size};
  const struct {
    double **array;
    int64_t length;
  } parts[] = {{&c.w, c.rows * c.features},  {&c.r, c.rows * c.hidden}, {&c.bias, 2 * c.rows},
               {&c.peepholes, 3 * c.hidden}, {&c.x, c.features},        {&c.states[0], c.hidden},
               {&c.states[1], c.hidden},     {&c.from_input, c.rows},   {&c.from_state, c.rows}};
  tauto_arena scratch = {0};
  bool allocated = true;
  for (size_t i = 0; i < TAUTO_COUNT(parts); i++) {
    *parts[i].array = tauto_arena_alloc(&scratch, (size_t)parts[i].length, sizeof(double));
    allocated &= *parts[i].array != NULL;
  }
  tauto_status status = allocated ? run_ways(&c, step) : tauto_no_memory();
  tauto_arena_free(&scratch);
  return status;
}

static bool range_of_lengths(const tauto_node *node, int position, tauto_whole_range *range) {
  *range = (tauto_whole_range){.low = 1, .high = tauto_fixed_size(node->in[0], 0)};
  return position == TAUTO_RNN_LENGTHS;
}

static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};

#define RECURRENT(id, op_name, last_input, ...)                                    \
  static tauto_status id(const tauto_call *call) { return run(call, step_##id); }  \
  const tauto_op tauto_op_##id = {.name = (op_name),                               \
                                  .least_inputs = 1,                               \
                                  .most_inputs = (last_input) + 1,                 \
                                  .traits = TAUTO_OP_SPLITS | TAUTO_OP_ANY_RANK,   \
                                  .numerics = TAUTO_NUMERIC_ABSOLUTE_ERROR,        \
                                  .dtypes = TAUTO_FLOATS,                          \
                                  .operands = ~TAUTO_IN(TAUTO_RNN_LENGTHS),        \
                                  TAUTO_ATTRS(tauto_recurrent_attrs, __VA_ARGS__), \
                                  .infer = infer,                                  \
                                  .reference = (id),                               \
                                  .sensible_range = range_of_lengths,              \
                                  .products = products}
#define SHARED_ATTRS                                                                                          \
  TAUTO_INT(tauto_recurrent_attrs, hidden_size, 0), TAUTO_WORD(tauto_recurrent_attrs, direction, directions), \
      TAUTO_FLOAT(tauto_recurrent_attrs, clip, 0)

RECURRENT(rnn, "RNN", TAUTO_RNN_H, SHARED_ATTRS);
RECURRENT(gru, "GRU", TAUTO_RNN_H, SHARED_ATTRS, TAUTO_INT(tauto_recurrent_attrs, linear_before_reset, 0));
RECURRENT(lstm, "LSTM", TAUTO_RNN_PEEPHOLES, SHARED_ATTRS);
