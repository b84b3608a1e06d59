/* Finds the matrices of a MatMul's operands where they already lie. */
#pragma once

#include "engine/steps/views.h"
#include "kernels/gemm/weights.h"

/* An operand's matrices, one for each product. */
typedef struct tauto_stack {
  tauto_source source;
  int64_t products, rows, columns;
} tauto_stack;

/* Returns an operand of a MatMul, broadcast along the batch's axes. A vector counts as a row on the left, and as a
 * column on the right. */
tauto_stack tauto_stack_of(const tauto_node *matmul, int operand);
/* Moves the source back as far as its matrices have neighbouring elements along their rows or their columns. */
void tauto_stack_look_back(const tauto_planner *planner, tauto_stack *stack);
/* Says where the matrices lie in the source. */
tauto_status tauto_stack_describe(tauto_planner *planner, const tauto_stack *stack, tauto_matrices *matrices);
