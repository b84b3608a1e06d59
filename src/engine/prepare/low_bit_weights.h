/* Keeps large matrices of quantised weights in 4 or 8 bits, where a product of floats or a Gather reads them. */
#pragma once

#include "engine/prepare/weight_store.h"
#include "kernels/core/cpu.h"
#include "passes/core/rule.h"

/* These leave such a matrix behind a DequantizeBlocks that no pass folds, and dequantise all others. */
extern const tauto_rule tauto_low_bit_rules[];

/* Packs the weights of such a node for the products that read it, or else dequantises them. Either way a constant takes
 * its place, which has no elements in the first case. It leaves the node alone if its scales are computed. */
tauto_status tauto_pack_low_bit_weights(tauto_weight_store *store, tauto_cpu cpu, tauto_node *node);
