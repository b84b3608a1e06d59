/* Everything that the command prints. main notices a write that failed. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"

const char *cli_memory_limit;
tauto_style cli_style = TAUTO_AS_TEXT;
int cli_exit_status;

/* Adds `value` to an object, or with a NULL key to an array. A failure frees both, and gives NULL. */
static json_object *with(json_object *parent, const char *key, json_object *value) {
  if (parent && value && (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) == 0)
    return parent;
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

static bool report_failure(tauto_status status, const char *message) {
  static const char *const kinds[] = {
      [TAUTO_BAD_ARGUMENT] = "bad_argument", [TAUTO_BAD_MODEL] = "bad_model", [TAUTO_BAD_INPUT] = "bad_input",
      [TAUTO_UNSUPPORTED] = "unsupported",   [TAUTO_IO_ERROR] = "io_error",   [TAUTO_NO_MEMORY] = "no_memory",
      [TAUTO_DEVICE_ERROR] = "device_error", [TAUTO_INTERNAL] = "internal",   [TAUTO_CHECK_FAILED] = "check_failed"};
  cli_exit_status = status == TAUTO_CHECK_FAILED ? CLI_ANSWER_IS_NO : CLI_REFUSED;
  fprintf(stderr, "tauto: %s\n", message);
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

static json_object *printable_json(const char *string) {
  char *shown;
  if (tauto_printable(string, &shown) != TAUTO_OK) return NULL;
  json_object *value = json_object_new_string(shown);
  tauto_string_free(shown);
  return value;
}

static json_object *array_json(const tauto_array *array) {
  json_object *shape = json_object_new_array(), *row = object_of("name", printable_json(array->name));
  for (int axis = 0; axis < array->rank; axis++) shape = with(shape, NULL, json_object_new_int64(array->dims[axis]));
  return with(with(row, "dtype", json_object_new_string(tauto_dtype_name(array->dtype))), "shape", shape);
}

static bool print_name(const char *before, const char *name) {
  char *shown;
  if (tauto_printable(name, &shown) != TAUTO_OK) return cli_no_memory();
  printf("%s%s", before, shown);
  tauto_string_free(shown);
  return true;
}

bool cli_show_outputs(const char *path, const tauto_arrays *outputs) {
  const tauto_array *array = tauto_arrays_items(outputs), *end = array + tauto_arrays_count(outputs);
  if (cli_style == TAUTO_AS_JSON) {
    json_object *rows = json_object_new_array();
    for (; array < end; array++) rows = with(rows, NULL, array_json(array));
    return print_json(with(object_of("output", printable_json(path)), "arrays", rows)) || cli_no_memory();
  }
  if (!print_name("wrote ", path)) return false;
  for (; array < end; array++) {
    if (!print_name("\n  ", array->name)) return false;
    printf("  %s[", tauto_dtype_name(array->dtype));
    for (int axis = 0; axis < array->rank; axis++) printf("%s%" PRId64, axis ? "," : "", array->dims[axis]);
    putchar(']');
  }
  putchar('\n');
  return true;
}
