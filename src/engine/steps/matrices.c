#include "engine/steps/matrices.h"

tauto_stack tauto_stack_of(const tauto_node *matmul, int operand) {
  tauto_tensor x = tauto_shape_of(matmul->in[operand]), y = tauto_shape_of(matmul->out[0]);
  int rank = y.rank - (matmul->in[0]->type.rank > 1) - (matmul->in[1]->type.rank > 1);
  tauto_stack stack = {.source = {.value = matmul->in[operand], .view.rank = rank + 1},
                       .products = tauto_product(y.dims, rank),
                       .columns = x.rank == 1 && operand == 1 ? 1 : x.dims[x.rank - 1]};
  stack.rows = x.rank == 1 ? x.count / stack.columns : x.dims[x.rank - 2];
  tauto_view *view = &stack.source.view;
  memcpy(view->dims, y.dims, (size_t)rank * sizeof *y.dims);
  tauto_broadcast_strides(x.dims, (int)tauto_max(x.rank - 2, 0), rank, view->strides);
  view->dims[rank] = stack.rows * stack.columns;
  view->strides[rank] = 1;
  for (int axis = 0; axis < rank; axis++) view->strides[axis] *= view->dims[rank];
  tauto_view_simplify(view);
  return stack;
}

/* Leaves in `view` the first element of each matrix. */
static bool find_steps(const tauto_stack *stack, tauto_view *view, tauto_matrices *matrices) {
  *view = stack->source.view;
  if (!tauto_view_take_axis(view, stack->columns, &matrices->column_step) ||
      !tauto_view_take_axis(view, stack->rows, &matrices->row_step))
    return false;
  if (stack->columns == 1) matrices->column_step = 1;
  if (stack->rows == 1) matrices->row_step = 1;
  return matrices->column_step == 1 || matrices->row_step == 1;
}

void tauto_stack_look_back(const tauto_planner *planner, tauto_stack *stack) {
  tauto_view view;
  tauto_matrices matrices;
  for (tauto_stack earlier = *stack; tauto_look_further(planner, &earlier.source);)
    if (find_steps(&earlier, &view, &matrices)) *stack = earlier;
}

tauto_status tauto_stack_describe(tauto_planner *planner, const tauto_stack *stack, tauto_matrices *matrices) {
  int64_t *at = tauto_arena_alloc(planner->arena, (size_t)stack->products, sizeof *at);
  TAUTO_NEED_MEMORY(matrices->at = at);
  tauto_view view;
  find_steps(stack, &view, matrices);
  tauto_view_list(&view, at);
  return TAUTO_OK;
}
