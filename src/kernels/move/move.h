/* Kernels that move elements of any size. An element here is some bytes that stay together, and sizes and steps count
 * bytes. No tensor is empty, and no element is both read and written. */
#pragma once

#include "kernels/core/cpu.h"
#include "kernels/core/loop_nest.h"

/* A strided copy of elements of `size` bytes. The loops' first operand is the source, and their second the target. */
typedef struct tauto_move {
  int64_t size;
  tauto_loop_nest loops;
} tauto_move;

/* Takes a move whose steps count elements. It turns them into bytes, and chooses larger elements and a good order. */
void tauto_move_plan(tauto_move *move);
/* Makes a planned copy. */
void tauto_move_run(tauto_cpu cpu, const tauto_move *move, const char *x, char *y);

/* A concatenation: each of the `rows` rows of y, of `total` bytes, is the same row of every part, one after another. */
typedef struct tauto_concat {
  int64_t rows, total;
  int parts;
  const int64_t *widths; /* of a row of each part, which may be zero */
} tauto_concat;

/* Joins the parts that `x` lists. */
void tauto_concat_run(tauto_cpu cpu, const tauto_concat *concat, const char *const *x, char *y);

/* A copy in which each position along each axis takes the one that a table names. */
typedef struct tauto_remap {
  int rank;
  int64_t size;                                        /* of an element, which is all that follows the last axis */
  int64_t dims[TAUTO_MAX_RANK], steps[TAUTO_MAX_RANK]; /* the output's sizes and the input's steps */
  const int64_t *sources[TAUTO_MAX_RANK];              /* but for the last axis, NULL for one that stays as it is */
  int64_t run_first, run_end; /* the last axis has consecutive sources in this range, which may be empty */
} tauto_remap;

/* Looks for such a range in the middle of the last axis, where a Pad has it. */
void tauto_remap_find_run(tauto_remap *remap);
/* Makes such a copy into a dense y. */
void tauto_remap_run(tauto_cpu cpu, const tauto_remap *remap, const char *x, char *y);
