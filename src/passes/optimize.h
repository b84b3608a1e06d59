/* The passes that every consumer of a graph runs, in their order. */
#pragma once

#include "ops/core/window.h"

/* Simplifies and fuses the graph in place, and takes it to `layout`. With `exact_only` no bit of what tauto computes
 * changes. After a failure the graph is good only for freeing. */
tauto_status tauto_optimize(tauto_graph *graph, tauto_layout layout, bool exact_only);

/* The same for a graph that goes from ONNX to ONNX. It does not recognise an operator that `opset` would have to
 * decompose again, since runtimes know the source's decomposition. */
tauto_status tauto_optimize_within(tauto_graph *graph, int opset, bool exact_only);

/* The same for the engine, which then gets channels-last images wherever its kernels want them. It also saves copies
 * and arithmetic in ways that suit no file, and may leave composite operators. */
tauto_status tauto_optimize_for_kernels(tauto_graph *graph);
