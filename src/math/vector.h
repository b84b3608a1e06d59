/* A vector of floats for the instruction set that the including file is compiled for.
 *
 * The compiler's vector extension gives + - * / and comparisons; each instruction set's header adds the rest, with the
 * same result in every lane on all of them:
 *   vf_fma, vf_sqrt, vf_floor, vf_ceil    IEEE 754
 *   vf_accumulate                         vf_fma that leaves the sum in its register, where GCC would spill a full tile
 *   vf_max(a, b), vf_min(a, b)            a > b ? a : b and a < b ? a : b
 *   vf_canonical                          NaN becomes 0x7fc00000
 *   vf_load_some, vf_store_some           the first 1 to TAUTO_LANES floats, touching no others; the rest load as 0
 *   vf_stream, vf_end_streams             an aligned store past the caches, and the fence that publishes such stores
 *   vf_transpose                          a square of TAUTO_LANES vectors, in place */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#define TAUTO_INLINE static inline __attribute__((always_inline))
#define TAUTO_UNROLL _Pragma("GCC unroll 16")

#if defined(TAUTO_FOR_AVX512)
#define TAUTO_LANES 16
#elif defined(TAUTO_FOR_AVX2)
#define TAUTO_LANES 8
#else
#define TAUTO_LANES 4
#endif

typedef float vf __attribute__((vector_size(4 * TAUTO_LANES)));
typedef int32_t vi __attribute__((vector_size(4 * TAUTO_LANES)));
typedef uint32_t vu __attribute__((vector_size(4 * TAUTO_LANES)));
typedef float vf_unaligned __attribute__((vector_size(4 * TAUTO_LANES), aligned(4), may_alias));

TAUTO_INLINE vf vf_splat(float x) { return x - (vf){0}; /* subtracting keeps -0 */ }
TAUTO_INLINE vf vf_load(const float *from) { return *(const vf_unaligned *)from; }
TAUTO_INLINE void vf_store(float *to, vf x) { *(vf_unaligned *)to = x; }
/* `mask` is the result of a comparison. */
TAUTO_INLINE vf vf_select(vi mask, vf yes, vf no) { return (vf)((mask & (vi)yes) | (~mask & (vi)no)); }
TAUTO_INLINE vi vf_is_nan(vf x) { return x != x; /* NOLINT(misc-redundant-expression) */ }
TAUTO_INLINE vf vf_abs(vf x) { return (vf)((vi)x & INT32_MAX); }
/* `magnitude` must not be negative. */
TAUTO_INLINE vf vf_with_sign(vf magnitude, vf sign) { return (vf)((vi)magnitude | ((vi)sign & INT32_MIN)); }

#if defined(TAUTO_FOR_AVX512)
#include "math/vector_avx512.h"
#elif defined(TAUTO_FOR_AVX2)
#include "math/vector_avx2.h"
#elif defined(TAUTO_FOR_NEON)
#include "math/vector_neon.h"
#else
#include "math/vector_portable.h"
#endif

/* `count` is at least one, and may be more than a vector holds. */
TAUTO_INLINE vf vf_load_up_to(const float *from, int64_t count) {
  return count >= TAUTO_LANES ? vf_load(from) : vf_load_some(from, (int)count);
}
TAUTO_INLINE void vf_store_up_to(float *to, vf x, int64_t count) {
  if (count >= TAUTO_LANES)
    vf_store(to, x);
  else
    vf_store_some(to, x, (int)count);
}

/* NaN wins, and of two equal operands the first. */
TAUTO_INLINE vf vf_max_or_nan(vf a, vf b) { return vf_select(vf_is_nan(b), b, vf_max(b, a)); }
TAUTO_INLINE vf vf_min_or_nan(vf a, vf b) { return vf_select(vf_is_nan(b), b, vf_min(b, a)); }
TAUTO_INLINE vf vf_leak(vf x, vf slope) { return vf_select(x < 0, slope * x, x); }
/* NaN and the sign of a zero pass. */
TAUTO_INLINE vf vf_clamp(vf x, vf low, vf high) { return vf_min(high, vf_max(low, x)); }

TAUTO_INLINE vi vi_lane_numbers(void) {
  vi numbers = {0};
  TAUTO_UNROLL for (int lane = 0; lane < TAUTO_LANES; lane++) numbers[lane] = lane;
  return numbers;
}
/* Each lane gets the one whose number differs by the bit `distance`. */
TAUTO_INLINE vf vf_swap_lanes(vf x, int distance) {
#ifdef __clang__
  vf swapped = x;
  TAUTO_UNROLL for (int lane = 0; lane < TAUTO_LANES; lane++) swapped[lane] = x[lane ^ distance];
  return swapped;
#else
  return __builtin_shuffle(x, vi_lane_numbers() ^ distance);
#endif
}
