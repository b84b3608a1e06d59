/* The step for Resize: a copy by tables if it is nearest, and interpolation in float32. */
#include "engine/core/frame.h"
#include "engine/steps/copies.h"
#include "engine/steps/epilogue.h"
#include "engine/steps/makers.h"
#include "kernels/resize/planes.h"

/* A pass for each axis that changes, from the last to the first, or if none does, one for the first. */
typedef struct {
  tauto_interpolation at[TAUTO_MAX_RANK];
  int count;
} pass_list;

static tauto_status list_passes(tauto_planner *planner, const tauto_node *node, const tauto_resize_table *tables,
                                pass_list *passes) {
  tauto_tensor shape = tauto_shape_of(node->in[0]), y = tauto_shape_of(node->out[0]);
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    const tauto_resize_table *table = &tables[axis];
    if (!table->weight || (table->identity && (axis > 0 || passes->count))) continue;
    float *weights = tauto_arena_alloc(planner->arena, (size_t)(y.dims[axis] * table->taps), sizeof *weights);
    TAUTO_NEED_MEMORY(weights);
    for (int64_t i = 0; i < y.dims[axis] * table->taps; i++) weights[i] = (float)table->weight[i];
    passes->at[passes->count++] = (tauto_interpolation){.x_shape = tauto_split_at(&shape, axis, axis),
                                                        .length = y.dims[axis],
                                                        .taps = table->taps,
                                                        .index = table->index,
                                                        .weights = weights};
    shape.dims[axis] = y.dims[axis];
    TAUTO_TRY(tauto_tensor_describe(&shape, shape.dtype, shape.rank, shape.dims));
  }
  return TAUTO_OK;
}

/* ---- Two passes in one sweep ---- */

/* The inputs of a step with a sweep: its addend or NULL, and then one for each term. */
enum { ADDEND, FIRST_TERM };

typedef struct {
  tauto_plane_resize resize;
  tauto_buffer y;
} plane_call;

static tauto_status run_planes(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  const plane_call *call = arguments;
  tauto_plane_operands operands = {.addend = tauto_frame_data(frame, step->in[ADDEND]),
                                   .y = tauto_frame_buffer(frame, call->y),
                                   .scratch = frame->scratch};
  for (int i = 0; i < call->resize.count; i++) operands.x[i] = tauto_frame_data(frame, step->in[FIRST_TERM + i]);
  tauto_plane_resize_run(cpu, &call->resize, &operands);
  return TAUTO_OK;
}

/* Returns how many of the first passes one sweep can make. */
static int passes_in_a_sweep(const tauto_planner *planner, const pass_list *passes) {
  const tauto_interpolation *first = passes->at;
  if (!planner->backend->fuses_deeply || first->x_shape.inner > TAUTO_WIDEST_PIXEL) return 0;
  return passes->count > 1 && first[1].x_shape.inner == first->length * first->x_shape.inner ? 2 : 1;
}

/* Makes the second pass of a sweep that has none, which leaves each row as it is. */
static tauto_status keep_rows(tauto_planner *planner, tauto_plane_term *term) {
  const tauto_interpolation *across = &term->across;
  int64_t rows = across->x_shape.outer, *index = tauto_arena_alloc(planner->arena, (size_t)rows, sizeof *index);
  float *weights = tauto_arena_alloc(planner->arena, (size_t)rows, sizeof *weights);
  TAUTO_NEED_MEMORY(index && weights);
  for (int64_t row = 0; row < rows; row++) weights[index[row] = row] = 1;
  term->down =
      (tauto_interpolation){.x_shape = {.outer = 1, .length = rows, .inner = across->length * across->x_shape.inner},
                            .length = rows,
                            .taps = 1,
                            .index = index,
                            .weights = weights};
  term->copies[1] = true;
  return TAUTO_OK;
}

/* Returns the tensor to read, which is uint8 if that saves a Cast. */
static tauto_value *find_input(const tauto_planner *planner, const tauto_node *node, tauto_plane_term *term) {
  const tauto_node *cast = tauto_producer_if(node->in[0], &tauto_op_cast);
  term->bytes = cast && cast->in[0]->type.dtype == TAUTO_UINT8 && tauto_is_stored(planner, cast->in[0]) &&
                term->across.x_shape.inner <= TAUTO_NARROW_PIXEL;
  return term->bytes ? cast->in[0] : node->in[0];
}

/* Returns the step that makes the addend, if nothing else reads that and it is one sweep which the term can join. */
static const tauto_step *find_earlier_terms(const tauto_planner *planner, const tauto_value *addend,
                                            const tauto_plane_term *term) {
  enum { MOST_STEPS_BACK = 16 };
  size_t count = addend && tauto_only_reader(addend) ? planner->plan->steps.count : 0;
  for (size_t back = 1; back <= tauto_min_size(count, MOST_STEPS_BACK); back++) {
    const tauto_step *step = &planner->plan->steps.items[count - back];
    if (step->out[0] != addend || !step->calls || step->calls->routine != run_planes || step->calls->next) continue;
    const tauto_plane_resize *sum = &((const plane_call *)step->calls->arguments)->resize;
    return sum->count < TAUTO_MOST_PLANE_TERMS && !sum->function.kind && tauto_plane_terms_match(sum->terms, term)
               ? step
               : NULL;
  }
  return NULL;
}

/* `addend` is that of an Add that the step has taken in, and a function may follow it. */
static tauto_status add_sweep(tauto_planner *planner, tauto_step *step, const pass_list *passes, tauto_value *addend,
                              tauto_buffer y) {
  bool nearest = ((const tauto_resize_attrs *)step->node->attrs)->mode == TAUTO_NEAREST;
  tauto_plane_term term = {.across = passes->at[0], .down = passes->at[1], .copies = {nearest, nearest}};
  if (passes_in_a_sweep(planner, passes) == 1) TAUTO_TRY(keep_rows(planner, &term));
  TAUTO_TRY(tauto_plane_term_plan(&term, planner->arena));
  plane_call call = {0};
  TAUTO_NEED_MEMORY(step->in =
                        tauto_arena_alloc(planner->arena, FIRST_TERM + TAUTO_MOST_PLANE_TERMS, sizeof(tauto_value *)));
  step->in[ADDEND] = addend;
  const tauto_step *earlier = find_earlier_terms(planner, addend, &term);
  if (earlier) {
    call = *(const plane_call *)earlier->calls->arguments;
    memcpy(step->in, earlier->in, (size_t)earlier->in_count * sizeof(tauto_value *));
    step->flops += earlier->flops;
  }
  step->in[FIRST_TERM + call.resize.count] = find_input(planner, step->node, &term);
  call.resize.terms[call.resize.count++] = term;
  step->in_count = FIRST_TERM + call.resize.count;
  step->reusable = step->in[ADDEND];
  const tauto_node *follower = addend ? tauto_step_follower(step) : NULL;
  if (follower) call.resize.function = tauto_describe_function(follower);
  if (call.resize.function.kind) tauto_step_fuse_follower(planner, step);
  call.y = addend ? tauto_buffer_of(step->out[0]) : y;
  TAUTO_TRY(tauto_plane_resize_plan(&call.resize, planner->arena));
  step->scratch_size = call.resize.scratch_size;
  return tauto_step_add_routine(planner, step, run_planes, TAUTO_KEEP(planner, call));
}

/* ---- The step ---- */

/* Says whether the sources only repeat each element a whole number of times, and makes the view that does that. */
static bool is_repetition(const tauto_node *node, const int64_t *const *sources, tauto_view *view) {
  tauto_tensor x = tauto_shape_of(node->in[0]), y = tauto_shape_of(node->out[0]);
  int64_t strides[TAUTO_MAX_RANK];
  tauto_dense_strides(x.dims, x.rank, strides);
  for (int axis = 0; axis < x.rank; axis++) {
    int64_t times = y.dims[axis] / x.dims[axis];
    if (!sources[axis] || y.dims[axis] % x.dims[axis]) return false;
    for (int64_t at = 0; at < y.dims[axis]; at++)
      if (sources[axis][at] != at / times) return false;
    view->dims[view->rank] = x.dims[axis];
    view->strides[view->rank++] = strides[axis];
    view->dims[view->rank++] = times;
  }
  tauto_view_simplify(view);
  return true;
}

static tauto_status add_nearest(tauto_planner *planner, tauto_step *step, const int64_t *const *sources) {
  tauto_view view = {0};
  if (!is_repetition(step->node, sources, &view)) return tauto_step_add_remap(planner, step, sources);
  step->kernel_name = "copy";
  return tauto_step_add_copy(planner, step,
                             (tauto_copy){.size = tauto_element_size(step->node),
                                          .source = tauto_buffer_of(step->in[0]),
                                          .target = tauto_buffer_of(step->out[0]),
                                          .view = &view});
}

/* All but the last pass write to the two halves of the temporary in turn. */
static tauto_status add_interpolations(tauto_planner *planner, tauto_step *step, const pass_list *passes,
                                       tauto_value *addend) {
  int swept = passes_in_a_sweep(planner, passes), first = (int)tauto_max(swept - 1, 0);
  size_t half = 0;
  for (int i = first + 1; i < passes->count; i++) {
    tauto_axis_split x = passes->at[i].x_shape;
    half = tauto_max_size(half, (size_t)(x.outer * x.length * x.inner) * sizeof(float));
  }
  step->temporary_size = (passes->count - first > 2 ? 2 : 1) * half;
  step->kernel_name = "interpolate";
  tauto_kernel_call call = {.kernel = TAUTO_KERNEL_INTERPOLATE, .x = tauto_buffer_of(step->in[0])};
  for (int i = first; i < passes->count; i++, call.x = call.y) {
    call.interpolation = TAUTO_KEEP(planner, passes->at[i]);
    call.y =
        i + 1 < passes->count ? tauto_temporary_at((size_t)((i - first) % 2) * half) : tauto_buffer_of(step->out[0]);
    TAUTO_TRY(i < swept ? add_sweep(planner, step, passes, addend, call.y) : tauto_step_add_call(planner, step, call));
  }
  return TAUTO_OK;
}

tauto_status tauto_step_resize(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_resize_attrs *attrs = node->attrs;
  tauto_tensor y = tauto_shape_of(node->out[0]);
  if (node->op != &tauto_op_resize || y.rank == 0 || !(attrs->mode == TAUTO_NEAREST || tauto_is_float32(node)))
    return TAUTO_OK;
  tauto_resize_table tables[TAUTO_MAX_RANK] = {0};
  const int64_t *sources[TAUTO_MAX_RANK] = {0};
  tauto_inner_box inside = {0};
  for (int axis = 0; axis < y.rank; axis++) {
    tauto_resize_table *table = &tables[axis];
    TAUTO_TRY(tauto_resize_table_of(node, axis, planner->arena, table));
    tauto_find_inside(table->index, y.dims[axis], table->taps, axis, &inside);
    for (int64_t at = 0; attrs->mode == TAUTO_NEAREST && at < y.dims[axis]; at++)
      table->index[at] = tauto_max(table->index[at], 0);
    sources[axis] = table->index;
  }
  pass_list passes = {0};
  if (tauto_is_float32(node)) TAUTO_TRY(list_passes(planner, node, tables, &passes));
  bool in_one_sweep = passes.count && passes_in_a_sweep(planner, &passes) == passes.count &&
                      tauto_product(inside.count, y.rank) == y.count;
  tauto_value *addend = in_one_sweep ? tauto_fuse_residual(planner, step, &(tauto_epilogue){0}) : NULL;
  TAUTO_TRY(attrs->mode == TAUTO_NEAREST && !addend ? add_nearest(planner, step, sources)
                                                    : add_interpolations(planner, step, &passes, addend));
  tauto_buffer filling = {.literal = tauto_arena_alloc(planner->arena, 1, TAUTO_LITERAL_SIZE)};
  TAUTO_NEED_MEMORY(filling.literal);
  tauto_set_real(&(tauto_tensor){.dtype = y.dtype, .data = filling.literal}, 0, attrs->extrapolation_value);
  return tauto_step_fill_margins(planner, step, filling, &inside);
}
