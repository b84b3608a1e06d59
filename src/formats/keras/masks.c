/* Where masks go. */
#include "formats/keras/masks.h"

#include "formats/keras/emit.h"

tauto_value *tauto_keras_mask_on(const keras_call *call, const tauto_value *x) {
  return keras_noted(&call->emitter->masks, x);
}

tauto_value *tauto_keras_set_mask(const keras_call *call, tauto_value *x, tauto_value *mask) {
  if (mask) mask = tauto_emit_cast(call->b, mask, TAUTO_BOOL);
  if (mask != tauto_keras_mask_on(call, x)) keras_note(call->b, &call->emitter->masks, x, mask);
  return x;
}

/* Keras 3 takes None for no argument, and Keras 2 for no mask. */
static bool names_mask(const keras_call *call) {
  if (call->reader->version >= KERAS_3) return tauto_keras_named(call, "mask") != NULL;
  return call->node && json_object_object_get_ex(call->node->options, "mask", NULL);
}

static tauto_value *named_mask(const keras_call *call, int position) {
  json_object *json = tauto_keras_named(call, "mask");
  const char *key = call->node->needs.at[position].key;
  if (tauto_keras_reference(json))
    json = position == 0 ? json : NULL;
  else if (tauto_json_is_list(json))
    json = tauto_json_at(json, (size_t)position);
  else if (key)
    json = tauto_json_get(json, key);
  tauto_value *mask = tauto_keras_tensor_or_none(call, json, "mask");
  if (!mask || mask->type.rank != TAUTO_UNKNOWN_RANK) return mask;
  return tauto_builder_fail(call->b, TAUTO_UNSUPPORTED, "a mask of unknown rank is not supported");
}

tauto_value *tauto_keras_given_mask(const keras_call *call, int position) {
  bool model = call->layer->model != NULL, later = call->reader->version >= KERAS_3;
  tauto_value *named = names_mask(call) ? named_mask(call, position) : NULL;
  if (named || (names_mask(call) && !(model && later))) return named;
  /* Keras 3 fills in the argument only if the call has no further tensors, such as initial states. */
  if (later && !model && call->node && call->node->needs.count > call->node->input_count) return NULL;
  return tauto_keras_mask_on(call, call->in[position]);
}

tauto_value *tauto_keras_passed_mask(const keras_call *call, int position) {
  int version = call->reader->version;
  bool follows_argument = version < KERAS_3 || version >= KERAS_VERSION(3, 11);
  return follows_argument && names_mask(call) ? named_mask(call, position)
                                              : tauto_keras_mask_on(call, call->in[position]);
}

tauto_value *tauto_keras_emit_masked(const keras_call *call) {
  bool averages = keras_is_class(call->layer, "GlobalAveragePooling1D");
  bool weighs = keras_is_class(call->layer, "GroupNormalization") && call->reader->version < KERAS_3;
  tauto_value *mask = averages || weighs ? tauto_keras_given_mask(call, 0) : NULL;
  if (!mask) return call->layer->kind->family->emit(call);
  if (averages) return tauto_keras_masked_mean(call, mask);
  return tauto_builder_fail(call->b, TAUTO_UNSUPPORTED, "GroupNormalization with a mask is not supported");
}

static bool hands_on_mask(const keras_call *call) {
  static const char *const always[] = {"Activation",
                                       "ActivityRegularization",
                                       "AlphaDropout",
                                       "BatchNormalization",
                                       "BatchNormalizationV1",
                                       "BatchNormalizationV2",
                                       "Dense",
                                       "Dropout",
                                       "ELU",
                                       "GaussianDropout",
                                       "GaussianNoise",
                                       "GroupNormalization",
                                       "LayerNormalization",
                                       "LeakyReLU",
                                       "PReLU",
                                       "ReLU",
                                       "Softmax",
                                       "SpatialDropout1D",
                                       "SpatialDropout2D",
                                       "SpatialDropout3D",
                                       "SyncBatchNormalization",
                                       "ThresholdedReLU",
                                       "UnitNormalization",
                                       NULL};
  static const char *const in_keras_3[] = {"Identity", "Normalization", "Rescaling", "TernaryDense", NULL};
  const char *name = call->layer->class_name;
  return tauto_word_index(always, name) >= 0 ||
         (call->reader->version >= KERAS_3 && tauto_word_index(in_keras_3, name) >= 0);
}

/* No operation knows of masks, but these give back the very tensor that they got if it has the right type. */
static bool is_conversion(const keras_call *call) {
  static const char *const names[] = {"Cast", "ConvertToTensor", "cast", "convert_to_tensor", NULL};
  const char *function = tauto_json_text(tauto_config_get(call, "function"));
  return tauto_word_index(names, function ? function : call->layer->class_name) >= 0;
}

static void pass_through_operation(const keras_call *call, keras_values out) {
  if (is_conversion(call) && call->in_count == 1 && call->in[0]->type.dtype == out.at[0]->type.dtype) {
    tauto_keras_set_mask(call, out.at[0], tauto_keras_mask_on(call, call->in[0]));
    return;
  }
  for (size_t i = 0; i < out.count; i++)
    if (tauto_keras_mask_on(call, out.at[i])) out.at[i] = TAUTO_EMIT(call->b, identity, NULL, out.at[i]);
}

void tauto_keras_pass_masks(const keras_call *call, keras_values out) {
  if (keras_is_raw(call->layer)) {
    pass_through_operation(call, out);
    return;
  }
  tauto_value *mask = hands_on_mask(call) ? tauto_keras_passed_mask(call, 0) : NULL;
  if (!mask) return;
  /* An idle layer of Keras 3 returns its input itself, so whatever happens to the mask of one happens to both. */
  const tauto_node *idle = tauto_producer_if(out.at[0], &tauto_op_identity);
  if (idle && idle->in[0] == call->in[0] && call->reader->version >= KERAS_3) out.at[0] = call->in[0];
  tauto_keras_set_mask(call, out.at[0], mask);
}
