/* Tells whether two models, or a model and another engine's results, differ by more than rounding.
 * docs/reference/verify.md has the method. Each folder includes only those above it:
 *
 *   core      the settings, the diagnosis, and statistics of tensors
 *   evaluate  runs a graph in float64, plainly and perturbed as rounding might
 *   explain   says what a difference looks like
 *   match     finds the tensors that two graphs share on one input, and where they part
 *   models    chooses the inputs on which two models are compared, and makes miniatures of large ones
 *   results   compares a model with another engine's arrays */
#pragma once

#include "verify/core/diagnosis.h"
#include "verify/core/settings.h"

/* Compares two models. A verdict of "different" is no failure: the status tells only whether the work was done. Free
 * the diagnosis in any case. */
tauto_status tauto_compare_graphs(const tauto_graph *a, const tauto_graph *b, const tauto_verify_settings *settings,
                                  tauto_diagnosis *diagnosis);

/* Hands over the probes of a conversion's check, apart from those of the smallest sizes. If the taker rejects them all,
 * the diagnosis has the reason. Free it in any case. */
tauto_status tauto_offer_probes(const tauto_graph *graph, const tauto_verify_settings *settings,
                                tauto_probe_taker taker, tauto_diagnosis *diagnosis);

/* An array that another engine has computed. */
typedef struct tauto_named_tensor {
  const char *name; /* may be NULL */
  tauto_tensor tensor;
} tauto_named_tensor;

/* `theirs` are outputs of the graph, or tensors within it, for the inputs in the settings. */
tauto_status tauto_compare_results(const tauto_graph *graph, const tauto_named_tensor *theirs, size_t count,
                                   const tauto_verify_settings *settings, tauto_diagnosis *diagnosis);
