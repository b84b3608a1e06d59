/* A pointwise layer after another linear one, with nothing but reshapes between them. */
#include "passes/algebra/algebra.h"
#include "passes/algebra/layers.h"
#include "passes/analysis/arrangement.h"
#include "passes/analysis/rounding.h"
#include "passes/simplify/simplify.h"

/* The multiply-adds that loading a model may spend on the weights of one merged layer. */
static const double most_effort = 0x1p27;

/* The weights as a matrix with a row for each output channel. */
static tauto_value *by_outputs(tauto_builder *b, const tauto_linear *layer) {
  return tauto_evaluated(
      b, tauto_output_axis(layer) ? EMIT(b, transpose, layer->weights) : EMIT(b, flatten, layer->weights));
}

static tauto_value *bias_column(tauto_builder *b, const tauto_linear *layer) {
  tauto_value *column = tauto_const_new(b, TAUTO_FLOAT32, 1, &layer->channels);
  for (int64_t i = 0; column && i < layer->channels; i++)
    tauto_set_real(column->constant, i, tauto_channel_value(layer->bias, i));
  return column;
}

static void take_in(tauto_builder *b, tauto_linear *first, const tauto_linear *second) {
  tauto_tensor shape = *first->weights->constant;
  shape.dims[tauto_output_axis(first)] = second->channels;
  tauto_value *outer = by_outputs(b, second), *inner = by_outputs(b, first);
  tauto_value *product = tauto_evaluated(b, EMIT(b, matmul, outer, inner));
  first->weights =
      tauto_evaluated(b, tauto_output_axis(first) ? EMIT(b, transpose, product)
                                                  : tauto_emit_reshape(b, product, shape.dims, shape.rank));
  tauto_value *passed = first->bias ? tauto_evaluated(b, EMIT(b, matmul, outer, bias_column(b, first))) : NULL;
  tauto_value *own = second->bias ? bias_column(b, second) : NULL;
  first->bias = passed && own ? tauto_evaluated(b, EMIT(b, add, passed, own)) : passed ? passed : own;
}

static bool is_cheaper(const tauto_linear *first, const tauto_linear *second) {
  double middle = (double)first->channels, width = (double)second->channels;
  double terms = (double)first->weights->constant->count / middle;
  /* Winograd's algorithm makes the taps of a larger kernel cheaper than they count here. */
  bool saves = tauto_is_pointwise(first) ? terms * width < (terms + width) * middle : width <= middle;
  return saves && terms * middle * width <= most_effort;
}

/* A bias so large that it rounds the first layer's sums may be meant to. */
static bool has_ordinary_bias(const tauto_linear *layer) {
  const tauto_tensor *weights = layer->weights->constant;
  double peak = tauto_peak_of(weights, 0, weights->count);
  for (int64_t i = 0; layer->bias && i < layer->bias->constant->count; i++)
    if (tauto_shift_rounds(peak, tauto_get_real(layer->bias->constant, i))) return false;
  return true;
}

static tauto_value *merge_layers(tauto_rewrite *rewrite, const tauto_node *node) {
  tauto_linear first, second;
  if (node->out[0]->rounding_matters || !tauto_is_plain_layer(node->out[0], &second) || !tauto_is_pointwise(&second))
    return NULL;
  tauto_value *middle = second.node->in[0];
  if (middle->type.rank < 1) return NULL;
  tauto_dim depth = middle->type.dims[middle->type.rank - 1];
  tauto_shape_lists lists = {0};
  if (middle->producer && middle->producer->op->traits & TAUTO_OP_RESHAPES && tauto_only_reader(middle)) {
    tauto_note_shape_list(&lists, middle->producer);
    middle = middle->producer->in[0];
  }
  if (!tauto_only_reader(middle) || !tauto_is_plain_layer(middle, &first) || !tauto_dim_is(depth, first.channels) ||
      !is_cheaper(&first, &second))
    return NULL;
  tauto_builder *b = &rewrite->builder;
  tauto_type merged = middle->type;
  merged.dims[merged.rank - 1] = tauto_dim_of(second.channels);
  if (!tauto_can_reshape(b->graph->symbols, &lists, &merged, &node->out[0]->type) || !tauto_may_rearrange(&first) ||
      !tauto_may_rearrange(&second) || !has_ordinary_bias(&first))
    return NULL;
  take_in(b, &first, &second);
  return tauto_reshaped(b, &lists, tauto_linear_emit(b, &first, first.node->in[0]), &node->out[0]->type);
}

const tauto_rule tauto_linear_chain_rules[] = {
    {.name = "merge-linear-layers", .root = NULL, .exact = false, .apply = merge_layers}, {0}};
