/* Failures. The place that finds a fault says what it found; each caller adds only where. */
#pragma once

#include "tauto.h"

#define TAUTO_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum { TAUTO_MESSAGE_SIZE = 32768 };

/* Both make the formatted text printable, so names from a file can be passed as they are. */
void tauto_error_set(const char *format, ...) TAUTO_PRINTF(1);
void tauto_error_prefix(const char *format, ...) TAUTO_PRINTF(1);

/* Adds an indented line to the message. */
void tauto_error_add_line(const char *format, ...) TAUTO_PRINTF(1);

/* Makes a copy that was taken of tauto_last_error() the message again. */
void tauto_error_restore(const char *copy);

/* Macros, so that static analysis sees which status comes back. */
#define tauto_fail(status, ...) (tauto_error_set(__VA_ARGS__), (tauto_status)(status))
#define tauto_fail_in(status, ...) (tauto_error_prefix(__VA_ARGS__), (tauto_status)(status))
#define tauto_no_memory() tauto_fail(TAUTO_NO_MEMORY, "out of memory")

#define TAUTO_TRY(call)                  \
  do {                                   \
    tauto_status tried = (call);         \
    if (tried != TAUTO_OK) return tried; \
  } while (0)

#define TAUTO_TRY_IN(call, ...)                                      \
  do {                                                               \
    tauto_status tried = (call);                                     \
    if (tried != TAUTO_OK) return tauto_fail_in(tried, __VA_ARGS__); \
  } while (0)

#define TAUTO_REQUIRE(condition, status, ...)                 \
  do {                                                        \
    if (!(condition)) return tauto_fail(status, __VA_ARGS__); \
  } while (0)

#define TAUTO_NEED_MEMORY(pointer)            \
  do {                                        \
    if (!(pointer)) return tauto_no_memory(); \
  } while (0)
