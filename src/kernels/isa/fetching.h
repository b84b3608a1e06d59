/* Fetches a call's next weights and its list of memory, a few cache lines with each group of terms. */
#pragma once

#include "base/memory.h"
#include "kernels/isa/build.h"

typedef struct {
  const char *at, *end;
  int64_t pace; /* in cache lines */
  tauto_fetch_list *list;
  bool in_list;
} fetcher;

/* The microkernel will call fetch_some once for each group of each block of so many rows. */
TAUTO_INLINE fetcher begin_fetching(const tauto_gemm_call *c, int64_t rows) {
  enum { MOST_LINES = 32 };
  int64_t size = c->ahead_size * (int64_t)sizeof(uint16_t);
  int64_t turns = tauto_ceil_div(c->rows, rows) * tauto_max(c->runs_end - c->runs, 1);
  int64_t lines = size / TAUTO_CACHE_LINE * TAUTO_PACE_UNIT / turns + (c->wanted ? c->wanted->pace * rows : 0);
  return (fetcher){.at = c->ahead,
                   .end = (const char *)c->ahead + size,
                   .pace = tauto_min(tauto_ceil_div(lines, TAUTO_PACE_UNIT), MOST_LINES),
                   .list = c->wanted};
}

/* Comes before each block of rows, and moves on to the list's next line if the last is done. */
TAUTO_INLINE void choose_fetches(fetcher *f) {
  tauto_fetch_list *list = f->list;
  if (f->at < f->end || !list) return;
  if (!f->in_list && list->at < list->end) {
    f->at = list->at;
    f->end = list->end;
  } else if (list->next < list->last) {
    tauto_memory_lines *lines = list->next;
    f->at = lines->first;
    f->end = lines->first + lines->size;
    if (--lines->count)
      lines->first += lines->step;
    else
      list->next++;
  }
  f->in_list = true;
}

TAUTO_INLINE void fetch_some(fetcher *f) {
  for (int64_t left = f->pace; f->at < f->end && left > 0; left--, f->at += TAUTO_CACHE_LINE)
    __builtin_prefetch(f->at, 0, 2);
}

TAUTO_INLINE void end_fetching(const fetcher *f) {
  if (!f->in_list) return;
  f->list->at = f->at;
  f->list->end = f->end;
}
