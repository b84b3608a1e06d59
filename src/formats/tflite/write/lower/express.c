/* Offers each node to the rows of the tables. */
#include "formats/tflite/write/lower/steps.h"
#include "formats/tflite/write/operators/levels.h"
#include "formats/tflite/write/operators/tables.h"
#include "passes/lower/decompose/ranks.h"
#include "passes/lower/lower.h"
#include "passes/simplify/simplify.h"

/* Where several rows compute one operator, the earlier is asked first. */
static const lite_op_writer *const tables[] = {
    tauto_lite_quantized_writers, tauto_lite_function_writers,    tauto_lite_arithmetic_writers,
    tauto_lite_integer_writers,   tauto_lite_shape_writers,       tauto_lite_slice_writers,
    tauto_lite_indexing_writers,  tauto_lite_matrix_writers,      tauto_lite_reduction_writers,
    tauto_lite_window_writers,    tauto_lite_image_writers,       tauto_lite_suppression_writers,
    tauto_lite_random_writers,    tauto_lite_control_flow_writers};

static bool has_only_tensors(const tauto_node *node) {
  for (int i = 0; i < node->in_count + node->out_count; i++) {
    const tauto_value *value = i < node->in_count ? node->in[i] : node->out[i - node->in_count];
    if (value && (value->type.containers || !tauto_dtype_in(value->type.dtype, TAUTO_COMPUTABLE))) return false;
  }
  return true;
}

/* ---- float64, in which TFLite computes nothing ---- */

static bool is_float64(const tauto_value *value) { return value && value->type.dtype == TAUTO_FLOAT64; }

static bool computes_in_float64(const tauto_node *node) {
  if (node->body_count || node->op == &tauto_op_cast || node->op->traits & (TAUTO_OP_RESHAPES | TAUTO_OP_READS_SHAPE))
    return false;
  for (int i = 0; i < node->in_count; i++)
    if (is_float64(node->in[i])) return true;
  return false;
}

/* The readers interpolate integers in float64, of which the model knows nothing. */
static bool resizes_integers(const tauto_node *node) {
  if (node->op != &tauto_op_resize) return false;
  const tauto_value *x = node->in[0];
  while (tauto_producer_if(x, &tauto_op_transpose)) x = x->producer->in[0];
  return tauto_producer_if(x, &tauto_op_cast) && strcmp(x->producer->source, node->source) == 0 &&
         tauto_dtype_bits(x->producer->in[0]->type.dtype) == 8;
}

static tauto_status note_float64(const tauto_graph *graph, tauto_map *nodes) {
  TAUTO_EACH_NODE(node, graph)
    if (computes_in_float64(node)) TAUTO_NEED_MEMORY(tauto_map_set(nodes, node->source, node));
  TAUTO_EACH_NODE(node, graph)
    if (resizes_integers(node)) TAUTO_NEED_MEMORY(tauto_map_set(nodes, node->source, NULL));
  TAUTO_EACH_BODY(body, graph) TAUTO_TRY(note_float64(*body, nodes));
  return TAUTO_OK;
}

/* Some decompositions work out their coordinates in float64. TFLite's own kernels take float32 for that. */
static tauto_value *in_float32(const lite_lowering *l) {
  tauto_builder *b = l->b;
  const tauto_node *node = l->node;
  if (tauto_map_get(&l->profile->own_float64, node->source)) return LITE_CANNOT(l, "of float64");
  tauto_value **in =
      tauto_builder_need(b, tauto_arena_copy(&b->graph->arena, l->in, (size_t)node->in_count, sizeof(tauto_value *)));
  for (int i = 0; in && i < node->in_count; i++)
    if (is_float64(in[i])) in[i] = tauto_emit_cast(b, in[i], TAUTO_FLOAT32);
  const tauto_node *narrow = tauto_emit_node(b, node->op, node->attrs, in, node->in_count, node->out_count);
  for (int i = 0; narrow && i < node->out_count; i++)
    l->results[i] = tauto_emit_cast(b, narrow->out[i], node->out[i]->type.dtype);
  return l->results[0];
}

/* ---- One node ---- */

/* Where the GPU or Micro has a lower limit that cannot be met, the node is written anyway, for their check to name. */
static tauto_value *by_row(tauto_node_lowering *lowering, const lite_lowering *l) {
  int code = l->op->code;
  if (code == LITE_BY_OTHERS) return l->op->write(l);
  lite_kernel kernel = tauto_lite_kernel(code);
  if (!tauto_lite_is_on_levels(l->node) && !tauto_kernel_fits(lowering, kernel.dtypes, 0)) return NULL;
  int rank = tauto_node_rank(l->node), most = tauto_lite_most_rank(l->profile->runtime, code);
  tauto_value *y = rank > most ? tauto_emit_with_fewer_axes(l->b, l->node, most, l->results) : NULL;
  if (y || l->b->status != TAUTO_OK) return y;
  if (!kernel.most_rank || rank <= kernel.most_rank) return l->op->write(l);
  lowering->most_rank = kernel.most_rank;
  return NULL;
}

static tauto_value *express(tauto_node_lowering *lowering) {
  const tauto_node *node = lowering->node;
  lite_lowering l = {.b = lowering->b,
                     .profile = lowering->context,
                     .node = node,
                     .in = node->in,
                     .type = &node->out[0]->type,
                     .results = lowering->results};
  if (!has_only_tensors(node)) return LITE_CANNOT(&l, "of sequences, optionals, or elements that are no plain numbers");
  if (computes_in_float64(node)) return in_float32(&l);
  if (tauto_lite_is_on_levels(node) && !tauto_lite_takes_levels(node)) return NULL;
  for (size_t i = 0; i < TAUTO_COUNT(tables); i++)
    for (l.op = tables[i]; l.op->computes; l.op++) {
      tauto_value *y = l.op->computes == node->op ? by_row(lowering, &l) : NULL;
      /* Arithmetic on sizes is known by its contents, and can later be done in int32. */
      if (y && tauto_producer_if(y, &tauto_lite_written) && !y->contents) y->contents = node->out[0]->contents;
      if (y || l.b->status != TAUTO_OK) return y;
    }
  return NULL;
}

tauto_status tauto_lite_express(tauto_graph *graph, lite_profile *profile) {
  tauto_lowering_target target = {
      .name = "TFLite", .op = &tauto_lite_written, .express = express, .context = profile, .rules = tauto_flow_rules};
  tauto_status status = note_float64(graph, &profile->own_float64);
  if (status == TAUTO_OK) status = tauto_lower(graph, &target);
  tauto_map_free(&profile->own_float64);
  return status;
}
