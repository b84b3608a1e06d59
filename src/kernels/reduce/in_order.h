/* The reductions that have no order of their own: products, and all those of other types than float32. They take each
 * line's elements in order, in float64 or in 64-bit integers, and so give the reference's bits. */
#pragma once

#include "kernels/core/cpu.h"

/* Such a reduction of every line of a tensor. */
typedef struct tauto_ordered_reduction {
  tauto_dtype dtype;
  tauto_operation operation; /* TAUTO_ADD, TAUTO_MUL, TAUTO_MAX or TAUTO_MIN */
  bool averages;             /* the sum is divided by the count; it must not overflow 64 bits */
  tauto_axis_split x_shape;
} tauto_ordered_reduction;

/* Says whether there are loops for a type. */
bool tauto_can_reduce_in_order(tauto_dtype dtype);
/* Reduces every line of a tensor that is not empty. */
void tauto_ordered_reduction_run(tauto_cpu cpu, const tauto_ordered_reduction *reduction, const void *x, void *y);
