#include "report/model.h"

#include <math.h>

#include "ops/catalog/quantized.h"
#include "ops/core/foreign.h"
#include "ops/core/print.h"
#include "passes/simplify/simplify.h"
#include "report/flops.h"
#include "report/report.h"
#include "report/state.h"

typedef struct {
  size_t node; /* the producer's number, from 1 */
  int output;
  bool counted;
} value_note;

typedef struct {
  tauto_report report;
  value_note *notes; /* by value */
  const tauto_flop_count *count;
  double parameters, flops;
  size_t uncounted; /* nodes whose FLOPs are not known */
} survey;

/* Nine digits tell any two float32 numbers apart. */
static void put_scale(tauto_report *report, json_object *row, struct tauto_port_scale own) {
  char digits[32];
  snprintf(digits, sizeof digits, "%.9g", (double)own.scale);
  tauto_put(report, row, "scale", json_object_new_double_s(own.scale, digits));
  tauto_put(report, row, "zero_point", json_object_new_int64(own.zero));
}

static void put_ports(tauto_report *report, const char *key, const tauto_port *ports, size_t count,
                      tauto_port_scales scales) {
  json_object *list = tauto_put(report, report->root, key, json_object_new_array());
  for (const tauto_port *port = ports; port < ports + count; port++) {
    json_object *row = tauto_put(report, list, NULL, json_object_new_object());
    tauto_put_text(report, row, "name", port->name);
    tauto_put_text(report, row, "type", tauto_port_show(port).chars);
    tauto_put_text(report, row, "dtype", tauto_dtype_name(port->dtype));
    size_t at = (size_t)(port - ports);
    if (at < scales.count && scales.items[at].scale != 0) put_scale(report, row, scales.items[at]);
    if (port->rank < 0) tauto_put_text(report, row, "shape", NULL);
    json_object *shape = port->rank < 0 ? NULL : tauto_put(report, row, "shape", json_object_new_array());
    for (int axis = 0; axis < port->rank; axis++) {
      if (port->dims[axis] >= 0)
        tauto_put(report, shape, NULL, json_object_new_int64(port->dims[axis]));
      else
        tauto_put_text(report, shape, NULL, port->dim_names[axis]);
    }
  }
}

/* A node's number, an input's name, a short constant's values or a long one's shape. */
static void print_operand(tauto_text *text, const survey *s, const tauto_value *value) {
  tauto_ints ints;
  double scalar;
  if (!value) {
    tauto_text_add(text, "-");
  } else if (value->producer) {
    tauto_text_add(text, "#%zu", s->notes[value->id].node);
    if (value->producer->out_count > 1) tauto_text_add(text, ".%d", s->notes[value->id].output);
  } else if (!value->constant) {
    tauto_text_add(text, "%s", value->name ? value->name : "");
  } else if (value->constant->rank == 0 && tauto_scalar_of(value, &scalar)) {
    tauto_text_add(text, "%g", scalar);
  } else if (value->constant->rank == 1 && tauto_ints_of(value, &ints)) {
    tauto_text_add(text, "=");
    tauto_dims_print(text, ints.at, (int)ints.count);
  } else {
    tauto_dims_print(text, value->constant->dims, value->constant->rank);
  }
}

static bool is_quantized_weight(const tauto_node *node, int position) {
  return node->op->products && position != TAUTO_PRODUCT_SCALES;
}

/* Parameters are arrays of floats that do not just decide a shape, and the weights of a quantised layer. A shared one
 * counts for its first reader. */
static double count_parameters(survey *s, const tauto_node *node) {
  double count = 0;
  for (int i = 0; i < node->in_count; i++) {
    const tauto_tensor *constant = node->in[i] ? node->in[i]->constant : NULL;
    bool weighs = node->op->traits & TAUTO_OP_QUANTIZED ? is_quantized_weight(node, i) : tauto_is_float(node->in[i]);
    if (!constant || constant->rank == 0 || !weighs || tauto_mask_has(node->op->shape_inputs, i) ||
        s->notes[node->in[i]->id].counted)
      continue;
    s->notes[node->in[i]->id].counted = true;
    count += (double)constant->count;
  }
  return count;
}

static void put_node(survey *s, json_object *row, const tauto_node *node, size_t number) {
  tauto_report *report = &s->report;
  tauto_text text = {0};
  tauto_put_number(report, row, "number", (double)number);
  tauto_put_text(report, row, "name", node->source);
  tauto_put_text(report, row, "op", node->op->name);
  json_object *inputs = tauto_put(report, row, "inputs", json_object_new_array());
  for (int i = 0; i < node->in_count; i++) {
    print_operand(&text, s, node->in[i]);
    tauto_put_built(report, inputs, NULL, &text);
  }
  json_object *outputs = tauto_put(report, row, "outputs", json_object_new_array());
  for (int i = 0; i < node->out_count; i++) {
    s->notes[node->out[i]->id] = (value_note){.node = number, .output = i};
    tauto_put_text(report, outputs, NULL, tauto_type_show(&node->out[i]->type).chars);
  }
  double parameters = count_parameters(s, node), flops = tauto_flops_of(s->count, node);
  tauto_put_number(report, row, "parameters", parameters);
  tauto_put_number(report, row, "flops", flops);
  s->parameters += parameters;
  s->flops += isnan(flops) ? 0 : flops;
  s->uncounted += isnan(flops) != 0;
  const tauto_foreign *foreign = tauto_foreign_of(node);
  if (foreign && foreign->refusal) {
    tauto_put_text(report, row, "unsupported", foreign->refusal);
    tauto_text_add(&text, "UNSUPPORTED");
  }
  tauto_node_print_attrs(&text, node, false);
  tauto_put_built(report, row, "attributes", &text);
}

static void print_lines(tauto_text *text, json_object *root, const char *key, const char *prefix) {
  json_object *lines = json_object_object_get(root, key);
  for (size_t i = 0; lines && i < json_object_array_length(lines); i++) {
    tauto_text_add(text, "%s", prefix);
    tauto_text_add_escaped(text, json_object_get_string(json_object_array_get_idx(lines, i)), TAUTO_ESCAPE_CONTROLS);
    tauto_text_add(text, "\n");
  }
}

static void print_scales(tauto_text *text, json_object *root, const char *key) {
  json_object *ports = json_object_object_get(root, key);
  for (size_t i = 0; i < json_object_array_length(ports); i++) {
    json_object *port = json_object_array_get_idx(ports, i);
    if (json_object_object_get(port, "scale"))
      tauto_print_fields(text, port,
                         "\"{name}\" is quantised, with the scale {scale} and the zero point {zero_point}\n");
  }
}

static void print_flops(tauto_text *text, json_object *root) {
  if (json_object_object_get(root, "flops"))
    tauto_print_fields(text, root, "FLOPs: {flops:rounded}");
  else if (json_object_object_get(root, "least_flops"))
    tauto_print_fields(text, root, "FLOPs: at least {least_flops:rounded}");
  else
    tauto_text_add(text, "FLOPs: they depend on the inputs' dynamic sizes; give those with --shape");
  if (json_object_object_get(root, "flops_for_batch")) tauto_text_add(text, " for a batch of 1");
  if (json_object_object_get(root, "least_flops"))
    tauto_text_add(text, ", without the nodes that are unsupported or whose work depends on the data");
  tauto_text_add(text, "\n");
}

static void print_model(tauto_text *text, json_object *root) {
  static const tauto_column inputs[] = {{"input", "name"}, {"type", "type"}};
  static const tauto_column outputs[] = {{"output", "name"}, {"type", "type"}, {"from", "from"}};
  static const tauto_column nodes[] = {{"#", "number", TAUTO_SHOW_COUNT},
                                       {"node", "name"},
                                       {"operator", "op"},
                                       {"reads", "inputs"},
                                       {"gives", "outputs"},
                                       {"parameters", "parameters", TAUTO_SHOW_COUNT},
                                       {"FLOPs", "flops", TAUTO_SHOW_ROUNDED},
                                       {"attributes", "attributes"}};
  static const tauto_column lambdas[] = {{"Lambda layer", "layer"}, {"read as", "expression"}};
  bool has_opset = json_object_object_get(root, "opset");
  tauto_print_fields(text, root, has_opset ? "{description}, opset {opset}\n\n" : "{description}\n\n");
  tauto_print_table(text, root, "inputs", inputs, TAUTO_COUNT(inputs));
  print_scales(text, root, "inputs");
  tauto_text_add(text, "\n");
  tauto_print_table(text, root, "outputs", outputs, TAUTO_COUNT(outputs));
  print_scales(text, root, "outputs");
  tauto_text_add(text, "\n");
  tauto_print_state(text, root);
  if (json_object_object_get(root, "state")) tauto_text_add(text, "\n");
  tauto_print_table(text, root, "nodes", nodes, TAUTO_COUNT(nodes));
  if (json_object_object_get(root, "lambdas")) {
    tauto_text_add(text, "\n");
    tauto_print_table(text, root, "lambdas", lambdas, TAUTO_COUNT(lambdas));
  }
  tauto_print_fields(text, root, "\nparameters: {parameters:count}\n");
  print_flops(text, root);
  print_lines(text, root, "notes", "note: ");
  if (json_object_object_get(root, "refusal")) tauto_text_add(text, "\n");
  print_lines(text, root, "refusal", "");
}

/* The reader's notes, and the lines of the message with which a model is refused. */
static void put_remarks(tauto_report *report, const tauto_model *model) {
  json_object *notes = model->origin.notes ? tauto_put(report, report->root, "notes", json_object_new_array()) : NULL;
  for (const tauto_note *note = model->origin.notes; note; note = note->next)
    tauto_put_text(report, notes, NULL, note->text);
  json_object *lines = model->refusal ? tauto_put(report, report->root, "refusal", json_object_new_array()) : NULL;
  for (const char *line = model->refusal; line && *line;) {
    size_t length = strcspn(line, "\n");
    tauto_put(report, lines, NULL, json_object_new_string_len(line, (int)length));
    line += length + (line[length] == '\n');
  }
}

static void put_graph(survey *s, const tauto_graph *graph, size_t output_count) {
  tauto_report *report = &s->report;
  json_object *nodes = tauto_put(report, report->root, "nodes", json_object_new_array());
  size_t number = 0;
  bool dynamic = false;
  TAUTO_EACH_NODE(node, graph) {
    put_node(s, tauto_put(report, nodes, NULL, json_object_new_object()), node, ++number);
    dynamic = dynamic || !tauto_type_is_fixed(&node->out[0]->type);
  }
  for (size_t i = 0; i < output_count && !report->failed; i++) {
    tauto_text from = {0};
    print_operand(&from, s, graph->results->in[i]);
    tauto_put_built(report, json_object_array_get_idx(json_object_object_get(report->root, "outputs"), i), "from",
                    &from);
  }
  tauto_put_number(report, report->root, "parameters", s->parameters);
  tauto_put(report, report->root, "dynamic", json_object_new_boolean(dynamic));
}

/* A model that is refused may lack some of its nodes. */
static void put_flops(survey *s, const tauto_model *model) {
  tauto_report *report = &s->report;
  bool is_whole = !s->uncounted && !model->refusal;
  tauto_put_number(report, report->root, "flops", is_whole ? s->flops : NAN);
  if (!is_whole && !s->count->has_other_sizes) tauto_put_number(report, report->root, "least_flops", s->flops);
  if (s->count->for_one_sample) tauto_put_number(report, report->root, "flops_for_batch", 1);
}

static void put_lambdas(tauto_report *report, const tauto_lambda *lambda) {
  json_object *rows = lambda ? tauto_put(report, report->root, "lambdas", json_object_new_array()) : NULL;
  for (; lambda; lambda = lambda->next) {
    json_object *row = tauto_put(report, rows, NULL, json_object_new_object());
    tauto_put_text(report, row, "layer", lambda->layer);
    tauto_put_text(report, row, "expression", lambda->expression);
  }
}

/* Constants are folded first, or every weight that a reader transposes would show as a node. */
static tauto_status describe(const tauto_model *model, tauto_graph **graph, tauto_flop_count *count, tauto_style style,
                             char **string) {
  TAUTO_TRY(tauto_graph_copy(model->graph, NULL, graph));
  TAUTO_TRY(
      tauto_apply_rules(*graph, "fold constants", (const tauto_rule *const[]){tauto_fold_rules, NULL}, true, NULL));
  TAUTO_TRY(tauto_flop_count_begin(*graph, count));
  survey s = {.count = count, .notes = tauto_arena_alloc(&(*graph)->arena, (*graph)->values.count, sizeof(value_note))};
  TAUTO_NEED_MEMORY(s.notes);
  s.report = tauto_report_new();
  tauto_put_text(&s.report, s.report.root, "format", model->origin.format->name);
  tauto_put_text(&s.report, s.report.root, "description", model->origin.description);
  if (model->origin.opset) tauto_put_number(&s.report, s.report.root, "opset", model->origin.opset);
  put_ports(&s.report, "inputs", model->interface.inputs, model->interface.input_count, model->origin.input_scales);
  put_ports(&s.report, "outputs", model->interface.outputs, model->interface.output_count, model->origin.output_scales);
  tauto_put_state(&s.report, *graph);
  put_graph(&s, *graph, model->interface.output_count);
  put_flops(&s, model);
  put_remarks(&s.report, model);
  put_lambdas(&s.report, model->origin.lambdas);
  return tauto_report_finish(&s.report, style, print_model, string);
}

tauto_status tauto_report_model(const tauto_model *model, tauto_style style, char **string) {
  tauto_graph *graph = NULL;
  tauto_flop_count count = {0};
  tauto_status status = describe(model, &graph, &count, style, string);
  tauto_flop_count_free(&count);
  tauto_graph_free(graph);
  return status;
}
