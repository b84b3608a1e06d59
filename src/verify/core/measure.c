#include "verify/core/measure.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/assert.h"
#include "ops/core/reals.h"

enum { PIECE = 512, EXPONENTS = 2048 };
static const double float64_noise = 0x1p-44;
static const double faintest_signal = 0x1p16 * FLT_MIN;

static bool is_finite(double x) { return fabs(x) <= FLT_MAX; }
static bool are_alike(double x, double y) { return isnan(x) ? isnan(y) : !isnan(y) && !is_finite(y) && x * y > 0; }
static double larger(double x, double y) { return x > y ? x : y; }
static double smaller(double x, double y) { return x < y ? x : y; }

tauto_summary tauto_summarize(const tauto_tensor *tensor) {
  tauto_summary s = {.count = tensor->count, .lowest = INFINITY, .highest = -INFINITY};
  double sum = 0, squares = 0, room[PIECE];
  for (int64_t first = 0; first < tensor->count; first += PIECE) {
    int64_t count = tauto_min(tensor->count - first, PIECE);
    const double *x = tauto_view_reals(tensor, (tauto_line){.first = first, .step = 1, .count = count}, room);
    for (int64_t i = 0; i < count; i++) {
      if (!is_finite(x[i])) {
        s.nans += isnan(x[i]) != 0;
        continue;
      }
      s.finite++;
      sum += x[i];
      squares += x[i] * x[i];
      if (x[i] < s.lowest) s.lowest = x[i], s.lowest_at = first + i;
      if (x[i] > s.highest) s.highest = x[i], s.highest_at = first + i;
    }
  }
  s.mean = sum / fmax((double)s.finite, 1);
  s.rms = sqrt(squares / fmax((double)s.finite, 1));
  return s;
}

double tauto_spread_of(const tauto_summary *s) { return sqrt(fmax(s->rms * s->rms - s->mean * s->mean, 0)); }

double tauto_distance_of(const tauto_summary *x, const tauto_summary *y) {
  if (x->count != y->count) return INFINITY;
  if (!x->finite || !y->finite) return x->finite == y->finite ? 0 : 1;
  double bulk = fabs(x->rms - y->rms) + fabs(x->mean - y->mean);
  double ends = fabs(x->lowest - y->lowest) + fabs(x->highest - y->highest);
  return bulk + ends == 0 ? 0
                          : bulk / (x->rms + y->rms) + ends / (fmax(fabs(x->lowest), fabs(x->highest)) + y->rms) / 8;
}

void tauto_ensemble_release(tauto_ensemble *ensemble) {
  tauto_tensor_release(&ensemble->plain);
  while (ensemble->trial_count) tauto_tensor_release(&ensemble->trials[--ensemble->trial_count]);
}

static double squared_change(double plain, double perturbed) {
  if (is_finite(plain) && is_finite(perturbed)) return (perturbed - plain) * (perturbed - plain);
  return !is_finite(plain) && are_alike(plain, perturbed) ? 0 : INFINITY;
}

tauto_status tauto_variance_of(const tauto_ensemble *ensemble, tauto_tensor *variance, bool *unsettled) {
  const tauto_tensor *plain = &ensemble->plain;
  TAUTO_TRY(tauto_tensor_new(variance, TAUTO_FLOAT64, plain->rank, plain->dims));
  double *sums = memset(variance->data, 0, tauto_tensor_bytes(variance)), x[PIECE], y[PIECE];
  for (const tauto_tensor *trial = ensemble->trials; trial < ensemble->trials + ensemble->trial_count; trial++) {
    bool comparable = tauto_tensor_same_shape(trial, plain);
    *unsettled |= !comparable;
    for (int64_t first = 0; comparable && first < plain->count; first += PIECE) {
      tauto_line line = {.first = first, .step = 1, .count = tauto_min(plain->count - first, PIECE)};
      tauto_load_reals(plain, line, x, 1);
      tauto_load_reals(trial, line, y, 1);
      for (int64_t i = 0; i < line.count; i++) sums[first + i] += squared_change(x[i], y[i]) / ensemble->trial_count;
    }
  }
  return TAUTO_OK;
}

static double noise_at(const tauto_tolerance *tolerance, double want, int64_t at) {
  return (tolerance->variance ? sqrt(tolerance->variance[at]) : 0) +
         tolerance->unit * smaller(fabs(want), fabs(want - tolerance->centre));
}

/* Magnitudes, counted by their exponents. */
typedef struct {
  int64_t total, counts[EXPONENTS];
} histogram;

static void tally(histogram *h, double magnitude, bool counts) {
  uint64_t bits;
  memcpy(&bits, &magnitude, sizeof bits);
  h->counts[(bits >> 52) % EXPONENTS] += counts;
  h->total += counts;
}

/* The power of two under which one in `share` of the magnitudes lies, or nearly. */
static double quantile_of(const histogram *h, int share) {
  int exponent = 0;
  for (int64_t below = h->counts[0]; below * share < h->total;) below += h->counts[++exponent];
  return ldexp(1, exponent + 1 - DBL_MAX_EXP);
}

/* An element's signal is its distance from the centre or from zero, whichever is less, and at least `least`. */
typedef struct {
  double centre, least;
} signal_scale;

/* An offset is no signal, unless the elements are too few to tell. Nor do boxes in pixels lend their size to the
 * probabilities beside them. */
static signal_scale signal_of(const tauto_summary *s, double median) {
  enum { FEWEST_WITH_A_SPREAD = 8, MOST_OFFSET = 64, MOST_OVER_MEDIAN = 8, WIDEST_RANGE = 128 };
  if (s->finite < FEWEST_WITH_A_SPREAD) return (signal_scale){.centre = 0, .least = s->rms};
  double spread = fmax(tauto_spread_of(s), s->rms / MOST_OFFSET);
  return (signal_scale){.centre = s->mean,
                        .least = fmax(fmin(spread, MOST_OVER_MEDIAN * median), spread / WIDEST_RANGE)};
}

/* A few trials estimate an element's noise poorly, so each is granted the tensor's as well. A part that is far noisier
 * than the rest, such as a mask of -1e9 or the elements that jump, must not lend it theirs. */
static signal_scale find_scales(const double *want, const tauto_tolerance *tolerance, tauto_gap *gap) {
  enum { QUIETEST_SHARE = 16, MOST_OVER_QUIETEST = 1024 };
  histogram by_noise = {0}, by_size = {0};
  int64_t finite = 0;
  double noises = 0, sum = 0, squares = 0;
  for (int64_t i = 0; i < gap->count; i++) {
    double noise = noise_at(tolerance, want[i], i);
    if (!is_finite(want[i]) || !is_finite(noise)) continue;
    finite++;
    noises += noise * noise;
    sum += want[i];
    squares += want[i] * want[i];
    tally(&by_noise, noise, noise > 0 || want[i] != 0);
    tally(&by_size, fabs(want[i]), want[i] != 0);
  }
  double count = fmax((double)finite, 1), median = quantile_of(&by_size, 2);
  gap->scale = sqrt(squares / count);
  gap->noise = sqrt(noises / count);
  gap->floor = fmin(gap->noise, MOST_OVER_QUIETEST * quantile_of(&by_noise, QUIETEST_SHARE));
  double size = tolerance->strict ? fmin(gap->scale, MOST_OVER_QUIETEST * median) : gap->scale;
  gap->floor += float64_noise * size + FLT_MIN; /* engines may flush denormals */
  return signal_of(&(tauto_summary){.finite = finite, .mean = sum / count, .rms = gap->scale}, median);
}

static bool has_trial_near(const tauto_ensemble *ensemble, int64_t at, double x, double reach) {
  for (int i = 0; ensemble && i < ensemble->trial_count; i++) {
    if (!tauto_tensor_same_shape(&ensemble->trials[i], &ensemble->plain)) continue;
    double perturbed = tauto_get_real(&ensemble->trials[i], at);
    if (is_finite(x) ? fabs(perturbed - x) <= reach : are_alike(x, perturbed)) return true;
  }
  return false;
}

/* Whether some trial takes one side's element to the other's. */
static bool is_step(const tauto_tolerance *tolerance, int64_t at, double want, double got, double reach) {
  return has_trial_near(tolerance->from_want, at, got, reach) || has_trial_near(tolerance->from_got, at, want, reach);
}

static void count_unlike(const tauto_tolerance *tolerance, int64_t at, double want, double got, tauto_gap *gap) {
  if (tolerance->variance && isinf(tolerance->variance[at])) {
    ++*(is_step(tolerance, at, want, got, 0) ? &gap->undecided : &gap->uncertain);
    return;
  }
  gap->unlike++;
  gap->lost += is_finite(want);
}

static void measure_reals(const double *want, const double *got, const tauto_tolerance *tolerance, tauto_gap *gap) {
  double errors = 0, ratios = 0, shares = 0;
  signal_scale s = find_scales(want, tolerance, gap);
  for (int64_t i = 0; i < gap->count; i++) {
    if (!is_finite(want[i]) || !is_finite(got[i])) {
      if (is_finite(want[i]) || !are_alike(want[i], got[i])) count_unlike(tolerance, i, want[i], got[i], gap);
      continue;
    }
    gap->compared++;
    if (got[i] == want[i]) continue;
    double error = fabs(got[i] - want[i]), noise = noise_at(tolerance, want[i], i) + float64_noise * fabs(want[i]);
    double ratio = error / larger(noise, gap->floor);
    double share = error / larger(smaller(fabs(want[i]), fabs(want[i] - s.centre)), s.least + faintest_signal);
    share /= larger(tolerance->leniency, 1);
    bool passes = ratio <= tolerance->most_worst;
    bool steps =
        share > TAUTO_MOST_TYPICAL_SHARE && is_step(tolerance, i, want[i], got[i], error * TAUTO_MOST_TYPICAL_SHARE);
    gap->wrong += !passes;
    if (passes && share > TAUTO_MOST_WORST_SHARE) ++*(steps ? &gap->undecided : &gap->uncertain);
    gap->largest = larger(gap->largest, error);
    gap->worst = larger(gap->worst, ratio);
    errors += error * error;
    ratios += ratio * ratio;
    shares += steps ? 0 : share * share;
  }
  double count = fmax((double)gap->compared, 1);
  gap->error = sqrt(errors / count);
  gap->typical = sqrt(ratios / count);
  gap->share = sqrt(shares / count);
  gap->rounding = !gap->wrong && gap->typical <= tolerance->most_typical;
}

/* Integers may be labels, of which no two are near each other. */
static void measure_integers(const tauto_tensor *want, const tauto_tensor *got, const tauto_tolerance *tolerance,
                             tauto_gap *gap) {
  double errors = 0;
  for (int64_t i = 0; i < gap->count; i++) {
    double error = fabs((double)(tauto_get_wide(got, i) - tauto_get_wide(want, i)));
    if (error == 0) continue;
    if (tolerance->variance && error <= tolerance->most_worst * sqrt(tolerance->variance[i]))
      ++*(is_step(tolerance, i, tauto_get_real(want, i), tauto_get_real(got, i), 0) ? &gap->undecided
                                                                                    : &gap->uncertain);
    else
      gap->wrong++;
    gap->largest = larger(gap->largest, error);
    errors += error * error;
  }
  gap->compared = gap->count;
  gap->scale = tauto_summarize(want).rms;
  gap->error = sqrt(errors / fmax((double)gap->count, 1));
  gap->worst = gap->typical = gap->wrong ? INFINITY : 0;
  gap->rounding = !gap->wrong;
}

bool tauto_is_uncertain(const tauto_gap *gap) {
  enum { STEPS_ONE_IN = 4 };
  return gap->uncertain || gap->share > TAUTO_MOST_TYPICAL_SHARE || gap->undecided * STEPS_ONE_IN > gap->count;
}

tauto_status tauto_measure(const tauto_tensor *want, const tauto_tensor *got, tauto_tolerance tolerance,
                           tauto_gap *gap) {
  TAUTO_ASSERT(want->count == got->count);
  *gap = (tauto_gap){.count = want->count};
  if (!tauto_dtype_in(want->dtype, TAUTO_FLOATS) && !tauto_dtype_in(got->dtype, TAUTO_FLOATS)) {
    measure_integers(want, got, &tolerance, gap);
    return TAUTO_OK;
  }
  tauto_tensor wide[2] = {0};
  tauto_status status = tauto_tensor_convert(want, TAUTO_FLOAT64, &wide[0]);
  if (status == TAUTO_OK) status = tauto_tensor_convert(got, TAUTO_FLOAT64, &wide[1]);
  if (status == TAUTO_OK) measure_reals(wide[0].data, wide[1].data, &tolerance, gap);
  tauto_tensor_release(&wide[0]);
  tauto_tensor_release(&wide[1]);
  return status;
}

/* By what share the other elements are further from the centre than the wanted ones are, by least squares. */
static double gain_of(const tauto_tensor *want, const tauto_tensor *other, double centre) {
  double products = 0, squares = DBL_MIN;
  for (int64_t i = 0; other->count == want->count && i < want->count; i++) {
    double x = tauto_get_real(want, i), y = tauto_get_real(other, i);
    if (is_finite(x) && is_finite(y)) products += (y - x) * (x - centre), squares += (x - centre) * (x - centre);
  }
  return products / squares;
}

/* A wrong scale shows as a gain, which over many elements stands out of noise that hides it in each. A rule of rounding
 * may lean a little away from zero, by a share of the noise. */
static bool has_gain(const tauto_ensemble *want, const tauto_tensor *got, const tauto_summary *signal, double noise) {
  const double least = 0.005, lean = 0.4, deviations = 5;
  double squares = 0;
  for (int i = 0; i < want->trial_count; i++) {
    double gain = gain_of(&want->plain, &want->trials[i], signal->mean);
    squares += gain * gain / want->trial_count;
  }
  return fabs(gain_of(&want->plain, got, signal->mean)) >
         least + lean * noise / fmax(tauto_spread_of(signal), DBL_MIN) + deviations * sqrt(squares);
}

/* One layer's variance is 1/6 of a step. So half of its levels may be one step off, and any of them two. */
void tauto_judge_steps(const tauto_ensemble *want, const tauto_tensor *got, const double *variance, tauto_gap *gap) {
  enum { MOST_VARIANCES = 3, MOST_DEVIATIONS = 6, LONE_DEVIATIONS = 4, LEAST_SIGNAL = 20 };
  double sum = 0, most = 0, count = fmax((double)gap->compared, 1);
  for (int64_t i = 0; i < gap->count; i++)
    if (is_finite(variance[i])) sum += variance[i], most = larger(most, variance[i]);
  if (sum == 0) return;
  tauto_summary signal = tauto_summarize(&want->plain);
  gap->noise = gap->floor = sqrt(sum / count);
  gap->typical = gap->error / gap->noise;
  gap->worst = gap->largest / sqrt(most);
  gap->rounding = gap->worst <= MOST_DEVIATIONS &&
                  gap->error * gap->error * count <= MOST_VARIANCES * sum + LONE_DEVIATIONS * LONE_DEVIATIONS * most &&
                  !has_gain(want, got, &signal, gap->noise);
  gap->wrong = gap->undecided = 0;
  for (int64_t i = 0; !gap->rounding && i < gap->count; i++)
    gap->wrong += fabs(tauto_get_real(got, i) - tauto_get_real(&want->plain, i)) > gap->noise / 2;
  gap->uncertain =
      gap->error * LEAST_SIGNAL > (signal.count > 1 ? tauto_spread_of(&signal) : INFINITY) ? gap->count : 0;
  gap->share = 0;
}
