#include "formats/tflite/write/core/written.h"
#include "formats/tflite/write/lower/steps.h"

/* Each function returns a value that can stand for the result of `node`, or else NULL. */

static tauto_node *sole_producer(const tauto_node *node, int position) {
  const tauto_value *x = node->in[position];
  return x->type.dtype == TAUTO_FLOAT32 && tauto_only_reader(x) ? x->producer : NULL;
}

static tauto_value *fuse_activation(const tauto_node *node, int activation) {
  const tauto_node *before = sole_producer(node, 0);
  lite_written *written = before ? tauto_lite_attrs(before) : NULL;
  int field = written ? tauto_lite_activation_field((int)written->code) : -1;
  if (field < 0 || written->options[field] != LITE_ACTIVATION_NONE) return NULL;
  written->options[field] = activation;
  return before->out[0];
}

static tauto_value *fuse_bias(tauto_builder *b, const tauto_node *sum, int position) {
  const tauto_node *layer = sole_producer(sum, position);
  const tauto_tensor *bias = sum->in[!position]->constant;
  if (!layer || !bias || tauto_lite_attrs(layer)->code != LITE_OP_FULLY_CONNECTED || layer->in_count > 2 ||
      tauto_lite_attrs(layer)->options[LITE_FULLY_CONNECTED_ACTIVATION] != LITE_ACTIVATION_NONE)
    return NULL;
  const tauto_type *y = &layer->out[0]->type;
  if (!bias->rank || bias->rank > y->rank || bias->dims[bias->rank - 1] != bias->count ||
      !tauto_dim_is(y->dims[y->rank - 1], bias->count))
    return NULL;
  tauto_tensor vector = tauto_tensor_share(bias);
  vector.rank = 1;
  vector.dims[0] = vector.count;
  tauto_builder_name_as(b, layer);
  return LITE_ADD(b, FULLY_CONNECTED, y, tauto_lite_attrs(layer)->options, layer->in[0], layer->in[1],
                  tauto_const(b, vector));
}

static tauto_value *merge_reshapes(tauto_node *node) {
  const tauto_node *before = tauto_lite_producer_if(node->in[0], LITE_OP_RESHAPE);
  if (before) tauto_node_set_input(node, 0, before->in[0]);
  return tauto_type_is_fixed(&node->out[0]->type) && tauto_type_same_shape(&node->in[0]->type, &node->out[0]->type)
             ? node->in[0]
             : NULL;
}

/* Nothing is lost on the way through float64 from float32, or from an int32. */
static tauto_value *merge_casts(tauto_node *node) {
  const tauto_node *before =
      node->in[0]->type.dtype == TAUTO_FLOAT64 ? tauto_lite_producer_if(node->in[0], LITE_OP_CAST) : NULL;
  tauto_dtype from = before ? before->in[0]->type.dtype : TAUTO_UNDEFINED;
  if (from == TAUTO_FLOAT32 || (from == TAUTO_INT32 && tauto_is_float(node->out[0])))
    tauto_node_set_input(node, 0, before->in[0]);
  return node->in[0]->type.dtype == node->out[0]->type.dtype ? node->in[0] : NULL;
}

static tauto_value *fused(tauto_builder *b, tauto_node *node) {
  switch (tauto_lite_attrs(node)->code) {
    case LITE_OP_RELU: return fuse_activation(node, LITE_ACTIVATION_RELU);
    case LITE_OP_RELU6: return fuse_activation(node, LITE_ACTIVATION_RELU6);
    case LITE_OP_RELU_N1_TO_1: return fuse_activation(node, LITE_ACTIVATION_RELU_N1_TO_1);
    case LITE_OP_ADD: return fuse_bias(b, node, node->in[0]->constant != NULL);
    case LITE_OP_RESHAPE: return merge_reshapes(node);
    case LITE_OP_CAST: return merge_casts(node);
    default: return NULL;
  }
}

tauto_status tauto_lite_fuse(tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph) {
    tauto_builder b = tauto_builder_at(graph, node);
    tauto_value *y = fused(&b, node);
    TAUTO_TRY(b.status);
    if (!y) continue;
    tauto_value_replace(node->out[0], y);
    tauto_graph_prune(graph, node);
  }
  tauto_graph_prune_all(graph);
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(tauto_lite_fuse(*body));
  return TAUTO_OK;
}
