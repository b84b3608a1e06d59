/* Ford and Fulkerson's method, from one source at a time. What a search reaches without finding a sink can never reach
 * one later, so it joins the sources' side and no search enters it again. */
#include "convert/float16/min_cut.h"

/* An edge and its reverse are neighbours in the list. */
typedef struct tauto_edge {
  size_t to, next;
  int32_t room;
} edge;

tauto_status tauto_network_add_vertex(tauto_network *network, tauto_vertex_kind kind) {
  TAUTO_NEED_MEMORY(TAUTO_PUSH(network->vertices, ((tauto_vertex){.kind = kind})));
  return TAUTO_OK;
}

static tauto_status add_arc(tauto_network *network, size_t from, size_t to, int32_t room) {
  size_t *first = &network->vertices.items[from].first_edge;
  TAUTO_NEED_MEMORY(TAUTO_PUSH(network->edges, ((edge){.to = to, .next = *first, .room = room})));
  *first = network->edges.count;
  return TAUTO_OK;
}

tauto_status tauto_network_add_edge(tauto_network *network, size_t from, size_t to, int32_t capacity) {
  TAUTO_TRY(add_arc(network, from, to, capacity));
  return add_arc(network, to, from, 0);
}

static void send_one(const tauto_network *network, size_t start, size_t sink) {
  for (size_t at = sink; at != start;) {
    size_t forward = network->vertices.items[at].reached_by - 1;
    edge *reverse = &network->edges.items[forward ^ 1];
    network->edges.items[forward].room--;
    reverse->room++;
    at = reverse->to;
  }
}

/* Takes all that `start` can reach to the sources' side, unless there is a sink among it. A source then sends one unit
 * to that sink. Returns whether there was one. */
static bool reaches_sink(const tauto_network *network, size_t start, size_t *queue) {
  tauto_vertex *vertices = network->vertices.items;
  size_t count = 1, taken = 0;
  if (vertices[start].with_sources) return false;
  vertices[queue[0] = start].with_sources = true;
  for (; taken < count && vertices[queue[taken]].kind != TAUTO_IS_SINK; taken++)
    for (size_t number = vertices[queue[taken]].first_edge; number; number = network->edges.items[number - 1].next) {
      const edge *e = &network->edges.items[number - 1];
      if (!e->room || vertices[e->to].with_sources) continue;
      vertices[e->to].with_sources = true;
      vertices[e->to].reached_by = number;
      queue[count++] = e->to;
    }
  if (taken == count) return false;
  if (vertices[start].kind == TAUTO_IS_SOURCE) send_one(network, start, queue[taken]);
  for (size_t i = 0; i < count; i++) vertices[queue[i]].with_sources = false;
  return true;
}

tauto_status tauto_network_cut(tauto_network *network) {
  size_t count = network->vertices.count, *queue = tauto_alloc(count, sizeof *queue);
  TAUTO_NEED_MEMORY(queue);
  for (size_t i = 0; i < count; i++)
    for (bool more = network->vertices.items[i].kind == TAUTO_IS_SOURCE; more;) more = reaches_sink(network, i, queue);
  for (size_t i = 0; i < count; i++)
    if (network->vertices.items[i].kind == TAUTO_PREFERS_SOURCES) reaches_sink(network, i, queue);
  tauto_free(queue);
  return TAUTO_OK;
}

void tauto_network_free(tauto_network *network) {
  tauto_free(network->vertices.items);
  tauto_free(network->edges.items);
}
