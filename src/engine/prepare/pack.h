/* Packs a model's constant weights for the kernels. */
#pragma once

#include "engine/prepare/weight_store.h"
#include "kernels/core/cpu.h"

/* Sets the `prepared` of each convolution, matrix product and recurrent layer that has a kernel and constant weights,
 * in bodies too. The weights of the first two are released if nothing else reads them. Weights behind a Widen
 * are packed in 16 bits if the instruction set has microkernels for that, and no Widen is left. */
tauto_status tauto_pack_weights(tauto_graph *graph, tauto_cpu cpu, tauto_weight_store *store);
