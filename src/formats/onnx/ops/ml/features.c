/* The operators of ai.onnx.ml that prepare features. */
#include <math.h>

#include "formats/onnx/ops/ml/common.h"
#include "ops/emit/lookup.h"
#include "ops/ops.h"

static tauto_value *required(tauto_onnx_node *node, tauto_value *attribute, const char *name) {
  if (!attribute && !node->stopped) TAUTO_ONNX_INVALID(node, "%s lacks its %s", node->proto->op_type, name);
  return attribute;
}

static tauto_value *read_scaler(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_dtype dtype = tauto_working_dtype(node->in[0]);
  tauto_value *offset = required(node, tauto_ml_reals(node, "offset", dtype), "offset");
  tauto_value *scale = required(node, tauto_ml_reals(node, "scale", dtype), "scale");
  tauto_value *centred = EMIT(b, sub, tauto_emit_cast(b, node->in[0], dtype), offset);
  return tauto_emit_cast(b, EMIT(b, mul, centred, scale), TAUTO_FLOAT32);
}

/* MAX is the largest element, and not the largest magnitude. A row whose norm is zero stays as it is. */
static tauto_value *read_normalizer(tauto_onnx_node *node) {
  enum { MAX, L1, L2 };
  static const char *const norms[] = {"MAX", "L1", "L2", NULL};
  tauto_builder *b = node->builder;
  int kind = tauto_onnx_word(node, "norm", norms);
  if (!tauto_onnx_has_rank(node, 0, 1, 2)) return NULL;
  tauto_value *x = tauto_emit_cast(b, node->in[0], TAUTO_FLOAT32);
  tauto_value *terms = kind == MAX ? x : kind == L1 ? EMIT(b, abs, x) : EMIT(b, mul, x, x);
  const tauto_op *reduction = kind == MAX ? &tauto_op_reduce_max : &tauto_op_reduce_sum;
  tauto_value *norm = tauto_emit_reduce(b, reduction, terms, CONST_INTS(b, -1), true);
  if (kind == L2) norm = EMIT(b, sqrt, norm);
  tauto_value *is_nonzero = EMIT(b, not, EMIT_SCALAR(b, equal, norm, 0));
  return EMIT(b, div, x, tauto_emit_where_else(b, is_nonzero, norm, 1));
}

static tauto_value *read_binarizer(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  float threshold = tauto_onnx_float(node, "threshold", 0);
  tauto_value *x = tauto_emit_cast(b, node->in[0], tauto_working_dtype(node->in[0]));
  return tauto_emit_cast(b, EMIT_SCALAR(b, greater, x, threshold), node->in[0]->type.dtype);
}

static tauto_value *read_imputer(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_value *x = node->in[0];
  tauto_value *reals = tauto_ml_reals(node, "imputed_value_floats", tauto_working_dtype(x));
  tauto_value *ints = tauto_ml_ints(node, "imputed_value_int64s");
  float real = tauto_onnx_float(node, "replaced_value_float", 0);
  int64_t integer = tauto_onnx_int(node, "replaced_value_int64", 0);
  tauto_value *imputed = tauto_emit_cast(b, required(node, tauto_is_float(x) ? reals : ints, "values"), x->type.dtype);
  tauto_value *is_missing = !tauto_is_float(x) ? EMIT(b, equal, tauto_emit_int64(b, x), tauto_const_int(b, integer))
                            : isnan(real)      ? EMIT(b, is_nan, x)
                                               : EMIT_SCALAR(b, equal, x, real);
  return EMIT(b, where, is_missing, imputed, x);
}

/* A vector gives a matrix of one row. */
static tauto_value *read_feature_extractor(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  if (!tauto_onnx_has_rank(node, 0, 1, TAUTO_MAX_RANK)) return NULL;
  tauto_value *x = node->in[0]->type.rank == 1 ? tauto_emit_unsqueeze(b, node->in[0], 0) : node->in[0];
  return EMIT_AXIS(b, gather, -1, x, tauto_emit_int64_vector(b, node->in[1]));
}

static tauto_value *read_feature_vectorizer(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  const onnx_attribute *widths = tauto_ml_list(node, "inputdimensions", ONNX_INTS);
  if (widths->n_ints != (size_t)node->in_count) TAUTO_ONNX_INVALID(node, "inputdimensions does not match the inputs");
  for (int i = 0; i < node->in_count && tauto_onnx_has_rank(node, i, 1, TAUTO_MAX_RANK); i++) {
    int rank = node->in[i]->type.rank;
    tauto_value *x = tauto_emit_cast(b, node->in[i], TAUTO_FLOAT32);
    node->in[i] = x = rank == 1 ? tauto_emit_unsqueeze(b, x, 0) : tauto_emit_merge(b, x, 1, rank - 1);
    if (!x) return NULL;
    if (!tauto_dim_equal(x->type.dims[1], tauto_dim_of(widths->ints[i])))
      TAUTO_ONNX_UNSUPPORTED(node, "FeatureVectorizer of an input that may have another width is not supported");
  }
  return tauto_emit_list(b, &tauto_op_concat, &(tauto_axis_attrs){.axis = 1}, node->in, node->in_count);
}

/* ---- Encoders ---- */

/* Gives the position of each element among the keys, and their number for one that is not there. */
static tauto_value *positions_among_integers(tauto_onnx_node *node, tauto_value *keys) {
  tauto_builder *b = node->builder;
  int64_t count = tauto_ml_count(keys);
  tauto_lookup_table table = tauto_emit_sorted_table(b, keys->constant, tauto_const_range(b, count));
  for (int64_t i = 1; i < tauto_ml_count(table.keys) && !node->stopped; i++)
    if (tauto_get_int(table.keys->constant, i) == tauto_get_int(table.keys->constant, i - 1))
      TAUTO_ONNX_UNSUPPORTED(node, "a key that is listed twice is not supported");
  tauto_value *wanted = tauto_emit_cast(b, node->in[0], TAUTO_INT64);
  return tauto_emit_lookup(b, table, wanted, tauto_const_int(b, count));
}

/* The same for floats, of which NaN is a key like any other. */
static tauto_value *positions_among_floats(tauto_onnx_node *node, tauto_value *keys) {
  tauto_builder *b = node->builder;
  int64_t count = tauto_ml_count(keys);
  tauto_value *x = tauto_emit_unsqueeze(b, node->in[0], -1);
  tauto_value *matches = EMIT(b, or, EMIT(b, equal, x, keys), EMIT(b, and, EMIT(b, is_nan, x), EMIT(b, is_nan, keys)));
  tauto_value *candidates = tauto_emit_where_else(b, matches, tauto_const_range(b, count), (double)count);
  return tauto_emit_reduce(b, &tauto_op_reduce_min, candidates, CONST_INTS(b, -1), false);
}

static tauto_value *read_one_hot_encoder(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  bool allows_others = tauto_onnx_int(node, "zeros", 1);
  if (tauto_ml_list(node, "cats_strings", ONNX_STRINGS)->n_strings)
    TAUTO_ONNX_UNSUPPORTED(node, "categories that are strings are supported only in a Python session");
  tauto_value *categories = required(node, tauto_ml_ints(node, "cats_int64s"), "categories");
  if (!categories) return NULL;
  tauto_value *positions = positions_among_integers(node, categories);
  tauto_value *all = tauto_const_range(b, tauto_ml_count(categories));
  if (!allows_others) positions = EMIT(b, gather, all, positions); /* which fails for an unknown category */
  return tauto_emit_cast(b, EMIT(b, equal, tauto_emit_unsqueeze(b, positions, -1), all), TAUTO_FLOAT32);
}

/* The one of the three forms that the node has. */
static tauto_value *listed(tauto_onnx_node *node, const char *ints, const char *floats, const char *tensor) {
  tauto_value *as_ints = tauto_ml_ints(node, ints), *as_floats = tauto_ml_reals(node, floats, TAUTO_FLOAT32);
  tauto_value *as_tensor = tauto_ml_tensor(node, tensor);
  return as_ints ? as_ints : as_floats ? as_floats : tauto_ml_count(as_tensor) ? as_tensor : NULL;
}

static tauto_value *read_label_encoder(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  tauto_value *keys = listed(node, "keys_int64s", "keys_floats", "keys_tensor");
  tauto_value *values = listed(node, "values_int64s", "values_floats", "values_tensor");
  tauto_value *otherwise = tauto_ml_tensor(node, "default_tensor");
  int64_t integer = tauto_onnx_int(node, "default_int64", -1);
  float real = tauto_onnx_float(node, "default_float", -0.0F);
  tauto_onnx_take(node, "default_string", ONNX_STRING);
  if (node->stopped) return NULL;
  if (!keys || !values) {
    TAUTO_ONNX_UNSUPPORTED(node, "LabelEncoder needs keys and values, which may be strings only in a Python session");
    return NULL;
  }
  if (tauto_ml_count(keys) != tauto_ml_count(values) || tauto_ml_count(otherwise) > 1 ||
      keys->type.dtype != node->in[0]->type.dtype)
    TAUTO_ONNX_INVALID(node, "the keys, the values, the default and the input do not suit each other");
  if (!tauto_ml_count(otherwise))
    otherwise =
        tauto_is_float(values) ? tauto_const_reals(b, TAUTO_FLOAT32, &(double){real}, 1) : CONST_INTS(b, integer);
  tauto_value *choices = EMIT_AXIS(b, concat, 0, values, tauto_emit_cast(b, otherwise, values->type.dtype));
  return EMIT(b, gather, choices,
              (tauto_is_float(keys) ? positions_among_floats : positions_among_integers)(node, keys));
}

/* A session that asks for it has had the node replaced, in read/texts.c. */
static tauto_value *read_zip_map(tauto_onnx_node *node) {
  tauto_onnx_take(node, "classlabels_int64s", ONNX_INTS);
  tauto_onnx_take(node, "classlabels_strings", ONNX_STRINGS);
  TAUTO_ONNX_UNSUPPORTED(node, "ZipMap is supported only in a Python session: name its input \"%.100s\" in --outputs",
                         node->proto->input[0]);
  return NULL;
}

const tauto_onnx_operator tauto_onnx_ml_feature_operators[] = {
    {.name = "ai.onnx.ml.ArrayFeatureExtractor", .read = read_feature_extractor, .inputs = {2, 2}},
    {.name = "ai.onnx.ml.Binarizer", .read = read_binarizer, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.FeatureVectorizer", .read = read_feature_vectorizer, .inputs = {1, TAUTO_ONNX_VARIADIC}},
    {.name = "ai.onnx.ml.Imputer", .read = read_imputer, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.LabelEncoder", .read = read_label_encoder, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.Normalizer", .read = read_normalizer, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.OneHotEncoder", .read = read_one_hot_encoder, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.Scaler", .read = read_scaler, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.ZipMap", .read = read_zip_map, .inputs = {1, 1}},
    {0},
};
