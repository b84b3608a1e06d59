/* Multiplies a block of rows by some columns of packed weights, and finishes the results. Every integer convolution and
 * matrix product is a loop around this. */
#pragma once

#include "kernels/integer/filter.h"
#include "kernels/integer/shares.h"

/* How levels reach a product: each has `shift` added, after which `zero` stands for 0. */
typedef struct tauto_level_form {
  tauto_dtype from, to;
  int32_t shift, zero;
} tauto_level_form;

/* Returns the microkernels that multiply levels of that type. */
static inline const tauto_integer_microkernels *tauto_integer_microkernels_for(const tauto_isa *isa, tauto_dtype x) {
  return x == TAUTO_INT16 ? isa->products_of_shorts : isa->products_of_bytes;
}
/* Returns how levels with a zero point become those of another type. Levels of int16 must have the zero point 0. */
tauto_level_form tauto_level_form_of(tauto_dtype from, tauto_dtype to, int32_t zero);
/* Returns the bytes of a level or a result. */
static inline int64_t tauto_level_size(tauto_dtype dtype) {
  return dtype == TAUTO_INT16 ? 2 : dtype == TAUTO_INT8 || dtype == TAUTO_UINT8 ? 1 : 4;
}

/* Where the results of a block's rows go. The rows form lines, along which the results are `step` elements apart. */
typedef struct tauto_integer_results {
  const tauto_integer_epilogue *epilogue;
  char *y;
  const char *residual; /* NULL, or laid out as y */
  int64_t channel;      /* of the matrix's first column, among those of y */
  const int64_t *line_at;
  int64_t line_length, step;
  const int32_t *row_zeros; /* NULL, or a further zero point for each row; the weights then have none */
  const float *scales;      /* as in tauto_finishing */
  int64_t scale_step;
} tauto_integer_results;

typedef struct tauto_integer_block {
  const tauto_isa *isa;
  const tauto_integer_microkernels *microkernels;
  const tauto_integer_matrix *matrix;
  tauto_columns columns;   /* the first is a multiple of a sweep, and so is the end unless it is the matrix's */
  tauto_integer_rows rows; /* whose table has room for a multiple of TAUTO_UNIT_ROWS */
  int64_t even_rows;       /* the rows are evenly spaced in stretches of this many */
  int32_t zero;            /* of the rows' levels */
  tauto_integer_results results;
  char *scratch;
} tauto_integer_block;

/* Returns the bytes of scratch for a block of at most so many rows and terms. */
size_t tauto_integer_block_scratch(const tauto_integer_microkernels *microkernels, int64_t rows, int64_t terms);
/* Computes a block. */
void tauto_multiply_block(const tauto_integer_block *block);

/* Finishes the sums of the `call`'s spans and of the columns from `first` on. This sets all of the call but those
 * spans, the sums, their step and their terms for rows. */
void tauto_finish_block(const tauto_integer_block *block, int64_t first, tauto_finishing *call);
/* Applies the epilogue's function to some columns of finished spans. */
void tauto_map_block(const tauto_integer_block *block, tauto_columns columns, const tauto_row_span *spans,
                     const tauto_row_span *spans_end);
