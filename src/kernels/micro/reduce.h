/* The contracts of the float32 microkernels that combine several inputs in each output, without trained weights. */
#pragma once

#include "math/geometry.h"

/* A line is reduced in this many interleaved parts, whatever the width of a vector. */
enum { TAUTO_VIRTUAL_LANES = 16 };

/* A tensor seen as three axes: `outer` slabs, each with `inner` lines side by side, of `length` elements each. */
typedef struct tauto_axis_split {
  int64_t outer, length, inner;
} tauto_axis_split;

/* What a reduction makes of a line. */
typedef enum {
  /* These give a float for each line, */
  TAUTO_SUM,
  TAUTO_MEAN,
  TAUTO_LARGEST,
  TAUTO_SMALLEST,
  /* these an int64, */
  TAUTO_FIND_LARGEST,
  TAUTO_FIND_SMALLEST,
  /* and these a line. */
  TAUTO_SOFTMAX,
  TAUTO_LOG_SOFTMAX,
  TAUTO_STANDARDIZE
} tauto_reducer;

/* A reduction of every line of a tensor. */
typedef struct tauto_reduction {
  tauto_reducer kind;
  tauto_axis_split x_shape;
  float epsilon; /* added to a variance */
  bool last;     /* of equal elements, the last is found */
} tauto_reduction;

/* Says whether the result for a line is a line of the same length. */
static inline bool tauto_keeps_lines(tauto_reducer kind) { return kind >= TAUTO_SOFTMAX; }
/* Says whether the result for a line is an index. */
static inline bool tauto_finds(tauto_reducer kind) { return kind == TAUTO_FIND_LARGEST || kind == TAUTO_FIND_SMALLEST; }
/* Returns where in y the results begin for a slab and a column. */
static inline void *tauto_reduced_at(const tauto_reduction *r, void *y, int64_t slab, int64_t column) {
  int64_t at = slab * (tauto_keeps_lines(r->kind) ? r->x_shape.length : 1) * r->x_shape.inner + column;
  return tauto_finds(r->kind) ? (void *)((int64_t *)y + at) : (float *)y + at;
}

/* Reduces the lines of `outer` slabs and, within each, of `columns` neighbouring columns. x and y point to the first of
 * those lines and to its result. If a slab has fewer lines than the widest vector has lanes, `columns` must be all of
 * them. */
typedef void tauto_reduce_microkernel(const tauto_reduction *reduction, int64_t outer, int64_t columns, const float *x,
                                      void *y);

/* What a pooling makes of a window. */
typedef enum { TAUTO_POOL_MAX, TAUTO_POOL_MEAN, TAUTO_POOL_MEAN_WITH_PADDING } tauto_pool_kind;

/* A pooling between two channels-last images. */
typedef struct tauto_pooling {
  tauto_pool_kind kind;
  tauto_geometry geometry;
} tauto_pooling;

/* Computes `count` pixels of one row of the output, from the position `at` on. x points to the sample's first input,
 * and y to the first of those pixels. */
typedef void tauto_pool_microkernel(const tauto_pooling *pooling, const float *x, float *y, const int64_t *at,
                                    int64_t count);

#define TAUTO_EACH_REDUCE_MICROKERNEL(X) X(reduce) X(pool)
