/* Puts a caller's models, arrays and options before src/verify. */
#pragma once

#include "model/model.h"
#include "verify/verify.h"

/* What is to be compared: two graphs or, if `b` is NULL, a graph and another engine's `results`. */
typedef struct tauto_comparison_request {
  const tauto_model *model;
  const tauto_graph *a, *b; /* `a` has the model's inputs. */
  const tauto_array *results;
  size_t result_count;
  tauto_verify_options options;
  bool light, by_order; /* They mean what they do in tauto_verify_settings. */
} tauto_comparison_request;

/* A state is made up like any other input, unless the options give inputs: it then has its initial value.
 * The diagnosis starts zeroed, and must be freed after a failure too. */
tauto_status tauto_model_compare(const tauto_comparison_request *request, tauto_diagnosis *diagnosis);

/* Checks a caller's options, and turns all but their inputs into settings. */
tauto_status tauto_settings_of(const tauto_verify_options *options, tauto_verify_settings *settings);
/* Gives a zeroed tensor for each input of `graph`, which has the model's inputs, the options' array or the initial
 * state. */
tauto_status tauto_bind_first_run(const tauto_model *model, const tauto_graph *graph,
                                  const tauto_verify_options *options, tauto_tensor *inputs);
