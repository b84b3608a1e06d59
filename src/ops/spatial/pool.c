/* Max and average pooling. */
#include <math.h>

#include "math/window_taps.h"
#include "ops/core/order.h"
#include "ops/core/ranges.h"
#include "ops/ops.h"

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) { return tauto_window_infer(symbols, node, NULL); }

/* The taps of one window that meet the input, however large the kernel is. */
typedef struct {
  int64_t first, count, taps[TAUTO_SPATIAL], steps[TAUTO_SPATIAL], at[TAUTO_SPATIAL];
} pool_taps;

static pool_taps reach_of(const tauto_geometry *g, const int64_t *at) {
  pool_taps r = {.count = 1};
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++) {
    int64_t skipped = tauto_taps_before(g, axis, at[axis], 0);
    r.count *= r.taps[axis] = tauto_taps_before(g, axis, at[axis], g->in.size[axis]) - skipped;
    if (!r.count) break;
    r.first += (at[axis] * g->stride[axis] + skipped * g->dilation[axis] - g->begin[axis]) * g->in.step[axis];
    r.steps[axis] = r.taps[axis] > 1 ? g->dilation[axis] * g->in.step[axis] : 0;
  }
  return r;
}

/* Within one channel of the input. */
static int64_t next_source(pool_taps *r) {
  int64_t source = r->first + tauto_offset_of(r->at, r->steps, TAUTO_SPATIAL);
  tauto_next_index(r->at, r->taps, TAUTO_SPATIAL);
  return source;
}

static double steps(const tauto_node *node) {
  const tauto_window *window = node->attrs;
  double taps = 1;
  for (int axis = 0; axis < window->rank; axis++) {
    tauto_dim size = tauto_window_input_size(node, axis);
    taps *= (double)(size.sum ? window->kernel[axis] : tauto_min(window->kernel[axis], size.constant));
  }
  return taps;
}

static double largest(const tauto_call *call, const tauto_geometry *g, int64_t sample, int64_t channel,
                      const int64_t *at) {
  int64_t image = sample * g->in.sample_step + channel * g->in.channel_step;
  double best = -INFINITY;
  for (pool_taps r = reach_of(g, at); r.count--;) {
    double x = tauto_get_real(call->in, image + next_source(&r));
    if (x > best || isnan(x)) best = x;
  }
  return best;
}

/* What hangs over the padding under ceil_mode is never counted. */
static double taps_with_padding(const tauto_geometry *g, const int64_t *at) {
  double count = 1;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
    count *= (double)tauto_taps_before(g, axis, at[axis], g->in.size[axis] + tauto_max(g->end[axis], 0));
  return count;
}

static double mean(const tauto_call *call, const tauto_geometry *g, int64_t sample, int64_t channel,
                   const int64_t *at) {
  int64_t image = sample * g->in.sample_step + channel * g->in.channel_step;
  pool_taps r = reach_of(g, at);
  double sum = 0;
  for (int64_t i = 0; i < r.count; i++) sum += tauto_get_real(call->in, image + next_source(&r));
  return sum / (((const tauto_window *)call->node->attrs)->count_padding ? taps_with_padding(g, at) : (double)r.count);
}

static tauto_status max_pool(const tauto_call *call) { return tauto_window_evaluate(call, largest); }
static tauto_status average_pool(const tauto_call *call) { return tauto_window_evaluate(call, mean); }

#define POOL(op_name, classes, evaluate)                                                                 \
  .name = (op_name), .least_inputs = 1, .most_inputs = 1, .traits = TAUTO_OP_WINDOW | TAUTO_OP_ANY_RANK, \
  .dtypes = (classes), .attrs_size = sizeof(tauto_window), .infer = infer, .reference = (evaluate),      \
  .relabel = tauto_window_relabel, .channel_axis = tauto_window_channel_axis, .steps = steps

const tauto_op tauto_op_max_pool = {POOL("MaxPool", TAUTO_NUMBERS, max_pool), .numerics = TAUTO_NUMERIC_EXACT};
const tauto_op tauto_op_average_pool = {POOL("AveragePool", TAUTO_FLOATS, average_pool)};

static tauto_status infer_indices(tauto_symbols *symbols, tauto_node *node) {
  node->out[0]->type.dtype = TAUTO_INT64;
  return infer(symbols, node);
}

/* The most windows that are searched side by side. */
enum { RUN = 32 };

/* Finds the first of the largest elements of `count` windows, which are all like `r` and lie `stride` apart. */
TAUTO_SPECIALIZED void find_largest(tauto_elements x, pool_taps r, int64_t stride, int64_t count, int64_t *found) {
  uint64_t best[RUN] = {0};
  for (int64_t i = 0; i < count; i++) found[i] = r.count ? r.first + i * stride : -1;
  while (r.count--)
    for (int64_t i = 0, source = next_source(&r); i < count; i++, source += stride) {
      uint64_t key = tauto_order_key(x, source);
      int64_t wins = -(int64_t)(key > best[i]); /* a mask, since a branch would be mispredicted */
      found[i] ^= (found[i] ^ source) & wins;
      best[i] ^= (best[i] ^ key) & (uint64_t)wins;
    }
}

/* Returns how many windows along the last axis, from `at` on, may be taken together because none meets the padding. */
static int64_t run_from(const tauto_geometry *g, int64_t at) {
  enum { LAST = TAUTO_SPATIAL - 1 };
  int64_t first = at * g->stride[LAST] - g->begin[LAST];
  int64_t room = g->in.size[LAST] - 1 - first - (g->kernel[LAST] - 1) * g->dilation[LAST];
  return first < 0 || room < 0 ? 1 : tauto_min(tauto_min(room / g->stride[LAST] + 1, g->out.size[LAST] - at), RUN);
}

/* The indices count through the whole input. */
static bool index_planes(const void *context, int64_t first, int64_t end, int worker) {
  const tauto_call *call = context;
  tauto_geometry g = tauto_window_geometry(call->node);
  const int64_t *size = g.in.size;
  bool by_columns = ((const tauto_pool_indices_attrs *)call->node->attrs)->storage_order;
  int64_t *found = (int64_t *)call->out->data + first * g.out.channel_step, at[TAUTO_SPATIAL] = {0};
  for (int64_t image = first * g.in.channel_step, plane = first; plane < end; plane++, image += g.in.channel_step) do {
      int64_t count = run_from(&g, at[2]);
      pool_taps r = reach_of(&g, at);
      r.first += image;
      if (call->in->dtype == TAUTO_FLOAT32)
        find_largest(tauto_elements_as(call->in, TAUTO_FLOAT32), r, g.stride[2], count, found);
      else
        find_largest(tauto_elements_of(call->in), r, g.stride[2], count, found);
      for (int64_t i = 0; by_columns && r.count && i < count; i++) {
        int64_t own = found[i] - image;
        found[i] = image + (own % size[2] * size[1] + own / size[2] % size[1]) * size[0] + own / size[2] / size[1];
      }
      found += count;
      at[2] += count - 1;
    } while (tauto_next_index(at, g.out.size, TAUTO_SPATIAL));
  return true;
}

static tauto_status max_pool_indices(const tauto_call *call) {
  int64_t planes = call->out->dims[0] * call->out->dims[1];
  tauto_for_ranges(call, planes, call->in->count / planes, index_planes, call);
  return TAUTO_OK;
}

const tauto_op tauto_op_max_pool_indices = {.name = "MaxPoolIndices",
                                            .least_inputs = 1,
                                            .most_inputs = 1,
                                            .traits = TAUTO_OP_ANY_RANK,
                                            .dtypes = TAUTO_NUMBERS,
                                            .attrs_size = sizeof(tauto_pool_indices_attrs),
                                            .infer = infer_indices,
                                            .reference = max_pool_indices,
                                            .steps = steps};
