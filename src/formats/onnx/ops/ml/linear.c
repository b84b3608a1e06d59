/* The linear models and support vector machines of ai.onnx.ml. */
#include "formats/onnx/ops/ml/common.h"
#include "ops/catalog/classical.h"
#include "ops/ops.h"

/* The pairs of classes have a table of their coefficients, in which most are zero. */
enum { MOST_PAIR_COEFFICIENTS = 1 << 26 };

static tauto_value *linear_scores(tauto_onnx_node *node, int64_t count) {
  tauto_value *coefficients = tauto_ml_reals(node, "coefficients", TAUTO_FLOAT32);
  tauto_value *intercepts = tauto_ml_reals(node, "intercepts", TAUTO_FLOAT32);
  if (intercepts && tauto_ml_count(intercepts) != count)
    TAUTO_ONNX_UNSUPPORTED(node, "%s needs an intercept for each of its %lld scores", node->proto->op_type,
                           (long long)count);
  tauto_value *samples = tauto_ml_samples(node, TAUTO_FLOAT32);
  return tauto_emit_add_bias(node->builder, tauto_ml_times_rows(node, samples, coefficients, count), intercepts);
}

static tauto_value *read_linear_regressor(tauto_onnx_node *node) {
  int64_t targets = tauto_onnx_int(node, "targets", 1);
  ml_transform transform = tauto_ml_read_transform(node, targets);
  return tauto_ml_transformed(node->builder, linear_scores(node, targets), transform);
}

static tauto_value *read_linear_classifier(tauto_onnx_node *node) {
  tauto_onnx_int(node, "multi_class", 0); /* It only tells how the model was trained. */
  tauto_value *labels = tauto_ml_labels(node, "classlabels_ints");
  ml_transform transform = tauto_ml_read_transform(node, tauto_ml_count(labels));
  tauto_value *scores = linear_scores(node, tauto_ml_count(labels));
  tauto_onnx_set_output(node, 1, tauto_ml_transformed(node->builder, scores, transform));
  return tauto_ml_best_label(node->builder, scores, labels);
}

/* ---- Support vector machines, in float64, since their terms cancel ---- */

static tauto_value *squared_lengths(tauto_builder *b, tauto_value *rows, bool keep) {
  tauto_value *squares = EMIT(b, mul, rows, rows);
  return tauto_emit_reduce(b, &tauto_op_reduce_sum, squares, CONST_INTS(b, 1), keep);
}

/* Gives the kernel of each sample and each of so many support vectors. */
static tauto_value *kernels(tauto_onnx_node *node, int64_t count) {
  enum { LINEAR, POLY, RBF, SIGMOID };
  enum { GAMMA, COEF0, DEGREE, PARAMETERS };
  static const char *const kinds[] = {"LINEAR", "POLY", "RBF", "SIGMOID", NULL};
  tauto_builder *b = node->builder;
  int kind = tauto_onnx_word(node, "kernel_type", kinds);
  const onnx_attribute *given = tauto_ml_list(node, "kernel_params", ONNX_FLOATS);
  const float *parameters = given->n_floats == PARAMETERS ? given->floats : (const float[PARAMETERS]){0};
  tauto_value *vectors = tauto_ml_reals(node, "support_vectors", TAUTO_FLOAT64);
  if (given->n_floats && given->n_floats != PARAMETERS) TAUTO_ONNX_INVALID(node, "kernel_params is not three numbers");
  if (!vectors && !node->stopped) TAUTO_ONNX_UNSUPPORTED(node, "a machine without support vectors is not supported");
  tauto_value *x = tauto_ml_samples(node, TAUTO_FLOAT64), *dots = tauto_ml_times_rows(node, x, vectors, count);
  tauto_ml_keep_in_files(node);
  if (kind == LINEAR) return dots;
  if (kind == RBF) {
    tauto_value *sums =
        EMIT(b, add, squared_lengths(b, x, true), squared_lengths(b, EMIT_RESHAPE(b, vectors, count, -1), false));
    tauto_value *distances = EMIT(b, sub, sums, EMIT_SCALAR(b, mul, dots, 2));
    return EMIT(b, exp, EMIT_SCALAR(b, mul, distances, -parameters[GAMMA]));
  }
  tauto_value *shifted = EMIT_SCALAR(b, add, EMIT_SCALAR(b, mul, dots, parameters[GAMMA]), parameters[COEF0]);
  return kind == POLY ? EMIT_SCALAR(b, pow, shifted, parameters[DEGREE]) : EMIT(b, tanh, shifted);
}

static tauto_value *read_svm_regressor(tauto_onnx_node *node) {
  tauto_builder *b = node->builder;
  bool gives_sign = tauto_onnx_flag(node, "one_class");
  tauto_ml_read_transform(node, 1);
  tauto_value *coefficients = tauto_ml_reals(node, "coefficients", TAUTO_FLOAT64);
  tauto_value *rho = tauto_ml_reals(node, "rho", TAUTO_FLOAT64);
  if (tauto_ml_count(rho) != 1 && !node->stopped) TAUTO_ONNX_INVALID(node, "rho is not one number");
  tauto_value *terms = kernels(node, tauto_onnx_int(node, "n_supports", 0));
  tauto_value *y = EMIT(b, add, tauto_ml_times_rows(node, terms, coefficients, 1), rho);
  if (gives_sign) {
    tauto_value *is_inside = EMIT_SCALAR(b, greater, y, 0);
    y = tauto_emit_where_else(b, is_inside, tauto_const_like(b, y, 1), -1);
  }
  return tauto_emit_cast(b, y, TAUTO_FLOAT32);
}

/* One machine for each pair of classes. The support vectors are sorted by class. */
typedef struct {
  int64_t classes, pairs, vectors;
  const int64_t *vectors_per_class;
} pairing;

static pairing read_pairing(tauto_onnx_node *node, int64_t classes) {
  const onnx_attribute *counts = tauto_ml_list(node, "vectors_per_class", ONNX_INTS);
  pairing p = {.classes = classes, .pairs = classes * (classes - 1) / 2, .vectors_per_class = counts->ints};
  bool is_sound = (int64_t)counts->n_ints == classes;
  for (int64_t i = 0; is_sound && i < classes; i++) {
    is_sound = counts->ints[i] >= 0 && counts->ints[i] <= INT32_MAX;
    p.vectors += is_sound ? counts->ints[i] : 0;
  }
  if (!is_sound && !node->stopped) TAUTO_ONNX_UNSUPPORTED(node, "SVMClassifier needs vectors_per_class for each class");
  if ((double)p.pairs * (double)tauto_max(p.vectors, classes) > MOST_PAIR_COEFFICIENTS)
    TAUTO_ONNX_UNSUPPORTED(node, "pairs of classes times support vectors are beyond the limit of %d",
                           MOST_PAIR_COEFFICIENTS);
  return p;
}

/* The file has a vector's coefficient against each other class in a row, and leaves out the vector's own class. */
static tauto_value *coefficients_by_pair(tauto_onnx_node *node, pairing p) {
  const onnx_attribute *given = tauto_ml_list(node, "coefficients", ONNX_FLOATS);
  if (node->stopped) return NULL;
  if ((int64_t)given->n_floats != (p.classes - 1) * p.vectors)
    TAUTO_ONNX_INVALID(node, "the number of coefficients is wrong");
  tauto_value *table = tauto_const_new(node->builder, TAUTO_FLOAT64, 1, &(int64_t){p.pairs * p.vectors});
  if (!table) return NULL;
  double *row = table->constant->data;
  for (int64_t i = 0, start_of_i = 0; i < p.classes; start_of_i += p.vectors_per_class[i++])
    for (int64_t j = i + 1, start_of_j = start_of_i + p.vectors_per_class[i]; j < p.classes;
         start_of_j += p.vectors_per_class[j++])
      for (int64_t v = 0; v < p.vectors; v++) {
        bool of_i = v >= start_of_i && v < start_of_i + p.vectors_per_class[i];
        bool of_j = v >= start_of_j && v < start_of_j + p.vectors_per_class[j];
        *row++ = of_i ? given->floats[(j - 1) * p.vectors + v] : of_j ? given->floats[i * p.vectors + v] : 0;
      }
  return table;
}

/* A positive decision is a vote for the first class of its pair, and any other for the second. */
static tauto_value *votes_of(tauto_builder *b, pairing p, tauto_value *decisions) {
  tauto_value *swing = tauto_const_new(b, TAUTO_FLOAT32, 2, (int64_t[]){p.pairs, p.classes});
  if (!swing) return NULL;
  float *cell = swing->constant->data;
  for (int64_t i = 0; i < p.classes; i++)
    for (int64_t j = i + 1; j < p.classes; j++)
      for (int64_t k = 0; k < p.classes; k++) *cell++ = (float)((k == i) - (k == j));
  tauto_value *wins = tauto_emit_cast(b, EMIT_SCALAR(b, greater, decisions, 0), TAUTO_FLOAT32);
  tauto_value *without_wins = tauto_emit_cast(b, tauto_const_range(b, p.classes), TAUTO_FLOAT32);
  return EMIT(b, add, EMIT(b, matmul, wins, swing), without_wins);
}

static tauto_value *read_svm_classifier(tauto_onnx_node *node) {
  static const double least_probability = 1e-7;
  tauto_builder *b = node->builder;
  tauto_value *labels = tauto_ml_labels(node, "classlabels_ints"), *rho = tauto_ml_reals(node, "rho", TAUTO_FLOAT64);
  tauto_value *slopes = tauto_ml_reals(node, "prob_a", TAUTO_FLOAT64);
  tauto_value *shifts = tauto_ml_reals(node, "prob_b", TAUTO_FLOAT64);
  pairing p = read_pairing(node, tauto_ml_count(labels));
  ml_transform transform = tauto_ml_read_transform(node, slopes ? p.classes : p.pairs);
  if (!node->stopped && (tauto_ml_count(rho) != p.pairs || tauto_ml_count(slopes) != tauto_ml_count(shifts) ||
                         (slopes && tauto_ml_count(slopes) != p.pairs)))
    TAUTO_ONNX_INVALID(node, "rho, prob_a and prob_b need a number for each pair of classes");
  tauto_value *coefficients = coefficients_by_pair(node, p), *terms = kernels(node, p.vectors);
  tauto_value *decisions = EMIT(b, add, tauto_ml_times_rows(node, terms, coefficients, p.pairs), rho);
  tauto_value *scores = decisions;
  if (slopes) {
    tauto_value *odds = EMIT(b, neg, EMIT(b, add, EMIT(b, mul, decisions, slopes), shifts));
    tauto_value *pairs = tauto_emit_clip(b, EMIT(b, sigmoid, odds), least_probability, 1 - least_probability);
    scores = EMIT_ATTRS(b, couple_pairs, &(tauto_couple_pairs_attrs){.classes = p.classes}, pairs);
  } else if (p.pairs == 1) {
    scores = EMIT_AXIS(b, concat, 1, EMIT(b, neg, decisions), decisions);
  }
  tauto_onnx_set_output(node, 1, tauto_ml_transformed(b, tauto_emit_cast(b, scores, TAUTO_FLOAT32), transform));
  return tauto_ml_best_label(b, votes_of(b, p, decisions), labels);
}

const tauto_onnx_operator tauto_onnx_ml_linear_operators[] = {
    {.name = "ai.onnx.ml.LinearClassifier", .read = read_linear_classifier, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.LinearRegressor", .read = read_linear_regressor, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.SVMClassifier", .read = read_svm_classifier, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.SVMRegressor", .read = read_svm_regressor, .inputs = {1, 1}},
    {0},
};
