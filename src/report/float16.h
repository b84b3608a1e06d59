/* What `tauto convert --float16` did, and its part of the report. */
#pragma once

#include "report/report.h"

/* Why a node of float32 was not taken to float16. */
typedef enum {
  TAUTO_NOT_KEPT,
  TAUTO_KEPT_OVERFLOW,
  TAUTO_KEPT_UNDERFLOW,
  TAUTO_KEPT_ERROR,
  TAUTO_KEPT_SENSITIVE,
  TAUTO_KEPT_POSITIONS,
  TAUTO_KEPT_QUANTIZED,
  TAUTO_KEPT_OPERATOR,
  TAUTO_KEPT_EDGE,
  TAUTO_KEPT_CASTS,
  TAUTO_KEPT_REASONS
} tauto_kept_reason;

/* The inputs that the model was run on. */
typedef enum { TAUTO_RAN_NOTHING, TAUTO_RAN_MADE_UP, TAUTO_RAN_SAMPLES } tauto_float16_basis;

typedef struct tauto_kept_node {
  const char *name, *op;
  tauto_kept_reason reason;
} tauto_kept_node;

/* How far an output moves when every tensor of float16 is rounded. */
typedef struct tauto_output_error {
  const char *name;
  bool discrete; /* It holds no floats, and `error` is the share of its elements that change. */
  double error;  /* by root mean square, as a share of its spread; NaN if its shape changes */
  double largest;
} tauto_output_error;

/* It starts zeroed, and its arena owns its strings. */
typedef struct tauto_float16_outcome {
  tauto_float16_basis basis;
  const char *obstacle;             /* why nothing was run */
  double bytes_before, bytes_after; /* of the constants */
  int64_t nodes, casts;             /* that compute in float16, and that were added */
  bool only_weights;                /* No node computes in float16, and only the two sizes are set. */
  bool too_inexact;                 /* The error stayed above the limit. */
  TAUTO_LIST(tauto_kept_node) kept;
  TAUTO_LIST(tauto_output_error) outputs;
  tauto_arena arena;
} tauto_float16_outcome;

void tauto_float16_outcome_free(tauto_float16_outcome *outcome);

/* Adds the object "float16" to a conversion's report. */
void tauto_put_float16(tauto_report *report, const tauto_float16_outcome *outcome);
/* Prints that object, if the report has it. */
void tauto_print_float16(tauto_text *text, json_object *root);
