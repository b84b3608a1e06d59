/* Where Winograd's algorithm is harmless. It is accurate only beside the largest values of a tile, whereas a plain sum
 * of products keeps whole numbers, zeros and signs exact. Some models rely on that. The bfloat16 mode asks the same of
 * the graph. */
#pragma once

#include "graph/graph.h"
#include "kernels/conv/filter.h"

/* How a tiny error in a value may become a large one before the next sum of products. */
typedef uint8_t tauto_sensitivity;
enum {
  TAUTO_JUMPS = 1, /* it is compared, rounded or cast to an integer */
  TAUTO_STEEP = 2, /* it becomes a divisor, or the operand of a root or a logarithm, with nothing to keep it from 0 */
  /* The same two, where no normalisation stands between and the jump is no test for NaN or infinity. */
  TAUTO_JUMPS_UNNORMALIZED = 4,
  TAUTO_STEEP_UNNORMALIZED = 8,
  TAUTO_UNNORMALIZED = TAUTO_JUMPS_UNNORMALIZED | TAUTO_STEEP_UNNORMALIZED
};

/* Returns a table with one for each value, by its id, given that of the graph's outputs; or NULL if memory runs out.
 * The caller frees it. */
tauto_sensitivity *tauto_sensitivities_of(const tauto_graph *graph, tauto_sensitivity outputs);
/* Returns what to assume of the outputs of the node's bodies. */
tauto_sensitivity tauto_sensitivity_around(const tauto_node *node, const tauto_sensitivity *table);

/* Sets the `bounds` of a convolution's filter, unless its weights or their users need plain sums. */
tauto_status tauto_allow_winograd(const tauto_node *node, const tauto_sensitivity *table, tauto_filter_layout layout,
                                  tauto_filter *filter, tauto_arena *arena);
