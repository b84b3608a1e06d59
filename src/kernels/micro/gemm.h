/* The contracts of the microkernels behind every matrix product and direct convolution.
 *
 * A product has rows, columns and terms: output (row, column) is the sum over the terms of input (row, term) times
 * weight (term, column). The weights are packed in panels of neighbouring columns. The inputs are not packed: tables of
 * offsets say where they lie, so the rows may be those of a matrix or the windows of an image. Offsets and steps count
 * elements. */
#pragma once

#include <stdbool.h>

#include "tauto.h"

/* A sum is added up in partial sums of this many terms, as docs/internals/arithmetic.md lays down. */
enum { TAUTO_PARTIAL_TERMS = 256 };
/* In the bfloat16 mode it is added up in groups of at most this many terms, each a whole number of quads. */
enum { TAUTO_GROUP_TERMS = 32, TAUTO_TERM_QUAD = 4 };
/* The floats in a cache line, and the most columns that any panel has. */
enum { TAUTO_LINE_FLOATS = 16, TAUTO_WIDEST_PANEL = 64 };

/* Consecutive terms whose inputs lie side by side, from `offset` past a row's own position on. */
typedef struct tauto_term_run {
  int64_t offset, length;
  int64_t skipped; /* the terms before it that are left out, as their inputs are zeros; only for `dense`, unless
                      scattered */
} tauto_term_run;

/* How a microkernel finishes the sums of one panel: it stores clamp(leak(sum + bias + residual), low, high). */
typedef struct tauto_panel_epilogue {
  const float *bias;   /* for each column, rounded up to whole vectors, and without -0 */
  const float *slopes; /* likewise, the factors of what is below zero; or NULL */
  float low, high;
} tauto_panel_epilogue;

/* Some lines of memory, which are all alike and evenly spaced. The sizes are in bytes. */
typedef struct tauto_memory_lines {
  const char *first;
  int64_t count, size, step;
} tauto_memory_lines;

/* Memory that a later task will read. Microkernels that round fetch it meanwhile, and use up the list as they go. */
typedef struct tauto_fetch_list {
  const char *at, *end; /* what is left of the current line */
  tauto_memory_lines *next, *last;
  int64_t pace; /* the cache lines to fetch for every TAUTO_PACE_UNIT rows times groups */
} tauto_fetch_list;
enum { TAUTO_PACE_UNIT = 256 };

/* One partial sum, for many rows and the columns of one panel. */
typedef struct tauto_gemm_call {
  int64_t rows, columns, terms;
  const void *input;
  const int64_t *input_at;               /* for each row */
  const tauto_term_run *runs, *runs_end; /* the `terms` terms, in order */
  bool scattered;                        /* all runs have length one */
  const void *weights;                   /* those terms' part of the panel */
  const void *ahead;                     /* the `ahead_size` weights that come next, to fetch meanwhile */
  int64_t ahead_size;
  /* Only microkernels that round use these. The list may be NULL. */
  int64_t group, row_step;
  tauto_fetch_list *wanted;

  bool first, last; /* among the partial sums */
  void *totals;     /* [row][columns, rounded] of 32 bits, which each partial sum but the last leaves for the next */

  /* Only the last partial sum uses the rest. */
  tauto_panel_epilogue epilogue;
  bool fetches_outputs; /* a hint that the outputs and the residual are in no cache */
  bool rounds_outputs;  /* they are stored as `round` would, in whole quads; `output_at` then counts pairs */
  const void *residual; /* NULL for none; it may be the output */
  void *output;
  const int64_t *residual_at, *output_at; /* for each row */
} tauto_gemm_call;

/* Adds up the call's terms in order from zero, and adds that to the totals unless it is the first partial sum. It then
 * stores the totals or, after the last, exactly `columns` finished outputs for each row. */
typedef void tauto_gemm_microkernel(const tauto_gemm_call *call);

/* So many rows of a product spend their time on reading the weights. */
enum { TAUTO_FEW_ROWS = 4 };

/* How weights lie that nobody has packed. One of the steps is 1. */
typedef struct tauto_unpacked_weights {
  int64_t term_step, column_step;
  float factor; /* each weight is multiplied by this, and rounded */
} tauto_unpacked_weights;

/* Computes and finishes the whole sums of a few rows, whose `terms` inputs lie side by side. The call's `weights` are
 * the first of its columns. It uses no runs and no totals. */
typedef void tauto_unpacked_microkernel(const tauto_gemm_call *call, const tauto_unpacked_weights *weights);

/* Returns the distance between the columns of a planar microkernel's totals. */
static inline int64_t tauto_planar_step(int64_t rows) { return (rows / TAUTO_LINE_FLOATS + 3) * TAUTO_LINE_FLOATS; }

/* Some terms of one panel, as they lie in a model and where they go. */
typedef struct tauto_pack_call {
  const void *from;
  int64_t rows, columns, row_step, column_step; /* of `from` */
  void *panel;
  int64_t first_term, term_step; /* row i becomes the term first_term + i * term_step */
} tauto_pack_call;

/* Puts weights into the order that the other microkernels of their type read. It leaves alone the columns that round
 * the panel up to whole vectors. */
typedef void tauto_pack_microkernel(const tauto_pack_call *call);

/* Turns `count` packed weights, a whole number of vectors, into floats. */
typedef void tauto_widen_microkernel(const void *weights, float *to, int64_t count);

/* Rows of floats, and where their rounded copies go. */
typedef struct tauto_round_call {
  const float *from;
  void *to;
  int64_t rows, columns, from_step, to_step;
  int64_t room; /* zeros fill each row up to this many elements, which are whole quads */
} tauto_round_call;

/* Rounds inputs to bfloat16, in the form that the other microkernels of its table read. */
typedef void tauto_round_microkernel(const tauto_round_call *call);

/* What the microkernels of the bfloat16 mode have besides. Their `pack` takes floats, whole quads at a time but for the
 * last, and fills the rest of that quad and of each row with zeros.
 *
 * Their `dense` reads inputs that `round` has stored. Each run is one group, which takes `group` terms of the panel. If
 * the run is shorter, the rest of both operands is zeros. The totals go on from one partial sum to the next, so it
 * changes no bit where those end. */
typedef struct tauto_rounding_microkernels {
  int64_t size;    /* the bytes of a rounded input */
  int64_t partial; /* the most terms that a partial sum should have */
  /* `dense` works on so many rows at once, which are the call's `row_step` apart. It may read that many from any of the
   * call's rows on, and needs totals for each stretch of such rows to be rounded up to a multiple. */
  int64_t rows;
  tauto_round_microkernel *round;
  /* The same for up to a quad of columns, which lie in planes that are `from_step` apart. Each row becomes one quad. It
   * is NULL, and `dense` cannot round its outputs, unless a rounded input has 16 bits. */
  tauto_round_microkernel *round_planes;
  /* Unless these are NULL, a thread calls `dense` only between them. */
  void (*begin)(int64_t group);
  void (*end)(void);
} tauto_rounding_microkernels;

/* The microkernels for one element type of weights. They share the layout of a panel, so they are chosen together. */
typedef struct tauto_gemm_microkernels {
  tauto_dtype dtype;                            /* of the packed weights */
  int64_t weight_size, input_size, output_size; /* the bytes of an element */
  int64_t lanes, panel;                         /* the columns in a vector, and in a full panel */
  tauto_pack_microkernel *pack;
  tauto_widen_microkernel *widen; /* NULL unless the weights are narrow floats */
  tauto_gemm_microkernel *dense;
  tauto_unpacked_microkernel *unpacked; /* it may be NULL */
  /* For at most half a vector of columns. The rows lie side by side at `input`, which it may read for
   * tauto_planar_step(rows) rows, and its runs have length one. It uses no table of offsets and no residual, and leaves
   * its outputs in `totals`, as [column][tauto_planar_step(rows)]. */
  tauto_gemm_microkernel *planar;
  /* These read the same panels. NULL forbids Winograd's algorithm. */
  const struct tauto_winograd_microkernels *winograd;
  const tauto_rounding_microkernels *rounding; /* NULL unless they round both operands to bfloat16 */
} tauto_gemm_microkernels;

/* Returns the bytes of a weight before it is packed. */
static inline int64_t tauto_unpacked_size(const tauto_gemm_microkernels *microkernels) {
  return microkernels->rounding ? (int64_t)sizeof(float) : microkernels->weight_size;
}
