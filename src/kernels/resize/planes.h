/* Resizes the rows and then the columns of a stack of images in one sweep, so that what lies between the two passes
 * stays in the cache. The bits are those of two interpolations. A sum of several such results, as in a feature pyramid,
 * is made in one sweep too. */
#pragma once

#include "base/memory.h"
#include "kernels/core/cpu.h"

/* The most channels that a pixel may have, and the most for inputs of uint8. */
enum { TAUTO_WIDEST_PIXEL = 2048, TAUTO_NARROW_PIXEL = 7 };

/* One resized tensor. */
typedef struct tauto_plane_term {
  /* The caller sets these. */
  tauto_interpolation across, down; /* the second is along the axis before that of the first */
  bool copies[2];                   /* for each of the two: it only picks elements, by single weights of 1 */
  bool bytes;                       /* x is uint8 */

  /* tauto_plane_term_plan sets the rest, and makes the indices of `down` count the used rows. */
  const int64_t *used_rows;
  tauto_row_interpolation narrow; /* `across` in another form, if the pixels are narrow */
} tauto_plane_term;

/* Makes a term's tables in `arena`. */
tauto_status tauto_plane_term_plan(tauto_plane_term *term, tauto_arena *arena);
/* Says whether two terms cut outputs of one size into the same images, rows and pixels. */
bool tauto_plane_terms_match(const tauto_plane_term *a, const tauto_plane_term *b);

enum { TAUTO_MOST_PLANE_TERMS = 4 };

/* Some neighbouring rows of the output, and for each term those of its used rows that they read. */
typedef struct tauto_row_band {
  int64_t first, end, first_used[TAUTO_MOST_PLANE_TERMS], end_used[TAUTO_MOST_PLANE_TERMS];
} tauto_row_band;

/* y = function(addend + each term in turn). */
typedef struct tauto_plane_resize {
  /* The caller sets these. The terms are planned, and match. */
  tauto_plane_term terms[TAUTO_MOST_PLANE_TERMS];
  int count;
  tauto_function function;

  /* tauto_plane_resize_plan sets the rest. */
  const tauto_row_band *bands;
  int64_t band_count, strips, strip_width; /* a task is a band of a strip, whose width counts elements */
  size_t ring_at, scratch_size;            /* bytes into each worker's scratch, which begins with a band's rows */
} tauto_plane_resize;

/* Cuts the work into tasks, with tables in `arena`. */
tauto_status tauto_plane_resize_plan(tauto_plane_resize *resize, tauto_arena *arena);

/* The tensors of one run, and its working memory. */
typedef struct tauto_plane_operands {
  const void *x[TAUTO_MOST_PLANE_TERMS];
  const float *addend; /* NULL, or like y; it may be y itself */
  float *y;
  tauto_scratch scratch;
} tauto_plane_operands;

/* Resizes a tensor that is not empty. */
void tauto_plane_resize_run(tauto_cpu cpu, const tauto_plane_resize *resize, const tauto_plane_operands *operands);
