/* The families of matrix products. */
#include <math.h>

#include "families.h"

static tauto_value *matrix_product(sample *s) {
  static const int64_t depths[] = {1, 7, 64, 255, 256, 257, 600};
  int64_t a[4], b[4], depth = ONE_OF(s, depths);
  int a_rank = (int)sample_pick(s, 1, 4), b_rank = chance(s, 2) ? 2 : (int)sample_pick(s, 1, 4);
  for (int axis = 0; axis < 2; axis++) {
    int64_t size = sample_pick(s, 1, 3);
    a[axis] = chance(s, 4) ? 1 : size;
    b[axis] = chance(s, 4) ? 1 : size;
  }
  a[2] = sample_pick(s, 1, 23);
  a[3] = b[2] = depth;
  b[3] = b_rank == 1 ? depth : ONE_OF(s, channel_counts);
  bool constant = chance(s, 2);
  s->batched = constant && b_rank <= 2 && a_rank > 1;
  tauto_value *x = sample_input(s, a_rank, a + 4 - a_rank);
  tauto_value *w = constant ? sample_weights(s, b_rank, b + 4 - b_rank, 1 / sqrt((double)depth))
                            : sample_input(s, b_rank, b + 4 - b_rank);
  tauto_value *y = EMIT(&s->builder, matmul, x, w);
  if (b_rank > 1 && chance(s, 2)) y = EMIT(&s->builder, add, y, sample_weights(s, 1, &b[3], 1));
  y = add_residual(s, y);
  return constant ? activate(s, y) : y;
}

/* Now and then the rows are not quite one-hot, or a weight is infinite. */
static tauto_value *random_lookup(sample *s) {
  tauto_builder *b = &s->builder;
  int64_t dims[] = {sample_pick(s, 1, 5), 0}, rows[] = {2, 0, 1};
  dims[1] = sample_pick(s, 1, 40);
  rows[1] = sample_pick(s, 1, 30);
  int64_t flaw = sample_pick(s, 0, 9);
  s->batched = true;
  tauto_value *index = sample_typed_input(s, TAUTO_INT64, 3, rows), *classes = tauto_const_range(b, dims[0]);
  tauto_value *weights = sample_weights(s, 2, dims, 1);
  if (b->status != TAUTO_OK) return NULL;
  if (flaw == 0) tauto_set_int(classes->constant, 0, -2);
  if (flaw == 1) tauto_set_real(weights->constant, 0, INFINITY);
  tauto_value *hot = chance(s, 2) ? EMIT(b, equal, index, classes) : EMIT(b, equal, classes, index);
  tauto_value *on = tauto_const_like(b, weights, flaw == 2 ? 2 : 1), *off = tauto_const_like(b, weights, flaw == 3);
  hot = flaw > 6 ? tauto_emit_cast(b, hot, TAUTO_FLOAT32) : EMIT(b, where, hot, on, off);
  return EMIT(b, matmul, hot, weights);
}

const family product_families[] = {{.name = "matrix product", .build = matrix_product, .count = 200},
                                   {.name = "one-hot product", .build = random_lookup, .count = 100, .kernel = "remap"},
                                   {0}};
