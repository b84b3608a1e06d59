/* Runs a target, and then often again with one allocation failing. The linker sends the library's allocations here,
 * those from arenas too: which of them needs a new chunk depends on the model. */
#include <stdarg.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "targets.h"
#include "tauto.h"

enum { MOST_MEMORY = 48 << 20 };

static atomic_size_t allocations, doomed;

static bool fails(void) { return ++allocations == doomed; }

#define WRAP(result, name, parameters, arguments, allocates) \
  result __real_##name parameters;                           \
  result __wrap_##name parameters;                           \
  result __wrap_##name parameters { return (allocates) && fails() ? 0 : __real_##name arguments; }
WRAP(void *, tauto_alloc, (size_t count, size_t size), (count, size), true)
WRAP(bool, tauto_reserve, (void *items, size_t *room, size_t needed, size_t size), (items, room, needed, size),
     needed > *room)
WRAP(void *, tauto_arena_alloc, (tauto_arena * arena, size_t count, size_t size), (arena, count, size), true)
WRAP(void *, tauto_arena_copy, (tauto_arena * arena, const void *items, size_t count, size_t size),
     (arena, items, count, size), true)
WRAP(char *, tauto_arena_string, (tauto_arena * arena, const char *string), (arena, string), string)
WRAP(tauto_blob *, tauto_blob_new, (size_t size), (size), true)
WRAP(tauto_blob *, tauto_stock_take, (tauto_stock * stock, size_t size), (stock, size), true)

char *__wrap_tauto_arena_format(tauto_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *__wrap_tauto_arena_format(tauto_arena *arena, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) return NULL;
  char *kept = __wrap_tauto_arena_string(arena, text);
  free(text);
  return kept;
}

static tauto_status run_failing(size_t allocation, const fuzz_target *target, tauto_bytes input, const char *scratch,
                                bool *accepted) {
  size_t left = tauto_memory_left();
  allocations = 0;
  doomed = allocation;
  tauto_status status = target->run(input, scratch);
  doomed = 0;
  *accepted = status == TAUTO_OK;
  if (fuzz_is_finding(status)) return status;
  TAUTO_REQUIRE(tauto_memory_left() == left, TAUTO_INTERNAL, "%zu bytes leak", left - tauto_memory_left());
  return TAUTO_OK;
}

tauto_status fuzz_once(const fuzz_target *target, tauto_bytes input, const char *scratch, bool *accepted) {
  tauto_limit_memory(MOST_MEMORY);
  TAUTO_TRY(run_failing(0, target, input, scratch, accepted));
  /* For a valid graph every failure counts as a finding. */
  uint64_t choice = tauto_hash(1, input.data, input.size);
  if (choice % 2 || !allocations || target->run == fuzz_graphs) return TAUTO_OK;
  size_t allocation = 1 + choice / 2 % allocations;
  TAUTO_TRY_IN(run_failing(allocation, target, input, scratch, &(bool){false}), "with allocation %zu failing",
               allocation);
  return TAUTO_OK;
}
