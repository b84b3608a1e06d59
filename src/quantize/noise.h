/* Measuring what quantising loses, on some samples. Noise is the energy of the error as a share of
 * the float result's. */
#pragma once

#include "quantize/job.h"
#include "quantize/qdq.h"
#include "report/quantization.h"

/* Sums over the samples, for one value. For a value that is not a float they count elements, and those that differ. */
typedef struct tauto_energies {
  double signal, error;
} tauto_energies;

/* One sample, with the meter's values in the float network. */
typedef struct tauto_noise_trial {
  const tauto_arrays *inputs;
  tauto_arrays *wanted;
  double signal;
} tauto_noise_trial;

/* The caller sets the first three fields, and leaves the rest zeroed. */
typedef struct tauto_noise_meter {
  tauto_quantize_job *job;
  const tauto_sample_set *samples;
  size_t most_trials;
  tauto_value_list values; /* the network's outputs, and then the values that stand for them */
  TAUTO_LIST(tauto_noise_trial)
  trials;               /* from the strongest signal on, since a quick measurement takes only the first */
  tauto_energies *sums; /* for each value, in the latest measurement */
} tauto_noise_meter;

/* Runs the float network as it is now. Close the meter after a failure too. */
tauto_status tauto_noise_meter_open(tauto_noise_meter *meter);
void tauto_noise_meter_close(tauto_noise_meter *meter);

/* Runs the network with the layers that are not `in_float` in 8 bits. The outcome gets the noise of each output, and
 * the largest. */
tauto_status tauto_measure_outputs(const tauto_noise_meter *meter, tauto_quantization *outcome);
/* Runs it with one layer at a time in 8 bits. Each layer of the outcome gets the largest noise
 * that it makes in an output. */
tauto_status tauto_measure_layers(const tauto_noise_meter *meter, tauto_quantization *outcome);
/* Runs it with float weights and one quantiser at a time, each of which gets its `noise`. */
tauto_status tauto_measure_quantizers(const tauto_noise_meter *meter, bool only_treated);
/* Runs it with float weights and all the quantisers, and gives the largest noise. */
tauto_status tauto_measure_all_quantizers(const tauto_noise_meter *meter, double *noise);
