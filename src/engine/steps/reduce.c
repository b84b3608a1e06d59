/* Steps for reductions and the softmaxes. */
#include <limits.h>

#include "engine/steps/makers.h"
#include "kernels/reduce/in_order.h"
#include "passes/core/rule.h"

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
  tauto_move move = {.size = (int64_t)tauto_dtype_size(x->dtype)};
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

/* Gives the step's first input as lines along the axes of `mask`. If those are not neighbours, it is copied first. */
static tauto_status find_lines(tauto_planner *planner, tauto_step *step, unsigned mask, tauto_buffer *lines,
                               tauto_axis_split *shape) {
  tauto_tensor x = tauto_shape_of(step->in[0]);
  *lines = tauto_buffer_of(step->in[0]);
  int end = (int)sizeof mask * CHAR_BIT - __builtin_clz(mask), first = end - __builtin_popcount(mask);
  if (mask != tauto_axes_between(first, end)) {
    tauto_move move = gather_axes(&x, mask, end - 1);
    TAUTO_TRY(tauto_step_add_call(
        planner, step,
        (tauto_kernel_call){
            .kernel = TAUTO_KERNEL_MOVE, .move = TAUTO_KEEP(planner, move), .x = *lines, .y = tauto_temporary_at(0)}));
    *lines = tauto_temporary_at(0);
    step->temporary_size = tauto_tensor_bytes(&x);
  }
  *shape = tauto_split_at(&x, first, end - 1);
  return TAUTO_OK;
}

/* ---- In the reference's order ---- */

typedef struct {
  tauto_ordered_reduction reduction;
  tauto_buffer lines;
} ordered_call;

static tauto_status run_in_order(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                 const tauto_frame *frame) {
  const ordered_call *call = arguments;
  tauto_ordered_reduction_run(cpu, &call->reduction, tauto_frame_buffer(frame, call->lines),
                              tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

static tauto_status reduce_in_order(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_op *op = node->op;
  unsigned mask = 0;
  if (!(op->traits & TAUTO_OP_REDUCES) || !tauto_reduced_axes(node, &mask) || !mask) return TAUTO_OK;
  ordered_call call = {.reduction = {.dtype = node->in[0]->type.dtype,
                                     .operation = op == &tauto_op_reduce_prod  ? TAUTO_MUL
                                                  : op == &tauto_op_reduce_max ? TAUTO_MAX
                                                  : op == &tauto_op_reduce_min ? TAUTO_MIN
                                                                               : TAUTO_ADD,
                                     .averages = op == &tauto_op_reduce_mean}};
  if (!tauto_can_reduce_in_order(call.reduction.dtype) ||
      (call.reduction.averages && call.reduction.dtype == TAUTO_INT64))
    return TAUTO_OK;
  TAUTO_TRY(find_lines(planner, step, mask, &call.lines, &call.reduction.x_shape));
  step->kernel_name = "reduce";
  return tauto_step_add_routine(planner, step, run_in_order, TAUTO_KEEP(planner, call));
}

/* ---- Long lines ---- */

/* Returns the ReduceMax of the same lines as a ReduceMin, or the other way round, if no step has computed it yet. */
static const tauto_node *find_other_extreme(const tauto_planner *planner, const tauto_node *node, unsigned mask) {
  const tauto_op *wanted = node->op == &tauto_op_reduce_min ? &tauto_op_reduce_max : &tauto_op_reduce_min;
  unsigned other_mask = 0;
  TAUTO_EACH_USE(use, node->in[0])
    if (use->node->op == wanted && !planner->done[use->node->out[0]->id] &&
        tauto_reduced_axes(use->node, &other_mask) && other_mask == mask)
      return use->node;
  return NULL;
}

/* Reduces the pieces of each line into the temporary, and then those results. One pass finds both ends of a range. */
static tauto_status reduce_in_pieces(tauto_planner *planner, tauto_step *step, unsigned mask, tauto_reduction whole,
                                     tauto_buffer lines) {
  tauto_reduction first = whole;
  first.piece = tauto_piece_of(whole.x_shape.length);
  whole.x_shape.length = tauto_ceil_div(whole.x_shape.length, first.piece);
  whole.squares = false;
  first.second = whole.x_shape.outer * whole.x_shape.length * whole.x_shape.inner;
  size_t start = step->temporary_size, bytes = (size_t)first.second * sizeof(float);
  const tauto_node *node = step->node;
  const tauto_node *other =
      whole.kind > TAUTO_MEAN && planner->backend->fuses_deeply ? find_other_extreme(planner, node, mask) : NULL;
  if (other) {
    tauto_value *ends[] = {(whole.kind == TAUTO_LARGEST ? node : other)->out[0],
                           (whole.kind == TAUTO_LARGEST ? other : node)->out[0]};
    tauto_step_fuse(planner, step, other);
    step->out_count = TAUTO_COUNT(ends);
    TAUTO_NEED_MEMORY(step->out = tauto_arena_copy(planner->arena, ends, TAUTO_COUNT(ends), sizeof(tauto_value *)));
    whole.kind = TAUTO_LARGEST;
  }
  first.kind = other ? TAUTO_LARGEST_AND_SMALLEST : whole.kind == TAUTO_MEAN ? TAUTO_SUM : whole.kind;
  step->temporary_size += (size_t)step->out_count * bytes;
  TAUTO_TRY(add_reduction(planner, step, first, lines, tauto_temporary_at(start)));
  TAUTO_TRY(add_reduction(planner, step, whole, tauto_temporary_at(start), tauto_buffer_of(step->out[0])));
  whole.kind = TAUTO_SMALLEST;
  return other ? add_reduction(planner, step, whole, tauto_temporary_at(start + bytes), tauto_buffer_of(step->out[1]))
               : TAUTO_OK;
}

tauto_status tauto_step_reduce(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  enum { LONGEST_WHOLE_LINE = 2048 };
  tauto_reduction reduction = {.kind = TAUTO_SUM};
  unsigned mask = describe_reduction(node, &reduction);
  if (!mask || node->in[0]->type.dtype != TAUTO_FLOAT32) return reduce_in_order(planner, node, step);
  tauto_value *root = reduction.kind <= TAUTO_MEAN ? root_of_square(planner, node->in[0]) : NULL;
  if ((reduction.squares = root)) {
    step->in_count = 1;
    TAUTO_NEED_MEMORY(step->in = tauto_arena_copy(planner->arena, &root, 1, sizeof(tauto_value *)));
  }
  tauto_buffer lines;
  TAUTO_TRY(find_lines(planner, step, mask, &lines, &reduction.x_shape));
  reduction.divisor = (float)reduction.x_shape.length;
  step->kernel_name = "reduce";
  int64_t length = reduction.x_shape.length; /* a line along several axes is most likely an image's */
  if (reduction.kind <= TAUTO_SMALLEST &&
      length > (__builtin_popcount(mask) > 1 ? tauto_piece_of(length) : LONGEST_WHOLE_LINE))
    return reduce_in_pieces(planner, step, mask, reduction, lines);
  if (tauto_keeps_lines(reduction.kind)) step->reusable = node->in[0];
  return add_reduction(planner, step, reduction, lines, tauto_buffer_of(node->out[0]));
}
