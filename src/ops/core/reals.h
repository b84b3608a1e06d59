/* The float64 loops that the reference's heavy operators share. */
#pragma once

#include "ops/core/op.h"

/* `count` elements of a tensor, `step` apart. */
typedef struct tauto_line {
  int64_t first, step, count;
} tauto_line;

/* As tauto_get_real and tauto_set_real for each element of a line. */
void tauto_load_spaced(const tauto_tensor *tensor, int64_t first, int64_t step, int64_t count, double *to,
                       int64_t to_step);
void tauto_store_spaced(const tauto_tensor *tensor, int64_t first, int64_t step, int64_t count, const double *from);
/* These take the line apart, since a struct would travel through memory, and there wait for all earlier stores. */
static inline void tauto_load_reals(const tauto_tensor *tensor, tauto_line line, double *to, int64_t to_step) {
  tauto_load_spaced(tensor, line.first, line.step, line.count, to, to_step);
}
static inline void tauto_store_reals(const tauto_tensor *tensor, tauto_line line, const double *from) {
  tauto_store_spaced(tensor, line.first, line.step, line.count, from);
}
/* The line's elements side by side: in the tensor if they lie so there, or else loaded into `room`. */
static inline const double *tauto_view_reals(const tauto_tensor *tensor, tauto_line line, double *room) {
  if (tensor->dtype == TAUTO_FLOAT64 && line.step == 1) return (const double *)tensor->data + line.first;
  tauto_load_reals(tensor, line, room, 1);
  return room;
}
/* Another reference to the tensor if it has the type already, or else a converted copy. */
tauto_status tauto_tensor_convert(const tauto_tensor *tensor, tauto_dtype dtype, tauto_tensor *converted);

/* A block of sums that stays in registers. */
enum { TAUTO_SUM_ROWS = 6, TAUTO_SUM_COLUMNS = 16 };
typedef double tauto_sums[TAUTO_SUM_ROWS][TAUTO_SUM_COLUMNS];

/* sums[r][c] += rows[r][k * step] * panel[k * TAUTO_SUM_COLUMNS + c], for k from 0 up to `depth` and at least the first
 * `columns`. Each term is one fused multiply-add, so the bits are the same on every processor. */
typedef void tauto_sums_adder(tauto_sums sums, const double *const *rows, int64_t step, const double *panel,
                              int64_t depth, int64_t columns);
/* The fastest such function for this processor. */
tauto_sums_adder *tauto_sums_adder_for_cpu(void);

/* A product that is cut into tasks, each of which fills panels of its own from the second operand. */
typedef struct tauto_panels {
  tauto_tensor x; /* the first operand, in float64 */
  tauto_sums_adder *add;
  tauto_blob *memory;
  int64_t size;
  tauto_threads *threads; /* NULL for a product too small to share out */
} tauto_panels;

/* A worker has `count` panels of `depth` rows. Close the panels after a failure too. */
tauto_status tauto_panels_open(const tauto_call *call, int64_t depth, int64_t count, tauto_panels *panels);
void tauto_panels_close(tauto_panels *panels);
/* Fills `depth` rows of a panel. Column c is the tensor's line from firsts[c] on, whose elements are `step` apart.
 * The columns that are left over get zeros. */
void tauto_load_panel(const tauto_tensor *tensor, const int64_t *firsts, int64_t columns, int64_t step, int64_t depth,
                      double *panel);
/* The panels that belong to one worker thread. */
static inline double *tauto_panel_of(const tauto_panels *panels, int worker) {
  return (double *)tauto_blob_data(panels->memory) + worker * panels->size;
}
