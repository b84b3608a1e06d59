/* Weights that are packed for the matrix microkernels. They do not depend on the size of the input. */
#pragma once

#include "kernels/core/cpu.h"

/* A stack of matrices of `terms` by `width`, as [matrix][panel][the microkernels' own order]. Every panel but a
 * matrix's last is full, and that one is rounded up to whole vectors with zeros. */
typedef struct tauto_packed_weights {
  const tauto_gemm_microkernels *microkernels; /* those that read them; their `dtype` is that of the elements */
  int64_t matrices, terms, width;
  int64_t panel;                 /* the columns in a full one */
  int64_t group;                 /* the terms in a group, if the microkernels round */
  tauto_low_bit_format low_bits; /* if it has bits, the layout is that of kernels/gemm/low_bits.h instead */

  /* tauto_packed_lay_out sets these three. */
  int64_t rounded_width, rounded_terms; /* the second is `terms`, and the zeros that fill the last group */
  size_t bytes;

  const void *data; /* NULL until someone has packed them */
} tauto_packed_weights;

/* Matrices as they lie in a tensor. At least one of the steps is 1. */
typedef struct tauto_matrices {
  const int64_t *at; /* the offset of each */
  int64_t row_step, column_step;
} tauto_matrices;

/* Works out the size. A `panel` of 0 becomes the one that the microkernels like best, and a `group` of 0 the largest.
 */
tauto_status tauto_packed_lay_out(tauto_packed_weights *packed);

/* Packs the panel that begins at `column`, of a matrix that has the steps of `layout`. */
void tauto_pack_panel(const tauto_packed_weights *packed, const void *matrix, const tauto_matrices *layout,
                      int64_t column, void *panel);
/* Packs all the matrices of a tensor into `packed->bytes` bytes at `to`. */
void tauto_pack_matrices(const tauto_packed_weights *packed, const void *tensor, const tauto_matrices *layout, void *to,
                         tauto_threads *threads);

/* Sets the padding of the panel that begins at `column` to zero. It lies at `panel` and has `terms` terms. */
void tauto_clear_padding(const tauto_packed_weights *packed, int64_t column, int64_t terms, void *panel);

/* Returns the number of panels in a matrix. */
static inline int64_t tauto_panel_count(const tauto_packed_weights *packed) {
  return (packed->width + packed->panel - 1) / packed->panel;
}

/* Returns the columns of the panel that begins at `column`. */
static inline int64_t tauto_panel_columns(const tauto_packed_weights *packed, int64_t column) {
  return packed->width - column < packed->panel ? packed->width - column : packed->panel;
}

/* Returns the same, rounded up to whole vectors. */
static inline int64_t tauto_panel_width(const tauto_packed_weights *packed, int64_t column) {
  return packed->rounded_width - column < packed->panel ? packed->rounded_width - column : packed->panel;
}

/* Returns the elements from one matrix to the next. */
static inline int64_t tauto_matrix_step(const tauto_packed_weights *packed) {
  return packed->rounded_terms * packed->rounded_width;
}

/* Returns the address of the element that lies `offset` elements into the weights. */
static inline const void *tauto_packed_at(const tauto_packed_weights *packed, int64_t offset) {
  return (const char *)packed->data + offset * packed->microkernels->weight_size;
}
