/* How one node treats one axis of its operands: which elements along it each element of the result depends on. */
#pragma once

#include "ops/ops.h"

/* With `grow` 1, element o reads `span` elements from o * shrink - begin on. Otherwise element i is read by `span`
 * elements from i * grow - begin on. There is no padding, so that two can be compared as bytes. */
typedef struct tauto_reach {
  int64_t axis; /* of the result */
  int64_t grow, shrink, span, begin;
  int64_t margin; /* further elements, at both ends, that a cut spoils */
} tauto_reach;

/* For the operand at `position` of a node whose sizes are fixed. Fails with TAUTO_UNSUPPORTED, and says what the node
 * does, if its elements depend on more than a neighbourhood. */
tauto_status tauto_reach_of(const tauto_node *node, int position, int axis, tauto_reach *reach);
