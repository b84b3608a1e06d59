/* The normalisations of com.microsoft, which first add up their input. In 16 bits they compute in float32. */
#include "formats/onnx/ops/operator.h"

static const float usual_epsilon = 1e-12F;

static tauto_value *widened(tauto_builder *b, tauto_value *x) {
  return x ? tauto_emit_cast(b, x, tauto_working_dtype(x)) : NULL;
}

static tauto_value *plus(tauto_builder *b, tauto_value *sum, tauto_value *term) {
  return tauto_emit_add_bias(b, sum, widened(b, term));
}

static tauto_value *layer_norm(tauto_builder *b, tauto_value *x, float epsilon, tauto_value *scale, tauto_value *bias) {
  scale = widened(b, scale);
  return EMIT_ATTRS(b, layer_norm, (&(tauto_norm_attrs){.axis = -1, .epsilon = epsilon}), x, scale, widened(b, bias));
}

/* ---- With a skip connection ---- */

enum { SKIP = 1, SKIP_SCALE };

/* Sets the outputs after the first. The simplified form takes the mean for zero. */
static void set_skip_outputs(tauto_onnx_node *node, tauto_value *sum, float epsilon, bool centres) {
  enum { MEAN = 1, INVERSE_DEVIATION, SUM };
  tauto_builder *b = node->builder;
  if (tauto_onnx_wants(node, SUM)) node->out[SUM] = tauto_emit_cast(b, sum, node->in[0]->type.dtype);
  if (!tauto_onnx_wants(node, MEAN) && !tauto_onnx_wants(node, INVERSE_DEVIATION)) return;
  tauto_value *axes = CONST_INTS(b, -1), *mean = tauto_emit_reduce(b, &tauto_op_reduce_mean, sum, axes, true);
  if (!centres) mean = tauto_emit_full(b, mean, 0, EMIT(b, shape, mean));
  tauto_onnx_set_output(node, MEAN, tauto_emit_cast(b, mean, TAUTO_FLOAT32));
  tauto_onnx_set_output(node, INVERSE_DEVIATION, tauto_onnx_inverse_rms(b, EMIT(b, sub, sum, mean), axes, epsilon));
}

static tauto_value *skip_sum(tauto_onnx_node *node, int bias) {
  tauto_builder *b = node->builder;
  tauto_value *x = tauto_emit_cast(b, node->in[0], tauto_onnx_working_dtype(node));
  return plus(b, plus(b, x, node->in[SKIP]), node->in[bias]);
}

static tauto_value *read_skip_layer_norm(tauto_onnx_node *node) {
  enum { SHIFT = SKIP_SCALE + 1, BIAS };
  float epsilon = tauto_onnx_float(node, "epsilon", usual_epsilon);
  tauto_value *sum = skip_sum(node, BIAS);
  set_skip_outputs(node, sum, epsilon, true);
  tauto_value *y = layer_norm(node->builder, sum, epsilon, node->in[SKIP_SCALE], node->in[SHIFT]);
  return tauto_emit_cast(node->builder, y, node->in[0]->type.dtype);
}

static tauto_value *read_skip_rms_norm(tauto_onnx_node *node) {
  enum { BIAS = SKIP_SCALE + 1 };
  tauto_builder *b = node->builder;
  float epsilon = tauto_onnx_float(node, "epsilon", usual_epsilon);
  tauto_value *sum = skip_sum(node, BIAS), *scale = widened(b, node->in[SKIP_SCALE]);
  set_skip_outputs(node, sum, epsilon, false);
  tauto_value *y = EMIT_ATTRS(b, rms_norm, &(tauto_axes_norm_attrs){.epsilon = epsilon}, sum, CONST_INTS(b, -1), scale);
  return tauto_emit_cast(b, y, node->in[0]->type.dtype);
}

/* ---- EmbedLayerNormalization ---- */

/* Counts the tokens of each sample, for the Attention that follows. Without a mask the counts are zero. */
static tauto_value *token_counts(tauto_builder *b, tauto_value *ids, tauto_value *mask) {
  if (!mask) return tauto_emit_full(b, ids, 0, tauto_emit_size(b, ids, 0, 1));
  return tauto_emit_sum(b, tauto_emit_cast(b, EMIT_SCALAR(b, equal, mask, 1), TAUTO_INT32), 1);
}

enum { SEGMENT_IDS = 1, WORDS, POSITIONS, SEGMENTS, EMBEDDING_SCALE, EMBEDDING_SHIFT, MASK, POSITION_IDS };

/* `in` has the node's inputs, with floats in place of any that are quantised. */
static tauto_value *embed(tauto_onnx_node *node, tauto_value *const *in) {
  enum { COUNTS = 1, SUM };
  tauto_builder *b = node->builder;
  float epsilon = tauto_onnx_float(node, "epsilon", usual_epsilon);
  tauto_onnx_int(node, "mask_index_type", 0); /* This matters only to ONNX Runtime's shape inference. */
  if (!tauto_onnx_has_inputs(node, TAUTO_IN(WORDS) | TAUTO_IN(POSITIONS) | TAUTO_IN(EMBEDDING_SCALE) |
                                       TAUTO_IN(EMBEDDING_SHIFT) | (in[SEGMENT_IDS] ? TAUTO_IN(SEGMENTS) : 0)) ||
      b->status != TAUTO_OK)
    return NULL;
  tauto_value *places = in[POSITION_IDS] ? in[POSITION_IDS] : tauto_emit_iota(b, tauto_emit_size(b, in[0], 1, 1));
  tauto_value *sum = widened(b, EMIT(b, gather, in[WORDS], in[0]));
  sum = plus(b, sum, EMIT(b, gather, in[POSITIONS], places));
  if (in[SEGMENT_IDS]) sum = plus(b, sum, EMIT(b, gather, in[SEGMENTS], in[SEGMENT_IDS]));
  if (tauto_onnx_wants(node, COUNTS)) node->out[COUNTS] = token_counts(b, in[0], in[MASK]);
  if (tauto_onnx_wants(node, SUM)) node->out[SUM] = tauto_emit_cast(b, sum, in[WORDS]->type.dtype);
  return tauto_emit_cast(b, layer_norm(b, sum, epsilon, in[EMBEDDING_SCALE], in[EMBEDDING_SHIFT]),
                         in[WORDS]->type.dtype);
}

static tauto_value *read_embed_layer_norm(tauto_onnx_node *node) { return embed(node, node->in); }

/* The scales of the five quantised inputs follow the mask, and then their zero points. */
static tauto_value *read_quantized_embed_layer_norm(tauto_onnx_node *node) {
  enum { QUANTIZED = MASK - WORDS, SCALES = MASK + 1, ZEROS = SCALES + QUANTIZED };
  tauto_value *in[POSITION_IDS + 1] = {node->in[0], [SEGMENT_IDS] = node->in[SEGMENT_IDS], [MASK] = node->in[MASK]};
  for (int i = 0; i < QUANTIZED; i++)
    if (node->in[WORDS + i])
      in[WORDS + i] =
          EMIT(node->builder, dequantize_linear, node->in[WORDS + i], node->in[SCALES + i], node->in[ZEROS + i]);
  return embed(node, in);
}

/* ---- GroupNorm and SkipGroupNorm ---- */

static tauto_value *read_group_norm(tauto_onnx_node *node) {
  enum { SCALE = 1, SHIFT, ADDEND, BIAS, RANK = 4 };
  tauto_builder *b = node->builder;
  tauto_dtype dtype = node->in[0]->type.dtype;
  tauto_group_norm_attrs attrs = {.axis = tauto_onnx_int(node, "channels_last", 1) ? RANK - 1 : 1,
                                  .num_groups = tauto_onnx_int(node, "groups", 0),
                                  .epsilon = tauto_onnx_float(node, "epsilon", 1e-5F)};
  bool activated = tauto_onnx_flag(node, "activation");
  if (!tauto_onnx_has_rank(node, 0, RANK, RANK)) return NULL;
  tauto_value *sum = tauto_emit_cast(b, node->in[0], tauto_onnx_working_dtype(node)), *addend = node->in[ADDEND];
  if (addend && attrs.axis == 1) TAUTO_ONNX_UNSUPPORTED(node, "SkipGroupNorm with the channels first is not supported");
  if (addend && tauto_onnx_has_rank(node, ADDEND, 2, RANK)) {
    if (addend->type.rank == 2) addend = EMIT(b, unsqueeze, addend, CONST_INTS(b, 1, 2));
    sum = plus(b, plus(b, sum, addend), node->in[BIAS]);
    if (tauto_onnx_wants(node, 1)) node->out[1] = tauto_emit_cast(b, sum, dtype);
  }
  tauto_value *scale = widened(b, node->in[SCALE]);
  tauto_value *y = EMIT_ATTRS(b, group_norm, &attrs, sum, scale, widened(b, node->in[SHIFT]));
  return tauto_emit_cast(b, activated ? EMIT(b, swish, y) : y, dtype);
}

const tauto_onnx_operator tauto_onnx_microsoft_normalization_operators[] = {
    {.name = "com.microsoft.EmbedLayerNormalization", .read = read_embed_layer_norm, .inputs = {1, 9}},
    {.name = "com.microsoft.GroupNorm", .read = read_group_norm, .inputs = {3, 3}},
    {.name = "com.microsoft.QEmbedLayerNormalization", .read = read_quantized_embed_layer_norm, .inputs = {1, 18}},
    {.name = "com.microsoft.SkipGroupNorm", .read = read_group_norm, .inputs = {4, 5}},
    {.name = "com.microsoft.SkipLayerNormalization", .read = read_skip_layer_norm, .inputs = {3, 5}},
    {.name = "com.microsoft.SkipSimplifiedLayerNormalization", .read = read_skip_rms_norm, .inputs = {3, 4}},
    {0},
};
