/* Asking the processor for memory before it is needed. */
#pragma once

#include "base/memory.h"

/* Brings so many bytes into the cache. They need not all exist, but `start` is not NULL. */
static inline void tauto_fetch_ahead(const void *start, size_t size) {
  for (size_t at = 0; at < size + TAUTO_CACHE_LINE - 1; at += TAUTO_CACHE_LINE)
    __builtin_prefetch((const char *)start + at);
  __asm__ volatile(""); /* GCC takes a function that only prefetches to have no effect, and drops its calls */
}
