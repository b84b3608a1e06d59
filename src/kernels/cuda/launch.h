/* What the host tells a GPU kernel. Every pointer here is to the device's memory. C and CUDA both read this file. */
#pragma once

#include "kernels/conv/input.h"
#include "kernels/elementwise/expression.h"
#include "kernels/move/move.h"
#include "kernels/reduce/normalize.h"

/* The threads of a block. */
enum { TAUTO_GPU_THREADS = 256 };

/* One term of a sum: its input's distance from the row's own, along each axis and in its part. */
typedef struct tauto_gpu_term {
  int64_t offset;
  int shift[TAUTO_SPATIAL], part;
} tauto_gpu_term;

/* As a tauto_conv_phase, with its place in the list of all terms. */
typedef struct tauto_gpu_phase {
  int64_t first_term, terms, weights_at;
  int origin[TAUTO_SPATIAL];
} tauto_gpu_phase;

/* The image that a convolution reads, in parts whose steps are multiplied by their scales. */
typedef struct tauto_gpu_input {
  tauto_image image;
  const float *parts[TAUTO_MOST_PARTS];
  int64_t scales[TAUTO_MOST_PARTS];
} tauto_gpu_input;

/* The image that it writes, finished as by tauto_epilogue. Without a bias the sums are stored as they are. */
typedef struct tauto_gpu_output {
  tauto_image image;
  float *y;
  const float *bias, *slopes, *residual;
  int64_t residual_step[TAUTO_SPATIAL], residual_sample_step;
  float low, high;
  tauto_function function;
  int64_t bias_step; /* between groups */
} tauto_gpu_output;

/* Weights in the layout of tauto_packed_weights. A dense matrix is a single panel. */
typedef struct tauto_gpu_weights {
  const float *data;
  int64_t panel, rounded_width, group_step;
} tauto_gpu_weights;

/* An implicit matrix product for each group and phase. Its rows are the pixels of a grid over a batch of images. The
 * rows of a plain matrix are samples of one pixel. */
typedef struct tauto_gpu_gemm {
  tauto_gpu_input in;
  tauto_gpu_output out;
  tauto_gpu_weights weights;
  const tauto_gpu_term *terms;
  const tauto_gpu_phase *phases;
  int64_t phase_count, groups, width, multiplier, partial_terms;
  int64_t pixels; /* of the grid, in the whole batch */
  int grid[TAUTO_SPATIAL], in_stride[TAUTO_SPATIAL], out_stride[TAUTO_SPATIAL];
  int64_t group_input_step, group_output_step;
  const int64_t *group_input_at, *group_matrix; /* as `input_at` and `matrix_of` in tauto_gemm */
  const char *wanted;                           /* for each pixel of the output; NULL for all */
} tauto_gpu_gemm;

/* As a tauto_winograd_axis. */
typedef struct tauto_gpu_winograd_axis {
  const int64_t *firsts;
  const uint64_t *masks;
  int64_t elements, pitch, phases;
} tauto_gpu_winograd_axis;

/* The transformed inputs are [point][tile][term], the weights [point][term][column] and the sums [point][tile][column],
 * where the columns are [output phase][channel]. */
typedef struct tauto_gpu_winograd {
  tauto_gpu_input in;
  tauto_gpu_output out;
  tauto_gpu_weights weights;
  const tauto_gpu_term *channels; /* the part and offset of each */
  const tauto_gpu_phase *phases;
  const int64_t *tap_at;
  tauto_gpu_winograd_axis in_axes[TAUTO_SPATIAL], out_axes[TAUTO_SPATIAL];
  int64_t tiles_along[TAUTO_SPATIAL], tiles, terms, columns;
  int rank, taps;
  float *inputs, *transformed, *sums;
  const float *bounds; /* of each channel */
  float *levels;       /* the highest of each pixel of the input */
  char *uneven;        /* for each pixel of the output, whether its tile is */
} tauto_gpu_winograd;

/* An expression with its tensors. */
typedef struct tauto_gpu_expression {
  tauto_expression expression;
  char *tensors[TAUTO_MOST_REGISTERS]; /* NULL for a result that is not kept */
} tauto_gpu_expression;

/* The kernels with one input and one output. */
typedef struct tauto_gpu_unary {
  const void *x;
  void *y;
  int64_t unit; /* the bytes that a thread moves */
  union {
    tauto_pooling pooling;
    tauto_reduction reduction;
    tauto_normalization normalization; /* without a scale, a bias or a function */
    tauto_interpolation interpolation;
    tauto_move move;
    tauto_remap remap;
  };
} tauto_gpu_unary;

/* The kernels of the module. */
typedef enum {
  TAUTO_GPU_GEMM_LARGE, /* these four in the order of TAUTO_GPU_GEMM_SHAPES */
  TAUTO_GPU_GEMM_LOW,
  TAUTO_GPU_GEMM_NARROW,
  TAUTO_GPU_GEMM_THIN,
  TAUTO_GPU_DEPTHWISE,
  TAUTO_GPU_BIAS,
  TAUTO_GPU_WINOGRAD_WEIGHTS,
  TAUTO_GPU_WINOGRAD_LEVELS,
  TAUTO_GPU_WINOGRAD_JUDGE,
  TAUTO_GPU_WINOGRAD_INPUTS,
  TAUTO_GPU_WINOGRAD_OUTPUTS,
  TAUTO_GPU_EXPRESSION,
  TAUTO_GPU_POOL,
  TAUTO_GPU_REDUCE,
  TAUTO_GPU_NORMALIZE,
  TAUTO_GPU_INTERPOLATE,
  TAUTO_GPU_MOVE,
  TAUTO_GPU_REMAP
} tauto_gpu_kernel;

/* The rows and the columns that a block of threads computes. */
#define TAUTO_GPU_GEMM_SHAPES \
  {128, 64}, {32, 64}, {256, 16}, { 256, 4 }

/* One launch. The kernel says which member of the union it reads. */
typedef struct tauto_gpu_launch {
  tauto_gpu_kernel kernel;
  int64_t threads; /* that have work; whole blocks are launched */
  union {
    tauto_gpu_gemm gemm;
    tauto_gpu_winograd winograd;
    tauto_gpu_expression expression;
    tauto_gpu_unary unary;
  };
} tauto_gpu_launch;
