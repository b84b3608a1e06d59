/* What the interpreter needs of a subgraph as a whole. */
#include "formats/tflite/write/core/written.h"
#include "formats/tflite/write/lower/steps.h"

/* A tensor whose size only a run can tell lies on the heap. LiteRT's Python binding cannot return an empty one of
 * those. */
static bool may_be_empty_on_heap(const tauto_value *y) {
  const tauto_node *node = y->producer;
  int code = (int)tauto_lite_attrs(node)->code;
  bool on_heap = node->body_count || code == LITE_OP_RANGE || code == LITE_OP_WHERE;
  for (int i = 0; code != LITE_OP_GATHER && i < node->in_count; i++)
    on_heap |= node->in[i] && !node->in[i]->constant && tauto_mask_has(tauto_lite_builtin(code)->int32_inputs, i);
  return on_heap && !tauto_others_are_positive(&y->type, -1);
}

/* An output's tensor has the output's name, and the interpreter may overwrite a body's inputs while it copies the
 * outputs. Only the body of a WHILE may pass an input on, at its own position, which the interpreter then never copies.
 */
static tauto_status separate_results(tauto_graph *graph, bool is_loop_body) {
  bool *taken = tauto_arena_alloc(&graph->arena, graph->values.count + 1, sizeof *taken);
  TAUTO_NEED_MEMORY(taken);
  for (size_t i = 0; i < tauto_own_outputs(graph); i++) {
    tauto_value *y = graph->results->in[i];
    bool is_own = y->producer ? !taken[y->id] : is_loop_body && y == graph->inputs.items[i];
    if (is_own && !graph->outer) is_own = !may_be_empty_on_heap(y);
    taken[y->id] = true;
    if (is_own) continue;
    tauto_builder b = {.graph = graph, .name = "copy"};
    tauto_value *copy = tauto_lite_copy(&b, y);
    TAUTO_TRY(b.status);
    tauto_node_set_input(graph->results, (int)i, copy);
  }
  return TAUTO_OK;
}

/* The interpreter prepares both branches of an IF, and fails if one does not suit the sizes. XNNPACK likewise fails in
 * a loop whose values start empty. But it stops at an operator whose size depends on the data, and prepares the rest
 * only if that runs. */
static tauto_status defer_preparation(tauto_graph *branch) {
  tauto_builder b = {.graph = branch, .before = branch->first, .name = "defer"};
  tauto_type places = {.dtype = TAUTO_INT64, .rank = 2, .dims = {tauto_dim_unknown(), tauto_dim_of(1)}};
  LITE_ADD(&b, WHERE, &places, NULL, branch->inputs.items[branch->inputs.count - 1]);
  return b.status;
}

static tauto_status finish(tauto_graph *graph, bool passes_inputs_on) {
  TAUTO_EACH_BODY(body, graph) {
    const lite_written *owner = tauto_lite_attrs(body_owner);
    bool is_loop_body = owner->code == LITE_OP_WHILE && *body == body_owner->bodies[1];
    if (owner->defers && (owner->code == LITE_OP_IF || is_loop_body)) TAUTO_TRY(defer_preparation(*body));
    TAUTO_TRY(finish(*body, is_loop_body));
  }
  return separate_results(graph, passes_inputs_on);
}

tauto_status tauto_lite_finish_subgraphs(tauto_graph *graph) { return finish(graph, false); }
