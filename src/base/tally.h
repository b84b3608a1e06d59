/* Counts by name, in the order in which the names first came. Starts zeroed. */
#pragma once

#include "base/error.h"
#include "base/map.h"

typedef struct tauto_count {
  const char *name;
  int64_t times, sum;
} tauto_count;

typedef struct tauto_tally {
  TAUTO_LIST(tauto_count *) counts;
  tauto_map by_name;
  tauto_arena arena;
} tauto_tally;

/* Counts the name once more, and adds `amount` to its sum. */
tauto_status tauto_tally_add(tauto_tally *tally, const char *name, int64_t amount);
int64_t tauto_tally_sum(const tauto_tally *tally, const char *name);
int64_t tauto_tally_total(const tauto_tally *tally);
void tauto_tally_free(tauto_tally *tally);
