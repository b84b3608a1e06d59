/* Choosing the range of each quantiser: a wide one rounds coarsely, and a narrow one clips. */
#pragma once

#include "quantize/job.h"

/* Gives every quantiser its scale and zero point, from the channels' extremes and the kept samples. */
tauto_status tauto_choose_ranges(tauto_quantize_job *job);
