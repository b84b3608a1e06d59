/* The kernels other than convolution, over whole tensors and on all threads. No tensor here is empty. */
#pragma once

#include "base/threads.h"
#include "kernels/isa.h"

typedef struct tauto_device {
  const tauto_isa *isa;
  tauto_threads *threads;
} tauto_device;

enum { TAUTO_MOST_AXES = 2 * TAUTO_MAX_RANK };

/* A walk over a dense output, and the steps that it takes through two operands. */
typedef struct tauto_walk {
  int rank;
  int64_t dims[TAUTO_MOST_AXES], steps[2][TAUTO_MOST_AXES];
} tauto_walk;

/* Drops axes of size one and joins neighbours that both operands cross evenly; at least two axes are left. */
void tauto_walk_simplify(tauto_walk *walk);

void tauto_run_map(tauto_device device, tauto_function function, const float *x, float *y, int64_t count);
/* y = activation(a combined with b). The walk is simplified, and its last steps are 0 or 1. */
void tauto_run_combine(tauto_device device, tauto_combiner kind, tauto_function activation, const tauto_walk *walk,
                       const float *a, const float *b, float *y);
/* Both images are channels-last. */
void tauto_run_pool(tauto_device device, tauto_pool_kind kind, const tauto_geometry *geometry, const float *x,
                    float *y);

/* A tensor seen as three axes, of which the middle one is worked on. */
typedef struct tauto_axis_split {
  int64_t outer, length, inner;
} tauto_axis_split;

void tauto_run_reduce(tauto_device device, tauto_reducer kind, tauto_axis_split x_shape, const float *x, float *y);

/* Interpolates along the middle axis to `length` cells, each from `taps` entries of `index` and `weights`. */
typedef struct tauto_blend {
  tauto_axis_split x_shape;
  int64_t length, taps;
  const int64_t *index;
  const float *weights;
} tauto_blend;
void tauto_run_blend(tauto_device device, const tauto_blend *blend, const float *x, float *y);

/* The rest move any elements of four bytes. */

/* Reads x by the first operand's steps of a simplified walk. */
void tauto_run_gather(tauto_device device, const tauto_walk *walk, const float *x, float *y);
/* Each row of y is the same row of every part, one after another. */
void tauto_run_concat(tauto_device device, int64_t rows, int parts, const int64_t *widths, const float *const *x,
                      float *y);

/* Each cell of each axis copies the cell that a table names, or is `fill` where that is negative. */
typedef struct tauto_remap {
  int rank;
  int64_t dims[TAUTO_MAX_RANK], steps[TAUTO_MAX_RANK]; /* the output's sizes and the input's steps */
  const int64_t *sources[TAUTO_MAX_RANK];
  int64_t inner; /* elements after the last axis, which are copied together */
} tauto_remap;
void tauto_run_remap(tauto_device device, const tauto_remap *remap, const float *x, const float *fill, float *y);
