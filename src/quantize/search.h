/* `--min-snr`: finds which of the costliest layers have to stay in float. */
#pragma once

#include "quantize/noise.h"

/* Starts from a network that was measured with every layer in 8 bits, and leaves it measured with
 * just enough in float to meet the outcome's `min_snr`. Fails with TAUTO_CHECK_FAILED if no layer could stay. */
tauto_status tauto_meet_min_snr(const tauto_noise_meter *meter, tauto_quantization *outcome);
