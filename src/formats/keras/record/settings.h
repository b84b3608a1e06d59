/* A layer's settings and weights, of whatever release, as Keras 3 takes them. */
#pragma once

#include "formats/keras/call/call.h"
#include "formats/keras/core/record.h"

/* Fills in the class, settings, type and weights of a call that has been emitted. `out` must be set. It leaves the
 * class NULL if no layer of Keras 3 does the same. */
tauto_status tauto_keras_describe_layer(const keras_call *call, keras_call_record *record);

/* Adds JSON that holds no dictionary, with tuples and arrays as lists. It returns false if there is one. */
bool tauto_keras_add_plain_json(tauto_text *text, json_object *json);
/* Moves the text into the arena. It gives NULL if memory has run out, and for no text at all the empty string. */
const char *tauto_keras_keep_text(tauto_arena *arena, tauto_text *text);
