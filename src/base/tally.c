#include "base/tally.h"

tauto_status tauto_tally_add(tauto_tally *tally, const char *name, int64_t amount) {
  tauto_count *count = tauto_map_get(&tally->by_name, name);
  if (!count) {
    TAUTO_NEED_MEMORY(count = tauto_arena_alloc(&tally->arena, 1, sizeof *count));
    TAUTO_NEED_MEMORY(count->name = tauto_arena_string(&tally->arena, name));
    TAUTO_NEED_MEMORY(TAUTO_PUSH(tally->counts, count) && tauto_map_set(&tally->by_name, name, count));
  }
  count->times++;
  count->sum += amount;
  return TAUTO_OK;
}

int64_t tauto_tally_sum(const tauto_tally *tally, const char *name) {
  const tauto_count *count = tauto_map_get(&tally->by_name, name);
  return count ? count->sum : 0;
}

int64_t tauto_tally_total(const tauto_tally *tally) {
  int64_t total = 0;
  for (size_t i = 0; i < tally->counts.count; i++) total += tally->counts.items[i]->sum;
  return total;
}

void tauto_tally_free(tauto_tally *tally) {
  tauto_free(tally->counts.items);
  tauto_map_free(&tally->by_name);
  tauto_arena_free(&tally->arena);
}
