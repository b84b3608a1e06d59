/* Samples images at places that the data name, as weighted sums of their pixels. */
#pragma once

#include "kernels/core/cpu.h"

/* The most points and taps in one list, and the bytes of scratch that a worker needs for it. */
enum {
  TAUTO_LISTED_POINTS = 128,
  TAUTO_LISTED_TAPS = 8192,
  TAUTO_SAMPLING_SCRATCH = TAUTO_LISTED_POINTS * sizeof(int64_t) + TAUTO_LISTED_TAPS * sizeof(tauto_tap)
};

/* The taps of some neighbouring points of one set, as tauto_blend_call takes them. */
typedef struct tauto_tap_list {
  int64_t set, first, count; /* the lister lowers the count if the taps would not fit */
  tauto_tap *taps;
  int64_t *ends;
  /* The lister sets these. */
  int64_t image;
  double divisor;
} tauto_tap_list;

/* Sets of points, each of which samples all channels of one image. The output is [set][channel][point]. */
typedef struct tauto_sampling {
  int64_t sets, points, channels;
  int64_t image_step, pixel_step, channel_step; /* of the input */
  /* Fills in a list of at least one point. It is called on any thread. */
  void (*list)(const void *context, tauto_tap_list *list);
  const void *context;
} tauto_sampling;

/* Computes an output that is not empty. */
void tauto_sampling_run(tauto_cpu cpu, const tauto_sampling *sampling, const float *x, float *y, tauto_scratch scratch);
