/* Reading the arrays of a .npy or .npz file piece by piece, so that they need not fit in memory. */
#pragma once

#include "formats/container/zip.h"
#include "graph/tensor.h"

/* One array, whose elements are read in order. One that is in memory needs only its name and its tensor set. */
typedef struct tauto_array_stream {
  const char *name;   /* NULL for the array of a .npy */
  tauto_tensor whole; /* It has no data if the elements come from `entry`. */
  tauto_zip_entry_reader entry;
  size_t done; /* bytes */
} tauto_array_stream;

/* The arrays of one file. It starts zeroed, and is closed after a failure too. */
typedef struct tauto_array_streams {
  tauto_array_stream *items;
  size_t count;
  tauto_zip *zip;
  tauto_arena arena;
} tauto_array_streams;

/* `bytes` must outlive the streams. An array in Fortran's order or another byte order is read whole. */
tauto_status tauto_array_streams_open(tauto_bytes bytes, tauto_array_streams *streams);
void tauto_array_streams_close(tauto_array_streams *streams);
/* Fills a tensor of the array's element type with its next elements, of which there must be enough. */
tauto_status tauto_array_stream_read(tauto_array_stream *stream, const tauto_tensor *piece);
