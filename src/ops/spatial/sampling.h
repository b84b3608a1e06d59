/* The taps of GridSample and RoiAlign, which their references and the engine's kernel both add up. The calls need no
 * data for the image or the output. */
#pragma once

#include "math/taps.h"
#include "ops/core/op.h"

/* Returns the most taps that a point of a GridSample has. */
int64_t tauto_grid_tap_count(const tauto_node *node);
/* Lists the taps of `count` points from `first` on, which count through the whole grid. Those of each point follow
 * those of the one before, and its entry of `ends` says where they end. A tap on zero padding is left out. */
void tauto_list_grid_taps(const tauto_call *call, int64_t first, int64_t count, tauto_tap *taps, int64_t *ends);

/* One axis of a region, cut into bins of so many samples each. */
typedef struct tauto_region_span {
  double start, bin;
  int64_t samples, size;
} tauto_region_span;

/* A region of a RoiAlign: its image in the batch, and its rows and columns. */
typedef struct tauto_region {
  int64_t image;
  tauto_region_span spans[2];
} tauto_region;

/* Reads and checks one of the call's regions. */
tauto_status tauto_region_of(const tauto_call *call, int64_t number, tauto_region *region);

/* The taps of a sample, and the most samples along a row of a bin that are listed at once. */
enum { TAUTO_CORNERS = 4, TAUTO_SAMPLES_IN_A_ROW = 32 };

/* Some samples of one bin. Each pair is for the rows and then the columns. */
typedef struct tauto_bin_samples {
  int64_t bin[2], first[2], end[2];
  bool marks_outside; /* a sample outside the image gets one tap at pixel -1, rather than none */
} tauto_bin_samples;

/* Lists the taps of those samples in row-major order, and returns their number. */
int64_t tauto_list_bin_taps(const tauto_region *region, const tauto_bin_samples *samples, tauto_tap *taps);
