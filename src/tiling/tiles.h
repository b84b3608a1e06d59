/* Cutting inputs that are too large for one run into overlapping tiles. */
#pragma once

#include "model/model.h"

/* tauto_model_tile has the contract. Here the caller frees the tiling after a failure too. */
tauto_status tauto_tiling_new(const tauto_model *model, const tauto_shape *shapes, size_t count, int axis,
                              int64_t length, tauto_tiling **tiling);

/* These two are its halves, for a caller with many inputs. The first makes the graph that the second looks at, which
 * the caller frees after a failure too. `types` has a fixed one for each input. */
tauto_status tauto_graph_for_tiling(const tauto_graph *graph, tauto_graph **simplified);
tauto_status tauto_tiling_of(const tauto_graph *simplified, const tauto_type *types, int axis, int64_t length,
                             tauto_tiling **tiling);
