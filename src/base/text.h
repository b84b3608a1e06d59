/* Building strings, and finding words in lists. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/memory.h"

/* Starts zeroed. After a failed allocation it ignores further text, and tauto_text_finish reports the failure. */
typedef struct tauto_text {
  char *chars;
  size_t length, room;
  bool failed;
} tauto_text;

void tauto_text_add(tauto_text *text, const char *format, ...) TAUTO_PRINTF(2);
void tauto_text_add_escaped(tauto_text *text, const char *string, tauto_escaping escaping);
static inline const char *tauto_text_chars(const tauto_text *text) { return text->chars ? text->chars : ""; }
/* Hands the string over to the caller, who frees it with tauto_free. */
tauto_status tauto_text_finish(tauto_text *text, char **string);
void tauto_text_free(tauto_text *text);

/* Tells whether `string` begins with `start`. */
static inline bool tauto_starts_with(const char *string, const char *start) {
  return strncmp(string, start, strlen(start)) == 0;
}

/* The position of `word` in a NULL-terminated list, or -1. */
int tauto_word_index(const char *const *words, const char *word);
/* The same without regard to the case of ASCII letters. */
int tauto_word_index_any_case(const char *const *words, const char *word);

/* The words of a comma-separated list. `items` ends in NULL, and is itself NULL if there was no list. */
typedef struct tauto_words {
  const char **items;
  size_t count;
} tauto_words;

/* Splits `joined`, which may be NULL, at each comma into copies that the arena owns. Empty words count too. */
tauto_status tauto_split_at_commas(tauto_arena *arena, const char *joined, tauto_words *words);

/* A short enumeration for a message, such as "a, b and c". It starts zeroed, and drops what does not fit. */
typedef struct tauto_enumeration {
  char chars[256];
  size_t last; /* This is where the separator before the last item starts, or 0. */
} tauto_enumeration;

void tauto_enumerate(tauto_enumeration *list, const char *format, ...) TAUTO_PRINTF(2);
/* Returns the items with `conjunction`, such as "and", before the last one. */
tauto_enumeration tauto_enumeration_join(const tauto_enumeration *list, const char *conjunction);
