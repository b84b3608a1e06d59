/* Reading the model and the arrays that a command line names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

typedef int64_t shape_sizes[TAUTO_MAX_RANK];

static bool parse_size(char **text, int64_t *size) {
  if (**text == '?') {
    *size = -1;
    ++*text;
    return true;
  }
  const char *start = *text;
  errno = 0;
  *size = strtoll(start, text, 10);
  return *text > start && !errno && *size >= -1;
}

/* Cuts the name off in place. A name may hold "=", but sizes cannot. */
static bool parse_shape(char *word, tauto_shape *shape, int64_t *dims) {
  char *equals = strrchr(word, '='), *text = equals ? equals + 1 : word;
  *shape = (tauto_shape){.name = equals ? word : NULL, .dims = dims};
  while (*text)
    if (shape->rank == TAUTO_MAX_RANK || (shape->rank && *text++ != ',') || !parse_size(&text, &dims[shape->rank++]))
      return cli_fail(TAUTO_BAD_ARGUMENT, "--shape takes a name and up to %d sizes, as in x=1,?,?,3, not \"%s\"",
                      TAUTO_MAX_RANK, word);
  if (equals) *equals = '\0';
  return true;
}

/* Returns the words with commas between, for the caller to free, or NULL if memory has run out. */
static char *joined(const cli_words *words) {
  size_t size = 1, length = 0;
  for (size_t i = 0; i < words->count; i++) size += strlen(words->items[i]) + 1;
  char *text = calloc(size, 1);
  for (size_t i = 0; text && i < words->count; i++)
    length += (size_t)snprintf(text + length, size - length, "%s%s", i ? "," : "", words->items[i]);
  return text;
}

/* A model that is written keeps its sizes, whatever its samples need. */
static bool wants_any_size(const cli_request *request) {
  bool pads = request->flags[FLAG_TILE].count || request->flags[FLAG_PAD].count;
  return pads && !request->flags[FLAG_RESIZE].count && !cli_takes(request->command, FLAG_NO_VERIFY);
}

bool cli_use_model(const cli_request *request, cli_model_user *use, void *context) {
  const cli_words *words = &request->flags[FLAG_SHAPE];
  tauto_shape *shapes = calloc(words->count + 1, sizeof *shapes);
  shape_sizes *dims = calloc(words->count + 1, sizeof *dims);
  char *globals = joined(&request->flags[FLAG_GLOBAL]);
  bool ok = shapes && dims && globals;
  if (!ok) cli_no_memory();
  for (size_t i = 0; ok && i < words->count; i++) ok = parse_shape(words->items[i], &shapes[i], dims[i]);
  tauto_read_options options = {TAUTO_READ_OPTIONS_INIT,
                                .shapes = shapes,
                                .shape_count = words->count,
                                .signature = cli_value(request, FLAG_SIGNATURE),
                                .tag = cli_value(request, FLAG_TAG),
                                .weights = cli_value(request, FLAG_WEIGHTS),
                                .inputs = cli_value(request, FLAG_INPUTS),
                                .outputs = cli_value(request, FLAG_OUTPUTS),
                                .keep_unknown = request->command->keeps_unknown,
                                .stateless = request->flags[FLAG_STATELESS].count > 0,
                                .rounding = cli_value(request, FLAG_ROUNDING),
                                .dequantize = request->flags[FLAG_DEQUANTIZE].count > 0,
                                .any_size = wants_any_size(request),
                                .globals = request->flags[FLAG_GLOBAL].count ? globals : NULL};
  ok = ok && cli_check(use(request->operands.items[0], &options, context), NULL);
  free(shapes);
  free(dims);
  free(globals);
  return ok;
}

static tauto_status read_model(const char *path, const tauto_read_options *options, void *model) {
  return tauto_model_read(path, options, model);
}

bool cli_read_model(const cli_request *request, tauto_model **model) {
  return cli_use_model(request, read_model, model);
}

/* The "=" that ends the name in NAME=FILE, or NULL. Either side may hold more of them, so existing files decide. */
static char *end_of_name(char *word) {
  if (cli_file_exists(word)) return NULL;
  for (char *equals = strchr(word, '='); equals; equals = strchr(equals + 1, '='))
    if (cli_file_exists(equals + 1)) return equals;
  return strchr(word, '=');
}

/* Cuts NAME=FILE in two in place. */
static tauto_input_file split_name(char *word) {
  char *equals = end_of_name(word);
  if (equals) *equals = '\0';
  return (tauto_input_file){.name = equals ? word : NULL, .path = equals ? equals + 1 : word};
}

bool cli_open_feed(const cli_request *request, const tauto_model *model, tauto_feed **feed) {
  const cli_words *words = &request->flags[FLAG_INPUT];
  cli_feed_options feeding;
  if (!cli_read_feed_options(request, &feeding)) return false;
  tauto_input_file *files = calloc(words->count + 1, sizeof *files);
  if (!files) return cli_no_memory();
  for (size_t i = 0; i < words->count; i++) files[i] = split_name(words->items[i]);
  bool ok = cli_check(tauto_feed_open(model, files, words->count, &feeding.options, feed), NULL);
  free(files);
  return ok;
}

static bool read_result(tauto_input_file file, tauto_arrays **arrays, cli_results *results) {
  const char *path = file.path;
  if (!cli_check(tauto_arrays_read(path, arrays), NULL)) return false;
  size_t count = tauto_arrays_count(*arrays);
  if (count == 0) return cli_fail(TAUTO_BAD_INPUT, "%s: the file holds no array", path);
  if (file.name && count > 1)
    return cli_fail(TAUTO_BAD_INPUT, "%s: the file holds %zu arrays, and only one can be \"%s\"", path, count,
                    file.name);
  tauto_array *items = reallocarray(results->items, results->count + count, sizeof *items);
  if (!items) return cli_no_memory();
  results->items = items;
  memcpy(items + results->count, tauto_arrays_items(*arrays), count * sizeof *items);
  if (file.name) items[results->count].name = file.name;
  results->count += count;
  return true;
}

bool cli_read_results(const cli_request *request, cli_results *results) {
  const cli_words *words = &request->flags[FLAG_AGAINST];
  if (!(results->files = calloc(words->count + 1, sizeof(tauto_arrays *)))) return cli_no_memory();
  results->file_count = words->count;
  for (size_t i = 0; i < words->count; i++)
    if (!read_result(split_name(words->items[i]), &results->files[i], results)) return false;
  return true;
}

void cli_results_free(cli_results *results) {
  for (size_t i = 0; i < results->file_count; i++) tauto_arrays_free(results->files[i]);
  free((void *)results->files);
  free(results->items);
}
