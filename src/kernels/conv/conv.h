/* Direct convolution of every kind, on float32 images. It is a matrix product whose rows are the output's pixels and
 * whose terms are the taps and input channels, but that matrix is never written out.
 *
 * The output is cut into boxes. A task copies the input that its box needs into a padded window, unless the input will
 * do as it is, and multiplies the box by each of its panels in each phase. Pixels are counted on a grid: the output's
 * for an ordinary convolution, and one phase's for a transposed one. In the bfloat16 mode there is always a window,
 * which holds the rounded input. */
#pragma once

#include "kernels/conv/filter.h"
#include "kernels/conv/input.h"
#include "kernels/gemm/rounded.h"
#include "kernels/gemm/tasks.h"

/* How one spatial axis is cut and copied. */
typedef struct tauto_conv_axis {
  int64_t grid, extent, boxes; /* the pixels in all, the pixels in a box, and the boxes */
  int64_t in_stride, out_stride;
  int64_t lowest, highest; /* of the shifts from a pixel's own input position to those of its taps */
  /* A window holds either all of the input between its box's first and last tap, or, where that is less, a strip of
   * `extent` pixels for each kernel position. */
  bool strips;
  int64_t pixels;           /* of the window */
  const bool *reached;      /* in a sparse convolution: by any tap, for each of a box's outputs */
  int64_t step, input_step; /* in the window or input: between neighbours, and between two grid pixels' inputs */
} tauto_conv_axis;

/* The outputs of a transposed convolution that have the same taps. An ordinary convolution has one phase. */
typedef struct tauto_conv_phase {
  int64_t origin[TAUTO_SPATIAL]; /* the output position of grid pixel 0 */
  int64_t weights_at;            /* the offset of its matrix within a group's */
  tauto_taps taps[TAUTO_SPATIAL];
  int64_t shift[TAUTO_SPATIAL], spacing[TAUTO_SPATIAL]; /* of the first tap, and between the inputs of two taps */
  tauto_term_list terms; /* only their count, if the convolution is depthwise or skips padding */
} tauto_conv_phase;

/* A convolution at one size of input. */
typedef struct tauto_conv {
  /* The caller sets these. Both images may be channels-first or channels-last. */
  tauto_geometry geometry;
  const tauto_filter *filter;
  tauto_conv_parts parts;
  const tauto_prologue *prologue; /* or NULL */
  tauto_epilogue epilogue;        /* its bias and slopes are [group][rounded width] */
  /* A depthwise convolution may compute its input, from x, by this pointwise one. Otherwise it is NULL. */
  const tauto_filter *expansion;
  tauto_epilogue expansion_epilogue;
  /* A tensor that is only ever rounded may be stored so, in the first half of its memory. These say which parts are, a
   * bit for each, and with which microkernels the output is, if at all. */
  uint64_t rounded_parts;
  const tauto_rounding_microkernels *output_rounding;

  /* tauto_conv_plan sets the rest. */
  tauto_conv_axis axes[TAUTO_SPATIAL];
  tauto_conv_phase *phases;
  int64_t phase_count;
  tauto_term_list expansion_terms;
  bool windowed, staged;          /* the input is copied; the output is assembled channels-last and then moved */
  bool sparse;                    /* some outputs are reached by no tap */
  bool streamed;                  /* the staged output goes past the caches */
  bool skips_padding;             /* a box is taken region by region, each with the taps that are not padding there */
  bool planar;                    /* vectors hold pixels instead of output channels */
  int64_t window_channels, plane; /* a window has its channels last or, if `plane` is not 0, that far apart */
  int64_t natural_step[TAUTO_SPATIAL], natural_sample_step; /* of the output if it were channels-last */
  int64_t stage_step[TAUTO_SPATIAL];
  int64_t input_floats; /* from the input's first element to its last */
  int threads;
  tauto_panel_tasks tasks;
  int64_t sweep; /* the columns that a task computes at a time: a panel, or all that it has */
  /* These are bytes into each worker's scratch, which begins with the window. */
  size_t totals_at, stage_at, tables_at, expansion_at, terms_at, held_at, rounding_at, scratch_size;
} tauto_conv;

/* Says whether some outputs of a transposed convolution are just its bias. Such a convolution takes no residual. */
bool tauto_conv_is_sparse(const tauto_filter *filter);
/* Says whether a depthwise convolution had better compute the pointwise one before it box by box, overlaps and all. */
bool tauto_conv_expands(const tauto_conv *pointwise, const tauto_conv *depthwise);
/* Says whether a direct convolution can have the prologue, and is the faster for it. */
bool tauto_conv_takes_prologue(const tauto_conv *conv, const tauto_prologue *prologue);
/* Returns the share of its time that is left to a convolution with so much padding that it skips that, or else 1. */
double tauto_conv_relative_cost(const tauto_conv *conv);
/* Says whether a planned convolution could read a part that is stored rounded. That needs no new plan. */
bool tauto_conv_reads_rounded(const tauto_conv *conv, int part);
/* How a planned convolution could round its output. Only the second way needs no new plan. */
typedef enum { TAUTO_NEVER_ROUNDED, TAUTO_ROUNDED_AT_ONCE, TAUTO_ROUNDED_FROM_STAGE } tauto_output_rounding;
tauto_output_rounding tauto_conv_rounds_output(const tauto_conv *conv);
/* Cuts the convolution into tasks for so many threads, with tables in `arena`. It may simplify the geometry. */
tauto_status tauto_conv_plan(tauto_conv *conv, int threads, tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_conv_operands {
  const float *x[TAUTO_MOST_CPU_PARTS + TAUTO_PROLOGUE_INPUTS]; /* the parts' tensors, then the prologue's */
  const float *residual;                                        /* NULL, or channels-last and of the output's size */
  float *y;
  char *temporary; /* only Winograd's algorithm needs one */
  tauto_scratch scratch;
} tauto_conv_operands;

/* Computes a planned convolution. A channels-last output may be the residual itself. */
void tauto_conv_run(tauto_cpu cpu, const tauto_conv *conv, const tauto_conv_operands *operands);
