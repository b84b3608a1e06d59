/* The contracts of the float32 microkernels that read between the elements of a tensor. */
#pragma once

#include "kernels/micro/reduce.h"

/* Resizes every line of a tensor to `length` elements. Each is a weighted sum over its own `taps` entries of `index`
 * and `weights`, or over those before the first negative index. */
typedef struct tauto_interpolation {
  tauto_axis_split x_shape;
  int64_t length, taps;
  const int64_t *index;
  const float *weights;
} tauto_interpolation;

/* Computes the positions from `first` to `first + count - 1` of `columns` neighbouring lines of one slab. x points to
 * the start of the first line, and y to its position `first`. */
typedef void tauto_interpolate_microkernel(const tauto_interpolation *interpolation, int64_t first, int64_t count,
                                           int64_t columns, const float *x, float *y);

#define TAUTO_EACH_RESAMPLE_MICROKERNEL(X) X(interpolate)
