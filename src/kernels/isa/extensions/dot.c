/* Integer products with the dot-product instructions: AVX-512 VNNI, AVX-VNNI and Arm's SDOT. */
#include "kernels/isa/integer_blocks.h"

#if defined(TAUTO_FOR_NEON)
TAUTO_INLINE vi add_products(operands kind, vi sum, vi x, vi weights) {
  return vdotq_s32(sum, (int8x16_t)x, (int8x16_t)weights);
}

SUM_PRODUCTS(sum_quads, QUADS)

static const tauto_integer_microkernels quads = {
    .input = TAUTO_INT8, .group = 4, PANELS, .cost = 0.25, .sum = sum_quads};

const tauto_isa TAUTO_OWN(isa_dot) = {.features = TAUTO_FEATURES | TAUTO_CPU_NEON_DOT, .products_of_bytes = &quads};
#else

#if defined(TAUTO_FOR_PORTABLE)
#define FEATURE 0
TAUTO_INLINE vi add_products(operands kind, vi sum, vi x, vi weights) {
  if (kind != QUADS) return vi_dot_pairs(sum, (vs)x, (vs)weights);
  vu total = (vu)sum;
  for (int i = 0; i < TAUTO_BYTES; i++) total[i / 4] += (uint32_t)(((vb)x)[i] * (int8_t)((vb)weights)[i]);
  return (vi)total;
}
#else
#ifdef TAUTO_FOR_AVX2
#define FEATURE TAUTO_CPU_AVX_VNNI
#define ENCODING "%{vex%} "
#else
#define FEATURE TAUTO_CPU_AVX512_VNNI
#define ENCODING ""
#endif
/* With the intrinsics, GCC copies each sum to another register and back. */
TAUTO_INLINE vi add_products(operands kind, vi sum, vi x, vi weights) {
  if (kind == QUADS)
    __asm__ volatile(ENCODING "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights));
  else
    __asm__ volatile(ENCODING "vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights));
  return sum;
}
#endif

SUM_PRODUCTS(sum_quads, QUADS)
SUM_PRODUCTS(sum_pairs, PAIRS_BY_BYTES)
SUM_PRODUCTS(sum_points, PAIRS)

static const tauto_integer_microkernels quads = {
    .input = TAUTO_UINT8, .group = 4, PANELS, .cost = 0.5, .sum = sum_quads};
static const tauto_integer_microkernels pairs = {.input = TAUTO_INT16, .group = 2, PANELS, .cost = 1, .sum = sum_pairs};

const tauto_isa TAUTO_OWN(isa_dot) = {.features = TAUTO_FEATURES | FEATURE,
                                      .products_of_bytes = &quads,
                                      .products_of_shorts = &pairs,
                                      .sum_points = sum_points};
#endif
