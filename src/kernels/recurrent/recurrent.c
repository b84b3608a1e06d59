#include "kernels/recurrent/recurrent.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum { GRU_GATES = 3, LSTM_GATES = 4 };

static int64_t gate_count(const tauto_recurrence *r) {
  return r->kind == TAUTO_RNN_CELL ? 1 : r->kind == TAUTO_LSTM_CELL ? LSTM_GATES : GRU_GATES;
}

/* ---- The weights ---- */

/* Some gates whose columns alternate vector by vector, so that a range of panels holds all their sums for a range of
 * units. A GRU's third gate has a section of its own, since it may multiply another state. */
typedef struct {
  int64_t gates;
  int64_t column; /* its first, among those of one direction */
} gate_section;

/* The sections of one direction's weights. The second may have no gates. */
typedef struct {
  gate_section sections[2];
  int64_t lanes, padded; /* the second is the number of units, rounded up to whole vectors */
  int64_t columns;
} gate_columns;

static gate_columns columns_of(const tauto_packed_weights *packed) {
  int64_t gates = packed->width / packed->terms, apart = gates == GRU_GATES, lanes = packed->microkernels->lanes;
  gate_columns c = {.sections = {{.gates = gates - apart}, {.gates = apart}},
                    .lanes = lanes,
                    .padded = tauto_ceil_div(packed->terms, lanes) * lanes};
  for (int i = 0; i < 2; i++) {
    c.sections[i].column = c.columns;
    c.columns += tauto_ceil_div(c.sections[i].gates * c.padded, packed->panel) * packed->panel;
  }
  return c;
}

tauto_status tauto_recurrence_lay_out(const tauto_recurrence *r, const tauto_gemm_microkernels *microkernels,
                                      tauto_packed_weights *packed) {
  *packed = (tauto_packed_weights){.microkernels = microkernels,
                                   .matrices = r->directions,
                                   .terms = r->hidden,
                                   .width = gate_count(r) * r->hidden,
                                   .panel = TAUTO_STATE_PANEL * microkernels->lanes};
  packed->rounded_width = columns_of(packed).columns;
  TAUTO_NEED_MEMORY(tauto_mul_size((size_t)(r->directions * r->hidden), (size_t)packed->rounded_width * sizeof(float),
                                   &packed->bytes) &&
                    packed->bytes < SIZE_MAX / 2);
  return TAUTO_OK;
}

void tauto_recurrence_pack(const tauto_packed_weights *packed, const void *weights, void *to) {
  gate_columns c = columns_of(packed);
  int64_t hidden = packed->terms, gates = packed->width / hidden;
  if (packed->rounded_width > packed->width) memset(to, 0, packed->bytes);
  for (int64_t matrix = 0; matrix < packed->matrices * gates; matrix++) {
    int64_t gate = matrix % gates;
    bool apart = gate == c.sections[0].gates;
    gate_section section = c.sections[apart];
    for (int64_t unit = 0; unit < hidden; unit += c.lanes) {
      int64_t column = section.column + unit * section.gates + (apart ? 0 : gate * c.lanes);
      int64_t panel_at = (matrix / gates * c.columns + column - column % packed->panel) * hidden;
      packed->microkernels->pack(&(tauto_pack_call){.from = (const float *)weights + (matrix * hidden + unit) * hidden,
                                                    .rows = hidden,
                                                    .columns = tauto_min(c.lanes, hidden - unit),
                                                    .row_step = 1,
                                                    .column_step = hidden,
                                                    .panel = (float *)to + panel_at,
                                                    .first_term = column % packed->panel / c.lanes,
                                                    .term_step = TAUTO_STATE_PANEL});
    }
  }
}

/* ---- One time step ---- */

/* Each sample of each direction has these arrays of padded units, and then its sums. The steps write the two states in
 * turn, so that one thread may finish its units while another still reads the state before. */
enum { EVEN_STATE, ODD_STATE, MEMORY, SUMS };

/* In an odd number of cache lines, so that the states of a register block do not compete for one set of the cache. */
static int64_t sample_size(const gate_columns *c) {
  return (tauto_ceil_div(SUMS * c->padded + c->columns, TAUTO_LINE_FLOATS) | 1) * TAUTO_LINE_FLOATS;
}

size_t tauto_recurrence_temporary_size(const tauto_recurrence *r, const tauto_packed_weights *packed) {
  gate_columns c = columns_of(packed);
  return (size_t)(r->directions * r->batch * sample_size(&c)) * sizeof(float);
}

typedef struct {
  const tauto_isa *isa;
  const tauto_recurrence *r;
  const tauto_recurrent_operands *operands;
  gate_columns columns;
  int64_t sample_size;
  int64_t shares, share_size; /* in one direction, of the samples or else of the units */
} recurrent_job;

/* Some units of some samples of one direction. */
typedef struct {
  const recurrent_job *job;
  int64_t direction, first_sample, samples, first_unit, end_unit;
} layer_share;

static float *array_of(const layer_share *s, int64_t sample, int64_t which) {
  const recurrent_job *j = s->job;
  return j->operands->temporary + (s->direction * j->r->batch + sample) * j->sample_size + which * j->columns.padded;
}

static int64_t length_of(const recurrent_job *j, int64_t sample) {
  return j->operands->lengths ? j->operands->lengths[sample] : j->r->steps;
}

static float *output_at(const layer_share *s, int64_t time, int64_t sample) {
  const tauto_recurrence *r = s->job->r;
  return s->job->operands->y + ((time * r->directions + s->direction) * r->batch + sample) * r->hidden;
}

static void multiply_section(const layer_share *s, gate_section section, int64_t states, bool backwards) {
  const recurrent_job *j = s->job;
  int64_t column = section.column + s->first_unit * section.gates, hidden = j->r->hidden;
  if (!section.gates) return;
  j->isa->multiply_states(&(tauto_state_product){
      .rows = s->samples,
      .terms = hidden,
      .vectors = tauto_ceil_div(s->end_unit - s->first_unit, j->columns.lanes) * section.gates,
      .states = array_of(s, s->first_sample, states),
      .weights = tauto_packed_at(j->operands->weights, (s->direction * j->columns.columns + column) * hidden),
      .sums = array_of(s, s->first_sample, SUMS) + column,
      .step = j->sample_size,
      .backwards = backwards});
}

static void evaluate_gates(const layer_share *s, tauto_cell_kind kind, int64_t step) {
  const recurrent_job *j = s->job;
  const tauto_recurrence *r = j->r;
  const tauto_recurrent_operands *o = j->operands;
  int64_t rows = gate_count(r) * r->hidden, way = s->direction || r->backwards ? -1 : 1;
  tauto_gates gates = {.kind = kind,
                       .hidden = r->hidden,
                       .first = s->first_unit,
                       .end = s->end_unit,
                       .functions = r->functions[s->direction],
                       .clip = r->clip};
  if (o->peepholes) gates.peepholes = o->peepholes + s->direction * 3 * r->hidden;
  if (o->bias) {
    gates.input_bias = o->bias + s->direction * 2 * rows;
    gates.state_bias = gates.input_bias + rows;
  }
  for (int64_t sample = s->first_sample; sample < s->first_sample + s->samples; sample++) {
    int64_t length = length_of(j, sample), time = way < 0 ? length - 1 - step : step;
    if (step >= length) continue;
    gates.from_input = o->from_input + ((time * r->batch + sample) * r->directions + s->direction) * rows;
    int64_t ahead = step + 1 < length ? way : 0;
    gates.next_input = gates.from_input + ahead * r->batch * r->directions * rows;
    gates.next_y = output_at(s, time + ahead, sample);
    gates.state = array_of(s, sample, step % 2);
    gates.next_state = array_of(s, sample, (step + 1) % 2);
    gates.memory = array_of(s, sample, MEMORY);
    gates.from_state = array_of(s, sample, SUMS);
    gates.from_candidate = gates.from_state + j->columns.sections[1].column;
    gates.y = output_at(s, time, sample);
    j->isa->gates(&gates);
  }
}

static int64_t stage_count(const tauto_recurrence *r) { return r->kind == TAUTO_GRU_EARLY_CELL ? 2 : 1; }

/* Every other step reads the weights from the end, and so begins with those that the caches still hold. */
static void advance(const layer_share *s, int64_t step, int64_t stage) {
  const gate_section *sections = s->job->columns.sections;
  int64_t odd = step % 2;
  if (stage_count(s->job->r) == 2) {
    multiply_section(s, sections[stage], stage ? MEMORY : odd, odd);
  } else {
    multiply_section(s, sections[odd], odd, odd);
    multiply_section(s, sections[!odd], odd, odd);
  }
  evaluate_gates(s, stage ? TAUTO_GRU_SECOND_STAGE : s->job->r->kind, step);
}

/* ---- All time steps ---- */

/* Sets the first states and the outputs beyond each sample's length, and returns the greatest length. */
static int64_t begin(const layer_share *s) {
  const recurrent_job *j = s->job;
  size_t bytes = (size_t)j->r->hidden * sizeof(float);
  int64_t longest = 0;
  for (int64_t sample = s->first_sample; sample < s->first_sample + s->samples; sample++) {
    int64_t length = length_of(j, sample), at = (s->direction * j->r->batch + sample) * j->r->hidden;
    longest = tauto_max(longest, length);
    memset(array_of(s, sample, EVEN_STATE), 0, (size_t)(SUMS * j->columns.padded) * sizeof(float));
    for (int64_t time = length; time < j->r->steps; time++) memset(output_at(s, time, sample), 0, bytes);
    for (int which = 0; which < 2 && length; which++)
      if (j->operands->first_states[which])
        memcpy(array_of(s, sample, which ? MEMORY : EVEN_STATE), j->operands->first_states[which] + at, bytes);
  }
  return longest;
}

static void store_last_states(const layer_share *s) {
  const recurrent_job *j = s->job;
  for (int64_t sample = s->first_sample; sample < s->first_sample + s->samples; sample++)
    for (int which = 0; which < 2; which++)
      if (j->operands->last_states[which])
        memcpy(j->operands->last_states[which] + (s->direction * j->r->batch + sample) * j->r->hidden,
               array_of(s, sample, which ? MEMORY : length_of(j, sample) % 2), (size_t)j->r->hidden * sizeof(float));
}

static layer_share whole_direction(const recurrent_job *j, int64_t direction) {
  return (layer_share){.job = j, .direction = direction, .samples = j->r->batch, .end_unit = j->r->hidden};
}

/* Takes some samples through all steps, with no need to wait for other threads. */
static void run_samples(const void *context, int64_t index, int worker) {
  const recurrent_job *j = context;
  layer_share s = whole_direction(j, index / j->shares);
  s.first_sample = index % j->shares * j->share_size;
  s.samples = tauto_min(j->share_size, j->r->batch - s.first_sample);
  for (int64_t step = 0, longest = begin(&s); step < longest; step++)
    for (int64_t stage = 0; stage < stage_count(j->r); stage++) advance(&s, step, stage);
  store_last_states(&s);
}

typedef struct {
  recurrent_job job;
  int64_t step, stage;
} stage_job;

static void run_units(const void *context, int64_t index, int worker) {
  const stage_job *now = context;
  const recurrent_job *j = &now->job;
  layer_share s = whole_direction(j, index / j->shares);
  s.first_unit = index % j->shares * j->share_size;
  s.end_unit = tauto_min(s.first_unit + j->share_size, j->r->hidden);
  advance(&s, now->step, now->stage);
}

/* The threads meet after each step. Each gets the same units every time, so their weights stay in its cache. */
static void run_in_lockstep(tauto_threads *threads, const recurrent_job *j) {
  stage_job now = {.job = *j};
  layer_share wholes[] = {whole_direction(j, 0), whole_direction(j, 1)};
  int64_t longest = 0, directions = tauto_min(j->r->directions, TAUTO_COUNT(wholes));
  for (int64_t i = 0; i < directions; i++) longest = begin(&wholes[i]);
  for (; now.step < longest; now.step++)
    for (now.stage = 0; now.stage < stage_count(j->r); now.stage++)
      tauto_parallel_for(threads, directions * j->shares, run_units, &now);
  for (int64_t i = 0; i < directions; i++) store_last_states(&wholes[i]);
}

void tauto_recurrence_run(tauto_cpu cpu, const tauto_recurrence *r, const tauto_recurrent_operands *operands) {
  /* Work is counted in multiply-adds. Reading a weight takes as long as some of those, and so does a gate's function.
   */
  enum { COST_OF_READING = 2, COST_OF_A_GATE = 64, WORTH_A_THREAD = 200000, FEW_SAMPLES = 8, MOST_SAMPLES = 48 };
  recurrent_job j = {.isa = cpu.isa, .r = r, .operands = operands, .columns = columns_of(operands->weights)};
  j.sample_size = sample_size(&j.columns);
  double step_work = (double)j.columns.columns *
                     ((double)(r->batch + COST_OF_READING) * (double)r->hidden + (double)r->batch * COST_OF_A_GATE);
  if (step_work * (double)(r->steps * r->directions) < 2 * WORTH_A_THREAD) cpu.threads = NULL;
  int64_t wanted = tauto_ceil_div(tauto_threads_count(cpu.threads), r->directions);
  int64_t worthwhile = (int64_t)(step_work / (double)(stage_count(r) * WORTH_A_THREAD));
  if (wanted > 1 && worthwhile > 1 && r->batch < wanted * FEW_SAMPLES) {
    int64_t whole_panels = operands->weights->panel / (r->kind == TAUTO_LSTM_CELL ? LSTM_GATES : 1); /* in units */
    j.share_size = tauto_ceil_div(r->hidden, tauto_min(wanted, worthwhile) * whole_panels) * whole_panels;
    j.shares = tauto_ceil_div(r->hidden, j.share_size);
    run_in_lockstep(cpu.threads, &j);
    return;
  }
  j.share_size = tauto_ceil_div(r->batch, tauto_ceil_div(r->batch, wanted * MOST_SAMPLES) * wanted);
  j.shares = tauto_ceil_div(r->batch, j.share_size);
  tauto_parallel_for(cpu.threads, r->directions * j.shares, run_samples, &j);
}
