#include "formats/keras/write/core/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/assert.h"

enum { LONGEST_FORMAT = 512, LONGEST_NUMBER = 40 };

const char *tauto_keras_text(tauto_builder *b, const char *format, ...) {
  char quoted[LONGEST_FORMAT];
  TAUTO_ASSERT(strlen(format) < sizeof quoted);
  snprintf(quoted, sizeof quoted, "%s", format);
  for (char *mark = quoted; (mark = strchr(mark, '\''));) *mark = '"';
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, quoted, arguments) + 1;
  va_end(arguments);
  char *text = tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, size, 1));
  if (!text) return "";
  va_start(arguments, format);
  vsnprintf(text, size, quoted, arguments);
  va_end(arguments);
  return text;
}

static const char *finish(tauto_builder *b, tauto_text *text) {
  if (text->failed) tauto_builder_check(b, tauto_no_memory());
  const char *kept = tauto_keras_text(b, "%s", tauto_text_chars(text));
  tauto_text_free(text);
  return kept;
}

const char *tauto_keras_ints(tauto_builder *b, const int64_t *ints, int64_t count) {
  tauto_text text = {0};
  tauto_text_add(&text, "[");
  for (int64_t i = 0; i < count; i++) tauto_text_add(&text, "%s%" PRId64, i ? ", " : "", ints[i]);
  tauto_text_add(&text, "]");
  return finish(b, &text);
}

const char *tauto_keras_axes(tauto_builder *b, unsigned mask) {
  tauto_ints axes = {0};
  for (int axis = 0; axis < TAUTO_MAX_RANK; axis++)
    if (mask >> axis & 1) axes.at[axes.count++] = axis;
  return tauto_keras_ints(b, axes.at, axes.count);
}

const char *tauto_keras_real(tauto_builder *b, float real) {
  tauto_text text = {0};
  tauto_keras_add_real(&text, real, TAUTO_FLOAT32);
  return finish(b, &text);
}

void tauto_keras_add_real(tauto_text *text, double real, tauto_dtype dtype) {
  if (!isfinite(real)) {
    tauto_text_add(text, "%s", isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
    return;
  }
  char digits[LONGEST_NUMBER];
  bool wide = dtype == TAUTO_FLOAT64;
  for (int count = wide ? DBL_DIG : FLT_DIG; count <= DBL_DECIMAL_DIG; count++) {
    snprintf(digits, sizeof digits, "%.*g", count, real);
    double read = strtod(digits, NULL);
    if (wide ? read == real : (float)read == (float)real) break;
  }
  /* The caller's locale may have another decimal point. */
  int whole = (int)strspn(digits, "-0123456789");
  const char *rest = digits + whole;
  if (*rest == 'e')
    tauto_text_add(text, "%s", digits);
  else
    tauto_text_add(text, "%.*s.%s", whole, digits, *rest ? rest + strcspn(rest, "0123456789") : "0");
}
