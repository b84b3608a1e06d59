/* One graph of the file: what its names stand for, and its nodes in an order in which they can run. */
#include "formats/onnx/reader.h"

typedef tauto_onnx_scope reader;
typedef tauto_onnx_slot slot;

typedef struct tauto_onnx_step {
  const onnx_node *proto;
  const char **needs; /* its inputs, and what its subgraphs use from outside */
  size_t need_count, needs_seen;
  struct tauto_onnx_step *waiting; /* the step that needs this one */
  enum { UNSEEN, OPEN, DONE } state;
} step;

/* ---- Names ---- */

tauto_status tauto_onnx_define(reader *r, const char *name, slot meaning) {
  TAUTO_VALID(*name, "an input or initializer has no name");
  TAUTO_VALID(!tauto_map_get(&r->slots, name), "the value \"%s\" is defined twice", name);
  for (const reader *around = r->outer; around && meaning.maker && r->file->source->findings; around = around->outer) {
    const slot *hidden = tauto_map_get(&around->slots, name);
    if (hidden && (hidden->value || !hidden->maker))
      tauto_find(r->file->source->findings, TAUTO_ERROR, name,
                 "a subgraph defines a value that the graph around it has");
  }
  slot *own = tauto_arena_copy(&r->scratch, &meaning, 1, sizeof meaning);
  TAUTO_NEED_MEMORY(own && tauto_map_set(&r->slots, name, own));
  return TAUTO_OK;
}

/* The innermost scope that defines the name or, failing that, the outermost. */
static reader *scope_of(reader *r, const char *name) {
  while (r->outer && !tauto_map_get(&r->slots, name)) r = r->outer;
  return r;
}

tauto_status tauto_onnx_want(reader *r, const char *name) {
  slot *found = tauto_map_get(&scope_of(r, name)->slots, name);
  TAUTO_VALID(found, "nothing defines the value \"%s\"", name);
  found->wanted = true;
  return TAUTO_OK;
}

/* A function's names are its own affair, and its results take the caller's. */
static tauto_status name_value(reader *r, tauto_value *value, const char *name) {
  if (!value->name && !r->caller) TAUTO_NEED_MEMORY(value->name = tauto_arena_string(&value->graph->arena, name));
  return TAUTO_OK;
}

static tauto_status read_initializer(reader *r, const char *name, slot *found) {
  tauto_onnx_file *file = r->file;
  tauto_tensor tensor;
  tauto_status status = found->dense ? tauto_onnx_read_tensor(file, found->dense, &tensor)
                                     : tauto_onnx_read_sparse(file, found->sparse, &tensor);
  if (status == TAUTO_UNSUPPORTED && file->lenient && found->dense) {
    TAUTO_TRY(tauto_onnx_keep_tensor(r, found->dense, &found->value));
  } else {
    TAUTO_TRY(tauto_refusals_note(&file->refusals, status, "tensor", name));
    TAUTO_NEED_MEMORY(found->value = status == TAUTO_OK ? tauto_graph_add_constant(r->graph, tensor) : &file->refused);
  }
  return name_value(r, found->value, name);
}

/* Initializers are read only when something needs them, or for a check. */
tauto_status tauto_onnx_value_of(reader *r, const char *name, tauto_value **value) {
  r = scope_of(r, name);
  slot *found = tauto_map_get(&r->slots, name);
  if (!found->value) TAUTO_TRY(read_initializer(r, name, found));
  if (found->cut) TAUTO_TRY(tauto_onnx_cut(r, name, found));
  *value = found->value;
  return TAUTO_OK;
}

/* ---- Nodes ---- */

static tauto_status read_node(reader *r, const onnx_node *proto) {
  tauto_builder builder = {.graph = r->graph};
  bool *wanted = tauto_arena_alloc(&r->scratch, proto->n_output, sizeof *wanted);
  const char *name = tauto_onnx_node_name(proto);
  tauto_onnx_node node = {
      .proto = proto,
      .name = r->caller ? tauto_arena_format(&r->scratch, "%.200s/%s", r->caller, name) : name,
      .opset = r->opset,
      .in = tauto_arena_alloc(&r->scratch, proto->n_input + TAUTO_ONNX_INPUT_ROOM, sizeof(tauto_value *)),
      .out = tauto_arena_alloc(&r->scratch, proto->n_output, sizeof(tauto_value *)),
      .wanted = wanted,
      .taken = tauto_arena_alloc(&r->scratch, proto->n_attribute, sizeof(bool)),
      .in_count = (int)proto->n_input,
      .out_count = (int)proto->n_output,
      .builder = &builder,
      .scope = r};
  TAUTO_NEED_MEMORY(node.name && wanted && node.in && node.out && node.taken);
  tauto_builder_name(&builder, node.name);
  TAUTO_TRY(builder.status);
  for (int i = 0; i < node.in_count; i++) {
    if (*proto->input[i]) TAUTO_TRY(tauto_onnx_value_of(r, proto->input[i], &node.in[i]));
    node.stopped |= node.in[i] == &r->file->refused;
  }
  for (int i = 0; i < node.out_count; i++)
    wanted[i] = *proto->output[i] && ((const slot *)tauto_map_get(&r->slots, proto->output[i]))->wanted;
  TAUTO_TRY(tauto_onnx_read_node(&node));
  for (size_t i = 0; i < proto->n_output; i++) {
    if (!wanted[i]) continue;
    slot *made = tauto_map_get(&r->slots, proto->output[i]);
    made->value = node.stopped ? &r->file->refused : node.out[i];
    TAUTO_TRY(name_value(r, made->value, proto->output[i]));
  }
  return TAUTO_OK;
}

/* Reads a node after all that it needs. The steps themselves are the stack. */
static tauto_status read_in_order(reader *r, step *top) {
  while (top && top->state != DONE) {
    top->state = OPEN;
    if (top->needs_seen == top->need_count) {
      TAUTO_TRY(read_node(r, top->proto));
      top->state = DONE;
      top = top->waiting;
      continue;
    }
    const slot *input = tauto_map_get(&r->slots, top->needs[top->needs_seen++]);
    if (!input || !input->maker || input->maker->state == DONE) continue;
    TAUTO_VALID(input->maker->state == UNSEEN, "node \"%s\" depends on its own output",
                tauto_onnx_node_name(top->proto));
    tauto_find(r->file->source->findings, TAUTO_ERROR, tauto_onnx_node_name(top->proto),
               "a node comes before one that it needs");
    input->maker->waiting = top;
    top = input->maker;
  }
  return TAUTO_OK;
}

static tauto_status list_needs(const onnx_node *node, tauto_onnx_names *needs) {
  for (size_t i = 0; i < node->n_input; i++)
    if (*node->input[i]) TAUTO_NEED_MEMORY(TAUTO_PUSH(*needs, node->input[i]));
  return tauto_onnx_list_captures(node, needs);
}

static tauto_status find_needs(reader *r, step *s) {
  tauto_onnx_names needs = {0};
  tauto_status status = list_needs(s->proto, &needs);
  s->needs = tauto_arena_copy(&r->scratch, needs.items, s->need_count = needs.count, sizeof *s->needs);
  tauto_free(needs.items);
  TAUTO_TRY(status);
  TAUTO_NEED_MEMORY(s->needs);
  for (size_t i = 0; i < s->need_count; i++) TAUTO_TRY(tauto_onnx_want(r, s->needs[i]));
  return TAUTO_OK;
}

/* ---- Scopes ---- */

static void declare(reader *r, onnx_port *const *ports, size_t count) {
  for (size_t i = 0; i < count; i++) {
    slot *found = tauto_map_get(&r->slots, ports[i]->name);
    if (found && ports[i]->type) found->declared = ports[i];
  }
}

tauto_status tauto_onnx_open_scope(reader *r, tauto_value *const *inputs) {
  const onnx_graph *g = r->proto;
  for (size_t i = 0; i < g->n_initializer; i++)
    TAUTO_TRY(tauto_onnx_define(r, g->initializer[i]->name, (slot){.dense = g->initializer[i]}));
  for (size_t i = 0; i < g->n_sparse_initializer; i++) {
    const onnx_sparse_tensor *sparse = g->sparse_initializer[i];
    TAUTO_TRY(tauto_onnx_define(r, sparse->values ? sparse->values->name : "", (slot){.sparse = sparse}));
  }
  for (size_t i = 0; i < g->n_input; i++)
    TAUTO_TRY(inputs ? tauto_onnx_define(r, g->input[i]->name, (slot){inputs[i] ? inputs[i] : &r->file->refused})
                     : tauto_onnx_read_input(r, g->input[i]));
  TAUTO_NEED_MEMORY(r->steps = tauto_arena_alloc(&r->scratch, g->n_node, sizeof *r->steps));
  for (size_t i = 0; i < g->n_node; i++) {
    const onnx_node *node = r->steps[i].proto = g->node[i];
    for (size_t k = 0; k < node->n_output; k++)
      if (*node->output[k]) TAUTO_TRY(tauto_onnx_define(r, node->output[k], (slot){.maker = &r->steps[i]}));
  }
  declare(r, g->value_info, g->n_value_info);
  declare(r, g->output, g->n_output);
  return TAUTO_OK;
}

tauto_status tauto_onnx_read_nodes(reader *r) {
  const onnx_graph *g = r->proto;
  if (r->file->lenient) tauto_onnx_expect_types(r);
  for (size_t i = 0; i < g->n_output; i++) TAUTO_TRY(tauto_onnx_want(r, g->output[i]->name));
  for (size_t i = 0; i < g->n_node; i++)
    TAUTO_TRY_IN(find_needs(r, &r->steps[i]), "node \"%s\"", tauto_onnx_node_name(g->node[i]));
  for (size_t i = 0; i < g->n_node; i++) TAUTO_TRY(read_in_order(r, &r->steps[i]));
  for (size_t i = 0; i < g->n_initializer && r->file->source->findings; i++)
    TAUTO_TRY(tauto_onnx_value_of(r, g->initializer[i]->name, &(tauto_value *){NULL}));
  return TAUTO_OK;
}

void tauto_onnx_close_scope(reader *r) {
  tauto_map_free(&r->slots);
  tauto_arena_free(&r->scratch);
}

static tauto_status read_results(reader *r, tauto_value *const *inputs, tauto_onnx_node *node, tauto_value **results) {
  TAUTO_NEED_MEMORY(results);
  TAUTO_TRY(tauto_onnx_open_scope(r, inputs));
  TAUTO_TRY(tauto_onnx_read_nodes(r));
  for (size_t i = 0; i < r->proto->n_output; i++) {
    TAUTO_TRY(tauto_onnx_value_of(r, r->proto->output[i]->name, &results[i]));
    node->stopped |= results[i] == &r->file->refused;
  }
  if (node->stopped) node->builder->status = TAUTO_UNSUPPORTED;
  return TAUTO_OK;
}

tauto_value **tauto_onnx_read_scope(tauto_onnx_node *node, reader *r, tauto_value *const *inputs) {
  tauto_value **results = tauto_arena_alloc(&node->scope->scratch, r->proto->n_output, sizeof(tauto_value *));
  TAUTO_ONNX_CHECK(node, read_results(r, inputs, node, results));
  tauto_onnx_close_scope(r);
  return node->stopped ? NULL : results;
}

tauto_value **tauto_onnx_read_subgraph(tauto_onnx_node *node, const onnx_graph *proto, tauto_value *const *inputs,
                                       const tauto_builder *into) {
  reader *outer = node->scope;
  if (node->refusal) return NULL; /* it is kept whole */
  reader r = {outer->file, outer, proto, node->opset, outer->caller, outer->repeats || node->op != &tauto_op_if,
              into->graph};
  return tauto_onnx_read_scope(node, &r, inputs);
}
