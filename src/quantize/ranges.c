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
#include "quantize/noise.h"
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

static void add_tensor(histogram *h, const tauto_tensor *tensor) {
  const float *x = tensor->data;
  float peaks[SIDES] = {0}, factors[SIDES];
  for (int s = 0; s < SIDES; s++) factors[s] = (float)(BINS / fmax(h->sides[s].peak, 0x1p-100));
  for (int64_t i = 0; i < tensor->count; i++) {
    int s = x[i] > 0;
    float size = fabsf(x[i]), bin = size * factors[s];
    peaks[s] = size > peaks[s] ? size : peaks[s];
    h->sides[s].counts[bin < BINS ? (int)bin : BINS] += size > 0;
  }
  for (int s = 0; s < SIDES; s++) {
    side *own = &h->sides[s];
    own->samples++;
    own->peak_sum += peaks[s];
    own->peak_squares += (double)peaks[s] * peaks[s];
    own->at_peak += peaks[s] >= own->peak * (1 - 0x1p-16);
  }
}

/* What alone reads a tensor, element by element. An error counts only as far as it gets through that. */
typedef struct {
  const tauto_node *node; /* NULL for the identity */
  double slope;           /* of a PRelu: the root mean square over its channels */
} curve;

static curve curve_after(const tauto_value *value) {
  const tauto_node *reader = tauto_only_reader(value);
  const tauto_tensor *slopes = reader && reader->op == &tauto_op_prelu ? reader->in[1]->constant : NULL;
  double squares = 0;
  for (int64_t i = 0; slopes && i < slopes->count; i++)
    squares += tauto_get_real(slopes, i) * tauto_get_real(slopes, i);
  if (slopes) return (curve){.node = reader, .slope = sqrt(squares / fmax((double)slopes->count, 1))};
  bool smooth =
      reader && reader->in_count == 1 && reader->op->real && !tauto_may_jump(reader) && !reader->op->steep_inputs;
  return (curve){.node = smooth ? reader : NULL};
}

static double apply(curve function, double x) {
  return function.node ? function.node->op->real((double[]){x, function.slope}, function.node->attrs) : x;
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

static void weigh_side(const side *s, double sign, curve function, double bound, double caution,
                       side_options *options) {
  const double stretched_share = 0.25, narrowing = 0.96, usual_weight = 0.7, most_factor = 4;
  double clipping_weight = usual_weight * fmin(fmax(sqrt(caution), 1 / most_factor), most_factor);
  double width = s->peak / BINS, stretch = stretch_of(s);
  /* A peak that several samples reach exactly is a limit of the data, such as white in an image. */
  bool saturates = s->at_peak > 1 && (!function.node || s->peak == 0);
  *options = (side_options){.count = saturates ? 1 : CANDIDATES};
  double at_ends[CANDIDATES];
  for (int i = 0; i < options->count; i++) {
    options->ends[i] = i ? options->ends[i - 1] * narrowing : fmin(saturates ? s->peak : s->peak * stretch, bound);
    at_ends[i] = apply(function, sign * options->ends[i]);
  }
  for (int bin = 0; bin <= BINS && width > 0; bin++) {
    double count = bin == BINS ? fmax(s->counts[bin], 1) : s->counts[bin], x = fmin((bin + 0.5) * width, s->peak);
    double slope = (apply(function, sign * (x + width / 2)) - apply(function, sign * (x - width / 2))) / width;
    options->slopes += count * slope * slope;
    for (int louder = 0; louder < 2 && count > 0; louder++) {
      double size = louder ? fmin(x * stretch, bound) : x, y = apply(function, sign * size);
      double weight = clipping_weight * count * (louder ? stretched_share : 1 - stretched_share);
      for (int i = options->count - 1; i >= 0 && options->ends[i] < size; i--)
        options->losses[i] += weight * (y - at_ends[i]) * (y - at_ends[i]);
    }
  }
}

/* An end moves out only if inputs can go there, and if that would show. */
static double widened(const side_options *options, double end, double room, double bound, double sign, curve function) {
  double wider = fmin(end * room, bound), gained = apply(function, sign * wider) - apply(function, sign * end);
  return options->count > 1 && fabs(gained) * UINT8_MAX > end ? wider : end;
}

static void choose_range(const histogram *h, tauto_bounds bounds, double caution, tauto_quantizer *quantizer) {
  const double least_scale = 0x1p-60, room_exponent = 0.35, most_room = 3;
  double room = fmin(fmax(tauto_pow(caution, room_exponent), 1), most_room);
  curve function = curve_after(quantizer->source);
  side_options below, above;
  double least = INFINITY;
  weigh_side(&h->sides[NEGATIVE], -1, function, -bounds.low, caution, &below);
  weigh_side(&h->sides[POSITIVE], 1, function, bounds.high, caution, &above);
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
  low = widened(&below, low, room, -bounds.low, -1, function);
  high = widened(&above, high, room, bounds.high, 1, function);
  /* A tensor that was always zero may be anything for other inputs. */
  double scale = low + high > 0 ? fmax((low + high) / UINT8_MAX, least_scale) : 1.0 / UINT8_MAX;
  quantizer->scale = (float)scale;
  quantizer->zero_point = (int)nearbyint(low / scale);
}

static void choose_with_caution(const tauto_quantizers *quantizers, const histogram *histograms, const double *noises) {
  const double negligible_noise = 1e-6;
  double total = negligible_noise;
  for (size_t i = 0; i < quantizers->count; i++) total += noises[i];
  double mean = total / (double)quantizers->count;
  for (size_t i = 0; i < quantizers->count; i++)
    choose_range(&histograms[i], quantizers->bounds[quantizers->items[i].source->id],
                 mean / fmax(noises[i], mean * 0x1p-20), &quantizers->items[i]);
}

static tauto_status choose_again(tauto_quantize_job *job, const histogram *histograms) {
  enum { MOST_TRIALS = 16 };
  double *noises = tauto_arena_alloc(&job->network.arena, job->quantizers.count, sizeof *noises);
  TAUTO_NEED_MEMORY(noises);
  tauto_noise_meter meter = {.job = job, .samples = &job->calibration, .most_trials = MOST_TRIALS};
  tauto_status status = tauto_noise_meter_open(&meter);
  if (status == TAUTO_OK) status = tauto_measure_quantizers(&meter, noises);
  tauto_noise_meter_close(&meter);
  if (status == TAUTO_OK) choose_with_caution(&job->quantizers, histograms, noises);
  return status;
}

static tauto_status fill_histograms(const tauto_quantize_job *job, tauto_engine *engine, histogram *histograms) {
  size_t count = job->quantizers.count, samples = job->calibration.kept.count;
  tauto_arrays *results = tauto_arrays_new(NULL, count, 0);
  TAUTO_NEED_MEMORY(results);
  tauto_status status = TAUTO_OK;
  for (size_t sample = 0; sample < samples && status == TAUTO_OK; sample++) {
    tauto_show_progress(job, "choosing ranges", (double)sample / (double)samples);
    status = tauto_engine_run(engine, job->calibration.kept.items[sample]->tensors, results->tensors, NULL);
    for (size_t i = 0; i < count && status == TAUTO_OK; i++) add_tensor(&histograms[i], &results->tensors[i]);
    tauto_release_all(results->tensors, count);
  }
  tauto_arrays_free(results);
  return status;
}

static tauto_status choose_all(tauto_quantize_job *job, histogram *histograms, tauto_value_list *sources) {
  for (size_t i = 0; i < job->quantizers.count; i++) {
    TAUTO_NEED_MEMORY(TAUTO_PUSH(*sources, job->quantizers.items[i].source));
    tauto_channel_span span = job->channels.of_value[sources->items[i]->id];
    side *sides = histograms[i].sides;
    for (int64_t slot = span.first; slot < span.first + span.count; slot++) {
      sides[NEGATIVE].peak = fmax(sides[NEGATIVE].peak, -job->channels.slots[slot].lowest);
      sides[POSITIVE].peak = fmax(sides[POSITIVE].peak, job->channels.slots[slot].highest);
    }
  }
  tauto_engine *engine;
  TAUTO_TRY(tauto_excerpt_engine(&(tauto_excerpt){.network = &job->network, .outputs = sources}, &engine));
  tauto_status status = fill_histograms(job, engine, histograms);
  tauto_engine_free(engine);
  TAUTO_TRY(status);
  for (size_t i = 0; i < job->quantizers.count; i++)
    choose_range(&histograms[i], job->quantizers.bounds[sources->items[i]->id], 1, &job->quantizers.items[i]);
  return choose_again(job, histograms);
}

tauto_status tauto_choose_ranges(tauto_quantize_job *job) {
  histogram *histograms = tauto_alloc(job->quantizers.count, sizeof *histograms);
  TAUTO_NEED_MEMORY(histograms);
  tauto_value_list sources = {0};
  tauto_status status = choose_all(job, histograms, &sources);
  tauto_free(sources.items);
  tauto_free(histograms);
  return status;
}
