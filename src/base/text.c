#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool make_room(tauto_text *text, size_t more) {
  text->failed = text->failed || !tauto_reserve(&text->chars, &text->room, text->length + more + 1, 1);
  return !text->failed;
}

void tauto_text_add(tauto_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0 || !make_room(text, (size_t)length)) return;
  va_start(arguments, format);
  text->length += (size_t)vsnprintf(text->chars + text->length, text->room - text->length, format, arguments);
  va_end(arguments);
}

void tauto_text_add_escaped(tauto_text *text, const char *string, tauto_escaping escaping) {
  if (make_room(text, 4 * strlen(string)))
    text->length += tauto_escape(text->chars + text->length, text->room - text->length, string, escaping);
}

tauto_status tauto_text_finish(tauto_text *text, char **string) {
  if (!make_room(text, 0)) {
    tauto_text_free(text);
    return tauto_no_memory();
  }
  text->chars[text->length] = '\0';
  *string = text->chars;
  *text = (tauto_text){0};
  return TAUTO_OK;
}

void tauto_text_free(tauto_text *text) {
  tauto_free(text->chars);
  *text = (tauto_text){0};
}

int tauto_word_index(const char *const *words, const char *word) {
  for (int i = 0; words[i]; i++)
    if (strcmp(words[i], word) == 0) return i;
  return -1;
}

int tauto_word_index_any_case(const char *const *words, const char *word) {
  for (int i = 0; words[i]; i++)
    if (strcasecmp(words[i], word) == 0) return i;
  return -1;
}

static const char separator[] = ", ";

void tauto_enumerate(tauto_enumeration *list, const char *format, ...) {
  size_t length = strlen(list->chars), start = length ? length + strlen(separator) : 0;
  if (start >= sizeof list->chars) return;
  memcpy(list->chars + length, separator, start - length);
  list->last = length;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(list->chars + start, sizeof list->chars - start, format, arguments);
  va_end(arguments);
}

tauto_enumeration tauto_enumeration_join(const tauto_enumeration *list, const char *conjunction) {
  tauto_enumeration joined = *list;
  if (list->last)
    snprintf(joined.chars + list->last, sizeof joined.chars - list->last, " %s %s", conjunction,
             list->chars + list->last + strlen(separator));
  return joined;
}

tauto_status tauto_split_at_commas(tauto_arena *arena, const char *joined, tauto_words *words) {
  *words = (tauto_words){0};
  if (!joined) return TAUTO_OK;
  size_t count = 1;
  for (const char *at = joined; *at; at++) count += *at == ',';
  char *rest = tauto_arena_string(arena, joined);
  TAUTO_NEED_MEMORY(rest && (words->items = tauto_arena_alloc(arena, count + 1, sizeof *words->items)));
  while (rest) words->items[words->count++] = strsep(&rest, ",");
  return TAUTO_OK;
}
