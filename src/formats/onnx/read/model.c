/* Reads an ONNX file: its opsets, its main graph, and what the writer carries over. */
#include <inttypes.h>

#include "formats/onnx/check/check.h"
#include "formats/onnx/ops/table.h"
#include "formats/onnx/read/reader.h"
#include "formats/onnx/read/texts.h"

static tauto_status read_opsets(tauto_onnx_scope *scope, const onnx_model *model) {
  TAUTO_VALID(model->n_opset_import, "the model names no opset: the file is truncated, or older than ONNX 1.0");
  for (size_t i = 0; i < model->n_opset_import; i++)
    TAUTO_NEED_MEMORY(tauto_map_set(&scope->file->domains, model->opset_import[i]->domain, model->opset_import[i]));
  int64_t opset = tauto_onnx_standard_opset(model->opset_import, model->n_opset_import);
  for (size_t i = 0; !opset && i < scope->proto->n_node; i++)
    TAUTO_VALID(!tauto_onnx_is_standard(scope->proto->node[i]->domain),
                "the model names no opset for ONNX's operators");
  if (opset) TAUTO_TRY(tauto_onnx_check_opset(opset));
  scope->opset = opset ? (int)opset : TAUTO_USUAL_OPSET;
  return TAUTO_OK;
}

static tauto_status count_operators(const onnx_graph *graph, tauto_tally *operators) {
  for (size_t i = 0; i < graph->n_node; i++) {
    TAUTO_TRY(tauto_tally_add(operators, graph->node[i]->op_type, 1));
    const onnx_graph *body;
    for (size_t k = 0; (body = tauto_onnx_subgraph(graph->node[i], k)); k++)
      TAUTO_TRY(count_operators(body, operators));
  }
  return TAUTO_OK;
}

/* Leaves the nodes that have notes, and of them only those and their names. */
static tauto_status strip_nodes(tauto_arena *arena, onnx_graph *graph) {
  onnx_node **all = graph->node, **noted = tauto_arena_alloc(arena, graph->n_node, sizeof(onnx_node *));
  size_t count = graph->n_node;
  TAUTO_NEED_MEMORY(graph->node = noted);
  graph->n_node = 0;
  for (size_t i = 0; i < count; i++) {
    if (!all[i]->doc_string.len && !all[i]->n_metadata_props) continue;
    onnx_node bare = TAUTO_ONNX__NODE__INIT;
    bare.name = (char *)tauto_onnx_node_name(all[i]);
    tauto_onnx_copy_notes(&bare, all[i]);
    TAUTO_NEED_MEMORY(noted[graph->n_node++] = tauto_arena_copy(arena, &bare, 1, sizeof bare));
  }
  return TAUTO_OK;
}

/* The fields that tauto does not know may speak of nodes, so they go with them. */
static tauto_status pack_details(tauto_onnx_scope *scope, onnx_model model, tauto_bytes *details) {
  onnx_graph graph = *model.graph;
  TAUTO_TRY(strip_nodes(&scope->scratch, &graph));
  graph.n_initializer = graph.n_sparse_initializer = 0;
  graph.base.n_unknown_fields = model.base.n_unknown_fields = 0;
  if (!scope->file->needs_functions) model.n_functions = 0;
  model.graph = &graph;
  TAUTO_NEED_MEMORY(tauto_onnx_pack(&scope->graph->arena, &model.base, details));
  return TAUTO_OK;
}

static tauto_status read_model(tauto_onnx_scope *scope, const onnx_model *model) {
  tauto_origin *origin = scope->file->origin;
  tauto_findings *findings = scope->file->source->findings;
  tauto_arena *arena = &scope->graph->arena;
  TAUTO_VALID(scope->proto = model->graph, "the model has no graph: the file may be truncated");
  TAUTO_TRY(read_opsets(scope, model));
  tauto_bytes *details = tauto_arena_alloc(arena, 1, sizeof *details);
  origin->opset = scope->opset;
  origin->description = tauto_arena_format(arena, "ONNX, IR version %" PRId64, model->ir_version);
  TAUTO_NEED_MEMORY((origin->details = details) && origin->description);
  if (findings) TAUTO_TRY(tauto_onnx_check_model(findings, model));
  TAUTO_TRY(tauto_onnx_index_functions(&scope->file->functions, model, scope->file->source->bytes.size));
  if (scope->file->source->options->numbers_texts && !scope->file->keeps_unknown)
    TAUTO_TRY(tauto_onnx_number_texts(scope));
  TAUTO_TRY(tauto_onnx_read_main(scope));
  TAUTO_TRY(count_operators(model->graph, &origin->operators));
  return pack_details(scope, *model, details);
}

static tauto_status close_file(tauto_onnx_file *file, tauto_status status) {
  for (size_t i = 0; i < file->mappings.count; i++) tauto_blob_release(file->mappings.items[i]);
  tauto_free(file->mappings.items);
  tauto_map_free(&file->domains);
  tauto_map_free(&file->functions.by_key);
  tauto_map_free(&file->data_files);
  return tauto_refusals_finish(&file->refusals, status);
}

static tauto_status read_file(const tauto_source *source, tauto_graph *graph, tauto_origin *origin) {
  const tauto_read_options *options = source->options;
  /* What lies outside a cut need not be supported. */
  tauto_onnx_file file = {.source = source,
                          .origin = origin,
                          .keeps_unknown = options->keep_unknown || options->inputs || options->outputs,
                          .read_subgraph = tauto_onnx_read_subgraph,
                          .refused = {.name = "", .type = tauto_type_unsized(TAUTO_FLOAT32, TAUTO_UNKNOWN_RANK)}};
  tauto_onnx_scope scope = {.file = &file, .graph = graph};
  tauto_protobuf unpacked = {0};
  origin->format = &tauto_format_onnx;
  tauto_status status = tauto_protobuf_unpack(&unpacked, &tauto_onnx__model__descriptor, source->bytes);
  if (status == TAUTO_OK) status = read_model(&scope, unpacked.message);
  if (status == TAUTO_BAD_MODEL && unpacked.message)
    tauto_find(source->findings, TAUTO_ERROR, NULL, "%s; the check ends here", tauto_last_error());
  if (status == TAUTO_OK && file.keeps_unknown && !options->keep_unknown) status = tauto_refuse_foreign(graph);
  tauto_onnx_close_scope(&scope);
  tauto_protobuf_free(&unpacked);
  return close_file(&file, status);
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

const tauto_format tauto_format_onnx = {.name = "onnx",
                                        .claims = claims,
                                        .read = read_file,
                                        .op_name = tauto_onnx_op_name,
                                        .takes = TAUTO_TAKES_PORTS | TAUTO_TAKES_INITIALIZERS};
