/* For defining element-wise operators by C expressions over the operands x[0], x[1] and x[2]. */
#pragma once

#include "ops/core/elements.h"
#include "ops/core/reals.h"
#include "ops/core/widths.h"
#include "ops/ops.h"

/* Computes the output's elements from `to` on, given a line of each input. It has at most TAUTO_LONGEST_LINE. */
enum { TAUTO_LONGEST_LINE = 256 };
typedef void tauto_line_mapper(const tauto_call *call, const void *context, const tauto_line *from, int64_t to);
/* Calls `map` for lines that cover the output, over inputs that broadcast. */
void tauto_map_lines(const tauto_call *call, tauto_line_mapper *map, const void *context);

/* The reference that applies the record's `real` or `integer` to each element. */
tauto_status tauto_reference_elementwise(const tauto_call *call);
/* The same, for an operator whose attributes choose its function for integers. */
typedef tauto_wide_int tauto_integer_function(const tauto_wide_int *x);
tauto_status tauto_map_elements(const tauto_call *call, tauto_integer_function *integer);

/* The `sensible_range` of an operator that divides by its second input. */
bool tauto_range_of_divisors(const tauto_node *node, int position, tauto_whole_range *range);

/* The fields that all element-wise records have. */
#define TAUTO_ELEMENTWISE(op_name, inputs, classes, more_traits) \
  TAUTO_ELEMENTWISE_BY(tauto_reference_elementwise, op_name, inputs, classes, more_traits)
#define TAUTO_ELEMENTWISE_BY(evaluation, op_name, inputs, classes, more_traits)                                 \
  .name = (op_name), .least_inputs = (inputs), .most_inputs = (inputs), .dtypes = (classes),                    \
  .traits = TAUTO_OP_ELEMENTWISE | (more_traits), .operands = TAUTO_ALL_INPUTS, .infer = tauto_infer_broadcast, \
  .reference = (evaluation)

#define LINE_PARAMETERS (const double *const *lines, int64_t count, const void *attrs, double *restrict y)
#define LINE_FUNCTION(head, expression)                           \
  head LINE_PARAMETERS {                                          \
    for (int64_t k = 0; k < count; k++) {                         \
      const double x[] = {lines[0][k], lines[1][k], lines[2][k]}; \
      y[k] = (expression);                                        \
    }                                                             \
  }

/* These define NAME_real, NAME_integer and NAME_symbolic, for the fields of those names. */
#define REAL(name, expression) LINE_FUNCTION(static void name##_real, expression)
#define INTEGER(name, expression) \
  static tauto_wide_int name##_integer(const tauto_wide_int *x) { return expression; }
#define SYMBOLIC(name, expression) \
  static tauto_dim name##_symbolic(tauto_symbols *symbols, const tauto_dim *x, const void *attrs) { return expression; }
/* As REAL, for an expression so long that it is worth building for wider vectors too. */
#define LONG_REAL(name, expression)                             \
  LINE_FUNCTION(TAUTO_SPECIALIZED void name##_line, expression) \
  TAUTO_AT_ANY_WIDTH(name##_real, LINE_PARAMETERS, name##_line, (lines, count, attrs, y))
/* Defines decompose_NAME by an expression that builds nodes with `b` over the first operand x. */
#define DECOMPOSITION(name, expression)                                            \
  static tauto_value *decompose_##name(tauto_builder *b, const tauto_node *node) { \
    __attribute__((unused)) const void *attrs = node->attrs;                       \
    __attribute__((unused)) tauto_value *x = node->in[0];                          \
    return expression;                                                             \
  }

/* Defines a whole operator of one float. Further fields of its record may follow the expression. */
#define FUNCTION(name, op_name, expression, ...) \
  REAL(name, expression)                         \
  const tauto_op tauto_op_##name = {TAUTO_ELEMENTWISE(op_name, 1, TAUTO_FLOATS, 0), .real = name##_real, __VA_ARGS__}
