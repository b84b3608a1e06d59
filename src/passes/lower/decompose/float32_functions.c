#include "passes/lower/decompose/float32_functions.h"

#include "ops/ops.h"

static tauto_value *polynomial(tauto_builder *b, tauto_value *x, const double *factors, size_t count) {
  tauto_value *sum = tauto_const_like(b, x, factors[0]);
  for (size_t i = 1; i < count; i++) sum = EMIT_SCALAR(b, add, EMIT(b, mul, x, sum), factors[i]);
  return sum;
}

/* The ratio is a minimax fit of atanh(erf(x)) / x in x squared, with a relative error of 1.3e-8. It reaches up to 6,
 * beyond which erf is 1 even in float64. */
static tauto_value *error_function(tauto_builder *b, tauto_value *x) {
  static const double above[] = {2.62671827e-08, 1.4497603e-05, 0.000821472541, 0.0131340715,
                                 0.104382472,    0.476551039,   1.12837918};
  static const double below[] = {1.85268522e-06, 0.000259116371, 0.0065319344, 0.0625201287, 0.331252846, 1};
  tauto_value *square = EMIT_SCALAR(b, min, EMIT(b, mul, x, x), 36);
  tauto_value *ratio =
      EMIT(b, div, polynomial(b, square, above, TAUTO_COUNT(above)), polynomial(b, square, below, TAUTO_COUNT(below)));
  return EMIT(b, tanh, EMIT(b, mul, x, ratio));
}

/* log(1 + x). Where the sum would lose digits, it is the series of 2 atanh(x / (2 + x)). */
static tauto_value *log_of_one_plus(tauto_builder *b, tauto_value *x) {
  static const double series[] = {2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2};
  tauto_value *ratio = EMIT(b, div, x, EMIT_SCALAR(b, add, x, 2));
  tauto_value *small = EMIT(b, mul, ratio, polynomial(b, EMIT(b, mul, ratio, ratio), series, TAUTO_COUNT(series)));
  return EMIT(b, where, EMIT_SCALAR(b, less, EMIT(b, abs, x), 0.5), small, EMIT(b, log, EMIT_SCALAR(b, add, x, 1)));
}

/* Far out, Asinh and Acosh are both log(2x), and a square would overflow. */
static tauto_value *unless_far(tauto_builder *b, tauto_value *x, tauto_value *near) {
  const double far = 1e4, log_of_two = 0.6931471805599453;
  return EMIT(b, where, EMIT_SCALAR(b, greater, x, far), EMIT_SCALAR(b, add, EMIT(b, log, x), log_of_two), near);
}

tauto_value *tauto_decompose_float32_function(tauto_builder *b, const tauto_node *node, tauto_value **results) {
  tauto_value *x = node->in[0];
  if (node->op == &tauto_op_erf) return error_function(b, x);
  if (node->op == &tauto_op_acosh) {
    tauto_value *above = EMIT_SCALAR(b, sub, x, 1);
    tauto_value *root = EMIT(b, mul, EMIT(b, sqrt, above), EMIT(b, sqrt, EMIT_SCALAR(b, add, x, 1)));
    return unless_far(b, x, log_of_one_plus(b, EMIT(b, add, above, root)));
  }
  tauto_value *size = EMIT(b, abs, x), *y;
  if (node->op == &tauto_op_atanh) {
    y = EMIT(b, div, EMIT_SCALAR(b, mul, size, 2), tauto_emit_subtract_from(b, 1, size));
    y = EMIT_SCALAR(b, mul, log_of_one_plus(b, y), 0.5);
  } else {
    tauto_value *square = EMIT(b, mul, x, x), *root = EMIT(b, sqrt, EMIT_SCALAR(b, add, square, 1));
    y = unless_far(b, size, log_of_one_plus(b, EMIT(b, add, size, EMIT(b, div, square, EMIT_SCALAR(b, add, root, 1)))));
  }
  return EMIT(b, mul, y, EMIT(b, sign, x));
}
