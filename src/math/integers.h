/* Vectors of 8, 16 and 32-bit integers, which are as wide as the floats of vector.h.
 *
 * A vector consists of *blocks* of 16 bytes. Packing and zipping work within each block, as x86 does, so that each
 * undoes the other without a move between blocks. Each instruction set's header adds these to the compiler's operators:
 *   vb_min, vb_max, vi_min, vi_max        of unsigned bytes, and of signed lanes
 *   vi_round                              a float of less than 2^31 in size, to the nearest even integer
 *   vi_mul_high(a, b)                     (a * b + 2^30) >> 31, unless both are -2^31
 *   vi_dot_pairs(sum, a, b)               adds the products of the two 16-bit halves of each lane, and wraps around
 *   vs_load_bytes, vs_load_unsigned_bytes half a vector of bytes, widened
 *   vs_add_saturated                      signed
 *   vs_pack(a, b), vb_pack(a, b)          a's block and then b's, saturated to int16 and to uint8
 *   vb_zip_low, vb_zip_high               the elements of one half of a's block, each followed by b's
 *   vs_zip_low, vs_zip_high               likewise
 *   vb_shuffle(x, numbers)                the bytes of the block with those numbers, or 0 for a number from 128 on
 *   vb_in_order                           puts the bytes of four vectors, packed twice, into the order of their lanes
 *   vb_in_blocks                          undoes that
 *   vb_load_blocks(from, step)            a block from each of some places that are `step` bytes apart
 *   vb_table_of, vb_look_up               256 bytes in a form that suits the processor, and the entry for each byte
 *   vb_load_some, vb_store_some           the first 1 to TAUTO_BYTES bytes, touching no others; the rest load as 0 */
#pragma once

#include "math/vector.h"

/* Whether special cases with unrolled loops are worth their code. */
#ifdef TAUTO_FOR_PORTABLE
enum { TAUTO_UNROLLS = 0 };
#else
enum { TAUTO_UNROLLS = 1 };
#endif

enum { TAUTO_BYTES = 4 * TAUTO_LANES, TAUTO_BLOCK_BYTES = 16 };

/* Vectors of unsigned bytes, and of signed 16-bit integers. */
typedef uint8_t vb __attribute__((vector_size(TAUTO_BYTES)));
typedef int16_t vs __attribute__((vector_size(TAUTO_BYTES)));
typedef uint8_t vb_unaligned __attribute__((vector_size(TAUTO_BYTES), aligned(1), may_alias));

TAUTO_INLINE vb vb_splat(int x) { return (uint8_t)x + (vb){0}; }
TAUTO_INLINE vs vs_splat(int x) { return (int16_t)x + (vs){0}; }
TAUTO_INLINE vi vi_splat(int32_t x) { return x + (vi){0}; }
TAUTO_INLINE vb vb_load(const void *from) { return *(const vb_unaligned *)from; }
TAUTO_INLINE void vb_store(void *to, vb x) { *(vb_unaligned *)to = x; }
TAUTO_INLINE vi vi_load(const int32_t *from) { return (vi)vb_load(from); }
TAUTO_INLINE void vi_store(int32_t *to, vi x) { vb_store(to, (vb)x); }
/* These wrap around. */
TAUTO_INLINE vi vi_add(vi a, vi b) { return (vi)((vu)a + (vu)b); }
TAUTO_INLINE vi vi_shift_left(vi x, vi bits) { return (vi)((vu)x << (vu)bits); }

#if defined(TAUTO_FOR_AVX512)
#include "math/vector/integers_avx512.h"
#elif defined(TAUTO_FOR_AVX2)
#include "math/vector/integers_avx2.h"
#elif defined(TAUTO_FOR_NEON)
#include "math/vector/integers_neon.h"
#else
#include "math/vector/integers_portable.h"
#endif

/* `count` is at least one, and may be more than a vector holds. */
TAUTO_INLINE vb vb_load_up_to(const void *from, int64_t count) {
  return count >= TAUTO_BYTES ? vb_load(from) : vb_load_some(from, (int)count);
}
TAUTO_INLINE void vb_store_up_to(void *to, vb x, int64_t count) {
  if (count >= TAUTO_BYTES)
    vb_store(to, x);
  else
    vb_store_some(to, x, (int)count);
}

/* Puts one quarter of each block's bytes into the lanes, at the byte `place` of each. The lanes' other bytes are 0. */
TAUTO_INLINE vi vi_spread(vb x, int quarter, int place) {
  vu numbers = (vu)(vi_lane_numbers() % 4 + 4 * quarter) << 8 * place;
  return (vi)vb_shuffle(x, (vb)(numbers | (0x80808080U & ~(0xFFU << 8 * place))));
}
