/* Part of integers.h: AVX-512. */
#pragma once

TAUTO_INLINE vb repeated_block(const void *from) { return (vb)_mm512_broadcast_i32x4(_mm_loadu_si128(from)); }
TAUTO_INLINE vb by_top_bit(vb x, vb set, vb clear) {
  return (vb)_mm512_mask_blend_epi8(_mm512_movepi8_mask((__m512i)x), (__m512i)clear, (__m512i)set);
}
#define BINARY(type, name, operand, intrinsic) \
  TAUTO_INLINE type name(operand a, operand b) { return (type)_mm512_##intrinsic((__m512i)a, (__m512i)b); }
#include "math/vector/integers_x86.h"

TAUTO_INLINE vi vi_round(vf x) { return (vi)_mm512_cvtps_epi32(x); }
TAUTO_INLINE vi vi_mul_high(vi a, vi b) {
  __m512i half = _mm512_set1_epi64(1 << 30);
  __m512i even = _mm512_mul_epi32((__m512i)a, (__m512i)b) + half;
  __m512i odd = _mm512_mul_epi32(_mm512_srli_epi64((__m512i)a, 32), _mm512_srli_epi64((__m512i)b, 32)) + half;
  return (vi)_mm512_mask_blend_epi32(0xAAAA, _mm512_srli_epi64(even, 31), _mm512_slli_epi64(odd, 1));
}

TAUTO_INLINE vb vb_in_order(vb x) {
  return (vb)_mm512_permutexvar_epi32((__m512i)(vi){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}, (__m512i)x);
}
TAUTO_INLINE vb vb_in_blocks(vb x) { return vb_in_order(x); }

TAUTO_INLINE vb vb_load_blocks(const uint8_t *from, int64_t step) {
  __m512i x = (__m512i)repeated_block(from);
  TAUTO_UNROLL for (int i = 1; i < 4; i++) x =
      _mm512_mask_broadcast_i32x4(x, (__mmask16)(0xF << 4 * i), _mm_loadu_si128((const void *)(from + i * step)));
  return (vb)x;
}

TAUTO_INLINE __mmask64 first_bytes(int count) { return UINT64_MAX >> (TAUTO_BYTES - count); }
TAUTO_INLINE vb vb_load_some(const void *from, int count) {
  return (vb)_mm512_maskz_loadu_epi8(first_bytes(count), from);
}
TAUTO_INLINE void vb_store_some(void *to, vb x, int count) {
  _mm512_mask_storeu_epi8(to, first_bytes(count), (__m512i)x);
}

TAUTO_INLINE vs vs_load_bytes(const int8_t *from) {
  return (vs)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)from));
}
TAUTO_INLINE vs vs_load_unsigned_bytes(const uint8_t *from) {
  return (vs)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)from));
}
