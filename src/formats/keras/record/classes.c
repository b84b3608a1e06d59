#include "formats/keras/record/classes.h"

#include "base/text.h"

#define RECURRENT(its_name) \
  { .name = (its_name), .masks = KERAS_TAKES_MASK, .obsolete = recurrent_settings }
#define BATCH_NORM(its_name) \
  { .name = (its_name), .new_name = "BatchNormalization", .masks = KERAS_TAKES_MASK, .obsolete = batch_norm_settings }
#define ATTENTION(its_name) \
  { .name = (its_name), .masks = KERAS_HEEDS_MASKS, .obsolete = attention_settings }

static const char *const recurrent_settings[] = {"gates_apart",  "implementation", "input_dim",
                                                 "input_length", "time_major",     NULL};
static const char *const batch_norm_settings[] = {"fused", "renorm", "renorm_clipping", "renorm_momentum", NULL};
static const char *const attention_settings[] = {"causal",      "key_shape", "query_shape", "softmax_robust_masking",
                                                 "value_shape", NULL};
static const char *const ungrouped_settings[] = {"groups", "output_shape", NULL};

static const keras_lasting_class classes[] = {
    {.name = "Activation"},
    {.name = "ActivityRegularization"},
    {.name = "Add", .masks = KERAS_JOINS_MASKS},
    ATTENTION("AdditiveAttention"),
    {.name = "AlphaDropout"},
    ATTENTION("Attention"),
    {.name = "AutoContrast"},
    {.name = "Average", .masks = KERAS_HEEDS_MASKS},
    {.name = "AveragePooling"},
    BATCH_NORM("BatchNormalization"),
    BATCH_NORM("BatchNormalizationV1"),
    BATCH_NORM("BatchNormalizationV2"),
    {.name = "Bidirectional", .masks = KERAS_TAKES_MASK},
    {.name = "CategoryEncoding", .since = KERAS_3},
    {.name = "CenterCrop", .since = KERAS_3},
    {.name = "Concatenate", .masks = KERAS_JOINS_MASKS},
    {.name = "Conv", .obsolete = KERAS_WORDS("rank")},
    {.name = "Conv1DTranspose", .obsolete = ungrouped_settings},
    {.name = "Conv2DTranspose", .obsolete = ungrouped_settings},
    {.name = "Conv3DTranspose", .obsolete = ungrouped_settings},
    RECURRENT("ConvLSTM"),
    {.name = "Cropping"},
    {.name = "Dense"},
    {.name = "DepthwiseConv", .obsolete = ungrouped_settings},
    {.name = "Discretization", .since = KERAS_3},
    {.name = "Dot", .masks = KERAS_JOINS_MASKS},
    {.name = "Dropout"},
    {.name = "EinsumDense"},
    {.name = "ELU"},
    {.name = "Embedding", .obsolete = KERAS_WORDS("input_length")},
    {.name = "Equalization"},
    {.name = "Flatten"},
    {.name = "GaussianDropout"},
    {.name = "GaussianNoise"},
    {.name = "GlobalAveragePooling1D", .masks = KERAS_TAKES_MASK},
    {.name = "GlobalAveragePooling"},
    {.name = "GlobalMaxPooling"},
    ATTENTION("GroupedQueryAttention"),
    {.name = "GroupNormalization", .masks = KERAS_HEEDS_MASKS},
    RECURRENT("GRU"),
    RECURRENT("GRUCell"),
    {.name = "Identity"},
    {.name = "LayerNormalization"},
    {.name = "LeakyReLU"},
    RECURRENT("LSTM"),
    RECURRENT("LSTMCell"),
    {.name = "Masking"},
    {.name = "Maximum", .masks = KERAS_HEEDS_MASKS},
    {.name = "MaxPooling"},
    {.name = "MelSpectrogram"},
    {.name = "Minimum", .masks = KERAS_HEEDS_MASKS},
    ATTENTION("MultiHeadAttention"),
    {.name = "Multiply", .masks = KERAS_HEEDS_MASKS},
    {.name = "Normalization"},
    {.name = "Permute"},
    {.name = "PReLU"},
    {.name = "RandomCrop", .since = KERAS_VERSION(3, 8)},
    {.name = "ReLU"},
    {.name = "RepeatVector"},
    {.name = "Rescaling"},
    {.name = "Reshape"},
    {.name = "Resizing"},
    {.name = "ReversibleEmbedding", .obsolete = KERAS_WORDS("input_length")},
    {.name = "RMSNormalization"},
    RECURRENT("RNN"),
    {.name = "SeparableConv", .obsolete = ungrouped_settings},
    RECURRENT("SimpleRNN"),
    RECURRENT("SimpleRNNCell"),
    {.name = "Softmax", .masks = KERAS_HEEDS_MASKS, .obsolete = KERAS_WORDS("robust_masking")},
    {.name = "SpatialDropout", .obsolete = KERAS_WORDS("noise_shape")},
    {.name = "StackedRNNCells"},
    {.name = "STFTSpectrogram"},
    {.name = "Subtract", .masks = KERAS_JOINS_MASKS},
    BATCH_NORM("SyncBatchNormalization"),
    {.name = "TernaryDense"},
    {.name = "ThresholdedReLU", .new_name = "ReLU"},
    {.name = "TimeDistributed", .masks = KERAS_TAKES_MASK},
    {.name = "UnitNormalization"},
    {.name = "UpSampling"},
    {.name = "ZeroPadding"},
};

/* The layers that augment images all leave them alone at inference. */
static const keras_lasting_class augmentation = {.name = "augmentation"};

static const keras_lasting_class *row_of(const keras_layer *layer) {
  for (size_t i = 0; i < TAUTO_COUNT(classes); i++) {
    if (!tauto_starts_with(layer->class_name, classes[i].name)) continue;
    const char *rest = layer->class_name + strlen(classes[i].name);
    if (tauto_word_index(KERAS_WORDS("", "1D", "2D", "3D"), rest) >= 0) return &classes[i];
  }
  bool gone = keras_is_class(layer, "RandomHeight") || keras_is_class(layer, "RandomWidth");
  return layer->builtin->family->augments && !gone ? &augmentation : NULL;
}

static bool is_set(const keras_layer *layer, const char *key) {
  return !tauto_json_is_off(tauto_json_get(layer->config, key));
}

static bool is_dilated(const keras_layer *layer) {
  json_object *rates = tauto_json_get(layer->config, "dilation_rate");
  bool dilated = false;
  for (size_t i = 0; i < tauto_json_length(rates); i++) dilated |= json_object_get_int(tauto_json_at(rates, i)) != 1;
  return dilated;
}

/* TensorFlow has such a transposed convolution only where oneDNN is on. */
static bool needs_onednn(const keras_layer *layer) {
  return strstr(layer->class_name, "DTranspose") &&
         (is_dilated(layer) || tauto_json_is_word(tauto_json_get(layer->config, "data_format"), "channels_first"));
}

/* Whether the layer uses something that Keras 3 has dropped, or does in another way. */
static bool has_changed(const keras_reader *reader, const keras_layer *layer) {
  if (reader->version >= KERAS_3) return false;
  json_object *config = layer->config, *padding = tauto_json_get(config, "padding");
  json_object *method = tauto_json_get(config, "interpolation");
  if (is_set(layer, "time_major") || is_set(layer, "causal") || is_set(layer, "crop_to_aspect_ratio")) return true;
  if (tauto_json_is_word(method, "gaussian") || tauto_json_is_word(method, "mitchellcubic")) return true;
  if (tauto_starts_with(layer->class_name, "ConvLSTM")) return is_set(layer, "zero_output_for_mask");
  if (strstr(layer->class_name, "BatchNormalization")) return tauto_json_length(tauto_json_get(config, "axis")) > 1;
  if (keras_is_class(layer, "Bidirectional"))
    return !is_set(layer, "backward_layer") && is_set(layer->parts, "go_backwards");
  if (keras_is_class(layer, "SeparableConv1D")) return tauto_json_is_word(padding, "causal");
  return keras_is_class(layer, "ZeroPadding2D") && tauto_json_length(padding) > 2;
}

const keras_lasting_class *tauto_keras_lasting_class(const keras_reader *reader, const keras_layer *layer) {
  if (!layer->builtin || layer->builtin->package || keras_is_function(layer) || keras_is_operation(reader, layer))
    return NULL;
  const keras_lasting_class *row = row_of(layer);
  return row && reader->version >= row->since && !has_changed(reader, layer) && !needs_onednn(layer) ? row : NULL;
}
