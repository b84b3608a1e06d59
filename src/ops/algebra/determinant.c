/* Det, by Gaussian elimination with partial pivoting. */
#include <math.h>

#include "base/interrupt.h"
#include "ops/core/elements.h"
#include "ops/ops.h"

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  TAUTO_VALID(x->rank >= 2 && !tauto_dim_differs(x->dims[x->rank - 1], x->dims[x->rank - 2]),
              "%s holds no square matrices", tauto_type_show(x).chars);
  node->out[0]->type = *x;
  node->out[0]->type.rank -= 2;
  return TAUTO_OK;
}

static void subtract_multiple(double *row, double factor, const double *other, int64_t count) {
  typedef double pair __attribute__((vector_size(2 * sizeof(double)), aligned(8), may_alias));
  _Pragma("GCC unroll 2") for (int64_t i = 0; i + 1 < count; i += 2) * (pair *)(row + i) -=
      factor * *(const pair *)(other + i);
  if (count % 2) row[count - 1] -= factor * other[count - 1];
}

static double eliminate(double *m, int64_t n) {
  double product = 1;
  for (int64_t k = 0; k < n && tauto_interrupt_check() == TAUTO_OK; k++) {
    int64_t pivot = k;
    for (int64_t row = k + 1; row < n; row++)
      if (fabs(m[row * n + k]) > fabs(m[pivot * n + k]) || isnan(m[row * n + k])) pivot = row;
    for (int64_t column = k; column < n; column++) {
      double other = m[k * n + column];
      m[k * n + column] = m[pivot * n + column];
      m[pivot * n + column] = other;
    }
    product *= pivot == k ? m[k * n + k] : -m[k * n + k];
    for (int64_t row = k + 1; row < n && m[k * n + k] != 0; row++)
      subtract_multiple(m + row * n + k + 1, m[row * n + k] / m[k * n + k], m + k * n + k + 1, n - k - 1);
  }
  return product;
}

static tauto_status det(const tauto_call *call) {
  int64_t n = call->in->dims[call->in->rank - 1];
  double *matrix = tauto_alloc((size_t)(n * n), sizeof *matrix);
  TAUTO_NEED_MEMORY(matrix);
  for (int64_t to = 0; to < call->out->count; to++) {
    for (int64_t i = 0; i < n * n; i++) matrix[i] = tauto_real_at(tauto_elements_of(call->in), to * n * n + i);
    tauto_set_real(call->out, to, eliminate(matrix, n));
  }
  tauto_free(matrix);
  return tauto_interrupt_check();
}

static double steps(const tauto_node *node) {
  const tauto_type *x = &node->in[0]->type;
  double n = x->rank >= 2 && tauto_dim_is_fixed(x->dims[x->rank - 1]) ? (double)x->dims[x->rank - 1].constant : 1;
  return n * n * n;
}

const tauto_op tauto_op_det = {.name = "Det",
                               .least_inputs = 1,
                               .most_inputs = 1,
                               .dtypes = TAUTO_FLOATS,
                               .infer = infer,
                               .reference = det,
                               .steps = steps};
