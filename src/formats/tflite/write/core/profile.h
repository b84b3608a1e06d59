/* What sets the targets apart when a graph is lowered. */
#pragma once

#include "base/map.h"

/* The runtimes that a file can be meant for. The order is that of the writer's `targets`. */
typedef enum { LITE_FOR_CPU, LITE_FOR_GPU, LITE_FOR_MICRO } lite_runtime;

/* One conversion's choices. */
typedef struct lite_profile {
  lite_runtime runtime;
  bool quantizes;        /* A QuantizeLinear may be a QUANTIZE, which rounds halves away from zero. */
  tauto_map own_float64; /* These layers or nodes of the source compute in float64, by name. */
} lite_profile;
