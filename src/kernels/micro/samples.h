/* The contracts of the microkernels that quantise a sample over its own range. */
#pragma once

#include "math/sample_grid.h"

/* Returns the range of so many floats. */
typedef tauto_sample_range tauto_find_range_microkernel(const float *x, int64_t count);

/* Stores their levels on a grid: as floats, or else as unsigned bytes that count from the grid's lowest. */
typedef void tauto_put_on_grid_microkernel(const float *x, int64_t count, tauto_sample_grid grid, bool as_floats,
                                           void *levels);
