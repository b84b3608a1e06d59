/* Which of another engine's arrays stands for which value of a graph. */
#pragma once

#include "verify/verify.h"

typedef struct tauto_claim {
  const char *name;
  const tauto_tensor *tensor;
  bool is_output;
  struct tauto_claim *next; /* for the same value */
} tauto_claim;

/* Starts zeroed. */
typedef struct tauto_claims {
  tauto_claim **by_value;
  bool has_inner;
  double work;                 /* of one evaluation */
  tauto_text unknown, missing; /* arrays that name no value, and outputs without an array */
  tauto_arena arena;
} tauto_claims;

/* Goes by name or, if no name is known and there is one array for each output, by order. */
tauto_status tauto_claims_find(const tauto_graph *graph, const tauto_tensor *inputs, const tauto_named_tensor *arrays,
                               size_t count, tauto_claims *claims);
/* Notes what was left out. */
void tauto_claims_note(const tauto_claims *claims, tauto_diagnosis *diagnosis);
void tauto_claims_free(tauto_claims *claims);
