#include "formats/keras/write/lower/optimize.h"

#include "base/assert.h"
#include "formats/keras/write/lower/shared_weights.h"
#include "formats/keras/write/recognize/norms.h"
#include "ops/control/flow.h"
#include "passes/analysis/linear.h"
#include "passes/fuse/fuse.h"
#include "passes/layout/layout.h"
#include "passes/lower/decompose/unroll.h"
#include "passes/simplify/simplify.h"

/* ---- Single rules of the usual lists ---- */

static tauto_rule rule_named(const tauto_rule *list, const char *name) {
  while (list->name && strcmp(list->name, name) != 0) list++;
  TAUTO_ASSERT(list->name);
  return *list;
}

static bool shares_weights(const tauto_value *y) {
  tauto_linear layer;
  return y && tauto_linear_of(y, &layer) && !tauto_only_reader(layer.weights);
}

/* A scale and a shift without statistics have no layer of their own. */
static tauto_value *fuse_scale_and_shift(tauto_rewrite *rewrite, const tauto_node *node) {
  if (node->op == &tauto_op_batch_norm || node->in_count != 2 || shares_weights(node->in[0]) ||
      shares_weights(node->in[1]))
    return NULL;
  return rule_named(tauto_scale_and_shift_rules, "fuse-scale-and-shift").apply(rewrite, node);
}

static tauto_value *transpose_into_rows(tauto_rewrite *rewrite, const tauto_node *node) {
  if (shares_weights(node->out[0])) return NULL;
  return rule_named(tauto_reorder_rules, "transpose-into-rows").apply(rewrite, node);
}

/* A Dense takes any number of leading axes. So a Gemm between two reshapes needs neither. */
static tauto_value *unflatten_gemm(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_builder *b = &rewrite->builder;
  const tauto_type *y = &node->out[0]->type;
  tauto_linear layer;
  if (!(node->op->traits & TAUTO_OP_RESHAPES) || !tauto_producer_if(node->in[0], &tauto_op_gemm) ||
      !tauto_only_reader(node->in[0]) || !tauto_linear_of(node->in[0], &layer) || !tauto_only_reader(layer.weights))
    return NULL;
  const tauto_node *flatten = layer.node->in[0]->producer;
  if (!flatten || !(flatten->op->traits & TAUTO_OP_RESHAPES) || y->rank < 3 || flatten->in[0]->type.rank != y->rank)
    return NULL;
  tauto_type direct = flatten->in[0]->type;
  bool keeps_rows = tauto_dim_is(direct.dims[y->rank - 1], layer.weights->constant->dims[layer.flipped]);
  direct.dims[y->rank - 1] = tauto_dim_of(layer.channels);
  if (!keeps_rows || !tauto_type_same_shape(&direct, y)) return NULL;
  tauto_builder_name_as(b, layer.node);
  tauto_value *product =
      EMIT(b, matmul, flatten->in[0], layer.flipped ? EMIT(b, transpose, layer.weights) : layer.weights);
  return layer.bias ? EMIT(b, add, product, EMIT_RESHAPE(b, layer.bias, -1)) : product;
}

/* ---- What Keras lacks ---- */

static tauto_value *dequantize_weights(tauto_rewrite *rewrite, const tauto_node *node) {
  return node->op->traits & TAUTO_OP_KEPT_IN_FILES ? tauto_fold_if_constant(rewrite, node) : NULL;
}

static tauto_value *unroll_loop(tauto_rewrite *rewrite, const tauto_node *node) {
  return tauto_decompose_loop_by_unrolling(&rewrite->builder, node, rewrite->results);
}

static tauto_value *select_branch(tauto_rewrite *rewrite, const tauto_node *node) {
  return tauto_decompose_if_by_selecting(&rewrite->builder, node, rewrite->results);
}

static const tauto_rule leftover_rules[] = {
    {.name = "expand-space-to-batch", .root = &tauto_op_space_to_batch, .exact = true, .apply = tauto_decompose_node},
    {.name = "expand-batch-to-space", .root = &tauto_op_batch_to_space, .exact = true, .apply = tauto_decompose_node},
    {.name = "unroll-loop", .root = &tauto_op_loop, .exact = true, .apply = unroll_loop},
    {.name = "select-branch", .root = &tauto_op_if, .exact = true, .apply = select_branch},
    {0}};

/* ---- The passes ---- */

/* `more` may be NULL. */
static tauto_status simplify(tauto_graph *graph, const char *pass, const tauto_rule *more, bool exact_only) {
  const tauto_rule chosen[] = {{.name = "dequantize-weights", .exact = true, .apply = dequantize_weights},
                               rule_named(tauto_scale_and_shift_rules, "fuse-bias"),
                               {.name = "fuse-scale-and-shift", .exact = false, .apply = fuse_scale_and_shift},
                               {.name = "unflatten-gemm", .exact = true, .apply = unflatten_gemm},
                               rule_named(tauto_window_rules, "merge-padding"),
                               rule_named(tauto_window_rules, "drop-unit-axis"),
                               rule_named(tauto_window_rules, "recognize-dilation"),
                               {0}};
  const tauto_rule *const lists[] = {tauto_fold_rules,
                                     tauto_redundant_node_rules,
                                     tauto_flow_rules,
                                     tauto_scan_rules,
                                     tauto_sequence_rules,
                                     tauto_row_rules,
                                     tauto_index_rules,
                                     chosen,
                                     tauto_pattern_rules,
                                     tauto_layer_norm_rules,
                                     tauto_keras_norm_rules,
                                     more,
                                     NULL};
  TAUTO_TRY(tauto_apply_rules(graph, pass, lists, exact_only, NULL));
  return tauto_share_all_but_weights(graph);
}

tauto_status tauto_keras_optimize(tauto_graph *graph, bool exact_only) {
  const tauto_rule reorder_rules[] = {{.name = "transpose-into-rows", .exact = false, .apply = transpose_into_rows},
                                      rule_named(tauto_reorder_rules, "transpose-into-columns"),
                                      {0}};
  /* Equal transposes of one weight become one node, and so fold into one constant. */
  TAUTO_TRY(tauto_share_all_but_weights(graph));
  TAUTO_TRY(tauto_keras_pin_shared_weights(graph));
  TAUTO_TRY(simplify(graph, "simplify and fuse", NULL, exact_only));
  TAUTO_TRY(simplify(graph, "unroll", leftover_rules, exact_only));
  TAUTO_TRY(simplify(graph, "recognise GroupNormalization", tauto_group_norm_rules, exact_only));
  TAUTO_TRY(tauto_change_layout(graph, TAUTO_CHANNELS_LAST));
  TAUTO_TRY(simplify(graph, "simplify and fuse in the new layout", reorder_rules, exact_only));
  return simplify(graph, "recognise normalisations", tauto_late_norm_rules, exact_only);
}

tauto_status tauto_keras_merge_rearrangements(tauto_graph *graph) {
  const tauto_rule chosen[] = {rule_named(tauto_copy_rules, "merge-rearrangements"), {0}};
  const tauto_rule *const lists[] = {tauto_fold_rules, tauto_redundant_node_rules, chosen, NULL};
  /* This changes no layout any more. It pushes the new transposes on until they meet. */
  TAUTO_TRY(tauto_apply_rules(graph, "merge transposes and reshapes", lists, true, NULL));
  TAUTO_TRY(tauto_change_layout(graph, TAUTO_CHANNELS_LAST));
  return tauto_apply_rules(graph, "merge transposes and reshapes again", lists, true, NULL);
}
