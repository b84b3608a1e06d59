#include "convert/float16/narrow.h"

#include "base/assert.h"
#include "ops/core/reals.h"
#include "ops/ops.h"

typedef struct {
  const tauto_choices *choices;
  tauto_span span;
  size_t next;       /* the choice of the node that comes next */
  tauto_map rounded; /* constants by their float32 elements, which bodies share */
} narrowing;

/* A value that was float32 when the work began. */
typedef struct {
  bool was_float32;
  tauto_value *counterpart; /* the same in the other of the two types, once a reader has needed that */
} value_facts;

static tauto_value *rounded_constant(narrowing *n, tauto_builder *b, const tauto_value *x) {
  tauto_bytes key = tauto_tensor_memory(x->constant);
  const tauto_tensor *earlier = tauto_map_get_bytes(&n->rounded, &key, sizeof key);
  tauto_tensor tensor;
  if (earlier && tauto_tensor_same_shape(earlier, x->constant))
    tensor = tauto_tensor_share(earlier);
  else if (!tauto_builder_check(b, tauto_tensor_convert(x->constant, TAUTO_FLOAT16, &tensor)))
    return NULL;
  tauto_value *rounded = tauto_const(b, tensor);
  if (!rounded) return NULL;
  rounded->name = x->name;
  return tauto_builder_need(b, tauto_map_set_bytes(&n->rounded, &key, sizeof key, rounded->constant) ? rounded : NULL);
}

static tauto_status retype_inputs(narrowing *n, tauto_graph *graph, tauto_node *node, bool narrow, value_facts *facts) {
  if (node->op && node->op->traits & TAUTO_OP_READS_SHAPE) return TAUTO_OK;
  tauto_builder b = tauto_builder_at(graph, node);
  for (int i = 0; i < node->in_count; i++) {
    tauto_value *x = node->in[i];
    tauto_dtype wanted = narrow && tauto_input_follows_choice(node, i) ? TAUTO_FLOAT16 : TAUTO_FLOAT32;
    if (!x || !facts[x->id].was_float32 || x->type.dtype == wanted) continue;
    tauto_value **other = &facts[x->id].counterpart;
    if (!node->op) tauto_builder_name_as(&b, x->producer);
    if (!*other) *other = x->constant ? rounded_constant(n, &b, x) : tauto_emit_cast(&b, x, wanted);
    TAUTO_TRY(b.status);
    tauto_node_set_input(node, i, *other);
  }
  return TAUTO_OK;
}

static tauto_status narrow_graph(narrowing *n, tauto_graph *graph);

static tauto_status narrow_nodes(narrowing *n, tauto_graph *graph, value_facts *facts) {
  for (size_t i = 0; i < graph->values.count; i++) facts[i].was_float32 = tauto_holds_float32(graph->values.items[i]);
  TAUTO_EACH_NODE(node, graph) {
    size_t at = n->next++;
    TAUTO_ASSERT(at < n->choices->list.count && n->choices->list.items[at].node->op == node->op);
    bool narrow = n->choices->list.items[at].narrow && at >= n->span.first && at < n->span.end;
    TAUTO_TRY(retype_inputs(n, graph, node, narrow, facts));
    if (narrow && node->op == &tauto_op_cast && tauto_holds_float32(node->out[0]))
      ((tauto_cast_attrs *)node->attrs)->to = TAUTO_FLOAT16;
    if (narrow) TAUTO_TRY_IN(tauto_node_infer(graph, node), "node \"%s\"", node->source);
    for (int i = 0; i < node->body_count; i++) TAUTO_TRY(narrow_graph(n, node->bodies[i]));
  }
  return retype_inputs(n, graph, graph->results, false, facts);
}

static tauto_status narrow_graph(narrowing *n, tauto_graph *graph) {
  value_facts *facts = tauto_alloc(graph->values.count, sizeof *facts);
  TAUTO_NEED_MEMORY(facts);
  tauto_status status = narrow_nodes(n, graph, facts);
  tauto_free(facts);
  return status;
}

tauto_status tauto_narrow(tauto_graph *graph, const tauto_choices *choices, tauto_span span) {
  narrowing n = {.choices = choices, .span = span};
  tauto_status status = narrow_graph(&n, graph);
  tauto_map_free(&n.rounded);
  return status;
}
