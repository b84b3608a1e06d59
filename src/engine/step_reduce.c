/* Steps for pooling, reductions and the softmaxes in float32. */
#include "engine/steps.h"

typedef struct {
  tauto_pool_kind kind;
  tauto_geometry geometry;
} pooling;

static tauto_status run_pool(const tauto_step *step, const tauto_frame *frame) {
  const pooling *p = step->state;
  tauto_run_pool(frame->plan->device, p->kind, &p->geometry, tauto_frame_data(frame, step->in[0]),
                 tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

tauto_status tauto_step_pool(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  if ((node->op != &tauto_op_max_pool && node->op != &tauto_op_average_pool) || !tauto_is_float32(node))
    return TAUTO_OK;
  tauto_pool_kind mean =
      ((const tauto_window *)node->attrs)->count_padding ? TAUTO_POOL_MEAN_WITH_PADDING : TAUTO_POOL_MEAN;
  pooling p = {node->op == &tauto_op_max_pool ? TAUTO_POOL_MAX : mean, tauto_window_geometry(node)};
  return tauto_step_set(planner, step, "pool", run_pool, &p, sizeof p);
}

typedef struct {
  tauto_reducer kind;
  tauto_axis_split shape;
} reduction;

static tauto_status run_reduce(const tauto_step *step, const tauto_frame *frame) {
  const reduction *r = step->state;
  tauto_run_reduce(frame->plan->device, r->kind, r->shape, tauto_frame_data(frame, step->in[0]),
                   tauto_frame_data(frame, step->out[0]));
  return TAUTO_OK;
}

tauto_status tauto_step_reduce(tauto_planner *planner, const tauto_node *node, tauto_step *step) {
  static const tauto_op *const reducers[] = {
      [TAUTO_SUM] = &tauto_op_reduce_sum,     [TAUTO_MEAN] = &tauto_op_reduce_mean,
      [TAUTO_LARGEST] = &tauto_op_reduce_max, [TAUTO_SMALLEST] = &tauto_op_reduce_min,
      [TAUTO_SOFTMAX] = &tauto_op_softmax,    [TAUTO_LOG_SOFTMAX] = &tauto_op_log_softmax};
  reduction r = {TAUTO_SUM};
  while (r.kind < TAUTO_COUNT(reducers) && reducers[r.kind] != node->op) r.kind++;
  if (r.kind == TAUTO_COUNT(reducers) || !tauto_is_float32(node)) return TAUTO_OK;
  tauto_tensor x = tauto_shape_of(node->in[0]);
  unsigned mask = 0;
  if (r.kind >= TAUTO_SOFTMAX)
    mask = 1U << tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, x.rank);
  else
    tauto_reduced_axes(node, &mask);
  if (!mask) return TAUTO_OK;
  int first = __builtin_ctz(mask), count = __builtin_popcount(mask);
  if (mask >> first != (1U << count) - 1) return TAUTO_OK; /* the axes are not neighbours */
  r.shape = tauto_split_at(&x, first, first + count - 1);
  return tauto_step_set(planner, step, "reduce", run_reduce, &r, sizeof r);
}
