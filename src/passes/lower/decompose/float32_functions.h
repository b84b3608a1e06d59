/* Erf and the inverse hyperbolic functions, for a target that has only Tanh, Log and Sqrt. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Builds a node of Erf, Asinh, Acosh or Atanh, right to about float32's last digit. */
tauto_value *tauto_decompose_float32_function(tauto_builder *b, const tauto_node *node, tauto_value **results);
