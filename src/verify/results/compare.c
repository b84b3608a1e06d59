/* Judges another engine's results against float64, in units of the noise that rounding in every node would make. */
#include <math.h>

#include "base/os/cpu.h"
#include "verify/core/arrange.h"
#include "verify/evaluate/random_operators.h"
#include "verify/evaluate/steps.h"
#include "verify/explain/node.h"
#include "verify/explain/pattern.h"
#include "verify/results/observations.h"
#include "verify/verify.h"

/* Multiples of the noise. docs/reference/verify.md has the measurements behind them. */
enum { MOST_WORST = 32, MOST_TYPICAL = 8, MOST_TYPICAL_IN_BFLOAT16 = 3 };
/* An inner tensor is taken in another order if that brings it this near, as a share of its spread. */
static const double near_enough = 0.01;
enum { FEW_TRIALS = 4 };

/* How hard a pass looks for an excuse. */
typedef struct {
  int trials;
  tauto_steps steps;
} effort;
static const effort briefly = {.trials = FEW_TRIALS}, thoroughly = {.trials = TAUTO_MOST_TRIALS};

/* One pass over the graph. */
typedef struct {
  const tauto_observations *observations;
  const tauto_verify_settings *settings;
  tauto_diagnosis *diagnosis;
  tauto_run run;
  bool *stepped; /* by value: its noise has whole steps in it */
} judgement;

static bool has_failed(const judgement *j) { return j->diagnosis->verdict == TAUTO_DIFFERENT; }

/* Their tensor in our order. An inner one may have its channels elsewhere, as after a conversion. */
static tauto_status arrange_theirs(const tauto_observation *observation, const tauto_tensor *ours, tauto_tensor *got) {
  tauto_arrangement arrangement = {0};
  bool fits = tauto_tensor_same_shape(observation->tensor, ours);
  for (int to_front = 0; to_front < 2 && !fits && !observation->is_output; to_front++) {
    tauto_ints perm = tauto_channel_move(observation->tensor->rank, to_front);
    fits = tauto_has_shape_after(observation->tensor, &perm, ours);
    if (fits) arrangement = tauto_transposition(observation->tensor, &perm);
  }
  tauto_summary summary =
      observation->is_output || observation->tensor->count != ours->count ? (tauto_summary){0} : tauto_summarize(ours);
  tauto_arrangement found;
  if (summary.finite && tauto_find_arrangement(observation->tensor, ours, &summary, &found) < near_enough)
    arrangement = found, fits = true;
  tauto_tensor like = *ours;
  like.dtype = observation->tensor->dtype;
  return fits ? tauto_arrange(observation->tensor, &arrangement, &like, got) : TAUTO_OK;
}

static tauto_status report_difference(judgement *j, const tauto_value *value, const tauto_observation *observation) {
  tauto_diagnosis *found = j->diagnosis;
  found->verdict = TAUTO_DIFFERENT;
  found->reason = NULL;
  found->gap = (tauto_gap){0};
  found->tensor = tauto_diagnosis_format(found, "%s", observation->name);
  return j->observations->has_inner && value->producer
             ? tauto_describe_node(&j->run, value->producer, found, &found->node)
             : TAUTO_OK;
}

static void doubt(judgement *j, const char *why) {
  j->diagnosis->verdict = TAUTO_INCONCLUSIVE;
  j->diagnosis->reason = why;
}

static tauto_status report_shape(judgement *j, const tauto_value *value, const tauto_observation *observation,
                                 const tauto_tensor *ours) {
  tauto_text text = {0};
  tauto_text_add(&text, "a wrong shape: ");
  tauto_dims_print(&text, observation->tensor->dims, observation->tensor->rank);
  tauto_text_add(&text, ", where the model gives ");
  tauto_dims_print(&text, ours->dims, ours->rank);
  j->diagnosis->pattern = tauto_diagnosis_keep(j->diagnosis, &text);
  return report_difference(j, value, observation);
}

/* Wider integers are indices or labels, of which no two are near each other. */
static bool is_quantity(const tauto_value *value) {
  return tauto_is_float(value) ||
         (tauto_dtype_in(value->type.dtype, TAUTO_INTEGERS) && tauto_dtype_bits(value->type.dtype) <= 16);
}

static void anchor(judgement *j, const tauto_value *value, const tauto_tensor *theirs) {
  tauto_run_anchor(&j->run, value, theirs);
  j->stepped[value->id] = false;
}

/* A tensor that passes takes the place of ours, so that the noise starts afresh and later errors stand out more. */
static tauto_status judge_observation(judgement *j, const tauto_value *value, const tauto_observation *observation,
                                      const tauto_tensor *ours, tauto_tolerance tolerance, bool unsettled,
                                      tauto_tensor *got) {
  tauto_diagnosis *found = j->diagnosis;
  tauto_gap gap = {0};
  TAUTO_TRY(arrange_theirs(observation, ours, got));
  if (got->dtype) TAUTO_TRY(tauto_measure(ours, got, tolerance, &gap));
  if (got->dtype && j->stepped[value->id] && is_quantity(value))
    tauto_judge_steps(tolerance.from_want, got, tolerance.variance, &gap);
  if (got->dtype && j->settings->charts && tauto_is_float(value)) tauto_diagnosis_add_row(found, value, &gap);
  bool passes = gap.rounding && !gap.unlike, drawn = false;
  if (got->dtype && !passes) TAUTO_TRY(tauto_depends_on_draws(value, &drawn));
  if (passes) {
    if (tauto_is_uncertain(&gap)) doubt(j, tauto_describe_uncertain(found, observation->name, &gap));
    if (!found->tensor || gap.typical > found->gap.typical)
      found->gap = gap, found->tensor = tauto_diagnosis_format(found, "%s", observation->name);
    found->tensors++;
    found->undecided += gap.undecided;
    if (tauto_is_float(value) || got->dtype == ours->dtype) anchor(j, value, got);
  } else if (drawn) {
    doubt(j, tauto_diagnosis_format(found, "\"%s\" depends on random numbers, which differ from run to run",
                                    observation->name));
  } else if (unsettled) {
    doubt(j, tauto_describe_uncertain(found, observation->name, NULL));
  } else if (!got->dtype) {
    return report_shape(j, value, observation, ours);
  } else {
    TAUTO_TRY(report_difference(j, value, observation));
    tauto_explain_difference(
        &(tauto_difference){.want = ours, .got = got, .gap = &gap, .channel_axis = tauto_channel_axis_of(value)},
        found);
  }
  return TAUTO_OK;
}

static tauto_status judge_ensemble(judgement *j, const tauto_value *value, const tauto_ensemble *ensemble,
                                   tauto_tensor *variance) {
  const tauto_observation *observation = j->observations->by_value[value->id];
  bool unsettled = false;
  if (!observation && !(j->settings->charts && tauto_is_float(value))) return TAUTO_OK;
  TAUTO_TRY(tauto_variance_of(ensemble, variance, &unsettled));
  const tauto_rounding *rounding = &j->run.evaluator->rounding;
  double unit = fmax(fmax(rounding->unit, rounding->stored_unit), tauto_unit_of(value->type.dtype));
  tauto_tolerance tolerance = {
      .variance = variance->data,
      .unit = unit / 2,
      .centre = 0,
      .most_worst = MOST_WORST,
      .most_typical = j->settings->precision == TAUTO_AS_BFLOAT16 ? MOST_TYPICAL_IN_BFLOAT16 : MOST_TYPICAL,
      .leniency = rounding->leniency,
      .from_want = j->run.noisy_choice ? NULL : ensemble};
  if (!observation) {
    tauto_gap gap;
    TAUTO_TRY(tauto_measure(&ensemble->plain, &ensemble->plain, tolerance, &gap));
    gap.error = NAN;
    tauto_diagnosis_add_row(j->diagnosis, value, &gap);
  }
  for (; observation && !has_failed(j); observation = observation->next) {
    tauto_tensor got = {0};
    tauto_status status = judge_observation(j, value, observation, &ensemble->plain, tolerance, unsettled, &got);
    tauto_tensor_release(&got);
    TAUTO_TRY(status);
  }
  return TAUTO_OK;
}

static tauto_status judge_value(judgement *j, const tauto_value *value) {
  if (has_failed(j) || (!tauto_run_is_data(&j->run, value) && !j->observations->by_value[value->id])) return TAUTO_OK;
  tauto_ensemble ensemble = {0};
  tauto_tensor variance = {0};
  tauto_status status = tauto_run_get(&j->run, value, true, &ensemble);
  if (status == TAUTO_OK) status = judge_ensemble(j, value, &ensemble, &variance);
  tauto_tensor_release(&variance);
  tauto_ensemble_release(&ensemble);
  return status;
}

static bool has_quantizer(const tauto_graph *graph, tauto_steps steps);

static bool rounds_data(const tauto_node *node, tauto_steps steps) {
  for (int i = 0; i < node->body_count; i++)
    if (has_quantizer(node->bodies[i], steps)) return true;
  return tauto_takes_steps(node, steps) && !node->out[0]->from_constants;
}

static bool has_quantizer(const tauto_graph *graph, tauto_steps steps) {
  TAUTO_EACH_NODE(node, graph)
    if (rounds_data(node, steps)) return true;
  return false;
}

static void follow_steps(judgement *j, const tauto_node *node) {
  bool stepped = rounds_data(node, j->run.evaluator->rounding.steps);
  for (int i = 0; i < node->in_count; i++) stepped |= node->in[i] && j->stepped[node->in[i]->id];
  for (int i = 0; i < node->out_count; i++)
    j->stepped[node->out[i]->id] = stepped && !(node->op->traits & TAUTO_OP_READS_SHAPE);
}

static tauto_status sweep(judgement *j) {
  const tauto_graph *graph = j->run.graph;
  TAUTO_NEED_MEMORY(j->stepped = tauto_alloc(graph->values.count, sizeof *j->stepped));
  TAUTO_TRY(tauto_run_open(&j->run, j->settings->inputs));
  for (size_t i = 0; i < graph->values.count; i++)
    if (!graph->values.items[i]->producer && j->observations->by_value[i])
      TAUTO_TRY(judge_value(j, graph->values.items[i]));
  TAUTO_EACH_NODE(node, graph) {
    follow_steps(j, node);
    for (int i = 0; i < node->out_count; i++) TAUTO_TRY(judge_value(j, node->out[i]));
  }
  return TAUTO_OK;
}

static tauto_status judge(const tauto_graph *graph, const tauto_observations *observations,
                          const tauto_verify_settings *settings, effort how, tauto_diagnosis *diagnosis) {
  enum { MOST_ITERATIONS = 100000000, MEBIBYTE = 1 << 20 };
  tauto_evaluator evaluator = {.limits = {.work = INFINITY, .elements = INT64_MAX, .iterations = MOST_ITERATIONS}};
  judgement j = {.observations = observations,
                 .settings = settings,
                 .diagnosis = diagnosis,
                 .run = {.evaluator = &evaluator, .graph = graph, .trials = how.trials, .budget = 64 * MEBIBYTE}};
  tauto_diagnosis_free(diagnosis);
  tauto_status status = tauto_evaluator_open(&evaluator, settings);
  evaluator.rounding.arithmetic = true;
  evaluator.rounding.steps = how.steps;
  tauto_evaluator_begin_stage(&evaluator, "evaluating in float64", (1 + how.trials) * observations->work);
  if (status == TAUTO_OK) status = sweep(&j);
  tauto_run_close(&j.run);
  tauto_free(j.stepped);
  tauto_evaluator_close(&evaluator);
  return status;
}

/* Whether the diagnosis might turn out otherwise if the noise were so many times as large. */
static bool might_pass(const tauto_diagnosis *found, double times) {
  const tauto_gap *gap = &found->gap;
  return found->verdict == TAUTO_DIFFERENT && gap->count &&
         (gap->typical <= MOST_TYPICAL * times || gap->wrong * 4 < gap->count);
}

static tauto_status judge_with_steps(const tauto_graph *graph, const tauto_observations *observations,
                                     const tauto_verify_settings *settings, tauto_steps steps,
                                     tauto_diagnosis *diagnosis) {
  TAUTO_TRY(judge(graph, observations, settings, (effort){.trials = TAUTO_MOST_TRIALS, .steps = steps}, diagnosis));
  tauto_diagnosis_note(diagnosis,
                       "the model is quantised, so the noise includes the steps that another rule of rounding makes");
  return TAUTO_OK;
}

/* Near ties that are pushed through several quantisers make far more noise than any engine does. What even unrelated
 * roundings in every quantiser cannot explain is a difference after all. */
static tauto_status settle_doubt(const tauto_graph *graph, const tauto_observations *observations,
                                 const tauto_verify_settings *settings, tauto_diagnosis *diagnosis) {
  tauto_diagnosis other = {0};
  tauto_status status = judge_with_steps(graph, observations, settings, TAUTO_STEPS_OF_ALL, &other);
  bool proves = status == TAUTO_OK && other.verdict == TAUTO_DIFFERENT;
  tauto_diagnosis_free(proves ? diagnosis : &other);
  if (proves) *diagnosis = other;
  return status;
}

static tauto_status judge_fully(const tauto_graph *graph, const tauto_observations *observations,
                                const tauto_verify_settings *settings, tauto_diagnosis *diagnosis) {
  TAUTO_TRY(judge(graph, observations, settings, briefly, diagnosis));
  if (diagnosis->verdict != TAUTO_SAME && has_quantizer(graph, TAUTO_STEPS_OF_LAYERS))
    return judge_with_steps(graph, observations, settings, TAUTO_STEPS_OF_LAYERS, diagnosis);
  /* Among many elements a few trials are bound to underrate the noise of some, and to miss some steps. */
  if (might_pass(diagnosis, 1) || diagnosis->verdict == TAUTO_INCONCLUSIVE)
    TAUTO_TRY(judge(graph, observations, settings, thoroughly, diagnosis));
  if (diagnosis->verdict == TAUTO_INCONCLUSIVE && has_quantizer(graph, TAUTO_STEPS_OF_ALL))
    return settle_doubt(graph, observations, settings, diagnosis);
  if (settings->precision != TAUTO_AS_FLOAT32 || !might_pass(diagnosis, 1.5 * TAUTO_REDUCED_UNIT / TAUTO_FLOAT32_UNIT))
    return TAUTO_OK;
  tauto_verify_settings reduced = *settings;
  reduced.precision = TAUTO_AS_FLOAT16;
  reduced.charts = false;
  tauto_diagnosis other = {0};
  tauto_status status = judge(graph, observations, &reduced, briefly, &other);
  diagnosis->reduced_precision_explains = other.verdict == TAUTO_SAME;
  tauto_diagnosis_free(&other);
  return status;
}

tauto_status tauto_compare_results(const tauto_graph *graph, const tauto_named_tensor *theirs, size_t count,
                                   const tauto_verify_settings *settings, tauto_diagnosis *diagnosis) {
  tauto_observations observations = {0};
  uint64_t mode = tauto_float_mode_enter();
  tauto_status status = tauto_observations_find(graph, settings->inputs, theirs, count, &observations);
  if (status == TAUTO_OK) status = judge_fully(graph, &observations, settings, diagnosis);
  tauto_float_mode_leave(mode);
  if (status == TAUTO_OK) tauto_observations_note(&observations, diagnosis);
  tauto_observations_free(&observations);
  return status == TAUTO_OK && diagnosis->failed ? tauto_no_memory() : status;
}
