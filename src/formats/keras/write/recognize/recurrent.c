#include "formats/keras/write/recognize/recurrent.h"

#include <inttypes.h>

#include "formats/keras/core/layer_class.h"
#include "formats/keras/core/record.h"
#include "formats/keras/write/core/activations.h"

enum { CELL_WEIGHTS = 3, MOST_DIRECTIONS = 2, MOST_STATES = 2 };

typedef struct {
  tauto_builder *b;
  const tauto_node *node;
  const tauto_recurrent_attrs *attrs;
  int directions, gates, states;
  bool sequences, gives_states; /* the layer's return_sequences and return_state */
  bool has_initial_states;
} recurrence;

/* ---- What a layer can do ---- */

static const char *function_name(const tauto_gate_function *f) {
  if (!f->op) return f->attrs.alpha == 1 && f->attrs.beta == 0 ? "linear" : NULL;
  /* Any slope will do for a hard sigmoid, since the weights can be scaled. */
  if (f->op == &tauto_op_hard_sigmoid) return f->attrs.beta == 0.5F ? "hard_sigmoid" : NULL;
  return tauto_keras_activation_name(f->op, &(tauto_slope_attrs){.alpha = f->attrs.alpha});
}

/* Keras has one function for an LSTM's candidate and its memory, and no weights come before the second. */
static bool has_functions(const recurrence *r, const tauto_gate_function *functions) {
  int count = tauto_gate_function_count(r->node->op);
  for (int i = 0; i < count; i++)
    if (!function_name(&functions[i]) || (functions[i].op == &tauto_op_hard_sigmoid && (i > 0 || count == 1)))
      return false;
  return r->states == 1 || strcmp(function_name(&functions[1]), function_name(&functions[2])) == 0;
}

static bool is_zeros(const tauto_value *x) {
  enum { FURTHEST = 8 };
  for (int i = 0; i < FURTHEST && x && x->producer; i++) {
    const tauto_op *op = x->producer->op;
    if (!(op->traits & (TAUTO_OP_RESHAPES | TAUTO_OP_MOVES_DATA)) || op == &tauto_op_concat || op == &tauto_op_pad)
      return false;
    x = x->producer->in[0];
  }
  if (x && !x->constant) return false;
  for (int64_t i = 0; x && i < x->constant->count; i++)
    if (tauto_get_real(x->constant, i) != 0) return false;
  return true;
}

static bool fits_layer(const recurrence *r) {
  const tauto_node *node = r->node;
  const tauto_value *bias = tauto_node_input(node, TAUTO_RNN_B);
  if (r->b->graph->outer || node->in[0]->type.rank < 0 || r->attrs->clip != 0 || !node->in[TAUTO_RNN_W]->constant ||
      !node->in[TAUTO_RNN_R]->constant || (bias && !bias->constant) || node->in[TAUTO_RNN_W]->constant->count == 0 ||
      !is_zeros(tauto_node_input(node, TAUTO_RNN_PEEPHOLES)))
    return false;
  for (int direction = 0; direction < r->directions; direction++)
    if (!has_functions(r, r->attrs->activations[direction])) return false;
  return true;
}

/* ---- Weights ---- */

static tauto_value *of_direction(tauto_builder *b, tauto_value *x, int direction) {
  if (x && tauto_dim_is(x->type.dims[0], 1)) return tauto_emit_squeeze(b, x, 0);
  return x ? EMIT(b, gather, x, tauto_const_int(b, direction)) : NULL;
}

/* Takes a matrix whose columns are the gates in ONNX's order to Keras's order and slope. */
static tauto_value *for_keras(const recurrence *r, tauto_value *matrix, int direction) {
  tauto_builder *b = r->b;
  const tauto_gate_function *gate = &r->attrs->activations[direction][0];
  if (r->node->op == &tauto_op_lstm) {
    matrix = EMIT_RESHAPE(b, matrix, 0, r->gates, -1);
    matrix = EMIT_RESHAPE(b, EMIT_AXIS(b, gather, 1, matrix, CONST_INTS(b, 0, 2, 3, 1)), 0, -1);
  }
  if (gate->op != &tauto_op_hard_sigmoid) return matrix;
  return tauto_keras_fit_gates_to_slope(b, matrix, r->node->op, gate->attrs.alpha);
}

/* Only a GRU that resets after its product needs the two biases apart. */
static tauto_value *bias_of(const recurrence *r, int direction) {
  tauto_builder *b = r->b;
  tauto_value *both = of_direction(b, tauto_node_input(r->node, TAUTO_RNN_B), direction);
  if (!both) return NULL;
  both = for_keras(r, EMIT_RESHAPE(b, both, 2, -1), direction);
  return r->node->op == &tauto_op_gru && r->attrs->linear_before_reset ? both : tauto_emit_sum(b, both, 0);
}

/* Appends the weights of one direction, and where the file has them. */
static void add_weights(const recurrence *r, int direction, tauto_value **weights, const char **paths, int *count) {
  tauto_builder *b = r->b;
  const char *part = r->directions == 1 ? "" : direction ? "backward_layer/" : "forward_layer/";
  for (int i = 0; i < CELL_WEIGHTS; i++) {
    tauto_value *weight =
        i == CELL_WEIGHTS - 1
            ? bias_of(r, direction)
            : for_keras(r, EMIT(b, transpose, of_direction(b, r->node->in[TAUTO_RNN_W + i], direction)), direction);
    if (!weight) continue;
    paths[*count] = tauto_keras_text(b, "%scell/vars/%d", part, i);
    weights[(*count)++] = weight;
  }
}

/* ---- The layer ---- */

static const char *class_of(const recurrence *r) {
  return r->node->op == &tauto_op_rnn ? "SimpleRNN" : r->node->op->name;
}

static const char *settings_of(const recurrence *r, int direction) {
  tauto_builder *b = r->b;
  const tauto_gate_function *functions = r->attrs->activations[direction];
  const char *text = tauto_keras_text(
      b,
      "'units': %" PRId64
      ", 'activation': '%s', 'use_bias': %s, 'return_sequences': %s, 'return_state': %s, 'go_backwards': %s",
      r->attrs->hidden_size, function_name(&functions[r->gates > 1]),
      keras_flag(tauto_node_input(r->node, TAUTO_RNN_B)), keras_flag(r->sequences), keras_flag(r->gives_states),
      keras_flag(direction || r->attrs->direction == TAUTO_REVERSE));
  if (r->gates > 1) text = tauto_keras_text(b, "%s, 'recurrent_activation': '%s'", text, function_name(&functions[0]));
  if (r->node->op == &tauto_op_gru)
    text = tauto_keras_text(b, "%s, 'reset_after': %s", text, keras_flag(r->attrs->linear_before_reset));
  if (r->sequences && tauto_node_input(r->node, TAUTO_RNN_LENGTHS))
    text = tauto_keras_text(b, "%s, 'zero_output_for_mask': true", text);
  return text;
}

static const char *part_text(const recurrence *r, int direction) {
  return tauto_keras_text(r->b,
                          "{'module': 'keras.layers', 'class_name': '%s', 'config': {'name': '%s_%s', "
                          "'trainable': true, 'dtype': '%s', %s}, 'registered_name': null%s}",
                          class_of(r), direction ? "backward" : "forward", tauto_keras_snake_case(class_of(r)).chars,
                          tauto_dtype_name(r->node->in[0]->type.dtype), settings_of(r, direction),
                          direction ? "" : ", " KERAS_STAYS_ALIVE);
}

/* Whether each step of each sample lies within its length. */
static tauto_value *mask_of(const recurrence *r) {
  tauto_builder *b = r->b;
  tauto_value *lengths = tauto_node_input(r->node, TAUTO_RNN_LENGTHS);
  if (!lengths) return NULL;
  tauto_value *steps = tauto_emit_iota(b, tauto_emit_size(b, r->node->in[0], 0, 1));
  steps = tauto_emit_cast(b, steps, lengths->type.dtype);
  return EMIT(b, less, steps, tauto_emit_unsqueeze(b, lengths, 1));
}

static tauto_value *initial_state(const recurrence *r, int state, int direction) {
  tauto_value *given = tauto_node_input(r->node, TAUTO_RNN_H + state);
  if (given) return of_direction(r->b, given, direction);
  tauto_value *other = of_direction(r->b, tauto_node_input(r->node, TAUTO_RNN_H + !state), direction);
  return other ? KERAS_NUMPY(r->b, "ZerosLike", NULL, &other->type, other) : NULL;
}

/* Its outputs are the result, and perhaps the states of one direction after the other. */
static const tauto_node *add_layer(const recurrence *r) {
  enum { MOST_INPUTS = 2 + MOST_DIRECTIONS * (MOST_STATES + CELL_WEIGHTS) };
  tauto_builder *b = r->b;
  const tauto_type *x = &r->node->in[0]->type;
  int count = 1, state_count = r->directions * r->states;
  const char **paths = tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, MOST_INPUTS, sizeof *paths));
  tauto_value *steps = EMIT_TRANSPOSE(b, r->node->in[0], 1, 0, 2), *mask = mask_of(r);
  tauto_value *in[MOST_INPUTS] = {keras_with_last_size(b, steps, r->node->in[TAUTO_RNN_W]->constant->dims[2])};
  tauto_type types[1 + MOST_DIRECTIONS * MOST_STATES] = {
      {.dtype = x->dtype, .rank = 2 + r->sequences, .dims = {x->dims[1], x->dims[0]}}};
  keras_written written = {.class_name = class_of(r),
                           .settings = settings_of(r, 0),
                           .arguments = "$0",
                           .weight_paths = paths,
                           .types = types};
  if (!paths) return NULL;
  types[0].dims[1 + r->sequences] = tauto_dim_of(r->directions * r->attrs->hidden_size);
  for (int i = 0; i < state_count; i++) {
    types[1 + i] =
        (tauto_type){.dtype = x->dtype, .rank = 2, .dims = {x->dims[1], tauto_dim_of(r->attrs->hidden_size)}};
    if (r->has_initial_states) in[count++] = initial_state(r, i % r->states, i / r->states);
  }
  if (r->has_initial_states)
    written.options = tauto_keras_text(b, "'initial_state': %s", tauto_keras_list_argument(b, 1, state_count));
  if (mask) {
    written.options =
        tauto_keras_text(b, "%s%s'mask': $%d", count > 1 ? written.options : "", count > 1 ? ", " : "", count);
    in[count++] = mask;
  }
  for (int direction = 0; direction < r->directions; direction++)
    add_weights(r, direction, in + count, paths, &written.weight_count);
  if (r->directions > 1) {
    written.class_name = "Bidirectional";
    written.settings = tauto_keras_text(b, "'merge_mode': 'concat', 'layer': %s, 'backward_layer': %s", part_text(r, 0),
                                        part_text(r, 1));
  }
  return tauto_keras_add(b, written, in, count + written.weight_count, 1 + r->gives_states * state_count);
}

/* ---- Its results, in the node's layout ---- */

/* [..., directions * units] to [..., directions, units]. */
static tauto_value *by_direction(const recurrence *r, tauto_value *y) {
  if (!y) return NULL;
  int64_t sizes[] = {0, 0, 0, 0};
  int rank = y->type.rank;
  sizes[rank - 1] = r->directions;
  sizes[rank] = r->attrs->hidden_size;
  return tauto_emit_reshape(r->b, y, sizes, rank + 1);
}

/* A layer that goes backwards gives its steps in the order in which it took them. */
static tauto_value *all_steps(const recurrence *r, tauto_value *y) {
  if (r->attrs->direction == TAUTO_REVERSE) y = tauto_emit_reverse(r->b, y, &(tauto_ints){.count = 1, .at = {1}});
  return EMIT_TRANSPOSE(r->b, by_direction(r, y), 1, 2, 0, 3);
}

/* A sequence of no steps ends in zeros, where Keras would give the initial states. */
static tauto_value *final_states(const recurrence *r, const tauto_node *layer, int state) {
  tauto_builder *b = r->b;
  tauto_value *each[MOST_DIRECTIONS], *lengths = tauto_node_input(r->node, TAUTO_RNN_LENGTHS);
  if (!r->gives_states) return EMIT_TRANSPOSE(b, by_direction(r, layer->out[0]), 1, 0, 2);
  for (int direction = 0; direction < r->directions; direction++)
    each[direction] = tauto_emit_unsqueeze(b, layer->out[1 + direction * r->states + state], 0);
  tauto_value *y =
      r->directions == 1 ? each[0] : tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){0}, each, r->directions);
  if (!lengths || !r->has_initial_states) return y;
  return tauto_emit_where_else(b, tauto_emit_unsqueeze(b, EMIT_SCALAR(b, greater, lengths, 0), 1), y, 0);
}

static tauto_value *write_recurrent(tauto_rewrite *rewrite, const tauto_node *node) {
  recurrence r = {.b = &rewrite->builder,
                  .node = node,
                  .attrs = node->attrs,
                  .directions = tauto_direction_count(node->attrs),
                  .gates = tauto_gate_count(node->op),
                  .states = tauto_state_count(node->op),
                  .sequences = node->out[0]->uses != NULL,
                  .has_initial_states =
                      !is_zeros(tauto_node_input(node, TAUTO_RNN_H)) || !is_zeros(tauto_node_input(node, TAUTO_RNN_C))};
  r.gives_states =
      (node->out[1]->uses && (r.sequences || r.has_initial_states)) || (r.states > 1 && node->out[2]->uses);
  const tauto_node *layer = fits_layer(&r) ? add_layer(&r) : NULL;
  if (!layer) return NULL;
  /* Nothing reads an output that the layer does not give, so any value can take its place. */
  for (int i = 0; i < r.states; i++)
    rewrite->results[1 + i] = node->out[1 + i]->uses ? final_states(&r, layer, i) : layer->out[0];
  return r.sequences ? all_steps(&r, layer->out[0]) : layer->out[0];
}

const tauto_rule tauto_keras_recurrent_rules[] = {
    {.name = "write-recurrent", .root = &tauto_op_gru, .exact = true, .apply = write_recurrent},
    {.name = "write-recurrent", .root = &tauto_op_lstm, .exact = true, .apply = write_recurrent},
    {.name = "write-recurrent", .root = &tauto_op_rnn, .exact = true, .apply = write_recurrent},
    {0}};
