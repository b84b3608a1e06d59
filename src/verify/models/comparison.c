/* Walks one probe, and looks for what a walk that agrees may have missed. */
#include "verify/models/comparison.h"

#include <math.h>

#include "ops/core/reals.h"
#include "verify/match/dead_paths.h"
#include "verify/match/locate.h"
#include "verify/match/outcome.h"

/* An error of this share of the values is gross. */
static const double gross_error = 0.01;

void tauto_note_obstacle(tauto_comparison *c, const char *obstacle) {
  if (!c->obstacle) c->obstacle = tauto_diagnosis_format(c->diagnosis, "%s", obstacle);
}

static tauto_status hand_to_b(tauto_comparison *c) {
  for (size_t i = 0; i < c->ports.input_count; i++) {
    const tauto_input_pair *pair = &c->ports.inputs[i];
    tauto_tensor like = c->a_inputs[i];
    like.dtype = pair->b->type.dtype;
    for (int axis = 0; axis < pair->perm.count; axis++) like.dims[axis] = c->a_inputs[i].dims[pair->perm.at[axis]];
    tauto_arrangement arrangement = tauto_transposition(&c->a_inputs[i], &pair->perm);
    tauto_tensor moved = {0};
    TAUTO_TRY(tauto_arrange(&c->a_inputs[i], &arrangement, &like, &moved));
    tauto_status status = tauto_tensor_convert(&moved, tauto_is_float(pair->b) ? moved.dtype : like.dtype,
                                               &c->b_inputs[pair->b_position]);
    tauto_tensor_release(&moved);
    TAUTO_TRY(status);
  }
  return TAUTO_OK;
}

static tauto_walk new_walk(tauto_comparison *c) {
  tauto_evaluator *e = &c->evaluator;
  enum { EVALUATIONS_IN_A_WALK = 3, MOST_EVALUATIONS = 200 };
  e->limits = (tauto_evaluation_limits){.work = e->work + MOST_EVALUATIONS * c->work + c->budget->most_work / 8,
                                        .elements = c->budget->elements,
                                        .iterations = e->iterations + c->budget->iterations};
  tauto_evaluator_begin_stage(e, tauto_diagnosis_format(c->diagnosis, "probe %zu", c->diagnosis->probes + 1),
                              EVALUATIONS_IN_A_WALK * c->work);
  return (tauto_walk){.evaluator = e,
                      .a_graph = c->a,
                      .b_graph = c->b,
                      .ports = &c->ports,
                      .a_inputs = c->a_inputs,
                      .b_inputs = c->b_inputs,
                      .settings = c->settings,
                      .diagnosis = c->diagnosis};
}

/* These cancel an offset or a factor by design, so a rewrite may well have dropped one before them. */
static bool is_normalized_next(const tauto_value *value) {
  TAUTO_EACH_USE(use, value) {
    const tauto_op *op = use->node->op;
    if (op && op->numerics & (TAUTO_NUMERIC_SOFTMAX | TAUTO_NUMERIC_STANDARDIZES)) return true;
  }
  return false;
}

static bool is_suspect(const tauto_walk *w, const tauto_value *b) {
  const tauto_value_state *state = tauto_state_of(&w->b, b);
  if (!state->partner || state->matched || !tauto_is_float(b) || is_normalized_next(b)) return false;
  const tauto_value *a = tauto_state_of(&w->a, state->partner)->root;
  return !tauto_state_of(&w->a, a)->matched && (b->producer->op->products || b->producer->op == a->producer->op);
}

/* Two unmatched tensors that nearly agree are made an anchor by force. If the outputs then still agree, nothing made up
 * for their difference, and the probe merely hid it. */
static tauto_status try_suspects(tauto_comparison *c, tauto_walk *w) {
  enum { MOST_SUSPECTS = 4 };
  int tried = 0;
  TAUTO_EACH_NODE(node, c->b) {
    const tauto_value *b = node->out[0];
    if (!is_suspect(w, b)) continue;
    const tauto_value_state *state = tauto_state_of(&w->b, b);
    tauto_walk forced = new_walk(c);
    forced.forced = b;
    forced.forced_partner = state->partner;
    tauto_status status = tauto_walk_run(&forced);
    bool hidden = status == TAUTO_OK && forced.outcome == TAUTO_WALK_AGREES && !forced.forced_was_rounding &&
                  tauto_state_of(&forced.b, b)->anchored;
    tauto_walk_close(&forced);
    if (hidden) {
      c->diagnosis->reason = "the outputs hide it on these inputs, but nothing in B makes up for it";
      return tauto_locate_pair(
          w,
          &(tauto_value_pair){
              .a_run = &w->a.run, .b_run = &w->b.run, .a = state->partner, .b = b, .arrangement = *state->arrangement});
    }
    if (status != TAUTO_OK || ++tried == MOST_SUSPECTS) return status;
  }
  return TAUTO_OK;
}

static tauto_status look_deeper(tauto_comparison *c, tauto_walk *w) {
  tauto_diagnosis *found = c->diagnosis;
  TAUTO_TRY(try_suspects(c, w));
  if (found->verdict == TAUTO_DIFFERENT || found->probes > 0) return TAUTO_OK;
  tauto_evaluator_begin_stage(&c->evaluator, "dead paths", 2 * c->work);
  TAUTO_TRY(tauto_check_regions(w, c->settings->seed));
  if (found->verdict == TAUTO_DIFFERENT)
    found->reason = "these inputs do not reach it, but the layer differs when it is run alone on other values";
  return TAUTO_OK;
}

static void count_agreement(tauto_diagnosis *found, const tauto_walk *w) {
  found->probes++;
  found->tensors = tauto_max_size(found->tensors, w->anchors);
  found->undecided += w->undecided;
  if (!w->worst_value || (found->tensor && w->worst.worst <= found->gap.worst)) return;
  found->gap = w->worst;
  found->tensor = tauto_diagnosis_format(found, "%s", tauto_name_of(w->worst_value));
}

static const char *describe_probe(const tauto_comparison *c) {
  enum { MOST_LISTED = 4 };
  tauto_text text = {0};
  tauto_text_add(&text, "%s", c->probe.values);
  for (size_t i = 0; i < tauto_min_size(c->ports.input_count, MOST_LISTED); i++) {
    tauto_text_add(&text, "%s%s", i ? ", " : ": ", tauto_name_of(c->a->inputs.items[i]));
    tauto_dims_print(&text, c->a_inputs[i].dims, c->a_inputs[i].rank);
  }
  return tauto_diagnosis_keep(c->diagnosis, &text);
}

static const char *with_probe(const tauto_comparison *c, const char *finding) {
  const char *probe = describe_probe(c);
  return finding && probe ? tauto_diagnosis_format(c->diagnosis, "%s (seen on %s)", finding, probe) : NULL;
}

static void note_doubt(tauto_comparison *c, const char *why) {
  if (!c->doubt) c->doubt = with_probe(c, why);
}

/* Overflow and cancellation that only one of the two suffers do not show in float64. A conversion to float16 has
 * measured those already, and for inputs that may be more real. */
static tauto_status try_as_declared(tauto_comparison *c) {
  enum { DISTRIBUTIONS = 3 };
  if (c->probe.small || c->diagnosis->probes >= DISTRIBUTIONS ||
      (c->settings->light && (c->work > c->budget->comfortable_work || c->settings->precision == TAUTO_AS_FLOAT16)))
    return TAUTO_OK;
  tauto_walk w = new_walk(c);
  w.unanchored = c->evaluator.as_declared = true;
  tauto_status status = tauto_walk_run(&w);
  c->evaluator.as_declared = false;
  if (status == TAUTO_OK && w.outcome == TAUTO_WALK_UNDECIDED) note_doubt(c, w.doubt);
  tauto_walk_close(&w);
  return status;
}

static tauto_status conclude_agreement(tauto_comparison *c, tauto_walk *w) {
  if (!c->settings->light && !c->probe.small) TAUTO_TRY(look_deeper(c, w));
  if (c->diagnosis->verdict == TAUTO_DIFFERENT) return TAUTO_OK;
  TAUTO_TRY(try_as_declared(c));
  count_agreement(c->diagnosis, w);
  return TAUTO_OK;
}

static bool has_empty_input(const tauto_comparison *c) {
  for (size_t i = 0; i < c->ports.input_count; i++)
    if (!c->a_inputs[i].count) return true;
  return false;
}

/* An error, or an empty output of another shape, gives nobody a wrong number. So a conversion is not refused for one at
 * a size that the model may never meet. Nor do two models differ by one on an empty input, since tauto's reading of A
 * may take more of those than A's framework does. */
static bool excuse_small_sizes(tauto_comparison *c, const tauto_walk *w, const char *output) {
  tauto_diagnosis *found = c->diagnosis;
  bool fails = w->outcome == TAUTO_WALK_B_FAILS, converts = c->settings->light;
  if (!c->probe.small || (!fails && (w->outcome != TAUTO_WALK_SHAPE_DIFFERS || !w->both_empty)) ||
      (!converts && !has_empty_input(c)))
    return false;
  const char *b = converts ? "the written model" : "B";
  const char *fault = fails ? tauto_diagnosis_format(found, "%s fails: %s", b, tauto_last_error())
                            : tauto_diagnosis_format(found, "%s gives an empty \"%s\" of another shape", b, output);
  if (converts)
    note_doubt(c, fault);
  else if (!c->noted_empty)
    tauto_diagnosis_note(found, with_probe(c, fault));
  c->noted_empty = true;
  return true;
}

/* Made-up integers may be nonsense that one form of a model tolerates and another does not. At the smallest sizes
 * a signal may vanish by right, as one element's distance from its own mean does. */
static tauto_status conclude_walk(tauto_comparison *c, tauto_walk *w, bool *shown) {
  tauto_diagnosis *found = c->diagnosis;
  const char *output = c->a->results->in_count ? c->a->output_names[w->output] : "";
  if (w->outcome == TAUTO_WALK_A_FAILS || (w->outcome == TAUTO_WALK_B_FAILS && c->settings->light && c->probe.whole)) {
    tauto_note_obstacle(c, tauto_last_error());
    return TAUTO_OK;
  }
  if (w->outcome == TAUTO_WALK_OUT_OF_DOMAIN) {
    tauto_note_obstacle(c, tauto_diagnosis_format(found, "output \"%s\" is, or depends on, NaN or infinity", output));
    return TAUTO_OK;
  }
  *shown = true;
  if (w->outcome == TAUTO_WALK_AGREES) return conclude_agreement(c, w);
  if (w->outcome == TAUTO_WALK_UNDECIDED && !c->probe.small) note_doubt(c, w->doubt);
  if (w->outcome == TAUTO_WALK_UNDECIDED || excuse_small_sizes(c, w, output)) return TAUTO_OK;
  found->gap = (tauto_gap){0};
  found->tensor = NULL;
  return tauto_locate_outcome(w);
}

/* A false anchor would make a gross difference out of nothing, so that has to show without anchors too. A conversion is
 * refused only for a difference that does. */
static tauto_status confirm(tauto_comparison *c, tauto_walk *w) {
  if (w->outcome != TAUTO_WALK_DIFFERS || (!c->settings->light && w->gap.error < gross_error * w->gap.scale))
    return TAUTO_OK;
  tauto_walk unanchored = new_walk(c);
  unanchored.unanchored = true;
  tauto_status status = tauto_walk_run(&unanchored);
  if (status == TAUTO_OK &&
      (unanchored.outcome == TAUTO_WALK_AGREES || (unanchored.outcome == TAUTO_WALK_UNDECIDED && c->settings->light)))
    w->outcome = unanchored.outcome, w->doubt = unanchored.doubt;
  tauto_walk_close(&unanchored);
  return status == TAUTO_NO_MEMORY ? TAUTO_OK : status;
}

/* Anchors would hide what the errors of all layers add up to, so this takes a walk of its own. */
static tauto_status measure_outputs(tauto_comparison *c) {
  tauto_narrowing *narrowing = &c->diagnosis->narrowing;
  if (!narrowing->side || narrowing->probe || c->probe.small) return TAUTO_OK;
  tauto_walk w = new_walk(c);
  w.measures = w.unanchored = c->evaluator.as_declared = true;
  tauto_status status = tauto_walk_run(&w);
  c->evaluator.as_declared = false;
  tauto_walk_close(&w);
  narrowing->is_made_up = !c->settings->inputs;
  if (narrowing->outputs.count) narrowing->probe = describe_probe(c);
  return status;
}

/* The charts show the first probe. One that differs is walked again if that was not it, or if only its outputs were
 * seen. */
tauto_status tauto_walk_inputs(tauto_comparison *c, tauto_probe probe, bool *shown) {
  tauto_diagnosis *found = c->diagnosis;
  c->probe = probe;
  TAUTO_TRY(hand_to_b(c));
  size_t rows = found->rows.count;
  tauto_walk w = new_walk(c);
  w.charts = c->settings->charts && !found->probes;
  w.outputs_only =
      c->settings->light && !w.charts && fmax(c->bytes, c->whole_bytes) > (double)tauto_walk_budget(c->settings);
  tauto_status status = tauto_walk_run(&w);
  bool differs = w.outcome >= TAUTO_WALK_B_FAILS && w.outcome <= TAUTO_WALK_DIFFERS;
  bool is_in_doubt = differs || w.outcome == TAUTO_WALK_UNDECIDED;
  if (status == TAUTO_OK && ((is_in_doubt && w.outputs_only) || (differs && w.charts != c->settings->charts))) {
    tauto_walk_close(&w);
    w = new_walk(c);
    w.charts = c->settings->charts;
    found->rows.count = rows = 0;
    status = tauto_walk_run(&w);
  }
  if (status == TAUTO_OK) status = confirm(c, &w);
  if (status == TAUTO_OK) status = conclude_walk(c, &w, shown);
  tauto_walk_close(&w);
  if (status == TAUTO_OK && *shown) status = measure_outputs(c);
  if (found->verdict == TAUTO_DIFFERENT) found->probe = describe_probe(c);
  if (status != TAUTO_OK) tauto_note_obstacle(c, tauto_last_error());
  *shown = found->verdict == TAUTO_DIFFERENT || (*shown && status == TAUTO_OK);
  if (!*shown || w.outcome == TAUTO_WALK_UNDECIDED) found->rows.count = rows;
  c->failures += *shown ? 0 : status == TAUTO_OK ? 1 : TAUTO_MOST_FAILURES / 3;
  return status == TAUTO_NO_MEMORY ? TAUTO_OK : status;
}

void tauto_release_inputs(const tauto_comparison *c) {
  tauto_release_all(c->a_inputs, c->ports.input_count);
  tauto_release_all(c->b_inputs, c->ports.input_count);
}
