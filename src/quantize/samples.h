/* Reading calibration data from a file, a folder or the caller's function, one sample at a time. */
#pragma once

#include "model/model.h"

/* Gets a tensor that owns its memory for each input of the model. `share` is how much of the data has been read,
 * or NAN if that is not known. */
typedef struct tauto_sample_taker {
  tauto_status (*take)(void *context, const tauto_tensor *inputs, double share);
  void *context;
} tauto_sample_taker;

/* Checks each sample against the model's inputs, and hands it over. tauto_quantize_options says what a sample is. A
 * message names the file and the sample. */
tauto_status tauto_read_samples(const tauto_model *model, const tauto_quantize_options *options,
                                tauto_sample_taker taker);
