#include "verify/match/pair.h"

#include <math.h>

#include "ops/ops.h"

/* Multiples of the noise. docs/reference/verify.md has the measurements behind them. */
enum { MOST_NOISES = 100, MOST_UNITS = 32, MOST_TYPICAL_UNITS = 4, WHOLE_MODEL_FACTOR = 32 };
static const double most_units_worth_measuring = 0x1p14;

bool tauto_is_alias(const tauto_node *node) {
  return node && (node->op->traits & TAUTO_OP_RESHAPES || node->op == &tauto_op_transpose ||
                  (node->op == &tauto_op_cast && tauto_is_float(node->in[0]) && tauto_is_float(node->out[0])));
}

/* A curve may have pressed a large error into the last digits, but these operators have not. */
static bool is_linear(const tauto_value *value) {
  enum { MOST_ALIASES = 8 };
  for (int i = 0; i < MOST_ALIASES && tauto_is_alias(value->producer); i++) value = value->producer->in[0];
  const tauto_op *op = value->producer ? value->producer->op : NULL;
  return op && (op->traits & TAUTO_OP_LINEAR || op->numerics & TAUTO_NUMERIC_SCALES_OR_SHIFTS);
}

/* A's ensemble in B's order. A trial of another shape is left out. */
static tauto_status ensemble_a(tauto_value_pair *pair, tauto_ensemble *arranged) {
  tauto_ensemble own = {0};
  tauto_status status = tauto_run_get(pair->a_run, pair->a, true, &own);
  arranged->plain = tauto_tensor_share(&pair->want);
  for (const tauto_tensor *trial = own.trials; status == TAUTO_OK && trial < own.trials + own.trial_count; trial++) {
    tauto_tensor like = pair->want;
    like.dtype = trial->dtype;
    if (tauto_tensor_same_shape(trial, &own.plain))
      status = tauto_arrange(trial, &pair->arrangement, &like, &arranged->trials[arranged->trial_count++]);
    else
      pair->unsettled = true;
  }
  tauto_ensemble_release(&own);
  return status;
}

/* No node reads a constant that is an output, so none has perturbed it. */
static double stored_unit(const tauto_run *run, const tauto_value *value) {
  return run->roles[value->id].from_data ? 0
                                         : fmax(run->evaluator->rounding.unit, tauto_unit_of(value->type.dtype)) / 2;
}

static tauto_status measure_with_noise(tauto_value_pair *pair, tauto_ensemble ensembles[2], tauto_tensor variances[2]) {
  TAUTO_TRY(ensemble_a(pair, &ensembles[0]));
  TAUTO_TRY(tauto_run_get(pair->b_run, pair->b, true, &ensembles[1]));
  for (int i = 0; i < 2; i++) TAUTO_TRY(tauto_variance_of(&ensembles[i], &variances[i], &pair->unsettled));
  double *sums = variances[1].data;
  for (int64_t i = 0; i < variances[1].count; i++) sums[i] += ((const double *)variances[0].data)[i];
  tauto_tolerance tolerance = {.variance = sums,
                               .unit = fmin(stored_unit(pair->a_run, pair->a), stored_unit(pair->b_run, pair->b)),
                               .most_worst = MOST_NOISES,
                               .most_typical = MOST_NOISES,
                               .leniency = pair->b_run->evaluator->rounding.leniency,
                               .strict = pair->for_anchor};
  if (!pair->a_run->noisy_choice && !pair->b_run->noisy_choice)
    tolerance.from_want = &ensembles[0], tolerance.from_got = &ensembles[1];
  return tauto_measure(&pair->want, &pair->got, tolerance, &pair->gap);
}

static tauto_status take_values(tauto_value_pair *pair) {
  tauto_ensemble a = {0}, b = {0};
  tauto_status status = tauto_run_get(pair->b_run, pair->b, false, &b);
  if (status == TAUTO_OK) status = tauto_run_get(pair->a_run, pair->a, false, &a);
  if (status == TAUTO_OK) status = tauto_arrange(&a.plain, &pair->arrangement, &b.plain, &pair->want);
  pair->got = b.plain;
  tauto_ensemble_release(&a);
  return status;
}

/* What surely passes for rounding. It goes by the distance from the mean, which sees through saturation. */
static tauto_tolerance plain_tolerance(const tauto_value_pair *pair) {
  enum { FLAT = 16 };
  tauto_tolerance sure = {.most_worst = MOST_UNITS, .most_typical = MOST_TYPICAL_UNITS, .strict = pair->for_anchor};
  bool linear = is_linear(pair->b);
  if (!linear && !pair->whole_model) return sure;
  tauto_summary got = tauto_summarize(&pair->got);
  sure.unit = TAUTO_FLOAT32_UNIT * (pair->whole_model ? WHOLE_MODEL_FACTOR : 1);
  sure.centre = linear || tauto_spread_of(&got) * FLAT < got.rms ? got.mean : 0;
  return sure;
}

tauto_status tauto_pair_judge(tauto_value_pair *pair, tauto_noise_policy policy) {
  const tauto_rounding *rounding = &pair->a_run->evaluator->rounding;
  TAUTO_TRY(take_values(pair));
  if (policy == TAUTO_NOISE_FOR_ANCHOR && tauto_tensor_equal(&pair->want, &pair->got)) {
    pair->gap = (tauto_gap){.count = pair->got.count, .compared = pair->got.count, .rounding = true};
    return TAUTO_OK;
  }
  if (policy == TAUTO_NOISE_NEVER)
    return tauto_measure(&pair->want, &pair->got, (tauto_tolerance){.most_worst = INFINITY}, &pair->gap);
  if (policy != TAUTO_NOISE_ALWAYS) {
    TAUTO_TRY(tauto_measure(&pair->want, &pair->got, plain_tolerance(pair), &pair->gap));
    double reach = most_units_worth_measuring * rounding->product_unit * pair->gap.scale;
    bool hopeless = tauto_is_float(pair->b) && pair->gap.error > reach;
    if ((pair->gap.rounding && !pair->gap.unlike) || (policy == TAUTO_NOISE_FOR_ANCHOR && hopeless)) return TAUTO_OK;
  }
  tauto_ensemble ensembles[2] = {0};
  tauto_tensor variances[2] = {0};
  tauto_status status = measure_with_noise(pair, ensembles, variances);
  tauto_ensemble_release(&ensembles[0]);
  tauto_ensemble_release(&ensembles[1]);
  tauto_release_all(variances, TAUTO_COUNT(variances));
  return status;
}

void tauto_pair_release(tauto_value_pair *pair) {
  tauto_tensor_release(&pair->want);
  tauto_tensor_release(&pair->got);
}
