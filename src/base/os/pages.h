/* What the allocator needs from the operating system. */
#pragma once

#include <stddef.h>

enum { TAUTO_HUGE_PAGE = 2 << 20 };

/* Bytes of memory and swap that the process can really have: the machine's, or its container's if that is less. */
size_t tauto_system_memory(void);

/* Maps zeroed memory on a huge-page boundary, where the system can back it with huge pages. `length` is a whole number
 * of pages. It returns NULL on failure. */
void *tauto_pages_map(size_t length);
void tauto_pages_unmap(void *pages, size_t length);
/* Gives the memory behind some mapped pages back to the system. They stay mapped, and lose their contents. */
void tauto_pages_discard(void *pages, size_t length);

/* Allocates on the heap at a multiple of `alignment`. The block is released with free, and is NULL on failure. */
void *tauto_heap_alloc_aligned(size_t alignment, size_t size);

/* The bytes that a block of the heap really takes. NULL takes none. */
size_t tauto_heap_size(void *block);
