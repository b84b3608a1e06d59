#include "formats/tflite/write/serialize/model.h"

#include <string.h>

#include "formats/tflite/write/core/versions.h"
#include "formats/tflite/write/serialize/variables.h"

/* ---- A graph as a subgraph ---- */

typedef struct {
  lite_subgraph subgraph;
  const tauto_graph *graph;
  int32_t *tensors; /* For each value this has one more than the position of its tensor, or 0. */
} graph_writer;

static void declare(graph_writer *w, const tauto_value *value, const char *name) {
  lite_tensor tensor = {.type = &value->type,
                        .name = tauto_lite_take_name(&w->subgraph, name),
                        .constant = value->constant,
                        .scale = tauto_lite_scale_of(value)};
  w->tensors[value->id] = tauto_lite_add_tensor(&w->subgraph, tensor) + 1;
}

/* Messages name an operator by its first result, so that has the name of the source's layer. */
static int32_t tensor_of(graph_writer *w, const tauto_value *value) {
  if (!value) return -1;
  if (!w->tensors[value->id]) declare(w, value, value->producer ? value->producer->source : value->name);
  return w->tensors[value->id] - 1;
}

static lite_indices tensors_of(graph_writer *w, tauto_value *const *values, size_t count, size_t least) {
  size_t total = tauto_max_size(count, least);
  int32_t *indices = tauto_lite_allocate(w->subgraph.file, total, sizeof *indices);
  for (size_t i = 0; indices && i < total; i++) indices[i] = tensor_of(w, i < count ? values[i] : NULL);
  return (lite_indices){.items = indices, .count = indices ? total : 0};
}

static size_t add_body(const lite_subgraph *outer, const tauto_graph *body, const char *name);

/* The options of IF and WHILE are the positions of their bodies. */
static void add_nodes(graph_writer *w) {
  TAUTO_EACH_NODE(node, w->graph) {
    lite_written written = *tauto_lite_attrs(node);
    lite_operator_code code = {.code = (int)written.code, .version = tauto_lite_version_of(node)};
    for (int i = 0; i < node->body_count; i++)
      written.options[i] = (double)add_body(&w->subgraph, node->bodies[i], node->source);
    lite_indices in =
        tensors_of(w, node->in, (size_t)node->in_count, (size_t)tauto_lite_builtin(code.code)->least_inputs);
    lite_indices out = tensors_of(w, node->out, (size_t)node->out_count, 0);
    tauto_lite_add_operator(&w->subgraph, code, tauto_lite_add_options(w->subgraph.file, code.code, written.options),
                            in, out);
  }
}

static graph_writer writer_for(lite_file *file, const lite_buffers *buffers, const tauto_graph *graph) {
  return (graph_writer){.subgraph = {.file = file, .buffers = buffers},
                        .graph = graph,
                        .tensors = tauto_lite_allocate(file, graph->values.count, sizeof(int32_t))};
}

static size_t add_body(const lite_subgraph *outer, const tauto_graph *body, const char *name) {
  size_t position = tauto_lite_reserve_subgraph(outer->file);
  graph_writer w = writer_for(outer->file, outer->buffers, body);
  if (!w.tensors) return position;
  lite_indices in = tensors_of(&w, body->inputs.items, body->inputs.count, 0);
  add_nodes(&w);
  tauto_lite_finish_subgraph(&w.subgraph, position, name, in,
                             tensors_of(&w, body->results->in, (size_t)body->results->in_count, 0));
  return position;
}

/* ---- The main graph, with its signature ---- */

static tauto_flat_ref add_port_map(graph_writer *w, tauto_value *const *ports, const char *const *names, size_t count) {
  lite_file *file = w->subgraph.file;
  tauto_flat_ref *entries = tauto_lite_allocate(file, count, sizeof *entries);
  for (size_t i = 0; entries && i < count; i++) {
    tauto_flat_ref name = tauto_flat_add_string(&file->flat, names ? names[i] : ports[i]->name);
    int32_t tensor = tensor_of(w, ports[i]);
    entries[i] = TAUTO_FLAT_TABLE(&file->flat, [LITE_TENSOR_MAP_NAME] = tauto_flat_link(name),
                                  [LITE_TENSOR_MAP_TENSOR_INDEX] = tauto_flat_number(LITE_INT, tensor));
  }
  return entries ? tauto_flat_add_list(&file->flat, entries, count) : 0;
}

static tauto_flat_ref add_signature(graph_writer *w) {
  const tauto_graph *graph = w->graph;
  tauto_flat_builder *flat = &w->subgraph.file->flat;
  tauto_flat_ref inputs = add_port_map(w, graph->inputs.items, NULL, tauto_own_inputs(graph));
  tauto_flat_ref outputs = add_port_map(w, graph->results->in, graph->output_names, tauto_own_outputs(graph));
  tauto_flat_ref key = tauto_flat_add_string(flat, "serving_default");
  return TAUTO_FLAT_TABLE(
      flat, [LITE_SIGNATURE_INPUTS] = tauto_flat_link(inputs), [LITE_SIGNATURE_OUTPUTS] = tauto_flat_link(outputs),
      [LITE_SIGNATURE_KEY] = tauto_flat_link(key));
}

/* The ports take their names first. An output may have the name of an input. */
static void declare_ports(graph_writer *w) {
  const tauto_graph *graph = w->graph;
  for (size_t i = 0; i < tauto_own_outputs(graph); i++) declare(w, graph->results->in[i], graph->output_names[i]);
  tauto_map_free(&w->subgraph.names);
  w->subgraph.names = (tauto_map){0};
  for (size_t i = 0; i < tauto_own_inputs(graph); i++) declare(w, graph->inputs.items[i], graph->inputs.items[i]->name);
  for (size_t i = 0; i < tauto_own_outputs(graph); i++) tauto_lite_take_name(&w->subgraph, graph->output_names[i]);
}

/* READ_VARIABLE resizes its result only if that has no shape. */
static void declare_state(graph_writer *w) {
  for (size_t i = 0; i < w->graph->state.count; i++) {
    tauto_value before = *tauto_graph_state(w->graph, i).input;
    if (!tauto_type_is_fixed(&before.type)) before.type.rank = TAUTO_UNKNOWN_RANK;
    declare(w, &before, before.name);
  }
}

/* Gives the signature. */
static tauto_flat_ref add_main(lite_file *file, const lite_buffers *buffers, lite_model model) {
  const tauto_graph *graph = model.graph;
  size_t position = tauto_lite_reserve_subgraph(file), states = graph->state.count;
  graph_writer w = writer_for(file, buffers, graph);
  int32_t *handles = tauto_lite_allocate(file, states, sizeof *handles);
  if (!w.tensors || !handles) return 0;
  declare_ports(&w);
  declare_state(&w);
  lite_indices before = tensors_of(&w, states ? graph->inputs.items + tauto_own_inputs(graph) : NULL, states, 0);
  if (before.count) tauto_lite_read_variables(&w.subgraph, graph, before.items, handles);
  add_nodes(&w);
  for (size_t i = 0; i < states; i++)
    tauto_lite_assign_variable(&w.subgraph, handles[i], tensor_of(&w, tauto_graph_state(graph, i).output));
  tauto_flat_ref signature = add_signature(&w);
  lite_indices in = tensors_of(&w, graph->inputs.items, tauto_own_inputs(graph), 0);
  tauto_lite_finish_subgraph(&w.subgraph, position, "main", in,
                             tensors_of(&w, graph->results->in, tauto_own_outputs(graph), 0));
  return signature;
}

/* ---- The model ---- */

/* Older runtimes read the code from a byte, whose highest value sends newer ones on to the wider field. */
static tauto_flat_ref add_codes(lite_file *file) {
  tauto_flat_ref *tables = tauto_lite_allocate(file, file->codes.count, sizeof *tables);
  for (size_t i = 0; tables && i < file->codes.count; i++) {
    lite_operator_code code = file->codes.items[i];
    tables[i] = TAUTO_FLAT_TABLE(
        &file->flat, [LITE_CODE_DEPRECATED_BUILTIN_CODE] = tauto_flat_number(LITE_BYTE, tauto_min(code.code, INT8_MAX)),
        [LITE_CODE_VERSION] = tauto_flat_number(LITE_INT, code.version),
        [LITE_CODE_BUILTIN_CODE] = tauto_flat_number(LITE_INT, code.code));
  }
  return tables ? tauto_flat_add_list(&file->flat, tables, file->codes.count) : 0;
}

/* A runtime maps the file beyond its FlatBuffer only if it finds an entry of this name. */
static tauto_flat_ref add_outside_mark(tauto_flat_builder *flat) {
  tauto_flat_ref name = tauto_flat_add_string(flat, "buffer_location");
  return tauto_flat_add_list(
      flat, &(tauto_flat_ref){TAUTO_FLAT_TABLE(flat, [LITE_METADATA_NAME] = tauto_flat_link(name))}, 1);
}

/* `tail_at` is as for tauto_lite_add_buffers. The size of the head does not depend on its value. */
static tauto_status build(lite_file *file, lite_model model, const lite_buffers *buffers, size_t tail_at,
                          tauto_bytes *head) {
  tauto_flat_builder *flat = &file->flat;
  flat->tail = tail_at ? 0 : buffers->tail;
  tauto_flat_ref stored = tauto_lite_add_buffers(flat, buffers, tail_at);
  tauto_flat_ref signatures = tauto_flat_add_list(flat, &(tauto_flat_ref){add_main(file, buffers, model)}, 1);
  tauto_flat_ref subgraphs = tauto_flat_add_list(flat, file->subgraphs.items, file->subgraphs.count);
  tauto_flat_ref codes = add_codes(file), description = tauto_flat_add_string(flat, "tauto");
  tauto_flat_ref metadata = tail_at ? add_outside_mark(flat) : 0;
  tauto_flat_ref root = TAUTO_FLAT_TABLE(
      flat, [LITE_MODEL_VERSION] = tauto_flat_number(LITE_INT, LITE_SCHEMA_VERSION),
      [LITE_MODEL_OPERATOR_CODES] = tauto_flat_link(codes), [LITE_MODEL_SUBGRAPHS] = tauto_flat_link(subgraphs),
      [LITE_MODEL_DESCRIPTION] = tauto_flat_link(description), [LITE_MODEL_BUFFERS] = tauto_flat_link(stored),
      [LITE_MODEL_METADATA] = tauto_flat_link(metadata), [LITE_MODEL_SIGNATURE_DEFS] = tauto_flat_link(signatures));
  return tauto_flat_finish(flat, root, LITE_IDENTIFIER, head);
}

typedef struct {
  lite_model model;
  lite_buffers buffers;
  FILE *stream;
} file_writer;

/* An outline is no smaller than the head of either kind of file, and so tells which kind it must be. */
static tauto_status write_beside_outline(tauto_bytes outline, void *context) {
  const file_writer *w = context;
  bool outside = w->model.weights_outside || outline.size + w->buffers.tail >= TAUTO_FLAT_LIMIT - TAUTO_FLAT_ALIGNMENT;
  lite_file file = {0};
  tauto_bytes head;
  tauto_status status = build(&file, w->model, &w->buffers, outside ? outline.size : 0, &head);
  if (status == TAUTO_OK) {
    fwrite(head.data, 1, head.size, w->stream);
    tauto_lite_write_tail(&w->buffers, w->stream);
  }
  tauto_lite_file_free(&file);
  return status;
}

static tauto_status with_outline(lite_model model, lite_buffers *buffers,
                                 tauto_status (*use)(tauto_bytes bytes, void *context), void *context) {
  lite_file file = {0};
  tauto_bytes head;
  tauto_status status = tauto_lite_collect_buffers(buffers, model.graph);
  if (status == TAUTO_OK) status = build(&file, model, buffers, TAUTO_FLAT_LIMIT, &head);
  if (status == TAUTO_OK) status = use(head, context);
  tauto_lite_file_free(&file);
  tauto_lite_buffers_free(buffers);
  return status;
}

tauto_status tauto_lite_write(lite_model model, FILE *stream) {
  file_writer w = {.model = model, .stream = stream};
  return with_outline(model, &w.buffers, write_beside_outline, &w);
}

tauto_status tauto_lite_outline(lite_model model, tauto_status (*examine)(tauto_bytes bytes, void *context),
                                void *context) {
  return with_outline(model, &(lite_buffers){0}, examine, context);
}
