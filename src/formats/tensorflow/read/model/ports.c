#include "formats/tensorflow/read/model/ports.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/suggestion.h"
#include "formats/tensorflow/read/core/declared_types.h"
#include "formats/tensorflow/read/core/evaluate.h"
#include "formats/tensorflow/read/core/faults.h"
#include "formats/tensorflow/read/core/index.h"
#include "formats/tensorflow/read/core/regions.h"
#include "formats/tensorflow/read/model/feeds.h"
#include "formats/tensorflow/read/model/restore.h"
#include "formats/tensorflow/read/model/state.h"
#include "formats/tensorflow/read/operators/assignments.h"
#include "passes/simplify/simplify.h"

enum { MOST_LISTED = 20, LONGEST_ADVICE = 2000 };

typedef struct {
  const char *name;
  tf_edge edge;
  const TautoPb__Port *declared;
  bool holds; /* of an output: nothing that it needs is refused */
} chosen_port;

typedef struct {
  TAUTO_LIST(chosen_port) all;
  tauto_map by_name;
  bool found; /* nobody chose them */
} chosen_ports;

typedef struct {
  tf_reader *r;
  tf_body *body;
  const TautoPb__Signature *signature;
  const tauto_read_options *options;
  chosen_ports inputs, outputs;
  tauto_refusals refusals;
} graph_reading;

/* ---- Choosing ---- */

static tauto_status add_port(graph_reading *j, chosen_ports *list, chosen_port p) {
  if (!p.name) p.name = tauto_arena_format(&j->r->arena, "%s:%" PRId64, p.edge.from->name, p.edge.output);
  TAUTO_NEED_MEMORY(p.name);
  TAUTO_REQUIRE(!tauto_map_get(&list->by_name, p.name), TAUTO_BAD_ARGUMENT, "\"%s\" is listed twice", p.name);
  TAUTO_NEED_MEMORY(tauto_map_set(&list->by_name, p.name, p.name) && TAUTO_PUSH(list->all, p));
  return TAUTO_OK;
}

static tauto_status add_declared(graph_reading *j, chosen_ports *list, const TautoPb__PortEntry *entry) {
  const char *tensor = entry->value ? entry->value->name : NULL;
  TAUTO_REQUIRE(tensor, TAUTO_UNSUPPORTED, "\"%s\" is a sparse or ragged tensor, which is not supported", entry->key);
  tf_edge edge = tauto_tf_edge_named(j->r, j->body, tensor);
  TAUTO_VALID(edge.from, "the signature's \"%s\" is the tensor \"%s\", which does not exist", entry->key, tensor);
  return add_port(j, list, (chosen_port){.name = entry->key, .edge = edge, .declared = entry->value});
}

static bool is_placeholder(const tf_vertex *v) {
  return tauto_tf_is(v, "Placeholder") || tauto_tf_is(v, "PlaceholderV2");
}

/* As in "save/restore_all" or "gradients_1/add_grad/Reshape". */
static bool in_scope(const char *name, const char *scope) {
  size_t length = strlen(scope);
  return strncmp(name, scope, length) == 0 && name[length + strspn(name + length, "_0123456789")] == '/';
}

static bool holds_state(const char *op) {
  return strstr(op, "Variable") || strcmp(op, "VarHandleOp") == 0 || strcmp(op, "Const") == 0;
}

/* Whether a node that nothing reads was meant as a result, as opposed to a leftover or a part of saving or training. */
static bool looks_like_output(const tf_vertex *v) {
  static const char *const kinds[] = {"Placeholder", "NoOp",    "Assert",  "Save",      "Restore",
                                      "Summary",     "Initial", "PrintV2", "Queue",     "Iterator",
                                      "Dataset",     "Switch",  "Close",   "HashTable", "Import"};
  static const char *const scopes[] = {"save", "gradients", "training", "report_uninitialized_variables",
                                       "report_uninitialized_resources"};
  if (v->is_read || v->is_fed || v->region || tauto_tf_changes_variable(v->op)) return false;
  for (size_t i = 0; i < TAUTO_COUNT(kinds); i++)
    if (strstr(v->op, kinds[i])) return false;
  for (size_t i = 0; i < TAUTO_COUNT(scopes); i++)
    if (in_scope(v->name, scopes[i])) return false;
  const tf_vertex *source = tauto_tf_source_of((tf_edge){.from = (tf_vertex *)v, .output = 0}).from;
  return source->is_fed || !(holds_state(source->op) || tauto_tf_is(source, "Switch"));
}

static tauto_status refuse_name(const graph_reading *j, const chosen_ports *list, const char *name) {
  bool inputs = list == &j->inputs;
  tauto_suggestion suggestion = {.given = name};
  for (size_t i = 0; i < j->body->count; i++) tauto_suggestion_offer(&suggestion, j->body->vertices[i].name);
  tauto_error_set("the graph has no tensor named \"%s\"", name);
  tauto_suggestion_add_to_error(&suggestion);
  for (size_t i = 0, listed = 0; i < j->body->count && listed < MOST_LISTED; i++) {
    const tf_vertex *v = &j->body->vertices[i];
    if (inputs ? !strstr(v->op, "Placeholder") : !looks_like_output(v)) continue;
    tauto_error_add_line("%s \"%s:0\"", inputs ? "it has the placeholder" : "nothing reads", v->name);
    listed++;
  }
  return TAUTO_BAD_ARGUMENT;
}

static tauto_status add_named(graph_reading *j, chosen_ports *list, const char *name,
                              TautoPb__PortEntry *const *declared, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strcmp(declared[i]->key, name) == 0) return add_declared(j, list, declared[i]);
  tf_edge edge = tauto_tf_edge_named(j->r, j->body, name);
  return edge.from ? add_port(j, list, (chosen_port){.name = NULL, .edge = edge}) : refuse_name(j, list, name);
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const chosen_port *)a)->name, ((const chosen_port *)b)->name);
}

static tauto_status choose(graph_reading *j, chosen_ports *list, const char *names, TautoPb__PortEntry *const *declared,
                           size_t count) {
  if (!names) {
    for (size_t i = 0; i < count; i++) TAUTO_TRY(add_declared(j, list, declared[i]));
    if (list->all.count) qsort(list->all.items, list->all.count, sizeof(chosen_port), by_name);
    return TAUTO_OK;
  }
  tauto_words words;
  TAUTO_TRY(tauto_split_at_commas(&j->r->arena, names, &words));
  for (size_t i = 0; i < words.count; i++) TAUTO_TRY(add_named(j, list, words.items[i], declared, count));
  return TAUTO_OK;
}

/* ---- Inputs ---- */

static const tauto_shape *shape_given(const graph_reading *j, const chosen_port *p) {
  for (size_t i = 0; j->options->shapes && i < j->options->shape_count; i++) {
    const tauto_shape *shape = &j->options->shapes[i];
    bool valid = shape->rank >= 0 && shape->rank <= TAUTO_MAX_RANK && (shape->dims || !shape->rank);
    if (valid && (shape->name ? strcmp(shape->name, p->name) == 0 : j->inputs.all.count == 1)) return shape;
  }
  return NULL;
}

static tauto_status feed(graph_reading *j, const chosen_port *p) {
  tf_reader *r = j->r;
  TAUTO_REQUIRE(!tauto_map_get_bytes(&r->feeds, &p->edge, sizeof p->edge), TAUTO_BAD_ARGUMENT,
                "\"%s\" is the same tensor as another input", p->name);
  tf_value *value = tauto_tf_alloc(r, 1, sizeof *value);
  TAUTO_NEED_MEMORY(value && tauto_map_set_bytes(&r->feeds, &p->edge, sizeof p->edge, value));
  tauto_type type = {0};
  tauto_status status = tauto_tf_feed_type(r, p->edge, p->declared, shape_given(j, p), &type);
  if (status == TAUTO_OK)
    TAUTO_NEED_MEMORY(value->tensor = tauto_graph_add_input(r->graph, p->name, &type));
  else
    value->fault = tauto_tf_fault(r, status, p->name);
  return j->inputs.found ? TAUTO_OK : tauto_tf_report_fault(value->fault, &j->refusals);
}

/* Whether the operator takes its outputs from a dataset or a queue. */
static bool is_pipeline(const char *op) { return strstr(op, "QueueDequeue") || strcmp(op, "IteratorGetNext") == 0; }

/* The placeholders, and whatever comes out of an input pipeline. */
static tauto_status add_sources(graph_reading *j, tf_vertex *v) {
  const TautoPb__List *batch = tauto_tf_attr_of(v, strstr(v->op, "Queue") ? "component_types" : "output_types")->list;
  size_t count = is_pipeline(v->op) && batch ? batch->n_type : is_placeholder(v);
  for (size_t i = 0; !v->is_fed && i < count; i++)
    TAUTO_TRY(add_port(j, &j->inputs, (chosen_port){.name = NULL, .edge = {.from = v, .output = (int64_t)i}}));
  v->is_fed |= count > 0;
  return TAUTO_OK;
}

static tauto_status find_inputs(graph_reading *j) {
  chosen_ports *list = &j->inputs;
  const TautoPb__Signature *signature = j->signature;
  list->found = !j->options->inputs && (!signature || j->options->outputs);
  TAUTO_TRY(
      choose(j, list, j->options->inputs, signature ? signature->inputs : NULL, signature ? signature->n_inputs : 0));
  for (size_t i = 0; i < list->all.count; i++) list->all.items[i].edge.from->is_fed = true;
  for (size_t i = 0; list->found && i < j->body->count; i++) TAUTO_TRY(add_sources(j, &j->body->vertices[i]));
  return TAUTO_OK;
}

/* Whether a condition or a dropout takes the value, or an element-wise function of it, for a single number. */
static bool serves_as_scalar(const tauto_value *value, int depth) {
  TAUTO_EACH_USE(use, value) {
    const tauto_op *op = use->node->op;
    if (op == &tauto_op_reshape && tauto_use_position(use) == 0 && use->node->out[0]->type.rank == 0) return true;
    if (op && op->traits & TAUTO_OP_ELEMENTWISE && depth > 0 && serves_as_scalar(use->node->out[0], depth - 1))
      return true;
  }
  return false;
}

/* Graphs of TensorFlow 1 seldom give a shape to a placeholder such as keep_prob or is_training. */
static void find_scalar_inputs(const tauto_graph *graph) {
  enum { DEEPEST = 3 };
  for (size_t i = 0; i < graph->inputs.count; i++) {
    tauto_value *input = graph->inputs.items[i];
    if (input->type.rank < 0 && serves_as_scalar(input, DEEPEST)) input->type.rank = 0;
  }
}

static void drop_needless_inputs(graph_reading *j) {
  tauto_graph *graph = j->r->graph;
  graph->inputs.count = 0;
  for (size_t i = 0; i < j->inputs.all.count; i++) {
    const tf_value *fed = tauto_map_get_bytes(&j->r->feeds, &j->inputs.all.items[i].edge, sizeof(tf_edge));
    if (fed->tensor && fed->is_needed) graph->inputs.items[graph->inputs.count++] = fed->tensor;
  }
}

/* ---- Outputs ---- */

static tauto_status find_outputs(graph_reading *j, const tf_scope *scope) {
  chosen_ports *list = &j->outputs;
  const TautoPb__Signature *signature = j->signature;
  list->found = !j->options->outputs && !signature;
  TAUTO_TRY(choose(j, list, j->options->outputs, signature ? signature->outputs : NULL,
                   signature ? signature->n_outputs : 0));
  for (size_t i = 0; list->found && i < j->body->count; i++) {
    tf_edge edge = {.from = &j->body->vertices[i], .output = 0};
    if (!looks_like_output(edge.from)) continue;
    tauto_tf_evaluate(j->r, scope, edge);
    do {
      TAUTO_TRY(add_port(j, list, (chosen_port){.name = NULL, .edge = edge}));
      edge.output++;
    } while (!strstr(edge.from->op, "BatchNorm") && tauto_tf_evaluate(j->r, scope, edge).tensor);
  }
  TAUTO_REQUIRE(list->all.count, TAUTO_BAD_ARGUMENT, "the graph has no evident output; name one with --outputs");
  return TAUTO_OK;
}

/* Gives NULL once the reading has ended. */
static const tf_value *evaluate_outputs(graph_reading *j, const tf_scope *scope) {
  tf_reader *r = j->r;
  tf_value *values = tauto_tf_alloc(r, j->outputs.all.count, sizeof *values);
  while (values && scope) {
    for (size_t i = 0; i < j->outputs.all.count; i++) {
      const chosen_port *p = &j->outputs.all.items[i];
      values[i] = tauto_tf_load(&(tf_step){.b = {.name = p->name}, .r = r}, tauto_tf_evaluate(r, scope, p->edge));
    }
    scope = tauto_tf_finds_new_states(r) ? tauto_tf_top_scope(r) : NULL;
  }
  return r->status == TAUTO_OK ? values : NULL;
}

static tauto_status read_outputs(graph_reading *j, const tf_scope *scope) {
  tf_reader *r = j->r;
  size_t count = j->outputs.all.count;
  const tf_value *evaluated = evaluate_outputs(j, scope);
  if (!evaluated) return r->status;
  tauto_value **values = tauto_tf_alloc(r, count, sizeof(tauto_value *));
  const char **names = tauto_tf_alloc(r, count, sizeof *names);
  TAUTO_NEED_MEMORY(values && names);
  for (size_t i = 0; i < count; i++) {
    chosen_port *p = &j->outputs.all.items[i];
    tf_value value = evaluated[i];
    if (value.list || (value.tensor && !tauto_dtype_in(value.tensor->type.dtype, TAUTO_COMPUTABLE)))
      value =
          (tf_value){.fault = tauto_tf_fault(
                         r, tauto_fail(TAUTO_UNSUPPORTED, "a list or complex tensor cannot be an output"), p->name)};
    TAUTO_TRY(r->status);
    TAUTO_TRY(tauto_tf_report_fault(value.fault, &j->refusals));
    p->holds = !value.fault;
    values[i] = value.tensor;
    names[i] = p->name;
  }
  TAUTO_TRY(tauto_tf_review_writes(r, values, count, &j->refusals));
  TAUTO_TRY(tauto_tf_finish_states(r, values, count, &j->refusals));
  if (j->refusals.causes.count) return TAUTO_OK;
  TAUTO_TRY(tauto_graph_set_outputs(r->graph, values, names, (int)count));
  if (j->inputs.found) drop_needless_inputs(j);
  TAUTO_TRY(tauto_graph_attach_state(r->graph, &r->kept));
  tauto_graph_prune_all(r->graph);
  /* A run would fail on stacking items that differ in shape, so that must go where only the packed ones are read. */
  if (r->packs_items)
    TAUTO_TRY(
        tauto_apply_rules(r->graph, "trim loops", (const tauto_rule *const[]){tauto_flow_rules, NULL}, true, NULL));
  find_scalar_inputs(r->graph);
  return TAUTO_OK;
}

static tauto_status read_between_ports(graph_reading *j, const TautoPb__MetaGraph *meta, const tf_scope *scope) {
  TAUTO_TRY(find_inputs(j));
  TAUTO_TRY(tauto_tf_find_regions(j->r, j->body));
  tauto_tf_restore(j->r, j->body, meta);
  tauto_tf_guess_ranks(j->body);
  for (size_t i = 0; i < j->inputs.all.count; i++) TAUTO_TRY(feed(j, &j->inputs.all.items[i]));
  TAUTO_TRY(j->r->status);
  TAUTO_TRY(find_outputs(j, scope));
  return read_outputs(j, scope);
}

static void advise(const graph_reading *j) {
  const tauto_graph *graph = j->r->graph;
  for (size_t i = 0; i < graph->inputs.count; i++)
    if (graph->inputs.items[i]->type.rank < 0 && graph->inputs.items[i]->type.dtype != TAUTO_BOOL)
      tauto_error_add_line("the rank of \"%s\" is unknown; it may help to give it, as in --shape %s=?,?,?,3",
                           graph->inputs.items[i]->name, graph->inputs.items[i]->name);
  tauto_text good = {0};
  size_t count = 0;
  for (size_t i = 0; i < j->outputs.all.count; i++)
    if (j->outputs.all.items[i].holds) tauto_text_add(&good, "%s%s", count++ ? "," : "", j->outputs.all.items[i].name);
  if (count && count < j->outputs.all.count && good.length < LONGEST_ADVICE)
    tauto_error_add_line("some outputs need none of that: --outputs %s", tauto_text_chars(&good));
  tauto_text_free(&good);
  if (j->outputs.found)
    tauto_error_add_line("every tensor that nothing reads was taken as an output; choose with --inputs and --outputs");
}

tauto_status tauto_tf_read_graph(tf_reader *r, const TautoPb__Graph *graph, const TautoPb__MetaGraph *meta,
                                 const TautoPb__Signature *signature, const tauto_read_options *options) {
  graph_reading j = {.r = r, .body = NULL, .signature = signature, .options = options};
  r->producer = graph->versions ? graph->versions->producer : 0;
  TAUTO_TRY(tauto_tf_index_graph(r, graph, &j.body));
  tauto_status status = read_between_ports(&j, meta, &(tf_scope){.graph = r->graph, .prefix = ""});
  status = tauto_refusals_finish(&j.refusals, status);
  if (status == TAUTO_UNSUPPORTED) advise(&j);
  tauto_free(j.inputs.all.items);
  tauto_free(j.outputs.all.items);
  tauto_map_free(&j.inputs.by_name);
  tauto_map_free(&j.outputs.by_name);
  return status;
}
