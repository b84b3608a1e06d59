/* Listing a folder, and writing one so that it appears whole or not at all. Messages leave its path to the caller. */
#pragma once

#include "base/os/file.h"
#include "base/text.h"

/* What tells a folder that may be replaced. An empty one always may. */
typedef struct tauto_folder_kind {
  const char *name;           /* for messages */
  const char *const *entries; /* all that such a folder can hold, up to a NULL; it must have the first */
} tauto_folder_kind;

/* Calls `fill` on a temporary folder beside `path`, and moves that into place only if all went well. */
typedef tauto_status tauto_folder_filler(const char *folder, void *context);
tauto_status tauto_folder_replace(const char *path, const tauto_folder_kind *kind, tauto_folder_filler *fill,
                                  void *context);

/* For `fill`: add a file or an empty folder. */
tauto_status tauto_folder_add_file(const char *folder, const char *name, tauto_file_writer *write, void *context);
tauto_status tauto_folder_add_folder(const char *folder, const char *name);

/* Makes a folder, with those above it, unless it is there already. */
tauto_status tauto_folder_make(const char *path);

/* Joins a folder's path and a name in the arena. It returns NULL when memory runs out. */
const char *tauto_path_within(tauto_arena *arena, const char *folder, const char *name);

/* Gives the paths of the entries that are not hidden. They are sorted by their bytes, and the arena owns them. */
tauto_status tauto_folder_list(const char *folder, tauto_arena *arena, tauto_words *paths);
