#include "formats/keras/write/lower/finish.h"

#include "formats/keras/write/core/parameters.h"
#include "passes/core/observer.h"

/* A constant of more floats than this lies among the weights, and not in the JSON. */
enum { MOST_LISTED_FLOATS = 1024 };

typedef struct {
  tauto_graph *graph;
  tauto_map calls_by_identity; /* the only call of a layer, or else the graph itself */
  tauto_map parameters;        /* by the constant that each stands for */
  tauto_map operations;        /* by a hash of their settings and inputs */
} finisher;

static void *find(const tauto_map *map, const void *key) { return tauto_map_get_bytes(map, &key, sizeof key); }

static bool enter(tauto_map *map, const void *key, const void *value) {
  return tauto_map_set_bytes(map, &key, sizeof key, value);
}

/* ---- Activations ---- */

/* The calls of a shared layer may be followed by different activations. */
static tauto_status fuse_activations(finisher *f) {
  TAUTO_EACH_NODE(node, f->graph) {
    const void *identity = keras_written_of(node)->identity;
    const void *call = find(&f->calls_by_identity, identity) ? (const void *)f->graph : node;
    if (identity) TAUTO_NEED_MEMORY(enter(&f->calls_by_identity, identity, call));
  }
  TAUTO_EACH_NODE(node, f->graph) {
    if (!keras_calls(node, "Activation") || keras_written_of(node)->kept || !tauto_only_reader(node->in[0])) continue;
    keras_written *layer = keras_written_of(node->in[0]->producer);
    if (!layer || !layer->activation || strcmp(layer->activation, "linear") != 0 ||
        find(&f->calls_by_identity, layer->identity) == f->graph)
      continue;
    layer->activation = keras_written_of(node)->activation;
    tauto_value_replace(node->out[0], node->in[0]);
    tauto_graph_prune(f->graph, node);
  }
  return TAUTO_OK;
}

/* ---- Constants ---- */

/* Nested lists cannot say what sizes follow one of zero. */
static bool can_be_listed(const tauto_value *constant) {
  const tauto_tensor *tensor = constant->constant;
  if (tensor->count == 0) return tensor->rank == 1;
  return !tauto_is_float(constant) || (tensor->count <= MOST_LISTED_FLOATS && !tauto_keras_seems_trained(constant));
}

static tauto_status replace_by_parameter(finisher *f, tauto_node *node, int position) {
  tauto_value *constant = node->in[position], *parameter = find(&f->parameters, constant);
  tauto_builder b = tauto_builder_at(f->graph, node);
  if (!parameter) parameter = tauto_keras_parameter(&b, constant, tauto_keras_seems_trained(constant));
  TAUTO_TRY(b.status);
  TAUTO_NEED_MEMORY(enter(&f->parameters, constant, parameter));
  tauto_node_set_input(node, position, parameter);
  return TAUTO_OK;
}

/* Layers and outputs take only tensors of the model. An operation needs one, or Keras would compute it at once. */
static tauto_status place_constants(finisher *f, tauto_node *node) {
  const keras_written *written = keras_written_of(node);
  int count = written ? keras_tensor_count(node) : node->in_count;
  bool connected = false;
  for (int i = 0; i < count; i++) {
    if (node->in[i]->constant && (!written || !written->module || !can_be_listed(node->in[i])))
      TAUTO_TRY(replace_by_parameter(f, node, i));
    connected |= !node->in[i]->constant;
  }
  return connected ? TAUTO_OK : replace_by_parameter(f, node, 0);
}

/* ---- Masks ---- */

static tauto_status shield_from_masks(finisher *f, tauto_node *node) {
  const keras_written *written = keras_written_of(node);
  tauto_builder b = tauto_builder_at(f->graph, node);
  for (int i = 0; i < keras_tensor_count(node) && !written->module && !written->takes_masks; i++) {
    const keras_written *source = keras_written_of(node->in[i]->producer);
    if (!source || !source->gives_masks) continue;
    tauto_value *bare = KERAS_NUMPY(&b, "Copy", NULL, &node->in[i]->type, node->in[i]);
    if (bare) tauto_node_set_input(node, i, bare);
  }
  return b.status;
}

/* ---- Ports ---- */

/* Keras refuses an input on which no output depends, and names an output after its layer. */
static tauto_status connect_ports(tauto_graph *graph) {
  tauto_node *results = graph->results;
  tauto_builder b = {.graph = graph};
  for (size_t i = 0; i < graph->inputs.count; i++) {
    tauto_value *y = results->in[0];
    if (graph->inputs.items[i]->uses) continue;
    y = KERAS_NUMPY(&b, "Where", NULL, &y->type, tauto_keras_always_false(&b, graph->inputs.items[i]), y, y);
    if (y) tauto_node_set_input(results, 0, y);
  }
  for (int i = 0; i < results->in_count; i++) {
    tauto_value *y = results->in[i];
    if (!y->producer && (y = KERAS_LAYER(&b, "Identity", NULL, &y->type, y))) tauto_node_set_input(results, i, y);
  }
  return b.status;
}

/* ---- Operations that repeat others ---- */

static uint64_t hash_text(uint64_t seed, const char *text) {
  return text ? tauto_hash(seed, text, strlen(text)) : seed;
}

static bool same_inputs(const tauto_node *x, const tauto_node *y) {
  bool same = x->in_count == y->in_count && x->out_count == y->out_count;
  for (int i = 0; same && i < x->in_count; i++)
    same = x->in[i] == y->in[i] ||
           (x->in[i]->constant && y->in[i]->constant && tauto_tensor_equal(x->in[i]->constant, y->in[i]->constant));
  return same;
}

/* Each node that needs a dynamic size or a parameter has built the way to it anew. */
static tauto_status share_operation(finisher *f, tauto_node *node) {
  const keras_written *written = keras_written_of(node);
  if (!written->module) return TAUTO_OK;
  uint64_t key = hash_text(hash_text(hash_text(0, written->class_name), written->settings), written->arguments);
  for (int i = 0; i < node->in_count; i++) {
    const tauto_tensor *constant = node->in[i]->constant;
    key = constant ? tauto_hash(key, constant->data, tauto_tensor_bytes(constant))
                   : tauto_hash(key, &node->in[i]->id, sizeof node->in[i]->id);
  }
  const tauto_node *first = tauto_map_get_bytes(&f->operations, &key, sizeof key);
  if (!first || !tauto_keras_same_call(keras_written_of(first), written) || !same_inputs(first, node)) {
    TAUTO_NEED_MEMORY(tauto_map_set_bytes(&f->operations, &key, sizeof key, node));
    return TAUTO_OK;
  }
  for (int i = 0; i < node->out_count; i++) tauto_value_replace(node->out[i], first->out[i]);
  return TAUTO_OK;
}

/* ---- Sums ---- */

/* Keras walks a model by recursion, and follows first arguments first. If those are the shortcuts of residual blocks,
 * the walk stays shallow. */
static tauto_status put_shortcuts_first(tauto_graph *graph) {
  size_t *lengths = tauto_alloc(graph->values.count, sizeof *lengths); /* of the longest way from an input */
  TAUTO_NEED_MEMORY(lengths);
  TAUTO_EACH_NODE(node, graph) {
    size_t longest = 0;
    for (int i = 0; i < node->in_count; i++) longest = tauto_max_size(longest, lengths[node->in[i]->id]);
    for (int i = 0; i < node->out_count; i++) lengths[node->out[i]->id] = longest + 1;
    if (!keras_calls(node, "Add") || keras_written_of(node)->kept) continue;
    tauto_value *first = node->in[0], *second = node->in[1];
    if (second->constant || lengths[first->id] <= lengths[second->id]) continue;
    tauto_node_set_input(node, 0, second);
    tauto_node_set_input(node, 1, first);
  }
  tauto_free(lengths);
  return TAUTO_OK;
}

static tauto_status finish(finisher *f) {
  tauto_graph *graph = f->graph;
  TAUTO_TRY(fuse_activations(f));
  TAUTO_EACH_NODE(node, graph) {
    TAUTO_TRY(place_constants(f, node));
    TAUTO_TRY(shield_from_masks(f, node));
  }
  TAUTO_TRY(place_constants(f, graph->results));
  tauto_graph_prune_all(graph);
  TAUTO_TRY(connect_ports(graph));
  TAUTO_EACH_NODE(node, graph) TAUTO_TRY(share_operation(f, node));
  tauto_graph_prune_all(graph);
  TAUTO_TRY(put_shortcuts_first(graph));
  return tauto_pass_finished(graph, "finish");
}

tauto_status tauto_keras_finish(tauto_graph *graph) {
  finisher f = {.graph = graph};
  tauto_status status = finish(&f);
  tauto_map_free(&f.calls_by_identity);
  tauto_map_free(&f.parameters);
  tauto_map_free(&f.operations);
  return status;
}
