#include "base/page_heap.h"

#include <stdint.h>
#include <string.h>

#include "base/assert.h"
#include "base/numbers.h"
#include "base/os/lock.h"
#include "base/os/pages.h"

enum {
  REGION_SIZE = 2 * TAUTO_PAGE_HEAP_MOST,
  REGION_PAGES = REGION_SIZE / TAUTO_HUGE_PAGE,
  MOST_GAPS = REGION_SIZE / TAUTO_PAGE_HEAP_LEAST + 1, /* there is a block between any two */
  MOST_IDLE_PAGES = 4
};

/* Offsets in a region. */
typedef struct {
  uint32_t start, end;
} span;

/* The start of a mapping that blocks are cut from. */
typedef struct region {
  struct region *next;
  size_t block_count, gap_count;
  uint32_t blocks_on[REGION_PAGES]; /* by huge page; this header counts as one */
  bool idle[REGION_PAGES];          /* it holds no block, and is still in memory */
  span gaps[MOST_GAPS];             /* by rising offset, and no two touch */
} region;

static tauto_mutex lock = TAUTO_MUTEX_INIT;
static region *regions;
static int idle_pages;

static region *new_region(void) {
  region *made = tauto_pages_map(REGION_SIZE);
  if (!made) return NULL;
  made->blocks_on[0] = 1;
  made->gaps[made->gap_count++] =
      (span){.start = (uint32_t)tauto_round_up(sizeof *made, TAUTO_PAGE_HEAP_LEAST), .end = REGION_SIZE};
  return made;
}

static void remove_gap(region *r, size_t at) {
  memmove(r->gaps + at, r->gaps + at + 1, (--r->gap_count - at) * sizeof *r->gaps);
}

/* Takes the lowest gap that fits, which keeps the blocks together. */
static void *take_from(region *r, uint32_t size) {
  size_t at = 0;
  while (at < r->gap_count && r->gaps[at].end - r->gaps[at].start < size) at++;
  if (at == r->gap_count) return NULL;
  span block = {.start = r->gaps[at].start, .end = r->gaps[at].start + size};
  r->gaps[at].start = block.end;
  if (r->gaps[at].start == r->gaps[at].end) remove_gap(r, at);
  for (size_t page = block.start / TAUTO_HUGE_PAGE; page * TAUTO_HUGE_PAGE < block.end; page++) {
    r->blocks_on[page]++;
    idle_pages -= r->idle[page];
    r->idle[page] = false;
  }
  r->block_count++;
  return (char *)r + block.start;
}

void *tauto_page_heap_take(size_t size) {
  TAUTO_ASSERT(size >= TAUTO_PAGE_HEAP_LEAST && size <= TAUTO_PAGE_HEAP_MOST);
  void *block = NULL;
  tauto_lock(&lock);
  for (region **link = &regions; !block && (*link || (*link = new_region())); link = &(*link)->next)
    block = take_from(*link, (uint32_t)size);
  tauto_unlock(&lock);
  return block;
}

static void add_gap(region *r, span gap) {
  size_t at = 0;
  while (at < r->gap_count && r->gaps[at].end < gap.start) at++;
  while (at < r->gap_count && r->gaps[at].start <= gap.end) {
    gap = (span){.start = (uint32_t)tauto_min(gap.start, r->gaps[at].start),
                 .end = (uint32_t)tauto_max(gap.end, r->gaps[at].end)};
    remove_gap(r, at);
  }
  memmove(r->gaps + at + 1, r->gaps + at, (r->gap_count++ - at) * sizeof *r->gaps);
  r->gaps[at] = gap;
}

static void leave_pages(region *r, span block) {
  for (size_t page = block.start / TAUTO_HUGE_PAGE; page * TAUTO_HUGE_PAGE < block.end; page++) {
    if (--r->blocks_on[page]) continue;
    r->idle[page] = idle_pages < MOST_IDLE_PAGES;
    idle_pages += r->idle[page];
    if (!r->idle[page]) tauto_pages_discard((char *)r + page * TAUTO_HUGE_PAGE, TAUTO_HUGE_PAGE);
  }
}

/* One empty region stays, or a block that comes and goes would map a new one each time. */
static void drop_if_spare(region **link) {
  region *r = *link;
  bool spare = false;
  for (const region *other = regions; other; other = other->next) spare |= other != r && !other->block_count;
  if (!spare) return;
  for (int page = 0; page < REGION_PAGES; page++) idle_pages -= r->idle[page];
  *link = r->next;
  tauto_pages_unmap(r, REGION_SIZE);
}

void tauto_page_heap_give(void *block, size_t size) {
  tauto_lock(&lock);
  region **link = &regions;
  while ((uintptr_t)block - (uintptr_t)*link >= REGION_SIZE) link = &(*link)->next;
  uint32_t start = (uint32_t)((char *)block - (char *)*link);
  span freed = {.start = start, .end = start + (uint32_t)size};
  add_gap(*link, freed);
  leave_pages(*link, freed);
  if (!--(*link)->block_count) drop_if_spare(link);
  tauto_unlock(&lock);
}
