#include "formats/keras/write/serialize/layers.h"

#include <stdlib.h>

/* Keras walks a model by recursion, within Python's usual limit of 1000 frames. The caller needs some of those. */
enum { DEEPEST_WALK = 900 };

/* ---- Calls that are of one layer ---- */

static bool is_same_layer(const tauto_node *x, const tauto_node *y) {
  const keras_written *first = keras_written_of(x), *second = keras_written_of(y);
  if (!tauto_keras_same_settings(first, second) || first->weight_count != second->weight_count) return false;
  for (int back = 1; back <= first->weight_count; back++)
    if (!tauto_tensor_equal(x->in[x->in_count - back]->constant, y->in[y->in_count - back]->constant)) return false;
  /* Only a Dense and an Embedding take inputs of another rank than the first that they were given. */
  return first->kept || x->in[0]->type.rank == y->in[0]->type.rank || keras_calls(x, "Dense") ||
         keras_calls(x, "Embedding");
}

static tauto_status add_call(keras_listing *listing, keras_listed_layer *layer, const tauto_node *node,
                             keras_listed_call **made) {
  tauto_arena *arena = &listing->graph->arena;
  if (!layer) {
    TAUTO_NEED_MEMORY(layer = tauto_arena_alloc(arena, 1, sizeof *layer));
    listing->layers[listing->layer_count++] = layer;
  }
  keras_listed_call call = {.layer = layer, .node = node, .number = layer->last ? layer->last->number + 1 : 0};
  TAUTO_NEED_MEMORY(*made = tauto_arena_copy(arena, &call, 1, sizeof call));
  *(layer->last ? &layer->last->next : &layer->first) = *made;
  layer->last = *made;
  return TAUTO_OK;
}

static tauto_status group_calls(keras_listing *listing, tauto_map *by_identity) {
  const tauto_graph *graph = listing->graph;
  keras_listed_call *call;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    TAUTO_TRY(add_call(listing, NULL, NULL, &call));
    call->layer->input = graph->inputs.items[i];
    listing->call_of[graph->inputs.items[i]->id] = call;
  }
  TAUTO_EACH_NODE(node, graph) {
    const void *identity = keras_written_of(node)->identity;
    keras_listed_layer *known = identity ? tauto_map_get_bytes(by_identity, &identity, sizeof identity) : NULL;
    TAUTO_TRY(add_call(listing, known && is_same_layer(known->first->node, node) ? known : NULL, node, &call));
    if (identity && !known)
      TAUTO_NEED_MEMORY(tauto_map_set_bytes(by_identity, &identity, sizeof identity, call->layer));
    for (int i = 0; i < node->out_count; i++) listing->call_of[node->out[i]->id] = call;
  }
  return TAUTO_OK;
}

/* ---- Keras's order ---- */

typedef struct {
  const keras_listing *listing;
  bool *visited;                /* by the id of a call's first output */
  keras_listed_call **finished; /* each call after those that it reads */
  size_t finished_count, met_count;
} walk;

static int tensor_count(const keras_listed_call *call) { return call->node ? keras_tensor_count(call->node) : 0; }

static tauto_status visit(walk *w, const tauto_value *value, int depth) {
  if (value->constant) return TAUTO_OK;
  keras_listed_call *call = w->listing->call_of[value->id];
  bool *visited = &w->visited[(call->node ? call->node->out[0] : value)->id];
  if (*visited) return TAUTO_OK;
  TAUTO_REQUIRE(depth < DEEPEST_WALK, TAUTO_UNSUPPORTED,
                "Keras cannot load a model with more than %d layers and operations in a row: convert it in parts, "
                "with --inputs and --outputs",
                DEEPEST_WALK);
  *visited = true;
  if (!call->layer->met) call->layer->met = ++w->met_count;
  for (int i = 0; i < tensor_count(call); i++) TAUTO_TRY(visit(w, call->node->in[i], depth + 1));
  w->finished[w->finished_count++] = call;
  return TAUTO_OK;
}

/* A call lies no nearer to the outputs than the later calls of its layer do. */
static void assign_depths(const walk *w) {
  for (size_t at = w->finished_count; at-- > 0;) {
    keras_listed_call *call = w->finished[at];
    call->layer->depth = call->depth = tauto_max_size(call->depth, call->layer->depth);
    for (int i = 0; i < tensor_count(call); i++) {
      keras_listed_call *read = w->listing->call_of[call->node->in[i]->id];
      if (read) read->depth = tauto_max_size(read->depth, call->depth + 1);
    }
  }
}

static int deepest_first(const void *a, const void *b) {
  const keras_listed_layer *x = *(keras_listed_layer *const *)a, *y = *(keras_listed_layer *const *)b;
  if (x->depth != y->depth) return x->depth > y->depth ? -1 : 1;
  return (x->met > y->met) - (x->met < y->met);
}

tauto_status tauto_keras_list_layers(tauto_graph *graph, keras_listing *listing) {
  tauto_arena *arena = &graph->arena;
  size_t values = graph->values.count;
  *listing = (keras_listing){.graph = graph,
                             .call_of = tauto_arena_alloc(arena, values, sizeof(keras_listed_call *)),
                             .layers = tauto_arena_alloc(arena, values, sizeof(keras_listed_layer *))};
  walk w = {.listing = listing,
            .visited = tauto_arena_alloc(arena, values, sizeof(bool)),
            .finished = tauto_arena_alloc(arena, values, sizeof(keras_listed_call *))};
  TAUTO_NEED_MEMORY(listing->call_of && listing->layers && w.visited && w.finished);
  tauto_map by_identity = {0};
  tauto_status status = group_calls(listing, &by_identity);
  tauto_map_free(&by_identity);
  TAUTO_TRY(status);
  for (int i = 0; i < graph->results->in_count; i++) TAUTO_TRY(visit(&w, graph->results->in[i], 0));
  assign_depths(&w);
  qsort(listing->layers, listing->layer_count, sizeof(keras_listed_layer *), deepest_first);
  return TAUTO_OK;
}
