/* Remedies for the few tensors whose rounding does most of the harm, which have channels of very different sizes. */
#pragma once

#include "quantize/job.h"

/* Treats the quantisers that have much `noise`, and marks those that it can help as `treated`. The channels' extremes
 * are kept up to date, but the ranges have to be chosen again if there is `any`. */
tauto_status tauto_treat_outliers(tauto_quantize_job *job, bool *any);
