/* The engine or file format for which operators on levels are made. */
#pragma once

#include "ops/core/op.h"

/* Whose arithmetic the new operators have. */
typedef enum {
  TAUTO_RULES_OF_ONNX,  /* with all that the engine offers: tables of any function, and sums that go on as floats */
  TAUTO_RULES_OF_TFLITE /* with a table only for one named function, and a float bias rounded to int32 */
} tauto_quantized_rules;

/* What the pass works for. */
typedef struct tauto_level_target {
  tauto_quantized_rules rules;
  bool (*accepts)(const tauto_node *node); /* is asked about each new quantised node; NULL accepts all */
} tauto_level_target;
