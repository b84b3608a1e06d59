/* Layer, RMS, instance and group normalisation in float32, with the scale, the bias and the activation that follow. */
#pragma once

#include "kernels/core/cpu.h"

/* How the elements of a scale or a bias are spread over a tensor. */
typedef struct tauto_factor_shape {
  int64_t count; /* of its elements; 0 if there is no such factor */
  bool along;    /* it has one for each element of a contiguous line; otherwise line i takes element i % count */
} tauto_factor_shape;

/* A normalisation at one size. Its lines are numbered slab by slab. */
typedef struct tauto_normalization {
  tauto_axis_split x_shape;
  int64_t piece; /* the most elements of a line whose mean and variance are found together */
  int64_t group; /* the neighbouring lines that share their statistics; it divides `inner` unless that is 1 */
  float epsilon;
  bool centred; /* otherwise the mean counts as 0 */
  tauto_factor_shape scale, bias;
  tauto_function function;
} tauto_normalization;

/* The tensors of a normalisation. y may be x. */
typedef struct tauto_normalization_operands {
  const float *x, *scale, *bias;
  float *y, *temporary;
} tauto_normalization_operands;

/* Returns the bytes that the temporary must have. */
size_t tauto_normalization_temporary_size(const tauto_normalization *normalization);
/* Normalises a tensor that is not empty. */
void tauto_normalization_run(tauto_cpu cpu, const tauto_normalization *normalization,
                             const tauto_normalization_operands *operands);
