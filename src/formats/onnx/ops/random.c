/* Random operators, and Dropout. */
#include "ops/emit/random.h"

#include "formats/onnx/ops/operator.h"
#include "ops/control/flow.h"

static tauto_random_source source_of(tauto_onnx_node *node) {
  const onnx_attribute *seed = tauto_onnx_take(node, "seed", ONNX_FLOAT);
  node->must_copy = true;
  return (tauto_random_source){.seeded = seed, .seed = seed ? seed->f : 0};
}

static tauto_value *draw(tauto_onnx_node *node, const tauto_op *op, tauto_random_attrs attrs) {
  tauto_builder *b = node->builder;
  tauto_random_source source = source_of(node);
  tauto_dtype dtype = tauto_onnx_dtype_attr(node, "dtype", node->in[0] ? node->in[0]->type.dtype : TAUTO_FLOAT32);
  if (node->in[0]) return tauto_emit_draw(b, &source, op, attrs, dtype, EMIT(b, shape, node->in[0]));
  tauto_ints shape = tauto_onnx_ints(node, "shape");
  return tauto_emit_draw(b, &source, op, attrs, dtype, tauto_const_ints(b, shape.at, (int)shape.count));
}

static tauto_value *read_normal(tauto_onnx_node *node) {
  float mean = tauto_onnx_float(node, "mean", 0), scale = tauto_onnx_float(node, "scale", 1);
  return draw(node, &tauto_op_random_normal, (tauto_random_attrs){.shift = mean, .scale = scale});
}

static tauto_value *read_uniform(tauto_onnx_node *node) {
  float low = tauto_onnx_float(node, "low", 0), high = tauto_onnx_float(node, "high", 1);
  return draw(node, &tauto_op_random_uniform, (tauto_random_attrs){.shift = low, .scale = high - low});
}

static tauto_value *read_bernoulli(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_random_source source = source_of(node);
  tauto_dtype dtype = tauto_onnx_dtype_attr(node, "dtype", node->in[0]->type.dtype);
  return tauto_emit_cast(b, tauto_emit_bernoulli(b, &source, node->in[0], EMIT(b, shape, node->in[0])), dtype);
}

static tauto_value *read_multinomial(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_random_source source = source_of(node);
  tauto_dtype dtype = tauto_onnx_dtype_attr(node, "dtype", TAUTO_INT32);
  tauto_value *count = CONST_INTS(b, tauto_onnx_int(node, "sample_size", 1));
  return tauto_emit_cast(b, tauto_emit_categorical(b, &source, node->in[0], count), dtype);
}

/* ---- Dropout ---- */

enum { RATIO = 1, TRAINING };
static const float usual_ratio = 0.5F;

static bool is_constant_zero(const tauto_value *value) {
  double scalar;
  return tauto_scalar_of(value, &scalar) && scalar == 0;
}

/* The mask of a Dropout that drops nothing, or NULL if nothing reads it. */
static tauto_value *all_kept(const tauto_onnx_node *node, tauto_builder *b) {
  enum { BOOLEAN_MASK_OPSET = 10 };
  if (!tauto_onnx_wants(node, 1)) return NULL;
  tauto_dtype dtype = node->opset < BOOLEAN_MASK_OPSET ? node->in[0]->type.dtype : TAUTO_BOOL;
  tauto_value *kept = tauto_const_scalar(b, dtype, 1);
  return EMIT(b, expand, kept, EMIT(b, shape, node->in[0]));
}

static tauto_dropout drop(const tauto_onnx_node *node, tauto_builder *b, const onnx_attribute *seed) {
  tauto_random_source source = seed ? tauto_random_seeded(seed->i, 0) : (tauto_random_source){0};
  tauto_value *ratio = node->in[RATIO] ? node->in[RATIO] : tauto_const_like(b, node->in[0], usual_ratio);
  return tauto_emit_dropout(b, &source, node->in[0], tauto_emit_scalar(b, ratio), NULL);
}

/* With the mode as an input, only a run in training draws. */
static tauto_value *drop_if_training(tauto_onnx_node *node, const onnx_attribute *seed) {
  tauto_builder *b = node->builder, training = tauto_body_new(b), inference = tauto_body_new(b);
  int count = tauto_onnx_wants(node, 1) ? 2 : 1;
  tauto_dropout dropped = drop(node, &training, seed);
  tauto_body_finish(b, &training, (tauto_value *[]){dropped.result, dropped.kept}, count);
  tauto_body_finish(b, &inference, (tauto_value *[]){node->in[0], all_kept(node, &inference)}, count);
  return tauto_onnx_set_outputs(node, tauto_emit_if(b, node->in[TRAINING], &training, &inference));
}

/* The node stays, so that a writer can tell where the model drops elements in training. */
static tauto_value *drop_nothing(const tauto_onnx_node *node, double ratio) {
  tauto_value *x = node->in[0];
  bool known = !node->in[RATIO] || tauto_scalar_of(node->in[RATIO], &ratio);
  if (!known || !(ratio > 0 && ratio < 1) || !tauto_is_float(x) || x->type.containers || x->constant) return x;
  return EMIT_ATTRS(node->builder, dropout, &(tauto_dropout_attrs){.ratio = (float)ratio}, x);
}

static tauto_value *read_dropout(tauto_onnx_node *node) {
  enum { MODE_OPSET = 12 };
  float old_ratio = tauto_onnx_float(node, "ratio", usual_ratio); /* The opsets that have it have no training mode. */
  const onnx_attribute *seed = tauto_onnx_take(node, "seed", ONNX_INT);
  if (!node->in[TRAINING] || is_constant_zero(node->in[TRAINING]) || is_constant_zero(node->in[RATIO])) {
    tauto_onnx_set_output(node, 1, all_kept(node, node->builder));
    return drop_nothing(node, old_ratio);
  }
  tauto_onnx_working_dtype(node);
  node->copied_since = MODE_OPSET;
  if (!node->in[TRAINING]->constant) return drop_if_training(node, seed);
  tauto_dropout dropped = drop(node, node->builder, seed);
  tauto_onnx_set_output(node, 1, dropped.kept);
  return dropped.result;
}

const tauto_onnx_operator tauto_onnx_random_operators[] = {
    {.name = "Bernoulli", .read = read_bernoulli, .inputs = {1, 1}, .since = 15, .copied_since = 15},
    {.name = "Dropout", .read = read_dropout, .inputs = {1, 3}},
    {.name = "Multinomial", .read = read_multinomial, .inputs = {1, 1}, .since = 7, .copied_since = 7},
    {.name = "RandomNormal", .read = read_normal, .inputs = {0, 0}, .copied_since = 1},
    {.name = "RandomNormalLike", .read = read_normal, .inputs = {1, 1}, .copied_since = 1},
    {.name = "RandomUniform", .read = read_uniform, .inputs = {0, 0}, .copied_since = 1},
    {.name = "RandomUniformLike", .read = read_uniform, .inputs = {1, 1}, .copied_since = 1},
    {0},
};
