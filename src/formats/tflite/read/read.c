/* Reads a TFLite file: its signatures, and the inputs and outputs of the chosen subgraph. */
#include <math.h>

#include "base/suggestion.h"
#include "formats/tflite/read/core/dequantize.h"
#include "formats/tflite/read/core/subgraph.h"
#include "formats/tflite/read/core/tensors.h"
#include "formats/tflite/read/operators/find.h"

enum { MOST_LISTED = 100 };

static bool claims(tauto_bytes bytes) {
  return bytes.size > LITE_OFFSET &&
         tauto_bytes_start_with((tauto_bytes){.data = bytes.data + LITE_OFFSET, .size = bytes.size - LITE_OFFSET},
                                LITE_IDENTIFIER);
}

static bool is_named(tauto_flat_table table, size_t field, const char *name) {
  tauto_bytes own = tauto_flat_bytes(table, field);
  return own.size == strlen(name) && memcmp(own.data, name, own.size) == 0;
}

static tauto_status choose_subgraph(lite_reader *r, tauto_flat_table model, const char *wanted, size_t *index) {
  tauto_flat_vector signatures = tauto_flat_list(model, LITE_MODEL_SIGNATURE_DEFS, LITE_OFFSET);
  *index = 0;
  for (size_t i = 0; i < signatures.count; i++) {
    tauto_flat_table signature = tauto_flat_table_at(signatures, i);
    if (!is_named(signature, LITE_SIGNATURE_KEY, wanted ? wanted : "serving_default")) continue;
    *index = (size_t)tauto_flat_int(signature, LITE_SIGNATURE_SUBGRAPH_INDEX, LITE_INT, 0);
    return TAUTO_OK;
  }
  if (!wanted && signatures.count < 2) return TAUTO_OK;
  if (wanted)
    tauto_error_set("there is no signature \"%s\"; the model has %zu", wanted, signatures.count);
  else
    tauto_error_set("the model has %zu signatures; choose one with --signature", signatures.count);
  for (size_t i = 0; i < tauto_min_size(signatures.count, MOST_LISTED); i++)
    tauto_error_add_line("%s", tauto_lite_text(r, tauto_flat_table_at(signatures, i), LITE_SIGNATURE_KEY));
  return TAUTO_BAD_ARGUMENT;
}

static tauto_status refuse_name(lite_reader *r, tauto_flat_vector tensors, const char *name) {
  tauto_suggestion suggestion = {.given = name};
  for (size_t i = 0; i < tensors.count; i++)
    tauto_suggestion_offer(&suggestion, tauto_lite_text(r, tauto_flat_table_at(tensors, i), LITE_TENSOR_NAME));
  tauto_error_set("there is no tensor \"%s\"", name);
  return tauto_suggestion_conclude(&suggestion, "`tauto inspect` lists the inputs, outputs and nodes");
}

static tauto_status choose_ports(lite_reader *r, tauto_flat_table subgraph, size_t field, const char *list,
                                 lite_ports *ports) {
  if (!list) return tauto_lite_ports(r, subgraph, field, ports);
  tauto_flat_vector tensors = tauto_flat_list(subgraph, LITE_SUBGRAPH_TENSORS, LITE_OFFSET);
  tauto_words names;
  TAUTO_TRY(tauto_split_at_commas(&r->arena, list, &names));
  *ports = (lite_ports){.tensors = tauto_arena_alloc(&r->arena, names.count, sizeof(size_t))};
  TAUTO_NEED_MEMORY(ports->tensors);
  for (size_t i = 0; i < names.count; i++) {
    const char *name = names.items[i];
    size_t *at = &ports->tensors[ports->count++];
    while (*at < tensors.count && !is_named(tauto_flat_table_at(tensors, *at), LITE_TENSOR_NAME, name)) ++*at;
    if (*at == tensors.count) return refuse_name(r, tensors, name);
  }
  return TAUTO_OK;
}

/* Converters leave tensors unnamed, and list one tensor as several outputs. */
static const char *port_name(lite_reader *r, tauto_map *taken, tauto_flat_table tensor, const char *kind, size_t at) {
  const char *name = tauto_lite_text(r, tensor, LITE_TENSOR_NAME);
  while (name && (!*name || tauto_map_get(taken, name)))
    name = tauto_arena_format(&r->graph->arena, "%s_%zu", *name ? name : kind, at);
  return name && tauto_map_set(taken, name, name) ? name : NULL;
}

/* Files from before that field existed have no `has_rank`, and there an empty shape is a scalar's. */
static bool states_ranks(tauto_flat_vector tensors) {
  for (size_t i = 0; i < tensors.count; i++)
    if (tauto_flat_int(tauto_flat_table_at(tensors, i), LITE_TENSOR_HAS_RANK, LITE_BYTE, 0)) return true;
  return false;
}

static tauto_status add_input(lite_reader *r, tauto_flat_table tensor, const char *name, bool ranks_stated,
                              tauto_value **value) {
  tauto_type type;
  TAUTO_NEED_MEMORY(name);
  tauto_status status = tauto_lite_type(tensor, &type);
  if (status != TAUTO_OK) return tauto_refusals_note(&r->refusals, status, "input", name);
  if (ranks_stated && !type.rank && !tauto_flat_int(tensor, LITE_TENSOR_HAS_RANK, LITE_BYTE, 0))
    type.rank = TAUTO_UNKNOWN_RANK;
  tauto_graph_name_sizes(r->graph, &type);
  TAUTO_NEED_MEMORY(*value = tauto_graph_add_input(r->graph, name, &type));
  return TAUTO_OK;
}

static tauto_status note_scales(lite_reader *r, tauto_flat_vector tensors, lite_ports ports,
                                tauto_port_scales *scales) {
  TAUTO_NEED_MEMORY(scales->items = tauto_arena_alloc(&r->graph->arena, ports.count + 1, sizeof *scales->items));
  for (scales->count = 0; scales->count < ports.count; scales->count++) {
    tauto_flat_table tensor = tauto_flat_table_at(tensors, ports.tensors[scales->count]);
    tauto_quantization own = tauto_lite_first_scale(tensor);
    if (tauto_lite_is_quantized(tensor) && !tauto_lite_scales_differ(tensor) && isfinite(own.scale))
      scales->items[scales->count] = (struct tauto_port_scale){.scale = (float)own.scale, .zero = own.zero};
  }
  return TAUTO_OK;
}

static tauto_status read_model(lite_reader *r, const tauto_read_options *options, tauto_map taken[2]) {
  tauto_flat_table model = tauto_flat_root(&r->file);
  int64_t version = tauto_flat_int(model, LITE_MODEL_VERSION, LITE_INT, 0);
  TAUTO_REQUIRE(version == LITE_SCHEMA_VERSION, TAUTO_UNSUPPORTED, "version %lld of TFLite's schema is not supported",
                (long long)version);
  r->codes = tauto_flat_list(model, LITE_MODEL_OPERATOR_CODES, LITE_OFFSET);
  r->subgraphs = tauto_flat_list(model, LITE_MODEL_SUBGRAPHS, LITE_OFFSET);
  r->buffers = tauto_flat_list(model, LITE_MODEL_BUFFERS, LITE_OFFSET);
  for (size_t i = 0; i < r->codes.count; i++)
    r->has_variables |= tauto_lite_code_number(tauto_flat_table_at(r->codes, i)) == LITE_OP_READ_VARIABLE;
  size_t index;
  lite_ports in, out;
  TAUTO_TRY(choose_subgraph(r, model, options->signature, &index));
  tauto_flat_table subgraph = tauto_flat_table_at(r->subgraphs, index);
  tauto_flat_vector tensors = tauto_flat_list(subgraph, LITE_SUBGRAPH_TENSORS, LITE_OFFSET);
  TAUTO_TRY(choose_ports(r, subgraph, LITE_SUBGRAPH_INPUTS, options->inputs, &in));
  TAUTO_TRY(choose_ports(r, subgraph, LITE_SUBGRAPH_OUTPUTS, options->outputs, &out));
  TAUTO_VALID(out.count, "the model has no outputs");
  TAUTO_TRY(note_scales(r, tensors, in, &r->origin->input_scales));
  TAUTO_TRY(note_scales(r, tensors, out, &r->origin->output_scales));
  tauto_value **values = tauto_arena_alloc(&r->arena, in.count + out.count, sizeof(tauto_value *));
  const char **names = tauto_arena_alloc(&r->arena, out.count, sizeof *names);
  TAUTO_NEED_MEMORY(values && names);
  bool ranks_stated = states_ranks(tensors);
  tauto_builder b = {.graph = r->graph};
  for (size_t i = 0; i < in.count; i++) {
    tauto_flat_table tensor = tauto_flat_table_at(tensors, in.tensors[i]);
    TAUTO_TRY(add_input(r, tensor, port_name(r, &taken[0], tensor, "input", i), ranks_stated, &values[i]));
    values[i] = tauto_lite_seen_input(r, &b, tensor, values[i]);
  }
  for (size_t i = 0; i < out.count; i++)
    TAUTO_NEED_MEMORY(names[i] = port_name(r, &taken[1], tauto_flat_table_at(tensors, out.tensors[i]), "output", i));
  TAUTO_TRY(b.status);
  tauto_value **results = values + in.count;
  TAUTO_TRY(tauto_lite_evaluate(r, &b, subgraph, in, values, out, results));
  if (r->refusals.causes.count) return TAUTO_OK;
  for (size_t i = 0; i < out.count; i++)
    results[i] = tauto_lite_declared_output(r, &b, tauto_flat_table_at(tensors, out.tensors[i]), results[i]);
  TAUTO_TRY(b.status);
  TAUTO_TRY(tauto_graph_set_outputs(r->graph, results, names, (int)out.count));
  for (size_t i = 0; i < r->resources.count; i++)
    if (r->resources.items[i]->state) r->resources.items[i]->state->after = r->resources.items[i]->value;
  TAUTO_TRY(tauto_graph_attach_state(r->graph, &r->kept));
  tauto_graph_prune_all(r->graph);
  return TAUTO_OK;
}

static tauto_status read_tflite(const tauto_source *source, tauto_graph *graph, tauto_origin *origin) {
  const char *rounding = source->options->rounding;
  TAUTO_REQUIRE(!rounding || tauto_word_index((const char *const[]){"litert", "micro", NULL}, rounding) >= 0,
                TAUTO_BAD_ARGUMENT, "--rounding takes litert or micro, not \"%s\"", rounding);
  lite_reader r = {.file = {.bytes = source->bytes},
                   .find_operator = tauto_lite_find,
                   .graph = graph,
                   .origin = origin,
                   .dequantizes = source->options->dequantize,
                   .rounds_like_micro = rounding && strcmp(rounding, "micro") == 0};
  tauto_map taken[2] = {0};
  origin->description = "TFLite";
  tauto_status status = tauto_refusals_finish(&r.refusals, read_model(&r, source->options, taken));
  tauto_map_free(&taken[0]);
  tauto_map_free(&taken[1]);
  tauto_map_free(&r.constants);
  tauto_map_free(&r.resources_by_name);
  tauto_free(r.resources.items);
  tauto_arena_free(&r.arena);
  TAUTO_VALID(!r.file.damaged, "the TFLite file is damaged or cut off");
  return status;
}

const tauto_format tauto_format_tflite = {
    .name = "tflite",
    .claims = claims,
    .read = read_tflite,
    .op_name = tauto_lite_op_name,
    .takes = TAUTO_TAKES_SIGNATURE | TAUTO_TAKES_PORTS | TAUTO_TAKES_DEQUANTIZE | TAUTO_TAKES_ROUNDING};
