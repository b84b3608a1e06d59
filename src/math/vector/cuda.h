/* Part of vector.h: a CUDA thread, whose vector is one float. A comparison gives 0 or 1. */
#pragma once

#include <cuda_runtime.h>

#define TAUTO_INLINE static __device__ __forceinline__
#define TAUTO_UNROLL _Pragma("unroll")
#define TAUTO_TABLE static __device__ const
#define TAUTO_CONVERT(x, type) ((type)(x))

typedef float vf;
typedef double vd;
typedef int32_t vi;
typedef uint32_t vu;

TAUTO_INLINE vu vf_bits(vf x) { return __float_as_uint(x); }
TAUTO_INLINE vf vf_of_bits(vu bits) { return __uint_as_float(bits); }
TAUTO_INLINE vf vf_splat(float x) { return x; }
TAUTO_INLINE vf vf_select(vi mask, vf yes, vf no) { return mask ? yes : no; }
TAUTO_INLINE vi vf_is_nan(vf x) { return isnan(x); }
TAUTO_INLINE vf vf_fma(vf a, vf b, vf c) { return fmaf(a, b, c); }
TAUTO_INLINE vf vf_sqrt(vf x) { return sqrtf(x); }
TAUTO_INLINE vf vf_floor(vf x) { return floorf(x); }
TAUTO_INLINE vf vf_ceil(vf x) { return ceilf(x); }
TAUTO_INLINE vf vf_max(vf a, vf b) { return a > b ? a : b; }
TAUTO_INLINE vf vf_min(vf a, vf b) { return a < b ? a : b; }
TAUTO_INLINE vf vf_larger(vf a, vf b) { return vf_bits(a) > vf_bits(b) ? a : b; }
TAUTO_INLINE vf vf_if_nan(vf x, vf yes, vf no) { return vf_of_bits(isnan(x) ? vf_bits(yes) : vf_bits(no)); }
TAUTO_INLINE vf vf_if_less(vf a, vf b, vf yes, vf no) { return a < b ? yes : no; }
TAUTO_INLINE vf vf_canonical(vf x) { return vf_of_bits(isnan(x) ? 0x7fc00000U : vf_bits(x)); }
