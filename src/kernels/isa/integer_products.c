/* Integer products for processors without an instruction for the dot product of bytes. They multiply int16, because
 * x86's product of bytes saturates. */
#include "kernels/isa/integer_blocks.h"

TAUTO_INLINE vi add_products(operands kind, vi sum, vi x, vi weights) {
#if defined(TAUTO_FOR_NEON)
  int16x4_t pair = vget_low_s16((vs)x);
  return vmlal_high_lane_s16(vmlal_lane_s16(sum, vget_low_s16((vs)weights), pair, 0), (vs)weights, pair, 1);
#elif defined(TAUTO_FOR_PORTABLE)
  return vi_dot_pairs(sum, (vs)x, (vs)weights);
#else /* Left to itself, the compiler makes several products ahead, for which AVX2 has no registers. */
  vi products;
  __asm__ volatile("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=v"(products) : "v"(x), "v"(weights));
  return sum;
#endif
}

SUM_PRODUCTS(sum_pairs, PAIRS_BY_BYTES)
SUM_PRODUCTS(sum_points, PAIRS)

void TAUTO_OWN(sum_points)(const tauto_integer_sums *call) { sum_points(call); }

const tauto_integer_microkernels TAUTO_OWN(products_of_pairs) = {
    .input = TAUTO_INT16, .group = 2, PANELS, .cost = 1.1, .sum = sum_pairs};
