/* Judges one value of B against one of A. Measuring their noise costs several evaluations, so it is put off. */
#pragma once

#include "verify/core/arrange.h"
#include "verify/evaluate/run.h"

/* When the noise of a pair is measured. */
typedef enum {
  TAUTO_NOISE_NEVER,      /* never measure the noise, and only count what is far apart */
  TAUTO_NOISE_FOR_ANCHOR, /* measure the noise only where that might make an anchor */
  TAUTO_NOISE_IF_NEEDED,  /* measure it unless the two surely agree */
  TAUTO_NOISE_ALWAYS,     /* always */
} tauto_noise_policy;

/* Two values that may be the same tensor. The caller sets the fields up to `for_anchor`. */
typedef struct tauto_value_pair {
  tauto_run *a_run, *b_run;
  const tauto_value *a, *b;
  tauto_arrangement arrangement;
  bool whole_model;       /* no anchor has taken the errors of earlier layers out */
  bool for_anchor;        /* B is to go on from A's value, which must not mend any element of its own */
  tauto_tensor want, got; /* A's value in B's order, and B's; release them with tauto_pair_release */
  tauto_gap gap;
  bool unsettled; /* rounding changes the shape of one of them */
} tauto_value_pair;

/* Evaluates both values and sets the fields from `want` on. */
tauto_status tauto_pair_judge(tauto_value_pair *pair, tauto_noise_policy policy);
/* Releases the tensors of a pair, judged or not. */
void tauto_pair_release(tauto_value_pair *pair);
/* Whether the node, which may be NULL, only reshapes, transposes or casts floats to other floats. */
bool tauto_is_alias(const tauto_node *node);
