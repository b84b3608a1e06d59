#include "graph/graph.h"

#include <stdio.h>
#include "base/assert.h"

static tauto_node *new_node(tauto_graph *graph, tauto_value *const *in, int in_count) {
  tauto_node *node = tauto_arena_alloc(&graph->arena, 1, sizeof *node);
  if (!node) return NULL;
  node->in = tauto_arena_alloc(&graph->arena, (size_t)in_count, sizeof(tauto_value *));
  node->uses = tauto_arena_alloc(&graph->arena, (size_t)in_count, sizeof *node->uses);
  if (!node->in || !node->uses) return NULL;
  node->in_count = in_count;
  for (int i = 0; i < in_count; i++) tauto_node_set_input(node, i, in[i]);
  return node;
}

static void link_before(tauto_graph *graph, tauto_node *node, tauto_node *before) {
  TAUTO_ASSERT(!before->removed);
  node->next = before;
  node->previous = before->previous;
  *(node->previous ? &node->previous->next : &graph->first) = node;
  before->previous = node;
}

tauto_graph *tauto_graph_new(tauto_graph *outer) {
  tauto_graph *graph = tauto_alloc(1, sizeof *graph);
  if (!graph) return NULL;
  graph->outer = outer;
  graph->symbols = outer ? outer->symbols : &graph->own_symbols;
  graph->first = graph->results = new_node(graph, NULL, 0);
  if (graph->results && (!outer || TAUTO_PUSH(outer->bodies, graph))) return graph;
  tauto_graph_free(graph);
  return NULL;
}

static bool owns_constant(const tauto_value *value) { return value->constant && !value->borrowed; }

static void release_own_constants(tauto_graph *graph) {
  for (size_t i = 0; i < graph->values.count; i++)
    if (owns_constant(graph->values.items[i])) tauto_tensor_release(graph->values.items[i]->constant);
}

void tauto_graph_release_constants(tauto_graph *graph) {
  for (size_t i = 0; i < graph->bodies.count; i++) tauto_graph_release_constants(graph->bodies.items[i]);
  release_own_constants(graph);
}

void tauto_graph_free(tauto_graph *graph) {
  if (!graph) return;
  for (size_t i = 0; i < graph->bodies.count; i++) tauto_graph_free(graph->bodies.items[i]);
  release_own_constants(graph);
  for (size_t i = 0; i < graph->state.count; i++) tauto_tensor_release(&graph->state.items[i]);
  tauto_free(graph->state.items);
  tauto_free(graph->bodies.items);
  tauto_free(graph->captures.items);
  tauto_map_free(&graph->captured);
  tauto_free(graph->values.items);
  tauto_free(graph->inputs.items);
  tauto_symbols_free(&graph->own_symbols);
  tauto_arena_free(&graph->arena);
  tauto_free(graph);
}

static tauto_value *new_value(tauto_graph *graph, const tauto_type *type) {
  tauto_value *value = tauto_arena_alloc(&graph->arena, 1, sizeof *value);
  if (!value) return NULL;
  value->graph = graph;
  value->id = graph->values.count;
  value->type = *type;
  return TAUTO_PUSH(graph->values, value) ? value : NULL;
}

/* Only the first input has plain names, since nothing says that the sizes of two agree. */
void tauto_graph_name_sizes(tauto_graph *graph, tauto_type *type) {
  static const char *const letters[][2] = {
      {"N", "N"}, {"NC", "NC"}, {"NLC", "NCL"}, {"NHWC", "NCHW"}, {"NDHWC", "NCDHW"}};
  int rank = type->rank;
  bool channels_first = rank > 2 && tauto_dim_is_fixed(type->dims[1]) && !tauto_dim_is_fixed(type->dims[rank - 1]);
  for (int axis = 0; axis < rank; axis++) {
    if (!tauto_dim_is_unknown(type->dims[axis])) continue;
    char name[40];
    int length = rank <= (int)TAUTO_COUNT(letters)
                     ? snprintf(name, sizeof name, "%c", letters[rank - 1][channels_first][axis])
                     : snprintf(name, sizeof name, "A%d", axis);
    if (graph->inputs.count) snprintf(name + length, sizeof name - (size_t)length, "_%zu", graph->inputs.count + 1);
    type->dims[axis] = tauto_dim_symbol(graph->symbols, name);
  }
}

tauto_value *tauto_graph_add_input(tauto_graph *graph, const char *name, const tauto_type *type) {
  tauto_value *value = new_value(graph, type);
  if (!value) return NULL;
  const unsigned *freed = graph->freed_axes && name ? tauto_map_get(graph->freed_axes, name) : NULL;
  for (int axis = 0; freed && axis < type->rank; axis++)
    if (*freed >> axis & 1) value->type.dims[axis] = tauto_dim_unknown();
  if (freed) tauto_graph_name_sizes(graph, &value->type);
  value->name = tauto_arena_string(&graph->arena, name);
  return (value->name || !name) && TAUTO_PUSH(graph->inputs, value) ? value : NULL;
}

tauto_value *tauto_graph_add_constant(tauto_graph *graph, tauto_tensor tensor) {
  tauto_type type = tauto_type_of(&tensor);
  tauto_value *value = new_value(graph, &type);
  if (value) value->constant = tauto_arena_copy(&graph->arena, &tensor, 1, sizeof tensor);
  if (value && value->constant) return value;
  tauto_tensor_release(&tensor);
  return NULL;
}

tauto_value *tauto_graph_borrow_constant(tauto_graph *graph, const tauto_value *constant) {
  tauto_value *value = new_value(graph, &constant->type);
  if (!value) return NULL;
  value->constant = constant->constant;
  value->borrowed = true;
  return value;
}

tauto_value *tauto_graph_capture(tauto_graph *graph, tauto_value *value) {
  if (value && value->graph != graph && graph->outer && !value->constant)
    value = tauto_graph_capture(graph->outer, value);
  if (!value || value->graph == graph) return value;
  tauto_value *inside = tauto_map_get_bytes(&graph->captured, &value, sizeof(tauto_value *));
  if (inside || !graph->outer) return inside;
  if (value->constant) {
    inside = tauto_graph_add_constant(graph, tauto_tensor_share(value->constant));
  } else {
    tauto_capture capture = {.outside = value, .inside = new_value(graph, &value->type)};
    if (!capture.inside || !TAUTO_PUSH(graph->captures, capture)) return NULL;
    inside = capture.inside;
    inside->contents = value->contents;
  }
  return inside && tauto_map_set_bytes(&graph->captured, &value, sizeof(tauto_value *), inside) ? inside : NULL;
}

tauto_node *tauto_graph_add_node(tauto_graph *graph, tauto_node *before, const tauto_op *op, tauto_value *const *in,
                                 int in_count, int out_count) {
  tauto_value **out = tauto_arena_alloc(&graph->arena, (size_t)out_count, sizeof(tauto_value *));
  if (!out) return NULL;
  for (int i = 0; i < out_count; i++) {
    out[i] = new_value(graph, &tauto_type_unknown);
    if (!out[i]) return NULL;
  }
  tauto_node *node = new_node(graph, in, in_count);
  if (!node) return NULL;
  node->op = op;
  node->out = out;
  node->out_count = out_count;
  for (int i = 0; i < out_count; i++) out[i]->producer = node;
  link_before(graph, node, before);
  tauto_outermost(graph)->node_total++;
  return node;
}

tauto_status tauto_graph_set_outputs(tauto_graph *graph, tauto_value *const *values, const char *const *names,
                                     int count) {
  const char **copies = tauto_arena_alloc(&graph->arena, (size_t)count, sizeof *copies);
  TAUTO_NEED_MEMORY(copies);
  for (int i = 0; i < count; i++)
    TAUTO_NEED_MEMORY(copies[i] = tauto_arena_string(&graph->arena, names ? names[i] : ""));
  tauto_node *old = graph->results, *results = new_node(graph, values, count);
  TAUTO_NEED_MEMORY(results);
  for (int i = 0; i < old->in_count; i++) tauto_node_set_input(old, i, NULL);
  link_before(graph, results, old);
  results->next = NULL;
  graph->results = results;
  graph->output_names = copies;
  return TAUTO_OK;
}

tauto_node *tauto_node_after(const tauto_node *node) {
  tauto_node *next = node->next;
  while (next->removed) next = next->next;
  return next;
}

void tauto_node_set_input(tauto_node *node, int at, tauto_value *value) {
  TAUTO_ASSERT(at >= 0 && at < node->in_count);
  tauto_use *use = &node->uses[at];
  if (node->in[at]) {
    *use->back = use->next;
    if (use->next) use->next->back = use->back;
  }
  node->in[at] = value;
  if (!value) return;
  *use = (tauto_use){.node = node, .next = value->uses, .back = &value->uses};
  if (use->next) use->next->back = &use->next;
  value->uses = use;
}

tauto_node *tauto_only_reader(const tauto_value *value) {
  return value->uses && !value->uses->next && value->uses->node->op ? value->uses->node : NULL;
}

void tauto_value_replace(tauto_value *old, tauto_value *new) {
  if (old == new) return;
  while (old->uses) tauto_node_set_input(old->uses->node, tauto_use_position(old->uses), new);
  if (!new->name) new->name = old->name;
}

static int64_t nodes_within(const tauto_node *node) {
  int64_t count = 1;
  for (int i = 0; i < node->body_count; i++)
    TAUTO_EACH_NODE(inner, node->bodies[i]) count += nodes_within(inner);
  return count;
}

/* Takes an unread node out of the order and puts it on a stack that is linked through `previous`. */
static void unlink_if_unread(tauto_graph *graph, tauto_node *node, tauto_node **stack) {
  if (!node || !node->op || node->removed) return;
  for (int i = 0; i < node->out_count; i++)
    if (node->out[i]->uses) return;
  node->removed = true;
  tauto_outermost(graph)->node_total -= nodes_within(node);
  node->next->previous = node->previous;
  *(node->previous ? &node->previous->next : &graph->first) = node->next;
  node->previous = *stack;
  *stack = node;
}

void tauto_graph_prune(tauto_graph *graph, tauto_node *node) {
  tauto_node *stack = NULL;
  unlink_if_unread(graph, node, &stack);
  while (stack) {
    node = stack;
    stack = node->previous;
    for (int i = 0; i < node->in_count; i++) {
      tauto_value *input = node->in[i];
      tauto_node_set_input(node, i, NULL);
      if (!input || input->uses) continue;
      if (owns_constant(input)) tauto_tensor_retire(input->constant);
      unlink_if_unread(graph, input->producer, &stack);
    }
  }
}

void tauto_graph_prune_all(tauto_graph *graph) {
  TAUTO_EACH_NODE(node, graph) tauto_graph_prune(graph, node);
  for (size_t i = 0; i < graph->values.count; i++) {
    tauto_value *value = graph->values.items[i];
    if (owns_constant(value) && !value->uses) tauto_tensor_release(value->constant);
  }
}

size_t tauto_graph_node_count(const tauto_graph *graph) {
  size_t count = 0;
  TAUTO_EACH_NODE(node, graph) count++;
  return count;
}

double tauto_graph_constant_elements(const tauto_graph *graph) {
  double count = 0;
  for (size_t i = 0; i < graph->values.count; i++)
    if (graph->values.items[i]->constant) count += (double)graph->values.items[i]->constant->count;
  TAUTO_EACH_BODY(body, graph) count += tauto_graph_constant_elements(*body);
  return count;
}
