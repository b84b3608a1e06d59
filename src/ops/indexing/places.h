/* The loops of the operators that read or write at places which a tensor of indices names. */
#pragma once

#include "ops/core/op.h"

/* How the second input of a call names places in the first. A place is a slab of neighbouring elements. Indices of
 * elements need only broadcast to the shape of the output or the updates. */
typedef struct tauto_addressing {
  int axis;         /* the first that the indices address */
  bool coordinates; /* the last axis of the indices lists several for one place, as in GatherND, and not one for each
                       element, as in GatherElements */
} tauto_addressing;

/* Copies the places into the output, one after another. */
tauto_status tauto_gather_places(const tauto_call *call, tauto_addressing addressing);
/* Copies the first input, unless the output lies there too, and applies the third to the places in their order, by one
 * of the TAUTO_SCATTER reductions.
 */
tauto_status tauto_scatter_places(const tauto_call *call, tauto_addressing addressing, int reduction);
