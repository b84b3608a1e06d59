#include "formats/keras/layers.h"

extern const keras_kind tauto_keras_activation_kinds[];
extern const keras_kind tauto_keras_affine_kinds[];
extern const keras_kind tauto_keras_merge_kinds[];
extern const keras_kind tauto_keras_shaping_kinds[];
extern const keras_kind tauto_keras_window_kinds[];
extern const keras_kind tauto_keras_attention_kinds[];
extern const keras_kind tauto_keras_embedding_kinds[];
extern const keras_kind tauto_keras_head_kinds[];
extern const keras_kind tauto_keras_recurrent_kinds[];
extern const keras_kind tauto_keras_wrapper_kinds[];

/* Each ends with a row of zeros. */
static const keras_kind *const tables[] = {
    tauto_keras_activation_kinds, tauto_keras_affine_kinds,    tauto_keras_merge_kinds,     tauto_keras_shaping_kinds,
    tauto_keras_window_kinds,     tauto_keras_attention_kinds, tauto_keras_embedding_kinds, tauto_keras_head_kinds,
    tauto_keras_recurrent_kinds,  tauto_keras_wrapper_kinds,
};

static const keras_kind *find(const char *prefix, const char *name) {
  size_t length = strlen(prefix);
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const keras_kind *kind = tables[i]; kind->name; kind++)
      if (strncmp(kind->name, prefix, length) == 0 && strcmp(kind->name + length, name) == 0) return kind;
  return NULL;
}

const keras_kind *tauto_keras_kind(const keras_reader *reader, const keras_layer *layer) {
  keras_origin origin = tauto_keras_origin_of(reader, layer);
  return origin == KERAS_CUSTOM ? NULL : find(origin == KERAS_OPERATION ? "ops." : "", layer->class_name);
}

const char *tauto_keras_kind_name(size_t position) {
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (const keras_kind *kind = tables[i]; kind->name; kind++)
      if (position-- == 0) return kind->name;
  return NULL;
}
