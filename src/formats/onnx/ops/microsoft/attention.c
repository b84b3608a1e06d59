/* Attention, QAttention and MultiHeadAttention of com.microsoft, whose caches grow by the new keys and values. */
#include <math.h>

#include "formats/onnx/ops/heads.h"
#include "formats/onnx/ops/operator.h"

enum { BATCH = TAUTO_ONNX_BATCH, STEPS = TAUTO_ONNX_STEPS, RANK = TAUTO_ONNX_HEADED_RANK };
enum { QUERY = TAUTO_ATTENTION_QUERY, KEY = TAUTO_ATTENTION_KEY, VALUE = TAUTO_ATTENTION_VALUE, OPERANDS };

/* What both operators come down to. */
typedef struct {
  int64_t heads;
  bool is_causal;
  float scale; /* 0 for the usual one */
  float mask_value;
  tauto_value *operands[OPERANDS]; /* with the heads first, and without the past */
  tauto_value *past[OPERANDS];     /* of the keys and the values, or NULL */
  tauto_value *mask, *bias;        /* as the file has them, or NULL */
} attention;

/* The scores have the type of `like`. */
static attention read_settings(tauto_onnx_node *node, const tauto_value *like) {
  attention a = {.heads = tauto_onnx_head_count(node, "num_heads", true)};
  a.is_causal = tauto_onnx_flag(node, "unidirectional");
  a.scale = tauto_onnx_float(node, "scale", 0);
  a.mask_value = tauto_onnx_float(node, "mask_filter_value", -10000);
  float lowest = tauto_onnx_hidden_score(like);
  if (isfinite(a.mask_value) && a.mask_value < lowest) a.mask_value = lowest;
  return a;
}

/* A vector begins with where each sample's keys end. If it has just two numbers for each, where they start follows. */
static tauto_value *mask_between(tauto_builder *b, tauto_value *bounds, tauto_value *key) {
  bool only_ends = tauto_dim_equal(bounds->type.dims[0], key->type.dims[BATCH]);
  tauto_value *samples = tauto_emit_size(b, key, BATCH, 1), *count = tauto_emit_size(b, bounds, 0, 1);
  tauto_value *places = tauto_emit_iota(b, tauto_emit_size(b, key, STEPS, 1));
  bounds = tauto_emit_cast(b, bounds, TAUTO_INT64);
  tauto_value *ends = only_ends ? bounds : tauto_emit_slice_between(b, bounds, 0, CONST_INTS(b, 0), samples);
  tauto_value *mask = EMIT(b, less, places, tauto_onnx_for_each_sample(b, ends));
  if (only_ends) return mask;
  tauto_value *starts = tauto_emit_slice_between(b, bounds, 0, EMIT(b, sub, count, samples), count);
  starts = tauto_emit_where_else(b, EMIT(b, equal, count, EMIT_SCALAR(b, mul, samples, 2)), starts, 0);
  return EMIT(b, and, mask, EMIT(b, greater_or_equal, places, tauto_onnx_for_each_sample(b, starts)));
}

/* The mask as booleans that broadcast with the scores. */
static tauto_value *visible_keys(tauto_builder *b, tauto_value *mask, tauto_value *key) {
  if (!mask || !key) return NULL;
  if (mask->type.rank < 1 || mask->type.rank >= RANK)
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "the mask %s is not supported: it must have one to three axes",
                              tauto_type_show(&mask->type).chars);
  if (mask->type.rank == 1) return mask_between(b, mask, key);
  tauto_value *axes = mask->type.rank == 2 ? CONST_INTS(b, 1, 2) : CONST_INTS(b, 1);
  return EMIT(b, unsqueeze, EMIT_SCALAR(b, greater, mask, 0), axes);
}

/* The queries follow the past keys. The last one sees all the new keys, however many there are. */
static tauto_value *band_offset(tauto_builder *b, const attention *a, tauto_value *all_keys) {
  tauto_value *query = a->operands[QUERY], *past = tauto_emit_size(b, a->past[KEY], STEPS, 1);
  if (tauto_dim_equal(query->type.dims[STEPS], a->operands[KEY]->type.dims[STEPS])) return past;
  tauto_value *steps = tauto_emit_size(b, query, STEPS, 1);
  tauto_value *is_last = EMIT(b, equal, EMIT_SCALAR(b, add, tauto_emit_iota_along(b, steps, 0, 2), 1), steps);
  return EMIT(b, where, is_last, tauto_emit_size(b, all_keys, STEPS, 1), past ? past : CONST_INTS(b, 0));
}

/* The node's inputs from KEY on are the present cache. A second output has the scores that the softmax sees. */
static const tauto_node *attend(tauto_builder *b, const attention *a, bool gives_scores) {
  tauto_attention_attrs attrs = tauto_onnx_attention_attrs();
  attrs.masking = (tauto_masking){.mode = TAUTO_MASK_ADDS, .value = a->mask_value};
  attrs.scores_output = TAUTO_SCORES_MASKED;
  tauto_value *in[TAUTO_ATTENTION_OFFSET + 1] = {[TAUTO_ATTENTION_BIAS] = a->bias};
  for (int i = QUERY; i <= VALUE; i++)
    in[i] = a->past[i] ? EMIT_AXIS(b, concat, STEPS, a->past[i], a->operands[i]) : a->operands[i];
  tauto_value *mask = visible_keys(b, a->mask, in[KEY]);
  if (!in[QUERY] || !a->operands[KEY] || b->status != TAUTO_OK) return NULL;
  if (a->scale != 0) in[TAUTO_ATTENTION_SCALE] = tauto_const_like(b, in[QUERY], a->scale);
  if (a->is_causal) {
    /* A later key is hidden altogether, and a masked one only by its finite value. */
    tauto_value *addend = mask ? tauto_emit_where_else(b, mask, tauto_const_like(b, in[KEY], 0), a->mask_value) : NULL;
    if (addend) in[TAUTO_ATTENTION_BIAS] = tauto_emit_add_bias(b, addend, a->bias);
    in[TAUTO_ATTENTION_OFFSET] = band_offset(b, a, in[KEY]);
    attrs.band.is_causal = true;
    attrs.masking = (tauto_masking){.mode = TAUTO_MASK_REPLACES, .value = tauto_onnx_hidden_score(in[QUERY])};
  } else {
    in[TAUTO_ATTENTION_MASK] = mask;
  }
  return tauto_emit_node(b, &tauto_op_attention, &attrs, in, TAUTO_COUNT(in), gives_scores ? 2 : 1);
}

/* ---- Attention ---- */

/* Cuts the weights, the bias or their result into those of the query, the key and the value. */
static void split_projections(tauto_builder *b, tauto_value *packed, const tauto_ints *sizes, tauto_value **parts) {
  tauto_split_attrs attrs = {.axis = -1, .num_outputs = sizes->count ? 0 : OPERANDS};
  tauto_value *lengths = sizes->count ? tauto_const_ints(b, sizes->at, (int)sizes->count) : NULL;
  const tauto_node *split = tauto_emit_node(b, &tauto_op_split, &attrs, VALUE_LIST(packed, lengths), OPERANDS);
  for (int i = 0; split && i < OPERANDS; i++) parts[i] = split->out[i];
}

/* Checks a node whose second input has the weights of all three operands. */
static bool can_project(tauto_onnx_node *node, bool has_past_length) {
  if (tauto_onnx_flag(node, "do_rotary"))
    TAUTO_ONNX_UNSUPPORTED(node, "%s with do_rotary is not supported", node->proto->op_type);
  if (tauto_onnx_flag(node, "past_present_share_buffer") || has_past_length)
    TAUTO_ONNX_UNSUPPORTED(node, "%s with past_present_share_buffer is not supported", node->proto->op_type);
  return tauto_onnx_has_rank(node, 0, 3, 3) && tauto_onnx_has_rank(node, 1, 2, 2);
}

/* The past, which may be NULL, and the present are each a stack of the keys and the values. */
static tauto_value *attend_with_stacked_cache(tauto_onnx_node *node, attention *a, tauto_value *past) {
  tauto_builder *b = node->builder;
  for (int i = KEY; past && i <= VALUE; i++) a->past[i] = EMIT(b, gather, past, tauto_const_int(b, i - KEY));
  const tauto_node *made = attend(b, a, false);
  if (!made) return NULL;
  if (tauto_onnx_wants(node, 1)) {
    tauto_value *keys = tauto_emit_unsqueeze(b, made->in[KEY], 0);
    node->out[1] = EMIT_AXIS(b, concat, 0, keys, tauto_emit_unsqueeze(b, made->in[VALUE], 0));
  }
  return tauto_onnx_join_heads(b, made->out[0]);
}

static tauto_value *read_attention(tauto_onnx_node *node) {
  enum { WEIGHTS = 1, BIAS, MASK, PAST, SCORE_BIAS, PAST_LENGTH };
  tauto_builder *b = node->builder;
  attention a = read_settings(node, node->in[0]);
  tauto_ints sizes = tauto_onnx_ints(node, "qkv_hidden_sizes");
  tauto_onnx_int(node, "rotary_embedding_dim", 0);
  if (!can_project(node, node->in[PAST_LENGTH])) return NULL;
  tauto_value *weights[OPERANDS] = {0}, *biases[OPERANDS] = {0};
  split_projections(b, node->in[WEIGHTS], &sizes, weights);
  if (node->in[BIAS]) split_projections(b, node->in[BIAS], &sizes, biases);
  for (int i = QUERY; i <= VALUE; i++) {
    tauto_value *projected = tauto_emit_add_bias(b, EMIT(b, matmul, node->in[0], weights[i]), biases[i]);
    a.operands[i] = tauto_onnx_heads_first(b, projected, a.heads);
  }
  a.mask = node->in[MASK];
  a.bias = node->in[SCORE_BIAS];
  return attend_with_stacked_cache(node, &a, node->in[PAST]);
}

/* Only its projection is quantised. */
static tauto_value *read_quantized_attention(tauto_onnx_node *node) {
  enum { WEIGHTS = 1, BIAS, SCALE, WEIGHT_SCALE, MASK, ZERO, WEIGHT_ZERO, PAST };
  tauto_builder *b = node->builder;
  tauto_value *const *in = node->in, *parts[OPERANDS] = {0};
  attention a = read_settings(node, in[BIAS]);
  if (!can_project(node, false)) return NULL;
  tauto_onnx_levels x = {.levels = in[0], .scale = in[SCALE], .zero = in[ZERO]};
  tauto_onnx_levels weights = {.levels = in[WEIGHTS], .scale = in[WEIGHT_SCALE], .zero = in[WEIGHT_ZERO]};
  split_projections(b, EMIT(b, add, tauto_onnx_scaled_product(b, x, weights), in[BIAS]), &(tauto_ints){0}, parts);
  for (int i = QUERY; i <= VALUE; i++) a.operands[i] = tauto_onnx_heads_first(b, parts[i], a.heads);
  a.mask = in[MASK];
  return attend_with_stacked_cache(node, &a, in[PAST]);
}

/* ---- MultiHeadAttention ---- */

enum { PROJECTION_BIAS = VALUE + 1, PACKED_RANK = 5, PACKED_AXIS = 3 };

/* An operand that the node lacks is packed into the last one that it has, as [batch, steps, heads, operands, features].
 * A key and a value that have their heads first come from a cache, and so include their biases. */
static void read_operands(tauto_onnx_node *node, attention *a) {
  tauto_builder *b = node->builder;
  int last = node->in[VALUE] ? VALUE : node->in[KEY] ? KEY : QUERY;
  tauto_value *bias = node->in[PROJECTION_BIAS], *start = CONST_INTS(b, 0);
  if (!tauto_onnx_has_inputs(node, last == VALUE ? TAUTO_IN(KEY) : 0)) return;
  if (bias && last != VALUE)
    TAUTO_ONNX_UNSUPPORTED(node, "MultiHeadAttention with a packed input's bias is not supported");
  for (int i = QUERY; i <= VALUE; i++) {
    if (last != VALUE && i >= last) {
      if (!tauto_onnx_has_rank(node, last, PACKED_RANK, PACKED_RANK)) return;
      tauto_value *part = EMIT_AXIS(b, gather, PACKED_AXIS, node->in[last], tauto_const_int(b, i - last));
      a->operands[i] = EMIT_TRANSPOSE(b, part, 0, 2, 1, 3);
      continue;
    }
    if (!tauto_onnx_has_rank(node, i, 3, i == QUERY ? 3 : RANK)) return;
    tauto_value *x = node->in[i];
    if (bias && x->type.rank < RANK) {
      tauto_value *end = EMIT(b, add, start, tauto_emit_size(b, x, 2, 1));
      x = EMIT(b, add, x, tauto_emit_slice_between(b, bias, 0, start, end));
      start = end;
    }
    a->operands[i] = tauto_onnx_heads_first(b, x, a->heads);
  }
}

static tauto_value *read_multi_head_attention(tauto_onnx_node *node) {
  enum { MASK = PROJECTION_BIAS + 1, SCORE_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, BEAMS };
  enum { SCORES_OUTPUT = VALUE + 1 };
  attention a = read_settings(node, node->in[0]);
  if (node->in[PAST_LENGTH] || node->in[BEAMS])
    TAUTO_ONNX_UNSUPPORTED(node, "MultiHeadAttention with past_sequence_length or cache_indirection is not supported");
  read_operands(node, &a);
  a.mask = node->in[MASK];
  a.bias = node->in[SCORE_BIAS];
  a.past[KEY] = node->in[PAST_KEY];
  a.past[VALUE] = node->in[PAST_VALUE];
  const tauto_node *made = attend(node->builder, &a, tauto_onnx_wants(node, SCORES_OUTPUT));
  if (!made) return NULL;
  for (int i = KEY; i <= VALUE; i++) tauto_onnx_set_output(node, i, made->in[i]);
  if (made->out_count > 1) node->out[SCORES_OUTPUT] = made->out[1];
  return tauto_onnx_join_heads(node->builder, made->out[0]);
}

const tauto_onnx_operator tauto_onnx_microsoft_attention_operators[] = {
    {.name = "com.microsoft.Attention", .read = read_attention, .inputs = {2, 7}},
    {.name = "com.microsoft.MultiHeadAttention", .read = read_multi_head_attention, .inputs = {1, 10}},
    {.name = "com.microsoft.QAttention", .read = read_quantized_attention, .inputs = {5, 9}},
    {0},
};
