/* The quantised convolutions and matrix products in the integer kernels' terms. */
#pragma once

#include "graph/graph.h"
#include "kernels/integer/filter.h"

/* What the engine has made of a product of levels with constant weights. */
typedef struct tauto_integer_product {
  tauto_integer_filter filter;
  tauto_integer_epilogue epilogue;
} tauto_integer_product;

/* Says whether a node is such a product, of 8-bit weights, whose scales, bias and zero points are constant. */
bool tauto_suits_integer_kernels(const tauto_node *node);

/* Describes the way from its sums to its result, with the lists in the arena. The weights of channel i, less their zero
 * point, have magnitudes that add up to at most magnitudes[i * step]. It leaves the epilogue without a type if the
 * kernels might overflow. */
tauto_status tauto_describe_integer_epilogue(tauto_arena *arena, const tauto_node *node, int64_t channels,
                                             const int64_t *magnitudes, int64_t step, tauto_integer_epilogue *epilogue);
