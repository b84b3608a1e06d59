#include "engine/steps/copies.h"

int64_t tauto_element_size(const tauto_node *node) {
  const tauto_type *type = &node->out[0]->type;
  return type->containers ? 0 : (int64_t)tauto_dtype_size(type->dtype);
}

static tauto_status add_move(tauto_planner *planner, tauto_step *step, tauto_copy copy) {
  const tauto_view *view = copy.view;
  if (tauto_product(view->dims, view->rank) == 0) return TAUTO_OK;
  tauto_move move = {.size = copy.size, .loops = {.rank = view->rank}};
  memcpy(move.loops.dims, view->dims, sizeof view->dims);
  memcpy(move.loops.steps[0], view->strides, sizeof view->strides);
  if (copy.target_steps)
    memcpy(move.loops.steps[1], copy.target_steps, (size_t)view->rank * sizeof *copy.target_steps);
  else
    tauto_dense_strides(view->dims, view->rank, move.loops.steps[1]);
  tauto_move_plan(&move);
  copy.source.offset += view->offset * copy.size;
  return tauto_step_add_call(
      planner, step,
      (tauto_kernel_call){
          .kernel = TAUTO_KERNEL_MOVE, .move = TAUTO_KEEP(planner, move), .x = copy.source, .y = copy.target});
}

/* Returns the innermost axis that repeats a long block which is made of short pieces, or -1. */
static int find_repeated_block(const tauto_view *view, int64_t size) {
  enum { LONG_BLOCK = 2048, SHORT_PIECE = 2 * TAUTO_CACHE_LINE };
  int64_t block = view->rank ? size * view->dims[view->rank - 1] : 0;
  if (block >= SHORT_PIECE) return -1;
  for (int axis = view->rank - 2; axis >= 0; block *= view->dims[axis--])
    if (view->strides[axis] == 0 && view->dims[axis] > 1 && block >= LONG_BLOCK) return axis;
  return -1;
}

/* Such a block is put together once, and then copied within the target, if that is small enough to be cached. */
tauto_status tauto_step_add_copy(tauto_planner *planner, tauto_step *step, tauto_copy copy) {
  tauto_view view = *copy.view;
  enum { LARGEST_TARGET = 4 << 20 };
  bool cached = !copy.target_steps && tauto_product(view.dims, view.rank) * copy.size <= LARGEST_TARGET;
  int axis = !cached ? -1 : find_repeated_block(&view, copy.size);
  if (axis < 0) return add_move(planner, step, copy);
  int64_t steps[TAUTO_MOST_AXES], repeats = view.dims[axis];
  tauto_dense_strides(view.dims, view.rank, steps);
  copy.view = &view;
  copy.target_steps = steps;
  view.dims[axis] = 1;
  TAUTO_TRY(add_move(planner, step, copy));
  memcpy(view.strides, steps, (size_t)view.rank * sizeof *steps);
  view.offset = view.strides[axis] = 0;
  view.dims[axis] = repeats - 1;
  copy.source = copy.target;
  copy.target.offset += steps[axis] * copy.size;
  return add_move(planner, step, copy);
}

static bool is_identity(const int64_t *sources, int64_t count, int64_t available) {
  for (int64_t i = 0; i < count; i++)
    if (sources[i] != i) return false;
  return count == available;
}

/* Trailing axes that stay as they are get copied together. */
tauto_status tauto_step_add_remap(tauto_planner *planner, tauto_step *step, const int64_t *const *sources) {
  tauto_tensor x = tauto_shape_of(step->in[0]), y = tauto_shape_of(step->out[0]);
  int rank = x.rank;
  while (rank > 1 && is_identity(sources[rank - 1], y.dims[rank - 1], x.dims[rank - 1])) rank--;
  tauto_remap remap = {.rank = rank};
  memcpy(remap.dims, y.dims, sizeof y.dims);
  tauto_dense_strides(x.dims, x.rank, remap.steps);
  for (int axis = 0; axis < rank; axis++) {
    remap.sources[axis] = sources[axis];
    remap.steps[axis] *= tauto_element_size(step->node);
  }
  remap.size = remap.steps[rank - 1];
  tauto_remap_find_run(&remap);
  step->kernel_name = "remap";
  return tauto_step_add_call(planner, step,
                             (tauto_kernel_call){.kernel = TAUTO_KERNEL_REMAP,
                                                 .remap = TAUTO_KEEP(planner, remap),
                                                 .x = tauto_buffer_of(step->in[0]),
                                                 .y = tauto_buffer_of(step->out[0])});
}

void tauto_find_inside(const int64_t *sources, int64_t size, int64_t step, int axis, tauto_inner_box *inside) {
  inside->first[axis] = inside->count[axis] = 0;
  for (int64_t at = size - 1; at >= 0; at--) {
    if (sources[at * step] < 0) continue;
    inside->first[axis] = at;
    inside->count[axis]++;
  }
}

tauto_status tauto_step_fill_margins(tauto_planner *planner, tauto_step *step, tauto_buffer filling,
                                     const tauto_inner_box *inside) {
  tauto_tensor y = tauto_shape_of(step->out[0]);
  int64_t steps[TAUTO_MAX_RANK], corner = 0;
  tauto_dense_strides(y.dims, y.rank, steps);
  tauto_view margin = {.rank = y.rank};
  memcpy(margin.dims, y.dims, sizeof y.dims);
  tauto_copy copy = {.size = tauto_element_size(step->node),
                     .source = filling,
                     .target = tauto_buffer_of(step->out[0]),
                     .view = &margin,
                     .target_steps = steps};
  for (int axis = 0; axis < y.rank; axis++) {
    int64_t first = inside->first[axis], end = first + inside->count[axis];
    margin.dims[axis] = first;
    copy.target.offset = corner * copy.size;
    TAUTO_TRY(tauto_step_add_copy(planner, step, copy));
    margin.dims[axis] = y.dims[axis] - end;
    copy.target.offset = (corner + end * steps[axis]) * copy.size;
    TAUTO_TRY(tauto_step_add_copy(planner, step, copy));
    margin.dims[axis] = end - first;
    corner += first * steps[axis];
  }
  return TAUTO_OK;
}
