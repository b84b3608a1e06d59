#include "verify/match/outcome.h"

#include <math.h>

#include "verify/evaluate/random_operators.h"
#include "verify/explain/narrowing.h"

static tauto_status summarize_output(tauto_run *run, int position, tauto_summary *summary) {
  tauto_ensemble ensemble = {0};
  TAUTO_TRY(tauto_run_get(run, run->graph->results->in[position], false, &ensemble));
  *summary = tauto_summarize(&ensemble.plain);
  tauto_ensemble_release(&ensemble);
  return TAUTO_OK;
}

/* An output that no name pairs gets the nearest in value of those that are left, and the first of equally near ones. */
static tauto_status pair_by_value(tauto_walk *w, bool *taken, tauto_summary *summaries) {
  int *partners = w->ports->outputs, a_count = w->a_graph->results->in_count, b_count = w->b_graph->results->in_count;
  for (int i = 0; i < a_count; i++)
    if (partners[i] >= 0) taken[partners[i]] = true;
  for (int k = 0; k < b_count; k++)
    if (!taken[k]) TAUTO_TRY(summarize_output(&w->b.run, k, &summaries[k]));
  for (int i = 0; i < a_count; i++) {
    if (partners[i] >= 0) continue;
    tauto_summary own;
    TAUTO_TRY(summarize_output(&w->a.run, i, &own));
    double least = INFINITY;
    for (int k = 0; k < b_count; k++) {
      double distance = taken[k] ? INFINITY : tauto_distance_of(&own, &summaries[k]);
      if (!taken[k] && (partners[i] < 0 || distance < least - 1e-9)) partners[i] = k, least = distance;
    }
    taken[partners[i]] = true;
    if (partners[i] != i)
      tauto_diagnosis_note(w->diagnosis,
                           tauto_diagnosis_format(w->diagnosis, "A's output \"%s\" was taken to be B's \"%s\"",
                                                  w->a_graph->output_names[i], w->b_graph->output_names[partners[i]]));
  }
  return TAUTO_OK;
}

/* Shapes must be equal, unless they differ as channels first and last do. */
static bool arrange_output(tauto_walk *w, const tauto_tensor *a, const tauto_tensor *b, tauto_value_pair *pair) {
  if (tauto_tensor_same_shape(a, b)) return true;
  for (int to_front = 0; to_front < 2 && !w->settings->light; to_front++) {
    tauto_ints perm = tauto_channel_move(a->rank, to_front);
    if (!tauto_has_shape_after(a, &perm, b)) continue;
    pair->arrangement = tauto_transposition(a, &perm);
    tauto_diagnosis_note(w->diagnosis,
                         tauto_diagnosis_format(w->diagnosis, "output \"%s\" has its channels %s in B",
                                                w->a_graph->output_names[w->output], to_front ? "first" : "last"));
    return true;
  }
  return false;
}

static tauto_status rounding_decides_shape(tauto_run *run, const tauto_value *value, bool *decides) {
  tauto_ensemble ensemble = {0};
  tauto_status status = tauto_run_get(run, value, true, &ensemble);
  for (int i = 0; i < ensemble.trial_count; i++)
    *decides |= !tauto_tensor_same_shape(&ensemble.plain, &ensemble.trials[i]);
  tauto_ensemble_release(&ensemble);
  return status;
}

static const char *output_name(const tauto_walk *w) { return w->a_graph->output_names[w->output]; }

static tauto_outcome doubt(tauto_walk *w, const char *why) {
  w->doubt = why;
  return TAUTO_WALK_UNDECIDED;
}

/* Where A gives no number, a conversion may give any. */
static bool is_unlike(const tauto_walk *w, const tauto_gap *gap) {
  return w->settings->light ? gap->lost : gap->unlike;
}

/* Where A meets NaN the probe may be outside the model's domain, and correct rewrites need not spread NaN alike. */
static tauto_outcome outcome_of(tauto_walk *w, const tauto_value_pair *pair) {
  const tauto_gap *gap = &pair->gap;
  bool outside = w->a_has_nan || (gap->unlike && tauto_summarize(&pair->want).finite < gap->count);
  bool passes = gap->rounding && (outside || !gap->unlike);
  if (!passes && pair->unsettled) return doubt(w, tauto_describe_uncertain(w->diagnosis, output_name(w), NULL));
  if (!passes && (!outside || tauto_is_float(pair->a))) return TAUTO_WALK_DIFFERS;
  if (!passes && w->settings->light) return TAUTO_WALK_OUT_OF_DOMAIN;
  if (!passes || is_unlike(w, gap))
    return doubt(w, tauto_diagnosis_format(w->diagnosis, "A meets NaN or infinity, and B makes another \"%s\" of it",
                                           output_name(w)));
  if (tauto_is_uncertain(gap)) return doubt(w, tauto_describe_uncertain(w->diagnosis, output_name(w), gap));
  return gap->count && !gap->compared ? TAUTO_WALK_OUT_OF_DOMAIN : TAUTO_WALK_AGREES;
}

/* Rounding flips a few choices in any model. */
static tauto_outcome outcome_as_declared(tauto_walk *w, const tauto_gap *gap) {
  enum { FAR_ONE_IN = 64 };
  bool near = gap->share <= TAUTO_MOST_TYPICAL_SHARE && (gap->uncertain + gap->wrong) * FAR_ONE_IN <= gap->count;
  if (near && !is_unlike(w, gap)) return TAUTO_WALK_AGREES;
  return doubt(w,
               tauto_diagnosis_format(w->diagnosis,
                                      "the models agree in float64, but in their own types overflow or rounding sets "
                                      "\"%s\" far apart",
                                      output_name(w)));
}

static tauto_status judge_shapes(tauto_walk *w, tauto_value_pair *pair) {
  TAUTO_TRY(rounding_decides_shape(pair->a_run, pair->a, &pair->unsettled));
  TAUTO_TRY(rounding_decides_shape(pair->b_run, pair->b, &pair->unsettled));
  w->outcome = pair->unsettled ? doubt(w, tauto_describe_uncertain(w->diagnosis, output_name(w), NULL))
                               : TAUTO_WALK_SHAPE_DIFFERS;
  return TAUTO_OK;
}

static tauto_status excuse_draws(tauto_walk *w, const tauto_value_pair *pair) {
  bool drawn;
  if (w->outcome != TAUTO_WALK_DIFFERS || tauto_draw_alike(w->a_graph, w->b_graph)) return TAUTO_OK;
  TAUTO_TRY(tauto_depends_on_draws(pair->a, &drawn));
  if (drawn) TAUTO_TRY(tauto_depends_on_draws(pair->b, &drawn));
  if (drawn)
    w->outcome =
        doubt(w, tauto_diagnosis_format(
                     w->diagnosis, "\"%s\" depends on random numbers, which the two draw differently", output_name(w)));
  return TAUTO_OK;
}

static tauto_status judge_output(tauto_walk *w, tauto_value_pair *pair, tauto_ensemble ensembles[2]) {
  TAUTO_TRY(tauto_run_get(pair->a_run, pair->a, false, &ensembles[0]));
  TAUTO_TRY(tauto_run_get(pair->b_run, pair->b, false, &ensembles[1]));
  w->both_empty = !ensembles[0].plain.count && !ensembles[1].plain.count;
  if (!arrange_output(w, &ensembles[0].plain, &ensembles[1].plain, pair)) return judge_shapes(w, pair);
  bool as_declared = w->evaluator->as_declared;
  TAUTO_TRY(tauto_pair_judge(pair, as_declared ? TAUTO_NOISE_NEVER : TAUTO_NOISE_IF_NEEDED));
  if (w->measures) tauto_add_output_gap(w->diagnosis, output_name(w), &pair->want, &pair->got, &pair->gap);
  w->gap = pair->gap;
  w->arrangement = pair->arrangement;
  w->outcome = as_declared ? outcome_as_declared(w, &pair->gap) : outcome_of(w, pair);
  TAUTO_TRY(excuse_draws(w, pair));
  if (w->outcome == TAUTO_WALK_AGREES) tauto_walk_record(w, pair);
  if (pair->a->type.dtype != pair->b->type.dtype)
    tauto_diagnosis_note(
        w->diagnosis, tauto_diagnosis_format(w->diagnosis, "output \"%s\" is %s in A and %s in B",
                                             w->a_graph->output_names[w->output], tauto_dtype_name(pair->a->type.dtype),
                                             tauto_dtype_name(pair->b->type.dtype)));
  return TAUTO_OK;
}

static tauto_status judge_outputs(tauto_walk *w) {
  size_t b_count = (size_t)w->b_graph->results->in_count;
  bool *taken = tauto_arena_alloc(&w->arena, b_count, sizeof *taken);
  tauto_summary *summaries = tauto_arena_alloc(&w->arena, b_count, sizeof *summaries);
  TAUTO_NEED_MEMORY(taken && summaries);
  TAUTO_TRY(pair_by_value(w, taken, summaries));
  tauto_outcome worst = TAUTO_WALK_AGREES;
  int worst_at = 0;
  for (w->output = 0; w->output < w->a_graph->results->in_count; w->output++) {
    tauto_value_pair pair = {.a_run = &w->a.run,
                             .b_run = &w->b.run,
                             .a = w->a_graph->results->in[w->output],
                             .b = w->b_graph->results->in[w->ports->outputs[w->output]],
                             .whole_model = w->outputs_only};
    tauto_ensemble ensembles[2] = {0};
    tauto_status status = judge_output(w, &pair, ensembles);
    tauto_ensemble_release(&ensembles[0]);
    tauto_ensemble_release(&ensembles[1]);
    tauto_pair_release(&pair);
    if (status != TAUTO_OK || w->outcome == TAUTO_WALK_DIFFERS || w->outcome == TAUTO_WALK_SHAPE_DIFFERS) return status;
    if (w->outcome != TAUTO_WALK_AGREES && worst != TAUTO_WALK_UNDECIDED) worst = w->outcome, worst_at = w->output;
  }
  w->outcome = worst;
  w->output = worst_at;
  return TAUTO_OK;
}

tauto_status tauto_walk_run(tauto_walk *w) {
  TAUTO_TRY(tauto_walk_match(w));
  return w->outcome == TAUTO_WALK_AGREES ? judge_outputs(w) : TAUTO_OK;
}
