/* Indices that count from the front, and scatters and Unique from ScatterND, Gather and TopK. */
#pragma once

#include "passes/lower/decompose/decomposition.h"

/* Gives int32 or int64 indices, for `count` axes of `x` from `axis` on, none of which counts from the back. */
tauto_value *tauto_emit_indices_from_front(tauto_builder *b, tauto_value *indices, tauto_value *x, int64_t axis,
                                           int64_t count);
/* Builds a ScatterElements as a ScatterND. */
tauto_value *tauto_decompose_scatter_elements(tauto_builder *b, const tauto_node *node, tauto_value **results);
/* Builds a ScatterND that multiplies as a Loop over its updates. */
tauto_value *tauto_decompose_scatter_product(tauto_builder *b, const tauto_node *node, tauto_value **results);
/* Builds a Unique of single elements from a sort. */
tauto_value *tauto_decompose_unique(tauto_builder *b, const tauto_node *node, tauto_value **results);
