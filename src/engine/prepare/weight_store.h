/* Holds a model's packed weights. */
#pragma once

#include "graph/graph.h"

/* The memory of what the nodes have prepared. It starts zeroed. */
typedef struct tauto_weight_store {
  TAUTO_LIST(tauto_blob *) blobs;
  tauto_arena descriptions;
} tauto_weight_store;

/* Returns memory that lasts as long as the store, and is aligned to a cache line; or NULL. */
void *tauto_weight_store_allocate(tauto_weight_store *store, size_t bytes);
/* Frees the store, after a failure too. */
void tauto_weight_store_free(tauto_weight_store *store);
