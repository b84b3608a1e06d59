/* The products of the bfloat16 mode on ordinary fused multiply-adds. The rounded inputs stay floats. */
#include "kernels/isa/bfloat16.h"
#include "kernels/isa/flushing.h"

typedef float chain_input;
enum { CHAIN_STEP = 2 };

TAUTO_INLINE vf chain_inputs(const float *x, int odd) { return vf_splat(x[odd]); }

TAUTO_INLINE vf chain_weights(const float *pairs, int64_t width, int odd) {
  vu bits = vf_bits(vf_load(pairs));
  return vf_of_bits(odd ? bits & 0xFFFF0000U : bits << 16);
}

TAUTO_INLINE vf chain_step(bool by_hand, vf inputs, vf weights, vf sum) {
  return by_hand ? vf_flushed_fma(inputs, weights, sum) : vf_accumulate(inputs, weights, sum);
}

#include "kernels/isa/chains.h"

static void round_to_floats(const tauto_round_call *call) {
  tauto_round_call c = joined_rows(*call);
  for (int64_t row = 0; row < c.rows; row++) {
    const float *from = c.from + row * c.from_step;
    float *to = (float *)c.to + row * c.to_step;
    int64_t at = 0;
    for (; at + TAUTO_LANES <= c.columns; at += TAUTO_LANES)
      vf_store(to + at, vf_round_to_bfloat16(vf_load(from + at)));
    for (; at < c.room; at += TAUTO_LANES)
      vf_store_up_to(to + at, vf_round_to_bfloat16(vf_load_or_zeros(from, at, c.columns)), c.room - at);
  }
}

static void pack(const tauto_pack_call *call) { pack_pairs(NEIGHBOURS, TAUTO_LANES, call); }

const tauto_gemm_microkernels TAUTO_OWN(gemm_rounded) = {
    TAUTO_ROUNDED_PRODUCTS,
    .lanes = TAUTO_LANES,
    .panel = (int64_t)TAUTO_PANEL_VECTORS * TAUTO_LANES,
    .pack = pack,
    .dense = multiply_chains,
    .rounding = &(const tauto_rounding_microkernels){
        .size = sizeof(float), .rows = 1, .partial = 512, .round = round_to_floats}};
