#include "formats/keras/write/lower/lower.h"

#include "formats/keras/write/lower/finish.h"
#include "formats/keras/write/lower/optimize.h"
#include "formats/keras/write/lower/shared_weights.h"
#include "formats/keras/write/operators/operator.h"
#include "formats/keras/write/recognize/attention.h"
#include "formats/keras/write/recognize/recurrent.h"
#include "ops/control/flow.h"
#include "passes/lower/decompose/unroll.h"

/* Where several rows write one operator, the earlier is asked first. */
static const keras_op_writer *const tables[] = {
    tauto_keras_dense_writers,         tauto_keras_activation_writers, tauto_keras_arithmetic_writers,
    tauto_keras_window_writers,        tauto_keras_image_writers,      tauto_keras_size_writers,
    tauto_keras_indexing_writers,      tauto_keras_slice_writers,      tauto_keras_pad_writers,
    tauto_keras_normalization_writers, tauto_keras_reduction_writers,  tauto_keras_shape_writers};

static tauto_status check_type(const tauto_type *type, const char *what) {
  TAUTO_REQUIRE(!type->containers && tauto_dtype_in(type->dtype, TAUTO_COMPUTABLE), TAUTO_UNSUPPORTED,
                "Keras has no %s of sequences, optionals, or elements that are no plain numbers", what);
  TAUTO_REQUIRE(type->rank >= 0, TAUTO_UNSUPPORTED, "Keras has no %s of unknown rank: try fixed sizes, with --shape",
                what);
  return TAUTO_OK;
}

static tauto_status check_types(const tauto_node *node) {
  for (int i = 0; i < node->in_count + node->out_count; i++) {
    const tauto_value *value = i < node->in_count ? node->in[i] : node->out[i - node->in_count];
    if (value) TAUTO_TRY(check_type(&value->type, node->op->name));
  }
  return TAUTO_OK;
}

/* The optimiser has removed what it could, but a decomposition may bring a Loop of its own. */
static tauto_value *express_flow(const tauto_node_lowering *lowering) {
  tauto_builder *b = lowering->b;
  if (lowering->node->op == &tauto_op_if)
    return tauto_builder_fail(b, TAUTO_UNSUPPORTED, "Keras has no If, and these branches cannot both be computed");
  tauto_value *y = tauto_decompose_loop_by_unrolling(b, lowering->node, lowering->results);
  if (y) return y;
  return tauto_builder_fail(b, TAUTO_UNSUPPORTED,
                            "Keras has no Loop, and this one cannot be unrolled, since its length is large or not "
                            "fixed: if that follows from an input's size, give it with --shape");
}

static tauto_value *express(tauto_node_lowering *lowering) {
  const tauto_node *node = lowering->node;
  keras_lowering l = {
      .b = lowering->b, .node = node, .in = node->in, .type = &node->out[0]->type, .results = lowering->results};
  if (node->body_count) return express_flow(lowering);
  if (node->op == &tauto_op_random_key) return node->in[0]; /* the node that draws with it is refused */
  if (!tauto_builder_check(l.b, check_types(node))) return NULL;
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (l.row = tables[i]; l.row->op; l.row++) {
      if (l.row->op != node->op || !tauto_kernel_fits(lowering, l.row->dtypes, 0)) continue;
      lowering->wanted_dtypes = 0; /* what an earlier row wanted is no obstacle to this one */
      tauto_value *y = l.row->write(&l);
      if (y || l.b->status != TAUTO_OK) return y;
    }
  return NULL;
}

static tauto_status check_inputs(const tauto_graph *graph) {
  TAUTO_REQUIRE(graph->inputs.count, TAUTO_UNSUPPORTED, "Keras has no model without an input");
  for (size_t i = 0; i < graph->inputs.count; i++)
    TAUTO_TRY_IN(check_type(&graph->inputs.items[i]->type, "input"), "input \"%s\"", graph->inputs.items[i]->name);
  return TAUTO_OK;
}

tauto_status tauto_keras_lower(tauto_graph *graph, bool exact_only) {
  static const tauto_rule *const large_layers[] = {tauto_keras_attention_rules, tauto_keras_recurrent_rules, NULL};
  static const tauto_lowering_target target = {.name = "Keras", .op = &tauto_keras_written, .express = express};
  TAUTO_TRY(check_inputs(graph));
  TAUTO_TRY(tauto_keras_pin_shared_weights(graph));
  TAUTO_TRY(tauto_apply_rules(graph, "recognise large layers", large_layers, exact_only, NULL));
  TAUTO_TRY(tauto_keras_merge_rearrangements(graph));
  TAUTO_TRY(tauto_lower(graph, &target));
  return tauto_keras_finish(graph);
}
