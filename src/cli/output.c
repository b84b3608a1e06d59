/* Everything that the command prints. main notices a write that failed. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

const char *cli_memory_limit;
tauto_style cli_style = TAUTO_AS_TEXT;
int cli_exit_status;

/* Adds `value` to an object. A failure frees both, and gives NULL. */
static json_object *with(json_object *parent, const char *key, json_object *value) {
  if (parent && value && json_object_object_add(parent, key, value) == 0) return parent;
  json_object_put(parent);
  json_object_put(value);
  return NULL;
}

static json_object *object_of(const char *key, json_object *value) {
  return with(json_object_new_object(), key, value);
}

static bool print_json(json_object *root) {
  int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
  const char *text = root ? json_object_to_json_string_ext(root, flags) : NULL;
  bool made = text;
  if (made) puts(text);
  json_object_put(root);
  return made;
}

void cli_warn(const char *message) {
  cli_exit_status = CLI_REFUSED;
  fprintf(stderr, "tauto: %s\n", message);
}

static bool report_failure(tauto_status status, const char *message) {
  static const char *const kinds[] = {
      [TAUTO_BAD_ARGUMENT] = "bad_argument", [TAUTO_BAD_MODEL] = "bad_model", [TAUTO_BAD_INPUT] = "bad_input",
      [TAUTO_UNSUPPORTED] = "unsupported",   [TAUTO_IO_ERROR] = "io_error",   [TAUTO_NO_MEMORY] = "no_memory",
      [TAUTO_DEVICE_ERROR] = "device_error", [TAUTO_INTERNAL] = "internal",   [TAUTO_CHECK_FAILED] = "check_failed"};
  cli_warn(message);
  if (status == TAUTO_CHECK_FAILED) cli_exit_status = CLI_ANSWER_IS_NO;
  if (status == TAUTO_NO_MEMORY && cli_memory_limit) fprintf(stderr, "  --max-memory is %s\n", cli_memory_limit);
  if (cli_style == TAUTO_AS_JSON)
    print_json(
        with(object_of("error", json_object_new_string(message)), "kind", json_object_new_string(kinds[status])));
  return false;
}

bool cli_no_memory(void) { return report_failure(TAUTO_NO_MEMORY, "out of memory"); }

bool cli_fail(tauto_status status, const char *format, ...) {
  char raw[8192], *message;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(raw, sizeof raw, format, arguments);
  va_end(arguments);
  if (tauto_printable(raw, &message) != TAUTO_OK) return cli_no_memory();
  report_failure(status, message);
  tauto_string_free(message);
  return false;
}

bool cli_check(tauto_status status, const char *place) {
  if (status == TAUTO_OK) return true;
  if (!place) return report_failure(status, tauto_last_error());
  char *shown, *message;
  if (tauto_printable(place, &shown) != TAUTO_OK) return cli_no_memory();
  int length = asprintf(&message, "%s: %s", shown, tauto_last_error());
  tauto_string_free(shown);
  if (length < 0) return cli_no_memory();
  report_failure(status, message);
  free(message);
  return false;
}

bool cli_show(tauto_status status, char **report) {
  if (!cli_check(status, NULL)) return false;
  fputs(*report, stdout);
  tauto_string_free(*report);
  return true;
}

bool cli_show_text(const char *key, const char *text) {
  if (cli_style == TAUTO_AS_JSON) return print_json(object_of(key, json_object_new_string(text))) || cli_no_memory();
  fputs(text, stdout);
  return true;
}

bool cli_show_for_file(char **report, const char *path, size_t number, size_t count) {
  char *shown = NULL;
  bool ok = tauto_printable(path, &shown) == TAUTO_OK;
  if (ok && cli_style == TAUTO_AS_JSON)
    ok = print_json(with(with(json_tokener_parse(*report), "file", json_object_new_string(shown)), "files_tried",
                         json_object_new_uint64(number)));
  else if (ok)
    printf("%stried %zu of %zu files, and this report is for %s\n", *report, number, count, shown);
  tauto_string_free(shown);
  tauto_string_free(*report);
  return ok || cli_no_memory();
}
