/* Max and average pooling. */
#include <math.h>

#include "math/window_taps.h"
#include "ops/core/order.h"
#include "ops/core/ranges.h"
#include "ops/core/reals.h"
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

/* What hangs over the padding under ceil_mode is never counted. */
static double taps_with_padding(const tauto_geometry *g, const int64_t *at) {
  double count = 1;
  for (int axis = 0; axis < TAUTO_SPATIAL; axis++)
    count *= (double)tauto_taps_before(g, axis, at[axis], g->in.size[axis] + tauto_max(g->end[axis], 0));
  return count;
}

/* The channels of a pixel are taken side by side. */
enum { CHANNELS_AT_ONCE = 32 };

typedef struct {
  const tauto_call *call;
  tauto_geometry g;
} pooling;

/* `from` is the channels' line at the sample's first pixel. */
static void pool_pixel(const pooling *p, tauto_line from, const int64_t *at, double *y) {
  bool averages = p->call->node->op == &tauto_op_average_pool;
  pool_taps r = reach_of(&p->g, at);
  double room[CHANNELS_AT_ONCE];
  for (int64_t i = 0; i < from.count; i++) y[i] = averages ? 0 : -INFINITY;
  for (int64_t tap = 0, image = from.first; tap < r.count; tap++) {
    from.first = image + next_source(&r);
    const double *x = tauto_view_reals(p->call->in, from, room);
    if (averages)
      for (int64_t i = 0; i < from.count; i++) y[i] += x[i];
    else
      for (int64_t i = 0; i < from.count; i++) y[i] = (x[i] > y[i]) | isnan(x[i]) ? x[i] : y[i];
  }
  if (!averages) return;
  double taps =
      ((const tauto_window *)p->call->node->attrs)->count_padding ? taps_with_padding(&p->g, at) : (double)r.count;
  for (int64_t i = 0; i < from.count; i++) y[i] /= taps;
}

static bool pool_pixels(const void *context, int64_t first, int64_t end, int worker) {
  enum { SAMPLE, BLOCK, PIXEL, AXES = PIXEL + TAUTO_SPATIAL };
  const pooling *p = context;
  const tauto_image *in = &p->g.in, *out = &p->g.out;
  int64_t dims[] = {p->g.batch, tauto_ceil_div(out->channels, CHANNELS_AT_ONCE), out->size[0], out->size[1],
                    out->size[2]};
  int64_t at[AXES];
  tauto_index_of(first, dims, AXES, at);
  for (; first < end; first++, tauto_next_index(at, dims, AXES)) {
    int64_t channel = at[BLOCK] * CHANNELS_AT_ONCE, count = tauto_min(out->channels - channel, CHANNELS_AT_ONCE);
    int64_t to = at[SAMPLE] * out->sample_step + channel * out->channel_step +
                 tauto_offset_of(at + PIXEL, out->step, TAUTO_SPATIAL);
    double y[CHANNELS_AT_ONCE];
    pool_pixel(p,
               (tauto_line){.first = at[SAMPLE] * in->sample_step + channel * in->channel_step,
                            .step = in->channel_step,
                            .count = count},
               at + PIXEL, y);
    tauto_store_reals(p->call->out, (tauto_line){.first = to, .step = out->channel_step, .count = count}, y);
  }
  return true;
}

static tauto_status pool(const tauto_call *call) {
  pooling p = {.call = call, .g = tauto_window_geometry(call->node)};
  int64_t blocks = call->out->count / p.g.out.channels * tauto_ceil_div(p.g.out.channels, CHANNELS_AT_ONCE);
  tauto_for_ranges(call, blocks, CHANNELS_AT_ONCE * (int64_t)steps(call->node), pool_pixels, &p);
  return TAUTO_OK;
}

#define POOL(op_name, classes)                                                                           \
  .name = (op_name), .least_inputs = 1, .most_inputs = 1, .traits = TAUTO_OP_WINDOW | TAUTO_OP_ANY_RANK, \
  .dtypes = (classes), .attrs_size = sizeof(tauto_window), .infer = infer, .reference = pool,            \
  .relabel = tauto_window_relabel, .channel_axis = tauto_window_channel_axis, .steps = steps

const tauto_op tauto_op_max_pool = {POOL("MaxPool", TAUTO_NUMBERS), .numerics = TAUTO_NUMERIC_EXACT};
const tauto_op tauto_op_average_pool = {POOL("AveragePool", TAUTO_FLOATS)};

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
