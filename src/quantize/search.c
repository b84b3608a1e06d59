#include "quantize/search.h"

/* Leaves the first `count` layers of the ranking in float. */
static tauto_status try_count(const tauto_noise_meter *meter, tauto_quantization *outcome, size_t count, bool *meets) {
  tauto_network *network = &meter->job->network;
  for (size_t rank = 0; rank < network->layers.count; rank++) {
    size_t at = outcome->ranking[rank];
    outcome->layers.items[at].in_float = network->layers.items[at].in_float = rank < count;
  }
  TAUTO_TRY(tauto_measure_outputs(meter, outcome));
  *meets = tauto_decibels(outcome->noise) >= outcome->min_snr;
  return TAUTO_OK;
}

/* The layers' noises add up, roughly, to that of the whole. */
static size_t estimate_count(const tauto_quantization *outcome) {
  double total = 0;
  for (size_t i = 0; i < outcome->layers.count; i++) total += outcome->layers.items[i].noise;
  size_t count = 0;
  for (double left = total; count + 1 < outcome->layers.count && left > 0 &&
                            tauto_decibels(outcome->noise * left / total) < outcome->min_snr;)
    left -= outcome->layers.items[outcome->ranking[count++]].noise;
  return count;
}

/* The steps away from the estimate double until the answer is enclosed, and then they halve. */
tauto_status tauto_meet_min_snr(const tauto_noise_meter *meter, tauto_quantization *outcome) {
  if (tauto_decibels(outcome->noise) >= outcome->min_snr) return TAUTO_OK;
  size_t too_few = 0, enough = outcome->layers.count, count = tauto_max_size(estimate_count(outcome), 1);
  bool meets = false;
  for (size_t step = 1; enough - too_few > 1; step *= 2) {
    tauto_show_progress(meter->job, "choosing layers", 1 - (double)(enough - too_few) / (double)outcome->layers.count);
    TAUTO_TRY(try_count(meter, outcome, count, &meets));
    *(meets ? &enough : &too_few) = count;
    size_t move = tauto_min_size(step, (enough - too_few) / 2);
    count = meets ? count - move : count + move;
  }
  TAUTO_REQUIRE(enough < outcome->layers.count, TAUTO_CHECK_FAILED,
                "not written, as no layer can be in 8 bits at %.1f dB: the least harmful one alone gives %.1f dB",
                outcome->min_snr, tauto_decibels(outcome->noise));
  return meets ? TAUTO_OK : try_count(meter, outcome, enough, &meets);
}
