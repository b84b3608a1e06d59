/* Parts the vertices of a network so that the edges from the sources' side to the sinks' have the least capacity. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/memory.h"

/* The capacity of an edge that must not be cut. No path from a source to a sink may consist of such edges alone. */
enum { TAUTO_UNCUTTABLE = INT32_MAX / 2 };

/* The side that a vertex must take, or takes where that costs nothing. */
typedef enum { TAUTO_PREFERS_SINKS, TAUTO_PREFERS_SOURCES, TAUTO_IS_SOURCE, TAUTO_IS_SINK } tauto_vertex_kind;

typedef struct tauto_vertex {
  tauto_vertex_kind kind;
  bool with_sources;             /* the result */
  size_t first_edge, reached_by; /* edges count from one here */
} tauto_vertex;

/* It starts zeroed, and its vertices are numbered as they are added. */
typedef struct tauto_network {
  TAUTO_LIST(tauto_vertex) vertices;
  TAUTO_LIST(struct tauto_edge) edges;
} tauto_network;

tauto_status tauto_network_add_vertex(tauto_network *network, tauto_vertex_kind kind);
tauto_status tauto_network_add_edge(tauto_network *network, size_t from, size_t to, int32_t capacity);
/* Sets each vertex's `with_sources`. It uses the capacities up, so it can be called only once. */
tauto_status tauto_network_cut(tauto_network *network);
void tauto_network_free(tauto_network *network);
