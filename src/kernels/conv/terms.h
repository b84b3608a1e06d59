/* Where the terms of a convolution's sums lie, and which of them are padding. */
#pragma once

#include "kernels/conv/conv.h"

/* Returns the distance from the input position of grid pixel 0 to the one that a kernel position meets. */
int64_t tauto_conv_shift(const tauto_conv *conv, int axis, int64_t position);
/* Returns how many pixels into a window, or past the corner of the input that a box reads, that input lies. */
int64_t tauto_conv_tap_position(const tauto_conv *conv, int axis, int64_t position);
/* Estimates the time that an ordinary convolution takes if it skips its padding, as a share of its time otherwise. */
double tauto_conv_cost_of_regions(const tauto_geometry *geometry);

/* A box of a phase's pixels, and the taps that are not padding for any of them. */
typedef struct tauto_conv_region {
  int64_t pixels[TAUTO_SPATIAL];
  int64_t first_tap[TAUTO_SPATIAL], taps[TAUTO_SPATIAL];
} tauto_conv_region;

/* Fills in one axis of the region that begins at a grid pixel, and goes on for as long as the taps stay the same. */
void tauto_conv_find_region(const tauto_conv *conv, const tauto_conv_phase *phase, int axis, int64_t pixel,
                            tauto_conv_region *region);

/* The lengths of the two arrays of a list of terms. */
typedef struct tauto_term_room {
  size_t runs, starts;
} tauto_term_room;

/* Returns the room that the list of a phase with so many terms needs. */
tauto_term_room tauto_conv_term_room(const tauto_conv *conv, int64_t terms);
/* Lists the terms of a region's taps, and skips the phase's others. Returns the offset from which the runs count: that
 * of the first such tap if the convolution skips padding, and otherwise 0. */
int64_t tauto_conv_list_terms(const tauto_conv *conv, const tauto_conv_phase *phase, const tauto_conv_region *region,
                              tauto_term_run *runs, int64_t *starts);
