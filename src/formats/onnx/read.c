/* Reads an ONNX file: its ports, its weights, and its nodes in an order in which they can run. */
#include <inttypes.h>

#include "formats/onnx/reader.h"

/* What a name in the file stands for. */
typedef struct {
  tauto_value *value; /* NULL until it is read */
  const onnx_tensor *dense;
  const onnx_sparse_tensor *sparse;
  struct step *maker;
  bool wanted;
} slot;

typedef struct step {
  const onnx_node *proto;
  const char **needs; /* its inputs, and what its subgraphs use from outside */
  size_t need_count, needs_seen;
  struct step *waiting; /* the step that needs this one */
  enum { UNSEEN, OPEN, DONE } state;
} step;

/* One graph or subgraph of the file. */
typedef struct tauto_onnx_scope {
  struct tauto_onnx_scope *outer;
  const onnx_graph *proto;
  int opset;
  tauto_graph *graph;
  tauto_map slots;
  step *steps;
  tauto_value *refused; /* stands in for whatever could not be read */
  tauto_refusals *refusals;
  tauto_arena scratch;
} reader;

/* ---- Names ---- */

static tauto_status define(reader *r, const char *name, slot meaning) {
  TAUTO_VALID(*name, "an input or initializer has no name");
  TAUTO_VALID(!tauto_map_get(&r->slots, name), "the value \"%s\" is defined twice", name);
  slot *own = tauto_arena_copy(&r->scratch, &meaning, 1, sizeof meaning);
  TAUTO_NEED_MEMORY(own && tauto_map_set(&r->slots, name, own));
  return TAUTO_OK;
}

/* The innermost scope that defines the name or, failing that, the outermost. */
static reader *scope_of(reader *r, const char *name) {
  while (r->outer && !tauto_map_get(&r->slots, name)) r = r->outer;
  return r;
}

static tauto_status want(reader *r, const char *name) {
  r = scope_of(r, name);
  slot *found = tauto_map_get(&r->slots, name);
  TAUTO_VALID(found, "nothing defines the value \"%s\"", name);
  found->wanted = true;
  return TAUTO_OK;
}

static tauto_status name_value(reader *r, tauto_value *value, const char *name) {
  if (!value->name) TAUTO_NEED_MEMORY(value->name = tauto_arena_string(&r->graph->arena, name));
  return TAUTO_OK;
}

/* Initializers are read only when something needs them. */
static tauto_status value_of(reader *r, const char *name, tauto_value **value) {
  r = scope_of(r, name);
  slot *found = tauto_map_get(&r->slots, name);
  if (!found->value) {
    tauto_tensor tensor;
    tauto_status status =
        found->dense ? tauto_onnx_read_tensor(found->dense, &tensor) : tauto_onnx_read_sparse(found->sparse, &tensor);
    TAUTO_TRY(tauto_refusals_note(r->refusals, status, "tensor", name));
    TAUTO_NEED_MEMORY(found->value = status == TAUTO_OK ? tauto_graph_add_constant(r->graph, tensor) : r->refused);
    TAUTO_TRY(name_value(r, found->value, name));
  }
  *value = found->value;
  return TAUTO_OK;
}

/* ---- Ports ---- */

static tauto_status read_type(reader *r, const onnx_port *port, tauto_type *type) {
  TAUTO_VALID(port->type, "it has no type");
  TAUTO_REQUIRE(port->type->tensor_type, TAUTO_UNSUPPORTED,
                "sequences, maps, optionals and sparse inputs are not supported");
  const onnx_shape *shape = port->type->tensor_type->shape;
  *type = tauto_type_unsized(TAUTO_UNDEFINED, TAUTO_UNKNOWN_RANK);
  TAUTO_TRY(tauto_onnx_dtype(port->type->tensor_type->elem_type, &type->dtype));
  if (!shape) return TAUTO_OK;
  TAUTO_TRY(tauto_rank_check((int64_t)shape->n_dim));
  type->rank = (int)shape->n_dim;
  int64_t least[TAUTO_MAX_RANK] = {0};
  for (int axis = 0; axis < type->rank; axis++) {
    const onnx_dimension *dim = shape->dim[axis];
    bool fixed = dim->has_dim_value && dim->dim_value >= 0; /* some exporters write -1 for a dynamic size */
    type->dims[axis] = fixed ? tauto_dim_of(least[axis] = dim->dim_value)
                             : tauto_dim_symbol(r->graph->symbols, *dim->dim_param ? dim->dim_param : NULL);
  }
  return tauto_tensor_describe(&(tauto_tensor){0}, type->dtype, type->rank, least);
}

static tauto_status read_input(reader *r, const onnx_port *port) {
  const slot *earlier = tauto_map_get(&r->slots, port->name);
  if (earlier && !earlier->value) return TAUTO_OK; /* old files list their initializers as inputs */
  tauto_type type;
  tauto_status status = read_type(r, port, &type);
  TAUTO_TRY(tauto_refusals_note(r->refusals, status, "input", port->name));
  tauto_value *value = status == TAUTO_OK ? tauto_graph_add_input(r->graph, port->name, &type) : r->refused;
  TAUTO_NEED_MEMORY(value);
  return define(r, port->name, (slot){.value = value});
}

static tauto_status check_output(const onnx_port *port, const tauto_value *value) {
  int32_t declared = port->type && port->type->tensor_type ? port->type->tensor_type->elem_type : 0;
  TAUTO_VALID(!port->type || port->type->tensor_type || !port->type->base.n_unknown_fields,
              "it is a tensor, but is declared as something else");
  TAUTO_VALID(!declared || declared == (int32_t)value->type.dtype, "it is %s, but is declared as %s",
              tauto_dtype_name(value->type.dtype), tauto_dtype_name((tauto_dtype)declared));
  return TAUTO_OK;
}

static tauto_status read_outputs(reader *r) {
  size_t count = r->proto->n_output;
  TAUTO_VALID(count, "the graph has no outputs");
  tauto_value **values = tauto_arena_alloc(&r->scratch, count, sizeof(tauto_value *));
  const char **names = tauto_arena_alloc(&r->scratch, count, sizeof *names);
  TAUTO_NEED_MEMORY(values && names);
  for (size_t i = 0; i < count; i++) TAUTO_TRY(value_of(r, names[i] = r->proto->output[i]->name, &values[i]));
  if (r->refusals->causes.count) return TAUTO_OK;
  for (size_t i = 0; i < count; i++)
    TAUTO_TRY_IN(check_output(r->proto->output[i], values[i]), "output \"%s\"", names[i]);
  return tauto_graph_set_outputs(r->graph, values, names, (int)count);
}

/* ---- Nodes ---- */

static tauto_status read_node(reader *r, const onnx_node *proto) {
  tauto_builder builder = {.graph = r->graph};
  bool *wanted = tauto_arena_alloc(&r->scratch, proto->n_output, sizeof *wanted);
  tauto_onnx_node node = {
      .proto = proto,
      .name = tauto_onnx_node_name(proto),
      .opset = r->opset,
      .in = tauto_arena_alloc(&r->scratch, proto->n_input + TAUTO_ONNX_INPUT_ROOM, sizeof(tauto_value *)),
      .out = tauto_arena_alloc(&r->scratch, proto->n_output, sizeof(tauto_value *)),
      .wanted = wanted,
      .taken = tauto_arena_alloc(&r->scratch, proto->n_attribute, sizeof(bool)),
      .in_count = (int)proto->n_input,
      .out_count = (int)proto->n_output,
      .builder = &builder,
      .refusals = r->refusals,
      .scope = r};
  tauto_builder_name(&builder, node.name);
  TAUTO_NEED_MEMORY(builder.name && wanted && node.in && node.out && node.taken);
  for (int i = 0; i < node.in_count; i++) {
    if (*proto->input[i]) TAUTO_TRY(value_of(r, proto->input[i], &node.in[i]));
    node.stopped |= node.in[i] == r->refused;
  }
  for (int i = 0; i < node.out_count; i++)
    wanted[i] = *proto->output[i] && ((const slot *)tauto_map_get(&r->slots, proto->output[i]))->wanted;
  TAUTO_TRY(tauto_onnx_read_node(&node));
  for (size_t i = 0; i < proto->n_output; i++) {
    if (!wanted[i]) continue;
    slot *made = tauto_map_get(&r->slots, proto->output[i]);
    made->value = node.stopped ? r->refused : node.out[i];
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
    input->maker->waiting = top;
    top = input->maker;
  }
  return TAUTO_OK;
}

typedef TAUTO_LIST(const char *) name_list;

static tauto_status add_needs(const onnx_node *node, name_list *needs);

static tauto_status list_own_names(const onnx_graph *g, tauto_map *own) {
  for (size_t i = 0; i < g->n_input; i++) TAUTO_NEED_MEMORY(tauto_map_set(own, g->input[i]->name, g));
  for (size_t i = 0; i < g->n_initializer; i++) TAUTO_NEED_MEMORY(tauto_map_set(own, g->initializer[i]->name, g));
  for (size_t i = 0; i < g->n_node; i++)
    for (size_t k = 0; k < g->node[i]->n_output; k++) TAUTO_NEED_MEMORY(tauto_map_set(own, g->node[i]->output[k], g));
  return TAUTO_OK;
}

/* The names that a subgraph uses but does not define. */
static tauto_status add_free_names(const onnx_graph *g, name_list *needs) {
  size_t kept = needs->count;
  for (size_t i = 0; i < g->n_node; i++) TAUTO_TRY(add_needs(g->node[i], needs));
  for (size_t i = 0; i < g->n_output; i++) TAUTO_NEED_MEMORY(TAUTO_PUSH(*needs, g->output[i]->name));
  tauto_map own = {0};
  tauto_status status = list_own_names(g, &own);
  for (size_t i = kept; i < needs->count; i++)
    if (!tauto_map_get(&own, needs->items[i])) needs->items[kept++] = needs->items[i];
  needs->count = kept;
  tauto_map_free(&own);
  return status;
}

static tauto_status add_needs(const onnx_node *node, name_list *needs) {
  for (size_t i = 0; i < node->n_input; i++)
    if (*node->input[i]) TAUTO_NEED_MEMORY(TAUTO_PUSH(*needs, node->input[i]));
  for (size_t i = 0; i < node->n_attribute; i++)
    if (node->attribute[i]->g) TAUTO_TRY(add_free_names(node->attribute[i]->g, needs));
  return TAUTO_OK;
}

static tauto_status find_needs(reader *r, step *s) {
  name_list needs = {0};
  tauto_status status = add_needs(s->proto, &needs);
  s->needs = tauto_arena_copy(&r->scratch, needs.items, s->need_count = needs.count, sizeof *s->needs);
  tauto_free(needs.items);
  TAUTO_TRY(status);
  TAUTO_NEED_MEMORY(s->needs);
  for (size_t i = 0; i < s->need_count; i++) TAUTO_TRY(want(r, s->needs[i]));
  return TAUTO_OK;
}

/* A subgraph is given its inputs. */
static tauto_status define_all(reader *r, tauto_value *const *inputs) {
  const onnx_graph *g = r->proto;
  for (size_t i = 0; i < g->n_initializer; i++)
    TAUTO_TRY(define(r, g->initializer[i]->name, (slot){.dense = g->initializer[i]}));
  for (size_t i = 0; i < g->n_sparse_initializer; i++) {
    const onnx_sparse_tensor *sparse = g->sparse_initializer[i];
    TAUTO_TRY(define(r, sparse->values ? sparse->values->name : "", (slot){.sparse = sparse}));
  }
  for (size_t i = 0; i < g->n_input; i++)
    TAUTO_TRY(inputs ? define(r, g->input[i]->name, (slot){.value = inputs[i] ? inputs[i] : r->refused})
                     : read_input(r, g->input[i]));
  TAUTO_NEED_MEMORY(r->steps = tauto_arena_alloc(&r->scratch, g->n_node, sizeof *r->steps));
  for (size_t i = 0; i < g->n_node; i++) {
    const onnx_node *node = r->steps[i].proto = g->node[i];
    for (size_t k = 0; k < node->n_output; k++)
      if (*node->output[k]) TAUTO_TRY(define(r, node->output[k], (slot){.maker = &r->steps[i]}));
  }
  return TAUTO_OK;
}

static tauto_status read_nodes(reader *r, tauto_value *const *inputs) {
  const onnx_graph *g = r->proto;
  TAUTO_TRY(define_all(r, inputs));
  for (size_t i = 0; i < g->n_output; i++) TAUTO_TRY(want(r, g->output[i]->name));
  for (size_t i = 0; i < g->n_node; i++)
    TAUTO_TRY_IN(find_needs(r, &r->steps[i]), "node \"%s\"", tauto_onnx_node_name(g->node[i]));
  for (size_t i = 0; i < g->n_node; i++) TAUTO_TRY(read_in_order(r, &r->steps[i]));
  return TAUTO_OK;
}

static tauto_status read_body(reader *r, tauto_value *const *inputs, tauto_onnx_node *node, tauto_builder *body) {
  TAUTO_TRY(read_nodes(r, inputs));
  tauto_value **results = tauto_arena_alloc(&r->scratch, r->proto->n_output, sizeof(tauto_value *));
  TAUTO_NEED_MEMORY(results);
  for (size_t i = 0; i < r->proto->n_output; i++) {
    TAUTO_TRY(value_of(r, r->proto->output[i]->name, &results[i]));
    node->stopped |= results[i] == r->refused;
  }
  if (node->stopped)
    node->builder->status = TAUTO_UNSUPPORTED;
  else if (body)
    tauto_body_finish(node->builder, body, results, (int)r->proto->n_output);
  else
    memcpy(node->out, results, tauto_min_size((size_t)node->out_count, r->proto->n_output) * sizeof(tauto_value *));
  return TAUTO_OK;
}

static void close_scope(reader *r) {
  tauto_map_free(&r->slots);
  tauto_arena_free(&r->scratch);
}

void tauto_onnx_read_body(tauto_onnx_node *node, const onnx_graph *proto, tauto_value *const *inputs,
                          tauto_builder *body) {
  reader r = {.outer = node->scope,
              .proto = proto,
              .opset = node->opset,
              .graph = (body ? body : node->builder)->graph,
              .refused = node->scope->refused,
              .refusals = node->refusals};
  TAUTO_ONNX_CHECK(node, read_body(&r, inputs, node, body));
  close_scope(&r);
}

/* ---- The model ---- */

static tauto_status read_opset(reader *r, const onnx_model *model) {
  TAUTO_VALID(model->n_opset_import, "the model names no opset: the file is truncated, or older than ONNX 1.0");
  int64_t opset = 0;
  for (size_t i = 0; i < model->n_opset_import; i++)
    if (tauto_onnx_is_standard(model->opset_import[i]->domain))
      opset = tauto_max(opset, tauto_max(model->opset_import[i]->version, 1));
  for (size_t i = 0; !opset && i < r->proto->n_node; i++)
    TAUTO_VALID(!tauto_onnx_is_standard(r->proto->node[i]->domain), "the model names no opset for ONNX's operators");
  TAUTO_REQUIRE(!opset || (opset >= TAUTO_OLDEST_READ_OPSET && opset <= TAUTO_NEWEST_OPSET), TAUTO_UNSUPPORTED,
                "opset %" PRId64 " is not supported: tauto reads %d to %d", opset, TAUTO_OLDEST_READ_OPSET,
                TAUTO_NEWEST_OPSET);
  r->opset = opset ? (int)opset : TAUTO_USUAL_OPSET;
  return TAUTO_OK;
}

/* The fields that tauto does not know may speak of nodes, so they go with them. */
static const tauto_bytes *pack_without_nodes(tauto_arena *arena, onnx_model model) {
  onnx_graph graph = *model.graph;
  graph.n_node = graph.n_initializer = graph.n_sparse_initializer = 0;
  graph.base.n_unknown_fields = model.base.n_unknown_fields = 0;
  model.graph = &graph;
  uint8_t *packed = tauto_arena_alloc(arena, protobuf_c_message_get_packed_size(&model.base), 1);
  if (!packed) return NULL;
  tauto_bytes bytes = {packed, protobuf_c_message_pack(&model.base, packed)};
  return tauto_arena_copy(arena, &bytes, 1, sizeof bytes);
}

static tauto_status read_model(reader *r, const onnx_model *model, tauto_origin *origin) {
  TAUTO_VALID(r->proto = model->graph, "the model has no graph: the file may be truncated");
  TAUTO_TRY(read_opset(r, model));
  TAUTO_TRY(read_nodes(r, NULL));
  TAUTO_TRY(read_outputs(r));
  tauto_arena *arena = &r->graph->arena;
  *origin = (tauto_origin){.format = &tauto_format_onnx, .opset = r->opset};
  origin->description = tauto_arena_format(arena, "ONNX, IR version %" PRId64, model->ir_version);
  origin->details = pack_without_nodes(arena, *model);
  TAUTO_NEED_MEMORY(origin->description && origin->details);
  return TAUTO_OK;
}

static tauto_status read_file(const tauto_source *source, tauto_graph *graph, tauto_origin *origin) {
  tauto_protobuf file = {0};
  tauto_refusals refusals = {0};
  tauto_value refused = {.name = "", .type = tauto_type_unsized(TAUTO_FLOAT32, TAUTO_UNKNOWN_RANK)};
  reader r = {.graph = graph, .refused = &refused, .refusals = &refusals};
  tauto_status status = tauto_protobuf_unpack(&file, &tauto_onnx__model__descriptor, source->bytes);
  if (status == TAUTO_OK) status = read_model(&r, file.message, origin);
  close_scope(&r);
  tauto_protobuf_free(&file);
  return tauto_refusals_finish(&refusals, status);
}

/* The format has no signature. A model has a small IR version, and fields of the right kinds up to its graph. A
 * SavedModel starts alike, but its second field is a message and so holds control characters, unlike a name. */
static bool claims(tauto_bytes bytes) {
  enum { IR_VERSION = 1, PRODUCER = 2, GRAPH = 7, MOST_IR_VERSION = 99 };
  bool versioned = false, has_graph = false, named = true;
  tauto_wire_field field;
  while (!(versioned && has_graph) && tauto_protobuf_next(&bytes, &field)) {
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(&tauto_onnx__model__descriptor, field.number);
    bool integer = known && known->type == PROTOBUF_C_TYPE_INT64;
    if (field.wire_type != (integer ? PROTOBUF_C_WIRE_TYPE_VARINT : PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)) return false;
    versioned |= field.number == IR_VERSION && field.value > 0 && field.value <= MOST_IR_VERSION;
    has_graph |= field.number == GRAPH;
    for (size_t i = 0; field.number == PRODUCER && named && i < field.body.size; i++) named = field.body.data[i] >= ' ';
  }
  return versioned && (has_graph || named);
}

const tauto_format tauto_format_onnx = {"onnx", claims, read_file, tauto_onnx_op_name};
