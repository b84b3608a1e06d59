/* Class probabilities from those of pairs of classes, by the second method of Wu, Lin and Weng (2004). It looks for the
 * p with sum 1 that minimises p'Qp, where all elements of Qp are equal. */
#include "base/interrupt.h"
#include "ops/catalog/classical.h"
#include "ops/core/elements.h"
#include "ops/ops.h"

enum { MOST_SWEEPS = 100 };
static const double tolerance_for_all_classes = 0.005;

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  int64_t classes = ((const tauto_couple_pairs_attrs *)node->attrs)->classes;
  const tauto_type *x = &node->in[0]->type;
  TAUTO_VALID(x->rank == 2 && !tauto_dim_differs(x->dims[1], tauto_dim_of(classes * (classes - 1) / 2)),
              "%s does not hold the pairs of %lld classes", tauto_type_show(x).chars, (long long)classes);
  node->out[0]->type = *x;
  node->out[0]->type.dims[1] = tauto_dim_of(classes);
  return TAUTO_OK;
}

static void fill_matrix(const tauto_tensor *pairs, int64_t sample, int64_t n, double *q) {
  memset(q, 0, (size_t)(n * n) * sizeof *q);
  for (int64_t i = 0, at = sample * pairs->dims[1]; i < n; i++)
    for (int64_t j = i + 1; j < n; j++) {
      double wins = tauto_get_real(pairs, at++), loses = 1 - wins;
      q[i * n + i] += loses * loses;
      q[j * n + j] += wins * wins;
      q[i * n + j] = q[j * n + i] = -wins * loses;
    }
}

/* Fills in Qp, and returns p'Qp. */
static double multiply(const double *q, const double *p, int64_t n, double *product) {
  double form = 0;
  for (int64_t i = 0; i < n; i++) {
    product[i] = 0;
    for (int64_t j = 0; j < n; j++) product[i] += q[i * n + j] * p[j];
    form += p[i] * product[i];
  }
  return form;
}

static void minimise(const double *q, int64_t n, double *p, double *product) {
  for (int64_t i = 0; i < n; i++) p[i] = 1 / (double)n;
  for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
    double form = multiply(q, p, n, product);
    bool is_level = true;
    for (int64_t i = 0; i < n; i++) is_level &= fabs(product[i] - form) < tolerance_for_all_classes / (double)n;
    if (is_level) return;
    for (int64_t i = 0; i < n; i++) {
      double step = (form - product[i]) / q[i * n + i], total = 1 + step;
      p[i] += step;
      form = 0;
      for (int64_t j = 0; j < n; j++) {
        p[j] /= total;
        product[j] = (product[j] + step * q[i * n + j]) / total;
        form += p[j] * product[j];
      }
    }
  }
}

static tauto_status couple_pairs(const tauto_call *call) {
  int64_t n = call->out->dims[1];
  double *q = tauto_alloc((size_t)(n * (n + 2)), sizeof *q);
  TAUTO_NEED_MEMORY(q);
  double *p = q + n * n;
  for (int64_t sample = 0; sample < call->out->dims[0] && tauto_interrupt_check() == TAUTO_OK; sample++) {
    fill_matrix(call->in, sample, n, q);
    minimise(q, n, p, p + n);
    for (int64_t i = 0; i < n; i++) tauto_set_real(call->out, sample * n + i, p[i]);
  }
  tauto_free(q);
  return tauto_interrupt_check();
}

static double steps(const tauto_node *node) {
  return MOST_SWEEPS * (double)((const tauto_couple_pairs_attrs *)node->attrs)->classes;
}

const tauto_op tauto_op_couple_pairs = {
    .name = "CouplePairs",
    .least_inputs = 1,
    .most_inputs = 1,
    .dtypes = TAUTO_FLOATS,
    .numerics = TAUTO_NUMERIC_THRESHOLD,
    TAUTO_ATTRS(tauto_couple_pairs_attrs, TAUTO_INT(tauto_couple_pairs_attrs, classes, 2)),
    .infer = infer,
    .reference = couple_pairs,
    .steps = steps};
