/* What cutting a graph's inputs along one axis does to its values.
 *
 * A tile that starts a whole number of steps into the inputs, and is a whole number of steps shorter, meets every
 * stride and padding rule as the whole does. Each of its values is then a piece of the whole one, but for some elements
 * next to a cut. */
#pragma once

#include "model/sized.h"

typedef struct tauto_cut {
  bool reached; /* the value depends on the inputs' elements; the other fields are zero if not */
  int axis;
  int64_t elements, per; /* so many of its elements lie along so many of the inputs */
  int64_t before, after; /* the elements that are spoilt at the start and the end of a tile */
} tauto_cut;

/* Fills in one cut for each value of `source`, by id. Fails with TAUTO_UNSUPPORTED at a node that is not local. */
tauto_status tauto_cuts_follow(const tauto_graph *source, const tauto_sized *whole, int axis, tauto_cut *cuts,
                               int64_t *step);
/* Fails likewise unless inputs that are `dropped` elements shorter are treated just as the whole ones. */
tauto_status tauto_cuts_confirm(const tauto_graph *source, const tauto_sized *whole, const tauto_sized *tile,
                                const tauto_cut *cuts, int64_t dropped);
