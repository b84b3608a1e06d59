/* The layers with which sequences begin, and which make masks. */
#include "formats/keras/call/arguments.h"
#include "formats/keras/call/casts.h"
#include "formats/keras/call/config.h"
#include "formats/keras/call/mask_arithmetic.h"
#include "formats/keras/call/masks.h"
#include "formats/keras/call/weights.h"

enum { EMBEDDINGS, REVERSE_EMBEDDINGS };

static tauto_value *differs_from(tauto_builder *b, tauto_value *x, double value) {
  return EMIT(b, not, EMIT_SCALAR(b, equal, x, value));
}

static tauto_value *table_of(const keras_call *call) {
  tauto_ints shape = {.count = 2,
                      .at = {tauto_config_int(call, "input_dim", 0), tauto_config_int(call, "output_dim", 0)}};
  return tauto_keras_weight(call, EMBEDDINGS, &shape);
}

static tauto_value *embedding(const keras_call *call) {
  tauto_builder *b = call->b;
  tauto_value *x = call->in[0];
  bool floats = tauto_dtype_in(x->type.dtype, TAUTO_FLOATS);
  tauto_value *indices = x->type.dtype == TAUTO_INT64 ? x : tauto_keras_convert(call, x, TAUTO_INT32);
  tauto_value *y = EMIT(b, gather, table_of(call), indices);
  if (!tauto_config_flag(call, "mask_zero", false)) return y;
  return tauto_keras_set_mask(call, y, differs_from(b, floats ? x : indices, 0));
}

static const keras_family embedding_family = {
    .emit = embedding,
    .saved = KERAS_WORDS("input_dim", "output_dim", "mask_zero"),
    .optional = KERAS_WORDS("input_length"),
    .weights = {{.name = "embeddings"}},
    .takes_scalars = true,
    .typing = KERAS_LOOKS_UP,
};

static bool is_untied(const keras_layer *layer) {
  return tauto_json_is_off(tauto_json_get(layer->config, "tie_weights"));
}

static void check_reversible(const keras_call *call) {
  tauto_config_word(call, "reverse_dtype", KERAS_WORDS("float32"));
}

static tauto_value *reversible_embedding(const keras_call *call) {
  tauto_builder *b = call->b;
  if (tauto_json_is_off(tauto_keras_named(call, "reverse"))) return embedding(call);
  if (tauto_config_get(call, "reverse_dtype") && tauto_config_dtype(call) != TAUTO_FLOAT32)
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "a reverse_dtype other than the layer's own is not supported");
  tauto_value *kernel = tauto_keras_weight_of_rank(call, REVERSE_EMBEDDINGS, 2);
  if (!kernel) kernel = EMIT(b, transpose, table_of(call));
  tauto_value *logits = EMIT(b, matmul, tauto_keras_convert(call, call->in[0], call->dtype), kernel);
  if (!tauto_config_get(call, "logit_soft_cap")) return logits;
  double cap = tauto_config_real(call, "logit_soft_cap", 1);
  return EMIT_SCALAR(b, mul, EMIT(b, tanh, EMIT_SCALAR(b, div, logits, cap)), cap);
}

static const keras_family reversible_family = {
    .emit = reversible_embedding,
    .check = check_reversible,
    .saved = KERAS_WORDS("tie_weights"),
    .optional = KERAS_WORDS("input_dim", "output_dim", "mask_zero", "input_length", "reverse_dtype", "logit_soft_cap"),
    .weights = {{.name = "embeddings"}, {.name = "reverse_embeddings", .exists = is_untied}},
    .parameters = KERAS_WORDS("inputs", "reverse"),
    .typing = KERAS_LOOKS_UP,
};

/* Rounding decides here, so it is done as in Keras: the input to the layer's type, and the value to that in Keras 2 and
 * to float32 in Keras 3. Integers are compared as reals, since the value may be beyond their type. */
static tauto_value *differs_from_mask_value(const keras_call *call) {
  tauto_builder *b = call->b;
  tauto_value *x = call->in[0];
  tauto_dtype own = tauto_config_dtype(call);
  double value = tauto_config_real(call, "mask_value", 0);
  if (!call->dtype) return differs_from(b, tauto_emit_cast(b, x, TAUTO_FLOAT64), value);
  if (tauto_dtype_in(own, TAUTO_FLOATS)) x = tauto_emit_cast(b, x, own);
  if (call->reader->version < KERAS_3) return differs_from(b, x, value);
  bool whole = tauto_json_is_int(tauto_config_get(call, "mask_value"));
  return whole ? differs_from(b, x, value) : differs_from(b, tauto_emit_cast(b, x, call->dtype), (float)value);
}

static tauto_value *masking(const keras_call *call) {
  tauto_builder *b = call->b;
  tauto_value *x = call->in[0], *mask = tauto_keras_reduce_mask(b, &tauto_op_or, differs_from_mask_value(call), -1);
  if (call->reader->version >= KERAS_VERSION(3, 15))
    return tauto_keras_set_mask(call, tauto_keras_select(b, mask, x, NULL), mask);
  tauto_value *factor = tauto_emit_cast(b, tauto_emit_unsqueeze(b, mask, -1), x->type.dtype);
  return tauto_keras_set_mask(call, EMIT(b, mul, x, factor), mask);
}

static const keras_family masking_family = {
    .emit = masking,
    .saved = KERAS_WORDS("mask_value"),
    .typing = KERAS_KEEPS_TYPE,
};

const keras_class tauto_keras_embedding_classes[] = {
    {.name = "Embedding", .family = &embedding_family},
    {.name = "Masking", .family = &masking_family},
    {.name = "ReversibleEmbedding", .family = &reversible_family, .since = KERAS_VERSION(3, 11)},
    {0},
};
