#include "verify/match/walk.h"

#include <math.h>
#include <stdlib.h>

enum { TRIALS = 4, MOST_SCANNED = 64, MOST_TRIED = 6, MEBIBYTE = 1 << 20 };
/* The mebibytes of A's tensors that are kept, and the share of that for B, whose tensors are seldom needed again. */
enum { LIGHT_BUDGET = 96, FULL_BUDGET = 768, SHARE_FOR_B = 8 };
/* How far apart two tensors may be, as a share of their size, and still be taken for counterparts. */
static const double near = 0.02, most_drift = 0.1;

static tauto_sources joined(tauto_sources x, tauto_sources y) {
  if (!x.bits || !y.bits) return x.bits ? x : y;
  return (tauto_sources){.bits = x.bits | y.bits,
                         .lowest = tauto_min_size(x.lowest, y.lowest),
                         .highest = tauto_max_size(x.highest, y.highest)};
}

tauto_sources tauto_sources_of(const tauto_side *side, const tauto_node *node) {
  tauto_sources all = {0};
  for (int i = 0; i < node->in_count; i++)
    if (tauto_run_is_data(&side->run, node->in[i])) all = joined(all, tauto_state_of(side, node->in[i])->sources);
  return all;
}

static void trace_sources(const tauto_walk *w, const tauto_side *side) {
  const tauto_graph *graph = side->run.graph;
  for (size_t i = 0; i < graph->values.count; i++) {
    tauto_value_state *state = &side->states[i];
    if (!state->anchored) continue;
    size_t id = side == &w->a ? i : tauto_state_of(&w->a, state->partner)->root->id;
    state->sources = (tauto_sources){.bits = 1ULL << tauto_hash(0, &id, sizeof id) % 64, .lowest = id, .highest = id};
  }
  TAUTO_EACH_NODE(node, graph) {
    tauto_sources sources = tauto_sources_of(side, node);
    for (int i = 0; i < node->out_count; i++)
      if (!tauto_state_of(side, node->out[i])->anchored) tauto_state_of(side, node->out[i])->sources = sources;
  }
}

/* Computes a value, and notes what it is like. */
static tauto_status survey(tauto_side *side, const tauto_value *value, tauto_ensemble *ensemble) {
  tauto_value_state *state = tauto_state_of(side, value);
  TAUTO_TRY(tauto_run_get(&side->run, value, false, ensemble));
  const tauto_value_state *source =
      tauto_is_alias(value->producer) ? tauto_state_of(side, value->producer->in[0]) : NULL;
  if (source && source->root)
    *state = (tauto_value_state){.root = source->root, .summary = source->summary, .matched = source->matched};
  else
    *state = (tauto_value_state){.root = value, .summary = tauto_summarize(&ensemble->plain)};
  return tauto_tensor_describe(&state->shape, ensemble->plain.dtype, ensemble->plain.rank, ensemble->plain.dims);
}

static tauto_status survey_in_a(tauto_walk *w, const tauto_value *value) {
  if (!tauto_run_is_data(&w->a.run, value)) return TAUTO_OK;
  tauto_ensemble ensemble = {0};
  tauto_status status = survey(&w->a, value, &ensemble);
  tauto_ensemble_release(&ensemble);
  TAUTO_TRY(status);
  w->a_has_nan |= tauto_state_of(&w->a, value)->summary.nans > 0;
  TAUTO_NEED_MEMORY(TAUTO_PUSH(w->candidates, value));
  return TAUTO_OK;
}

static int order_of(const tauto_summary *x, const tauto_summary *y) {
  return x->count != y->count ? (x->count > y->count) - (x->count < y->count) : (x->rms > y->rms) - (x->rms < y->rms);
}

static int by_summary(const void *left, const void *right, void *side) {
  const tauto_value *x = *(const tauto_value *const *)left, *y = *(const tauto_value *const *)right;
  int order = order_of(&tauto_state_of(side, x)->summary, &tauto_state_of(side, y)->summary);
  return order ? order : (x->id > y->id) - (x->id < y->id);
}

/* Outputs that do not depend on the data must be computable too. */
static tauto_status reach_outputs(tauto_run *run) {
  for (int i = 0; i < run->graph->results->in_count; i++) {
    tauto_ensemble ensemble = {0};
    TAUTO_TRY(tauto_run_get(run, run->graph->results->in[i], false, &ensemble));
    tauto_ensemble_release(&ensemble);
  }
  return TAUTO_OK;
}

static tauto_status survey_a(tauto_walk *w) {
  for (size_t i = 0; i < w->a_graph->inputs.count; i++) TAUTO_TRY(survey_in_a(w, w->a_graph->inputs.items[i]));
  TAUTO_EACH_NODE(node, w->a_graph)
    for (int i = 0; i < node->out_count; i++) TAUTO_TRY(survey_in_a(w, node->out[i]));
  TAUTO_TRY(reach_outputs(&w->a.run));
  if (w->candidates.count) qsort_r(w->candidates.items, w->candidates.count, sizeof(tauto_value *), by_summary, &w->a);
  tauto_run_rewind(&w->a.run);
  return TAUTO_OK;
}

typedef struct {
  const tauto_value *value;
  double distance;
} anchor_candidate;

static void rank_candidate(anchor_candidate *best, anchor_candidate c) {
  for (int i = 0; i < MOST_TRIED; i++) {
    if (best[i].value &&
        (best[i].distance < c.distance || (best[i].distance == c.distance && best[i].value->id < c.value->id)))
      continue;
    memmove(best + i + 1, best + i, (size_t)(MOST_TRIED - 1 - i) * sizeof *best);
    best[i] = c;
    return;
  }
}

/* Of equal tensors, as before and after a Clip that clips nothing, the first that is still free comes first. */
static void find_candidates(const tauto_walk *w, const tauto_value *b, anchor_candidate *best) {
  const tauto_summary *summary = &tauto_state_of(&w->b, b)->summary;
  size_t low = 0;
  for (size_t high = w->candidates.count; low < high;) {
    size_t middle = (low + high) / 2;
    if (order_of(&tauto_state_of(&w->a, w->candidates.items[middle])->summary, summary) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  size_t end = tauto_min_size(low + MOST_SCANNED, w->candidates.count);
  for (size_t i = low - tauto_min_size(low, MOST_SCANNED); i < end; i++) {
    const tauto_value *a = w->candidates.items[i];
    const tauto_value_state *state = tauto_state_of(&w->a, a);
    double distance = tauto_distance_of(&state->summary, summary);
    if (distance <= 2 * near && tauto_is_float(a) == tauto_is_float(b))
      rank_candidate(
          best, (anchor_candidate){.value = a,
                                   .distance = distance + (tauto_state_of(&w->a, state->root)->matched ? 1e-11 : 0)});
  }
}

void tauto_walk_record(tauto_walk *w, const tauto_value_pair *pair) {
  w->undecided += pair->gap.undecided;
  if (w->worst_value && pair->gap.worst <= w->worst.worst) return;
  w->worst = pair->gap;
  w->worst_value = pair->b;
}

static tauto_status tie(tauto_walk *w, const tauto_value_pair *pair) {
  tauto_value_state *state = tauto_state_of(&w->b, pair->b);
  state->partner = pair->a;
  TAUTO_NEED_MEMORY(state->arrangement = tauto_arena_copy(&w->arena, &pair->arrangement, 1, sizeof pair->arrangement));
  return TAUTO_OK;
}

/* A tensor that is the same everywhere equals too many others to be an anchor. */
static tauto_status match(tauto_walk *w, const tauto_value_pair *pair) {
  tauto_value_state *state = tauto_state_of(&w->b, pair->b);
  const tauto_value *root = tauto_state_of(&w->a, pair->a)->root;
  TAUTO_TRY(tie(w, pair));
  state->matched = tauto_state_of(&w->b, state->root)->matched = tauto_state_of(&w->a, root)->matched = true;
  if (!(state->summary.lowest < state->summary.highest) && state->summary.count != 1) return TAUTO_OK;
  state->anchored = tauto_state_of(&w->a, root)->anchored = true;
  tauto_run_anchor(&w->a.run, root, NULL);
  tauto_run_anchor(&w->b.run, pair->b, &pair->want);
  w->anchors++;
  tauto_walk_record(w, pair);
  return TAUTO_OK;
}

static tauto_status weigh(tauto_walk *w, tauto_value_pair *pair) {
  bool forced = pair->b == w->forced;
  TAUTO_TRY(tauto_pair_judge(pair, forced      ? TAUTO_NOISE_IF_NEEDED
                                   : w->charts ? TAUTO_NOISE_ALWAYS
                                               : TAUTO_NOISE_FOR_ANCHOR));
  const tauto_gap *gap = &pair->gap;
  bool agrees = gap->rounding && !gap->unlike && !tauto_is_uncertain(gap);
  if (forced) w->forced_was_rounding = gap->rounding;
  /* In a narrower form every tensor is a little off, and the chart shows how that grows. */
  bool drifts = w->diagnosis->narrowing.side && gap->error <= most_drift * gap->scale;
  if ((agrees || drifts) && w->charts && tauto_is_float(pair->b)) tauto_diagnosis_add_row(w->diagnosis, pair->b, gap);
  if (agrees || forced) return match(w, pair);
  return !tauto_state_of(&w->b, pair->b)->partner && gap->error <= near * gap->scale ? tie(w, pair) : TAUTO_OK;
}

/* `fits` is set if A's value can be arranged to lie near B's. */
static tauto_status try_candidate(tauto_walk *w, const tauto_value *a, const tauto_value *b, const tauto_tensor *got,
                                  bool *fits) {
  tauto_value_pair pair = {.a_run = &w->a.run, .b_run = &w->b.run, .a = a, .b = b, .for_anchor = true};
  tauto_summary summary = tauto_state_of(&w->b, b)->summary;
  tauto_ensemble ensemble = {0};
  TAUTO_TRY(tauto_run_get(&w->a.run, a, false, &ensemble));
  *fits = !summary.finite || tauto_find_arrangement(&ensemble.plain, got, &summary, &pair.arrangement) <= 10 * near;
  tauto_ensemble_release(&ensemble);
  tauto_status status = *fits ? weigh(w, &pair) : TAUTO_OK;
  tauto_pair_release(&pair);
  return status;
}

static tauto_status seek_partner(tauto_walk *w, const tauto_value *b, const tauto_tensor *got) {
  anchor_candidate best[MOST_TRIED] = {0};
  const tauto_value *weighed = NULL;
  if (b == w->forced)
    best->value = w->forced_partner;
  else
    find_candidates(w, b, best);
  for (const anchor_candidate *c = best; c < best + MOST_TRIED && c->value && !tauto_state_of(&w->b, b)->matched; c++) {
    const tauto_value *root = tauto_state_of(&w->a, c->value)->root;
    bool fits = false;
    if (root != weighed) TAUTO_TRY(try_candidate(w, c->value, b, got, &fits));
    if (fits) weighed = root;
  }
  return TAUTO_OK;
}

static tauto_status follow(tauto_walk *w, const tauto_value *b) {
  if (!tauto_run_is_data(&w->b.run, b)) return TAUTO_OK;
  tauto_ensemble ensemble = {0};
  tauto_status status = survey(&w->b, b, &ensemble);
  const tauto_value_state *state = tauto_state_of(&w->b, b);
  /* An alias may find the partner that its root could not, but gains nothing where that lay near one. */
  if (status == TAUTO_OK && !w->unanchored && !state->matched &&
      (state->root == b || !tauto_state_of(&w->b, state->root)->partner))
    status = seek_partner(w, b, &ensemble.plain);
  tauto_ensemble_release(&ensemble);
  return status;
}

static tauto_status follow_b(tauto_walk *w) {
  for (const tauto_input_pair *pair = w->ports->inputs; pair < w->ports->inputs + w->ports->input_count; pair++) {
    tauto_value_state *a = tauto_state_of(&w->a, pair->a);
    a->root = pair->a;
    a->matched = a->anchored = true;
    *tauto_state_of(&w->b, pair->b) = (tauto_value_state){.root = pair->b,
                                                          .summary = tauto_summarize(&w->b_inputs[pair->b_position]),
                                                          .matched = true,
                                                          .anchored = true,
                                                          .partner = pair->a};
  }
  TAUTO_EACH_NODE(node, w->b_graph)
    for (int i = 0; i < node->out_count; i++) TAUTO_TRY(follow(w, node->out[i]));
  return reach_outputs(&w->b.run);
}

tauto_status tauto_value_from_partner(tauto_run *a_run, const tauto_value_state *state, tauto_tensor *tensor) {
  tauto_ensemble ensemble = {0};
  tauto_status status = tauto_run_get(a_run, state->partner, false, &ensemble);
  if (status == TAUTO_OK) status = tauto_arrange(&ensemble.plain, state->arrangement, &state->shape, tensor);
  tauto_ensemble_release(&ensemble);
  return status;
}

static tauto_status restore_in_b(void *context, const tauto_value *b, tauto_tensor *tensor) {
  tauto_walk *w = context;
  return tauto_value_from_partner(&w->a.run, tauto_state_of(&w->b, b), tensor);
}

size_t tauto_walk_budget(const tauto_verify_settings *settings) {
  return (size_t)(settings->light ? LIGHT_BUDGET : FULL_BUDGET) * MEBIBYTE;
}

static tauto_status open_side(tauto_walk *w, tauto_side *side, const tauto_graph *graph, const tauto_tensor *inputs) {
  size_t budget = w->outputs_only ? 0 : tauto_walk_budget(w->settings);
  side->run = (tauto_run){.evaluator = w->evaluator,
                          .graph = graph,
                          .trials = TRIALS,
                          .budget = side == &w->a ? budget : budget / SHARE_FOR_B};
  if (side == &w->b) side->run.restore = restore_in_b, side->run.context = w;
  TAUTO_NEED_MEMORY(side->states = tauto_alloc(graph->values.count, sizeof *side->states));
  return tauto_run_open(&side->run, inputs);
}

tauto_status tauto_walk_match(tauto_walk *w) {
  TAUTO_TRY(open_side(w, &w->a, w->a_graph, w->a_inputs));
  TAUTO_TRY(open_side(w, &w->b, w->b_graph, w->b_inputs));
  w->outcome = TAUTO_WALK_A_FAILS;
  tauto_status status = w->outputs_only ? reach_outputs(&w->a.run) : survey_a(w);
  if (status != TAUTO_OK) return tauto_is_rejection(status) ? TAUTO_OK : status;
  w->outcome = TAUTO_WALK_B_FAILS;
  status = w->outputs_only ? reach_outputs(&w->b.run) : follow_b(w);
  trace_sources(w, &w->a);
  trace_sources(w, &w->b);
  if (status != TAUTO_OK) return tauto_is_rejection(status) ? TAUTO_OK : status;
  w->outcome = TAUTO_WALK_AGREES;
  return TAUTO_OK;
}

void tauto_walk_close(tauto_walk *w) {
  tauto_run_close(&w->a.run);
  tauto_run_close(&w->b.run);
  tauto_free(w->a.states);
  tauto_free(w->b.states);
  tauto_free(w->candidates.items);
  tauto_arena_free(&w->arena);
}
