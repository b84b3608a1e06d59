/* Rewrites a graph into what one ONNX opset has, and what runtimes get right. */
#pragma once

#include "passes/lower/onnx/lowering.h"

/* Takes a graph that tauto_optimize has taken to channels-first. An opset of 0 becomes 17 (21 for levels of 16 bits),
 * or the first later one that suffices; any other is met exactly, or refused with the name of every node that it cannot
 * hold. Afterwards the graph is good only for the ONNX writer, or after a failure for freeing. */
tauto_status tauto_lower_for_onnx(tauto_graph *graph, tauto_onnx_lowering *lowering);
