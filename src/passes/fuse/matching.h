/* What the rules share that recognise an operator from its pieces. */
#pragma once

#include "passes/analysis/polynomial.h"
#include "passes/core/rule.h"

enum { TAUTO_MOST_ANCESTORS = 24 };

/* A value, and those that it is computed from by arithmetic alone; the nearest first. */
typedef struct tauto_ancestors {
  int count;
  tauto_value *at[TAUTO_MOST_ANCESTORS];
} tauto_ancestors;
tauto_ancestors tauto_ancestors_of(tauto_value *start);

/* Removes the term that has no factor but perhaps a constant tensor, as tauto_take_term does. */
static inline double tauto_take_constant(tauto_polynomial *p, tauto_value **constant) {
  return TAUTO_TAKE(p, constant, {NULL});
}
/* A factor of any term that comes from a node of that operator and is not `other`, or NULL. */
tauto_value *tauto_core_of(const tauto_polynomial *p, const tauto_op *op, const tauto_value *other);
/* Builds what a term was taken with: its constant, which may be NULL, times its number, in the type of `like`. */
tauto_value *tauto_emit_coefficient(tauto_builder *b, const tauto_value *like, tauto_value *constant, double factor);
/* Whether a constant, which may be NULL, broadcasts to `x` and varies only from `first_axis` on. */
bool tauto_broadcasts_into(const tauto_value *constant, const tauto_type *x, int first_axis);
/* Whether the opset that the rewrite's context points to, if any, has the operator. */
bool tauto_may_recognize(const tauto_rewrite *rewrite, const tauto_op *op);
/* The other operand of an Add or Mul by one number, which broadcasts to no further axes. */
tauto_value *tauto_beside_number(const tauto_value *y, const tauto_op *op, double *number);
/* The axes that `y` is such a reduction over, if it keeps them; otherwise none. */
unsigned tauto_kept_axes(const tauto_value *y, const tauto_op *reduction);
