/* The depthwise convolution of channels-last images of levels, in which each channel has a kernel of its own. */
#pragma once

#include "kernels/core/cpu.h"
#include "kernels/micro/level_images.h"

/* A filter for images of any size. */
typedef struct tauto_depthwise_filter {
  /* The caller sets these. */
  int64_t channels;
  int64_t kernel[TAUTO_SPATIAL], stride[TAUTO_SPATIAL], dilation[TAUTO_SPATIAL];
  /* Bytes give bytes or float32. int16 gives int16, and has the zero point 0. */
  tauto_dtype input, result;
  int32_t zero;     /* of the input */
  bool rounds_once; /* as in the microkernel's call */
  const tauto_depthwise_form *form;

  /* tauto_depthwise_lay_out sets these. */
  bool is_sheared; /* the kernel is one row, so a group is made of its neighbouring taps */
  int64_t sets, groups, taps;
  size_t block_bytes, bytes; /* of the packed weights */

  /* tauto_depthwise_pack sets these. */
  const char *weights;
  tauto_rescaling rescaling;
} tauto_depthwise_filter;

/* Works out the layout, or returns false if the kernel or its strides are too large. */
bool tauto_depthwise_lay_out(tauto_depthwise_filter *filter);
/* Packs [channel][tap] weights, from which their zero points are gone, with a bias and a rescaling for each channel.
 * The rule is not TAUTO_ROUND_FLOAT64. `to` is aligned to a cache line, and has room for the filter's bytes. */
void tauto_depthwise_pack(tauto_depthwise_filter *filter, const int16_t *weights, const int32_t *bias,
                          const tauto_rescaling *rescaling, char *to);

/* How the outputs along one axis are taken. Those that are `classes` apart read inputs that are `spacing` apart, and
 * counted in those, the stride and the dilation are smaller. */
typedef struct tauto_depthwise_lattice {
  int64_t classes, spacing, stride, dilation;
} tauto_depthwise_lattice;

/* A convolution at one size. */
typedef struct tauto_level_depthwise {
  /* The caller sets these. The input has as many channels as the output, and their steps count bytes. */
  const tauto_depthwise_filter *filter;
  tauto_geometry geometry;
  const uint8_t *table;    /* NULL, or what each resulting byte is replaced by */
  tauto_function function; /* of each resulting float */

  /* tauto_level_depthwise_plan sets the rest. A task has so many rows, columns and channels of one plane. */
  tauto_depthwise_lattice lattices[TAUTO_SPATIAL];
  int64_t rows, columns, channels;
  size_t scratch_size;
} tauto_level_depthwise;

/* Cuts the output into tasks. */
void tauto_level_depthwise_plan(tauto_level_depthwise *conv, int threads);
/* Computes a planned convolution. */
void tauto_level_depthwise_run(tauto_cpu cpu, const tauto_level_depthwise *conv, const uint8_t *x, uint8_t *y,
                               tauto_scratch scratch);
