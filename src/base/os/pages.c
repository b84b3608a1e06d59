#include "base/os/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/numbers.h"
#include "base/os/cgroup.h"

size_t tauto_system_memory(void) {
  struct sysinfo machine;
  if (sysinfo(&machine) != 0) return SIZE_MAX;
  tauto_cgroup_limits allowed = tauto_cgroup_read_limits("");
  size_t memory = tauto_min_size(machine.totalram * machine.mem_unit, allowed.memory);
  size_t swap = tauto_min_size(machine.totalswap * machine.mem_unit, allowed.swap);
  return tauto_min_size(memory + swap, allowed.memory_and_swap);
}

void *tauto_pages_map(size_t length) {
  char *start = mmap(NULL, length + TAUTO_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return NULL;
  size_t before = -(uintptr_t)start % TAUTO_HUGE_PAGE;
  if (before) munmap(start, before);
  munmap(start + before + length, TAUTO_HUGE_PAGE - before);
  madvise(start + before, length, MADV_HUGEPAGE);
  return start + before;
}

void tauto_pages_unmap(void *pages, size_t length) { munmap(pages, length); }

void tauto_pages_discard(void *pages, size_t length) { madvise(pages, length, MADV_DONTNEED); }

void *tauto_heap_alloc_aligned(size_t alignment, size_t size) {
  void *block;
  return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

size_t tauto_heap_size(void *block) { return malloc_usable_size(block); }
