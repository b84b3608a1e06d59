#include "convert/judged.h"

#include "ops/ops.h"

/* A mask that only picks between two tensors, as in a PRelu that is written out, leaves the result continuous. */
static bool only_selects(const tauto_value *mask) {
  TAUTO_EACH_USE(use, mask)
    if (use->node->op != &tauto_op_where) return false;
  return mask->type.dtype == TAUTO_BOOL;
}

/* How rounding can reach a value, from the mildest way on. */
typedef enum { UNTOUCHED, ROUNDED, FLIPPED } exposure;

/* Whether the node makes a decision, such as an ArgMax, that any rounding may flip at a near tie. */
static bool decides(const tauto_node *node) {
  return !node->body_count && !only_selects(node->out[0]) &&
         (tauto_is_discrete(node) || node->op->numerics & TAUTO_NUMERIC_RANKS);
}

static tauto_status judge_inputs(const tauto_node *node, const exposure *exposures, tauto_value_ids *judged) {
  for (int i = 0; i < node->in_count; i++)
    if (tauto_is_float(node->in[i]) && !node->in[i]->type.containers && exposures[node->in[i]->id] == ROUNDED)
      TAUTO_NEED_MEMORY(TAUTO_PUSH(*judged, node->in[i]->id));
  return TAUTO_OK;
}

static tauto_status find_judged(const tauto_graph *graph, tauto_layer_test *is_layer, const void *context,
                                exposure *exposures, tauto_value_ids *judged) {
  TAUTO_EACH_NODE(node, graph) {
    if (node->op->traits & TAUTO_OP_READS_SHAPE) continue;
    exposure own = UNTOUCHED;
    for (int i = 0; i < node->in_count; i++)
      if (node->in[i] && exposures[node->in[i]->id] > own) own = exposures[node->in[i]->id];
    if (own != UNTOUCHED && decides(node)) {
      TAUTO_TRY(judge_inputs(node, exposures, judged));
      own = FLIPPED;
    }
    /* A network goes on after a decision only if it can bear a flip. */
    if (is_layer(node, context) || node->body_count) own = ROUNDED;
    for (int i = 0; i < node->out_count; i++) exposures[node->out[i]->id] = own;
  }
  return judge_inputs(graph->results, exposures, judged);
}

tauto_status tauto_find_judged(const tauto_graph *graph, tauto_layer_test *is_layer, const void *context,
                               tauto_value_ids *judged) {
  exposure *exposures = tauto_alloc(graph->values.count, sizeof *exposures);
  TAUTO_NEED_MEMORY(exposures);
  tauto_status status = find_judged(graph, is_layer, context, exposures, judged);
  tauto_free(exposures);
  return status;
}
