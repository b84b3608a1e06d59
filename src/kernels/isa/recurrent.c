/* The gates of one time step of a recurrent cell. */
#include "kernels/isa/build.h"

/* The gates work on a slice of the hidden units at a time, so that each function gets many vectors in one call. */
enum { SLICE = 256, SLICE_VECTORS = SLICE / TAUTO_LANES, MOST_GATES = 4 };

typedef struct {
  const tauto_gates *g;
  int64_t first, count, vectors;
  const vf *state;
  vf *next_state, *memory;
  vf values[MOST_GATES * SLICE_VECTORS]; /* [gate][vector] */
} unit_slice;

#define EACH_IN(s) for (int64_t v = 0; v < (s)->vectors; v++)

TAUTO_INLINE vf *values_of(unit_slice *s, int64_t gate) { return s->values + gate * s->vectors; }

TAUTO_INLINE vf load_given(const unit_slice *s, const float *array, int64_t gate, int64_t v) {
  int64_t at = v * TAUTO_LANES;
  return array ? vf_load_up_to(array + gate * s->g->hidden + s->first + at, s->count - at) : vf_splat(0);
}

TAUTO_INLINE vf from_input(const unit_slice *s, int64_t gate, int64_t v) {
  __builtin_prefetch(s->g->next_input + gate * s->g->hidden + s->first + v * TAUTO_LANES, 0, 2);
  return load_given(s, s->g->from_input, gate, v) + load_given(s, s->g->input_bias, gate, v);
}

/* For the gates from `first` up to `end`, of the `together` whose sums alternate. */
TAUTO_INLINE void add_up(unit_slice *s, int64_t together, int64_t first, int64_t end) {
  const vf *sums = (const vf *)(s->g->from_state + s->first * together);
  static const float no_bias[SLICE];
  const int64_t count = s->count;
  for (int64_t gate = first; gate < end; gate++) {
    int64_t start = gate * s->g->hidden + s->first;
    const float *x = s->g->from_input + start, *next = s->g->next_input + start;
    const float *input_bias = s->g->input_bias ? s->g->input_bias + start : no_bias;
    const float *state_bias = s->g->state_bias ? s->g->state_bias + start : no_bias;
    vf *values = values_of(s, gate);
    for (int64_t v = 0, at = 0; at < count; v++, at += TAUTO_LANES) {
      __builtin_prefetch(next + at, 0, 2);
      values[v] = (vf_load_up_to(x + at, count - at) + vf_load_up_to(input_bias + at, count - at)) +
                  (sums[v * together + gate] + vf_load_up_to(state_bias + at, count - at));
    }
  }
}

TAUTO_INLINE void apply(tauto_function function, vf *values, int64_t vectors) {
  TAUTO_OWN(map)(function, (float *)values, (float *)values, 1, vectors * TAUTO_LANES, 0);
}

/* Turns the sums of the gates from `first` up to `end` into their values. */
TAUTO_INLINE void activate(unit_slice *s, int function, int64_t first, int64_t end) {
  float clip = s->g->clip;
  if (clip < INFINITY)
    apply((tauto_function){.kind = TAUTO_FN_CLAMP, .alpha = -clip, .beta = clip}, values_of(s, first),
          (end - first) * s->vectors);
  apply(s->g->functions[function], values_of(s, first), (end - first) * s->vectors);
}

static void step_rnn(unit_slice *s) {
  add_up(s, 1, 0, 1);
  activate(s, 0, 0, 1);
  EACH_IN(s) s->next_state[v] = s->values[v];
}

static void step_lstm(unit_slice *s) {
  enum { INPUT, OUTPUT, FORGET, CANDIDATE };
  const float *peepholes = s->g->peepholes;
  vf *input = values_of(s, INPUT), *output = values_of(s, OUTPUT), *forget = values_of(s, FORGET),
     *candidate = values_of(s, CANDIDATE);
  add_up(s, MOST_GATES, INPUT, CANDIDATE + 1);
  if (peepholes) {
    EACH_IN(s) {
      input[v] += load_given(s, peepholes, INPUT, v) * s->memory[v];
      forget[v] += load_given(s, peepholes, FORGET, v) * s->memory[v];
    }
    activate(s, 0, INPUT, INPUT + 1);
  }
  activate(s, 0, peepholes ? FORGET : INPUT, CANDIDATE);
  activate(s, 1, CANDIDATE, CANDIDATE + 1);
  EACH_IN(s) candidate[v] = s->memory[v] = vf_canonical(forget[v] * s->memory[v] + input[v] * candidate[v]);
  if (peepholes) {
    EACH_IN(s) output[v] += load_given(s, peepholes, OUTPUT, v) * s->memory[v];
    activate(s, 0, OUTPUT, OUTPUT + 1);
  }
  apply(s->g->functions[2], candidate, s->vectors);
  EACH_IN(s) s->next_state[v] = vf_canonical(output[v] * candidate[v]);
}

enum { UPDATE, RESET, CANDIDATE_STATE };

static void reset_gru(unit_slice *s) {
  add_up(s, CANDIDATE_STATE, RESET, RESET + 1);
  activate(s, 0, RESET, RESET + 1);
  EACH_IN(s) s->memory[v] = values_of(s, RESET)[v] * s->state[v];
}

static void step_gru(unit_slice *s, bool resets) {
  vf *update = values_of(s, UPDATE), *reset = values_of(s, RESET), *candidate = values_of(s, CANDIDATE_STATE);
  add_up(s, CANDIDATE_STATE, UPDATE, RESET + resets);
  activate(s, 0, UPDATE, RESET + resets);
  EACH_IN(s) {
    vf recalled = vf_load(s->g->from_candidate + s->first + v * TAUTO_LANES) +
                  load_given(s, s->g->state_bias, CANDIDATE_STATE, v);
    candidate[v] = from_input(s, CANDIDATE_STATE, v) + (resets ? recalled * reset[v] : recalled);
  }
  activate(s, 1, CANDIDATE_STATE, CANDIDATE_STATE + 1);
  EACH_IN(s) s->next_state[v] = vf_canonical((1 - update[v]) * candidate[v] + update[v] * s->state[v]);
}

void TAUTO_OWN(gates)(const tauto_gates *gates) {
  TAUTO_ASSERT(gates->first % TAUTO_LANES == 0);
  unit_slice s;
  s.g = gates;
  for (s.first = gates->first; s.first < gates->end; s.first += SLICE) {
    s.count = tauto_min(SLICE, gates->end - s.first);
    s.vectors = tauto_ceil_div(s.count, TAUTO_LANES);
    s.state = (const vf *)(gates->state + s.first);
    s.next_state = (vf *)(gates->next_state + s.first);
    s.memory = (vf *)(gates->memory + s.first);
    for (int64_t at = 0; at < s.count; at += TAUTO_LINE_FLOATS) __builtin_prefetch(gates->next_y + s.first + at, 1, 2);
    switch (gates->kind) {
      case TAUTO_RNN_CELL: step_rnn(&s); break;
      case TAUTO_LSTM_CELL: step_lstm(&s); break;
      case TAUTO_GRU_EARLY_CELL: reset_gru(&s); continue;
      default: step_gru(&s, gates->kind == TAUTO_GRU_CELL);
    }
    EACH_IN(&s) vf_store_up_to(gates->y + s.first + v * TAUTO_LANES, s.next_state[v], s.count - v * TAUTO_LANES);
  }
}
