#include "formats/keras/write/recognize/attention.h"

#include <inttypes.h>
#include <math.h>

#include "formats/keras/write/core/written.h"
#include "formats/keras/write/recognize/heads.h"
#include "formats/keras/write/recognize/hiding.h"

enum { QUERY, KEY, VALUE, OPERANDS };

/* One operand of the two products, as a projection of a sequence. */
typedef struct {
  keras_heads heads;
  keras_piece_source steps; /* the other axis before the columns is the batch */
  int64_t count, depth;     /* of the heads */
} projection;

typedef struct {
  tauto_builder *b;
  tauto_linear output;
  const tauto_node *scores, *mixture; /* the two products */
  projection projections[OPERANDS];
  double scale;
  float dropout;
  keras_hiding hiding;
  bool steps_first; /* in the rows of the output layer */
} attention;

static tauto_value *input_of(const projection *p) { return p->heads.layer.node->in[0]; }
static tauto_dim batch_of(const projection *p) { return input_of(p)->type.dims[!p->steps]; }

/* ---- Matching ---- */

/* The last two axes must be the steps and the features of one head, and the heads must follow each other. */
static bool match_projection(tauto_symbols *symbols, const tauto_value *y, bool features_first, projection *p) {
  int rank = y->type.rank;
  if (!tauto_keras_heads_of(symbols, y, &p->heads) || p->heads.count < 2) return false;
  const keras_piece *matrix = p->heads.pieces + p->heads.count - 2;
  const keras_piece *steps = &matrix[features_first], *features = &matrix[!features_first];
  if (matrix[0].axis != rank - 2 || matrix[1].axis != rank - 1 || steps->source == KERAS_COLUMNS ||
      features->source != KERAS_COLUMNS || features->stride != 1)
    return false;
  p->steps = steps->source;
  p->depth = features->size.constant;
  p->count = 1;
  for (const keras_piece *piece = p->heads.pieces; piece < matrix; piece++) {
    if (piece->axis >= rank - 2) return false;
    if (piece->source != KERAS_COLUMNS) continue;
    if (p->count > 1 || piece->stride != p->depth) return false;
    p->count = piece->size.constant;
  }
  return true;
}

/* Whether the samples and heads of two operands meet each other in a product. */
static bool are_stacked_alike(const keras_heads *x, const keras_heads *y) {
  bool alike = x->count == y->count;
  for (int i = 0; alike && i < x->count - 1; i++) alike = x->pieces[i].axis == y->pieces[i].axis;
  /* Dynamic batches of different inputs may differ only by broadcasting, which the layer does too. */
  for (int i = 0; alike && i < x->count - 2; i++) {
    tauto_dim one = x->pieces[i].size, other = y->pieces[i].size;
    alike = (x->pieces[i].source == KERAS_COLUMNS) == (y->pieces[i].source == KERAS_COLUMNS) &&
            (tauto_dim_equal(one, other) || (!tauto_dim_is_fixed(one) && !tauto_dim_is_fixed(other)));
  }
  return alike;
}

static const tauto_value *unscaled(const tauto_value *x, double *scale) {
  for (const tauto_value *before; tauto_only_reader(x) && (before = tauto_keras_before_scaling(x->producer, scale));)
    x = before;
  return x;
}

/* PyTorch writes Where(IsNaN(x), 0, x) behind its softmax. This gives x, if nothing else reads it, or else NULL. */
static const tauto_value *before_guard(const tauto_value *y) {
  const tauto_node *choice = tauto_producer_if(y, &tauto_op_where);
  const tauto_node *test = choice ? tauto_producer_if(choice->in[0], &tauto_op_is_nan) : NULL;
  double filler;
  if (!test || test->in[0] != choice->in[2] || !tauto_scalar_of(choice->in[1], &filler) || filler != 0) return NULL;
  TAUTO_EACH_USE(use, choice->in[2])
    if (use->node != choice && use->node != test) return NULL;
  return choice->in[2];
}

/* Softmax(scale * Q . K), perhaps with a mask and a dropout. */
static bool match_weights(attention *a, const tauto_value *weights) {
  if (tauto_producer_if(weights, &tauto_op_dropout) && tauto_only_reader(weights)) {
    a->dropout = ((const tauto_dropout_attrs *)weights->producer->attrs)->ratio;
    weights = weights->producer->in[0];
  }
  if (!tauto_only_reader(weights)) return false;
  const tauto_value *guarded = before_guard(weights);
  const tauto_node *softmax = tauto_producer_if(guarded ? guarded : weights, &tauto_op_softmax);
  int rank = weights->type.rank;
  if (!softmax || !tauto_only_reader(softmax->in[0]) ||
      tauto_axis_of(((const tauto_axis_attrs *)softmax->attrs)->axis, rank) != rank - 1)
    return false;
  const tauto_value *scores = tauto_keras_find_hiding(softmax->in[0], guarded, &a->hiding);
  scores = unscaled(scores, &a->scale);
  a->scores = tauto_producer_if(scores, &tauto_op_matmul);
  return a->scores && tauto_only_reader(scores) && scores->type.rank == rank;
}

/* Describes the result of the second product. The samples and steps have the query's sizes or, where `widened` has
 * their bit, those that broadcasting with the mask has made of them. A Reshape may ask for either. */
static keras_heads mixture_heads(const attention *a, unsigned widened) {
  keras_heads heads = a->projections[QUERY].heads;
  int64_t depth = a->projections[VALUE].depth;
  heads.pieces[heads.count - 1].size = tauto_dim_of(depth);
  for (int i = 0; i < heads.count - 1; i++) {
    keras_piece *piece = &heads.pieces[i];
    bool alone = piece[1].axis != piece->axis && (i == 0 || piece[-1].axis != piece->axis);
    if (piece->source == KERAS_COLUMNS)
      piece->stride = depth;
    else if (alone && widened >> piece->source & 1)
      piece->size = a->mixture->out[0]->type.dims[piece->axis];
  }
  return heads;
}

/* The rows of the output layer must be the samples and steps, in either order, and its columns the joined heads. */
static bool match_rows(attention *a) {
  const projection *query = &a->projections[QUERY];
  const tauto_value *joined = a->output.node->in[0];
  keras_heads heads;
  bool followed = false;
  for (unsigned widened = 0; widened < 4 && !followed; widened++) {
    heads = mixture_heads(a, widened);
    followed = tauto_keras_follow_heads(a->b->graph->symbols, a->mixture->out[0], joined, &heads);
  }
  if (!followed) return false;
  for (int i = 0; i < heads.count; i++)
    if ((heads.pieces[i].source == KERAS_COLUMNS) != (heads.pieces[i].axis == joined->type.rank - 1)) return false;
  a->steps_first = heads.pieces[0].source == query->steps && heads.pieces[1].source != KERAS_COLUMNS;
  return heads.pieces[heads.count - 1].stride == 1;
}

/* The layer calls dot_product_attention unless it has a dropout or gives its scores. That function takes only heads of
 * one depth on JAX, and lets a query that sees no key weigh all alike. The other way gives that query zeros. */
static bool avoids_fused_form(const attention *a) {
  return a->dropout != 0 || a->hiding.zeroes_hidden_rows || a->projections[VALUE].depth != a->projections[KEY].depth;
}

static bool match(attention *a) {
  tauto_symbols *symbols = a->b->graph->symbols;
  const tauto_value *x = a->output.node->in[0];
  while (tauto_only_reader(x) && tauto_rearranges(x->producer)) x = x->producer->in[0];
  a->mixture = tauto_producer_if(x, &tauto_op_matmul);
  if (!a->mixture || !tauto_only_reader(x) || !match_weights(a, a->mixture->in[0])) return false;
  const tauto_value *operands[] = {[QUERY] = a->scores->in[0], [KEY] = a->scores->in[1], [VALUE] = a->mixture->in[1]};
  projection *p = a->projections;
  for (int i = QUERY; i < OPERANDS; i++)
    if (operands[i]->type.rank != x->type.rank || !match_projection(symbols, operands[i], i == KEY, &p[i]) ||
        !are_stacked_alike(&p[QUERY].heads, &p[i].heads) || !tauto_only_reader(p[i].heads.layer.weights))
      return false;
  if (a->hiding.may_hide_all && avoids_fused_form(a) != a->hiding.zeroes_hidden_rows) return false;
  a->scale *= p[QUERY].heads.factor * p[KEY].heads.factor;
  /* A mask is laid out as Keras wants it only if the scores are [samples, heads, queries, keys]. */
  const keras_piece *first = p[QUERY].heads.pieces;
  bool usual = x->type.rank == 4 && (first->axis > 1 || first->axis == (first->source == KERAS_COLUMNS)) &&
               (p[QUERY].heads.count < 4 || first[1].axis == 1);
  return isnormal((float)a->scale) && p[VALUE].heads.factor == 1 && (usual || !a->hiding.varies_by_sample) &&
         match_rows(a);
}

/* ---- Building ---- */

static tauto_value *zeros(const attention *a, int64_t count) {
  return tauto_emit_full(a->b, a->output.weights, 0, CONST_INTS(a->b, count));
}

static tauto_value *bias_of(const attention *a, const tauto_linear *layer) {
  tauto_builder *b = a->b;
  if (!layer->bias) return zeros(a, layer->channels);
  return EMIT(b, expand, EMIT_RESHAPE(b, layer->bias, -1), CONST_INTS(b, layer->channels));
}

/* Takes a projection's columns from the last axis, as heads. Keras scales the query by one over the root of its depth,
 * so any other scale goes into its weights. */
static tauto_value *as_heads(const attention *a, int operand, tauto_value *weight) {
  const double same_scale = 0x1p-21;
  tauto_builder *b = a->b;
  const projection *p = &a->projections[operand];
  double factor = operand == QUERY ? a->scale * sqrt((double)p->depth) : 1;
  if (!weight) return NULL;
  int last = weight->type.rank - 1;
  weight = tauto_emit_slice(b, weight, last, p->heads.first_column, p->heads.first_column + p->count * p->depth);
  if (fabs(factor - 1) > same_scale) weight = EMIT_SCALAR(b, mul, weight, factor);
  return last ? EMIT_RESHAPE(b, weight, 0, p->count, p->depth) : EMIT_RESHAPE(b, weight, p->count, p->depth);
}

static int add_weights(const attention *a, bool biased, tauto_value **weights, const char **paths) {
  static const char *const owners[] = {"query", "key", "value", "output"};
  tauto_builder *b = a->b;
  const projection *value = &a->projections[VALUE];
  int count = 0;
  for (int i = QUERY; i <= OPERANDS; i++) {
    const tauto_linear *layer = i < OPERANDS ? &a->projections[i].heads.layer : &a->output;
    tauto_value *kernel = layer->flipped ? EMIT(b, transpose, layer->weights) : layer->weights;
    paths[count] = tauto_keras_text(b, "%s_dense/vars/0", owners[i]);
    weights[count++] = i < OPERANDS ? as_heads(a, i, kernel) : EMIT_RESHAPE(b, kernel, value->count, value->depth, -1);
    if (!biased) continue;
    paths[count] = tauto_keras_text(b, "%s_dense/vars/1", owners[i]);
    weights[count++] = i < OPERANDS ? as_heads(a, i, bias_of(a, layer)) : bias_of(a, layer);
  }
  return count;
}

static tauto_value *batch_first(const attention *a, int operand) {
  const projection *p = &a->projections[operand];
  return p->steps == KERAS_FIRST_AXIS ? EMIT_TRANSPOSE(a->b, input_of(p), 1, 0, 2) : input_of(p);
}

static bool same_input(const projection *x, const projection *y) {
  return input_of(x) == input_of(y) && x->steps == y->steps;
}

/* The name that the first and the last layer have in common, such as "encoder/attention". */
static const char *common_scope(const attention *a) {
  const char *first = a->projections[QUERY].heads.layer.node->source, *last = a->output.node->source;
  size_t length = 0;
  if (!first || !last || strcmp(first, last) == 0) return last;
  for (size_t i = 0; first[i] && first[i] == last[i]; i++)
    if (first[i] == '/') length = i;
  return length ? tauto_keras_text(a->b, "%.*s", (int)length, last) : last;
}

static tauto_value *add_layer(const attention *a) {
  enum { MOST_WEIGHTS = 2 * (OPERANDS + 1) };
  tauto_builder *b = a->b;
  const projection *p = a->projections;
  const char **paths = tauto_builder_need(b, tauto_arena_alloc(&b->graph->arena, MOST_WEIGHTS, sizeof *paths));
  bool biased = a->output.bias || p[QUERY].heads.layer.bias || p[KEY].heads.layer.bias || p[VALUE].heads.layer.bias;
  keras_written written = {
      .class_name = "MultiHeadAttention",
      .settings = tauto_keras_text(b,
                                   "'num_heads': %" PRId64 ", 'key_dim': %" PRId64 ", 'value_dim': %" PRId64
                                   ", 'dropout': %s, 'use_bias': %s, 'output_shape': [%" PRId64 "]",
                                   p[QUERY].count, p[QUERY].depth, p[VALUE].depth, tauto_keras_real(b, a->dropout),
                                   keras_flag(biased), a->output.channels),
      .arguments = "$0, $1",
      .weight_paths = paths};
  b->source = common_scope(a);
  tauto_value *in[OPERANDS + 1 + MOST_WEIGHTS] = {batch_first(a, QUERY)};
  int count = 1;
  in[count++] = same_input(&p[QUERY], &p[VALUE]) ? in[0] : batch_first(a, VALUE);
  if (!same_input(&p[KEY], &p[VALUE])) {
    in[count++] = batch_first(a, KEY);
    written.arguments = "$0, $1, $2";
  }
  bool gives_scores = avoids_fused_form(a) && a->dropout == 0;
  const char *mask = "";
  if (a->hiding.source && !a->hiding.is_causal) {
    mask = tauto_keras_text(b, "'attention_mask': $%d, ", count);
    in[count++] = tauto_keras_emit_mask(b, &a->hiding);
  }
  written.options = tauto_keras_text(b, "%s'return_attention_scores': %s, 'use_causal_mask': %s", mask,
                                     keras_flag(gives_scores), keras_flag(a->hiding.is_causal));
  if (!paths || !in[0]) return NULL;
  written.weight_count = add_weights(a, biased, in + count, paths);
  tauto_type types[] = {in[0]->type, a->scores->out[0]->type};
  types[0].dims[2] = tauto_dim_of(a->output.channels);
  written.types = types;
  const tauto_node *layer = tauto_keras_add(b, written, in, count + written.weight_count, 1 + gives_scores);
  return layer ? layer->out[0] : NULL;
}

static tauto_value *recognize_attention(tauto_rewrite *rewrite, const tauto_node *node) {
  attention a = {.b = &rewrite->builder, .scale = 1};
  const tauto_node *next = tauto_only_reader(node->out[0]);
  tauto_linear with_bias;
  if (a.b->graph->outer || !tauto_linear_of(node->out[0], &a.output) || tauto_is_convolution(a.output.node->op) ||
      (next && next->op == &tauto_op_add && tauto_linear_of(next->out[0], &with_bias) && with_bias.node == node) ||
      !tauto_only_reader(a.output.weights) || !match(&a))
    return NULL;
  const tauto_type *wanted = &node->out[0]->type;
  const projection *query = &a.projections[QUERY];
  if (wanted->rank != 2 && wanted->rank != 3) return NULL;
  /* A batch of one is no piece of any axis, and may stand on either side. */
  if (wanted->rank == 3 && tauto_dim_is(batch_of(query), 1)) a.steps_first = !tauto_dim_is(wanted->dims[0], 1);
  if (wanted->rank == 3 && !tauto_dim_is(batch_of(query), 1) &&
      (tauto_dim_is(wanted->dims[0], 1) || tauto_dim_is(wanted->dims[1], 1)))
    return NULL;
  tauto_value *y = add_layer(&a);
  if (a.steps_first) y = EMIT_TRANSPOSE(a.b, y, 1, 0, 2);
  return wanted->rank == 2 ? tauto_emit_merge(a.b, y, 0, 2) : y;
}

const tauto_rule tauto_keras_attention_rules[] = {
    {.name = "recognize-attention", .root = NULL, .exact = false, .apply = recognize_attention}, {0}};
