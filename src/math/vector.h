/* A vector of floats for the instruction set or the GPU that the including file is compiled for.
 *
 * The compiler's vector extension gives + - * / and comparisons; each instruction set's header adds the rest, with the
 * same result in every lane on all of them:
 *   vf_fma, vf_sqrt, vf_floor, vf_ceil    IEEE 754
 *   vf_accumulate                         vf_fma that leaves the sum in its register, where GCC would spill it
 *   vf_max(a, b), vf_min(a, b)            a > b ? a : b and a < b ? a : b
 *   vf_larger(a, b)                       of two without a sign bit, the one with the greater bits, so NaN wins
 *   vf_has_nan, vf_either_has_nan         in any lane of one vector, or of two
 *   vf_if_less(a, b, yes, no)             a < b ? yes : no, which is faster than vf_select
 *   vf_if_nan(x, yes, no)                 likewise
 *   vf_scale(x, exponent)                 x times 2 to a whole exponent, only where TAUTO_HAS_SCALE is defined
 *   vf_load_halves, vf_store_halves       a vector's worth of float16, rounded to the nearest even; NaN stays some NaN
 *   vi_load_bytes, vi_store_bytes         a vector's worth of unsigned bytes, which are the lowest of the lanes
 *   vf_canonical                          NaN becomes 0x7fc00000
 *   vf_load_some, vf_store_some           the first 1 to TAUTO_LANES floats, touching no others; the rest load as 0
 *   vf_stream, vf_end_streams             an aligned store past the caches, and the fence that publishes such stores
 *   vf_transpose                          a square of TAUTO_LANES vectors, in place
 *
 * A processor's header also describes it to the microkernels:
 *   TAUTO_ISA, TAUTO_FEATURES             the name of its build, and the features of base/os/cpu.h that this needs
 *   TAUTO_PANEL_VECTORS                   the vectors in a row of a full panel of weights
 *   TAUTO_ACCUMULATORS                    the registers that may hold sums
 *   TAUTO_REGISTER_ROWS(vectors)          the rows of a register block of that width, each of which needs a pointer */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef TAUTO_FOR_CUDA
#include "math/vector/cuda.h"
#else
#include "math/vector/cpu.h"
#endif

/* Clears the sign, of a NaN too. */
TAUTO_INLINE vf vf_abs(vf x) { return vf_of_bits(vf_bits(x) & 0x7FFFFFFFU); }
/* `magnitude` must not be negative. */
TAUTO_INLINE vf vf_with_sign(vf magnitude, vf sign) {
  return vf_of_bits(vf_bits(magnitude) | (vf_bits(sign) & 0x80000000U));
}
/* NaN wins, and of two equal operands the first. */
TAUTO_INLINE vf vf_max_or_nan(vf a, vf b) { return vf_if_nan(b, b, vf_max(b, a)); }
TAUTO_INLINE vf vf_min_or_nan(vf a, vf b) { return vf_if_nan(b, b, vf_min(b, a)); }
/* Multiplies what is below zero by the slope. */
TAUTO_INLINE vf vf_leak(vf x, vf slope) { return vf_if_less(x, vf_splat(0), slope * x, x); }
/* NaN and the sign of a zero pass. */
TAUTO_INLINE vf vf_clamp(vf x, vf low, vf high) { return vf_min(high, vf_max(low, x)); }
