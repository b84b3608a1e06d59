/* Gives a quantised model from another format the form that ONNX's runtimes look for, in which every operator on
 * levels stands between DequantizeLinear and QuantizeLinear. */
#pragma once

#include "passes/core/rule.h"

/* Replaces each FakeQuantize by such a pair or, if its range does not allow that, by its decomposition. A number
 * halfway between two levels may then take the other one. */
tauto_status tauto_pair_fake_quantizers(tauto_graph *graph);
/* Puts pairs around the nodes that only move or pick levels. That changes no result. */
extern const tauto_rule tauto_onnx_pair_rules[];
/* Whether the graph, or a body in it, has a QuantizeLinear or DequantizeLinear of 16 bits. */
bool tauto_has_wide_levels(const tauto_graph *graph);
