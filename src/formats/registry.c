#include "formats/registry.h"

#include <string.h>

#include "base/assert.h"
#include "base/text.h"

extern const tauto_writer tauto_writer_onnx, tauto_writer_saved_model, tauto_writer_graph_def, tauto_writer_keras,
    tauto_writer_tflite;

/* ONNX has no signature, so it comes last. */
const tauto_format *const tauto_formats[] = {&tauto_format_keras, &tauto_format_tflite, &tauto_format_tensorflow,
                                             &tauto_format_onnx, NULL};

const tauto_writer *const tauto_writers[] = {&tauto_writer_onnx,  &tauto_writer_saved_model, &tauto_writer_graph_def,
                                             &tauto_writer_keras, &tauto_writer_tflite,      NULL};

const tauto_format *tauto_format_of(tauto_bytes bytes) {
  const tauto_format *const *known = tauto_formats;
  while (*known && !(*known)->claims(bytes)) known++;
  return *known;
}

tauto_status tauto_format_named(const char *name, const tauto_format **format) {
  tauto_enumeration names = {0};
  for (size_t i = 0; (*format = tauto_formats[i]); i++) {
    if (strcmp((*format)->name, name) == 0) return TAUTO_OK;
    tauto_enumerate(&names, "%s", (*format)->name);
  }
  return tauto_fail(TAUTO_BAD_ARGUMENT, "tauto reads no format named \"%s\", only %s", name,
                    tauto_enumeration_join(&names, "and").chars);
}

tauto_status tauto_writer_named(const char *name, const tauto_writer **writer) {
  tauto_enumeration names = {0};
  for (size_t i = 0; (*writer = tauto_writers[i]); i++) {
    if (strcmp((*writer)->name, name) == 0) return TAUTO_OK;
    tauto_enumerate(&names, "%s", (*writer)->name);
  }
  return tauto_fail(TAUTO_UNSUPPORTED, "writing \"%s\" is not supported; tauto writes %s", name,
                    tauto_enumeration_join(&names, "and").chars);
}

tauto_status tauto_writer_of_target(const char *target, const tauto_writer **writer) {
  tauto_enumeration names = {0};
  for (size_t i = 0; (*writer = tauto_writers[i]); i++)
    for (const char *const *name = (*writer)->targets; name && *name; name++) {
      if (!target || strcmp(*name, target) == 0) return TAUTO_OK;
      tauto_enumerate(&names, "%s", *name);
    }
  return tauto_fail(TAUTO_BAD_ARGUMENT, "there is no target named \"%s\", only %s", target,
                    tauto_enumeration_join(&names, "and").chars);
}

const char *tauto_target_or_default(const tauto_writer *writer, const char *target) {
  return target || !writer->targets ? target : writer->targets[0];
}

const tauto_writer *tauto_writer_of_output(const tauto_output_kind *kind) {
  const tauto_writer *const *writer = tauto_writers;
  while (*writer && &(*writer)->output != kind) writer++;
  TAUTO_ASSERT(*writer);
  return *writer;
}
