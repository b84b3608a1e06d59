/* Takes samples through a network part by part, so that only the tensors that are live at one place take memory. */
#pragma once

#include "quantize/qdq.h"

/* Some consecutive nodes of a network, with an engine that runs them. It starts zeroed. */
typedef struct tauto_part {
  size_t first, end;
  tauto_value_list inputs, outputs; /* what it reads of earlier nodes, and what later ones read of it */
  tauto_engine *engine;             /* NULL if it has no outputs */
} tauto_part;

/* Makes the part that the excerpt says, whose ports it finds itself. Close it after a failure too. */
tauto_status tauto_part_open(tauto_part *part, tauto_excerpt excerpt);
void tauto_part_close(tauto_part *part);
/* Runs it on one sample's tensors, which are in the network's places. It adds its outputs to them, and releases those
 * that no later node reads. */
tauto_status tauto_part_run(const tauto_part *part, const tauto_network *network, tauto_tensor *tensors);

/* Samples on their way through the float network. The caller sets the network, and leaves the rest zeroed. */
typedef struct tauto_sweep {
  const tauto_network *network;
  size_t done;                        /* counts the nodes that have run */
  TAUTO_LIST(tauto_tensor *) samples; /* for each, its live tensors in the network's places */
} tauto_sweep;

/* Adds a sample with a tensor for each input, before any node has run. */
tauto_status tauto_sweep_add(tauto_sweep *sweep, const tauto_tensor *inputs);
/* Runs the nodes up to `end`. The last samples are dropped if the tensors take too much memory. */
tauto_status tauto_sweep_advance(tauto_sweep *sweep, size_t end);
void tauto_sweep_close(tauto_sweep *sweep);
