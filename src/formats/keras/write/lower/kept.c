/* All nodes of the source are copied, since only they can tell the types at the sizes that the user has given. Those
 * that a written node stands for are then read by nothing, and are pruned. */
#include "formats/keras/write/lower/kept.h"

#include "formats/keras/write/core/activations.h"
#include "ops/core/copy.h"

typedef struct {
  tauto_builder b;
  tauto_value **copies;   /* by the id of the source's value; a call that passes its input on changes the entry */
  tauto_value ***results; /* by the position of a call */
  bool holds_states;      /* stateful layers are kept */
} copier;

static tauto_value **new_list(copier *c, size_t count) {
  return tauto_builder_need(&c->b, tauto_arena_alloc(&c->b.graph->arena, count, sizeof(tauto_value *)));
}

/* ---- Which calls are kept ---- */

static bool is_alive(const tauto_value *value) {
  return value->producer ? !value->producer->removed : value->uses != NULL;
}

static bool can_keep(const keras_call_record *call) {
  bool can = call->class_name != NULL, needed = false;
  for (int i = 0; can && i < call->in_count; i++) can = is_alive(call->in[i].value);
  for (int i = 0; can && i < call->out_count; i++) needed |= is_alive(call->out[i]);
  for (int i = 0; can && i < call->weight_count; i++)
    for (int k = 0; can && k < call->weights[i].piece_count; k++) can = is_alive(call->weights[i].pieces[k]);
  return can && needed;
}

/* Either the layers hold all states, or all are ports. */
static bool can_hold_states(const keras_record *record) {
  for (const keras_call_record *call = record->first; call; call = call->next)
    if (call->stateful && !can_keep(call)) return false;
  return record->graph->state.count > 0;
}

/* ---- One call ---- */

static tauto_value *copy_of(copier *c, const tauto_value *value) {
  return is_alive(value) ? tauto_copy_of(&c->b, value, c->copies) : NULL;
}

/* A dropout gives its very input, so only the link tells whether a reader comes behind it or passes it by. */
static tauto_value *follow(copier *c, const keras_link *link) {
  tauto_value *result = link->call ? c->results[link->call->position][link->output] : NULL;
  if (result) c->copies[link->value->id] = result;
  return result ? result : copy_of(c, link->value);
}

static tauto_value *weight_of(copier *c, const keras_weight_record *weight) {
  tauto_builder *b = &c->b;
  tauto_value *pieces[KERAS_MOST_GATES];
  for (int i = 0; i < weight->piece_count; i++)
    pieces[i] = tauto_const(b, tauto_tensor_share(weight->pieces[i]->constant));
  if (weight->piece_count == 0) return tauto_const_scalar(b, TAUTO_FLOAT32, 0);
  tauto_value *whole = weight->piece_count == 1 ? pieces[0]
                                                : tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = -1},
                                                                  pieces, weight->piece_count);
  return weight->cell ? tauto_keras_fit_gates_to_slope(b, whole, weight->cell, weight->gate_slope) : whole;
}

static const tauto_node *write_call(copier *c, const keras_call_record *call, tauto_value **in,
                                    tauto_value *const *out) {
  tauto_builder *b = &c->b;
  tauto_arena *arena = &b->graph->arena;
  tauto_type *types = tauto_builder_need(b, tauto_arena_alloc(arena, (size_t)call->out_count, sizeof *types));
  const char **paths = tauto_builder_need(b, tauto_arena_alloc(arena, (size_t)call->weight_count, sizeof *paths));
  if (!types || !paths) return NULL;
  b->name = b->source = call->name;
  /* Nothing reads an output that has no copy. */
  for (int i = 0; i < call->out_count; i++) types[i] = out[i] ? out[i]->type : (tauto_type){.dtype = TAUTO_FLOAT32};
  for (int i = 0; i < call->weight_count; i++) {
    in[call->in_count + i] = weight_of(c, &call->weights[i]);
    paths[i] = call->weights[i].path;
  }
  keras_written written = {.class_name = call->class_name,
                           .settings = call->settings,
                           .dtype = call->dtype,
                           .arguments = call->arguments,
                           .options = call->options,
                           .weight_paths = paths,
                           .weight_count = call->weight_count,
                           .kept = true,
                           .frozen = call->frozen,
                           .takes_masks = call->takes_masks,
                           .gives_masks = call->gives_masks,
                           .identity = call->identity,
                           .types = types};
  return tauto_keras_add(b, written, in, call->in_count + call->weight_count, call->out_count);
}

/* Copies the nodes from `node` on that were made before the value with the id `end`, and gives the next. */
static const tauto_node *copy_nodes(copier *c, const tauto_node *node, size_t end) {
  for (; node->op && node->out[0]->id < end; node = node->next) tauto_copy_node(&c->b, node, c->copies);
  return node;
}

static const tauto_node *copy_call(copier *c, const keras_call_record *call, const tauto_node *node) {
  tauto_value **in = new_list(c, (size_t)call->in_count + (size_t)call->weight_count);
  tauto_value **out = c->results[call->position] = new_list(c, (size_t)call->out_count);
  node = copy_nodes(c, node, call->first_value);
  if (!in || !out) return node;
  /* A mask that the call is handed may be among its own nodes. */
  for (int i = 0; i < call->in_count; i++) follow(c, &call->in[i]);
  node = copy_nodes(c, node, call->end_value);
  for (int i = 0; i < call->out_count; i++) out[i] = copy_of(c, call->out[i]);
  if (!can_keep(call) || (call->stateful && !c->holds_states)) return node;
  for (int i = 0; i < call->in_count; i++) in[i] = follow(c, &call->in[i]);
  const tauto_node *written = c->b.status == TAUTO_OK ? write_call(c, call, in, out) : NULL;
  for (int i = 0; written && i < call->out_count; i++) c->copies[call->out[i]->id] = out[i] = written->out[i];
  return node;
}

/* ---- The graph ---- */

static tauto_status copy_inputs(copier *c, const tauto_graph *source, const tauto_graph *sized) {
  tauto_graph *graph = c->b.graph;
  for (size_t i = 0; i < sized->inputs.count; i++) {
    tauto_type type = sized->inputs.items[i]->type;
    for (int axis = 0; axis < type.rank; axis++)
      if (!tauto_dim_is_fixed(type.dims[axis]))
        type.dims[axis] = tauto_dim_symbol(graph->symbols, tauto_dim_name(type.dims[axis]));
    TAUTO_NEED_MEMORY(c->copies[source->inputs.items[i]->id] =
                          tauto_graph_add_input(graph, sized->inputs.items[i]->name, &type));
  }
  for (size_t i = 0; i < sized->state.count && !c->holds_states; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(graph->state, tauto_tensor_share(&sized->state.items[i])));
  return TAUTO_OK;
}

static tauto_status copy_outputs(copier *c, const keras_record *record, const tauto_graph *sized) {
  const tauto_node *results = record->graph->results;
  size_t own = tauto_own_outputs(sized), count = c->holds_states ? own : (size_t)results->in_count;
  tauto_value **outputs = new_list(c, count);
  for (size_t i = 0; outputs && i < count; i++)
    outputs[i] = i < own ? follow(c, &record->outputs[i]) : copy_of(c, results->in[i]);
  TAUTO_TRY(c->b.status);
  TAUTO_TRY(tauto_graph_set_outputs(c->b.graph, outputs, sized->output_names, (int)count));
  tauto_graph_prune_all(c->b.graph);
  if (c->holds_states) c->b.graph->inputs.count = tauto_own_inputs(sized);
  return TAUTO_OK;
}

tauto_status tauto_keras_copy_with_layers(const keras_record *record, const tauto_graph *sized, tauto_graph **copy) {
  const tauto_graph *source = record->graph;
  TAUTO_NEED_MEMORY(*copy = tauto_graph_new(NULL));
  (*copy)->given_elements = sized->given_elements;
  copier c = {.b = {.graph = *copy}, .holds_states = can_hold_states(record)};
  c.copies = new_list(&c, source->values.count);
  c.results = tauto_arena_alloc(&(*copy)->arena, record->call_count, sizeof *c.results);
  TAUTO_NEED_MEMORY(c.copies && c.results);
  TAUTO_TRY(copy_inputs(&c, source, sized));
  const tauto_node *node = source->first;
  for (const keras_call_record *call = record->first; call && c.b.status == TAUTO_OK; call = call->next)
    node = copy_call(&c, call, node);
  TAUTO_TRY(c.b.status);
  copy_nodes(&c, node, SIZE_MAX);
  return copy_outputs(&c, record, sized);
}
