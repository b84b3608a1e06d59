/* All that the stages of a quantisation share. */
#pragma once

#include "model/arrays.h"
#include "quantize/channels.h"

/* Some samples, each with a tensor for every input of the network. */
typedef struct tauto_sample_set {
  TAUTO_LIST(tauto_arrays *) kept;
  int64_t offered;
} tauto_sample_set;

/* It starts zeroed but for the options. */
typedef struct tauto_quantize_job {
  const tauto_quantize_options *options;
  tauto_network network;
  tauto_quantizers quantizers;
  tauto_channels channels;
  tauto_treatment *treatments; /* for the layers that are in 8 bits now */
  tauto_sample_set calibration, held_out;
} tauto_quantize_job;

/* Tells the caller how far a stage has come. */
static inline void tauto_show_progress(const tauto_quantize_job *job, const char *stage, double share) {
  if (job->options->progress) job->options->progress(job->options->progress_context, stage, share);
}
