/* Steps for pooling, reductions and the softmaxes in float32. */
#include <limits.h>

#include "engine/steps/makers.h"
#include "passes/core/rule.h"

tauto_status tauto_step_pool(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if ((node->op != &tauto_op_max_pool && node->op != &tauto_op_average_pool) || !tauto_is_float32(node))
    return TAUTO_OK;
  tauto_pool_kind mean =
      ((const tauto_window *)node->attrs)->count_padding ? TAUTO_POOL_MEAN_WITH_PADDING : TAUTO_POOL_MEAN;
  tauto_pooling pooling = {.kind = node->op == &tauto_op_max_pool ? TAUTO_POOL_MAX : mean,
                           .geometry = tauto_window_geometry(node)};
  step->kernel_name = "pool";
  return tauto_step_add_call(planner, step,
                             (tauto_kernel_call){.kernel = TAUTO_KERNEL_POOL,
                                                 .pooling = TAUTO_KEEP(planner, pooling),
                                                 .x = tauto_buffer_of(step->in[0]),
                                                 .y = tauto_buffer_of(step->out[0])});
}

/* Returns the axes that the node works along, or none if there is no kernel for it. */
static unsigned describe_reduction(const tauto_node *node, tauto_reduction *r) {
  static const tauto_op *const reducers[] = {
      [TAUTO_SUM] = &tauto_op_reduce_sum,       [TAUTO_MEAN] = &tauto_op_reduce_mean,
      [TAUTO_LARGEST] = &tauto_op_reduce_max,   [TAUTO_SMALLEST] = &tauto_op_reduce_min,
      [TAUTO_FIND_LARGEST] = &tauto_op_arg_max, [TAUTO_FIND_SMALLEST] = &tauto_op_arg_min,
      [TAUTO_SOFTMAX] = &tauto_op_softmax,      [TAUTO_LOG_SOFTMAX] = &tauto_op_log_softmax};
  while (r->kind < TAUTO_COUNT(reducers) && reducers[r->kind] != node->op) r->kind++;
  if (r->kind == TAUTO_COUNT(reducers)) return 0;
  const tauto_type *x = &node->in[0]->type;
  if (tauto_finds(r->kind)) {
    const tauto_arg_attrs *attrs = node->attrs;
    int axis = tauto_axis_of(attrs->axis, x->rank);
    r->last = attrs->select_last_index;
    return x->dims[axis].constant <= INT32_MAX ? 1U << axis : 0; /* the reference finds the same */
  }
  if (tauto_keeps_lines(r->kind)) return 1U << tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, x->rank);
  unsigned mask = 0;
  tauto_reduced_axes(node, &mask);
  return mask;
}

/* Moves the axes of `mask` up to the last of them, and gives `x` its new sizes. */
static tauto_move gather_axes(tauto_tensor *x, unsigned mask, int last) {
  tauto_move move = {.size = sizeof(float)};
  tauto_loop_nest *loops = &move.loops;
  int64_t steps[TAUTO_MAX_RANK];
  tauto_dense_strides(x->dims, x->rank, steps);
  for (unsigned later = 0; later < 2; later++)
    for (int axis = 0; axis < x->rank; axis++) {
      if ((mask >> axis & 1 || axis > last) != later) continue;
      loops->dims[loops->rank] = x->dims[axis];
      loops->steps[0][loops->rank++] = steps[axis];
    }
  memcpy(x->dims, loops->dims, sizeof x->dims);
  tauto_dense_strides(x->dims, x->rank, loops->steps[1]);
  tauto_move_plan(&move);
  return move;
}

/* Returns what the value is the square of, if a sum that alone reads it can square that on the way, or else NULL. */
static tauto_value *root_of_square(const tauto_planner *planner, const tauto_value *value) {
  const tauto_node *node = value->producer;
  if (!node || !tauto_only_reader(value)) return NULL;
  bool squares =
      node->op == &tauto_op_mul ? node->in[0] == node->in[1] : tauto_describe_function(node).kind == TAUTO_FN_SQUARE;
  return squares && tauto_is_stored(planner, node->in[0]) ? node->in[0] : NULL;
}

static tauto_status add_reduction(tauto_planner *planner, tauto_step *step, tauto_reduction reduction, tauto_buffer x,
                                  tauto_buffer y) {
  return tauto_step_add_call(
      planner, step,
      (tauto_kernel_call){.kernel = TAUTO_KERNEL_REDUCE, .reduction = TAUTO_KEEP(planner, reduction), .x = x, .y = y});
}

/* Reduces the pieces of each line into the temporary, and leaves what remains to be done in the arguments. */
static tauto_status reduce_pieces(tauto_planner *planner, tauto_step *step, tauto_reduction *reduction,
                                  tauto_buffer *lines) {
  tauto_reduction first = *reduction;
  first.piece = TAUTO_PIECE;
  if (first.kind == TAUTO_MEAN) first.kind = TAUTO_SUM;
  tauto_buffer x = *lines;
  tauto_axis_split *rest = &reduction->x_shape;
  rest->length = tauto_ceil_div(rest->length, TAUTO_PIECE);
  reduction->squares = false;
  *lines = tauto_temporary_at(step->temporary_size);
  step->temporary_size += (size_t)(rest->outer * rest->length * rest->inner) * sizeof(float);
  return add_reduction(planner, step, first, x, *lines);
}

tauto_status tauto_step_reduce(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  enum { LONGEST_WHOLE_LINE = 2048 };
  tauto_reduction reduction = {.kind = TAUTO_SUM};
  unsigned mask = describe_reduction(node, &reduction);
  if (!mask || node->in[0]->type.dtype != TAUTO_FLOAT32) return TAUTO_OK;
  tauto_value *root = reduction.kind <= TAUTO_MEAN ? root_of_square(planner, node->in[0]) : NULL;
  if ((reduction.squares = root)) {
    step->in_count = 1;
    TAUTO_NEED_MEMORY(step->in = tauto_arena_copy(planner->arena, &root, 1, sizeof(tauto_value *)));
  }
  tauto_tensor x = tauto_shape_of(node->in[0]);
  tauto_buffer lines = tauto_buffer_of(step->in[0]);
  int end = (int)sizeof mask * CHAR_BIT - __builtin_clz(mask), first = end - __builtin_popcount(mask);
  if (mask != tauto_axes_between(first, end)) { /* a copy makes the axes neighbours */
    tauto_move move = gather_axes(&x, mask, end - 1);
    TAUTO_TRY(tauto_step_add_call(
        planner, step,
        (tauto_kernel_call){
            .kernel = TAUTO_KERNEL_MOVE, .move = TAUTO_KEEP(planner, move), .x = lines, .y = tauto_temporary_at(0)}));
    lines = tauto_temporary_at(0);
    step->temporary_size = tauto_tensor_bytes(&x);
  }
  reduction.x_shape = tauto_split_at(&x, first, end - 1);
  reduction.divisor = (float)reduction.x_shape.length;
  if (reduction.kind <= TAUTO_SMALLEST && reduction.x_shape.length > LONGEST_WHOLE_LINE)
    TAUTO_TRY(reduce_pieces(planner, step, &reduction, &lines));
  if (tauto_keeps_lines(reduction.kind)) step->reusable = node->in[0];
  step->kernel_name = "reduce";
  return add_reduction(planner, step, reduction, lines, tauto_buffer_of(node->out[0]));
}
