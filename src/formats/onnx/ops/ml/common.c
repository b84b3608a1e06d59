#include "formats/onnx/ops/ml/common.h"

#include <math.h>

#include "formats/onnx/core/tensors.h"
#include "ops/ops.h"

const onnx_attribute *tauto_ml_list(tauto_onnx_node *node, const char *name, onnx_attribute_type type) {
  static const onnx_attribute absent = TAUTO_ONNX__ATTRIBUTE__INIT;
  const onnx_attribute *given = tauto_onnx_take(node, name, type);
  return given ? given : &absent;
}

static tauto_value *new_vector(tauto_onnx_node *node, tauto_dtype dtype, int64_t count) {
  return count ? tauto_const_new(node->builder, dtype, 1, &count) : NULL;
}

tauto_value *tauto_ml_ints(tauto_onnx_node *node, const char *name) {
  const onnx_attribute *list = tauto_ml_list(node, name, ONNX_INTS);
  tauto_value *vector = new_vector(node, TAUTO_INT64, (int64_t)list->n_ints);
  for (int64_t i = 0; i < tauto_ml_count(vector); i++) tauto_set_int(vector->constant, i, list->ints[i]);
  return vector;
}

tauto_value *tauto_ml_tensor(tauto_onnx_node *node, const char *name) {
  const onnx_attribute *given = tauto_onnx_take(node, name, ONNX_TENSOR);
  if (!given) return NULL;
  tauto_tensor tensor = {0};
  if (given->t) TAUTO_ONNX_CHECK(node, tauto_onnx_read_tensor(node->scope->file, given->t, &tensor));
  if (tensor.rank != 1 || !tauto_dtype_in(tensor.dtype, TAUTO_COMPUTABLE))
    TAUTO_ONNX_INVALID(node, "the attribute %s is no vector of numbers", name);
  return tauto_const(node->builder, tensor);
}

tauto_value *tauto_ml_reals(tauto_onnx_node *node, const char *name, tauto_dtype dtype) {
  char other_name[64];
  snprintf(other_name, sizeof other_name, "%s_as_tensor", name);
  const onnx_attribute *list = tauto_ml_list(node, name, ONNX_FLOATS);
  const tauto_value *tensor = tauto_ml_tensor(node, other_name);
  if (tauto_ml_count(tensor) && list->n_floats) TAUTO_ONNX_INVALID(node, "%s is given twice", name);
  tauto_value *vector = new_vector(node, dtype, list->n_floats ? (int64_t)list->n_floats : tauto_ml_count(tensor));
  for (int64_t i = 0; i < tauto_ml_count(vector); i++)
    tauto_set_real(vector->constant, i,
                   tensor && !list->n_floats ? tauto_get_real(tensor->constant, i) : list->floats[i]);
  return vector;
}

tauto_value *tauto_ml_labels(tauto_onnx_node *node, const char *name) {
  tauto_value *labels = tauto_ml_ints(node, name);
  if (tauto_ml_list(node, "classlabels_strings", ONNX_STRINGS)->n_strings)
    TAUTO_ONNX_UNSUPPORTED(node, "labels that are strings are supported only in a Python session");
  else if (!node->stopped && tauto_ml_count(labels) < 2)
    TAUTO_ONNX_UNSUPPORTED(node, "a classifier of fewer than two classes is not supported");
  return labels;
}

ml_transform tauto_ml_read_transform(tauto_onnx_node *node, int64_t scores) {
  static const char *const words[] = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", NULL};
  ml_transform transform = (ml_transform)tauto_onnx_word(node, "post_transform", words);
  if (transform != ML_NONE && scores == 1)
    TAUTO_ONNX_UNSUPPORTED(node, "the post_transform %s of a single score is not supported", words[transform]);
  return transform;
}

tauto_value *tauto_ml_samples(tauto_onnx_node *node, tauto_dtype dtype) {
  if (!tauto_onnx_has_rank(node, 0, 1, 2)) return NULL;
  tauto_value *x = tauto_emit_cast(node->builder, node->in[0], dtype);
  return node->in[0]->type.rank == 1 ? tauto_emit_unsqueeze(node->builder, x, 0) : x;
}

tauto_value *tauto_ml_times_rows(tauto_onnx_node *node, tauto_value *samples, tauto_value *vector, int64_t rows) {
  int64_t count = tauto_ml_count(vector);
  if (node->stopped) return NULL;
  if (rows < 1 || !count || count % rows) {
    TAUTO_ONNX_INVALID(node, "%lld numbers do not make %lld rows", (long long)count, (long long)rows);
    return NULL;
  }
  tauto_builder *b = node->builder;
  return EMIT(b, matmul, samples, EMIT_TRANSPOSE(b, EMIT_RESHAPE(b, vector, rows, count / rows), 1, 0));
}

/* Scores of about zero stay zero, and take no part. */
static tauto_value *softmax_of_nonzeros(tauto_builder *b, tauto_value *scores) {
  static const double about_zero = 1e-7;
  tauto_value *counts = EMIT_SCALAR(b, greater, EMIT(b, abs, scores), about_zero);
  return EMIT_AXIS(b, softmax, 1, tauto_emit_where_else(b, counts, scores, -INFINITY));
}

tauto_value *tauto_ml_transformed(tauto_builder *b, tauto_value *scores, ml_transform transform) {
  switch (transform) {
    case ML_SOFTMAX: return EMIT_AXIS(b, softmax, 1, scores);
    case ML_LOGISTIC: return EMIT(b, sigmoid, scores);
    case ML_SOFTMAX_ZERO: return softmax_of_nonzeros(b, scores);
    default: return scores;
  }
}

tauto_value *tauto_ml_best_label(tauto_builder *b, tauto_value *scores, tauto_value *labels) {
  return EMIT(b, gather, labels, EMIT_ATTRS(b, arg_max, &(tauto_arg_attrs){.axis = 1}, scores));
}
