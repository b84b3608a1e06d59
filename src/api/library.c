/* The public functions that concern no model or array. */
#include "api/arguments.h"
#include "base/suggestion.h"
#include "formats/registry.h"
#include "model/outputs.h"
#include "ops/core/print.h"
#include "passes/core/observer.h"
#include "report/operators.h"

const char *tauto_version(void) { return TAUTO_VERSION; }

void tauto_string_free(char *string) { tauto_free(string); }

tauto_status tauto_printable(const char *string, char **printable) {
  TAUTO_NEED_ARGUMENT(string);
  TAUTO_NEED_ARGUMENT(printable);
  tauto_text text = {0};
  tauto_text_add_escaped(&text, string, TAUTO_ESCAPE_CONTROLS);
  return tauto_text_finish(&text, printable);
}

const char *tauto_nearest_name(const char *given, const char *const *names, size_t count) {
  tauto_suggestion suggestion = {.given = given};
  for (size_t i = 0; given && names && i < count; i++) tauto_suggestion_offer(&suggestion, names[i]);
  return suggestion.best;
}

static _Thread_local tauto_pass_watcher *watcher;

static tauto_status show_graph(void *context, const char *pass, const tauto_graph *graph) {
  tauto_text text = {0};
  char *printed;
  tauto_graph_print(graph, &text);
  TAUTO_TRY(tauto_text_finish(&text, &printed));
  watcher(context, pass, printed);
  tauto_free(printed);
  return TAUTO_OK;
}

void tauto_watch_passes(tauto_pass_watcher *watch, void *context) {
  watcher = watch;
  tauto_observe_passes((tauto_pass_observer){.after_pass = watch ? show_graph : NULL, .context = context});
}

tauto_status tauto_bytes_write(const char *path, const char *format, const void *bytes, size_t size) {
  TAUTO_NEED_ARGUMENT(path);
  TAUTO_NEED_ARGUMENT(format);
  TAUTO_NEED_ARGUMENT(bytes);
  return tauto_output_write_bytes(path, format, (tauto_bytes){.data = bytes, .size = size});
}

tauto_status tauto_describe_ops(const char *format, tauto_style style, char **report) {
  TAUTO_NEED_ARGUMENT(report);
  const tauto_format *only[] = {NULL, NULL};
  if (format) TAUTO_TRY(tauto_format_named(format, &only[0]));
  return tauto_report_operators(format ? only : tauto_formats, style, report);
}
