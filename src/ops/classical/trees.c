/* Ensembles of decision trees. */
#include "base/interrupt.h"
#include "ops/catalog/classical.h"
#include "ops/core/elements.h"
#include "ops/ops.h"

/* So many samples go down a tree in step, which hides the wait for each one's next node. */
enum { SAMPLES_IN_STEP = 16, USUAL_DEPTH = 16 };

static tauto_status infer(tauto_symbols *symbols, tauto_node *node) {
  const tauto_tree_ensemble_attrs *a = node->attrs;
  const tauto_type *x = &node->in[TAUTO_TREE_X]->type;
  TAUTO_VALID(x->rank == 2 && !(tauto_dim_is_fixed(x->dims[1]) && x->dims[1].constant < a->features),
              "the trees need rows of at least %lld features, not %s", (long long)a->features,
              tauto_type_show(x).chars);
  for (int i = TAUTO_TREE_ROOTS; i < TAUTO_TREE_INPUTS; i++) {
    bool is_real = i == TAUTO_TREE_THRESHOLDS || i == TAUTO_TREE_WEIGHTS;
    TAUTO_VALID(node->in[i]->type.dtype == (is_real ? TAUTO_FLOAT64 : TAUTO_INT32), "input %d has the wrong type", i);
  }
  tauto_type *y = &node->out[0]->type;
  *y = tauto_type_unsized(TAUTO_FLOAT64, 2);
  y->dims[0] = x->dims[0];
  y->dims[1] = tauto_dim_of(a->targets);
  return TAUTO_OK;
}

TAUTO_SPECIALIZED void descend(const tauto_call *call, tauto_dtype dtype, int64_t first, int count, int32_t *at) {
  const tauto_tree_node *nodes = call->in[TAUTO_TREE_NODES].data;
  const double *thresholds = call->in[TAUTO_TREE_THRESHOLDS].data;
  tauto_elements samples = tauto_elements_as(call->in, dtype);
  int64_t width = call->in->dims[1];
  for (int32_t moved = 1; moved;) {
    moved = 0;
    for (int i = 0; i < count; i++) {
      const tauto_tree_node *node = &nodes[at[i]];
      double x = tauto_real_at(samples, (first + i) * width + node->feature), threshold = thresholds[at[i]];
      int outcome = (x < threshold) * TAUTO_TREE_BELOW | (x == threshold) * TAUTO_TREE_EQUAL |
                    (x > threshold) * TAUTO_TREE_ABOVE | (isnan(x) != 0) * TAUTO_TREE_MISSING;
      int32_t next = node->children[!(outcome & node->test)];
      moved |= next ^ at[i];
      at[i] = next;
    }
  }
}

/* Until a minimum or maximum has its first weight, it is NaN. */
static void vote(const tauto_call *call, const tauto_tree_node *leaf, int64_t aggregate, double *scores) {
  const int32_t *targets = call->in[TAUTO_TREE_TARGETS].data;
  const double *weights = call->in[TAUTO_TREE_WEIGHTS].data;
  for (int32_t i = leaf->first_vote; i < leaf->end_of_votes; i++) {
    double *score = &scores[targets[i]];
    *score = aggregate == TAUTO_TREE_SUM   ? *score + weights[i]
             : aggregate == TAUTO_TREE_MIN ? fmin(*score, weights[i])
                                           : fmax(*score, weights[i]);
  }
}

static void score_samples(const void *context, int64_t index, int worker) {
  const tauto_call *call = context;
  const tauto_tree_ensemble_attrs *a = call->node->attrs;
  const tauto_tree_node *nodes = call->in[TAUTO_TREE_NODES].data;
  const int32_t *roots = call->in[TAUTO_TREE_ROOTS].data;
  int64_t first = index * SAMPLES_IN_STEP;
  int count = (int)tauto_min(SAMPLES_IN_STEP, call->in->dims[0] - first);
  double *scores = (double *)call->out->data + first * a->targets;
  for (int64_t i = 0; i < count * a->targets; i++) scores[i] = a->aggregate == TAUTO_TREE_SUM ? 0 : NAN;
  for (int64_t tree = 0; tree < call->in[TAUTO_TREE_ROOTS].count; tree++) {
    int32_t at[SAMPLES_IN_STEP];
    for (int i = 0; i < SAMPLES_IN_STEP; i++) at[i] = roots[tree];
    if (call->in->dtype == TAUTO_FLOAT32)
      descend(call, TAUTO_FLOAT32, first, count, at);
    else
      descend(call, call->in->dtype, first, count, at);
    for (int i = 0; i < count; i++) vote(call, &nodes[at[i]], a->aggregate, scores + i * a->targets);
  }
  for (int64_t i = 0; i < count * a->targets; i++)
    if (isnan(scores[i])) tauto_set_real(call->out, first * a->targets + i, a->aggregate == TAUTO_TREE_SUM ? NAN : 0);
}

static double steps(const tauto_node *node) {
  const tauto_tree_ensemble_attrs *a = node->attrs;
  return USUAL_DEPTH * tauto_type_elements(&node->in[TAUTO_TREE_ROOTS]->type) / (double)a->targets;
}

static tauto_status tree_ensemble(const tauto_call *call) {
  tauto_threads *threads = tauto_threads_for(call, steps(call->node) * (double)call->out->count);
  tauto_parallel_for(threads, tauto_ceil_div(call->in->dims[0], SAMPLES_IN_STEP), score_samples, call);
  return tauto_interrupt_check();
}

const tauto_op tauto_op_tree_ensemble = {
    .name = "TreeEnsemble",
    .least_inputs = TAUTO_TREE_INPUTS,
    .most_inputs = TAUTO_TREE_INPUTS,
    .dtypes = TAUTO_FLOATS,
    .numerics = TAUTO_NUMERIC_DISCRETE,
    TAUTO_ATTRS(tauto_tree_ensemble_attrs, TAUTO_INT(tauto_tree_ensemble_attrs, features, 1),
                TAUTO_INT(tauto_tree_ensemble_attrs, targets, 1),
                TAUTO_INT(tauto_tree_ensemble_attrs, aggregate, TAUTO_TREE_SUM)),
    .infer = infer,
    .reference = tree_ensemble,
    .steps = steps};
