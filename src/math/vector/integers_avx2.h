/* Part of integers.h: AVX2. */
#pragma once

TAUTO_INLINE vb repeated_block(const void *from) { return (vb)_mm256_broadcastsi128_si256(_mm_loadu_si128(from)); }
TAUTO_INLINE vb by_top_bit(vb x, vb set, vb clear) {
  return (vb)_mm256_blendv_epi8((__m256i)clear, (__m256i)set, (__m256i)x);
}
#define BINARY(type, name, operand, intrinsic) \
  TAUTO_INLINE type name(operand a, operand b) { return (type)_mm256_##intrinsic((__m256i)a, (__m256i)b); }
#include "math/vector/integers_x86.h"

TAUTO_INLINE vi vi_round(vf x) { return (vi)_mm256_cvtps_epi32(x); }
TAUTO_INLINE vi vi_mul_high(vi a, vi b) {
  __m256i half = _mm256_set1_epi64x(1 << 30);
  __m256i even = _mm256_mul_epi32((__m256i)a, (__m256i)b) + half;
  __m256i odd = _mm256_mul_epi32(_mm256_srli_epi64((__m256i)a, 32), _mm256_srli_epi64((__m256i)b, 32)) + half;
  return (vi)_mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_add_epi64(odd, odd), 0xAA);
}

TAUTO_INLINE vb vb_in_order(vb x) {
  return (vb)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)(vi){0, 4, 1, 5, 2, 6, 3, 7});
}
TAUTO_INLINE vb vb_in_blocks(vb x) {
  return (vb)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)(vi){0, 2, 4, 6, 1, 3, 5, 7});
}

TAUTO_INLINE vb vb_load_blocks(const uint8_t *from, int64_t step) {
  return (vb)_mm256_loadu2_m128i((const void *)(from + step), (const void *)from);
}

TAUTO_INLINE vb vb_load_some(const void *from, int count) {
  vi whole = (vi)_mm256_maskload_epi32(from, first_lanes(count / 4));
  if (count % 4 == 0) return (vb)whole;
  const uint8_t *rest = (const uint8_t *)from + (count & ~3);
  int32_t last = rest[0] | (count % 4 > 1 ? rest[1] << 8 : 0) | (count % 4 > 2 ? rest[2] << 16 : 0);
  return (vb)(whole | ((vi_lane_numbers() == count / 4) & last));
}
/* In pieces, as for floats. */
TAUTO_INLINE void vb_store_some(void *to, vb x, int count) {
  uint8_t *at = to;
  __m128i rest = _mm256_castsi256_si128((__m256i)x);
  if (count >= 16) {
    _mm_storeu_si128((void *)at, rest);
    rest = _mm256_extracti128_si256((__m256i)x, 1);
    at += 16;
  }
  if (count == 32) _mm_storeu_si128((void *)at, rest);
  if (count & 8) {
    _mm_storeu_si64(at, rest);
    rest = _mm_srli_si128(rest, 8);
    at += 8;
  }
  if (count % 8 == 0) return;
  uint64_t bytes = (uint64_t)_mm_cvtsi128_si64(rest);
  TAUTO_UNROLL for (int size = 4; size; size /= 2) if (count & size) {
    memcpy(at, &bytes, (size_t)size);
    bytes >>= 8 * size;
    at += size;
  }
}

TAUTO_INLINE vs vs_load_bytes(const int8_t *from) {
  return (vs)_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)from));
}
TAUTO_INLINE vs vs_load_unsigned_bytes(const uint8_t *from) {
  return (vs)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)from));
}
