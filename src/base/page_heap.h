/* A heap in huge pages, for tensors. Touching a fresh page costs many times as much as filling it, so the weights that
 * a pass or the packer makes go where those were that it has just released. Free pages go back to the system, but for
 * a few. Thread-safe. */
#pragma once

#include <stddef.h>

/* The sizes that it serves. The C library does better with smaller blocks, and a larger one gets a mapping of its own.
 */
enum { TAUTO_PAGE_HEAP_LEAST = 16 << 10, TAUTO_PAGE_HEAP_MOST = 32 << 20 };

/* Returns memory that is aligned to a cache line and not zeroed, or NULL. `size` is a whole number of cache lines. */
void *tauto_page_heap_take(size_t size);
/* Gives back a block, with the size that it was taken with. */
void tauto_page_heap_give(void *block, size_t size);
