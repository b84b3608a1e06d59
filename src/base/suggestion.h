/* Finding the name that a mistyped one was meant to be. */
#pragma once

#include "base/error.h"

/* Start with only `given` set, and offer it every name that would have been right. */
typedef struct tauto_suggestion {
  const char *given;
  const char *best; /* NULL while no name is near enough */
  size_t distance;
} tauto_suggestion;

/* Keeps the name, which may be NULL, if it is the nearest so far. It is near if few letters differ, letter case aside,
 * or if it begins with the given name or is the beginning of it. */
void tauto_suggestion_offer(tauto_suggestion *suggestion, const char *name);
/* Adds a line with the best name, if there is one, to the message of the last error. */
void tauto_suggestion_add_to_error(const tauto_suggestion *suggestion);
/* Does that, adds `where` as a line that says how to list all the names, and returns TAUTO_BAD_ARGUMENT. */
static inline tauto_status tauto_suggestion_conclude(const tauto_suggestion *suggestion, const char *where) {
  tauto_suggestion_add_to_error(suggestion);
  tauto_error_add_line("%s", where);
  return TAUTO_BAD_ARGUMENT;
}
