#include "quantize/qdq.h"

#include <math.h>

#include "ops/core/copy.h"
#include "passes/simplify/simplify.h"
#include "quantize/embeddings.h"

typedef struct {
  const tauto_excerpt *excerpt;
  tauto_builder b;
  tauto_value **copies, **exact, **amplified, **rounded; /* `copies` is what the next node reads of the others */
} copier;

static tauto_treatment treatment_of(const copier *c, const tauto_value *value) {
  return c->excerpt->treatments ? c->excerpt->treatments[value->id] : (tauto_treatment){0};
}

static void name_after(tauto_builder *b, const tauto_value *value, const char *suffix) {
  const char *name = value->name ? value->name : value->producer ? value->producer->source : NULL;
  b->source = b->name = tauto_builder_need(b, tauto_arena_format(&b->graph->arena, "%s_%s", name ? name : "x", suffix));
}

static tauto_value *amplified_copy(copier *c, const tauto_value *value) {
  tauto_gains gains = c->excerpt->network->gains[value->id];
  if (!gains.count) return c->exact[value->id];
  if (c->amplified[value->id]) return c->amplified[value->id];
  int64_t dims[TAUTO_MAX_RANK] = {gains.count};
  for (int axis = 1; axis < TAUTO_MAX_RANK; axis++) dims[axis] = 1;
  name_after(&c->b, value, "equalized");
  tauto_value *factors = tauto_const_new(&c->b, TAUTO_FLOAT32, value->type.rank - gains.axis, dims);
  if (factors) memcpy(factors->constant->data, gains.factors, tauto_tensor_bytes(factors->constant));
  return c->amplified[value->id] = EMIT(&c->b, mul, c->exact[value->id], factors);
}

/* A constant has levels that just span its numbers. */
static tauto_quantizer quantizer_of(const copier *c, const tauto_value *value) {
  if (!value->constant) return *c->excerpt->quantizers->of_value[value->id];
  double low = 0, high = 0;
  for (int64_t i = 0; i < value->constant->count; i++) {
    double number = tauto_get_real(value->constant, i);
    low = isfinite(number) ? fmin(low, number) : low;
    high = isfinite(number) ? fmax(high, number) : high;
  }
  tauto_quantizer quantizer = {.source = value};
  tauto_set_range(&quantizer, low, high);
  return quantizer;
}

static tauto_value *rounded_copy(copier *c, const tauto_value *value) {
  if (c->rounded[value->id]) return c->rounded[value->id];
  tauto_quantizer quantizer = quantizer_of(c, value);
  tauto_builder *b = &c->b;
  tauto_value *x = amplified_copy(c, value);
  name_after(b, value, "quantized");
  tauto_value *scale = tauto_const_scalar(b, TAUTO_FLOAT32, quantizer.scale);
  tauto_value *zero = tauto_const_scalar(b, TAUTO_UINT8, quantizer.zero_point);
  tauto_value *levels = EMIT(b, quantize_linear, x, scale, zero);
  return c->rounded[value->id] =
             EMIT(b, dequantize_linear, value->constant ? tauto_evaluated(b, levels) : levels, scale, zero);
}

/* `reader` is NULL for an output. */
static tauto_value *copy_to_read(copier *c, const tauto_value *value, const tauto_node *reader) {
  const tauto_layer *layer = reader ? tauto_layer_at(c->excerpt->network, reader) : NULL;
  bool by_integer_node = layer ? !layer->in_float : reader && treatment_of(c, reader->out[0]).in_integer;
  tauto_treatment treatment = treatment_of(c, value);
  if (value->constant && !tauto_copy_of(&c->b, value, c->exact)) return NULL;
  if (value->constant) by_integer_node = by_integer_node && tauto_reads_rounded_constants(reader);
  if (treatment.rounded && (treatment.in_integer || by_integer_node)) return rounded_copy(c, value);
  return layer ? amplified_copy(c, value) : c->exact[value->id];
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
  c->exact[layer->weights->id] = emit_dequantized(b, levels, scales, tauto_scale_axis(layer), layer->weights->name);
  if (layer->bias && c->excerpt->treatments) c->exact[layer->bias->id] = emit_bias(c, layer);
}

/* A target without float kernels reads them as rounded constants. A part of the network measures something else. */
static bool rounds_embeddings(const tauto_excerpt *e) {
  return e->rounds_weights && !e->end && !e->network->float_embeddings && !e->network->all_integer;
}

static void copy_node(copier *c, const tauto_node *node) {
  if (rounds_embeddings(c->excerpt) && tauto_looks_up_embeddings(c->excerpt->network, node)) {
    tauto_value *indices = copy_to_read(c, node->in[1], node);
    name_after(&c->b, node->out[0], "rows");
    c->exact[node->out[0]->id] = tauto_emit_int8_embeddings(&c->b, node, indices);
    return;
  }
  const tauto_layer *layer = tauto_layer_at(c->excerpt->network, node);
  if (layer && layer->weights && !layer->in_float && c->excerpt->rounds_weights) emit_constants(c, layer);
  for (int i = 0; i < node->in_count; i++)
    if (node->in[i]) c->copies[node->in[i]->id] = copy_to_read(c, node->in[i], node);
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
    outputs[i] = copy_to_read(c, value, NULL);
  }
  TAUTO_TRY(c->b.status);
  for (size_t i = 0; !e->outputs && i < source->state.count; i++)
    TAUTO_NEED_MEMORY(TAUTO_PUSH(graph->state, tauto_tensor_share(&source->state.items[i])));
  return tauto_graph_set_outputs(graph, outputs, e->outputs ? NULL : source->output_names, (int)count);
}

static tauto_status copy_all(copier *c) {
  const tauto_excerpt *e = c->excerpt;
  const tauto_graph *source = e->network->graph;
  TAUTO_NEED_MEMORY(c->b.graph && c->copies && c->exact && c->amplified && c->rounded);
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
              .amplified = tauto_table_of_values(excerpt->network, &arena, sizeof *c.amplified),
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
