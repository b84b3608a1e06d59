#include "formats/keras/core/layer_class.h"

#include <ctype.h>

#include "base/assert.h"
#include "base/text.h"

const char *const *tauto_keras_parameters(const keras_layer *layer) {
  static const char *const usual[] = {"inputs", "mask", NULL};
  return layer->builtin && layer->builtin->family->parameters ? layer->builtin->family->parameters : usual;
}

bool tauto_keras_knows_setting(const keras_family *family, const char *name) {
  for (int i = 0; i < KERAS_MOST_DATED_SETTINGS; i++)
    if (family->saved_in[i].name && strcmp(family->saved_in[i].name, name) == 0) return true;
  return (family->saved && tauto_word_index(family->saved, name) >= 0) ||
         (family->optional && tauto_word_index(family->optional, name) >= 0);
}

int tauto_keras_weight_position(const keras_layer *layer, const char *name) {
  const keras_weight *weights = layer->builtin->family->weights;
  for (int i = 0; i < KERAS_MOST_WEIGHTS && weights[i].name; i++)
    if (strcmp(weights[i].name, name) == 0) return i;
  return -1;
}

bool tauto_keras_has_weight(const keras_layer *layer, int position) {
  TAUTO_ASSERT(position >= 0 && position < KERAS_MOST_WEIGHTS);
  const keras_weight *weight = layer->builtin ? &layer->builtin->family->weights[position] : NULL;
  if (!weight || !weight->name) return false;
  if (weight->exists) return weight->exists(layer);
  json_object *flag;
  if (!weight->setting || !json_object_object_get_ex(layer->config, weight->setting, &flag))
    return !weight->off_by_default;
  return !tauto_json_is_off(flag);
}

bool tauto_keras_holds_weights(const keras_layer *layer) {
  for (int i = 0; i < KERAS_MOST_WEIGHTS; i++)
    if (tauto_keras_has_weight(layer, i)) return true;
  for (size_t i = 0; keras_inner(layer, i); i++)
    if (tauto_keras_holds_weights(keras_inner(layer, i))) return true;
  return false;
}

const char *tauto_keras_refusal_within(const keras_layer *layer) {
  const char *refusal = layer->refusal;
  for (size_t i = 0; !refusal && keras_inner(layer, i); i++)
    refusal = tauto_keras_refusal_within(keras_inner(layer, i));
  return refusal;
}

keras_snake_name tauto_keras_snake_case(const char *class_name) {
  keras_snake_name snake = {0};
  char *next = snake.chars;
  for (const char *c = class_name; *c && next + 2 < snake.chars + sizeof snake.chars; c++) {
    bool capital = *c >= 'A' && *c <= 'Z';
    if (capital && c > class_name && (islower(c[-1]) || islower(c[1]))) *next++ = '_';
    *next++ = (char)(capital ? *c - 'A' + 'a' : *c);
  }
  return snake;
}
