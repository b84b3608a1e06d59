/* The file config.json of a .keras archive, which describes the layers and their calls. */
#pragma once

#include "formats/keras/core/record.h"
#include "formats/keras/write/serialize/layers.h"

/* Adds the JSON of the model. `source` is NULL unless the model comes from Keras. It gives the model's name and the
 * keys of its outputs, and makes a Sequential of it if the layers still form a plain chain. */
void tauto_keras_add_config(tauto_text *text, const keras_listing *listing, const keras_record *source);
