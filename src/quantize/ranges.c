/* Each range minimises the expected squared error over a histogram. Other inputs may be louder than the samples, by
 * about as much as the samples differ from each other, so a share of the histogram is stretched by that much.
 *
 * The rounding of most tensors hardly shows in the outputs, since later layers average it out, while clipping a strong
 * feature always may. So the ranges are chosen twice. In between, each tensor is rounded alone, and its `caution` is
 * the mean noise in the outputs over its own. A cautious tensor gets room to spare, and the few that make most of the
 * noise get the finest steps. */
#include "quantize/ranges.h"

#include <math.h>

#include "math/wide.h"
#include "quantize/activation.h"
#include "quantize/noise.h"
#include "quantize/outliers.h"
#include "verify/evaluate/evaluator.h"

enum { BINS = 512, CANDIDATES = 96, NEGATIVE = 0, POSITIVE, SIDES };

/* The magnitudes of a tensor's elements of one sign. */
typedef struct {
  double peak; /* of all samples, not only the kept ones */
  double counts[BINS + 1];
  double samples, peak_sum, peak_squares; /* of the kept samples' own peaks */
  int at_peak;                            /* how many of those are `peak` itself */
} side;

typedef struct {
  side sides[SIDES];
} histogram;

static void add_tensor(histogram *h, const tauto_tensor *tensor, tauto_gains gains) {
  const float *x = tensor->data;
  float peaks[SIDES] = {0}, factors[SIDES];
  for (int s = 0; s < SIDES; s++) factors[s] = (float)(BINS / fmax(h->sides[s].peak, 0x1p-100));
  int64_t run =
      gains.count ? tauto_product(tensor->dims + gains.axis + 1, tensor->rank - gains.axis - 1) : tensor->count;
  for (int64_t first = 0; first < tensor->count; first += run) {
    float gain = gains.count ? gains.factors[first / run % gains.count] : 1;
    for (int64_t i = first; i < first + run; i++) {
      int s = x[i] > 0;
      float size = fabsf(x[i]) * gain, bin = size * factors[s];
      peaks[s] = size > peaks[s] ? size : peaks[s];
      h->sides[s].counts[bin < BINS ? (int)bin : BINS] += size > 0;
    }
  }
  for (int s = 0; s < SIDES; s++) {
    side *own = &h->sides[s];
    own->samples++;
    own->peak_sum += peaks[s];
    own->peak_squares += (double)peaks[s] * peaks[s];
    own->at_peak += peaks[s] >= own->peak * (1 - 0x1p-16);
  }
}

/* The ends that one side could have, and what each would lose by clipping. */
typedef struct {
  int count;
  double ends[CANDIDATES], losses[CANDIDATES];
  double slopes; /* the sum of the function's squared slope over the elements, by which rounding errors count */
} side_options;

static double count_of(const side *s) {
  double count = 0;
  for (int bin = 0; bin <= BINS; bin++) count += s->counts[bin];
  return count;
}

/* The fewer elements there were, the less their peak says. */
static double stretch_of(const side *s) {
  const double least_deviations = 0.6, few_elements = 2e4, most = 1.5;
  double deviations = least_deviations * (1 + sqrt(few_elements / fmax(count_of(s), 1)));
  double mean = s->peak_sum / s->samples, variance = fmax(s->peak_squares / s->samples - mean * mean, 0);
  return mean > 0 ? fmin(1 + deviations * sqrt(variance) / mean, most) : 1;
}

static void weigh_side(const side *s, double sign, const tauto_activation *function, double bound,
                       double clipping_weight, side_options *options) {
  const double stretched_share = 0.25, narrowing = 0.96;
  double width = s->peak / BINS, stretch = stretch_of(s);
  /* A peak that several samples reach exactly is a limit of the data, such as white in an image. */
  bool saturates = s->at_peak > 1 && (!function->count || s->peak == 0);
  *options = (side_options){.count = saturates ? 1 : CANDIDATES};
  double at_ends[CANDIDATES];
  for (int i = 0; i < options->count; i++) {
    options->ends[i] = i ? options->ends[i - 1] * narrowing : fmin(saturates ? s->peak : s->peak * stretch, bound);
    at_ends[i] = tauto_activation_at(function, sign * options->ends[i]);
  }
  for (int bin = 0; bin <= BINS && width > 0; bin++) {
    double count = bin == BINS ? fmax(s->counts[bin], 1) : s->counts[bin], x = fmin((bin + 0.5) * width, s->peak);
    double slope = (tauto_activation_at(function, sign * (x + width / 2)) -
                    tauto_activation_at(function, sign * (x - width / 2))) /
                   width;
    options->slopes += count * slope * slope;
    for (int louder = 0; louder < 2 && count > 0; louder++) {
      double size = louder ? fmin(x * stretch, bound) : x, y = tauto_activation_at(function, sign * size);
      double weight = clipping_weight * count * (louder ? stretched_share : 1 - stretched_share);
      for (int i = options->count - 1; i >= 0 && options->ends[i] < size; i--)
        options->losses[i] += weight * (y - at_ends[i]) * (y - at_ends[i]);
    }
  }
}

/* An end moves out only if inputs can go there, and if that would show. */
static double widened(const side_options *options, double end, double room, double bound, double sign,
                      const tauto_activation *function) {
  double wider = fmin(end * room, bound),
         gained = tauto_activation_at(function, sign * wider) - tauto_activation_at(function, sign * end);
  return options->count > 1 && fabs(gained) * UINT8_MAX > end ? wider : end;
}

/* How much the error of clipping counts beside that of rounding, and by what factor that may fall for a noisy tensor.
 */
typedef struct {
  double weight, least_factor;
} clipping;
static const clipping bold = {.weight = 0.7, .least_factor = 0.25}, wary = {.weight = 8, .least_factor = 1};

/* How one tensor's range is to be chosen. */
typedef struct {
  tauto_bounds bounds;
  clipping clipping;
  double caution, least_room;
} terms;

static void choose_range(const histogram *h, terms t, tauto_quantizer *quantizer) {
  const double room_exponent = 0.35, most_room = 3, most_factor = 4;
  double room = fmin(fmax(tauto_pow(t.caution, room_exponent), t.least_room), most_room);
  /* An error counts only as far as it gets through what follows. */
  const tauto_activation after = tauto_activation_after(quantizer->source), *function = &after;
  side_options below, above;
  double least = INFINITY,
         weight = t.clipping.weight * fmin(fmax(sqrt(t.caution), t.clipping.least_factor), most_factor);
  weigh_side(&h->sides[NEGATIVE], -1, function, -t.bounds.low, weight, &below);
  weigh_side(&h->sides[POSITIVE], 1, function, t.bounds.high, weight, &above);
  double low = below.ends[0], high = above.ends[0];
  for (int i = 0; i < below.count; i++)
    for (int j = 0; j < above.count; j++) {
      double step = (below.ends[i] + above.ends[j]) / UINT8_MAX;
      double error = (below.slopes + above.slopes) * step * step / 12 + below.losses[i] + above.losses[j];
      if (!(error < least)) continue;
      least = error;
      low = below.ends[i];
      high = above.ends[j];
    }
  low = widened(&below, low, room, -t.bounds.low, -1, function);
  high = widened(&above, high, room, t.bounds.high, 1, function);
  tauto_set_range(quantizer, -low, high);
}

static tauto_status run_samples(const tauto_quantize_job *job, tauto_engine *engine, histogram *histograms) {
  size_t count = job->quantizers.count, samples = job->calibration.kept.count;
  tauto_arrays *results = tauto_arrays_new(NULL, count, 0);
  TAUTO_NEED_MEMORY(results);
  tauto_status status = TAUTO_OK;
  for (size_t sample = 0; sample < samples && status == TAUTO_OK; sample++) {
    tauto_show_progress(job, "choosing ranges", (double)sample / (double)samples);
    status = tauto_engine_run(engine, job->calibration.kept.items[sample]->tensors, results->tensors, NULL);
    for (size_t i = 0; i < count && status == TAUTO_OK; i++)
      add_tensor(&histograms[i], &results->tensors[i], job->network.gains[job->quantizers.items[i].source->id]);
    tauto_release_all(results->tensors, count);
  }
  tauto_arrays_free(results);
  return status;
}

static tauto_status fill_histograms(const tauto_quantize_job *job, const tauto_value_list *sources,
                                    histogram *histograms) {
  memset(histograms, 0, sources->count * sizeof *histograms);
  for (size_t i = 0; i < sources->count; i++) {
    tauto_channel_span span = job->channels.of_value[sources->items[i]->id];
    side *sides = histograms[i].sides;
    for (int64_t slot = span.first; slot < span.first + span.count; slot++) {
      sides[NEGATIVE].peak = fmax(sides[NEGATIVE].peak, -job->channels.slots[slot].lowest);
      sides[POSITIVE].peak = fmax(sides[POSITIVE].peak, job->channels.slots[slot].highest);
    }
  }
  tauto_engine *engine;
  TAUTO_TRY(tauto_excerpt_engine(&(tauto_excerpt){.network = &job->network, .outputs = sources}, &engine));
  tauto_status status = run_samples(job, engine, histograms);
  tauto_engine_free(engine);
  return status;
}

static double total_noise(const tauto_quantizers *quantizers) {
  const double negligible = 1e-6;
  double total = negligible;
  for (size_t i = 0; i < quantizers->count; i++) total += quantizers->items[i].noise;
  return total;
}

/* Each channel of a tensor with gains comes near the end of the range, and its peak is known from few elements. */
static double room_for_gains(const histogram *h, tauto_gains gains) {
  const double few_elements = 500, most = 2.5;
  double elements = count_of(&h->sides[NEGATIVE]) + count_of(&h->sides[POSITIVE]);
  return fmin(1 + sqrt(few_elements * (double)gains.count / fmax(elements, 1)), most);
}

/* `total` is the noise by which the cautions are measured, or 0 for none. */
static void choose_each(const tauto_quantize_job *job, const histogram *histograms, clipping how, double total) {
  const tauto_quantizers *quantizers = &job->quantizers;
  double mean = total / (double)quantizers->count;
  for (size_t i = 0; i < quantizers->count; i++) {
    tauto_quantizer *quantizer = &quantizers->items[i];
    tauto_gains gains = job->network.gains[quantizer->source->id];
    terms t = {.bounds = quantizers->bounds[quantizer->source->id],
               .clipping = how,
               .caution = total > 0 ? mean / fmax(quantizer->noise, mean * 0x1p-20) : 1,
               .least_room = total > 0 ? room_for_gains(&histograms[i], gains) : 1};
    if (gains.count) t.bounds = (tauto_bounds){.low = -INFINITY, .high = INFINITY};
    if (!quantizer->fixed) choose_range(&histograms[i], t, quantizer);
  }
}

static tauto_status try_ranges(const tauto_noise_meter *meter, const histogram *histograms, clipping how, double total,
                               double *noise) {
  choose_each(meter->job, histograms, how, total);
  return tauto_measure_all_quantizers(meter, noise);
}

/* A model that gives an image gains from clipping, while a classifier or a transformer lives on its rare large values.
 * And what the outliers' treatment has gained may be spent on room, where that is cheap. Other inputs clip more than
 * the samples do, so the safer choice wins unless it is clearly worse. */
static tauto_status choose_finally(const tauto_noise_meter *meter, const histogram *histograms, double untreated) {
  const double clear_loss = 1.13, price_of_room = 2, share_for_room = 0.7;
  double total = total_noise(&meter->job->quantizers), if_bold, if_wary, if_roomy;
  TAUTO_TRY(try_ranges(meter, histograms, bold, total, &if_bold));
  TAUTO_TRY(try_ranges(meter, histograms, wary, total, &if_wary));
  clipping how = if_wary > clear_loss * if_bold ? bold : wary;
  if (fmin(untreated, 1) > total) {
    double roomy = total * tauto_pow(fmin(untreated, 1) / total, share_for_room);
    TAUTO_TRY(try_ranges(meter, histograms, how, roomy, &if_roomy));
    if (if_roomy < price_of_room * fmin(if_bold, if_wary)) total = roomy;
  }
  choose_each(meter->job, histograms, how, total);
  return TAUTO_OK;
}

static tauto_status measure_each(const tauto_noise_meter *meter, const tauto_value_list *sources, histogram *histograms,
                                 bool only_treated) {
  TAUTO_TRY(fill_histograms(meter->job, sources, histograms));
  choose_each(meter->job, histograms, wary, 0);
  return tauto_measure_quantizers(meter, only_treated);
}

static tauto_status choose_all(tauto_noise_meter *meter, histogram *histograms, tauto_value_list *sources) {
  tauto_quantize_job *job = meter->job;
  for (size_t i = 0; i < job->quantizers.count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(*sources, job->quantizers.items[i].source));
  TAUTO_TRY(tauto_noise_meter_open(meter));
  TAUTO_TRY(measure_each(meter, sources, histograms, false));
  double untreated = total_noise(&job->quantizers);
  bool treated;
  TAUTO_TRY(tauto_treat_outliers(job, &treated));
  if (treated) TAUTO_TRY(measure_each(meter, sources, histograms, true));
  return choose_finally(meter, histograms, untreated);
}

tauto_status tauto_choose_ranges(tauto_quantize_job *job) {
  enum { MOST_TRIALS = 16 };
  histogram *histograms = tauto_alloc(job->quantizers.count, sizeof *histograms);
  TAUTO_NEED_MEMORY(histograms);
  tauto_noise_meter meter = {.job = job, .samples = &job->calibration, .most_trials = MOST_TRIALS};
  tauto_value_list sources = {0};
  tauto_status status = choose_all(&meter, histograms, &sources);
  tauto_noise_meter_close(&meter);
  tauto_free(sources.items);
  tauto_free(histograms);
  return status;
}
