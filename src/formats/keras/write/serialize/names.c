#include "formats/keras/write/serialize/names.h"

#include "formats/keras/core/layer_class.h"

enum { LONGEST_NAME = 200 };

typedef struct {
  const keras_listing *listing;
  tauto_map taken; /* for each name, the last number that was put behind it */
} namer;

static bool is_plain(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); }

/* Keras takes no slash, and TensorFlow's scopes take little else and must begin with a letter or digit. */
static void clean(const char *name, char cleaned[LONGEST_NAME + 1]) {
  size_t length = 0;
  for (const char *c = name ? name : ""; *c && length < LONGEST_NAME; c++)
    if (length || is_plain(*c)) cleaned[length++] = (char)(is_plain(*c) || strchr("._-", *c) ? *c : '_');
  cleaned[length] = '\0';
}

static tauto_status give_name(namer *n, keras_listed_layer *layer, const char *wanted) {
  tauto_arena *arena = &n->listing->graph->arena;
  char base[LONGEST_NAME + 1];
  clean(wanted, base);
  bool usable = *base && !tauto_map_get(&n->taken, base);
  const char *stem = usable ? tauto_arena_string(arena, base)
                            : tauto_arena_format(arena, "%s%s%s", base, *base ? "_" : "",
                                                 tauto_keras_snake_case(keras_listed_class(layer)).chars);
  const char *name = stem;
  size_t *number = stem ? tauto_map_get(&n->taken, stem) : NULL;
  while (name && number && tauto_map_get(&n->taken, name)) name = tauto_arena_format(arena, "%s_%zu", stem, ++*number);
  number = tauto_arena_alloc(arena, 1, sizeof *number);
  TAUTO_NEED_MEMORY(name && number && tauto_map_set(&n->taken, name, number));
  layer->name = name;
  return TAUTO_OK;
}

/* The order in which layers get their pick of the names. */
typedef enum { KEPT, WEIGHTED, OUTPUT, LAYER, OPERATION, CLAIMS } claim;

static claim claim_of(const keras_written *written) {
  return written->kept ? KEPT : written->weight_count ? WEIGHTED : written->module ? OPERATION : LAYER;
}

/* A layer of a nested model has that model's name in front only if it needs that. */
static const char *source_name(const namer *n, const tauto_node *node) {
  const char *slash = keras_written_of(node)->kept ? strrchr(node->source, '/') : NULL;
  return slash && !tauto_map_get(&n->taken, slash + 1) ? slash + 1 : node->source;
}

static tauto_status name_outputs(namer *n) {
  const tauto_graph *graph = n->listing->graph;
  for (int i = 0; i < graph->results->in_count; i++) {
    keras_listed_layer *layer = n->listing->call_of[graph->results->in[i]->id]->layer;
    if (!layer->name) TAUTO_TRY(give_name(n, layer, graph->output_names[i]));
  }
  return TAUTO_OK;
}

static tauto_status name_all(namer *n) {
  const tauto_graph *graph = n->listing->graph;
  keras_listed_call **call_of = n->listing->call_of;
  for (size_t i = 0; i < graph->inputs.count; i++)
    TAUTO_TRY(give_name(n, call_of[graph->inputs.items[i]->id]->layer, graph->inputs.items[i]->name));
  for (claim turn = KEPT; turn < CLAIMS; turn++) {
    if (turn == OUTPUT) TAUTO_TRY(name_outputs(n));
    /* What prepares a layer's input comes before it, so the last of a source's nodes is the one that does its work. */
    bool backwards = turn > OUTPUT;
    for (const tauto_node *node = backwards ? graph->results->previous : graph->first; node && node->op;
         node = backwards ? node->previous : node->next) {
      keras_listed_layer *layer = call_of[node->out[0]->id]->layer;
      if (!layer->name && claim_of(keras_written_of(node)) == turn)
        TAUTO_TRY(give_name(n, layer, source_name(n, node)));
    }
  }
  return TAUTO_OK;
}

tauto_status tauto_keras_name_layers(const keras_listing *listing) {
  namer n = {.listing = listing};
  tauto_status status = name_all(&n);
  tauto_map_free(&n.taken);
  return status;
}
