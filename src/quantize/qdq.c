#include "quantize/qdq.h"

#include <math.h>

#include "ops/core/copy.h"

typedef struct {
  const tauto_excerpt *excerpt;
  tauto_builder b;
  tauto_value **copies, **exact, **rounded; /* `copies` is what the next node reads of the other two */
} copier;

static tauto_treatment treatment_of(const copier *c, const tauto_value *value) {
  return c->excerpt->treatments ? c->excerpt->treatments[value->id] : (tauto_treatment){0};
}

static tauto_value *rounded_copy(copier *c, const tauto_value *value) {
  if (c->rounded[value->id]) return c->rounded[value->id];
  const tauto_quantizer *quantizer = c->excerpt->quantizers->of_value[value->id];
  tauto_builder *b = &c->b;
  const char *name = value->name ? value->name : value->producer ? value->producer->source : NULL;
  b->source = b->name = tauto_builder_need(b, tauto_arena_format(&b->graph->arena, "%s_quantized", name ? name : "x"));
  tauto_value *scale = tauto_const_scalar(b, TAUTO_FLOAT32, quantizer->scale);
  tauto_value *zero = tauto_const_scalar(b, TAUTO_UINT8, quantizer->zero_point);
  tauto_value *levels = EMIT(b, quantize_linear, c->exact[value->id], scale, zero);
  return c->rounded[value->id] = EMIT(b, dequantize_linear, levels, scale, zero);
}

static tauto_value *copy_to_read(copier *c, const tauto_value *value, bool by_integer_node) {
  if (value->constant) return tauto_copy_of(&c->b, value, c->copies);
  tauto_treatment treatment = treatment_of(c, value);
  return treatment.rounded && (treatment.in_integer || by_integer_node) ? rounded_copy(c, value) : c->exact[value->id];
}

static tauto_value *emit_dequantized(tauto_builder *b, tauto_value *levels, tauto_value *scales, int axis,
                                     const char *name) {
  if (!levels || !scales) return NULL;
  tauto_value *zeros = tauto_const_new(b, levels->type.dtype, 1, scales->constant->dims);
  if (zeros) memset(zeros->constant->data, 0, tauto_tensor_bytes(zeros->constant));
  if (name) levels->name = tauto_builder_need(b, tauto_arena_string(&b->graph->arena, name));
  return EMIT_AXIS(b, dequantize_linear, axis, levels, scales, zeros);
}

/* An integer kernel adds the bias to its sums, so the bias has their scale. */
static tauto_value *emit_bias(copier *c, const tauto_layer *layer) {
  tauto_builder *b = &c->b;
  const tauto_tensor *bias = &layer->fitted_bias;
  if (layer->node->op == &tauto_op_matmul) return tauto_const(b, tauto_tensor_share(bias));
  float input_scale = c->excerpt->quantizers->of_value[layer->node->in[0]->id]->scale;
  tauto_value *levels = tauto_const_new(b, TAUTO_INT32, 1, &layer->channels);
  tauto_value *scales = tauto_const_new(b, TAUTO_FLOAT32, 1, &layer->channels);
  for (int64_t channel = 0; levels && scales && channel < layer->channels; channel++) {
    float scale = input_scale * ((const float *)layer->scales.data)[channel % layer->scales.count];
    tauto_set_real(scales->constant, channel, scale);
    tauto_set_real(levels->constant, channel, nearbyint(tauto_get_real(bias, channel) / scale));
  }
  return emit_dequantized(b, levels, scales, 0, layer->bias->name);
}

static void emit_constants(copier *c, const tauto_layer *layer) {
  tauto_builder *b = &c->b;
  b->source = b->name = tauto_builder_need(
      b, tauto_arena_format(&b->graph->arena, "%s_weights", layer->node->source ? layer->node->source : "layer"));
  tauto_value *levels = tauto_const(b, tauto_tensor_share(&layer->levels));
  tauto_value *scales = tauto_const(b, tauto_tensor_share(&layer->scales));
  c->copies[layer->weights->id] = emit_dequantized(b, levels, scales, tauto_scale_axis(layer), layer->weights->name);
  if (layer->bias && c->excerpt->treatments) c->copies[layer->bias->id] = emit_bias(c, layer);
}

static void copy_node(copier *c, const tauto_node *node) {
  const tauto_layer *layer = tauto_layer_at(c->excerpt->network, node);
  bool in_integer = treatment_of(c, node->out[0]).in_integer;
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i]) c->copies[node->in[i]->id] = copy_to_read(c, node->in[i], in_integer);
  if (layer && layer->weights && !layer->in_float && c->excerpt->rounds_weights) emit_constants(c, layer);
  if (c->b.status != TAUTO_OK || !tauto_copy_node(&c->b, node, c->copies)) return;
  for (int i = 0; i < node->out_count; i++) c->exact[node->out[i]->id] = c->copies[node->out[i]->id];
}

static tauto_status add_input(copier *c, const tauto_value *value) {
  tauto_type type = value->type;
  for (int axis = 0; axis < type.rank; axis++)
    if (!tauto_dim_is_fixed(type.dims[axis]))
      type.dims[axis] = tauto_dim_symbol(c->b.graph->symbols, value->producer ? NULL : tauto_dim_name(type.dims[axis]));
  TAUTO_NEED_MEMORY(c->exact[value->id] = tauto_graph_add_input(c->b.graph, value->name ? value->name : "", &type));
  return TAUTO_OK;
}

static tauto_status add_outputs(copier *c) {
  const tauto_excerpt *e = c->excerpt;
  const tauto_graph *source = e->network->graph;
  tauto_graph *graph = c->b.graph;
  size_t count = e->outputs ? e->outputs->count : (size_t)source->results->in_count;
  tauto_value **outputs = tauto_arena_alloc(&graph->arena, count, sizeof *outputs);
  TAUTO_NEED_MEMORY(outputs);
  for (size_t i = 0; i < count; i++) {
    const tauto_value *value = e->outputs ? e->outputs->items[i] : source->results->in[i];
    outputs[i] = copy_to_read(c, value, false);
  }
  TAUTO_TRY(c->b.status);
  for (size_t i = 0; !e->outputs && i < source->state.count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(graph->state, tauto_tensor_share(&source->state.items[i])));
  return tauto_graph_set_outputs(graph, outputs, e->outputs ? NULL : source->output_names, (int)count);
}

static tauto_status copy_all(copier *c) {
  const tauto_excerpt *e = c->excerpt;
  const tauto_graph *source = e->network->graph;
  TAUTO_NEED_MEMORY(c->b.graph && c->copies && c->exact && c->rounded);
  c->b.graph->given_elements = source->given_elements;
  for (size_t i = 0; i < (e->inputs ? e->inputs->count : source->inputs.count); i++)
    TAUTO_TRY(add_input(c, e->inputs ? e->inputs->items[i] : source->inputs.items[i]));
  for (size_t at = e->first; at < (e->end ? e->end : e->network->nodes.count) && c->b.status == TAUTO_OK; at++)
    copy_node(c, e->network->nodes.items[at]);
  TAUTO_TRY(c->b.status);
  TAUTO_TRY(add_outputs(c));
  tauto_graph_prune_all(c->b.graph);
  return TAUTO_OK;
}

tauto_status tauto_excerpt_graph(const tauto_excerpt *excerpt, tauto_graph **graph) {
  tauto_arena arena = {0};
  copier c = {.excerpt = excerpt,
              .b = {.graph = tauto_graph_new(NULL)},
              .copies = tauto_table_of_values(excerpt->network, &arena, sizeof *c.copies),
              .exact = tauto_table_of_values(excerpt->network, &arena, sizeof *c.exact),
              .rounded = tauto_table_of_values(excerpt->network, &arena, sizeof *c.rounded)};
  tauto_status status = copy_all(&c);
  tauto_arena_free(&arena);
  if (status == TAUTO_OK)
    *graph = c.b.graph;
  else
    tauto_graph_free(c.b.graph);
  return status;
}

tauto_status tauto_excerpt_engine(const tauto_excerpt *excerpt, tauto_engine **engine) {
  tauto_graph *graph;
  TAUTO_TRY(tauto_excerpt_graph(excerpt, &graph));
  tauto_engine_options options = {.threads = excerpt->network->threads, .seed = &(uint64_t){0}};
  tauto_status status = tauto_engine_new(graph, &options, engine);
  tauto_graph_free(graph);
  return status;
}
