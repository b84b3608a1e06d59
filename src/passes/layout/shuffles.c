/* Rules that reorder a convolution's weights, so that channels need not be reordered in each run. */
#include <stdlib.h>

#include "ops/catalog/quantized.h"
#include "passes/analysis/arrangement.h"
#include "passes/analysis/rounding.h"
#include "passes/layout/layout.h"
#include "passes/simplify/simplify.h"

enum { MOST_NODES = 64, MOST_RUNS = 12, MOST_CHANNELS = 1 << 14 };

/* ---- Where channels come from ---- */

/* One channel of a convolution's input. */
typedef struct {
  tauto_value *source; /* the tensor that has it before any Concat, Slice or shuffle */
  int64_t channel;     /* there */
  int64_t position;    /* in the input */
} channel_origin;

typedef struct {
  channel_origin *origins;
  int64_t count;
  bool shuffled;
} channel_routes;

static int64_t channels_of(const tauto_value *value) {
  const tauto_type *type = &value->type;
  return type->rank > 0 && tauto_dim_is_fixed(type->dims[type->rank - 1]) ? type->dims[type->rank - 1].constant : 0;
}

/* Whether a Concat or a Split works along the channels, and each of its parts has a fixed number of them. */
static bool has_parts_of_channels(const tauto_node *node, tauto_value *const *parts, int count) {
  int rank = node->out[0]->type.rank;
  if (count > MOST_RUNS) return false;
  for (int i = 0; i < count; i++)
    if (!channels_of(parts[i])) return false;
  return tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, rank) == rank - 1;
}

/* Whether `y` comes from a Transpose between reshapes that together move nothing but the channels. */
static bool is_shuffle(const tauto_value *y, tauto_arrangement *a) {
  const tauto_node *merge = tauto_producer_if(y, &tauto_op_reshape);
  const tauto_node *transpose = merge ? tauto_producer_if(merge->in[0], &tauto_op_transpose) : NULL;
  const tauto_node *split = transpose ? tauto_producer_if(transpose->in[0], &tauto_op_reshape) : NULL;
  if (!split || !tauto_type_same_shape(&split->in[0]->type, &y->type) || !tauto_arrangement_between(split->in[0], y, a))
    return false;
  for (int i = 0; i < a->count; i++)
    if (a->pieces[i].axis < y->type.rank - 1 ? a->pieces[i].place != i : !tauto_dim_is_fixed(a->pieces[i].size))
      return false;
  return true;
}

static int64_t channel_before_shuffle(const tauto_arrangement *a, int64_t channel) {
  int64_t before = 0;
  for (int i = a->count - 1; i >= 0 && a->pieces[i].axis == a->type.rank - 1; i--) {
    int64_t stride = 1, size = a->pieces[i].size.constant;
    for (int k = 0; k < a->count; k++)
      stride *= a->pieces[k].place > a->pieces[i].place ? a->pieces[k].size.constant : 1;
    before += channel % size * stride;
    channel /= size;
  }
  return before;
}

/* Whether `y` is a run of the channels of its node's first input, and where that starts. */
static bool is_run_of_channels(const tauto_value *y, int64_t *first) {
  const tauto_node *node = y->producer;
  int64_t origin[TAUTO_MAX_RANK];
  int last = y->type.rank - 1;
  if (node->op == &tauto_op_split) {
    if (!has_parts_of_channels(node, node->out, node->out_count) || !channels_of(node->in[0])) return false;
    *first = 0;
    for (int i = 0; node->out[i] != y; i++) *first += channels_of(node->out[i]);
    return true;
  }
  if (node->op != &tauto_op_slice || !tauto_slice_origin(node, origin) || !channels_of(node->in[0])) return false;
  for (int axis = 0; axis < last; axis++)
    if (!tauto_dim_equal(y->type.dims[axis], node->in[0]->type.dims[axis])) return false;
  *first = origin[last];
  return true;
}

/* Moves the channels that come from `y` one node back, if that only copies channels. */
static bool step_back(channel_routes *routes, const tauto_value *y) {
  const tauto_node *node = y->producer;
  tauto_arrangement shuffle;
  int64_t first = 0;
  if (!node || !channels_of(y)) return false;
  bool joins = node->op == &tauto_op_concat && has_parts_of_channels(node, node->in, node->in_count);
  bool shuffles = is_shuffle(y, &shuffle);
  if (!joins && !shuffles && !is_run_of_channels(y, &first)) return false;
  routes->shuffled |= shuffles;
  for (channel_origin *o = routes->origins; o < routes->origins + routes->count; o++) {
    if (o->source != y) continue;
    int input = 0;
    while (joins && o->channel >= channels_of(node->in[input])) o->channel -= channels_of(node->in[input++]);
    o->source = shuffles ? shuffle.source : node->in[input];
    o->channel = shuffles ? channel_before_shuffle(&shuffle, o->channel) : o->channel + first;
  }
  return true;
}

static int compare_origins(const void *first, const void *second) {
  const channel_origin *a = first, *b = second;
  if (a->source != b->source) return a->source->id < b->source->id ? -1 : 1;
  if (a->channel != b->channel) return a->channel < b->channel ? -1 : 1;
  return a->position < b->position ? -1 : 1;
}

static void find_routes(channel_routes *routes, tauto_value *x) {
  for (int64_t i = 0; i < routes->count; i++)
    routes->origins[i] = (channel_origin){.source = x, .channel = i, .position = i};
  int nodes = 0;
  for (int64_t i = 0; i < routes->count; i++)
    while (nodes < MOST_NODES && step_back(routes, routes->origins[i].source)) nodes++;
}

/* ---- Channel shuffles ---- */

static bool starts_run(const channel_routes *routes, int64_t i) {
  const channel_origin *o = &routes->origins[i];
  return i == 0 || o[-1].source != o->source || o[-1].channel + 1 != o->channel;
}

/* Joins the runs of channels where they lie, unless there are too many. */
static tauto_value *emit_runs(tauto_builder *b, const channel_routes *routes) {
  tauto_value *runs[MOST_RUNS];
  int count = 0;
  for (int64_t i = 0; i < routes->count; i++) count += starts_run(routes, i);
  if (count > MOST_RUNS) return NULL;
  for (int64_t run = 0, first = 0, end; run < count; run++, first = end) {
    for (end = first + 1; end < routes->count && !starts_run(routes, end);) end++;
    const channel_origin *o = &routes->origins[first];
    runs[run] = tauto_emit_slice(b, o->source, o->source->type.rank - 1, o->channel, o->channel + end - first);
  }
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = -1}, runs, count);
}

/* A convolution of floats or of levels. All inputs after the first are constants that start with its output channels.
 */
typedef struct {
  const tauto_node *node;
  tauto_value *in[TAUTO_PRODUCT_INPUTS];
} convolution;

static const tauto_window *window_of(const convolution *conv) { return conv->node->attrs; }

static bool is_convolution_of_last_channels(const tauto_value *y, convolution *conv) {
  const tauto_node *node = conv->node = y->producer;
  if (!node ||
      (node->op != &tauto_op_quantized_conv && !(node->op == &tauto_op_conv && tauto_linear_of(y, &(tauto_linear){0}))))
    return false;
  for (int i = 0; i < node->in_count; i++) {
    conv->in[i] = node->in[i];
    if (i && node->in[i] && !node->in[i]->constant) return false;
  }
  return !window_of(conv)->transposed && tauto_window_channel_axis(node) == y->type.rank - 1 && channels_of(y) &&
         tauto_only_reader(node->in[TAUTO_PRODUCT_WEIGHTS]);
}

/* Sums of levels have no order. */
static bool may_reorder_terms(const convolution *conv) {
  tauto_linear layer;
  return !tauto_linear_of(conv->node->out[0], &layer) || tauto_may_round_anew(&layer, conv->node->out[0]);
}

static void reorder_outputs(tauto_builder *b, convolution *conv, tauto_value *order) {
  for (int i = 1; i < conv->node->in_count; i++)
    if (conv->in[i]) conv->in[i] = tauto_evaluated(b, EMIT(b, gather, conv->in[i], order));
}

static tauto_value *emit_convolution(tauto_builder *builder, convolution *conv, tauto_value *x) {
  tauto_builder b = *builder;
  tauto_builder_name_as(&b, conv->node);
  conv->in[0] = x;
  tauto_value *y = tauto_emit_list(&b, conv->node->op, conv->node->attrs, conv->in, conv->node->in_count);
  builder->status = b.status;
  return y;
}

static tauto_value *read_unshuffled(tauto_builder *b, convolution layer, convolution *depthwise,
                                    channel_routes *routes) {
  find_routes(routes, (depthwise ? depthwise->node : layer.node)->in[0]);
  if (!routes->shuffled) return NULL;
  qsort(routes->origins, (size_t)routes->count, sizeof *routes->origins, compare_origins);
  tauto_value *x = emit_runs(b, routes), *order = x ? tauto_const_new(b, TAUTO_INT64, 1, &routes->count) : NULL;
  if (!order) return NULL;
  for (int64_t i = 0; i < routes->count; i++) tauto_set_int(order->constant, i, routes->origins[i].position);
  if (depthwise) {
    reorder_outputs(b, depthwise, order);
    x = emit_convolution(b, depthwise, x);
  }
  tauto_value **weights = &layer.in[TAUTO_PRODUCT_WEIGHTS];
  *weights = tauto_evaluated(b, EMIT_AXIS(b, gather, 1, *weights, order));
  return emit_convolution(b, &layer, x);
}

/* A convolution that reads shuffled channels, perhaps through a depthwise one, reads them where they were computed. Not
 * exact: it adds its terms in another order. */
static tauto_value *shuffle_into_weights(tauto_rewrite *rewrite, const tauto_node *node) {
  convolution layer, before;
  if (!is_convolution_of_last_channels(node->out[0], &layer)) return NULL;
  channel_routes routes = {.count = channels_of(node->in[0])};
  if (window_of(&layer)->groups != 1 || routes.count < 1 || routes.count > MOST_CHANNELS || !may_reorder_terms(&layer))
    return NULL;
  bool depthwise = tauto_only_reader(node->in[0]) && is_convolution_of_last_channels(node->in[0], &before) &&
                   window_of(&before)->groups == routes.count && channels_of(before.node->in[0]) == routes.count;
  const tauto_node *maker = (depthwise ? before.node : node)->in[0]->producer;
  if (!maker || !(maker->op->traits & TAUTO_OP_MOVES_DATA)) return NULL;
  routes.origins = tauto_builder_need(&rewrite->builder, tauto_alloc((size_t)routes.count, sizeof *routes.origins));
  tauto_value *y =
      routes.origins ? read_unshuffled(&rewrite->builder, layer, depthwise ? &before : NULL, &routes) : NULL;
  tauto_free(routes.origins);
  return y;
}

/* ---- Pixel shuffles ---- */

/* A pixel shuffle copies whole runs of channels if the convolution before it gives them in that order. */
static tauto_value *order_channels_for_pixels(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_depth_attrs attrs = *(const tauto_depth_attrs *)node->attrs;
  convolution layer = {0};
  if (attrs.mode != TAUTO_CRD || attrs.layout != TAUTO_CHANNELS_LAST || !tauto_only_reader(node->in[0]) ||
      !is_convolution_of_last_channels(node->in[0], &layer) || window_of(&layer)->groups != 1)
    return NULL;
  tauto_builder *b = &rewrite->builder;
  int64_t channels = channels_of(node->in[0]), pixels = attrs.blocksize * attrs.blocksize, depth = channels / pixels;
  tauto_value *order = tauto_const_new(b, TAUTO_INT64, 1, &channels);
  for (int64_t i = 0; order && i < channels; i++) tauto_set_int(order->constant, i, i % depth * pixels + i / depth);
  reorder_outputs(b, &layer, order);
  attrs.mode = TAUTO_DCR;
  return EMIT_ATTRS(b, depth_to_space, &attrs, emit_convolution(b, &layer, layer.in[0]));
}

const tauto_rule tauto_shuffle_rules[] = {
    {.name = "shuffle-into-weights", .root = NULL, .exact = false, .apply = shuffle_into_weights},
    {.name = "order-channels-for-pixels",
     .root = &tauto_op_depth_to_space,
     .exact = true,
     .apply = order_channels_for_pixels},
    {0}};
