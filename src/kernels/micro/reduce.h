/* The contracts of the float32 microkernels that combine several inputs in each output, without trained weights. */
#pragma once

#include "base/numbers.h"
#include "math/geometry.h"

/* A line is reduced in this many interleaved parts, whatever the width of a vector. */
enum { TAUTO_VIRTUAL_LANES = 16 };
/* A microkernel makes each of its passes over at most this many lines. */
enum { TAUTO_MOST_LINES = 64 };

/* Returns the length of the pieces that a line is cut into, so that each thread can take the pixels that it computed.
 */
static inline int64_t tauto_piece_of(int64_t length) {
  enum { SHORT = 128, LEAST_PIECES = 4, LONGEST_PIECE = 512 };
  return length <= SHORT ? length : tauto_min(tauto_ceil_div(length, LEAST_PIECES), LONGEST_PIECE);
}

/* Returns how many contiguous lines to make several passes over. They fit the first-level cache if four do. */
static inline int64_t tauto_lines_in_cache(int64_t length) {
  enum { FLOATS_IN_CACHE = 4096 };
  int64_t fitting = FLOATS_IN_CACHE / length;
  return fitting ? tauto_clamp(fitting - fitting % 4, 4, TAUTO_MOST_LINES) : 1;
}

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
  /* these two floats, of which the gain is 1 / sqrt(variance + epsilon), */
  TAUTO_LARGEST_AND_SMALLEST,
  TAUTO_MEAN_AND_VARIANCE,
  TAUTO_MEAN_AND_GAIN,
  /* these an int64, */
  TAUTO_FIND_LARGEST,
  TAUTO_FIND_SMALLEST,
  /* and these a line. */
  TAUTO_SOFTMAX,
  TAUTO_LOG_SOFTMAX
} tauto_reducer;

/* A reduction of every line of a tensor. */
typedef struct tauto_reduction {
  tauto_reducer kind;
  tauto_axis_split x_shape;
  int64_t piece;  /* if not 0, each piece of so many elements gets a result, as if it were a slab of its own */
  int64_t second; /* the floats from a line's first result to its second */
  float divisor;  /* of the sum in TAUTO_MEAN */
  float epsilon;
  bool squares; /* a sum or a mean is that of the squares, and a variance is taken around a mean of 0 */
  bool last;    /* of equal elements, the last is found */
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
 * them. The pieces are left to the caller. Lines that stay lines may be overwritten. */
typedef void tauto_reduce_microkernel(const tauto_reduction *reduction, int64_t outer, int64_t columns, const float *x,
                                      void *y);

/* Writes the softmax of each row. The rows are `step` floats apart in both x and y, which may be the same matrix. An
 * element that is 70 or more below its row's largest gives 0, and at the end of a row it changes no bit of the others.
 */
typedef void tauto_softmax_microkernel(const float *x, float *y, int64_t rows, int64_t length, int64_t step);

/* A number for each row of a matrix, or for each column. */
typedef struct tauto_norm_factor {
  const float *data;
  bool by_column;
} tauto_norm_factor;

/* The last pass of a normalisation, over a matrix whose rows are `step` floats apart. */
typedef struct tauto_standardization {
  int64_t rows, columns, step;
  const float *means, *gains;
  bool by_column; /* of the means and the gains */
  tauto_norm_factor scale, bias;
} tauto_standardization;

/* Sets y to (x - mean) * gain * scale + bias, with each operation rounded. y is laid out like x, and may be x. */
typedef void tauto_standardize_microkernel(const tauto_standardization *standardization, const float *x, float *y);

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

#define TAUTO_EACH_REDUCE_MICROKERNEL(X) X(reduce) X(softmax) X(standardize) X(pool)
