#include "quantize/channels.h"

#include <math.h>

#include "math/wide.h"

/* The tree of this slot holds all that must keep their size. */
enum { FIXED = 0 };

static int64_t root_of(const tauto_channels *c, int64_t slot) {
  while (c->slots[slot].parent != slot) slot = c->slots[slot].parent = c->slots[c->slots[slot].parent].parent;
  return slot;
}

static void join(const tauto_channels *c, int64_t a, int64_t b) {
  a = root_of(c, a);
  b = root_of(c, b);
  c->slots[tauto_max(a, b)].parent = tauto_min(a, b);
}

static tauto_channel_span span_of(const tauto_channels *c, const tauto_value *value) {
  return value ? c->of_value[value->id] : (tauto_channel_span){0};
}

static void fix(const tauto_channels *c, const tauto_value *value) {
  tauto_channel_span span = span_of(c, value);
  for (int64_t i = 0; i < span.count; i++) join(c, FIXED, span.first + i);
}

/* ---- What each node does to channels ---- */

static bool is_own_vector(const tauto_value *value, const tauto_type *y, int axis) {
  return value && value->constant && value->type.dtype == TAUTO_FLOAT32 && value->type.rank == 1 &&
         tauto_only_reader(value) && tauto_dim_is(y->dims[axis], value->constant->count);
}

/* The axis along which a normalisation ends in a scale and a shift that can take a gain in, or -1. */
static int affine_axis(const tauto_node *node) {
  const tauto_type *y = &node->out[0]->type;
  bool by_channel = node->op == &tauto_op_batch_norm || node->op == &tauto_op_instance_norm;
  if ((!by_channel && node->op != &tauto_op_layer_norm) || node->out_count > 1 || y->rank < 2) return -1;
  int axis = by_channel ? node->op->channel_axis(node) : y->rank - 1;
  bool suits = axis >= 0 && is_own_vector(node->in[1], y, axis) && is_own_vector(tauto_node_input(node, 2), y, axis);
  return suits ? axis : -1;
}

/* The operand whose channels the node may pass on. */
static const tauto_value *main_operand(const tauto_channels *c, const tauto_node *node) {
  if (node->op != &tauto_op_mul) return tauto_node_input(node, 0);
  /* The other factor is a gate, such as a sigmoid. */
  bool first = span_of(c, node->in[0]).count && tauto_type_same_shape(&node->in[0]->type, &node->out[0]->type);
  const tauto_node *maker = node->in[0]->producer;
  return node->in[!first || (maker && (maker->op == &tauto_op_sigmoid || maker->op == &tauto_op_hard_sigmoid))];
}

static int axis_after(const tauto_network *network, const tauto_channels *c, const tauto_node *node) {
  const tauto_layer *layer = network->layer_of[node->out[0]->id];
  if (tauto_takes_gains(layer)) return layer->channel_axis;
  if (affine_axis(node) >= 0) return affine_axis(node);
  tauto_channel_span x = span_of(c, main_operand(c, node));
  if (!x.count) return -1;
  return node->op == &tauto_op_transpose
             ? (int)tauto_ints_inverse((tauto_ints[]){tauto_transpose_perm(node)}).at[x.axis]
             : x.axis;
}

/* Whether f(g * x) = g * f(x) for a positive gain g of each channel. A Clip from zero counts, since no gain
 * takes what was seen of a channel beyond its upper bound. */
static bool passes_gains(const tauto_node *node, int axis) {
  const tauto_op *op = node->op;
  tauto_bounds bounds;
  unsigned reduced;
  if (op == &tauto_op_reduce_mean || op == &tauto_op_reduce_max)
    return tauto_reduced_axes(node, &reduced) && reduced % (2U << axis) == 0;
  if (op == &tauto_op_max_pool || op == &tauto_op_average_pool) return op->channel_axis(node) == axis;
  if (op == &tauto_op_resize)
    return ((const tauto_resize_attrs *)node->attrs)->coordinate_transformation_mode != TAUTO_CROP_AND_RESIZE;
  return op == &tauto_op_leaky_relu || op == &tauto_op_prelu || op == &tauto_op_mul || op == &tauto_op_transpose ||
         (tauto_clamps(node, &bounds) && bounds.low == 0);
}

static void join_run(const tauto_channels *c, tauto_channel_span x, int64_t first) {
  for (int64_t i = 0; i < x.count; i++) join(c, x.first + i, first + i);
}

static bool link_operands(const tauto_channels *c, const tauto_node *node, tauto_channel_span y) {
  bool along = node->op == &tauto_op_concat &&
               tauto_axis_of(((const tauto_axis_attrs *)node->attrs)->axis, node->out[0]->type.rank) == y.axis;
  for (int i = 0; i < node->in_count; i++) {
    tauto_channel_span x = span_of(c, node->in[i]);
    if (!x.count || x.axis != y.axis || node->in[i]->type.rank != node->out[0]->type.rank) return false;
    if (!along && x.count != y.count) return false;
  }
  for (int i = 0; i < node->in_count; i++) {
    join_run(c, span_of(c, node->in[i]), y.first);
    if (along) y.first += span_of(c, node->in[i]).count;
  }
  return true;
}

/* Channels of zeros may have any gain. */
static bool link_padded(const tauto_channels *c, const tauto_node *node, tauto_channel_span x, tauto_channel_span y) {
  const tauto_tensor *pads = node->in[1]->constant;
  if (!pads || tauto_node_input(node, 3) || !tauto_only_selects(node)) return false;
  int64_t before = tauto_get_int(pads, x.axis);
  bool fills = ((const tauto_pad_attrs *)node->attrs)->mode == TAUTO_FILL_CONSTANT;
  if (before < 0 || before + x.count > y.count || (!fills && x.count != y.count)) return false;
  join_run(c, x, y.first + before);
  return true;
}

static bool link_spread(const tauto_channels *c, const tauto_node *node, tauto_channel_span x, tauto_channel_span y) {
  if (node->op == &tauto_op_depth_to_space) {
    const tauto_depth_attrs *attrs = node->attrs;
    if (x.axis != tauto_layout_channel_axis(attrs->layout, node->in[0]->type.rank)) return false;
    for (int64_t i = 0; i < x.count; i++)
      join(c, x.first + i, y.first + (attrs->mode == TAUTO_DCR ? i % y.count : i / (x.count / y.count)));
    return true;
  }
  /* A reshape keeps the channels apart if it keeps all that lies before them. */
  for (int axis = 0; axis < x.axis; axis++)
    if (!tauto_dim_equal(node->in[0]->type.dims[axis], node->out[0]->type.dims[axis])) return false;
  if (y.count % x.count) return false;
  for (int64_t i = 0; i < y.count; i++) join(c, y.first + i, x.first + i / (y.count / x.count));
  return true;
}

/* Joins the result's slots to those of the main operand, if the node allows it. */
static bool link_through(const tauto_channels *c, const tauto_node *node) {
  tauto_channel_span x = span_of(c, main_operand(c, node)), y = span_of(c, node->out[0]);
  if (!x.count || !y.count) return false;
  if (node->op == &tauto_op_pad) return link_padded(c, node, x, y);
  if (node->op == &tauto_op_depth_to_space || node->op->traits & TAUTO_OP_RESHAPES) return link_spread(c, node, x, y);
  bool broadcasts =
      node->op->traits & TAUTO_OP_ELEMENTWISE && main_operand(c, node)->type.rank != node->out[0]->type.rank;
  if (x.count != y.count || broadcasts || !passes_gains(node, x.axis)) return false;
  join_run(c, x, y.first);
  return true;
}

static void link_node(const tauto_network *network, const tauto_channels *c, const tauto_node *node) {
  const tauto_op *op = node->op;
  const tauto_layer *layer = network->layer_of[node->out[0]->id];
  tauto_channel_span y = span_of(c, node->out[0]);
  if (op->traits & TAUTO_OP_READS_SHAPE) return;
  if (tauto_takes_gains(layer)) {
    if (layer->node != node) join_run(c, span_of(c, layer->node->out[0]), y.first);
    if (layer->node == node && span_of(c, node->in[0]).axis != layer->channel_axis) fix(c, node->in[0]);
    return;
  }
  bool merges = op == &tauto_op_add || op == &tauto_op_sub || op == &tauto_op_concat;
  if (merges && y.count && link_operands(c, node, y)) return;
  bool passes = !merges && link_through(c, node);
  for (int i = 0, spared = !passes; i < node->in_count; i++) {
    if (spared || node->in[i] != main_operand(c, node))
      fix(c, node->in[i]);
    else
      spared = true;
  }
  for (int i = passes || affine_axis(node) >= 0; i < node->out_count; i++) fix(c, node->out[i]);
}

static void give_slots(tauto_channels *c, const tauto_value *value, int axis, int64_t count) {
  c->of_value[value->id] = (tauto_channel_span){.axis = axis, .first = c->count, .count = count};
  c->count += count;
}

static bool is_source(const tauto_quantizers *quantizers, const tauto_value *value) {
  return quantizers->of_value[value->id] && quantizers->of_value[value->id]->source == value;
}

/* A tensor whose channels are not followed is watched along those of a layer that reads it, or else as a whole. */
static void give_slots_to_watch(const tauto_network *network, tauto_channels *c, const tauto_value *value) {
  TAUTO_EACH_USE(use, value) {
    const tauto_layer *layer = tauto_layer_at(network, use->node);
    if (!tauto_takes_gains(layer)) continue;
    give_slots(c, value, layer->channel_axis, layer->groups * layer->terms / layer->taps);
    return;
  }
  give_slots(c, value, -1, 1);
}

static tauto_status list_watched(tauto_network *network, const tauto_quantizers *quantizers, tauto_channels *c) {
  TAUTO_NEED_MEMORY(c->watched = tauto_table_of_values(network, &network->arena, sizeof *c->watched));
  for (size_t id = 0; id < network->graph->values.count; id++) {
    const tauto_value *value = network->graph->values.items[id];
    bool clipped =
        tauto_producer_if(value, &tauto_op_clip) && span_of(c, value).count && quantizers->bounds[id].low == 0;
    if (!clipped && !is_source(quantizers, value)) continue;
    if (!span_of(c, value).count) give_slots_to_watch(network, c, value);
    c->watched[c->watched_count++] = value;
  }
  return TAUTO_OK;
}

tauto_status tauto_follow_channels(tauto_network *network, const tauto_quantizers *quantizers,
                                   tauto_channels *channels) {
  enum { MOST_CHANNELS = 1 << 17 };
  TAUTO_NEED_MEMORY(channels->of_value = tauto_table_of_values(network, &network->arena, sizeof *channels->of_value));
  channels->count = FIXED + 1;
  TAUTO_EACH_NODE(node, network->graph) {
    const tauto_type *y = &node->out[0]->type;
    int axis = y->dtype == TAUTO_FLOAT32 && !y->containers ? axis_after(network, channels, node) : -1;
    if (axis < 0 || axis >= y->rank || !tauto_dim_is_fixed(y->dims[axis])) continue;
    if (y->dims[axis].constant <= MOST_CHANNELS || network->layer_of[node->out[0]->id])
      give_slots(channels, node->out[0], axis, y->dims[axis].constant);
  }
  int64_t followed = channels->count, total = followed + (int64_t)quantizers->count;
  for (const tauto_layer *layer = network->layers.items; layer < network->layers.items + network->layers.count; layer++)
    if (layer->weights) total += layer->groups * layer->terms / layer->taps;
  TAUTO_NEED_MEMORY(channels->slots = tauto_arena_alloc(&network->arena, (size_t)total, sizeof *channels->slots));
  for (int64_t slot = 0; slot < total; slot++)
    channels->slots[slot] = (tauto_channel){.parent = slot < followed ? slot : FIXED, .gain = 1};
  TAUTO_EACH_NODE(node, network->graph) link_node(network, channels, node);
  for (int i = 0; i < network->graph->results->in_count; i++) fix(channels, network->graph->results->in[i]);
  return list_watched(network, quantizers, channels);
}

/* ---- Gains ---- */

/* The range of a Clip that has no quantiser of its own ends at its bound. */
static void measure_loudness(const tauto_channels *c, const tauto_quantizers *quantizers, const tauto_value *value) {
  tauto_channel_span span = span_of(c, value);
  const tauto_channel *own = c->slots + span.first;
  float lowest = 0, highest = is_source(quantizers, value) ? 0 : (float)quantizers->bounds[value->id].high;
  for (int64_t i = 0; i < span.count; i++) {
    lowest = fminf(lowest, own[i].lowest);
    highest = fmaxf(highest, own[i].highest);
  }
  for (int64_t i = 0; i < span.count; i++) {
    tauto_channel *root = &c->slots[root_of(c, span.first + i)];
    root->watched++;
    if (lowest < 0) root->loudness = fmaxf(root->loudness, own[i].lowest / lowest);
    if (highest > 0) root->loudness = fmaxf(root->loudness, own[i].highest / highest);
  }
}

/* A channel is brought only part of the way, on a logarithmic scale. That leaves room for inputs that drive it harder
 * than the samples did, and shares the spread with the weights that follow. One that never moved is left alone. */
static float gain_for(float loudness) {
  const double share_of_the_way = 0.6, least_loudness = 1.0 / 16;
  return loudness > 0 ? (float)tauto_pow(fmax(loudness, least_loudness), -share_of_the_way) : 1;
}

static float gain_at(const tauto_channels *c, const tauto_value *value, int64_t channel) {
  tauto_channel_span span = span_of(c, value);
  return channel < span.count ? c->slots[root_of(c, span.first + channel)].gain : 1;
}

static tauto_status amplify_vector(const tauto_channels *c, const tauto_value *y, tauto_tensor *vector) {
  TAUTO_TRY(tauto_tensor_unshare(vector));
  for (int64_t i = 0; i < vector->count; i++) ((float *)vector->data)[i] *= gain_at(c, y, i);
  return TAUTO_OK;
}

static tauto_status amplify_layer(const tauto_channels *c, const tauto_layer *layer) {
  TAUTO_TRY(tauto_tensor_unshare(layer->weights->constant));
  float *weights = layer->weights->constant->data;
  for (int64_t channel = 0; channel < layer->channels; channel++)
    for (int64_t term = 0; term < layer->terms; term += layer->taps) {
      float factor = gain_at(c, layer->result, channel) /
                     gain_at(c, layer->node->in[0], tauto_input_channel(layer, channel, term));
      float *taps = weights + tauto_weight_index(layer, channel, term);
      for (int64_t tap = 0; tap < layer->taps; tap++) taps[tap] *= factor;
    }
  return layer->bias ? amplify_vector(c, layer->result, layer->bias->constant) : TAUTO_OK;
}

tauto_status tauto_apply_gains(const tauto_network *network, const tauto_channels *channels) {
  for (int64_t at = 0; at < channels->count; at++)
    tauto_amplify_channel(&channels->slots[at], channels->slots[root_of(channels, at)].gain);
  TAUTO_EACH_NODE(node, network->graph) {
    const tauto_layer *layer = tauto_layer_at(network, node);
    if (tauto_takes_gains(layer)) TAUTO_TRY(amplify_layer(channels, layer));
    for (int i = 1; i <= 2 && affine_axis(node) >= 0; i++)
      TAUTO_TRY(amplify_vector(channels, node->out[0], node->in[i]->constant));
  }
  for (int64_t at = 0; at < channels->count; at++) channels->slots[at].gain = 1;
  return TAUTO_OK;
}

tauto_status tauto_equalize(const tauto_network *network, const tauto_quantizers *quantizers,
                            tauto_channels *channels) {
  for (size_t i = 0; i < channels->watched_count; i++) measure_loudness(channels, quantizers, channels->watched[i]);
  for (int64_t at = FIXED + 1; at < channels->count; at++)
    channels->slots[at].gain = gain_for(channels->slots[at].loudness);
  return tauto_apply_gains(network, channels);
}

bool tauto_plan_gains(const tauto_channels *channels, const tauto_value *value, const float *gains) {
  tauto_channel_span span = span_of(channels, value);
  for (int64_t i = 0; i < span.count; i++) {
    int64_t root = root_of(channels, span.first + i);
    if (root == FIXED || channels->slots[root].watched > 1) return false;
  }
  for (int64_t i = 0; i < span.count; i++) channels->slots[root_of(channels, span.first + i)].gain = gains[i];
  return true;
}
