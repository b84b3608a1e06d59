/* Telling pictures from arrays, and finding those in a folder. Messages leave the path to the caller. */
#pragma once

#include "base/text.h"

/* Whether a file that a user has named is meant as a picture, even one that is damaged or in another format. */
tauto_status tauto_file_is_picture(const char *path, bool *is_picture);

/* The inputs in a folder, sorted by name. They are all pictures or all files of arrays. */
typedef struct tauto_listing {
  tauto_words paths;
  bool pictures;
  size_t others; /* how many entries are left out, without the hidden ones */
} tauto_listing;

/* A folder with both kinds gives its pictures if they are `wanted`, and otherwise the kind that it has more of. One
 * with neither is refused. The arena owns the paths. */
tauto_status tauto_list_inputs(const char *folder, bool pictures_wanted, tauto_arena *arena, tauto_listing *listing);

/* The length of a file's name without the extension of a picture or of arrays. Any other ending is part of it. */
size_t tauto_file_stem_length(const char *name);
