#include "base/refusals.h"

#include "base/numbers.h"

struct tauto_refusal {
  const char *cause, *kind;
  TAUTO_LIST(const char *) places;
};

tauto_status tauto_refusals_note(tauto_refusals *refusals, tauto_status status, const char *kind, const char *place) {
  if (status == TAUTO_OK) return status;
  if (status != TAUTO_UNSUPPORTED) return tauto_fail_in(status, "%s \"%s\"", kind, place);
  struct tauto_refusal *refusal = tauto_map_get(&refusals->by_cause, tauto_last_error());
  if (!refusal) {
    TAUTO_NEED_MEMORY(refusal = tauto_arena_alloc(&refusals->arena, 1, sizeof *refusal));
    TAUTO_NEED_MEMORY(refusal->cause = tauto_arena_string(&refusals->arena, tauto_last_error()));
    refusal->kind = kind;
    TAUTO_NEED_MEMORY(TAUTO_PUSH(refusals->causes, refusal));
    TAUTO_NEED_MEMORY(tauto_map_set(&refusals->by_cause, refusal->cause, refusal));
  }
  if (refusal->places.count && strcmp(refusal->places.items[refusal->places.count - 1], place) == 0) return TAUTO_OK;
  TAUTO_NEED_MEMORY(place = tauto_arena_string(&refusals->arena, place));
  TAUTO_NEED_MEMORY(TAUTO_PUSH(refusal->places, place));
  return TAUTO_OK;
}

static void add_line(const struct tauto_refusal *refusal, size_t room) {
  enum { MOST_PLACES = 8 };
  tauto_text places = {0};
  size_t shown = 0, count = refusal->places.count;
  for (; shown < tauto_min_size(count, MOST_PLACES) && (shown == 0 || places.length < room); shown++)
    tauto_text_add(&places, "%s\"%.200s\"", shown ? ", " : "", refusal->places.items[shown]);
  if (shown < count) tauto_text_add(&places, " and %zu more", count - shown);
  tauto_error_add_line("%s (%s%s %s)", refusal->cause, refusal->kind, count > 1 ? "s" : "", tauto_text_chars(&places));
  tauto_text_free(&places);
}

tauto_status tauto_refusals_finish(tauto_refusals *refusals, tauto_status status) {
  size_t count = refusals->causes.count;
  if (status == TAUTO_OK && count) {
    status = tauto_fail(TAUTO_UNSUPPORTED, "the model is refused for %zu reason%s:", count, count > 1 ? "s" : "");
    /* Lists of long names are cut shorter still, so that every cause fits into the message. */
    size_t room = tauto_min_size(4000, TAUTO_MESSAGE_SIZE / 2 / count);
    for (size_t i = 0; i < count; i++) add_line(refusals->causes.items[i], room);
  }
  for (size_t i = 0; i < count; i++) tauto_free(refusals->causes.items[i]->places.items);
  tauto_free(refusals->causes.items);
  tauto_map_free(&refusals->by_cause);
  tauto_arena_free(&refusals->arena);
  *refusals = (tauto_refusals){0};
  return status;
}
