/* Quantises each sample of a tensor over its own range, as TFLite's dynamic-range layers do. */
#pragma once

#include "kernels/core/cpu.h"

/* Samples that follow each other. None is empty. */
typedef struct tauto_samples {
  int64_t count, length;
  bool asymmetric, gives_floats;
} tauto_samples;

/* The tensors of one run, and its working memory. */
typedef struct tauto_sample_operands {
  const float *x;
  void *levels; /* bytes, or floats less their zero points */
  float *steps;
  uint8_t *zeros;
  void *temporary;
} tauto_sample_operands;

/* Returns the bytes of that working memory. */
size_t tauto_samples_temporary_size(const tauto_samples *samples);
/* Stores the levels, and each sample's step and zero point. */
void tauto_quantize_samples(tauto_cpu cpu, const tauto_samples *samples, const tauto_sample_operands *operands);

/* Returns the range of so many floats. */
tauto_sample_range tauto_find_sample_range(tauto_cpu cpu, const float *x, int64_t count);
