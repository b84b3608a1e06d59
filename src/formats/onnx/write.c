/* Writes a lowered graph as an ONNX file: names, ports, weights and metadata. */
#include "formats/onnx/onnx.h"
#include "formats/onnx/writer.h"

typedef struct {
  tauto_onnx_draft draft;
  tauto_map value_names, node_names, source_ports; /* names are unique across subgraphs too */
  /* The graph or subgraph that is being written. */
  const tauto_graph *graph;
  onnx_graph *proto;
  const char **names; /* of values, by id */
} writer;

/* ---- Names ---- */

/* `taken` maps each name to how many numbers were tried after it. NULL if the name is not free. */
static char *claim(writer *w, tauto_map *taken, const char *name) {
  if (!name || !*name || tauto_map_get(taken, name)) return NULL;
  size_t *retries = tauto_onnx_alloc(&w->draft, 1, sizeof *retries);
  w->draft.failed |= !retries || !tauto_map_set(taken, name, retries);
  return (char *)name;
}

/* The first that is free of name/suffix, name/suffix_2 and so on. */
static char *numbered(writer *w, tauto_map *taken, const char *name, const char *suffix) {
  char *stem = tauto_arena_format(&w->draft.arena, "%s/%s", name, suffix), *next = stem;
  while (next && !claim(w, taken, next)) {
    size_t *retries = tauto_map_get(taken, stem);
    next = tauto_arena_format(&w->draft.arena, "%s_%zu", stem, ++*retries + 1);
  }
  w->draft.failed |= !next;
  return next ? next : "";
}

static tauto_status name_port(writer *w, const tauto_value *value, const char *name) {
  if (w->names[value->id] && strcmp(w->names[value->id], name) == 0) return TAUTO_OK;
  TAUTO_REQUIRE(w->names[value->id] = claim(w, &w->value_names, name), TAUTO_UNSUPPORTED,
                "ONNX needs a name of its own for each input and output, and \"%s\" is not one", name ? name : "");
  return TAUTO_OK;
}

static tauto_status name_ports(writer *w) {
  const tauto_graph *graph = w->graph;
  for (size_t i = 0; i < graph->inputs.count; i++)
    TAUTO_TRY(name_port(w, graph->inputs.items[i], graph->inputs.items[i]->name));
  for (int i = 0; i < graph->results->in_count; i++)
    TAUTO_TRY(name_port(w, graph->results->in[i], graph->output_names[i]));
  return TAUTO_OK;
}

/* A name that several nodes share goes to the first that computes, rather than to a Transpose or Pad before it. */
static void name_nodes(writer *w) {
  for (int round = 0; round < 3; round++) {
    onnx_node **proto = w->proto->node;
    TAUTO_EACH_NODE(node, w->graph) {
      onnx_node *own = *proto++;
      if (own->name || (round == 0 && node->op->traits & (TAUTO_OP_MOVES_DATA | TAUTO_OP_READS_SHAPE))) continue;
      own->name =
          round < 2 ? claim(w, &w->node_names, node->name) : numbered(w, &w->node_names, node->name, node->op->name);
    }
  }
}

/* ---- Nodes and weights ---- */

static void add_initializer(writer *w, const tauto_tensor *constant, const char *name) {
  onnx_tensor *tensor = tauto_onnx_alloc(&w->draft, 1, sizeof *tensor);
  if (!tensor) return;
  tauto_onnx__tensor__init(tensor);
  tensor->name = (char *)name;
  tensor->n_dims = (size_t)constant->rank;
  tensor->dims = (int64_t *)constant->dims;
  tensor->has_data_type = tensor->has_raw_data = true;
  tensor->data_type = (int32_t)constant->dtype;
  tensor->raw_data = (ProtobufCBinaryData){tauto_tensor_bytes(constant), constant->data};
  w->proto->initializer[w->proto->n_initializer++] = tensor;
}

static char *value_name(writer *w, const tauto_value *value, const onnx_node *node) {
  if (!value) return "";
  if (w->names[value->id]) return (char *)w->names[value->id];
  char *name = claim(w, &w->value_names, value->name);
  if (!name) name = numbered(w, &w->value_names, node->name, value->constant ? "constant" : "output");
  if (value->constant) add_initializer(w, value->constant, name);
  w->names[value->id] = name;
  return name;
}

static void add_bodies(writer *w, const tauto_node *node, onnx_node *proto);

static void fill_node(writer *w, const tauto_node *node, onnx_node *proto) {
  const tauto_value **in = tauto_onnx_alloc(&w->draft, (size_t)node->in_count, sizeof(tauto_value *));
  proto->input = tauto_onnx_alloc(&w->draft, (size_t)node->in_count, sizeof *proto->input);
  proto->output = tauto_onnx_alloc(&w->draft, (size_t)node->out_count, sizeof *proto->output);
  if (w->draft.failed) return;
  proto->n_input = (size_t)tauto_onnx_spell_node(&w->draft, node, proto, in);
  proto->n_output = (size_t)node->out_count;
  for (size_t i = 0; i < proto->n_input; i++) proto->input[i] = value_name(w, in[i], proto);
  bool optional = tauto_gate_function_count(node->op);
  for (size_t i = 0; i < proto->n_output; i++)
    proto->output[i] = value_name(w, optional && !node->out[i]->uses ? NULL : node->out[i], proto);
  if (node->body_count && !w->draft.failed) add_bodies(w, node, proto);
}

static tauto_status fill_nodes(writer *w) {
  onnx_graph *g = w->proto;
  g->n_node = tauto_graph_node_count(w->graph);
  onnx_node *nodes = tauto_onnx_alloc(&w->draft, g->n_node, sizeof *nodes);
  g->node = tauto_onnx_alloc(&w->draft, g->n_node, sizeof(onnx_node *));
  g->initializer = tauto_onnx_alloc(&w->draft, w->graph->values.count, sizeof(onnx_tensor *));
  TAUTO_NEED_MEMORY(!w->draft.failed);
  for (size_t i = 0; i < g->n_node; i++) {
    tauto_onnx__node__init(g->node[i] = &nodes[i]);
    nodes[i].name = NULL;
  }
  name_nodes(w);
  TAUTO_EACH_NODE(node, w->graph) fill_node(w, node, nodes++);
  return TAUTO_OK;
}

/* ---- Ports ---- */

typedef struct {
  onnx_port port;
  TautoOnnx__Type type;
  TautoOnnx__TensorType tensor_type;
  onnx_shape shape;
  onnx_dimension dims[TAUTO_MAX_RANK], *dim_list[TAUTO_MAX_RANK];
} port_parts;

/* A dynamic size keeps the source's name for it. Failing that it is named by its formula, or stays as declared. */
static void fill_dimension(writer *w, onnx_dimension *proto, tauto_dim dim) {
  if (tauto_dim_is_fixed(dim)) {
    proto->dim_param = NULL;
    proto->has_dim_value = true;
    proto->dim_value = dim.constant;
  } else if (!*proto->dim_param && tauto_dim_has_formula(dim)) {
    tauto_text formula = {0};
    tauto_dim_print(&formula, dim);
    proto->has_dim_value = false;
    proto->dim_param = tauto_arena_string(&w->draft.arena, tauto_text_chars(&formula));
    w->draft.failed |= formula.failed || !proto->dim_param;
    tauto_text_free(&formula);
  } else if (*proto->dim_param || proto->dim_value < 0) {
    proto->has_dim_value = false;
  }
}

static onnx_port *new_port(writer *w, const tauto_value *value) {
  port_parts *p = tauto_onnx_alloc(&w->draft, 1, sizeof *p);
  if (!p) return NULL;
  *p = (port_parts){TAUTO_ONNX__PORT__INIT, TAUTO_ONNX__TYPE__INIT, TAUTO_ONNX__TENSOR_TYPE__INIT,
                    TAUTO_ONNX__SHAPE__INIT};
  const onnx_port *source = tauto_map_get(&w->source_ports, w->names[value->id]);
  if (source) p->port = *source;
  if (source && source->type) p->type = *source->type;
  onnx_shape *declared = p->type.tensor_type ? p->type.tensor_type->shape : NULL;
  p->port.name = (char *)w->names[value->id];
  p->port.type = &p->type;
  p->type.tensor_type = &p->tensor_type;
  p->tensor_type.has_elem_type = true;
  p->tensor_type.elem_type = (int32_t)value->type.dtype;
  p->tensor_type.shape = value->type.rank < 0 ? declared : &p->shape;
  p->shape.dim = p->dim_list;
  for (int axis = 0; axis < value->type.rank; axis++) {
    bool kept = declared && declared->n_dim == (size_t)value->type.rank;
    p->dims[axis] = kept ? *declared->dim[axis] : (onnx_dimension)TAUTO_ONNX__DIMENSION__INIT;
    fill_dimension(w, p->dim_list[p->shape.n_dim++] = &p->dims[axis], value->type.dims[axis]);
  }
  return &p->port;
}

/* Replaces the source's list, from which each new port takes its notes and the names of its sizes. */
static tauto_status fill_ports(writer *w, onnx_port ***ports, size_t *count, tauto_value *const *values,
                               size_t wanted) {
  for (size_t i = 0; i < *count; i++)
    TAUTO_NEED_MEMORY(tauto_map_set(&w->source_ports, (*ports)[i]->name, (*ports)[i]));
  TAUTO_NEED_MEMORY(*ports = tauto_onnx_alloc(&w->draft, wanted, sizeof(onnx_port *)));
  for (*count = 0; *count < wanted; ++*count) (*ports)[*count] = new_port(w, values[*count]);
  return TAUTO_OK;
}

/* ---- Subgraphs ---- */

/* A captured value has the name that it has outside, and is not listed as an input. */
static tauto_status fill_body(writer *w, const tauto_node *node, const onnx_node *proto) {
  const tauto_graph *body = w->graph;
  onnx_graph *g = w->proto;
  size_t own = body->inputs.count - (size_t)node->capture_count;
  for (size_t i = 0; i < body->inputs.count; i++) {
    const tauto_value *input = body->inputs.items[i];
    w->names[input->id] =
        i < own ? numbered(w, &w->value_names, proto->name, "input") : proto->input[proto->n_input + i - own];
  }
  TAUTO_TRY(fill_nodes(w));
  TAUTO_TRY(fill_ports(w, &g->input, &g->n_input, body->inputs.items, own));
  return fill_ports(w, &g->output, &g->n_output, body->results->in, (size_t)body->results->in_count);
}

static void add_bodies(writer *w, const tauto_node *node, onnx_node *proto) {
  const writer outer = *w;
  proto->n_input -= (size_t)node->capture_count;
  for (int i = 0; i < node->body_count; i++) {
    onnx_attribute *attribute = tauto_onnx_alloc(&w->draft, 1, sizeof *attribute);
    w->graph = node->bodies[i];
    w->proto = tauto_onnx_alloc(&w->draft, 1, sizeof *w->proto);
    w->names = tauto_onnx_alloc(&w->draft, w->graph->values.count, sizeof *w->names);
    if (w->draft.failed) break;
    tauto_onnx__graph__init(w->proto);
    tauto_onnx__attribute__init(proto->attribute[proto->n_attribute++] = attribute);
    attribute->name = w->proto->name = node->body_count == 1 ? "body" : i == 0 ? "then_branch" : "else_branch";
    attribute->has_type = true;
    attribute->type = ONNX_GRAPH;
    attribute->g = w->proto;
    w->draft.failed |= fill_body(w, node, proto) != TAUTO_OK;
  }
  w->graph = outer.graph;
  w->proto = outer.proto;
  w->names = outer.names;
}

/* ---- The model ---- */

/* The version of the file format that was current when the opset came out. */
static int64_t ir_version_of(int opset) {
  static const int first_opsets[] = {[4] = 9, 10, 11, 12, 15, 19, 21, 23, 24, 25};
  int64_t version = TAUTO_COUNT(first_opsets) - 1;
  while (first_opsets[version] > opset) version--;
  return version;
}

static tauto_status write_model(writer *w, onnx_model model, FILE *file) {
  const tauto_graph *graph = w->graph;
  onnx_graph *g = w->proto = model.graph;
  TautoOnnx__Opset opset = TAUTO_ONNX__OPSET__INIT, *opsets = &opset;
  opset.has_version = model.has_ir_version = model.has_producer_name = model.has_producer_version = true;
  opset.version = w->draft.opset;
  model.n_opset_import = 1;
  model.opset_import = &opsets;
  model.ir_version = ir_version_of(w->draft.opset);
  model.producer_name = tauto_onnx_text("tauto");
  model.producer_version = tauto_onnx_text(TAUTO_VERSION);
  if (!*g->name) g->name = "main";
  TAUTO_NEED_MEMORY(w->names = tauto_onnx_alloc(&w->draft, graph->values.count, sizeof *w->names));
  TAUTO_TRY(name_ports(w));
  TAUTO_TRY(fill_nodes(w));
  TAUTO_TRY(fill_ports(w, &g->input, &g->n_input, graph->inputs.items, graph->inputs.count));
  TAUTO_TRY(fill_ports(w, &g->output, &g->n_output, graph->results->in, (size_t)graph->results->in_count));
  TAUTO_NEED_MEMORY(!w->draft.failed);
  return tauto_protobuf_write(&model.base, file);
}

tauto_status tauto_onnx_write(const tauto_graph *graph, const tauto_origin *origin, int opset, FILE *file) {
  writer w = {.draft = {.opset = opset}, .graph = graph};
  tauto_protobuf source = {0};
  onnx_graph blank_graph = TAUTO_ONNX__GRAPH__INIT;
  onnx_model blank = TAUTO_ONNX__MODEL__INIT;
  blank.graph = &blank_graph;
  tauto_status status = TAUTO_OK;
  if (origin && origin->format == &tauto_format_onnx)
    status = tauto_protobuf_unpack(&source, &tauto_onnx__model__descriptor, *(const tauto_bytes *)origin->details);
  if (status == TAUTO_OK) status = write_model(&w, source.message ? *(const onnx_model *)source.message : blank, file);
  tauto_protobuf_free(&source);
  tauto_map_free(&w.value_names);
  tauto_map_free(&w.node_names);
  tauto_map_free(&w.source_ports);
  tauto_arena_free(&w.draft.arena);
  return status;
}
