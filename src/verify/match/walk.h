/* Walks two graphs on one probe. Where a tensor of B equals one of A up to the rounding of constants, the two become an
 * anchor: B goes on from A's value, and the noise of both starts afresh. */
#pragma once

#include "verify/match/pair.h"
#include "verify/match/ports.h"

/* The anchors that a value is computed from: exact for up to two, and otherwise a hash. */
typedef struct tauto_sources {
  uint64_t bits;
  size_t lowest, highest;
} tauto_sources;

/* What a walk has learnt of one value. */
typedef struct tauto_value_state {
  const tauto_value *root; /* what the value merely reshapes, transposes or casts, or else itself */
  tauto_summary summary;
  bool matched;  /* the other graph has it too; in A only a root is marked */
  bool anchored; /* and it varies enough to be an anchor */
  bool upstream; /* unmatched, and a wrong result depends on it */
  tauto_sources sources;
  const tauto_value *partner; /* in B: the value of A that it matches, or lies near */
  const tauto_arrangement *arrangement;
  tauto_tensor shape; /* without data */
} tauto_value_state;

/* One of the two graphs. */
typedef struct tauto_side {
  tauto_run run;
  tauto_value_state *states; /* by value */
} tauto_side;

/* How a walk has ended. */
typedef enum {
  TAUTO_WALK_AGREES,
  TAUTO_WALK_A_FAILS, /* the probe does not suit A; the last error says why */
  TAUTO_WALK_B_FAILS,
  TAUTO_WALK_SHAPE_DIFFERS,
  TAUTO_WALK_DIFFERS,
  TAUTO_WALK_UNDECIDED,    /* an output is far off, but rounding or NaN might be the cause; `doubt` says how */
  TAUTO_WALK_OUT_OF_DOMAIN /* the probe lies outside the model's domain, and too much is NaN */
} tauto_outcome;

/* Starts zeroed but for the first group of fields. */
typedef struct tauto_walk {
  tauto_evaluator *evaluator;
  const tauto_graph *a_graph, *b_graph;
  tauto_port_pairs *ports;
  const tauto_tensor *a_inputs, *b_inputs;
  const tauto_verify_settings *settings;
  tauto_diagnosis *diagnosis;
  bool charts;     /* measure every tensor, for the diagnosis's rows */
  bool unanchored; /* make no anchors */
  bool measures;   /* add the error of each output to the diagnosis */
  /* Evaluates each graph once, keeps nothing, and grants the outputs the rounding of all the layers together. Such a
   * walk cannot say where a difference arises. */
  bool outputs_only;
  const tauto_value *forced, *forced_partner; /* a value of B that is to become an anchor even if it is too far off */

  tauto_side a, b;
  TAUTO_LIST(const tauto_value *) candidates; /* A's, by count and then root mean square */
  bool a_has_nan, forced_was_rounding;
  bool both_empty; /* the outputs that differ in shape have no elements */
  tauto_outcome outcome;
  const char *doubt;
  int output;                    /* of A, where the outcome arose */
  tauto_arrangement arrangement; /* that takes it to B's */
  tauto_gap gap, worst;          /* of that output; and of the tensor that came nearest to failing */
  const tauto_value *worst_value;
  size_t anchors;
  int64_t undecided;
  tauto_arena arena;
} tauto_walk;

/* The bytes of A's tensors that a walk keeps. A larger model is evaluated twice. */
size_t tauto_walk_budget(const tauto_verify_settings *settings);
/* Runs both graphs and finds their anchors. The outcome is then that one fails or, for now, that they agree. */
tauto_status tauto_walk_match(tauto_walk *walk);
/* Frees what the walk holds, after a failure too. */
void tauto_walk_close(tauto_walk *walk);

/* The entry of a value of that side's graph. */
static inline tauto_value_state *tauto_state_of(const tauto_side *side, const tauto_value *value) {
  return &side->states[value->id];
}
/* The anchors that the node's operands come from. */
tauto_sources tauto_sources_of(const tauto_side *side, const tauto_node *node);
/* Whether two values come from the same anchors, as far as a hash tells. */
static inline bool tauto_sources_equal(tauto_sources x, tauto_sources y) { return memcmp(&x, &y, sizeof x) == 0; }

/* What a matched value of B is in a run of A. */
tauto_status tauto_value_from_partner(tauto_run *a_run, const tauto_value_state *state, tauto_tensor *tensor);

/* Counts a pair that has passed towards the walk's figures. */
void tauto_walk_record(tauto_walk *walk, const tauto_value_pair *pair);
