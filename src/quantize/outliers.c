/* A tensor that no layer reads is simply not rounded, so what computes it gives floats. One that layers read has its
 * channels equalised further: by the layer before it if that can, or else by a Mul just before the quantiser. The
 * weights of its readers undo either. */
#include "quantize/outliers.h"

#include <math.h>

#include "math/wide.h"
#include "math/wide_exp.h"

/* The layers that read the tensors of one quantiser. */
typedef struct {
  int count;
  bool take_gains; /* each reads the source, and has weights of its own for the channels that were watched */
  bool depthwise;  /* each output channel reads one input channel, so any gain is free */
} readers;

static readers readers_of(const tauto_quantize_job *job, const tauto_quantizer *quantizer) {
  readers found = {.take_gains = true, .depthwise = true};
  tauto_channel_span span = job->channels.of_value[quantizer->source->id];
  for (size_t at = 0; at < job->network.layers.count; at++) {
    const tauto_layer *layer = &job->network.layers.items[at];
    for (int i = 0; i < (layer->weights ? 1 : 2); i++) {
      if (job->quantizers.of_value[layer->node->in[i]->id] != quantizer) continue;
      found.count++;
      found.take_gains &= tauto_takes_gains(layer) && layer->node->in[i] == quantizer->source &&
                          span.axis == layer->channel_axis && span.count > 1;
      found.depthwise &= layer->terms == layer->taps;
    }
  }
  return found;
}

static void set_apart(tauto_quantize_job *job, tauto_quantizer *quantizer) {
  quantizer->treated = true;
  for (size_t id = 0; id < job->network.graph->values.count; id++)
    job->network.apart[id] |= job->quantizers.of_value[id] == quantizer;
}

static tauto_status divide_weights(const tauto_layer *layer, const float *gains) {
  TAUTO_TRY(tauto_tensor_unshare(layer->weights->constant));
  float *weights = layer->weights->constant->data;
  for (int64_t channel = 0; channel < layer->channels; channel++)
    for (int64_t term = 0; term < layer->terms; term++)
      weights[tauto_weight_index(layer, channel, term)] /= gains[tauto_input_channel(layer, channel, term)];
  return TAUTO_OK;
}

static double peak_of(const tauto_channel *slot) { return fmaxf(slot->highest, -slot->lowest); }

/* The peak of a channel that is loud in few samples says little of other inputs. */
static double feared_peak(const tauto_channel *slot, int64_t samples) {
  double peak = peak_of(slot);
  return peak > 0 ? peak * sqrt(peak * (double)samples / fmax(slot->peak_sum, peak)) : 0;
}

/* The sum of the squared weights by which the layers read each channel of `x`. */
static void weigh_channels(const tauto_network *network, const tauto_value *x, double *energies) {
  TAUTO_EACH_USE(use, x) {
    const tauto_layer *layer = tauto_layer_at(network, use->node);
    for (int64_t channel = 0; layer && channel < layer->channels; channel++)
      for (int64_t term = 0; term < layer->terms; term++) {
        double weight = ((const float *)layer->weights->constant->data)[tauto_weight_index(layer, channel, term)];
        energies[tauto_input_channel(layer, channel, term)] += weight * weight;
      }
  }
}

/* Brings each channel most of the way up to the loudest, and further if its weights are larger than those of the
 * loudest. A channel that is far quieter than usual may only have been asleep. Gives the share of the noise that is
 * left. `energies` is NULL for depthwise layers, whose weights lose nothing by any gain. */
static double choose_gains(const tauto_channel *slots, int64_t count, int64_t samples, const double *energies,
                           float *gains) {
  const double share_of_the_way = energies ? 0.7 : 0.8, least_of_usual = energies ? 1 : 0.125;
  double logarithms = 0, moved = 0, noise_left = 0;
  int64_t loudest = 0;
  for (int64_t i = 0; i < count; i++) {
    if (peak_of(&slots[i]) == 0) continue;
    if (peak_of(&slots[i]) > peak_of(&slots[loudest])) loudest = i;
    logarithms += tauto_log(feared_peak(&slots[i], samples));
    moved++;
  }
  double least = least_of_usual * tauto_exp(logarithms / fmax(moved, 1));
  for (int64_t i = 0; i < count; i++) {
    double room = fmax(peak_of(&slots[loudest]) / fmax(feared_peak(&slots[i], samples), least), 1);
    double spare = energies && energies[i] > energies[loudest] ? fmin(sqrt(energies[i] / energies[loudest]), room) : 1;
    gains[i] = (float)(spare * tauto_pow(room / spare, share_of_the_way));
    noise_left += 1 / ((double)gains[i] * gains[i] * (double)count);
  }
  return noise_left;
}

static tauto_status give_gains(tauto_quantize_job *job, tauto_quantizer *quantizer, bool depthwise) {
  const double most_noise_left = 0.8;
  const tauto_value *x = quantizer->source;
  tauto_channel_span span = job->channels.of_value[x->id];
  tauto_channel *slots = job->channels.slots + span.first;
  float *gains = tauto_arena_alloc(&job->network.arena, (size_t)span.count, sizeof *gains);
  double *energies = tauto_arena_alloc(&job->network.arena, (size_t)span.count, sizeof *energies);
  TAUTO_NEED_MEMORY(gains && energies);
  weigh_channels(&job->network, x, energies);
  if (choose_gains(slots, span.count, job->calibration.offered, depthwise ? NULL : energies, gains) > most_noise_left)
    return TAUTO_OK;
  quantizer->treated = tauto_plan_gains(&job->channels, x, gains);
  if (quantizer->treated || job->network.all_integer) return TAUTO_OK;
  set_apart(job, quantizer);
  job->network.gains[x->id] = (tauto_gains){.axis = span.axis, .count = span.count, .factors = gains};
  for (int64_t i = 0; i < span.count; i++) tauto_amplify_channel(&slots[i], gains[i]);
  TAUTO_EACH_USE(use, x) {
    const tauto_layer *layer = tauto_layer_at(&job->network, use->node);
    if (layer) TAUTO_TRY(divide_weights(layer, gains));
  }
  return TAUTO_OK;
}

tauto_status tauto_treat_outliers(tauto_quantize_job *job, bool *any) {
  const double bearable_noise = 2e-4; /* 37 dB */
  *any = false;
  for (size_t i = 0; i < job->quantizers.count; i++) {
    tauto_quantizer *quantizer = &job->quantizers.items[i];
    if (quantizer->noise <= bearable_noise) continue;
    readers layers = readers_of(job, quantizer);
    if (layers.count && layers.take_gains) TAUTO_TRY(give_gains(job, quantizer, layers.depthwise));
    if (!layers.count && !job->network.all_integer) set_apart(job, quantizer);
    *any |= quantizer->treated;
  }
  return *any ? tauto_apply_gains(&job->network, &job->channels) : TAUTO_OK;
}
