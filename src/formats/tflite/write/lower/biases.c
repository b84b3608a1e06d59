/* XNNPACK starts each sum from the bias, and so rounds every term to the bias's last place. Where a BatchNormalization
 * has left a channel with a small signal on a large offset, that costs digits which the source had, and the next layer
 * magnifies the loss. A bias that is added afterwards rounds only once. That pays in the first layers, whose errors are
 * alike all over a flat background and pass through the whole network. In later ones it gains little. */
#include <math.h>

#include "formats/tflite/write/core/written.h"
#include "formats/tflite/write/lower/steps.h"

/* Work is counted in multiply-adds. A pass over an element takes as long as so many, and a dynamic size is so large. */
enum { WORK_OF_AN_ELEMENT = 8, USUAL_SIZE = 256 };
/* A bias moves if that makes some channel's error so many times smaller. A channel whose bias is even further above its
 * signal is dead. */
enum { LEAST_GAIN = 4, DEAD_RATIO = 256 };
/* Every version of ADD broadcasts over so many. */
enum { MOST_AXES = 4 };
/* All the additions together may take this share of the model's work. */
static const double share_of_work = 0.01;

typedef struct {
  tauto_node *node;
  int bias_at;
  int64_t channels, terms;
  int64_t channel_step, term_step; /* in the weights */
} lite_layer;

static bool layer_of(tauto_node *node, lite_layer *layer) {
  int64_t code = tauto_lite_attrs(node)->code;
  bool depthwise = code == LITE_OP_DEPTHWISE_CONV_2D;
  if (!depthwise && code != LITE_OP_CONV_2D && code != LITE_OP_FULLY_CONNECTED && code != LITE_OP_TRANSPOSE_CONV)
    return false;
  const tauto_tensor *weights = node->in[1]->constant;
  if (!weights || !weights->count || weights->dtype != TAUTO_FLOAT32) return false;
  int64_t channels = weights->dims[depthwise ? weights->rank - 1 : 0], terms = weights->count / channels;
  *layer = (lite_layer){.node = node,
                        .bias_at = code == LITE_OP_TRANSPOSE_CONV ? 3 : 2,
                        .channels = channels,
                        .terms = terms,
                        .channel_step = depthwise ? 1 : terms,
                        .term_step = depthwise ? channels : 1};
  return true;
}

static double elements_of(const tauto_value *value) {
  double count = tauto_type_elements(&value->type);
  for (int axis = 0; axis < value->type.rank; axis++) {
    tauto_dim size = value->type.dims[axis];
    if (!tauto_dim_is_fixed(size)) count *= USUAL_SIZE * (tauto_dim_is_unknown(size) ? 1 : tauto_dim_growth(size));
  }
  return count;
}

/* Compares the squared errors of the two orders, for inputs near 1. */
static bool loses_digits(const lite_layer *layer) {
  const tauto_value *bias = tauto_node_input(layer->node, layer->bias_at);
  if (layer->node->out[0]->type.rank > MOST_AXES || !bias || !bias->constant ||
      bias->constant->count != layer->channels)
    return false;
  for (int64_t channel = 0; channel < layer->channels; channel++) {
    const float *weights = (const float *)layer->node->in[1]->constant->data + channel * layer->channel_step;
    double offset = tauto_get_real(bias->constant, channel), signal = 0, terms = (double)layer->terms;
    offset *= offset;
    for (int64_t i = 0; i < layer->terms; i++)
      signal += (double)weights[i * layer->term_step] * weights[i * layer->term_step];
    double bias_first = terms * offset, bias_last = offset + terms * signal / 2;
    if (bias_first >= LEAST_GAIN * LEAST_GAIN * bias_last && offset < DEAD_RATIO * DEAD_RATIO * signal) return true;
  }
  return false;
}

static double work_of(const tauto_graph *graph) {
  double work = 0;
  lite_layer layer;
  TAUTO_EACH_NODE(node, graph)
    if (layer_of(node, &layer)) work += elements_of(node->out[0]) * (double)(WORK_OF_AN_ELEMENT + layer.terms);
  return work;
}

/* A layer must keep some bias, since LiteRT's convolutions insist on one. */
static tauto_status add_bias_last(tauto_graph *graph, const lite_layer *layer) {
  tauto_node *node = layer->node;
  tauto_builder b = tauto_builder_at(graph, node);
  lite_written bare = *tauto_lite_attrs(node);
  int field = tauto_lite_activation_field((int)bare.code);
  double activation = field < 0 ? LITE_ACTIVATION_NONE : bare.options[field];
  if (field >= 0) bare.options[field] = LITE_ACTIVATION_NONE;
  tauto_value *in[4], *bias = node->in[layer->bias_at];
  memcpy(in, node->in, (size_t)layer->bias_at * sizeof(tauto_value *));
  in[layer->bias_at] = tauto_const_new(&b, TAUTO_FLOAT32, 1, &layer->channels);
  TAUTO_TRY(b.status);
  memset(in[layer->bias_at]->constant->data, 0, tauto_tensor_bytes(bias->constant));
  const tauto_type *type = &node->out[0]->type;
  tauto_value *sums = tauto_lite_add(&b, (int)bare.code, type, bare.options, in, layer->bias_at + 1);
  tauto_value *y = LITE_ADD(&b, ADD, type, LITE_WITH([LITE_ADD_ACTIVATION] = activation), sums, bias);
  TAUTO_TRY(b.status);
  tauto_value_replace(node->out[0], y);
  tauto_graph_prune(graph, node);
  return TAUTO_OK;
}

tauto_status tauto_lite_part_biases(tauto_graph *graph) {
  TAUTO_LIST(lite_layer) firsts = {0};
  bool *behind_layer = tauto_arena_alloc(&graph->arena, graph->values.count + 1, sizeof *behind_layer), stored = true;
  TAUTO_NEED_MEMORY(behind_layer);
  TAUTO_EACH_NODE(node, graph) {
    lite_layer layer;
    bool is_behind = false, is_layer = layer_of(node, &layer);
    for (int i = 0; i < node->in_count; i++) is_behind |= node->in[i] && behind_layer[node->in[i]->id];
    for (int i = 0; i < node->out_count; i++) behind_layer[node->out[i]->id] = is_behind || is_layer;
    if (is_layer && !is_behind && loses_digits(&layer)) stored &= TAUTO_PUSH(firsts, layer);
  }
  tauto_status status = stored ? TAUTO_OK : tauto_no_memory();
  double left = share_of_work * work_of(graph);
  for (size_t i = 0; i < firsts.count && status == TAUTO_OK; i++) {
    left -= WORK_OF_AN_ELEMENT * elements_of(firsts.items[i].node->out[0]);
    if (left >= 0) status = add_bias_last(graph, &firsts.items[i]);
  }
  tauto_free(firsts.items);
  return status;
}
