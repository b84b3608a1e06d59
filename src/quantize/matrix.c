#include "quantize/matrix.h"

#include <math.h>

#include "ops/core/reals.h"

enum { PANEL_DEPTH = 128 };

typedef struct {
  tauto_matrix sum, a, b;
  double sign;
  bool upper; /* Only the upper triangle is needed. */
  tauto_sums_adder *add;
} product;

static void add_panel(const product *p, const double *panel, int64_t first_term, int64_t first_column) {
  int64_t depth = tauto_min(PANEL_DEPTH, p->b.rows - first_term);
  int64_t width = tauto_min(TAUTO_SUM_COLUMNS, p->b.columns - first_column);
  for (int64_t row = 0; row < (p->upper ? first_column + width : p->a.rows); row += TAUTO_SUM_ROWS) {
    const double *rows[TAUTO_SUM_ROWS];
    tauto_sums sums = {0};
    for (int r = 0; r < TAUTO_SUM_ROWS; r++)
      rows[r] = p->a.data + tauto_min(row + r, p->a.rows - 1) * p->a.row_step + first_term * p->a.column_step;
    p->add(sums, rows, p->a.column_step, panel, depth, width);
    for (int64_t r = 0; r < tauto_min(TAUTO_SUM_ROWS, p->a.rows - row); r++) {
      double *to = p->sum.data + (row + r) * p->sum.row_step + first_column * p->sum.column_step;
      for (int64_t c = 0; c < width; c++) to[c * p->sum.column_step] += p->sign * sums[r][c];
    }
  }
}

static void add_columns(const void *context, int64_t index, int worker) {
  const product *p = context;
  int64_t first = index * TAUTO_SUM_COLUMNS, width = tauto_min(TAUTO_SUM_COLUMNS, p->b.columns - first);
  _Alignas(TAUTO_CACHE_LINE) double panel[PANEL_DEPTH * TAUTO_SUM_COLUMNS];
  for (int64_t term = 0; term < p->b.rows; term += PANEL_DEPTH) {
    for (int64_t k = 0; k < tauto_min(PANEL_DEPTH, p->b.rows - term); k++) {
      const double *from = p->b.data + (term + k) * p->b.row_step + first * p->b.column_step;
      for (int64_t c = 0; c < TAUTO_SUM_COLUMNS; c++)
        panel[k * TAUTO_SUM_COLUMNS + c] = c < width ? from[c * p->b.column_step] : 0;
    }
    add_panel(p, panel, term, first);
  }
}

static void multiply(tauto_threads *threads, product p) {
  enum { WORTH_THREADS = 1 << 21 };
  p.add = tauto_sums_adder_for_cpu();
  tauto_parallel_for(p.a.rows * p.a.columns * p.b.columns >= WORTH_THREADS ? threads : NULL,
                     tauto_ceil_div(p.b.columns, TAUTO_SUM_COLUMNS), add_columns, &p);
}

void tauto_matrix_add_product(tauto_threads *threads, tauto_matrix sum, tauto_matrix a, tauto_matrix b) {
  multiply(threads, (product){.sum = sum, .a = a, .b = b, .sign = 1});
}

void tauto_matrix_subtract_product(tauto_threads *threads, tauto_matrix sum, tauto_matrix a, tauto_matrix b) {
  multiply(threads, (product){.sum = sum, .a = a, .b = b, .sign = -1});
}

void tauto_matrix_add_square(tauto_threads *threads, tauto_matrix sum, tauto_matrix a) {
  multiply(threads, (product){.sum = sum, .a = a, .b = tauto_matrix_transposed(a), .sign = 1, .upper = true});
}

void tauto_matrix_factor(tauto_matrix m, double least_pivot) {
  int64_t size = m.rows;
  for (int64_t j = 0; j < size; j++) {
    double *pivot_row = m.data + j * size, pivot = sqrt(fmax(pivot_row[j], least_pivot));
    pivot_row[j] = pivot;
    for (int64_t i = j + 1; i < size; i++) m.data[i * size + j] = pivot_row[i] /= pivot;
    for (int64_t i = j + 1; i < size; i++) {
      double *row = m.data + i * size, factor = pivot_row[i];
      for (int64_t k = i; k < size; k++) row[k] -= factor * pivot_row[k];
    }
  }
}
