/* One graph on one set of inputs. Values are computed when they are asked for, kept while a budget lasts, and computed
 * again if they are asked for after that. */
#pragma once

#include "verify/core/measure.h"
#include "verify/evaluate/evaluator.h"

/* The caller sets the fields up to `context`. */
typedef struct tauto_run {
  tauto_evaluator *evaluator;
  const tauto_graph *graph;
  int trials;
  size_t budget; /* bytes, beyond those that nodes yet to come will read */
  bool skips;    /* nodes are not asked for in their order, so nothing is kept for the sake of later ones */
  /* Gives an anchored value that is not held, in place of its node. May be NULL. */
  tauto_status (*restore)(void *context, const tauto_value *value, tauto_tensor *tensor);
  void *context;

  const tauto_role *roles;
  struct tauto_value_slot *slots;
  TAUTO_LIST(size_t) idle; /* values that may be dropped, the oldest at `first_idle` */
  size_t first_idle, bytes, visit;
  bool dropped;
  bool noisy_choice; /* a choice was made on operands so noisy that its flips are no near ties */
} tauto_run;

/* The run starts zeroed but for the settings above. `inputs` may be NULL. Close it after a failure too. */
tauto_status tauto_run_open(tauto_run *run, const tauto_tensor *inputs);
/* Frees what it holds. */
void tauto_run_close(tauto_run *run);
/* After one pass over the nodes, prepares for another. */
void tauto_run_rewind(tauto_run *run);

/* Gives a value, computing whatever it needs. The ensemble starts zeroed, and gets trials only if `perturbed`. A
 * failure leaves it empty. */
tauto_status tauto_run_get(tauto_run *run, const tauto_value *value, bool perturbed, tauto_ensemble *ensemble);

/* Noise starts afresh at an anchored value. Unless `tensor` is NULL, later nodes read that in its place. */
void tauto_run_anchor(tauto_run *run, const tauto_value *value, const tauto_tensor *tensor);
/* Takes the anchor away, and with it whatever is held of the value. */
void tauto_run_forget(tauto_run *run, const tauto_value *value);

/* Whether the value is a tensor that is computed from the inputs' elements and matters to an output. */
bool tauto_run_is_data(const tauto_run *run, const tauto_value *value);

/* Evaluates a whole graph once, without trials. The outputs start zeroed, and are released after a failure too. */
tauto_status tauto_run_plainly(tauto_evaluator *evaluator, const tauto_graph *graph, const tauto_tensor *inputs,
                               tauto_tensor *outputs);
