/* Max and average pooling. */
#include <math.h>

#include "ops/special.h"

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) { return tauto_window_infer(symbols, node, NULL); }

static double largest(const tauto_call *call, const tauto_geometry *g, int64_t sample, int64_t channel,
                      const int64_t *at) {
  int64_t tap[TAUTO_SPATIAL] = {0}, image = sample * g->in.sample_step + channel * g->in.channel_step;
  double best = -INFINITY;
  do {
    int64_t source = tauto_geometry_source(g, at, tap);
    double x = source < 0 ? best : tauto_get_real(call->in, image + source);
    if (x > best || isnan(x)) best = x;
  } while (tauto_next_index(tap, g->kernel, TAUTO_SPATIAL));
  return best;
}

/* What hangs over the padding under ceil_mode is never counted. */
static bool within_padding(const tauto_geometry *g, const int64_t *at, const int64_t *tap) {
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
    if (at[axis] * g->stride[axis] + tap[axis] * g->dilation[axis] >=
        g->begin[axis] + g->in.size[axis] + tauto_max(g->end[axis], 0))
      return false;
  return true;
}

static double mean(const tauto_call *call, const tauto_geometry *g, int64_t sample, int64_t channel,
                   const int64_t *at) {
  const tauto_window *window = call->node->attrs;
  int64_t tap[TAUTO_SPATIAL] = {0}, image = sample * g->in.sample_step + channel * g->in.channel_step;
  double sum = 0, count = 0;
  do {
    int64_t source = tauto_geometry_source(g, at, tap);
    if (source >= 0) sum += tauto_get_real(call->in, image + source);
    count += source >= 0 || (window->count_padding && within_padding(g, at, tap));
  } while (tauto_next_index(tap, g->kernel, TAUTO_SPATIAL));
  return sum / count;
}

static tauto_status max_pool(const tauto_call *call) { return tauto_window_evaluate(call, largest); }
static tauto_status average_pool(const tauto_call *call) { return tauto_window_evaluate(call, mean); }

#define POOL(op_name, classes, evaluate)                                                                   \
  {                                                                                                        \
    .name = (op_name), .least_inputs = 1, .most_inputs = 1, .traits = TAUTO_OP_WINDOW | TAUTO_OP_ANY_RANK, \
    .dtypes = (classes), .attrs_size = sizeof(tauto_window), .infer = infer, .reference = (evaluate),      \
    .relabel = tauto_window_relabel, .channel_axis = tauto_window_channel_axis                             \
  }

const tauto_op tauto_op_max_pool = POOL("MaxPool", TAUTO_NUMBERS, max_pool);
const tauto_op tauto_op_average_pool = POOL("AveragePool", TAUTO_FLOATS, average_pool);

static tauto_status infer_indices(tauto_symbols *symbols, tauto_node *node) {
  node->out[0]->type.dtype = TAUTO_INT64;
  return infer(symbols, node);
}

/* The first of the largest cells, counted through the whole input. */
static int64_t index_of_largest(const tauto_call *call, const tauto_geometry *g, int64_t plane, const int64_t *at) {
  int64_t tap[TAUTO_SPATIAL] = {0}, image = plane * g->in.channel_step, found = -1;
  const int64_t *size = g->in.size;
  do {
    int64_t source = tauto_geometry_source(g, at, tap);
    if (source >= 0 &&
        (found < 0 || tauto_order_key(call->in, image + source) > tauto_order_key(call->in, image + found)))
      found = source;
  } while (tauto_next_index(tap, g->kernel, TAUTO_SPATIAL));
  if (found >= 0 && ((const tauto_pool_indices_attrs *)call->node->attrs)->storage_order)
    found = (found % size[2] * size[1] + found / size[2] % size[1]) * size[0] + found / size[2] / size[1];
  return found < 0 ? -1 : image + found;
}

static tauto_status max_pool_indices(const tauto_call *call) {
  tauto_geometry g = tauto_window_geometry(call->node);
  int64_t at[TAUTO_SPATIAL] = {0};
  for (int64_t to = 0; to < call->out->count; to++, tauto_next_index(at, g.out.size, TAUTO_SPATIAL))
    tauto_set_int(call->out, to, index_of_largest(call, &g, to / g.out.channel_step, at));
  return TAUTO_OK;
}

const tauto_op tauto_op_max_pool_indices = {.name = "MaxPoolIndices",
                                            .least_inputs = 1,
                                            .most_inputs = 1,
                                            .traits = TAUTO_OP_ANY_RANK,
                                            .dtypes = TAUTO_NUMBERS,
                                            .attrs_size = sizeof(tauto_pool_indices_attrs),
                                            .infer = infer_indices,
                                            .reference = max_pool_indices};
