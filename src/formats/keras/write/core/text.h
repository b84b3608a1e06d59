/* Pieces of JSON for a Keras configuration. They live as long as the builder's graph, and after a failure are empty. */
#pragma once

#include "ops/core/builder.h"

/* Formats as printf does. Each ' of the format itself becomes a ", which keeps JSON readable in C. */
const char *tauto_keras_text(tauto_builder *b, const char *format, ...) TAUTO_PRINTF(2);
/* Gives a list of integers. */
const char *tauto_keras_ints(tauto_builder *b, const int64_t *ints, int64_t count);
/* Gives the list of the axes whose bits are set. */
const char *tauto_keras_axes(tauto_builder *b, unsigned mask);
/* Gives a number that Python takes for a float. */
const char *tauto_keras_real(tauto_builder *b, float real);

/* Adds a number of the given type of floats, with just enough digits to tell it from its neighbours. */
void tauto_keras_add_real(tauto_text *text, double real, tauto_dtype dtype);

/* Gives a flag. */
static inline const char *keras_flag(bool on) { return on ? "true" : "false"; }
