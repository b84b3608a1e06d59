/* Matrix products for a target that multiplies only matrices, and can transpose them on the way. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* If `*x` is a Transpose of its last two axes, takes that off and returns true. */
bool tauto_take_off_swap(tauto_value **x);
/* Builds a MatMul that has a vector among its operands from one that has a matrix in its place. */
tauto_value *tauto_emit_product_with_vector(tauto_builder *b, const tauto_node *node);
