/* Roundings are independent, so the squares of their errors add up. The search halves the span of nodes that has the
 * largest error, tries each half alone, and so closes in on single nodes. */
#include "convert/float16/search.h"

#include <math.h>

#include "convert/float16/casts.h"

/* The share of the weights that the wished limit is worth. */
static const double spare_share = 1.0 / 16;
/* The sum of the spans' errors is only an estimate, so it has to be this far below a limit. */
static const double margin = 0.8;

typedef struct {
  tauto_span span;
  double error;
  bool too_dear; /* It stays in float16 for the sake of its weights. */
} suspect;

typedef struct {
  const tauto_trials *trials;
  double work; /* of one trial */
  tauto_error_limits limits;
  TAUTO_LIST(suspect) suspects;
  double trials_left, spare_bytes;
  bool changed;
} search;

static tauto_choice *choice_at(const search *s, size_t at) { return &s->trials->choices->list.items[at]; }

static size_t count_narrow(const search *s, tauto_span span) {
  size_t count = 0;
  for (size_t at = span.first; at < span.end; at++) count += choice_at(s, at)->narrow;
  return count;
}

static double estimate(const search *s) {
  double squares = 0;
  for (size_t i = 0; i < s->suspects.count; i++) squares += s->suspects.items[i].error * s->suspects.items[i].error;
  return sqrt(squares);
}

static suspect *worst_of(const search *s) {
  suspect *worst = NULL;
  for (suspect *each = s->suspects.items; each < s->suspects.items + s->suspects.count; each++)
    if (!each->too_dear && each->error > (worst ? worst->error : 0)) worst = each;
  return worst;
}

static tauto_status halve(search *s, suspect *whole) {
  suspect second = {.span = whole->span};
  for (size_t left = count_narrow(s, whole->span) / 2; left; second.span.first++)
    left -= choice_at(s, second.span.first)->narrow;
  whole->span.end = second.span.first;
  TAUTO_TRY(tauto_trial(s->trials, whole->span, &whole->error, NULL));
  TAUTO_TRY(tauto_trial(s->trials, second.span, &second.error, NULL));
  s->trials_left -= 2;
  TAUTO_NEED_MEMORY(TAUTO_PUSH(s->suspects, second));
  return TAUTO_OK;
}

static void keep_if_worth_it(search *s, suspect *found) {
  double bytes = 0;
  for (size_t at = found->span.first; at < found->span.end; at++)
    bytes += choice_at(s, at)->narrow ? choice_at(s, at)->bytes : 0;
  found->too_dear = estimate(s) <= margin * s->limits.allowed && bytes > s->spare_bytes;
  if (found->too_dear) return;
  for (size_t at = found->span.first; at < found->span.end; at++)
    if (choice_at(s, at)->narrow) tauto_keep(choice_at(s, at), TAUTO_KEPT_ERROR);
  s->spare_bytes -= bytes;
  s->changed = true;
  found->error = 0;
}

/* Work is the evaluator's, so that the result never depends on a clock. A wish gets less of it. */
static double affordable_trials(const search *s, double error) {
  enum { FEWEST = 24, MOST = 240 };
  const double work_for_need = 8e9, work_for_wish = 2e9;
  bool needed = error > s->limits.allowed;
  return fmin(fmax((needed ? work_for_need : work_for_wish) / s->work, needed ? FEWEST : 0), MOST);
}

/* Once the trials are spent, whole spans are kept. A span whose error is only part of a noise that is spread over the
 * whole model is not worth its Casts, unless the error is more than is allowed. */
static tauto_status close_in(search *s, tauto_span all, double error) {
  const double least_share_of_error = 0.25;
  s->suspects.count = 0;
  s->trials_left = affordable_trials(s, error);
  TAUTO_NEED_MEMORY(TAUTO_PUSH(s->suspects, ((suspect){.span = all, .error = error})));
  for (suspect *worst; estimate(s) > margin * s->limits.wished && (worst = worst_of(s));) {
    if (estimate(s) <= margin * s->limits.allowed && worst->error < least_share_of_error * estimate(s)) break;
    if (s->trials_left >= 2 && count_narrow(s, worst->span) > 1)
      TAUTO_TRY(halve(s, worst));
    else
      keep_if_worth_it(s, worst);
  }
  return TAUTO_OK;
}

static tauto_status repeat_search(search *s, tauto_float16_outcome *outcome) {
  enum { MOST_ROUNDS = 3 };
  tauto_span all = {.end = s->trials->choices->list.count};
  for (int round = 0;; round++) {
    double error;
    TAUTO_TRY(tauto_place_casts(s->trials->choices));
    TAUTO_TRY(tauto_trial(s->trials, all, &error, outcome));
    outcome->too_inexact = error > s->limits.allowed;
    if (error <= (round ? s->limits.allowed : s->limits.wished) || round == MOST_ROUNDS) return TAUTO_OK;
    s->changed = false;
    TAUTO_TRY(close_in(s, all, error));
    if (!s->changed) return TAUTO_OK;
  }
}

tauto_status tauto_bring_error_down(const tauto_trials *trials, double work, tauto_error_limits limits,
                                    tauto_float16_outcome *outcome) {
  /* The engine is much faster than the reference, but each trial has to load the model. */
  enum { SPEED_UP = 6, FOR_A_BYTE = 2, FOR_A_NODE = 40000 };
  work = work / SPEED_UP + FOR_A_BYTE * trials->choices->bytes + FOR_A_NODE * (double)trials->choices->list.count;
  search s = {.trials = trials, .work = work, .limits = limits, .spare_bytes = spare_share * trials->choices->bytes};
  tauto_status status = repeat_search(&s, outcome);
  tauto_free(s.suspects.items);
  return status;
}
