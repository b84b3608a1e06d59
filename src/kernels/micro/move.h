/* The contracts of the microkernels that move data. They keep every bit, and x never overlaps y. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sets y[row * y_step + column] to x[row * x_step + column]. */
typedef void tauto_copy_microkernel(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows,
                                    int64_t columns);

/* Sets y[row * y_step + column] to x[column * x_step + row]. */
typedef void tauto_transpose_microkernel(const float *x, int64_t x_step, float *y, int64_t y_step, int64_t rows,
                                         int64_t columns);

/* Copies `count` floats without bringing y into a cache. Other threads are sure to see a series of such copies only
 * after a call in which `last` is true. */
typedef void tauto_stream_microkernel(const float *x, float *y, int64_t count, bool last);

/* A matrix of elements of `size` bytes, and its steps in bytes through the source x and the target y. */
typedef struct tauto_strided_copy {
  int64_t size, rows, columns;
  int64_t x_row, x_column, y_row, y_column;
} tauto_strided_copy;

/* Copies a matrix of elements. A step of x may be zero or negative. */
typedef void tauto_move_microkernel(const tauto_strided_copy *copy, const char *x, char *y);

/* `count` elements of `size` bytes, each of which is named by its entry of `sources`. */
typedef struct tauto_picks {
  int64_t size, count;
  const int64_t *sources;
  int64_t run_first, run_end; /* the sources in this range, which may be empty, are consecutive */
} tauto_picks;

/* Sets element i of y to element sources[i] of x. */
typedef void tauto_pick_microkernel(const tauto_picks *picks, const char *x, char *y);

#define TAUTO_EACH_MOVE_MICROKERNEL(X) X(copy) X(transpose) X(stream) X(move) X(pick)
