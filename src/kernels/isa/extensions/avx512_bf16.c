/* The products of the bfloat16 mode on VDPBF16PS. In each lane it adds the product of two high halves and then that of
 * two low halves, as two fused multiply-adds that flush denormal numbers. So it takes two steps along one chain. */
#include "kernels/isa/bfloat16.h"
#include "kernels/isa/flushing.h"

typedef uint16_t chain_input;
enum { CHAIN_STEP = QUAD };

TAUTO_INLINE vf chain_inputs(const uint16_t *x, int odd) {
  uint32_t pair;
  memcpy(&pair, x + (odd ? 2 : 0), sizeof pair);
  return vf_of_bits(pair + (vu){0});
}

TAUTO_INLINE vf chain_weights(const float *pairs, int64_t width, int odd) { return vf_load(pairs + odd * width); }

TAUTO_INLINE vf chain_step(bool by_hand, vf inputs, vf weights, vf sum) {
#ifdef TAUTO_FOR_PORTABLE
  vu x = vf_bits(inputs), w = vf_bits(weights);
  sum = vf_flushed_fma(vf_of_bits(x & 0xFFFF0000U), vf_of_bits(w & 0xFFFF0000U), sum);
  sum = vf_flushed_fma(vf_of_bits(x << 16), vf_of_bits(w << 16), sum);
#else
  __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
#endif
  return sum;
}

#include "kernels/isa/chains.h"

static void round_inputs(const tauto_round_call *call) { round_to_halves(CHAINED, call); }
static void pack(const tauto_pack_call *call) { pack_pairs(CHAINED, TAUTO_LANES, call); }

static const tauto_gemm_microkernels products = {
    TAUTO_ROUNDED_PRODUCTS,
    .lanes = TAUTO_LANES,
    .panel = (int64_t)TAUTO_PANEL_VECTORS * TAUTO_LANES,
    .pack = pack,
    .dense = multiply_chains,
    .rounding = &(const tauto_rounding_microkernels){
        .size = sizeof(uint16_t), .rows = 1, .partial = 512, .round = round_inputs}};

const tauto_isa TAUTO_OWN(isa_avx512_bf16) = {.features = TAUTO_FEATURES | TAUTO_CPU_AVX512_BF16, .rounded = &products};
