/* What a comparison is asked to do. */
#pragma once

#include "graph/graph.h"

/* Zero is the default of each field. */
typedef struct tauto_verify_settings {
  const tauto_tensor *inputs; /* the first graph's, in its order; NULL to make some up */
  uint64_t seed;
  tauto_precision precision;
  int threads;
  bool light;    /* a conversion's check of itself: few probes, and ports that must agree in layout */
  bool charts;   /* measure the noise of every tensor, for the diagnosis's rows */
  bool by_order; /* pair inputs and outputs by their order, whatever their names */
  tauto_progress *progress;
  void *progress_context;
} tauto_verify_settings;

/* Takes made-up inputs, one for each of a graph's. It rejects those that show nothing by failing with TAUTO_BAD_INPUT.
 */
typedef struct tauto_probe_taker {
  tauto_status (*take)(void *context, const tauto_tensor *inputs);
  void *context;
} tauto_probe_taker;
