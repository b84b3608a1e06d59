/* Where packed weights live. */
#pragma once

#include "graph/graph.h"

/* The memory of what the nodes have prepared. It starts zeroed. */
typedef struct tauto_weight_store {
  TAUTO_LIST(tauto_blob *) blobs;
  tauto_arena descriptions;
} tauto_weight_store;
