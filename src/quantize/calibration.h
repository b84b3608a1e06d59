/* The one pass over the caller's samples. */
#pragma once

#include "model/model.h"
#include "quantize/job.h"

/* Runs the float network on every sample. Some are held out, and the others widen the channels' extremes. A bounded
 * number of each kind is kept for the later stages. A model's state goes from each sample to the next. */
tauto_status tauto_calibrate(tauto_quantize_job *job, const tauto_model *model);
void tauto_sample_set_free(tauto_sample_set *set);
