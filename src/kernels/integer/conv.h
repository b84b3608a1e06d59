/* Convolutions of levels with constant weights. A dense layer is one whose pixels are the rows.
 *
 * The output is cut into boxes. A task copies the input of its box into a padded window, in the type that the
 * microkernels take, unless the input will do as it is. Pixels are counted on a grid: the output's for an ordinary
 * convolution, and one phase's for a transposed one. */
#pragma once

#include "kernels/conv/input.h"
#include "kernels/integer/block.h"

/* How one spatial axis is cut and copied. */
typedef struct tauto_integer_axis {
  int64_t grid, extent, boxes; /* the pixels in all, the pixels in a box, and the boxes */
  int64_t in_stride, out_stride;
  int64_t lowest, highest; /* of the shifts from a pixel's own input position to those of its taps */
  bool strips;    /* the window has `extent` pixels for each tap, instead of all from the first tap to the last */
  int64_t pixels; /* of the window */
  int64_t step, input_step; /* bytes in the window or input: between neighbours, and between two grid pixels' inputs */
} tauto_integer_axis;

/* The outputs that have the same taps. */
typedef struct tauto_integer_phase {
  int64_t origin[TAUTO_SPATIAL]; /* the output position of grid pixel 0 */
  tauto_integer_rows terms;      /* only the runs */
} tauto_integer_phase;

/* What a scale and a zero point that are found in each run belong to. */
typedef enum {
  TAUTO_RANGE_OF_TENSOR,
  TAUTO_RANGE_OF_SAMPLE,
  TAUTO_RANGE_OF_ROW /* only in a dense layer with one sample, whose weights have no zero points */
} tauto_range_owner;

/* How Winograd's algorithm computes a box. */
typedef struct tauto_integer_tiling {
  bool keeps_weights;                               /* a worker keeps its transformed weights from task to task */
  int64_t width;                                    /* the columns that are computed at a time */
  int64_t chunk;                                    /* likewise the tiles, which are whole rows of the box's */
  int64_t tile_step;                                /* among the inputs' points, in elements */
  int64_t input_step, weight_step, sum_step;        /* from one point to the next, likewise */
  size_t inputs_at, weights_at, points_at, sums_at; /* bytes into the scratch */
} tauto_integer_tiling;

/* A convolution at one size of input. */
typedef struct tauto_integer_conv {
  /* The caller sets these. Both images are channels-last, and the output is dense. */
  tauto_geometry geometry;
  const tauto_integer_filter *filter;
  tauto_conv_parts parts;
  tauto_dtype input;
  tauto_range_owner range_owner;
  tauto_integer_epilogue epilogue;

  /* tauto_integer_conv_plan sets the rest. */
  tauto_integer_axis axes[TAUTO_SPATIAL];
  tauto_integer_phase *phases;
  bool windowed, winograd;
  tauto_integer_tiling tiling;
  tauto_panel_tasks tasks;
  size_t window_at, tables_at, block_at, scratch_size; /* bytes into each worker's scratch */
} tauto_integer_conv;

/* Chooses the algorithm and cuts the convolution into tasks, with tables in `arena`. It may simplify the geometry. */
tauto_status tauto_integer_conv_plan(tauto_integer_conv *conv, const tauto_isa *isa, int threads, tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_integer_operands {
  const char *x[TAUTO_MOST_CPU_PARTS];
  const int32_t *zeros; /* of the input, one for each owner of a range */
  const float *scales;  /* likewise, by which float results are multiplied; or NULL */
  const char *residual; /* NULL, or laid out as y, which it may be */
  char *y;
  tauto_scratch scratch;
} tauto_integer_operands;

/* Computes a planned convolution. */
void tauto_integer_conv_run(tauto_cpu cpu, const tauto_integer_conv *conv, const tauto_integer_operands *operands);
