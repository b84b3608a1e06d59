/* Workarounds for valid nodes that ONNX Runtime refuses or gets wrong with its default settings. */
#pragma once

#include "passes/lower/onnx/lowering.h"

/* Each file of this folder has the list of its name. */
extern const tauto_rule tauto_onnx_fusion_rules[], tauto_onnx_kernel_rules[], tauto_onnx_reduction_rules[];

/* Whether the optimiser can move a Transpose to just before the readers of a value. */
bool tauto_onnx_follows_transpose(const tauto_value *value);
/* Gives each layer with int8 weights zero points of its own. It must follow the last sharing of duplicates. */
tauto_status tauto_onnx_separate_zero_points(tauto_graph *graph);
