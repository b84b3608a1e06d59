/* Evaluates single nodes in float64: plainly in trial 0, and perturbed as rounding might in the other trials. */
#pragma once

#include "verify/core/diagnosis.h"
#include "verify/core/settings.h"
#include "verify/evaluate/rounding.h"

/* Beyond these an evaluation fails with TAUTO_NO_MEMORY. Work is counted in nanoseconds of an imagined processor, so
 * that a verdict never depends on a clock. */
typedef struct tauto_evaluation_limits {
  double work;
  int64_t elements, iterations;
} tauto_evaluation_limits;

/* Is shown the operands and results of each evaluation of a node, in bodies too. A failure ends the run. */
typedef struct tauto_node_watcher {
  tauto_status (*watch)(void *context, const tauto_node *node, const tauto_tensor *in, const tauto_tensor *out);
  void *context;
} tauto_node_watcher;

/* What all the runs of one comparison share: limits, progress, threads and memory. */
typedef struct tauto_evaluator {
  const tauto_verify_settings *settings;
  tauto_rounding rounding;
  bool as_declared;           /* every plain result is rounded to its type, as in an engine */
  tauto_node_watcher watcher; /* may be zeroed */
  tauto_evaluation_limits limits;
  double work;
  int64_t iterations;
  uint64_t turn; /* tells the iterations of the loops that are being evaluated apart, and is 0 outside them */
  const tauto_node *failed; /* the outermost node of the latest failure */

  const char *stage;
  double stage_start, stage_work;

  tauto_threads *threads; /* started by the first node that is worth it */
  tauto_blob_pool *blob_pool;
  tauto_graph *scratch;
  tauto_map roles; /* by graph */
  TAUTO_LIST(tauto_role *) owned_roles;
} tauto_evaluator;

/* The evaluator starts zeroed but for its limits. Close it after a failure too. */
tauto_status tauto_evaluator_open(tauto_evaluator *evaluator, const tauto_verify_settings *settings);
/* Frees what it holds. */
void tauto_evaluator_close(tauto_evaluator *evaluator);
/* The roles of the graph's values, or NULL when memory runs out. The graph must outlive the evaluator. */
const tauto_role *tauto_evaluator_roles(tauto_evaluator *evaluator, const tauto_graph *graph);
/* Progress is reported as a share of the `work` that is expected from here on. */
void tauto_evaluator_begin_stage(tauto_evaluator *evaluator, const char *stage, double work);

/* Evaluates one node in one trial. Float tensors may have any float type, whatever the node declares. `out` starts
 * zeroed. */
tauto_status tauto_evaluate(tauto_evaluator *evaluator, const tauto_node *node, int trial, const tauto_tensor *in,
                            tauto_tensor *out);
/* The work of a node, with dynamic sizes taken as one. */
double tauto_work_of(const tauto_node *node);

/* Releases each tensor of an array, which may be NULL. */
void tauto_release_all(tauto_tensor *tensors, size_t count);
