/* The parts of classical models, such as scikit-learn's, that no tensor operator expresses well. Their inputs are a
 * matrix with a row for each sample, and then constants that their reader has checked. */
#pragma once

#include "ops/core/op.h"

/* ---- trees.c ---- */

/* What comparing a feature with a threshold can give. A node's test is a set of these. */
enum { TAUTO_TREE_BELOW = 1, TAUTO_TREE_EQUAL = 2, TAUTO_TREE_ABOVE = 4, TAUTO_TREE_MISSING = 8 };

/* A row of TAUTO_TREE_NODES. A leaf is its own child, and every other path ends in one. */
typedef struct tauto_tree_node {
  int32_t feature, test;
  int32_t children[2];              /* where the test holds, and where it does not */
  int32_t first_vote, end_of_votes; /* among TAUTO_TREE_TARGETS and TAUTO_TREE_WEIGHTS */
} tauto_tree_node;

/* The inputs of TreeEnsemble. Thresholds and weights are float64, and the other constants int32. */
enum {
  TAUTO_TREE_X,
  TAUTO_TREE_ROOTS,
  TAUTO_TREE_NODES,
  TAUTO_TREE_THRESHOLDS,
  TAUTO_TREE_TARGETS,
  TAUTO_TREE_WEIGHTS,
  TAUTO_TREE_INPUTS
};

/* How the weights of the leaves that a sample reaches become a target's score. One without any scores 0. */
enum { TAUTO_TREE_SUM, TAUTO_TREE_MIN, TAUTO_TREE_MAX };

typedef struct {
  int64_t features; /* A sample needs so many, and at least one. */
  int64_t targets, aggregate;
} tauto_tree_ensemble_attrs;
/* Gives each sample's scores in float64. Sums run over the trees in their order. */
extern const tauto_op tauto_op_tree_ensemble;

/* ---- coupling.c ---- */

typedef struct {
  int64_t classes;
} tauto_couple_pairs_attrs;
/* Takes the probability that the first of each pair of classes beats the second, for (0,1), (0,2)... (1,2)..., and
 * gives a probability for each class. It iterates as LIBSVM does, which stops some thousandths short of the limit. */
extern const tauto_op tauto_op_couple_pairs;
