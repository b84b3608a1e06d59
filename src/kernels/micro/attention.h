/* The contracts of the microkernels with which attention finds the keys that it can leave out. */
#pragma once

#include "kernels/micro/adjust.h"

/* A mask hides a score if it adds no more than this to it, or replaces it by such a number. */
#define TAUTO_HIDING (-4096.0F)

/* What a mask does to some rows of scores. */
typedef struct tauto_mask_reach {
  int64_t shown; /* from this column on, all are hidden; it is all of them or a multiple of TAUTO_LINE_FLOATS */
  float highest; /* the greatest number with which the mask hides those */
} tauto_mask_reach;

/* Reads the operand of an addition or a TAUTO_WHERE that is not by row. The call needs no x. */
typedef tauto_mask_reach tauto_reach_microkernel(const tauto_adjustment *mask, const tauto_adjust_call *call);

/* Returns the largest magnitude among some floats, or NaN if one of them is. */
typedef float tauto_magnitude_microkernel(const float *x, int64_t count);

#define TAUTO_EACH_ATTENTION_MICROKERNEL(X) X(reach) X(magnitude)
