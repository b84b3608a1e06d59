#include "quantize/search.h"

static void spare(const tauto_noise_meter *meter, tauto_quantization *outcome, size_t rank, bool in_float) {
  size_t at = outcome->ranking[rank];
  outcome->layers.items[at].in_float = meter->job->network.layers.items[at].in_float = in_float;
}

static void spare_first(const tauto_noise_meter *meter, tauto_quantization *outcome, size_t count) {
  for (size_t rank = 0; rank < outcome->layers.count; rank++) spare(meter, outcome, rank, rank < count);
}

static bool meets(const tauto_quantization *outcome) { return tauto_decibels(outcome->noise) >= outcome->min_snr; }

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

/* Finds how many layers from the top of the ranking suffice. The steps away from the estimate double until the answer
 * is enclosed, and then they halve. */
static tauto_status find_count(const tauto_noise_meter *meter, tauto_quantization *outcome, size_t *enough) {
  size_t too_few = 0, count = tauto_max_size(estimate_count(outcome), 1);
  *enough = outcome->layers.count;
  for (size_t step = 1; *enough - too_few > 1; step *= 2) {
    tauto_show_progress(meter->job, "sparing layers", 1 - (double)(*enough - too_few) / (double)outcome->layers.count);
    spare_first(meter, outcome, count);
    TAUTO_TRY(tauto_measure_outputs(meter, outcome));
    *(meets(outcome) ? enough : &too_few) = count;
    size_t move = tauto_min_size(step, (*enough - too_few) / 2);
    count = meets(outcome) ? count - move : count + move;
  }
  TAUTO_REQUIRE(*enough < outcome->layers.count, TAUTO_CHECK_FAILED,
                "not written, as no layer can be in 8 bits at %.1f dB: the least harmful one alone gives %.1f dB",
                outcome->min_snr, tauto_decibels(outcome->noise));
  return TAUTO_OK;
}

/* The last layer that was spared may have gained more than was needed, so each of the others is tried in 8 bits again.
 */
tauto_status tauto_meet_min_snr(const tauto_noise_meter *meter, tauto_quantization *outcome) {
  if (meets(outcome)) return TAUTO_OK;
  /* Embeddings go first, since they cost only room. */
  meter->job->network.float_embeddings = true;
  TAUTO_TRY(tauto_measure_outputs(meter, outcome));
  if (meets(outcome)) return TAUTO_OK;
  size_t count;
  TAUTO_TRY(find_count(meter, outcome, &count));
  spare_first(meter, outcome, count);
  for (size_t rank = count - 1; rank-- > 0;) {
    tauto_show_progress(meter->job, "trying spared layers", 1 - (double)(rank + 1) / (double)count);
    spare(meter, outcome, rank, false);
    TAUTO_TRY(tauto_measure_outputs(meter, outcome));
    spare(meter, outcome, rank, !meets(outcome));
  }
  return tauto_measure_outputs(meter, outcome);
}
