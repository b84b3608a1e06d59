/* Steps for operators that move elements of any size. */
#include <stdlib.h>

#include "engine/core/frame.h"
#include "engine/steps/copies.h"
#include "engine/steps/makers.h"
#include "engine/steps/tables.h"
#include "kernels/levels/lines.h"
#include "ops/core/elements.h"
#include "passes/core/transposes.h"

/* ---- Chains of views ---- */

/* Says whether a value would be left unread if the copies that read it looked further. */
static bool is_only_copied(const tauto_value *value, int depth) {
  enum { MOST_RESHAPES = 4 };
  TAUTO_EACH_USE(use, value) {
    const tauto_node *reader = use->node;
    if (!reader->op || depth > MOST_RESHAPES) return false;
    if (tauto_only_reshapes(reader) ? !is_only_copied(reader->out[0], depth + 1)
                                    : !reader->op->view && reader->op != &tauto_op_concat)
      return false;
  }
  return true;
}

/* Says whether a view reads the same elements again and again, and not even as neighbours. */
static bool repeats_scattered_reads(const tauto_view *view) {
  bool repeats = false;
  for (int axis = 0; axis < view->rank; axis++) repeats |= view->strides[axis] == 0;
  return repeats && llabs(view->strides[view->rank - 1]) > 1;
}

/* Moves a source back behind each copy that this makes needless, and says whether there was one. */
static bool skip_copies(const tauto_planner *planner, tauto_source *source) {
  bool skipped = false;
  for (tauto_source earlier = *source; is_only_copied(planner->plan->places[earlier.value->id].root, 0) &&
                                       tauto_look_further(planner, &earlier) && !repeats_scattered_reads(&earlier.view);
       skipped = true)
    *source = earlier;
  return skipped;
}

/* The step gets one input for each output. */
tauto_status tauto_step_view(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (!tauto_element_size(node) || !(node->op->view || node->op->traits & TAUTO_OP_RESHAPES)) return TAUTO_OK;
  step->kernel_name = "copy";
  step->in_count = node->out_count;
  TAUTO_NEED_MEMORY(step->in = tauto_arena_alloc(planner->arena, (size_t)step->in_count, sizeof(tauto_value *)));
  tauto_view view = tauto_source_of(node->in[0]).view;
  for (int i = 0; i < node->out_count; i++) {
    if (node->op->view) node->op->view(node, i, &view);
    tauto_source source = {.value = node->in[0], .view = view};
    skip_copies(planner, &source);
    step->in[i] = source.value;
    TAUTO_TRY(tauto_step_add_copy(planner, step,
                                  (tauto_copy){.size = tauto_element_size(node),
                                               .source = tauto_buffer_of(source.value),
                                               .target = tauto_buffer_of(node->out[i]),
                                               .view = &source.view}));
  }
  return TAUTO_OK;
}

/* ---- Concat ---- */

/* Gives the steps that lay a view's elements into rows of `width`, which begin `total` apart. It may split an axis for
 * that, and returns false if even that will not do. */
static bool steps_into_rows(tauto_view *view, int64_t width, int64_t total, int64_t *steps) {
  int axis = view->rank;
  int64_t inside = 1;
  while (inside < width && width / inside % view->dims[axis - 1] == 0) inside *= view->dims[--axis];
  if (inside < width) {
    int64_t rest = width / inside;
    if (view->dims[axis - 1] % rest || view->rank == TAUTO_MOST_AXES) return false;
    for (int i = view->rank++; i >= axis; i--) {
      view->dims[i] = view->dims[i - 1];
      view->strides[i] = view->strides[i - 1];
    }
    view->dims[axis] = rest;
    view->dims[axis - 1] /= rest;
    view->strides[axis - 1] *= rest;
  }
  tauto_dense_strides(view->dims, view->rank, steps);
  for (int i = 0; i < axis; i++) steps[i] = steps[i] / width * total;
  return true;
}

/* A part of a Concat that goes through a table on its way. */
typedef struct {
  tauto_table_copy copy;
  tauto_buffer x, y;
} table_call;

static tauto_status run_table_copy(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                   const tauto_frame *frame) {
  const table_call *call = arguments;
  tauto_table_copy_run(cpu, &call->copy, tauto_frame_buffer(frame, call->x), tauto_frame_buffer(frame, call->y));
  return TAUTO_OK;
}

/* Returns the tensor that a part is a table of, and where its rows are in that, if nothing else needs the part. Narrow
 * rows are quicker to look up all together. */
static tauto_value *find_table_source(const tauto_planner *planner, const tauto_value *part, int64_t rows,
                                      table_call *call) {
  enum { NARROWEST_ROW = 16 };
  if (!tauto_is_byte_table(part->producer) || !tauto_only_reader(part)) return NULL;
  int64_t dims[] = {rows, tauto_shape_of(part).count / rows}, strides[2];
  tauto_source source = tauto_source_of(part->producer->in[0]);
  tauto_value *found = NULL;
  do {
    if (dims[1] < NARROWEST_ROW || !tauto_is_stored(planner, source.value) ||
        !tauto_view_strides(source.view, dims, 2, strides) || strides[1] != 1)
      continue;
    call->copy = (tauto_table_copy){.rows = rows, .columns = dims[1], .x_step = strides[0]};
    call->x = (tauto_buffer){.value = found = source.value, .offset = source.view.offset};
  } while (tauto_look_further(planner, &source));
  return found;
}

/* Copies each part by itself, from behind the copies that made it. */
static tauto_status join_views(tauto_planner *planner, tauto_step *step, const tauto_concat *concat) {
  const tauto_node *node = step->node;
  int64_t size = tauto_element_size(node), steps[TAUTO_MOST_AXES];
  TAUTO_NEED_MEMORY(step->in = tauto_arena_alloc(planner->arena, (size_t)node->in_count, sizeof(tauto_value *)));
  tauto_copy copy = {.size = size, .target = tauto_buffer_of(node->out[0]), .target_steps = steps};
  for (int i = 0; i < node->in_count; copy.target.offset += concat->widths[i++]) {
    table_call call;
    if ((step->in[i] = find_table_source(planner, node->in[i], concat->rows, &call))) {
      TAUTO_NEED_MEMORY(call.copy.table = tauto_byte_table(planner, node->in[i]->producer));
      call.copy.y_step = concat->total;
      call.y = copy.target;
      TAUTO_TRY(tauto_step_add_routine(planner, step, run_table_copy, TAUTO_KEEP(planner, call)));
      continue;
    }
    tauto_source source = tauto_source_of(node->in[i]);
    skip_copies(planner, &source);
    while (!steps_into_rows(&source.view, concat->widths[i] / size, concat->total / size, steps))
      source = tauto_source_of(node->in[i]); /* which always suits */
    copy.source = tauto_buffer_of(step->in[i] = source.value);
    copy.view = &source.view;
    TAUTO_TRY(tauto_step_add_copy(planner, step, copy));
  }
  step->kernel_name = "copy";
  return TAUTO_OK;
}

tauto_status tauto_step_concat(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (node->op != &tauto_op_concat || !tauto_element_size(node)) return TAUTO_OK;
  tauto_tensor y = tauto_shape_of(node->out[0]);
  int64_t rows = tauto_product(y.dims, tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, y.rank));
  int64_t *widths = tauto_arena_alloc(planner->arena, (size_t)node->in_count, sizeof *widths);
  TAUTO_NEED_MEMORY(widths);
  bool any_view = false;
  for (int i = 0; i < node->in_count; i++) {
    tauto_source source = tauto_source_of(node->in[i]);
    any_view |= skip_copies(planner, &source) || find_table_source(planner, node->in[i], rows, &(table_call){0});
    widths[i] = tauto_shape_of(node->in[i]).count / rows * tauto_element_size(node);
  }
  tauto_concat concat = {
      .rows = rows, .total = y.count / rows * tauto_element_size(node), .parts = node->in_count, .widths = widths};
  if (any_view) return join_views(planner, step, &concat);
  step->temporary_size = (size_t)node->in_count * sizeof(char *); /* for the parts' addresses */
  step->kernel_name = "concat";
  return tauto_step_add_call(planner, step,
                             (tauto_kernel_call){.kernel = TAUTO_KERNEL_CONCAT, .concat = TAUTO_KEEP(planner, concat)});
}

/* ---- Gather ---- */

static tauto_status run_gather(tauto_cpu cpu, const void *arguments, const tauto_step *step, const tauto_frame *frame) {
  tauto_remap remap = *(const tauto_remap *)arguments;
  tauto_tensor given = tauto_frame_tensor(frame, step->in[1]);
  tauto_elements indices = tauto_elements_of(&given);
  int64_t *sources = (int64_t *)frame->temporary, length = remap.steps[0] / remap.size, count = given.count, plain = 0;
  while (indices.dtype == TAUTO_INT64 && plain < count && (uint64_t)tauto_int_at(indices, plain) < (uint64_t)length)
    plain++;
  for (int64_t i = 0; plain < count && i < count; i++) {
    sources[i] = tauto_int_at(indices, i);
    if (!tauto_resolve_index(&sources[i], length)) return tauto_index_at(&given, i, length, &sources[i]);
  }
  remap.sources[1] = plain == count ? given.data : sources;
  tauto_remap_run(cpu, &remap, tauto_frame_data(frame, step->in[0]), tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

/* Makes a view of [outer][length][inner] out of constant indices that are valid and evenly spaced. */
static bool is_slice(const tauto_tensor *indices, tauto_axis_split x, tauto_view *view) {
  int64_t first = 0, step = 0;
  for (int64_t i = 0; i < indices->count; i++) {
    int64_t index = tauto_get_int(indices, i);
    if (!tauto_resolve_index(&index, x.length)) return false;
    if (i == 0) first = index;
    if (i == 1) step = index - first;
    if (index != first + i * step) return false;
  }
  *view = (tauto_view){.rank = 3,
                       .offset = first * x.inner,
                       .dims = {x.outer, indices->count, x.inner},
                       .strides = {x.length * x.inner, step * x.inner, 1}};
  return true;
}

tauto_status tauto_step_gather(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (node->op != &tauto_op_gather || !tauto_element_size(node)) return TAUTO_OK;
  tauto_tensor x = tauto_shape_of(node->in[0]);
  int axis = tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, x.rank);
  tauto_axis_split split = tauto_split_at(&x, axis, axis);
  tauto_source source = {.value = node->in[0]};
  if (node->in[1]->constant && is_slice(node->in[1]->constant, split, &source.view)) {
    skip_copies(planner, &source);
    step->in_count = 1;
    TAUTO_NEED_MEMORY(step->in = tauto_arena_copy(planner->arena, &source.value, 1, sizeof(tauto_value *)));
    step->kernel_name = "copy";
    return tauto_step_add_copy(planner, step,
                               (tauto_copy){.size = tauto_element_size(node),
                                            .source = tauto_buffer_of(source.value),
                                            .target = tauto_buffer_of(node->out[0]),
                                            .view = &source.view});
  }
  int64_t size = split.inner * tauto_element_size(node), count = tauto_shape_of(node->in[1]).count;
  tauto_remap remap = {.rank = 2, .size = size, .dims = {split.outer, count}, .steps = {split.length * size}};
  step->temporary_size = (size_t)count * sizeof(int64_t);
  step->kernel_name = "remap";
  return tauto_step_add_routine(planner, step, run_gather, TAUTO_KEEP(planner, remap));
}

/* ---- The operators whose own loops move the elements, but which the planner can spare a copy ---- */

static tauto_status run_own_loops(tauto_cpu cpu, const void *arguments, const tauto_step *step,
                                  const tauto_frame *frame) {
  enum { MOST_INPUTS = 3 };
  const tauto_node *node = arguments;
  tauto_tensor in[MOST_INPUTS], y = tauto_frame_tensor(frame, step->out[0]);
  for (int i = 0; i < step->in_count; i++) in[i] = tauto_frame_tensor(frame, step->in[i]);
  return node->op->reference(&(tauto_call){.node = node, .in = in, .out = &y, .threads = cpu.threads});
}

/* Those loops broadcast indices of elements, so an Expand of them need not be written out. They scatter in place too.
 */
tauto_status tauto_step_places(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  bool scatters = node->op == &tauto_op_scatter_elements || node->op == &tauto_op_scatter_nd;
  if (!scatters && node->op != &tauto_op_gather_elements) return TAUTO_OK;
  const tauto_node *expand = node->op == &tauto_op_scatter_nd ? NULL : tauto_producer_if(node->in[1], &tauto_op_expand);
  TAUTO_NEED_MEMORY(step->in =
                        tauto_arena_copy(planner->arena, node->in, (size_t)node->in_count, sizeof(tauto_value *)));
  if (expand && tauto_is_stored(planner, expand->in[0])) step->in[1] = expand->in[0];
  if (scatters) step->reusable = node->in[0];
  step->kernel_name = scatters ? "scatter" : "gather";
  return tauto_step_add_routine(planner, step, run_own_loops, node);
}

/* ---- Pad: a table for each axis, and margins where it names no element ---- */

static tauto_status pad_with_constant(tauto_planner *planner, tauto_step *step, const int64_t *const *sources,
                                      int rank) {
  tauto_tensor x = tauto_shape_of(step->in[0]), y = tauto_shape_of(step->out[0]);
  tauto_inner_box inside = {0};
  tauto_view kept = {.rank = rank};
  tauto_dense_strides(x.dims, rank, kept.strides);
  for (int axis = 0; axis < rank; axis++) {
    tauto_find_inside(sources[axis], y.dims[axis], 1, axis, &inside);
    kept.dims[axis] = inside.count[axis];
    kept.offset += sources[axis][inside.first[axis]] * kept.strides[axis];
  }
  tauto_buffer filling = tauto_buffer_of(tauto_node_input(step->node, 2));
  if (!filling.value) TAUTO_NEED_MEMORY(filling.literal = tauto_arena_alloc(planner->arena, 1, TAUTO_LITERAL_SIZE));
  int64_t steps[TAUTO_MAX_RANK], size = tauto_element_size(step->node);
  tauto_dense_strides(y.dims, y.rank, steps);
  step->kernel_name = "copy";
  TAUTO_TRY(tauto_step_fill_margins(planner, step, filling, &inside));
  tauto_buffer corner = {.value = step->out[0], .offset = tauto_offset_of(inside.first, steps, y.rank) * size};
  return tauto_step_add_copy(planner, step,
                             (tauto_copy){.size = size,
                                          .source = tauto_buffer_of(step->in[0]),
                                          .target = corner,
                                          .view = &kept,
                                          .target_steps = steps});
}

tauto_status tauto_step_pad(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  tauto_tensor y = tauto_shape_of(node->out[0]);
  if (node->op != &tauto_op_pad || !tauto_element_size(node) || y.rank == 0) return TAUTO_OK;
  const int64_t *tables[TAUTO_MAX_RANK] = {0};
  for (int axis = 0; axis < y.rank; axis++) {
    int64_t *sources = tauto_arena_alloc(planner->arena, (size_t)y.dims[axis], sizeof *sources);
    TAUTO_NEED_MEMORY(tables[axis] = sources);
    tauto_pad_sources(node, axis, sources);
  }
  return ((const tauto_pad_attrs *)node->attrs)->mode == TAUTO_FILL_CONSTANT
             ? pad_with_constant(planner, step, tables, y.rank)
             : tauto_step_add_remap(planner, step, tables);
}
