/* The steps of the lowering, in their order. Each works on bodies too. */
#pragma once

#include "formats/tflite/write/core/profile.h"
#include "graph/graph.h"

/* ---- On the graph's own operators ---- */

/* unroll.c: recurrent layers and loops of fixed length are written out, after which their results have fixed sizes. */
tauto_status tauto_lite_unroll(tauto_graph *graph);
/* halves.c: nodes of float16 and bfloat16 compute in float32, since the kernels do. */
tauto_status tauto_lite_widen_halves(tauto_graph *graph);
/* signed_levels.c: quantised nodes compute in int8 rather than uint8, for which the kernels are few and old. If
 * the target has those, a graph whose weights need them stays as it is. */
tauto_status tauto_lite_sign_levels(tauto_graph *graph, bool has_unsigned_kernels);
/* express.c: leaves only written nodes, or names all that cannot be written. */
tauto_status tauto_lite_express(tauto_graph *graph, lite_profile *profile);

/* ---- On written nodes ---- */

/* narrow.c: int64 gives way to int32 wherever that changes no result. */
tauto_status tauto_lite_narrow_integers(tauto_graph *graph);
/* fuse.c: layers take in their biases and activations, and runs of reshapes become one. */
tauto_status tauto_lite_fuse(tauto_graph *graph);
/* biases.c: a first layer whose sums would lose digits to a large bias gets it afterwards. Bodies are left alone. */
tauto_status tauto_lite_part_biases(tauto_graph *graph);
/* weights.c: weights are stored in float16 if that holds them exactly, or if it may round them and has their range. */
tauto_status tauto_lite_halve_weights(tauto_graph *graph, bool may_round);
/* subgraphs.c: each output gets a tensor of its own, and a branch is prepared only when it runs. Nothing may be pruned
 * afterwards. */
tauto_status tauto_lite_finish_subgraphs(tauto_graph *graph);
/* scales.c: each tensor gets the one quantisation that all its readers take it to have. */
tauto_status tauto_lite_settle_scales(tauto_graph *graph);
