/* The contract of the microkernel that changes the rows of a product while they are still in the cache. */
#pragma once

#include "kernels/micro/elementwise.h"

/* One element-wise operation between float32 rows, which come first, and an operand. */
typedef struct tauto_adjustment {
  tauto_operation operation; /* from TAUTO_ADD to TAUTO_MIN, or TAUTO_WHERE */
  bool by_row;               /* the operand has one element for each row, and not one for each column as well */
  /* With TAUTO_WHERE the operand is boolean, and `filling` replaces the elements at which it equals `fills_where`. */
  bool fills_where;
  float filling;
} tauto_adjustment;

/* The rows to adjust, and their operand. */
typedef struct tauto_adjust_call {
  int64_t rows, columns;
  float *x;
  const void *operand;
  const int64_t *x_at, *operand_at; /* for each row; without the second, all rows have the same operand */
} tauto_adjust_call;

/* Adjusts the rows in place. */
typedef void tauto_adjust_microkernel(const tauto_adjustment *adjustment, const tauto_adjust_call *call);
