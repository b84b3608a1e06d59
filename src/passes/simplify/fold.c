/* Constant and shape folding. */
#include "passes/simplify/simplify.h"

/* A result may have this many elements more than its operands. Anything that grows more is cheaper to compute than to
 * store, and a small file must not fold into a huge one. */
static const double most_growth = 65536;
/* The engine writes no file, and would have to hold a table during each run in any case. */
static const double most_table_growth = 0x1p20;
/* Many nodes could do that step by step, or compute for days. So all folding has an allowance of effort, in elements,
 * which grows with the file's own constants. What is left over is computed when the model runs. */
static const double free_effort = 4096, least_allowance = 0x1p26, allowance_for_element = 64, flops_for_element = 16;
/* No run could hold such a constant either. */
static const double most_elements = 0x1p36;

tauto_value *tauto_fold_node(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_emit_evaluated(&rewrite->builder, node, rewrite->results);
  return rewrite->results[0];
}

tauto_value *tauto_evaluated(tauto_builder *b, tauto_value *value) {
  if (!value || value->constant) return value;
  tauto_value *result = NULL;
  tauto_emit_evaluated(b, value->producer, &result);
  return result;
}

static bool afford(tauto_graph *graph, double effort) {
  if (effort <= free_effort) return true;
  if (graph->folding_effort + effort > least_allowance + allowance_for_element * graph->given_elements) return false;
  graph->folding_effort += effort;
  return true;
}

static tauto_value *fold_within(tauto_rewrite *rewrite, const tauto_node *node, double growth) {
  double read = 0, made = 0;
  if (!node->out[0]->from_constants) return NULL;
  for (int i = 0; i < node->out_count; i++) {
    if (!tauto_type_is_fixed(&node->out[i]->type)) return NULL;
    made += tauto_type_elements(&node->out[i]->type);
  }
  if (made > most_elements)
    return tauto_builder_fail(&rewrite->builder, TAUTO_UNSUPPORTED,
                              "%s makes the constant %s, beyond the limit of 2^36 elements", node->op->name,
                              tauto_type_show(&node->out[0]->type).chars);
  for (int i = 0; i < node->in_count; i++) {
    if (node->in[i] && !node->in[i]->constant) return NULL;
    if (node->in[i]) read += (double)node->in[i]->constant->count;
  }
  if (made - read > growth || node->op->traits & TAUTO_OP_DYNAMIC) return NULL;
  double flops = tauto_node_flops(node) / (node->op->products ? flops_for_element : 1);
  double effort = node->op->traits & TAUTO_OP_RESHAPES ? 0 : made > flops ? made : flops;
  return afford(tauto_outermost(rewrite->builder.graph), effort) ? tauto_fold_node(rewrite, node) : NULL;
}

tauto_value *tauto_fold_if_constant(tauto_rewrite *rewrite, const tauto_node *node) {
  return fold_within(rewrite, node, most_growth);
}

static tauto_value *fold_constants(tauto_rewrite *rewrite, const tauto_node *node) {
  const tauto_node *reader = node->op == &tauto_op_sqrt ? tauto_only_reader(node->out[0]) : NULL;
  if (reader && reader->op == &tauto_op_reciprocal && tauto_outermost(rewrite->builder.graph)->keeps_roots) return NULL;
  return node->op->traits & TAUTO_OP_KEPT_IN_FILES ? NULL : tauto_fold_if_constant(rewrite, node);
}

/* Shape arithmetic whose result is the same for every input size. */
static tauto_value *fold_shapes(tauto_rewrite *rewrite, const tauto_node *node) {
  if (!node->out[0]->contents) return NULL;
  tauto_contents contents = tauto_contents_of(node->out[0]);
  for (int i = 0; i < contents.count; i++)
    if (!tauto_dim_is_fixed(contents.at[i])) return NULL;
  tauto_tensor shape = tauto_shape_of(node->out[0]);
  tauto_value *folded = tauto_const_new(&rewrite->builder, shape.dtype, shape.rank, shape.dims);
  for (int i = 0; folded && i < contents.count; i++) tauto_set_int(folded->constant, i, contents.at[i].constant);
  return folded;
}

const tauto_rule tauto_fold_rules[] = {{.name = "fold-constants", .root = NULL, .exact = true, .apply = fold_constants},
                                       {.name = "fold-shapes", .root = NULL, .exact = true, .apply = fold_shapes},
                                       {0}};

/* Steps read through an Expand, so that stays. */
static tauto_value *fold_table(tauto_rewrite *rewrite, const tauto_node *node) {
  bool stays = node->op == &tauto_op_expand || node->op->traits & TAUTO_OP_KEPT_IN_FILES;
  return stays ? NULL : fold_within(rewrite, node, most_table_growth);
}

const tauto_rule tauto_table_rules[] = {{.name = "fold-tables", .root = NULL, .exact = true, .apply = fold_table}, {0}};
