/* Resizes the rows and then the columns of a stack of images in one sweep, so that what lies between the two passes
 * stays in the cache. The bits are those of two interpolations. */
#pragma once

#include "base/memory.h"
#include "kernels/core/cpu.h"

/* The most channels that a pixel may have, and the most for inputs of uint8. */
enum { TAUTO_WIDEST_PIXEL = 2048, TAUTO_NARROW_PIXEL = 7 };

/* Some neighbouring rows of the output, and those of the used rows of the input that they read. */
typedef struct tauto_row_band {
  int64_t first, end, first_used, end_used;
} tauto_row_band;

/* y = function(resized x + addend). */
typedef struct tauto_plane_resize {
  /* The caller sets these. */
  tauto_interpolation across, down; /* the second is along the axis before that of the first */
  bool copies[2];                   /* for each of the two: it only picks elements, by single weights of 1 */
  bool bytes;                       /* x is uint8 */
  tauto_function function;

  /* tauto_plane_resize_plan sets the rest, and makes the indices of `down` count the used rows. */
  const int64_t *used_rows;
  tauto_row_interpolation narrow; /* `across` in another form, if the pixels are narrow */
  const tauto_row_band *bands;
  int64_t band_count, strips, strip_width; /* a task is a band of a strip, whose width counts elements */
  size_t ring_at, scratch_size;            /* bytes into each worker's scratch, which begins with a band's rows */
} tauto_plane_resize;

/* Cuts the work into tasks, with tables in `arena`. */
tauto_status tauto_plane_resize_plan(tauto_plane_resize *resize, tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_plane_operands {
  const void *x;
  const float *addend; /* NULL, or like y; it may be y itself */
  float *y;
  tauto_scratch scratch;
} tauto_plane_operands;

/* Resizes a tensor that is not empty. */
void tauto_plane_resize_run(tauto_cpu cpu, const tauto_plane_resize *resize, const tauto_plane_operands *operands);
