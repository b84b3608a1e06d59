/* The HTML page of `quantize --report`. */
#pragma once

#include "report/quantization.h"

/* Writes the outcome's page, whole or not at all. `source` and `output` are what it calls the two models. */
tauto_status tauto_write_quantization_page(const tauto_quantization *outcome, const char *source, const char *output);
