/* Steps for operators that move elements of four bytes, and for interpolation in float32. */
#include "engine/steps.h"

static bool moves_words(const tauto_node *node) { return tauto_dtype_size(node->out[0]->type.dtype) == sizeof(float); }

typedef struct {
  int64_t offset;
  tauto_walk walk;
} view;

static tauto_status run_view(const tauto_step *step, const tauto_frame *frame) {
  const view *views = step->state;
  const float *x = tauto_frame_data(frame, step->in[0]);
  for (int i = 0; i < step->out_count; i++)
    tauto_run_gather(frame->plan->device, &views[i].walk, x + views[i].offset, tauto_frame_data(frame, step->out[i]));
  return TAUTO_OK;
}

tauto_status tauto_step_view(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (!moves_words(node) || !(node->op->view || node->op->traits & TAUTO_OP_RESHAPES)) return TAUTO_OK;
  view *views = tauto_arena_alloc(planner->arena, (size_t)node->out_count, sizeof *views);
  TAUTO_NEED_MEMORY(views);
  for (int i = 0; i < node->out_count; i++) {
    tauto_view own = {1, 0, {tauto_shape_of(node->out[i]).count}, {1}};
    if (node->op->view) node->op->view(node, i, &own);
    views[i] = (view){own.offset, {own.rank}};
    memcpy(views[i].walk.dims, own.dims, sizeof own.dims);
    memcpy(views[i].walk.steps[0], own.strides, sizeof own.strides);
    tauto_walk_simplify(&views[i].walk);
  }
  return tauto_step_set(planner, step, "copy", run_view, views, (size_t)node->out_count * sizeof *views);
}

/* The state is the width of each part, then the number of rows. */
static tauto_status run_concat(const tauto_step *step, const tauto_frame *frame) {
  const int64_t *widths = step->state;
  const float **parts = (const float **)frame->temporary;
  for (int i = 0; i < step->in_count; i++) parts[i] = tauto_frame_data(frame, step->in[i]);
  tauto_run_concat(frame->plan->device, widths[step->in_count], step->in_count, widths, parts,
                   tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

tauto_status tauto_step_concat(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if (node->op != &tauto_op_concat || !moves_words(node)) return TAUTO_OK;
  tauto_tensor y = tauto_shape_of(node->out[0]);
  size_t size = ((size_t)node->in_count + 1) * sizeof(int64_t);
  int64_t *widths = tauto_arena_alloc(planner->arena, 1, size);
  TAUTO_NEED_MEMORY(widths);
  int64_t rows = widths[node->in_count] =
      tauto_product(y.dims, tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, y.rank));
  for (int i = 0; i < node->in_count; i++) widths[i] = tauto_shape_of(node->in[i]).count / rows;
  step->temporary_size = (size_t)node->in_count * sizeof(float *);
  return tauto_step_set(planner, step, "concat", run_concat, widths, size);
}

typedef struct {
  tauto_remap remap;
  const tauto_value *fill_input;
  float fill;
} remapping;

static tauto_status run_remap(const tauto_step *step, const tauto_frame *frame) {
  const remapping *r = step->state;
  tauto_run_remap(frame->plan->device, &r->remap, tauto_frame_data(frame, step->in[0]),
                  r->fill_input ? tauto_frame_data(frame, r->fill_input) : &r->fill,
                  tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

static bool is_identity(const int64_t *sources, int64_t count, int64_t available) {
  for (int64_t i = 0; i < count; i++)
    if (sources[i] != i) return false;
  return count == available;
}

/* With `sources` filled in for every axis. Trailing axes that stay as they are get copied together. */
static tauto_status set_remap(tauto_planner *planner, tauto_step *step, remapping *r) {
  tauto_tensor x = tauto_shape_of(step->in[0]), y = tauto_shape_of(step->out[0]);
  int rank = x.rank;
  while (rank > 1 && is_identity(r->remap.sources[rank - 1], y.dims[rank - 1], x.dims[rank - 1])) rank--;
  r->remap.rank = rank;
  r->remap.inner = tauto_product(x.dims + rank, x.rank - rank);
  memcpy(r->remap.dims, y.dims, sizeof y.dims);
  tauto_dense_strides(x.dims, x.rank, r->remap.steps);
  return tauto_step_set(planner, step, "remap", run_remap, r, sizeof *r);
}

tauto_status tauto_step_pad(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  tauto_tensor y = tauto_shape_of(node->out[0]);
  if (node->op != &tauto_op_pad || !moves_words(node) || y.rank == 0) return TAUTO_OK;
  remapping r = {.fill_input = tauto_node_input(node, 2)};
  for (int axis = 0; axis < y.rank; axis++) {
    int64_t *sources = tauto_arena_alloc(planner->arena, (size_t)y.dims[axis], sizeof *sources);
    TAUTO_NEED_MEMORY(r.remap.sources[axis] = sources);
    tauto_pad_sources(node, axis, sources);
  }
  return set_remap(planner, step, &r);
}

/* All but the last pass write to the two halves of the temporary in turn. */
typedef struct {
  int count;
  tauto_blend passes[TAUTO_MAX_RANK];
  size_t half;
} interpolation;

static tauto_status run_blends(const tauto_step *step, const tauto_frame *frame) {
  const interpolation *state = step->state;
  const float *x = tauto_frame_data(frame, step->in[0]);
  for (int i = 0; i < state->count; i++) {
    float *y =
        i + 1 < state->count ? (float *)frame->temporary + i % 2 * state->half : tauto_frame_data(frame, step->out[0]);
    tauto_run_blend(frame->plan->device, &state->passes[i], x, y);
    x = y;
  }
  return TAUTO_OK;
}

static tauto_status set_blends(tauto_planner *planner, tauto_step *step, const tauto_resize_table *tables) {
  tauto_tensor shape = tauto_shape_of(step->in[0]), y = tauto_shape_of(step->out[0]);
  interpolation state = {0};
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    const tauto_resize_table *table = &tables[axis];
    if (table->identity || !table->weight) continue;
    if (state.count) state.half = tauto_max_size(state.half, (size_t)shape.count);
    float *weights = tauto_arena_alloc(planner->arena, (size_t)(y.dims[axis] * table->taps), sizeof *weights);
    TAUTO_NEED_MEMORY(weights);
    for (int64_t i = 0; i < y.dims[axis] * table->taps; i++) weights[i] = (float)table->weight[i];
    state.passes[state.count++] =
        (tauto_blend){tauto_split_at(&shape, axis, axis), y.dims[axis], table->taps, table->index, weights};
    shape.dims[axis] = y.dims[axis];
    TAUTO_TRY(tauto_tensor_describe(&shape, shape.dtype, shape.rank, shape.dims));
  }
  if (!state.count) return TAUTO_OK;
  step->temporary_size = (state.count > 2 ? 2 : 1) * state.half * sizeof(float);
  return tauto_step_set(planner, step, "blend", run_blends, &state, sizeof state);
}

tauto_status tauto_step_resize(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  const tauto_resize_attrs *attrs = node->attrs;
  int rank = node->out[0]->type.rank;
  if (node->op != &tauto_op_resize || !tauto_is_float32(node) || rank == 0 ||
      attrs->coordinate_transformation_mode == TAUTO_CROP_AND_RESIZE)
    return TAUTO_OK;
  tauto_resize_table tables[TAUTO_MAX_RANK] = {0};
  remapping r = {0};
  for (int axis = 0; axis < rank; axis++) {
    TAUTO_TRY(tauto_resize_table_of(node, axis, planner->arena, &tables[axis]));
    r.remap.sources[axis] = tables[axis].index;
  }
  return attrs->mode == TAUTO_NEAREST ? set_remap(planner, step, &r) : set_blends(planner, step, tables);
}
