/* Pooling of channels-last images of levels. A reduction is a pooling whose window covers its axes. */
#pragma once

#include "kernels/core/cpu.h"
#include "kernels/micro/level_images.h"

/* A pooling at one size. The output's channels are dense, and so are the input's. */
typedef struct tauto_level_pooling {
  tauto_level_fold fold;
  tauto_dtype dtype;
  tauto_geometry geometry;
  /* For sums: says how to rescale one of so many taps, in a window that has `padded_taps` with its padding. */
  tauto_sum_rescaling (*rescaling)(const void *context, int64_t taps, int64_t padded_taps);
  const void *context;
  int64_t parts; /* tauto_level_pool_plan sets this */
} tauto_level_pooling;

/* Returns a bound on the taps of a window that meet the input. */
int64_t tauto_most_taps(const tauto_geometry *g);
/* Decides whether threads share the sums of a single window, and returns the bytes of working memory that this takes.
 */
size_t tauto_level_pool_plan(tauto_level_pooling *pooling, int threads);
/* Computes a pooling. One that was not planned needs no working memory. */
void tauto_level_pool_run(tauto_cpu cpu, const tauto_level_pooling *pooling, const uint8_t *x, uint8_t *y,
                          int32_t *temporary);
