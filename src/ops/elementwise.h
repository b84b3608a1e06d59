/* For defining element-wise operators by their formulas, over the operands x[0], x[1] and x[2]. */
#pragma once

#include "ops/ops.h"

tauto_status tauto_reference_elementwise(const tauto_call *call);

#define TAUTO_ELEMENTWISE(op_name, inputs, classes, more_traits)                                                \
  .name = (op_name), .least_inputs = (inputs), .most_inputs = (inputs), .dtypes = (classes),                    \
  .traits = TAUTO_OP_ELEMENTWISE | (more_traits), .operands = TAUTO_ALL_INPUTS, .infer = tauto_infer_broadcast, \
  .reference = tauto_reference_elementwise

#define REAL(name, formula) \
  static double name##_real(const double *x, const void *attrs) { return formula; }
#define INTEGER(name, formula) \
  static tauto_wide_int name##_integer(const tauto_wide_int *x) { return formula; }
#define SYMBOLIC(name, formula) \
  static tauto_dim name##_symbolic(tauto_symbols *symbols, const tauto_dim *x, const void *attrs) { return formula; }
