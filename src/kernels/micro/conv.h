/* The contracts of the float32 microkernels that only direct convolutions use. Offsets and steps count floats. */
#pragma once

#include "kernels/micro/gemm.h"
#include "math/geometry.h"

/* One spatial axis of some outputs of a depthwise convolution. */
typedef struct tauto_depthwise_axis {
  int64_t count, taps;
  /* Output i meets the position first + i * stride + tap * spacing, which is padding unless it is from 0 up to `size`.
   * The stride and the spacing are positive. */
  int64_t first, stride, spacing, size;
  int64_t input_step, tap_step; /* in the input: between those of two outputs, and between those of two taps */
  int64_t output_step, residual_step;
} tauto_depthwise_axis;

/* A box of outputs of a convolution in which each channel has an input of its own, or each group of a few channels has
 * as many. All images are channels-last. */
typedef struct tauto_depthwise_call {
  tauto_depthwise_axis axes[TAUTO_SPATIAL];
  int64_t columns;
  int64_t
      depth; /* the channels in a group, which divide half a vector's; above one, all terms must fit one partial sum */
  const float *input;
  int64_t corner;   /* the offset of the first output's first tap, which may be padding */
  int64_t readable; /* the floats at `input`; a vector may reach past the last column as long as it stays among them */
  const float *weights; /* whole panels that follow each other, as those of the matrix microkernels do */
  int64_t panel;
  tauto_panel_epilogue epilogue;
  const float *residual; /* NULL for none; it may be the output */
  float *output;
} tauto_depthwise_call;

/* Stores the finished sums, whose terms are the taps in row-major order, and within each the group's inputs. At a
 * depth of one it leaves out the taps on padding; otherwise it may multiply them as zeros. */
typedef void tauto_depthwise_microkernel(const tauto_depthwise_call *call);

/* A matrix whose rows are `step` floats apart, which may be 0. Without data, every element is the number. */
typedef struct tauto_affine_operand {
  const float *data;
  int64_t step;
  float number;
} tauto_affine_operand;

/* Matrices of one size, which is not empty. y may be x. */
typedef struct tauto_affine_call {
  int64_t rows, columns;
  const float *x;
  float *y;
  int64_t x_step, y_step;
  tauto_affine_operand scale, shift;
  float slope, low, high;
} tauto_affine_call;

/* Stores clamp(leak(x * scale + shift), low, high), with each operation rounded. A NaN need not be the canonical one.
 */
typedef void tauto_affine_microkernel(const tauto_affine_call *call);

#define TAUTO_EACH_CONV_MICROKERNEL(X) X(depthwise) X(affine)
