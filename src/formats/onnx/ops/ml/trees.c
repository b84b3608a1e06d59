/* TreeEnsembleRegressor and TreeEnsembleClassifier, whose attributes list nodes and weights by tree and number. */
#include <stdlib.h>

#include "formats/onnx/ops/ml/common.h"
#include "ops/catalog/classical.h"
#include "ops/ops.h"

enum { MOST_TARGETS = 1 << 20 };

/* A node's name in the file, and its place in the lists. */
typedef struct {
  int64_t tree, number;
  int32_t position;
} node_name;

/* An ensemble on its way from the attributes to the inputs of TreeEnsemble. */
typedef struct {
  const onnx_attribute *trees, *numbers, *features, *modes, *if_true, *if_false, *missing_is_true;
  const onnx_attribute *vote_trees, *vote_numbers, *vote_targets;
  tauto_value *vote_weights, *base_values;
  tauto_arena *scratch;
  size_t count;
  node_name *names; /* sorted */
  tauto_tree_node *nodes;
  tauto_tree_ensemble_attrs attrs;
  tauto_value *in[TAUTO_TREE_INPUTS];
} ensemble;

/* A regressor's attributes say "target" where a classifier's say "class". */
static ensemble read_attributes(tauto_onnx_node *node, bool classifies) {
  ensemble e = {.scratch = &node->scope->scratch, .attrs = {.features = 1}};
  e.trees = tauto_ml_list(node, "nodes_treeids", ONNX_INTS);
  e.numbers = tauto_ml_list(node, "nodes_nodeids", ONNX_INTS);
  e.features = tauto_ml_list(node, "nodes_featureids", ONNX_INTS);
  e.modes = tauto_ml_list(node, "nodes_modes", ONNX_STRINGS);
  e.if_true = tauto_ml_list(node, "nodes_truenodeids", ONNX_INTS);
  e.if_false = tauto_ml_list(node, "nodes_falsenodeids", ONNX_INTS);
  e.missing_is_true = tauto_ml_list(node, "nodes_missing_value_tracks_true", ONNX_INTS);
  e.in[TAUTO_TREE_THRESHOLDS] = tauto_ml_reals(node, "nodes_values", TAUTO_FLOAT64);
  e.vote_trees = tauto_ml_list(node, classifies ? "class_treeids" : "target_treeids", ONNX_INTS);
  e.vote_numbers = tauto_ml_list(node, classifies ? "class_nodeids" : "target_nodeids", ONNX_INTS);
  e.vote_targets = tauto_ml_list(node, classifies ? "class_ids" : "target_ids", ONNX_INTS);
  e.vote_weights = tauto_ml_reals(node, classifies ? "class_weights" : "target_weights", TAUTO_FLOAT64);
  e.base_values = tauto_ml_reals(node, "base_values", TAUTO_FLOAT64);
  tauto_onnx_take(node, "nodes_hitrates", ONNX_FLOATS); /* These are hints for speed. */
  tauto_onnx_take(node, "nodes_hitrates_as_tensor", ONNX_TENSOR);
  e.count = e.trees->n_ints;
  return e;
}

static tauto_status check_lengths(const ensemble *e) {
  size_t count = e->count, votes = (size_t)tauto_ml_count(e->vote_weights);
  TAUTO_VALID(count && count <= INT32_MAX && e->numbers->n_ints == count && e->features->n_ints == count &&
                  e->modes->n_strings == count && e->if_true->n_ints == count && e->if_false->n_ints == count &&
                  (!e->missing_is_true->n_ints || e->missing_is_true->n_ints == count) &&
                  (size_t)tauto_ml_count(e->in[TAUTO_TREE_THRESHOLDS]) == count,
              "the lists of nodes are empty, or differ in length");
  TAUTO_VALID(votes && votes <= INT32_MAX && e->vote_trees->n_ints == votes && e->vote_numbers->n_ints == votes &&
                  e->vote_targets->n_ints == votes,
              "the lists of weights are empty, or differ in length");
  TAUTO_VALID(e->attrs.targets > 0 && e->attrs.targets <= MOST_TARGETS, "there cannot be %lld targets",
              (long long)e->attrs.targets);
  TAUTO_REQUIRE(!e->base_values || tauto_ml_count(e->base_values) == e->attrs.targets, TAUTO_UNSUPPORTED,
                "base_values of another number than the scores that the trees give are not supported");
  return TAUTO_OK;
}

/* ---- Nodes ---- */

static int by_name(const void *first, const void *second) {
  const node_name *a = first, *b = second;
  return a->tree != b->tree ? (a->tree > b->tree) - (a->tree < b->tree)
                            : (a->number > b->number) - (a->number < b->number);
}

static tauto_status index_names(ensemble *e) {
  TAUTO_NEED_MEMORY(e->names = tauto_arena_alloc(e->scratch, e->count, sizeof *e->names));
  for (size_t i = 0; i < e->count; i++)
    e->names[i] = (node_name){.tree = e->trees->ints[i], .number = e->numbers->ints[i], .position = (int32_t)i};
  qsort(e->names, e->count, sizeof *e->names, by_name);
  for (size_t i = 1; i < e->count; i++)
    TAUTO_VALID(by_name(&e->names[i - 1], &e->names[i]), "tree %lld has node %lld twice", (long long)e->names[i].tree,
                (long long)e->names[i].number);
  return TAUTO_OK;
}

static tauto_status find(const ensemble *e, int64_t tree, int64_t number, int32_t *position) {
  const node_name *found =
      bsearch(&(node_name){.tree = tree, .number = number}, e->names, e->count, sizeof *found, by_name);
  TAUTO_VALID(found, "tree %lld has no node %lld", (long long)tree, (long long)number);
  *position = found->position;
  return TAUTO_OK;
}

/* A leaf has no test. */
static tauto_status test_of(ProtobufCBinaryData mode, int32_t *test) {
  static const struct {
    const char *mode;
    int32_t test;
  } known[] = {{"LEAF", 0},
               {"BRANCH_LEQ", TAUTO_TREE_BELOW | TAUTO_TREE_EQUAL},
               {"BRANCH_LT", TAUTO_TREE_BELOW},
               {"BRANCH_GTE", TAUTO_TREE_ABOVE | TAUTO_TREE_EQUAL},
               {"BRANCH_GT", TAUTO_TREE_ABOVE},
               {"BRANCH_EQ", TAUTO_TREE_EQUAL},
               {"BRANCH_NEQ", TAUTO_TREE_BELOW | TAUTO_TREE_ABOVE | TAUTO_TREE_MISSING}};
  for (size_t i = 0; i < TAUTO_COUNT(known); i++) {
    *test = known[i].test;
    if (mode.len == strlen(known[i].mode) && memcmp(mode.data, known[i].mode, mode.len) == 0) return TAUTO_OK;
  }
  return tauto_fail(TAUTO_BAD_MODEL, "a node has an unknown mode");
}

static tauto_status link_node(ensemble *e, int32_t at) {
  tauto_tree_node *node = &e->nodes[at];
  *node = (tauto_tree_node){.children = {at, at}};
  TAUTO_TRY(test_of(e->modes->strings[at], &node->test));
  if (!node->test) return TAUTO_OK;
  int64_t feature = e->features->ints[at];
  TAUTO_VALID(feature >= 0 && feature < INT32_MAX, "there is no feature %lld", (long long)feature);
  node->feature = (int32_t)feature;
  e->attrs.features = tauto_max(e->attrs.features, feature + 1);
  if (e->missing_is_true->n_ints && e->missing_is_true->ints[at] == 1) node->test |= TAUTO_TREE_MISSING;
  TAUTO_TRY(find(e, e->trees->ints[at], e->if_true->ints[at], &node->children[0]));
  return find(e, e->trees->ints[at], e->if_false->ints[at], &node->children[1]);
}

/* Takes away nodes without parents until none is left. Nodes may share a child, as in LightGBM's sets of categories. */
static tauto_status refuse_circles(const ensemble *e) {
  uint32_t *parents = tauto_arena_alloc(e->scratch, e->count, sizeof *parents);
  int32_t *orphans = tauto_arena_alloc(e->scratch, e->count, sizeof *orphans);
  TAUTO_NEED_MEMORY(parents && orphans);
  for (size_t i = 0; i < e->count; i++)
    for (int side = 0; side < 2 && e->nodes[i].test; side++) parents[e->nodes[i].children[side]]++;
  size_t found = 0;
  for (size_t i = 0; i < e->count; i++)
    if (!parents[i]) orphans[found++] = (int32_t)i;
  for (size_t i = 0; i < found; i++) {
    const tauto_tree_node *node = &e->nodes[orphans[i]];
    for (int side = 0; side < 2 && node->test; side++)
      if (!--parents[node->children[side]]) orphans[found++] = node->children[side];
  }
  TAUTO_VALID(found == e->count, "the nodes of a tree form a circle");
  return TAUTO_OK;
}

static void *new_input(tauto_builder *b, ensemble *e, int position, tauto_dtype dtype, int64_t count) {
  tauto_value *input = e->in[position] = tauto_const_new(b, dtype, 1, &count);
  return input ? input->constant->data : NULL;
}

/* A tree's nodes stand together in the lists, and the first is its root. */
static tauto_status list_roots(tauto_builder *b, ensemble *e) {
  int64_t trees = 1, runs = 1;
  for (size_t i = 1; i < e->count; i++) {
    trees += e->names[i].tree != e->names[i - 1].tree;
    runs += e->trees->ints[i] != e->trees->ints[i - 1];
  }
  TAUTO_REQUIRE(runs == trees, TAUTO_UNSUPPORTED, "the nodes of a tree must be listed together");
  int32_t *roots = new_input(b, e, TAUTO_TREE_ROOTS, TAUTO_INT32, trees);
  for (size_t i = 0; roots && i < e->count; i++)
    if (!i || e->trees->ints[i] != e->trees->ints[i - 1]) *roots++ = (int32_t)i;
  return b->status;
}

/* ---- Weights ---- */

/* Sorts them by node, by counting. */
static tauto_status place_votes(tauto_builder *b, ensemble *e) {
  int64_t count = tauto_ml_count(e->vote_weights);
  int32_t *owners = tauto_arena_alloc(e->scratch, (size_t)count, sizeof *owners);
  TAUTO_NEED_MEMORY(owners);
  int32_t *targets = new_input(b, e, TAUTO_TREE_TARGETS, TAUTO_INT32, count);
  double *weights = new_input(b, e, TAUTO_TREE_WEIGHTS, TAUTO_FLOAT64, count);
  if (!targets || !weights) return b->status;
  for (int64_t i = 0; i < count; i++) {
    int64_t target = e->vote_targets->ints[i];
    TAUTO_VALID(target >= 0 && target < e->attrs.targets, "there is no target %lld", (long long)target);
    TAUTO_TRY(find(e, e->vote_trees->ints[i], e->vote_numbers->ints[i], &owners[i]));
    e->nodes[owners[i]].end_of_votes++;
  }
  int32_t placed = 0;
  for (tauto_tree_node *node = e->nodes; node < e->nodes + e->count; node++) {
    node->first_vote = placed;
    placed += node->end_of_votes;
    node->end_of_votes = node->first_vote;
  }
  for (int64_t i = 0; i < count; i++) {
    int32_t at = e->nodes[owners[i]].end_of_votes++;
    targets[at] = (int32_t)e->vote_targets->ints[i];
    weights[at] = tauto_get_real(e->vote_weights->constant, i);
  }
  return TAUTO_OK;
}

static tauto_status make_inputs(tauto_builder *b, ensemble *e) {
  TAUTO_TRY(check_lengths(e));
  TAUTO_TRY(index_names(e));
  e->nodes = new_input(b, e, TAUTO_TREE_NODES, TAUTO_INT32, (int64_t)(e->count * sizeof *e->nodes / sizeof(int32_t)));
  if (!e->nodes) return b->status;
  for (size_t i = 0; i < e->count; i++) TAUTO_TRY(link_node(e, (int32_t)i));
  TAUTO_TRY(refuse_circles(e));
  TAUTO_TRY(list_roots(b, e));
  return place_votes(b, e);
}

/* ---- The operators ---- */

static tauto_value *scores_of(tauto_onnx_node *node, ensemble *e, bool averages) {
  tauto_builder *b = node->builder;
  e->in[TAUTO_TREE_X] = tauto_ml_samples(node, tauto_working_dtype(node->in[0]));
  if (!e->in[TAUTO_TREE_X] || !tauto_builder_check(b, make_inputs(b, e))) return NULL;
  tauto_ml_keep_in_files(node);
  tauto_value *scores = tauto_emit_list(b, &tauto_op_tree_ensemble, &e->attrs, e->in, TAUTO_TREE_INPUTS);
  if (averages) scores = EMIT_SCALAR(b, div, scores, (double)tauto_ml_count(e->in[TAUTO_TREE_ROOTS]));
  return tauto_emit_cast(b, tauto_emit_add_bias(b, scores, e->base_values), TAUTO_FLOAT32);
}

static tauto_value *read_regressor(tauto_onnx_node *node) {
  enum { AVERAGE = TAUTO_TREE_MAX + 1 };
  static const char *const aggregates[] = {
      [TAUTO_TREE_SUM] = "SUM", [TAUTO_TREE_MIN] = "MIN", [TAUTO_TREE_MAX] = "MAX", [AVERAGE] = "AVERAGE", NULL};
  ensemble e = read_attributes(node, false);
  int aggregate = tauto_onnx_word(node, "aggregate_function", aggregates);
  e.attrs.aggregate = aggregate == AVERAGE ? TAUTO_TREE_SUM : aggregate;
  e.attrs.targets = tauto_onnx_int(node, "n_targets", 1);
  ml_transform transform = tauto_ml_read_transform(node, e.attrs.targets);
  return tauto_ml_transformed(node->builder, scores_of(node, &e, aggregate == AVERAGE), transform);
}

/* Converters give two classes one score, which they list under the first though it speaks for the second. It is a
 * probability if no weight is negative, as in a random forest, and otherwise a margin. */
static tauto_value *both_scores(tauto_onnx_node *node, const ensemble *e, tauto_value *score, ml_transform transform) {
  tauto_builder *b = node->builder;
  bool is_probability = true;
  for (int64_t i = 0; i < tauto_ml_count(e->vote_weights); i++)
    is_probability &= tauto_get_real(e->vote_weights->constant, i) >= 0;
  if (transform != ML_NONE && (transform != ML_LOGISTIC || is_probability))
    TAUTO_ONNX_UNSUPPORTED(node, "this post_transform of one score for two classes is not supported");
  return EMIT_AXIS(b, concat, 1, tauto_emit_subtract_from(b, is_probability, score), score);
}

static tauto_value *read_classifier(tauto_onnx_node *node) {
  ensemble e = read_attributes(node, true);
  tauto_value *labels = tauto_ml_labels(node, "classlabels_int64s");
  ml_transform transform = tauto_ml_read_transform(node, tauto_ml_count(labels));
  bool has_one_score = tauto_ml_count(labels) == 2;
  for (size_t i = 0; i < e.vote_targets->n_ints; i++) has_one_score &= e.vote_targets->ints[i] == 0;
  e.attrs.targets = has_one_score ? 1 : tauto_ml_count(labels);
  tauto_value *scores = scores_of(node, &e, false);
  if (has_one_score) scores = both_scores(node, &e, scores, transform);
  tauto_onnx_set_output(node, 1, tauto_ml_transformed(node->builder, scores, transform));
  return tauto_ml_best_label(node->builder, scores, labels);
}

const tauto_onnx_operator tauto_onnx_ml_tree_operators[] = {
    {.name = "ai.onnx.ml.TreeEnsembleClassifier", .read = read_classifier, .inputs = {1, 1}},
    {.name = "ai.onnx.ml.TreeEnsembleRegressor", .read = read_regressor, .inputs = {1, 1}},
    {0},
};
