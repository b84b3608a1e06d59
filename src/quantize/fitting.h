/* Takes the kept samples through the float network, and rounds the weights of each layer by what it reads. */
#pragma once

#include "quantize/job.h"

/* The quantisers have their scales. */
tauto_status tauto_fit_layers(tauto_quantize_job *job);
