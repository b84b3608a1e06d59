/* Dense linear algebra in float64, with the same bits on every processor and for any number of threads. */
#pragma once

#include <stdint.h>

#include "base/os/threads.h"

/* A view whose element (r, c) is data[r * row_step + c * column_step]. */
typedef struct tauto_matrix {
  double *data;
  int64_t rows, columns, row_step, column_step;
} tauto_matrix;

/* A view of consecutive rows. */
static inline tauto_matrix tauto_matrix_of(double *data, int64_t rows, int64_t columns) {
  return (tauto_matrix){.data = data, .rows = rows, .columns = columns, .row_step = columns, .column_step = 1};
}
static inline tauto_matrix tauto_matrix_transposed(tauto_matrix m) {
  return (tauto_matrix){
      .data = m.data, .rows = m.columns, .columns = m.rows, .row_step = m.column_step, .column_step = m.row_step};
}

/* sum += a * b, and sum -= a * b. `threads` may be NULL. */
void tauto_matrix_add_product(tauto_threads *threads, tauto_matrix sum, tauto_matrix a, tauto_matrix b);
void tauto_matrix_subtract_product(tauto_threads *threads, tauto_matrix sum, tauto_matrix a, tauto_matrix b);
/* sum += a * a' in the upper triangle. The rest is left undefined. */
void tauto_matrix_add_square(tauto_threads *threads, tauto_matrix sum, tauto_matrix a);
/* Takes the upper triangle of a symmetric matrix of consecutive rows, and puts L' there and L below it, where L * L' is
 * that matrix. No square on the diagonal is less than `least_pivot`, which is positive. */
void tauto_matrix_factor(tauto_matrix m, double least_pivot);
