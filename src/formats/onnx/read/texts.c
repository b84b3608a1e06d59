#include "formats/onnx/read/texts.h"

#include "formats/onnx/core/tensors.h"

/* The file's messages are never changed: whatever differs is a copy. */
typedef struct {
  tauto_onnx_scope *scope;
  tauto_arena *lasting;
  TAUTO_LIST(tauto_bytes) strings;
  tauto_map numbers; /* by string */
  tauto_map texts;   /* The names of the values that hold strings are its keys. */
  tauto_map scores;  /* It has a tauto_labelled_scores for each name of a ZipMap's result. */
} numbering;

#define COPY(n, pointer, count) tauto_arena_copy(&(n)->scope->scratch, pointer, count, sizeof *(pointer))
#define COPY_POINTERS(n, list, count) tauto_arena_copy(&(n)->scope->scratch, list, count, sizeof(void *))

static bool is_text(const numbering *n, const char *name) { return tauto_map_get(&n->texts, name); }

static tauto_status mark_text(numbering *n, const char *name) {
  TAUTO_NEED_MEMORY(!*name || tauto_map_set(&n->texts, name, name));
  return TAUTO_OK;
}

static tauto_status number_of(numbering *n, ProtobufCBinaryData string, int64_t *number) {
  const void *bytes = string.len ? string.data : (const void *)"";
  const int64_t *known = tauto_map_get_bytes(&n->numbers, bytes, string.len);
  *number = known ? *known : (int64_t)n->strings.count;
  if (known) return TAUTO_OK;
  tauto_bytes kept = {.data = tauto_arena_copy(n->lasting, bytes, string.len, 1), .size = string.len};
  TAUTO_NEED_MEMORY(kept.data && (known = COPY(n, number, 1)) && TAUTO_PUSH(n->strings, kept) &&
                    tauto_map_set_bytes(&n->numbers, bytes, string.len, known));
  return TAUTO_OK;
}

static tauto_status numbers_of(numbering *n, const ProtobufCBinaryData *strings, size_t count, int64_t **numbers) {
  TAUTO_NEED_MEMORY(*numbers = tauto_arena_alloc(n->lasting, count, sizeof **numbers));
  for (size_t i = 0; i < count; i++) TAUTO_TRY(number_of(n, strings[i], &(*numbers)[i]));
  return TAUTO_OK;
}

static tauto_status number_tensor(numbering *n, onnx_tensor **place) {
  onnx_tensor *tensor = COPY(n, *place, 1);
  TAUTO_NEED_MEMORY(tensor);
  TAUTO_VALID(!tensor->has_raw_data && !tensor->data_location, "the strings of \"%s\" are stored as raw data",
              tensor->name);
  *place = tensor;
  tensor->data_type = TAUTO_INT64;
  tensor->n_int64_data = tensor->n_string_data;
  tensor->n_string_data = 0;
  return numbers_of(n, tensor->string_data, tensor->n_int64_data, &tensor->int64_data);
}

/* ---- Attributes ---- */

/* An attribute that may hold strings, the name that it has with integers, and where those strings turn up. */
typedef struct {
  const char *op_type, *name, *numbered_name;
  enum { IN_INPUT, IN_OUTPUT, AS_FALLBACK } role;
} text_attribute;

static const text_attribute text_attributes[] = {
    {"Constant", "value", "value", IN_OUTPUT},
    {"LabelEncoder", "default_tensor", "default_tensor", AS_FALLBACK},
    {"LabelEncoder", "keys_strings", "keys_int64s", IN_INPUT},
    {"LabelEncoder", "keys_tensor", "keys_tensor", IN_INPUT},
    {"LabelEncoder", "values_strings", "values_int64s", IN_OUTPUT},
    {"LabelEncoder", "values_tensor", "values_tensor", IN_OUTPUT},
    {"LinearClassifier", "classlabels_strings", "classlabels_ints", IN_OUTPUT},
    {"OneHotEncoder", "cats_strings", "cats_int64s", IN_INPUT},
    {"SVMClassifier", "classlabels_strings", "classlabels_ints", IN_OUTPUT},
    {"TreeEnsembleClassifier", "classlabels_strings", "classlabels_int64s", IN_OUTPUT}};

static onnx_attribute **find_attribute(const onnx_node *node, const char *name) {
  for (size_t i = 0; i < node->n_attribute; i++)
    if (strcmp(node->attribute[i]->name, name) == 0) return &node->attribute[i];
  return NULL;
}

static void drop_attribute(onnx_node *node, const char *name) {
  onnx_attribute **place = find_attribute(node, name);
  if (place) *place = node->attribute[--node->n_attribute];
}

static bool holds_strings(const onnx_attribute *attribute) {
  return attribute->n_strings || (attribute->t && attribute->t->data_type == TAUTO_STRING);
}

static tauto_status number_attribute(numbering *n, onnx_attribute **place, const char *name) {
  onnx_attribute *attribute = COPY(n, *place, 1);
  TAUTO_NEED_MEMORY(attribute);
  *place = attribute;
  attribute->name = (char *)name; /* protobuf-c declares no string const */
  if (attribute->t) return number_tensor(n, &attribute->t);
  attribute->type = ONNX_INTS;
  attribute->n_ints = attribute->n_strings;
  attribute->n_strings = 0;
  return numbers_of(n, attribute->strings, attribute->n_ints, &attribute->ints);
}

/* A LabelEncoder that gives strings has a string for unknown keys too. There is room for one more attribute. */
static tauto_status number_default(numbering *n, onnx_node *node) {
  static unsigned char usual[] = "_Unused";
  onnx_attribute **given = find_attribute(node, "default_string"), numbered = TAUTO_ONNX__ATTRIBUTE__INIT;
  numbered.name = "default_int64";
  numbered.type = ONNX_INT;
  numbered.has_type = numbered.has_i = true;
  TAUTO_TRY(
      number_of(n, given ? (*given)->s : (ProtobufCBinaryData){.len = sizeof usual - 1, .data = usual}, &numbered.i));
  drop_attribute(node, numbered.name);
  TAUTO_NEED_MEMORY(node->attribute[node->n_attribute++] = COPY(n, &numbered, 1));
  return TAUTO_OK;
}

/* Says in `looks_up` whether the node's first input is to hold strings. */
static tauto_status number_attributes(numbering *n, onnx_node *node, bool *looks_up) {
  for (const text_attribute *row = text_attributes; row < text_attributes + TAUTO_COUNT(text_attributes); row++) {
    onnx_attribute **place = strcmp(row->op_type, node->op_type) == 0 ? find_attribute(node, row->name) : NULL;
    if (!place || !holds_strings(*place) || !node->n_output) continue;
    TAUTO_TRY(number_attribute(n, place, row->numbered_name));
    *looks_up |= row->role == IN_INPUT;
    if (row->role == IN_OUTPUT) TAUTO_TRY(mark_text(n, node->output[0]));
  }
  bool gives_strings = node->n_output && is_text(n, node->output[0]);
  return gives_strings && strcmp(node->op_type, "LabelEncoder") == 0 ? number_default(n, node) : TAUTO_OK;
}

/* ---- Nodes ---- */

static bool is_among(const char *op_type, const char *const *list) {
  while (*list && strcmp(*list, op_type) != 0) list++;
  return *list;
}

static void make_identity(onnx_node *node) {
  node->op_type = "Identity";
  node->domain = "";
  node->n_attribute = 0;
}

static tauto_status unzip(numbering *n, onnx_node *node) {
  onnx_attribute **strings = find_attribute(node, "classlabels_strings");
  onnx_attribute **ints = find_attribute(node, "classlabels_int64s");
  tauto_labelled_scores *scores = tauto_arena_alloc(&n->scope->scratch, 1, sizeof *scores);
  TAUTO_NEED_MEMORY(scores && tauto_map_set(&n->scores, node->output[0], scores));
  make_identity(node);
  scores->labels_are_strings = strings && (*strings)->n_strings;
  if (strings && scores->labels_are_strings)
    return numbers_of(n, (*strings)->strings, scores->count = (*strings)->n_strings, &scores->labels);
  TAUTO_VALID(ints && (*ints)->n_ints, "ZipMap has no labels");
  TAUTO_NEED_MEMORY(scores->labels =
                        tauto_arena_copy(n->lasting, (*ints)->ints, scores->count = (*ints)->n_ints, sizeof(int64_t)));
  return TAUTO_OK;
}

/* For a node that reads strings, and has none in its attributes to look them up in. */
static tauto_status pass_texts_on(numbering *n, onnx_node *node) {
  static const char *const moving[] = {"ArrayFeatureExtractor",
                                       "Concat",
                                       "Flatten",
                                       "Gather",
                                       "Identity",
                                       "Reshape",
                                       "Slice",
                                       "Split",
                                       "Squeeze",
                                       "Transpose",
                                       "Unsqueeze",
                                       "Where",
                                       NULL};
  static const char *const comparing[] = {"Equal", "Shape", "Size", NULL};
  onnx_attribute **to = strcmp(node->op_type, "Cast") == 0 ? find_attribute(node, "to") : NULL;
  if (to && (*to)->i == TAUTO_STRING) make_identity(node);
  if (is_among(node->op_type, comparing)) return TAUTO_OK;
  TAUTO_REQUIRE(is_among(node->op_type, moving), TAUTO_UNSUPPORTED, "%s of strings is not supported", node->op_type);
  for (size_t i = 0; i < node->n_output; i++) TAUTO_TRY(mark_text(n, node->output[i]));
  return TAUTO_OK;
}

static tauto_status number_node(numbering *n, onnx_node *node) {
  bool is_known = tauto_onnx_is_standard(node->domain) || strcmp(node->domain, "ai.onnx.ml") == 0;
  bool is_unary = is_known && node->n_input == 1 && node->n_output == 1, reads_texts = false, looks_up = false;
  for (size_t i = 0; i < node->n_input; i++) reads_texts |= is_text(n, node->input[i]);
  if (!is_known)
    return reads_texts ? tauto_fail(TAUTO_UNSUPPORTED, "%s of strings is not supported", node->op_type) : TAUTO_OK;
  if (is_unary && !reads_texts && strcmp(node->op_type, "ZipMap") == 0) return unzip(n, node);
  const void *scores =
      is_unary && strcmp(node->op_type, "Identity") == 0 ? tauto_map_get(&n->scores, node->input[0]) : NULL;
  TAUTO_NEED_MEMORY(!scores || tauto_map_set(&n->scores, node->output[0], scores));
  TAUTO_TRY(number_attributes(n, node, &looks_up));
  TAUTO_REQUIRE(reads_texts || !looks_up, TAUTO_UNSUPPORTED, "%s of computed strings is not supported", node->op_type);
  return reads_texts && !looks_up ? pass_texts_on(n, node) : TAUTO_OK;
}

static tauto_status copy_node(numbering *n, onnx_node **place) {
  onnx_node *node = COPY(n, *place, 1);
  onnx_attribute **attributes = tauto_arena_alloc(&n->scope->scratch, (*place)->n_attribute + 1, sizeof(void *));
  TAUTO_NEED_MEMORY(node && attributes);
  for (size_t i = 0; i < node->n_attribute; i++) attributes[i] = node->attribute[i];
  node->attribute = attributes;
  *place = node;
  return TAUTO_OK;
}

/* Going backwards, `defined_later` has the outputs of this node and of all after it. */
static tauto_status check_readers(numbering *n, const onnx_node *node, tauto_map *defined_later,
                                  tauto_onnx_names *captures) {
  for (size_t i = 0; i < node->n_output; i++) TAUTO_NEED_MEMORY(tauto_map_set(defined_later, node->output[i], node));
  for (size_t i = 0; i < node->n_input; i++) {
    bool is_map = tauto_map_get(&n->scores, node->input[i]);
    TAUTO_REQUIRE(!is_map || strcmp(node->op_type, "Identity") == 0, TAUTO_UNSUPPORTED, "%s of maps is not supported",
                  node->op_type);
    TAUTO_REQUIRE(!(is_map || is_text(n, node->input[i])) || !tauto_map_get(defined_later, node->input[i]),
                  TAUTO_UNSUPPORTED, "nodes of strings or maps that are out of order are not supported");
  }
  captures->count = 0;
  TAUTO_TRY(tauto_onnx_list_captures(node, captures));
  for (size_t i = 0; i < captures->count; i++)
    TAUTO_REQUIRE(!is_text(n, captures->items[i]) && !tauto_map_get(&n->scores, captures->items[i]), TAUTO_UNSUPPORTED,
                  "strings and maps within a subgraph are not supported");
  return TAUTO_OK;
}

static tauto_status number_nodes(numbering *n, onnx_graph *graph) {
  tauto_refusals *refusals = &n->scope->file->refusals;
  TAUTO_NEED_MEMORY(graph->node = COPY_POINTERS(n, graph->node, graph->n_node));
  for (size_t i = 0; i < graph->n_node; i++) {
    TAUTO_TRY(copy_node(n, &graph->node[i]));
    TAUTO_TRY(
        tauto_refusals_note(refusals, number_node(n, graph->node[i]), "node", tauto_onnx_node_name(graph->node[i])));
  }
  tauto_map defined_later = {0};
  tauto_onnx_names captures = {0};
  tauto_status status = TAUTO_OK;
  for (size_t i = graph->n_node; (n->texts.count || n->scores.count) && status == TAUTO_OK && i-- > 0;)
    status = tauto_refusals_note(refusals, check_readers(n, graph->node[i], &defined_later, &captures), "node",
                                 tauto_onnx_node_name(graph->node[i]));
  tauto_map_free(&defined_later);
  tauto_free(captures.items);
  return status;
}

/* ---- Ports ---- */

static bool declares_strings(const onnx_port *port) {
  return port->type && port->type->tensor_type && port->type->tensor_type->elem_type == TAUTO_STRING;
}

/* The result of a ZipMap is left without a declared type. */
static tauto_status retype(numbering *n, onnx_port **place) {
  bool is_map = tauto_map_get(&n->scores, (*place)->name);
  if (!is_map && !declares_strings(*place)) return TAUTO_OK;
  onnx_port *port = COPY(n, *place, 1);
  TAUTO_NEED_MEMORY(port);
  *place = port;
  if (is_map) {
    port->type = NULL;
    return TAUTO_OK;
  }
  TAUTO_NEED_MEMORY((port->type = COPY(n, port->type, 1)) &&
                    (port->type->tensor_type = COPY(n, port->type->tensor_type, 1)));
  port->type->tensor_type->elem_type = TAUTO_INT64;
  return TAUTO_OK;
}

static tauto_status retype_all(numbering *n, onnx_port ***ports, size_t count) {
  TAUTO_NEED_MEMORY(*ports = COPY_POINTERS(n, *ports, count));
  for (size_t i = 0; i < count; i++) TAUTO_TRY(retype(n, &(*ports)[i]));
  return TAUTO_OK;
}

static tauto_status describe(numbering *n, const onnx_graph *graph) {
  tauto_numbered_texts *texts = tauto_arena_alloc(n->lasting, 1, sizeof *texts);
  TAUTO_NEED_MEMORY(texts && (texts->outputs = tauto_arena_alloc(n->lasting, graph->n_output, sizeof *texts->outputs)));
  TAUTO_NEED_MEMORY(texts->strings =
                        tauto_arena_copy(n->lasting, n->strings.items, n->strings.count, sizeof(tauto_bytes)));
  texts->string_count = n->strings.count;
  for (size_t i = 0; i < graph->n_output; i++) {
    const onnx_port *port = graph->output[i];
    const tauto_labelled_scores *scores = tauto_map_get(&n->scores, port->name);
    if (scores) texts->outputs[i] = *scores;
    TAUTO_REQUIRE(is_text(n, port->name) == declares_strings(port) || n->scope->file->refusals.causes.count,
                  TAUTO_UNSUPPORTED, "output \"%s\" must be declared as strings, and come from a list of them",
                  port->name);
  }
  n->scope->file->origin->texts = texts;
  return TAUTO_OK;
}

static tauto_status number_graph(numbering *n, onnx_graph *graph) {
  TAUTO_NEED_MEMORY(graph && (graph->initializer = COPY_POINTERS(n, graph->initializer, graph->n_initializer)));
  for (size_t i = 0; i < graph->n_input; i++)
    if (declares_strings(graph->input[i])) TAUTO_TRY(mark_text(n, graph->input[i]->name));
  for (size_t i = 0; i < graph->n_initializer; i++) {
    if (graph->initializer[i]->data_type != TAUTO_STRING) continue;
    TAUTO_TRY(mark_text(n, graph->initializer[i]->name));
    TAUTO_TRY(number_tensor(n, &graph->initializer[i]));
  }
  TAUTO_TRY(number_nodes(n, graph));
  if (!n->texts.count && !n->scores.count) return TAUTO_OK;
  TAUTO_TRY(describe(n, graph));
  TAUTO_TRY(retype_all(n, &graph->input, graph->n_input));
  TAUTO_TRY(retype_all(n, &graph->output, graph->n_output));
  TAUTO_TRY(retype_all(n, &graph->value_info, graph->n_value_info));
  n->scope->proto = graph;
  return TAUTO_OK;
}

tauto_status tauto_onnx_number_texts(tauto_onnx_scope *scope) {
  numbering n = {.scope = scope, .lasting = &scope->graph->arena};
  tauto_status status = number_graph(&n, COPY(&n, scope->proto, 1));
  tauto_free(n.strings.items);
  tauto_map_free(&n.numbers);
  tauto_map_free(&n.texts);
  tauto_map_free(&n.scores);
  return status;
}
