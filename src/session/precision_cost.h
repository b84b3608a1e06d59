/* Measures what the bfloat16 mode costs a model, by running the engine with it and without. */
#pragma once

#include "model/model.h"
#include "report/precision_cost.h"

/* A caller's samples, which are read one at a time. */
typedef struct tauto_sample_reader {
  size_t count;
  /* Gives one sample's arrays, which this module frees, and its name or NULL. */
  tauto_status (*read)(const void *context, size_t index, tauto_arrays **arrays, const char **name);
  const void *context;
} tauto_sample_reader;

/* The samples are those of `source` unless it is NULL, or else the options' inputs, or else made up. Each starts from
 * the model's initial state. The cost starts zeroed, and must be freed after a failure too. */
tauto_status tauto_measure_precision_cost(const tauto_model *model, const tauto_sample_reader *source,
                                          const tauto_verify_options *options, tauto_precision_cost *cost);
