/* What the readers of ai.onnx.ml have in common. The standard says little of these operators, so their meaning is ONNX
 * Runtime's. A case in which that contradicts the standard, and which no converter is known to write, is refused. */
#pragma once

#include "formats/onnx/ops/operator.h"

/* The values of the attribute post_transform. */
typedef enum { ML_NONE, ML_SOFTMAX, ML_LOGISTIC, ML_SOFTMAX_ZERO } ml_transform;

/* Gives an attribute that is a list, or an empty one if it is absent. */
const onnx_attribute *tauto_ml_list(tauto_onnx_node *node, const char *name, onnx_attribute_type type);
/* These give such a list as a vector, or NULL if it is empty. The second also looks for NAME_as_tensor. */
tauto_value *tauto_ml_ints(tauto_onnx_node *node, const char *name);
tauto_value *tauto_ml_reals(tauto_onnx_node *node, const char *name, tauto_dtype dtype);
/* Gives an attribute that is a tensor as a vector, or NULL if it is absent. */
tauto_value *tauto_ml_tensor(tauto_onnx_node *node, const char *name);
/* The length of such a vector. */
static inline int64_t tauto_ml_count(const tauto_value *vector) { return vector ? vector->constant->count : 0; }
/* Gives the classes' labels, of which there must be two or more. */
tauto_value *tauto_ml_labels(tauto_onnx_node *node, const char *name);
/* Reads post_transform. Only a node with several scores may have one. */
ml_transform tauto_ml_read_transform(tauto_onnx_node *node, int64_t scores);

/* Gives the first input as a matrix of that type, with a row for each sample. A vector is one sample. */
tauto_value *tauto_ml_samples(tauto_onnx_node *node, tauto_dtype dtype);
/* Multiplies samples by a vector that holds so many rows, which gives a column for each of those. */
tauto_value *tauto_ml_times_rows(tauto_onnx_node *node, tauto_value *samples, tauto_value *vector, int64_t rows);
/* Applies post_transform to a matrix of scores. */
tauto_value *tauto_ml_transformed(tauto_builder *b, tauto_value *scores, ml_transform transform);
/* Gives each sample the label of its first highest score. */
tauto_value *tauto_ml_best_label(tauto_builder *b, tauto_value *scores, tauto_value *labels);
/* Makes a written ONNX file keep the node itself. */
static inline void tauto_ml_keep_in_files(tauto_onnx_node *node) {
  node->copied_since = 1;
  node->must_copy = true;
}
