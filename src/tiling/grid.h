/* Covering inputs of any size with tiles along all of their spatial axes, padded to a size that the model takes. */
#pragma once

#include "model/model.h"

/* Makes grids for one model. It starts with only `graph` and `length` set. */
typedef struct tauto_grid_maker {
  const tauto_graph *graph;
  int64_t length;          /* of a tile along each axis, or 0 to pad and never cut */
  tauto_graph *simplified; /* It is made when an input is first cut. */
} tauto_grid_maker;

/* tauto_model_grid has the contract. `types` has one for each input. The caller frees the grid after a failure too. */
tauto_status tauto_grid_make(tauto_grid_maker *maker, const tauto_type *types, tauto_grid **grid);
void tauto_grid_maker_free(tauto_grid_maker *maker);

/* The same for one set of a caller's shapes. */
tauto_status tauto_grid_new(const tauto_model *model, const tauto_shape *shapes, size_t count, int64_t length,
                            tauto_grid **grid);
