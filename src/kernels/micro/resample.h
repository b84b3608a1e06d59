/* The contracts of the float32 microkernels that read between the elements of a tensor. */
#pragma once

#include "kernels/micro/reduce.h"
#include "math/taps.h"

/* Resizes every line of a tensor to `length` elements. Each is a weighted sum over its own `taps` entries of `index`
 * and `weights`, or over those before the first negative index. */
typedef struct tauto_interpolation {
  tauto_axis_split x_shape;
  int64_t length, taps;
  const int64_t *index;
  const float *weights;
} tauto_interpolation;

/* Some positions of `columns` neighbouring lines of an interpolation. */
typedef struct tauto_interpolate_call {
  const tauto_interpolation *table; /* its shape is not used */
  int64_t first, count, columns;
  float zero;     /* what each sum starts from: with -0, a single weight of 1 keeps the sign of a zero */
  const float *x; /* the lines at the index `x_first` */
  int64_t x_first;
  const float *addend;    /* NULL, or like y, and added to the finished sums; it may be y itself */
  float *y;               /* the lines at the position `first` */
  int64_t x_step, y_step; /* between positions */
} tauto_interpolate_call;

/* Computes those positions. */
typedef void tauto_interpolate_microkernel(const tauto_interpolate_call *call);

/* The outputs of a row that are looked up together, and the rows that one call takes. */
enum { TAUTO_OUTPUT_GROUP = 16, TAUTO_ROWS_TOGETHER = 16 };

/* An interpolation along rows whose pixels are too narrow to fill a vector. A vector holds one element of several rows
 * instead, and the elements that the next outputs need lie in a ring of such vectors. */
typedef struct tauto_row_interpolation {
  int64_t x_length, taps; /* the first counts elements, of all channels */
  int64_t ring;           /* its vectors, which are a power of two; a vector of zeros follows them */
  /* For each group of outputs: the first element that it or a later one reads, rounded down to a whole group, and the
   * end of what it and the earlier ones read. */
  const int64_t *starts, *ends;
  /* These are [group][tap][output]. An element's slot is its place in the ring. An unused tap is -0 times the zeros. */
  const int32_t *slots;
  const float *weights;
} tauto_row_interpolation;

/* Some outputs of up to TAUTO_ROWS_TOGETHER rows. */
typedef struct tauto_interpolate_rows_call {
  const tauto_row_interpolation *table;
  int64_t rows, first, count; /* `first` begins a group */
  float zero;                 /* as above */
  bool bytes;                 /* the inputs are uint8 */
  const void *const *x;       /* the start of each row */
  float *ring;                /* aligned room for the ring and the zeros, in vectors of any width */
  float *y;                   /* the first row at the output `first` */
  int64_t y_step;             /* between rows */
} tauto_interpolate_rows_call;

/* Computes those outputs, rounded up to whole groups, with the bits that tauto_interpolate_microkernel would give. */
typedef void tauto_interpolate_rows_microkernel(const tauto_interpolate_rows_call *call);

/* Weighted sums of the pixels of one image, in all its channels. */
typedef struct tauto_blend_call {
  int64_t points, channels;
  const tauto_tap *taps;
  const int64_t *ends; /* for each point: where its taps end, and those of the next begin */
  double divisor;
  const float *x;
  int64_t pixel_step, channel_step;
  float *y; /* [channel][point] */
  int64_t y_step;
} tauto_blend_call;

/* Adds up each point's products in order from 0 and divides the sum, all in float64, and then rounds it. */
typedef void tauto_blend_microkernel(const tauto_blend_call *call);

#define TAUTO_EACH_RESAMPLE_MICROKERNEL(X) X(interpolate) X(interpolate_rows) X(blend)
