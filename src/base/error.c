#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/numbers.h"

enum { PIECE_SIZE = 8192 };

/* Of fixed size, so that running out of memory can be reported too. */
static _Thread_local char message[TAUTO_MESSAGE_SIZE];

const char *tauto_last_error(void) { return message; }

static size_t format_printable(char *to, size_t room, const char *format, va_list arguments) {
  char raw[PIECE_SIZE];
  vsnprintf(raw, sizeof raw, format, arguments);
  return tauto_escape(to, room, raw, TAUTO_ESCAPE_CONTROLS);
}

void tauto_error_set(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  format_printable(message, sizeof message, format, arguments);
  va_end(arguments);
}

void tauto_error_prefix(const char *format, ...) {
  char place[PIECE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  size_t length = format_printable(place, sizeof place - 2, format, arguments);
  va_end(arguments);
  place[length++] = ':';
  place[length++] = ' ';
  size_t kept = tauto_min_size(strlen(message), sizeof message - 1 - length);
  memmove(message + length, message, kept);
  memcpy(message, place, length);
  message[length + kept] = '\0';
}

void tauto_error_add_line(const char *format, ...) {
  static const char indent[] = "\n  ";
  size_t used = strlen(message);
  if (used + sizeof indent >= sizeof message) return;
  memcpy(message + used, indent, sizeof indent);
  used += sizeof indent - 1;
  va_list arguments;
  va_start(arguments, format);
  format_printable(message + used, sizeof message - used, format, arguments);
  va_end(arguments);
}

void tauto_error_restore(const char *copy) { snprintf(message, sizeof message, "%s", copy); }
