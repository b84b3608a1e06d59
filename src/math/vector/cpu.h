/* Part of vector.h: what the processors' instruction sets share. */
#pragma once

#define TAUTO_INLINE static inline __attribute__((always_inline))
#ifdef TAUTO_FOR_PORTABLE
#define TAUTO_UNROLL /* it would only slow the compiler */
#else
#define TAUTO_UNROLL _Pragma("GCC unroll 16")
#endif
#define TAUTO_TABLE static const
#define TAUTO_CONVERT(x, type) __builtin_convertvector(x, type)

#if defined(TAUTO_FOR_AVX512)
#define TAUTO_LANES 16
#elif defined(TAUTO_FOR_AVX2)
#define TAUTO_LANES 8
#else
#define TAUTO_LANES 4
#endif

/* Vectors of floats, doubles, and signed and unsigned integers. A vd fills two registers, so it is only for arithmetic
 * within one function. */
typedef float vf __attribute__((vector_size(4 * TAUTO_LANES)));
typedef double vd __attribute__((vector_size(8 * TAUTO_LANES)));
typedef int32_t vi __attribute__((vector_size(4 * TAUTO_LANES)));
typedef uint32_t vu __attribute__((vector_size(4 * TAUTO_LANES)));
typedef float vf_unaligned __attribute__((vector_size(4 * TAUTO_LANES), aligned(4), may_alias));

TAUTO_INLINE vu vf_bits(vf x) { return (vu)x; }
TAUTO_INLINE vf vf_of_bits(vu bits) { return (vf)bits; }
TAUTO_INLINE vf vf_splat(float x) { return x - (vf){0}; /* subtracting keeps -0 */ }
TAUTO_INLINE vf vf_load(const float *from) { return *(const vf_unaligned *)from; }
TAUTO_INLINE void vf_store(float *to, vf x) { *(vf_unaligned *)to = x; }
/* `mask` is the result of a comparison. */
TAUTO_INLINE vf vf_select(vi mask, vf yes, vf no) { return (vf)((mask & (vi)yes) | (~mask & (vi)no)); }
TAUTO_INLINE vi vf_is_nan(vf x) { return x != x; /* NOLINT(misc-redundant-expression) */ }

#if defined(TAUTO_FOR_AVX512)
#include "math/vector/avx512.h"
#elif defined(TAUTO_FOR_AVX2)
#include "math/vector/avx2.h"
#elif defined(TAUTO_FOR_NEON)
#include "math/vector/neon.h"
#else
#include "math/vector/portable.h"
#endif

TAUTO_INLINE vf vf_canonical(vf x) { return vf_if_nan(x, vf_splat(NAN), x); }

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

/* Whether a comparison holds in any lane. Its bits are those of a NaN there. */
TAUTO_INLINE int vi_any(vi mask) { return vf_has_nan((vf)mask); }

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
