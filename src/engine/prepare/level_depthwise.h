/* Packs the weights of depthwise convolutions of levels. */
#pragma once

#include "engine/prepare/weight_store.h"
#include "kernels/core/cpu.h"

/* Sets the node's `prepared` if it is such a convolution, and the kernel is sure to give the reference's levels. */
tauto_status tauto_pack_level_depthwise(tauto_weight_store *store, const tauto_isa *isa, tauto_node *node);
