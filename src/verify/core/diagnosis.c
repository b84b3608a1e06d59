#include "verify/core/diagnosis.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "ops/core/op.h"

void tauto_diagnosis_free(tauto_diagnosis *diagnosis) {
  tauto_free(diagnosis->rows.items);
  tauto_free(diagnosis->notes.items);
  tauto_free(diagnosis->narrowing.outputs.items);
  tauto_arena_free(&diagnosis->arena);
  *diagnosis = (tauto_diagnosis){0};
}

static const char *kept(tauto_diagnosis *diagnosis, const char *string) {
  const char *copy = tauto_arena_string(&diagnosis->arena, string);
  diagnosis->failed |= !copy;
  return copy ? copy : "";
}

const char *tauto_diagnosis_format(tauto_diagnosis *diagnosis, const char *format, ...) {
  char sentence[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(sentence, sizeof sentence, format, arguments);
  va_end(arguments);
  return kept(diagnosis, sentence);
}

const char *tauto_diagnosis_keep(tauto_diagnosis *diagnosis, tauto_text *text) {
  const char *string = kept(diagnosis, tauto_text_chars(text));
  diagnosis->failed |= text->failed;
  tauto_text_free(text);
  return string;
}

void tauto_diagnosis_note(tauto_diagnosis *diagnosis, const char *note) {
  enum { MOST_NOTES = 12 };
  for (size_t i = 0; i < diagnosis->notes.count; i++)
    if (strcmp(diagnosis->notes.items[i], note) == 0) return;
  if (diagnosis->notes.count < MOST_NOTES && !TAUTO_PUSH(diagnosis->notes, note)) diagnosis->failed = true;
}

void tauto_diagnosis_add_row(tauto_diagnosis *diagnosis, const tauto_value *value, const tauto_gap *gap) {
  if (!value->producer || !(gap->scale > 0)) return;
  tauto_chart_row row = {.name = kept(diagnosis, tauto_name_of(value)),
                         .op = value->producer->op->name,
                         .id = value->id,
                         .error = gap->error / gap->scale,
                         .noise = fmax(gap->noise, gap->floor) / gap->scale,
                         .wrong = !gap->rounding || gap->unlike};
  for (size_t i = 0; row.wrong && diagnosis->narrowing.side && i < diagnosis->rows.count; i++)
    if (diagnosis->rows.items[i].id == row.id) {
      diagnosis->rows.items[i] = row;
      return;
    }
  if (!TAUTO_PUSH(diagnosis->rows, row)) diagnosis->failed = true;
}

const char *tauto_describe_uncertain(tauto_diagnosis *diagnosis, const char *name, const tauto_gap *gap) {
  if (!gap) return tauto_diagnosis_format(diagnosis, "rounding alone changes the shape of \"%s\"", name);
  if (gap->largest == 0)
    return tauto_diagnosis_format(diagnosis, "rounding alone decides whether \"%s\" is finite", name);
  return tauto_diagnosis_format(
      diagnosis, "\"%s\" is off by up to %.2g in values of about %.2g, but rounding alone might do as much", name,
      gap->largest, gap->scale);
}
