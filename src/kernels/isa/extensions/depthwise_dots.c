/* The depthwise convolution of 8-bit levels by dot products of four bytes: VNNI's, and Arm's. */
#include "base/os/cpu.h"
#include "math/integers.h"

#if defined(TAUTO_FOR_AVX512) || defined(TAUTO_FOR_AVX2)
#ifdef TAUTO_FOR_AVX512
#define ENCODING ""
enum { FEATURE = TAUTO_CPU_AVX512_VNNI, TAKES_SIGNED = false };
#else
#define ENCODING "%{vex%} "
enum { FEATURE = TAUTO_CPU_AVX_VNNI, TAKES_SIGNED = false };
#endif
/* GCC copies the sum around its intrinsics. */
TAUTO_INLINE vi dot(int group, vi sum, vb inputs, vb weights) {
  if (group == 2)
    __asm__(ENCODING "vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(inputs), "vm"(weights));
  else
    __asm__(ENCODING "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "vm"(weights));
  return sum;
}
#elif defined(TAUTO_FOR_NEON)
enum { FEATURE = TAUTO_CPU_NEON_DOT, TAKES_SIGNED = true };
TAUTO_INLINE vi dot(int group, vi sum, vb inputs, vb weights) {
  if (group == 2) return vi_dot_pairs(sum, (vs)inputs, (vs)weights);
  return vdotq_s32(sum, (int8x16_t)inputs, (int8x16_t)weights);
}
#else
enum { FEATURE = 0, TAKES_SIGNED = false };
static inline vi dot(int group, vi sum, vb inputs, vb weights) {
  if (group == 2) return vi_dot_pairs(sum, (vs)inputs, (vs)weights);
  vi products = {0};
  for (int i = 0; i < TAUTO_BYTES; i++) products[i / 4] += inputs[i] * (int8_t)weights[i];
  return vi_add(sum, products);
}
#endif

#include "kernels/isa/level_depthwise_small.h"

static void compute_by_pairs(const depthwise_call *call) { compute_tile(2, call); }
static void compute_by_fours(const depthwise_call *call) {
  if (has_small_kernel(call))
    compute_small(call);
  else
    compute_tile(4, call);
}

static const tauto_depthwise_form *depthwise_form(bool weights_fit_bytes) {
  static const tauto_depthwise_form pairs = {.block = TAUTO_BYTES, .group = 2, .compute = compute_by_pairs};
  static const tauto_depthwise_form fours = {
      .block = TAUTO_BYTES, .group = 4, .takes_signed = TAKES_SIGNED, .compute = compute_by_fours};
  return weights_fit_bytes ? &fours : &pairs;
}

const tauto_isa TAUTO_OWN(isa_depthwise_dots) = {.features = TAUTO_FEATURES | FEATURE,
                                                 .depthwise_form = depthwise_form};
