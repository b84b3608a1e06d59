/* What the engine does once for a model, before any size is known: it lowers the graph, and packs the weights. */
#pragma once

#include "engine/prepare/bfloat16.h"
#include "engine/prepare/pack.h"

/* Optimises the graph for the kernels, and then does what tauto_pack_weights does. `bfloat16` is NULL unless that mode
 * is wanted. */
tauto_status tauto_prepare(tauto_graph *graph, tauto_cpu cpu, const tauto_rounding_choice *bfloat16,
                           tauto_weight_store *store);
