#include "formats/keras/model/classes.h"

#include "base/text.h"
#include "formats/keras/core/custom_classes.h"
#include "formats/keras/functions/binding.h"

/* Each file of layers has one table, which ends with a row of zeros. */
// clang-format off
#define EACH_TABLE(X) \
  X(tauto_keras_activation_classes) \
  X(tauto_keras_addon_classes) \
  X(tauto_keras_application_classes) \
  X(tauto_keras_attention_classes) \
  X(tauto_keras_augmentation_classes) \
  X(tauto_keras_batch_normalization_classes) \
  X(tauto_keras_category_encoding_classes) \
  X(tauto_keras_contrib_classes) \
  X(tauto_keras_convolution_classes) \
  X(tauto_keras_dense_classes) \
  X(tauto_keras_dropout_classes) \
  X(tauto_keras_embedding_classes) \
  X(tauto_keras_equalization_classes) \
  X(tauto_keras_identity_classes) \
  X(tauto_keras_image_classes) \
  X(tauto_keras_integer_lookup_classes) \
  X(tauto_keras_keras1_classes) \
  X(tauto_keras_lambda_classes) \
  X(tauto_keras_locally_connected_classes) \
  X(tauto_keras_merging_classes) \
  X(tauto_keras_multi_head_attention_classes) \
  X(tauto_keras_normalization_classes) \
  X(tauto_keras_pooling_classes) \
  X(tauto_keras_pruning_classes) \
  X(tauto_keras_quantization_classes) \
  X(tauto_keras_recurrent_classes) \
  X(tauto_keras_rescaling_classes) \
  X(tauto_keras_reshaping_classes) \
  X(tauto_keras_spectrogram_classes) \
  X(tauto_keras_tensorflow_op_layer_classes) \
  X(tauto_keras_time_distributed_classes) \
  X(tauto_keras_wrapper_classes)
// clang-format on

#define DECLARE(table) extern const keras_class table[];
EACH_TABLE(DECLARE)
#define LIST(table) table,
static const keras_class *const tables[] = {EACH_TABLE(LIST)};

static const keras_class *find(const char *name) {
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const keras_class *builtin = tables[i]; builtin->name; builtin++)
      if (strcmp(builtin->name, name) == 0) return builtin;
  return NULL;
}

/* HDF5 gives the registered name, "package>name", as that of the class. An archive has both, and the module. */
static const keras_class *find_in_package(const keras_layer *layer) {
  if (!tauto_json_has(layer->entry, "module")) return find(layer->class_name);
  const char *module = tauto_json_text(tauto_json_get(layer->entry, "module"));
  const char *registered = tauto_json_text(tauto_json_get(layer->entry, "registered_name"));
  const keras_class *known = find(registered ? registered : layer->class_name);
  if (!known || !known->package || !module || !tauto_starts_with(module, known->package)) return NULL;
  const char *separator = strchr(known->name, '>');
  return keras_is_class(layer, separator ? separator + 1 : known->name) ? known : NULL;
}

const keras_class *tauto_keras_find_class(const keras_reader *reader, const keras_layer *layer) {
  keras_provenance provenance = tauto_keras_provenance(reader, layer);
  if (provenance == KERAS_CUSTOM) return find_in_package(layer);
  /* The operation behind keras.activations.relu has the settings of the layer. */
  const keras_class *builtin =
      provenance == KERAS_BUILT_IN || keras_is_class(layer, "ReLU") ? find(layer->class_name) : NULL;
  return builtin ? builtin : tauto_keras_function_class(reader, layer);
}

const char *tauto_keras_class_name(size_t position) {
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const keras_class *builtin = tables[i]; builtin->name; builtin++)
      if (position-- == 0) return builtin->name;
  return tauto_keras_function_name(position);
}
