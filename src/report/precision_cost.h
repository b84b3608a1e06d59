/* What the bfloat16 mode costs a model, and the report of that. */
#pragma once

#include "base/memory.h"
#include "report/report.h"

/* How one output differs from float32's, in sums over the samples. */
typedef struct tauto_output_cost {
  const char *name;
  bool is_float;
  int64_t elements;
  int64_t unlike;   /* integers that differ, and floats that are NaN or infinite on one side only */
  int64_t reshaped; /* samples on which its sizes differ, and which count for nothing else */
  double largest;   /* difference */
  double squared_values, squared_errors, squared_shares; /* a share is of an element's signal, as in tauto_gap */
  int64_t choices, changed_choices; /* of the largest channel, for each row or pixel that has several */
} tauto_output_cost;

/* The error of the outputs when only some neighbouring layers round. */
typedef struct tauto_layer_cost {
  size_t first, end; /* among the names */
  double error;
} tauto_layer_cost;

/* It starts zeroed, and owns all that it points to. */
typedef struct tauto_precision_cost {
  size_t samples;
  bool made_up;
  const char *worst_sample; /* the name of the one on which the layers were measured, or NULL */
  TAUTO_LIST(tauto_output_cost) outputs;
  TAUTO_LIST(const char *) names;      /* of the layers that round, in the order in which they run */
  TAUTO_LIST(tauto_layer_cost) layers; /* the most costly first */
  tauto_arena arena;
} tauto_precision_cost;

/* The report's table shows so many layers. */
enum { TAUTO_SHOWN_LAYERS = 10 };

/* Frees all that it owns. */
void tauto_precision_cost_free(tauto_precision_cost *cost);
/* Returns one number for an output: its error beside its signal, or the share of it that differs outright. */
double tauto_error_of_output(const tauto_output_cost *output);
/* The mode passes if it leaves every output as near as another engine's bfloat16 results must be. */
tauto_verdict tauto_verdict_on_cost(const tauto_precision_cost *cost);
/* Makes the report of `tauto verify MODEL --precision bfloat16`. */
tauto_status tauto_report_precision_cost(const tauto_precision_cost *cost, const char *model, tauto_style style,
                                         char **string);
