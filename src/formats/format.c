#include "formats/format.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static bool lies_in(const char *file, const char *folder) {
  size_t length = strlen(folder);
  return strncmp(file, folder, length) == 0 && (length == 1 || file[length] == '/');
}

/* Caches of downloads make every file of a model a link into one store, hence the second folder. */
static bool belongs_to_model(const char *file, const char *folder, const char *model) {
  char real[PATH_MAX];
  return (realpath(folder, real) && lies_in(file, real)) || (realpath(model, real) && lies_in(file, dirname(real)));
}

tauto_status tauto_source_open(const tauto_source *source, const char *name, tauto_bytes *bytes) {
  TAUTO_REQUIRE(source->path, TAUTO_BAD_ARGUMENT, "the model needs %s, so give its path in place of its bytes", name);
  char copy[PATH_MAX], path[PATH_MAX], real[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", source->path);
  const char *folder = dirname(copy);
  TAUTO_REQUIRE(snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path, TAUTO_IO_ERROR,
                "%s: the path is too long", name);
  /* The system follows links that realpath cannot, such as those that spell out more than PATH_MAX. */
  TAUTO_REQUIRE(realpath(path, real) ? belongs_to_model(real, folder, source->path) : access(path, F_OK) != 0,
                TAUTO_BAD_MODEL, "%s: a link leads out of the model's folder", name);
  TAUTO_TRY_IN(tauto_file_map(path, bytes), "%s", name);
  return TAUTO_OK;
}

tauto_status tauto_origin_note(tauto_origin *origin, tauto_graph *graph, const char *text) {
  tauto_note **end = &origin->notes;
  for (; *end; end = &(*end)->next)
    if (strcmp((*end)->text, text) == 0) return TAUTO_OK;
  tauto_note note = {tauto_arena_string(&graph->arena, text)};
  TAUTO_NEED_MEMORY(note.text && (*end = tauto_arena_copy(&graph->arena, &note, 1, sizeof note)));
  return TAUTO_OK;
}
