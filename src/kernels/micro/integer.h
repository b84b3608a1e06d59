/* The contracts of the microkernels behind the convolutions and matrix products of quantised tensors.
 *
 * One microkernel leaves sums in a buffer, and another finishes them. All sums wrap around in 32 bits, so a result is
 * right as long as it fits itself. Their order then changes nothing, and each processor may have its own algorithm. */
#pragma once

#include "kernels/micro/elementwise.h"
#include "kernels/micro/levels.h"
#include "kernels/micro/rescaling.h"
#include "tauto.h"

/* ---- Sums ---- */

/* So many columns are summed before they are finished. Every panel divides it. */
enum { TAUTO_INTEGER_SWEEP = 64 };

/* The rows of a left operand. The terms of each lie in runs of one length. Offsets count bytes. */
typedef struct tauto_integer_rows {
  const char *data;
  const int64_t *at, *run_at; /* for each row, and from there for each run */
  int64_t count, runs;
  int64_t run_length; /* in terms, which are whole groups */
} tauto_integer_rows;

/* Some rows times one panel. */
typedef struct tauto_integer_sums {
  tauto_integer_rows rows;
  const void *weights; /* [group of terms][column][term in the group] */
  int64_t width;       /* of the panel, in columns that are whole vectors */
  const void *ahead;   /* the `ahead_size` bytes that are needed next, to fetch meanwhile */
  int64_t ahead_size;
  int32_t *sums;
  int64_t step; /* between the rows of `sums` */
  bool resumes; /* it adds to what `sums` holds; only `sum_points` can */
} tauto_integer_sums;

/* Stores the sum of the products for each row and column. */
typedef void tauto_sum_products_microkernel(const tauto_integer_sums *call);

/* A matrix unit takes its rows in tiles of this many, which must be evenly spaced. It reads and writes two whole tiles
 * at a time, and at most so many terms. */
enum { TAUTO_UNIT_ROWS = 16, TAUTO_UNIT_TERMS = 64 };

/* Returns in what steps a matrix unit goes through a run. */
static inline int64_t tauto_unit_step(int64_t run_length) {
  int64_t step = TAUTO_UNIT_TERMS;
  while (run_length % step) step -= 4;
  return step;
}

/* One way to multiply levels by weights of signed bytes. */
typedef struct tauto_integer_microkernels {
  tauto_dtype input;    /* of the rows: uint8, int8 or int16 */
  int64_t group;        /* the terms that lie together in a panel: 2, 4 or 8 */
  int64_t lanes, panel; /* the columns in a vector, and in a full panel */
  double cost;          /* of a term, if one of `sum_points` costs 1 */
  tauto_sum_products_microkernel *sum;
  void (*release)(void); /* only a matrix unit has this, which ends a series of sums */
} tauto_integer_microkernels;

/* ---- Operands ---- */

/* Rows of `count` levels, and their steps in bytes. */
typedef struct tauto_level_reading {
  tauto_dtype from, to; /* bytes to bytes, bytes to int16, or int16 to int16 */
  int32_t shift;        /* is added to each byte */
  int64_t rows, count, x_step, y_step;
} tauto_level_reading;

/* Copies levels into the type that a product takes. */
typedef void tauto_read_levels_microkernel(const tauto_level_reading *reading, const char *x, char *y);

/* Some columns of a matrix of bytes. One of its steps is 1. */
typedef struct tauto_level_packing {
  int64_t terms, columns, term_step, column_step;
  int64_t group, width; /* of the panel */
  uint8_t flip;         /* these bits of each byte are inverted */
} tauto_level_packing;

/* Makes a panel of the columns. The terms that fill up the last group are 0, and other columns are left alone. */
typedef void tauto_pack_levels_microkernel(const tauto_level_packing *packing, const uint8_t *from, uint8_t *panel);

/* ---- Results ---- */

/* How sums become results. The lists have an element for each channel, and TAUTO_RESCALING_SLACK more. */
typedef struct tauto_integer_epilogue {
  tauto_dtype dtype;   /* of the results: levels of 8 or 16 bits, the int32 sums themselves, or float32 */
  const int32_t *bias; /* or NULL */
  tauto_rescaling rescaling;
  /* Levels of 8 bits may be added to a residual, and then looked up by their byte.
   */
  const tauto_level_sum *sum;
  bool residual_is_first; /* it is the sum's `a` */
  const uint8_t *table;
  /* Levels of 16 bits may have a bias of 48 bits instead. If the rounding is not in float64, the sum is then multiplied
   * by the mantissa, which has 15 bits, and rounded once with halves upwards. */
  const int64_t *wide_bias;
  /* A float is function(sum * (factor * scale) + shift + residual), whose factors are the rescaling's `singles`. */
  bool scales_in_turn;     /* it begins with sum * factor * scale instead */
  const float *shifts;     /* or NULL */
  tauto_function function; /* the kernel applies this one itself */
} tauto_integer_epilogue;

/* Neighbouring rows of sums whose results are evenly spaced. */
typedef struct tauto_row_span {
  int64_t row, count;
  int64_t at; /* the offset of the first one's results, in elements */
} tauto_row_span;

/* So many sums after the last row may be read. */
enum { TAUTO_SUMS_SLACK = 3 * TAUTO_INTEGER_SWEEP };

/* At most a sweep of columns of some rows of sums, which it may overwrite. */
typedef struct tauto_finishing {
  const tauto_integer_epilogue *epilogue;
  tauto_look_up_microkernel *look_up;
  const tauto_row_span *spans, *spans_end;
  int64_t channel, columns;
  int32_t *sums;
  int64_t sums_step;
  /* A sum is lessened by zero * totals[column] and, unless these are NULL, by row_terms[row] * column_terms[column]. */
  int32_t zero;
  const int32_t *totals, *row_terms, *column_terms;
  const float *scales; /* of floats, `scale_step` apart from row to row; or NULL for 1 */
  int64_t scale_step;
  const void *residual; /* NULL, or laid out as the output, which it may be */
  void *output;         /* at the first column */
  int64_t step;         /* between the results of a span's rows */
} tauto_finishing;

/* Stores the results. */
typedef void tauto_finish_sums_microkernel(const tauto_finishing *call);

/* ---- Winograd's F(4x4, 3x3) in integers ---- */

/* A tile has 6 by 6 inputs and as many points, and 4 by 4 outputs. */
enum { TAUTO_LEVEL_TILE = 4, TAUTO_LEVEL_SIDE = 6, TAUTO_LEVEL_POINTS = TAUTO_LEVEL_SIDE * TAUTO_LEVEL_SIDE };
/* The points fit in int16 if no weight is further from its zero point than the first of these. The sums come out 576
 * times too large, which costs 6 of their 32 bits, so a channel's weights must add up to less than the second. */
enum { TAUTO_LARGEST_TILE_WEIGHT = 227, TAUTO_TILE_WEIGHTS_BOUND = 1 << 18 };

/* As tauto_sum_products_microkernel, for rows and weights of int16, in groups of two. */
typedef tauto_sum_products_microkernel tauto_sum_points_microkernel;

/* A row of tiles in an image of signed bytes, which may be read up to a vector past its end. */
typedef struct tauto_level_tiles {
  int64_t tiles, channels;
  int64_t line_step;             /* in the image, whose pixels follow each other */
  int64_t point_step, tile_step; /* among the points; a tile has room for whole vectors */
} tauto_level_tiles;

/* Transforms the inputs of the tiles. */
typedef void tauto_transform_levels_microkernel(const tauto_level_tiles *tiles, const int8_t *image, int16_t *points);

/* The weights are transformed for two rows of points at a time: rows 0 and 5, 1 and 2, or 3 and 4. */
enum { TAUTO_LEVEL_SLABS = 3, TAUTO_SLAB_POINTS = 2 * TAUTO_LEVEL_SIDE };

/* Returns the number of a slab's point among all of them. */
static inline int tauto_slab_point(int slab, int point) {
  int row = point / TAUTO_LEVEL_SIDE;
  return (slab ? 2 * slab - 1 + row : 5 * row) * TAUTO_LEVEL_SIDE + point % TAUTO_LEVEL_SIDE;
}

/* Some columns of a panel with nine taps of `depth` terms, in groups of 2 or 4, and the next `terms` of each tap. */
typedef struct tauto_level_filter {
  const int8_t *weights;
  const int32_t *zeros; /* for each column, or NULL */
  int64_t depth, terms, group, panel_width;
  int64_t width, point_step; /* of the panels of points, of which there is one for each point of the slab */
} tauto_level_filter;

/* Makes one slab of points of the weights, less their zero points. */
typedef void tauto_transform_filter_microkernel(const tauto_level_filter *filter, int slab, int16_t *points);

/* Takes the points of a row of tiles to the sums of its four lines of pixels. A point and a pixel both have `width`
 * columns, and the tiles' points follow each other, as do the pixels of a line. */
typedef struct tauto_level_points {
  int64_t tiles, width, point_step;
  int64_t pixel_step, line_step; /* among the sums */
} tauto_level_points;

/* Stores the exact sums. */
typedef void tauto_transform_points_microkernel(const tauto_level_points *call, const int32_t *points, int32_t *sums);

/* clang-format off */
#define TAUTO_EACH_INTEGER_MICROKERNEL(X) \
  X(read_levels) X(pack_levels) X(finish_sums) \
  X(sum_points) X(transform_levels) X(transform_filter) X(transform_points)
/* clang-format on */
