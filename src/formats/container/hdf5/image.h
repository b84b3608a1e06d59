/* Lays out an HDF5 file of groups and arrays of floats, for a caller who writes it piece by piece.
 *
 * libhdf5 would copy every array into an image of its own, and may not be called from two threads. The little of the
 * format that is needed here holds no date, so the same arrays always give the same bytes. */
#pragma once

#include "base/memory.h"
#include "graph/tensor.h"

/* An array of float32 or float64, and its path from the root, such as "layers/dense/vars/0". */
typedef struct tauto_hdf5_dataset {
  const char *path;
  const tauto_tensor *tensor;
} tauto_hdf5_dataset;

/* The bytes of a file, in order. */
typedef struct tauto_hdf5_image {
  tauto_bytes *pieces;
  size_t piece_count;
} tauto_hdf5_image;

/* Makes the groups that the paths lead through. The pieces lie in the arena, or are the tensors' own memory. */
tauto_status tauto_hdf5_lay_out(const tauto_hdf5_dataset *datasets, size_t count, tauto_arena *arena,
                                tauto_hdf5_image *image);
