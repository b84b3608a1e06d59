/* A walk over some axes, and the steps that it takes through each of several operands. */
#pragma once

#include "base/error.h"

enum { TAUTO_MOST_AXES = 2 * TAUTO_MAX_RANK, TAUTO_MOST_OPERANDS = 8 };

typedef struct tauto_walk {
  int rank, operands;
  int64_t dims[TAUTO_MOST_AXES], steps[TAUTO_MOST_OPERANDS][TAUTO_MOST_AXES];
} tauto_walk;

/* Drops axes of size one and joins neighbours that all operands cross evenly. Then adds leading axes of size one, until
 * there are two axes at least. */
void tauto_walk_simplify(tauto_walk *walk);
/* An operand's offset at the index-th cell, in row-major order, of the axes from `first` up to `end`. */
int64_t tauto_walk_offset(const tauto_walk *walk, int operand, int first, int end, int64_t index);
